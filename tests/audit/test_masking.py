import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formside.audit.masking import mask
from formside.audit.pii.finder import find_personal_data

MASKED = {
    "CARD": [
        "Charge <4111111111111111>, please.",
        "<5500 0000 0000 0004> 123 12/29",
        "Since 2019 <4111-1111-1111-1111> is mine.",
        "<4111  1111  1111  1111>  12/29",
        "<4111 - 1111 - 1111 - 1111>.",
        "Amex <3782 822463 10005>",
        "Pay the invoice with <4111\u00a01111\u00a01111\u00a01111>.",
        "My card is <4111 1111 1111 1112>, I think.",
        "<6759649826438453> and",
        '{"pan":<4012888888881881>}',
        "卡号<4111111111111111>。",
        "It is <4111  1111 1111 1111>.",
        "<4111 1111\n1111 1111>\n12/29",
        "<41111111 11111111>",
        "On 12/03 <41111111 11111111> 123",
        "<4111\t1111\t1111\t1111>",
        "<4111/1111/1111/1111>",
        "<4111 (1111) 1111 1111>",
        "<4111, 1111, 1111, 1111>",
        "<41 11 11 11 11 11 11 11>",
        "<4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1>",
        "<411111111\r\n      1111111>",
        '{"note":"<4111 1111\\n1111\\u00a01111>"}',
        "<４１１１\u3000１１１１\u200b１１１１—１１１１>",
        "card<4111111111111111>",
        "no<4111111111111111>exp 12/29",
        "Try <3056930 9025904>",
    ],
    "IBAN": [
        "To <DE89 3704 0044 0532 0130 00> by Friday",
        "(<gb82west12345698765432>)",
        "<FR14 2004 1010 0505 0001 3M02 606>.",
        "<BE68 5390 0754 7034> from",
        "To <IR062960000000100324200001>.",
        "<DE89  3704\t0044\r\n0532/0130.00>",
        "IBAN<DE89370400440532013000>",
        "IBAN: <DE88 3704 0044 0532 0130 00>",
    ],
    "EMAIL": [
        "Write to <o'brien+bills@mail.example.co.uk>.",
        "'<józsef@példa.hu>'",
        '{"body":"Regards,\\n<ann@example.com>"}',
        "?to=<ann%40example.com>&x=1",
    ],
    "IP": ["From <203.0.113.7>.", "<10.0.0.1>:8080", "[<2001:db8::8a2e:370:7334>]", "IP:<2001:db8::1>: refused"],
    "SSN": [
        "It is <078-05-1120>.",
        "SSN <078051120>",
        "social security no. <078 05 1120>",
        "Tax ID <078-05-1120>",
        "SSN <078 - 05  1120>",
    ],
    "PHONE": [
        "<+44 20 7946 0958>",
        "(<+36301234567>)",
        "<+44  20\t7946\n0958>\n12 High Street",
        "Call <020  7946\n0958>.",
        "Try <(212) 555-0142 ext. 12> today",
        "Albany 12210 <617-555-0199>",
        "<030 1234567>, Berlin",
        "<06.12.34.56.78>",
        "It is <32 035 47 12> now",
        "Sales | M: <8102 2885>",
        "Tel.: <2345 6789>",
        '{"phoneNumber": "<5550142>"}',
        '{"mobile_no": <612345678>}',
        "You can reach her on <612 345 678> after six.",
        "<555 0142> (home)",
        "My new number is <91234567>.",
        "For your order, <415-555-0142> is best.",
        "Questions on your account? <1-800-555-0199>",
        "Order 4711, <415-555-0142>",
        "Ann <0612345678>",
        "Ring me on <0300012345>.",
        "Nobody answers at <612 345 678>.",
    ],
}

