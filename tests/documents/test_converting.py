"""Word files, workbooks, web pages, e-mails and texts as pages of Markdown."""

from datetime import date, timedelta

import numpy as np
import pytest

from formside.documents import file_type, formats
from formside.documents.converting.convert import convert_to_pages
from formside.documents.reading.pages import draw_converted_page, read_converted_page
from formside.problems import Problem
from support.files import archive, e_mail, open_sheet, word_file, workbook

ROWS = [("City", "Limit"), ("Lisbon", "165"), ("Zürich", "240")]
TABLE = "| City | Limit |\n| --- | --- |\n| Lisbon | 165 |\n| Zürich | 240 |"
HTML_TABLE = "<table>" + "".join(f"<tr><td>{city}<td><p>{limit}</p>" for city, limit in ROWS) + "</table>"
HOTELS = f"# Hotels\n\n{TABLE}"


@pytest.fixture
def convert(tmp_path):
    def convert(name, content):
        (path := tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        type, count = file_type.identify(path, name)
        pages = convert_to_pages(path, type)
        assert len(pages) == count
        return pages

    return convert


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no suffix", word_file("Hotels", rows=ROWS)),
        ("wrong.txt", workbook(Hotels=ROWS)),
        ("a.ods", open_sheet("Hotels", ROWS)),
        ("a.HTM", f"<meta charset=windows-1252><h1>Hotels</h1>{HTML_TABLE}".encode("cp1252")),
        ("a.md", HOTELS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", HOTELS.encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headings_and_tables_become_markdown(convert, name, content):
    assert convert(name, content) == [HOTELS]


def test_a_word_file_keeps_its_footer(convert):
    content = word_file("Offer", "5 * 3 <b> snake_case", footer="Harbour Lane Ltd")
    assert convert("a.docx", content) == ["# Offer\n\n5 * 3 <b> snake_case\n\nHarbour Lane Ltd"]


def test_a_workbook_gives_its_visible_sheets_with_plain_values(convert):
    rows = [
        ["Spring"],
        [],
        ["Code", None, "Sum", "Day"],
        ["007", None, 0.1 + 0.2, date(2031, 3, 4)],
        [],
        ["a|b\nc", None, 1e15],
    ]
    content = workbook(Costs=rows, Empty=[], Salaries=[["Ann", 9]], hidden=["Salaries"])
    assert convert("a.xlsx", content)[0].splitlines() == [
        *("# Costs", "", "Spring", "", "| Code | Sum | Day |", "| --- | --- | --- |"),
        *("| 007 | 0.3 | 2031-03-04 |", r"| a\|b c | 1000000000000000 |  |"),
    ]


def test_a_merged_cell_is_in_each_of_its_rows(convert):
    content = workbook(Rooms={"B2": "Room", "C2": "Item", "B3:B4": "Hall", "C3": "Rug", "C4": "Lamp"})
    assert convert("a.xlsx", content)[0].endswith("| Hall | Rug |\n| Hall | Lamp |")


def test_a_web_page_gives_what_a_browser_shows(convert):
    html = """<title>Tab</title><script>alert(1)</script><p hidden>A</p><div style="display: none">B</div>
        <table><tr><td><h2>Claim</h2><p>Pay <b>by</b> <a href="/x">May</a>.
        <p><input type=checkbox>Yes <input type=checkbox checked>No
        <table><tr><th>Room<th colspan=2>Item<th>Cost
        <tr><td rowspan=2>Hall<td>Rug<td>red<td>80<tr><td>Lamp<td><td>9</table>
        </table>"""
    assert [" ".join(line.split()) for line in convert("a.html", html)[0].splitlines() if line] == [
        *("## Claim", "Pay by May.", "☐ Yes ☒ No", "| Room | Item | | Cost |", "| --- | --- | --- | --- |"),
        *("| Hall | Rug | red | 80 |", "| Hall | Lamp | | 9 |"),
    ]


def test_an_e_mail_gives_its_sender_and_body_and_names_its_attachments(convert):
    sender = "# Grüße\n\nFrom: Zoë Marlow <zoe@example.com>"
    assert convert("a.eml", e_mail("Grüße", "Café at ten")) == [f"{sender}\n\nCafé at ten"]
    assert convert("a.eml", e_mail("Grüße", "Café").replace(b"\n", b" \r\n", 4)) == [f"{sender}\n\nCafé"]
    content = e_mail("Grüße", "Plain", HTML_TABLE, "bill.pdf")
    assert convert("a.eml", content) == [f"{sender}\nAttachment, not read: bill.pdf\n\n{TABLE}"]


def test_an_e_mail_that_is_cut_around_its_pictures_is_read_to_its_end(convert):
    parts = (
        "Content-Type: text/plain\n\nThe dent:",
        "Content-Type: image/jpeg\nContent-Disposition: inline; filename=dent.jpg\n\n...",
        "Content-Type: text/html\n\n<p>It costs 480.",
        "Content-Type: text/plain\nContent-Disposition: attachment\n\nA log",
    )
    content = "Subject: Car\nContent-Type: multipart/mixed; boundary=B\n" + "".join(f"\n--B\n{each}" for each in parts)
    assert convert("a.eml", f"{content}\n--B--")[0].split("\n\n") == [
        *("# Car", "Attachment, not read: dent.jpg\nAttachment, not read: text/plain", "The dent:", "It costs 480."),
    ]


def test_an_e_mails_soft_line_breaks_are_taken_out(convert):
    content = "Subject: Car\nContent-Type: text/plain; format=flowed\n\nIt costs \n480.\n-- \nAnn"
    assert convert("a.eml", content) == ["# Car\n\nIt costs 480.\n--\nAnn"]


@pytest.mark.parametrize(
    ("named", "real", "text"),
    [
        ("ISO-8859-1", "cp1252", "It’s €45"),
        ("us-ascii", "utf-8", "It’s €45"),
        ("unknown-8bit", "utf-8", "It’s €45"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("koi8-r", "koi8-r", "Итого"),
    ],
)
def test_a_charset_is_read_as_browsers_and_mail_programs_read_it(convert, named, real, text):
    mail = f"Subject: Bill\nContent-Type: text/plain; charset={named}\n\n{text}"
    assert convert("a.eml", mail.encode(real)) == [f"# Bill\n\n{text}"]
    assert convert("a.html", f"<meta charset={named}><p>{text}".encode(real)) == [text]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>3</sup> of CO<sub>2</sub> on the 1<sup>st</sup><sup>[2]</sup>", "10³ of CO₂ on the 1st[2]"),
        ("<s>200</s>150", "~~200~~150"),
        ("<details><summary>Room 1</summary>20 seats</details>", "Room 1\n\n20 seats"),
        ("Size<select><option>38<option>40</select>", "Size 38"),
        ("Size<select><option>38<option selected>40</select>", "Size 40"),
        ("<p>Pay by\nMay.<br>Thanks", "Pay by May.\nThanks"),
    ],
)
def test_a_web_pages_words_and_figures_do_not_run_together(convert, html, text):
    assert convert("a.html", html) == [text]


def test_a_note_above_a_sheets_table_is_not_taken_for_its_column_names(convert):
    content = workbook(Stock=[["Exported:", "3 May"], ["Part", "Bin", "Count", "Price"], ["Rug", "A", 2, 80]])
    assert convert("a.xlsx", content)[0].startswith("# Stock\n\nExported: 3 May\n\n| Part | Bin | Count | Price |")


def test_hours_beyond_a_day_stay_hours(convert):
    assert convert("a.xlsx", workbook(Week=[[timedelta(hours=36, minutes=5)]])) == ["# Week\n\n36:05:00"]


def test_each_page_of_a_long_table_has_its_column_names(convert):
    pages = convert("a.xlsx", workbook(Parts=[("Part", "Stock"), *((f"P{n}", n) for n in range(150))]))
    assert [page.count("| Part | Stock |\n| --- | --- |\n| P") for page in pages] == [1, 1, 1]
    assert [line for page in pages for line in page.splitlines() if line[-3:-2].isdigit()] == [
        f"| P{n} | {n} |" for n in range(150)
    ]


def test_a_text_without_line_breaks_is_cut_between_words(convert):
    words = [f"word{number}" for number in range(3000)]
    pages = convert("a.txt", " ".join(words))
    assert (len(pages) > 3, " ".join(pages).split()) == (True, words)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", lambda: archive({"a.txt": "x"}), r"Upload a PDF.*HEIC.*\.docx.*\.xlsx.*\.ods.*\.html.*\.eml.*\.md"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "Upload a PDF"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.docx", lambda: word_file("Offer")[:200], "cut off"),
        ("a.docx", lambda: archive({"word/document.xml": "<w:document"}), "damaged"),
        ("a.xlsx", lambda: archive({"xl/workbook.xml": "<"}), "damaged"),
        ("a.eml", lambda: b"Dear Ann", "damaged"),
        ("a.txt", lambda: "Café".encode("cp1252"), "UTF-8"),
        ("a.docx", lambda: archive({"word/document.xml": bytes(10_000_001)}), "10 MB"),
        ("a.html", lambda: b" " * 10_000_001, "10 MB"),
        ("a.xlsx", lambda: workbook(Wide={"A1": 1, "C1000000": 2}), "2,000,000 cells"),
        ("a.txt", lambda: b"line\n" * 31_000, "500 pages"),
        ("a.html", lambda: b"<div>" * 3000 + b"Deep", "nested too deeply"),
        ("a.html", lambda: b"<p>line" * 31_000, "500 pages"),
    ],
)
def test_a_file_that_cannot_be_taken_is_refused_with_the_cause(convert, name, content, cause):
    with pytest.raises(Problem, match=cause):
        convert(name, content())


@pytest.mark.parametrize("type", [formats.WORD, formats.MARKDOWN, formats.TEXT])
def test_the_words_of_a_page_lie_where_they_are_drawn(type):
    text = f'{HOTELS}\n\n#read("/x") $a$ office {"and so on " * 30}☒ Итого'
    page = read_converted_page(text, type)
    shown = [word for word in text.split() if type == formats.TEXT or word not in ("#", "|", "---")]
    assert (page.text, [word.text for word in page.words]) == (text, shown)
    ink = np.asarray(draw_converted_page(text, type, longest_side=1200).convert("L")) < 120
    (height, width), before = ink.shape, ink.sum()
    for word in page.words:
        top, left = int(word.top * height), int(word.left * width)
        ink[top - 2 : int(word.bottom * height) + 3, left - 2 : int(word.right * width) + 3] = False
    assert ink.sum() < 0.01 * before


def test_a_wide_table_and_an_empty_page_are_drawn_whole():
    names = [f"Column{number}" for number in range(40)]
    table = f"| {' | '.join(names)} |\n|{' --- |' * 40}\n| {'x' * 300} |"
    assert [word.text for word in read_converted_page(table, formats.EXCEL).words][:40] == names
    assert read_converted_page("", formats.HTML).words == []
