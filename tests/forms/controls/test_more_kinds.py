"""Times, scales, grids, several files, images and money, through the API, the Copilot and the designer."""

import csv
import io
import json
from datetime import datetime, time
from decimal import Decimal
from zipfile import ZipFile

import pypdfium2
import pytest
from babel import Locale
from PIL import Image
from python_calamine import CalamineWorkbook

from formside import i18n, serialization
from formside.expressions import ExpressionError
from formside.forms.controls.inputs import Number
from formside.forms.controls.times import DateTime, Month, Time
from formside.forms.design.definition import Definition
from formside.submissions.notifications import writing
from support import pages
from support.designer import Screen
from support.provider import calls, says
from support.questions import ALL, ANSWERS, GRID
from support.server import errors_of

PICTURE = Image.new("RGB", (8, 8))

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def submit(client, form, **controls):
    return client.post(f"/api/forms/{form}/submissions", json={"values": {"controls": controls}})


@pytest.fixture
def use_locale():
    token = i18n.current_locale.set(i18n.ENGLISH)
    yield lambda tag: i18n.current_locale.set(Locale.parse(tag))
    i18n.current_locale.reset(token)


@pytest.mark.parametrize(
    ("locale", "settings", "typed", "shown", "affixes"),
    [
        ("en_GB", {"currency": "GBP"}, "£1,250.5", "£1,250.50", ("£", "")),
        ("de", {"currency": "EUR", "unit": "netto"}, "1.250,5 €", "1.250,50\xa0€ netto", ("", "€ netto")),
        ("ar", {"currency": "EUR"}, "-5", "\u200f\u200e-5.00\xa0€", ("", "€")),
        ("en", {"decimals": 2}, "1940", "1,940.00", ("", "")),
        ("de", {"unit": "km"}, "12000", "12.000 km", ("", "km")),
        ("en", {}, "1112.45", "1,112.45", ("", "")),
        ("en", {"decimals": 0}, "2031", "2031", ("", "")),
        ("en", {"currency": "JPY"}, "JPY 1250", "¥1,250", ("¥", "")),
        ("en", {"currency": "USD", "decimals": 0}, "-$12", "-$12", ("$", "")),
        ("en", {"currency": "USD"}, "9" * 30, f"${int('9' * 30):,}.00", ("$", "")),
    ],
)
def test_an_amount_is_read_and_written_in_the_users_locale(use_locale, locale, settings, typed, shown, affixes):
    use_locale(locale)
    control = Number(name="price", **settings)
    assert (control.display(control.parse([typed])), control.affixes) == (shown, affixes)


def test_money_has_its_currencys_decimals_and_no_other_currency():
    price = Number(name="price", currency="EUR")
    assert price.normalize(Decimal(10) / 3, computed=True) == Decimal("3.33")
    assert price.validate_value(Decimal("1.005"), lambda _setting: None) == "Use at most 2 decimals."
    with pytest.raises(ExpressionError):
        price.parse(["$5"])


@pytest.mark.parametrize(
    ("kind", "phrase", "found"),
    [
        (Time, "at 2:30 PM", ["14:30"]),
        (Time, "12 a.m.", ["00:00"]),
        (Time, "9h05", ["09:05"]),
        (Time, "14.30 for 2 amps, 25:10", []),
        (DateTime, "9 March 2031, 2pm", ["2031-03-09T14:00"]),
        (DateTime, "2031-03-09T14:30:00", ["2031-03-09T14:30"]),
        (Month, "since März 2031", ["2031-03"]),
        (Month, "3/2031", ["2031-03"]),
    ],
)
def test_a_time_or_a_month_is_found_in_a_phrase(kind, phrase, found):
    assert kind(name="it").find_values(phrase) == found


@on_one_database
def test_each_kind_stores_its_plain_value_and_refuses_any_other(admin):
    form = admin.publish(*ALL)
    given = ANSWERS | {"start": "14:30:00", "stars": 4.0, "service": {"price": "bad", "speed": "good"}}
    assert json.dumps(submit(admin, form, **given).json()["values"]["controls"]) == json.dumps(ANSWERS)
    wrong = {"start": "14:30:15", "seen": "2031-03-09T14:30Z", "since": "2031-13", "stars": 3.5, "likely": 11}
    assert errors_of(submit(admin, form, **wrong, service={"speed": "fine"})) == {
        "controls.start": "Write this as HH:MM.",
        "controls.seen": "Write this as YYYY-MM-DDTHH:MM.",
        "controls.since": "Write this as YYYY-MM.",
        "controls.stars": "Choose a whole number from 1 to 5.",
        "controls.likely": "Choose a whole number from 0 to 10.",
        "controls.service": "Choose from the listed options.",
    }
    assert [errors_of(submit(admin, form, service=each))["controls.service"] for each in ({"x": "good"}, ["good"])] == [
        "There is no question “x”.",
        "Expected a text for each question.",
    ]


