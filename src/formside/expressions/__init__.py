"""The one expression language, for dynamic settings, rules and actions.

`syntax` parses, `checking` finds types before a definition is stored, and `evaluation` computes with decimals. An
empty value is None. What an expression gives is data, and is never parsed again.
"""

from formside.expressions.checking import infer
from formside.expressions.evaluation import evaluate
from formside.expressions.functions import FUNCTIONS
from formside.expressions.syntax import (
    MAX_LENGTH,
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Prefix,
    Reference,
    Template,
    names,
    nodes,
    parse,
    parse_template,
    rename,
    spell,
)
from formside.expressions.values import (
    ExpressionError,
    ListOf,
    Scalar,
    Type,
    Value,
    as_text,
    describe,
    fits,
    from_json,
    to_literal,
)

__all__ = [
    "FUNCTIONS",
    "MAX_LENGTH",
    "Call",
    "Chain",
    "Constant",
    "ExpressionError",
    "ListOf",
    "Name",
    "Node",
    "Prefix",
    "Reference",
    "Scalar",
    "Template",
    "Type",
    "Value",
    "as_text",
    "describe",
    "evaluate",
    "fits",
    "from_json",
    "infer",
    "names",
    "nodes",
    "parse",
    "parse_template",
    "rename",
    "spell",
    "to_literal",
]
