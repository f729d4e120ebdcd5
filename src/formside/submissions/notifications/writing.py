"""Works out a notification's condition, addresses and text from stored values. It does no I/O."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from formside import expressions
from formside.email_addresses import split_addresses
from formside.expressions import ExpressionError, Name, Node, Reference, Value, as_text, from_json
from formside.forms.controls import Input
from formside.forms.controls.grid import pick_part
from formside.forms.design.definition import Definition
from formside.forms.design.notification_rules import split_setting
from formside.forms.design.notifications import Notification
from formside.forms.globals import Global
from formside.forms.property_schema import Expr
from formside.i18n import _
from formside.mail.content import MailContent
from formside.markdown import Inserted
from formside.submissions.history import StoredValues

MAX_BODY = 200_000  # characters, with the values in

_LINK = Name(("submission", "link"))


class NotificationValues(NamedTuple):
    """All that the expressions of one recipient's mail can read. What is not in here is empty."""

    definition: Definition
    globals: Mapping[str, Global]
    submission: Mapping[str, Value]
    user: Mapping[str, Value] = {}
    stored: StoredValues = {"controls": {}, "variables": {}}

    def evaluate(self, tree: Node) -> Value:
        return expressions.evaluate(tree, self._get_value)

    def write(self, tree: Node) -> str:
        """Write a value for a reader. An answer on its own reads as on the receipt, so an option has its label."""
        value = self.evaluate(tree)
        control = self.definition.find_referenced(tree.reference) if isinstance(tree, Name) else None
        if not (value and isinstance(control, Input)) or control.value_type in ("number", "date", "boolean"):
            return as_text(value)
        control = control.with_labels(self.stored.get("labels", {}).get(control.name, {}))
        is_column = isinstance(tree, Name) and self.definition.placed[tree.reference[1]].repeat
        answers = value if is_column and isinstance(value, list) else [value]
        return as_text([control.display(each) for each in answers if each])

    def _get_value(self, reference: Reference) -> Value:
        match reference:
            case ("controls", name):
                return self._get_control(name)
            case ("controls", name, key) if name in self.definition.value_controls:
                return pick_part(self._get_control(name), key)
            case ("variables", name):
                return from_json(self.stored["variables"].get(name), self.definition.variable[name].type)
            case ("globals", key) if key in self.globals:
                return self.globals[key].current
            case ("globals", _key):
                raise ExpressionError(_("There is no “%(name)s”.", name=expressions.format_reference(reference)))
            case ("submission", name):
                return self.submission.get(name) or None
            case ("user", name):
                return self.user.get(name) or None
        return None  # a chat is not stored with a submission

    def _get_control(self, name: str) -> Value:
        controls = self.stored["controls"]
        if repeat := self.definition.repeats.get(name):
            names = [each.name for each in repeat.columns]
            return [{each: self._read(row, each) for each in names} for row in controls.get(name) or ()] or None
        if within := self.definition.placed[name].repeat:
            return [self._read(row, name) for row in controls.get(within) or ()] or None
        return self._read(controls, name)

    def _read(self, holder: Mapping[str, Any], name: str) -> Value:
        control = self.definition.find(name)
        return from_json(holder.get(name), control.value_type) if isinstance(control, Input) else None


def is_wanted(notification: Notification, values: NotificationValues) -> bool:
    when = notification.when
    return bool(values.evaluate(expressions.parse(when.expr)) if isinstance(when, Expr) else when)


def list_addresses(notification: Notification, values: NotificationValues) -> Iterator[tuple[str, bool]]:
    """List each text that stands for a recipient, with whether it is fixed: written in the setting, or in a global."""
    for piece in split_setting(notification.to):
        if isinstance(piece, str):
            yield from ((each, True) for each in split_addresses(piece))
            continue
        result = values.evaluate(piece)
        fixed = {as_text(values.evaluate(node)) for node in expressions.walk_nodes(piece) if _is_fixed(node)}
        for text in filter(None, map(as_text, result if isinstance(result, list) else [result])):
            yield from ((each, True) for each in split_addresses(text)) if text in fixed else [(text, False)]


def write_mail(
    notification: Notification, values: NotificationValues, if_empty: Callable[[Node], str] = lambda _tree: ""
) -> MailContent:
    def fill(piece: str | Node) -> str | Inserted:
        if isinstance(piece, str):
            return piece
        text = values.write(piece) or if_empty(piece)
        return Inserted(text, is_link=piece == _LINK and bool(text), is_trusted=_is_fixed(piece))

    def join(pieces: list[str | Inserted]) -> str:
        return "".join(each if isinstance(each, str) else each.text for each in pieces)

    body, size = [], 0
    for piece in map(fill, split_setting(notification.body)):
        if (size := size + len(join([piece]))) > MAX_BODY:
            raise ExpressionError(_("The message is too long."))
        body.append(piece)
    subject = join([fill(each) for each in split_setting(notification.subject)])
    return MailContent.write(subject.strip() or values.definition.title, body)


def _is_fixed(node: Node) -> bool:
    """Whether staff have set this value themselves."""
    return isinstance(node, expressions.Constant) or (isinstance(node, Name) and node.reference[0] == "globals")
