"""Downloads a model and converts it to the files that llama.cpp loads. Servers that share a folder convert once."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from formside.providers.builtin.catalogue import EMBEDDING_MODELS, model_path, projector_path
from formside.providers.builtin.convert import convert
from formside.providers.builtin.download import download
from formside.providers.builtin.encoder import convert_encoder
from formside.providers.builtin.projector import convert_projector
from formside.providers.builtin.reports import Stage


def install(model: str, folder: Path, *, on_progress: Callable[[Stage, int], None]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = download(model, on_percent=partial(on_progress, "downloading"))
    on_progress("converting", 0)
    file = model_path(model, folder)
    parts = [(file, convert_encoder if model in EMBEDDING_MODELS else convert)]
    if projector := projector_path(model, folder):
        parts.append((projector, convert_projector))

    def report(parts_done: int, percent: int) -> None:
        on_progress("converting", (100 * parts_done + percent) // len(parts))

    with FileLock(file.with_suffix(".lock")):
        for parts_done, (target, convert_part) in enumerate(parts):
            if not target.exists():  # another server may have held the lock, and done the work
                with _write_atomically(target) as draft:
                    convert_part(checkpoint, draft, name=model, on_percent=partial(report, parts_done))


@contextmanager
def _write_atomically(file: Path) -> Iterator[Path]:
    draft = file.with_suffix(".partial")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut could leave the name without the content
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
