"""What "Check your answers" lists: each answer as it would be submitted, under its page and its sections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from formside.documents.store import Document
from formside.forms.controls import AnyControl, Container, Input, Page, Repeat
from formside.forms.runtime.control_state import ControlState, RepeatRow
from formside.forms.runtime.form_states import QUESTIONS_STEP
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _
from formside.web.control_view import field_id


class SummaryLine(NamedTuple):
    """An answer, or a heading with the lines under it."""

    label: str
    id: str = ""  # of the field in which it is changed
    step: str | None = None  # on which it can be changed
    text: str = ""
    documents: Sequence[Document] = ()
    error: str | None = None
    lines: Sequence["SummaryLine"] | None = None
    is_row: bool = False


class AnswerSummary:
    def __init__(
        self,
        runtime: FormRuntime,
        documents: Mapping[str, Document],
        text: Callable[[AnyControl, str, RepeatRow | None], str],
    ) -> None:
        self._runtime = runtime
        self._documents = documents
        self._text = text

    def list_lines(self) -> list[SummaryLine]:
        return list(self._summarize(self._runtime.definition.controls, None))

    def _summarize(self, controls: Sequence[AnyControl], row: RepeatRow | None) -> Iterator[SummaryLine]:
        for control in controls:
            if not (state := self._runtime.evaluated.control_state(control.name, row)).visible:
                continue
            label = self._text(control, "label", row)
            if isinstance(control, Input):
                held = (self._documents.get(each) for each in control.list_document_ids(state.value))
                line = self._start_line(state, label)
                yield line._replace(text=control.display(state.value), documents=list(filter(None, held)))
            elif isinstance(control, Repeat):
                yield self._start_line(state, label)._replace(lines=self._summarize_rows(control) or None)
            elif isinstance(control, Container) and (lines := list(self._summarize(control.controls, row))):
                yield from [SummaryLine(label, lines=lines)] if label or isinstance(control, Page) else lines

    def _summarize_rows(self, repeat: Repeat) -> list[SummaryLine]:
        return [
            SummaryLine(_("Row %(number)d", number=at), lines=list(self._summarize(repeat.controls, row)), is_row=True)
            for at, row in enumerate(self._runtime.evaluated.filled_rows(repeat.name), 1)
        ]

    def _start_line(self, state: ControlState, label: str) -> SummaryLine:
        name = state.placed.control.name
        return SummaryLine(
            label or name,
            id=field_id(self._runtime.field_name(name, state.row)),
            step=(state.placed.page or QUESTIONS_STEP) if state.is_editable else None,
            error=self._runtime.evaluated.validate_control(state),
        )
