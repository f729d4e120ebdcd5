"""Options: "Other", lists from outside the form, and those that depend on another answer."""

import csv
import html
import io
import json
import re

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from formside import serialization
from formside.forms.controls import Option
from formside.forms.controls.choices import OTHER, OTHER_BOX, SEARCH_BOX
from formside.forms.option_lines import format_options, parse_options
from support.designer import Screen
from support.provider import calls, says
from support.server import errors_of, unique
from support.tabs import Tab, list_submitted

CITIES = [
    {"value": "LON", "label": "London", "description": "The capital", "showFor": ["GB"]},
    {"value": "PAR", "label": "Paris", "showFor": ["FR"]},
    "Remote",
]
COUNTRY = {"kind": "dropdown", "name": "country", "label": "Country", "optionsFrom": {"kind": "countries"}}
TEXTS = st.text(" =|[]\\ab", min_size=1, max_size=6).map(str.strip).filter(bool)


def submit(client, form, **controls):
    return client.post(f"/api/forms/{form}/submissions", json={"values": {"controls": controls}})


def add_list(admin, options=CITIES):
    admin.ok("PUT", f"/api/option-lists/{(key := unique('cities'))}", {"title": key, "options": options})
    return key


def from_list(key, kind="radio", **settings):
    return {"kind": kind, "name": "city", "label": "City", "optionsFrom": {"kind": "list", "key": key}, **settings}


def list_ticked(tab):
    return re.findall(r'value="([^"]*)"(?: data-other)? checked', tab.html)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS | st.just(""), st.lists(TEXTS, max_size=2, unique=True)), max_size=4))
def test_options_read_back_from_their_lines(parts):
    options = list({value: Option(value, *texts, tuple(answers)) for value, *texts, answers in parts}.values())
    read = serialization.parse(parse_options(format_options(options)), list[str | Option])
    assert [Option(each, each) if isinstance(each, str) else each for each in read] == options


def test_an_option_under_two_headings_is_offered_for_both():
    assert parse_options("[a]\nx\n[b | c]\nx\n[]\ny") == [{"value": "x", "label": "x", "showFor": ["a", "b", "c"]}, "y"]


def test_other_takes_one_answer_in_the_users_words(admin):
    pet = {"kind": "radio", "name": "pet", "options": ["Cat", "Dog"], "other": "Another animal"}
    form = admin.publish(pet, pet | {"kind": "checklist", "name": "pets"})
    assert errors_of(submit(admin, form, pet="x" * 501, pets=["Cat", "Emu", "Yak"])).keys() == {
        "controls.pet",
        "controls.pets",
    }

    tab = Tab(admin, form).type(pet=["", OTHER, OTHER_BOX, ""], pets=["Dog", OTHER, OTHER_BOX, " Emu "])
    assert "Enter your own answer" not in tab.text  # the box has only just appeared
    assert not tab.submit()
    assert "Enter your own answer" in tab.text
    tab.type(pet=["Cat", OTHER_BOX, "Yak"])  # they thought again, and the words stay in the hidden box
    assert list_ticked(Tab(admin, form)) == ["Cat", "Dog", OTHER]
    assert tab.submit()
    assert list_submitted(admin, form) == [{"pet": "Cat", "pets": ["Dog", "Emu"]}]


def test_countries_and_currencies_are_stored_as_codes_and_named_in_the_readers_language(admin):
    form = admin.publish(COUNTRY, COUNTRY | {"name": "money", "optionsFrom": {"kind": "currencies"}})
    assert errors_of(submit(admin, form, country="EU", money="DEM")).keys() == {"controls.country", "controls.money"}
    stored = submit(admin, form, country="DE", money="EUR").json()
    assert stored["values"] == {"controls": {"country": "DE", "money": "EUR"}, "variables": {}}
    hungarian = {"Accept-Language": "hu"}
    assert "Németország" in admin.get(f"/submissions/{form}/{stored['id']}", headers=hungarian).text
    assert '<option value="DE">Németország' in admin.get(f"/f/default/{form}", headers=hungarian).text


def test_a_choice_that_no_longer_fits_stays_in_view_with_an_error(admin):
    key = add_list(admin)
    form = admin.publish(COUNTRY, from_list(key, other="Elsewhere", dependsOn={"expr": "controls.country"}))
    assert "does not go with" in errors_of(submit(admin, form, country="FR", city="LON"))["controls.city"]

    tab = Tab(admin, form)
    assert ("London" in tab.text, "Remote" in tab.text) == (False, True)
    assert "London The capital Remote" in tab.type(country="GB").text
    tab.type(city=["LON", OTHER_BOX, ""]).type(country="FR")
    assert (list_ticked(tab), "“London” does not go with" in tab.text, tab.submit()) == (["LON"], True, False)

    tab.type(country="GB")
    admin.ok("PUT", f"/api/option-lists/{key}", {"title": key, "options": CITIES[1:]})
    assert not tab.submit()  # and its code does not pass for an answer under "Elsewhere"
    assert (list_ticked(tab), "Choose from the listed options." in tab.text) == (["LON"], True)


