"""The Copilot fills in a form, and a designer checks that it does."""

import json

import pytest
from playwright.sync_api import expect

from support import eventually, pages
from support.browser import PHONE, Designer, HeldRequest, overflows, settle, violations
from support.provider import calls, says
from support.sites import HostSite

CONTROLS = [
    {"kind": "capture", "name": "scan", "label": "Invoice"},
    {"kind": "text", "name": "supplier", "label": "Supplier"},
    {"kind": "text", "name": "number", "label": "Invoice number"},
    {"kind": "date", "name": "issued", "label": "Date"},
    {"kind": "number", "name": "total", "label": "Total", "decimals": 2},
    {"kind": "text", "name": "order", "label": "Order"},
]
CHAT = {
    "source": {"kind": "text", "document": {"expr": "controls.scan"}},
    "fill": ["supplier", "number", "issued", "total", "order"],
}
FOUND = {
    "supplier": {"value": "Harbour Lane Stationers", "quote": "Harbour Lane Stationers"},
    "number": {"value": "INV-20417", "quote": "Invoice number: INV-20417"},
    "issued": {"value": "2025-03-14", "quote": "14 March 2025"},
    "total": {"value": 342.5, "quote": "Total due 342.50"},
    "order": {"value": "PO-1187", "quote": "Order PO-1187"},
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_copilot(page):
    if page.viewport_size == PHONE:
        page.get_by_role("button", name="Open the Copilot").click()


def close_copilot(page):
    if page.viewport_size == PHONE:
        press(page, "Close")


def fill_from_invoice(page, provider):
    file = {"name": "invoice.pdf", "mimeType": "application/pdf", "buffer": pages.pdf(pages.invoice())}
    page.locator("#paper input[type=file]").set_input_files(file)
    expect(page.get_by_text("invoice.pdf").first).to_be_visible()
    provider.will(says(json.dumps(FOUND)))
    open_copilot(page)
    press(page, "Fill from document")
    card = page.get_by_role("group", name="Suggested values")
    expect(card.get_by_role("listitem")).to_have_count(5)
    return card


def field(page, label):
    return page.locator("#paper").get_by_label(label, exact=True)


@pytest.mark.parametrize("size", [{}, {"viewport": PHONE}], ids=["desktop", "phone"])
def test_an_invoice_fills_the_form_with_its_evidence(visit, admin, member, chat_form, provider, size):
    form = chat_form(*CONTROLS, **CHAT)
    page = visit(f"/f/default/{form}", member, **size)
    field(page, "Supplier").fill("Harbour")
    card = fill_from_invoice(page, provider)
    supplier, number, *_others, order = card.get_by_role("listitem").all()
    expect(supplier.locator("del")).to_contain_text("Harbour")
    expect(order).to_contain_text("Unverified")
    expect(order.get_by_role("checkbox")).not_to_be_checked()
    expect(field(page, "Total")).to_have_value("")

    number.get_by_role("button", name="Page 1").click()
    highlight = page.get_by_role("region", name="Page 1, with “Invoice number: INV-20417” marked")
    expect(highlight.locator("mark[aria-current=true]")).to_be_in_viewport()
    assert (violations(page), overflows(page)) == ([], False)

    press(card, "Accept 4")
    expect(field(page, "Date")).to_have_value("2025-03-14")
    press(card, "Undo Supplier")
    expect(field(page, "Supplier")).to_have_value("Harbour")
    press(card, "Accept Supplier")
    expect(field(page, "Supplier")).to_have_value("Harbour Lane Stationers")
    close_copilot(page)
    field(page, "Total").fill("300")
    settle(page)
    page.reload()
    open_copilot(page)
    expect(card).to_contain_text("Accepted: 4")
    close_copilot(page)
    press(page, "Submit")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()

    (submission,) = admin.ok("GET", f"/api/forms/{form}/submissions")["items"]
    assert (submission["values"]["controls"]["number"], submission["values"]["controls"]["order"]) == (
        "INV-20417",
        None,
    )
    reader = visit(f"/submissions/{form}/{submission['id']}", admin)
    expect(reader.get_by_text("From the Copilot, verified")).to_have_count(3)
    expect(reader.locator(".answer", has_text="Total")).to_contain_text("From the Copilot, then changed")
    expect(reader.get_by_role("button", name="In invoice.pdf")).to_have_count(3)
    expect(reader.locator(".to-check")).to_contain_text(["Changed: invoice.pdf says 342.50"])


def test_accepted_rows_take_the_place_of_the_blank_one_and_a_late_card_shows_that(visit, member, chat_form, provider):
    cells = [{"kind": "text", "name": "item", "label": "Item"}, {"kind": "number", "name": "price", "label": "Price"}]
    form = chat_form({"kind": "repeat", "name": "lines", "label": "Lines", "controls": cells}, fill=["lines"])
    page = visit(f"/f/default/{form}", member)
    rows = [("Tea", 3), ("Cake", 4)]
    offered = [{"control": "lines", "value": {"item": a, "price": b}, "quote": f"{a} for {b}"} for a, b in rows]
    provider.will(calls("propose_values", values=offered))
    script = HeldRequest(page, "**/extras/proposals.js")
    page.get_by_label("Message").fill("I had tea for 3 and cake for 4")
    page.keyboard.press("Enter")
    expect(page.locator("#review")).to_contain_text("Accept 2")

    # Coming back to the tab reads the conversation again. That reply is overtaken by the one after the decision.
    snapshot = HeldRequest(page, "**/api/conversations/*", is_answered=True)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    snapshot.wait()
    press(page.locator("#review"), "Accept 2")
    expect(field(page, "Item")).to_have_count(2)
    expect(field(page, "Price").last).to_have_value("4")
    script.release()
    expect(page.get_by_role("button", name="Undo all")).to_be_visible()
    with page.expect_request_finished():
        snapshot.release()
    press(page, "Undo all")
    expect(field(page, "Item")).to_have_count(1)
    expect(field(page, "Item")).to_have_value("")


def test_a_designer_saves_a_preview_as_a_check_runs_it_and_publishes(design, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), **CHAT, "fill": ["total"]}
    designer = design(*CONTROLS, chat)
    page = designer.page
    designer.select("copilot")
    for label in ("Supplier", "Invoice number", "Date", "Order"):
        designer.set(page.get_by_role("group", name="May fill in"), **{label: True})
    page.get_by_role("link", name="Preview").click()
    expect(page.get_by_role("button", name="Save as check")).to_be_disabled()
    fill_from_invoice(page, provider)
    field(page, "Order").fill("Typed since")
    press(page, "Save as check")
    page.get_by_role("link", name="Open the check").click()
    expect(designer.panel.get_by_text("invoice.pdf")).to_be_visible()
    assert "Typed since" not in designer.stored()["checks"][0]["controls"].values()

    designer.press("Add a check")
    designer.set(Name="Greets", Prompt="Hello")
    designer.press("Add an expectation")
    designer.set(Expect="The answer matches", Regular_expression="(")
    expect(designer.panel).to_contain_text("This pattern cannot be used")
    designer.set(Regular_expression="^Good day")
    provider.will(says(json.dumps(FOUND | {"total": {"value": 90, "quote": "90.00"}})))
    gate = provider.will_pause("Good", " day")
    designer.press("Run all")
    expect(page.locator("#checks-state")).to_contain_text("Checks run: 1 of 2")
    gate.set()
    expect(page.locator("#checks-state")).to_contain_text("Checks passed: 1 of 2")
    expect(page.locator(".finding--unmet")).to_contain_text("Found: 90")
    expect(page.locator("#check-1")).to_contain_text("Good day")

    designer.set(page.locator("#rival"), Model="cheaper")
    provider.will(says(json.dumps(FOUND)), says("Hi"))
    designer.press("Compare")
    expect(page.locator("#check-0-compared")).to_contain_text("Passed")
    expect(page.locator("#check-1-compared")).to_contain_text("Failed")
    expect(page.locator("#checks-state")).to_contain_text("Checks passed: 1 of 2")
    assert provider.body["model"] == "cheaper"
    assert violations(page) == []

    designer.press("Publish")
    expect(page.get_by_role("group", name="Before you publish")).to_contain_text("Checks passed: 1 of 2")
    designer.press("Publish anyway")
    expect(page.locator("#published")).to_contain_text("Version 1 is published")


