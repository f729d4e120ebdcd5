"""Translates SurveyJS expressions. There, texts compare without case, and an empty value counts as 0 in arithmetic."""

import re
from decimal import Decimal
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.exceptions import VisitError

from formside.forms.importers import coercion, references, terms
from formside.forms.importers.coercion import to_condition, to_number
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.surveyjs import functions
from formside.forms.importers.terms import FALSE, NULL, TRUE, Term, UnknownName, Untranslatable, call, constant
from formside.i18n import _

LONGEST_EXPRESSION = 10_000

_SIGNS = {"=": "==", "equal": "==", "<>": "!=", "notequal": "!=", "less": "<", "greater": ">"}
_SIGNS |= {"lessorequal": "<=", "greaterorequal": ">="}
_WORDS = {"true": TRUE, "false": FALSE, "null": NULL, "undefined": NULL}
_OWN_ROW = ("panel", "row", "composite")


def translate(expression: str, reader: Sketch) -> Term:
    """Translate an expression in a setting of `reader`."""
    if len(expression) > LONGEST_EXPRESSION:
        raise Untranslatable(_("It is too long."))
    try:
        return _Translator(reader).transform(_load_parser().parse(expression))
    except UnexpectedInput:
        raise Untranslatable(_("It cannot be read.")) from None
    except VisitError as error:
        raise error.orig_exc from None


def read_name(name: str, reader: Sketch, row: Term | None = None) -> Term:
    """Read a name such as `age`, `panel.age` or `address.city`. A question's own name can have dots in it."""
    steps = name.strip().removeprefix("#").split(".")
    term, own_row = row or references.read_object(reader.form), reader.holder
    if steps[0].lower() in _OWN_ROW and steps[1:] and own_row is not reader.form:
        term, steps = references.read_object(own_row), steps[1:]
    elif steps[0].lower() == "parentpanel" and steps[1:]:
        term, steps = references.read_object(own_row.holder), steps[1:]
    while steps:
        keys = {key.lower(): key for key in _list_keys(term)}
        wholes = (".".join(steps[:count]) for count in range(len(steps), 0, -1))
        key = next((each for each in wholes if each.lower() in keys), steps[0])
        if (base := re.sub(r"(\[-?\d+\]|-comment)$", "", key.lower())) != key.lower() not in keys and base in keys:
            raise terms.unsupported(key)
        try:
            term = references.read_member(term, keys.get(key.lower(), key), reader)
        except UnknownName:
            raise UnknownName(name) from None
        steps = steps[key.count(".") + 1 :]
    return term


def is_same(one: Any, other: Any) -> bool:
    numbers = [int(each) if isinstance(each, bool) else coercion.read_number(each) for each in (one, other)]
    if None not in numbers:
        return numbers[0] == numbers[1]
    return coercion.write_value(one).strip().lower() == coercion.write_value(other).strip().lower()


def _list_keys(term: Term) -> list[str]:
    if term.control and term.type == "answers":
        return [row["value"] for row in term.control.settings["rows"]]
    return list(term.control.members or ()) if term.control else []


