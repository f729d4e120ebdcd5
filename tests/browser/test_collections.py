from playwright.sync_api import expect

from support.browser import PHONE, overflows, violations
from support.knowledge import add_collection, text_pdf
from support.server import unique


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_a_collection_is_made_filled_and_searched(visit, admin, member):
    page, key = visit("/collections", admin), unique("rules")
    page.get_by_role("link", name="Add a collection").click()
    page.get_by_label("Identifier").fill(key)
    page.get_by_label("Title").fill("House rules")
    page.get_by_label("Members").check()
    expect(page.get_by_label("Language of its texts")).to_have_attribute("name", "language")  # not the header's
    assert violations(page) == []
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Add the first").click()

    guide = file("guide.pdf", text_pdf("Welcome", "Bicycles are kept in the <b>cellar</b>"))
    page.get_by_label("Drop files here").set_input_files([guide, file("notes.exe", b"MZ")])
    expect(page.locator("#files li")).to_contain_text(["Added", "Upload a PDF"])

    page.get_by_label("CSV or JSON Lines file").set_input_files(file("a.csv", b"title;fee\nLocker;1.250\nKey;5\n"))
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Line 2: “1.250” under “fee” could be 1.250 or 1250.")).to_be_visible()
    assert violations(page) == []
    page.get_by_label("Numbers").select_option(label="1.234,5")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    page.get_by_role("link", name="See the records").click()
    expect(page.get_by_text("fee: 1250")).to_be_visible()
    expect(page.get_by_text("Bicycles are kept")).to_be_visible()

    page = visit(f"/collections/{key}", member, viewport=PHONE)
    expect(page.get_by_role("link", name="Add content")).to_have_count(0)
    page.get_by_role("searchbox").fill("Where can I keep my bicycle?")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["Bicycles"])
    assert (violations(page), overflows(page)) == ([], False)
    page.get_by_role("link", name="guide.pdf").click()
    expect(page.locator(":target")).to_have_text("Bicycles are kept in the <b>cellar</b>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the file").click()
    assert download.value.path().read_bytes() == guide["buffer"]


def test_records_are_filtered_and_edited_with_their_types(visit, admin):
    key = add_collection(admin)
    page = visit(f"/collections/{key}", admin)
    page.get_by_label("team").select_option("Finance")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#records").get_by_role("link")).to_have_text(["Travel expenses"])
    page.get_by_role("link", name="Travel expenses").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Field name").last.fill("limit")
    page.get_by_label("Field type").nth(-2).select_option("Number")
    page.get_by_label("Field value").nth(-2).fill("lots")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("limit: Enter a number")).to_be_visible()
    assert violations(page) == []
    before = admin.ok("GET", f"/api/collections/{key}/records/travel")["fields"]
    page.get_by_label("Field value").nth(-2).fill("1,400")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("definition").last).to_have_text("1400")
    assert admin.ok("GET", f"/api/collections/{key}/records/travel")["fields"] == before | {"limit": 1400}