@on_one_database
def test_rules_read_times_and_a_grids_single_rows_in_a_repeat_too(admin):
    visits = {"kind": "repeat", "name": "visits", "controls": [GRID | {"required": True}]}
    visits["controls"].append(
        {"kind": "text", "name": "why", "required": {"expr": 'controls.service.speed == "bad"'}},
    )
    form = admin.publish(
        {"kind": "text", "name": "speeds", "value": {"expr": "join(controls.service.speed)"}},
        visits,
        {"kind": "time", "name": "start"},
        {"kind": "time", "name": "end", "min": {"expr": "controls.start"}},
        {"kind": "month", "name": "since", "max": {"expr": 'date("2031-03-09")'}},
    )
    rows = [{"service": {"speed": "bad", "price": "bad"}}, {"service": {"speed": "good"}}]
    assert errors_of(submit(admin, form, visits=rows, start="14:30", end="09:00", since="2031-04")) == {
        "controls.visits[0].why": "This is required.",
        "controls.visits[1].service": "Answer these too: Value for money",
        "controls.end": "Enter 2:30\u202fPM or later.",
        "controls.since": "Enter March 2031 or earlier.",
    }
    rows[0]["why"], rows[1]["service"]["price"] = "Late", "good"
    assert submit(admin, form, visits=rows, since="2031-03").json()["values"]["controls"]["speeds"] == "bad, good"


@pytest.mark.slow
@on_one_database
def test_the_designer_builds_conditions_on_them_and_refuses_what_cannot_work(admin):
    screen = Screen(admin, GRID, *ALL[:5], {"kind": "number", "name": "sum"}, {"kind": "image", "name": "map"})

    def require_when(subject, test, operand):
        parts = {"mode": "simple", "subject": subject, "test": test, "operand": operand}
        return screen.send({f"set.controls[6].required:{key}": text for key, text in parts.items()}, selected="sum")

    assert 'type="time"' in require_when("controls.start", ">", "17:00")
    assert screen.stored["controls"][6]["required"] == {"expr": 'controls.start > "17:00"'}
    assert "Write this as YYYY-MM." in require_when("controls.since", "<", "March")
    assert '<option value="bad" selected>Poor' in require_when("controls.service.speed", "==", "bad")
    screen.send(selected="service")
    screen.type("controls[0].name", "marks")
    assert screen.stored["controls"][6]["required"] == {"expr": 'controls.marks.speed == "bad"'}
    assert "There is no “controls.marks.speed”" in screen.type("controls[0].rows", "price = Price")
    screen.type("controls[0].options", "good\npoor")
    assert errors_of(admin.post(f"/api/forms/{screen.key}/publish")) == {
        "controls[6].required": "“bad” is not an option of Speed of service.",
        "controls[7].document": "Upload a picture.",
    }
    for name, path, text, refusal in [
        ("sum", "controls[6].currency", "eur", "in capitals"),
        ("likely", "controls[5].max", "50", "up to 21 points"),
        ("stars", "controls[4].default", "9", "from 1 to 5"),
    ]:
        screen.send(selected=name, panel="rules" if "default" in path else "settings")
        assert refusal in screen.type(path, text)


@on_one_database
def test_the_copilot_reads_and_fills_them_and_keeps_a_grids_other_answers(member, chat_form, provider):
    names = ["start", "seen", "since", "stars", "likely", "service"]
    form = chat_form(*ALL[:5], GRID | {"required": True}, fill=names, read=names)
    offers = [
        ("start", "2:30 pm", "2:30 pm"),
        ("seen", "2031-03-09T14:30", "9 March 2031 at 2:30 pm"),
        ("since", "2030-11", "November 2030"),
        ("stars", "4 out of 5", "4 out of 5"),
        ("likely", 9, "4 out of 5"),
        ("service", {"speed": "Good", "price": None}, "speed was good"),
    ]
    values = [{"control": name, "value": value, "quote": quote} for name, value, quote in offers]
    provider.will(calls("propose_values", values=values), says("Done"))
    held = {"controls": {"service": {"price": "bad"}}}
    chat = member.converse(form, values=held)
    chat.ask("A client since November 2030, I came on 9 March 2031 at 2:30 pm. The speed was good: 4 out of 5.")
    assert "Value for money: Poor" in json.dumps(provider.requests[0].body)
    assert {each["control"]: (each["value"], each["verified"]) for each in chat.answer["proposals"]} == {
        name: (ANSWERS[name], name != "likely") for name in names
    }


