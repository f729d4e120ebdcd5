"""Remembers the screen that was last drawn for each designer of a form, so that the next edit builds on it."""

from typing import Any, NamedTuple, Self

from formside.accounts.users import User
from formside.web.designer.canvas import Canvas, Outline
from formside.web.designer.draft import CheckedDraft
from formside.web.form_fields import FormFields
from formside.web.fragments import Drawing, RecentPages


class DrawnScreen(NamedTuple):
    checked: CheckedDraft | None
    canvas: Canvas
    outline: Outline
    drawing: Drawing

    @classmethod
    def from_context(cls, context: dict[str, Any]) -> Self:
        return cls(*(context[name] for name in cls._fields))

    def hand_over(self, context: dict[str, Any], fields: FormFields) -> None:
        """Let the next screen keep what still holds. If the page shows this one, it is sent only the rest."""
        context["canvas"].take_over(self.canvas, context["definition"])
        context["outline"].take_over(self.outline, context["definition"])
        if fields.get_text("drawing") == self.drawing.id:
            context["drawing"] = Drawing(self.drawing)


_recent = RecentPages[DrawnScreen]()


def find(user: User, key: str) -> DrawnScreen | None:
    return _recent.find((user.id, key))


def remember(user: User, key: str, context: dict[str, Any]) -> None:
    size = context["drawing"].size + 500 * len(context["definition"].outline)  # the definition is kept too
    _recent.remember((user.id, key), DrawnScreen.from_context(context), size)
