"""Takes personal data out of text, before the log stores it."""

from collections.abc import Iterable, Mapping

from formside.audit.pii.finder import find_personal_data

_AROUND_A_CUT = 2000  # characters


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each piece of personal data with its kind in brackets. `known` maps more values to their kinds."""
    parts, position = [], 0
    for start, end, kind in find_personal_data(text, known):
        parts += [text[position:start], f"[{kind}]"]
        position = end
    return "".join(parts) + text[position:]


def cut_outside_personal_data(text: str, length: int, known: Mapping[str, str]) -> str:
    """Cut a text to at most a length, but not within personal data, whose first half could no longer be found."""
    start = max(length - _AROUND_A_CUT, 0)
    spans = find_personal_data(text[start : length + _AROUND_A_CUT], known)
    return text[: min([length, *(start + each.start for each in spans if start + each.end > length)])]


def mask_excerpts(text: str, spans: Iterable[tuple[int, int]], known: Mapping[str, str]) -> list[str]:
    """Cut out parts of a text. One that touches personal data becomes its kind, since alone it could not be found."""
    personal = find_personal_data(text, known)
    return [
        next((f"[{each.kind}]" for each in personal if each.start < end and start < each.end), text[start:end])
        for start, end in spans
    ]
