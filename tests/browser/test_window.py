"""The chat window shows what happens, and loses nothing that its user gave it."""

import re

import pytest
from playwright.sync_api import expect

from support import eventually
from support.browser import ask, button, violations
from support.provider import DONE, call, calls, finish, says
from support.server import unique
from support.versions import republish


@pytest.fixture
def embed(visit, server, site, admin, provider):
    """Publishes a public form, and opens a page that has an element for each set of attributes."""

    def embed(*elements, script="", **settings):
        chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider, visionModel="eyes")}
        embed.form = admin.publish(chat | settings, access="public", allowedOrigins=[site.url])
        tag = '<formside-chat form="{}" control="copilot" {}></formside-chat>'
        body = "".join(tag.format(embed.form, attributes) for attributes in elements or [""])
        return visit(site.page(server.url, body, script))

    return embed


def answers(page):
    return page.locator(".assistant > .text")


def click_twice(page, target, between):
    """As a double click does, at one place. The page's clock is ignored, since a test may be slow."""
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { get: () => 0 })")
    box = target.bounding_box()
    page.mouse.click(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    between()
    page.mouse.click(x, y)


def test_the_first_message_goes_to_the_latest_version_and_a_later_one_offers_it(embed, admin, provider):
    page = embed(instructions="One")
    expect(page.get_by_text("how can I help")).to_be_visible()
    republish(admin, embed.form, copilot={"instructions": "Two"})
    assert page.locator("formside-chat").evaluate("chat => chat.send('Hello?')")
    expect(page.get_by_role("status")).to_have_text("Fine.")
    expect(button(page, "Start a new chat")).to_be_hidden()

    republish(admin, embed.form, copilot={"instructions": "Three", "audit": True})
    page.get_by_label("Message").fill("And now?")
    expect(page.get_by_text("This conversation is being audited")).to_be_visible()
    page.keyboard.press("Enter")
    expect(answers(page)).to_have_text(["Fine."] * 2)
    assert violations(page) == []
    button(page, "Start a new chat").click()
    expect(answers(page)).to_have_count(0)
    ask(page)
    expect(answers(page)).to_have_text("Fine.")
    assert [request.body["messages"][0]["content"].split()[0] for request in provider.requests] == [
        "Two",
        "Two",
        "Three",
    ]


def test_a_message_that_was_written_before_auditing_began_waits_for_the_notice(embed, admin, provider):
    page = embed()
    expect(page.get_by_text("how can I help")).to_be_visible()
    with page.expect_response("**/opening"):
        page.get_by_label("Message").fill("Off the record")
    republish(admin, embed.form, copilot={"audit": True})
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your message has not been sent yet.")
    expect(page.get_by_text("This conversation is being audited")).to_be_visible()
    assert provider.requests == []
    button(page, "Try again").click()
    expect(page.locator(".user > .text")).to_have_text("Off the record")


def test_a_double_click_on_send_does_not_stop_the_answer(embed, provider):
    page, gate = embed('display="inline"'), provider.will_pause()
    page.get_by_label("Message").fill("Hello?")
    with page.expect_request("**/messages"):
        click_twice(page, button(page, "Send"), lambda: expect(button(page, "Stop")).to_be_visible())
    gate.set()
    expect(page.get_by_role("status")).to_have_text("Half and the rest")


def test_a_double_click_allows_one_call_and_a_stopped_call_may_have_run(visit, member, tool_form, provider):
    page = visit(f"/f/default/{tool_form()}", member)
    provider.will([call("refund", {"order": 1}), call("refund", {"order": 2}, 1), finish("tool_calls"), DONE])
    provider.will(calls("stall"))
    ask(page)
    allow = button(page, "Allow once")
    expect(allow).to_have_count(2)
    allow.first.scroll_into_view_if_needed()
    decisions = []
    page.on("request", lambda request: "/approvals/" in request.url and decisions.append(request.post_data_json))
    click_twice(page, allow.first, lambda: expect(allow).to_have_count(1))
    button(page, "Deny").click()
    conversation = page.locator("formside-chat").evaluate("chat => chat.conversation")
    eventually(
        lambda: (
            member.ok("GET", f"/api/conversations/{conversation}")["messages"][-1]["tools"][-1]["state"] == "running"
        )
    )
    assert decisions == [{"decision": "once"}, {"decision": "deny"}]
    button(page, "Stop").click()
    expect(page.get_by_text("stall gave no result, but it may have run.")).to_be_visible()


def test_only_two_tildes_strike_and_each_block_has_its_own_direction(embed, provider):
    page = embed()
    provider.will(says("5~10 **days and 20~30** EUR, ~~not 40~~\n\n`x()` שלום!\n\n- אחד\n- שניים\n\n```\nא = 1;\n```"))
    page.get_by_label("Message").fill("مرحبا؟")
    expect(page.get_by_label("Message")).to_have_css("direction", "rtl")
    page.keyboard.press("Enter")
    expect(answers(page).locator("p").first).to_have_text("5~10 days and 20~30 EUR, not 40")
    expect(answers(page).locator("del, strong")).to_have_text(["days and 20~30", "not 40"])
    expect(page.locator(".code.whole")).to_be_visible()
    blocks = page.locator(".user > .text, .assistant :is(.text p, ul, code)")
    directions = blocks.evaluate_all("all => all.map((each) => getComputedStyle(each).direction)")
    assert directions == ["rtl", "ltr", "rtl", "ltr", "rtl", "ltr"]


def test_text_that_is_pasted_with_a_picture_stays_and_a_picture_can_go_alone(embed, provider):
    page = embed(source={"kind": "inlineImage"})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(button(page, "Attach an image")).to_be_visible()
    page.get_by_label("Message").click()
    page.evaluate("""async () => {
        const canvas = new OffscreenCanvas(40, 40);
        canvas.getContext("2d").fillRect(0, 0, 20, 20);
        const parts = { "image/png": await canvas.convertToBlob(), "text/plain": "A1 B1" };
        await navigator.clipboard.write([new ClipboardItem(parts)]);
    }""")
    page.keyboard.press("Control+v")
    expect(page.locator(".waiting canvas")).to_be_visible()
    expect(page.get_by_label("Message")).to_have_value("A1 B1")
    page.get_by_label("Message").clear()
    button(page, "Send").click()
    expect(page.get_by_role("status")).to_have_text("Fine.")
    expect(page.locator(".user > .text")).to_have_text("Describe what I have attached.")
    assert "image_url" in str(provider.body["messages"][-1])


def test_a_chat_that_is_designed_to_float_never_takes_room_in_the_page(embed):
    script = """window.heights = [];
        const observer = new ResizeObserver(([{ contentRect }]) => heights.push(contentRect.height));
        observer.observe(document.querySelector("main"));"""
    page = embed(script=script, style={"display": "floating"})
    expect(button(page, "Open the Copilot")).to_be_visible()
    assert max(page.evaluate("heights")) < 100


def test_each_element_has_its_own_language(embed):
    page = embed('lang="hu"', 'lang="en"')
    hungarian, english = page.locator("formside-chat").all()
    ask(page)
    for chat, greeting, copy in ((hungarian, "Üdvözlöm", "A válasz másolása"), (english, "Hello,", "Copy the answer")):
        expect(chat.get_by_text(greeting)).to_be_visible()
        expect(button(chat, copy)).to_be_visible()
    english.evaluate("chat => (chat.lang = 'hu')")
    hungarian.evaluate("chat => (chat.lang = 'en')")
    expect(button(hungarian, "Copy the answer")).to_be_visible()
    expect(english.get_by_text("Üdvözlöm")).to_be_visible()


def test_the_chat_page_keeps_the_draft_and_the_provider(visit, admin, member, provider):
    links = [{"id": admin.add_provider(provider, model=model, title=model)} for model in ("quick", "careful")]
    path = f"/chat/{admin.ok('POST', '/api/ai-agent', {'title': unique('Guide'), 'llmInstances': links})['id']}"
    page = visit(path, member)
    message = page.get_by_label("Message", exact=True)
    ask(page, "First")
    expect(page.locator("formside-chat").get_by_role("status")).to_have_text("Fine.")
    message.fill("A draft")
    for move in (
        lambda: page.get_by_label("Provider").select_option(label="careful"),
        page.get_by_role("link", name="First").click,
        lambda: page.get_by_label("Provider").select_option(label="careful"),
        lambda: page.goto(path),
    ):
        with page.expect_navigation():
            move()
        expect(page.get_by_text("how can I help")).to_be_visible()
        expect(message).to_have_value("A draft")

    before = page.url
    button(page.locator("formside-chat"), "New chat").click()
    expect(page).not_to_have_url(before)
    message.press("Enter")
    expect(answers(page)).to_have_text("Fine.")
    assert provider.body["model"] == "careful"
    expect(page.get_by_label("Provider")).to_have_value(links[1]["id"])


def test_the_embed_dialog_asks_before_it_drops_origins(design):
    designer = design({"kind": "chat", "name": "copilot"})
    page, field = designer.page, designer.page.get_by_label("Allowed origins")
    designer.press("Embed")
    field.fill("shop.example.com")
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.keyboard.press("Escape")
    button(page.get_by_role("dialog"), "Close").click()
    assert questions == ["The origins have not been saved. Close anyway?"] * 2
    designer.press("Save the origins")
    expect(field).to_have_value(re.compile("^https://shop"))
    page.keyboard.press("Escape")
    expect(field).to_be_hidden()
