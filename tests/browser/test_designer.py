import json

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, Designer, HeldRequest, settle

CHAT = {"kind": "chat", "name": "copilot"}
NET = {"kind": "number", "name": "net", "label": "Net"}
GROSS = {"kind": "number", "name": "gross", "label": "Gross", "value": {"expr": "controls.net * 1.2"}}


def texts(*names):
    return [{"kind": "text", "name": name, "label": name.upper()} for name in names]


def drag(page, source, target, before_drop=lambda: None):
    source.hover()
    page.mouse.down()
    for offset in (8, 4, 6, 5):
        box = target.bounding_box()  # it shifts as room is made
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + offset, steps=8)
        page.wait_for_timeout(80)  # the library looks at the pointer on a timer
    before_drop()
    page.mouse.up()
    settle(page)


def test_controls_are_added_and_moved_by_dragging(design):
    designer = design(*texts("a", "b"), {"kind": "section", "name": "box"})
    page = designer.page
    drag(page, page.get_by_role("button", name="Add Date"), page.locator("#frame-b"))
    assert designer.order() == ["a", "date", "b", "box"]
    drag(page, page.locator("#select-a"), page.locator("#slot-box"))
    assert [each["name"] for each in designer.stored()["controls"][-1]["controls"]] == ["a"]
    expect(page.get_by_role("button", name="Add Date")).to_have_count(1)


def test_a_reply_that_comes_during_a_drag_waits_for_the_drop(design):
    designer = design(*texts("a", "b"), {"kind": "section", "name": "box"})
    page = designer.page
    designer.select("b")
    held = HeldRequest(page, "**/design/*")
    page.locator("#up-b").click()
    expect(page.locator("#save-state")).to_have_text("Saving…", use_inner_text=True)

    def let_reply_come():
        held.release()
        page.wait_for_timeout(300)

    drag(page, page.locator(".frame__grip"), page.locator("#slot-box"), let_reply_come)
    assert designer.order() == ["a", "box", "b"]
    assert [each["name"] for each in designer.stored()["controls"][-1]["controls"]] == ["b"]


def test_the_menu_under_more_closes_when_it_is_used_or_left(design):
    designer = design()
    page, more, menu = designer.page, designer.page.locator("#tab-more"), designer.page.locator("#more-parts > div")
    for keys in (["Tab", "Escape"], ["Shift+Tab"], ["Tab", "Enter"]):
        more.press("Enter")
        expect(menu).to_be_visible()
        for key in keys:
            page.keyboard.press(key)
        expect(menu).to_be_hidden()
    expect(more).to_be_focused()
    expect(more).to_have_text("Review")
    more.click()
    page.get_by_role("heading", level=1).click()
    expect(menu).to_be_hidden()


def test_the_keyboard_moves_copies_and_deletes_and_says_so(design):
    designer = design(*texts("a", "b", "c"))
    page = designer.page
    page.locator("#select-a").focus()
    for _ in range(2):
        page.keyboard.press("Alt+ArrowDown")
        settle(page)
    expect(page.locator("#announcer")).to_have_text("Moved: A, position 3 of 3 in A form")
    expect(page.locator("#select-a")).to_be_focused()
    page.keyboard.press("Control+d")
    settle(page)
    assert designer.order() == ["b", "c", "a", "a2"]
    page.keyboard.press("Delete")
    settle(page)
    assert designer.order() == ["b", "c", "a"]


def test_delete_straight_after_duplicate_removes_the_copy(design):
    designer = design(*texts("a", "b"))
    page = designer.page
    held = HeldRequest(page, "**/design/*")
    page.locator("#select-a").focus()
    for key in ("Control+d", "Control+d", "Delete"):
        page.keyboard.press(key)
    held.release()
    settle(page)
    assert designer.order() == ["a", "a2", "b"]


def test_the_focus_keeps_its_place_through_delete_undo_and_redo(design):
    designer = design(*texts("a", "b", "c"))
    page = designer.page
    page.locator("#select-b").focus()
    steps = [("Delete", "c"), ("Control+z", "b"), ("Control+y", "c"), ("Control+d", "c2"), ("Control+z", "c")]
    for key, focused in (*steps, ("Delete", "a"), ("Delete", "form")):
        page.keyboard.press(key)
        settle(page)
        expect(page.locator(f"#select-{focused}")).to_be_focused()


def test_undo_and_redo_survive_a_reload_and_leave_a_text_box_its_own_undo(design):
    designer = design()
    page = designer.page
    designer.add("Text")
    designer.add("Date")
    page.get_by_label("Help text", exact=True).press_sequentially("Soon")
    settle(page)
    for _ in "Soon":
        page.keyboard.press("Control+z")
    settle(page)
    expect(page.get_by_label("Help text", exact=True)).to_have_value("")
    assert designer.order() == ["text", "date"]
    page.reload()
    for _ in range(2):
        page.keyboard.press("Control+z")
        settle(page)
    assert designer.order() == ["text"]
    page.reload()
    designer.press("Redo")
    assert designer.order() == ["text", "date"]


