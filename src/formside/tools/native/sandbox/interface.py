"""The types that both sandbox engines share."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple


class SandboxLimits(NamedTuple):
    seconds: float = 20
    memory: int = 512_000_000
    written: int = 10_000_000  # bytes of files, and as many of output
    files: int = 10
    output: int = 20_000  # characters that the model is given


class SandboxResult(NamedTuple):
    output: str
    has_failed: bool
    files: dict[str, bytes]


class SandboxEngine(NamedTuple):
    name: str
    abilities: str
    run: Callable[[str, SandboxLimits], Awaitable[SandboxResult]]
