"""A card and the form agree on what was accepted, and so does the submission."""

import html
import json
import re

import pytest

from support import pages
from support.provider import calls
from support.tabs import Tab

CELLS = [{"kind": "text", "name": "item"}, {"kind": "number", "name": "price"}]
CONTROLS = [
    {"kind": "capture", "name": "scan"},
    {"kind": "checkbox", "name": "private"},
    {"kind": "text", "name": "supplier", "visible": {"expr": "not controls.private"}},
    {"kind": "number", "name": "net"},
    {"kind": "number", "name": "total", "default": {"expr": "controls.net * 2"}},
    {"kind": "repeat", "name": "lines", "controls": CELLS},
]
SUPPLIER = ("supplier", "Corner Cafe", "Corner Cafe")
TOTAL = ("total", 10, "Total 10")
TEA = ("lines", {"item": "Tea", "price": 3}, "Tea 3")
CAKE = ("lines", {"item": "Cake", "price": 4}, "Cake 4")

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def upload(client, *lines):
    sheet = pages.Sheet()
    sheet.write(50, 70, *lines)
    return client.ok("POST", "/api/documents", files={"file": ("bill.pdf", pages.pdf(sheet))})["id"]


class Filling:
    """A form's page, with a bill in it and its chat beside it."""

    def __init__(self, admin, member, form, provider):
        self.admin, self.form, self.provider = admin, form, provider
        scan = upload(member, "Corner Cafe", "Tea 3", "Tea 3", "Cake 4", "Total 10")
        self.tab = Tab(member, form).type(scan=scan)
        self.chat = member.converse(form, values={"controls": {"scan": scan}})

    def propose(self, *offers):
        listed = [dict(zip(("control", "value", "quote"), each, strict=True)) for each in offers]
        self.provider.will(calls("propose_values", values=listed))
        self.chat.ask(values=self.read_effect("values"))
        return self.chat.answer

    def build_event(self, answer, decision, *positions):
        posted = json.dumps({"decision": decision, "positions": positions})
        event = {"do": "decide", "control": "copilot", "message": answer["id"], "decision": posted}
        return event | {"conversations.copilot": self.chat.opening["id"]}

    def decide(self, answer, decision, *positions):
        self.tab.send(**self.build_event(answer, decision, *positions))
        return self.read_effect("decided")["proposals"]

    def decide_by_api(self, answer, decision, *positions, controls=(), **body):
        body |= {"decision": decision, "positions": positions, "values": {"controls": dict(controls)}}
        return self.chat.client.ok("POST", f"{self.chat.path}/messages/{answer['id']}/proposals", body)

    def read_effect(self, name):
        return json.loads(html.unescape(re.search(f'data-{name}="([^"]*)"', self.tab.html)[1]))

    @property
    def items(self):
        return [self.tab.value(field) for field in self.tab.fields("item")]

    def submit(self):
        """Gives each mark as its control, its row, and whether it is verified and changed."""
        assert self.tab.submit()
        [submission] = self.admin.ok("GET", f"/api/forms/{self.form}/submissions")["items"]
        return [tuple(mark.values()) for mark in submission["copilot"]]


@pytest.fixture
def filling(admin, member, chat_form, provider):
    source = {"kind": "text", "document": {"expr": "controls.scan"}}
    return Filling(admin, member, chat_form(*CONTROLS, source=source, fill=["supplier", "total", "lines"]), provider)


def test_a_line_that_is_there_twice_is_proposed_twice_and_a_third_copy_is_unverified(filling):
    answer = filling.propose(TEA, TEA, TEA)
    first, second, third = answer["proposals"]
    assert [each["verified"] for each in (first, second, third)] == [True, True, False]
    assert first["box"][1] < second["box"][1]
    filling.decide(answer, "accepted", 1)
    filling.decide(answer, "accepted", 0)
    assert filling.submit() == [("lines", 0, True, False), ("lines", 1, True, False)]


@pytest.mark.parametrize("is_accepted_between", [False, True])
def test_a_second_card_for_the_same_document_adds_only_the_rows_that_are_missing(filling, is_accepted_between):
    first = filling.propose(TEA, TEA, CAKE)
    if is_accepted_between:
        filling.decide(first, "accepted", 0, 2)
    second = filling.propose(TEA, TEA, CAKE)
    filling.decide(first, "accepted", 0, 2)
    proposals = filling.decide(second, "accepted", 0, 1, 2)
    assert [(each["state"], each["isHeld"]) for each in proposals] == [
        ("proposed", True),
        ("accepted", False),
        ("proposed", True),
    ]
    assert filling.items == ["Tea", "Cake", "Tea"]


