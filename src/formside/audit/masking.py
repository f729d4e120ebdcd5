"""Takes personal data out of text, before the log stores it: what is known about the user, and what patterns find.

Known values are searched with `str.find`, which takes linear time whatever they are. A regular expression would not.
"""

import json
import re
from collections.abc import Iterator, Mapping

from formside.audit import pii_patterns
from formside.audit.pii_patterns import PiiSpan

NAME = "NAME"

_ESCAPE = re.compile(r"\\[nrt]")
_ODD_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")
_ODD_DASH = re.compile("[\u2010-\u2013\u2212]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each identifier with its label in brackets. `known` maps more of them to their labels."""
    normalized = _normalize(text)
    spans = [*_find_known_values(text, normalized, known), *pii_patterns.find_identifiers(normalized)]
    parts, position = [], 0
    for start, end, label in sorted(spans, key=lambda span: (span.start, -span.end)):
        if start >= position:
            parts += [text[position:start], f"[{label}]"]
        position = max(position, end)
    return "".join(parts) + text[position:]


def _normalize(text: str) -> str:
    """Replace what hides where a word begins: JSON's escapes, and scripts without spaces. The length stays the same."""
    text = _ESCAPE.sub("\n\n", text)
    if text.isascii():
        return text
    return _UNSPACED_SCRIPT.sub("、", _ODD_DASH.sub("-", _ODD_SPACE.sub(" ", text)))


def _find_known_values(text: str, normalized: str, known: Mapping[str, str]) -> Iterator[PiiSpan]:
    """Find the known values, as whole words in any letter case.

    A name's words count singly too, but only as written: Will, and not will.
    """
    folded = _fold_case(text) if known else ""
    for value, label in known.items():
        for spelling in _list_spellings(value.strip()):
            yield from _find_whole_words(folded, normalized, _fold_case(spelling), label)
        for word in value.replace(",", " ").split() if label == NAME else ():
            for spelling in _list_spellings(word) if word[0].isupper() and len(word) > 1 else ():
                yield from _find_whole_words(text, normalized, spelling, NAME)


def _list_spellings(value: str) -> set[str]:
    """List a value as it is, and as it is escaped inside JSON, which is what tools take and return."""
    if value.isascii() and value.isprintable() and '"' not in value and "\\" not in value:
        return {value} - {""}
    return {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}


def _fold_case(text: str) -> str:
    """Put text in lower case, without changing its length."""
    return text.replace("İ", "I").lower().replace("ς", "σ").replace("\u00a0", " ")


def _find_whole_words(text: str, normalized: str, value: str, label: str) -> Iterator[PiiSpan]:
    end = 0
    while (start := text.find(value, end)) >= 0:
        end = start + len(value)
        goes_on_before = normalized[start - 1 : start].isalnum() and normalized[start].isalnum()
        if not (goes_on_before or (normalized[end : end + 1].isalnum() and normalized[end - 1].isalnum())):
            yield PiiSpan(start, end, label)
