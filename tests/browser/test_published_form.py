import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from support import eventually
from support.browser import PHONE, HeldRequest, button, overflows, settle, violations

NET = {"kind": "number", "name": "net", "label": "Net"}
GROSS = {"kind": "number", "name": "gross", "label": "Gross", "value": {"expr": "controls.net * 2"}}
COLOUR = {"kind": "text", "name": "colour", "label": "Colour"}
NO_PICTURE = {"name": "a.png", "mimeType": "image/png", "buffer": b"not a picture"}


def note(number):
    return {"kind": "content", "name": f"note{number}", "text": f"Note {number}"}


@pytest.fixture
def fill(visit, admin, member):
    """Publishes a form and opens it. The page's `stored` gives the values of its submissions."""

    def fill(*controls, browser=None, **definition):
        key = admin.publish(*controls, **definition)
        page = visit(f"/f/default/{key}", None if definition.get("access") else member, **browser or {})
        page.key = key
        page.stored = lambda: [
            each["values"]["controls"] for each in admin.ok("GET", f"/api/forms/{key}/submissions")["items"]
        ]
        return page

    return fill


def submit(page):
    page.get_by_role("button", name="Submit").dblclick()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    [values] = page.stored()
    return values


def test_an_answer_never_takes_text_typed_while_it_was_under_way(fill):
    page = fill(NET, COLOUR, GROSS)
    held = HeldRequest(page, "**/f/default/*")
    page.get_by_label("Net").press_sequentially("1")
    held.wait()
    for key in ("2", "Tab", *"bue", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    held.release()
    expect(page.get_by_label("Gross")).to_have_value("24")
    page.keyboard.type("l")
    assert submit(page) == {"net": 12, "colour": "blue", "gross": 24}


def test_rules_follow_the_typing_and_a_reload_keeps_it(fill):
    page = fill(NET, COLOUR | {"visible": {"expr": "controls.net > 10"}})
    expect(page.get_by_label("Colour")).to_have_count(0)
    page.get_by_label("Net").press_sequentially("11")
    page.get_by_label("Colour").fill("red")
    page.reload()  # before the pause in typing has sent it
    expect(page.get_by_label("Colour")).to_have_value("red")
    page.get_by_label("Net").fill("1")
    assert submit(page) == {"net": 1, "colour": None}


def test_typing_while_offline_is_saved_later(fill):
    page = fill(NET, GROSS)
    page.clock.install()
    page.context.set_offline(True)
    page.get_by_label("Net").fill("4")
    expect(page.locator("#offline")).to_contain_text("not saved yet")
    page.context.set_offline(False)
    page.clock.fast_forward(3000)
    expect(page.get_by_label("Gross")).to_have_value("8")


def test_a_decimal_comma_is_understood_and_ambiguous_text_stays(fill):
    page = fill(NET, GROSS, browser={"locale": "de-DE"})
    page.get_by_label("Net").fill("1.234")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_label("Net")).to_have_accessible_description("Write either 1234 or 1,234.")
    expect(page.get_by_label("Net")).to_have_value("1.234")
    page.get_by_label("Net").fill("7,25")
    expect(page.get_by_label("Gross")).to_have_value("14,50")
    assert submit(page)["net"] == 7.25


def test_a_date_is_never_half_taken_and_is_the_same_day_in_every_time_zone(fill, visit, admin):
    west = {"timezone_id": "America/Denver", "locale": "en-GB"}
    page = fill({"kind": "date", "name": "due", "label": "Due"}, browser=west)
    page.get_by_label("Due").press_sequentially("03")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#error-summary")).to_contain_text("Due")
    page.get_by_label("Due").fill("2031-03-09")
    assert submit(page) == {"due": "2031-03-09"}
    office = visit(f"/submissions/{page.key}", admin, **west)
    expect(office.get_by_role("cell", name="9 March 2031")).to_be_visible()
    office.locator("tbody a").click()
    expect(office.locator("dd")).to_have_text("9 March 2031")


def test_removing_the_first_row_leaves_the_second(fill):
    fruit = {"kind": "dropdown", "name": "fruit", "label": "Fruit", "options": ["pear", "plum"]}
    page = fill({"kind": "repeat", "name": "basket", "controls": [fruit]})
    page.get_by_role("button", name="Add a row").click()
    for row, value in enumerate(["pear", "plum"]):
        page.get_by_label("Fruit").nth(row).select_option(value)
    page.get_by_role("button", name="Remove row 1").click()
    expect(page.get_by_label("Fruit")).to_have_count(1)
    expect(page.get_by_label("Fruit")).to_have_value("plum")
    assert submit(page) == {"basket": [{"fruit": "plum"}]}