def test_a_submission_reads_as_it_was_sent_after_its_list_has_changed_and_gone(admin):
    key = add_list(admin)
    rows = {"kind": "repeat", "name": "trips", "controls": [from_list(key, "checklist", name="stops")]}
    form = admin.publish(from_list(key), rows)
    stored = submit(admin, form, city="LON", trips=[{"stops": ["PAR", "Remote"]}]).json()
    assert stored["values"]["labels"] == {"city": {"LON": "London"}, "stops": {"PAR": "Paris", "Remote": "Remote"}}
    assert admin.post(f"/api/forms/{form}/submissions", json={"values": stored["values"]}).is_success

    admin.ok("PUT", f"/api/option-lists/{key}", {"title": key, "options": [{"value": "LON", "label": "Londrina"}]})
    assert f'href="/design/{form}"' in admin.get(f"/option-lists/{key}").text
    refused = admin.delete(f"/api/option-lists/{key}")
    assert (refused.status_code, form in refused.json()["detail"]) == (409, True)
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    assert admin.delete(f"/api/option-lists/{key}").is_success

    page = admin.get(f"/submissions/{form}/{stored['id']}").text
    copy = pypdfium2.PdfDocument(admin.get(f"/api/forms/{form}/submissions/{stored['id']}/pdf").content)
    for text in (page, copy[0].get_textpage().get_text_range()):
        assert ("London" in text, "Paris, Remote" in text) == (True, True)
    found = admin.get(f"/api/forms/{form}/submissions.csv", params={"q": "london"}).text
    assert {row["city"] for row in csv.DictReader(io.StringIO(found))} == {"LON"}
    assert errors_of(admin.post(f"/api/forms/{form}/publish"))["controls[0].optionsFrom.key"] == "Choose a list."


def test_results_show_the_labels_that_were_kept_and_only_the_countries_that_were_chosen(admin):
    key = add_list(admin)
    form = admin.publish(COUNTRY, from_list(key, other="Other"))
    for city in ("LON", "Remote", "Oslo"):
        submit(admin, form, country="GB", city=city)
    admin.ok("PUT", f"/api/option-lists/{key}", {"title": key, "options": [{"value": "LON", "label": "Londrina"}]})
    submit(admin, form, country="BR", city="LON")

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(admin.get(f"/api/forms/{form}/submissions.xlsx").content))
    cells = sorted(
        " ".join(row[-2:]) for row in workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    )
    assert cells == ["Brazil Londrina", *(f"United Kingdom {each}" for each in ("London", "Oslo", "Remote"))]
    listing = admin.get(f"/submissions/{form}", params={"is.city": "LON"}).text
    assert ("London" in listing, "City: Londrina" in listing, "Oslo" in listing) == (True, True, False)
    summary = " ".join(re.sub(r"<[^>]*>", " ", admin.get(f"/submissions/{form}/summary").text).split())
    assert re.search(r"Londrina\D*2\b.*Remote\D*1\b.*Other\D*1\b", summary), summary
    assert ("Brazil" in summary, "Zimbabwe" in summary) == (True, False)


def test_a_list_is_edited_on_its_page_which_warns_of_what_would_break(admin):
    title = unique("Teams")
    assert (
        "listed twice" in errors_of(admin.post("/new-option-list", data={"title": title, "options": "A\nA"}))["options"]
    )
    admin.post("/new-option-list", data={"title": title, "options": "hr = People | Hiring\nSales"})
    assert errors_of(admin.post("/new-option-list", data={"title": title, "options": "A"})).keys() == {"title"}
    admin.publish(from_list(key := title.lower(), default="hr"))

    page = admin.get(path := f"/option-lists/{key}").text
    assert "hr = People | Hiring\nSales</textarea>" in page
    fields = {"title": title, "etag": html.unescape(re.search(r'name="etag" value="(.*?)"', page)[1])}
    assert "“hr” is not an option of City." in admin.post(path, data=fields | {"options": "Sales"}).text
    admin.post(path, data=fields | {"options": "hr = People"})
    assert admin.post(path, data=fields | {"options": "hr = Stale"}).status_code == 412
    assert admin.ok("GET", f"/api{path}")["options"] == [{"value": "hr", "label": "People"}]


