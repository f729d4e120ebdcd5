"""Filtering, sorting and exporting a form's results, as a reader does it."""

from playwright.sync_api import expect

from support.browser import faults_at_both_widths
from support.review import CONTROLS, Claims

KIND = {"kind": "radio", "name": "kind", "label": "Kind", "options": ["Theft", "Fire"]}


def test_filters_and_order_stay_from_the_list_to_the_summary_and_the_export(visit, server):
    claims = Claims(server, *CONTROLS, KIND)
    for amount, kind in ((900, "Theft"), (80, "Fire"), (7, "Theft")):
        claims.submit(amount=amount, kind=kind, cause=f"Cause {amount}")
    page = visit(path := f"/submissions/{claims.key}", claims.admin)

    page.get_by_label("Filter by an answer").select_option(label="Amount")
    page.get_by_label("Minimum").fill("50")
    page.keyboard.press("Enter")
    expect(page.get_by_text("2 submissions")).to_be_visible()
    page.get_by_role("link", name="Amount").click()
    page.get_by_text("Columns", exact=True).click()
    page.get_by_label("Cause", exact=True).uncheck()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("tbody td:nth-child(5)")).to_have_text(["80", "900"])

    page.get_by_role("link", name="Summary").click()
    expect(page.get_by_role("region", name="Amount")).to_contain_text("980")
    page.get_by_role("link", name="Theft").click()
    expect(page.locator("tbody td:nth-child(5)")).to_have_text(["900"])
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel workbook").click()
    assert download.value.suggested_filename == f"{claims.key}-submissions.xlsx"
    assert all(each in download.value.url for each in ("min.amount=50", "is.kind=Theft", "sort=amount", "column=kind"))
    assert faults_at_both_widths(page, [f"{path}?filter=kind&sort=amount", f"{path}/summary"]) == {}
