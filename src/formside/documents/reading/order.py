"""From word boxes to text in reading order."""

from collections.abc import Sequence

from formside.documents.reading.words import Word


def in_reading_order(words: Sequence[Word], aspect: float) -> tuple[str, list[Word]]:
    lines: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if not lines or (word.top + word.bottom) / 2 > lines[-1][0].bottom:
            lines.append([])
        lines[-1].append(word)
    for line in lines:
        line.sort(key=lambda word: word.left)
    return "\n".join(" ".join(word.text for word in line) for line in lines), [word for line in lines for word in line]
