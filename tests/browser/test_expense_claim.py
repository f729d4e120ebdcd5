import csv

from playwright.sync_api import expect

from support.browser import PHONE, Designer, overflows, settle, violations
from support.provider import says


def build(designer):
    designer.add("Page", Title="Trip")
    designer.add("Text", Label="Destination", Required="Always")

    designer.add("Page", Title="Expenses")
    designer.add("Repeat", Label="Costs")
    designer.add("Number", Label="Amount", Decimals="2")
    designer.select("page2")
    designer.add("Number", Label="Total")
    designer.press("Rules")
    designer.set(Calculated_value="sum(controls.amount)")
    designer.add("Long text", Label="Reason")
    designer.set(Required="When…", Required_depends_on="Total", Required_test="is above", Required_value="500")

    designer.add("Page", Title="Sign")
    designer.add("Long text", Label="Summary")
    designer.add("Button", Label="Use the answer")
    designer.add("Signature", Required="Always")
    designer.add("Generative AI chat", Provider="Scripted · OpenAI compatible")

    designer.select("button")
    designer.press("Events")
    designer.press("Add an action")
    designer.set(designer.page, Target="Summary")
    designer.pick("Value", "copilot: Response")
    assert violations(designer.page) == []
    designer.press("Design")
    assert violations(designer.page) == []
    designer.press("Publish")


def tab_to(page, target):
    for _ in range(40):
        if target.evaluate("target => target.matches(':focus')"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"{target} cannot be reached by keyboard")


def test_a_claim_is_built_filled_in_by_keyboard_on_a_phone_and_exported(visit, admin, member, provider):
    admin.add_provider(provider, title="Scripted")
    office = visit("/new-form", admin)
    office.get_by_label("Title").fill("Travel costs")
    office.keyboard.press("Enter")
    build(Designer(office))

    page = visit(office.get_by_role("link", name="Open the form").get_attribute("href"), member, viewport=PHONE)

    def enter(label, text):
        tab_to(page, page.get_by_label(label).last)
        page.keyboard.type(text)

    def press(name):
        tab_to(page, page.get_by_role("button", name=name, exact=True))
        page.keyboard.press("Enter")
        settle(page)

    enter("Destination", "Whitby\n")
    expect(page.get_by_text("Step 2 of 3")).to_be_visible()
    enter("Amount", "450.50")
    press("Add a row")
    page.keyboard.type("70")
    expect(page.get_by_label("Total")).to_have_value("520.50")
    press("Continue")
    expect(page.locator("#error-summary")).to_be_focused()
    assert (violations(page), overflows(page)) == ([], False)
    press("Reason: This is required.")
    page.keyboard.type("Two nights")
    press("Continue")

    provider.will(says("A **trade fair** in Whitby."))
    press("Open the Copilot")
    page.keyboard.type("Summarise it\n")
    expect(page.locator("formside-chat").get_by_role("status")).to_contain_text("trade fair")
    page.keyboard.press("Escape")
    press("Use the answer")
    expect(page.get_by_label("Summary")).to_have_value("A trade fair in Whitby.")
    enter("Or type your name", "Ada")
    assert violations(page) == []
    press("Submit")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()

    office.get_by_role("link", name="Submissions").click()
    office.get_by_text("Export", exact=True).click()
    with office.expect_download() as download:
        office.get_by_role("link", name="Export CSV").click()
    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines(keepends=True))
    assert (row["costs"], row["total"], row["summary"]) == (
        "amount: 450.50\namount: 70.00",
        "520.50",
        "A trade fair in Whitby.",
    )
    office.locator("tbody a").click()
    expect(office.locator("dd img")).to_have_js_property("naturalWidth", 400)
