from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formside import expressions
from formside.expressions import FUNCTIONS, ExpressionError, ListOf, parse, parse_template

NAMES = {
    ("controls", "net"): ("number", Decimal("0.1")),
    ("controls", "none"): ("number", None),
    ("controls", "name"): ("string", "Ada"),
    ("controls", "blank"): ("string", None),
    ("controls", "day"): ("date", date(2031, 1, 31)),
    ("controls", "amounts"): (ListOf("number"), [Decimal(2), None, Decimal(4)]),
    ("globals", "odd-key.1"): ("boolean", True),
}


def type_of(reference):
    if reference not in NAMES:
        raise ExpressionError("unknown")
    return NAMES[reference][0]


def value(source, read=parse):
    tree = read(source)
    expressions.infer_type(tree, type_of)
    return expressions.evaluate(tree, lambda reference: NAMES[reference][1])


EXAMPLES = {
    "controls.net + 0.2 == 0.3": True,
    "2 + 3 * -4 - (1 - 2) / 4": Decimal("-9.75"),
    "9100000000000000123 + 1": 9100000000000000124,
    "controls.none * 2": None,
    "controls.none > 0 or controls.none <= 0": False,
    "controls.blank + 'x' + controls.name": "xAda",
    'controls.blank == ""': True,
    "not 1 > 2 and true": True,
    "2 in controls.amounts and 3 not in [1, 2] and 'd' in controls.name": True,
    'globals["odd-key.1"]': True,
    "if(controls.net == 0.1, 1, 1 / 0)": 1,
    "if(false, 'x')": None,
    "false and 1 / 0 > 1": False,
    "coalesce(controls.none, 5)": 5,
    "empty(controls.blank) and not empty(0)": True,
    "text(1.50) + text(controls.day) + text(true)": "1.502031-01-31true",
    "upper(left(trim(' abc '), 2)) + lower(right('XYZ', 1))": "ABz",
    "length(controls.blank) + length('é')": 1,
    "replace('a-b-c', '-', '')": "abc",
    "startsWith(controls.name, 'A') and endsWith(controls.name, 'a')": True,
    "number('7.25') + round(2.5) + round(1.005, 2)": Decimal("11.26"),
    "floor(-1.5) + ceil(1.2) + abs(-3)": 3,
    "[mod(7, 3), mod(-7, 3), mod(7, -3), mod(5.5, 2)]": [1, 2, -2, Decimal("1.5")],
    "text(mod(-6, 3))": "0",
    "[matches(controls.name, 'A.+'), matches(controls.name, 'A'), matches(null, '.+')]": [True, False, False],
    "[age(date('2000-01-31'), controls.day), age(date('2000-02-01'), controls.day)]": [31, 30],
    "[age(date('2000-02-29'), date('2001-02-28')), age(addMonths(today(), -30)), age(null)]": [0, 2, None],
    "addMonths(controls.day, 1)": date(2031, 2, 28),
    "daysBetween(date('2031-01-01'), addDays(controls.day, 1))": 31,
    "[year(controls.day), month(controls.day), day(controls.day), weekday(controls.day)]": [2031, 1, 31, 5],
    "today() > date('2020-01-01')": True,
    "[sum(controls.amounts), average(controls.amounts), count(controls.amounts), sum([])]": [6, 3, 2, 0],
    "min(controls.amounts) + max([1, 9]) + first(controls.amounts) + last(controls.amounts)": 17,
    "join(controls.amounts, '+')": "2+4",
    "+".join("1" * 1000): 1000,
}


@pytest.mark.parametrize(("source", "expected"), EXAMPLES.items(), ids=lambda each: str(each)[:40])
def test_an_expression_gives_its_value(source, expected):
    assert value(source) == expected


def test_every_function_has_an_example():
    assert [name for name in FUNCTIONS if f"{name}(" not in " ".join(EXAMPLES)] == []


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1 +", "ends too soon"),
        ("1 = 2", "“=” at character 3"),
        ("1 < 2 < 3", "“<” at character 7"),
        ("controls.net + 'x'", "mixes a number with text"),
        ("controls.amounts * 2", "given a list of numbers"),
        ("1 and true", "needs true or false"),
        ("if(true, 1, 'x')", "mixes"),
        ("uper('x')", "Did you mean upper"),
        ("left('x')", r"left\(text, count\)"),
        ("__import__('os')", "no function"),
        ("1 / 0", "divides by zero"),
        ("mod(1, 0)", "divides by zero"),
        ("false and matches('a', '(')", "pattern cannot be used"),
        ("matches('a', '(' + '?=a)')", "pattern cannot be used"),
        ("number('NaN')", "30 digits"),
        ("100000000000000000000 * 100000000000000000000", "30 digits"),
        ("addDays(controls.day, 99999999)", "out of range"),
        (" " * 2000 + "1", "2,000 characters"),
        ("-" * 60 + "1", "50 deep"),
        ("replace(" * 8 + "'aaaaaaaaaa'" + ", 'a', 'aaaaaaaaaaaaaaaaaaaa')" * 8, "200,000"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_fault_names_its_cause(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        value(source)


def test_a_template_holds_expressions():
    assert (
        value("{ {{ controls.name }} owes {{controls.net}}{{ controls.none }} {{ '}}{{' }}", parse_template)
        == "{ Ada owes 0.1 }}{{"
    )
    with pytest.raises(ExpressionError, match="no closing"):
        parse_template("Hello {{ controls.name")


def test_a_rename_changes_names_and_nothing_else():
    text = "controls.net {{ controls.net+controls.network + controls['net'] + length('controls.net') }}"
    renamed = expressions.rename(text, parse_template(text), ("controls", "net"), ("controls", "sum"))
    assert renamed == "controls.net {{ controls.sum+controls.network + controls.sum + length('controls.net') }}"


WORDS = [
    *map(expressions.format_reference, NAMES),
    *FUNCTIONS,
    *[
        "(",
        ")",
        "(",
        ")",
        "[",
        "]",
        ",",
        ",",
        "+",
        "-",
        "*",
        "/",
        "==",
        "<",
        "in",
        "and",
        "or",
        "not",
        "0",
        "1.5",
        "'a'",
        "null",
        "true",
        "{{",
        "}}",
        ".",
        '"',
        "\\",
    ],
]


@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), st.sampled_from([parse, parse_template]))
def test_any_text_gives_a_value_or_a_clear_error(source, read):
    try:
        result = value(source, read)
    except ExpressionError as error:
        result = str(error)
    assert isinstance(expressions.as_text(result), str)


@given(st.text(min_size=1, max_size=100) | st.dates() | st.booleans() | st.decimals(-(10**9), 10**9, places=3))
def test_a_literal_reads_back_as_its_value(original):
    assert value(expressions.to_literal(original)) == original


NUMBERS = st.decimals(0, 99, places=1).map(lambda number: (str(number), Fraction(number)))


def combined(operands):
    products = st.tuples(operands, operands).map(lambda two: (f"({two[0][0]}) * ({two[1][0]})", two[0][1] * two[1][1]))
    sums = st.tuples(operands, operands).map(lambda two: (f"{two[0][0]} + {two[1][0]}", two[0][1] + two[1][1]))
    differences = st.tuples(operands, operands).map(lambda two: (f"{two[0][0]} - ({two[1][0]})", two[0][1] - two[1][1]))
    return products | sums | differences


@given(st.recursive(NUMBERS, combined, max_leaves=10))
def test_arithmetic_is_exact(example):
    source, expected = example
    assert Fraction(value(source)) == expected
