"""The checks that both formats have, for which Formside has no setting of its own."""

import re
from collections.abc import Callable

from formside.forms.importers import coercion, references, terms
from formside.forms.importers.sketch import Rule, Sketch, Wording
from formside.forms.importers.terms import Term, call, constant
from formside.i18n import _, ngettext

_LONGEST_PATTERN = 200
_MASK_SIGNS = {"9": "[0-9]", "a": r"\pL", "A": r"\pL", "*": r"[\pL0-9]", "#": r"[\pL0-9]"}


def add_check(sketch: Sketch, path: str, text: str, test: Callable[[Term], Term], message: Wording | None) -> None:
    """Add a test of the control's own value."""
    sketch.rules.append(
        Rule("validation", path, text, lambda: test(references.read_control(sketch, sketch)), message=message)
    )


def add_min_length(sketch: Sketch, least: int | None, path: str, message: Wording | None) -> None:
    def test(value: Term) -> Term:
        return coercion.compare(">=", call("length", "number", coercion.to_text(value)), constant(least))

    if least and least > 1:
        add_check(
            sketch,
            path,
            str(least),
            test,
            message or Wording(_("Use at least %(least)d characters.", least=least), path),
        )


def add_counts(sketch: Sketch, least: int | None, most: int | None, path: str, message: Wording | None) -> None:
    """Limit how many options of a checklist can be ticked."""

    def add(operator: str, bound: int, own_message: str) -> None:
        def test(value: Term) -> Term:
            return coercion.compare(operator, call("count", "number", value), constant(bound))

        add_check(sketch, path, str(bound), test, message or Wording(own_message, path))

    if least and least > 1:
        add(">=", least, ngettext("Choose at least %(num)s option.", "Choose at least %(num)s options.", least))
    if most and most > 0:
        add("<=", most, ngettext("Choose at most %(num)s option.", "Choose at most %(num)s options.", most))


def add_pattern(sketch: Sketch, pattern: str, path: str, message: Wording | None) -> None:
    """Have the whole value match a pattern."""
    pattern = _to_re2(pattern)
    if sketch.kind == "text" and "pattern" not in sketch.settings and len(pattern) <= _LONGEST_PATTERN:
        sketch.settings["pattern"], sketch.origins["pattern"] = pattern, path
        sketch.put("validationMessage", message)
    else:
        add_check(sketch, path, pattern, lambda value: matches(value, pattern), message)


def add_mask(sketch: Sketch, mask: str, path: str) -> None:
    """Have the value fit an input mask. Its punctuation is optional, since nothing types it for the user."""
    pattern = "".join(_MASK_SIGNS.get(sign) or f"{re.escape(sign)}?" for sign in mask).replace("\\ ", " ")
    add_pattern(sketch, pattern, path, Wording(_("Write it like this: %(mask)s", mask=mask), path))


def matches(value: Term, pattern: str) -> Term:
    return terms.call("matches", "boolean", coercion.to_text(value), constant(_to_re2(pattern)))


def to_whole_pattern(pattern: str, *, ignores_case: bool = False) -> str:
    """Turn a pattern that is searched for into one that the whole text must match."""
    is_whole = pattern.startswith("^") and pattern.endswith("$") and "|" not in pattern
    return ("(?i)" if ignores_case else "") + (pattern if is_whole else f"(?s:.*)(?:{pattern})(?s:.*)")


def _to_re2(pattern: str) -> str:
    return re.sub(r"\\(?:u([0-9A-Fa-f]{4})|.)", lambda sign: rf"\x{{{sign[1]}}}" if sign[1] else sign[0], pattern)
