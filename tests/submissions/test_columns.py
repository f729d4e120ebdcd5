"""An answer stays with the question that was asked, whatever is later renamed, deleted or added."""

import csv
import io
import re

import pytest

from formside.submissions.store import submissions
from support.designer import Screen

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

AGE = {"kind": "number", "name": "age", "label": "Age"}


def submit(screen, variables=None, **controls):
    screen.publish()
    values = {"controls": controls, "variables": variables or {}}
    return screen.client.ok("POST", f"/api/forms/{screen.key}/submissions", {"values": values})["id"]


def exported(screen):
    """The CSV's own columns, each with its cells, oldest first."""
    header, *rows = csv.reader(io.StringIO(screen.client.get(f"/api/forms/{screen.key}/submissions.csv").text))
    return {name: [row[at] for row in rows[::-1]] for at, name in enumerate(header) if "submission." not in name}


def listed(screen):
    """The list's first column of answers, oldest first."""
    return re.findall(r"<td>([^<]*)</td>", screen.client.get(f"/submissions/{screen.key}").text)[::-1]


def test_a_new_control_never_takes_a_published_name(admin):
    screen = Screen(admin)
    screen.send(do="add", kind="number")
    screen.type("controls[0].label", "What is your current age")
    submit(screen, whatIsYourCurrent=41)
    screen.send(do="remove")
    screen.publish()
    screen.send(do="add", kind="number")
    screen.type("controls[0].label", "What is your current salary")
    submit(screen, whatIsYourCurrent2=5000)
    assert exported(screen) == {"whatIsYourCurrent2": ["", "5000"], "whatIsYourCurrent": ["41", ""]}
    assert listed(screen) == ["", "5000"]


def test_neither_does_a_copy_a_control_from_the_palette_or_a_variable(admin):
    screen = Screen(admin, AGE, AGE | {"name": "age2"}, AGE | {"name": "number"}, variables=[{"name": "variable"}])
    screen.publish()
    for name in ("age2", "number"):
        screen.send(do="remove", name=name)
    screen.send(do="duplicate", name="age")
    screen.send(do="add", kind="number")
    screen.send(do="remove-variable", position=0)
    screen.send(do="add-variable")
    assert (screen.names, screen.stored["variables"][0]["name"]) == (["age", "age3", "number2"], "variable2")


def test_a_renamed_control_keeps_its_column_through_undo_export_import_and_restore(admin):
    screen = Screen(admin, AGE)
    assert "ids" not in screen.stored
    submit(screen, age=1)
    screen.type("controls[0].name", "years")
    screen.send(do="undo")
    screen.send(do="redo")
    submit(screen, years=2)
    screen.type("controls[0].name", "span")
    file = admin.get(f"/api/forms/{screen.key}/export").json()
    screen.send(do="remove", name="span")
    admin.ok("POST", f"/api/form-imports?key={screen.key}", file)
    submit(screen, span=3)
    assert (exported(screen), listed(screen)) == ({"span": ["1", "2", "3"]}, ["1", "2", "3"])
    screen.reload()
    screen.send(do="restore", number=1)
    submit(screen, age=4)
    assert exported(screen) == {"age": ["1", "2", "3", "4"]}


def test_a_renamed_variable_keeps_its_column(admin):
    screen = Screen(admin, variables=[{"name": "tone", "writable": True}])
    submit(screen, {"tone": "dry"})
    screen.type("variables[0].name", "mood")
    submit(screen, {"mood": "warm"})
    assert exported(screen) == {"variables.mood": ["dry", "warm"]}


@pytest.mark.parametrize(
    ("typed", "columns"),
    [(["age", "agent"], {"agent": ["", "2"], "age": ["1", ""]}), (["age"], {"age": ["1", "2"]})],
    ids=["on the way to another", "for good"],
)
def test_a_deleted_controls_name_that_is_typed_by_hand_counts_only_if_it_stays(admin, typed, columns):
    screen = Screen(admin, AGE)
    submit(screen, age=1)
    screen.send(do="remove", name="age")
    screen.send(do="add", kind="number")
    for name in typed:
        screen.type("controls[0].name", name)
    submit(screen, **{typed[-1]: 2})
    assert exported(screen) == columns


def test_a_control_that_is_renamed_to_a_deleted_ones_name_brings_its_own_answers(admin):
    screen = Screen(admin, AGE, AGE | {"name": "years"})
    submit(screen, age=1, years=2)
    screen.send(do="remove", name="age")
    screen.type("controls[0].name", "age")
    submit(screen, age=3)
    assert (exported(screen), listed(screen)) == ({"age": ["2", "3"], "age (version 1)": ["1", ""]}, ["2", "3"])


def test_a_submissions_page_has_titles_and_only_what_was_asked(server, admin):
    def section(label, name, **rules):
        street = {"kind": "text", "name": name, "label": "Street"}
        return {"kind": "section", "name": f"{name}Box", "label": label, "controls": [street], **rules}

    cells = [AGE, {"kind": "text", "name": "school", "visible": {"expr": "controls.age < 18"}}]
    inside = [section("Home", "home"), section("Work", "work"), section("Abroad", "away", visible=False)]
    page = {"kind": "page", "name": "page", "label": "Addresses", "controls": inside}
    screen = Screen(admin, page, {"kind": "repeat", "name": "people", "controls": cells})
    id = submit(screen, home="Mill Lane", people=[{"age": 40}, {"age": 9}])

    def read():
        text = admin.get(f"/submissions/{screen.key}/{id}").text
        return re.findall(r"<h2>(.*?)</h2>", text), re.findall(
            r'<span class="muted">(.*?)</span>', text.partition("<dl")[2]
        )

    assert read() == (["Addresses › Home", "Addresses › Work"], ["Empty", "Not asked", "Empty"])
    assert "Work › Street" in admin.get(f"/submissions/{screen.key}").text
    with server.db.writing() as connection:  # as release 1.0.0 stored it
        connection.execute(submissions.update().filter_by(id=id).values(hidden=None))
    assert read()[1] == ["Empty", *["Empty, or not asked"] * 3]
