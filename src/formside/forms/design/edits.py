"""The designer's edits. Each is a pure function from a definition to a definition."""

import re
import secrets
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count
from string import digits
from typing import NamedTuple, TypeVar

from msgspec import UNSET, structs

from formside import expressions, serialization
from formside.expressions import Reference
from formside.forms.controls import KINDS, AnyControl, Chat, Container, Page, ValueControl
from formside.forms.design.definition import Action, Definition, Variable, label_of, walk
from formside.forms.design.notifications import MAX_NOTIFICATIONS, Notification
from formside.forms.design.review_steps import MAX_STEPS, ReviewStep
from formside.forms.design.saved_checks import MAX_CHECKS, MAX_EXPECTATIONS, Check, Expectation
from formside.forms.design.validation import validate_placement
from formside.forms.marked_text import remove_links
from formside.forms.property_schema import Expr, dynamic_fields, setting_fields
from formside.forms.translations.editing import follow_rename
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound
from formside.serialization import JsonStruct

S = TypeVar("S", bound=JsonStruct)
Controls = tuple[AnyControl, ...]

_WORDS_IN_A_NAME = 4


class Slot(NamedTuple):
    """A place between controls."""

    parent: str | None
    position: int


def new_control(definition: Definition, kind: str, reserved: Collection[str] = ()) -> AnyControl:
    if kind not in KINDS:
        raise NotFound(_("There is no such kind of control."))
    struct = KINDS[kind]
    name = make_unique_name("copilot" if struct is Chat else kind, {*definition.placed, *reserved})
    label = {"label": _(struct.caption)} if "label" in setting_fields(struct) else {}
    return serialization.parse({"kind": kind, "name": name, **label, **struct.initial_settings()}, struct)


def make_unique_name(wanted: str, taken: Collection[str]) -> str:
    stem = wanted.rstrip(digits)[:58] or wanted[:58]
    return wanted if wanted not in taken else next(f"{stem}{n}" for n in count(2) if f"{stem}{n}" not in taken)


# The letters that Unicode does not take apart into a base and a mark.
_PLAIN_LETTERS = str.maketrans("øØłŁđĐ", "oOlLdD") | str.maketrans({"æ": "ae", "Æ": "Ae", "œ": "oe", "ß": "ss"})


def to_ascii(text: str) -> str:
    """Write a text's Latin letters without their marks, and drop all else that is not ASCII."""
    return unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS)).encode("ascii", "ignore").decode()


def plain_words(text: str) -> list[str]:
    """Split a text into lower-case ASCII words, of which a name or a key can be made."""
    return re.findall(r"[a-z0-9]+", to_ascii(text).lower())


def derive_name(definition: Definition, before: ValueControl, after: ValueControl, reserved: Collection[str]) -> str:
    """Give a control the name that its new label suggests, unless its name was chosen or is reserved."""
    is_chosen = before.name.rstrip(digits) not in (before.kind, suggest_name(before).rstrip(digits))
    if is_chosen or before.name in reserved:
        return before.name
    return make_unique_name(suggest_name(after), {*definition.placed, *reserved} - {before.name})


def insert(definition: Definition, control: AnyControl, slot: Slot) -> Definition:
    if reason := _find_obstacle(definition, control, slot):
        raise Invalid(FieldError("", reason))
    at = max(slot.position, 0)
    return _edit_children(definition, slot.parent, lambda children: (*children[:at], control, *children[at:]))


def is_first_page(definition: Definition, control: AnyControl) -> bool:
    return isinstance(control, Page) and not any(isinstance(each, Page) for each in definition.controls)


def add(definition: Definition, control: AnyControl, beside: str | None) -> Definition:
    """Put a new control where someone who has `beside` selected would look for it."""
    pages = [each for each in definition.controls if isinstance(each, Page)]
    if isinstance(control, Page) and not pages:  # the first takes in what is there; a chat stays on all pages
        chats = tuple(each for each in definition.controls if isinstance(each, Chat))
        page = structs.replace(control, controls=tuple(each for each in definition.controls if each not in chats))
        return structs.replace(definition, controls=(page, *chats))
    end = Slot(None, len(definition.controls))
    if isinstance(control, Chat):
        return insert(definition, control, end)
    slots = []
    if (placed := definition.placed.get(beside or "")) and not (isinstance(placed.control, Chat) and not placed.parent):
        if isinstance(placed.control, Container):
            slots.append(Slot(placed.control.name, len(placed.control.controls)))
        for name in (placed.control.name, *(ancestor.name for ancestor in reversed(placed.ancestors))):
            parent, position = find_slot(definition, name)
            slots.append(Slot(parent, position + 1))
    slots += [Slot(page.name, len(page.controls)) for page in pages[-1:]]
    return insert(definition, control, next((s for s in slots if not _find_obstacle(definition, control, s)), end))


