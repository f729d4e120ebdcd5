"""Options and blocks in a browser: by keyboard, at 320 px, and under axe."""

from playwright.sync_api import expect

from support import eventually
from support.browser import HeldRequest, button, faults_at_both_widths, overflows, settle, violations
from support.server import unique
from support.tabs import list_submitted

COUNTRY = {"kind": "dropdown", "name": "country", "label": "Country", "optionsFrom": {"kind": "countries"}}
PET = {"kind": "radio", "name": "pet", "label": "Pet", "other": "Another animal", "moreHelp": "Count **all** of them."}
PET["options"] = [{"value": "cat", "label": "Cat", "description": "Indoors or out"}]
TERMS = {"kind": "checkbox", "name": "terms", "label": "I accept the [terms](https://example.com)"}


def test_a_form_is_filled_in_by_keyboard_on_a_narrow_screen(visit, admin):
    size = {"kind": "dropdown", "name": "size", "label": "Size", "options": ["Small"], "other": "Other"}
    form = admin.publish(COUNTRY | {"searchable": True}, PET, size, TERMS)
    page = visit(f"/f/default/{form}", admin, viewport={"width": 320, "height": 640})
    country, keys = page.get_by_role("combobox", name="Country"), page.keyboard
    country.press_sequentially("cote")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["Côte d’Ivoire"])
    country.fill("united")
    settle(page)  # the list outlasts the redraw
    keys.press("ArrowDown")
    keys.press("ArrowDown")
    expect(page.get_by_role("listbox").get_by_role("option", selected=True)).to_have_text("United Kingdom")
    assert (violations(page), overflows(page)) == ([], False)
    keys.press("Enter")
    expect(country).to_have_value("United Kingdom")
    expect(page.get_by_role("listbox")).to_have_count(0)

    for key in ("Tab", "ArrowDown", "Tab"):
        keys.press(key)
    keys.type("Emu")
    page.locator("summary").press("Enter")
    page.get_by_label("Size").select_option(label="Other")
    page.locator("#field-size-other-text").fill("Huge")
    settle(page)
    expect(page.get_by_text("Count all of them.")).to_be_visible()
    assert (violations(page), overflows(page)) == ([], False)

    page.reload()
    expect(country).to_have_value("United Kingdom")
    country.fill("Atlantis")
    expect(page.locator(".combobox").get_by_text("Nothing matches.")).to_be_visible()
    keys.press("Tab")
    expect(page.get_by_text("Choose from the listed options.")).to_be_visible()
    country.fill("ger")
    page.get_by_role("option", name="Germany").click()
    button(page, "Submit").click()
    expect(page.get_by_text("Thank you")).to_be_visible()
    assert list_submitted(admin, form) == [{"country": "DE", "pet": "Emu", "size": "Huge", "terms": False}]


def test_only_a_form_that_is_searched_loads_the_script(visit, admin):
    page = visit(f"/f/default/{admin.publish(COUNTRY, PET)}", admin)
    loaded = " ".join(page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)"))
    assert ("live-form.js" in loaded, "combobox.js" in loaded) == (True, False)


def test_a_designer_makes_a_list_uses_it_and_saves_a_block(visit, design, admin):
    page = visit("/new-option-list", admin)
    page.get_by_label("Title").fill(title := unique("teams"))
    page.get_by_label("Options", exact=True).fill("hr = People | Hiring and pay\nSales")
    button(page, "Save").click()
    expect(page.get_by_role("link", name=title)).to_be_visible()

    designer = design()
    designer.page.get_by_text("Blocks", exact=True).click()
    designer.press("Add the block Name")
    designer.add("Radio")
    designer.page.get_by_label("Options come from").select_option(label="A shared list")
    designer.page.get_by_label("List", exact=True).select_option(label=title)
    expect(designer.page.get_by_text("Hiring and pay")).to_be_visible()
    designer.select("fullName")
    designer.set(Title=title)
    designer.press("Save as a block")
    designer.press(f"Add the block {title}")
    assert [each["name"] for each in designer.stored()["controls"]] == ["fullName", "fullName2"]
    assert violations(designer.page) == []
    assert faults_at_both_widths(page, ["/option-lists", f"/option-lists/{title}"]) == {}


def test_a_reviewer_searches_a_list_at_the_foot_of_a_submission(visit, admin, member):
    office = COUNTRY | {"searchable": True, "audience": "reviewers"}
    form = admin.publish(TERMS, office, review=[{"name": "desk", "groups": ["admin"]}])
    sent = member.ok("POST", f"/api/forms/{form}/submissions", {"values": {}})
    page = visit(f"/submissions/{form}/{sent['id']}", admin)
    page.get_by_role("combobox", name="Country").press_sequentially("hun")
    page.get_by_role("option", name="Hungary").click()
    button(page, "Approve").click()
    eventually(lambda: list_submitted(admin, form) == [{"terms": False, "country": "HU"}])


def test_the_list_opens_for_what_was_typed_and_saved_before_its_script_arrived(visit, admin):
    held = HeldRequest(page := visit("/", admin), "**/combobox.js")
    form = admin.publish(COUNTRY | {"searchable": True, "default": "FR"})
    page.goto(f"/f/default/{form}", wait_until="domcontentloaded")
    (country := page.get_by_role("combobox", name="Country")).fill("germ")
    expect(country).to_have_attribute("value", "germ")
    held.release()
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["Germany"])