READABLE = [
    "Invoice INV-2031-004417 of 2031-03-09 comes to 1,234,567.89.",
    "Invoice no. 0412345678, order 555-123-4567, PO 4500012345.",
    "Call about invoice 20310417 on 09.03.2031 at 14:30.",
    "Please call before 2031-03-09 14:02:11, or on 03/09/2031.",
    "Contact Ann before 20310309.",
    "The office paid 1 250 000 EUR, then € 2.500.000 and +1234567.00.",
    "Contact us about the 12 500 000,00 that is due.",
    '{"order":9100000000000000123,"orderId":4000000000000000006}',
    "EAN 4006381333932, ISBN 978-3-16-148410-0, at 1930000000000.",
    "Version 10.2.0.1 came in 2019-2020, see section 4.1.2.3.",
    "In 2019 2020 2021 2022 it was 0.4111111111111111.",
    "std::vector, 12:30:45, 00:1A:2B:3C:4D:5E and 3 @ 4.50",
    "Boston, MA 02134-1234",
    "550e8400-e29b-41d4-a716-446655440000",
    "Invoices 0412345678, 0412345679 and 0412345680 are overdue.",
    'Booking 0123456789, cost centre 0410-2200-310, customer no. 100 234 5678, {"documentNo":"0100004711"}',
    "Contact purchasing about 4500012345 today.",
    "The answer is 12345678. Sales reached 2 512 300. The mobile plan costs 1200000 a year.",
    "The message is 10485760 bytes long. Textiles 12345678 sold out.",
    "Contact hours are 09.00-17.00 in the period 01/2031 - 12/2031.",
    "Payment 0300012345 cleared with voucher 0190000417.",
    "2 12 100.00 1200.00 19 228.00",
    "Orders 41111111 11111111 are late.",
    "41,111.11 111,111.11 1",
    "From 25.03.2031 - 26.04.2035",
    "10000001\n41111111\n11111111\n10000002",
]


NAMES = {
    "Margaret Okafor-Hale": [
        "<Margaret Okafor-Hale> wrote. Mrs <Okafor> agrees. Signed <MARGARET>",
        "<margaret okafor>, or <hale>, <margaret>",
        "<M. Okafor>'s claim is in <okafor>_2031.pdf and <MargaretOkafor>.doc",
        "<Margarets> Antrag, the <Okafors>, <Mar\u00adgaret>",
        "Inhale the margarine.",
    ],
    "Anne-Marie O'Neill": ["<Anne O’Neill>, <o`neill>, <ONeill>, <annemarie>", "Plan A or O, at 5 o'clock, annex 2"],
    "Kovács Péter": [
        "<Kovacs Peter>, <KOVÁCS>, <Pe\u0301ter>",
        "<Péternek>, <péterrel>, <Kováccsal>, <Kovácsné>, <Péteréknél>, <Kovács Pétert>",
        "Petersburg",
    ],
    "Jürgen Weiß": ["<Juergen Weiss> und <jurgen>", "Ich weiß es nicht."],
    "Ida Adams": ["Give <ida> a call. <Adams> I know, and <I. Adams>."],
    "Lena Mueller": ["Frau <Müller>"],
    "Łukasz Kowalski": ["<Lukasz>, dla <Łukasza Kowalskiego>"],
    "Анна Иванова": ["для <Анны Ивановой>"],
    "محمد علي": ["أنا <محمد>"],
    "राम शर्मा": ["<शर्मा> जी, रोम"],
    "山田 太郎": ["<山田>さんと<山田太郎>"],
    "Tom van der Berg": ["<tom van der berg> has a van.", "OFFICE\\<tom>", "Der Antrag"],
    "Tim Long": ["Time is short, and it takes long. How long, <tim>? Ask Mr <Long>."],
    "Don Price": ["Don't raise the price, <Don>."],
    "May Chen": ["May I pay on 3 May, or in May? You may. Ask <May>."],
    "Will Smith": [
        "Will my laptop arrive? <Will> needs it. <Smith> will call.",
        "<will smith>, <SMITH WILL>, <Will>'s and <smith>'s",
        "WHEN WILL IT COME? Signed <WILL>",
    ],
    "will": [
        "When will my laptop arrive? Will it be late? Thanks, will do.",
        "I am <will>. Ask <Will> or @<will>.\nthanks, <will>",
        '{"user": "<will>"}',
    ],
    "admin": ["Ask an admin. I am logged in as <admin>."],
    "ann.lee@example.com": ["<Ann> gave an example: <ann.lee@example.com>"],
    "jsmith42": ["<JSmith42> is not jsmith421."],
}


