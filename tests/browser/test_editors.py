from playwright.sync_api import expect

from support.browser import PHONE, HeldRequest, button, overflows, violations
from support.knowledge import add_collection, text_pdf
from support.server import unique


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def refuse_to_leave(page):
    """Answers each warning about leaving with Stay, and gives the list of them."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    return asked


def test_unsaved_edits_warn_and_so_does_a_change_that_breaks_a_form(visit, admin, provider):
    links = [{"id": admin.add_provider(provider)}]
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Desk", "llmInstances": links, "inputs": [{"name": "topic"}]})
    admin.ok("PUT", f"/api/providers/{(key := unique('p'))}", {"type": "agent", "agent": agent["id"]})
    admin.publish({"kind": "chat", "name": "copilot", "provider": key, "inputs": {"topic": "Tea"}})
    page = visit(f"/admin/agents/{agent['id']}", admin)
    asked, name = refuse_to_leave(page), page.get_by_label("Inputs: Name").first

    name.click()
    name.fill("subject")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Chat with it").click(no_wait_after=True)
    name.press("Enter")
    expect(page.get_by_text("The agent has no input “topic”.")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert (violations(page), overflows(page)) == ([], False)
    name.fill("theme")
    expect(button(page, "Save anyway")).to_have_count(0)
    button(page, "Save").click()
    button(page, "Save anyway").click()
    expect(page.locator("#toast")).to_have_text("Saved")
    assert admin.ok("GET", f"/api/ai-agent/{agent['id']}")["inputs"][0]["name"] == "theme"
    page.get_by_role("link", name="Chat with it").click()
    page.wait_for_url("**/chat/**")
    assert asked == ["beforeunload"]


def test_a_providers_verdict_goes_with_its_input_even_if_it_comes_late(visit, admin, provider):
    page = visit(f"/admin/providers/{admin.add_provider(provider)}", admin)
    button(page, "Test").click()
    expect(page.get_by_text("It works")).to_be_visible()
    page.get_by_label("Standard model").fill("other")
    expect(page.get_by_text("It works")).to_have_count(0)

    held = HeldRequest(page, "**/admin/test-provider")
    button(page, "Test").click()
    held.wait()
    page.get_by_label("Standard model").fill("a third")
    held.release()
    expect(page.locator(".htmx-request")).to_have_count(0)
    expect(page.get_by_text("It works")).to_have_count(0)


def test_a_lookup_a_proof_and_an_erasure_drop_their_old_results(visit, server):
    keeper = server.client("admin", workspace=unique("w"))
    permissions = ["people.manage", "audit.read", "audit.identify", "data.erase"]
    keeper.post("/admin/groups/admin", data={"title": "All", "permissions": permissions})
    page = visit("/audit/lookup", keeper)
    for path, send, result in (
        ("/audit/lookup", "Find conversations", "#references"),
        ("/admin/erasure", "Preview", "#counts"),
    ):
        page.goto(path)
        page.locator("#key").fill(keeper.user.username)
        page.locator("#reason").fill("Asked for")
        button(page, send).click()
        expect(page.locator(result)).to_be_visible()
        page.locator("#key").fill("nobody")
        expect(page.locator(result)).to_have_count(0)

    page.goto("/audit/proof")
    page.get_by_label("An earlier checkpoint").set_input_files(file("a", keeper.get("/api/audit/checkpoint").content))
    button(page, "Verify the log").click()
    expect(page.locator("#checkpoint-verdict")).to_contain_text("whole and unchanged")
    page.get_by_label("An earlier checkpoint").set_input_files(file("b", b"{}"))
    expect(page.locator("#checkpoint-verdict")).to_be_empty()


def test_an_import_is_previewed_and_an_upload_says_how_it_ended(visit, admin):
    key = add_collection(admin, {"1": {"title": "Chair"}})
    page = visit(f"/collections/{key}/add", admin)
    table = file("a.csv", b"Stock\nid,title,price\n1,Lamp,5\n2,Desk,7\nTotal,,12\n")
    page.get_by_label("CSV or JSON Lines file").set_input_files(table)
    button(page, "Preview").click()
    expect(page.get_by_text("The header, on line 2: id, title, price")).to_be_visible()
    expect(page.get_by_role("row", name="3 Replaced It has the id of “Chair”.")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert (violations(page), overflows(page)) == ([], False)
    page.get_by_label("CSV or JSON Lines file").set_input_files(table | {"name": "b.csv"})
    expect(button(page, "Import")).to_have_count(0)
    button(page, "Preview").click()
    button(page, "Import").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    expect(page.get_by_text("Added: 1. Replaced: 1. Left out: 2.")).to_be_visible()

    uploads = [("a.pdf", "Tea"), ("a.pdf", "Jam"), ("a.pdf", ""), ("b.pdf", "")]
    page.get_by_label("Drop files here").set_input_files([file(name, text_pdf(text)) for name, text in uploads])
    expect(page.locator("#files li")).to_contain_text(
        ["Added", "Replaced", "earlier file is kept", "No text was found"]
    )
