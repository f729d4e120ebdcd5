"""Finds the passages of a collection that have the words of a question.

Any word of the question can match, and rare words count for more. Scoring every passage that has a common word would
take as long as the collection is large, so the rare words choose the candidates, and the common ones only add
to their scores.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, zip_longest
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, false, select

from formside.db.fulltext import FullText
from formside.search import idf, words
from formside.search.collections import Collection
from formside.search.passages import add_context
from formside.search.tables import passages
from formside.search.tables import records as record_rows
from formside.serialization import JsonStruct

CANDIDATES = 3000  # the most passages that one query scores
COMMON_WORDS = 5  # that add to the score, beside those which choose


class Match(JsonStruct, frozen=True):
    collection: str
    record: str
    title: str
    text: str  # under its headings and column names; empty for a record that has only fields
    page: int | None  # of a document, from 1
    passage: int
    fields: dict[str, Any]
    score: float

    @property
    def path(self) -> str:
        """The address of the passage on its record's page."""
        return f"/collections/{self.collection}/records/{self.record}#passage-{self.passage}"


def rank_passages(
    connection: Connection,
    collection: Collection,
    stems: list[str],
    *where: ColumnElement[bool],
    limit: int,
    one_per_record: bool = False,
    every: bool = False,
) -> list[Match]:
    """Find the passages that best match these stems. With `every`, a passage must have all the stems."""
    asked = collection.terms(stems)
    frequencies = idf.count_terms(connection, collection, asked)
    scores = score_passages(
        connection, collection, asked, frequencies, *where, limit=limit, one_per_record=one_per_record, every=every
    )
    return load_matches(connection, collection, scores)


def score_passages(
    connection: Connection,
    collection: Collection,
    asked: list[str],
    frequencies: idf.TermFrequencies,
    *where: ColumnElement[bool],
    limit: int,
    enough: int | None = None,
    one_per_record: bool = False,
    every: bool = False,
) -> dict[int, float]:
    """Give the scores of the best passages, the best first. Once there are `enough`, no further query is made."""
    if not frequencies.holders:
        return {}
    index = FullText(connection, passages.c.id)
    terms, rare_count = list(frequencies.holders), bisect(list(accumulate(frequencies.holders.values())), CANDIDATES)
    weights = {term: frequencies.weight(term) for term in terms[: rare_count + COMMON_WORDS]}
    within = passages.c.collection_id == collection.id, *index.table_conditions(*where)
    if where and _can_score_all(connection, *where):
        rare_count = len(weights)
    found: dict[int, tuple[int, float]] = {}
    for chosen, needs_all in (
        [(asked, True)] if every else _plan_candidate_queries(terms[:rare_count], list(weights)[rare_count:])
    ):
        scored = index.scored_keys(chosen, weights, every=needs_all).add_columns(passages.c.record_id)
        candidates = scored.where(*within).limit(CANDIDATES).subquery()
        ranking = select(candidates).order_by(candidates.c.score.desc(), candidates.c.id)
        for passage, score, record in connection.execute(ranking if one_per_record else ranking.limit(limit)):
            found.setdefault(record if one_per_record else passage, (passage, score))
        if len(found) >= (enough or limit):
            break
    return dict(list(found.values())[:limit])


def search_collections(
    connection: Connection, searched: Sequence[Collection], question: str, *, limit: int
) -> list[Match]:
    """Search several collections. Their scores cannot be compared, so their best passages are ranked again."""
    found = [
        rank_passages(connection, each, words.stem_question(question, each.language), limit=limit) for each in searched
    ]
    interleaved = [match for turn in zip_longest(*found) for match in turn if match]
    if sum(map(bool, found)) > 1:
        languages = {each.key: each.language for each in searched}
        matched = {
            match.passage: set(words.stem_words(f"{match.title} {match.text}", languages[match.collection]))
            & set(words.stem_question(question, languages[match.collection]))
            for match in interleaved
        }
        counts = Counter(stem for stems in matched.values() for stem in stems)
        interleaved.sort(
            key=lambda match: (
                -sum(idf.inverse_frequency(counts[stem], len(matched)) for stem in sorted(matched[match.passage]))
            )
        )
    return interleaved[:limit]


