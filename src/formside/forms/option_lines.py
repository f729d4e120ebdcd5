"""Options as a designer types them, one on each line.

    [GB | IE]                      those below are offered for these answers; [] is for any
    LON = London | The capital     the stored value, the label and a description

A backslash before `=`, `|`, `[` or another backslash makes that one plain text.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from formside.forms.controls.options import Option, OptionIndex

_EQUALS, _BAR = " = ", " | "
_ESCAPED = re.compile(r"\\([=|\[\\])")
_TO_ESCAPE = re.compile(r"(?<![^ ])[=|](?![^ ])|^\[|\\(?=[=|\[\\])")


def parse_options(text: str) -> list[Any]:
    """Read the lines as JSON. An option that is repeated under several headings is one option, for all of them."""
    options: list[dict[str, Any]] = []
    under_headings: dict[tuple[str, ...], dict[str, Any]] = {}
    answers: list[str] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line.startswith("[") and line.endswith("]"):
            answers = list(filter(None, map(_unescape, line[1:-1].split(_BAR))))
            continue
        named, _bar, description = line.partition(_BAR)
        value, _equals, label = named.partition(_EQUALS)
        texts = _unescape(value), _unescape(label or value), _unescape(description)
        if answers and texts in under_headings:
            earlier = under_headings[texts]
            earlier["showFor"] = list(dict.fromkeys([*earlier["showFor"], *answers]))
            continue
        options.append(dict(zip(("value", "label", "description"), texts, strict=True), showFor=answers))
        if answers:
            under_headings[texts] = options[-1]
    return list(map(_shorten, options))


def format_options(options: Sequence[str | Option]) -> str:
    return "\n".join(_list_lines(options))


def _list_lines(options: Sequence[str | Option]) -> Iterator[str]:
    answers: tuple[str, ...] = ()
    for option in OptionIndex(options).options:
        if option.show_for != answers:
            answers = option.show_for
            yield f"[{_BAR.join(map(_escape, answers))}]"
        named = _EQUALS.join(map(_escape, dict.fromkeys([option.value, option.label])))
        yield f"{named}{_BAR}{_escape(option.description)}" if option.description else named


def _shorten(option: dict[str, Any]) -> Any:
    given = {key: part for key, part in option.items() if part}
    return option["value"] if given.keys() == {"value", "label"} and option["value"] == option["label"] else given


def _escape(text: str) -> str:
    return _TO_ESCAPE.sub(r"\\\g<0>", text.replace("\n", " "))


def _unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text.strip())
