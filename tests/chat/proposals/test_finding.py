"""Fill from document with the finder, what `confirmed` means, and what a form learns."""

import json
from pathlib import Path

import pytest
from sqlalchemy import func, select

from formside.chat.proposals.learned_labels import learned_labels
from formside.jobs.queue import jobs
from formside.ops import backup
from formside.workflows.learning import LEARN_LABELS
from support import eventually, pages, paperwork
from support.commands import on
from support.designer import Screen
from support.models import MODELS
from support.provider import calls, says
from support.server import Server

SCAN = {"kind": "capture", "name": "scan"}
SHIPMENT = {"kind": "text", "name": "shipment", "label": "Shipment"}
TOTAL = {"kind": "number", "name": "total", "label": "Total"}
ISSUED = {"kind": "date", "name": "issued", "label": "Invoice date"}
DUE = {"kind": "date", "name": "due", "label": "Due date"}

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def build_form(*controls, **chat):
    source = {"kind": "text", "document": {"expr": "controls.scan"}}
    fill = [each["name"] for each in controls]
    return SCAN, *controls, {"kind": "chat", "name": "copilot", "source": source, "fill": fill, **chat}


def open_chat(client, form, sheet):
    scan = client.ok("POST", "/api/documents", files={"file": ("scan.pdf", pages.pdf(sheet))})["id"]
    chat = client.converse(form, values={"controls": {"scan": scan}})
    chat.scan = scan
    return chat


def list_proposals(events):
    assert events[-1]["state"] == "complete", events[-1]
    return {each["control"]: each for event in events if event["type"] == "proposal" for each in event["values"]}


def fill(client, form, sheet):
    return list_proposals(open_chat(client, form, sheet).ask("Fill", fill=True))


def teach(server, client, form, sheet, **values):
    """Fill in from a document, submit other values, and wait until that is learned from."""
    chat = open_chat(client, form, sheet)
    chat.ask("Fill", fill=True)
    submitted = {"controls": values | {"scan": chat.scan}, "conversations": {"copilot": chat.opening["id"]}}
    client.ok("POST", f"/api/forms/{form}/submissions", {"values": submitted})
    eventually(lambda: not read(server, select(jobs.c.id).filter_by(kind=LEARN_LABELS.name)))


def read(server, query):
    with server.db.reading() as connection:
        return connection.execute(query).all()


def write(*lines):
    sheet = pages.Sheet()
    sheet.write(50, 110, *lines, leading=2)
    return sheet


@on_one_database
def test_with_the_built_in_provider_no_model_is_asked(admin, member):
    form = admin.publish(*build_form(TOTAL, ISSUED, DUE, SHIPMENT | {"otherNames": ["Invoice number"]}))
    found = fill(member, form, pages.invoice())
    assert {name: (each["value"], each["confirmed"], each["caption"]) for name, each in found.items()} == {
        "total": (342.5, True, "Total due"),
        "issued": ("2025-03-14", True, "Invoice date"),
        "shipment": ("INV-20417", True, "Invoice number"),
    }
    left, top, _right, _bottom = found["total"]["box"]
    assert (found["total"]["page"], round(left, 1), round(top, 1)) == (1, 0.9, 0.4)


@on_one_database
def test_the_sample_invoice_is_filled_in_and_all_is_confirmed(admin):
    fixtures = Path(__file__).parents[3] / "fixtures"
    form = admin.publish(
        *json.loads((fixtures / "forms/supplier-invoice.json").read_text())["controls"],
        variables=[{"name": "sampleInvoice", "type": "string"}],
    )
    scan = admin.ok(
        "POST", "/api/documents", files={"file": ("scan.png", (fixtures / "sample-invoice.png").read_bytes())}
    )["id"]
    found = list_proposals(admin.converse(form, values={"controls": {"scan": scan}}).ask("Fill", fill=True))
    assert [each["value"] for each in found.values() if each["confirmed"]] == [
        "Harbour Tools Ltd",
        "HT-20418",
        "2026-02-14",
        "2026-03-14",
        810,
    ]


