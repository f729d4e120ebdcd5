"""The one expression language, for dynamic settings, rules and actions.

`syntax` parses, `type_checking` finds types before a definition is stored, and `evaluation` computes with decimals. An
empty value is None. What an expression gives is data, and is never parsed again.
"""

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
    find_names,
    format_reference,
    parse,
    parse_template,
    rename,
    walk_nodes,
)
from formside.expressions.type_checking import infer_type
from formside.expressions.values import (
    ExpressionError,
    ListOf,
    Scalar,
    Type,
    Value,
    as_text,
    describe_type,
    from_json,
    is_assignable,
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
    "describe_type",
    "evaluate",
    "find_names",
    "format_reference",
    "from_json",
    "infer_type",
    "is_assignable",
    "parse",
    "parse_template",
    "rename",
    "to_literal",
    "walk_nodes",
]