@on_one_database
def test_a_saved_check_keeps_a_grids_answers_when_a_control_of_a_rows_name_is_renamed(admin):
    check = {"name": "One", "chat": "copilot", "prompt": "Hi", "controls": {"service": {"price": "bad"}}}
    price, chat = {"kind": "number", "name": "price"}, {"kind": "chat", "name": "copilot"}
    screen = Screen(admin, price, GRID, chat, checks=[check])
    screen.send({"set.controls[0].name": "cost"}, selected="price")
    assert (screen.names[0], screen.stored["checks"][0]["controls"]) == ("cost", check["controls"])


@pytest.mark.slow
@on_one_database
def test_the_finder_fills_them_from_several_files(admin, member):
    source = {"kind": "text", "documents": [{"expr": "controls.proof"}]}
    chat = {"kind": "chat", "name": "copilot", "source": source, "fill": ["start", "since", "service"]}
    form = admin.publish(ALL[0], ALL[2], GRID, {"kind": "files", "name": "proof"}, chat)
    first, second = pages.Sheet(), pages.Sheet()
    first.write(50, 80, "Start time: 2:30 PM", "Client since: November 2030")
    second.write(50, 80, "Speed of service: Good", "Value for money: Poor")
    proof = [member.ok("POST", "/api/documents", files={"file": pages.pdf(each)})["id"] for each in (first, second)]
    (chat := member.converse(form, values={"controls": {"proof": proof}})).ask("Fill", fill=True)
    assert {each["control"]: (each["value"], each["document"]) for each in chat.answer["proposals"]} == {
        "start": ("14:30", proof[0]),
        "since": ("2030-11", proof[0]),
        "service": (ANSWERS["service"], proof[1]),
    }


@pytest.mark.slow
def test_several_files_are_checked_kept_and_deleted_with_their_submission(admin, member):
    photos = {"kind": "files", "name": "photos", "accept": ["image"], "maxFiles": 2}
    form = admin.publish(photos, {"kind": "capture", "name": "bill", "accept": ["pdf", "word"]})
    first, second, third = (member.upload(PICTURE) for _number in range(3))
    pdf = member.upload(PICTURE, "PDF", "called.png")
    assert errors_of(submit(member, form, photos=[first, pdf], bill=second)) == {
        "controls.photos": "This type of file is not allowed here. Allowed types: Picture.",
        "controls.bill": "This type of file is not allowed here. Allowed types: PDF, Word file.",
    }
    too_many = submit(member, form, photos=[first, second, third])
    assert errors_of(too_many) == {"controls.photos": "You can add up to 2 files."}
    stored = submit(member, form, photos=[first, second, first], bill=pdf).json()
    assert stored["values"]["controls"]["photos"] == [first, second]
    assert admin.get(f"/api/documents/{second}").status_code == 200
    admin.ok("DELETE", f"/api/forms/{form}/submissions/{stored['id']}")
    assert [member.get(f"/api/documents/{each}").status_code for each in (first, second, third)] == [404, 404, 200]


@pytest.mark.slow
@on_one_database
def test_an_image_without_alternative_text_is_published_with_a_warning(admin):
    image = {"kind": "image", "name": "map", "document": admin.upload(PICTURE)}
    form = admin.draft(image, image | {"name": "plan", "alt": "The way to us"})
    [warning] = admin.ok("POST", f"/api/forms/{form}/publish")["warnings"]
    assert "“map” has no alternative text" in warning


