"""The CPU time of reading a scanned page, beside that of plain `tesseract --psm 1` on the same generated file.

Both run on one thread and in turn, and the time of child processes counts.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["OMP_THREAD_LIMIT"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.documents.reading.pages import read_page
from support.pages import article, invoice, transcript

ROUNDS = 2
PAGES = {
    "invoice, 200 dpi": (invoice(), 200, 0),
    "invoice, 300 dpi, skewed": (invoice(), 300, 2),
    "two columns, 300 dpi": (article(2), 300, 0),
    "three columns, 200 dpi, on its side": (article(3, justify=True), 200, 90),
    "transcript, 300 dpi, upside down": (transcript(), 300, 180),
}


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(path: Path) -> tuple[float, float]:
    start = cpu_seconds()
    read_page(path, "image/png", 0, ["eng"])
    middle = cpu_seconds()
    subprocess.run(["tesseract", path, "-", "--psm", "1"], capture_output=True, check=True)
    return middle - start, cpu_seconds() - middle


def report(name: str, ours: float, plain: float) -> None:
    print(f"{name:40}{ours:8.2f} s{plain:8.2f} s{ours / plain:8.2f}")


def main() -> None:
    print(f"{'':40}{'Formside':>10}{'Tesseract':>10}{'Ratio':>8}")
    all_ours = all_plain = 0.0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "page.png"
        for name, (sheet, dpi, turn) in PAGES.items():
            sheet.scan(dpi, turn).convert("L").save(path, dpi=(dpi, dpi))
            ours, plain = map(min, zip(*(measure(path) for _ in range(ROUNDS)), strict=True))
            report(name, ours, plain)
            all_ours, all_plain = all_ours + ours, all_plain + plain
    report("all", all_ours, all_plain)


if __name__ == "__main__":
    main()
