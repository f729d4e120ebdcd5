"""Proposals in the fields of a form's own page."""

import html
import json
import re
from decimal import Decimal

import pytest

from support.provider import Refusal
from support.receipts import COSTS, FROM_EACH_ROW, FROM_TWO_FILES, TWO_FILES, finds_costs, finds_totals, upload_receipt
from support.review import CONTROLS, Claims
from support.tabs import Tab

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

ACCEPT_TOTAL = "field-total-suggestion-1-accept"


class ReviewTab(Tab):
    def __init__(self, client, form):
        super().__init__(client, form)
        self.chat = client.converse(form)

    def read_effect(self, name):
        return html.unescape(re.search(rf'data-{name}="([^"]*)"', self.html)[1])

    @property
    def suggested(self):
        return re.findall(r"Suggested: </span><bdi>([^<]*)", self.html)

    def fill(self):
        self.chat.ask(fill=True, values=json.loads(self.read_effect("values")))
        return self.send(**{"conversations.copilot": self.chat.path.rpartition("/")[2]})


@pytest.fixture
def form(chat_form):
    return chat_form(*TWO_FILES, {"kind": "date", "name": "day", "label": "Day"}, **FROM_TWO_FILES, autoFill=True)


@pytest.fixture
def tab(member, form, provider):
    provider.will(finds_totals("12.50"))
    return ReviewTab(member, form).type(bill=upload_receipt(member, "Mill", "12.50")).fill()


def submit_for_provenance(tab, admin, form):
    assert tab.submit()
    return admin.ok("GET", f"/api/forms/{form}/submissions")["items"][0]["copilot"]


def test_a_suggestion_shows_once_and_changes_nothing_until_it_is_accepted(tab, provider, admin, form):
    provider.will(finds_totals("12.50"))
    assert (tab.fill().suggested, tab.value("total")) == (["12.50"], "")
    assert "1 suggestion is not accepted, so it will not be submitted." in tab.text
    accept = tab.command(ACCEPT_TOTAL)
    assert (tab.send(**accept).send(**accept).suggested, tab.value("total")) == ([], "12.50")
    assert "Not filled in" not in tab.html
    assert submit_for_provenance(tab, admin, form) == [
        {"control": "total", "row": None, "verified": True, "changed": False}
    ]


@pytest.mark.parametrize("typed", ["3", "0"])
def test_typing_sets_a_suggestion_aside(tab, typed):
    assert tab.type(total=typed).suggested == []
    assert tab.type(total="").suggested == ["12.50"]


@pytest.mark.parametrize("where", ["with the click", "in another tab"])
def test_accepting_all_keeps_what_was_typed_after_the_button_was_drawn(tab, member, form, where):
    accept = tab.command("found-copilot-1-accept")
    if where == "in another tab":
        Tab(member, form).type(total="3")
    else:
        accept["typed.total"] = "3"
    assert Decimal(tab.send(**accept).value("total")) == 3
    assert tab.read_effect("toast") == "Not filled in, since the form has changed: Total due"


def test_when_one_of_two_files_is_removed_the_other_is_read_again(tab, member, provider):
    provider.will(finds_totals("12.50", "14.00"))
    assert "instead" in tab.type(offer=upload_receipt(member, "Bakery", "14.00")).fill().text
    assert json.loads(tab.type(offer="").read_effect("review"))["due"] == {"copilot": [tab.value("bill")]}
    provider.will(finds_totals("12.50"))
    assert (tab.fill().suggested, "instead" in tab.text) == (["12.50"], False)
    assert json.loads(tab.read_effect("review"))["due"] == {}


def test_a_new_file_is_due_and_what_was_dismissed_does_not_come_back(tab, member, provider):
    assert json.loads(tab.press("field-total-suggestion-1-dismiss").read_effect("review"))["due"] == {}
    tab.type(offer=(offer := upload_receipt(member, "Bakery", "14.00")))
    assert json.loads(tab.read_effect("review"))["due"] == {"copilot": [offer]}
    provider.will(finds_totals("12.50", "14.00"))
    assert tab.fill().suggested == ["14.00"]


def test_a_replaced_file_takes_its_suggestions_along_even_on_a_stale_page(tab, member, admin, form):
    other = Tab(member, form).type(bill=upload_receipt(member, "Bakery", "14.00"))
    assert "12.50" not in other.text
    assert "the file has changed" in tab.press(ACCEPT_TOTAL).text
    assert (tab.value("total"), submit_for_provenance(tab, admin, form)) == ("", [])


def test_an_accepted_value_is_not_verified_once_its_file_is_replaced(tab, member, admin, form):
    tab.press(ACCEPT_TOTAL).type(bill=upload_receipt(member, "Bakery", "14.00"))
    assert [each["verified"] for each in submit_for_provenance(tab, admin, form)] == [False]


def test_a_fill_that_failed_says_why_and_is_not_due_again(member, form, provider):
    provider.will(Refusal(401))
    tab = ReviewTab(member, form).type(bill=upload_receipt(member, "Mill", "12.50")).fill()
    assert "The form was not filled in from your files." in tab.text
    assert json.loads(tab.read_effect("review"))["due"] == {}


