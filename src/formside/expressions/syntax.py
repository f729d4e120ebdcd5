"""From an expression's text to its tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, lru_cache
from typing import TypeAlias

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from formside.expressions.values import ExpressionError, Value, check_limits, to_literal
from formside.i18n import _, format_number

MAX_LENGTH = 2000
MAX_DEPTH = 50

Reference: TypeAlias = tuple[str, ...]  # ("controls", "net")


@dataclass(frozen=True, slots=True)
class Constant:
    value: Value


@dataclass(frozen=True, slots=True)
class Name:
    reference: Reference
    span: tuple[int, int] = field(default=(0, 0), compare=False)


@dataclass(frozen=True, slots=True)
class Items:
    operands: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    operands: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Prefix:
    operator: str
    operands: tuple["Node"]


@dataclass(frozen=True, slots=True)
class Chain:
    """Operators of one precedence, such as `a + b - c`. It is flat, so a long sum is not a deep tree."""

    operators: tuple[str, ...]
    operands: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Template:
    """A text that holds expressions."""

    operands: tuple["Node", ...]


Node: TypeAlias = Constant | Name | Items | Call | Prefix | Chain | Template


@lru_cache(maxsize=16_384)
def parse(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise ExpressionError(_("An expression can have up to %(limit)s characters.", limit=format_number(MAX_LENGTH)))
    try:
        tree: Node = _load_parser().parse(source)  # type: ignore[assignment]  # the transformer's result
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ExpressionError(_("The expression ends too soon.")) from None
        at = error.pos_in_stream or 0
        found = error.token if isinstance(error, UnexpectedToken) else source[at]
        raise ExpressionError(_("Unexpected “%(found)s” at character %(at)d.", found=found, at=at + 1)) from None
    level = [tree]
    for _depth in range(MAX_DEPTH):
        if not (level := [operand for node in level for operand in _get_operands(node)]):
            return tree
    raise ExpressionError(_("An expression can be nested up to %(limit)d deep.", limit=MAX_DEPTH))


# Up to the first }} that is not inside quotes.
_PLACEHOLDER = re.compile(r"""\{\{((?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^"'}])*+)\}\}""", re.DOTALL)


@lru_cache(maxsize=4096)
def parse_template(text: str) -> Template:
    parts: list[Node] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        if not (placeholder := _PLACEHOLDER.match(text, start)):
            raise ExpressionError(_("The {{ at character %(at)d has no closing }}.", at=start + 1))
        parts += [Constant(text[position:start]), _shift_spans(parse(placeholder[1]), placeholder.start(1))]
        position = placeholder.end()
    return Template((*parts, Constant(text[position:])))


def walk_nodes(tree: Node) -> Iterator[Node]:
    yield tree
    for operand in _get_operands(tree):
        yield from walk_nodes(operand)


def find_names(tree: Node) -> Iterator[Name]:
    """Yield every name that a tree reads, from left to right."""
    return (node for node in walk_nodes(tree) if isinstance(node, Name))


def format_reference(reference: Reference) -> str:
    root, *steps = reference
    spelled = (f".{step}" if re.fullmatch(r"\w+", step, re.ASCII) else f"[{to_literal(step)}]" for step in steps)
    return root + "".join(spelled)


def rename(source: str, tree: Node, old: Reference, new: Reference) -> str:
    """Rewrite the uses of a name in `source`, whose tree is `tree`, and leave the rest as it was typed."""
    for name in reversed(list(find_names(tree))):
        if name.reference[: len(old)] == old:
            start, end = name.span
            source = source[:start] + format_reference(new + name.reference[len(old) :]) + source[end:]
    return source


def _get_operands(node: Node) -> tuple[Node, ...]:
    return () if isinstance(node, Constant | Name) else node.operands


def _shift_spans(node: Node, by: int) -> Node:
    match node:
        case Constant():
            return node
        case Name(reference, (start, end)):
            return Name(reference, (start + by, end + by))
    return replace(node, operands=tuple(_shift_spans(operand, by) for operand in node.operands))  # type: ignore[arg-type]


def _unquote(token: Token) -> str:
    return re.sub(r"""\\([nt"'\\])""", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), token[1:-1])


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, Node]):
    def number(self, digits: Token) -> Node:
        return Constant(check_limits(Decimal(digits)))

    def string(self, quoted: Token) -> Node:
        return Constant(_unquote(quoted))

    def true(self) -> Node:
        return Constant(True)

    def false(self) -> Node:
        return Constant(False)

    def null(self) -> Node:
        return Constant(None)

    def items(self, *parts: Node | Token) -> Node:
        return Items(tuple(part for part in parts if not isinstance(part, Token)))

    def call(self, function: Token, *arguments: Node) -> Node:
        return Call(str(function), arguments)

    def quoted_step(self, quoted: Token, close: Token) -> Token:
        return close.update(value="." + _unquote(quoted))

    def name(self, root: Token, *steps: Token) -> Node:
        span = (root.start_pos or 0, (root, *steps)[-1].end_pos or 0)
        return Name((str(root), *(step[1:] for step in steps)), span)

    def prefix(self, operator: Token, operand: Node) -> Node:
        return Prefix(str(operator), (operand,))

    def not_in(self, item: Node, _not: Token, _in: Token, among: Node) -> Node:
        return Prefix("not", (Chain(("in",), (item, among)),))

    def chain(self, *parts: Node | Token) -> Node:
        operators = tuple(str(part) for part in parts if isinstance(part, Token))
        return Chain(operators, tuple(part for part in parts if not isinstance(part, Token)))

    either = both = comparison = sum = product = chain


@cache
def _load_parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", lexer="basic", transformer=_TreeBuilder())
