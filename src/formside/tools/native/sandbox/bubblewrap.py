"""CPython in namespaces of its own, which hold only Python, the system's libraries, and small folders in memory.

A seccomp filter keeps it to one process with one thread. So the limits of that process are those of the whole sandbox,
even under root, to whom the kernel's own limit on processes does not apply.
"""

import asyncio
import errno
import math
import platform
import shutil
import struct
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import msgspec

from formside import storable
from formside.tools.native.sandbox.interface import SandboxEngine, SandboxLimits, SandboxResult

_PACKAGES = ("numpy", "PIL", "tzdata")

# System calls by their numbers on x86-64 and on Arm64, which lacks some.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_BLOCKED_SYSCALLS = {
    # More processes, or namespaces in which to mount more memory
    "clone": (56, 220),
    "clone3": (435, 435),
    "fork": (57, None),
    "vfork": (58, None),
    "unshare": (272, 97),
    # Memory that no limit counts
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # What namespaces do not keep apart
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}


async def probe() -> str:
    """Try bubblewrap, and return why it cannot be used here, or "" if it can.

    Containers often forbid the namespaces that it needs.
    """
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    if platform.machine() not in _MACHINES:
        return f"bubblewrap is not used on {platform.machine()}"
    outcome = await run("import decimal, zlib; print(6 * 7)", SandboxLimits())
    return "" if outcome.output == "42\n" else f"bubblewrap does not start: {outcome.output.strip()[-300:]}"


async def run(code: str, limits: SandboxLimits) -> SandboxResult:
    # Files and not pipes, so that the limit on a file's size also bounds what comes out.
    with (
        TemporaryFile() as source,
        TemporaryFile() as output,
        TemporaryFile() as files_json,
        TemporaryFile() as seccomp,
    ):
        for file, content in ((source, code.encode()), (seccomp, _build_seccomp_filter())):
            file.write(content)
            file.seek(0)
        numbers = (files_json.fileno(), math.ceil(limits.seconds), limits.memory, limits.written, limits.files)
        process = await asyncio.create_subprocess_exec(
            shutil.which("bwrap") or "bwrap",
            *await asyncio.to_thread(list, _build_options(limits, seccomp)),
            *(str(_find_python()), "-I", "-S", "-u", "-X", "utf8", "/entrypoint.py", *map(str, numbers)),
            stdin=source,
            stdout=output,
            stderr=output,
            pass_fds=(files_json.fileno(), seccomp.fileno()),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            status = await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        return await asyncio.to_thread(_read_result, status, output, files_json, limits)


def _read_result(status: int, output: IO[bytes], files_json: IO[bytes], limits: SandboxLimits) -> SandboxResult:
    output.seek(0)
    files_json.seek(0)
    text = output.read(2 * limits.written).decode(errors="replace")
    if status > 128:
        text += f"\nThe process was ended by signal {status - 128}."
    try:
        files = msgspec.json.decode(storable.clean_json(files_json.read(2 * limits.written)), type=dict[str, bytes])
    except (msgspec.DecodeError, UnicodeError):
        files = {}
    return SandboxResult(text, status != 0, files)


def _find_python() -> Path:
    return Path(sys.executable).resolve()  # out of a virtual environment, whose packages stay outside


def _build_options(limits: SandboxLimits, seccomp: IO[bytes]) -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox")
    yield from ("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--seccomp", str(seccomp.fileno()))
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    libraries = [Path(root, name) for root in ("/", "/usr") for name in ("lib", "lib64")]
    for path in (*libraries, _find_python(), stdlib, *stdlib.parent.glob("lib*.so*")):
        if path.exists() and not (path.is_symlink() and path.parent in libraries):
            yield from ("--ro-bind", str(path), str(path))
    if (site_packages := stdlib / "site-packages").is_dir():
        yield from ("--tmpfs", str(site_packages), "--remount-ro", str(site_packages))
    for path in _find_packages():
        yield from ("--ro-bind", str(path), f"/packages/{path.name}")
    yield from ("--ro-bind", str(Path(__file__).with_name("entrypoint.py")), "/entrypoint.py", "--dev", "/dev")
    for folder in ("/tmp", "/work"):
        yield from ("--size", str(limits.written), "--tmpfs", folder)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/work")


def _find_packages() -> Iterator[Path]:
    """Yield each allowed package's folder, and the folder of libraries that its wheel has beside it."""
    for name in _PACKAGES:
        if (spec := find_spec(name)) and spec.origin:
            folder = Path(spec.origin).parent
            yield folder
            yield from folder.parent.glob(f"{name.replace('PIL', 'pillow')}.libs")


def _build_seccomp_filter() -> bytes:
    """Assemble the filter that refuses the blocked system calls, in classic BPF.

    Each instruction is an operation, how far to jump if true and if false, and an operand.
    """
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, refuse = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x00050000 | errno.EPERM)
    place, architecture = _MACHINES[platform.machine()]
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), refuse]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), refuse]  # x86-64's second set of numbers
    for numbers in _BLOCKED_SYSCALLS.values():
        if number := numbers[place]:
            program += [(if_equal, 0, 1, number), refuse]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, allow])


ENGINE = SandboxEngine(
    "bubblewrap",
    f"Python {platform.python_version()} with its standard library, numpy and Pillow, in one process and one thread",
    run,
)
