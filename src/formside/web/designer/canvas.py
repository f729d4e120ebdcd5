"""The form as the designer sees it: the real controls, inert, each in a frame that selects it; and their outline."""

from collections.abc import Sequence, Set
from functools import lru_cache, partial
from typing import Any, Self

from markupsafe import Markup
from msgspec import structs

from formside import i18n
from formside.forms.controls import AnyControl, Choice, Container, EditableInput, Input
from formside.forms.controls.choices import Dropdown
from formside.forms.controls.options import OptionIndex
from formside.forms.controls.static import Content
from formside.forms.design.definition import Definition, label_of
from formside.forms.property_schema import Expr, setting_fields
from formside.web.choice_view import ChoiceView
from formside.web.control_view import ControlView, load_macro
from formside.web.designer.chips import markdown_with_chips, marked_with_chips, with_chips
from formside.web.fragments import INSIDE, Fragment

_MOST_TICKS = 12  # shown of the options that come from elsewhere


class ControlTree:
    """Draws a form's controls, and keeps those that are as an earlier tree drew them."""

    def __init__(self, selected: str | None = None, flagged: Set[str] = frozenset()) -> None:
        self.selected = selected
        self.flagged = flagged  # the controls that have a problem
        self._languages = i18n.current_language(), i18n.locale_tag()
        self._drawn: dict[str, tuple[AnyControl, Fragment]] = {}
        self._is_drawn = False  # a tree on a closed tab is not, so what it took over may be for an older draft

    def take_over(self, earlier: Self, definition: Definition) -> None:
        if not earlier._is_drawn or self._languages != earlier._languages:
            return
        self._drawn = dict(earlier._drawn)
        marked = {*(self.flagged ^ earlier.flagged), *({self.selected} ^ {earlier.selected})}
        for name in marked | (self._drawn.keys() - definition.placed.keys()):
            placed = definition.placed.get(name or "")
            for each in (name, *(container.name for container in (placed.ancestors if placed else ()))):
                self._drawn.pop(each or "", None)

    def draw(self, frame: str, controls: Sequence[AnyControl]) -> Fragment:
        """Draw controls inside an element that has `INSIDE` in their place."""
        self._is_drawn = True
        return Fragment.parse(frame, self._draw_all(controls))

    def _draw_all(self, controls: Sequence[AnyControl]) -> list[Fragment]:
        fragments = []
        for control in controls:
            if not (drawn := self._drawn.get(control.name)) or drawn[0] is not control:
                drawn = self._drawn[control.name] = control, self._draw_with_children(control)
            fragments.append(drawn[1])
        return fragments

    def _draw_with_children(self, control: AnyControl) -> Fragment:
        if isinstance(control, Container):
            return self.draw(self._draw_control(structs.replace(control, controls=())).to_html(), control.controls)
        return self._draw_control(control)

    def _draw_control(self, control: AnyControl) -> Fragment:
        """Draw one control, with `INSIDE` for its children if it is a container."""
        raise NotImplementedError


class Canvas(ControlTree):
    def _draw_control(self, control: AnyControl) -> Fragment:
        return _draw_frame(control, control.name == self.selected, control.name in self.flagged, self._languages)


class Outline(ControlTree):
    def _draw_control(self, control: AnyControl) -> Fragment:
        return _draw_outline_item(control, control.name == self.selected, self._languages)


@lru_cache(maxsize=4096)
def _draw_outline_item(control: AnyControl, is_selected: bool, _languages: tuple[str, str]) -> Fragment:
    inside = INSIDE if isinstance(control, Container) else None
    return Fragment.parse(
        load_macro("designer/outline-item.html", "item")(control, label_of(control), inside, is_selected)
    )


@lru_cache(maxsize=8192)
def _draw_frame(control: AnyControl, is_selected: bool, is_flagged: bool, _languages: tuple[str, str]) -> Fragment:
    """Draw one control in its frame. It is cached by its settings, so that it is the same fragment after an undo.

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
    inside = INSIDE if isinstance(control, Container) else None
    return Fragment.parse(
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