def test_text_is_kept_when_another_page_is_clicked_with_the_caret_still_in_it(fill):
    page = fill(
        *(
            {"kind": "page", "name": f"p{n}", "label": f"Part {n}", "controls": [COLOUR if n == 1 else note(n)]}
            for n in (1, 2, 3)
        )
    )
    page.clock.install(time=0)
    page.clock.pause_at(60)  # so that no pause in the typing sends it first
    page.get_by_label("Colour").press_sequentially("blue")
    page.get_by_role("button", name="Part 3").click()
    page.clock.resume()
    assert submit(page) == {"colour": "blue"}


def test_ticks_can_be_set_and_cleared(fill):
    options = {"options": ["a", "b"]}
    page = fill(
        {"kind": "checkbox", "name": "agree", "label": "Agree", "default": True},
        {"kind": "checklist", "name": "many", "label": "Many", "default": ["a"], **options},
        {"kind": "radio", "name": "one", "label": "One", "default": "a", **options},
    )
    page.get_by_label("Agree").uncheck()
    page.get_by_role("checkbox", name="a", exact=True).uncheck()
    page.get_by_role("radio", name="b").check()
    assert submit(page) == {"agree": False, "many": None, "one": "b"}


def test_a_visitor_uploads_signs_and_has_entries_of_their_own(fill, visit):
    page = fill(
        COLOUR,
        {"kind": "capture", "name": "scan", "label": "Scan"},
        {"kind": "signature", "name": "sign"},
        access="public",
    )
    page.get_by_label("Colour").fill("mine")
    page.get_by_label("Drop a file").set_input_files(NO_PICTURE)
    expect(page.get_by_role("group", name="Scan")).to_contain_text("Upload a PDF")
    Image.new("RGB", (30, 20)).save(picture := io.BytesIO(), "PNG")
    page.get_by_label("Drop a file").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    )
    expect(page.get_by_role("button", name="a.png").locator("img")).to_have_js_property("naturalWidth", 30)
    expect(visit(page.url).get_by_label("Colour")).to_have_value("")
    page.reload()
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 20, "y": 20})
    values = submit(page)
    assert (values["colour"], bool(values["scan"]), bool(values["sign"])) == ("mine", True, True)


def test_a_half_filled_form_keeps_its_version_until_it_is_started_again(fill, admin):
    page = fill(COLOUR)
    page.get_by_label("Colour").fill("red")
    settle(page)
    admin.ok("PUT", f"/api/forms/{page.key}", {"title": "Second", "controls": [NET]})
    admin.ok("POST", f"/api/forms/{page.key}/publish")
    page.reload()
    expect(page.get_by_label("Colour")).to_have_value("red")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start again").click()
    expect(page.get_by_label("Net")).to_be_visible()


def test_actions_talk_to_the_chat_and_follow_its_events(fill, admin, provider):
    page = fill(
        COLOUR,
        {"kind": "text", "name": "asked", "label": "Question so far"},
        {"kind": "button", "name": "ask", "label": "Ask"},
        {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)},
        actions=[
            {
                "on": "click",
                "control": "ask",
                "do": "send",
                "target": "controls.copilot",
                "value": "Is {{ controls.colour }} nice?",
            },
            {
                "on": "response",
                "control": "copilot",
                "do": "set",
                "target": "controls.colour",
                "value": "{{ controls.copilot.response }}",
            },
            {
                "on": "prompt",
                "control": "copilot",
                "do": "set",
                "target": "controls.asked",
                "value": {"expr": "controls.copilot.prompt"},
            },
            {"on": "reset", "control": "copilot", "do": "set", "target": "controls.colour", "value": "cleared"},
        ],
    )
    page.get_by_label("Colour").fill("teal")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_label("Colour")).to_have_value("Fine.")
    expect(page.get_by_label("Question so far")).to_have_value("Is teal nice?")
    page.get_by_role("button", name="Prompt").click()
    expect(page.locator("formside-chat pre")).to_have_text("Is teal nice?")
    page.get_by_role("button", name="New chat").click()
    expect(page.get_by_label("Colour")).to_have_value("cleared")


def test_enter_submits_without_a_second_request(fill):
    page, statuses = fill(COLOUR), []
    page.on("response", lambda response: statuses.append(response.status))
    page.get_by_label("Colour").press_sequentially("red")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Fill in another").click()
    expect(page.get_by_label("Colour")).to_have_value("")
    assert (page.stored(), 409 in statuses) == ([{"colour": "red"}], False)


def test_submitting_does_not_skip_a_page_that_the_last_answer_reveals(fill):
    more = {"kind": "page", "name": "more", "visible": {"expr": "controls.net > 1"}, "controls": [COLOUR]}
    page = fill({"kind": "page", "name": "first", "controls": [NET]}, more)
    page.get_by_label("Net").press_sequentially("2\n")
    expect(page.get_by_text("Step 2 of 2")).to_be_visible()
    assert page.stored() == []


