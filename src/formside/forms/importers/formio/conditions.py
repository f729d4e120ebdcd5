"""Reads the rules of a Form.io component: its conditions, calculation, custom check and logic."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from formside import serialization
from formside.forms.importers import coercion, references, terms
from formside.forms.importers.coercion import to_condition
from formside.forms.importers.formio import javascript, json_logic, operators
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import CALCULATED, Rule, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.terms import FALSE, NULL, TRUE, Term, UnknownName, call, constant
from formside.i18n import _
from formside.problems import Invalid

_ORDERINGS = {"greaterthan": ">", "greaterthanorequal": ">=", "lessthan": "<", "lessthanorequal": "<="}
_NEGATIONS = {
    "isNotEqual": "isEqual",
    "isNotEmpty": "isEmpty",
    "notIncludes": "includes",
    "isNotDateEqual": "isDateEqual",
}
_SETTINGS_BY_PROPERTY = {"validate.required": "required", "disabled": "readOnly", "hidden": "visible"}


def read_conditions(sketch: Sketch) -> None:
    source = sketch.source
    conditional = source.get_part("conditional")
    rules = [_read_script(sketch, "visible", source, "customConditional", "show", TRUE, to_condition)]
    simple = _read_simple(sketch, "visible", conditional)
    rules.append(simple or _read_script(sketch, "visible", conditional, "json", "show", TRUE, to_condition))
    conditional.skip(*conditional.raw)
    sketch.rules += filter(None, rules)


def read_values(sketch: Sketch) -> None:
    """Read an input's calculation, its computed default and its custom check."""
    source = sketch.source

    def convert(term: Term) -> Term:
        return coercion.convert(term, references.get_value_type(sketch) if sketch.kind != CALCULATED else None)

    # A calculation that the user can overrule is a default.
    is_default = source.get_flag("allowCalculateOverride")
    rules = [
        _read_script(sketch, "default" if is_default else "value", source, "calculateValue", "value", None, convert),
        _read_script(sketch, "default", source, "customDefaultValue", "value", None, convert),
    ]
    sketch.rules += filter(None, rules)
    for key in ("custom", "json"):
        if rule := _read_check(sketch, source.get_part("validate"), key):
            sketch.rules.append(rule)


def read_logic(sketch: Sketch, report: Report) -> None:
    """Read the logic that makes a component required, disabled or hidden. Any other action is reported."""
    for logic in sketch.source.list_parts("logic"):
        trigger = logic.get_part("trigger")
        for action in logic.list_parts("actions"):
            setting = _SETTINGS_BY_PROPERTY.get(str(action.get_part("property").raw.get("value")))
            rule = _read_trigger(sketch, setting, trigger) if setting and action.raw.get("type") == "property" else None
            if rule and (sketch.is_input or setting != "required"):
                rule.sets = action.get_flag("state") != (setting == "visible")
                sketch.rules.append(rule)
            else:
                report.add(
                    sketch, action.path, _("An action of its logic was left out: %(value)s", value=quote(action.raw))
                )
    sketch.source.skip("logic")


def _read_trigger(sketch: Sketch, setting: str, trigger: SourceObject) -> Rule | None:
    if (kind := trigger.get_text("type")) == "simple":
        return _read_simple(sketch, setting, trigger.get_part("simple"))
    initial = TRUE if kind == "javascript" else None
    return (
        _read_script(sketch, setting, trigger, kind, "result", initial, to_condition)
        if initial or kind == "json"
        else None
    )


def _read_script(
    sketch: Sketch,
    setting: str,
    source: SourceObject,
    key: str,
    result: str,
    initial: Term | None,
    finish: Callable[[Term], Term],
) -> Rule | None:
    """Read a rule that is JavaScript, or JSON Logic."""
    if key not in source or not (script := source.take(key, str, dict)) or not (text := quote(script)):
        return None

    def translate() -> Term:
        logic = _parse_if_json(script) if key == "json" else script
        if isinstance(logic, str):
            return finish(javascript.translate(logic, sketch, result, initial))
        return finish(json_logic.translate(logic, sketch))

    return Rule(setting, source.path_of(key), text, translate)


def _parse_if_json(script: Any) -> Any:
    try:
        return serialization.read_json(script.encode()) if isinstance(script, str) else script
    except Invalid:
        raise terms.Untranslatable(_("It cannot be read.")) from None


