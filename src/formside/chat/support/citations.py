"""Finds the passages that an answer cites, and in each the sentences that support it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from formside.chat.events import Citation
from formside.chat.support import figures
from formside.forms.free_text.dates import find_partial_dates
from formside.search import field_values, passages, words
from formside.search.ranking import Match

MAX_CLAIMS = 100  # sentences of an answer that are looked up
MAX_ANSWER = 50_000  # characters in which they are looked for
MIN_SHARE = 0.25  # of a citing sentence's terms, which its support must have
MIN_SHARE_UNCITED = 0.3
MIN_TERMS_UNCITED = 3

_CITATION = re.compile(r"\[(\d{1,2}(?:, ?\d{1,2})*)\]")
# A citation after the full stop belongs to the sentence before it. A PDF's line may end within a sentence.
_SENTENCE_END = re.compile(r"[.!?][\"'”’)*]*+(?: ?\[[\d, ]{1,20}\])*+\s++(?![a-zà-ÿ])|[。！？]|\n\s*+(?![a-zà-ÿ])")
_ABBREVIATION = re.compile(r"(?:\b(?:[^\W\d]|Dr|Mrs?|Ms|No|Nr|St|ca|bzw|approx)|^\d+)\. \Z")


def find_citations(answer: str, matches: Sequence[Match], *, may_infer: bool = False) -> tuple[Citation, ...]:
    """List the cited passages.

    With `may_infer`, an answer that cites none gets those whose sentences it repeats, or the only one that was sent.
    """
    if not matches:
        return ()
    claims = [sentence[:2000] for sentence in split_sentences(answer[:MAX_ANSWER])[:MAX_CLAIMS]]
    cited = _list_cited(answer)
    if may_infer and not cited:
        support = _infer_support(claims, matches)
        if not support and len(matches) == 1:
            support = {1: _find_support(1, claims, matches[0])}
    else:
        support = {
            number: _find_support(number, claims, match) for number, match in enumerate(matches, 1) if number in cited
        }
    return tuple(
        Citation(number, match.collection, match.record, match.title, match.page, _quote(match), support[number])
        for number, match in enumerate(matches, 1)
        if number in support
    )


def split_sentences(text: str) -> list[str]:
    sentences, start = [], 0
    # The stop in "20. März" ends nothing.
    in_dates = {place for found in find_partial_dates(text) for place in range(found.start, found.end)}
    for end in _SENTENCE_END.finditer(text):
        if end.start() not in in_dates and not _ABBREVIATION.search(text[max(start, end.end() - 12) : end.end()]):
            sentences.append(text[start : end.end()].strip())
            start = end.end()
    return list(filter(None, [*sentences, text[start:].strip()]))


class _SentenceIndex:
    def __init__(self, sentences: Sequence[str]) -> None:
        self._terms = {each: _list_stems(each) | figures.list_source_keys(each) for each in sentences}
        self._counts = Counter(term for terms in self._terms.values() for term in terms)

    def find_best(self, claim: str, min_share: float, min_terms: int = 1) -> str | None:
        """Find the sentence that shares most with a claim. A figure counts double, and a common word for little."""
        plain = _CITATION.sub("", claim)
        wanted: list[set[Hashable]] = [*({stem} for stem in _list_stems(plain)), *2 * figures.list_claims(plain)]

        def weigh_shared(sentence: str) -> list[float]:
            shared = filter(None, (keys & self._terms[sentence] for keys in wanted))
            return [1 / min(self._counts[key] for key in keys) for keys in shared]

        best = max(self._terms, key=lambda sentence: sum(weigh_shared(sentence)), default=None)
        return best if best and len(weigh_shared(best)) >= max(min_terms, min_share * len(wanted)) else None


def _find_support(number: int, claims: Sequence[str], match: Match) -> tuple[str, ...]:
    """Find support for the sentences that cite a passage. If they say nothing, as "See [1].", try all the others."""
    index = _SentenceIndex(_list_statements(match))
    citing = [index.find_best(claim, MIN_SHARE) for claim in claims if number in _list_cited(claim)]
    others = (index.find_best(claim, MIN_SHARE, min_terms=2) for claim in claims if not _list_cited(claim))
    return tuple(dict.fromkeys(filter(None, citing if any(citing) else others)))


def _infer_support(claims: Sequence[str], matches: Sequence[Match]) -> dict[int, tuple[str, ...]]:
    numbers: dict[str, int] = {}  # of the best passage that has a sentence
    for number, match in enumerate(matches, 1):
        numbers = dict.fromkeys(_list_statements(match), number) | numbers
    index, support = _SentenceIndex(list(numbers)), defaultdict[int, tuple[str, ...]](tuple)
    found = (index.find_best(claim, MIN_SHARE_UNCITED, MIN_TERMS_UNCITED) for claim in claims)
    for sentence in dict.fromkeys(filter(None, found)):
        support[numbers[sentence]] += (sentence,)
    return dict(support)


def _list_statements(match: Match) -> list[str]:
    """List a passage's sentences and rows, without its headings."""
    return [each for each in split_sentences(_quote(match)) if each != match.title and not each.startswith("#")]


def _list_cited(text: str) -> set[int]:
    return {int(number) for numbers in _CITATION.findall(text) for number in numbers.split(",")}


def _list_stems(text: str) -> set[Hashable]:
    return {stem for stem in words.stem_keywords(text, passages.LANGUAGE) if not stem.isdecimal()}


def _quote(match: Match) -> str:
    """Give a passage as its reader should see it. A row of an imported table is mostly in its fields."""
    return f"{match.text}\n\n{field_values.describe(match.fields)}".strip()