def test_chosen_words_are_the_users_own_change(tab, admin, form):
    tab.press(ACCEPT_TOTAL).send(do="choose-words", control="total", words="£1,440.00")
    assert tab.value("total") == "1440.00"
    tab.send(do="choose-words", control="total", words="Mill")
    assert tab.read_effect("toast") == "“Mill” is not a value for Total due."
    tab.send(do="choose-words", control="day", words="March", around=": 14 March 2025")
    assert tab.value("day") == "2025-03-14"
    assert [(each["control"], each["changed"]) for each in submit_for_provenance(tab, admin, form)] == [("total", True)]


@pytest.mark.parametrize(("language", "day"), [("en-GB", "2026-03-04"), ("en-US", "2026-04-03")])
def test_a_chosen_date_is_read_in_the_users_order(member, form, language, day):
    member.headers["Accept-Language"] = language
    assert Tab(member, form).send(do="choose-words", control="day", words="04/03/2026").value("day") == day


def test_a_receipts_row_is_filled_in_undone_and_traced(member, admin, chat_form, provider):
    tab = ReviewTab(member, form := chat_form(COSTS, **FROM_EACH_ROW)).send(do="add-row", control="costs")
    files = [upload_receipt(member, "Mill", "12.50"), upload_receipt(member, "Bakery", "14.00")]
    tab.type(**dict(zip(tab.fields("receipt"), files, strict=True)) | {tab.fields("total")[1]: "1"})
    provider.will(finds_costs(Mill="12.50", Bakery="14.00"))
    assert tab.fill().suggested == ["Mill", "12.50", "Bakery", "14.00"]
    accept = re.findall(r'id="(suggestion-[\w-]+-accept)"', tab.html)[1]
    assert [tab.press(accept).value(tab.fields("total")[1]), len(tab.fields("total"))] == ["14.00", 2]
    tab.press("found-copilot-1-undo")
    assert [tab.value(tab.fields(name)[1]) for name in ("receipt", "seller", "total")] == [files[1], "", "1.00"]
    assert submit_for_provenance(tab.press(accept), admin, form) == [
        {"control": "costs", "row": 1, "verified": True, "changed": False}
    ]


def test_a_cell_that_was_corrected_is_kept_when_its_row_is_accepted(member, admin, chat_form, provider):
    tab = ReviewTab(member, form := chat_form(COSTS, **FROM_EACH_ROW))
    (receipt,), (seller,), (total,) = map(tab.fields, ("receipt", "seller", "total"))
    provider.will(finds_costs(Mill="12.50"))
    assert tab.type(**{receipt: upload_receipt(member, "Mill", "12.50")}).fill().type(**{total: "9"}).suggested == [
        "Mill"
    ]
    tab.press(re.search(r'id="(suggestion-[\w-]+-accept)"', tab.html)[1])
    assert (tab.value(seller), tab.value(total)) == ("Mill", "9.00")
    assert [each["changed"] for each in submit_for_provenance(tab, admin, form)] == [True]


def test_a_row_whose_receipt_was_replaced_is_traced_to_the_new_one(member, admin, chat_form, provider):
    tab = ReviewTab(member, form := chat_form(COSTS, **FROM_EACH_ROW)).send(do="add-row", control="costs")
    tab.type(**{tab.fields("seller")[1]: "By hand"})
    for seller, total in (("Mill", "12.50"), ("Bakery", "14.00")):
        provider.will(finds_costs(**{seller: total}))
        tab.type(**{tab.fields("receipt")[0]: upload_receipt(member, seller, total)}).fill()
        tab.press(re.search(r'id="(suggestion-[\w-]+-accept)"', tab.html)[1])
    assert tab.value(tab.fields("total")[0]) == "14.00"
    assert submit_for_provenance(tab, admin, form) == [
        {"control": "costs", "row": 0, "verified": True, "changed": False}
    ]


@pytest.mark.slow
def test_a_value_that_was_changed_after_it_was_accepted_stands_out_until_it_is_corrected(server, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": server.client("admin").add_provider(provider)}
    claims = Claims(server, CONTROLS[1], COSTS, chat | FROM_EACH_ROW)
    tab = ReviewTab(claims.claimant, claims.key)
    (receipt,), (total,) = map(tab.fields, ("receipt", "total"))
    provider.will(finds_costs(Mill="12.50"))
    tab.type(amount="5", **{receipt: upload_receipt(claims.claimant, "Mill", "12.50")}).fill()
    assert tab.press(re.search(r'id="(suggestion-[\w-]+-accept)"', tab.html)[1]).type(**{total: "92.5"}).submit()
    (sent,) = claims.handler.ok("GET", "/api/inbox")["items"]
    (row,) = sent["values"]["controls"]["costs"]

    def read_after_correcting(**controls):
        claims.decide(claims.handler, sent, "return", revision=None)
        claims.correct(sent, **controls).raise_for_status()
        return claims.handler.get(f"/submissions/{claims.key}/{sent['id']}").text

    assert "Changed: Mill.pdf says 12.50" in read_after_correcting(amount=6, costs=[row | {"total": 92.5}])
    mended = read_after_correcting(amount=6, costs=[row | {"total": 12.5}])
    assert (mended.count('title="In Mill.pdf"'), "to-check" in mended) == (2, False)