def rank_records(
    connection: Connection, collection: Collection, query: str, *where: ColumnElement[bool], limit: int
) -> list[Match]:
    """Find the records that best match a query, and return the best passage of each."""
    stems = words.stem_question(query, collection.language)
    rank = partial(rank_passages, connection, collection, stems, *where, limit=limit, one_per_record=True)
    return rank(every=True) or rank()


def complete_word(connection: Connection, collection: Collection, beginning: str) -> list[str]:
    """List the words with this beginning, the commonest first, from a sample of the passages."""
    if not (stems := words.stem_words(beginning, collection.language)):
        return []
    holders = FullText(connection, passages.c.id).keys_with_prefix(collection.terms(stems)[0])
    own = holders.where(passages.c.collection_id == collection.id).with_only_columns(passages.c.text)
    counts = Counter(word for text in connection.scalars(own.limit(300)) for word in words.split_words(text))
    return [word for word, _count in counts.most_common() if word.startswith(beginning)]


def select_matching_records(
    connection: Connection, collection: Collection, query: str, *where: ColumnElement[bool]
) -> Select[int]:
    """Select the ids of the records with a passage that has every word of the query, or failing that, any of them."""
    index = FullText(connection, passages.c.id)
    if not (terms := collection.terms(words.stem_question(query, collection.language))):
        return select(passages.c.record_id).where(false())

    def select_matching(*, every: bool) -> Select[int]:
        own = index.matching_keys(terms, every=every).where(
            passages.c.collection_id == collection.id, *index.table_conditions(*where)
        )
        return own.with_only_columns(passages.c.record_id).correlate(None)

    strictly = select_matching(every=True)
    return strictly if connection.execute(strictly.limit(1)).first() else select_matching(every=False)


def find_distinctive_terms(connection: Connection, collection: Collection, text: str, limit: int) -> list[str]:
    """Find the stems that set a text apart: frequent in it, and rare in the collection."""
    counts = Counter(words.stem_words(text[:20_000], collection.language))
    keywords = words.stem_keywords(text[:20_000], collection.language)
    frequent = sorted(keywords, key=counts.__getitem__, reverse=True)[:60]
    stems = dict(zip(collection.terms(frequent), frequent, strict=True))
    frequencies = idf.count_terms(connection, collection, list(stems))
    scores = {
        stems[term]: counts[stems[term]] * frequencies.weight(term)
        for term, count in frequencies.holders.items()
        if count > 1
    }
    return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]


def load_matches(connection: Connection, collection: Collection, scores: Mapping[int, float]) -> list[Match]:
    record = record_rows.c
    query = select(
        passages.c.id, record.key, record.title, passages.c.context, passages.c.text, passages.c.page, record.fields
    )
    wanted = query.join_from(passages, record_rows).where(passages.c.id.in_(scores))
    rows = {row.id: row for row in connection.execute(wanted)}
    return [
        Match(
            collection.key, row.key, row.title, add_context(row.context, row.text), row.page, row.id, row.fields, score
        )
        for row, score in ((rows[passage], score) for passage, score in scores.items())
    ]


def _can_score_all(connection: Connection, *where: ColumnElement[bool]) -> bool:
    """Say whether so few passages pass a filter that all can be scored."""
    return not connection.execute(select(passages.c.id).where(*where).offset(CANDIDATES).limit(1)).first()


def _plan_candidate_queries(rare: list[str], common: list[str]) -> Iterator[tuple[list[str], bool]]:
    """Yield each query's words, and whether a candidate needs them all. A later one runs only if too few were found."""
    if rare:
        yield rare, False
    if common:
        yield common, True
    if common[1:]:
        yield common, False