def test_a_decision_whose_reply_is_lost_is_in_the_form_once(filling, member):
    answer = filling.propose(SUPPLIER, TEA)
    filling.tab.post(**filling.build_event(answer, "accepted", 0, 1)).raise_for_status()
    assert Tab(member, filling.form).value("supplier") == "Corner Cafe"
    assert [each["state"] for each in filling.decide(answer, "accepted", 0, 1)] == ["accepted"] * 2
    assert filling.items == ["Tea"]


def test_a_program_that_repeats_a_decision_with_its_client_id_gets_the_values_again(filling):
    answer, filled = filling.propose(SUPPLIER, TEA), {"supplier": "Corner Cafe", "lines": [TEA[1]]}
    for _try in range(2):
        assert filling.decide_by_api(answer, "accepted", 0, 1, clientId="a")["values"] == filled
    assert filling.decide_by_api(answer, "accepted", 0, 1, clientId="b")["values"] == {}
    for _try in range(2):
        undone = filling.decide_by_api(answer, "undone", 0, 1, controls=filled, clientId="a")
        assert undone["values"] == {"supplier": None, "lines": []}


def test_a_value_for_a_control_that_has_been_hidden_stays_undecided(filling):
    answer = filling.propose(SUPPLIER, TOTAL)
    filling.tab.type(private="true")
    proposals = filling.decide(answer, "accepted", 0, 1)
    assert [(each["state"], each["isBlocked"]) for each in proposals] == [("proposed", True), ("accepted", False)]
    filling.tab.type(private="")
    assert not filling.decide(answer, "accepted", 0)[0]["isBlocked"]
    assert filling.tab.value("supplier") == "Corner Cafe"


def test_what_was_typed_since_the_proposal_is_shown_as_replaced_and_comes_back(filling):
    answer = filling.propose(SUPPLIER)
    filling.tab.type(supplier="Typed later")
    assert filling.decide(answer, "accepted", 0)[0]["shownBefore"] == "Typed later"
    filling.decide(answer, "undone", 0)
    assert filling.tab.value("supplier") == "Typed later"


def test_after_an_undo_a_default_follows_again(filling):
    answer = filling.propose(TOTAL)
    filling.tab.type(net="1")
    filling.decide(answer, "accepted", 0)
    filling.decide(answer, "undone", 0)
    assert filling.tab.type(net="3").value("total") == "6"
    assert filling.submit() == []


def test_values_are_unverified_once_their_file_is_replaced(filling, member):
    filling.decide(filling.propose(SUPPLIER, TEA), "accepted", 0, 1)
    filling.tab.type(scan=upload(member, "Another bill"))
    assert filling.submit() == [("supplier", None, False, False), ("lines", 0, False, False)]


def test_a_deleted_row_leaves_no_mark_even_on_an_equal_row_that_was_typed(filling):
    tab = filling.tab
    filling.decide(filling.propose(TEA, CAKE), "accepted", 0, 1)
    tea, _cake, own = (field.partition("@")[2] for field in tab.press("field-lines-add").fields("item"))
    tab.type(**{f"item@{own}": "Tea", f"price@{own}": "3"}).send(do="remove-row", control="lines", row=tea)
    assert filling.submit() == [("lines", 0, True, False)]


def test_undo_takes_away_the_marks_of_what_it_takes_out_and_no_other(filling):
    answer = filling.propose(TEA, CAKE, SUPPLIER)
    filling.decide(answer, "accepted", 0, 1, 2)
    filling.tab.type(supplier="My own", **{filling.tab.fields("price")[1]: "5"})
    filling.decide(answer, "undone", 0, 1, 2)
    assert filling.items == ["Cake"]
    assert filling.submit() == [("lines", None, True, True)]


def test_a_page_that_was_opened_before_an_upgrade_still_takes_accepted_values(filling):
    values = filling.decide_by_api(filling.propose(TEA), "accepted", 0)["values"]
    filling.tab.send(
        do="proposal", proposed=json.dumps(values), **{"conversations.copilot": filling.chat.opening["id"]}
    )
    assert filling.submit() == [("lines", 0, True, False)]
