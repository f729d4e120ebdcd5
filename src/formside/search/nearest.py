"""Finds the passages whose vectors are most like a question's.

Up to `MAX_COMPARED` passages are all compared. Among more, the signs of the vectors' numbers choose a shortlist: by
pgvector's index where there is one, or else from a copy of the signs in this process, of 72 bytes a passage. A search
with a filter always uses the copy, since PostgreSQL would pass over the index and read every passage that passes.
"""

import threading
import time
from array import array
from collections.abc import Collection as Ids
from dataclasses import dataclass, field

from sqlalchemy import ARRAY, ColumnElement, Connection, Integer, and_, any_, cast, literal, select, true

from formside.db import pgvector
from formside.search.collections import Collection
from formside.search.embedder import Vector
from formside.search.tables import embeddings, passages

MAX_COMPARED = 2000
SHORTLIST = 200
FILTERED_SHORTLIST = 50  # each of these stands for many that a filter has turned down
BEFORE_FILTER = 3000  # the closest passages, from which a filter takes its shortlist
_TESTED_AT_ONCE = 600
KEEP_SECONDS = 3600  # after which a copy is read again, without the passages that have been deleted

_SIGN_DIGITS = bytes(ord("1" if 0 < byte < 128 else "0") for byte in range(256))


@dataclass
class _SignsCopy:
    """The signs of one collection. It only chooses candidates, so it does no harm that it has deleted ones too."""

    made: float = field(default_factory=time.monotonic)
    ids: "array[int]" = field(default_factory=lambda: array("q"))
    signs: bytearray = field(default_factory=bytearray)
    batch: int = 0  # the last that it has
    first_size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.made > KEEP_SECONDS or len(self.ids) > 1.5 * self.first_size > 0


_copies: dict[tuple[str, str], _SignsCopy] = {}  # by collection and model


def to_signs(vector: Vector) -> bytes:
    """Give a bit for each of a vector's first numbers, which is set if the number is positive."""
    digits = vector[: pgvector.SIGN_BITS].translate(_SIGN_DIGITS).ljust(pgvector.SIGN_BITS, b"0")
    return int(digits, 2).to_bytes(pgvector.SIGN_BITS // 8)


def has_vectors(connection: Connection, collection: Collection, model: str) -> bool:
    own = select(embeddings.c.batch).filter_by(collection_id=collection.id, model=model)
    return connection.scalar(own.order_by(embeddings.c.batch).limit(1)) is not None


def compare_passages(
    connection: Connection,
    collection: Collection,
    model: str,
    vector: Vector,
    *where: ColumnElement[bool],
    also: Ids[int],
) -> dict[int, float]:
    """Give the similarity to a vector of the closest passages that meet the conditions, and of those in `also`."""
    from formside.search import similarity

    within = select(passages.c.id).where(*where or [passages.c.collection_id == collection.id])
    counted = within.with_only_columns(true(), maintain_column_froms=True)  # so an index alone can answer
    if connection.scalar(counted.offset(MAX_COMPARED).limit(1)):
        ids = [*_make_shortlist(connection, collection, model, to_signs(vector), *where), *also]
    else:
        ids = list(connection.scalars(within))
    # As a WHERE, this could make the database read all of the collection's vectors.
    is_own = and_(embeddings.c.collection_id == collection.id, embeddings.c.model == model)
    vectors = select(embeddings.c.passage_id, embeddings.c.vector, is_own)
    rows = connection.execute(vectors.where(_is_among(connection, embeddings.c.passage_id, ids))).all()
    # A provider can come to mean another model by the same name, with vectors of another length.
    found = {passage: other for passage, other, own in rows if own and len(other) == len(vector)}
    return dict(zip(found, similarity.compare(vector, list(found.values())), strict=True))


def _is_among(connection: Connection, column: ColumnElement[int], ids: Ids[int]) -> ColumnElement[bool]:
    """Give `column IN ids`. PostgreSQL gets one array, since its driver is slow with thousands of parameters."""
    if connection.dialect.name == "sqlite":
        return column.in_(ids)
    return column == any_(cast(literal("{" + ",".join(map(str, ids)) + "}"), ARRAY(Integer)))


def _make_shortlist(
    connection: Connection, collection: Collection, model: str, signs: bytes, *where: ColumnElement[bool]
) -> list[int]:
    if where:
        return _filter_closest(connection, _search_copy(connection, collection, model, signs, BEFORE_FILTER), *where)
    if not pgvector.has_index(connection):
        return _search_copy(connection, collection, model, signs, SHORTLIST)
    own = select(embeddings.c.passage_id).filter_by(collection_id=collection.id, model=model)
    distance = pgvector.order_by_distance(connection, signs, SHORTLIST)
    return list(connection.scalars(own.order_by(distance).limit(SHORTLIST)))


def _filter_closest(connection: Connection, closest: list[int], *where: ColumnElement[bool]) -> list[int]:
    passed: list[int] = []
    while closest and len(passed) < FILTERED_SHORTLIST:
        some, closest = closest[:_TESTED_AT_ONCE], closest[_TESTED_AT_ONCE:]
        # As a WHERE, SQLite would look up every pair of a passage and a record that passes.
        test = select(passages.c.id, and_(*where)).where(_is_among(connection, passages.c.id, some))
        tested = dict(connection.execute(test).all())
        passed += filter(tested.get, some)
    return passed[:FILTERED_SHORTLIST]


def _search_copy(connection: Connection, collection: Collection, model: str, signs: bytes, limit: int) -> list[int]:
    from formside.search import similarity

    for key, each in list(_copies.items()):
        if each.is_stale:
            _copies.pop(key, None)
    copy = _copies.setdefault((collection.id, model), _SignsCopy())
    own = select(embeddings.c.passage_id, embeddings.c.signs, embeddings.c.batch).filter_by(
        collection_id=collection.id, model=model
    )
    with copy.lock:
        added = connection.execute(own.where(embeddings.c.batch > copy.batch).execution_options(yield_per=2000))
        for passage, its_signs, batch in added:
            copy.ids.append(passage)
            copy.signs += its_signs
            copy.batch = max(copy.batch, batch)
        copy.first_size = copy.first_size or len(copy.ids)
        return [copy.ids[place] for place in similarity.find_closest_signs(signs, copy.signs, limit)]