def move(definition: Definition, name: str, slot: Slot) -> Definition:
    """Move a control. `slot` counts positions with the control already taken out."""
    return insert(take_out(definition, name), get(definition, name), slot)


def move_by_one(
    definition: Definition, name: str, direction: int, is_valid: Callable[[Definition], bool] = lambda _moved: True
) -> Definition:
    """Move a control to the next place up (-1) or down (1) where it can stand, into and out of containers."""
    control, rest, here = get(definition, name), take_out(definition, name), find_slot(definition, name)
    slots = list(_list_slots(rest.controls, None))[::direction]
    refusing: set[str | None] = set()  # whether it can stand depends on the container, and not on the position
    for slot in slots[slots.index(here) + 1 :]:
        if slot.parent not in refusing and not _find_obstacle(rest, control, slot):
            if is_valid(moved := insert(rest, control, slot)):
                return moved
            refusing.add(slot.parent)
    return definition


def duplicate(definition: Definition, name: str, reserved: Collection[str] = ()) -> tuple[Definition, str]:
    """Copy a control, and give the copy's name too. Within the copy, references lead to the copied controls."""
    copy = Definition(title=definition.title, controls=(get(definition, name),))
    taken = {*definition.placed, *reserved}
    for old in list(copy.placed):
        taken.add(new := make_unique_name(old, taken))
        copy = change(copy, old, structs.replace(get(copy, old), name=new))
    parent, position = find_slot(definition, name)
    return insert(definition, copy.controls[0], Slot(parent, position + 1)), copy.controls[0].name


def remove(definition: Definition, name: str) -> Definition:
    """Delete a control with the actions that it starts, and take it out of chats and checks.

    Raises `Conflict` if it is used anywhere else.
    """
    removed = {placed.control.name for placed in walk([get(definition, name)])}
    actions = tuple(action for action in definition.actions if action.control not in removed)
    rest = structs.replace(take_out(definition, name), actions=actions)
    _refuse_if_used(rest, name, {("controls", each) for each in removed})
    return strike_out(rest, [("controls", each) for each in removed])


def take_out(definition: Definition, name: str) -> Definition:
    """Take a control out of the tree, and leave all that refers to it."""
    parent, position = find_slot(definition, name)
    return _edit_children(definition, parent, lambda children: _splice(children, position))


def strike_out(definition: Definition, deleted: Collection[Reference]) -> Definition:
    """Take deleted controls and variables out of the lists of chats, the case and checks."""
    return _rename_in_lists(definition, dict.fromkeys(deleted))


def change(definition: Definition, name: str, control: AnyControl) -> Definition:
    """Replace a control's settings. If its name changes, so does every use of it."""
    parent, at = find_slot(definition, name)
    changed = _edit_children(definition, parent, lambda children: (*children[:at], control, *children[at + 1 :]))
    if control.name == name:
        return changed
    if control.name in definition.placed:
        raise Invalid(_name_taken_error(definition.placed[name].path, control.name))
    return _rename_reference(changed, ("controls", name), ("controls", control.name))


def add_variable(definition: Definition, reserved: Collection[str] = ()) -> Definition:
    variable = Variable(name=make_unique_name("variable", {*definition.variable, *reserved}))
    return structs.replace(definition, variables=(*definition.variables, variable))


def change_variable(definition: Definition, index: int, variable: Variable) -> Definition:
    old = definition.variables[index].name
    changed = structs.replace(definition, variables=_splice(definition.variables, index, variable))
    if variable.name == old:
        return changed
    if variable.name in definition.variable:
        raise Invalid(_name_taken_error(f"variables[{index}]", variable.name))
    return _rename_reference(changed, ("variables", old), ("variables", variable.name))


def remove_variable(definition: Definition, index: int) -> Definition:
    name = definition.variables[index].name
    _refuse_if_used(definition, name, {("variables", name)})
    rest = structs.replace(definition, variables=_splice(definition.variables, index))
    return strike_out(rest, [("variables", name)])


def add_action(definition: Definition, control: str | None) -> Definition:
    events = found.events if (found := definition.find(control)) else ()
    action = serialization.parse(
        {"on": (*events, "load")[0], "control": control if events else None, "do": "set"}, Action
    )
    return structs.replace(definition, actions=(*definition.actions, action))


def change_action(definition: Definition, index: int, action: Action) -> Definition:
    return structs.replace(definition, actions=_splice(definition.actions, index, action))


def move_action(definition: Definition, index: int, direction: int) -> Definition:
    return structs.replace(definition, actions=_shift(definition.actions, index, direction))


