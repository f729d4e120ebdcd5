"""Where a model's code runs: CPython under bubblewrap if that works on this machine, else Monty."""

import asyncio
import mimetypes
from typing import NamedTuple

from formside import storable
from formside.tools.interface import ToolFailure, ToolFile, ToolResult
from formside.tools.native.sandbox import bubblewrap, monty
from formside.tools.native.sandbox.interface import SandboxEngine, SandboxLimits

MAX_CONCURRENT = 2


class EngineChoice(NamedTuple):
    engine: SandboxEngine
    fallback_reason: str = ""  # why bubblewrap cannot be used


class Sandbox:
    def __init__(self, limits: SandboxLimits = SandboxLimits(), engine: SandboxEngine | None = None) -> None:  # noqa: B008  (immutable)
        self._limits = limits
        self._choice = EngineChoice(engine) if engine else None
        self._slots = asyncio.Semaphore(MAX_CONCURRENT)

    async def choose_engine(self) -> EngineChoice:
        if not self._choice:
            obstacle = await bubblewrap.probe()
            self._choice = EngineChoice(monty.ENGINE, obstacle) if obstacle else EngineChoice(bubblewrap.ENGINE)
        return self._choice

    async def run(self, code: str) -> ToolResult:
        """Run code, and return its output and files.

        Code that fails gives a result too, so that the model can read the traceback.
        """
        limits = self._limits
        async with self._slots:
            engine = (await self.choose_engine()).engine
            try:
                async with asyncio.timeout(limits.seconds):
                    outcome = await engine.run(code, limits)
            except TimeoutError:
                raise ToolFailure(f"The code ran for over {limits.seconds:g} seconds, and was stopped.") from None
        files = [_to_tool_file(name, content) for name, content in list(outcome.files.items())[: limits.files]]
        paragraphs = [_shorten_output(storable.clean_text(outcome.output).rstrip(), limits.output)]
        if files:
            paragraphs.append(f"The user can download: {', '.join(file.name for file in files)}")
        if len(outcome.files) > limits.files:
            paragraphs.append(f"Only the first {limits.files} files were kept.")
        if outcome.has_failed:
            paragraphs.append(f"This sandbox runs {engine.abilities}.")
        return ToolResult(
            "\n\n".join(filter(None, paragraphs)) or "It printed nothing.", outcome.has_failed, tuple(files)
        )


def _to_tool_file(path: str, content: bytes) -> ToolFile:
    name = "".join(filter(str.isprintable, path.replace("/", "-").replace("\\", "-")))[-100:]
    return ToolFile(name, mimetypes.guess_type(name)[0] or "application/octet-stream", content)


def _shorten_output(output: str, limit: int) -> str:
    """Cut the middle out of long output. The end is kept, since that is where a traceback is."""
    if len(output) <= limit:
        return output
    return f"{output[: limit // 2]}\n[{len(output) - limit:,} characters left out]\n{output[-limit // 2 :]}"
