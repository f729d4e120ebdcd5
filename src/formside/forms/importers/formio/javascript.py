"""Translates a short script, such as `show = data.a === "yes"`, from its syntax tree. It is never run.

Its statements are followed with terms in place of values. At an `if`, both ways are followed to the end, and the two
results become one term.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from formside import storable
from formside.forms.importers import checks, coercion, terms
from formside.forms.importers.coercion import to_condition
from formside.forms.importers.formio import library, operators
from formside.forms.importers.formio.library import Operand, ScriptFunction
from formside.forms.importers.report import quote
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import FALSE, NULL, TRUE, ZERO, Term, Untranslatable, constant
from formside.i18n import _

LONGEST_SCRIPT = 10_000
MAX_STEPS = 3000

Names = Mapping[str, Operand]

_LITERALS = {"true": TRUE, "false": FALSE, "null": NULL, "undefined": NULL}
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def translate(script: str, reader: Sketch, result: str, initial: Term | None) -> Term:
    """Translate what a script leaves in the variable `result`, which starts as `initial`."""
    names: dict[str, Operand] = {result: initial} if initial else {}
    return _Translator(reader).follow(_parse(script), names, result)


def translate_expression(expression: str, reader: Sketch) -> Term:
    return translate(f"return ({expression})", reader, "result", None)


def _parse(script: str) -> list[Node]:
    if len(script) > LONGEST_SCRIPT:
        raise Untranslatable(_("It is too long."))
    program = Parser(_load_language()).parse(script.encode()).root_node
    if program.has_error:
        raise Untranslatable(_("It cannot be read."))
    return _list_children(program)


class _Translator:
    def __init__(self, reader: Sketch) -> None:
        self._reader = reader
        self._is_trial = False
        self._steps = {False: 0, True: 0}  # trials count apart, so that they never make a script too long
        self._tested: set[Sketch | None] = set()  # what the script makes sure of, before it reads inside

    def follow(self, statements: Sequence[Node], outer: Names, result: str | None = None) -> Term:
        """Follow statements up to a `return`. Without one, give the variable `result`."""
        names = dict(outer)
        for declared in (each for each in statements if each.type == "function_declaration"):
            names[_get_text(_get(declared, "name"))] = self._make_function(declared, names)
        for position, statement in enumerate(statements):
            self._count_step()
            parts, rest = _list_children(statement), statements[position + 1 :]
            match statement.type:
                case "statement_block":
                    return self.follow([*parts, *rest], names, result)
                case "return_statement" if parts:
                    return self._read_term(parts[0], names)
                case "if_statement":
                    condition = to_condition(self._read_test(parts[0], names))
                    otherwise = _list_children(parts[2]) if parts[2:] else []
                    ways = (self.follow([*way, *rest], names, result) for way in ([parts[1]], otherwise))
                    return terms.choose(condition, *ways)
                case "variable_declaration" | "lexical_declaration":
                    for name, *value in map(_list_children, parts):
                        names[_get_name(name)] = self._read(value[0], names) if value else NULL
                case "expression_statement" if _get_text(statement).startswith("console."):
                    pass
                case "expression_statement" | "for_in_statement" if loop := _find_loop(statement):
                    self._add_up(loop, names)
                case "expression_statement":
                    self._assign(parts[0], names, is_in_function=result is None)
                case kind if kind not in ("function_declaration", "empty_statement"):
                    raise terms.unsupported(_get_text(statement))
        if result and not isinstance(names.get(result), Term):
            raise Untranslatable(_("It does not always give a value."))
        return library.require_term(names[result]) if result else NULL

    def _assign(self, node: Node, names: dict[str, Operand], *, is_in_function: bool) -> None:
        if node.type not in ("assignment_expression", "augmented_assignment_expression"):
            raise terms.unsupported(_get_text(node))
        left, right = _get(node, "left"), _get(node, "right")
        if is_in_function and _get_name(left) in ("show", "value", "valid", "result"):  # an effect outside it
            raise terms.unsupported(_get_text(node))
        if operator := node.child_by_field_name("operator"):
            operands = (self._read_term(each, names) for each in (left, right))
            names[_get_name(left)] = operators.apply_operator(_get_text(operator)[:-1], *operands)
        else:
            names[_get_name(left)] = self._read(right, names)

    def _add_up(self, loop: "_Loop", names: dict[str, Operand]) -> None:
        """Follow a loop over a repeat's rows, if all that it does is to add to one number."""
        steps = _list_children(loop.body) if loop.body.type == "statement_block" else [loop.body]
        step = _list_children(steps[0])[0] if steps and steps[0].type == "expression_statement" else loop.body
        total = _get_name(_get(step, "left"))

        def add_row(so_far: Term, row: Term) -> Term:
            inner = {**names, total: so_far, _get_name(loop.row): row}
            self._assign(step, inner, is_in_function=False)
            return library.require_term(inner[total])

        if steps[1:] or total not in names:
            raise terms.unsupported(_get_text(loop.body))
        arguments = [ScriptFunction(add_row), names[total]]
        names[total] = library.call_method(self._read_term(loop.rows, names), "reduce", arguments, self._reader)

    def _read_term(self, node: Node, names: Names) -> Term:
        if not isinstance(operand := self._read(node, names), Term):
            raise terms.unsupported(_get_text(node))
        return operand

    def _read(self, node: Node, names: Names) -> Operand:
        self._count_step()
        parts, text = _list_children(node), _get_text(node)
        match node.type:
            case kind if kind in _LITERALS:
                return _LITERALS[kind]
            case kind if kind in _FUNCTIONS:
                return self._make_function(node, names)
            case "identifier":
                return names.get(text) or operators.read_root(text, self._reader) or library.GlobalName(text)
            case "number" if re.fullmatch(r"\d*\.?\d+|\d+\.", text):
                return constant(Decimal(text))
            case "string":
                return constant(_unescape(text[1:-1]))
            case "template_string":
                joined = constant("")
                for part in parts:
                    is_value = part.type == "template_substitution"
                    piece = (
                        self._read_term(_list_children(part)[0], names)
                        if is_value
                        else constant(_unescape(_get_text(part)))
                    )
                    joined = coercion.concatenate(joined, piece)
                return joined
            case "regex" if (flags := text.rpartition("/")[2]) in ("", "i", "g", "gi"):
                return library.Regex(checks.to_whole_pattern(_get_text(parts[0]), ignores_case="i" in flags))
            case "array":
                return terms.list_of(self._read_term(each, names) for each in parts)
            case "parenthesized_expression":
                return self._read(parts[0], names)
            case "ternary_expression":
                condition = to_condition(self._read_test(parts[0], names))
                return terms.choose(condition, *(self._read_term(each, names) for each in parts[1:]))
            case "binary_expression":
                operator = _get_text(_get(node, "operator"))
                left = (self._read_test if operator in ("&&", "||") else self._read_term)(parts[0], names)
                return operators.apply_operator(operator, left, self._read_term(parts[1], names))
            case "unary_expression" if text[0] == "!":
                return terms.negate(to_condition(self._read_test(parts[0], names)))
            case "unary_expression" if text.startswith("typeof"):  # only a comparison with "undefined" can use it
                return Term(text, None, "typeof", (self._read_test(parts[0], names),))
            case "object" if all(each.type == "pair" for each in parts):
                return library.ScriptObject(
                    {
                        _get_text(key).strip("\"'"): self._read_term(value, names)
                        for key, value in map(_list_children, parts)
                    }
                )
            case "unary_expression" if text[0] in "+-":
                number = operators.cast_to_number(self._read_term(parts[0], names))
                negative = (
                    constant(-number.value) if isinstance(number.value, Decimal) else terms.calculate("-", ZERO, number)
                )
                return number if text[0] == "+" else negative
            case "member_expression" | "subscript_expression":
                return library.read_property(self._read_owner(node, names), self._read_key(node, names), self._reader)
            case "call_expression" | "new_expression" if parts[-1].type == "arguments":
                return self._call(parts[0], _list_children(parts[-1]), names)
        raise terms.unsupported(text)

    def _read_test(self, node: Node, names: Names) -> Term:
        term = self._read_term(node, names)
        self._tested.add(term.control)
        return term

    def _read_owner(self, member: Node, names: Names) -> Operand:
        """Read what stands before a dot. If that can be missing, the script can fail in Form.io."""
        owner = self._read(_list_children(member)[0], names)
        sketch = owner.control if isinstance(owner, Term) and not member.child_by_field_name("optional_chain") else None
        if sketch and sketch not in self._tested and sketch.can_be_hidden_from(self._reader):
            message = _(
                "While “%(name)s” is hidden, its script fails in Form.io. Here it reads an empty value.",
                name=quote(sketch.key),
            )
            self._reader.caveats.append(message)
        return owner

    def _read_key(self, member: Node, names: Names) -> str:
        key = _list_children(member)[-1]
        if member.type == "member_expression":
            return _get_text(key)
        if not isinstance(value := self._read_term(key, names).value, str):
            raise terms.unsupported(_get_text(member))
        return value

    def _call(self, callee: Node, arguments: list[Node], names: Names) -> Term:
        is_method = callee.type == "member_expression"
        target = self._read_owner(callee, names) if is_method else self._read(callee, names)
        name = self._read_key(callee, names) if is_method else ""
        # This comes first, or its arguments could fail with a less helpful message.
        if isinstance(target, library.GlobalName) and not target.is_known:
            raise terms.unsupported(f"{_get_text(callee)}()")
        return library.call_method(target, name, [self._read(each, names) for each in arguments], self._reader)

    def _make_function(self, node: Node, names: Names) -> ScriptFunction:
        parameters, body = _list_parameters(node), _get(node, "body")

        def apply(*arguments: Term) -> Term:
            if len(parameters) > len(arguments):
                raise terms.unsupported(_get_text(node))
            inner = {**names, **dict(zip(map(_get_name, parameters), arguments, strict=False))}
            return self.follow([body], inner) if body.type == "statement_block" else self._read_term(body, inner)

        def try_out(argument: Term) -> Term:
            was_trial, self._is_trial = self._is_trial, True
            try:
                return apply(argument)
            finally:
                self._is_trial = was_trial

        return ScriptFunction(apply, try_out)

    def _count_step(self) -> None:
        self._steps[self._is_trial] += 1
        if self._steps[self._is_trial] > MAX_STEPS:
            raise Untranslatable(_("It is too long."))


