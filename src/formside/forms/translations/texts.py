"""Finds and replaces the texts that a form's users read. Each `Setting` says whether it is one."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import structs

from formside.forms.caching import cache_in_argument
from formside.forms.controls import Container, Control, EditableInput
from formside.forms.controls.options import Option
from formside.forms.design.definition import Definition, SettingOwner, label_of
from formside.forms.property_schema import SettingField, setting_fields
from formside.serialization import JsonStruct


class DesignedText(NamedTuple):
    """A text, and the setting that holds it."""

    text: str
    owner: SettingOwner
    field: SettingField


def list_texts(definition: Definition) -> Iterator[DesignedText]:
    """List the texts in reading order. One that is used twice is listed twice."""
    for owner in list_owners(definition).values():
        for field, texts in read_all_texts(owner):
            yield from (DesignedText(text, owner, field) for text in texts)


@cache_in_argument
def list_owners(definition: Definition) -> dict[str, SettingOwner]:
    """List all that has texts, each by a key that outlasts an edit of them. Reviewers' controls are not translated."""
    controls = (each.control for each in definition.outline if each.control.name not in definition.office_controls)
    return {
        "form": definition,
        **{definition.value_ids.get(name := f"controls.{each.name}", name): each for each in controls},
        **{f"review[{index}]": step for index, step in enumerate(definition.review)},
        **{f"notifications[{index}]": each for index, each in enumerate(definition.notifications)},
    }


@cache
def list_translated_fields(owner: type[JsonStruct]) -> tuple[SettingField, ...]:
    fields = setting_fields(owner).values()
    return tuple(each for each in fields if each.setting.translated or each.setting.widget == "options")


@cache_in_argument
def read_all_texts(owner: SettingOwner) -> list[tuple[SettingField, list[str]]]:
    """List each translated setting that has any text, with its texts."""
    return [(field, texts) for field in list_translated_fields(type(owner)) if (texts := read_texts(owner, field))]


def read_texts(owner: object, field: SettingField) -> list[str]:
    value = field.get_value(owner)
    items = value if isinstance(value, tuple) else (value,)
    texts = (
        text for each in items for text in ((each.label, each.description) if isinstance(each, Option) else [each])
    )
    return [text for text in texts if isinstance(text, str) and text.strip()]


def replace_texts(definition: Definition, replace: Callable[[DesignedText], str]) -> Definition:
    """Give the definition with other texts. Every value that it can store stays the same."""

    def rewrite(owner: SettingOwner) -> Any:
        if isinstance(owner, Control) and owner.name in definition.office_controls:
            return owner
        changed: Any = owner
        for field in list_translated_fields(type(owner)):
            if (new := rewrite_value(value := field.get_value(owner), owner, field)) != value:
                changed = field.with_value(changed, new)
        if isinstance(owner, EditableInput) and changed.label != owner.label:
            # A document may be in the design's language, so the finder looks for that label too.
            changed = structs.replace(changed, other_names=(label_of(owner), *owner.other_names))
        if isinstance(owner, Container | Definition):
            changed = structs.replace(changed, controls=tuple(map(rewrite, owner.controls)))
        return changed

    def rewrite_value(value: object, owner: SettingOwner, field: SettingField) -> object:
        def rewrite_text(text: str) -> str:
            return replace(DesignedText(text, owner, field)) if text.strip() else text

        match value:
            case tuple():
                return tuple(rewrite_value(each, owner, field) for each in value)
            case Option(label=label, description=description):
                return structs.replace(value, label=rewrite_text(label), description=rewrite_text(description))
            case str() if field.setting.widget == "options":
                return value if (label := rewrite_text(value)) == value else Option(value, label)
            case str():
                return rewrite_text(value)
        return value

    review, notifications = (tuple(map(rewrite, each)) for each in (definition.review, definition.notifications))
    translated: Definition = rewrite(definition)
    return structs.replace(translated, review=review, notifications=notifications)