def test_an_answer_that_ends_while_the_user_is_away_still_runs_its_actions(fill, admin, provider):
    copy = {"do": "set", "target": "controls.colour", "value": "{{ controls.copilot.response }}"}
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True}
    page, gate = fill(COLOUR, chat, actions=[{"on": "response", "control": "copilot", **copy}]), provider.will_pause()
    page.get_by_label("Message").press_sequentially("Hi\n")
    expect(page.get_by_text("Half")).to_be_visible()
    page.goto("/")
    gate.set()
    eventually(lambda: admin.ok("GET", "/api/audit", params={"form": page.key, "kind": "response"})["items"])
    page.goto(f"/f/default/{page.key}")
    expect(page.get_by_label("Colour")).to_have_value("Half and the rest")


def test_a_click_on_submit_that_also_leaves_a_field_stops_at_a_value_changed_in_another_tab(fill):
    page = fill(NET, COLOUR, {"kind": "radio", "name": "size", "label": "Size", "options": ["S", "M"], "default": "S"})
    page.get_by_label("Net").fill("100")
    page.get_by_label("Net").blur()
    settle(page)
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Net").fill("9999")
    settle(other)
    page.clock.install(time=0)
    page.clock.pause_at(60)  # so that no pause in the typing sends it first
    page.get_by_label("Colour").fill("אדום, red")
    button(page, "Submit").dblclick()
    page.clock.resume()
    expect(page.locator("#changes")).to_be_focused()
    expect(page.locator("#changes")).to_contain_text("was 100, is now 9999")
    page.set_viewport_size(PHONE)
    assert (page.stored(), violations(page), overflows(page)) == ([], [], False)
    assert page.get_by_label("Colour").evaluate("box => box.matches(':dir(rtl)')")
    button(page, "Clear the choice").click()
    expect(page.get_by_role("radio", name="S")).not_to_be_checked()
    assert submit(page) == {"net": 9999, "colour": "אדום, red", "size": None}


@pytest.mark.parametrize("unsaved", ["signature", "upload"])
def test_leaving_with_a_signature_or_a_file_that_is_not_stored_yet_asks_first(fill, unsaved):
    page = fill({"kind": "capture", "name": "scan"}, {"kind": "signature", "name": "sign"})
    if unsaved == "signature":
        page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 20, "y": 20})
    else:
        page.route("**/api/documents?*", lambda _route: None)
        page.get_by_role("heading").click()  # a browser asks only once the page has been used
        page.get_by_label("Drop a file").set_input_files(NO_PICTURE)
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_a_failed_upload_stays_and_stops_the_submit_until_it_is_dealt_with(fill):
    first = {"kind": "page", "name": "first", "controls": [{"kind": "capture", "name": "scan"}, NET, GROSS]}
    page = fill(first, {"kind": "page", "name": "second", "label": "Second", "controls": [COLOUR]})
    page.get_by_label("Drop a file").set_input_files(NO_PICTURE)
    expect(page.get_by_text("Upload a PDF")).to_be_visible()
    page.get_by_label("Net").fill("2")
    expect(page.get_by_label("Gross")).to_have_value("4")
    expect(page.get_by_text("Upload a PDF")).to_be_visible()
    page.get_by_role("button", name="Second").click()
    button(page, "Submit").click()
    expect(button(page, "Go on without it")).to_be_focused()
    page.keyboard.press("Enter")
    button(page, "Continue").click()
    assert submit(page)["scan"] is None


def test_a_date_follows_its_default_after_a_visit_and_a_half_typed_one_can_be_cleared(fill):
    start, end, other = ({"kind": "date", "name": name.lower(), "label": name} for name in ("Start", "End", "Other"))
    page = fill(start, end | {"default": {"expr": "addDays(controls.start, 7)"}}, other)
    page.get_by_label("Start").fill("2031-03-01")
    expect(page.get_by_label("End")).to_have_value("2031-03-08")
    page.get_by_label("End").focus()
    page.get_by_label("Other").press_sequentially("1")
    page.get_by_label("Start").fill("2031-04-01")
    expect(page.get_by_label("End")).to_have_value("2031-04-08")
    expect(page.get_by_label("Other")).to_have_accessible_description("Finish this date, or clear it.")
    assert page.get_by_label("Other").evaluate("date => date.validity.badInput")
    page.get_by_label("Other").press("Backspace")
    page.get_by_label("End").press("Backspace")
    button(page, "Submit").click()
    expect(page.locator("#error-summary li")).to_have_text(["End: Finish this date, or clear it."])
    page.get_by_label("End").press_sequentially("05")  # its month: the day and the year have stayed
    assert submit(page) == {"start": "2031-04-01", "end": "2031-05-08", "other": None}


def test_the_browsers_back_and_forward_go_through_the_steps(fill):
    page = fill(*({"kind": "page", "name": f"p{number}", "controls": [note(number)]} for number in (1, 2, 3)))
    for step in (2, 3):
        button(page, "Continue").click()
        expect(page.get_by_text(f"Note {step}")).to_be_visible()
    for go, step in ((page.go_back, 2), (page.go_back, 1), (page.go_forward, 2)):
        go()
        expect(page.get_by_text(f"Note {step}")).to_be_visible()
