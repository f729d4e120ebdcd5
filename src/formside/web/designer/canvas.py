"""The form as the designer sees it: the real controls, inert, each in a frame that selects it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from markupsafe import Markup
from msgspec import structs

from formside import i18n
from formside.forms.controls import AnyControl, Choice, Container, EditableInput, Input
from formside.forms.controls.choices import Dropdown
from formside.forms.controls.options import OptionIndex
from formside.forms.controls.static import Content
from formside.forms.design.definition import label_of
from formside.forms.property_schema import Expr, setting_fields
from formside.web.choice_view import ChoiceView
from formside.web.control_view import ControlView, load_macro
from formside.web.designer.chips import markdown_with_chips, marked_with_chips, with_chips

_MOST_TICKS = 12  # shown of the options that come from elsewhere
_INSIDE = Markup("<!-- inside -->")


@dataclass
class Canvas:
    selected: str | None
    flagged: set[str]  # the controls that have a problem

    def draw(self, controls: Sequence[AnyControl]) -> Markup:
        return Markup("".join(map(self._draw_control, controls)))

    def _draw_control(self, control: AnyControl) -> str:
        language_and_locale = i18n.current_language(), i18n.locale_tag()
        state = control.name == self.selected, control.name in self.flagged, language_and_locale
        if isinstance(control, Container):
            return _draw_frame(structs.replace(control, controls=()), *state).replace(
                _INSIDE, self.draw(control.controls)
            )
        return _draw_frame(control, *state)


@lru_cache(maxsize=8192)
def _draw_frame(control: AnyControl, is_selected: bool, is_flagged: bool, _language_and_locale: tuple[str, str]) -> str:
    """Draw one control in its frame. It is cached, since an edit changes one control of hundreds.

    The last argument is only part of the cache's key.
    """
    view = ControlView(control, control.name, partial(_draw_setting, control), is_design=True)
    if isinstance(control, Input):
        view.html = partial(_draw_marked, control)
        view.required, view.read_only = control.required is True, control.is_calculated or control.read_only is True
    if isinstance(control, EditableInput) and not _is_dynamic(control, "default"):
        default: Any = control.default
        view.values = control.format_input(list(default) if isinstance(default, tuple) else default)
    if isinstance(control, Choice) and control.options_from and not isinstance(control, Dropdown):
        view.choice = ChoiceView(control, OptionIndex(control.index.options[:_MOST_TICKS]), view.values)
    if isinstance(control, Content):
        view.inner = markdown_with_chips(control.text)
    rules = {
        name: _draw_setting(control, name)
        for name in ("value", "default", "visible", "required")
        if _is_dynamic(control, name)
    }
    inside = _INSIDE if isinstance(control, Container) else None
    return str(
        load_macro("designer/frame.html", "frame")(view, label_of(control), inside, rules, is_selected, is_flagged)
    )


def _is_dynamic(control: AnyControl, attribute: str) -> bool:
    value = getattr(control, attribute, None)
    return isinstance(value, Expr) or (isinstance(value, str) and "{{" in value)


def _draw_marked(control: AnyControl, attribute: str) -> Markup:
    field = setting_fields(type(control))[attribute]
    return marked_with_chips(field.get_value(control), field.setting.marks or "links")


def _draw_setting(control: AnyControl, attribute: str) -> Markup:
    return with_chips(getattr(control, attribute, None))