def test_a_mail_reads_a_grids_rows_and_shows_answers_as_the_receipt_does():
    country = {"kind": "dropdown", "name": "country", "optionsFrom": {"kind": "countries"}}
    team = {"kind": "checklist", "name": "teams", "optionsFrom": {"kind": "list", "key": "teams"}}
    visits = {"kind": "repeat", "name": "visits", "controls": [GRID | {"name": "visit"}]}
    names = ("service.speed", "visit.price", "since", "country", "teams")
    note = {"on": "created", "to": "a@example.com", "when": {"expr": 'controls.service.speed == "good"'}}
    note["subject"] = "|".join(f"{{{{ controls.{each} }}}}" for each in names) + "|{{ text(controls.country) }}"
    designed = {"title": "T", "controls": [*ALL, country, team, visits], "notifications": [note]}
    definition = serialization.parse(designed, Definition)
    rows = [{"visit": {"price": "bad"}}, {"visit": None}, {"visit": {"price": "Fair"}}]
    stored = {"controls": ANSWERS | {"country": "FR", "teams": ["hr"], "visits": rows}}
    values = writing.NotificationValues(definition, {}, {}, stored=stored | {"labels": {"teams": {"hr": "People"}}})
    assert writing.is_wanted(definition.notifications[0], values)
    subject = writing.write_mail(definition.notifications[0], values).subject
    assert subject == "Good|Poor, Fair|November 2030|France|People|FR"


def test_an_image_travels_with_its_forms_export(admin, server):
    picture = admin.upload(PICTURE)
    file = admin.ok("GET", f"/api/forms/{admin.draft({'kind': 'image', 'name': 'map', 'document': picture})}/export")
    other = server.client("designer")
    other.ok("POST", f"/api/form-imports?key={picture}", file)
    [copy] = [each["document"] for each in other.ok("GET", f"/api/forms/{picture}")["controls"]]
    assert copy != picture
    assert other.get(f"/api/documents/{copy}/content").content == admin.get(f"/api/documents/{picture}/content").content


@pytest.mark.slow
def test_the_exports_the_summary_the_pdf_and_the_page_have_each_answer(admin):
    more = [{"kind": "number", "name": "price", "currency": "EUR"}, {"kind": "files", "name": "photos"}]
    visits = {"kind": "repeat", "name": "visits", "controls": [GRID | {"name": "visit", "label": "Then"}]}
    form = admin.publish(*ALL, *more, visits)
    photos = [admin.upload(PICTURE, name=name) for name in ("a.png", "b.png")]
    first = submit(admin, form, **ANSWERS, price=1250, photos=photos, visits=[{"visit": {"price": "Fair"}}]).json()
    renamed = admin.ok("GET", f"/api/forms/{form}") | {"ids": {"controls.marks": "controls.service"}}
    renamed["controls"][5]["name"] = "marks"
    admin.ok("PUT", f"/api/forms/{form}", renamed)
    admin.ok("POST", f"/api/forms/{form}/publish")
    submit(admin, form, marks={"speed": "bad"}, seen="1850-01-01T10:00")
    base = f"/api/forms/{form}/submissions"

    def list_speeds(**filters):
        return [
            row["marks.speed"] for row in csv.DictReader(io.StringIO(admin.get(f"{base}.csv", params=filters).text))
        ]

    assert sorted(list_speeds()) == ["bad", "good"]
    for name, wanted in [("is.marks.price", "bad"), ("is.visits.visit.price", "Fair"), ("min.seen", "2031-03-09")]:
        assert list_speeds(**{name: wanted}) == ["good"]

    archive = ZipFile(io.BytesIO(admin.get(f"{base}.zip", params={"sort": "submission.time"}).content))
    [name] = [each for each in archive.namelist() if each.endswith(".xlsx")]
    book = CalamineWorkbook.from_filelike(io.BytesIO(archive.read(name)))
    main, rows = (book.get_sheet_by_name(each, load_merged_cells=False).to_python() for each in book.sheet_names)
    headings, old, new = (row[6:] for row in main)
    assert headings[5:8] == ["How were we? › Speed of service", "How were we? › Value for money", "price (EUR)"]
    assert old[:8] == [time(14, 30), datetime.fromisoformat(ANSWERS["seen"]), "2030-11", 4, 9, "Good", "Poor", 1250]
    assert (new[1], len(set(old[8].split("\n")) & set(archive.namelist()))) == ("1850-01-01 10:00:00", 2)
    assert rows[1][2:] == ["", "Fair"]

    summary = admin.get(f"/submissions/{form}/summary").text
    assert [each for each in ("is.marks.speed=good", "1,250.00 EUR", "Nov 2030") if each not in summary] == []
    pdf = pypdfium2.PdfDocument(admin.get(f"{base}/{first['id']}/pdf").content)[0].get_textpage().get_text_range()
    for text in (pdf, admin.get(f"/submissions/{form}/{first['id']}").text):
        shown = ["March 9, 2031, 2:30", "November 2030", "4 of 5", "Speed of service: Good", "€1,250.00", "b.png"]
        assert [each for each in shown if each not in text] == []
