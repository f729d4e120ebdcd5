"""The whole form on another site, which has a strict policy, in a browser that blocks third-party cookies."""

import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support import eventually, pages
from support.browser import PHONE, HeldRequest, button, launch, violations
from support.provider import says
from support.review import Claims
from support.server import unique
from support.translations import CLAIM, CONTROLS

NAME = {"kind": "text", "name": "name", "label": "Name", "required": True}
SCAN = {"kind": "capture", "name": "scan", "label": "Scan"}
QUESTIONS = [{"kind": "text", "name": f"answer{number}", "label": f"Answer {number}"} for number in range(16)]
HOST_SCRIPT = """
window.form = document.querySelector("formside-form");
window.heard = [];
document.addEventListener("formside-submitted", ({ detail }) => heard.push(detail));
"""
DENY_STORAGE = """
for (const name of window === top ? [] : ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, { configurable: true, get() { throw new DOMException("No", "SecurityError"); } });
}
"""


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield launch(playwright, "--test-third-party-cookie-phaseout")


@pytest.fixture
def publish(admin, site):
    return lambda *controls, **more: admin.publish(
        *controls, **{"access": "public", "allowedOrigins": [site.url]} | more
    )


@pytest.fixture
def issue(admin):
    def issue(form, user, **claims):
        wanted = {"form": form, "user": {"id": f"{form}-{user}", "name": user}, **claims}
        return admin.ok("POST", "/api/embed-tokens", wanted)["token"]

    return issue


@pytest.fixture
def embed(visit, server, site):
    """Opens a host page with these elements, under the policy that the manual gives."""

    def embed(body, script="", client=None, address=site.url, **options):
        site.page(server.url, body, HOST_SCRIPT + script, element="formside-form")
        site.policy = f"default-src 'none'; script-src 'self' {server.url}; connect-src {server.url}"
        site.policy += f"; frame-src {server.url}; require-trusted-types-for 'script'; trusted-types 'none'"
        page = visit("about:blank", client, **options)
        page.add_init_script(DENY_STORAGE)
        page.goto(address)
        return page

    return embed


def tag(form, attributes="", content=""):
    return f'<formside-form form="{form}" {attributes}>{content}</formside-form>'


def inside(page, position=0):
    return page.locator("formside-form iframe").nth(position).content_frame


def fill(form, label, text):
    form.get_by_label(label).first.fill(text)
    expect(form.locator("#live")).not_to_have_attribute("data-state", "busy")


def add_invoice(form):
    file = {"name": "számla.pdf", "mimeType": "application/pdf", "buffer": pages.pdf(pages.invoice())}
    form.locator("#field-scan-choose").set_input_files(file)
    expect(form.locator("document-thumbnail img")).to_be_visible()


def measure_height(page):
    return page.locator("formside-form").bounding_box()["height"]


def download(page, link):
    with page.expect_download() as started:
        link.click()
    return started.value.suggested_filename, started.value.path().read_bytes()[:5]


