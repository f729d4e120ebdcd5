"""Takes personal data out of text, before the log stores it."""

from collections.abc import Mapping

from formside.audit.pii.finder import find_personal_data


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each piece of personal data with its kind in brackets. `known` maps more values to their kinds."""
    parts, position = [], 0
    for start, end, kind in find_personal_data(text, known):
        parts += [text[position:start], f"[{kind}]"]
        position = end
    return "".join(parts) + text[position:]
