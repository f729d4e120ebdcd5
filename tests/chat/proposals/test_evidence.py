from datetime import date
from decimal import Decimal

import pytest
from babel import Locale
from hypothesis import given, settings
from hypothesis import strategies as st

from formside.chat.proposals.evidence import EvidenceSource, find_evidence
from formside.documents.reading.words import Word
from formside.i18n import current_locale

MARCH_14 = date(2026, 3, 14)


def doubt(claim, text, quote=None):
    return find_evidence(
        [(claim,) if isinstance(claim, str) else claim], quote or text, [EvidenceSource("message", text)]
    ).doubt


@pytest.mark.parametrize(
    ("number", "text"),
    [
        ("810", "Net 810.00"),
        ("1234.5", "Total: $1,234.50."),
        ("1234.5", "Summe 1.234,50 €"),
        ("1234.5", "1 234,50"),
        ("1234.5", "1\u202f234.50"),
        ("1234.5", "CHF1’234.50"),
        ("1234567", "₹12,34,567"),
        ("1250", "1,250"),
        ("1250", "Menge 1.250, Preis 7,25"),
        ("1.25", "1,250 kg zu 7,25"),
        ("0.125", "0,125"),
        ("0.5", "about .5 kg"),
        ("-120", "Credit -£120.00"),
        ("-120", "Credit 120.00-"),
        ("-120", "Credit (120.00)"),
        ("-120", "Balance 120.00 CR"),
        ("120", "120 CRATES"),
        ("30", "30-day terms"),
        ("120", "Net - 120.00"),
        ("120", "120,- EUR"),
        ("20", "VAT 20%"),
        ("810", "合計810円"),
        ("1250", "Ft1250"),
        ("20", "4x20"),
        ("-120", "Credit -US$120"),
        ("5000", "about 5k"),
        ("1200000", "$1.2 million"),
    ],
)
def test_a_number_follows_from_the_usual_ways_to_write_it(number, text):
    assert doubt(Decimal(number), text) is None


@pytest.mark.parametrize(
    ("number", "text", "quote"),
    [
        ("12", "Total 312.50", "Total 312.50"),
        ("12", "Total 312.50", "12"),
        ("12.5", "Total 312.50", "12.50"),
        ("312", "Total 312.50", "Total 312"),
        ("31250", "Total 312.50", "312.50"),
        ("234.5", "1,234.50", "234.50"),
        ("234.5", "1 234,50", "234,50"),
        ("1.25", "1,250", "1,250"),
        ("120", "Credit -120.00", "120.00"),
        ("-120", "Order PO-120", "-120"),
        ("20418", "Invoice HT-20418", "HT-20418"),
        ("20418", "Invoice HT/20418", "20418"),
        ("204", "Part 204-B", "204"),
        ("120", "Balance 120.00 CR", "120.00"),
        ("14", "Due 2026-03-14", "14"),
        ("21", "Whitby YO21", "21"),
        ("162", "Net 810.00 VAT 162.00", "Net 810.00"),
        ("12", "1 and 2", "1 and 2"),
        ("120", "Credit -US$120", "120"),
        ("120", "Credit \u2011120", "120"),
        ("1.2", "$1.2 million", "$1.2"),
        ("12", "Part 12AB34", "12"),
        ("1", "1½ hours", "1"),
        ("1", "1 1/2 hours", "1 1/2"),
    ],
)
def test_a_number_does_not_follow_from_a_part_of_another(number, text, quote):
    assert doubt(Decimal(number), text, quote) == "notInQuote"


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14", "2026-03-14T09:30", "14/03/2026", "3/14/26", "14.03.2026", "2026. 03. 14.", "2026年3月14日"),
        *("14 March 2026", "14th of MARCH, 2026", "Mar. 14, 2026", "14-Mar-26", "14MAR2026", "14. März 2026"),
        *("14 de marzo de 2026", "2026. március 14.", "14 marca 2026", "From 14 March\n2026 10:30"),
        *("14 Mar 26", "March the 14th, 2026", "14th day of March,\n      2026", "14\u201303\u20132026"),
        *("01/03/2026-14/03/2026", "14.03.2026-20.03.2026"),
    ],
)
def test_a_date_follows_from_the_usual_ways_to_write_it(text):
    assert doubt(MARCH_14, text) is None