def test_faulty_text_stays_marked_unsaved_while_the_rest_is_saved(design):
    designer = design(CHAT)
    page = designer.page
    designer.select("copilot")
    designer.set(Instructions="Help {{ variables.nobody }}", Header_label="Helper")
    expect(page.get_by_label("Instructions", exact=True)).to_have_value("Help {{ variables.nobody }}")
    expect(designer.panel.get_by_role("alert")).to_contain_text("Unsaved There is no “variables.nobody”.")
    expect(page.locator("#save-state")).to_have_text("Unsaved", use_inner_text=True)
    [stored] = designer.stored()["controls"]
    assert (stored["instructions"], stored["header"]) == (None, "Helper")

    page.once("dialog", lambda dialog: dialog.dismiss())
    designer.press("Variables")
    designer.set(Instructions="Help {{ user.name }}")
    expect(page.locator("#save-state")).to_have_text("Saved", use_inner_text=True)


def test_two_tabs_never_overwrite_each_other(design, visit, admin):
    first = design(*texts("a"))
    second = Designer(visit(f"/design/{first.key}", admin))
    first.set(Title="First")
    second.set(Title="Second")
    expect(second.page.get_by_text("changed in another tab")).to_be_visible()
    expect(second.panel.get_by_label("Title")).to_have_value("Second")
    assert first.stored()["title"] == "First"


def test_an_expression_is_completed_and_tried_as_it_is_typed(design):
    designer = design(NET, NET | {"name": "gross", "label": "Gross"})
    page = designer.page
    designer.select("gross")
    designer.press("Rules")
    for typed, offered in (("rou", "round"), ("ne", "Net")):
        page.get_by_label("Calculated value", exact=True).press_sequentially(typed)
        expect(page.locator("#picker [aria-selected=true]")).to_contain_text(offered)
        page.keyboard.press("Enter")
    page.keyboard.type(" * 1.2)")
    settle(page)
    assert designer.stored()["controls"][1]["value"] == {"expr": "round(controls.net * 1.2)"}
    page.get_by_text("Sample values", exact=True).click()
    designer.set(page.locator("#inspector"), Net="10")
    expect(designer.panel.locator("output")).to_have_text("12")


def test_a_rename_rewrites_uses_and_a_used_control_is_not_deleted(design):
    designer = design(NET, GROSS)
    designer.select("net")
    designer.panel.get_by_label("Name").press("End")
    designer.page.keyboard.type("_amount", delay=120)
    settle(designer.page)
    assert designer.stored()["controls"][1]["value"] == {"expr": "controls.net_amount * 1.2"}
    designer.press("Delete")
    expect(designer.page.locator("#toast")).to_contain_text("used in: Gross (Calculated value)")


def test_the_picker_offers_only_what_fits_and_publishing_links_to_what_is_missing(design):
    designer = design(NET, CHAT, variables=[{"name": "which", "default": "builtin"}])
    page = designer.page
    designer.select("copilot")
    designer.set(Use_seed=True)
    designer.press("Pick a value for Seed")
    expect(page.locator("#picker [data-insert^=controls], #picker [data-insert^=variables]")).to_have_text(
        ["Netcontrols.net"]
    )
    page.keyboard.press("Escape")
    designer.pick("Provider", "which")
    designer.select("net")
    designer.press("Publish")
    designer.press("copilot · Model")
    expect(designer.panel.get_by_label("Model", exact=True)).to_be_focused()
    designer.set(Model="default", **{"Built-in": True})
    designer.press("Publish")
    expect(page.get_by_text("Version 1 is published.")).to_be_visible()
    designer.pick("Provider", "Use a fixed value")
    assert designer.stored()["controls"][1]["provider"] == "builtin"


def test_the_inspector_shows_exactly_what_the_preview_sends(design, admin, provider):
    chat = CHAT | {
        "provider": admin.add_provider(provider),
        "instructions": "Net is {{ controls.net }}.",
        "useSeed": True,
    }
    designer = design(NET, chat)
    page = designer.page
    designer.select("copilot")
    page.get_by_text("Sample values", exact=True).click()
    designer.set(page.locator("#inspector"), Net="12.5", Sample_prompt="Why?")
    page.reload()
    expect(page.get_by_label("Sample prompt")).to_have_value("Why?")
    designer.press("Request inspector")
    expect(page.locator("#meter")).to_have_count(0)
    designer.press("JSON")
    shown = json.loads(page.locator("#request-json").text_content())
    page.get_by_role("link", name="Preview").click()
    page.get_by_label("Net").fill("12.5")
    page.get_by_label("Message").fill("Why?")
    page.keyboard.press("Enter")
    expect(page.locator("formside-chat").get_by_role("status").filter(has_text="Fine.")).to_be_attached()
    assert provider.body == shown
    assert provider.system.startswith("Net is 12.5.")


