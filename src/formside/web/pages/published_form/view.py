"""Draws a form that is being filled in."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from formside import markdown
from formside.documents.store import Document
from formside.expressions import Constant, ExpressionError, Template, as_text
from formside.forms.controls import KINDS, AnyControl, Chat, Choice, Container, Input, Page, Repeat
from formside.forms.controls.static import Content
from formside.forms.property_schema import setting_fields
from formside.forms.runtime.evaluation import ControlState, EvaluatedForm, RepeatRow
from formside.forms.runtime.form_states import QUESTIONS_STEP
from formside.forms.runtime.interaction import FormRuntime
from formside.serialization import JsonStruct
from formside.web.choice_view import ChoiceViews
from formside.web.control_view import ControlView, field_id
from formside.web.pages.published_form.answer_summary import AnswerSummary, SummaryLine
from formside.web.pages.published_form.suggestions import FormSuggestions


class FormView:
    def __init__(
        self,
        runtime: FormRuntime,
        documents: Mapping[str, Document],
        chat: dict[str, Any],
        suggestions: FormSuggestions,
    ) -> None:
        self.runtime = runtime
        self.suggestions = suggestions
        self._evaluated = runtime.evaluated
        self._documents = documents
        self._extra = {"chat": chat}
        self._choices = ChoiceViews(runtime.evaluated)
        self.page = runtime.page

    @property
    def has_inputs(self) -> bool:
        return any(isinstance(placed.control, Input) for placed in self.runtime.definition.outline)

    @property
    def scripts(self) -> list[str]:
        """The scripts of its kinds of control. A preview has all, since its draft can change under it."""
        is_preview = self.runtime.form_state.version is None
        controls = KINDS.values() if is_preview else (type(each.control) for each in self.runtime.definition.outline)
        return sorted({each.script for each in controls if each.script})

    def fields(self) -> Markup:
        return self._draw_controls(
            [each for each in self.runtime.definition.controls if not isinstance(each, Chat)], None
        )

    def chats(self) -> Markup:
        """Draw the top-level chats, which stand beside the form on every page."""
        return self._draw_controls([each for each in self.runtime.definition.controls if isinstance(each, Chat)], None)

    def floating_chats(self) -> Markup:
        """Draw the floating chats, which stay on every page wherever they were put."""
        return self._draw_states(
            self._evaluated.control_state(chat.name) for chat in self.runtime.definition.chats if _is_floating(chat)
        )

    def summary(self) -> list[dict[str, Any]]:
        states = self.runtime.list_shown_errors() if self.runtime.form_state.has_summary else []
        return [
            {
                "id": field_id(self.runtime.field_name(state.placed.control.name, state.row)),
                "label": self.text(state.placed.control, "label", state.row) or state.placed.control.name,
                "row": state.row and state.row.number + 1,
                "page": state.placed.page or (QUESTIONS_STEP if self.runtime.is_checking else None),
                "message": self._evaluated.validate_control(state),
            }
            for state in states
        ]

    def list_answers(self) -> list[SummaryLine]:
        return AnswerSummary(self.runtime, self._documents, self.text).list_lines()

    def list_not_prefilled(self) -> list[str]:
        """List the labels of this step's questions that the link had a bad value for, until the user answers them."""
        runtime, here = self.runtime, self.page and self.page.name
        labels = (
            self.text(control, "label", state.row) or control.name
            for control, state in self._evaluated.visible_inputs()
            if control.name in runtime.form_state.not_prefilled
            and state.placed.page == here
            and not runtime.form_state.is_entered_by_user(runtime.field_name(control.name, state.row))
        )
        return [] if runtime.is_checking else list(dict.fromkeys(labels))

    def text(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> str:
        return as_text(self._resolve_or_none(owner, attribute, row))

    def markdown(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> Markup:
        return render_markdown(self._evaluated, owner, attribute, row)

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

    def _draw_controls(self, controls: Sequence[AnyControl], row: RepeatRow | None) -> Markup:
        return self._draw_states(
            self._evaluated.control_state(control.name, row) for control in controls if not _is_floating(control)
        )

    def _draw_states(self, states: Iterable[ControlState]) -> Markup:
        return Markup("".join(self._build_view(state).draw() for state in states if state.visible))

    def _build_view(self, state: ControlState) -> ControlView:
        control, row, runtime = state.placed.control, state.row, self.runtime
        view = ControlView(
            control, runtime.field_name(control.name, row), partial(self.text, control, row=row), extra=self._extra
        )
        view.suggestions_by_field = self.suggestions.by_field
        if view.field in runtime.form_state.left or state.failed:
            view.error = self._evaluated.validate_control(state)
        if isinstance(control, Input):
            view.values, view.read_only = runtime.shown_texts(state), state.read_only
            view.html = partial(self._draw_marked, control, row=row)
            if isinstance(control, Choice):
                view.choice = self._choices.build(control, state.row, view.values)
                if view.choice.awaits_text and not runtime.form_state.has_summary:
                    view.error = None
            view.required = bool(self._resolve_or_none(control, "required", row))
            held = control.list_document_ids(state.value)
            view.documents = [self._documents[each] for each in held if each in self._documents]
            view.is_empty = not state.malformed and (state.value is None or state.value is False)
            view.is_not_found = view.is_empty and view.field in self.suggestions.not_found
        elif isinstance(control, Repeat):
            rows = zip(runtime.form_state.typed[control.name], self._evaluated.rows(control.name), strict=False)
            view.rows = [(row_id, self._draw_controls(control.controls, each)) for row_id, each in rows]
        elif isinstance(control, Container):
            view.inner = self._draw_controls(control.controls, row)
            view.extra = {"is_elsewhere": isinstance(control, Page) and control is not self.page}
        elif isinstance(control, Content):
            view.inner = self.markdown(control, "text", row)
        elif isinstance(control, Chat):
            view.extra = self._extra | {"has_actions": runtime.definition.is_used_by_action(control.name)}
        return view


def render_markdown(
    evaluated: EvaluatedForm, owner: JsonStruct, attribute: str, row: RepeatRow | None = None
) -> Markup:
    """Render a setting as Markdown. The values that its expressions give stay plain text."""
    tree = setting_fields(type(owner))[attribute].parse_expression(owner) or Constant(getattr(owner, attribute) or "")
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


def _is_floating(control: AnyControl) -> bool:
    return isinstance(control, Chat) and control.style.display == "floating"