def test_a_date_that_can_be_read_in_two_ways_is_not_verified():
    assert doubt(date(2026, 4, 3), "03/04/2026") == doubt(date(2026, 3, 4), "03/04/2026") == "ambiguous"
    assert doubt(date(2026, 4, 4), "04/04/2026") is None
    assert doubt(date(2026, 3, 4), "14 March 2026", "4 March 2026") == "notInQuote"
    assert doubt(date(2020, 3, 14), "14/03/2026", "14/03/20") == "notInQuote"
    assert doubt(MARCH_14, "14 March") == doubt(date(2014, 3, 3), "3 March 14, 2026") == "notInQuote"


def test_the_users_locale_settles_a_number_that_the_text_does_not():
    before = current_locale.set(Locale("de"))
    try:
        assert (doubt(Decimal(1250), "1.250"), doubt(Decimal("1.25"), "1.250")) == (None, "notInQuote")
    finally:
        current_locale.reset(before)


def test_text_follows_whatever_its_spacing_and_case_but_only_as_whole_words():
    assert doubt("Harbour Tools Ltd", "HARBOUR\nTOOLS  LTD", "harbour tools ltd") is None
    assert doubt("GB29NWBK6016", "IBAN GB29 NWBK 6016") is None
    assert doubt("O'Brien's Café office", "O’Brien’s Cafe\u0301 oﬃce") is None
    assert doubt("山田", "氏名は山田です") is None
    assert doubt("HT-204", "HT-20418", "HT-204") == doubt("50", "312.50") == "notInQuote"
    assert doubt("Cafe", "Café") == doubt("Ann", "Joanna") == "notInQuote"
    assert doubt("PO-1187", "No order here", "Order PO-1187") == "noQuote"
    assert find_evidence([("a",)], " ", [EvidenceSource("message", "a")]).doubt == "noQuote"


def test_text_does_not_follow_from_a_part_of_a_code_or_an_address():
    assert doubt("HT-204", "HT-204-B") == doubt("2026", "14/03/2026") == "notInQuote"
    assert doubt("ann@example.com", "jo.ann@example.com") == doubt("example.com", "example.com.au") == "notInQuote"
    assert doubt("1187", "Order No.1187.") is doubt("Ann", "Buyer:Ann, Dover") is None


@pytest.mark.parametrize(
    ("text", "quote", "answer"),
    [
        ("Paid: Yes", None, True),
        ("Paid: No.\n12 items", None, False),
        ("Fizetve: igen", None, True),
        ("[X] Paid", None, True),
        ("☐ Paid", None, False),
        ("Invoice No. 12 paid: yes", None, True),
        ("☑ Yes ☐ No", None, True),
        ("☐ Yes ☑ No", None, False),
        ("Yes ☐ No ☑", None, False),
        ("Yes ☑ No ☐", None, True),
        ("☐ Yes ☑ No", "Yes", None),
        ("Paid: yes / no", "yes", None),
        ("Invoice No: HT-12", "No", None),
        ("That is not true", "true", None),
        ("Paid. Note", None, None),
    ],
)
def test_a_tick_follows_only_from_one_plain_answer(text, quote, answer):
    assert [claim for claim in (True, False) if not doubt(claim, text, quote)] == ([] if answer is None else [answer])


def test_an_option_does_not_follow_from_an_empty_box():
    assert (doubt("Cash", "☐ Cash ☑ Card", "Cash"), doubt("Card", "☐ Cash ☑ Card")) == ("notInQuote", None)


@pytest.mark.parametrize("text", ["Not paid", "It hasn’t yet been paid", "Status: NOT PAID"])
def test_text_does_not_follow_from_its_denial(text):
    assert doubt("Paid", text) == doubt("Paid", text, "paid") == "notInQuote"
    assert doubt("Not paid", "Not paid") is doubt("Paid", "The knot paid off") is None


