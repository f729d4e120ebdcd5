"""Finds the passages that answer a question, by meaning and by words together.

`ranking` proposes candidates by their words, `nearest` by their vectors, and `scoring` orders them all. Where a
collection has no vectors yet, or the question has none, `ranking` decides alone.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from sqlalchemy import ColumnElement, Connection, select

from formside.accounts.users import User
from formside.search import collections, field_values, follow_ups, idf, nearest, questions, ranking, scoring, words
from formside.search.collections import Collection
from formside.search.embedder import USUAL_SPREAD
from formside.search.questions import QuestionVector
from formside.search.ranking import Match
from formside.search.tables import passages

CANDIDATES = 50  # by words, and as many by meaning


def search_collection(
    connection: Connection,
    user: User,
    collection_key: str,
    question: str,
    *,
    filters: Mapping[str, object],
    limit: int,
    earlier: Iterable[str] = (),
) -> list[Match]:
    """Find the passages that best answer a question, which may follow up `earlier` ones, the newest first.

    `field_values.build_conditions` says what a filter can be.
    """
    collection = collections.get(connection, user, collection_key)
    where = field_values.build_conditions(passages.c.record_id, collection.id, filters)
    topic = follow_ups.find_topic(question, earlier, collection.language)
    asked = [question, topic, f"{topic} {question}"] if topic else [question]
    alone, *with_topic = [
        _rank(connection, collection, text, vector, *where, limit=limit)
        for text, vector in zip(asked, _get_vectors(connection, collection, asked), strict=True)
    ]
    if not (alone or follow_ups.is_follow_up(question, collection.language)):
        return []
    # It may as well be a new topic, so both readings take turns, the likelier first.
    on_topic = _add_scores(with_topic)
    readings = (on_topic, alone) if follow_ups.refers_back(question, collection.language) else (alone, on_topic)
    interleaved = {match.passage: match for turn in zip_longest(*readings) for match in turn if match}
    return list(interleaved.values())[:limit]


def search_collections(
    connection: Connection, searched: Sequence[Collection], question: str, *, limit: int
) -> list[Match]:
    vectors = [_get_vectors(connection, each, [question])[0] for each in searched]
    if not any(vectors):
        return ranking.search_collections(connection, searched, question, limit=limit)
    found = [
        _rank_candidates(connection, each, question, vector, limit=limit)
        for each, vector in zip(searched, vectors, strict=True)
    ]
    return [match for match, _relevance in heapq.merge(*found, key=lambda each: -each[1])][:limit]


def find_related_records(
    connection: Connection, collection: Collection, question: str, *where: ColumnElement[bool]
) -> list[Match]:
    """Find the records that best answer a question, and give the best passage of each. Empty without vectors."""
    (vector,) = _get_vectors(connection, collection, [question])
    best: dict[str, Match] = {}
    if vector:
        for match, _relevance in _rank_candidates(connection, collection, question, vector, *where, limit=CANDIDATES):
            best.setdefault(match.record, match)
    return list(best.values())


def _get_vectors(connection: Connection, collection: Collection, asked: Sequence[str]) -> list[QuestionVector | None]:
    embedder = questions.choose_embedder(connection, collection.language)
    if embedder and nearest.has_vectors(connection, collection, embedder.id):
        return questions.get_vectors(embedder, asked)
    return [None] * len(asked)


def _rank(
    connection: Connection,
    collection: Collection,
    question: str,
    vector: QuestionVector | None,
    *where: ColumnElement[bool],
    limit: int,
) -> list[Match]:
    if vector:
        ranked = _rank_candidates(connection, collection, question, vector, *where, limit=limit)
        return [match for match, _relevance in ranked]
    stems = words.stem_question(question, collection.language)
    return ranking.rank_passages(connection, collection, stems, *where, limit=limit)


def _add_scores(found: Sequence[Sequence[Match]]) -> list[Match]:
    """Order the passages of several searches by the sum of their scores, each as a share of its search's best."""
    totals = defaultdict[int, float](float)
    for matches in found:
        for match in matches:
            totals[match.passage] += match.score / (matches[0].score or 1)
    distinct = {match.passage: match for matches in found for match in matches}
    return sorted(distinct.values(), key=lambda match: -totals[match.passage])


def _rank_candidates(
    connection: Connection,
    collection: Collection,
    question: str,
    vector: QuestionVector | None,
    *where: ColumnElement[bool],
    limit: int,
) -> list[tuple[Match, float]]:
    """Give the best passages, each with its relevance. Those with too little are left out."""
    asked, count = collection.terms(words.stem_question(question, collection.language)), max(limit, CANDIDATES)
    frequencies = idf.count_terms(connection, collection, asked)
    by_words = ranking.score_passages(connection, collection, asked, frequencies, *where, limit=count, enough=limit)
    similarities = {}
    if vector:
        cosines = nearest.compare_passages(connection, collection, vector.model, vector.vector, *where, also=by_words)
        similarities = {passage: vector.rescale(cosine) for passage, cosine in cosines.items()}
    ids = {*by_words, *heapq.nlargest(count, similarities, key=similarities.__getitem__)}
    rows = connection.execute(select(passages.c.id, passages.c.terms).where(passages.c.id.in_(ids))).all()
    scored = scoring.score_candidates(
        [scoring.Candidate(row.terms, similarities.get(row.id)) for row in rows],
        {term: frequencies.weight(term) for term in asked},
        [collection.terms(code) for code in scoring.find_codes(question, collection.language)],
        frequencies.passages,
        vector.spread if vector else USUAL_SPREAD,
    )
    scores = {row.id: score for row, score in zip(rows, scored, strict=True) if score.relevance >= 1}
    best = sorted(scores, key=lambda passage: (-scores[passage].value, passage))[:limit]
    matches = ranking.load_matches(connection, collection, {passage: scores[passage].value for passage in best})
    return [(match, scores[match.passage].relevance) for match in matches]
