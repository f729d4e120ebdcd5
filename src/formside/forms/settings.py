"""A setting is a field annotated with `Setting`.

That one annotation gives the property panel its widget, tells the check what type an expression there must have, and
lets a rename find it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin

import msgspec
from msgspec import Meta

from formside import expressions
from formside.expressions import Node, Type
from formside.i18n import N_
from formside.shapes import Shape


class Expr(Shape, frozen=True):
    expr: str


Name = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$(?!\n)",
        description=N_("Use up to 64 letters, digits or underscores, starting with a letter."),
    ),
]
ShortText: TypeAlias = Annotated[str, Meta(max_length=2500)] | Expr
LongText: TypeAlias = Annotated[str, Meta(max_length=100_000)] | Expr

Widget = Literal["line", "paragraph", "switch", "number", "date", "choice", "lines", "keys", "condition", "expression"]


@dataclass(frozen=True, eq=False)
class Setting:
    label: str
    widget: Widget = "line"
    # What an expression here must give: "own" is the type of the control's value, and None takes no expression.
    gives: Type | Literal["own"] | None = None
    template: bool = False  # typed-in text may hold {{ expressions }}
    help: str = ""
    placeholder: str = ""
    tab: Literal["settings", "rules"] = "settings"
    choices: Mapping[str, str] = field(default_factory=dict)
    switch: str = ""  # the label of a switch that turns this text on and off
    starts_as: str = ""  # the text when it is switched on
    applies: Callable[[Any], bool] = lambda _owner: True


def text(label: str, widget: Widget = "line", **options: Any) -> Setting:
    return Setting(label, widget, "string", template=True, **options)


def condition(label: str, **options: Any) -> Setting:
    return Setting(label, "condition", "boolean", **{"tab": "rules", **options})


@dataclass(frozen=True)
class Field:
    attribute: str
    key: str  # its name in JSON
    default: Any
    setting: Setting

    def tree(self, owner: object) -> Node | None:
        """The expression in this setting of `owner`, or None where it is a fixed value."""
        value = getattr(owner, self.attribute)
        if isinstance(value, Expr):
            return expressions.parse(value.expr)
        if self.setting.template and isinstance(value, str) and "{{" in value:
            return expressions.parse_template(value)
        return None


@cache
def fields_of(owner: type[Shape]) -> Mapping[str, Field]:
    return {
        each.name: Field(each.name, each.encode_name, each.default, note)
        for each in msgspec.structs.fields(owner)
        if get_origin(each.type) is Annotated
        for note in get_args(each.type)
        if isinstance(note, Setting)
    }


@cache
def dynamic_fields_of(owner: type[Shape]) -> tuple[Field, ...]:
    return tuple(each for each in fields_of(owner).values() if each.setting.gives)


def field_at(owner: Shape, key: str) -> Field | None:
    return next((each for each in fields_of(type(owner)).values() if each.key == key), None)
