"""Finds the passages of a collection that answer a question.

Any word of the question can match, and rare words count for more. Scoring every passage that has a common word would
take as long as the collection is large, so the rare words choose the candidates, and all the words score them.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, zip_longest
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, false, func, select

from formside.accounts.users import User
from formside.db.fulltext import FullText
from formside.search import collections, records, values, words
from formside.search.collections import Collection
from formside.search.tables import passages
from formside.search.tables import records as record_rows
from formside.shapes import Shape

COMMON = 2000  # a word in so many passages is not counted further
CANDIDATES = 4000  # the most passages that one query scores


class Match(Shape, frozen=True):
    collection: str
    record: str
    title: str
    text: str  # empty for a record that has only fields
    page: int | None  # of a document, from 1
    passage: int
    fields: dict[str, Any]
    score: float

    @property
    def path(self) -> str:
        """Where a member can read it in its place."""
        return f"/collections/{self.collection}/records/{self.record}#passage-{self.passage}"


def matches(
    connection: Connection,
    user: User,
    collection_key: str,
    question: str,
    *,
    filters: Mapping[str, object],
    limit: int,
) -> list[Match]:
    """The best first. `values.conditions` says what a filter can be."""
    collection = collections.get(connection, user, collection_key)
    stems = words.asked(question, collection.language)
    return best(connection, collection, stems, *values.conditions(passages.c.record_id, filters), limit=limit)


def best(
    connection: Connection,
    collection: Collection,
    stems: list[str],
    *where: ColumnElement[bool],
    limit: int,
    one_a_record: bool = False,
    every: bool = False,
) -> list[Match]:
    """With `every`, a passage must have all the stems."""
    index = FullText(connection, passages.c.id)
    frequencies = {term: count for term, count in _frequencies(connection, index, collection.terms(stems)) if count}
    total = records.count_passages(connection, collection)
    weights = {term: _weight(count, total) for term, count in frequencies.items()}
    if not weights:
        return []
    found: dict[int, tuple[int, float]] = {}
    for terms, needs_all in [(collection.terms(stems), True)] if every else _ways_to_choose(frequencies):
        scored = index.scored(terms, weights, every=needs_all).add_columns(passages.c.record_id)
        candidates = scored.where(passages.c.collection_id == collection.id, *where).limit(CANDIDATES).subquery()
        ranking = select(candidates).order_by(candidates.c.score.desc(), candidates.c.id)
        for passage, score, record in connection.execute(ranking if one_a_record else ranking.limit(limit)):
            found.setdefault(record if one_a_record else passage, (passage, score))
        if len(found) >= limit:
            break
    return _described(connection, collection, list(found.values())[:limit])


def best_of_all(connection: Connection, searched: Sequence[Collection], question: str, *, limit: int) -> list[Match]:
    """Scores from different collections cannot be compared, so their best passages are ranked again, together."""
    found = [best(connection, each, words.asked(question, each.language), limit=limit) for each in searched]
    in_turns = [match for turn in zip_longest(*found) for match in turn if match]
    if sum(map(bool, found)) > 1:
        languages = {each.key: each.language for each in searched}
        held = {
            match.passage: set(words.stems(f"{match.title} {match.text}", languages[match.collection]))
            & set(words.asked(question, languages[match.collection]))
            for match in in_turns
        }
        counts = Counter(stem for stems in held.values() for stem in stems)
        in_turns.sort(key=lambda match: -sum(_weight(counts[stem], len(held)) for stem in sorted(held[match.passage])))
    return in_turns[:limit]


def best_records(
    connection: Connection, collection: Collection, query: str, *where: ColumnElement[bool], limit: int
) -> list[Match]:
    """The best passage of each of the best `records_about` the query."""
    stems = words.asked(query, collection.language)
    rank = partial(best, connection, collection, stems, *where, limit=limit, one_a_record=True)
    return rank(every=True) or rank()


def vocabulary(connection: Connection, collection: Collection, beginning: str) -> list[str]:
    """Words that begin so, the commonest first, from a sample of the passages."""
    if not (stems := words.stems(beginning, collection.language)):
        return []
    holders = FullText(connection, passages.c.id).beginning(collection.terms(stems)[0])
    own = holders.where(passages.c.collection_id == collection.id).with_only_columns(passages.c.text)
    counts = Counter(word for text in connection.scalars(own.limit(300)) for word in words.plain(text))
    return [word for word, _count in counts.most_common() if word.startswith(beginning)]


def records_about(
    connection: Connection, collection: Collection, query: str, *where: ColumnElement[bool]
) -> Select[int]:
    """The ids of the records with a passage that has every word of the query, or failing that, any of them."""
    index = FullText(connection, passages.c.id)
    if not (terms := collection.terms(words.asked(query, collection.language))):
        return select(passages.c.record_id).where(false())

    def having(*, every: bool) -> Select[int]:
        own = index.keys(terms, every=every).where(passages.c.collection_id == collection.id, *where)
        return own.with_only_columns(passages.c.record_id).correlate(None)

    strictly = having(every=True)
    return strictly if connection.execute(strictly.limit(1)).first() else having(every=False)


def telling(connection: Connection, collection: Collection, text: str, limit: int) -> list[str]:
    """The stems that set a text apart: frequent in it, and rare in the collection."""
    stems = words.stems(text[:20_000], collection.language)
    frequent = sorted(words.meaningful(text[:20_000], collection.language), key=stems.count, reverse=True)[:60]
    counts = _frequencies(connection, FullText(connection, passages.c.id), collection.terms(frequent))
    total = records.count_passages(connection, collection)
    scores = {
        stem: stems.count(stem) * _weight(count, total)
        for stem, (_term, count) in zip(frequent, counts, strict=True)
        if count > 1
    }
    return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]


def _frequencies(connection: Connection, index: FullText, terms: Sequence[str]) -> Iterator[tuple[str, int]]:
    for term in terms:
        holders = index.holders(term).limit(COMMON).subquery()
        yield term, connection.scalar(select(func.count()).select_from(holders)) or 0


def _weight(count: int, total: int) -> float:
    """BM25's inverse frequency. A word that was not counted to the end is taken to be halfway to being everywhere."""
    estimate = count if count < COMMON else math.sqrt(count * total)
    return math.log(1 + (max(total - estimate, 0) + 0.5) / (estimate + 0.5))


def _ways_to_choose(frequencies: Mapping[str, int]) -> Iterator[tuple[list[str], bool]]:
    """Words, and whether a candidate needs every one. A later way serves only if those before it found too few."""
    counted = sorted((term for term in frequencies if frequencies[term] < COMMON), key=frequencies.__getitem__)
    held = accumulate(frequencies[term] for term in counted)
    rare = [term for term, so_far in zip(counted, held, strict=True) if so_far <= CANDIDATES]
    if rare:
        yield rare, False
    if others := [term for term in frequencies if term not in rare]:
        yield others, True
    if len(others) > 1:
        yield others, False


def _described(connection: Connection, collection: Collection, scores: Sequence[tuple[int, float]]) -> list[Match]:
    record = record_rows.c
    query = select(passages.c.id, record.key, record.title, passages.c.text, passages.c.page, record.fields)
    wanted = query.join_from(passages, record_rows).where(passages.c.id.in_([passage for passage, _score in scores]))
    rows = {row.id: row for row in connection.execute(wanted)}
    return [
        Match(str(collection.key), row.key, row.title, row.text, row.page, row.id, row.fields, score)
        for row, score in ((rows[passage], score) for passage, score in scores)
    ]
