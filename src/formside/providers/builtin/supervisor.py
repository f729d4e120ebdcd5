"""Starts a child process for each model in use, and follows its reports.

The child belongs to a task of its own, not to whoever asked first, so a closed browser tab does not end a download.
"""

import asyncio
import logging
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import Context
from pathlib import Path

import msgspec

from formside import outbound
from formside.providers.builtin.catalogue import DOWNLOADABLE, display_name, is_on_disk
from formside.providers.builtin.reports import ChildReport, ModelEndpoint, ModelFailed, ModelProgress

log = logging.getLogger(__name__)

SECONDS_TO_STOP = 5


class BuiltinModels:
    """The built-in models of one server: names from `CATALOGUE`, `VISION_MODEL`, or absolute paths of GGUF files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._children: dict[str, _Child] = {}

    def progress(self, model: str) -> ModelProgress:
        if child := self._children.get(model):
            return child.latest.progress
        return ModelProgress("stopped" if is_on_disk(model, self._folder) else "absent")

    def start(self, model: str) -> None:
        """Start a model in the background, unless it is starting or ready. Call it from the event loop."""
        if model not in self._children or self.progress(model).stage == "failed":
            self._children[model] = _Child(model, self._folder)

    async def wait_until_ready(
        self, model: str, on_progress: Callable[[ModelProgress], None] | None = None
    ) -> ModelEndpoint:
        """Start the model and wait until it is ready. `on_progress` hears each step of the wait, if there is one."""
        self.start(model)
        return await self._children[model].wait_until_ready(on_progress)

    async def aclose(self) -> None:
        children, self._children = self._children, {}
        await asyncio.gather(*(child.stop() for child in children.values()))


class _Child:
    def __init__(self, model: str, folder: Path) -> None:
        self._name = display_name(model)
        self._waiters: set[asyncio.Queue[ChildReport]] = set()
        self._logged_step: tuple[str, int] | None = None
        must_download = model in DOWNLOADABLE and not is_on_disk(model, folder)
        self.latest = ChildReport(ModelProgress("downloading" if must_download else "loading"))
        # An empty context keeps the language of the first request out of the log.
        self._task = asyncio.create_task(self._run(model, folder), context=Context())

    async def wait_until_ready(self, on_progress: Callable[[ModelProgress], None] | None) -> ModelEndpoint:
        reports: asyncio.Queue[ChildReport] = asyncio.Queue()
        self._waiters.add(reports)
        try:
            report = self.latest
            while report.served is None:
                if report.progress.stage == "failed":
                    raise ModelFailed(report.progress.cause)
                if on_progress:
                    on_progress(report.progress)
                report = await reports.get()
            return report.served
        finally:
            self._waiters.remove(reports)

    async def stop(self) -> None:
        self._task.cancel()
        self._publish(ChildReport(ModelProgress("failed", cause="The server is shutting down.")))
        await asyncio.wait([self._task])

    async def _run(self, model: str, folder: Path) -> None:
        self._log(self.latest.progress)
        try:
            cause = await self._relay_reports(await _spawn(model, folder))
        except OSError as error:
            cause = f"Cannot start the model's process: {error}"
        failure = ModelProgress("failed", cause=cause)
        self._log(failure)
        self._publish(ChildReport(failure))

    async def _relay_reports(self, process: Process) -> str:
        """Pass on reports until the process ends, and say why it did."""
        assert process.stdout
        while_serving = ExitStack()
        try:
            async for line in process.stdout:
                report = msgspec.json.decode(line, type=ChildReport)
                if report.progress.stage == "failed":
                    return report.progress.cause
                if report.served:
                    while_serving.enter_context(outbound.bypass_proxy(report.served.url))
                if report != self.latest:
                    self._log(report.progress)
                    self._publish(report)
            return _describe_exit(await process.wait())
        finally:
            while_serving.close()
            await _stop_process(process)

    def _publish(self, report: ChildReport) -> None:
        self.latest = report
        for waiter in self._waiters:
            waiter.put_nowait(report)

    def _log(self, progress: ModelProgress) -> None:
        step = (progress.stage, (progress.percent or 0) // 10)
        if step != self._logged_step:
            self._logged_step = step
            log.info("%s: %s", self._name, progress.describe())


async def _spawn(model: str, folder: Path) -> Process:
    return await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",  # files in the working directory must not stand in for libraries
        "-m",
        "formside.providers.builtin.child",
        model,
        str(folder),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,  # llama.cpp's log can quote prompts
        start_new_session=True,  # Ctrl+C is for the web server, which then ends its children
    )


async def _stop_process(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    try:
        await asyncio.wait_for(process.wait(), SECONDS_TO_STOP)
    except TimeoutError:
        process.kill()
        await process.wait()


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"The model's process ended unexpectedly, with status {status}."
    if -status == signal.SIGKILL:
        return "The model's process was killed, perhaps for lack of memory. Free some, or choose a smaller model."
    return f"The model's process was ended by signal {-status} ({signal.strsignal(-status)})."
