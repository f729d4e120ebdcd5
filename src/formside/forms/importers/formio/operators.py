"""What JavaScript and JSON Logic have in common: their operators, and how they reach a form's data."""

from formside.forms.importers import coercion, references, terms
from formside.forms.importers.coercion import to_condition, to_number
from formside.forms.importers.formio import option_types
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import FALSE, ORDERINGS, ZERO, Term, call, constant

NOW = Term("today()", "date", "now")  # a moment, and so later than today's date
DAY = constant(86_400_000)  # milliseconds

# For the result of each kind of search, whether a comparison with it means that something was found.
_SEARCH_TESTS: dict[str, dict[tuple[str, object], bool]] = {
    "indexOf": {(">", -1): True, (">=", 0): True, ("<", 0): False, ("==", -1): False},
    "filter.length": {(">", 0): True, (">=", 1): True, ("<", 1): False, ("==", 0): False},
    "find": {("==", None): False},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def read_root(name: str, reader: Sketch) -> Term | None:
    """Read one of the names that Form.io gives each rule."""
    match name:
        case "data":
            return references.read_object(reader.form)
        case "row":
            return references.read_object(reader.holder)
        case "input":
            return references.read_control(reader, reader)
    return None


def search(kind: str, is_found: Term) -> Term:
    """Give the result of a search, of which a script can only ask whether anything was found."""
    return Term(is_found.code, None, kind, (is_found,))


def read_property(whole: Term, key: str, reader: Sketch) -> Term:
    sketch = whole.control
    if whole.operator == "filter" and key == "length":
        return search("filter.length", *whole.operands)
    if sketch and sketch.kind == "checklist" and (key != "length" or sketch.source.raw.get("type") == "selectboxes"):
        return coercion.contains(whole, constant(key))
    is_select = sketch and (sketch.kind == "dropdown" or (sketch.kind == "text" and sketch.guess))
    if is_select and key == "value":  # a select can store its whole option
        return whole
    if sketch and sketch.kind == "dropdown" and key == "label" and sketch.options:
        return references.display(whole)
    return references.read_member(whole, key, reader)


def read_path(whole: Term, path: str, reader: Sketch) -> Term:
    for key in path.split(".") if path else ():
        whole = read_property(whole, key, reader)
    return whole


def apply_operator(operator: str, left: Term, right: Term) -> Term:
    match operator:
        case _ if (is_found := _read_search_test(operator, left, right)) is not None:
            return left.operands[0] if is_found else terms.negate(left.operands[0])
        case "==" | "===" if left.operator == "typeof" and right.value == "undefined":
            return terms.is_empty(left.operands[0])
        case "||" if left.type == right.type and (left.type == "string" or right == ZERO):
            return terms.coalesce(left, right)
        case "||" if left.type == "string" and right == ZERO:
            return terms.choose(terms.is_filled(left), left, right)
        case "||" if left.is_list and right.operator == "list" and not right.operands:
            return left
        case "||" if left.type == "row":
            return left
        case "&&" if left.type == "row":  # a guard against an error that cannot happen here
            return right
        case "&&" if left.is_list and left.control and references.reads_inside(right, left.control):  # the same
            return right
        case "||":
            return terms.choose(condition := to_condition(left), _narrow(left, condition, right), right)
        case "&&":
            return terms.choose(condition := to_condition(left), right, _narrow(left, condition, right))
        case "??":
            return terms.coalesce(left, right)
        case "!=" | "!==":
            return terms.negate(apply_operator("=" + operator[1:], left, right))
        case "===" if _differ_in_type(left, right):
            return FALSE
        case "==" if left.type == "boolean" and right.is_constant and right.type == "string":  # true == "true" is false
            return coercion.equal(to_number(left), right)
        case "==" | "===":
            option_types.warn_if_type_matters(left, right, is_strict=operator == "===")
            return coercion.equal(left, right)
        case _ if operator in ORDERINGS:
            return _compare(operator, left, right)
        case "+" if "string" in (_get_source_type(left), _get_source_type(right)):
            return coercion.concatenate(left, right)
        case "-" if left.type == right.type == "date" and NOW not in (left, right):
            return terms.calculate("*", call("daysBetween", "number", right, left), DAY)
        case "+":
            return terms.calculate("+", to_number(left), to_number(right))
    return terms.calculate(operator, cast_to_number(left), cast_to_number(right))


def includes(whole: Term, item: Term) -> Term:
    """Test whether a list has an item, which JavaScript compares strictly, or a text has another in it."""
    if whole.is_list:
        for each in whole.operands if whole.operator == "list" else [whole]:
            option_types.warn_if_type_matters(each, item, is_strict=True)
    return coercion.contains(whole, item)


def cast_to_number(term: Term) -> Term:
    """Convert as `Number` does, for which an empty text is 0."""
    if term.type == "string":
        return terms.choose(terms.is_empty(term), ZERO, to_number(term))
    return to_number(term)


def _read_search_test(operator: str, left: Term, right: Term) -> bool | None:
    tests = _SEARCH_TESTS.get(left.operator, {}) if right.is_constant else {}
    return tests.get((operator[:2], right.value))


def _narrow(left: Term, condition: Term, right: Term) -> Term:
    """Give the value of a left side that decides `&&` or `||`. Beside a condition, only its truth can matter."""
    return condition if right.type == "boolean" else left


def _compare(operator: str, left: Term, right: Term) -> Term:
    if left == NOW:
        return _compare(_MIRRORED[operator], right, left) if right != NOW else constant("=" in operator)
    if right == NOW:
        operator = "<=" if "<" in operator else ">"
    if {left.type, right.type} == {"number", "string"}:
        option_types.warn_if_ordered_as_boolean(operator, left, right)
        option_types.warn_if_ordered_as_boolean(_MIRRORED[operator], right, left)
        left, right = cast_to_number(left), cast_to_number(right)
    return coercion.compare(operator, left, right)


def _get_source_type(term: Term) -> object:
    is_converted = coercion.is_numeric_choice(term) and not (term.control and term.control.stores_text)
    return "number" if is_converted else term.type


def _differ_in_type(left: Term, right: Term) -> bool:
    """Whether two values can never be strictly equal. Form.io converts a choice's value, so its type is not known."""
    sides = (left, right)
    if any(each.is_constant and each.value is None for each in sides):
        return False
    if any(each.control and (each.control.options is not None or each.control.guess) for each in sides):
        return False
    return len({left.type, right.type} & {"string", "number", "boolean"}) > 1
