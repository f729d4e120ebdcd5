"""One form with every kind of control, filled in by a visitor with a keyboard, on the narrowest phone."""

import io

from PIL import Image
from playwright.sync_api import expect

from formside.forms.controls import KINDS
from support.browser import DESKTOP, HeldRequest, button, overflows, settle, violations
from support.questions import ALL, ANSWERS, GRID

NARROW = {"width": 320, "height": 640}
OPTIONS = {"options": ["Red", "Blue"]}
TYPED = [
    {"kind": "text", "name": "who", "label": "Name"},
    {"kind": "longText", "name": "story", "label": "Story"},
    {"kind": "number", "name": "price", "label": "Price", "currency": "GBP"},
    {"kind": "date", "name": "day", "label": "Day"},
    {"kind": "checkbox", "name": "agreed", "label": "I agree"},
    {"kind": "dropdown", "name": "first", "label": "First colour", **OPTIONS},
    {"kind": "radio", "name": "second", "label": "Second colour", **OPTIONS},
    {"kind": "checklist", "name": "others", "label": "Other colours", **OPTIONS},
    *ALL,
]
UPLOADED = [
    {"kind": "capture", "name": "bill", "label": "Bill", "accept": ["pdf"]},
    {"kind": "files", "name": "photos", "label": "Photos", "accept": ["image"], "maxFiles": 2},
    {"kind": "signature", "name": "signed", "label": "Signature"},
]
# What is typed after each Tab. An empty stop is a picker's button, or an option that stays unticked.
KEYS = "Ann|Long|£1,250.5|03092031|| |B| | ||0230P||030920310230P||N|2030"


def build_controls(picture):
    inputs = [each | {"required": True, "help": "As you see fit."} for each in (*TYPED, *UPLOADED)]
    more = {"kind": "repeat", "name": "visits", "label": "Visits", "addLabel": "Add another visit"}
    told = [
        {"kind": "content", "name": "intro", "text": "Tell us **all**."},
        {"kind": "image", "name": "map", "document": picture, "alt": "The way to us"},
    ]
    tones = ("info", "success", "warning", "danger")
    callouts = [{"kind": "callout", "name": each, "tone": each, "title": "Mind", "text": "[This](/)"} for each in tones]
    return [
        {"kind": "columns", "name": "both", "controls": told},
        *callouts,
        {"kind": "section", "name": "about", "label": "About you", "controls": inputs},
        more | {"controls": [GRID | {"name": "visit", "label": "That visit"}]},
        {"kind": "button", "name": "press", "label": "Press"},
    ]


def file(name, format="PNG"):
    Image.new("RGB", (40, 40)).save(content := io.BytesIO(), format)
    return {"name": name, "mimeType": "image/png", "buffer": content.getvalue()}


def find_faults(page):
    """Check the page at both widths against axe's default rules, and the one that WCAG 2.2 AA adds."""
    settle(page)
    faults = []
    for size in (DESKTOP, NARROW):
        page.set_viewport_size(size)
        faults += violations(page, rules=["target-size"]) + ["overflows"] * overflows(page)
    return faults


def type_in(page, *texts):
    for each in texts:
        page.keyboard.press("Tab")
        page.keyboard.type(each)


def choose_files(page, *files):
    with page.expect_file_chooser() as opened:
        page.keyboard.press("Space")
    opened.value.set_files(files)