@on_one_database
def test_a_models_value_is_confirmed_only_where_the_document_shows_it(admin, member, provider):
    form = admin.publish(*build_form(TOTAL, ISSUED, DUE, provider=admin.add_provider(provider)))
    day = {"quote": "14 March 2025", "value": "2025-03-14"}
    provider.will(says(json.dumps({"total": {"quote": "96.00", "value": 96}, "issued": day, "due": day})))
    found = fill(member, form, pages.invoice())
    assert {name: (each["verified"], each["confirmed"], each["reason"]) for name, each in found.items()} == {
        "issued": (True, True, ""),
        "due": (True, False, "The document calls this “Invoice date”."),
        "total": (
            True,
            False,
            "The document calls this “Desk lamp”. It could also be “342.50”.",
        ),
    }


@on_one_database
def test_a_models_blank_or_invented_value_does_not_hide_the_documents_own(admin, member, provider):
    number = {"kind": "text", "name": "number", "label": "Invoice number"}
    form = admin.publish(*build_form(number, ISSUED, TOTAL, provider=admin.add_provider(provider)))
    provider.will(says(json.dumps({"number": "", "issued": "N/A", "total": {"quote": "Total 99", "value": 99}})))
    found = fill(member, form, pages.invoice())
    assert {name: (each["value"], each["confirmed"]) for name, each in found.items()} == {
        "number": ("INV-20417", True),
        "issued": ("2025-03-14", True),
        "total": (99, False),
    }
    assert found["total"]["reason"].endswith("are not in the source. It could also be “342.50”.")


@on_one_database
def test_a_quote_that_stands_twice_is_marked_where_it_is_this_controls_value(admin, member, provider):
    form = admin.publish(*build_form(ISSUED, DUE, provider=admin.add_provider(provider)))
    day = {"quote": "14 March 2025", "value": "2025-03-14"}
    provider.will(says(json.dumps({"issued": day, "due": day})))
    found = fill(member, form, write("Invoice date: 14 March 2025", "Due date: 14 March 2025"))
    assert found["issued"]["box"][3] < found["due"]["box"][1]


@on_one_database
def test_the_users_own_words_confirm_a_value(admin, member, provider):
    form = admin.publish(*build_form(DUE, provider=admin.add_provider(provider)))
    provider.will(calls("propose_values", values=[{"control": "due", "value": "2025-03-14", "quote": "14 March 2025"}]))
    due = list_proposals(open_chat(member, form, pages.invoice()).ask("It is due on 14 March 2025"))["due"]
    assert (due["origin"], due["confirmed"]) == ("message", True)


@pytest.mark.model
@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_labels_are_matched_by_meaning_once_the_model_is_there(own_server):
    own_server.environment |= {"FORMSIDE_EMBEDDING_MODEL": "auto", "FORMSIDE_MODELS": str(MODELS)}
    admin = own_server.start().client("admin")
    labels = {"flight": "Flight number", "passport": "Passport number", "rent": "Monthly rent"}
    form = admin.publish(*build_form(*({"kind": "text", "name": name, "label": each} for name, each in labels.items())))
    ticket = write("Flugnummer: LH 2471", "Seriennummer: 55102", "Annual rent: 9000")
    found = eventually(lambda: fill(admin, form, ticket), timeout=600)
    assert {name: (each["value"], each["confirmed"]) for name, each in found.items()} == {"flight": ("LH 2471", True)}


def test_a_label_is_learned_from_two_documents_and_the_designer_clears_it(server, admin, member):
    screen = Screen(admin, *build_form(SHIPMENT))
    screen.send(do="publish")
    form, unseen = screen.key, paperwork.statement("9902-C")
    for _again in range(2):
        teach(server, member, form, paperwork.statement("4471-A"), shipment="4471-A")
    assert fill(member, form, unseen) == {}

    teach(server, member, form, paperwork.statement("5120-B"), shipment="5120-B")
    found = fill(member, form, unseen)["shipment"]
    assert (found["value"], found["confirmed"], found["caption"]) == ("9902-C", True, "Docket")
    assert "Learned labels" in screen.send(selected="copilot")
    assert all(words in screen.send(tab="learned") for words in ("Labelled “D…”", "In use"))

    for _again in range(2):
        assert "Nothing learned yet" in screen.send(tab="learned", do="forget", name="shipment")
    assert fill(member, form, unseen) == {}


