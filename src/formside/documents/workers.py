"""A pool of child processes for work on untrusted files. One that crashes or stalls is replaced.

Run as a program, this is the child: it takes pickled calls until its input closes, so it ends with its parent.
"""

import asyncio
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from babel import Locale

from formside import i18n
from formside.documents.formats import unreadable_file_error
from formside.i18n import _
from formside.problems import Problem

P = ParamSpec("P")
T = TypeVar("T")

PAGE_SECONDS = 120
_LENGTH_BYTES = 4  # bytes, before each message


class WorkerPool:
    def __init__(self, count: int, *, seconds: float) -> None:
        self._slots = asyncio.Semaphore(count)
        self._seconds = seconds
        self._idle: list[asyncio.subprocess.Process] = []

    async def run(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module's function in a child. Any failure there is a `Problem` here."""
        async with self._slots:
            self._idle = [child for child in self._idle if child.returncode is None]
            child = self._idle.pop() if self._idle else await _spawn()
            try:
                async with asyncio.timeout(self._seconds):
                    result = await _call_in_child(
                        child, (i18n.current_language(), str(i18n.current_locale.get()), function, args, kwargs)
                    )
            except BaseException as error:
                await _kill(child)
                if isinstance(error, TimeoutError):
                    raise unreadable_file_error(
                        _("The file took over %(seconds)d seconds to read.", seconds=self._seconds)
                    ) from None
                if isinstance(error, asyncio.IncompleteReadError | OSError):
                    raise unreadable_file_error(_("The file could not be read.")) from None
                raise
            self._idle.append(child)
        if isinstance(result, Problem):
            raise result
        answer: T = result
        return answer

    async def aclose(self) -> None:
        while self._idle:
            await _kill(self._idle.pop())


async def _spawn() -> asyncio.subprocess.Process:
    # Pages are read side by side, so Tesseract's own threads would only compete. The child needs none of our secrets.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FORMSIDE_")}
    environment |= {"OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
    )


async def _call_in_child(child: asyncio.subprocess.Process, call: object) -> Any:
    assert child.stdin
    assert child.stdout
    child.stdin.write(pickle.dumps(call))
    await child.stdin.drain()
    return pickle.loads(await child.stdout.readexactly(int.from_bytes(await child.stdout.readexactly(_LENGTH_BYTES))))


async def _kill(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)  # its Tesseract too
    await child.wait()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies
    while True:
        language, locale, function, args, kwargs = pickle.load(sys.stdin.buffer)
        i18n.use_language(language, Locale.parse(locale))
        try:
            result = function(*args, **kwargs)
        except Problem as problem:
            result = problem
        except Exception as error:
            result = unreadable_file_error(_("The file could not be read (%(kind)s).", kind=type(error).__name__))
        reply = pickle.dumps(result)
        replies.write(len(reply).to_bytes(_LENGTH_BYTES) + reply)
        replies.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _serve()
