import json

import pytest

from support import pages
from support.provider import says
from support.receipts import (
    COSTS,
    FROM_EACH_ROW,
    FROM_TWO_FILES,
    TOTAL,
    TWO_FILES,
    finds_costs,
    finds_totals,
    upload_receipt,
)
from support.server import errors_of

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def fill(chat, attachments=(), **controls):
    chat.ask(fill=True, values={"controls": controls}, attachments=attachments)
    return chat.answer["proposals"]


def decide(chat, decision, *positions, **controls):
    body = {"decision": decision, "positions": positions, "values": {"controls": controls}}
    return chat.client.ok("POST", f"{chat.path}/messages/{chat.answer['id']}/proposals", body)["values"]


@pytest.fixture
def chat(member, chat_form):
    return member.converse(chat_form(*TWO_FILES, **FROM_TWO_FILES))


@pytest.mark.parametrize("noticed", [("12.50", "14.00"), ("12.50",)], ids=["by the model", "by the finder"])
def test_where_two_files_disagree_both_are_proposed_and_neither_is_confirmed(chat, member, provider, noticed):
    bill, offer = (upload_receipt(member, "Mill", total, "scan.pdf") for total in ("12.50", "14.00"))
    provider.will(finds_totals(*noticed))
    first, second = sorted(fill(chat, bill=bill, offer=offer), key=lambda each: each["value"])
    assert (first["value"], first["document"], first["documentName"]) == (12.5, bill, "scan.pdf")
    assert (second["value"], second["document"], second["documentName"]) == (14, offer, "scan.pdf (2)")
    assert [(each["verified"], each["confirmed"]) for each in (first, second)] == [(True, False)] * 2
    assert "scan.pdf (2) has 14.00 instead." in first["reason"]
    assert "[scan.pdf (2), page 1]\nMill" in provider.body["messages"][-1]["content"]


def test_files_that_agree_give_one_proposal_and_an_invented_value_is_no_rival(chat, member, provider):
    bill, offer = (upload_receipt(member, seller, "12.50") for seller in ("Mill", "Bakery"))
    provider.will(finds_totals("12.50", "12.50", "99.00"))
    assert [each["value"] for each in fill(chat, bill=bill, offer=offer)] == [12.5]


def test_one_blank_file_is_named_and_the_others_are_read(chat, member, provider):
    blank = member.ok("POST", "/api/documents", files={"file": ("blank.pdf", pages.pdf(pages.Sheet(60, 60)))})["id"]
    provider.will(finds_totals("12.50"))
    assert len(fill(chat, bill=blank, offer=upload_receipt(member, "Mill", "12.50"))) == 1
    assert any(each["detail"].startswith("blank.pdf: No text") for each in chat.answer["notices"])


def test_every_document_must_be_the_users_own(chat, member, admin):
    controls = {"bill": upload_receipt(member, "Mill", "1.00"), "offer": upload_receipt(admin, "Mill", "2.00")}
    assert chat.post(fill=True, values={"controls": controls}).json()["code"] == "document_not_found"


def test_an_attached_file_stays_with_the_chat(member, admin, chat_form, provider):
    chat = member.converse(chat_form(TOTAL, source={"kind": "text", "attachments": True}, fill=["total"]))
    assert chat.post(attachments=[upload_receipt(admin, "Mill", "2.00")]).json()["code"] == "document_not_found"
    chat.ask(attachments=[upload_receipt(member, "Mill", "12.50")])
    provider.will(finds_totals("12.50", "14.00"))
    proposals = fill(chat, attachments=[upload_receipt(member, "Bakery", "14.00")])
    assert {each["documentName"] for each in proposals} == {"Mill.pdf", "Bakery.pdf"}


