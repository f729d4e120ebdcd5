"""The tools that come with Formside. `definition` says how a function becomes one."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from formside import serialization
from formside.accounts.users import User
from formside.db import Database
from formside.problems import Problem
from formside.search.questions import VectorsNeeded
from formside.settings import Settings
from formside.tools.interface import ToolFailure, ToolResult
from formside.tools.native import clock, crawler, finance, images, interpreter, knowledge, navigation, weather
from formside.tools.native.definition import ToolContext
from formside.tools.native.sandbox import Sandbox
from formside.tools.native.web import WebClient

TIMEOUT_SECONDS = 45
MAX_TEXT = 30_000  # characters of a result

logger = logging.getLogger(__name__)

GROUPS = [module.GROUP for module in (navigation, knowledge, crawler, finance, weather, images, clock, interpreter)]
_FUNCTIONS = {native.tool.name: native for group in GROUPS for native in group.functions}
TOOLS = {name: native.tool for name, native in _FUNCTIONS.items()}


def validate_arguments(name: str, arguments: Mapping[str, Any]) -> None:
    """Raise `ToolFailure` if the arguments do not fit a native tool.

    They are checked by the function's own signature, which forgives more than its schema does.
    """
    _FUNCTIONS[name].parse_arguments(arguments)


class NativeToolRunner:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._web = WebClient()
        self._sandbox = Sandbox()

    async def call(self, user: User, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Run a native tool, or raise `ToolFailure`."""
        context = ToolContext(user, self._db, self._settings.services, self._web, self._sandbox)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                result = await _FUNCTIONS[name].run(context, arguments)
        except TimeoutError:
            raise ToolFailure(f"The tool took over {TIMEOUT_SECONDS} seconds, and was stopped.") from None
        except Problem as problem:
            raise ToolFailure(problem.detail) from None
        except (ToolFailure, VectorsNeeded):
            raise
        except Exception as error:
            logger.exception("The tool %s failed", name)
            raise ToolFailure("The tool failed on the server.", type(error).__name__) from None
        if isinstance(result, ToolResult):
            return result
        text = serialization.encode(result)
        return ToolResult(
            text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n[Cut off here. Ask for less at once.]"
        )

    async def aclose(self) -> None:
        await self._web.aclose()
