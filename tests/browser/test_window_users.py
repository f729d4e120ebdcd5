"""One browser and several users: nothing of one outlives a change of identity, yet each finds their own chat."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import ask, button
from support.provider import calls, says
from support.server import unique

PICTURE = Path(__file__).parents[2] / "docs" / "audit.png"


@pytest.fixture
def form(admin, provider, site):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider, visionModel="eyes")}
    chat |= {"source": {"kind": "inlineImage"}, "fill": ["town"]}
    controls = ({"kind": "text", "name": name} for name in ("town", "shop"))
    return admin.publish(*controls, chat, allowedOrigins=[site.url])


@pytest.fixture
def token(admin, form):
    def issue(name, **claims):
        wanted = {"form": form, "user": {"id": f"{form}-{name}", "name": name}, **claims}
        return admin.ok("POST", "/api/embed-tokens", wanted)["token"]

    return issue


@pytest.fixture
def embed(visit, server, site, form):
    def embed(token, script=""):
        body = f'<formside-chat form="{form}" control="copilot" token="{token}"></formside-chat>'
        return visit(site.page(server.url, body, f'window.chat = document.querySelector("formside-chat"); {script}'))

    return embed


def set_token(page, token):
    page.evaluate("token => token ? chat.setAttribute('token', token) : chat.removeAttribute('token')", token)


def leave_traces(page, provider):
    """Gets an answer, and leaves a draft and a picture unsent."""
    provider.will(says("Secret answer"))
    page.evaluate("chat.send('Secret question')")
    expect(page.get_by_role("status")).to_have_text("Secret answer")
    page.locator("textarea").fill("Secret draft")
    with page.expect_file_chooser() as chooser:
        page.locator(".buttons button").click()
    chooser.value.set_files({"name": "Secret.png", "mimeType": "image/png", "buffer": PICTURE.read_bytes()})
    expect(page.locator(".waiting canvas")).to_be_visible()


def read_window(page):
    return page.evaluate("chat.shadowRoot.innerHTML + chat.shadowRoot.querySelector('textarea').value")


def read_storage(page):
    return page.evaluate("JSON.stringify(localStorage)")


def test_a_renewed_token_keeps_everything_and_another_users_nothing(embed, token, provider):
    page = embed(token("Ada", language="hu"))
    leave_traces(page, provider)
    with page.expect_response("**/opening"):
        set_token(page, token("Ada", language="hu"))
    expect(page.locator(".waiting canvas")).to_be_visible()
    expect(page.get_by_label("Üzenet", exact=True)).to_have_value("Secret draft")

    set_token(page, token("Bob"))
    expect(page.get_by_text("Hello Bob")).to_be_visible()
    expect(button(page, "Attach an image")).to_have_count(1)
    assert "Secret" not in read_window(page) + read_storage(page)
    ask(page, "His question")
    expect(page.get_by_role("status")).to_have_text("Fine.")
    assert ("Secret" in str(provider.body), "image_url" in str(provider.body)) == (False, False)

    for name, question in (("Ada", "Secret question"), ("Bob", "His question")):
        set_token(page, token(name))
        expect(page.locator(".user > .text")).to_have_text([question])
    page.reload()  # which has Ada's token
    expect(page.locator(".user > .text")).to_have_text(["Secret question"])


def test_removing_the_token_empties_the_window_and_the_stored_draft(embed, token, provider):
    page = embed(token("Ada"))
    leave_traces(page, provider)
    set_token(page, None)
    assert "Secret" not in read_window(page) + read_storage(page)
    expect(page.get_by_text("This chat is not available.")).to_be_visible()


def test_an_expired_token_empties_the_window_until_its_user_is_back(embed, token, provider):
    page = embed(token("Ada"))
    leave_traces(page, provider)
    set_token(page, token("Ada", expiresIn=2))
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    assert "Secret" not in read_window(page)
    set_token(page, token("Ada"))
    expect(page.locator(".assistant > .text")).to_have_text("Secret answer")
    expect(page.get_by_label("Message")).to_have_value("Secret draft")

    set_token(page, token("Ada", expiresIn=1))
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    set_token(page, None)
    assert "Secret" not in read_storage(page)


def test_what_one_user_accepted_does_not_go_with_the_next_ones_message(embed, token, provider):
    page = embed(token("Ada"), "chat.values = { controls: { shop: 'Corner' } };")
    provider.will(calls("propose_values", values=[{"control": "town", "value": "Secretville", "quote": "Secretville"}]))
    ask(page, "I live in Secretville")
    button(page, "Accept 1").click()
    expect(page.get_by_role("status")).to_have_text("The form has been filled in.")
    for name, is_sent in (("Ada", True), ("Bob", False)):
        set_token(page, token(name))
        with page.expect_request("**/messages") as sent:
            page.evaluate("chat.send('Hello?')")
        assert ("Secretville" in sent.value.post_data, "Corner" in sent.value.post_data) == (is_sent, True)


def test_get_token_is_asked_again_when_the_page_has_another_user(embed, token):
    page = embed("fs_expired", f"window.next = {json.dumps(token('Ada'))}; chat.getToken = async () => next;")
    expect(page.get_by_text("Hello Ada")).to_be_visible()
    for name, attribute in (("Bob", "fs_expired_too"), ("Cy", None)):
        page.evaluate("token => (next = token)", token(name))
        set_token(page, attribute)
        expect(page.get_by_text(f"Hello {name}")).to_be_visible()

    page.evaluate("token => void (chat.getToken = async () => token)", token("Di"))
    assert page.evaluate("chat.send('Meant for Cy')") is False
    expect(page.get_by_text("Hello Di")).to_be_visible()
    expect(page.locator(".message")).to_have_count(0)


def test_a_member_who_signs_in_elsewhere_finds_nothing_of_the_last_ones(visit, server, admin, member, provider):
    settings = {"title": unique("Guide"), "llmInstances": [{"id": admin.add_provider(provider)}]}
    page = visit(f"/chat/{admin.ok('POST', '/api/ai-agent', settings)['id']}", member)
    ask(page, "Secret question")
    expect(page.locator(".assistant > .text")).to_have_text("Fine.")
    page.context.add_cookies(visit("/healthz", admin).context.cookies())
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(".message")).to_have_count(0)
