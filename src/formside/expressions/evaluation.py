"""The value of an expression whose types have been checked.

Arithmetic on an empty value is empty, an ordering with one is false, and as a condition it counts as false.
"""

import operator
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from typing import Any, cast

from formside.expressions.functions import FUNCTIONS
from formside.expressions.syntax import Call, Chain, Constant, Items, Name, Node, Prefix, Reference, Template
from formside.expressions.values import MAX_DIGITS, QUOTIENT, ExpressionError, Value, as_text, check_limits
from formside.i18n import _

Lookup = Callable[[Reference], Value]

_EXACT = Context(prec=2 * MAX_DIGITS)
_ARITHMETIC: dict[str, Callable[[Any, Any], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": QUOTIENT.divide,
}
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def evaluate(node: Node, value_of: Lookup) -> Value:
    try:
        with localcontext(_EXACT):
            return cast("Value", _evaluate_node(node, value_of))
    except (ArithmeticError, ValueError):
        raise ExpressionError(_("A number or date is out of range.")) from None
    except (TypeError, AttributeError):  # a global may have changed its type since the check
        raise ExpressionError(_("A value has the wrong type.")) from None


def _evaluate_node(node: Node, value_of: Lookup) -> Any:
    match node:
        case Name(reference):
            return value_of(reference)
        case Constant(value):
            return None if value == "" else value
        case Template(parts):
            text = ""
            for part in parts:
                text = as_text(check_limits(text + as_text(_evaluate_node(part, value_of))))
            return text or None
        case Items(items):
            return check_limits([_evaluate_node(item, value_of) for item in items])
        case Prefix("not", (operand,)):
            return not _evaluate_node(operand, value_of)
        case Prefix(_, (operand,)):
            return _apply_operator("-", Decimal(0), _evaluate_node(operand, value_of))
        case Call("if", (condition, then, *otherwise)):  # only the chosen branch is computed
            chosen = [then] if _evaluate_node(condition, value_of) else otherwise
            return _evaluate_node(chosen[0], value_of) if chosen else None
        case Call(name, arguments):
            return _call_function(name, [_evaluate_node(argument, value_of) for argument in arguments])
        case Chain(("and", *_), operands):
            return all(_evaluate_node(operand, value_of) for operand in operands)
        case Chain(("or", *_), operands):
            return any(_evaluate_node(operand, value_of) for operand in operands)
        case Chain(symbols, (first, *rest)):
            result = _evaluate_node(first, value_of)
            for symbol, operand in zip(symbols, rest, strict=True):
                result = _apply_operator(symbol, result, _evaluate_node(operand, value_of))
            return result


def _apply_operator(symbol: str, left: Any, right: Any) -> Value:
    match symbol:
        case "==" | "!=":
            return bool(left == right) == (symbol == "==")
        case "in":
            return left is not None and right is not None and left in right
        case "+" if isinstance(left, str) or isinstance(right, str):
            return check_limits(as_text(left) + as_text(right))
    if symbol in _ORDERINGS:
        return left is not None and right is not None and _ORDERINGS[symbol](left, right)
    if left is None or right is None:
        return None
    if symbol == "/" and not right:
        raise ExpressionError(_("This divides by zero."))
    return check_limits(_ARITHMETIC[symbol](left, right))


def _call_function(name: str, arguments: list[Any]) -> Value:
    function = FUNCTIONS[name]
    given = [
        [item for item in each if item is not None] or None if isinstance(each, list) else each for each in arguments
    ]
    for parameter, argument in zip(function.parameters, given, strict=False):
        if argument is None and not parameter.accepts_empty:
            return None
    return check_limits(function.compute(*given))
