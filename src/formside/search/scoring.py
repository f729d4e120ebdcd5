"""Scores some passages for a question, by meaning and by words together. No I/O.

A score is the passage's similarity, plus a share of its BM25 as a fraction of the best passage's. Where even the best
has only a common word or two, it is a fraction of one rare word's weight instead, so that they cannot outweigh meaning.
A passage that has a code from the question, such as HT-204, comes first, since a model finds HT-240 just as similar.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from formside.search import idf, words
from formside.search.embedder import USUAL_SPREAD, Spread

WORDS_SHARE = 0.3
CODE_BONUS = 2
MAX_CODE_HOLDERS = 10  # passages. A code that more have, such as COVID-19, is a word like any other
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's usual k1 and b

_TOKEN = re.compile(r"[^\W_]+(?:[-./_][^\W_]+)*")
_NUMBER = re.compile(r"\d{1,3}(?:\.\d+)?|(?:19|20)\d\d|\d+(?:st|nd|rd|th|am|pm)")


class Candidate(NamedTuple):
    terms: str  # in their order, with spaces between
    similarity: float | None  # None until it has been embedded


class Score(NamedTuple):
    value: float  # to order the passages that were scored together
    relevance: float  # from 1, it is taken to answer the question. It can be compared with another search's


def find_codes(question: str, language: str) -> list[list[str]]:
    """Find what is likely to name one thing, such as HT-204, 4.2.1 or 55012, and give the stems of each."""
    tokens = (token for token in _TOKEN.findall(question[-10_000:]) if len(token) > 2 and re.search(r"\d", token))
    codes = [words.stem_words(token, language) for token in tokens if not _NUMBER.fullmatch(token)]
    return codes[-words.MAX_QUESTION_WORDS :]


def score_candidates(
    candidates: Sequence[Candidate],
    weights: Mapping[str, float],
    codes: Sequence[Sequence[str]],
    total: int,
    spread: Spread = USUAL_SPREAD,
) -> list[Score]:
    """Score some of `total` passages. `weights` has the question's terms with their rarity; `codes` are terms too."""
    by_chance = spread.deviation * math.sqrt(2 * math.log(max(total, 10)))  # the luckiest unrelated passage's
    counts = [Counter(each.terms.split()) for each in candidates]
    usual_length = fmean([each.total() for each in counts] or [1]) or 1
    by_words = [_compute_bm25(each, weights, each.total() / usual_length) for each in counts]
    best, whole = max([*by_words, idf.inverse_frequency(1, total)]), sum(weights.values()) or 1
    bonuses = _compute_code_bonuses(candidates, codes)
    scores = []
    for candidate, counted, bm25, bonus in zip(candidates, counts, by_words, bonuses, strict=True):
        covered = sum(weight for term, weight in weights.items() if term in counted) / whole
        if (similarity := candidate.similarity) is None:
            similarity = discounted = by_chance if bm25 else 0
        else:
            discounted = spread.discount(similarity, counted.total() / usual_length)
        relevance = discounted / by_chance + covered**2  # all the words are enough, and a few count for little
        scores.append(Score(bonus + similarity + WORDS_SHARE * bm25 / best, bonus / by_chance + relevance))
    return scores


def _compute_bm25(counts: Counter[str], weights: Mapping[str, float], relative_length: float) -> float:
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
    return sum(weight * counts[term] / (counts[term] + damping) for term, weight in weights.items() if term in counts)


def _compute_code_bonuses(candidates: Sequence[Candidate], codes: Sequence[Sequence[str]]) -> list[float]:
    bonuses = [0.0] * len(candidates)
    for phrase in {f" {' '.join(code)} " for code in codes}:
        holders = [place for place, each in enumerate(candidates) if phrase in f" {each.terms} "]
        for place in holders if len(holders) <= MAX_CODE_HOLDERS else ():
            bonuses[place] += CODE_BONUS
    return bonuses
