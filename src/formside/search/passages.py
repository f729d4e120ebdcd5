"""Cuts pages into passages, and ranks the passages of a document that is in no collection."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from formside.search import idf, scoring, words
from formside.search.outline import OutlinedLine, outline

PASSAGE_LENGTH = 700  # characters
LANGUAGE = "en"  # a document does not say which it has

_SENTENCE_END = re.compile(r"(?<=\S{3}[.!?]\s)(?<!\.\w\.\s)(?![a-z\d])|(?<=[。！？])")  # not after "z. B." or "e.g."


class PagePassage(NamedTuple):
    position: int  # in reading order
    page: int  # from 1
    text: str
    context: str = ""  # the headings and column names that it stands under

    @property
    def whole(self) -> str:
        return add_context(self.context, self.text)


def add_context(context: str, text: str) -> str:
    return f"{context}\n{text}" if context else text


def split(pages: Sequence[str]) -> list[PagePassage]:
    outlined = outline([line.strip() for page in pages for line in page.splitlines() if line.strip()])
    cut = ((number, *passage) for number, page in enumerate(pages, 1) for passage in _split_page(page, outlined))
    return [PagePassage(position, *passage) for position, passage in enumerate(cut)]


def rank(passages: Sequence[PagePassage], question: str, similarities: Mapping[str, float] = {}) -> list[PagePassage]:
    """Order passages by how well they match. Those that match nothing come last, in reading order.

    `similarities` has, by their whole text, those passages that have been compared with the question by meaning.
    """
    stemmed = [words.stem_words(each.whole, LANGUAGE) for each in passages]
    holders = Counter(stem for stems in stemmed for stem in set(stems))
    asked = words.stem_question(question, LANGUAGE)
    scores = scoring.score_candidates(
        [
            scoring.Candidate(" ".join(stems), similarities.get(each.whole))
            for each, stems in zip(passages, stemmed, strict=True)
        ],
        {stem: idf.inverse_frequency(holders[stem], len(passages)) for stem in asked},
        scoring.find_codes(question, LANGUAGE),
        len(passages),
    )
    return [each for each, _score in sorted(zip(passages, scores, strict=True), key=lambda pair: -pair[1].value)]


def join(passages: Iterable[PagePassage]) -> str:
    """Join some of a page's passages, in reading order. One that follows a gap has its context again."""
    texts, following = [], None
    for passage in passages:
        texts.append(passage.text if passage.position == following else passage.whole)
        following = passage.position + 1
    return "\n".join(texts)


def drop_other_codes(text: str, question: str) -> str:
    """Leave out the rows that begin with another code, if one begins with a code from the question."""
    asked, lines = scoring.find_codes(question, LANGUAGE), text.splitlines()
    leading = [scoring.find_codes(re.split(r"[\s|]", line.lstrip("| "))[0], LANGUAGE) for line in lines]
    is_asked = [any(code in asked for code in codes) for codes in leading]
    if not any(is_asked):
        return text
    return "\n".join(line for line, codes, keep in zip(lines, leading, is_asked, strict=True) if keep or not codes)


def _split_page(page: str, outlined: Iterator[OutlinedLine]) -> Iterator[tuple[str, str]]:
    """Cut a page into passages, each with its context: at headings, and between lines, so that a row stays whole."""
    passage, context, has_body = "", "", False
    for line in page.splitlines():
        if not line.strip():
            passage += line + "\n"
            continue
        is_heading, above = next(outlined)
        for piece in _split_line(line):
            is_full = len(passage) + len(piece.rstrip()) > PASSAGE_LENGTH
            if passage.strip() and (is_full or (is_heading and has_body)):
                yield passage.strip(), context
                passage = ""
            context = context if passage.strip() else above
            passage, has_body = passage + piece, not is_heading
    if passage.strip():
        yield passage.strip(), context


def _split_line(line: str) -> list[str]:
    """Give a line whole if it fits a passage, or else by sentences. The stub of a sentence would match anything."""
    if len(line) <= PASSAGE_LENGTH:
        return [f"{line}\n"]
    wrapped = (textwrap.wrap(each, PASSAGE_LENGTH, drop_whitespace=False) for each in _SENTENCE_END.split(line))
    *pieces, last = chain.from_iterable(wrapped)
    return [*pieces, f"{last}\n"]