def test_a_collections_records_are_options_only_for_its_readers(server, admin, member):
    path = f"/api/collections/{(key := unique('sites'))}"
    admin.ok("PUT", path, {"title": "Sites", "readers": ["member"]})
    for id, title, country in [("s1", "Leeds depot", "GB"), ("s2", "Lyon depot", "FR")]:
        admin.ok("PUT", f"{path}/records/{id}", {"title": title, "fields": {"country": country}})
    screen = Screen(admin, COUNTRY, {"kind": "radio", "name": "site", "options": ["A"]}, access="public")
    screen.send(selected="site")
    for setting, text in [("", "collection"), (".key", key), (".filterField", "country")]:
        screen.type(f"controls[1].optionsFrom{setting}", text)
    screen.send({"set.controls[1].dependsOn:expr": "controls.country"})
    assert screen.publish() == ["Visitors may not read the collection “Sites”, so they get no options."]

    tab = Tab(member, screen.key).type(country="GB")
    assert ("Leeds depot" in tab.text, "Lyon" in tab.html) == (True, False)
    assert submit(member, screen.key, country="GB", site="s1").json()["values"]["labels"] == {
        "site": {"s1": "Leeds depot"}
    }
    visitor = Tab(server.anonymous(), screen.key).type(country="GB", site="s1")
    assert ("depot" in visitor.html, "no options that you can choose" in visitor.text) == (False, True)
    assert not visitor.submit()
    assert admin.delete(path).status_code == 409

    screen.type("controls[1].optionsFrom", "list")
    assert screen.stored["controls"][1]["optionsFrom"] == {"kind": "list", "key": None, "filterField": None}


def test_a_reviewer_picks_from_a_list_and_the_submitter_does_not_see_its_label(server, admin, member):
    office = from_list(add_list(admin), audience="reviewers")
    form = admin.publish({"kind": "text", "name": "note"}, office, review=[{"name": "desk", "groups": ["admin"]}])
    path = f"/api/forms/{form}/submissions/{submit(member, form, note='Hello').json()['id']}"
    decided = admin.ok("POST", f"{path}/decisions", {"decision": "approve", "controls": {"city": "PAR"}})
    assert decided["values"]["labels"] == {"city": {"PAR": "Paris"}}
    assert "Paris" not in member.get(path).text


@pytest.mark.slow
def test_the_rows_of_a_repeat_share_one_long_list(admin):
    form = admin.publish({"kind": "repeat", "name": "rows", "minRows": 500, "controls": [COUNTRY]})
    tab = Tab(admin, form)
    [listed] = re.findall(r'data-list="(.*?)"', tab.html)
    assert ["ZW", "Zimbabwe", ""] in json.loads(html.unescape(listed))
    assert (tab.html.count("Zimbabwe"), tab.html.count('role="combobox"')) == (1, 500)

    first, second = list(dict.fromkeys(tab.fields("country")))[:2]
    tab.type(**{first: ["", SEARCH_BOX, " germany"], second: ["", SEARCH_BOX, "Atlantis"]})
    assert (tab.html.count("Choose from the listed options."), 'value="Atlantis"' in tab.html) == (1, True)


def test_the_copilot_names_options_by_their_labels_and_keeps_to_those_that_fit(admin, member, chat_form, provider):
    city = from_list(add_list(admin), dependsOn={"expr": "controls.country"})
    pet = {
        "kind": "radio",
        "name": "pet",
        "label": "A [pet](https://example.com)",
        "options": ["Cat"],
        "other": "Other",
    }
    form = chat_form(COUNTRY, city, city | {"name": "next"}, pet, fill=["country", "city", "next", "pet"])
    values = {"country": "France", "city": "paris", "next": "London", "pet": "emu"}
    proposed = [{"control": name, "value": value, "quote": value} for name, value in values.items()]
    provider.will(calls("propose_values", values=proposed), says("Done"))
    (chat := member.converse(form)).ask("I live in Paris, France, with an emu, and go to London next.")

    offered = provider.offered["propose_values"]["parameters"]["properties"]["values"]["items"]["anyOf"]
    assert [each["properties"]["value"].get("enum") for each in offered[:2]] == [None, ["LON", "PAR", "Remote"]]
    assert offered[3]["properties"]["value"]["description"].startswith("A pet (options: Cat; if none fits")
    assert [(each["value"], each["shown"], each["verified"]) for each in chat.answer["proposals"]] == [
        ("FR", "France", True),
        ("PAR", "Paris", True),
        ("emu", "emu", True),
    ]
