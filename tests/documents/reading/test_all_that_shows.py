"""Poor print, tick boxes, and what a PDF shows beside its text layer."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from formside.documents.reading import rapid_ocr
from formside.documents.reading.pages import PDF, read_page
from support import require_tesseract
from support.pages import Sheet, invoice, pdf


@pytest.fixture
def read(tmp_path, monkeypatch):
    require_tesseract()
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")

    def read(content):
        path = tmp_path / "document"
        path.write_bytes(content) if isinstance(content, bytes) else content.save(path, "PNG")
        return read_page(path, PDF if isinstance(content, bytes) else "image/png", 0, ["eng"])

    return read


def find_centre(page, text, sheet):
    [word] = (word for word in page.words if word.text == text)
    return (word.left + word.right) / 2 * sheet.width, (word.top + word.bottom) / 2 * sheet.height


def question():
    sheet = Sheet(400, 200)
    sheet.write(30, 40, "Please answer every question on this page")
    sheet.write(30, 100, "Was anyone hurt?")
    sheet.write(170, 100, "Yes")
    sheet.write(240, 100, "No")
    return sheet


def button(x, state, flags=0, more="/F 4"):
    look = f"/AP << /N << /On 8 0 R >> >> /Rect [{x} 99 {x + 10} 109]"
    return f"/Subtype /Widget /FT /Btn /Ff {flags} /T (at{x}) /V /{state} /AS /{state} {look} {more}"


def test_a_blurred_receipt_is_read_with_each_word_in_its_place(read):
    sheet = Sheet(220, 150, face="DejaVuSansMono.ttf")
    rows = [("Fresh milk", "2", "3.80"), ("Rye bread", "1", "4.15"), ("Total due", "", "7.95")]
    sheet.write(20, 30, "Marlow Corner Shop", "Receipt 20417")
    sheet.table(80, (20, -140, -200), rows)
    grey = np.asarray(sheet.scan(dpi=130).convert("L").filter(ImageFilter.GaussianBlur(1.5)))
    grain = np.random.default_rng(0).normal(0, 9, grey.shape)
    page = read(Image.fromarray((grey * 0.5 + 90 + grain).clip(0, 255).astype(np.uint8)))
    assert "Receipt 20417" in page.text
    assert page.text.splitlines()[-3:] == ["Fresh milk 2 3.80", "Rye bread 1 4.15", "Total due 7.95"]
    assert find_centre(page, "bread", sheet) == pytest.approx((59, 95), abs=4)


def test_a_clean_page_does_not_pay_for_the_second_reader(read, monkeypatch):
    monkeypatch.delattr(rapid_ocr, "recognise")
    assert "INV-20417" in read(invoice().scan()).text
    assert "INV-20417" in read(pdf(invoice())).text


def test_the_second_reader_leaves_scripts_that_it_lacks():
    assert rapid_ocr.knows_script("Größe 12 合計")
    assert not rapid_ocr.knows_script("Итого 12 EUR")


@pytest.mark.parametrize(("flags", "rotate"), [(0, 0), (1 << 15, 90)], ids=["checkboxes", "turned radio buttons"])
def test_a_field_is_read_from_its_state(read, flags, rotate):
    fields = [button(155, "Off", flags), button(225, "On", flags), button(300, "On", flags, more="/F 2")]
    page = read(pdf(question(), annotations=fields, rotate=rotate))
    assert page.text.endswith("Was anyone hurt? ☐ Yes ☒ No")
    assert find_centre(page, "☒", question()) == pytest.approx((230, 96), abs=1)


def test_a_field_over_a_printed_square_is_one_box(read):
    squares = "155 99 10 10 re 225 99 10 10 re S"
    content = pdf(
        question(), annotations=[button(155, "On"), button(225, "Off")], drawing=squares.replace("re", "re S")
    )
    assert read(content).text.endswith("Was anyone hurt? ☒ Yes ☐ No")


def test_the_boxes_of_a_flattened_form_are_read(read):
    drawing = "155 99 10 10 re S 225 99 10 10 re S 227 104 m 229 101 l 234 108 l S"
    assert read(pdf(question(), drawing=drawing)).text.endswith("Was anyone hurt? ☐ Yes ☒ No")


@pytest.mark.parametrize("turn", [0, 2, 180])
def test_the_boxes_of_a_paper_form_are_read(read, turn):
    scan = question().scan(dpi=216)
    pen = ImageDraw.Draw(scan)
    for x in (155, 225):
        pen.rectangle((3 * x, 273, 3 * x + 30, 303), outline="black", width=2)
    pen.line([(680, 286), (688, 298), (712, 264)], "navy", 3)
    page = read(scan.rotate(turn, Image.Resampling.BICUBIC, fillcolor="white"))
    assert page.text.endswith("Was anyone hurt? ☐ Yes ☒ No")


def test_a_row_of_squares_for_letters_is_not_tick_boxes(read):
    sheet = question()
    for index, digit in enumerate("4071"):
        sheet.write(33 + 15 * index, 150, digit)
    text = read(pdf(sheet, drawing=" ".join(f"{30 + 15 * index} 47 12 12 re S" for index in range(4)))).text
    assert text.replace(" ", "").endswith("4071")


def test_a_note_that_was_typed_onto_the_page_is_read(read):
    note = "/Subtype /FreeText /F 4 /Contents (Paid on 2 April) /DA (/F 10 Tf 0 g) /Rect [30 40 200 60]"
    assert read(pdf(question(), annotations=[note])).text.endswith("Paid on 2 April")


def test_a_letterhead_that_is_a_picture_is_read_once_beside_the_text(read):
    letterhead, letter = Sheet(400, 200), question()
    letterhead.write(30, 20, "Harbour Lane Stationers", size=14)
    letter.paragraph(30, 130, 340, "Return the form within thirty days, and keep a copy of it for yourself. " * 3)
    page = read(pdf(letter, picture=letterhead.scan()))
    assert page.text.split() == ["Harbour", "Lane", "Stationers", *read(pdf(letter)).text.split()]
    assert find_centre(page, "Lane", letter) == pytest.approx((107, 15), abs=4)
