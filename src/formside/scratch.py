"""Temporary folders for personal data, which do not outlast a server that was killed.

A folder is locked while it is in use. The lock ends with its process, so a server that starts can tell an abandoned
folder from one that another server is using.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "formside-scratch-"


@contextmanager
def open_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give an empty folder, which is removed afterwards. By default it is in the system's temporary folder."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as outer, _make_lock(Path(outer)):
        (content := Path(outer, "content")).mkdir()  # only now, so that a folder with content has been locked
        yield content


def remove_abandoned() -> None:
    """Remove the folders that this account's dead processes have left in the system's temporary folder."""
    for content in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/content"):
        with suppress(OSError):  # it is in use, or has just gone
            if content.parent.lstat().st_uid == os.getuid():
                with _make_lock(content.parent):
                    shutil.rmtree(content.parent)


def _make_lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False, thread_local=False)
