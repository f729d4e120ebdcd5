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
    plain = _plain(text)
    spans = [*_known(text, plain, known), *pii_patterns.find_identifiers(plain)]
    parts, position = [], 0
    for start, end, label in sorted(spans, key=lambda span: (span.start, -span.end)):
        if start >= position:
            parts += [text[position:start], f"[{label}]"]
        position = max(position, end)
    return "".join(parts) + text[position:]


def _plain(text: str) -> str:
    """Of the same length, without what hides where a word begins: JSON's escapes, and scripts without spaces."""
    text = _ESCAPE.sub("\n\n", text)
    if text.isascii():
        return text
    return _UNSPACED_SCRIPT.sub("、", _ODD_DASH.sub("-", _ODD_SPACE.sub(" ", text)))


def _known(text: str, plain: str, known: Mapping[str, str]) -> Iterator[PiiSpan]:
    """As whole words in any letter case. A name's words count singly too, but only as written: Will, and not will."""
    folded = _folded(text) if known else ""
    for secret, label in known.items():
        for spelling in _spellings(secret.strip()):
            yield from _whole_words(folded, plain, _folded(spelling), label)
        for word in secret.replace(",", " ").split() if label == NAME else ():
            for spelling in _spellings(word) if word[0].isupper() and len(word) > 1 else ():
                yield from _whole_words(text, plain, spelling, NAME)


def _spellings(secret: str) -> set[str]:
    """As it is, and as it is written inside JSON, which is what tools are given and give."""
    if secret.isascii() and secret.isprintable() and '"' not in secret and "\\" not in secret:
        return {secret} - {""}
    return {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}


def _folded(text: str) -> str:
    """In lower case, and of the same length."""
    return text.replace("İ", "I").lower().replace("ς", "σ").replace("\u00a0", " ")


def _whole_words(text: str, plain: str, secret: str, label: str) -> Iterator[PiiSpan]:
    end = 0
    while (start := text.find(secret, end)) >= 0:
        end = start + len(secret)
        goes_on_before = plain[start - 1 : start].isalnum() and plain[start].isalnum()
        if not (goes_on_before or (plain[end : end + 1].isalnum() and plain[end - 1].isalnum())):
            yield PiiSpan(start, end, label)
