"""The process that gets one model ready and serves it: `python -m formside.providers.builtin.child MODEL FOLDER`.

It writes a `ChildReport` a line to standard output. It lives until its standard input closes, which the system sees to
however the parent ends. Each stage imports its own libraries, so that a model on disk starts sooner.
"""

import os
import secrets
import signal
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

import msgspec

from formside.providers.builtin.catalogue import DOWNLOADABLE, display_name, is_on_disk, model_path, projector_path
from formside.providers.builtin.reports import ChildReport, ModelEndpoint, ModelFailed, ModelProgress, Stage

SECONDS_TO_TIDY_UP = 2


class Reporter:
    def __init__(self) -> None:
        # Native code prints too, so reports keep the pipe to themselves, and the rest joins standard error.
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._percents: dict[Stage, int] = {}

    def send(self, progress: ModelProgress, served: ModelEndpoint | None = None) -> None:
        self._pipe.write(msgspec.json.encode(ChildReport(progress, served)) + b"\n")

    def advance(self, stage: Stage, percent: int) -> None:
        if percent > self._percents.get(stage, -1):
            self._percents[stage] = percent
            self.send(ModelProgress(stage, percent))


def main(model: str, folder: Path) -> NoReturn:
    reporter = Reporter()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        if model in DOWNLOADABLE and not is_on_disk(model, folder):
            from formside.providers.builtin.install import install

            install(model, folder, on_progress=reporter.advance)
        _serve(model, folder, reporter)
    except Exception as error:
        cause = str(error) if isinstance(error, ModelFailed | OSError) else f"{type(error).__name__}: {error}"
        reporter.send(ModelProgress("failed", cause=" ".join(cause.split())))
    finally:
        os._exit(1)  # an ordinary exit would wait for native threads


def _serve(model: str, folder: Path, reporter: Reporter) -> None:
    from formside.providers.builtin.server import serve

    _end_with_parent_at_once()
    reporter.send(ModelProgress("loading"))
    api_key = secrets.token_urlsafe(32)
    server = serve(
        model_path(model, folder), projector=projector_path(model, folder), name=display_name(model), api_key=api_key
    )
    reporter.send(ModelProgress("ready"), ModelEndpoint(f"{server.listening_address}/v1", api_key))
    _wait_for_parent_to_end()


def _wait_for_parent_to_end() -> None:
    os.read(sys.stdin.fileno(), 1)  # the parent never writes


def _end_with_parent() -> None:
    _wait_for_parent_to_end()
    os.kill(os.getpid(), signal.SIGTERM)  # unwinds the main thread, which removes half-written files
    time.sleep(SECONDS_TO_TIDY_UP)
    os._exit(1)


def _end_with_parent_at_once() -> None:
    """Have the kernel send a fatal SIGIO when input closes, since no Python thread runs while llama.cpp loads."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
