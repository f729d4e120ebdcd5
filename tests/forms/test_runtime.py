"""Typing, and same page actions."""

from decimal import Decimal

import pytest
from babel import Locale

from formside import shapes
from formside.expressions import ExpressionError
from formside.forms import notation, soundness
from formside.forms.definition import Definition
from formside.forms.fillings import Filling
from formside.forms.runtime import Command, Runtime
from formside.forms.sheet import Surroundings
from formside.i18n import current_locale

CONTROLS = [
    {"kind": "page", "name": "one", "controls": [
        {"kind": "text", "name": "a"},
        {"kind": "text", "name": "b"},
        {"kind": "text", "name": "copy", "value": {"expr": "controls.a"}},
        {"kind": "number", "name": "n"},
        {"kind": "button", "name": "go"},
    ]},
    {"kind": "page", "name": "two", "visible": {"expr": "controls.a != 'skip'"}},
    {"kind": "page", "name": "three"},
    {"kind": "chat", "name": "copilot", "outputs": {"total": "controls.n", "mood": "variables.free"}},
]  # fmt: skip
VARIABLES = [{"name": "free", "writable": True}, {"name": "fixed"}]


def action(on, control, do, target, expr=None, **more):
    return {"on": on, "control": control, "do": do, "target": target, "value": expr and {"expr": expr}, **more}


def definition(*actions):
    return shapes.parse({"title": "T", "controls": CONTROLS, "variables": VARIABLES, "actions": actions}, Definition)


def loaded(*actions):
    form = definition(*actions)
    assert soundness.faults(form, {}) == []
    chats = {"copilot": {"response": "An answer"}}
    runtime = Runtime(form, Filling(version=1, locale="en"), Surroundings({"name": "Ada", "id": "1"}, {}, chats))
    runtime.fire("load")
    return runtime


def enter(runtime, **typed):
    runtime.type_in({name: [text] for name, text in typed.items()}, typed)
    runtime.fire()


def read_in(locale, text):
    token = current_locale.set(Locale.parse(locale))
    try:
        return notation.read(text, "number")
    finally:
        current_locale.reset(token)


@pytest.mark.parametrize(
    ("locale", "text", "number"),
    [
        ("hu", "7,25", "7.25"),
        ("de", "7,25", "7.25"),
        ("de", "7.25", "7.25"),
        ("de", "1.234,5", "1234.5"),
        ("hu", "1 234,5", "1234.5"),
        ("fr", "1\u202f234,5", "1234.5"),
        ("en", "1,234.50", "1234.5"),
        ("en", " −.5 ", "-0.5"),
    ],
)
def test_a_number_is_read_in_the_users_locale(locale, text, number):
    assert read_in(locale, text) == Decimal(number)


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("en", "7,25"),
        ("en", "1.234,5"),
        ("de", "1,234.5"),
        ("de", "1.234"),
        ("hu", "1.234"),
        ("hu", "7 25"),
        ("en", "1e3"),
        ("en", "NaN"),
        ("en", "1" * 101),
    ],
)
def test_an_ambiguous_number_is_refused(locale, text):
    with pytest.raises(ExpressionError):
        read_in(locale, text)


def test_text_that_is_no_number_stays_with_an_error_and_is_kept_from_the_chat():
    runtime = loaded()
    enter(runtime, n="7,25")
    [cell] = runtime.shown_faults()
    assert (runtime.texts(cell), runtime.for_chats()["controls"]) == (["7,25"], {"n": None})


def test_each_verb_does_its_work_in_order():
    runtime = loaded(
        action("load", None, "set", "controls.a", "user.name"),
        action("click", "go", "set", "variables.free", "controls.copilot.response"),
        action("click", "go", "reset", "controls.copilot"),
        action("click", "go", "send", "controls.copilot", "controls.a + ': ' + variables.free"),
        action("click", "go", "goTo", "controls.three"),
        action("click", "go", "set", "controls.b", "'never'", when={"expr": "controls.n > 1"}),
    )
    runtime.fire("click", "go")
    assert runtime.commands == [Command("reset", "copilot"), Command("send", "copilot", "Ada: An answer")]
    assert (runtime.page.name, runtime.sheet.cell("b").value) == ("three", None)


def test_a_change_follows_calculations_and_other_actions():
    runtime = loaded(
        action("change", "b", "set", "controls.n", "length(controls.b)"),
        action("change", "copy", "set", "controls.b", "upper(controls.copy)"),
    )
    enter(runtime, a="four")
    assert (runtime.sheet.cell("b").value, runtime.sheet.cell("n").value) == ("FOUR", 4)


def test_an_action_that_changes_its_own_control_runs_once():
    runtime = loaded(action("change", "n", "set", "controls.n", "controls.n + 1"))
    enter(runtime, n="1")
    runtime.fire()
    assert runtime.sheet.cell("n").value == 2


def test_a_hidden_page_is_passed_over():
    runtime = loaded()
    enter(runtime, a="skip")
    runtime.turn(1)
    assert runtime.page.name == "three"


@pytest.mark.parametrize(
    "actions",
    [
        [action("response", "copilot", "send", "controls.copilot", "'Again'")],
        [action("reset", "copilot", "reset", "controls.copilot")],
        [action("change", "copy", "set", "controls.a", "'x'")],
        [
            action("change", "a", "send", "controls.copilot", "'Hi'"),
            action("response", "copilot", "set", "controls.a", "'x'"),
        ],
    ],
)
def test_actions_that_would_loop_are_refused(actions):
    faults = soundness.faults(definition(*actions), {})
    assert ["loop for ever" in fault.message for fault in faults] == [True] * len(actions)


@pytest.mark.parametrize(
    ("faulty", "path"),
    [
        (action("click", "go", "set", "variables.fixed", "'x'"), "target"),
        (action("click", "go", "set", "controls.copy", "'x'"), "target"),
        (action("click", "a", "goTo", "controls.two"), "control"),
        (action("click", "go", "set", "controls.n", "'x'"), "value"),
        (action("click", "go", "set", "controls.n", value="x"), "value"),
    ],
)
def test_an_action_sets_only_what_the_browser_can(faulty, path):
    assert [fault.path for fault in soundness.faults(definition(faulty), {})] == [f"actions[0].{path}"]


@pytest.mark.parametrize(
    ("expr", "shown"),
    [("10 / 3", "3.3333333333"), ("100 / 3 * 3", "100"), ("1 / 3 * 3 - 1", "0"), ("1.25 * 1.10", "1.3750")],
)
def test_a_calculated_number_without_decimals_has_at_most_ten(expr, shown):
    form = shapes.parse(
        {"title": "T", "controls": [{"kind": "number", "name": "n", "value": {"expr": expr}}]}, Definition
    )
    runtime = Runtime(form, Filling(version=1, locale="en"), Surroundings({}, {}, {}))
    assert runtime.texts(runtime.sheet.cell("n")) == [shown]


def test_an_agents_outputs_set_controls_and_variables():
    runtime = loaded()
    runtime.take_outputs("copilot", {"total": 12, "mood": "calm"})
    assert (runtime.sheet.cell("n").value, runtime.sheet.values()["variables"]["free"]) == (12, "calm")


def test_a_target_without_its_prefix_is_shown_how_to_be_written():
    [fault] = soundness.faults(definition(action("load", None, "reset", "copilot")), {})
    assert fault.message == "copilot: Did you mean controls.copilot?"
