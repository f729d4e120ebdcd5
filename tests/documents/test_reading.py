import shutil

import pytest

from formside.documents.reading.pages import draw_page, read_page
from support import missing
from support.pages import scanned_invoice


@pytest.mark.parametrize(("name", "type"), [("scan.png", "image/png"), ("scan.pdf", "application/pdf")])
def test_a_scan_is_read_and_drawn(tmp_path, monkeypatch, name, type):
    if not shutil.which("tesseract"):
        missing("Tesseract")
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")
    scanned_invoice().save(tmp_path / name, resolution=200)
    assert "INV-20417" in read_page(tmp_path / name, type, 0, ["eng"]).text
    assert draw_page(tmp_path / name, type, 0, longest_side=300).height == 300
