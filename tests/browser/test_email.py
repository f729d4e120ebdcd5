from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths, settle
from support.mail import give_address, list_mails

EMAIL = {"kind": "text", "name": "email", "label": "Your address", "format": "email"}
CAUSE = {"kind": "text", "name": "cause", "label": "Cause"}


def test_a_designer_writes_a_mail_and_finds_its_test_in_the_outbox(visit, server, admin):
    give_address(admin, "designer@example.com")
    tab = f"/design/{admin.draft(EMAIL, CAUSE)}?tab=email"
    page = visit(tab, admin)
    expect(page.locator("#no-smtp")).to_be_visible()
    button(page, "Add an e-mail").press("Enter")
    page.get_by_label("Message", exact=True).fill("About **{{ controls.cause }}**")
    expect(page.locator(".mail__body strong")).to_have_text("[Cause]")
    page.locator("#mail-sample").get_by_label("Cause").fill("Hail")
    expect(page.locator(".mail__body strong")).to_have_text("Hail")
    settle(page)
    button(page, "Send a test").press("Enter")
    expect(page.locator("#tested")).to_contain_text("waits in the outbox")

    (mail,) = list_mails(server, user_id=admin.user.id)
    assert faults_at_both_widths(page, [tab, "/admin/email", f"/admin/email/{mail.id}"]) == {}
    expect(page.locator(".mail__body")).to_have_text("About Hail")
