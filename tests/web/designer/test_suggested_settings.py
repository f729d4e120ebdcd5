"""What the designer offers and fills in on a real form, where labels repeat and much is shown by a rule."""

import pytest

from formside.forms.design.edits import plain_words
from support.designer import Screen

pytestmark = pytest.mark.slow

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def email(name):
    return {"kind": "text", "name": name, "label": "E-mail", "format": "email"}


GUARDIAN = {"kind": "section", "name": "guardian", "label": "Guardian", "visible": {"expr": "controls.isChild"}}
CONTROLS = [
    {"kind": "checkbox", "name": "isChild", "label": "For a child"},
    GUARDIAN | {"controls": [email("home"), email("work")]},
    {"kind": "section", "name": "applicant", "label": "Applicant", "controls": [email("own")]},
]


def test_an_address_or_a_name_keeps_the_letters_that_have_no_accent_to_drop():
    assert plain_words("Søknad, Größe, Łódź, Særfradrag") == ["soknad", "grosse", "lodz", "saerfradrag"]


@on_sqlite
def test_pickers_tell_apart_controls_with_one_label(admin):
    step = {"name": "desk", "when": {"expr": "controls.isChild"}}
    screen = Screen(admin, *CONTROLS, {"kind": "chat", "name": "copilot"}, review=[step], case={})
    labels = ["For a child", "Guardian › E-mail (home)", "Guardian › E-mail (work)", "Applicant › E-mail"]
    panel, review = screen.send(selected="copilot"), screen.send(tab="review")
    for page, tag in ((panel, "span"), (review, "span"), (review, "option")):
        assert [label for label in labels if f">{label}</{tag}>" not in page] == []


@on_sqlite
def test_a_new_mail_goes_to_an_address_that_is_always_asked_for_and_its_wording_follows_its_event(admin):
    screen = Screen(admin, *CONTROLS)
    screen.send(do="add-notification", tab="email")
    screen.type("notifications[0].on", "returned")
    [mail] = screen.stored["notifications"]
    assert mail["to"] == "{{ controls.own }}"
    assert mail["subject"] == "{{ submission.reference }} was sent back for a correction"
    assert "{{ submission.comment }}" in mail["body"]
    screen.publish()

    screen.type("notifications[0].subject", "My own words")
    screen.type("notifications[0].on", "deleted")
    [mail] = screen.stored["notifications"]
    assert (mail["subject"], mail["body"]) == ("My own words", "{{ submission.reference }} has been deleted.")
