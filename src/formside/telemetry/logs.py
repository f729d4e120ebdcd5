"""The server's log: one line an event, as text on a terminal and otherwise as JSON.

Give a line its own fields with `extra={"facts": {...}}`.
"""

import logging
import re
import secrets
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec
from sqlalchemy.exc import OperationalError, ProgrammingError

from formside.settings import Settings

_FORWARDED_ID = re.compile(rb"[\w.-]{8,64}")

# A run and a query inherit it from the request that began them.
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def set_up(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter(as_json=not sys.stderr.isatty(), verbose_tracebacks=level == logging.DEBUG))
    # Below a warning, libraries log addresses and bodies.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("formside").setLevel(level)


def begin_request(forwarded_id: bytes) -> bytes:
    """Set the request id that log lines carry from here on, and return it. It is the proxy's, if that sent one."""
    request_id = forwarded_id.decode() if _FORWARDED_ID.fullmatch(forwarded_id) else secrets.token_hex(8)
    _request_id.set(request_id)
    return request_id.encode()


class _LineFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool, verbose_tracebacks: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._verbose_tracebacks = verbose_tracebacks

    def format(self, record: logging.LogRecord) -> str:
        time, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        facts = {**getattr(record, "facts", {}), "request": _request_id.get()}
        facts = {name: fact for name, fact in facts.items() if fact is not None}
        message = record.getMessage().encode(errors="replace").decode()
        trace = (
            "".join(self._format_traceback(error)).rstrip() if record.exc_info and (error := record.exc_info[1]) else ""
        )
        if self._as_json:
            line = {"time": time, "level": level, "logger": record.name, "message": message, **facts}
            return msgspec.json.encode(line | {"exception": trace} if trace else line).decode()
        pairs = "".join(f" {name}={fact}" for name, fact in facts.items())
        return f"{time.astimezone():%H:%M:%S} {level:<7} {message}{pairs}\n{trace}".rstrip()

    def _format_traceback(self, error: BaseException) -> Iterator[str]:
        if self._verbose_tracebacks:
            return (part.encode(errors="replace").decode() for part in traceback.format_exception(error))
        return _format_redacted_traceback(error, set())


def _format_redacted_traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Format a traceback without the exceptions' own messages, which can quote a prompt or a key."""
    seen.add(id(error))
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    for cause in causes:
        if cause and id(cause) not in seen:
            yield from _format_redacted_traceback(cause, seen)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield ": ".join(filter(None, [type(error).__qualname__, _get_safe_message(error)])) + "\n"


def _get_safe_message(error: BaseException) -> str | None:
    match error:
        case OperationalError() | ProgrammingError():
            return str(error.orig).partition("\n")[0]
        case OSError():
            return error.strerror
        case AttributeError() | ImportError() | NameError() | TypeError():  # these speak of code
            return str(error)
    return None