def test_a_receipt_fills_in_its_own_row_even_in_a_full_repeat(member, chat_form, provider):
    chat = member.converse(chat_form(COSTS | {"maxRows": 2}, **FROM_EACH_ROW))
    mill, bakery = upload_receipt(member, "Mill", "12.50"), upload_receipt(member, "Bakery", "14.00")
    rows = [{"receipt": mill, "total": 1}, {"receipt": bakery}]
    provider.will(finds_costs(Bakery="14.00", Mill="12.50"))
    assert len(fill(chat, costs=rows)) == 2
    filled = [
        {"receipt": mill, "seller": "Mill", "total": 12.5},
        {"receipt": bakery, "seller": "Bakery", "total": 14},
    ]
    assert decide(chat, "accepted", 0, 1, costs=rows) == {"costs": filled}
    assert decide(chat, "accepted", 0, 1, costs=filled) == {}
    assert decide(chat, "undone", 0, 1, costs=filled) == {"costs": rows}


def test_a_row_whose_quote_fails_is_given_to_its_receipt_by_its_cells(member, chat_form, provider):
    note = {"kind": "text", "name": "note", "label": "Note"}
    columns = [*COSTS["controls"], {"kind": "date", "name": "day", "label": "Date"}, note]
    chat = member.converse(chat_form(COSTS | {"controls": columns}, **FROM_EACH_ROW))
    mill, bakery = upload_receipt(member, "Mill", "12.50"), upload_receipt(member, "Bakery", "14.00")
    rows = [{"day": "2025-03-14", "total": 14, "note": "Lunch"}, {"day": "2025-03-14", "total": 12.5}, {"total": 7}]
    provider.will(says(json.dumps({"costs": [{"value": row, "quote": "from … the receipt"} for row in rows]})))
    proposals = fill(chat, costs=[{"receipt": mill}, {"receipt": bakery}])
    assert [(each["document"], each["fillsOwnRow"], each["verified"]) for each in proposals] == [
        (bakery, True, False),
        (mill, True, True),
        (None, False, False),
    ]
    assert proposals[0]["reason"] == "The file does not confirm: Note."


def test_a_receipt_that_the_model_skipped_gets_the_finders_row(member, chat_form, provider):
    chat = member.converse(
        chat_form(COSTS | {"controls": [COSTS["controls"][0], TOTAL], "maxRows": 2}, **FROM_EACH_ROW)
    )
    mill, bakery = upload_receipt(member, "Mill", "12.50"), upload_receipt(member, "Bakery", "14.00")
    provider.will(says(json.dumps({"costs": [{"value": {"total": 12.5}, "quote": "Total due 12.50"}]})))
    proposals = fill(chat, costs=[{"receipt": mill}, {"receipt": bakery}])
    assert [(each["document"], each["value"], each["fillsOwnRow"], each["confirmed"]) for each in proposals] == [
        (mill, {"total": 12.5}, True, True),
        (bakery, {"total": 14}, True, True),
    ]


def test_a_source_has_a_limit(member, chat_form):
    chat = member.converse(chat_form(COSTS, **FROM_EACH_ROW))
    refusal = chat.post(values={"controls": {"costs": [{"receipt": f"doc_{at:024x}"} for at in range(51)]}})
    assert errors_of(refusal) == {"source": "A chat can read up to 50 documents at once."}


@pytest.mark.parametrize("entry", ["invoice.pdf", {"expr": "controls.total"}, {"expr": "controls.missing"}])
def test_a_listed_document_is_validated(admin, entry):
    chat = {"kind": "chat", "name": "copilot", "source": {"kind": "text", "documents": [entry]}}
    refusal = admin.put("/api/forms/listed-documents", json={"title": "Claim", "controls": [TOTAL, chat]})
    assert list(errors_of(refusal)) == ["controls[1].source.documents[0]"]


def test_only_those_who_may_open_a_document_get_its_words(member, server):
    path = f"/api/documents/{upload_receipt(member, 'Mill', '12.50')}/pages"
    text, left, top, right, bottom = member.ok("GET", f"{path}/1/words")["words"][0]
    assert (text, left < right, top < bottom) == ("Mill", True, True)
    assert member.get(f"{path}/2/words").status_code == 404
    assert server.client("member").get(f"{path}/1/words").status_code == 404
