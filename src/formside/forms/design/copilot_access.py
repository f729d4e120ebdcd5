"""The controls that a chat may read and fill. A repeat counts as one control."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from formside.documents.store import find_ids
from formside.forms.controls import Chat, Input, ValueControl
from formside.forms.design.definition import Definition
from formside.i18n import _
from formside.problems import FieldError


def readable_controls(definition: Definition, chat: Chat | None = None) -> dict[str, ValueControl]:
    """List what a chat can read. Only a chat for reviewers reads their controls."""
    hidden = () if chat and chat.name in definition.office_controls else definition.office_controls
    return {name: control for name, control in definition.submitted_controls.items() if name not in hidden}


def fillable_controls(definition: Definition, chat: Chat | None = None) -> dict[str, ValueControl]:
    """List what a chat can fill in. A chat for reviewers only advises."""
    if chat and chat.name in definition.office_controls:
        return {}
    return {name: control for name, control in readable_controls(definition).items() if control.is_fillable}


def drop_blank_rows(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out the blank rows, which proposed ones replace."""
    return [row for row in rows if any(value is not None and value is not False for value in row.values())]


def find_row(row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> int | None:
    """Find the last of the rows that has all this one's values."""
    same = [at for at, each in enumerate(rows) if _has_values(each, row)]
    return same[-1] if same else None


def find_row_of_file(document: str | None, rows: Sequence[Mapping[str, Any]]) -> int | None:
    """Find the first of the rows that holds a document."""
    return next((at for at, row in enumerate(rows) if document and document in find_ids(row)), None)


def count_rows(row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> int:
    """Count the rows that have all this one's values."""
    return sum(_has_values(each, row) for each in rows)


def validate(definition: Definition) -> Iterator[FieldError]:
    for chat in definition.chats:
        for key, names, allowed in (("read", chat.read, readable_controls), ("fill", chat.fill, fillable_controls)):
            known = allowed(definition, chat) if names else {}
            for index, name in enumerate(names):
                if name not in known:
                    yield FieldError(
                        f"{definition.placed[chat.name].path}.{key}[{index}]", _explain_refusal(definition, chat, name)
                    )


def _has_values(row: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    return all(row.get(name) == value for name, value in values.items())


def _explain_refusal(definition: Definition, chat: Chat, name: str) -> str:
    placed = definition.placed.get(name)
    if chat.name in definition.office_controls and name in definition.submitted_controls:
        return _("A chat for reviewers cannot fill in “%(name)s”. Take it out of May fill in.", name=name)
    if name in definition.office_controls and chat.name not in definition.office_controls:
        return _("“%(name)s” is for reviewers, so a submitter’s chat cannot read it or fill it in.", name=name)
    if not (placed and isinstance(placed.control, Input)):
        return _("The form has no input “%(name)s”.", name=name)
    if placed.repeat:
        return _("“%(name)s” is in a repeat. Let the Copilot read or fill the whole repeat instead.", name=name)
    return _("The Copilot cannot fill “%(name)s” if it is calculated or holds a file.", name=name)