@pytest.mark.parametrize(("label", "marked"), [(label, each) for label, texts in MASKED.items() for each in texts])
def test_an_identifier_is_masked_and_nothing_beside_it(label, marked):
    before, _mark, rest = marked.partition("<")
    identifier, _mark, after = rest.partition(">")
    assert mask(before + identifier + after, {}) == f"{before}[{label}]{after}"


@pytest.mark.parametrize("text", READABLE)
def test_business_numbers_dates_and_amounts_stay_readable(text):
    assert mask(text, {}) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [("Ann Lee, ann", "[NAME], [USER]"), ("Annual planning", "Annual planning"), ("a.b axb", "[ID] axb")],
)
def test_only_whole_words_are_masked(text, masked):
    assert mask(text, {"ann": "USER", "Ann Lee": "NAME", "a.b": "ID", "": "NAME"}) == masked


def test_a_name_is_masked_in_any_script():
    assert mask("Hi Will, Mr İnan will call.", {"Will İnan": "NAME"}) == "Hi [NAME], Mr [NAME] will call."
    assert mask("我是王伟。Ms McKay", {"王伟": "NAME", "Jo McKay": "NAME"}) == "我是[NAME]。Ms [NAME]"


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_what_is_known_is_masked_inside_json_too(ensure_ascii):
    known = {"Zoë Åberg": "NAME", '1 "Old" Lane\nLeeds': "PERSONAL"}
    arguments = json.dumps({"letter": 'Dear\nZoë Åberg,\n1 "Old" Lane\nLeeds'}, ensure_ascii=ensure_ascii)
    assert json.loads(mask(arguments, known)) == {"letter": "Dear\n[NAME],\n[PERSONAL]"}


@given(st.text("0123456789٣²４ .-:/()+@\\nxDEa€", max_size=60))
def test_a_card_is_masked_whatever_stands_around_it(noise):
    assert "4111111111111111" not in mask(f"{noise} 4111111111111111 {noise}", {noise: "PERSONAL"})


@pytest.mark.parametrize(("name", "marked"), [(name, each) for name, texts in NAMES.items() for each in texts])
def test_a_name_is_masked_however_it_is_written_but_not_as_an_ordinary_word(name, marked):
    assert mask(re.sub("[<>]", "", marked), {name: "NAME"}) == re.sub("<.*?>", "[NAME]", marked)


@given(st.lists(st.sampled_from(["", "", " ", "   ", "\t", "\r\n", "_", " – ", "\\n"]), min_size=15, max_size=15))
def test_a_card_is_masked_whatever_its_gaps(gaps):
    written = "".join(digit + gap for digit, gap in zip("4012888888881881", [*gaps, ""], strict=True))
    assert mask(f"Use {written} today", {}) == "Use [CARD] today"


def test_spans_point_into_the_text_as_it_was_written():
    text = "Gruß, Zo\\u00eb Stra\u00adße: 4111\u200b1111 1111 1111 ☺"
    found = [(text[start:end], kind) for start, end, kind in find_personal_data(text, {"Zoë Strasse": "NAME"})]
    assert found == [("Zo\\u00eb Stra\u00adße", "NAME"), ("4111\u200b1111 1111 1111", "CARD")]


@given(st.text(max_size=30), st.text(max_size=8))
def test_spans_are_in_order_and_apart_for_any_text_and_name(noise, name):
    text = f"{noise}{name} {name}{noise}"
    edges = [edge for span in find_personal_data(text, {name: "NAME", noise: "ID"}) for edge in span[:2]]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
