"""The widget on another site."""

import json
import random
import re
import shutil
import subprocess
import sys
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from formside.ops import demo
from support import manual, missing
from support.browser import PHONE, button, violations
from support.knowledge import text_pdf
from support.provider import Refusal, calls, delta, says
from support.server import unique
from support.sites import Cable, Nginx


@pytest.fixture
def form(admin, provider, site):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True}
    chat["instructions"] = "Be {{ variables.tone }}."
    variables = [{"name": "tone", "writable": True}]
    return admin.publish(chat, access="public", allowedOrigins=[site.url], variables=variables)


@pytest.fixture
def token(admin, form):
    user = {"id": unique("customer"), "name": "Ada"}
    return lambda **claims: admin.ok("POST", "/api/embed-tokens", {"form": form, "user": user, **claims})["token"]


@pytest.fixture
def embed(visit, server, site, form):
    def embed(attributes="", *, via=server.url, views=1, script="", is_hostile=False, **options):
        body = f'<formside-chat form="{form}" control="copilot" {attributes}></formside-chat>' * views
        script = f'window.chat = document.querySelector("formside-chat"); {script}'
        return visit(site.page(via, body, script, is_hostile), **options)

    return embed


def ask(page, text="Hello?"):
    expect(page.get_by_text("how can I help you today?").first).to_be_visible()
    page.get_by_label("Message").first.fill(text)
    page.keyboard.press("Enter")


def answers(page):
    return page.locator(".assistant > .text")


def test_text_streams_through_a_default_nginx_to_a_hostile_page(embed, token, server, provider, tmp_path):
    with Nginx(tmp_path, server.url) as nginx:
        page, gate = (
            embed(f'token="{token()}" display="floating"', via=nginx.url, is_hostile=True),
            provider.will_pause(),
        )
        button(page, "Open the Copilot").click()
        ask(page)
        expect(answers(page)).to_have_text("Half")
        gate.set()
        expect(page.get_by_role("status")).to_have_text("Half and the rest")
    looks = """node => ["font", "color", "letterSpacing", "textTransform", "textAlign"]
        .map((name) => getComputedStyle(node)[name])"""
    there = answers(page).evaluate(looks)
    assert page.get_by_role("dialog").bounding_box() == {"x": 1020, "y": 260, "width": 400, "height": 620}
    assert (violations(page), page.context.cookies()) == ([], [])
    page.evaluate("document.querySelector('link').remove()")
    assert answers(page).evaluate(looks) == there


@pytest.mark.parametrize("transport", ["socket", "events"])
def test_a_connection_that_is_cut_at_random_points_gives_the_exact_text(embed, server, provider, tmp_path, transport):
    words, chance = [f"szó{number}🙂 " for number in range(120)], random.Random(transport)
    gates = [threading.Event() for _cut in range(6)]
    parts = [[gate, *(delta(content=word) for word in words[20 * n :][:20])] for n, gate in enumerate(gates)]
    provider.will([*(step for part in parts for step in part), *says("end")])
    with Nginx(tmp_path, server.url, as_documented=transport == "socket") as nginx, Cable(nginx.port) as cable:
        cable.allowances = [chance.randrange(1, 400) for _gate in gates]
        page, frames = embed(via=cable.url), []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        ask(page)
        for number, gate in enumerate(gates):
            gate.set()
            expect(answers(page)).to_contain_text(words[20 * number + 19].strip())
        expect(button(page, "Send")).to_be_visible()
    assert answers(page).text_content() == "".join(words) + "end"
    assert (len(provider.requests), cable.allowances, bool(frames)) == (1, [], transport == "socket")


def test_any_cursor_gives_the_same_state_as_the_snapshot(visit, member, tool_form, provider):
    conversation = member.converse(tool_form())
    thought = [delta(reasoning_content="Hm"), *calls("find_order", number=7)]
    provider.will(thought, calls("complain"), says("One", " two"), Refusal(401), says(), says("Last"))
    events = [event for _turn in range(4) for event in conversation.ask()]
    page, snapshot = visit("/responsible-ai"), conversation.snapshot()
    del snapshot["properties"]
    replay = """async (events) => {
        const { applyEvent, emptyState } = await import("/widget/state.js");
        const state = emptyState();
        for (const event of events) if (!applyEvent(state, event)) return event;
        return JSON.parse(JSON.stringify(state));
    }"""

    @settings(max_examples=20)
    @given(st.integers(0, len(events) + 3).filter(lambda cursor: cursor != len(events)))
    def resume(cursor):
        rest = []
        for event in conversation.follow(cursor):
            rest.append(event)
            if event["sequence"] == snapshot["sequence"]:
                break
        assert page.evaluate(replay, events[:cursor] + rest) == snapshot

    resume()
    assert page.evaluate(replay, [events[0], events[2]]) == events[2]  # a gap is refused
    last = snapshot["messages"][-1] | {"text": "Replaced"}
    changes = [{"type": "unheard-of"}, {"type": "message", "message": last}]
    more = [each | {"baseSequence": base, "sequence": base + 1} for base, each in enumerate(changes, len(events))]
    assert page.evaluate(replay, events + more)["messages"] == [*snapshot["messages"][:-1], last]


