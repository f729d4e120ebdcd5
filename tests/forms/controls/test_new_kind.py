"""A new kind of control is one Struct, one template and one registry line. A copy of the product gets two here."""

import csv
import io
import shutil

import pytest
from PIL import Image

from formside.settings import ASSETS_ROOT
from support.provider import calls, says
from support.server import Server, assert_no_traceback, errors_of

STRUCTS = """
from decimal import Decimal

from formside.expressions import ListOf
from formside.forms.controls.base import EditableInput
from formside.forms.controls.uploads import Upload


class Rating(EditableInput, frozen=True, kw_only=True, tag="stars"):
    caption, value_type = "Rating", "number"
    proposal_schema = {"type": "integer", "minimum": 1, "maximum": 5}
    proposal_hints = ["in stars"]

    def validate_value(self, value, resolve):
        return None if value in range(1, 6) else "Give one to five stars."

    def display(self, value):
        return "★" * int(value or 0)

    def export(self, stored):
        return f"{stored} of 5"

    def list_search_texts(self, value):
        return ["excellent"] if value == 5 else []

    def find_values(self, phrase):
        return [Decimal(phrase.count("★"))]

    def list_claims(self, value):
        return [(self.display(value),)]


class Files(Upload, frozen=True, kw_only=True, tag="scans"):
    caption, value_type = "Files", ListOf("string")

    def parse(self, typed):
        return list(typed)

    def list_document_ids(self, value):
        return value or []
"""
TEMPLATES = {
    "stars": '{% macro draw(c) %}<input type="range" name="{{ c.name }}" value="{{ c.value }}">{% endmacro %}',
    "scans": "{% macro draw(c) %}Attached: {{ c.documents | join(' and ', attribute='name') }}{% endmacro %}",
}
RATING, FILES = {"kind": "stars", "name": "stars"}, {"kind": "scans", "name": "scans"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("product")
    for folder in ("src", "templates"):
        shutil.copytree(ASSETS_ROOT / folder, root / folder)
    for folder in ("static", "widget", "fixtures"):
        (root / folder).symlink_to(ASSETS_ROOT / folder)

    controls = root / "src/formside/forms/controls"
    (controls / "added.py").write_text(STRUCTS)
    for kind, template in TEMPLATES.items():
        (root / f"templates/controls/{kind}.html").write_text(template)
    registry = (controls / "tree.py").read_text().replace("controls import chat,", "controls import added, chat,")
    (controls / "tree.py").write_text(
        registry.replace("| static.Button", "| static.Button | added.Rating | added.Files")
    )

    running = Server(root, PYTHONPATH=str(root / "src")).start()
    yield running
    running.stop()
    assert_no_traceback(running.output)


def submit(client, form, **controls):
    return client.post(f"/api/forms/{form}/submissions", json={"values": {"controls": controls}})


def test_it_is_designed_drawn_validated_shown_searched_and_exported_its_own_way(admin):
    form = admin.publish(RATING, {"kind": "repeat", "name": "rows", "controls": [RATING | {"name": "each"}]})
    assert "kind=stars" in admin.get(f"/design/{form}", params={"selected": "stars"}).text
    assert '<input type="range" name="typed.stars"' in admin.get(f"/f/default/{form}").text
    assert errors_of(submit(admin, form, stars=6)) == {"controls.stars": "Give one to five stars."}

    submit(admin, form, stars=2)
    best = submit(admin, form, stars=5, rows=[{"each": 3}]).json()["id"]
    assert "★★★★★" in admin.get(f"/submissions/{form}/{best}").text
    found = admin.get(f"/api/forms/{form}/submissions.csv", params={"q": "excellent"}).text
    assert [(row["stars"], row["rows"]) for row in csv.DictReader(io.StringIO(found))] == [("5 of 5", "each: 3 of 5")]


def test_it_is_proposed_and_verified_its_own_way(member, chat_form, provider):
    form = chat_form(RATING, fill=["stars"])
    provider.will(
        calls("propose_values", values=[{"control": "stars", "value": "★★★★", "quote": "★★★★"}]), says("Done")
    )
    (chat := member.converse(form)).ask("I give it ★★★★")
    [offered] = provider.offered["propose_values"]["parameters"]["properties"]["values"]["items"]["anyOf"]
    schema = {"type": "integer", "minimum": 1, "maximum": 5, "description": "stars (in stars)"}
    assert offered["properties"]["value"] == schema
    assert [(each["value"], each["shown"], each["verified"]) for each in chat.answer["proposals"]] == [
        (4, "★★★★", True)
    ]


def test_every_document_that_it_holds_is_checked_kept_and_shown(admin, member):
    form = admin.publish(FILES)
    first, second = (member.upload(Image.new("RGB", (8, 8)), name=name) for name in ("a.png", "b.png"))
    foreign = admin.upload(Image.new("RGB", (8, 8)))
    assert errors_of(submit(member, form, scans=[first, foreign])).keys() == {"controls.scans"}

    state = member.get(f"/f/default/{form}").text.partition('name="filling" value="')[2].partition('"')[0]
    drawn = member.post(f"/f/default/{form}", data={"filling": state, "typed.scans": [first, second]})
    assert "Attached: a.png and b.png" in drawn.text
    assert admin.get(f"/api/documents/{second}").status_code == 404

    shown = admin.get(f"/submissions/{form}/{submit(member, form, scans=[first, second]).json()['id']}").text
    assert first in shown
    assert second in shown
    assert admin.get(f"/api/documents/{second}").status_code == 200
