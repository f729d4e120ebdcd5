"""An agent's window, and answers that are more than text."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from formside.agents import store as agents
from support.browser import PHONE, ask, button, violations
from support.knowledge import add_collection, text_pdf
from support.provider import delta, says
from support.server import unique


@pytest.fixture
def agent(admin, provider):
    providers = [{"id": admin.add_provider(provider, contextWindow=4000)}]
    outputs = [{"name": "total", "type": "number"}]
    return lambda has_outputs=False: admin.ok(
        "POST", "/api/ai-agent", {"title": unique("Agent"), "llmInstances": providers, "outputs": outputs * has_outputs}
    )["id"]


def test_an_agents_window_has_an_avatar_files_and_a_meter_and_keeps_old_chats(visit, server, admin, agent, provider):
    page, agent_id = visit("/responsible-ai", admin), agent()
    Image.new("RGB", (64, 64)).save(avatar := io.BytesIO(), "PNG")
    with server.db.writing() as connection:
        agents.set_avatar(connection, admin.user, agent_id, avatar.getvalue())
    show = """async (attributes) => {
        await import("/widget/formside-chat.js");
        document.querySelector("main").innerHTML = `<h1>Chat</h1><formside-chat signed-in ${attributes}>`;
        return new Promise((resolve) => addEventListener("formside-conversation", ({ detail }) => resolve(detail.id)));
    }"""
    first = page.evaluate(show, f"agent={agent_id}")
    expect(page.get_by_text(re.compile(r"Context: \d% full"))).to_be_visible()
    expect(page.locator(".head canvas")).to_have_js_property("width", 64)
    with page.expect_file_chooser() as chooser:
        button(page, "Attach a file").click()
    chooser.value.set_files({"name": "terms.pdf", "mimeType": "application/pdf", "buffer": text_pdf("Pay in 30 days.")})
    provider.will(says("Soon. " * 270))
    ask(page, "When?")
    expect(page.get_by_text(re.compile(r"Context: 1\d% full"))).to_be_visible()
    assert "Pay in 30 days." in str(provider.body["messages"])
    assert violations(page) == []

    assert page.evaluate(show, f"agent={agent_id}") == first
    assert page.evaluate(show, f"agent={agent_id} conversation=new") != first
    assert page.evaluate(show, f"agent={agent_id} conversation={first}") == first
    expect(page.locator(".user")).to_contain_text("When?terms.pdf")
    button(page, "New chat").click()
    expect(page.locator(".message")).to_have_count(0)
    assert len(admin.ok("GET", f"/api/conversations/{first}")["messages"]) == 2


def test_an_agents_outputs_fill_the_form_and_reach_the_page(visit, admin, member, agent, provider):
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent(has_outputs=True)})
    chat = {"kind": "chat", "name": "copilot", "provider": key, "outputs": {"total": "controls.net"}}
    page = visit(f"/f/default/{admin.publish({'kind': 'number', 'name': 'net', 'label': 'Net'}, chat)}", member)
    page.evaluate("addEventListener('formside-outputs', ({ detail }) => (window.heard = detail))")
    provider.will(says("It is 12.5."), [delta(content='{"total": 12.5}'), *says()])
    ask(page)
    expect(page.get_by_label("Net", exact=True)).to_have_value("12.5")
    assert page.evaluate("heard") == {"values": {"total": 12.5}, "targets": {"total": "controls.net"}}


def test_a_citation_opens_its_passage_which_links_to_its_record(visit, admin, member, chat_form, provider):
    key = add_collection(admin, {"trains": {"title": "Trains", "text": "Trains are paid in second class."}})
    page = visit(f"/f/default/{chat_form(knowledge={'collection': key})}", member)
    provider.will(says("Second class [1], not `[1]` or [7]."))
    ask(page, "Which class of train?")
    passage = page.get_by_text("Trains are paid in second class.")
    expect(button(page, "Source 1")).to_be_visible()
    expect(page.locator(".assistant > .text")).to_have_text("Second class 1, not [1] or [7].")
    expect(passage).to_be_hidden()
    button(page, "Source 1").click()
    expect(passage).to_be_visible()
    assert violations(page) == []
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open the record").click()
    expect(popup.value.get_by_role("heading", level=1)).to_have_text("Trains")


def test_a_source_marks_its_sentence_and_an_answer_the_figures_that_no_source_has(
    visit, admin, member, chat_form, provider
):
    page = visit(f"/f/default/{chat_form(knowledge={'collection': add_collection(admin)})}", member)
    provider.will(says("1. 🏨 Hotels are paid up to **€140** [1].\n2. Meals: **$140**, for `45` or 45 days."))
    ask(page, "Are hotels reimbursed?")
    for _visit in range(2):
        expect(page.locator(".unsupported")).to_have_text(["$140", "45"])
        expect(page.locator(".assistant > .text li").last).to_have_text("Meals: $140, for 45 or 45 days.")
        expect(page.get_by_text("Not found in the sources: $140 · 45")).to_be_visible()
        button(page, "Source 1").click()
        expect(page.locator(".sources mark")).to_have_text("Hotels are reimbursed up to 140 euros a night.")
        page.reload()


def test_a_cited_table_is_drawn_as_one_with_its_row_marked(visit, admin, member, chat_form, provider):
    text = (
        "# Hotels\n\nSee <b>A</b> | B.\n\n| City | Limit |\n| --- | --- |\n| Lisbon | 165 |\n| Oslo \\| Bergen | 240 |"
    )
    collection = add_collection(admin, {"hotels": {"title": "Travel", "text": text}})
    page = visit(f"/f/default/{chat_form(knowledge={'collection': collection})}", member, viewport=PHONE)
    provider.will(says("In Lisbon it is 165 [1]."))
    ask(page, "What is the limit in Lisbon?")
    button(page, "Source 1").click()
    expect(page.locator(".sources blockquote :is(strong, p, th, td)")).to_have_text(
        ["Hotels", "See <b>A</b> | B.", "City", "Limit", "Lisbon", "165", "Oslo | Bergen", "240"]
    )
    expect(page.locator(".sources mark")).to_have_text(["Lisbon", "165"])
    assert violations(page) == []


def test_d2_draws_a_diagram_that_can_be_enlarged_and_an_invalid_one_stays_code(visit, member, chat_form, provider):
    page = visit(f"/f/default/{chat_form(style={'display': 'floating'})}", member)
    wide = f"direction: right\nclaim -> manager: approves\nmanager -> {' -> '.join('abcdefghij')}"
    provider.will(says(f"```d2\n{wide}\n```\n\n```d2\nclaim -> {{\n```"))
    button(page, "Open the Copilot").click()
    ask(page)
    drawn, invalid = page.locator(".code").first, page.locator(".code").last
    expect(drawn.get_by_role("img", name="Diagram")).to_be_visible(timeout=90_000)
    assert "approves" in drawn.get_by_role("img", name="Diagram").get_attribute("src")
    expect(invalid).to_contain_text("could not be drawn")
    expect(invalid.get_by_text("claim -> {")).to_be_visible()
    assert page.frames[-1].evaluate("origin") == "null"

    enlarge, enlarged = button(page, "Enlarge the diagram"), page.locator(".enlarged img")
    for leave in (lambda: page.keyboard.press("Escape"), lambda: page.set_viewport_size(PHONE)):
        enlarge.click()
        enlarged.evaluate("image => image.decode()")
        assert enlarged.bounding_box()["width"] == enlarged.evaluate("image => image.naturalWidth") > 1440
        leave()
        expect(enlarged).to_have_count(0)
        expect(enlarge).to_be_focused()
    button(page, "Show the code").click()
    expect(drawn.get_by_text("claim -> manager")).to_be_visible()


def test_an_html_preview_has_its_style_but_runs_and_loads_nothing(chromium, server, admin, provider, site):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.publish(chat, access="public", allowedOrigins=[site.url])
    html = f"""<style>h1 {{ color: rgb(1, 2, 3) }}</style><h1>Offer</h1><script>document.write("Ran")</script>
        <meta http-equiv="refresh" content="0; {site.url}/leak"><img src="{site.url}/leak">
        <a href="{site.url}/leak">Go</a>"""
    provider.will(says(f"```html\n{html}\n```"))
    with chromium.new_context() as context:  # not `visit`, since the frame's policy is meant to block something
        page = context.new_page()
        page.goto(site.page(server.url, f'<formside-chat form="{form}" control="copilot"></formside-chat>'))
        ask(page)
        button(page, "Show the preview").click()
        preview = page.frame_locator("iframe").frame_locator("iframe")
        expect(preview.get_by_role("heading")).to_have_css("color", "rgb(1, 2, 3)")
        expect(preview.locator("body")).not_to_contain_text("Ran", use_inner_text=True)
        preview.get_by_role("link").click()
        expect(preview.get_by_role("heading", name="Offer")).to_have_count(0)
    assert "/leak" not in site.asked
