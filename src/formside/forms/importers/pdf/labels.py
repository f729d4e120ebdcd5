"""Finds the words that belong to a field: under its line, to its left, above it or to its right."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from formside.forms.importers.pdf.boxes import TALL, Rectangle
from formside.forms.importers.pdf.printed_text import LIST_MARK, Paragraph, Phrase, join_paragraphs
from formside.forms.importers.pdf.widgets import Widget

# In points.
_FARTHEST_LEFT = 260
_FARTHEST_RIGHT = 30
_FARTHEST_ABOVE = 20
_FARTHEST_HEADER = 400
_BESIDE = 30
_TOUCHING = 12

YES_AND_NO = ({"yes", "no"}, {"ja", "nein"}, {"ja", "nei"}, {"oui", "non"}, {"sí", "no"}, {"igen", "nem"})

_HINT = re.compile(r"\([^()]{2,60}\)")
_SENTENCE_END = re.compile(r"(?<=[a-z]{4}[.?])\s+(?=[A-Z])")
_FEW_WORDS = 3
_LONG_LABEL = 120  # characters


class FieldLabel(NamedTuple):
    text: str = ""
    sources: tuple[Paragraph, ...] = ()  # what it says in full, which need not be shown again

    def __bool__(self) -> bool:
        return bool(self.text)


class PageText:
    """The text of a page, as it lies around the page's widgets."""

    def __init__(self, phrases: Sequence[Phrase], widgets: Sequence[Widget]) -> None:
        self._phrases, self._widgets = phrases, widgets
        self._blanks = [each for each in widgets if not each.is_tick_box]
        self._list_captions = cache(self._find_captions)
        captions = {phrase: Paragraph([phrase]) for each in self._blanks for phrase in self._list_captions(each)}
        self._running = join_paragraphs([each for each in phrases if each not in captions], widgets)
        self._captions = captions
        self._paragraphs = {line: each for each in self._running for line in each.lines}
        self.paragraphs = [*self._running, *captions.values()]

    def label_line(self, widget: Widget) -> FieldLabel:
        """Label a field by the words that are on its own line, or in the caption under it."""
        captions = tuple(self._captions[each] for each in self._list_captions(widget))
        caption = ", ".join(tidy_label(each.text) for each in captions)
        left = self.find_left(widget.box)
        if left and captions:
            adds_to_left = len(captions) > 1 or not captions[0].text[0].isupper() or left.text.endswith(":")
            if adds_to_left and has_words(left.text):
                return FieldLabel(f"{tidy_label(left.text)} ({caption})", (left, *captions))
        if captions:
            return FieldLabel(caption, captions)
        if inside := [each for each in self._running if widget.box.holds(each.box.x, each.box.y)]:
            return make_label(left if left and left.text.endswith(":") else inside[0])
        if not (left and has_words(left.text)) or self._answers_a_tick_box(left):
            return FieldLabel()
        right = self.find_right(widget.box)
        if right and (hint := _HINT.match(right.text)):
            return FieldLabel(
                f"{tidy_label(left.text)} {hint[0]}", (left, right) if len(right.text) < hint.end() + 2 else (left,)
            )
        return make_label(left)

    def find_sentence(self, box: Rectangle) -> tuple[Paragraph | None, Paragraph | None]:
        """Find the words that touch a field on either side, as those of a sentence that it is a gap in."""
        level = list(self._list_level(box))
        before = (each for each in level if -8 < box.left - each.box.right < _TOUCHING)
        after = (each for each in level if -8 < each.box.left - box.right < _TOUCHING and not each.text[0].isupper())
        left, right = (next(map(self._paragraphs.get, side), None) for side in (before, after))
        return left, right

    def find_left(self, box: Rectangle) -> Paragraph | None:
        """Find the words before a box on its line, unless another field stands between."""
        level = (each for each in self._list_level(box) if each.box.right < box.left + 12 and each.box.x < box.left)
        worded = [each for each in level if has_words(each.text)]
        if not (found := max(worded, key=lambda each: (round(each.box.right / 40), -each.box.top), default=None)):
            return None
        found = max((each for each in worded if each.box.is_level_with(found.box)), key=lambda each: each.box.right)
        paragraph, gap = self._paragraphs[found], box.left - found.box.right
        if gap > _FARTHEST_LEFT or self._is_parted(found.box, box):
            return None
        is_doubtful = (gap > _BESIDE and not found.text.endswith(":")) or paragraph.has_printed_field
        above = self.find_above(box) if is_doubtful else None
        is_headed = above and box.left - 8 < above.box.left and above.box.right < box.right + 8
        return None if is_headed and (box.height >= TALL or len(paragraph.lines) > 1 or found.is_bold) else paragraph

    def find_right(self, box: Rectangle) -> Paragraph | None:
        level = (each for each in self._list_level(box) if each.box.left > box.right - 8 and each.box.x > box.right)
        found = min(level, key=lambda each: (round(each.box.left / 8), each.box.top), default=None)
        is_near = found and found.box.left - box.right < _FARTHEST_RIGHT and not self._is_parted(box, found.box)
        return self._paragraphs[found] if found and is_near else None

    def find_above(self, box: Rectangle, reach: float = _FARTHEST_ABOVE) -> Paragraph | None:
        """Find the words over a box, unless they are beside another field or one stands between."""
        over = [
            each
            for each in self._running
            if -5 < box.top - each.box.bottom < reach and each.box.shares_column_with(box) and has_words(each.text)
        ]
        if not (found := max(over, key=lambda each: (round(each.box.bottom / 4), -each.box.left), default=None)):
            return None
        last = found.lines[-1].box
        between = (each for each in self._blanks if last.y < each.box.y < box.top and each.box.shares_column_with(box))
        return None if any(between) else found

    def complete(self, start: Paragraph) -> FieldLabel:
        """Make a label of some words. If a field cuts them very short, it goes on with those after that field."""
        gaps = (each for each in self._blanks if self.find_sentence(each.box)[0] is start)
        gap = next(gaps, None) if len(start.text.split()) <= _FEW_WORDS else None
        rest = self.find_right(gap.box) if gap else None
        goes_on = rest and rest.text[0].islower()
        return FieldLabel(tidy_label(f"{start.text} … {rest.text}" if rest and goes_on else start.text), (start,))

    def find_name_after(self, box: Rectangle, above: Paragraph | None) -> Paragraph | None:
        """Find a name that follows its field, as in “___ County”. Words close above the field come first."""
        if above and box.top - above.box.bottom < _TOUCHING and above.box.right < box.right + 10:
            return None
        right = self.find_right(box)
        if not (right and has_words(right.text)) or any(self.find_left(each.box) is right for each in self._blanks):
            return None
        is_name = right.text[0].isupper() and len(right.text.split()) <= 2 * _FEW_WORDS
        return right if not above or (is_name and not above.text.endswith((":", "?"))) else None

    def find_header(self, box: Rectangle) -> Paragraph | None:
        """Find the short heading of a column of tick boxes."""
        over = [
            each
            for each in self._running
            if 0 < box.y - each.box.bottom < _FARTHEST_HEADER
            and each.box.width < 80
            and each.box.holds(box.x, each.box.y)
        ]
        return max(over, key=lambda each: each.box.bottom, default=None)

    def _answers_a_tick_box(self, words: Paragraph) -> bool:
        is_answer = any(words.text.casefold() in pair for pair in YES_AND_NO)
        return is_answer and any(each.is_tick_box and self.find_right(each.box) is words for each in self._widgets)

    def _list_level(self, box: Rectangle) -> Iterable[Phrase]:
        return (each for each in self._paragraphs if each.box.is_level_with(box))

    def _is_parted(self, first: Rectangle, second: Rectangle) -> bool:
        lower = min(first, second, key=lambda each: each.height)
        return any(first.right < each.box.x < second.left and each.box.is_level_with(lower) for each in self._widgets)

    def _find_captions(self, widget: Widget) -> list[Phrase]:
        box = widget.box
        under = [
            each
            for each in self._phrases
            if -0.6 * each.size < each.box.top - box.bottom < 0.9 * each.size
            and each.box.y > box.y
            and box.left - 20 < each.box.left
            and each.box.right < box.right + 40
            and box.left < each.box.x < box.right
            and (box.height < TALL or each.box.left < box.left + 20)
        ]
        return [each for each in sorted(under, key=lambda each: each.box.left) if self._is_caption(each, widget)]

    def _is_caption(self, phrase: Phrase, owner: Widget) -> bool:
        """Whether words under a field are its own. Between two fields, they are if the lower has a caption too."""
        box = phrase.box
        if phrase.text.endswith((":", "?")) or LIST_MARK.match(phrase.text) or not has_words(phrase.text):
            return False
        for other in (each for each in self._widgets if each.box.y > owner.box.bottom):
            gap = max(other.box.left - box.right, box.left - other.box.right)
            is_before = other.is_tick_box or other.box.left > box.x
            if other.box.is_level_with(box) and is_before and -8 < gap < 12:
                return False
        lower = [
            each
            for each in self._blanks
            if each.box.y > max(box.y, owner.box.bottom)
            and each.box.top - box.bottom < 0.8 * phrase.size
            and each.box.shares_column_with(box)
        ]
        return not lower or any(self._has_own_words(each, phrase) for each in lower)

    def _has_own_words(self, widget: Widget, above: Phrase) -> bool:
        box = widget.box
        if any(each.size < above.size + 1.1 and each.is_bold <= above.is_bold for each in self._list_captions(widget)):
            return True
        before = (each for each in self._phrases if each.box.is_level_with(box) and -8 < box.left - each.box.right < 12)
        return any(has_words(each.text) and each.size > above.size + 0.6 for each in before)


