"""Describes the settings of controls: a setting is a field annotated with `Setting`.

That one annotation gives the property panel its widget, tells validation what type an expression there must have, and
lets a rename find it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, cast, get_args, get_origin

from msgspec import NODEFAULT, Meta, structs

from formside import expressions, serialization
from formside.expressions import Node, Type
from formside.forms.marked_text import Marks
from formside.serialization import JsonStruct

S = TypeVar("S", bound=JsonStruct)


class Expr(JsonStruct, frozen=True):
    expr: str


ShortText: TypeAlias = Annotated[str, Meta(max_length=2500)] | Expr
LongText: TypeAlias = Annotated[str, Meta(max_length=100_000)] | Expr

Widget = Literal[
    "line",
    "paragraph",
    "switch",
    "yesNo",  # or neither, which a switch cannot say
    "number",
    "date",
    "time",
    "datetime-local",
    "choice",
    "lines",
    "options",
    "keys",
    "condition",
    "expression",
    "document",
    "documents",
    "part",
    "colour",
    "logo",
    "servers",
    "entries",
]
WIDGET_BY_TYPE: dict[object, Widget] = {"string": "line", "number": "number", "date": "date", "boolean": "switch"}
OPTIONAL_WIDGET_BY_TYPE: dict[object, Widget] = WIDGET_BY_TYPE | {"boolean": "yesNo"}  # where it may be left empty


@dataclass(frozen=True, eq=False)
class Setting:
    label: str
    widget: Widget = "line"
    # What an expression here must give: "own" is the type of the control's value, and None takes no expression.
    gives: Type | Literal["own"] | None = None
    template: bool = False  # typed-in text may hold {{ expressions }}
    translated: bool = False  # a form's users read it, so it is among its translations. Options always are
    marks: Marks | None = None  # how much Markdown its text takes. Resolving it gives the plain words
    help: str = ""
    placeholder: str = ""
    tab: Literal["settings", "style", "rules", "review"] = "settings"
    choices: Mapping[str, str] = field(default_factory=dict)
    switch: str = ""  # the label of a switch that turns this text on and off
    starts_as: str = ""  # the text when it is switched on
    keeps: bool = False  # it stays stored, out of sight, while it does not apply
    part: type[JsonStruct] | None = None  # the Struct that it holds, whose settings count as the owner's
    applies: Callable[[Any], bool] = lambda _owner: True


def text_setting(label: str, widget: Widget = "line", **options: Any) -> Setting:
    return Setting(label, widget, "string", template=True, **{"translated": True, **options})


def condition_setting(label: str, **options: Any) -> Setting:
    return Setting(label, "condition", "boolean", **{"tab": "rules", **options})


@dataclass(frozen=True)
class SettingField:
    """A setting of an owner. One in a part has a dotted attribute and key, such as `source.document`."""

    attribute: str
    key: str  # its name in JSON
    default: Any
    setting: Setting

    def get_value(self, owner: object) -> Any:
        part, _dot, name = self.attribute.rpartition(".")
        return getattr(getattr(owner, part) if part else owner, name, self.default)

    def with_value(self, owner: S, value: object) -> S:
        part, _dot, name = self.attribute.rpartition(".")
        if not part:
            return structs.replace(owner, **{name: value})
        holder = getattr(owner, part)
        return structs.replace(owner, **{part: holder and structs.replace(holder, **{name: value})})

    def applies(self, owner: object) -> bool:
        part = self.attribute.rpartition(".")[0]
        holder = getattr(owner, part) if part else owner
        return holder is not None and self.setting.applies(holder)

    def parse_expression(self, owner: object) -> Node | None:
        """Parse the expression in this setting of `owner`, or give None where it is a fixed value."""
        value = self.get_value(owner)
        if isinstance(value, Expr):
            return expressions.parse(value.expr)
        if self.setting.template and isinstance(value, str) and "{{" in value:
            return expressions.parse_template(value)
        return None


@dataclass(frozen=True)
class KeyedField(SettingField):
    """An entry of one of the owner's dictionaries, which is validated, renamed and edited like any setting."""

    steps: tuple[str | int, ...]  # attributes, positions and keys

    def get_value(self, owner: Any) -> Any:
        for step in self.steps:
            owner = getattr(owner, str(step)) if isinstance(owner, JsonStruct) else _get_entry(owner, step)
        match owner:
            case {"expr": str(source)} if len(owner) == 1:
                return Expr(source)
        return owner

    def with_value(self, owner: S, value: object) -> S:
        """Give a copy of `owner` with this entry set. Where the default is None, None removes the entry."""
        return cast(
            "S", _replace_at(owner, self.steps, serialization.to_plain(value), keep_empty=self.default is not None)
        )

    def applies(self, owner: object) -> bool:
        return True


def any_value_setting(label: str) -> Setting:
    return Setting(label, gives="any", template=True)


def _get_entry(holder: Any, step: str | int) -> Any:
    return holder.get(step) if isinstance(holder, dict) else holder[step]


def _replace_at(holder: Any, steps: tuple[Any, ...], value: object, *, keep_empty: bool) -> Any:
    step, *rest = steps
    if rest:
        inner = getattr(holder, step) if isinstance(holder, JsonStruct) else holder[step]
        value = _replace_at(inner, tuple(rest), value, keep_empty=keep_empty)
    if isinstance(holder, JsonStruct):
        return structs.replace(holder, **{step: value})
    if isinstance(holder, tuple):
        return (*holder[:step], value, *holder[step + 1 :])
    return {
        key: each for key, each in (holder | {step: value}).items() if keep_empty or key != step or each is not None
    }


@cache
def setting_fields(owner: type[JsonStruct]) -> Mapping[str, SettingField]:
    found = {}
    for each in structs.fields(owner):
        notes = get_args(each.type) if get_origin(each.type) is Annotated else ()
        if setting := next((note for note in notes if isinstance(note, Setting)), None):
            found[each.name] = SettingField(each.name, each.encode_name, _get_default(each), setting)
            for inner in setting_fields(setting.part).values() if setting.part else ():
                attribute = f"{each.name}.{inner.attribute}"
                found[attribute] = SettingField(
                    attribute, f"{each.encode_name}.{inner.key}", inner.default, inner.setting
                )
    return found


def _get_default(field: structs.FieldInfo) -> Any:
    return field.default if field.default_factory is NODEFAULT else field.default_factory()


@cache
def dynamic_fields_of(owner: type[JsonStruct]) -> tuple[SettingField, ...]:
    return tuple(each for each in setting_fields(owner).values() if each.setting.gives)


def dynamic_fields(owner: JsonStruct) -> tuple[SettingField, ...]:
    """List the settings that can hold an expression: those of the owner's kind, and its `own_fields`."""
    return dynamic_fields_of(type(owner)) + getattr(owner, "own_fields", ())


def find_field(owner: JsonStruct, key: str) -> SettingField | None:
    every = (*setting_fields(type(owner)).values(), *getattr(owner, "own_fields", ()))
    found = next((each for each in every if each.key == key), None)
    return found or (owner.keyed_field(key) if hasattr(owner, "keyed_field") else None)