class _Loop(NamedTuple):
    rows: Node
    row: Node
    body: Node


def _find_loop(statement: Node) -> _Loop | None:
    """Read `for (row of rows) body`, or `rows.forEach(row => body)`."""
    if statement.type == "for_in_statement":
        is_over_items = _get_text(_get(statement, "operator")) == "of"
        return _Loop(*(_get(statement, field) for field in ("right", "left", "body"))) if is_over_items else None
    match _list_children(_list_children(statement)[0]):
        case [callee, arguments] if _get_text(callee).endswith(".forEach") and arguments.type == "arguments":
            for function in _list_children(arguments)[:1]:
                for row in _list_parameters(function)[:1]:
                    return _Loop(_get(callee, "object"), row, _get(function, "body"))
    return None


def _list_parameters(function: Node) -> list[Node]:
    single = function.child_by_field_name("parameter")
    return [single] if single else _list_children(_get(function, "parameters"))


def _list_children(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type not in ("comment", "html_comment", "optional_chain")]


def _get(node: Node, field: str) -> Node:
    if not (child := node.child_by_field_name(field)):
        raise terms.unsupported(_get_text(node))
    return child


def _get_text(node: Node) -> str:
    return (node.text or b"").decode()


def _get_name(node: Node) -> str:
    if node.type != "identifier":
        raise terms.unsupported(_get_text(node))
    return _get_text(node)


def _unescape(text: str) -> str:
    def replace(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if escape[1][1:] else _ESCAPES.get(escape[1], escape[1])

    return storable.clean_text(re.sub(r"\\(u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|.)", replace, text, flags=re.DOTALL))


@cache
def _load_language() -> Language:
    return Language(tree_sitter_javascript.language())
