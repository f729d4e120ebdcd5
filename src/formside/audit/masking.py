"""Takes what is known about a person out of text, before the log stores it.

It searches with `str.find`, which takes linear time whatever the user has typed. A regular expression would not.
"""

from collections.abc import Iterator, Mapping

NAME = "NAME"


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each key of `known`, as a whole word in any letter case, with its label.

    The words of a name are replaced singly too, but only as they are written: Will, and not will.
    """
    folded = _folded(text)
    searches = [(folded, _folded(secret), label) for secret, label in known.items() if secret.strip()]
    searches += [
        (text, word, NAME) for name, label in known.items() if label == NAME for word in name.split() if word.istitle()
    ]
    spans = sorted(
        (start, -len(secret), label) for within, secret, label in searches for start in _whole_words(within, secret)
    )
    parts, position = [], 0
    for start, minus_length, label in spans:
        if start >= position:
            parts += [text[position:start], f"[{label}]"]
        position = max(position, start - minus_length)
    return "".join(parts) + text[position:]


def _folded(text: str) -> str:
    """In lower case, and of the same length."""
    return text.replace("İ", "I").lower().replace("ς", "σ")


def _whole_words(text: str, secret: str) -> Iterator[int]:
    end = 0
    while (start := text.find(secret, end)) >= 0:
        end = start + len(secret)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            yield start
