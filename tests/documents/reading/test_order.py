import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formside.documents.reading.order import sort_in_reading_order
from formside.documents.reading.words import Word
from support.pages import Sheet, article, invoice, prose, transcript


def lines(sheet):
    words = sheet.words()
    random.Random(0).shuffle(words)
    return [line for line in sort_in_reading_order(words, sheet.width / sheet.height)[0].splitlines() if line]


def assert_in_order(sheet, *phrases):
    text = " ".join(lines(sheet))
    assert sorted(phrases, key=text.index) == list(phrases)


def test_an_invoice_has_whole_addresses_and_whole_rows():
    assert lines(invoice())[3:-1] == [
        *("Bill to", "Marlow Bakery", "12 Orchard Street", "Ashford"),
        *("Ship to", "Marlow Warehouse", "48 Canal Road", "Dover"),
        "Description Quantity Unit price Amount",
        *("Copy paper 20 4.50 90.00", "Desk lamp 3 32.00 96.00", "Printer toner 2 78.25 156.50", "Total due 342.50"),
    ]


@pytest.mark.parametrize("seed", [0, 10, 20])
@pytest.mark.parametrize("justify", [False, True])
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_a_column_is_read_to_its_end_before_the_next(columns, justify, seed):
    parts = [f"Part{part} {edge}" for part in range(2 * columns) for edge in ("begins", "ends")]
    assert_in_order(article(columns, justify, seed), "Spring issue", "Title", *parts, "Closing", "Footer begins")


def test_footnotes_wait_until_the_columns_end():
    sheet = Sheet()
    for x, name in ((50, "Left"), (310, "Right")):
        y = sheet.paragraph(x, 80, 235, prose(name, 8))
        sheet.paragraph(x, y + 14, 235, prose(f"{name}note", 2), size=7.5)
    assert_in_order(sheet, "Left ends", "Right begins", "Right ends", "Leftnote begins", "Rightnote begins")


@pytest.mark.parametrize(
    "rows",
    [
        [("Name", "Ada Marlow"), ("Street", "12 Orchard Street"), ("Town", "Ashford")],
        [("Name:", "Ada Marlow"), ("Address 2:", "Orchard House")],
        [("Subtotal", "100.00"), ("Tax 20%", "20.00"), ("Total", "120.00")],
        [("Item", "Quantity", "Amount"), ("Desk lamp", "3", "96.00")],
        [("Item", "Unit", "Amount"), ("Paper A4 white", "ream", "4.50"), ("Toner 12 black", "box", "78.25")],
        [("Name", "Role", "Office"), ("Ada Marlow", "Baker", "Ashford"), ("Tom Reed", "Driver", "Dover")],
        [("3 March 2025", "Card payment", "12.00"), ("4 March 2025", "Rent for flat 2", "800.00")],
        [("Name", "Address"), ("Ada Marlow", "12 Orchard Street"), ("Tom Reed", "48 Canal Road")],
    ],
)
@pytest.mark.parametrize("leading", [1.3, 2])
def test_a_row_stays_on_one_line(rows, leading):
    sheet = Sheet()
    sheet.table(100, (50, 220, 400)[: len(rows[0])], rows, leading=leading)
    assert lines(sheet) == [" ".join(row) for row in rows]


def test_a_description_of_several_lines_keeps_its_price():
    sheet = Sheet()
    for y, name in ((100, "Lamp"), (160, "Desk")):
        sheet.paragraph(50, y, 250, prose(name, 1))
        sheet.table(y, (-400, -545), [("2", "96.00")])
    assert [line.split()[0] for line in lines(sheet) if line.endswith("2 96.00")] == ["Lamp", "Desk"]


@pytest.mark.parametrize(("colon", "size"), [(":", 10), ("", 7), ("", 10)])
def test_a_label_above_its_value_is_read_with_it(colon, size):
    sheet = Sheet()
    fields = [("Name", "Ada"), ("Born", "1 May 1990"), ("Town", "Dover"), ("Job", "Baker"), ("Since", "2019")]
    fields.append(("Grade", "Senior"))
    for index, (label, value) in enumerate(fields):
        x, y = 50 + index % 3 * 170, 100 + index // 3 * 36
        sheet.write(x, y, label + colon, size=size)
        sheet.write(x, y + 13, value)
    assert lines(sheet) == [f"{label}{colon} {value}" for label, value in fields]


@pytest.mark.parametrize("colon", [":", ""])
def test_an_address_is_not_mixed_with_the_details_beside_it(colon):
    sheet = Sheet()
    address = ["Marlow Bakery", "12 Orchard Street", "Ashford TN23 1AA", "England"]
    details = [(f"Invoice{colon}", "20417"), (f"Date{colon}", "14 March 2025"), (f"Terms{colon}", "Net 30")]
    sheet.write(50, 100, *address)
    sheet.table(100, (350, -545), details, leading=1.35)
    assert lines(sheet) == address + [" ".join(row) for row in details]


