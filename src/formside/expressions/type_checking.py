"""The type of an expression, found without computing it."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from formside.expressions.functions import FUNCTIONS, require_pattern
from formside.expressions.syntax import Call, Chain, Constant, Items, Name, Node, Prefix, Reference, Template
from formside.expressions.values import ExpressionError, ListOf, Type, describe_type, is_assignable
from formside.i18n import _

_CONSTANTS: dict[type, Type] = {str: "string", bool: "boolean", type(None): "any"}
_ORDERED: tuple[Type, ...] = ("number", "string", "date", "any")


def infer_type(node: Node, type_of: Callable[[Reference], Type]) -> Type:
    """Find the type of an expression, or raise `ExpressionError`.

    `type_of` gives the type of a name, or raises the same.
    """
    match node:
        case Constant(value):
            return _CONSTANTS.get(type(value), "number")
        case Name(reference):
            return type_of(reference)
    operands = [infer_type(operand, type_of) for operand in node.operands]
    match node:
        case Template():
            return "string"
        case Items():
            return ListOf(_unify_types(operands))
        case Call("matches", (_text, Constant(str(pattern)))):
            require_pattern(pattern)
            return _infer_call_type("matches", operands)
        case Call(function):
            return _infer_call_type(function, operands)
        case Prefix(operator):
            wanted: Type = "boolean" if operator == "not" else "number"
            _require_type(operands[0], wanted, operator)
            return wanted
        case Chain(operators):
            result = operands[0]
            for operator, operand in zip(operators, operands[1:], strict=True):
                result = _infer_operator_type(operator, result, operand)
            return result


def _require_type(given: Type, wanted: Type, needed_by: str) -> None:
    if not is_assignable(given, wanted):
        needs = {"user": needed_by, "wanted": describe_type(wanted), "given": describe_type(given)}
        raise ExpressionError(_("“%(user)s” needs %(wanted)s, but is given %(given)s.", **needs))


def _unify_types(types: Iterable[Type]) -> Type:
    common: Type = "any"
    for kind in types:
        if not is_assignable(kind, common):
            raise ExpressionError(
                _("This mixes %(one)s with %(other)s.", one=describe_type(common), other=describe_type(kind))
            )
        if isinstance(kind, ListOf) and isinstance(common, ListOf):
            common = ListOf(_unify_types([kind.item, common.item]))
        elif kind != "any":
            common = kind
    return common


def _infer_operator_type(operator: str, left: Type, right: Type) -> Type:
    match operator:
        case "and" | "or":
            _require_type(left, "boolean", operator)
            _require_type(right, "boolean", operator)
        case "in":
            _require_type(
                right, "string" if right == "string" and is_assignable(left, right) else ListOf(left), operator
            )
        case "==" | "!=":
            _unify_types([left, right])
        case "<" | "<=" | ">" | ">=":
            if (compared := _unify_types([left, right])) not in _ORDERED:
                _require_type(compared, "number", operator)
        case "+" if "string" in (left, right):
            return _unify_types([left, right])
        case _:
            _require_type(left, "number", operator)
            _require_type(right, "number", operator)
            return "number"
    return "boolean"


def _infer_call_type(name: str, arguments: list[Type]) -> Type:
    if not (function := FUNCTIONS.get(name)):
        message = _("There is no function “%(name)s”.", name=name)
        if close := get_close_matches(name, FUNCTIONS, n=1):
            message += " " + _("Did you mean %(name)s?", name=close[0])
        raise ExpressionError(message)
    required = sum(not parameter.optional for parameter in function.parameters)
    if not required <= len(arguments) <= len(function.parameters):
        raise ExpressionError(_("Write this as %(usage)s.", usage=function.usage))
    generic: list[Type] = []
    for parameter, given in zip(function.parameters, arguments, strict=False):
        _require_type(given, parameter.type, name)
        if parameter.generic:
            generic.append(given.item if isinstance(given, ListOf) and isinstance(parameter.type, ListOf) else given)
    return _unify_types(generic) if function.result.generic else function.result.type
