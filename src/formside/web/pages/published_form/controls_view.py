"""Draws the controls of a form that is being filled in, and keeps those that an event has not changed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from markupsafe import Markup

from formside import i18n, markdown
from formside.documents.store import Document
from formside.expressions import Constant, ExpressionError, Template, as_text
from formside.forms.controls import AnyControl, Chat, Choice, Container, Input, Page, Repeat
from formside.forms.controls.options import OptionIndex
from formside.forms.controls.static import Content
from formside.forms.property_schema import setting_fields
from formside.forms.runtime.control_state import ControlState, RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.runtime.interaction import FormRuntime
from formside.serialization import JsonStruct
from formside.web.choice_view import ChoiceView, draw_option_list
from formside.web.control_view import ControlView, field_id, load_macro
from formside.web.fragments import INSIDE, Fragment
from formside.web.pages.published_form.suggestions import FormSuggestions


class ControlsView:
    def __init__(
        self,
        runtime: FormRuntime,
        documents: Mapping[str, Document],
        chat: dict[str, Any],
        suggestions: FormSuggestions,
    ) -> None:
        self.runtime = runtime
        self.suggestions = suggestions
        self.page = runtime.page
        self._evaluated = runtime.evaluated
        self._documents = documents
        self._chat = chat
        self._languages = i18n.get_languages_in_use()
        self._fragments: dict[str, Fragment] = {}  # by field; a repeat's row is at REPEAT@ROW
        self._searched: dict[str, OptionIndex] = {}  # by field, the options of each dropdown that is searched

    def take_over(self, earlier: "ControlsView", posted: Iterable[str]) -> bool:
        """Keep what an earlier view drew, wherever that still holds. Gives False if none of it does.

        A `posted` field is always drawn again, since the page shows what was typed, which may not have been taken.
        """
        is_alike = (self._languages, self._chat) == (earlier._languages, earlier._chat)
        if not (is_alike and self._evaluated.can_follow(earlier._evaluated)):
            return False
        self._fragments, self._searched = dict(earlier._fragments), dict(earlier._searched)
        for field in {*posted, *self._list_outdated(earlier)}:
            self._searched.pop(field, None)
            for each in (field, *self._list_containers(field)):
                self._fragments.pop(each, None)
        return True

    def text(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> str:
        return as_text(self._resolve_or_none(owner, attribute, row))

    def markdown(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> Markup:
        return render_markdown(self._evaluated, owner, attribute, row)

    def draw_controls(self, controls: Sequence[AnyControl], row: RepeatRow | None = None) -> list[Fragment]:
        """Draw those that are visible, apart from the floating chats."""
        kept, in_row = self._fragments, self.runtime.field_name("", row)
        drawn = (kept.get(each.name + in_row) or self._draw_in_place(each, row) for each in controls)
        return list(filter(None, drawn))

    def draw_floating_chats(self) -> list[Fragment]:
        states = (
            self._evaluated.control_state(chat.name) for chat in self.runtime.definition.chats if chat.is_floating
        )
        return [self._draw_control(state) for state in states if state.visible]

    def draw_option_lists(self) -> list[Fragment]:
        """Draw the options of the dropdowns that are searched, each list once. Call it after the controls."""
        lists = {each.id: each for each in map(draw_option_list, set(self._searched.values()))}
        return [lists[key] for key in sorted(lists)]

    def _list_outdated(self, earlier: "ControlsView") -> Iterator[str]:
        runtime, state, state_before = self.runtime, self.runtime.form_state, earlier.runtime.form_state
        yield from runtime.list_changed_fields(earlier.runtime)
        for view in (earlier, self):
            yield from (*view.suggestions.by_field, *view.suggestions.not_found)
            if view.page and self.page is not earlier.page:
                yield view.page.name
        for name in runtime.definition.repeats:
            if state.typed[name] != state_before.typed[name]:  # a row shows its number, and whether it can go
                yield from (f"{name}@{row_id}" for row_id in {*state.typed[name], *state_before.typed[name]})
        if state.has_summary != state_before.has_summary:
            yield from state.left
        if self._documents != earlier._documents:
            holders = self._evaluated.visible_document_inputs()
            yield from (runtime.field_name(control.name, each.row) for control, each in holders)

    def _list_containers(self, field: str) -> Iterator[str]:
        """List the fields of the rows and the containers around a field."""
        name, _at, row_id = field.partition("@")
        placed = self.runtime.definition.placed.get(name)
        yield name  # around a row, its repeat
        for container in placed.ancestors if placed else ():
            yield from (container.name, f"{container.name}@{row_id}")

    def _draw_in_place(self, control: AnyControl, row: RepeatRow | None) -> Fragment | None:
        state = self._evaluated.control_state(control.name, row)
        if not state.visible or (isinstance(control, Chat) and control.is_floating):
            return None
        drawn = self._fragments[self.runtime.field_name(control.name, row)] = self._draw_control(state)
        return drawn

    def _draw_control(self, state: ControlState) -> Fragment:
        control, row, runtime = state.placed.control, state.row, self.runtime
        view = ControlView(control, runtime.field_name(control.name, row), partial(self.text, control, row=row))
        view.suggestions_by_field, children = self.suggestions.by_field, None
        if view.field in runtime.form_state.left or state.failed:
            view.error = self._evaluated.validate_control(state)
        if isinstance(control, Input):
            self._describe_input(view, control, state)
        elif isinstance(control, Repeat):
            view.inner, view.row_count = INSIDE, len(state.given_rows)
            rows = enumerate(runtime.form_state.typed[control.name][: view.row_count])
            kept = self._fragments
            children = [kept.get(f"{view.field}@{each}") or self._draw_row(view, control, n, each) for n, each in rows]
        elif isinstance(control, Container):
            view.inner, children = INSIDE, self.draw_controls(control.controls, row)
            view.extra = {"is_elsewhere": isinstance(control, Page) and control is not self.page}
        elif isinstance(control, Content):
            view.inner = self.markdown(control, "text", row)
        elif isinstance(control, Chat):
            view.extra = {"chat": self._chat, "has_actions": runtime.definition.is_used_by_action(control.name)}
        return Fragment.parse(view.draw(), children, wrapper_id=f"{field_id(view.field)}-box")

    def _draw_row(self, view: ControlView, repeat: Repeat, number: int, row_id: str) -> Fragment:
        html = load_macro("controls/repeat.html", "row")(view, row_id, number + 1)
        cells = self.draw_controls(repeat.controls, RepeatRow(repeat.name, number))
        drawn = self._fragments[f"{repeat.name}@{row_id}"] = Fragment.parse(html, cells)
        return drawn

    def _describe_input(self, view: ControlView, control: Input, state: ControlState) -> None:
        view.values, view.read_only = self.runtime.shown_texts(state), state.read_only
        view.html = partial(self._draw_marked, control, row=state.row)
        if isinstance(control, Choice):
            view.choice = ChoiceView.build(self._evaluated, control, state.row, view.values)
            if view.choice.list_id:
                self._searched[view.field] = view.choice.offered
            if view.choice.awaits_text and not self.runtime.form_state.has_summary:
                view.error = None
        view.required = bool(self._resolve_or_none(control, "required", state.row))
        held = control.list_document_ids(state.value)
        view.documents = [self._documents[each] for each in held if each in self._documents]
        view.is_empty = not (state.malformed or state.has_value)
        view.is_not_found = view.is_empty and view.field in self.suggestions.not_found

    def _draw_marked(self, owner: JsonStruct, attribute: str, row: RepeatRow | None) -> Markup:
        try:
            return Markup(self._evaluated.resolve_marked(owner, attribute, row).to_html())
        except ExpressionError:
            return Markup()

    def _resolve_or_none(self, owner: JsonStruct, attribute: str, row: RepeatRow | None) -> Any:
        try:
            return self._evaluated.resolve(owner, attribute, row) if hasattr(owner, attribute) else None
        except ExpressionError:  # where it matters to a submission, the field shows the cause
            return None


def render_markdown(
    evaluated: EvaluatedForm, owner: JsonStruct, attribute: str, row: RepeatRow | None = None
) -> Markup:
    """Render a setting as Markdown. The values that its expressions give stay plain text."""
    if not (tree := setting_fields(type(owner))[attribute].parse_expression(owner)):
        return _render_fixed_markdown(getattr(owner, attribute) or "")
    source = ""
    for part in tree.operands if isinstance(tree, Template) else [tree]:
        if isinstance(part, Constant):
            source += as_text(part.value)
        else:
            try:
                source += markdown.escape(as_text(evaluated.evaluate(part, row)))
            except ExpressionError:
                continue
    return Markup(markdown.to_html(source))


@lru_cache(maxsize=1024)
def _render_fixed_markdown(source: str) -> Markup:
    return Markup(markdown.to_html(source))
