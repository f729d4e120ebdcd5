"""The card of proposed values, when a click comes twice or a request is cut off."""

import pytest
from playwright.sync_api import expect

from support.browser import ask, button, settle
from support.provider import calls
from support.sites import HostSite

CONTROLS = [
    {"kind": "checkbox", "name": "private", "label": "Private"},
    {"kind": "text", "name": "city", "label": "City", "visible": {"expr": "not controls.private"}},
]


def propose(page, provider):
    provider.will(calls("propose_values", values=[{"control": "city", "value": "Leeds", "quote": "Leeds"}]))
    ask(page, "I live in Leeds")
    expect(page.get_by_role("region", name="Conversation").get_by_text("Fine.")).to_be_visible()
    return page.get_by_role("group", name="Suggested values")


def lose_reply(route):
    route.fetch(headers=route.request.all_headers())
    route.abort()


@pytest.fixture
def page(visit, member, chat_form):
    return visit(f"/f/default/{chat_form(*CONTROLS, fill=['city'])}", member)


def test_a_second_click_where_accept_was_does_not_undo(page, provider):
    card = propose(page, provider)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    button(card, "Accept 1").hover()
    page.mouse.down()
    page.mouse.up()
    page.clock.run_for(300)
    expect(button(card, "Undo all")).to_be_visible()
    button(card, "Undo all").click(force=True)
    page.clock.resume()
    expect(button(card, "Undo all")).to_be_enabled()
    settle(page)
    expect(page.locator("#field-city")).to_have_value("Leeds")


@pytest.mark.parametrize("fail", [lose_reply, lambda route: route.abort()], ids=["reply", "request"])
def test_accept_can_be_tried_again_after_the_network_failed(page, provider, fail):
    card = propose(page, provider)
    page.locator("#field-city").fill("York")
    page.locator("#field-city").blur()
    settle(page)
    page.route("**/f/default/*", fail, times=1)
    button(card, "Accept 1").click()
    expect(button(page, "Try again")).to_be_visible()
    expect(card).not_to_contain_text("Accepted")
    button(page, "Try again").click()
    expect(page.locator("#field-city")).to_have_value("Leeds")
    expect(card.locator("del")).to_contain_text("York")


def test_the_card_says_why_a_hidden_control_was_not_filled(page, provider):
    card = propose(page, provider)
    page.get_by_label("Private").check()
    button(card, "Accept 1").click()
    expect(card).to_contain_text("it is hidden or read-only now")
    expect(card).not_to_contain_text("Accepted")


def test_another_site_gets_the_values_after_a_lost_reply(visit, server, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["city"]}
    with HostSite() as site:
        form = admin.publish(*CONTROLS, chat, allowedOrigins=[site.url], access="public")
        script = 'addEventListener("formside-proposal", ({ detail }) => (document.title = detail.values.city));'
        page = visit(
            site.page(server.url, f'<formside-chat form="{form}" control="copilot"></formside-chat>', script, False)
        )
        card = propose(page, provider)
        page.route("**/proposals", lose_reply, times=1)
        button(card, "Accept 1").click()
        button(page, "Try again").click()
        expect(page).to_have_title("Leeds")
