import shutil
from itertools import product

import numpy as np
import pytest
from PIL import Image

from formside.documents.reading.pages import PDF, draw_page, read_page
from support import missing
from support.pages import Sheet, invoice, pdf, scanned_invoice


@pytest.fixture
def tesseract(monkeypatch):
    if not shutil.which("tesseract"):
        missing("Tesseract")
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "document"


def read(path, content):
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        content.save(path, "PNG", compress_level=1)
    return read_page(path, PDF if isinstance(content, bytes) else "image/png", 0, ["eng"])


def assert_is_the_invoice(page, path, type):
    assert "12 Orchard Street\nAshford\n\nShip to" in page.text
    assert "Desk lamp 3 32.00 96.00" in page.text
    picture = draw_page(path, type, 0, longest_side=1000, turn=page.turn).convert("L")
    ink, (width, height) = np.asarray(picture) < 160, picture.size
    for word in page.words:
        ink[
            int(word.top * height) - 2 : int(word.bottom * height) + 3,
            int(word.left * width) - 2 : int(word.right * width) + 3,
        ] = False
    assert ink.sum() < 0.2 * (np.asarray(picture) < 160).sum(), "the boxes should lie on the words"


@pytest.mark.parametrize("turn", [0, 180, -93])
def test_a_scan_is_set_right_and_read(tesseract, path, turn):
    page = read(path, invoice().scan(turn=turn))
    assert abs((page.turn + turn + 180) % 360 - 180) < 0.3
    assert_is_the_invoice(page, path, "image/png")


def test_capitals_upside_down_are_set_right(tesseract, path):
    sheet = Sheet(300, 120)
    sheet.write(20, 40, "KEEP THIS RECEIPT FOR YOUR RECORDS", "RETURNS ARE TAKEN FOR THIRTY DAYS")
    assert read(path, sheet.scan(turn=180)).text.startswith("KEEP THIS RECEIPT")


def test_a_ruled_table_with_a_dark_heading_is_read_in_shadow(tesseract, path):
    sheet = Sheet(400, 200)
    rows = [("Item", "Count", "Amount"), ("Desk lamp", "3", "96.00"), ("Toner", "7", "56.50"), ("Paper", "4", "9.00")]
    sheet.fill(30, 36, 370, 56, grey=50)
    sheet.table(50, (40, -250, -360), rows, leading=2)
    for y in (76, 96, 116):
        sheet.fill(30, y, 370, y + 0.5)
    for x in (30, 180, 260, 370):
        sheet.fill(x, 56, x + 0.5, 116)
    grey = np.asarray(sheet.scan().convert("L"))
    shadowed = Image.fromarray((grey * np.linspace(0.55, 1, grey.shape[1])).astype(np.uint8))
    assert read(path, shadowed).text.splitlines() == [" ".join(row) for row in rows]


def test_a_page_with_no_text_gives_none(tesseract, path):
    grain = np.random.default_rng(0).normal(225, 8, (600, 400)).clip(0, 255).astype(np.uint8)
    for blank in (Image.new("L", (1, 1)), Image.fromarray(grain), pdf(Sheet(200, 200))):
        page = read(path, blank)
        assert (page.text, page.words) == ("", [])


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_text_layer_is_read_without_ocr(path, monkeypatch, rotate):
    monkeypatch.setenv("PATH", "")
    page = read(path, pdf(invoice(), rotate=rotate))
    assert page.turn % 360 == rotate
    assert_is_the_invoice(page, path, PDF)


def test_words_are_whole_though_each_letter_is_drawn_by_itself(path):
    sheet = Sheet()
    for y, x, index in product((100, 108, 116), (50, 450), range(7)):
        sheet.write(x + sheet.measure("Hamburg"[:index]), y, "Hamburg"[index])
    assert read(path, pdf(sheet)).text.split() == ["Hamburg"] * 6


def test_a_dark_screenshot_is_read(tesseract, path):
    sheet = Sheet(300, 120)
    sheet.fill(0, 0, 300, 120, grey=30)
    sheet.write(20, 40, "Your order has been shipped", "It arrives on Monday")
    assert read(path, sheet.scan()).text == "Your order has been shipped\nIt arrives on Monday"


def test_what_was_typed_into_a_pdf_form_is_read(path):
    sheet = Sheet()
    sheet.write(50, 100, "Applicant:")
    assert read(path, pdf(sheet, field="Ada Marlow")).text == "Applicant: Ada Marlow"


@pytest.mark.parametrize("layer", [["Received 2 April"], ["#$%& !*+) (%$# &&%$ )(*& %$#! +*)( &%$#" * 2] * 8])
def test_a_stamped_or_garbled_layer_gives_way_to_ocr(tesseract, path, layer):
    sheet = Sheet()
    sheet.write(30, 700, *layer)
    assert "INV-20417" in read(path, pdf(sheet, picture=scanned_invoice())).text


def test_a_huge_pdf_page_is_drawn_small(path):
    path.write_bytes(pdf(Sheet(14400, 7200)))
    assert draw_page(path, PDF, 0, longest_side=400).size == (400, 200)


@pytest.mark.parametrize(
    ("mode", "colour", "format", "shown"),
    [("RGBA", (0, 0, 0, 0), "PNG", 255), ("I;16", 32896, "PNG", 128), ("CMYK", (0, 0, 0, 255), "TIFF", 0)],
)
def test_any_picture_is_drawn_in_rgb_and_never_larger(path, mode, colour, format, shown):
    Image.new(mode, (30, 20), colour).save(path, format)
    picture = draw_page(path, Image.MIME[format], 0, longest_side=100)
    assert (picture.size, picture.getpixel((5, 5))) == ((30, 20), (shown,) * 3)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_a_photo_is_drawn_upright_without_its_metadata(path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (400, 200)).save(path, format, exif=exif)
    picture = draw_page(path, Image.MIME[format], 0, longest_side=100)
    assert (picture.size, picture.info, dict(picture.getexif())) == ((50, 100), {}, {})


def test_each_page_of_a_tiff_is_its_own(path):
    Image.new("L", (10, 10)).save(path, "TIFF", save_all=True, append_images=[Image.new("L", (20, 30))])
    assert draw_page(path, "image/tiff", 1, longest_side=100).size == (20, 30)
