"""Turns the translated rules of a sketch into its settings, and reports those that could not be translated."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from formside.forms.importers import references, terms
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import CALCULATED, Sketch
from formside.forms.importers.terms import FALSE, TRUE, Term, Untranslatable, constant
from formside.i18n import N_, _

_KINDS_BY_TYPE: dict[object, str] = {"number": "number", "date": "date", "boolean": "checkbox"}
_OTHER_CONSEQUENCE = N_("One of its rules was not translated.")
_CONSEQUENCES = {
    "visible": N_("Its condition was not translated, so it is always shown, and nothing in it is required."),
    "required": N_("The rule that makes it required was not translated, so it is not required."),
    "readOnly": N_("The rule that makes it read-only was not translated, so it can be changed, and is not required."),
    "value": N_("Its calculation was not translated, so the user fills it in."),
    "validation": N_("One of its checks was not translated."),
}


class Inherited(NamedTuple):
    """What a container passes on to the controls in it."""

    visible: Term = TRUE  # the condition of containers that were taken away
    read_only: Term = FALSE
    is_optional: bool = False  # a rule around it was not translated


def translate_rules(sketch: Sketch) -> None:
    for rule in sketch.rules:
        term = rule.find_term()
        if (
            term
            and rule.setting in ("visible", "readOnly", "value", "default")
            and references.reads_inside(term, sketch)
        ):
            rule.failure = Untranslatable(_("It depends on itself."))


def reject_rules_of_layout(sketch: Sketch) -> None:
    """Mark the rules that only a question can have, where a sketch has become something else."""
    for rule in sketch.rules:
        if not sketch.is_input and rule.setting not in ("visible", "readOnly"):
            rule.failure = Untranslatable(_("Only a single question can have such a rule."))


def choose_calculated_kind(sketch: Sketch) -> None:
    if sketch.kind == CALCULATED:
        term = next((rule.find_term() for rule in sketch.list_rules("value")), None)
        sketch.kind = _KINDS_BY_TYPE.get(term and term.type, "text")
        if sketch.kind != "number":
            sketch.settings = {
                key: each for key, each in sketch.settings.items() if key not in ("decimals", "currency")
            }


def apply_rules(sketch: Sketch, around: Inherited) -> tuple[dict[str, Any], Inherited]:
    """Give the settings that follow from a sketch's rules, and what it passes on."""
    failed = {rule.setting for rule in sketch.rules if rule.failure}
    own = TRUE if "visible" in failed else _apply_setting_rules(sketch, "visible", TRUE)
    visible = _combine(sketch, "visible", own, around.visible)
    own = FALSE if failed & {"readOnly", "value"} else _apply_setting_rules(sketch, "readOnly", FALSE)
    read_only = terms.negate(_combine(sketch, "readOnly", terms.negate(own), terms.negate(around.read_only)))
    passed = Inherited(visible, read_only, around.is_optional or bool(failed & {"visible", "readOnly"}))
    settings: dict[str, Any] = {"visible": _write(visible)}
    if sketch.kind == "repeat" and passed.is_optional:
        settings["minRows"] = 0
    if sketch.is_input:
        settings |= dict(_list_input_settings(sketch, passed, is_optional=passed.is_optional or "required" in failed))
    return settings, passed


def report_rules(sketch: Sketch, report: Report) -> None:
    for rule in sketch.rules:
        if rule.failure:
            consequence = _(_CONSEQUENCES.get(rule.setting, _OTHER_CONSEQUENCE))
            report.add(
                sketch, rule.path, f"{consequence} {rule.failure} " + _("It was: %(rule)s", rule=quote(rule.text))
            )
        elif rule.applies_when_empty and not sketch.settings.get("required"):
            report.add(sketch, rule.path, _("One of its checks is made only once it has an answer."))
    has_working_rule = any(not rule.failure for rule in sketch.rules)
    for caveat in (sketch.caveats if has_working_rule else []) + sketch.option_caveats:
        report.add(sketch, sketch.source.path, caveat)
    has_own_value = any(not rule.failure for rule in sketch.list_rules("value") + sketch.list_rules("default"))
    if sketch.is_left_out or not (
        sketch.is_input and sketch.keeps_value and (has_own_value or "default" in sketch.settings)
    ):
        return
    path = next((rule.path for rule in sketch.list_rules("value")), sketch.origins.get("default", sketch.source.path))
    if sketch.is_never_shown:
        report.add(sketch, path, _("It is never shown, so its value is not stored with a submission."))
    elif not sketch.list_rules("value") and any(map(sketch.can_be_hidden_from, sketch.readers)):
        report.add(sketch, path, _("While it is hidden, other rules read it as empty, and not as its default."))


def _list_input_settings(sketch: Sketch, passed: Inherited, *, is_optional: bool) -> Iterator[tuple[str, Any]]:
    for setting in ("value", "default", "min", "max"):
        if term := next(filter(None, (rule.find_term() for rule in sketch.list_rules(setting))), None):
            yield setting, {"expr": term.code}
    is_calculated = any(rule.find_term() for rule in sketch.list_rules("value"))
    yield "readOnly", False if is_calculated else _write(passed.read_only)
    required = FALSE if is_optional else _apply_setting_rules(sketch, "required", FALSE)
    # Nobody could fill in a field that is both.
    yield "required", _write(_combine(sketch, "required", terms.negate(passed.read_only), required))
    if (valid := _apply_setting_rules(sketch, "validation", TRUE)) != TRUE:
        yield "validation", {"expr": valid.code}


def _apply_setting_rules(sketch: Sketch, setting: str, default: Term) -> Term:
    """Apply a setting's rules to its fixed value, one after the other."""
    result = constant(sketch.settings[setting]) if setting in sketch.settings else default
    for rule in sketch.list_rules(setting):
        if term := rule.find_term():
            try:
                is_test = rule.sets is None
                result = terms.all_of([result, term]) if is_test else terms.choose(term, constant(rule.sets), result)
            except Untranslatable as error:
                rule.failure = error
    return result


def _combine(sketch: Sketch, setting: str, own: Term, other: Term) -> Term:
    """Require two conditions. If they are too long together, the sketch's own rules count as not translated."""
    with suppress(Untranslatable):
        return terms.all_of([other, own])
    for rule in sketch.list_rules(setting):
        rule.failure = Untranslatable(_("It is too long."))
    return other


def _write(condition: Term) -> bool | dict[str, str]:
    return bool(condition.value) if condition.is_constant else {"expr": condition.code}