def test_every_control_is_accessible_with_its_error_and_is_filled_in_by_keyboard(admin, visit, provider):
    controls = build_controls(admin.upload(Image.new("RGB", (900, 300), "teal")))
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    key = admin.publish({"kind": "page", "name": "only", "controls": controls}, chat, access="public")
    assert [kind for kind in KINDS if f'"kind":"{kind}"' not in admin.get(f"/api/forms/{key}").text] == []
    page = visit(f"/f/default/{key}", viewport=NARROW, locale="en-US")
    page.on("filechooser", lambda _chooser: None)  # now, since a key can be quicker than a listener that is just added
    expect(page.get_by_role("img", name="The way to us")).to_have_js_property("naturalWidth", 900)
    button(page, "Submit").press("Enter")
    expect(page.locator("#error-summary li")).to_have_count(len(TYPED) + len(UPLOADED))
    assert find_faults(page) == []

    page.get_by_role("link", name="This").last.focus()
    type_in(page, *KEYS.split("|"))
    for moves in (3, 9, 2, 0):  # the stars, the scale, and the grid's two rows
        type_in(page, " ")
        for _move in range(moves):
            page.keyboard.press("ArrowRight")
    type_in(page, "")
    choose_files(page, file("bill.png"))
    expect(page.get_by_role("alert").filter(has_text="Allowed types: PDF.")).to_be_visible()
    choose_files(page, file("bill.pdf", "PDF"))
    expect(button(page, "Remove")).to_have_count(1)
    page.get_by_label("Drop or choose files").focus()
    choose_files(page, file("a.png"), file("b.png", "PDF"), file("c.png"), file("d.png"))
    failure = page.locator(".upload__failure")
    expect(failure).to_contain_text("b.png: This type of file is not allowed here.")
    expect(failure).to_contain_text("d.png: You can add up to 2 files.")
    assert find_faults(page) == []
    button(page, "Go on without it").focus()
    page.evaluate("import('/static/js/published-form/main.js').then(({ liveForm }) => liveForm.send())")
    expect(failure).to_have_role("alert")  # a redraw takes away neither that nor the focus
    page.keyboard.press("Enter")
    expect(failure).to_have_count(0)
    button(page, "Remove").nth(1).press("Enter")
    expect(button(page, "Remove")).to_have_count(2)
    page.get_by_label("Drop or choose files").focus()
    choose_files(page, file("e.png"))
    expect(page.get_by_text("e.png")).to_be_visible()
    page.get_by_label("Or type your name").fill("Ann")
    page.keyboard.press("Enter")
    button(page, "Add another visit").press("Enter")
    expect(page.locator(".repeat__row").nth(1).get_by_role("radio").first).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(button(page, "Remove")).to_have_count(4)
    settle(page)
    page.reload()
    expect(page.get_by_label("Price")).to_have_value("1250.50")
    expect(page.get_by_role("radio", name="4 of 5")).to_be_checked()
    button(page, "Submit").press("Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()

    [stored] = [each["values"]["controls"] for each in admin.ok("GET", f"/api/forms/{key}/submissions")["items"]]
    held = [stored.pop("bill"), *stored.pop("photos"), stored.pop("signed")]
    names = [admin.ok("GET", f"/api/documents/{each}")["name"] for each in held]
    assert names == ["bill.pdf", "c.png", "e.png", "signature.png"]
    assert stored == ANSWERS | {
        "who": "Ann",
        "story": "Long",
        "price": 1250.5,
        "day": "2031-03-09",
        "agreed": True,
        "first": "Blue",
        "second": "Red",
        "others": ["Red"],
        "visits": [{"visit": {"speed": "Fair"}}],
    }


def test_an_answer_of_several_parts_is_not_wrong_until_it_is_left(admin, visit):
    page = visit(f"/f/default/{admin.publish(GRID | {'required': True}, ALL[2], ALL[0])}", admin)
    loaded = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name.split('/').pop())")
    assert not {"signature.js", "files.js", "image.js"} & set(loaded)
    errors = page.locator(".field__error")
    page.get_by_role("radio", name="Good").first.check()
    settle(page)
    expect(errors).to_have_count(0)
    type_in(page, "", "N", "")
    settle(page)
    expect(errors).to_have_text(["Answer these too: Value for money"])
    type_in(page, "02")
    page.get_by_role("radio", name="Good").last.check()
    expect(errors).to_have_text(["Enter both the month and the year.", "Finish this, or clear it."])


def test_an_upload_leaves_the_focus_with_someone_who_has_moved_on(admin, visit):
    page = visit(f"/f/default/{admin.publish(UPLOADED[2], TYPED[0])}", admin)
    held = HeldRequest(page, "**/f/default/*")
    page.get_by_label("Or type your name").fill("Ann")
    page.keyboard.press("Enter")
    held.wait()
    (name := page.get_by_label("Name", exact=True)).focus()
    held.release()
    expect(button(page, "Remove")).to_be_visible()
    settle(page)
    expect(name).to_be_focused()


def test_the_further_kinds_are_folded_away_in_the_palette_and_can_be_designed(design):
    designer = design()
    page = designer.page
    expect(button(page, "Add Grid")).to_be_hidden()
    page.locator("#palette-search").fill("upload")
    expect(page.locator(".palette li:visible")).to_have_text(["Capture", "Several files"])
    expect(page.get_by_text("Nothing matches")).to_be_hidden()
    page.locator("#palette-search").fill("spaceship")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.locator("#palette-search").fill("gri")
    designer.add("Grid", Questions="speed = Speed\nPrice")
    page.locator("#palette-search").fill("")
    page.locator(".palette summary", has_text="More").press("Enter")
    designer.add("Time", Earliest="09:00")
    designer.add("Image", Alternative_text="A map")
    designer.panel.locator("input[type=file]").set_input_files(file("map.png"))
    expect(page.locator("#canvas img[alt='A map']")).to_have_js_property("naturalWidth", 40)
    grid, time, image = designer.stored()["controls"]
    assert (grid["rows"][0]["value"], grid["rows"][1], time["min"]) == ("speed", "Price", "09:00")
    assert image["document"].startswith("doc_")
    assert violations(page) == []
