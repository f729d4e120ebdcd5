import io
import re

from PIL import Image, ImageDraw
from playwright.sync_api import expect

from formside.ops import demo
from formside.settings import ASSETS_ROOT
from support import require_tesseract
from support.browser import violations
from support.server import unique

CHAT = {"kind": "chat", "name": "copilot"}
INVOICE = ASSETS_ROOT / "fixtures" / "sample-invoice.png"
IN_ORDER = r"Harbour Tools.*Esk Joinery\n18 Mill Lane.*Bench drill +2 +345.00 +690.00\n.*Total due +972.00"


def ask(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("formside-chat").get_by_role("status")).not_to_be_empty(timeout=300_000)
    return page.locator("formside-chat").get_by_role("status")


def red_circle():
    picture = Image.new("RGB", (512, 512), "white")
    ImageDraw.Draw(picture).ellipse((96, 96, 416, 416), fill="red")
    picture.save(file := io.BytesIO(), "PNG")
    return {"name": "circle.png", "mimeType": "image/png", "buffer": file.getvalue()}


def test_a_scanned_invoice_reaches_the_inspector_and_the_provider_in_order(design, visit, admin, member, provider):
    require_tesseract()
    scan = {"kind": "capture", "name": "scan", "label": "Invoice"}
    designer = design(scan, {"kind": "text", "name": "other"}, CHAT | {"provider": admin.add_provider(provider)})
    designer.select("copilot")
    designer.set(Source="Text")
    designer.press("Pick a value for Document")
    expect(designer.page.locator("#picker [data-insert^=controls]")).to_have_text(["Invoicecontrols.scan"])
    designer.page.keyboard.press("Enter")
    designer.page.get_by_text("Sample values", exact=True).click()
    designer.page.get_by_label("Upload a sample").set_input_files(INVOICE)
    expect(designer.page.locator("#part-source")).to_contain_text("HT-20418", timeout=120_000)
    designer.press("Publish")

    page = visit(f"/f/default/{designer.key}", member)
    page.get_by_label("Drop a file").set_input_files(INVOICE)
    page.get_by_role("button", name="sample-invoice.png").click()
    expect(page.get_by_role("dialog").get_by_role("img", name="Page 1 of 1")).to_have_js_property("naturalWidth", 1600)
    assert violations(page) == []
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Attach an image")).to_have_count(0)
    ask(page, "What is due?")
    assert re.search(IN_ORDER, provider.body["messages"][-1]["content"], re.DOTALL)


def test_a_slow_upload_gives_way_to_the_file_chosen_after_it(visit, admin, member):
    page = visit(f"/f/default/{admin.publish({'kind': 'capture', 'name': 'scan'})}", member)
    page.route("**/api/documents?*", lambda _route: None, times=1)  # never answered
    with page.expect_request("**/api/documents?*"):
        page.get_by_label("Drop a file").set_input_files(INVOICE)
    with page.expect_event("requestfailed"):
        page.get_by_label("Drop a file").set_input_files(red_circle())
    expect(page.get_by_role("button", name="circle.png")).to_be_visible()
    expect(page.locator(".field__error")).to_have_count(0)


def test_a_designer_fixes_a_picture_and_chooses_its_type(design):
    designer = design(CHAT)
    designer.select("copilot")
    designer.set(Source="Image", Send_as="GIF")
    designer.panel.get_by_label("Upload one").set_input_files(red_circle())
    expect(designer.page.locator("#part-images")).to_contain_text("circle.png (image/gif)")
    expect(designer.page.locator("#inspector-head")).to_contain_text("SmolVLM")
    designer.set(Source="None")
    assert designer.stored()["controls"][0]["source"] is None


def test_pictures_are_chosen_pasted_and_dropped_and_a_bad_one_never_enters_the_chat(visit, member, chat_form, provider):
    form = chat_form(source={"kind": "inlineImage"}, provider_settings={"visionModel": "seeing"})
    page = visit(f"/f/default/{form}", member)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach an image").click()
    chooser.value.set_files(red_circle())
    expect(page.get_by_role("img", name="circle.png")).to_have_js_property("width", 320)
    give = """(box, [type, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "given.png", { type: "image/png" }));
        const options = { clipboardData: data, dataTransfer: data, bubbles: true, composed: true };
        box.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
    }"""
    for type, content in (
        ("paste", red_circle()["buffer"]),
        ("drop", red_circle()["buffer"]),
        ("drop", b"\0\0\0\x18ftypheic"),
    ):
        page.get_by_label("Message").evaluate(give, [type, list(content)])
    expect(page.get_by_text("The file is damaged")).to_be_visible()
    expect(page.get_by_role("img", name="given.png")).to_have_count(2)
    page.get_by_role("button", name="Remove given.png").first.click()
    ask(page, "Well?")
    assert [part["type"] for part in provider.body["messages"][-1]["content"]] == ["image_url", "image_url", "text"]
    page.reload()
    expect(page.locator(".user canvas").first).to_have_js_property("width", 320)


def test_a_case_is_entered_described_and_asked_about(design, visit, admin, member, provider):
    designer, ref = design(CHAT | {"provider": admin.add_provider(provider)}), unique("C-")
    designer.select("copilot")
    designer.set(Include_case_data=True, Case=ref, Variables=False)
    designer.press("Publish")
    page = designer.page
    page.get_by_role("link", name="Go to the processes").click()
    page.get_by_role("link", name="Add a process").click()
    designer_fields = {"Identifier": unique("p"), "Title": "Repairs", "Description": "We mend things."}
    for label, text in (
        designer_fields | {"Activities: Name": "Quote", "Activities: What happens in it": "We name a price."}
    ).items():
        page.get_by_label(label, exact=True).first.fill(text)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name="Repairs")).to_be_visible()

    page.goto("/new-case")
    for label, text in {
        "Ref": ref,
        "Title": "Cracked hull",
        "Key case details: Name": "Boat",
        "Key case details: Value": "Esk",
    }.items():
        page.get_by_label(label, exact=True).first.fill(text)
    page.get_by_label("Process", exact=True).select_option("Repairs")
    page.get_by_label("Members").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Note", exact=True).press_sequentially("Ready on Friday\n")
    expect(page.get_by_text("Ready on Friday")).to_be_visible()

    ask(visit(f"/f/default/{designer.key}", member), "When is it ready?")
    sent = provider.body["messages"][-1]["content"]
    assert [
        text for text in ("Cracked hull", "Boat: Esk", "Ready on Friday", "We name a price.") if text not in sent
    ] == []


def test_the_demos_sample_invoice_opens_in_the_viewer(visit, server, member):
    with server.db.writing() as connection:
        demo.install(connection, server.installation.vault)
    page = visit("/f/default/supplier-invoice", member)
    page.get_by_role("link", name="a sample invoice").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == INVOICE.read_bytes()
