"""Numbers that are written as words, in English, German and Hungarian: "five days" supports "5 days"."""

import re
from collections.abc import Iterator

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
    "twenty thirty forty fifty sixty seventy eighty ninety",
)
_GERMAN = (
    "null ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn "
    "achtzehn neunzehn",
    "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
)
_HUNGARIAN = (
    "nulla egy két három négy öt hat hét nyolc kilenc tíz tizenegy tizenkét tizenhárom tizennégy tizenöt tizenhat "
    "tizenhét tizennyolc tizenkilenc",
    "húsz harminc negyven ötven hatvan hetven nyolcvan kilencven",
)
_OTHERS = {"once": 1, "twice": 2, "dozen": 12, "eine": 1, "einen": 1, "einem": 1, "einer": 1, "kettő": 2}
_SCALES = {
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "hundert": 100,
    "tausend": 1000,
    "száz": 100,
    "ezer": 1000,
}
# These are more often other words.
_AMBIGUOUS = ("null", "hat", "elf")


def _list_words(language: tuple[str, str], compound: str) -> Iterator[tuple[str, int]]:
    small, tens = map(str.split, language)
    yield from ((word, number) for number, word in enumerate(small))
    for ten, word in enumerate(tens, 2):
        yield word, 10 * ten
        stem = "huszon" if word == "húsz" else word
        yield from ((compound.format(ten=stem, unit=small[unit]), 10 * ten + unit) for unit in range(1, 10))


_NUMBERS = (
    dict(
        [
            *_list_words(_ENGLISH, "{ten}-{unit}"),
            *_list_words(_GERMAN, "{unit}und{ten}"),
            *_list_words(_HUNGARIAN, "{ten}{unit}"),
        ]
    )
    | _OTHERS
    | _SCALES
)
_WORD = re.compile(
    rf"(?:(?:{'|'.join(_ENGLISH[1].split())})[- ](?=(?:{'|'.join(_ENGLISH[0].split()[1:10])})\b))?[^\W\d_]++",
    re.IGNORECASE,
)


def find_number_words(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield the start, the end and the value of each. "Two hundred and fifty" is one."""
    start = end = total = group = last = 0
    for found in _WORD.finditer(text):
        word = found[0].lower().replace(" ", "-")
        if (number := _NUMBERS.get(word)) is None or word in _AMBIGUOUS:
            continue
        goes_on = (number >= 100 or last >= 100) and text[end : found.start()] in (" ", " and ")
        if not (end and goes_on):
            if end:
                yield start, end, total + group
            start, total, group = found.start(), 0, 0
        if number >= 1000:
            total, group = total + (group or 1) * number, 0
        else:
            group = (group or 1) * number if number == 100 else group + number
        end, last = found.end(), number
    if end:
        yield start, end, total + group
