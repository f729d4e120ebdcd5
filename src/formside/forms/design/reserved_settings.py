"""What only a person may change in a form. It compares two definitions, so it holds whatever the edits were."""

from collections.abc import Iterator

from msgspec import structs

from formside.documents.store import find_ids
from formside.expressions import Reference
from formside.forms.controls import AnyControl, Chat, Choice, Container, Input
from formside.forms.controls.static import Button
from formside.forms.design import edits
from formside.forms.design.definition import Action, Definition, ExpressionUse
from formside.forms.design.notifications import Notification
from formside.i18n import _
from formside.problems import FieldError

RESERVED_KINDS = (Chat, Button)  # a chat holds providers, tools and collections, and a button starts actions
OPEN_FORM_SETTINGS = ("title", "description", "confirmation")

# Every other part of a definition is reserved, also one that is added later.
_OPEN_PARTS = {*OPEN_FORM_SETTINGS, "controls", "variables", "review", "ids"}
# What cannot put a value into a control.
_HARMLESS = {"label", "help", "more_help", "more_help_title", "placeholder", "required", "visible", "controls"}
# A chat's settings that are only words.
_CHAT_TEXTS = {"header", "instructions", "response_profile", "welcome", "input_help", "visible"}


def find_reserved_changes(before: Definition, after: Definition) -> Iterator[FieldError]:
    """Find the differences that the Copilot may not make. Each error's path is the name of what differs."""
    gone = {tuple(each.split(".")) for each in before.value_ids.keys() - after.value_ids.keys()}
    gone |= {("controls", name) for name in before.placed.keys() - after.placed.keys()}
    expected = edits.strike_out(before, gone)  # as deleting these does

    for field in structs.fields(Definition):
        if field.name not in _OPEN_PARTS and getattr(expected, field.name) != getattr(after, field.name):
            yield FieldError(field.encode_name, _("Only a person can change this."))
    old_groups, new_groups = ({each.name: each.groups for each in side.review} for side in (before, after))
    for name in old_groups | new_groups:
        if old_groups.get(name, ()) != new_groups.get(name, ()):
            yield FieldError(name, _("Only a person can choose a step’s groups, or delete a step that has some."))
    for name in expected.placed | after.placed:
        if reason := _explain_reserved(expected, after, name):
            yield FieldError(name, reason)
    for name, variable in after.variable.items():
        if name in before.variable and before.variable[name].personal and not variable.personal:
            yield FieldError(name, _("Only a person can switch off Personal data."))
    for reference in sorted(_list_deciding_values(before)):
        if _list_value_settings(before, reference) != _list_value_settings(after, reference):
            message = _("Recipients, a case or a chat’s settings depend on this value, so only a person can change it.")
            yield FieldError(reference[1], message)
    if find_ids(after) - find_ids(before):
        yield FieldError("", _("Only a person can choose a document."))


def _explain_reserved(before: Definition, after: Definition, name: str) -> str | None:
    old, new = before.find(name), after.find(name)
    was_for_reviewers, is_for_reviewers = name in before.office_controls, name in after.office_controls
    is_reserved = isinstance(old, RESERVED_KINDS) or isinstance(new, RESERVED_KINDS)
    if is_reserved and (old, was_for_reviewers) != (new, is_for_reviewers):
        return _("Only a person can add, change or delete a chat or a button.")
    if not new:
        return None
    if _get_collection_settings(old) != _get_collection_settings(new):
        return _("Only a person can choose a collection.")
    if was_for_reviewers and not is_for_reviewers:
        return _("Only a person can show a reviewers’ control to the submitter.")
    if isinstance(old, Input) and old.personal and not getattr(new, "personal", False):
        return _("Only a person can switch off Personal data.")
    return None


def _get_collection_settings(control: AnyControl | None) -> object:
    if isinstance(control, Choice) and control.options_from and control.options_from.kind == "collection":
        return control.options_from, control.depends_on
    return None


def _list_deciding_values(definition: Definition) -> set[Reference]:
    """List the controls and variables that a recipient, a case or a chat's setting is worked out from."""

    def is_deciding(use: ExpressionUse) -> bool:
        match use.owner:
            case Notification():
                return use.field.attribute == "to"
            case Chat():
                return use.field.attribute not in _CHAT_TEXTS
            case Action():
                return use.field.attribute == "value" and use.owner.target_reference in found
        return use.field.attribute in ("value", "default") and ("controls", use.decides) in found

    found: set[Reference] = set()
    if definition.case and definition.case.updates:
        found.add(("controls", definition.case.updates))
    while more := {each[:2] for use in definition.uses if is_deciding(use) for each in use.reads} - found:
        found |= more
        containers = (definition.find(name) for space, name in more if space == "controls")
        found |= {("controls", each.name) for it in containers if isinstance(it, Container) for each in it.descendants}
    return found


def _list_value_settings(definition: Definition, reference: Reference) -> object:
    match reference:
        case ("variables", name):
            return definition.variable.get(name)
        case ("controls", name) if isinstance(control := definition.find(name), Input):
            return control.kind, {key: value for key, value in structs.asdict(control).items() if key not in _HARMLESS}
    return None
