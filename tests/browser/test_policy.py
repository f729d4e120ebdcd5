from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths, settle, violations
from support.office import NOTE, Office, submit


def test_a_policy_is_set_in_local_time_closes_the_form_and_the_form_is_deleted_by_its_title(server, visit):
    office = Office(server)
    key = office.admin.publish(NOTE, title="Water damage", access="public")
    address, api = f"/f/{office.workspace}/{key}", f"/api/forms/{key}/policy"
    id = submit(office.member, key, note="Burst pipe").json()["id"]
    filling = visit(address)
    filling.get_by_label("Note").fill("Half done")
    settle(filling)

    page = visit(f"/design/{key}", office.admin, timezone_id="Europe/Budapest")
    page.locator("#tab-more").click()
    page.get_by_role("link", name="Policy").click()
    page.get_by_label("Who reads its submissions").first.select_option("listed")
    page.get_by_role("group", name="Who reads").get_by_label("Administrators").check()
    page.get_by_label("Days to keep").fill("30")
    page.get_by_label("Closes at").fill("2020-07-01T12:00")
    button(page, "Save").click()
    button(page, "Save anyway").click()
    expect(page.get_by_text("This form took submissions until Jul 1, 2020, 12:00")).to_be_visible()
    expect(page.get_by_label("Closes at")).to_have_value("2020-07-01T12:00")
    saved = office.admin.ok("GET", api)
    assert (saved["readers"], saved["keepDays"], saved["closesAt"]) == (["admin"], 30, "2020-07-01T10:00:00Z")

    button(filling, "Submit").click()
    expect(filling.locator("#closed")).to_be_focused()
    expect(filling.get_by_label("Note")).to_have_value("Half done")
    assert violations(filling) == []

    paths = [f"/design/{key}/policy", address, f"/submissions/{key}/{id}", f"/design/{key}/delete"]
    assert faults_at_both_widths(page, paths) == {}
    page.get_by_label("Type the form’s title").fill("Water damage")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="No forms yet")).to_be_visible()
