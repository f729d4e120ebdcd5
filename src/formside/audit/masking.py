"""Takes personal data out of text, before the log stores it."""

from collections.abc import Iterable, Mapping

from formside.audit.pii.finder import find_personal_data


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each piece of personal data with its kind in brackets. `known` maps more values to their kinds."""
    parts, position = [], 0
    for start, end, kind in find_personal_data(text, known):
        parts += [text[position:start], f"[{kind}]"]
        position = end
    return "".join(parts) + text[position:]


def mask_excerpts(text: str, spans: Iterable[tuple[int, int]], known: Mapping[str, str]) -> list[str]:
    """Cut out parts of a text. One that touches personal data becomes its kind, since alone it could not be found."""
    personal = find_personal_data(text, known)
    return [
        next((f"[{each.kind}]" for each in personal if each.start < end and start < each.end), text[start:end])
        for start, end in spans
    ]
