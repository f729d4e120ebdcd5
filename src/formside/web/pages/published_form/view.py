"""A form that is being filled in, as its page's template sees it."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from formside.forms.controls import KINDS, Input
from formside.forms.runtime.form_states import QUESTIONS_STEP
from formside.web.control_view import field_id, load_macro
from formside.web.fragments import INSIDE, Fragment
from formside.web.pages.published_form.answer_summary import AnswerSummary, SummaryLine
from formside.web.pages.published_form.controls_view import ControlsView


class FormView(ControlsView):
    @property
    def has_inputs(self) -> bool:
        return any(isinstance(placed.control, Input) for placed in self.runtime.definition.outline)

    @property
    def scripts(self) -> list[str]:
        """The scripts of its kinds of control. A preview has all, since its draft can change under it."""
        is_preview = self.runtime.form_state.version is None
        controls = KINDS.values() if is_preview else (type(each.control) for each in self.runtime.definition.outline)
        return sorted({each.script for each in controls if each.script})

    def draw_fields(self) -> Fragment:
        controls = self.draw_controls(self.runtime.definition.fields)
        html = load_macro("published_form/controls.html", "controls")(INSIDE, self.runtime.is_checking)
        return Fragment.parse(html, [*controls, *self.draw_option_lists()])

    def chats(self) -> Markup:
        """Draw the top-level chats, which stand beside the form on every page."""
        placed = self.runtime.definition.placed
        return _join(
            self.draw_controls([chat for chat in self.runtime.definition.chats if not placed[chat.name].parent])
        )

    def floating_chats(self) -> Markup:
        """Draw the floating chats, which stay on every page wherever they were put."""
        return _join(self.draw_floating_chats())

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
        if runtime.is_checking or not runtime.form_state.not_prefilled:
            return []
        labels = (
            self.text(control, "label", state.row) or control.name
            for control, state in self._evaluated.visible_inputs()
            if control.name in runtime.form_state.not_prefilled
            and state.placed.page == here
            and not runtime.form_state.is_entered_by_user(runtime.field_name(control.name, state.row))
        )
        return list(dict.fromkeys(labels))


def _join(fragments: Iterable[Fragment]) -> Markup:
    return Markup("".join(each.to_html() for each in fragments))
