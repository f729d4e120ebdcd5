"""Proposals are reviewed in the form's fields, with their files beside them."""

import json

import pytest
from playwright.sync_api import expect

from support import pages
from support.browser import PHONE, HeldRequest, button, overflows, settle, violations
from support.files import word_file
from support.provider import says
from support.receipts import COSTS, FROM_EACH_ROW, SELLER, TOTAL, TWO_FILES, finds_costs, make_receipt

CONTROLS = [
    *TWO_FILES[:2],
    {"kind": "text", "name": "number", "label": "Invoice number"},
    {"kind": "date", "name": "due", "label": "Due date"},
    {"kind": "text", "name": "buyer", "label": "Buyer"},
    TOTAL,
]
CHAT = {
    "kind": "chat",
    "name": "copilot",
    "source": {"kind": "text", "documents": [{"expr": "controls.bill"}, {"expr": "controls.offer"}]},
    "fill": ["number", "due", "total"],
    "autoFill": True,
}
FOUND = {
    "number": {"value": "INV-20417", "quote": "INV-20417"},
    "due": {"value": "2025-03-14", "quote": "14 March 2025"},
    "total": {"value": 342.5, "quote": "342.50"},
}


def as_file(name, content):
    return {"name": name, "mimeType": "application/pdf", "buffer": content}


def word(page, text):
    return page.locator(".pane__word").get_by_text(text, exact=True).first


def add_invoice(page, provider):
    provider.will(says(json.dumps(FOUND)))
    page.locator("#field-bill-choose").set_input_files(as_file("invoice.pdf", pages.pdf(pages.invoice())))


@pytest.fixture
def address(admin, provider):
    return f"/f/default/{admin.publish(*CONTROLS, CHAT | {'provider': admin.add_provider(provider)}, access='public')}"


@pytest.mark.parametrize("script", ["review.js", "document-pane.js"])
def test_a_field_that_is_entered_before_the_files_show_has_its_place_marked(visit, address, provider, script):
    held = HeldRequest(page := visit(address), f"**/{script}")
    add_invoice(page, provider)
    expect(page.locator("#review")).to_contain_text("3 values found in invoice.pdf.")
    page.locator("#field-total").focus()
    held.release()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()


def test_a_visitor_reviews_by_mouse_and_by_keyboard(visit, address, provider):
    add_invoice(page := visit(address), provider)
    expect(page.locator("#review")).to_contain_text("3 values found in invoice.pdf.")
    expect(page.locator("#field-due-box")).to_contain_text("Check this. The document calls this “Invoice date”.")
    expect(button(page.locator("#review"), "Accept 2")).to_be_visible()
    page.locator("#field-total").focus()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()
    assert (violations(page), overflows(page)) == ([], False)

    page.route(f"**{address}", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(page.locator("#offline")).to_contain_text("There is no connection")
    page.keyboard.press("Enter")
    expect(page.locator("#field-total")).to_have_value("342.50")
    expect(page.get_by_role("group", name="Suggested values")).to_contain_text("Accepted: 1")

    for key in ("F2", "ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#field-total")).to_have_value("156.50")
    expect(page.locator("#field-total")).to_be_focused()
    button(page.locator("#pane"), "Undo").click()
    expect(page.locator("#field-total")).to_have_value("342.50")

    page.locator("#field-buyer").click()
    word(page, "Marlow").drag_to(word(page, "Bakery"))
    expect(page.locator("#field-buyer")).to_have_value("Marlow Bakery")
    page.locator("#field-number").press_sequentially("X")
    expect(page.locator("#field-number-box .suggestion")).to_be_hidden()

    button(page, "Ask the Copilot").click()
    expect(page.get_by_label("Message")).to_be_in_viewport()
    settle(page)
    page.reload()
    expect(page.locator("#review")).to_contain_text("1 value found in invoice.pdf.")
    expect(word(page, "Marlow")).to_be_in_viewport()
    assert len(provider.requests) == 1


def test_on_a_phone_a_fill_that_was_cut_off_is_begun_again_and_words_are_tapped(visit, address, provider):
    page = visit(address, viewport=PHONE, has_touch=True, is_mobile=True)
    page.route("**/messages", lambda route: route.abort(), times=3)
    add_invoice(page, provider)
    expect(page.locator("#toast")).to_contain_text("could not be started")
    button(page, "Find values").tap()
    page.locator("#field-due-box").get_by_role("button", name="invoice.pdf").tap()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()
    assert (violations(page), overflows(page)) == ([], False)
    word(page, "March").tap()
    button(page, "Use “March”").tap()
    expect(page.locator("#field-due")).to_have_value("2025-03-14")
    button(page, "Hide the files").tap()
    expect(page.locator("#pane")).to_be_hidden()


