"""The terms that read a form's values: a control, a part of one, or something about all of a repeat's rows."""

from dataclasses import replace
from functools import reduce
from typing import cast

from formside.expressions import ListOf, Type, format_reference
from formside.forms.controls import KINDS
from formside.forms.importers import coercion, terms
from formside.forms.importers.sketch import CALCULATED, FORM, VARIABLE, Guess, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.terms import TRUE, ZERO, Term, UnknownName, Untranslatable, call, constant, operate
from formside.i18n import _

ROWS = ListOf("row")

_COMMA = constant(", ")


def read_object(holder: Sketch) -> Term:
    """Give the values of the form, of a container, or of one row of a repeat. Only its members can be used."""
    return Term(holder.key or FORM, "row", "object", control=holder)


def read_control(sketch: Sketch, reader: Sketch) -> Term:
    sketch.readers.add(reader)
    if sketch.is_single_row:
        raise terms.unsupported(sketch.key)
    if sketch.kind == "repeat":
        return _name(sketch, ROWS)
    if sketch.members is not None:
        return read_object(sketch)
    if sketch.kind == VARIABLE:
        return Term(f"variables.{sketch.name}", sketch.settings["type"], "name")
    if sketch is reader or not (calculations := sketch.list_rules("value")):
        if sketch.is_never_shown and sketch.keeps_value and "default" in sketch.settings:
            return coercion.convert(constant(sketch.settings["default"]), get_value_type(sketch))
        return _name(sketch, get_value_type(sketch))
    if not (calculation := calculations[0].find_term()):
        raise Untranslatable(_("It reads “%(name)s”, whose calculation was not translated.", name=sketch.key[:100]))
    if sketch.keeps_value and sketch.can_be_hidden_from(reader):  # here it would be empty, so work it out in place
        return calculation
    return _name(sketch, (calculation.type or "string") if sketch.kind == CALCULATED else get_value_type(sketch))


def get_value_type(sketch: Sketch) -> Type:
    return cast("Type", getattr(KINDS.get(sketch.kind), "value_type", "string"))


def read_member(whole: Term, key: str, reader: Sketch) -> Term:
    """Read what is under a key of an object, or the length of a list or a text."""
    sketch = whole.control
    if sketch and whole.type == "row" and key in (members := sketch.members or {}):
        found = [read_control(each, reader) for each in members[key]]
        if found[0].type == "row":  # containers with one key share their members
            return found[0]
        if found[1:] and any(each.type == ROWS for each in found):
            raise terms.unsupported(key)
        return reduce(terms.coalesce, found)
    if key == "length" and whole.type != "row":
        return call("count", "number", whole) if whole.is_list else call("length", "number", whole.require("string"))
    if sketch and sketch.guess and not sketch.guess.is_part and sketch.kind in ("text", "section"):
        return read_control(_add_guessed_part(sketch, key), reader)
    if sketch and whole.type == "answers":
        if key not in (row["value"] for row in sketch.settings["rows"]):
            raise UnknownName(key)
        return Term(format_reference(("controls", sketch.name, key)), "string", "name", control=sketch)
    raise UnknownName(key) if whole.type == "row" else terms.unsupported(f".{key}")


def read_row(rows: Term, reader: Sketch) -> Term:
    """Give any one of a repeat's rows, for a term that `in_some_row` or `list_column` then applies to all of them."""
    if rows.type != ROWS or not rows.control:
        raise terms.mismatch()
    if reader.repeat is rows.control:
        raise Untranslatable(_("A rule in a repeat cannot read its other rows."))
    return read_object(rows.control)


def list_column(cell: Term, rows: Term) -> Term:
    """Turn one row's value into the list of all the rows' values."""
    if not _is_cell(cell, rows) or cell.is_list or cell.type is None:
        raise terms.unsupported(cell.code)
    return replace(cell, type=ListOf(cell.type))


def sum_rows(number: Term, rows: Term) -> Term:
    """Add up a term over all the rows. An empty value counts as zero."""
    match number:
        case Term(operator="coalesce", operands=(cell, fallback)) if fallback == ZERO:
            return sum_rows(cell, rows)
        case Term(operator="constant"):
            return terms.calculate("*", number, call("count", "number", rows))
    return call("sum", "number", list_column(number.require("number"), rows))


def sum_rows_or_empty(number: Term, rows: Term) -> Term:
    """Add up a term over all the rows, as `sum_or_empty` does."""
    total = sum_rows(number, rows)
    return sum_or_empty(total.operands[0]) if terms.can_be_empty(number) and total.operator == "sum" else total


