"""Writing a file that must not be lost or read by others: a backup, or the secret key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO


@contextmanager
def open_atomically(file: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces any earlier one only once it is whole and on the disk. Only its owner can read it."""
    with TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as folder:
        partial = Path(folder, file.name)
        partial.touch(mode=0o600)
        with partial.open("wb") as output:
            yield output
            output.flush()
            os.fsync(output.fileno())
        partial.replace(file)