def test_receipts_that_are_added_together_each_fill_a_row(visit, member, chat_form, provider):
    page = visit(f"/f/default/{chat_form(COSTS | {'maxRows': 3}, **FROM_EACH_ROW, autoFill=True)}", member)
    totals = {"Mill": "12.50", "Bakery": "14.00", "Dairy": "3.20"}
    provider.will(finds_costs(**totals))
    files = [as_file(f"{name}.pdf", make_receipt(name, total)) for name, total in (totals | {"Inn": "9.00"}).items()]
    page.locator("#paper input[type=file]").set_input_files(files)
    expect(page.locator("#toast")).to_have_text("No row could be added for: Inn.pdf")
    expect(page.locator("#review")).to_contain_text("3 rows are suggested.")
    expect(page.locator("#review")).to_be_in_viewport()
    row = page.get_by_role("group", name="Row 2")
    row.get_by_label("Seller", exact=True).focus()
    expect(button(page.locator("#pane"), "Bakery.pdf")).to_have_attribute("aria-pressed", "true")
    mark = page.locator("#pane mark[aria-current=true]")
    expect(mark).to_be_visible()
    assert mark.bounding_box()["height"] < 2 * word(page, "Bakery").bounding_box()["height"]
    assert violations(page) == []
    page.keyboard.press("Enter")
    expect(row.get_by_label("Total due", exact=True)).to_have_value("14.00")
    assert len(provider.requests) == 1


def test_enter_accepts_in_any_kind_of_field_and_does_not_submit(visit, member, chat_form, provider):
    controls = [
        {"kind": "checkbox", "name": "paid", "label": "Paid"},
        {"kind": "radio", "name": "way", "label": "Way", "options": ["Cash", "Card"]},
        {"kind": "dropdown", "name": "unit", "label": "Unit", "options": ["EUR", "GBP"]},
        TOTAL | {"default": 1},
    ]
    found = {"paid": True, "way": "Card", "unit": "GBP", "total": 342.5}
    form = chat_form(*TWO_FILES[:2], *controls, source=CHAT["source"], fill=list(found), autoFill=True)
    provider.will(says(json.dumps(found)))
    page = visit(f"/f/default/{form}", member)
    page.locator("#field-bill-choose").set_input_files(as_file("invoice.pdf", pages.pdf(pages.invoice())))
    for accepted, name in enumerate(found):
        expect(page.locator(".suggestion")).to_have_count(len(found) - accepted)
        page.locator(f"[name='typed.{name}']:visible").first.press("Enter")
    expect(page.locator("#field-total")).to_have_value("342.50")
    page.keyboard.press("Enter")
    expect(button(page, "Submit")).to_be_focused()


def test_removing_a_file_that_disagreed_has_the_other_read_again(visit, address, provider):
    add_invoice(page := visit(address), provider)
    expect(page.locator("#review")).to_contain_text("3 values found")
    provider.will(says(json.dumps(FOUND)))
    page.locator("#field-offer-choose").set_input_files(as_file("offer.pdf", make_receipt("Mill", "12.50")))
    expect(page.locator("#field-total-box")).to_contain_text("offer.pdf has 12.50 instead.")
    provider.will(says(json.dumps(FOUND)))
    page.locator("[data-upload-remove]").last.click()
    expect(button(page.locator("#review"), "Accept 2")).to_be_visible()
    expect(page.locator("#field-total-box")).not_to_contain_text("instead")
    assert len(provider.requests) == 3


def test_a_designer_chooses_the_files_and_a_renamed_one_stays_chosen(design):
    designer = design(
        *TWO_FILES[:2],
        COSTS | {"controls": [COSTS["controls"][0], SELLER]},
        TOTAL,
        {"kind": "chat", "name": "copilot", "fill": ["total"]},
    )
    designer.select("copilot")
    designer.set(Source="Text", Fill_in_when_a_file_is_added=True)
    designer.set(designer.panel.get_by_role("group", name="Several documents"), offer=False)
    designer.select("bill")
    designer.set(Name="invoice")
    chat = designer.stored()["controls"][-1]
    assert chat["source"]["documents"] == [{"expr": "controls.invoice"}, {"expr": "controls.receipt"}]
    assert chat["autoFill"]


def test_a_word_file_is_shown_with_its_values_marked(visit, address, provider):
    rows = [("Description", "Amount"), ("Desk lamp", "96.00"), ("Total due", "342.50")]
    content = word_file("Harbour Lane Stationers", "Invoice number: INV-20417", "Due date: 14 March 2025", rows=rows)
    provider.will(says(json.dumps(FOUND)))
    page = visit(address)
    page.locator("#field-bill-choose").set_input_files(as_file("invoice.docx", content))
    expect(page.locator("#review")).to_contain_text("3 values found in invoice.docx.")
    page.locator("#field-total").focus()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()
    expect(word(page, "342.50")).to_be_attached()
    assert ".docx" in page.locator("#field-offer-choose").get_attribute("accept")
