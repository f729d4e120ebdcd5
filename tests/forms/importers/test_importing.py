import json

import pytest

from support.designer import Screen
from support.foreign_forms import FORMIO, component, question
from support.server import unique

LOSSY = {
    "title": "Permit",
    "elements": [
        question("text", "plate", visibleIf="{fromTheApp} = 1", isRequired=True),
        question("text", "colour", resetValueIf="{plate} empty"),
    ],
    "triggers": [{"type": "complete", "expression": "{plate} = 'x'"}],
}
SMALL = {"title": "Søknad", "components": [component("textfield", "navn")]}
LOGIN = {"name": "userLogin", "title": "User Login", "components": [component("email", "email")]}
OTHER = {"name": "other", "title": "Other", "components": [component("number", "count")]}


def send(client, content, key=None):
    return client.post("/api/form-imports", params={"key": key or unique("imported")}, content=content)


def test_an_imported_form_publishes_and_takes_submissions(admin):
    reply = admin.ok("POST", f"/api/form-imports?key={(key := unique('luggage'))}", FORMIO)
    assert (reply["title"], reply["losses"]) == ("Lost luggage", [])
    assert admin.ok("POST", f"/api/forms/{key}/publish")["warnings"] == []
    answers = {"travel": "air", "ticket": "AB1234", "bags": "3", "items": [{"price": 4}, {"price": 5.5}]}
    submission = admin.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": answers}})
    assert submission["values"]["controls"]["total"] == 9.5


def test_the_report_stays_follows_its_controls_and_is_only_for_designers(admin):
    screen = Screen(admin)
    losses = admin.ok("POST", f"/api/form-imports?key={screen.key}", LOSSY)["losses"]
    assert [each["path"] for each in losses] == ["triggers[0]", "elements[0].visibleIf", "elements[1].resetValueIf"]
    assert screen.publish() == ["The report of the import has 3 lines that are not dismissed."]
    assert "fromTheApp" not in admin.get(f"/f/default/{screen.key}").text
    screen.reload()
    assert "Warnings: 3" in screen.page
    screen.send({"set.controls[0].name": "registration"}, selected="plate")
    assert "fromTheApp" in screen.page  # beside the control's settings
    screen.send(do="remove", name="colour")
    assert [each.get("control") for each in screen.stored["losses"]] == [None, "registration", None]
    stale = screen.state
    screen.send(do="dismiss-loss", position=0)
    assert admin.post(f"/design/{screen.key}", data=stale | {"do": "dismiss-loss", "position": 0}).status_code == 412
    assert len(screen.stored["losses"]) == 2
    assert "No problems" in screen.send(do="dismiss-losses")
    assert "Warnings: 2" in screen.send(do="undo")


def test_a_file_is_read_however_it_was_saved_or_wrapped(admin):
    text = json.dumps(SMALL, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    project = {"title": "Project", "forms": {"userLogin": LOGIN, "small": SMALL, "other": OTHER}, "actions": {}}
    wrapped = ([SMALL], {"form": SMALL}, {"schema": text}, text, project)
    saved = [text.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-be")] + [
        json.dumps(each) for each in wrapped
    ]
    replies = [send(admin, content).json() for content in saved]
    assert [each["title"] for each in replies] == ["Søknad"] * 8
    assert [each["path"] for each in replies[-1]["losses"]] == ["forms.other"]
    assert send(admin, json.dumps(project), key="other").json()["title"] == "Other"
    uploaded = admin.post(f"/api/form-imports?key={unique('sent')}", files={"file": ("form.json", text.encode())})
    assert uploaded.json()["title"] == "Søknad"


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n", b"", b"name,age\n", b'{"name": "a-package"}', b"[1]"])
def test_another_kind_of_file_gets_one_sentence(admin, content):
    reply = send(admin, content)
    assert (reply.status_code, reply.json()["detail"]) == (
        422,
        "Choose a Formside export, a fillable PDF, or the JSON of a Form.io or SurveyJS form.",
    )