def test_each_number_of_a_row_needs_a_place_of_its_own():
    page = EvidenceSource("message", "Tea 2 at 3.00, cake 2 at 2.00")
    assert find_evidence([Decimal(2), Decimal(2)], "Tea 2 at 3.00", [page]).doubt == "notInQuote"
    assert find_evidence([Decimal(2), Decimal(2)], "cake 2 at 2.00", [page]).doubt is None


def test_the_page_tells_a_quantity_and_a_price_from_one_number_and_gives_the_box():
    words = [Word("Drill", 0.1, 0.5, 0.15, 0.52), Word("2", 0.5, 0.5, 0.51, 0.52), Word("345.00", 0.7, 0.5, 0.76, 0.53)]
    pages = [
        EvidenceSource("document", "Terms", page=1),
        EvidenceSource("document", "Drill 2 345.00", page=2, words=words),
    ]

    found = find_evidence([("Drill",), Decimal(2), Decimal(345)], "drill 2 345.00", pages)

    assert (found.doubt, found.source.page, found.box) == (None, 2, (0.1, 0.5, 0.76, 0.53))
    assert find_evidence([Decimal(345)], "345.00", pages).box == (0.7, 0.5, 0.76, 0.53)
    assert find_evidence([Decimal(2345)], "2 345.00", pages).doubt == "notInQuote"


# Sources are made of values that the test knows, so it needs no reader of its own to say what is absent.
_DIGITS = st.text("0123", min_size=1, max_size=6).map(int)  # few digits, so that near misses are common
_AMOUNTS = st.builds(lambda cents, sign: Decimal(cents * sign).scaleb(-2), _DIGITS, st.sampled_from([1, 1, -1]))
_DAYS = st.dates(date(2020, 1, 1), date(2022, 12, 31))
_WORDS = st.text("abc", min_size=1, max_size=4)
_NOTATIONS = {
    Decimal: ["{:.2f}".format, "£{:,.2f}".format, lambda amount: f"{amount:,.2f}".translate({44: ".", 46: ","})],
    date: [str, "{:%d %B %Y}".format, "{:%b %d, %Y}".format, "{:%d/%m/%Y}".format, "{:%m/%d/%y}".format],
    str: [str, str.upper],
}


@st.composite
def sources(draw):
    held = draw(st.lists(_AMOUNTS | _DAYS | _WORDS, min_size=1, max_size=6))
    return held, [draw(st.sampled_from(_NOTATIONS[type(value)]))(value) for value in held]


def near_misses(text):
    """What each piece of the text would say if it were read alone."""
    for piece in {text[start:end] for start in range(len(text)) for end in range(start + 1, start + 12)}:
        digits = "".join(filter(str.isdigit, piece))
        if digits:
            yield from ((Decimal(digits).scaleb(-places) * sign, piece) for places in (0, 2) for sign in (1, -1))
        if set(piece.lower()) <= set("abc"):
            yield piece.lower(), piece


@settings(max_examples=80)
@given(sources(), _DAYS)
def test_no_value_that_is_absent_from_the_source_is_verified(source, other_day):
    held, written = source
    text = " | ".join(written)
    page = EvidenceSource("document", text)
    days = [each for each in held if isinstance(each, date)]
    present = {*held, *(Decimal(part) for day in days for part in (day.day, day.year))}  # as in "14 March 2026"
    swapped = [day.replace(month=day.day, day=day.month) for day in days if day.day <= 12]

    for value, quote in [*near_misses(text), *((day, text) for day in (other_day, *swapped))]:
        if value not in present:
            claim = (value,) if isinstance(value, str) else value
            assert find_evidence([claim], quote, [page]).doubt, (value, quote)
            assert find_evidence([claim], text, [page]).doubt, value


@given(sources())
def test_each_value_in_the_source_is_verified_unless_it_is_an_ambiguous_date(source):
    held, written = source
    page = EvidenceSource("document", " | ".join(written))

    for value, quote in zip(held, written, strict=True):
        is_ambiguous = "/" in quote and value.day <= 12 and value.day != value.month
        found = find_evidence([(value,) if isinstance(value, str) else value], quote, [page])
        assert found.doubt == ("ambiguous" if is_ambiguous else None)