def test_what_was_learned_is_used_after_a_backup_is_restored(own_server, tmp_path_factory):
    admin = own_server.start().client("admin")
    form = admin.publish(*build_form(SHIPMENT))
    for reference in ("4471-A", "5120-B"):
        teach(own_server, admin, form, paperwork.statement(reference), shipment=reference)
    settings = own_server.installation.settings
    backup.write(settings, file := own_server.folder / "backup")
    restored = Server(tmp_path_factory.mktemp("restored"), FORMSIDE_SECRET_KEY=settings.key_file.read_text())
    assert on(restored, "restore", str(file)).exit_code == 0
    try:
        admin.base_url = restored.start().url
        found = fill(admin, form, paperwork.statement("9902-C"))["shipment"]
        assert (found["value"], found["confirmed"]) == ("9902-C", True)
    finally:
        restored.stop()


@on_one_database
def test_one_bad_submission_does_no_harm_and_no_value_is_kept(server, admin, member):
    form = admin.publish(*build_form(SHIPMENT, TOTAL))
    teach(server, member, form, paperwork.statement(holder="Zoe Quill"), shipment="01422 496 0100", total=120)
    assert {name: each["value"] for name, each in fill(member, form, paperwork.statement("1-B")).items()} == {
        "total": 144
    }
    kept = str(read(server, select(learned_labels.c.learned)))
    assert "Phone" in kept
    assert not any(value in kept for value in ("Zoe", "Quill", "01422", "120.0"))

    before = read(server, select(func.count()).select_from(learned_labels))[0][0]
    admin.ok("DELETE", f"/api/forms/{form}")
    assert read(server, select(func.count()).select_from(learned_labels))[0][0] == before - 2


@on_one_database
def test_a_form_learns_how_its_documents_write_dates(server, admin, member):
    form, unseen = admin.publish(*build_form(ISSUED)), write("Date: 04/03/2026")
    assert not fill(member, form, unseen)["issued"]["confirmed"]
    for day in (5, 6):
        teach(server, member, form, write(f"Date: 0{day}/03/2026"), issued=f"2026-03-0{day}")
    found = fill(member, form, unseen)["issued"]
    assert (found["value"], found["confirmed"]) == ("2026-03-04", True)


@on_one_database
def test_visitors_teach_nothing(server, admin):
    form = admin.publish(*build_form(SHIPMENT), access="public")
    for reference in ("4471-A", "5120-B"):
        token = server.anonymous().ok("POST", "/api/visitor-tokens", {"workspace": "default", "form": form})["token"]
        teach(server, server.anonymous(token), form, paperwork.statement(reference), shipment=reference)
    assert fill(admin, form, paperwork.statement("9902-C")) == {}


@on_one_database
def test_a_country_an_iban_and_an_option_of_a_shared_list_are_found(admin, member):
    admin.ok(
        "PUT", "/api/option-lists/carriers", {"title": "Carriers", "options": [{"value": "c1", "label": "By sea"}]}
    )
    country = {"kind": "dropdown", "name": "country", "label": "Country", "optionsFrom": {"kind": "countries"}}
    freight = {
        "kind": "radio",
        "name": "freight",
        "label": "Freight",
        "optionsFrom": {"kind": "list", "key": "carriers"},
    }
    form = admin.publish(
        *build_form(country, freight, {"kind": "text", "name": "iban", "label": "IBAN", "format": "iban"})
    )
    found = fill(member, form, write("Country: Germany", "Freight: By sea", "IBAN: GB33 BUKB 2020 1555 5555 55"))
    assert {name: (each["value"], each["shown"]) for name, each in found.items()} == {
        "country": ("DE", "Germany"),
        "freight": ("c1", "By sea"),
        "iban": ("GB33BUKB20201555555555", "GB33 BUKB 2020 1555 5555 55"),
    }
