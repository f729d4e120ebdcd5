"""A page that is sent only what has changed still shows, submits and tells its chat the right values."""

import pytest
from playwright.sync_api import expect

from support import eventually
from support.browser import ask, button, settle
from support.server import Server, assert_no_traceback
from support.tabs import list_submitted

NET = {"kind": "number", "name": "net", "label": "Net"}
GROSS = {"kind": "number", "name": "gross", "label": "Gross", "value": {"expr": "controls.net * globals.factor"}}
COLOUR = {"kind": "text", "name": "colour", "label": "Colour"}


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).blur()
    settle(page)


@pytest.fixture
def own_server(tmp_path):
    running = Server(tmp_path).start()
    yield running
    running.stop()
    assert_no_traceback(running.output)


def test_after_a_restart_a_lost_reply_and_a_second_tab_submit_stops_only_at_what_was_not_shown(visit, own_server):
    admin = own_server.client("admin")
    admin.ok("PUT", "/api/globals/factor", {"type": "number", "value": 2})
    form = admin.publish(NET, GROSS, COLOUR, access="public")
    page = visit(f"{own_server.url}/f/default/{form}")
    enter(page, "Net", "5")
    own_server.stop()
    own_server.start()
    enter(page, "Colour", "red")
    page.route("**/f/default/*", lambda route: (route.fetch(), route.abort()), times=1)
    enter(page, "Colour", "blue")
    enter(page, "Net", "8")
    expect(page.get_by_label("Gross")).to_have_value("16")
    enter(page, "Colour", "")
    expect(page.locator("#changes")).to_be_hidden()

    admin.ok("PUT", "/api/globals/factor", {"type": "number", "value": 3})
    page.context.new_page().goto(page.url)
    button(page, "Submit").click()
    expect(page.locator("#changes li")).to_have_text(["Gross: was 16, is now 24"])
    assert list_submitted(admin, form) == []
    button(page, "Submit").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert list_submitted(admin, form) == [{"net": 8, "gross": 24, "colour": None}]


def test_a_chat_that_cannot_get_the_values_that_were_just_typed_sends_nothing(visit, admin, member, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.publish(COLOUR, chat | {"instructions": "It is {{ controls.colour }}."})
    page = visit(f"/f/default/{form}", member)
    expect(page.get_by_text("how can I help")).to_be_visible()
    enter(page, "Colour", "mauve")
    page.route("**/f/default/*", lambda route: route.abort())
    ask(page)
    expect(page.locator("formside-chat").get_by_text("cannot be reached")).to_be_visible()
    page.unroute("**/f/default/*")
    ask(page)
    assert "It is mauve." in str(eventually(lambda: provider.requests and provider.body))
    assert len(provider.requests) == 1
