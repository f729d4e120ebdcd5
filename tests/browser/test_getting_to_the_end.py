import io

from PIL import Image
from playwright.sync_api import expect

from support.browser import PHONE, button, overflows, violations
from support.tabs import list_submitted

NOTE = {"kind": "text", "name": "note", "label": "Note"}


def test_a_visitor_begins_on_one_device_and_checks_and_proves_work_on_another(visit, admin):
    scan, picture = {"kind": "capture", "name": "scan", "label": "Scan"}, io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(picture, "PNG")
    form = admin.publish(
        NOTE | {"prefill": True}, scan, access="public", finishLater=True, checkAnswers=True, proofOfWork=True
    )
    first = visit(f"/f/default/{form}?note=Linked")
    first.locator("[type=file]").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    )
    button(first, "Finish later").click()
    expect(first.get_by_role("region", name="Your entries are saved")).to_be_focused()
    assert violations(first) == []

    page = visit(first.get_by_label("Your private link").input_value(), viewport=PHONE)
    assert "/resume/" not in page.url
    button(page, "Continue").click()
    expect(page.get_by_role("heading", name="Check your answers")).to_be_focused()
    expect(page.locator(".answers img")).to_be_visible()
    assert violations(page) == []
    assert not overflows(page)
    page.go_back()
    button(page, "Continue").click()
    button(page, "Change Note").click()
    expect(page.get_by_role("textbox", name="Note")).to_be_focused()
    page.keyboard.type("Changed")
    page.keyboard.press("Enter")
    button(page, "Submit").dblclick()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible(timeout=30_000)
    assert [each["note"] for each in list_submitted(admin, form)] == ["Changed"]


def test_typing_goes_on_through_a_dropped_connection_and_a_lost_answer_submits_once(visit, admin):
    form = admin.publish(NOTE, access="public")
    page = visit(f"/f/default/{form}")
    note, notice, kept = page.get_by_label("Note"), page.locator("#offline"), page.get_by_text("Your entries are kept")
    page.context.set_offline(True)
    note.press_sequentially("In a ")
    expect(notice).to_contain_text("not saved yet")
    expect(kept).to_be_hidden()
    note.press_sequentially("tunnel")
    page.route("**/f/**", lambda route: route.fulfill(body="<h1>Sign in to this network</h1>"))
    with page.expect_response("**/f/**"):
        page.context.set_offline(False)
    expect(notice).to_be_visible()
    page.unroute("**/f/**")
    expect(kept).to_be_visible(timeout=15_000)
    page.reload()
    expect(note).to_have_value("In a tunnel")

    page.route("**/f/**", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Submit").click()
    expect(notice).to_contain_text("may need pressing again")
    button(page, "See the receipt").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert list_submitted(admin, form) == [{"note": "In a tunnel"}]


def test_entries_are_said_to_be_kept_after_a_refused_button_but_not_after_refused_typing(visit, admin):
    page = visit(f"/f/default/{admin.publish(NOTE, access='public', finishLater=True)}")
    kept = page.get_by_text("Your entries are kept")
    page.route("**/f/**", lambda route: route.fulfill(status=429, json={"code": "rate_limited", "detail": "Not now."}))
    button(page, "Finish later").click()
    expect(page.get_by_text("Not now.").first).to_be_visible()
    expect(kept).to_be_visible()
    page.get_by_label("Note").fill("Unsaved")
    expect(kept).to_be_hidden()
