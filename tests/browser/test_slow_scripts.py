"""Pages that are used before their scripts have loaded."""

import io
from contextlib import contextmanager

import pytest
from PIL import Image
from playwright.sync_api import expect

from support.browser import HeldRequest, button, settle
from support.review import Claims


@contextmanager
def before_the_scripts(page):
    held = HeldRequest(page, "**/main.js")
    page.reload(wait_until="commit")
    held.wait()
    yield
    held.release()


@pytest.fixture
def claim(visit, admin, member):
    key = admin.publish(
        {"kind": "number", "name": "net", "label": "Net", "decimals": 2},
        {"kind": "checkbox", "name": "done", "label": "Done"},
        {"kind": "capture", "name": "scan", "label": "Scan"},
    )
    page = visit(f"/f/default/{key}", member)
    page.submissions = f"/api/forms/{key}/submissions"
    return page


def fill_in(page):
    Image.new("L", (40, 40)).save(picture := io.BytesIO(), "PNG")
    file = {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_label("Done").check()
    page.get_by_label("Net").press_sequentially("39")


def read_submitted(page, admin):
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    [values] = (each["values"]["controls"] for each in admin.ok("GET", page.submissions)["items"])
    return values["net"], values["done"], values["scan"][:4]


def test_a_form_is_filled_in_and_submitted(claim, admin):
    with before_the_scripts(claim):
        fill_in(claim)
        button(claim, "Submit").dblclick()
    assert read_submitted(claim, admin) == (39, True, "doc_")


def test_whoever_types_on_after_pressing_submit_can_finish(claim, admin):
    with before_the_scripts(claim):
        button(claim, "Submit").press("Enter")
        fill_in(claim)
    expect(claim.get_by_text("a.png")).to_be_visible()
    claim.keyboard.type("9")
    button(claim, "Submit").click()
    assert read_submitted(claim, admin) == (399, True, "doc_")


def test_the_designer_adds_a_control_once_however_often_it_was_pressed(design):
    designer = design()
    with before_the_scripts(designer.page):
        button(designer.page, "Add Page").dblclick()
    settle(designer.page)
    assert designer.order() == ["page"]


def press(target, click_count=1):
    """Click without waiting for the page to load."""
    target.hover()
    target.page.mouse.down(click_count=click_count)
    target.page.mouse.up(click_count=click_count)


@pytest.mark.parametrize("reason", ["second click", "gone on"])
def test_a_decision_that_is_not_meant_is_not_made(visit, server, reason):
    claims = Claims(server)
    sent = claims.submit()
    page = visit("/inbox", claims.handler)
    page.locator(".entry").click()
    with before_the_scripts(page):
        if reason == "second click":  # of a double click that decided the submission before
            press(button(page, "Approve"), click_count=2)
        else:
            press(button(page, "Approve"))
            press(page.get_by_label("Comment"))
    settle(page)
    page.get_by_label("Comment").fill("Not covered")
    button(page, "Reject").click()
    expect(page.locator("#decided")).to_have_text(f"You rejected {sent['reference']}.")


def test_a_search_works_after_the_loading_was_stopped(visit, server):
    page = visit("/inbox", Claims(server).handler)
    page.route("**/main.js", lambda _route: None, times=1)
    page.reload(wait_until="commit")
    page.get_by_role("searchbox").fill("flood")
    page.evaluate("stop()")
    expect(page.locator("[data-starting]")).to_have_count(0)
    page.keyboard.press("Enter")
    page.wait_for_url("**q=flood*")


def test_what_needs_confirming_is_still_asked_about(visit, server):
    owner = server.client("member")
    page = visit("/account", owner)
    with page.expect_event("dialog") as asked, before_the_scripts(page):
        page.get_by_role("button", name="Revoke").focus()
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.keyboard.press("Enter")
    assert asked.value.message.startswith("Revoke Tests?")
    assert owner.get("/api/preferences").status_code == 200


def test_an_editor_warns_before_it_is_left_with_what_was_typed(visit, admin, provider):
    page = visit(f"/admin/providers/{admin.add_provider(provider)}", admin)
    with before_the_scripts(page):
        page.get_by_label("Standard model").press_sequentially("other")
    page.wait_for_load_state()
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_event("dialog") as asked:
        page.reload()
    assert asked.value.type == "beforeunload"
