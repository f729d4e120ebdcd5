from decimal import Decimal

import pytest

from formside.forms.controls.inputs import LongTextBox, Number, Text


def read(format, text):
    """What is stored, or None if it is refused."""
    control = Text(name="it", format=format)
    value = control.normalize(text, computed=False)
    return None if control.validate_value(value, lambda _name: None) else value


@pytest.mark.parametrize(
    "pasted",
    [
        "ann@example.com ",
        "mailto:ann@example.com",
        "MAILTO:ann%40example.com?subject=Hi",
        "Lee, Ann <ann@example.com>",
        "\u200eann@example.com\u200b\u00a0",
        "ａｎｎ＠example。com",
    ],
)
def test_an_address_loses_what_pasting_or_a_keyboard_added(pasted):
    assert read("email", pasted) == "ann@example.com"


@pytest.mark.parametrize(
    "address",
    [
        "Ann.O'Lee+tax@Example.COM",
        "ann@corp.local",
        "ann@shop.test",
        "józsi@példa.hu",
        '"a,b"@example.com',
        "a@10.0.0.1",
        "a@[10.0.0.1]",
        "ann@ab--cd.example",
        "ann@xn--ls8h.example",
        "ann@mail_2.example.com",
    ],
)
def test_an_address_that_can_be_mailed_is_stored_as_it_is(address):
    assert read("email", address) == address


@pytest.mark.parametrize(
    "text",
    [
        "ann,lee@example.com",
        "ann@example.com,",
        "ann@example",
        "a..b@example.com",
        "a@b.hu; c@d.hu",
        "a@-b.hu",
        "a" * 99_999,
    ],
    ids=lambda text: text[:20],
)
def test_an_address_that_cannot_be_mailed_is_refused(text):
    assert read("email", text) is None


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("020 7946 0018 ext. 12", "020 7946 0018 ext. 12"),
        ("(202) 555-0143 x7", "(202) 555-0143 x7"),
        ("06 1 234 5678 mellék 3", "06 1 234 5678 mellék 3"),
        ("\u202a+44 20 7946 0018\u202c", "+44 20 7946 0018"),
        ("tel:+1\u00a0202\u2011555\u20110143", "+1 202-555-0143"),
        ("０３－１２３４－５６７８", "03-1234-5678"),
        ("٠٥٠١٢٣٤٥٦٧", "0501234567"),
        ("020 7946 0018 ext.", None),
        ("12 ext. 12345", None),
    ],
)
def test_a_phone_number_may_have_an_extension_and_is_made_plain(typed, stored):
    assert read("phone", typed) == stored


def test_a_web_address_loses_its_invisible_marks():
    assert read("url", " \u202ahttps://example.com/a\u202c") == "https://example.com/a"


def test_a_web_address_keeps_the_joiners_that_its_words_are_spelt_with():
    address = "https://example.com/می\u200cخواهم"
    assert read("url", address.replace("com", "c\u200com")) == address


def test_a_line_break_counts_as_one_character():
    box = LongTextBox(name="it", max_length=3)
    assert [bool(box.validate_value(text, lambda _name: None)) for text in ("a\r\nb", "a\r\nbc")] == [False, True]


@pytest.mark.parametrize(("value", "shown"), [("399", "399.00 €"), ("1.500", "1.50 €"), ("1.005", "1.005 €")])
def test_a_number_shows_all_its_decimals_and_is_never_rounded_for_it(value, shown):
    assert Number(name="it", decimals=2, unit="€").display(Decimal(value)) == shown
