"""Typing, and same page actions."""

from decimal import Decimal

import pytest
from babel import Locale

from formside import serialization
from formside.expressions import ExpressionError
from formside.forms import locale_input
from formside.forms.design import validation
from formside.forms.design.definition import Definition
from formside.forms.runtime.evaluation import ExpressionContext
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import ChatCommand, FormRuntime
from formside.i18n import current_locale

CONTROLS = [
    {"kind": "page", "name": "one", "controls": [
        {"kind": "text", "name": "a"},
        {"kind": "text", "name": "b"},
        {"kind": "text", "name": "copy", "value": {"expr": "controls.a"}},
        {"kind": "number", "name": "n"},
        {"kind": "button", "name": "go"},
    ]},
    {"kind": "page", "name": "two", "visible": {"expr": "controls.a != 'skip'"}, "controls": [
        {"kind": "text", "name": "c"},
    ]},
    {"kind": "page", "name": "three", "controls": [{"kind": "text", "name": "d"}]},
    {"kind": "chat", "name": "copilot", "outputs": {"total": "controls.n", "mood": "variables.free"}},
]  # fmt: skip
VARIABLES = [{"name": "free", "writable": True}, {"name": "fixed"}]


def action(on, control, do, target, expr=None, **more):
    return {"on": on, "control": control, "do": do, "target": target, "value": expr and {"expr": expr}, **more}


def definition(*actions):
    return serialization.parse(
        {"title": "T", "controls": CONTROLS, "variables": VARIABLES, "actions": actions}, Definition
    )


def loaded(*actions):
    form = definition(*actions)
    assert validation.validate_definition(form, {}) == []
    chats = {"copilot": {"response": "An answer"}}
    runtime = FormRuntime(
        form, FormState(version=1, locale="en"), ExpressionContext({"name": "Ada", "id": "1"}, {}, chats)
    )
    runtime.run_actions("load")
    return runtime


def enter(runtime, **typed):
    runtime.enter_text({name: [text] for name, text in typed.items()}, typed)
    runtime.run_actions()


def read_in(locale, text):
    token = current_locale.set(Locale.parse(locale))
    try:
        return locale_input.parse(text, "number")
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
        ("ar", "١٬٢٣٤٫٥", "1234.5"),
        ("de", "١٫٢٣٤", "1.234"),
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
    [cell] = runtime.list_shown_errors()
    assert (runtime.shown_texts(cell), runtime.values_for_chats()["controls"]) == (["7,25"], {"n": None})


def test_each_verb_does_its_work_in_order():
    runtime = loaded(
        action("load", None, "set", "controls.a", "user.name"),
        action("click", "go", "set", "variables.free", "controls.copilot.response"),
        action("click", "go", "reset", "controls.copilot"),
        action("click", "go", "send", "controls.copilot", "controls.a + ': ' + variables.free"),
        action("click", "go", "goTo", "controls.three"),
        action("click", "go", "set", "controls.b", "'never'", when={"expr": "controls.n > 1"}),
    )
    runtime.run_actions("click", "go")
    assert runtime.commands == [ChatCommand("reset", "copilot"), ChatCommand("send", "copilot", "Ada: An answer")]
    assert (runtime.page.name, runtime.evaluated.control_state("b").value) == ("three", None)


def test_a_change_follows_calculations_and_other_actions():
    runtime = loaded(
        action("change", "b", "set", "controls.n", "length(controls.b)"),
        action("change", "copy", "set", "controls.b", "upper(controls.copy)"),
    )
    enter(runtime, a="four")
    assert (runtime.evaluated.control_state("b").value, runtime.evaluated.control_state("n").value) == ("FOUR", 4)


def test_an_action_that_changes_its_own_control_runs_once():
    runtime = loaded(action("change", "n", "set", "controls.n", "controls.n + 1"))
    enter(runtime, n="1")
    runtime.run_actions()
    assert runtime.evaluated.control_state("n").value == 2


def test_a_hidden_page_is_passed_over():
    runtime = loaded()
    enter(runtime, a="skip")
    runtime.turn_page(1)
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
    errors = validation.validate_definition(definition(*actions), {})
    assert ["loop for ever" in fault.message for fault in errors] == [True] * len(actions)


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
    assert [fault.path for fault in validation.validate_definition(definition(faulty), {})] == [f"actions[0].{path}"]


@pytest.mark.parametrize(
    ("expr", "shown"),
    [("10 / 3", "3.3333333333"), ("100 / 3 * 3", "100"), ("1 / 3 * 3 - 1", "0"), ("1.25 * 1.10", "1.3750")],
)
def test_a_calculated_number_without_decimals_has_at_most_ten(expr, shown):
    form = serialization.parse(
        {"title": "T", "controls": [{"kind": "number", "name": "n", "value": {"expr": expr}}]}, Definition
    )
    runtime = FormRuntime(form, FormState(version=1, locale="en"), ExpressionContext({}, {}, {}))
    assert runtime.shown_texts(runtime.evaluated.control_state("n")) == [shown]


def test_an_agents_outputs_set_controls_and_variables():
    runtime = loaded()
    runtime.apply_outputs("copilot", {"total": 12, "mood": "calm"})
    assert (runtime.evaluated.control_state("n").value, runtime.evaluated.values()["variables"]["free"]) == (12, "calm")


def test_a_target_without_its_prefix_is_shown_how_to_be_written():
    [fault] = validation.validate_definition(definition(action("load", None, "reset", "copilot")), {})
    assert fault.message == "copilot: Did you mean controls.copilot?"
