"""What reading a scan costs: CPU time beside plain `tesseract --psm 1`, and a server's memory. For Linux.

Both readers run on one thread and in turn, and the time of child processes counts. Image files given as arguments are
timed instead of the generated pages.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

os.environ["OMP_THREAD_LIMIT"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.documents import store
from formside.documents.file_type import identify
from formside.documents.reading.pages import read_page
from support import eventually
from support.pages import article, invoice, transcript
from support.server import Server

ROUNDS = 3
PAGES = {
    "invoice, 200 dpi": (invoice(), 200, 0),
    "invoice, 300 dpi, skewed": (invoice(), 300, 2),
    "two columns, 300 dpi": (article(2), 300, 0),
    "three columns, 200 dpi, on its side": (article(3, justify=True), 200, 90),
    "transcript, 300 dpi, upside down": (transcript(), 300, 180),
}


def read_cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(path: Path) -> tuple[float, float]:
    type = identify(path).type
    start = read_cpu_seconds()
    read_page(path, type, 0, ["eng"])
    middle = read_cpu_seconds()
    subprocess.run(["tesseract", path, "-", "--psm", "1"], capture_output=True, check=True)
    return middle - start, read_cpu_seconds() - middle


def report(name: str, ours: float, plain: float) -> None:
    print(f"{name:40}{ours:8.2f} s{plain:8.2f} s{ours / plain:8.2f}")


def generate_scans(folder: Path) -> Iterator[Path]:
    for name, (sheet, dpi, turn) in PAGES.items():
        sheet.scan(dpi, turn).convert("L").save(path := folder / f"{name}.png", dpi=(dpi, dpi))
        yield path


def compare(paths: list[Path]) -> None:
    print(f"{'':40}{'Formside':>10}{'Tesseract':>10}{'Ratio':>8}")
    all_ours = all_plain = 0.0
    for path in paths:
        ours, plain = map(min, zip(*(measure(path) for _ in range(ROUNDS)), strict=True))
        report(path.stem, ours, plain)
        all_ours, all_plain = all_ours + ours, all_plain + plain
    report("all", all_ours, all_plain)


def read_peak_megabytes(process: int | str) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 // 1_000_000


def measure_server_memory(folder: Path, pages: int) -> None:
    """Print the peak memory of a new server that reads one uploaded PDF of scans."""
    folder.mkdir()
    server, scan = Server(folder).start(), invoice().scan().convert("1")
    try:
        upload = server.client("member").upload(
            scan, "PDF", save_all=True, append_images=[scan] * (pages - 1), resolution=200
        )

        def texts() -> list[str] | None:
            with server.db.reading() as connection:
                return store.get_page_texts(connection, store.get_metadata(connection, [upload])[upload])

        assert all("Total due" in text for text in eventually(texts, 20 * pages))
        pid = server.process.pid
        workers = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
        print(
            f"{pages} pages: server {read_peak_megabytes(pid)} MB, reader {max(map(read_peak_megabytes, workers))} MB"
        )
    finally:
        server.stop()


def main() -> None:
    if sys.argv[1:]:
        compare(list(map(Path, sys.argv[1:])))
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(list(generate_scans(Path(folder))))
        for pages in (10, 100):
            measure_server_memory(Path(folder, str(pages)), pages)


if __name__ == "__main__":
    main()
