from zipfile import ZipFile

from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths, settle, violations
from support.knowledge import text_pdf
from support.office import NOTE, SCAN, Office, submit

EMAIL = {"kind": "text", "name": "email", "label": "E-mail", "personal": True}


def test_a_person_is_found_by_a_value_given_a_copy_and_erased(server, visit):
    office = Office(server)
    key = office.admin.publish(EMAIL, title="Water damage")
    ann, bob = (submit(office.member, key, email=each).json()["id"] for each in ("ann@example.com", "bob@example.com"))

    page = visit("/admin/erasure", office.admin)
    page.get_by_label("Find by").select_option("value")
    page.get_by_label("Reason").fill("They asked")
    value = page.get_by_label("Name, id, reference or value")
    value.fill("bob@example.com")
    value.press("Enter")
    expect(page.get_by_role("heading", name="bob@example.com")).to_be_focused()
    value.fill("Ann@example.com")
    expect(button(page, "Erase for good")).to_have_count(0)
    value.press("Enter")
    expect(page.get_by_role("link", name="Water damage")).to_have_attribute("href", f"/submissions/{key}/{ann}")
    assert violations(page) == []

    with page.expect_download() as download:
        button(page, "Download a copy").click()
    with ZipFile(download.value.path()) as copy:
        assert b"E-mail: ann@example.com" in copy.read(f"submissions/{ann}/submission.txt")
    button(page, "Erase for good").click()
    expect(page.get_by_role("heading", name="Erased: the submissions with “Ann@example.com”")).to_be_focused()
    assert [each["id"] for each in office.admin.ok("GET", f"/api/forms/{key}/submissions")["items"]] == [bob]


def test_one_submission_is_deleted_and_then_those_of_a_search(server, visit):
    office = Office(server)
    key = office.admin.publish(NOTE)
    first, kept, *_spam = (submit(office.member, key, note=each).json()["id"] for each in ("a", "b", "spam", "spam"))

    page = visit(f"/submissions/{key}/{first}", office.admin)
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "More").click()
    button(page, "Delete").click()
    page.get_by_role("searchbox").fill("spam")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Delete these").click()
    expect(page.get_by_role("heading", name="2 submissions will be deleted")).to_be_visible()
    assert faults_at_both_widths(page, [page.url]) == {}
    button(page, "Delete 2 submissions").click()
    expect(page.get_by_role("heading", name="2 submissions were deleted")).to_be_focused()
    assert [each["id"] for each in office.admin.ok("GET", f"/api/forms/{key}/submissions")["items"]] == [kept]


def test_a_shorter_period_is_saved_only_once_its_loss_is_accepted(server, visit):
    page = visit("/admin/retention", Office(server).admin)
    days = page.locator("#conversationDays")
    days.fill("10")
    days.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="older than 10 days")).to_be_focused()
    assert violations(page) == []
    with page.expect_navigation():
        button(page, "Save and delete").click()
    expect(days).to_have_value("10")


def test_a_file_that_was_chosen_and_removed_goes_with_its_form(server, visit):
    office = Office(server)
    key = office.admin.publish(SCAN)
    page = visit(f"/f/{office.workspace}/{key}", office.member)
    with page.expect_response("**/api/documents?*") as upload:
        file = {"name": "wrong.pdf", "mimeType": "application/pdf", "buffer": text_pdf("A page of a claim")}
        page.locator("input[type=file]").first.set_input_files(file)
    page.get_by_role("button", name="Remove").click()
    settle(page)
    path = f"/api/documents/{upload.value.json()['id']}"
    assert office.member.get(path).status_code == 200
    office.admin.ok("DELETE", f"/api/forms/{key}")
    assert office.member.get(path).status_code == 404
