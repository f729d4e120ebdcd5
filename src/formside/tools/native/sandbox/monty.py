"""Monty, an interpreter for a part of Python. It has no way to the system but the one folder that it is given."""

import asyncio
import io
from pathlib import Path

from formside import scratch
from formside.tools.native.sandbox.interface import SandboxEngine, SandboxLimits, SandboxResult


async def run(code: str, limits: SandboxLimits) -> SandboxResult:
    from pydantic_monty import AsyncMonty, MontyError, MontyRuntimeError, MontySyntaxError, MountDir

    printed, output_cutoff, has_failed = io.StringIO(), asyncio.timeout(None), True

    def collect(_stream: str, text: str) -> None:
        if printed.tell() <= limits.written:
            printed.write(text)
        elif not output_cutoff.expired():
            output_cutoff.reschedule(0)  # an exception from here would not stop the code

    with (
        scratch.open_folder() as folder,
        MountDir(host_path=folder, virtual_path="/work", mode="read-write", write_bytes_limit=limits.written) as mount,
    ):
        try:
            async with (
                AsyncMonty(max_processes=1) as pool,
                pool.checkout(
                    limits={"max_memory": limits.memory, "max_feed_duration_secs": 2 * limits.seconds}
                ) as box,
                output_cutoff,
            ):
                value = await box.feed_run(code, print_callback=collect, mount=mount)
            last, has_failed = "" if value is None else await asyncio.to_thread(repr, value), False
        except TimeoutError:
            last = "The code printed too much, and was stopped."
        except MontyError as error:
            last = error.display() if isinstance(error, MontyRuntimeError | MontySyntaxError) else str(error)
        files = await asyncio.to_thread(_read_files, folder)
    return SandboxResult(printed.getvalue() + last, has_failed, files)


def _read_files(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


ENGINE = SandboxEngine(
    "Monty", "a part of Python, with a few modules such as math, re, json, datetime and pathlib", run
)