def remove_action(definition: Definition, index: int) -> Definition:
    return structs.replace(definition, actions=_splice(definition.actions, index))


def add_review_step(definition: Definition) -> Definition:
    if len(definition.review) == MAX_STEPS:
        raise Conflict(_("A review can have up to %(limit)d steps.", limit=MAX_STEPS))
    name = make_unique_name("review", {step.name for step in definition.review})
    step = ReviewStep(name=name, title=_("Step %(number)d", number=len(definition.review) + 1))
    return structs.replace(definition, review=(*definition.review, step))


def change_review_step(definition: Definition, index: int, *replacement: ReviewStep) -> Definition:
    """Replace a step or, given no other, remove it."""
    return structs.replace(definition, review=_splice(definition.review, index, *replacement))


def raise_review_step(definition: Definition, index: int) -> Definition:
    return structs.replace(definition, review=_shift(definition.review, index, -1))


def splice_notifications(definition: Definition, index: int, *new: Notification) -> Definition:
    """Replace or delete a notification. One past the last adds one."""
    if len(notifications := _splice(definition.notifications, index, *new)) > MAX_NOTIFICATIONS:
        raise Conflict(_("A form can have up to %(limit)d e-mails.", limit=MAX_NOTIFICATIONS))
    return structs.replace(definition, notifications=notifications)


def add_check(definition: Definition, check: Check) -> Definition:
    if len(definition.checks) == MAX_CHECKS:
        raise Conflict(_("A form can have up to %(limit)d checks.", limit=MAX_CHECKS))
    return structs.replace(definition, checks=(*definition.checks, check))


def change_check(definition: Definition, index: int, check: Check) -> Definition:
    return structs.replace(definition, checks=_splice(definition.checks, index, check))


def with_expectations(definition: Definition, index: int, expect: Sequence[Expectation]) -> Definition:
    if len(expect) > MAX_EXPECTATIONS:
        raise Conflict(_("A check can have up to %(limit)d expectations.", limit=MAX_EXPECTATIONS))
    return change_check(definition, index, structs.replace(definition.checks[index], expect=tuple(expect)))


def remove_check(definition: Definition, index: int) -> Definition:
    return structs.replace(definition, checks=_splice(definition.checks, index))


def dismiss_loss(definition: Definition, index: int) -> Definition:
    return structs.replace(definition, losses=_splice(definition.losses, index))


def dismiss_losses(definition: Definition) -> Definition:
    return structs.replace(definition, losses=())


def get(definition: Definition, name: str) -> AnyControl:
    if control := definition.find(name):
        return control
    raise NotFound(_("There is no control “%(name)s”.", name=name))


def find_slot(definition: Definition, name: str) -> Slot:
    get(definition, name)
    placed = definition.placed[name]
    return Slot(placed.parent, int(re.findall(r"\d+", placed.path)[-1]))


def find_neighbour(definition: Definition, name: str, remaining: Definition) -> str | None:
    """Find the control that stands in for a deleted one: the next that remains, or else the one before."""
    names = list(definition.placed)
    at = names.index(name)
    return next((each for each in (*names[at:], *reversed(names[:at])) if each in remaining.placed), None)


def assign_new_ids(before: Definition, after: Definition) -> Definition:
    """Give an id to each control and variable that has been added, to tell it from any that has had its name."""
    added = {each: secrets.token_hex(4) for each in after.value_ids if each not in before.value_ids}
    return structs.replace(after, ids=(after.ids or {}) | added) if added else after


def _move_ids(definition: Definition, names: Mapping[Reference, str | None]) -> Definition:
    """Keep the ids of renamed controls and variables, and drop those of deleted ones."""
    ids = dict(definition.ids or {})
    for (space, old), new in names.items():
        id = ids.pop(f"{space}.{old}", f"{space}.{old}")
        if new:
            ids[f"{space}.{new}"] = id
    needed = {reference: id for reference, id in ids.items() if reference in definition.value_ids and id != reference}
    return structs.replace(definition, ids=needed or UNSET)


def suggest_name(control: ValueControl) -> str:
    words = plain_words(remove_links(control.label).partition("{{")[0]) if isinstance(control.label, str) else []
    name = "".join(word.capitalize() for word in words[:_WORDS_IN_A_NAME]).lstrip(digits)[:58]
    return name[:1].lower() + name[1:] or control.kind


def _name_taken_error(path: str, name: str) -> FieldError:
    return FieldError(f"{path}.name", _("The name “%(name)s” is already in use.", name=name))


def _splice(items: tuple[S, ...], index: int, *new: S) -> tuple[S, ...]:
    return (*items[:index], *new, *items[index + 1 :])


