from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths
from support.server import unique


def test_an_administrator_adds_tests_and_deletes_a_webhook(visit, admin, receiver):
    form, key = admin.publish({"kind": "text", "name": "note"}), unique("hook")
    page = visit("/admin/new-webhook", admin)
    page.get_by_label("Identifier").fill(key)
    page.get_by_role("combobox", name="Forms").select_option("listed")
    page.get_by_role("checkbox", name=form).check()
    button(page, "Save").click()
    expect(page.get_by_label("URL")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("URL").fill(receiver.url)
    button(page, "Save").click()
    expect(page.get_by_text("it is not shown again")).to_be_visible()
    secret = page.get_by_label("Signing secret").input_value()
    assert admin.ok("GET", f"/api/webhooks/{key}") == {"key": key, "url": receiver.url, "forms": [form], "events": None}

    page.get_by_role("link", name="Go to its deliveries").click()
    button(page, "Send a test").click()
    expect(page.get_by_role("heading", name=f"Delivery to {key}")).to_be_visible()
    assert receiver.wait_for(1, secret)[0]["type"] == "webhook.test"

    paths = [page.url, "/admin/webhooks", f"/admin/webhooks/{key}", f"/admin/webhooks/{key}/settings"]
    assert faults_at_both_widths(page, paths) == {}
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