def make_label(paragraph: Paragraph | None) -> FieldLabel:
    """Make a label of a paragraph. Of a long one it takes the last sentence, and the whole is still shown."""
    if not paragraph:
        return FieldLabel()
    last = _SENTENCE_END.split(paragraph.text)[-1]
    is_cut = len(paragraph.text) > _LONG_LABEL and last != paragraph.text and paragraph.text.endswith((":", "?"))
    return FieldLabel(tidy_label(last)) if is_cut else FieldLabel(tidy_label(paragraph.text), (paragraph,))


def tidy_label(text: str) -> str:
    """Take a label's number away, with the marks that lead to its field."""
    text = re.sub(r"^(\[\s*\]|[\s,.;:)☐☒])+", "", text)
    text = text[mark.end() :] if (mark := LIST_MARK.match(text)) else text
    text = re.sub(r"[\s:,;_$*(►▶→]+$", "", text.replace("___", "…"))
    if text.startswith("(") and ")" not in text[:-1]:
        text = text[1:].removesuffix(")")
    return text[:1].upper() + text[1:]


def has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", LIST_MARK.sub("", text, count=1) if LIST_MARK.match(text) else text))


def read_tooltip(widget: Widget) -> str:
    """Give a field's tooltip, unless it is only what an editor calls a new field."""
    text = " ".join(widget.tooltip.split())
    is_code = " " not in text and (text.islower() or bool(re.search(r"[\d_\[]", text)))
    return "" if is_code or is_placeholder(text) else tidy_label(text)


def is_placeholder(name: str) -> bool:
    pattern = r"(undefined|untitled|text|check|radio|button|box|field|fill|group|dropdown|combo|list|choice|[\W\d_])*"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))
