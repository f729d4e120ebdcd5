from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths, settle, violations
from support.server import unique
from support.tabs import list_submitted


def test_a_text_that_is_too_long_stays_on_the_page_until_it_is_shortened(visit, admin, member):
    form = admin.publish(*({"kind": "longText", "name": label.lower(), "label": label} for label in ("Story", "Name")))
    page, story = visit(f"/f/default/{form}", member), "word " * 20_001
    page.get_by_label("Story").fill(story)
    page.get_by_label("Name").fill("Ada")
    button(page, "Submit").click()
    expect(warning := page.locator("#unsaved")).to_contain_text("“Story” has 100,005 characters")
    assert (page.get_by_label("Story").input_value(), violations(page)) == (story, [])

    page.get_by_label("Story").fill("Short")
    expect(warning).to_be_hidden()
    settle(page)
    button(page, "Submit").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert list_submitted(admin, form) == [{"story": "Short", "name": "Ada"}]


def test_a_storage_quota_is_set_under_usage_and_an_upload_says_when_it_is_full(visit, server):
    admin = server.client("admin", workspace=unique("team"))
    form = admin.publish({"kind": "capture", "name": "photo", "label": "Photo"}, access="public")
    page = visit("/admin/usage", admin)
    page.get_by_role("link", name="Quotas").click()
    page.get_by_label("Storage, in MB").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert faults_at_both_widths(page, ["/admin/usage/quotas"]) == {}

    page = visit(f"/f/{admin.user.workspace}/{form}")
    page.locator("input[type=file]").first.set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": bytes(2**21)}
    )
    expect(page.locator("#live")).to_contain_text("too little storage left")
