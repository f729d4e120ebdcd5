import json
import random

from playwright.sync_api import expect

from formside.forms.branding.palette import measure_contrast
from support import pages
from support.brands import LOGO, give_brand
from support.browser import DESKTOP, PHONE, Designer, ask, button, overflows, settle, violations
from support.provider import calls, says
from support.server import unique

NAME = {"kind": "text", "name": "name", "label": "Name"}
SVG = {"name": "logo.svg", "mimeType": "image/svg+xml", "buffer": LOGO.encode()}
YELLOW, PLUM = "rgb(255, 196, 0)", "rgb(107, 45, 92)"
LOADED_FONTS = "[...document.fonts].filter((each) => each.status === 'loaded').map((each) => each.family)"
# The window works out its own text colours, from whichever colour it is given.
READ_COLOURS = """(chat, colours) => colours.map((colour) => {
  const root = chat.shadowRoot.querySelector(".root"), probe = root.appendChild(document.createElement("i"));
  root.style.setProperty("--designed-header", colour);
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const read = (node, property) => {
    canvas.fillStyle = getComputedStyle(node)[property];
    canvas.fillRect(0, 0, 1, 1);
    const levels = [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    return "#" + levels.map((each) => each.toString(16).padStart(2, 0)).join("");
  };
  probe.style.cssText = "color: var(--link); background: var(--shade)";
  return [probe, root.querySelector(".head")].map((node) => [read(node, "color"), read(node, "backgroundColor")]);
}).flat()"""


def test_a_brand_is_edited_with_a_preview_and_a_form_overrides_it_on_the_canvas(visit, server):
    admin = server.client("admin", workspace=unique("branded"))
    page = visit("/admin/brand", admin)
    page.get_by_label("Choose a picture").set_input_files(SVG | {"buffer": b"words"})
    expect(page.locator("#logo-status")).to_contain_text("Upload a PNG")
    page.get_by_label("Choose a picture").set_input_files(SVG)
    expect(page.locator("#brand-preview .brand-logo")).to_be_visible()
    page.get_by_label("Colour", exact=True).fill("ffc400")
    page.get_by_label("Footer").fill("[Privacy](https://example.com/privacy)")
    expect(page.locator("#brand-preview .button--primary")).to_have_css("background-color", YELLOW)
    expect(page.locator("#brand-adjustments li")).to_contain_text(["is black", "darker shade"])
    assert violations(page) == []
    button(page, "Save").click()
    expect(page.locator("#toast")).to_have_text("Saved")

    form = admin.draft(NAME, {"kind": "chat", "name": "copilot"})
    page.goto(f"/design/{form}")
    designer, head = Designer(page), page.locator(".chat-sketch__head")
    expect(head).to_have_css("background-color", YELLOW)
    designer.set(Its_own_brand=True, Colour="#6b2d5c", Font="Vollkorn")
    expect(head).to_have_css("background-color", PLUM)
    designer.press("Show no logo")
    expect(page.locator("#canvas .brand-logo")).to_have_count(0)
    page.get_by_label("Choose a picture").set_input_files(SVG)
    expect(page.locator("#canvas .brand-logo")).to_be_visible()
    page.get_by_text("Phone preview").click()
    designer.set(Its_own_footer=True, Footer="Claims desk")
    expect(page.locator("#canvas .brand-footer")).to_have_text("Claims desk")
    expect(head).to_be_hidden()
    assert (page.locator("#canvas").bounding_box()["width"], violations(page)) == (390, [])
    logo = admin.ok("GET", "/api/brand")["logo"]
    wanted = {"logo": logo, "color": "#6b2d5c", "font": "vollkorn", "radius": None, "footer": "Claims desk"}
    assert admin.ok("GET", f"/api/forms/{form}")["brand"] == wanted


def test_on_a_phone_the_branded_copilot_opens_over_the_form_and_its_news_is_noticed(
    visit, server, admin, site, provider, request
):
    request.addfinalizer(lambda: admin.ok("PUT", "/api/brand", {}))
    give_brand(admin)
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["name"]}
    chat |= {"autoFill": True, "source": {"kind": "text", "document": {"expr": "controls.scan"}}}
    others = [{"kind": "longText", "name": f"note{number}", "label": f"Note {number}"} for number in range(9)]
    scan = {"kind": "capture", "name": "scan", "label": "Scan"}
    form = admin.publish(NAME, *others, scan, chat, access="public", allowedOrigins=[site.url])
    page = visit(f"/f/default/{form}", viewport=PHONE)
    launcher, message = page.get_by_role("button", name="Open the Copilot"), page.get_by_label("Message")
    expect(launcher).to_have_css("background-color", YELLOW)
    expect(message).to_be_hidden()
    assert (violations(page), overflows(page), set(page.evaluate(LOADED_FONTS))) == ([], False, {"formside-manrope"})

    page.get_by_label("Note 8").focus()
    launcher.press("Enter")
    expect(message).to_be_focused()
    page.evaluate("""() => {  // as an on-screen keyboard does
      Object.defineProperty(visualViewport, "height", { value: 500, configurable: true });
      visualViewport.dispatchEvent(new Event("resize"));
      delete visualViewport.height;
    }""")
    assert page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0, "width": 390, "height": 500}
    provider.will(calls("propose_values", values=[{"control": "name", "value": "Ada", "quote": "Ada"}]))
    ask(page, "I am Ada")
    expect(page.locator("#review")).to_contain_text("1 value is suggested")
    page.keyboard.press("Escape")
    expect(launcher).to_be_focused()
    expect(page.locator("#review")).to_be_in_viewport()
    button(page.locator("#paper"), "Do not use Ada for Name").click()
    settle(page)

    provider.will(says(json.dumps({"name": {"value": "Harbour Lane Stationers", "quote": "Harbour Lane Stationers"}})))
    (chooser := page.locator("#paper input[type=file]")).focus()
    chooser.set_input_files({"name": "bill.pdf", "mimeType": "application/pdf", "buffer": pages.pdf(pages.invoice())})
    expect(page.locator("#toast")).to_contain_text("1 value")
    expect(launcher).to_have_accessible_name("Open the Copilot, which has a new message")
    page.set_viewport_size(DESKTOP)
    expect(launcher).to_be_hidden()
    button(page, "Ask the Copilot").click()
    expect(page.get_by_text("I am Ada", exact=True).first).to_be_attached()

    element = f'<formside-chat form="{form}" control="copilot"></formside-chat>'
    page.goto(site.page(server.url, element))
    expect(page.locator(".head")).to_have_css("background-color", YELLOW)
    expect(page.locator(".window")).to_have_css("border-radius", "3px")
    assert page.evaluate("document.fonts.size") == 0
    ask(page)
    page.wait_for_function(f"() => {LOADED_FONTS}.length === 2")
    chosen = random.Random(22)
    colours = [f"#{chosen.getrandbits(24):06x}" for _ in range(200)] + ["#00ff00", "#0000ff", "#00ffff", "#ff0000"]
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        pairs = page.locator("formside-chat").evaluate(READ_COLOURS, colours)
        assert [pair for pair in pairs if measure_contrast(*pair) < 4.5] == []
