import json
import re

from playwright.sync_api import expect

from support.browser import button, settle, violations
from support.foreign_forms import question

SURVEY = {
    "title": "Parking permit",
    "elements": [
        question("text", "plate", title="Number plate", visibleIf="{hasCar}"),
        question("ranking", "streets", title="Streets", choices=["High Street", "Mill Lane"]),
    ],
}


def test_an_import_ends_with_a_report_whose_lines_lead_to_their_controls(visit, admin):
    page = visit("/new-form", admin)
    file = {"name": "permit.json", "mimeType": "application/json", "buffer": json.dumps(SURVEY).encode("utf-16")}
    page.get_by_label("Or import a form").set_input_files(file)
    button(page, "Import").click()
    report = page.get_by_role("region", name="What the import did not carry over")
    expect(report.get_by_role("listitem")).to_have_count(2)
    assert violations(page) == []
    report.get_by_role("button", name="Number plate").click()
    settle(page)
    expect(page.locator("#select-plate")).to_be_focused()
    button(page, "Warnings: 2").click()
    report.get_by_role("button", name="Dismiss", exact=True).first.press("Enter")
    expect(report.get_by_role("listitem")).to_have_text([re.compile("Formside has no ranking")])
    expect(report.get_by_role("button", name="Dismiss", exact=True)).to_be_focused()
    button(page, "Dismiss all").click()
    expect(page.get_by_text("No problems")).to_be_visible()
