import re

from playwright.sync_api import expect

from formside.audit.log import ChatRecord
from support.audit import call, exchange, write
from support.browser import faults_at_both_widths
from support.provider import says
from support.server import unique


def test_an_auditor_finds_a_conversation_by_its_reference_erases_its_user_and_verifies(
    visit, admin, member, chat_form, provider
):
    provider.will(says("Your card is **blocked** now."))
    form = visit(f"/f/default/{chat_form(audit=True, instructions='Help with cards.')}", member)
    form.get_by_label("Message").fill(f"I am {member.user.name}, and I lost 4111 1111 1111 1111.")
    form.keyboard.press("Enter")
    expect(form.get_by_text("blocked").first).to_be_visible()
    reference = re.search(r"\w{5}-\w{5}", form.get_by_text(re.compile(r"[A-Z\d]{5}-[A-Z\d]{5}")).first.inner_text())[0]

    page = visit("/audit", admin)
    page.get_by_role("searchbox").fill(reference.lower())
    page.keyboard.press("Enter")
    conversation = page.get_by_role("region", name=f"Conversation {reference}")
    expect(conversation).to_contain_text("I am [NAME], and I lost [CARD].")
    expect(conversation).to_contain_text("Your card is blocked now.")
    conversation.get_by_text("Context", exact=True).click()
    expect(conversation.get_by_text("Help with cards.")).to_be_visible()

    conversation.get_by_role("link", name="Erase this user’s data").click()
    page.get_by_label("Reason").fill("They asked for it")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("definition")).to_have_text(["1", "1", "2"])
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("The data is gone")).to_be_visible()

    page.goto(f"/audit?reference={reference}")
    expect(conversation.get_by_text("Erased by entry")).to_have_count(2)
    expect(page.get_by_role("main")).not_to_contain_text("blocked")
    page.get_by_role("button", name="Verify now").click()
    expect(page.get_by_text("Verified up to entry")).to_be_visible()


def test_filters_stay_in_the_address_and_a_downloaded_export_verifies(visit, server, tmp_path):
    auditor = server.client("auditor", workspace=(workspace := unique("team")))
    write(server.db, workspace, *exchange("An order"), *exchange("Two orders", outcome="failed"))
    page = visit("/audit?q=order", auditor)
    page.get_by_label("Outcome", exact=True).select_option("failed")
    expect(page).to_have_url(re.compile(r"/audit\?q=order&outcome=failed$"))
    expect(page.locator("mark")).to_have_text(["orders"])
    expect(page.get_by_role("definition")).to_have_text(["1", "100%", "600 ms", "1K"])

    page.get_by_role("link", name="Proof").click()
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The whole log").click()
    page.get_by_label("An export").set_input_files(download.value.path())
    page.get_by_role("button", name="Verify the export").click()
    expect(page.get_by_text("The export is whole and unchanged")).to_be_visible()


def test_the_screens_are_accessible_and_fit(visit, server):
    admin = server.client("admin", workspace=(workspace := unique("team")))
    admin.post("/admin/groups/admin", data={"title": "All", "permissions": [*admin.user.permissions, "audit.identify"]})
    notes = exchange("An order " * 40, "| a |\n|---|\n| b |", *call("find", "{}", "x" * 300))
    reference = write(server.db, workspace, *notes, ChatRecord("feedback", "Good", outcome="up"))
    paths = ["/audit", f"/audit?open={reference}", "/audit/staff", "/audit/proof", "/audit/lookup"]
    assert faults_at_both_widths(visit("/healthz", admin), [*paths, "/admin/erasure", "/admin/retention"]) == {}