def test_a_version_is_viewed_restored_and_withdrawn(design, member):
    designer = design(*texts("a"))
    page = designer.page
    designer.press("Publish")
    designer.add("Date")
    designer.press("Versions")
    designer.press("View")
    assert designer.order() == ["a"]
    expect(designer.panel.get_by_label("Title")).to_be_disabled()
    designer.press("Restore as draft")
    assert [each["name"] for each in designer.stored()["controls"]] == ["a"]
    designer.press("Versions")
    page.once("dialog", lambda dialog: dialog.accept())
    designer.press("Withdraw")
    assert member.get(f"/f/default/{designer.key}").json()["code"] == "form_withdrawn"


def test_a_form_is_exported_imported_duplicated_and_made_from_a_template(design):
    designer = design(NET, GROSS)
    page = designer.page
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    page.get_by_role("button", name="Duplicate").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Copy of A form")
    page.goto("/new-form")
    page.get_by_label("Or import").set_input_files(download.value.path())
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#frame-gross")).to_contain_text("net × 1.2")
    page.goto("/new-form")
    page.get_by_label("Title").fill("Mine")
    page.get_by_label("Expense claim").check()
    page.get_by_role("button", name="Create the form").click()
    designer.press("Outline")
    designer.press("Quantity")
    expect(designer.panel.get_by_label("Name")).to_have_value("quantity")


def test_clearing_one_setting_leaves_the_others_and_an_expression_stays_one(design):
    rules = {"validation": {"expr": "true"}, "validationMessage": "No", "min": {"expr": "controls.net"}}
    designer = design(NET, NET | {"name": "other", **rules})
    designer.select("other")
    for typed in ("", "controls.net + 1"):
        designer.set(Minimum=typed)
    designer.press("Rules")
    for typed in ("", "1 < 2"):
        designer.set(Valid_when=typed)
    stored = designer.stored()["controls"][1]
    assert (stored["min"], stored["validationMessage"]) == ({"expr": "controls.net + 1"}, "No")


def test_a_text_that_is_switched_off_and_on_again_comes_back(design):
    written = {"responseProfile": {"expr": "user.name"}, "welcome": "Hi {{ user.name }}", "inputHelp": "Ask away"}
    designer = design(CHAT | written, NET)
    designer.select("copilot")
    designer.set(Use_response_profile=False, Override_default_message=False, Header_label="Helper")
    assert [designer.stored()["controls"][0][key] for key in written] == [None, None, None]
    designer.press("Move down")
    designer.page.reload()
    designer.set(Use_response_profile=True, Override_default_message=True)
    assert designer.stored()["controls"][1].items() >= (written | {"header": "Helper"}).items()
    expect(designer.panel.get_by_label("Input help text", exact=True)).to_have_value("Ask away")


def test_on_a_phone_a_selected_control_and_its_panel_are_both_in_view(visit, admin):
    designer = Designer(visit(f"/design/{admin.draft(*texts(*'abcdefgh'))}", admin, viewport=PHONE))
    designer.select("c")
    expect(designer.panel.get_by_label("Label", exact=True)).to_be_in_viewport()
    frame, panel = designer.page.locator("#select-c").bounding_box(), designer.panel.bounding_box()
    assert 0 <= frame["y"] <= panel["y"] - frame["height"] + 1


@pytest.mark.parametrize("is_on_its_way", [False, True])
def test_a_button_pressed_straight_after_a_rename_finds_its_control(design, is_on_its_way):
    designer, held = design(NET), []
    designer.select("net")
    if is_on_its_way:
        designer.page.route("**/design/*", lambda route: held.append(route), times=1)
    designer.panel.get_by_label("Name").fill("sum")
    while is_on_its_way and not held:
        designer.page.wait_for_timeout(20)
    designer.page.get_by_role("button", name="Duplicate", exact=True).click()
    for route in held:
        route.continue_()
    settle(designer.page)
    assert designer.order() == ["sum", "sum2"]


def test_the_review_tab_adds_one_step_for_a_double_click_and_blames_nobody_for_a_lost_answer(design):
    designer = design({"kind": "text", "name": "cause"})
    page = designer.page
    designer.page.locator("#tab-more").click()
    designer.press("Review")
    page.get_by_role("button", name="Add a step").dblclick()
    settle(page)
    assert len(designer.stored()["review"]) == 1

    page.route("**/design/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.locator("#review-step-0").get_by_label("Title").fill("Claims desk")
    expect(page.locator("#conflict")).to_contain_text("The connection broke")
    expect(page.locator("#save-state")).to_have_text("Unsaved", use_inner_text=True)
    page.get_by_role("link", name="Reload").click()
    designer.page.locator("#tab-more").click()
    designer.press("Review")
    expect(page.locator("#review-step-0").get_by_label("Title")).to_have_value("Claims desk")
