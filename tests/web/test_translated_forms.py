"""A form in several languages, from its page to its receipt, and the tab that translates it."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest

from formside.usage import budgets
from support import eventually
from support.designer import Screen
from support.mail import list_mails
from support.provider import Refusal, delta, says
from support.server import errors_of, unique
from support.tabs import Tab, list_submitted
from support.translations import CLAIM, CONTROLS, save_translation

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("server", ["sqlite"], indirect=True)]


def read_pdf(response):
    return " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(response.content))


def test_a_visitor_changes_language_and_gets_a_receipt_in_it_while_staff_keep_the_design(server, admin):
    key, visitor = admin.publish(*CONTROLS, **CLAIM), server.anonymous()
    tab = Tab(visitor, key, path=f"/f/default/{key}?lang=cy")
    assert '<html lang="cy" dir="ltr"' in tab.html
    assert re.findall(r"<option[^>]* lang=[^>]*>(\w+)", tab.html) == ["English", "Deutsch", "Cymraeg", "العربية"]
    assert "Cyflwyno &lt;b&gt;" in tab.html
    assert not tab.submit()
    assert "Eich enw: This is required." in tab.text  # its translation would have broken the page

    tab.type(name="Siân", amount="1,234.5", cause="w").send(do="language", lang="de")
    assert (tab.value("amount"), "Hallo Siân" in tab.text) == ("1234,5", True)
    assert "Eich enw" in Tab(visitor, key, path=f"/f/default/{key}?lang=cy-GB").text
    assert Tab(visitor, key).value("amount") == "1234.5"  # by the earlier choice, while the first tab stays German
    assert "Geben Sie mindestens 1 ein." in tab.type(amount="0,5").text
    assert tab.type(amount="2,125").submit()
    assert list_submitted(admin, key) == [{"name": "Siân", "amount": 2.125, "cause": "w"}]

    path = re.search(r'data-receipt="([^"]+)"', tab.html)[1]
    for shown in (tab.text, visitor.get(path).text, read_pdf(visitor.get(f"{path}/pdf"))):
        assert all(word in shown for word in ("Schaden", "Wasser", "Referenz"))
    submission, german = path.rpartition("/")[2], {"Accept-Language": "de"}
    staffs = admin.get(f"/submissions/{key}/{submission}", headers=german).text
    for shown in (staffs, read_pdf(admin.get(f"/api/forms/{key}/submissions/{submission}/pdf", headers=german))):
        assert ("Water" in shown, "Wasser" in shown, "Referenz" in shown) == (True, False, False)
    assert len(admin.ok("GET", f"/api/forms/{key}/submissions", params={"q": "Water"})["items"]) == 1


def test_a_form_without_translations_ignores_a_language_that_only_forms_have(server, admin):
    key = admin.publish(*CONTROLS, access="public")
    page = server.anonymous().get(f"/f/default/{key}", headers={"Accept-Language": "de"}).text
    assert '<html lang="en" data-locale="de">' in page
    assert 'data-preference="language"' in page


def test_the_api_and_the_submitters_mail_follow_the_requested_language(server, admin):
    mail = {"on": "created", "to": "{{ controls.name }}, desk@example.com", "subject": "Got {{ submission.form }}"}
    translations = {"ar": CLAIM["translations"]["ar"] | {mail["subject"]: "وصلت {{ submission.form }}"}}
    short = {"kind": "text", "name": "short", "maxLength": 2}
    key = admin.publish(*CONTROLS, short, **CLAIM | {"translations": translations, "notifications": [mail]})

    def submit(**controls):
        body = {"values": {"controls": controls}}
        return admin.post(f"/api/forms/{key}/submissions", json=body, headers={"Accept-Language": "sv, ar;q=0.5"})

    assert list(errors_of(submit(short="abc")).values()) == ["هذا الحقل مطلوب.", "استخدم حرفين على الأكثر."]
    sent = submit(name=f"{unique('amal')}@example.com", cause="Fire").json()
    assert sent["values"]["controls"]["cause"] == "Fire"
    mails = list_mails(server, submission_id=sent["id"])
    assert {(each.content.language, each.content.subject) for each in mails} == {
        ("en", "Got Claim"),
        ("ar", "وصلت مطالبة"),
    }


def test_the_copilot_speaks_the_users_language_and_proposes_stored_values(admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["cause"]}
    key = admin.publish(*CONTROLS, chat | {"header": "Cause"}, **CLAIM)
    admin.headers["Formside-Language"] = "de-AT, en"
    conversation = admin.converse(key)
    opening = conversation.opening
    assert (opening["header"], opening["inputHelp"]) == ("Ursache", "Stellen Sie eine Frage")
    assert (opening["language"]["tag"], opening["language"]["words"]["Send"]) == ("de", "Senden")
    conversation.ask("Es hat gebrannt")
    assert "Answer in German" in provider.system
    (tool,) = provider.offered.values()
    assert '["Fire", "w"]' in json.dumps(tool)
    assert "Fire = Feuer" in json.dumps(provider.body)

    designed, preview = admin.ok("GET", f"/api/forms/{key}"), admin.converse(key, version="draft")
    preview.ask()
    admin.ok("POST", f"{preview.path}/checks", {})
    assert admin.ok("GET", f"/api/forms/{key}")["controls"] == designed["controls"]


def test_the_tab_keeps_a_translation_through_edits_and_refuses_a_stale_save(admin):
    screen = Screen(admin, *CONTROLS, title="Claim")
    key, path = screen.key, f"/design/{screen.key}/translations"
    assert "This form is in one language" in admin.get(path).text
    assert admin.post(f"{path}/languages", data={"language": "french"}).headers["location"] == f"{path}?language=fr"
    assert [admin.post(f"{path}/languages", data={"language": each}).status_code for each in ("FR", "?")] == [422, 422]

    hello = "Hello {{ controls.name }}"
    assert "which the original does not" in save_translation(admin, key, "fr", hello, "{{ user.id }}").text
    assert save_translation(admin, key, "fr", hello, "Salut").status_code == 412
    for _twice in range(2):
        assert (
            "Translated" in save_translation(admin, key, "fr", hello, "Salut {{ controls.name }}", "{{ user.id }}").text
        )
    save_translation(admin, key, "fr", "Cause", "Motif")
    screen.reload()
    screen.type("controls[0].name", "person")
    screen.type("controls[2].label", "Reason")
    assert screen.stored["translations"] == {
        "fr": {"Hello {{ controls.person }}": "Salut {{ controls.person }}", "Reason": "Motif"}
    }
    assert "Translated from “Cause”" in admin.get(path, params={"state": "outdated"}).text
    assert screen.publish() == ["1 translation (fr) is out of date or unchecked. See the Translations tab."]
    assert save_translation(admin, key, "fr", "Cause", "Motif").status_code == 412
    save_translation(admin, key, "fr", "Reason", "Motif", "Motif")
    assert "translationMarks" not in screen.stored


def test_a_provider_drafts_in_batches_but_never_over_a_person(server, provider):
    admin = server.client("admin")
    more = [{"kind": "text", "name": f"q{number}", "label": f"Ask help@example.com {number}"} for number in range(20)]
    key = admin.draft(*CONTROLS, *more, title="Claim", translations={"fr": {"Claim": "Sinistre"}})
    fields = {"language": "fr", "provider": admin.add_provider(provider, maskOutgoing=True)}

    def draft(**changed):
        return admin.post(f"/design/{key}/translations/drafts", data=fields | changed)

    assert draft(provider="builtin").status_code == 422
    provider.will(Refusal(401))
    assert draft().status_code == 503

    reply = {
        "1": "Nom",
        "2": "Voir https://example.com",
        "3": "Somme",
        "7": "Salut {{ controls.nom }}",
        "8": "[EMAIL_1] 0",
    }
    provider.will([delta(content="```json\n"), gate := threading.Event(), *says(json.dumps(reply), "\n```")])
    with ThreadPoolExecutor() as pool:
        drafting = pool.submit(draft)
        eventually(lambda: len(provider.requests) == 2)
        save_translation(admin, key, "fr", "Amount", "Montant")
        gate.set()
    progress = drafting.result().json()
    assert progress == {"drafted": 2, "skipped": 23, "left": 2, "cursor": 26}
    assert "help@example.com" not in json.dumps(provider.body)
    stored = admin.ok("GET", f"/api/forms/{key}")
    drafts = {"Your name": "Nom", "Ask help@example.com 0": "help@example.com 0"}
    assert stored["translations"]["fr"] == {"Claim": "Sinistre", "Amount": "Montant", **drafts}
    assert stored["translationMarks"] == {"fr": {text: {"unchecked": True} for text in drafts}}
    assert "Drafts of translations" in admin.get("/audit/staff").text

    with server.db.writing() as connection:
        budgets.change(connection, admin.user, {key: 1})
    assert draft(cursor=progress["cursor"]).json()["code"] == "budget_exhausted"
