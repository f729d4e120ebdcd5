"""Links in labels and help, autofill hints, and numbers with check digits."""

import re
from html import escape

import pytest

from formside.forms.controls import checked_numbers
from formside.forms.marked_text import MarkedText
from support.designer import Screen
from support.server import errors_of
from support.tabs import Tab, list_submitted

LINK = '<a href="{}" target="_blank" rel="noopener">{}</a>'


@pytest.mark.parametrize(
    ("parts", "html", "plain"),
    [
        (
            ["I **do** [agree](https://a.example/b_(c))"],
            "I **do** " + LINK.format("https://a.example/b_(c)", "agree"),
            "I **do** agree",
        ),
        (["[x](javascript:alert(1)) <b>"], "[x](javascript:alert(1)) &lt;b&gt;", "[x](javascript:alert(1)) <b>"),
        (["Hi ", "[x](https://a.example)<b>"], "Hi [x](https://a.example)&lt;b&gt;", "Hi [x](https://a.example)<b>"),
        (["[x](", "https://a.example", ")"], "[x](https://a.example)", "[x](https://a.example)"),
        (["[", "<", "](https://a.example/?q=", '"&', ")"], LINK.format("https://a.example/?q=%22%26", "&lt;"), "<"),
    ],
)
def test_a_label_takes_only_safe_links_and_a_value_stays_text(parts, html, plain):
    label = MarkedText.join(parts, "links")
    assert (label.to_html(), label.to_plain()) == (html, plain)


def test_help_that_folds_out_takes_markdown_but_no_image_html_or_other_scheme():
    text = MarkedText.join(["**", "*a*", "** [b](tel:1) [c](data:x) <i> ![d](/e.png)"], "markdown")
    link = '<a target="_blank" rel="noopener" href="tel:1">b</a>'
    assert text.to_html() == f"<strong>*a*</strong> {link} [c](data:x) &lt;i&gt; ![d](/e.png)"


def test_help_reads_as_it_was_typed_apart_from_its_own_links(admin):
    texts = ["1. Give 2*3*4 as *n*", "# _a_ and __b__", "<b> <https://a.example> &amp;", "- `a`\n- C:\\_b\n\n> ~~c~~"]
    controls = [{"kind": "text", "name": f"field{at}", "help": text} for at, text in enumerate(texts)]
    linked = {"kind": "text", "name": "linked", "help": "[Terms](https://a.example) {{ controls.field0 }}"}
    whole = {"kind": "text", "name": "whole", "help": {"expr": "controls.field0"}}
    tab = Tab(admin, admin.publish(*controls, linked, whole)).type(field0=(typed := "*x* [y](https://b.example) <i>"))
    shown = re.findall(r'class="field__help"[^>]*>(.*?)</div>', tab.html, re.DOTALL)
    assert shown == [*map(escape, texts), f"{LINK.format('https://a.example', 'Terms')} {escape(typed)}", escape(typed)]


def test_a_label_is_plain_words_wherever_it_is_a_name(admin):
    terms = {
        "kind": "checkbox",
        "name": "terms",
        "label": "I accept the [terms](https://example.com)",
        "required": True,
    }
    form = admin.publish(terms | {"moreHelp": "Hello {{ user.id }}\n\n- one", "moreHelpTitle": "Why we ask"})
    tab = Tab(admin, form)
    assert LINK.format("https://example.com", "terms") in tab.html
    assert ("Why we ask" in tab.text, "<li>one</li>" in tab.html) == (True, True)
    assert not tab.submit()
    assert "I accept the terms: This is required." in tab.text
    assert tab.type(terms="true").submit()
    listing = admin.get(f"/submissions/{form}").text
    assert ("I accept the terms" in listing, "example.com" in listing) == (True, False)


def test_a_number_with_check_digits_is_tested_stored_compact_and_shown_as_printed(admin):
    screen = Screen(admin, {"kind": "text", "name": "iban", "format": "iban"}, {"kind": "text", "name": "bsn"})
    screen.send(selected="bsn")
    assert '<option value="nl.bsn">Netherlands: BSN' in screen.type("controls[1].format", "nationalNumber")
    assert errors_of(admin.post(f"/api/forms/{screen.key}/publish")).keys() == {"controls[1].numberType"}
    assert "no such kind of number" in screen.type("controls[1].numberType", "nl.nothing")
    screen.type("controls[1].numberType", "nl.bsn")
    screen.type("controls[1].autocomplete", "off")
    screen.publish()

    tab = Tab(admin, screen.key).type(iban="GB33 BUKB 2020 1555 5555 56", bsn="1112.22.334")
    assert ("Enter a valid IBAN" in tab.text, "Check each digit" in tab.text) == (True, True)
    assert tab.type(iban="gb33bukb20201555555555", bsn="1112.22.333").value("iban") == "GB33 BUKB 2020 1555 5555 55"
    assert 'autocomplete="off"' in tab.html
    assert tab.submit()
    assert list_submitted(admin, screen.key) == [{"iban": "GB33BUKB20201555555555", "bsn": "111222333"}]


@pytest.mark.slow
def test_no_text_makes_a_national_check_fail_with_an_exception():
    texts = ["", "-", "²" * 9, "٣" * 11, "A", "é" * 10, *("1" * length for length in range(1, 21)), "9" * 101]
    kinds = checked_numbers.list_national_kinds()
    assert {"no.fodselsnummer", "in.pan", "ca.sin"} <= kinds.keys()
    for kind in kinds:
        assert checked_numbers.is_national_kind(kind)
        for text in texts:
            number = checked_numbers.parse_number(kind, text)
            assert checked_numbers.parse_number(kind, checked_numbers.format_number(kind, text)) == number, kind
