"""The designer's Review tab."""

from support.designer import Screen
from support.review import CONTROLS


def test_a_designer_lists_steps_and_a_case_which_follow_a_renamed_control(admin):
    screen = Screen(admin, *CONTROLS)
    assert "No review yet" in screen.send(tab="review")
    screen.send(do="add-review-step")
    assert "Nobody can take the step" in screen.send(do="add-review-step")

    condition = {"mode": "simple", "subject": "controls.amount", "test": ">", "operand": "1000"}
    screen.send({f"set.review[1].when:{part}": text for part, text in condition.items()})
    screen.send({"set.review[1].title": "Manager", "set.review[1].groups": "admin", "set.case": "true"})
    screen.type("case.details", ["cause", "amount"])
    screen.send(do="raise-review-step", position=1)
    screen.send(do="remove-review-step", position=1)
    screen.type("controls[1].name", "total")

    assert screen.stored["review"] == [
        {"name": "review2", "title": "Manager", "groups": ["admin"], "when": {"expr": "controls.total > 1000"}}
    ]
    assert screen.stored["case"]["details"] == ["cause", "total"]
    assert screen.publish() == []


def test_the_inspector_shows_what_a_reviewers_chat_would_send(admin):
    screen = Screen(admin, *CONTROLS, {"kind": "chat", "name": "helper", "audience": "reviewers"})
    page = screen.send(selected="helper")
    assert "Form values" in page
    assert "The chat is hidden" not in page