def test_it_catches_up_after_being_offline_and_the_full_page_keeps_the_conversation(embed, provider):
    page, gate = embed(), provider.will_pause()
    ask(page)
    expect(answers(page)).to_have_text("Half")
    page.context.set_offline(True)
    expect(page.get_by_text("You are offline.")).to_be_visible()
    gate.set()
    page.context.set_offline(False)
    expect(answers(page)).to_have_text("Half and the rest")
    expect(page.get_by_text("You are offline.")).to_be_hidden()

    button(page, "Full page").click()
    expect(answers(page.get_by_role("dialog"))).to_have_text("Half and the rest")
    page.keyboard.press("Escape")
    expect(button(page, "Full page")).to_be_focused()


def test_the_views_of_one_chat_share_its_conversation_and_draft_across_tabs(embed, provider):
    page, gate = embed(views=2), provider.will_pause()
    ask(page)
    other = page.context.new_page()
    other.goto(page.url)
    expect(answers(other)).to_have_text(["Half", "Half"])
    other.get_by_label("Message").last.fill("A draft")
    expect(page.get_by_label("Message").first).to_have_value("A draft")
    gate.set()
    expect(answers(page)).to_have_text(["Half and the rest"] * 2)
    button(other, "New chat").first.click()
    expect(answers(page)).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Message").last).to_have_value("A draft")


def test_the_host_gives_values_and_tokens_and_hears_events(embed, token, admin, form, provider):
    script = f"""
        // As a framework does, which sets the attributes after it has added the element.
        window.chat = document.body.appendChild(document.createElement("formside-chat"));
        chat.setAttribute("form", "{form}");
        chat.setAttribute("control", "copilot");
        window.heard = [];
        const tokens = {json.dumps(["fs_expired", token()])};
        chat.getToken = async () => tokens.shift();
        chat.values = {{ variables: {{ tone: "kind" }} }};
        for (const type of ["prompt", "response", "reset"]) {{
            addEventListener(`formside-${{type}}`, ({{ detail }}) => heard.push([type, detail.text ?? ""]));
        }}
        chat.send("From the page");"""
    page = embed(views=0, script=script)
    expect(page.get_by_role("status")).to_have_text("Fine.")
    expect(page.get_by_text("Hello Ada")).to_be_visible()
    heard = page.evaluate("chat.reset().then(() => heard)")
    assert heard == [["prompt", "From the page"], ["response", "Fine."], ["reset", ""]]
    assert "Be kind." in provider.system

    page.evaluate("chat.values = { variables: { tone: 'firm' } }")
    ask(page)
    expect(answers(page)).to_have_text("Fine.")
    assert "Be firm." in provider.system

    # Another user of the browser sees nothing of the last one's.
    page.get_by_label("Message").fill("Private")
    page.evaluate("token => chat.setAttribute('token', token)", token(user={"id": unique("other")}, language="hu"))
    expect(page.get_by_text("Üdvözlöm! Miben segíthetek?")).to_be_visible()
    expect(answers(page)).to_have_count(0)
    expect(page.get_by_label("Üzenet")).to_have_value("")


