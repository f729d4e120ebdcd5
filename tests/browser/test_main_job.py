import re

import pytest
from playwright.sync_api import expect

from support.browser import Designer
from support.server import SMALL_MODEL, Server


@pytest.mark.model
def test_from_the_first_start_to_the_audit_log_with_the_real_model(visit, tmp_path):
    server = Server(tmp_path).start()
    try:
        page = visit(re.search(r"http\S+/setup/\S+", server.output)[0])
        page.get_by_label("Your name").fill("Ada Lovelace")
        page.get_by_label("User name").fill("ada")
        page.get_by_label("Password").fill("analytical engine")
        page.get_by_role("button", name="Create the administrator").click()

        page.get_by_role("link", name="Administration").click()
        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Built-in model").select_option(SMALL_MODEL)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_have_text("Saved")

        page.get_by_role("link", name="Forms", exact=True).click()
        page.get_by_role("link", name="New form").click()
        page.get_by_label("Title").fill("Geography")
        page.get_by_role("button", name="Create the form").click()

        designer = Designer(page)
        designer.press("Variables")
        designer.press("Add a variable")
        page.keyboard.type("tone")
        designer.set(page, Default="brief")
        designer.press("Design")
        designer.add(
            "Generative AI chat",
            Use_response_profile=True,
            Response_profile="Be ",
            Use_seed=True,
            Audit_conversation=True,
        )
        designer.pick("Response profile", "tone")
        expect(page.locator("#part-responseProfile summary")).to_contain_text(
            re.compile(r"Response profile\s+tone\s+Be brief")
        )
        expect(designer.panel.get_by_label("Response profile", exact=True)).to_have_value("Be {{ variables.tone }}")
        designer.press("Publish")

        page.get_by_role("link", name="Open the form").click()
        chat = page.locator("formside-chat")
        expect(chat.get_by_text("Hello Ada Lovelace, how can I help you today?")).to_be_visible()
        expect(chat.get_by_text("This conversation is being audited")).to_be_visible()
        chat.evaluate("""chat => {
            window.lengths = new Set();
            const record = () => lengths.add(chat.shadowRoot.querySelector(".assistant > div")?.textContent.length);
            new MutationObserver(record).observe(chat.shadowRoot, { childList: true, subtree: true });
        }""")
        chat.get_by_label("Message").fill("What is the capital of France, and what is it known for?")
        page.keyboard.press("Enter")
        expect(chat.get_by_role("status")).to_contain_text("Paris", timeout=300_000)
        assert page.evaluate("[...lengths].filter(Boolean).length") > 1

        page.goto(f"{server.url}/audit")
        page.get_by_role("link", name="What is the capital of France").click()
        conversation = page.get_by_role("region", name="Conversation")
        expect(conversation.get_by_role("listitem")).to_contain_text(
            ["capital of France", re.compile(f"Paris.*{SMALL_MODEL}", re.DOTALL)]
        )
        expect(page.get_by_role("main")).not_to_contain_text(re.compile(r"\bada\b|Lovelace", re.IGNORECASE))
    finally:
        server.stop()
