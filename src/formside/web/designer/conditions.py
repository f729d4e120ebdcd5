"""Simple conditions, built from three pickers: what, how, and with which value. They are stored as expressions."""

from collections.abc import Mapping
from typing import NamedTuple

from formside import expressions
from formside.expressions import Call, Chain, Constant, ExpressionError, ListOf, Name, Node, Prefix, Type
from formside.forms import notation
from formside.i18n import N_, _


class Test(NamedTuple):
    label: str
    source: str  # with {subject} and {operand}

    @property
    def takes_operand(self) -> bool:
        return "{operand}" in self.source


TESTS = {
    "filled": Test(N_("is filled in"), "not empty({subject})"),
    "empty": Test(N_("is empty"), "empty({subject})"),
    "true": Test(N_("is ticked"), "{subject}"),
    "false": Test(N_("is not ticked"), "not {subject}"),
    "==": Test(N_("is"), "{subject} == {operand}"),
    "!=": Test(N_("is not"), "{subject} != {operand}"),
    ">": Test(N_("is above"), "{subject} > {operand}"),
    ">=": Test(N_("is at least"), "{subject} >= {operand}"),
    "<": Test(N_("is below"), "{subject} < {operand}"),
    "<=": Test(N_("is at most"), "{subject} <= {operand}"),
    "in": Test(N_("contains"), "{operand} in {subject}"),
}

_ORDERED = ("filled", "empty", "==", "!=", ">", ">=", "<", "<=")
_TESTS_BY_TYPE: dict[Type, tuple[str, ...]] = {
    "boolean": ("true", "false"),
    "string": ("filled", "empty", "==", "!=", "in"),
    "number": _ORDERED,
    "date": _ORDERED,
    ListOf("string"): ("filled", "empty", "in"),
}


class Simple(NamedTuple):
    subject: str = ""  # spelled as in an expression
    test: str = ""
    operand: str = ""  # as typed


def tests_for(kind: Type | None) -> dict[str, Test]:
    return {key: TESTS[key] for key in _TESTS_BY_TYPE.get(kind, ())} if kind else {}


def fitted(simple: Simple, kind: Type | None) -> Simple:
    """With a test that the subject has: the one that was picked may be from the subject before."""
    offered = tests_for(kind)
    return simple if simple.test in offered else simple._replace(test=next(iter(offered), ""))


def to_source(simple: Simple, types: Mapping[str, Type]) -> str:
    """Raises `ExpressionError` while a picker is still open."""
    if not tests_for(kind := types.get(simple.subject)) or kind is None:
        raise ExpressionError(_("Choose what it depends on."))
    test = TESTS[fitted(simple, kind).test]
    operand = (
        notation.read(simple.operand, kind.item if isinstance(kind, ListOf) else kind) if test.takes_operand else ""
    )
    if operand is None:
        raise ExpressionError(_("Enter the value to compare with."))
    return test.source.format(subject=simple.subject, operand=expressions.to_literal(operand))


def from_tree(tree: Node) -> Simple | None:
    match tree:
        case Name(subject):
            return Simple(expressions.spell(subject), "true")
        case Prefix("not", (Name(subject),)):
            return Simple(expressions.spell(subject), "false")
        case Call("empty", (Name(subject),)):
            return Simple(expressions.spell(subject), "empty")
        case Prefix("not", (Call("empty", (Name(subject),)),)):
            return Simple(expressions.spell(subject), "filled")
        case Chain(("in",), (Constant(str() as operand), Name(subject))):
            return Simple(expressions.spell(subject), "in", operand)
        case Chain((test,), (Name(subject), value)) if test in _ORDERED and (operand := _typed(value)):
            return Simple(expressions.spell(subject), test, operand)
    return None


def _typed(operand: Node) -> str:
    match operand:
        case Constant(value) | Call("date", (Constant(value),)):
            return notation.write(value)
        case Prefix("-", (Constant(value),)):
            return "-" + notation.write(value)
    return ""