def test_the_manuals_script_fills_in_and_submits_the_sites_own_form(visit, server, site, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["net"]}
    chat |= {"source": {"kind": "text", "document": {"expr": "controls.scan"}}}
    controls = [{"kind": "capture", "name": "scan"}, *({"kind": "number", "name": name} for name in ("net", "tax"))]
    form = admin.publish(*controls, chat, access="public", allowedOrigins=[site.url])
    token = server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"]
    script, two_lines = (
        manual.example("embedding", language, "formside-chat")
        .replace("https://forms.example.com", server.url)
        .replace("invoice", form)
        for language in ("js", "html")
    )
    site.files["/look.css"] = "text/css", manual.example("embedding", "css")
    body = """<form><input name="scan" type="file"><input name="net" type="number"><input name="tax" type="number">
        <button>Submit</button><output></output></form>"""
    body += '<link rel="stylesheet" href="/look.css">' + two_lines.replace("TOKEN", token)
    page, file = visit(site.page(server.url, body, script)), text_pdf("Net amount 810 EUR")
    button(page, "Open the Copilot").click()
    expect(page.locator("formside-chat .head")).to_have_css("background-color", "rgb(34, 34, 34)")
    with page.expect_response("**/documents") as upload:
        page.locator("[name=scan]").set_input_files({"name": "a.pdf", "mimeType": "application/pdf", "buffer": file})
    page.locator("[name=tax]").fill("162")
    provider.will(says('{"net": {"value": 810, "quote": "Net amount 810"}}'))
    button(page, "Fill from document").click()
    button(page, "Accept 1").click()
    expect(page.locator("[name=net]")).to_have_value("810")
    button(page, "Submit").click()
    expect(page.locator("output")).to_have_text("Thank you.")
    [submission] = admin.ok("GET", f"/api/forms/{form}/submissions")["items"]
    assert submission["values"]["controls"] == {"scan": upload.value.json()["id"], "net": 810, "tax": 162}


def test_a_refusal_is_plain_in_the_widget_and_has_its_cause_in_the_console(
    embed, server, site, admin, form, token, provider
):
    page = embed()

    def refused(message, cause, attributes=None):
        if attributes is not None:
            element = f'<formside-chat form="{form}" control="copilot" {attributes}></formside-chat>'
            page.evaluate("element => (document.body.innerHTML = element)", element)
        expect(page.locator(".error > span")).to_have_text(re.compile(f"^{message}$"))
        assert any(cause in each.text for each in page.console_messages())

    expect(page.get_by_text("how can I help")).to_be_visible()
    spoil = """() => Object.keys(localStorage).filter((key) => key.includes("visitor"))
        .map((key) => (localStorage[key] = '"fs_expired"'))"""
    assert page.evaluate(spoil)  # which is no refusal: a visitor gets a new token
    provider.will(Refusal(400, {"message": "Ask the database team"}))
    ask(page)
    refused("The AI service did not finish the answer.", "Ask the database team")

    guest = server.anonymous(secret := token())
    for _allowed in range(30):
        guest.converse(form)
    refused(r".* Try again in \d+ s, at \d.*", "rate_limited", f'token="{secret}"')
    refused("Your session has ended.*", "unauthenticated", 'token="fs_expired"')
    refused("A munkamenete lejárt.*", "unauthenticated", 'token="fs_expired" lang="hu"')
    admin.ok("PUT", f"/api/forms/{form}", admin.ok("GET", f"/api/forms/{form}") | {"allowedOrigins": []})
    admin.ok("POST", f"/api/forms/{form}/publish")
    refused("This chat is not available on this site.", f"does not list {site.url} in its allowedOrigins", "")
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    page.evaluate("localStorage.clear()")
    refused("This form has been withdrawn.", "form_withdrawn", "")
    refused("This chat is not available.", "only for members needs a token", 'workspace="other"')


def test_on_a_phone_it_fills_the_screen_in_the_hosts_theme_and_gives_the_focus_back(embed, provider):
    theme, gate = 'chat.style.setProperty("--formside-accent", "#ffd400")', threading.Event()
    page = embed('display="floating"', script=theme, viewport=PHONE, color_scheme="dark")
    provider.will([gate, *says("See [this](https://example.com/):\n\n```js\nconst a = 'b'; // c\n```")])
    button(page, "Open the Copilot").press("Enter")
    expect(page.get_by_label("Message")).to_be_focused()
    ask(page)
    dot = page.locator(".assistant .dots i").first
    expect(dot).to_have_css("animation-name", "pulse")
    page.emulate_media(reduced_motion="reduce")
    expect(dot).to_have_css("animation-name", "none")
    gate.set()
    expect(page.locator(".token-kwd")).to_be_visible()
    expect(page.locator(".head")).to_have_css("background-color", "rgb(255, 212, 0)")
    assert page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0, **PHONE}
    expect(page.locator(".window")).to_have_css("background-color", "rgb(23, 28, 35)")
    assert violations(page) == []
    page.emulate_media(color_scheme="light")
    expect(page.locator(".window")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.evaluate("chat.setAttribute('scheme', 'dark')")
    expect(page.locator(".window")).to_have_css("background-color", "rgb(23, 28, 35)")
    page.keyboard.press("Escape")
    expect(button(page, "Open the Copilot")).to_be_focused()


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({"source": {"kind": "inlineImage"}}, "Kép csatolása"),
        ({"source": {"kind": "text", "document": {"expr": "controls.scan"}}, "fill": ["name"]}, "Kitöltés a"),
    ],
)
def test_all_that_loads_before_the_first_answer_is_within_35_kb(
    visit, site, admin, provider, server, desk, settings, offered
):
    """As the server sends it, for a chat with tools and a brand, and in the language that needs a catalogue."""
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), **settings}
    chat["mcpServers"] = [{"server": admin.add_server(desk.settings)}]
    controls = [{"kind": "capture", "name": "scan"}, {"kind": "text", "name": "name"}, chat]
    brand = {"color": "#6b2d5c", "font": "inter", "radius": 2}
    form = admin.publish(*controls, access="public", allowedOrigins=[site.url], brand=brand)
    page = visit(site.page(server.url, f'<formside-chat form="{form}" control="copilot" lang="hu"></formside-chat>'))
    provider.will_pause()
    for name in (offered, "Eszközök"):
        expect(page.get_by_role("button", name=name)).to_be_visible()
    page.locator("formside-chat").evaluate("chat => chat.send('Szia')")
    expect(answers(page)).to_have_text("Half")
    loaded = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    files = [server.anonymous().get(address) for address in loaded if "/widget/" in address]
    assert 20_000 < sum(file.num_bytes_downloaded for file in files) <= 35_000


