"""Translating a form in its tab, and filling it in from right to left."""

import json
import re

from playwright.sync_api import expect

from formside.ops import demo
from support.browser import PHONE, ask, button, faults_at_both_widths, overflows, settle, violations
from support.provider import says
from support.tabs import list_submitted
from support.translations import CLAIM, CONTROLS


def test_changing_to_arabic_turns_the_form_and_its_chat_round_and_keeps_the_entries(visit, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    city = {"kind": "dropdown", "name": "other", "label": "Other cause", "options": ["Fire"], "searchable": True}
    key = admin.publish(*CONTROLS, city, chat, **CLAIM)
    page = visit(f"/f/default/{key}?lang=de")
    expect(button(page, "Absenden")).to_be_visible()
    page.get_by_label("Ihr Name").fill("Amal")
    page.get_by_role("radio", name="Feuer").check()
    page.get_by_role("combobox", name="Other cause").fill("Feuer")
    expect(page.get_by_role("listbox")).to_have_text("Feuer")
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


def test_the_demos_claim_goes_from_a_receipt_to_the_inbox_in_german_on_two_devices(visit, server, admin):
    with server.db.writing() as connection:
        demo.install(connection, server.installation.vault)
    host = visit("/", admin)
    host.get_by_role("link", name="Try it on the insurer’s site").click()
    expect(host.get_by_role("img", name="Logo")).to_be_visible()
    receipt = admin.get(host.get_by_role("link", name="A receipt to try it with").get_attribute("href")).content
    form = host.locator("formside-form iframe").content_frame
    form.get_by_label("Policy number").fill("WL-204816")
    form.get_by_role("radio", name="I needed a doctor").check()
    form.get_by_role("combobox", name="In which country?").fill("Portugal")
    form.get_by_label("When?").fill("2026-05-11T21:30")
    button(form, "Continue").click()
    expect(form.get_by_label("Seller")).to_be_visible()
    form.locator("[type=file]").first.set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": receipt})
    button(form.locator("#paper"), "Accept 1").click(timeout=60_000)
    expect(form.get_by_role("textbox", name="Amount")).to_have_value("129.50")

    form.get_by_label("Language").select_option(label="Deutsch")
    expect(form.get_by_role("textbox", name="Betrag")).to_have_value("129,50")
    expect(form.locator("#pane")).not_to_contain_text("Ask the Copilot")
    button(form, "Später fortsetzen").click()
    expect(form.locator(".later time")).to_have_text(re.compile(r"\d\d\.\d\d\.\d{4}"))

    phone = visit(link := form.get_by_label("Ihr privater Link").input_value(), viewport=PHONE)
    button(phone, "Weiter").click()
    typed = {"Vorname": "Jo", "Nachname": "Maier", "E-Mail": "jo@example.com", "IBAN": "DE89370400440532013000"}
    for label, text in typed.items():
        phone.get_by_role("textbox", name=label).first.fill(text)
    phone.get_by_role("checkbox", name="Meine Angaben").check()
    button(phone, "Weiter").click()
    expect(phone.locator("#answer-summary")).to_contain_text("129,50")
    button(phone, "Absenden").click()
    expect(phone.get_by_role("heading", name="Vielen Dank")).to_be_visible(timeout=60_000)
    [claim] = (each for each in admin.ok("GET", "/api/inbox")["items"] if each["form"] == "travel-claim")
    values = claim["values"]["controls"]
    assert (values["country"], values["costs"][0]["seller"], values["payout"]) == ("PT", "Hotel Miravela", 129.5)
    assert "Dieser Link öffnet kein Formular mehr" in server.anonymous().get(link).json()["detail"]


def test_a_designer_adds_a_language_has_it_drafted_and_checks_it_by_keyboard(design, admin, provider):
    drafter = admin.add_provider(provider)
    designer = design(*CONTROLS[:2], title="Claim")
    page = designer.page
    page.locator("#tab-more").click()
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
