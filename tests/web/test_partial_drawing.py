"""A form and its designer redo and send only what an edit affects, and the result is that of doing it all."""

import re
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest
from msgspec import structs

from formside import serialization
from formside.forms.controls import Container, Input
from formside.forms.controls.inputs import Number
from formside.forms.design import edits
from formside.forms.design.definition import Definition
from formside.forms.design.form_parts import extract_sources
from formside.forms.property_schema import Expr
from formside.forms.published_names import PublishedNames
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime import steps
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, Values
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.problems import Problem
from formside.web.designer.canvas import Canvas, Outline
from formside.web.designer.draft import Draft
from formside.web.fragments import INSIDE, Drawing
from formside.web.pages.published_form.staleness import record_values
from formside.web.pages.published_form.suggestions import FormSuggestions
from formside.web.pages.published_form.view import FormView
from support.random_forms import NUMBERS, PatchedPage, make_expression, make_form
from support.tabs import Tab, list_submitted

CONTEXT = ExpressionContext({"name": "Ada", "id": "1"}, {}, {})
SEEDS = range(12)

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def act(random, runtime):
    """Does something that a user could, and gives the fields that it posted."""
    typed, definition = runtime.form_state.typed, runtime.definition
    fields = [
        f"{name}@{row}" if row else name
        for name, placed in definition.placed.items()
        for row in (typed[placed.repeat] if placed.repeat else [None])
        if isinstance(placed.control, Input)
    ]
    repeat, posted = random.choice([*definition.repeats] or [""]), {}
    match random.choice(["type"] * 6 + ["add", "add", "remove", "variable", "next", "back", "default"]):
        case "type":
            posted = {field: [random.choice(NUMBERS)] for field in random.sample(fields, min(len(fields), 2))}
            runtime.enter_text(posted, [field for field in posted if random.random() < 0.5])
        case "add":
            runtime.add_row(repeat)
        case "remove" if typed.get(repeat):
            runtime.remove_row(repeat, random.choice(typed[repeat]))
        case "variable":
            runtime.set_value("variables.free", random.choice([None, 0, 2]))
        case "next":
            steps.go_on(runtime, wants_to_submit=False)
        case "back":
            steps.go_back(runtime)
        case "default" if fields:
            runtime.restore_default(random.choice(fields))
    runtime.run_actions()
    return posted


def build_view(runtime):
    return FormView(runtime, {}, {}, FormSuggestions(runtime, ()))


def draw(drawing, fragment):
    return drawing.draw(fragment) + drawing.take_patches()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_form_that_is_evaluated_and_drawn_in_part_equals_one_that_is_done_whole(seed):
    random, page = Random(seed), PatchedPage()
    definition = make_form(random)
    view, drawing = build_view(FormRuntime(definition, FormState(version=1, locale="en"), CONTEXT)), Drawing()
    recorded = record_values(view.runtime)
    page.show(draw(drawing, view.draw_fields()))
    for _event in range(20):
        runtime = FormRuntime(definition, view.runtime.form_state.copy(), CONTEXT, view.runtime)
        posted = act(random, runtime)
        earlier, view, drawing = view, build_view(runtime), Drawing(drawing)
        assert view.take_over(earlier, posted)
        recorded = record_values(runtime, recorded)
        page.show(draw(drawing, view.draw_fields()))

        whole = FormRuntime(definition, runtime.form_state.copy(), CONTEXT)
        given = Values(whole.evaluated.given, whole.form_state.variables)
        afresh = EvaluatedForm(definition, given, CONTEXT, whole.evaluated.blank_rows)
        assert repr(runtime.evaluated.values()) == repr(afresh.values())
        assert runtime.evaluated.validate() == afresh.validate()
        assert recorded.values == record_values(whole).values
        assert page.html == PatchedPage().show(build_view(whole).draw_fields().to_html()).html


