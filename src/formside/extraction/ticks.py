"""Answers a question of yes or no, or chooses among options: by the boxes that are ticked, or by the words given."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from babel.numbers import get_currency_symbol, is_currency

from formside.documents.reading.words import enclose
from formside.extraction import doubts, likeness
from formside.extraction.candidates import Label, make_label
from formside.extraction.fields import Finding, WantedField
from formside.extraction.layout import Line, Place
from formside.extraction.likeness import LIKELY, SURE
from formside.extraction.matching import RIVAL_MARGIN, Cosines, FieldMatch
from formside.extraction.reading import DocumentReading
from formside.extraction.vocabulary import read_terms
from formside.forms.free_text.booleans import find_booleans
from formside.i18n import _
from formside.search.words import fold

_BOX = re.compile(r"[☐☑☒✓✔]|\[[ xX]?\]")
_EMPTY = ("☐", "[]", "[ ]")
_NEGATION = re.compile(r"\b(?:not|no|never|non|nicht|kein\w*|pas|nem)\b|n't")


class Tick(NamedTuple):
    question: str
    option: str
    is_ticked: bool
    quote: str
    place: Place


def list_ticks(lines: Sequence[Line]) -> list[Tick]:
    """List the boxes. A line that begins with one belongs to the question above it."""
    ticks, question = list[Tick](), ""
    for line in lines:
        text = "\t".join(cell.text for cell in line.cells)
        if not (boxes := list(_BOX.finditer(text))):
            question = line.cells[0].text
            continue
        parts = [part.strip() for part in _BOX.split(text)]
        if parts[-1]:
            asked, options = parts[0], [part.split("\t")[0] for part in parts[1:]]
        else:  # each box follows its words
            asked, first = _split_question(parts[0]) if len(boxes) > 1 else ("", parts[0])
            options = [first, *parts[1:-1]]
        question = asked.split("\t")[-1] or question
        for at, (box, option) in enumerate(zip(boxes, options, strict=True)):
            quote = f"{box[0]} {option}" if parts[-1] else f"{option} {box[0]}"
            start = box.start() if parts[-1] else text.rfind(option, 0, box.start())
            end = text.find(option, box.end()) + len(option) if parts[-1] else box.end()
            ticks.append(Tick(question, option, box[0] not in _EMPTY, quote, _locate(line, start, end)))
            if parts[-1] and "\t" in parts[at + 1]:  # the next question, on the same line
                question = parts[at + 1].split("\t")[-1]
    return ticks


def _split_question(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.*[:?\t])\s*(.+)|(.*) (\S+)", text, re.DOTALL)
    return ((found[1] or found[3]).strip(), found[2] or found[4]) if found else ("", text)


def _locate(line: Line, start: int, end: int) -> Place:
    boxes = []
    for cell in line.cells:
        boxes += cell.list_boxes(start, end)
        start, end = start - len(cell.text) - 1, end - len(cell.text) - 1
    return line.locate(boxes)


class OptionMatcher:
    def __init__(self, field: WantedField, reading: DocumentReading, ticks: Sequence[Tick], cosines: Cosines) -> None:
        self._field = field
        self._reading = reading
        self._ticks = ticks
        self._cosines = cosines

    def choose(self, matches: Sequence[FieldMatch]) -> Finding | None:
        """Choose the field's option or answer. `matches` are the texts whose labels fit the field's."""
        scored = sorted([*self._read_boxes(), *self._read_answers(matches)], key=lambda each: -each[0])
        if not scored or scored[0][0] < LIKELY:
            return self._find_mention()
        score, best = scored[0]
        if best.value is None:  # the question is there, and was left open
            return None
        rivals = (
            each for other, each in scored if other > score - RIVAL_MARGIN and each.value not in (None, best.value)
        )
        if rival := next(rivals, None):
            return best._replace(doubt=doubts.describe_rival(rival.quote))
        if score < SURE:
            return best._replace(doubt=doubts.describe_label(best.caption or best.quote))
        return best

    def _read_boxes(self) -> Iterator[tuple[float, Finding]]:
        for question, grouped in groupby(self._ticks, lambda tick: tick.question):
            group = list(grouped)
            asked = max((self._compare(name, question) for name in self._field.names), default=0)
            if self._field.shape == "boolean":
                yield from self._read_yes_or_no(group, asked)
                continue
            options = {tick: option for tick in group if (option := self._find_option(tick.option))}
            is_yes_or_no = all(_read_boolean(tick.option) is not None for tick in options)
            score = max(asked, 0.85 if len(options) > 1 and not is_yes_or_no else 0) if options else 0
            ticked = [tick for tick in options if tick.is_ticked]
            if not ticked:
                yield score, Finding(None, "", group[0].place)
            elif self._field.shape == "options":
                quote = " ".join(tick.quote for tick in ticked)
                yield (
                    score,
                    Finding([options[tick] for tick in ticked], quote, _locate_all(ticked), question.rstrip(":")),
                )
            else:
                yield from ((score, _to_finding(tick, options[tick])) for tick in ticked)

    def _read_yes_or_no(self, group: list[Tick], asked: float) -> Iterator[tuple[float, Finding]]:
        for tick in group:
            if (answer := _read_boolean(tick.option)) is None:
                score = max(self._compare(name, tick.option) for name in self._field.names)
                yield score, _to_finding(tick, tick.is_ticked)._replace(caption=tick.option)
            elif tick.is_ticked:
                yield asked, _to_finding(tick, answer)

    def _read_answers(self, matches: Sequence[FieldMatch]) -> Iterator[tuple[float, Finding]]:
        for score, candidate, label, _lesson in matches:
            value: object
            if self._field.shape == "boolean":
                value = _read_boolean(candidate.text)
            elif self._field.shape == "option":
                value = self._find_option(candidate.text)
            else:
                value = list(filter(None, map(self._find_option, re.split(r"[,;]| and | und | et ", candidate.text))))
            if value not in (None, []):
                yield score, Finding(value, candidate.text, candidate.locate(), label.text)

    def _find_option(self, text: str) -> str | None:
        scores = {
            value: max(self._compare_option(value, text), self._compare_option(label, text))
            for value, label in self._field.options.items()
        }
        best = [value for value, score in scores.items() if score == max(scores.values()) and score >= 0.75]
        return best[0] if len(best) == 1 else None

    def _compare_option(self, option: str, text: str) -> float:
        if _simplify(option) == _simplify(text):
            return 2
        if (answer := _read_boolean(option)) is not None:
            return float(answer == _read_boolean(text))
        return 0 if re.findall(r"\d+", option) not in ([], re.findall(r"\d+", text)) else self._compare(option, text)

    def _compare(self, name: str, text: str) -> float:
        if bool(_NEGATION.search(fold(name))) != bool(_NEGATION.search(fold(text))):
            return 0
        terms, label = read_terms(name), make_label(text)
        if not (terms and label.terms):
            return 0
        in_full = Label(label.text, label.terms, is_sentence=True)  # a question is often longer than a form's label
        return max(
            likeness.compare_words(terms, label),
            likeness.compare_words(terms, in_full) - 0.08 if len(text.split()) > 3 else 0,
            likeness.compare_meanings(terms, label, self._cosines.get((name, label.text), 0)),
        )

    def _find_mention(self) -> Finding | None:
        """Find the only option that the document names at all. A currency's sign leaves no doubt."""
        if self._field.shape != "option":
            return None
        found: dict[str, Finding] = {}
        cells = [cell for line in self._reading.lines if not _BOX.search(line.text) for cell in line.cells]
        for value, label in self._field.options.items():
            is_money = is_currency(value)
            if not is_money and (len(label) < 4 or _read_boolean(label) is not None):
                continue
            sign = re.escape(get_currency_symbol(value, "en")) if is_money else re.escape(label)
            wording = re.compile(
                rf"(?<![^\W\d])(?:{re.escape(value) if is_money else sign}|{sign})(?![^\W\d])", re.IGNORECASE
            )
            for cell in cells:
                if (named := wording.search(cell.text)) and not _NEGATION.search(fold(cell.text[: named.start()])):
                    is_sure = is_money and named[0] != "$"
                    doubt = "" if is_sure else _("The document mentions this, but not as an answer.")
                    place = cell.line.locate(cell.list_boxes(*named.span()))
                    found.setdefault(value, Finding(value, named[0], place, doubt=doubt))
        return next(iter(found.values())) if len(found) == 1 else None


def _to_finding(tick: Tick, value: object) -> Finding:
    return Finding(value, tick.quote, tick.place, tick.question.rstrip(":"))


def _locate_all(ticks: Sequence[Tick]) -> Place:
    page = ticks[0].place.page
    if not (boxes := [tick.place.box for tick in ticks if tick.place.box and tick.place.page == page]):
        return ticks[0].place
    return Place(page, enclose(boxes))


def _read_boolean(text: str) -> bool | None:
    """Read a text that is a yes or a no, with at most an aside after it."""
    first = re.split(r"[,(]| - ", text)[0].strip(" .")
    return next((each.is_yes for each in find_booleans(first) if each.end - each.start == len(first)), None)


def _simplify(text: str) -> str:
    return re.sub(r"[\s.,:-]", "", fold(text))
