"""Estimates how many of a collection's passages have a word, for weighing it.

Counting a common word takes as long as the collection is large. So a sample tells of the common ones, and of the
collection's size, and only the rare ones are counted.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from formside.db.fulltext import FullText
from formside.search.collections import Collection
from formside.search.tables import passages

SAMPLE_SIZE = 500
ENOUGH_IN_SAMPLE = 5  # passages of the sample, from which a word is not counted
MAX_COUNTED = 2000


class TermFrequencies(NamedTuple):
    passages: int
    holders: dict[str, int]  # by term, the rarest first, and without those that no passage has

    def weight(self, term: str) -> float:
        return inverse_frequency(self.holders.get(term, 0), self.passages)


def count_terms(connection: Connection, collection: Collection, terms: Sequence[str]) -> TermFrequencies:
    own = select(passages.c.lot, passages.c.terms).filter_by(collection_id=collection.id)
    sample = connection.execute(own.order_by(passages.c.lot).limit(SAMPLE_SIZE)).all()
    share = sample[-1].lot if len(sample) == SAMPLE_SIZE else 1
    wanted, index = set(terms), FullText(connection, passages.c.id)
    seen = Counter(term for row in sample for term in wanted.intersection(row.terms.split()))

    def count(term: str) -> int:
        if share == 1 or seen[term] >= ENOUGH_IN_SAMPLE:
            return round(seen[term] / share)
        return (
            connection.scalar(
                select(func.count()).select_from(index.keys_with_word(term).limit(MAX_COUNTED).subquery())
            )
            or 0
        )

    counts = sorted((count(term), term) for term in wanted)
    return TermFrequencies(round(len(sample) / share), {term: held for held, term in counts if held})


def inverse_frequency(holders: int, total: int) -> float:
    """BM25's inverse frequency."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))