@pytest.mark.parametrize("street", ["12 Orchard Street", "Orchard House"])
def test_three_addresses_are_read_one_by_one(street):
    sheet = Sheet()
    blocks = [[f"{role}:", f"{role} Limited", street, "Dover"] for role in ("Seller", "Buyer", "Carrier")]
    for x, block in zip((50, 220, 400), blocks, strict=True):
        sheet.write(x, 100, *block)
    assert lines(sheet) == [line for block in blocks for line in block]


def test_figures_centred_on_a_description_of_two_lines_are_read_with_it():
    sheet = Sheet()
    for y, name in ((100, "Design"), (140, "Testing")):
        sheet.write(50, y, name, "as agreed in March")
        sheet.table(y + 6.75, (-400, -545), [("2", "96.00")])
    assert lines(sheet)[::2] == ["Design 2 96.00", "Testing 2 96.00"]


def test_the_last_item_keeps_its_price_when_totals_and_terms_follow():
    sheet = Sheet()
    sheet.table(100, (50, -330, -440, -545), [("Printer toner", "2", "78.25", "156.50")])
    y = sheet.table(115, (380, -545), [("Subtotal", "156.50"), ("Tax", "31.30"), ("Total", "187.80")], leading=1.3)
    sheet.write(50, y, "Terms", "Payment within thirty days")
    assert lines(sheet)[:2] == ["Printer toner 2 78.25 156.50", "Subtotal 156.50"]


def test_labels_over_their_values_are_not_mixed_with_the_address_beside_them():
    sheet, address = Sheet(), ["Marlow Bakery", "12 Orchard Street", "Ashford TN23 1AA", "England"]
    sheet.write(50, 100, *address)
    sheet.write(330, 100, "Invoice", "20417", "Account", "551")
    sheet.write(450, 100, "Issued", "14/03/2025", "Due", "13/04/2025")
    assert lines(sheet) == [*address, "Invoice 20417", "Issued 14/03/2025", "Account 551", "Due 13/04/2025"]


def test_signatures_far_apart_are_blocks_but_labels_as_far_from_their_values_are_not():
    signed, booked = Sheet(), Sheet()
    signed.table(100, (50, 330), [("Jane Holt", "Peter Novak"), ("Director", "Buyer"), ("Dover", "Leeds")], leading=1.3)
    assert lines(signed) == ["Jane Holt", "Director", "Dover", "Peter Novak", "Buyer", "Leeds"]
    rows = [("Lead passenger", "Ada Marlow"), ("Arrival port", "Calais"), ("Ticket type", "Open return")]
    booked.table(100, (50, 330), rows, leading=1.3)
    assert lines(booked) == [" ".join(row) for row in rows]


def test_a_short_headline_starts_a_new_article_in_every_column():
    sheet, y = Sheet(), 60
    for story in ("Flood", "Bridge"):
        top = sheet.write(50, y, f"{story} news", size=18)
        y = max(sheet.paragraph(x, top, 235, prose(f"{story}{x}", 6)) for x in (50, 310)) + 25
    assert_in_order(sheet, "Flood50 ends", "Flood310 ends", "Bridge news", "Bridge50 ends", "Bridge310 begins")


def test_two_lines_at_the_foot_of_a_column_stay_in_it():
    sheet = Sheet()
    y = max(sheet.paragraph(x, 80, 235, prose(name, 6)) for x, name in ((50, "Left"), (310, "Right")))
    sheet.write(50, y + 14, "Last of all the river runs past", "an old mill where people from")
    assert_in_order(sheet, "Left ends", "Last of all", "Right begins")


def test_a_transcript_keeps_its_line_numbers():
    assert lines(transcript())[2:5] == ["3 day of the week.", "4", "5 Q. Where were you that morning?"]


def test_a_note_up_the_margin_comes_last():
    text, _ = sort_in_reading_order([Word("Draft copy only", 0.02, 0.1, 0.04, 0.4), *invoice().words()], 0.7)
    assert text.endswith("thirty days.\n\nDraft copy only")


def test_hebrew_is_read_from_the_right():
    words = [Word("עולם", 0.6, 0.1, 0.69, 0.12), Word("שלום", 0.7, 0.1, 0.8, 0.12)]
    assert sort_in_reading_order(words, 0.7)[0] == "שלום עולם"


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["a", "Date:", "1", "-"]), *[st.integers(0, 20)] * 4), max_size=60))
def test_every_word_comes_out_once_wherever_it_lies(places):
    words = [Word(text, x / 25, y / 25, x / 25 + w / 200, y / 25 + h / 500) for text, x, y, w, h in places]
    text, ordered = sort_in_reading_order(words, 0.7)
    assert sorted(map(id, ordered)) == sorted(map(id, words))
    assert text.split() == [word.text for word in ordered]
