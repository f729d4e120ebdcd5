"""The start and the idle memory of this server and of an earlier release, in turn. It needs a git checkout."""

import argparse
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import streams
from streams import Server

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "c3aaefe"
ROUNDS = 7
IDLE_SECONDS = 12  # two polls of the job queue


class Start(NamedTuple):
    seconds: float
    cpu_seconds: float


def create_server(checkout: Path, folder: Path) -> Server:
    folder.mkdir()
    server = Server(folder, PYTHONPATH=str(checkout / "src"), PYTHONDONTWRITEBYTECODE="")
    for name in ("FORMSIDE_EMBEDDING_MODEL", "SSL_CERT_FILE", "SSL_CERT_DIR"):  # for the default settings
        server.environment.pop(name, None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        server.port = free.getsockname()[1]
    return server


def time_start(server: Server) -> Start:
    """Launch a server, and wait for its sign-in page."""
    began = time.perf_counter()
    server.launch()
    while server.process.poll() is None:
        with suppress(ConnectionRefusedError), closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request("GET", "/sign-in")
            assert connection.getresponse().status == 200
            return Start(time.perf_counter() - began, streams.cpu_seconds(server.process.pid))
        time.sleep(0.01)
    raise SystemExit(server.output)


def measure_starts(checkout: Path, folder: Path) -> dict[str, float]:
    server, figures = create_server(checkout, folder), {}
    for database in ("a new", "an existing"):
        try:
            start = time_start(server)
        finally:
            server.stop()
        figures[f"Start on {database} database"] = start.seconds * 1000
        figures[f"Start on {database} database, in CPU time"] = start.cpu_seconds * 1000
    return figures


def measure_idle_memory(checkout: Path, folder: Path) -> tuple[int, int]:
    """Give the megabytes after the first start, which migrates, and after the next."""
    server, sizes = create_server(checkout, folder), []
    for _start in range(2):
        try:
            time_start(server)
            time.sleep(IDLE_SECONDS)
            sizes.append(streams.megabytes(server.process.pid))
        finally:
            server.stop()
    return sizes[0], sizes[1]


def print_row(name: str, unit: str, earlier: float, present: float) -> None:
    print(f"| {name} | {earlier:,.0f} {unit} | {present:,.0f} {unit} | {present / earlier - 1:+.0%} |")


def compare(earlier: Path, folder: Path) -> None:
    checkouts = {"earlier": earlier, "present": ROOT}
    for name, checkout in checkouts.items():  # compiles the bytecode, as installing does
        measure_starts(checkout, folder / f"{name}-compiling")
    rounds = [
        [measure_starts(checkout, folder / f"{name}-{number}") for name, checkout in checkouts.items()]
        for number in range(ROUNDS)
    ]
    for row in rounds[0][0]:
        print_row(row, "ms", *(statistics.median(each[row] for each in side) for side in zip(*rounds, strict=True)))
    sizes = [measure_idle_memory(checkout, folder / f"{name}-idle") for name, checkout in checkouts.items()]
    for database, *both in zip(("a new", "an existing"), *sizes, strict=True):
        print_row(f"Idle memory on {database} database", "MB", *both)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=FIRST_RELEASE, help="a commit; by default, that of 1.0.0")
    commit = parser.parse_args().against
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tempfile.TemporaryDirectory() as earlier, tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        print(f"| | {'1.0.0' if commit == FIRST_RELEASE else commit} | This version | Change |\n|---|---|---|---|")
        compare(Path(earlier), Path(folder))


if __name__ == "__main__":
    main()
