"""Finds what is wrong with a form's notifications, and all that decides whom they tell what."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress

from formside import expressions, serialization
from formside.email_addresses import normalize_address, split_addresses
from formside.expressions import Constant, ExpressionError, Node, Reference, as_text
from formside.forms.design.definition import Definition, ExpressionUse
from formside.forms.design.notifications import KEPT_AFTER_DELETION, Notification
from formside.forms.globals import Global
from formside.forms.property_schema import Expr
from formside.i18n import _
from formside.problems import FieldError

# Of a control or a variable: the settings that can put a value into it, or show that value to more people.
_VALUE_SETTINGS = ("value", "default", "options", "read_only", "writable", "audience")
_BETWEEN_ADDRESSES = re.compile(r"""[\s,;"'\\]+""")


def split_setting(setting: str | Expr) -> Iterator[str | Node]:
    """Split a text setting into what the designer wrote and the expressions between."""
    if isinstance(setting, Expr):
        yield expressions.parse(setting.expr)
        return
    for position, part in enumerate(expressions.parse_template(setting).operands):
        yield as_text(part.value) if isinstance(part, Constant) and position % 2 == 0 else part


def find_unfinished(definition: Definition) -> Iterator[FieldError]:
    for index, notification in enumerate(definition.notifications):
        here = f"notifications[{index}]"
        with suppress(ExpressionError):  # validation reports it
            yield from (FieldError(f"{here}.to", message) for message in _validate_recipients(notification))
        if not notification.subject:
            yield FieldError(f"{here}.subject", _("Write a subject."))
        if notification.on == "deleted" and notification.attach_pdf:
            yield FieldError(f"{here}.attachPdf", _("A deleted submission has no copy."))
    for use in definition.uses:
        if isinstance(use.owner, Notification) and use.owner.on == "deleted":
            for gone in (each for each in use.reads if each[0] != "globals" and each not in KEPT_AFTER_DELETION):
                name = expressions.format_reference(gone)
                yield FieldError(use.path, _("“%(name)s” is not kept once a submission is deleted.", name=name))


def find_warnings(definition: Definition, reachable_groups: Container[str]) -> Iterator[FieldError]:
    for index, notification in enumerate(definition.notifications):
        for group in (each for each in notification.groups if each not in reachable_groups):
            message = _("Nobody in the group “%(group)s” has an e-mail address.", group=group)
            yield FieldError(f"notifications[{index}].groups", message)


def is_for_staff(use: ExpressionUse) -> bool:
    """Whether an expression can be worked out with the reviewers' controls, as part of a notification."""
    if not isinstance(use.owner, Notification) or use.field.key == "to":
        return False
    has_fixed_address = any(sign in str(use.owner.to) for sign in ("@", "globals"))
    return use.field.key == "when" or bool(use.owner.groups) or has_fixed_address


def list_recipient_globals(definition: Definition) -> set[str]:
    """List the globals that can decide where a notification goes, directly or through a control."""
    uses = (use for use in definition.uses if isinstance(use.owner, Notification) and use.field.key == "to")
    return {each[1] for each in _trace(definition, uses) if each[0] == "globals"}


def list_written_addresses(
    definition: Definition, notification: Notification, globals_: Mapping[str, Global]
) -> set[str]:
    """List, in lower case, the addresses that staff wrote behind a recipient, as in a choice's options or a default."""
    read = _trace(definition, (use for use in definition.uses if use.owner is notification and use.field.key == "to"))
    settings = [globals_.get(each[1]) if each[0] == "globals" else _describe_source(definition, each) for each in read]
    return {word for word in _BETWEEN_ADDRESSES.split(serialization.encode(settings).lower()) if "@" in word}


def describe_disclosures(definition: Definition) -> list[object]:
    """Describe each notification with the settings behind the values that it reads, for comparing two versions."""

    def describe(notification: Notification) -> object:
        read = sorted(_trace(definition, (use for use in definition.uses if use.owner is notification)))
        settings = [_describe_source(definition, reference) for reference in read]
        texts = [each for each in (notification.subject, notification.body) if isinstance(each, str)]
        translated = {
            (tag, each[text]) for tag, each in definition.translations.items() for text in texts if text in each
        }
        return notification, settings, translated, notification.attach_pdf and sorted(definition.office_controls)

    return [describe(each) for each in definition.notifications]


def _validate_recipients(notification: Notification) -> Iterator[str]:
    pieces = list(split_setting(notification.to))
    written = [each for piece in pieces if isinstance(piece, str) for each in split_addresses(piece)]
    for text in written:
        if not normalize_address(text):
            yield _("“%(text)s” is not an e-mail address.", text=text[:100])
    if not (written or notification.groups) and all(isinstance(piece, str) for piece in pieces):
        yield _("Give an address, or choose a group.")


def _trace(definition: Definition, uses: Iterable[ExpressionUse]) -> set[Reference]:
    """Find all that these expressions read, and all that those values are worked out from or set from."""
    pending = [reference[:2] for use in uses for reference in use.reads if reference[1:]]
    found, inputs = set[Reference](), defaultdict[Reference, list[Reference]](list)
    for use in definition.uses:
        decided = ("controls", use.decides) if use.decides else getattr(use.owner, "target_reference", ())
        inputs[decided] += [each[:2] for each in use.reads if each[1:]]
    while pending:
        if (reference := pending.pop()) in found:
            continue
        found.add(reference)
        pending += [("controls", name) for name in definition.source_controls(reference)]
        pending += inputs[reference]
    return found


def _describe_source(definition: Definition, reference: Reference) -> object:
    space, name = reference
    source = {"controls": definition.find(name), "variables": definition.variable.get(name)}.get(space)
    settings = [getattr(source, each, None) for each in _VALUE_SETTINGS]
    actions = [each for each in definition.actions if each.target_reference == reference]
    chats = [chat.outputs for chat in definition.chats if ".".join(reference) in chat.outputs.values()]
    return reference, settings, actions, chats, name in definition.office_controls