def test_a_visitor_goes_from_the_first_page_to_the_receipt(embed, publish, admin):
    first = {"kind": "page", "name": "first", "controls": [NAME, *QUESTIONS]}
    last = {
        "kind": "page",
        "name": "last",
        "controls": [SCAN, {"kind": "signature", "name": "signed", "label": "Signed"}],
    }
    page = embed(tag(key := publish(first, last)))
    addresses, form = [], inside(page)
    page.on("request", lambda request: addresses.append(request.url))
    expect(form.locator("#field-name")).to_be_visible()
    cookies = "() => { document.cookie = 'a=1; SameSite=None; Secure'; return document.cookie; }"
    assert form.locator("body").evaluate(cookies) == ""
    assert form.locator("body").evaluate("body => body.scrollHeight - innerHeight") == 0
    tall = measure_height(page)
    assert tall > 1200

    entries = page.evaluate("history.length")
    button(form, "Continue").click()
    expect(form.locator("#error-summary")).to_be_in_viewport()
    fill(form, "Name", "Ada")
    page.reload()
    expect(form.locator("#field-name")).to_have_value("Ada")
    button(form, "Continue").click()
    expect(form.locator("#step")).to_contain_text("Step 2")
    expect(form.locator("#form-title")).to_be_in_viewport()
    eventually(lambda: measure_height(page) < tall / 2)

    add_invoice(form)
    form.locator(".thumbnail").click()
    expect(form.locator("#viewer img")).to_be_visible()
    page.keyboard.press("Escape")
    form.get_by_label("Or type your name").fill("Ada")
    button(form, "Sign").click()
    expect(form.locator("document-thumbnail")).to_have_count(2)
    button(form, "Submit").click()
    expect(form.get_by_role("heading", name="Thank you")).to_be_in_viewport()
    [stored] = admin.ok("GET", f"/api/forms/{key}/submissions")["items"]
    assert page.evaluate("heard") == [{"id": stored["id"], "reference": stored["reference"]}]
    assert download(page, form.get_by_role("link", name="Download a PDF"))[1] == b"%PDF-"
    assert download(page, form.get_by_role("link", name="számla.pdf")) == ("számla.pdf", b"%PDF-")

    page.reload()
    expect(form.locator("#reference")).to_have_text(stored["reference"])
    form.get_by_role("link", name="Fill in another").click()
    expect(form.locator("#field-name")).to_have_value("")
    assert (page.evaluate("[heard, history.length]"), page.context.cookies()) == ([[], entries], [])
    assert [each for each in addresses if "fs_" in each] == []


def test_the_copilot_fills_in_the_form_and_stays_in_view(embed, publish, issue, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["name"]}
    chat |= {"source": {"kind": "text", "documents": [{"expr": "controls.scan"}]}, "autoFill": True}
    chat["instructions"] = "Be {{ variables.tone }} about {{ variables.topic }}."
    variables = [{"name": "tone"}, {"name": "topic", "writable": True}]
    key = publish(SCAN, NAME, *QUESTIONS, chat, access="members", variables=variables)
    token = issue(key, "Ada", variables={"tone": "brief"})
    page = embed(tag(key, f'token="{token}"'), "form.values = { variables: { tone: 'rude', topic: 'tea' } };")
    form = inside(page)
    expect(form.get_by_text("Hello Ada")).to_be_visible()
    form.get_by_label("Message").fill("Any news?")
    page.keyboard.press("Enter")
    expect(form.locator(".assistant > .text")).to_have_text("Fine.")
    assert "Be brief about tea." in provider.system

    provider.will(says(json.dumps({"name": {"value": "INV-20417", "quote": "INV-20417"}})))
    add_invoice(form)
    form.locator("#field-name-box [data-accept]").click()
    expect(form.locator("#field-name")).to_have_value("INV-20417")
    page.reload()
    expect(form.get_by_text("Any news?")).to_be_attached()
    form.get_by_label("Answer 15").click()
    expect(form.locator("#pane")).to_be_in_viewport(ratio=0.9)

    page.set_viewport_size(PHONE)
    form.get_by_label("Answer 5").click()
    if not form.locator("#pane").is_visible():
        form.locator("#open-files").click()
    expect(form.locator("#pane")).to_be_in_viewport(ratio=0.99)


def test_a_renewed_token_loses_nothing_and_another_user_finds_nothing(embed, publish, issue):
    key = publish(NAME, SCAN, QUESTIONS[0], access="members")
    script = "form.values = { controls: { name: 'From the site', answer0: 'For Ada' } };"
    page = embed(tag(key, f'token="{issue(key, "Ada")}"'), script)
    form, set_token = inside(page), "token => form.setAttribute('token', token)"
    expect(form.locator("#field-name")).to_have_value("From the site")
    fill(form, "Name", "Ada")
    page.reload()
    expect(form.locator("#field-name")).to_have_value("Ada")
    add_invoice(form)
    form.locator("body").evaluate("body => (body.id = 'kept')")

    page.evaluate(set_token, issue(key, "Ada", expiresIn=4))
    expect(page.get_by_role("alert")).to_have_text("Your session has ended. Reload the page to go on.")
    expect(page.locator("iframe")).to_be_hidden()
    page.expose_function("renew", lambda: issue(key, "Ada"))
    page.evaluate("() => { form.getToken = renew; }")
    fill(form, "Name", "Ada Lovelace")
    expect(form.locator("#kept document-thumbnail")).to_be_visible()

    held = HeldRequest(page, f"**/f/default/{key}")
    button(form, "Submit").click()
    held.wait()
    page.evaluate(set_token, issue(key, "Bob", language="hu"))
    expect(form.locator("html")).to_have_attribute("lang", "hu")
    held.abort()
    expect(form.locator("#field-name")).to_have_value("")
    expect(form.get_by_label("Answer 0")).to_have_value("")
    expect(form.locator("document-thumbnail, #kept")).to_have_count(0)
    fill(form, "Name", "Bob")
    page.evaluate("form.lang = 'en'")
    expect(button(form, "Submit")).to_be_visible()
    expect(form.locator("#field-name")).to_have_value("Bob")

    page.evaluate("() => { form.getToken = undefined; form.setAttribute('token', 'wrong'); }")
    expect(page.locator("iframe")).to_have_count(0)
    page.evaluate("form.removeAttribute('token')")
    expect(page.get_by_role("alert")).to_contain_text("You may need to sign in first.")
    assert (page.locator("iframe").count(), page.evaluate("heard")) == (0, [])


