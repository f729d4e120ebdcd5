from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from formside import serialization
from formside.forms import store, undo
from formside.forms.controls import KINDS
from formside.forms.design import edits, validation
from formside.forms.design.definition import Definition
from formside.forms.design.edits import Slot
from formside.forms.starters import load_shipped_forms
from formside.problems import Conflict, Invalid, Problem
from support.server import unique

CLAIM = load_shipped_forms()["expense-claim"]


def form(*controls):
    return serialization.parse({"title": "T", "controls": controls}, Definition)


def renamed(definition, old, new):
    return edits.change(definition, old, structs.replace(definition.find(old), name=new))


def test_a_rename_rewrites_every_use():
    after = renamed(renamed(CLAIM, "copilot", "helper"), "total", "grand")
    assert validation.validate_definition(after, {}) == []
    assert after.ids == {"controls.grand": "controls.total"}
    written = serialization.encode(structs.replace(after, ids={}))
    assert not [name for name in ("controls.copilot", "controls.total") if name in written]
    assert (after.actions[0].target, after.actions[1].value.expr) == ("controls.helper", "controls.helper.response")
    assert renamed(after, "ask", "draft").actions[0].control == "draft"


def test_a_variable_is_renamed_too():
    after = edits.change_variable(CLAIM, 0, structs.replace(CLAIM.variables[0], name="cap"))
    assert after.find("reason").visible.expr == "controls.total > variables.cap"


def test_a_taken_name_is_refused():
    with pytest.raises(Invalid, match="already in use"):
        renamed(CLAIM, "total", "reason")


def test_deleting_what_is_used_says_where():
    with pytest.raises(Conflict, match=r"Total \(Calculated value\), Expense help \(Document\), Action 1"):
        edits.remove(CLAIM, "expenses")
    with pytest.raises(Conflict, match="Instructions"):
        edits.remove_variable(CLAIM, 0)
    assert [action.control for action in edits.remove(CLAIM, "ask").actions] == ["use"]


def test_a_copy_refers_to_its_own_controls():
    after, name = edits.duplicate(CLAIM, "expenses")
    assert (name, after.find("amount2").value.expr) == ("expenses2", "controls.quantity2 * controls.price2")
    assert after.find("total").value.expr == "sum(controls.amount)"


def test_stepping_goes_into_and_out_of_containers_but_not_where_it_may_not():
    holders = [{"kind": "repeat", "name": "rows"}, {"kind": "section", "name": "box"}]
    definition, places = form({"kind": "button", "name": "b"}, *holders), []
    for _ in range(4):
        definition = edits.move_by_one(definition, "b", 1)
        places.append(edits.find_slot(definition, "b"))
    assert places == [Slot(None, 1), Slot("box", 0), Slot(None, 2), Slot(None, 2)]


def test_a_container_cannot_go_into_itself():
    with pytest.raises(Invalid):
        edits.move(CLAIM, "dates", Slot("dates", 0))


def test_the_first_page_takes_in_the_controls_and_leaves_the_chat():
    before = form({"kind": "text", "name": "a"}, {"kind": "chat", "name": "copilot"})
    after = edits.add(before, edits.new_control(before, "page"), None)
    assert [(name, placed.parent) for name, placed in after.placed.items()] == [
        ("page", None),
        ("a", "page"),
        ("copilot", None),
    ]


def edited(definition, verb, kind, one, other):
    names = list(definition.placed) or [""]
    name, parent = names[one % len(names)], [None, *names][other % (len(names) + 1)]
    return {
        "add": lambda: edits.add(definition, edits.new_control(definition, kind), name),
        "move": lambda: edits.move(definition, name, Slot(parent, one % 3)),
        "step": lambda: edits.move_by_one(definition, name, 1 if other % 2 else -1),
        "duplicate": lambda: edits.duplicate(definition, name)[0],
        "remove": lambda: edits.remove(definition, name),
        "rename": lambda: renamed(definition, name, f"{kind}{other}"),
    }[verb]()


VERBS = st.sampled_from(["add", "move", "step", "duplicate", "remove", "rename"])


@settings(max_examples=30)
@given(
    steps=st.lists(st.tuples(VERBS, st.sampled_from(list(KINDS)), st.integers(0, 99), st.integers(0, 99)), max_size=12)
)
def test_any_edits_undo_to_their_start_and_redo_to_their_end(server, steps):
    with server.db.writing() as connection:
        store.save_draft(connection, "default", key := unique("form"), CLAIM)
        stored, states = store.get(connection, "default", key), [CLAIM]
        for step in steps:
            with suppress(Problem):
                if (after := edited(states[-1], *step)) != states[-1] and not validation.validate_definition(after, {}):
                    states.append(after)
                    stored = store.add_revision(connection, stored, after)
        for direction, expected in ((-1, states[-2::-1]), (1, states[1:])):
            for state in expected:
                stored = undo.undo_redo(connection, stored, direction)
                assert store.get_draft(connection, stored) == state
            assert undo.undo_redo(connection, stored, direction) == stored


def test_typing_in_one_setting_undoes_as_one_step(server):
    with server.db.writing() as connection:
        store.save_draft(connection, "default", key := unique("form"), Definition("T"))
        stored = store.get(connection, "default", key)
        for title in ("Tr", "Tri", "Trip"):
            stored = store.add_revision(connection, stored, Definition(title), topic="title")
        assert undo.undo_redo(connection, stored, -1).title == "T"