def _read_check(sketch: Sketch, validate: SourceObject, key: str) -> Rule | None:
    """Read a check, which gives true or else its message."""

    def finish(outcome: Term) -> Term:
        if rule and (messages := list(dict.fromkeys(_list_messages(outcome)))):
            rule.message = Wording(" ".join(messages), rule.path)
        return _is_accepted(outcome)

    if rule := _read_script(sketch, "validation", validate, key, "valid", TRUE, finish):
        rule.applies_when_empty = True
    return rule


def _is_accepted(outcome: Term) -> Term:
    if outcome.operator == "if":
        return terms.choose(outcome.operands[0], *map(_is_accepted, outcome.operands[1:]))
    return outcome if outcome.type == "boolean" else constant(outcome == NULL)


def _list_messages(outcome: Term) -> Iterator[str]:
    if outcome.operator == "if":
        yield from (message for each in outcome.operands[1:] for message in _list_messages(each))
    elif isinstance(outcome.value, str):
        yield outcome.value


def _read_simple(sketch: Sketch, setting: str, conditional: SourceObject) -> Rule | None:
    """Read a condition as the builder makes it: a list of tests, or in older forms `when` and `eq`."""
    given = conditional.raw
    tests = [each.raw for each in conditional.list_parts("conditions") if "component" in each]
    if tests and given.get("conjunction"):
        join = terms.any_of if given["conjunction"] == "any" else terms.all_of
        is_shown = given.get("show", True) not in (False, "false", None, "")

        def translate() -> Term:
            holds = join(
                _test(str(each.get("operator")), _find(str(each["component"]), sketch), each.get("value"))
                for each in tests
            )
            return holds if is_shown else terms.negate(holds)

    elif "when" in conditional:

        def translate() -> Term:
            holds = _test("isEqual", _find(str(given["when"]), sketch), coercion.write_value(given.get("eq")))
            return holds if given.get("show") in (True, "true") else terms.negate(holds)

    else:
        return None
    return Rule(
        setting,
        conditional.path,
        quote({key: each for key, each in given.items() if each not in ("", None)}),
        translate,
    )


def _test(operator: str, value: Term, expected: Any) -> Term:
    if operator in _NEGATIONS:
        return terms.negate(_test(_NEGATIONS[operator], value, expected))
    if isinstance(expected, dict) and "value" in expected:  # a select's whole option
        expected = expected["value"]
    other = constant(expected)
    match operator:
        case "isEmpty":
            return terms.negate(value) if value.type == "boolean" else terms.is_empty(value)
        case "isEqual" | "includes" if value.is_list:
            return coercion.contains(value, other)
        case "isEqual" if value.type in ("number", "boolean") and other.value is None:
            return FALSE
        case "isEqual" | "isDateEqual":
            return coercion.equal(value, other)
        case "includes":
            return coercion.contains(value, other)
        case "startsWith" | "endsWith":
            return call(operator, "boolean", value.require("string"), coercion.to_text(other))
        case _ if ordering := _ORDERINGS.get(operator.lower().removeprefix("date")):
            return coercion.compare(
                ordering, value if operator.startswith("date") else coercion.to_number(value), other
            )
    raise terms.unsupported(operator)


def _find(path: str, reader: Sketch) -> Term:
    """Read the component that a condition names: by its path from the form or from the reader's row, or by its key."""
    first, *rest = path.split(".")
    own = (each for each in reader.lineage[1:] if each.members is not None)
    others = (each for each in reader.all_sketches if each.members and each.kind != "repeat" and not each.repeat)
    for holder in chain([reader.form], own, others):
        if first in (members := holder.members or {}):
            is_first = next((each for each in reader.all_sketches if each.key == path), None) in members[first]
            if holder is not reader.form and not (is_first and not members[first][0].repeat):
                message = _(
                    "Its condition reads the nearest “%(name)s”. Form.io 5 reads the first in the form, or none.",
                    name=quote(path),
                )
                reader.caveats.append(message)
            term = references.read_object(holder)
            for key in (first, *rest):
                term = _enter(term, key, reader)
            return term
    if any(each.key == path for each in reader.all_sketches):
        raise terms.Untranslatable(_("It reads “%(name)s” from outside its repeat.", name=quote(path)))
    raise UnknownName(path)


def _enter(whole: Term, key: str, reader: Sketch) -> Term:
    """Read a member. A path through the reader's own repeat means the reader's row."""
    found = (whole.control.members or {}).get(key, ()) if whole.control else ()
    if own := next((each for each in found if each in reader.lineage and each.members is not None), None):
        return references.read_object(own)
    return operators.read_property(whole, key, reader)