def _shift(items: tuple[S, ...], index: int, direction: int) -> tuple[S, ...]:
    moved = list(items)
    moved.insert(max(index + direction, 0), moved.pop(index))
    return tuple(moved)


def _list_slots(controls: Sequence[AnyControl], parent: str | None) -> Iterator[Slot]:
    for position, control in enumerate(controls):
        yield Slot(parent, position)
        if isinstance(control, Container):
            yield from _list_slots(control.controls, control.name)
    yield Slot(parent, len(controls))


def _find_obstacle(definition: Definition, control: AnyControl, slot: Slot) -> str | None:
    ancestors: tuple[Container, ...] = ()
    if slot.parent:
        parent = definition.find(slot.parent)
        if not isinstance(parent, Container):
            return _("A control cannot go there.")
        ancestors = (*definition.placed[slot.parent].ancestors, parent)
    reasons = (validate_placement(each.control, each.ancestors) for each in walk([control], ancestors=ancestors))
    return next(filter(None, reasons), None)


def _edit_children(definition: Definition, parent: str | None, edit: Callable[[Controls], Controls]) -> Definition:
    if parent is None:
        return structs.replace(definition, controls=edit(definition.controls))
    container = get(definition, parent)
    assert isinstance(container, Container)
    return change(definition, parent, structs.replace(container, controls=edit(container.controls)))


def _refuse_if_used(definition: Definition, name: str, references: set[Reference]) -> None:
    def place(owner: object) -> str:
        if isinstance(owner, Action):
            return _("Action %(number)d", number=definition.actions.index(owner) + 1)
        if isinstance(owner, Notification):
            return _("E-mail %(number)d", number=definition.notifications.index(owner) + 1)
        if isinstance(owner, ReviewStep):
            return owner.label
        return _("The form") if isinstance(owner, Definition) else label_of(owner)  # type: ignore[arg-type]

    users = [
        f"{place(use.owner)} ({_(use.field.setting.label)})"
        for use in definition.uses
        if any(reference[:2] in references for reference in use.reads)
    ]
    users += [place(action) for action in definition.actions if action.target_reference in references]
    users += [place(chat) for chat in definition.chats if chat.mentions & references]
    if users:
        where = ", ".join(users[:10])
        raise Conflict(_("“%(name)s” cannot be deleted while it is used in: %(where)s.", name=name, where=where))


def _rename_in_lists(definition: Definition, names: Mapping[Reference, str | None]) -> Definition:
    """Rename, or for None strike out, the names that chats, the case, checks, losses and ids list."""

    def control(name: str) -> str | None:
        return names.get(("controls", name), name)

    def variable(name: str) -> str | None:
        return names.get(("variables", name), name)

    for chat in definition.chats:
        read, fill = (tuple(filter(None, map(control, listed))) for listed in (chat.read, chat.fill))
        definition = change(definition, chat.name, structs.replace(chat, read=read, fill=fill))
    if rule := definition.case:
        details, updates = tuple(filter(None, map(control, rule.details))), rule.updates and control(rule.updates)
        definition = structs.replace(definition, case=structs.replace(rule, details=details, updates=updates))
    losses = tuple(structs.replace(each, control=each.control and control(each.control)) for each in definition.losses)
    definition = structs.replace(definition, losses=losses)
    checks = (check.with_renamed_references(control, variable) for check in definition.checks)
    return _move_ids(structs.replace(definition, checks=tuple(filter(None, checks))), names)


def _rename_reference(definition: Definition, old: Reference, new: Reference) -> Definition:
    def rewrite(owner: S) -> S:
        changes: dict[str, object] = {}
        for field in dynamic_fields(owner):
            if tree := field.parse_expression(owner):
                value = field.get_value(owner)
                source = expressions.rename(value.expr if isinstance(value, Expr) else value, tree, old, new)
                owner = field.with_value(owner, Expr(source) if isinstance(value, Expr) else source)
        if isinstance(owner, Chat):
            return owner.with_renamed_reference(old, new)
        if isinstance(owner, Container | Definition):
            changes["controls"] = tuple(map(rewrite, owner.controls))
        if isinstance(owner, Definition):
            changes["actions"] = tuple(map(rewrite, owner.actions))
            changes["notifications"] = tuple(map(rewrite, owner.notifications))
            changes["review"] = tuple(map(rewrite, owner.review))
        if isinstance(owner, Action):
            changes["control"] = new[1] if ("controls", owner.control) == old else owner.control
            changes["target"] = ".".join(new) if owner.target_reference == old else owner.target
        return structs.replace(owner, **changes)

    try:
        return _rename_in_lists(follow_rename(rewrite(definition), old, new), {old: new[1]})
    except expressions.ExpressionError as error:  # typed together with the new name
        raise Invalid(FieldError("", str(error))) from None