def test_running_checks_can_be_stopped(visit, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.draft(chat, checks=[{"name": "Slow", "chat": "copilot", "prompt": "Hello"}])
    designer = Designer(visit(f"/design/{form}?tab=checks", admin, viewport=PHONE))
    provider.will_pause()
    designer.press("Run all")
    eventually(lambda: provider.requests)
    assert not overflows(designer.page)
    designer.press("Stop")
    assert provider.hung_up.wait(20)
    expect(designer.page.locator("#check-0")).to_contain_text("Not run")


def test_on_another_site_accepted_values_arrive_as_an_event(visit, server, admin, provider):
    scan = admin.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), **CHAT}
    with HostSite() as site:
        form = admin.publish(*CONTROLS, chat, allowedOrigins=[site.url])
        token = admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": "ada"}, "documents": [scan]})[
            "token"
        ]
        script = f"""
            const chat = document.querySelector("formside-chat");
            chat.values = {{ controls: {{ scan: "{scan}", total: 1 }} }};
            window.heard = [];
            addEventListener("formside-proposal", ({{ detail }}) => heard.push(detail));
        """
        page = visit(
            site.page(
                server.url,
                f'<formside-chat form="{form}" control="copilot" token="{token}"></formside-chat>',
                script,
                False,
            )
        )
        provider.will(says(json.dumps({"total": FOUND["total"]})))
        press(page, "Fill from document")
        page.get_by_role("button", name="Total due 342.50").click()
        expect(page.locator("mark").first).to_be_visible()
        for added_by_the_finder in page.get_by_role("checkbox").all()[1:]:
            added_by_the_finder.uncheck()
        press(page, "Accept 1")
        press(page, "Undo all")
        assert eventually(lambda: page.evaluate("heard.length == 2 && heard")) == [
            {"decision": "accepted", "values": {"total": 342.5}},
            {"decision": "undone", "values": {"total": 1}},
        ]
