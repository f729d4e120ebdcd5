"""A control as its template sees it. The published form and the designer's canvas draw the same templates."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from markupsafe import Markup

from formside.documents.store import Document
from formside.forms.controls import AnyControl, Choice
from formside.web.choice_view import ChoiceView
from formside.web.rendering import templates

_NOTHING = Markup()


@dataclasses.dataclass(slots=True)
class ControlView:
    control: AnyControl
    field: str  # unique in the page
    text: Callable[[str], str]  # of one of the control's settings, by attribute
    is_design: bool = False
    values: Sequence[str] = ()
    required: bool = False
    read_only: bool = False
    error: str | None = None
    inner: Markup = _NOTHING  # a container's controls, or a content's text
    row_count: int = 0  # a repeat's
    documents: Sequence[Document] = ()  # those that its value holds
    is_empty: bool = True
    is_not_found: bool = False  # in the files from which the form was filled in
    suggestions_by_field: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)  # of the whole form
    html: Callable[[str], Markup] | None = None  # of a setting that can hold Markdown
    choice: ChoiceView | None = None
    extra: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def id(self) -> str:
        return field_id(self.field)

    @property
    def name(self) -> str:
        return f"typed.{self.field}"

    @property
    def value(self) -> str:
        return self.values[-1] if self.values else ""

    @property
    def suggestions(self) -> Sequence[Any]:
        return self.suggestions_by_field.get(self.field, ())

    def marked(self, attribute: str) -> str:
        """Give a label or a help text with its links."""
        return (self.html or self.text)(attribute)

    @property
    def options(self) -> ChoiceView:
        """What a dropdown, a radio or a checklist offers. Where no form is being filled in, that is all it has."""
        assert isinstance(self.control, Choice)
        return self.choice or ChoiceView(self.control, self.control.index, self.values)

    def draw(self) -> Markup:
        return load_macro(f"controls/{self.control.kind}.html", "draw")(self)


def field_id(name: str) -> str:
    return f"field-{name.replace('@', '-')}"


@cache
def load_macro(template: str, name: str) -> Callable[..., Markup]:
    """Load a template's macro. Calling it costs a fraction of an include, which counts at hundreds of controls."""
    found: Callable[..., Markup] = getattr(templates.get_template(template).module, name)
    return found
