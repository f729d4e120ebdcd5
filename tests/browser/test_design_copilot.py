"""Drafting a form with the designer's Copilot."""

from playwright.sync_api import expect

from support.browser import PHONE, HeldRequest, ask, button, overflows, settle, violations
from support.designing import BY_AIR, LUGGAGE, edit, proposes
from support.files import word_file


def test_a_new_form_is_drafted_changed_and_handed_to_its_designer(visit, admin, provider):
    admin.add_provider(provider, title="Small", model="small")
    admin.add_provider(provider, title="Large", model="large")
    page = visit("/new-form", admin)
    page.get_by_label("Title").fill("Luggage")
    page.get_by_label("A description, or a paper form").check()
    with page.expect_event("load"):
        button(page, "Create the form").click()

    page.get_by_label("Provider").select_option(label="Large")
    provider.will(*proposes(*LUGGAGE))
    with page.expect_file_chooser() as chooser:
        button(page, "Attach a file").click()
    paper = {"name": "claim.docx", "mimeType": "", "buffer": word_file("Lost luggage", "Flight: ___")}
    with page.expect_request("**/documents?form=luggage*&control=%28designer%29"):  # so it goes if it is never sent
        chooser.value.set_files(paper)
    button(page, "Send").click()
    expect(page.locator("#marked-flight")).to_contain_text("Added")
    assert (provider.body["model"], "Make a form from" in str(provider.body)) == ("large", True)
    button(page, "Accept the change").click()
    expect(page.locator("#change-left")).to_contain_text("Nobody can take the step")

    provider.will(*proposes(BY_AIR, edit("remove", "notes")))
    ask(page, "Ask for the flight only when it was by air")
    page.keyboard.press("Control+z")  # in the chat, it is for the typing
    expect(page.locator("#change")).to_contain_text("mode == 'Air'")
    held = HeldRequest(page, "**/extras/designing.js")
    page.reload()
    expect(page.locator("#marked-notes")).to_contain_text("Removed")
    expect(page.locator("formside-chat")).to_contain_text("only when it was by air")
    assert violations(page) == []
    page.set_viewport_size(PHONE)
    assert not overflows(page)

    button(page, "Accept the change").click()
    settle(page)
    page.evaluate("addEventListener('formside-design', () => setTimeout(() => (window.isHeard = true)))")
    held.release()  # a part of the window that loads late leaves the notice alone
    page.wait_for_function("() => window.isHeard")
    settle(page)
    page.locator("#change-left").get_by_role("button").click()
    expect(page.locator("#review-step-0")).to_contain_text("Reviewed by")
