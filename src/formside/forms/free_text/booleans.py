"""The answers that a text gives to a question of yes or no: in a word, by a box, or by a box beside a word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_YES = "yes|true|igen|ja|oui|sí"
_NO = "no|false|nem|nein|non"
_TICKED = r"[☑☒✓✔]|\[x\]"
_EMPTY = r"☐|\[ ?\]"
_WORD = rf"(?<![\w-])(?:{_YES}|{_NO})(?![\w-])"
_NO_ANSWER = "|".join(
    (
        r"\bno[.:]{0,2} ?[\w#/-]{0,20}\d",  # Invoice No. 12
        rf"\bnot {_WORD}",
        rf"{_WORD} ?(?:/|or) ?{_WORD}",
        rf"(?:{_EMPTY}) ?{_WORD}|{_WORD} ?(?:{_EMPTY})",
    )
)
# Read from the left, each box goes with its own word, in "☐ Yes ☑ No" as in "Yes ☐ No ☑".
_ANSWER = re.compile(
    rf"{_NO_ANSWER}|(?:{_TICKED}) ?(?P<after>{_WORD})|"
    rf"(?P<word>{_WORD})(?: ?(?:{_TICKED}))?|(?P<box>{_TICKED}|{_EMPTY})",
    re.IGNORECASE,
)
_MEANS_YES = re.compile(rf"{_YES}|{_TICKED}", re.IGNORECASE)
_EMPTY_BEFORE = re.compile(rf"(?:{_EMPTY}) ?\Z")


class BooleanMatch(NamedTuple):
    start: int
    end: int
    is_yes: bool


def find_booleans(text: str) -> Iterator[BooleanMatch]:
    for found in _ANSWER.finditer(text):
        if part := found.lastgroup:
            yield BooleanMatch(*found.span(part), bool(_MEANS_YES.fullmatch(found[part])))


def is_unticked(text: str, at: int) -> bool:
    """Whether the words here follow an empty box."""
    return bool(_EMPTY_BEFORE.search(text[max(at - 4, 0) : at]))
