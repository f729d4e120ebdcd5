"""Draws a form that is being filled in."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from formside import markdown
from formside.documents.store import Document
from formside.expressions import Constant, ExpressionError, Template, as_text
from formside.forms.controls import AnyControl, Chat, Container, Input, Page, Repeat
from formside.forms.controls.static import Content
from formside.forms.runtime import Runtime
from formside.forms.settings import fields_of
from formside.forms.sheet import Cell, Row
from formside.shapes import Shape
from formside.web.views import View, field_id


class FillingView:
    def __init__(self, runtime: Runtime, documents: Mapping[str, Document], chat: dict[str, Any]) -> None:
        self.runtime = runtime
        self._sheet = runtime.sheet
        self._documents = documents
        self._extra = {"chat": chat}
        self.page = runtime.page

    @property
    def has_inputs(self) -> bool:
        return any(isinstance(placed.control, Input) for placed in self.runtime.definition.outline)

    def fields(self) -> Markup:
        return self._draw_all([each for each in self.runtime.definition.controls if not isinstance(each, Chat)], None)

    def chats(self) -> Markup:
        """Those at the top level stand beside the form, on every page."""
        return self._draw_all([each for each in self.runtime.definition.controls if isinstance(each, Chat)], None)

    def floating_chats(self) -> Markup:
        """Wherever they were put, they stay on every page."""
        return self._draw_cells(self._sheet.cell(chat.name) for chat in self.runtime.definition.chats if _floats(chat))

    def summary(self) -> list[dict[str, Any]]:
        cells = self.runtime.shown_faults() if self.runtime.filling.has_summary else []
        return [
            {
                "id": field_id(self.runtime.field(cell.placed.control.name, cell.row)),
                "label": self.text(cell.placed.control, "label", cell.row) or cell.placed.control.name,
                "row": cell.row and cell.row.number + 1,
                "page": cell.placed.page,
                "message": self._sheet.fault(cell),
            }
            for cell in cells
        ]

    def text(self, owner: Shape, attribute: str, row: Row | None = None) -> str:
        return as_text(self._resolved(owner, attribute, row))

    def markdown(self, owner: Shape, attribute: str, row: Row | None = None) -> Markup:
        """The designer's own text is Markdown. The values in it stay text."""
        tree = fields_of(type(owner))[attribute].tree(owner) or Constant(getattr(owner, attribute) or "")
        source = ""
        for part in tree.operands if isinstance(tree, Template) else [tree]:
            if isinstance(part, Constant):
                source += as_text(part.value)
            else:
                try:
                    source += markdown.escape(as_text(self._sheet.evaluate(part, row)))
                except ExpressionError:
                    continue
        return Markup(markdown.to_html(source))

    def _resolved(self, owner: Shape, attribute: str, row: Row | None) -> Any:
        try:
            return self._sheet.resolve(owner, attribute, row) if hasattr(owner, attribute) else None
        except ExpressionError:  # where it matters to a submission, the field shows the cause
            return None

    def _draw_all(self, controls: Sequence[AnyControl], row: Row | None) -> Markup:
        return self._draw_cells(self._sheet.cell(control.name, row) for control in controls if not _floats(control))

    def _draw_cells(self, cells: Iterable[Cell]) -> Markup:
        return Markup("".join(self._view(cell).draw() for cell in cells if cell.visible))

    def _view(self, cell: Cell) -> View:
        control, row, runtime = cell.placed.control, cell.row, self.runtime
        view = View(control, runtime.field(control.name, row), partial(self.text, control, row=row), extra=self._extra)
        if view.field in runtime.filling.left or cell.failed:
            view.error = self._sheet.fault(cell)
        if isinstance(control, Input):
            view.values, view.read_only = runtime.texts(cell), cell.read_only
            view.required = bool(self._resolved(control, "required", row))
            view.document = self._documents.get(view.value)
        elif isinstance(control, Repeat):
            rows = zip(runtime.filling.typed[control.name], self._sheet.rows(control.name), strict=False)
            view.rows = [(row_id, self._draw_all(control.controls, each)) for row_id, each in rows]
        elif isinstance(control, Container):
            view.inner = self._draw_all(control.controls, row)
            view.extra = {"is_elsewhere": isinstance(control, Page) and control is not self.page}
        elif isinstance(control, Content):
            view.inner = self.markdown(control, "text", row)
        elif isinstance(control, Chat):
            view.extra = self._extra | {"has_actions": runtime.definition.acts_on(control.name)}
        return view


def _floats(control: AnyControl) -> bool:
    return isinstance(control, Chat) and control.style.display == "floating"