def test_the_elements_own_words_are_in_the_shipped_languages(embed):
    page = embed(tag("missing", 'display="button" lang="de"'))
    button(page, "Formular öffnen").click()
    expect(page.get_by_role("alert")).to_contain_text("Dieses Formular ist")


def test_a_visitor_gets_a_link_checks_their_answers_and_proves_work_in_the_frame(embed, publish, visit):
    form = inside(embed(tag(publish(NAME, finishLater=True, checkAnswers=True, proofOfWork=True))))
    fill(form, "Name", "Ann")
    button(form, "Finish later").click()
    expect(link := form.get_by_label("Your private link")).to_be_visible()
    expect(link).to_be_in_viewport()
    expect(visit(link.input_value()).get_by_label("Name")).to_have_value("Ann")
    button(form, "Continue").click()
    button(form, "Submit").click()
    expect(form.get_by_role("heading", name="Thank you")).to_be_visible(timeout=30_000)


def test_a_returned_submission_is_corrected_in_the_frame(embed, server, site):
    claims = Claims(server, access="public", allowedOrigins=[site.url])
    page = embed(tag(claims.key))
    fill(form := inside(page), "Amount", "50")
    button(form, "Submit").click()
    expect(form.locator("#reference")).to_be_visible()
    claims.decide(claims.handler, claims.admin.ok("GET", claims.path)["items"][0], "return", comment="Too much.")
    page.reload()
    form.get_by_role("link", name="Correct it").click()
    fill(form, "Amount", "40")
    button(form, "Send the correction").click()
    expect(form.get_by_text("Your correction has been sent.")).to_be_visible()
    assert claims.admin.ok("GET", claims.path)["items"][0]["values"]["controls"]["amount"] == 40


def test_a_picture_shows_and_the_frame_makes_room_for_an_open_list(embed, publish, admin):
    picture = {"kind": "image", "name": "map", "document": admin.upload(Image.new("L", (40, 40), 9)), "alt": "Map"}
    town = {"kind": "dropdown", "name": "town", "label": "Town", "searchable": True, "options": list("ABCDEFGHIJ")}
    page = embed(tag(publish(picture, town)))
    expect((form := inside(page)).get_by_role("img", name="Map")).to_have_js_property("naturalWidth", 40)
    expect(form.get_by_role("combobox")).to_be_visible()
    closed = measure_height(page)
    form.get_by_role("combobox").click()
    expect(form.get_by_role("listbox")).to_be_in_viewport(ratio=1)
    assert measure_height(page) > closed
    form.get_by_role("option", name="B").click()
    eventually(lambda: page.evaluate("true") and measure_height(page) == closed)


