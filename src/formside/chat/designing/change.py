"""A change that the Copilot proposes for a draft. It is kept as edits, and made on whatever the draft is by then."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from formside.forms.design import copilot_edits, validation
from formside.forms.design.copilot_edits import CopilotEdit
from formside.forms.design.definition import Definition
from formside.forms.design.reserved_settings import find_reserved_changes
from formside.forms.globals import Global
from formside.forms.published_names import PublishedNames
from formside.forms.translations.editing import follow_edits
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors

DESIGNER = "(designer)"  # stands for the chat control of such a conversation. No control can have this name

ChangeState = Literal["waiting", "accepted", "rejected"]

_OWNER_PATH = re.compile(r"(\.?controls\[\d+\])+|(?P<list>variables|review)\[(?P<index>\d+)\]")


class DesignChange(Struct, frozen=True):
    id: str  # a new one whenever edits are added
    run: str  # that added the last
    draft_etag: str  # of the draft that the Copilot last saw
    edits: tuple[CopilotEdit, ...]
    state: ChangeState = "waiting"


def apply_edits(
    draft: Definition, edits: Iterable[CopilotEdit], globals_: Mapping[str, Global], published: PublishedNames
) -> Definition:
    """Give the edited draft. Raises `Invalid` if an edit fails, adds an error, or does what only a person may."""
    edited = copilot_edits.apply_all(draft, edits)
    if errors := validation.validate_definition(edited, globals_):
        added = validation.list_added_errors(validation.validate_definition(draft, globals_), errors)
        raise_if_errors(put_name_in_path(edited, error) for error in added)
    reused = (edited.placed.keys() - draft.placed.keys()) & published.controls
    reused |= (edited.variable.keys() - draft.variable.keys()) & published.variables
    message = _("A published version has used this name. Choose another.")
    raise_if_errors([*find_reserved_changes(draft, edited), *(FieldError(name, message) for name in sorted(reused))])
    return follow_edits(draft, edited)


def put_name_in_path(definition: Definition, error: FieldError) -> FieldError:
    """Begin an error's path with a name, such as `flight.visible`, in place of a position."""
    if not (found := _OWNER_PATH.match(error.path)):
        return error
    if found["list"]:
        name = getattr(definition, found["list"])[int(found["index"])].name
    else:
        name = next(each.control.name for each in definition.outline if each.path == found[0])
    return FieldError(name + error.path[found.end() :], error.message)
