"""Simple conditions, built from three pickers: what, how, and with which value. They are stored as expressions."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from formside import expressions
from formside.expressions import Call, Chain, Constant, ExpressionError, ListOf, Name, Node, Prefix, Type
from formside.forms import locale_input
from formside.forms.controls.times import IsoInput
from formside.i18n import N_, _

SubjectType: TypeAlias = Type | IsoInput  # a time or a month is a text, but has an order and a notation


class ConditionOperator(NamedTuple):
    label: str
    source: str  # with {subject} and {operand}

    @property
    def takes_operand(self) -> bool:
        return "{operand}" in self.source


OPERATORS = {
    "filled": ConditionOperator(N_("is filled in"), "not empty({subject})"),
    "empty": ConditionOperator(N_("is empty"), "empty({subject})"),
    "true": ConditionOperator(N_("is ticked"), "{subject}"),
    "false": ConditionOperator(N_("is not ticked"), "not {subject}"),
    "==": ConditionOperator(N_("is"), "{subject} == {operand}"),
    "!=": ConditionOperator(N_("is not"), "{subject} != {operand}"),
    ">": ConditionOperator(N_("is above"), "{subject} > {operand}"),
    ">=": ConditionOperator(N_("is at least"), "{subject} >= {operand}"),
    "<": ConditionOperator(N_("is below"), "{subject} < {operand}"),
    "<=": ConditionOperator(N_("is at most"), "{subject} <= {operand}"),
    "in": ConditionOperator(N_("contains"), "{operand} in {subject}"),
}

_ORDERED = ("filled", "empty", "==", "!=", ">", ">=", "<", "<=")
_OPERATORS_BY_TYPE: dict[Type, tuple[str, ...]] = {
    "boolean": ("true", "false"),
    "string": ("filled", "empty", "==", "!=", "in"),
    "number": _ORDERED,
    "date": _ORDERED,
    ListOf("string"): ("filled", "empty", "in"),
}


class SimpleCondition(NamedTuple):
    subject: str = ""  # spelled as in an expression
    test: str = ""
    operand: str = ""  # as typed


def operators_for(kind: SubjectType | None) -> dict[str, ConditionOperator]:
    kind = "date" if isinstance(kind, IsoInput) else kind
    return {key: OPERATORS[key] for key in _OPERATORS_BY_TYPE.get(kind, ())} if kind else {}


def with_valid_operator(simple: SimpleCondition, kind: SubjectType | None) -> SimpleCondition:
    """Replace an operator that the subject's type lacks: it may have been picked for the subject before."""
    offered = operators_for(kind)
    return simple if simple.test in offered else simple._replace(test=next(iter(offered), ""))


def to_source(simple: SimpleCondition, types: Mapping[str, SubjectType]) -> str:
    """Write a condition as an expression. Raises `ExpressionError` while a picker is still empty."""
    if not operators_for(kind := types.get(simple.subject)) or kind is None:
        raise ExpressionError(_("Choose what it depends on."))
    test = OPERATORS[with_valid_operator(simple, kind).test]
    operand = _parse_operand(simple.operand, kind) if test.takes_operand else ""
    if operand is None:
        raise ExpressionError(_("Enter the value to compare with."))
    return test.source.format(subject=simple.subject, operand=expressions.to_literal(operand))


def from_tree(tree: Node) -> SimpleCondition | None:
    match tree:
        case Name(subject):
            return SimpleCondition(expressions.format_reference(subject), "true")
        case Prefix("not", (Name(subject),)):
            return SimpleCondition(expressions.format_reference(subject), "false")
        case Call("empty", (Name(subject),)):
            return SimpleCondition(expressions.format_reference(subject), "empty")
        case Prefix("not", (Call("empty", (Name(subject),)),)):
            return SimpleCondition(expressions.format_reference(subject), "filled")
        case Chain(("in",), (Constant(str() as operand), Name(subject))):
            return SimpleCondition(expressions.format_reference(subject), "in", operand)
        case Chain((test,), (Name(subject), value)) if test in _ORDERED and (operand := _format_operand(value)):
            return SimpleCondition(expressions.format_reference(subject), test, operand)
    return None


def describe_operand(kind: SubjectType | None) -> tuple[str, str]:
    """Give the type and the placeholder of the field in which the value to compare with is entered."""
    if isinstance(kind, IsoInput):
        return "text" if kind.widget == "line" else kind.widget, kind.notation
    return "date" if kind == "date" else "text", ""


def _parse_operand(typed: str, kind: SubjectType) -> expressions.Value:
    if not isinstance(kind, IsoInput):
        return locale_input.parse(typed, kind.item if isinstance(kind, ListOf) else kind)
    if typed and (reason := kind.validate_value(typed, lambda _bound: None)):
        raise ExpressionError(reason)
    return typed or None


def _format_operand(operand: Node) -> str:
    match operand:
        case Constant(value) | Call("date", (Constant(value),)):
            return locale_input.format_value(value)
        case Prefix("-", (Constant(value),)):
            return "-" + locale_input.format_value(value)
    return ""
