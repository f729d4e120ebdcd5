"""Translating a form in its tab, and filling it in from right to left."""

import json

from playwright.sync_api import expect

from support.browser import PHONE, ask, button, faults_at_both_widths, overflows, settle, violations
from support.provider import says
from support.tabs import list_submitted
from support.translations import CLAIM, CONTROLS


def test_changing_to_arabic_turns_the_form_and_its_chat_round_and_keeps_the_entries(visit, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    city = {"kind": "dropdown", "name": "other", "label": "Other cause", "options": ["Fire"], "searchable": True}
    key = admin.publish(*CONTROLS, city, chat, **CLAIM)
    page = visit(f"/f/default/{key}?lang=de")
    expect(button(page, "Senden")).to_be_visible()
    page.get_by_label("Ihr Name").fill("Amal")
    page.get_by_role("radio", name="Feuer").check()
    page.get_by_role("combobox", name="Other cause").fill("Feuer")
    page.get_by_label("Betrag").fill("1.234,5")
    page.get_by_label("Sprache").select_option(label="العربية")

    expect(page.get_by_label("المبلغ")).to_have_value("1234.5")
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    expect(page.get_by_role("radio", name="حريق")).to_be_checked()
    expect(page.locator("formside-chat").get_by_role("button", name="محادثة جديدة")).to_be_visible()
    assert page.locator("#paper").bounding_box()["x"] > page.locator("formside-chat").bounding_box()["x"]
    expect(page.locator("formside-chat .composer")).to_have_css("direction", "rtl")
    provider.will(says("أهلًا"))
    ask(page, "مرحبًا")
    expect(page.locator("formside-chat")).to_contain_text("أهلًا")
    expect(button(page, "نسخ الإجابة")).to_be_visible()
    assert "Answer in Arabic" in provider.system
    assert violations(page) == []

    page.set_viewport_size(PHONE)
    page.reload()
    assert not overflows(page)
    settle(page)
    page.locator("#finish").click()
    expect(page.get_by_role("heading", name="شكرًا لك")).to_be_visible()
    assert list_submitted(admin, key) == [{"name": "Amal", "amount": 1234.5, "cause": "Fire", "other": "Fire"}]


def test_a_designer_adds_a_language_has_it_drafted_and_checks_it_by_keyboard(design, admin, provider):
    drafter = admin.add_provider(provider)
    designer = design(*CONTROLS[:2], title="Claim")
    page = designer.page
    page.get_by_role("link", name="Translations").click()
    page.get_by_label("New language").fill("Welsh")
    page.keyboard.press("Enter")
    page.get_by_label("Claim", exact=True).fill("Hawliad")

    provider.will(says(json.dumps({"1": "Eich enw", "3": "Swm"})))
    page.get_by_label("Provider").select_option(drafter)
    button(page, "Draft what is missing").click()
    expect(page.get_by_label("Your name", exact=True)).to_have_value("Eich enw")
    expect(page.locator("#drafting-report")).to_contain_text("Drafted: 2. Left for you to translate: 1.")

    page.get_by_label("Your name", exact=True).press("Control+Enter")
    page.keyboard.type("Fel yn eich pasbort")
    page.keyboard.press("Tab")
    expect(page.locator("[data-count=done]")).to_have_text("3")
    stored = designer.stored()
    assert stored["translations"]["cy"]["As in your passport"] == "Fel yn eich pasbort"
    assert stored["translationMarks"] == {"cy": {"Amount": {"unchecked": True}}}
    assert faults_at_both_widths(page, [page.url]) == {}