def test_a_phone_has_the_copilot_in_view_and_the_picker_until_the_host_chooses(embed, publish, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    brand = {"color": "#6b2d5c", "footer": "[Privacy](https://example.com)"}
    key = publish(
        NAME,
        *QUESTIONS[:-1],
        QUESTIONS[-1] | {"help": "See the [terms](https://example.com)"},
        chat,
        brand=brand,
        language="en",
        translations={"cy": {"Name": "Enw"}, "ar": {"Name": "الاسم"}},
    )
    page = embed(tag(key), viewport=PHONE)
    fill(form := inside(page), "Name", "Ada")
    expect(button(form, "Open the Copilot")).to_be_in_viewport(ratio=1)
    button(form, "Open the Copilot").click()
    expect(form.get_by_label("Message")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    launcher, link = button(form, "Open the Copilot"), form.get_by_role("link", name="terms")
    link.evaluate("link => (link.scrollIntoView({ block: 'end' }), link.focus())")
    eventually(lambda: link.bounding_box()["y"] + link.bounding_box()["height"] <= launcher.bounding_box()["y"])

    form.get_by_label("Language").select_option("cy")
    expect(form.get_by_label("Enw")).to_have_value("Ada")
    page.reload()
    expect(form.get_by_label("Enw")).to_be_visible()
    page.evaluate("form.lang = 'ar'")
    expect(form.get_by_label("الاسم")).to_have_value("Ada")
    expect(form.locator("html")).to_have_attribute("dir", "rtl")
    expect(form.locator("#language")).to_be_hidden()


def test_a_button_opens_one_form_beside_another(embed, publish):
    body = tag(publish(NAME, title="Claim"), 'display="button"', "Make a claim") + tag(publish(QUESTIONS[0]))
    page = embed(body, viewport=PHONE)
    fill(inside(page), "Answer 0", "Inline")
    button(page, "Make a claim").click()
    dialog, form = page.get_by_role("dialog", name="Claim"), inside(page)
    expect(dialog).to_be_visible()
    assert dialog.bounding_box() == {"x": 0, "y": 0, **PHONE}
    fill(form, "Name", "Ada")
    assert violations(page) == []
    page.keyboard.press("Escape")
    expect(button(page, "Make a claim")).to_be_focused()
    page.keyboard.press("Enter")
    button(form, "Submit").click()
    button(form, "Close the receipt").click()
    expect(form.locator("#field-name")).to_have_value("")
    expect(inside(page, 1).get_by_label("Answer 0")).to_have_value("Inline")
    assert len(page.evaluate("heard")) == 1


def test_a_form_that_cannot_be_used_says_why(embed, publish, admin):
    admin.ok("POST", f"/api/forms/{(withdrawn := publish(NAME))}/withdraw")
    admin.ok("PUT", f"/api/forms/{(closed := publish(NAME))}/policy", {"closesAt": "2020-01-01T00:00:00Z"})
    refusals = {
        tag(publish(NAME, allowedOrigins=[])): "This form is not available on this site.",
        tag(withdrawn): "This form has been withdrawn.",
        tag(publish(NAME, access="members")): "This form is not available. You may need to sign in first.",
        tag(publish(NAME), 'token="wrong"'): "Your session has ended. Reload the page to go on.",
    }
    page = embed("".join(refusals) + tag(closed))
    expect(page.get_by_role("alert")).to_have_text(list(refusals.values()))
    expect(inside(page).get_by_role("heading", name="This form is closed")).to_be_visible()


def test_only_the_host_and_its_frame_hear_each_other_and_no_cookie_counts(embed, publish, issue, site, admin):
    """The host is on Formside's own site here, so the browser would send a member's cookie."""
    address = site.url.replace("localhost", "127.0.0.1")
    key = publish(NAME, allowedOrigins=[address])
    page = embed(tag(key) + tag(publish(NAME, allowedOrigins=[address])), client=admin, address=address)
    form, neighbour = inside(page), inside(page, 1)
    expect(form.locator("#field-name")).to_be_visible()
    page.evaluate("postMessage({ formside: 'receipt', detail: { id: 'made up' } }, '*')")
    neighbour.locator("#field-name").focus()
    message = {"formside": "state", "detail": {"token": issue(key, "Eve")}}
    neighbour.locator("body").evaluate("(_, message) => postMessage(message, '*')", message)
    fill(neighbour, "Name", "Still a visitor")
    fill(form, "Name", "Ada")
    button(form, "Submit").click()
    expect(form.get_by_role("heading", name="Keep your private link")).to_be_visible()  # which no member gets
    assert len(page.evaluate("heard")) == 1


def test_the_frame_and_its_element_together_load_under_60_kb(embed, publish, server, admin, provider):
    """With every control that has a script of its own. The Copilot's window has its own budget."""
    town = {"kind": "dropdown", "name": "town", "searchable": True, "options": ["Ayr"]}
    picture = {"kind": "image", "name": "map", "document": admin.upload(Image.new("L", (4, 4)))}
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["name"]}
    others = [{"kind": kind, "name": f"{kind}1"} for kind in ("date", "signature", "files")]
    host = embed(tag(publish(NAME, SCAN, town, picture, *others, chat, brand={"color": "#6b2d5c"})))
    expect(inside(host).get_by_label("Message")).to_be_visible()

    def measure_files(page, folders):
        loaded = page.locator("html").evaluate("() => performance.getEntriesByType('resource').map(({ name }) => name)")
        return sum(server.anonymous().get(each).num_bytes_downloaded for each in {*loaded} if re.search(folders, each))

    element, frame = measure_files(host, "/widget/"), measure_files(inside(host), "/(static|brand)/")
    assert 5_000 < element < frame < 60_000 - element


def test_the_copilot_in_the_frame_reads_its_tokens_document_and_case_and_no_others(
    embed, publish, issue, admin, provider
):
    admin.ok("PUT", f"/api/cases/{(case := unique('C'))}", {"title": "The leaking roof", "readers": []})
    file = ("bill.pdf", pages.pdf(pages.invoice()))
    bill = admin.ok("POST", "/api/documents", files={"file": file})["id"]
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    chat |= {"source": {"kind": "text", "document": {"expr": "variables.bill"}}}
    chat |= {"case": {"by": "ref", "value": {"expr": "variables.ref"}}}
    key = publish(NAME, chat, access="members", variables=[{"name": "bill"}, {"name": "ref"}])
    token = issue(key, "Ada", variables={"bill": bill, "ref": case}, documents=[bill], cases=[case])
    form = inside(page := embed(tag(key, f'token="{token}"')))
    form.get_by_label("Message").fill("What is due?")
    page.keyboard.press("Enter")
    expect(form.locator(".assistant > .text")).to_have_text("Fine.")
    assert [each for each in ("INV-20417", "The leaking roof") if each not in json.dumps(provider.body)] == []

    page.evaluate("token => form.setAttribute('token', token)", issue(key, "Bob", variables={"ref": case}))
    expect(form.get_by_text("Hello Bob")).to_be_visible()
    expect(form.get_by_text("What is due?")).to_have_count(0)
    form.get_by_label("Message").fill("And mine?")
    page.keyboard.press("Enter")
    expect(form.locator("formside-chat").get_by_role("alert")).to_contain_text("case")
    assert len(provider.requests) == 1


def test_the_embed_dialog_and_the_sample_site_offer_the_form(design):
    designer = design(NAME, {"kind": "chat", "name": "copilot"})
    designer.press("Publish")
    designer.press("Embed")
    page, dialog = designer.page, designer.page.get_by_role("dialog")
    snippet = dialog.get_by_label("Snippet")
    dialog.get_by_label("What to embed").select_option("copilot")
    expect(snippet).to_have_value(re.compile("<formside-chat"))
    dialog.get_by_label("What to embed").select_option(label="The whole form")
    dialog.get_by_label("Display").select_option(label="Opened by a button")
    expect(snippet).to_have_value(re.compile(r'formside-form\.js.*\n<formside-form .*display="button"'))
    page.goto(dialog.get_by_role("link", name="See it on a sample page").get_attribute("href"))
    button(page, "Open the form").click()
    fill(inside(page), "Name", "Ada")
    button(inside(page), "Submit").click()
    expect(page.locator("#events")).to_contain_text('formside-submitted {"id":')


def test_a_translated_form_follows_its_picker_and_then_its_element(embed, publish):
    page = embed(tag(publish(*CONTROLS, **CLAIM)))
    form = inside(page)
    fill(form, "Amount", "1.5")
    form.get_by_label("Language").select_option("de")
    expect(form.get_by_label("Betrag")).to_have_value("1,5")
    page.evaluate("form.lang = 'cy'")
    expect(form.get_by_label("Swm")).to_have_value("1.5")