def test_the_embed_dialog_gives_what_puts_the_chat_on_a_site(design, visit, site, server, admin):
    designer = design({"kind": "chat", "name": "copilot"})
    page, dialog = designer.page, designer.page.get_by_role("dialog")
    designer.press("Embed")
    dialog.get_by_label("Allowed origins").fill("https://*.example.com")
    designer.press("Save the origins")
    expect(dialog.get_by_role("alert")).to_contain_text("with no wildcard")
    dialog.get_by_label("Allowed origins").fill(f"{site.url}/some/page\nShop.example.com")
    designer.press("Save the origins")
    expect(dialog.get_by_role("status")).to_have_text("Saved")
    assert designer.stored()["allowedOrigins"] == [site.url, "https://shop.example.com"]
    dialog.get_by_label("Display").select_option("page")
    expect(dialog.get_by_label("Snippet")).to_have_value(re.compile('display="page"'))
    assert violations(page) == []
    snippet, curl, python, node = (each.input_value() for each in dialog.locator(".snippet textarea").all())
    page.keyboard.press("Escape")
    expect(button(page, "Embed")).to_be_focused()
    designer.press("Publish")

    environment = {"FORMSIDE_TOKEN": admin.headers["Authorization"].removeprefix("Bearer ")}
    script = python.replace("import requests", "import httpx2 as requests") + "\nprint(token, end='')"
    token = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    program = [shutil.which("node") or missing("Node.js"), "--input-type=module", "-e", f"{node}\nconsole.log(token)"]
    assert len(subprocess.check_output(program, env=environment, text=True).strip()) == len(token)
    if shutil.which("curl"):
        assert "token" in json.loads(subprocess.check_output(["/bin/sh", "-c", curl], env=environment))
    expect(visit(site.page(server.url, snippet.replace("TOKEN", token))).get_by_text("Hello Ada")).to_be_visible()


def test_the_demo_links_to_a_sample_page_that_hosts_a_chat(visit, server, admin, form):
    with server.db.writing() as connection:
        demo.install(connection, server.installation.vault)
    page = visit("/", admin)
    page.get_by_role("link", name="See it on a sample page").click()
    expect(button(page, "Open the Copilot")).to_be_visible()
    page.goto(f"/sample-site/{form}")
    button(page, "Ask a question from the page").click()
    expect(page.locator("#events")).to_contain_text('formside-response {"text":"Fine."}')
    assert violations(page) == []


def test_the_canvas_shows_a_chats_style_with_readable_text(design):
    designer = design({"kind": "chat", "name": "copilot"})
    head = designer.page.locator(".chat-sketch__head")
    designer.select("copilot")
    designer.page.get_by_text("Style", exact=True).click()
    for colour, fill in {"#ffd400": "rgb(255, 212, 0)", "#223388": "rgb(34, 51, 136)"}.items():
        designer.set(Header_colour=colour)
        expect(head).to_have_css("background-color", fill)
        assert violations(designer.page, ".chat-sketch") == []
    designer.set(Display="Floating, on every page")
    expect(designer.page.locator(".chat-sketch__launcher")).to_be_visible()