def edit(random, definition):
    """Makes an edit, which may well be a wrong one."""
    control, other = (random.choice(definition.outline).control for _ in range(2))
    reads = [f"controls.{each.control.name}" for each in random.sample(definition.outline, 2)]
    slot = edits.Slot(other.name if isinstance(other, Container) else None, random.randint(0, 3))
    match random.choice(["visible", "value", "audience", "rename", "add", "move", "take out", "variable"]):
        case "visible":
            changed = {"visible": Expr(make_expression(random, reads, "boolean")["expr"])}
        case "value" if isinstance(control, Number):
            changed = {"value": Expr(make_expression(random, reads, "number")["expr"])}
        case "audience":
            changed = {"audience": random.choice(["everyone", "reviewers"])}
        case "rename":
            changed = {"name": f"renamed{random.randrange(1000)}"}
        case "add":
            return edits.insert(definition, edits.new_control(definition, random.choice(["image", "grid"])), slot)
        case "move":
            return edits.move(definition, control.name, slot)
        case "take out":
            return edits.take_out(definition, control.name)
        case _:
            retyped = structs.replace(definition.variables[0], type=random.choice(["number", "date"]))
            return edits.change_variable(definition, 0, retyped)
    return edits.change(definition, control.name, structs.replace(control, **changed))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_draft_that_is_validated_and_drawn_in_part_equals_one_that_is_done_whole(seed):
    random, page, drawing = Random(seed), PatchedPage(), Drawing()
    names = PublishedNames(frozenset(), frozenset())
    draft, tree = (
        Draft(make_form(random), WorkspaceResources({}, {}, {}), None, names, {}, {}),
        [Canvas, Outline][seed % 2],
    )
    frame, earlier = f'<ul id="all">{INSIDE}</ul>', tree()
    for _edit in range(20):
        with suppress(Problem):
            whole = replace(draft, definition=edit(random, draft.definition), checked=None)
            in_part = replace(whole, checked=draft.to_checked())
            assert in_part.checked
            assert (in_part.publishing_errors, in_part.warnings) == (whole.publishing_errors, whole.warnings)
            draft = in_part if whole.definition.outline[1:] and not whole.validation_errors else draft

        marks = random.choice(list(draft.definition.placed)), draft.to_checked().faulty
        drawn, drawing = tree(*marks), Drawing(drawing)
        drawn.take_over(earlier, draft.definition)
        page.show(draw(drawing, (earlier := drawn).draw(frame, draft.definition.controls)))
        assert page.html == PatchedPage().show(tree(*marks).draw(frame, draft.definition.controls).to_html()).html


def test_an_outline_that_was_closed_during_a_move_and_its_undo_marks_only_what_is_selected():
    box = {"kind": "section", "name": "box", "controls": [{"kind": "text", "name": "inner"}]}
    first = serialization.parse({"title": "T", "controls": [box]}, Definition)
    frame, earlier = f'<ul id="all">{INSIDE}</ul>', Outline("inner")
    earlier.draw(frame, first.controls)
    for definition in (edits.move(first, "inner", edits.Slot(None, 1)), first):
        (outline := Outline()).take_over(earlier, definition)
        earlier = outline
    assert "aria-current" not in outline.draw(frame, first.controls).to_html()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_part_of_a_form_that_a_name_needs_gives_it_the_same_value(seed):
    random = Random(seed)
    whole = FormRuntime(make_form(random), FormState(version=1, locale="en"), CONTEXT)
    for _event in range(10):
        act(random, whole)
    for name in whole.definition.value_controls:
        part = FormRuntime(extract_sources(whole.definition, [("controls", name)]), whole.form_state.copy(), CONTEXT)
        top = whole.definition.placed[name].repeat or name
        assert part.evaluated.values()["controls"][top] == whole.evaluated.values()["controls"][top]


def name_drawing(tab):
    return re.search(r'data-drawing="(\w+)"', tab.html)[1]


@on_one_database
def test_a_page_that_names_its_drawing_is_sent_only_what_changed_and_any_other_is_asked_again(admin, member):
    double = {"kind": "number", "name": "double", "label": "Double", "value": {"expr": "controls.amount * 2"}}
    form = admin.publish({"kind": "number", "name": "amount"}, double, {"kind": "text", "name": "note"})
    tab = Tab(member, form)
    first = name_drawing(tab)
    tab.send(drawing=first, **{"typed.amount": "4"})
    assert re.findall(r'data-patch><div class="field" id="field-(\w+)', tab.html) == ["amount", "double"]
    assert "typed.note" not in tab.html

    forgotten = tab.post(drawing=first, **{"typed.amount": "5"})
    assert (forgotten.text, forgotten.headers["Formside-Send-In-Full"]) == ("", "true")
    other = Tab(member, form)
    assert other.value("double") == "8"
    assert "Formside-Send-In-Full" in Tab(admin, form).post(drawing=name_drawing(other)).headers
    assert other.submit()
    assert list_submitted(admin, form) == [{"amount": 4, "double": 8, "note": None}]