@v_args(inline=True)
class _Translator(Transformer[Token, Term]):
    def __init__(self, reader: Sketch) -> None:
        super().__init__()
        self._reader = reader

    def name(self, braced: Token) -> Term:
        return read_name(braced[1:-1], self._reader)

    def number(self, digits: Token) -> Term:
        return constant(Decimal(digits))

    def string(self, quoted: Token) -> Term:
        return constant(re.sub(r"""\\(["'])""", r"\1", quoted[1:-1]))

    def word(self, word: Token) -> Term:
        return _WORDS.get(word.lower()) or constant(str(word))

    def items(self, *items: Term) -> Term:
        return terms.list_of(items)

    def either(self, left: Term, right: Term) -> Term:
        return terms.any_of(map(to_condition, (left, right)))

    def both(self, left: Term, right: Term) -> Term:
        return terms.all_of(map(to_condition, (left, right)))

    def negate(self, operand: Term) -> Term:
        return terms.negate(to_condition(operand))

    def minus(self, _sign: Token, operand: Term) -> Term:
        if isinstance(operand.value, Decimal):
            return constant(-operand.value)
        return terms.calculate("-", terms.ZERO, to_number(operand))

    def test_empty(self, operand: Term, test: Token) -> Term:
        parts = [operand]
        if operand.type == "row":
            parts = [references.read_member(operand, key, self._reader) for key in _list_keys(operand)]
        is_empty = terms.all_of(map(terms.is_empty, parts))
        return is_empty if test.lower() == "empty" else terms.negate(is_empty)

    def compare(self, left: Term, sign: Token, right: Term) -> Term:
        operator = _SIGNS.get(sign.lower(), str(sign))
        if operator in ("==", "!="):
            return _equal(left, right) if operator == "==" else terms.negate(_equal(left, right))
        left, right = _read_if_number(left), _read_if_number(right)
        if left.type == right.type == "string" and not (left.is_constant or right.is_constant):
            left, right = _to_comparable(left), _to_comparable(right)
        ordered = coercion.compare(operator, left, right)
        if "=" in operator and terms.can_be_empty(left) and terms.can_be_empty(right):
            return terms.any_of([ordered, terms.all_of([terms.is_empty(left), terms.is_empty(right)])])
        return ordered

    def search(self, left: Term, sign: Token, right: Term) -> Term:
        operator = sign.lower()
        items = right.operands if right.operator == "list" else (right,)
        if operator in ("anyof", "noneof"):
            if left.is_list:
                found = terms.any_of(_contains(left, each) for each in items)
            elif coercion.get_options(left) and all(each.is_constant for each in items):
                found = coercion.has_option(left, lambda raw: any(is_same(raw, each.value) for each in items))
            else:
                found = _contains(right, left)
        elif left.is_list or operator == "allof" or len(items) == 1:
            found = terms.all_of(_contains(left, each) for each in items)
        else:
            raise terms.mismatch()
        return terms.negate(found) if operator.startswith("no") else found

    def calculate(self, left: Term, sign: Token, right: Term) -> Term:
        left, right = _read_if_number(left), _read_if_number(right)
        if sign == "+" and "string" in (left.type, right.type):
            if any(each.type == "string" and each.operator in ("constant", "+") for each in (left, right)):
                return coercion.concatenate(left, right)
            if left.type == right.type:  # they are added if both are numbers, and joined if not
                raise terms.mismatch()
        left, right = (terms.or_zero(to_number(each)) for each in (left, right))
        if sign.lower() in ("^", "power") and right.value in (1, 2, 3, 4):
            return terms.raise_to(left, int(str(right.value)))
        return terms.calculate(str(sign), left, right)

    def call(self, function: Token, *arguments: Term) -> Term:
        if function.endswith("InArray"):
            return functions.aggregate_rows(function, arguments, self._reader, read_name)
        return functions.apply(function, [_read_if_number(each) if function != "iif" else each for each in arguments])


def _read_if_number(term: Term) -> Term:
    """Read a text as a number where it is known to be one, as SurveyJS does with each value."""
    is_number = term.type == "string" and term.is_constant and coercion.read_number(term.value) is not None
    return to_number(term) if is_number or coercion.is_numeric_choice(term) else term


def _to_comparable(text: Term) -> Term:
    return text if text.control and text.control.kind in ("time", "dateTime", "month") else to_number(text)


def _equal(left: Term, right: Term) -> Term:
    if left.is_constant or left.operator == "list":
        left, right = right, left
    if right.operator == "list" and not right.operands:
        return terms.is_empty(left)
    if left.is_list and right.operator == "list":
        has_as_many = coercion.equal(call("count", "number", left), constant(len(right.operands)))
        return terms.all_of([*(_contains(left, each) for each in right.operands), has_as_many])
    if left.is_list != right.is_list and (right.operator == "list" or right.value is not None):
        return FALSE
    is_listed = left.control and (left.control.options is not None or left.control.guess) and right.is_constant
    if left.type == "string" and not is_listed:
        right = _read_if_number(right) if right.is_constant else right
        if right.type == "boolean":
            right = coercion.to_text(right)
        if right.type == "string" and not (right.is_constant and right.value is None):
            left, right = _fold_case(left), _fold_case(right)
    return coercion.equal(left, right, is_same)


def _contains(whole: Term, item: Term) -> Term:
    if whole.operator == "list":
        return terms.any_of(_equal(item, each) for each in whole.operands)
    if whole.is_list:
        return coercion.contains(whole, item, is_same)
    if item.is_constant and whole.control and whole.control.guess:
        return coercion.equal(whole, item)
    if item.is_constant and coercion.get_options(whole):
        part = coercion.write_value(item.value).lower()
        return coercion.has_option(whole, lambda raw: bool(part) and part in coercion.write_value(raw).lower())
    return coercion.contains(_lower(coercion.to_text(whole)), _lower(coercion.to_text(item)))


def _fold_case(text: Term) -> Term:
    return _lower(constant(str(text.value).strip()) if text.is_constant else call("trim", "string", text))


def _lower(text: Term) -> Term:
    return constant(str(text.value or "").lower()) if text.is_constant else call("lower", "string", text)


@cache
def _load_parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr")