def sum_or_empty(numbers: Term) -> Term:
    """Add up a list as Lodash does: no items give 0, but items that are all empty give no value."""
    total = call("sum", "number", numbers)
    tests = [operate(">", "boolean", call("count", "number", numbers), ZERO)]
    if numbers.control and (repeat := numbers.control.repeat):
        tests.append(terms.is_empty(_name(repeat, ROWS)))
    return Term(terms.choose(terms.any_of(tests), total).code, "number", "sum or empty", (total,))


def in_some_row(condition: Term, rows: Term) -> Term:
    """Test whether a condition holds in any row. It can test only one of the row's values at a time."""
    if not _reads_row(condition, rows):
        return terms.all_of([condition, terms.is_filled(rows)])
    match condition:
        case Term(operator="or"):
            return terms.any_of(in_some_row(each, rows) for each in condition.operands)
        case Term(operator="and") if sum(_reads_row(each, rows) for each in condition.operands) == 1:
            return terms.all_of(
                in_some_row(each, rows) if _reads_row(each, rows) else each for each in condition.operands
            )
        case Term(operator="name"):
            return operate("in", "boolean", TRUE, list_column(condition, rows))
        case Term(operator="==", operands=(cell, other)) if not _reads_row(other, rows):
            return operate("in", "boolean", other, list_column(cell, rows))
        case Term(operator="not", operands=(Term(operator="name") as cell,)):
            return terms.negate(_in_each_row(cell, TRUE, rows))
        case Term(operator="!=", operands=(cell, Term(operator="constant") as other)):
            return terms.negate(_in_each_row(cell, other, rows))
        case Term(operator="empty", operands=(cell,)):
            return operate(
                "<", "boolean", call("count", "number", list_column(cell, rows)), call("count", "number", rows)
            )
        case Term(operator="in", operands=(Term(value=str(option)), cell)) if cell.is_list and _is_cell(cell, rows):
            if not any("," in each for each in coercion.get_options(cell) or ","):  # so that commas part the options
                ticked = reduce(coercion.concatenate, [_COMMA, call("join", "string", cell), _COMMA])
                return operate("in", "boolean", constant(f", {option}, "), ticked)
        case Term(operator="in", operands=(cell, Term(operator="list") as others)) if not _reads_row(others, rows):
            return terms.any_of(operate("in", "boolean", each, list_column(cell, rows)) for each in others.operands)
        case Term(operator="not", operands=(Term(operator="empty", operands=(cell,)),)):
            return operate(">", "boolean", call("count", "number", list_column(cell, rows)), ZERO)
        case Term(operator="<" | "<=" | ">" | ">=", operands=(cell, other)) if not _reads_row(other, rows):
            extreme = call("min" if "<" in condition.operator else "max", cell.type, list_column(cell, rows))
            return operate(condition.operator, "boolean", extreme, other)
    raise Untranslatable(_("Formside cannot put this test to each row."))


def display(term: Term) -> Term:
    """Give the label of the chosen option, or any other value as it is."""
    options = term.control.settings.get("options", ()) if term.control and term.type == "string" else ()
    shown = term
    for option in reversed(options):
        label = option["label"].text if isinstance(option["label"], Wording) else option["label"]
        if label != option["value"]:
            shown = terms.choose(operate("==", "boolean", term, constant(option["value"])), constant(label), shown)
    return shown


def reads_inside(term: Term, sketch: Sketch) -> bool:
    """Whether a term reads a control, or any control that is in it."""
    if term.operator == "name":
        return bool(term.control and sketch in term.control.lineage)
    return any(reads_inside(each, sketch) for each in term.operands)


def _name(sketch: Sketch, type: Type) -> Term:
    return Term(f"controls.{sketch.name}", type, "name", control=sketch)


def _in_each_row(cell: Term, value: Term, rows: Term) -> Term:
    column = list_column(cell, rows)
    tests = [operate("==", "boolean", call(extreme, cell.type, column), value) for extreme in ("min", "max")]
    is_full = operate("==", "boolean", call("count", "number", column), call("count", "number", rows))
    return terms.any_of([terms.is_empty(rows), terms.all_of([is_full, *tests])])


def _is_cell(term: Term, rows: Term) -> bool:
    return term.operator == "name" and term.control is not None and term.control.repeat is rows.control


def _reads_row(term: Term, rows: Term) -> bool:
    return _is_cell(term, rows) or any(_reads_row(each, rows) for each in term.operands)


def _add_guessed_part(whole: Sketch, key: str) -> Sketch:
    """Make a custom component a section, since a rule reads a part of its value, and add a control for that part."""
    whole.kind = "section"
    part = whole.add("text", SourceObject({}, whole.source.path), key)
    guessed = sum(bool(each.guess) for each in whole.children)
    whole.children.insert(guessed, whole.children.pop())
    part.guess = Guess(is_part=True)
    part.choose_name(whole.name)
    whole.add_member(key, part)
    return part
