"""Finds the newest rows that hold all of some words, however common or rare these are.

The table has an integer `id` that grows with time, and a text `words`, which `split_words` makes for both databases.
The index follows its table by itself. It is not in `metadata`, since it holds nothing of its own.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, and_, cast, column, func, literal_column, select, table
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

MAX_WORD = 40
SHORTEST_PREFIX = 3  # a shorter one begins too many words to be looked up quickly
_RECENT_ROWS_PER_RESULT = 20  # rows that are read for each one that is wanted
_MAX_RECENT_ROWS = 2000
_MAX_EXPANSIONS = 200

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces are found character by character
WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}][\u0300-\u036f]*+)++")
_ACCENTS = re.compile("[\u0300-\u036f]")


class WordQuery(NamedTuple):
    whole: Sequence[str]
    beginnings: Sequence[str]
    first: int
    last: int


def split_words(text: str) -> list[str]:
    """Split a text into its words, each once, in lower case and without accents."""
    folded = text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return list(dict.fromkeys(word[:MAX_WORD] for word in WORD.findall(folded)))


def creation(connection: Connection, owner: str) -> list[str]:
    """Return the SQL that creates the index, for a migration."""
    index = f"{owner}_fulltext"
    if connection.dialect.name != "sqlite":
        return [f"CREATE INDEX {index} ON {owner} USING gin ((words::tsvector))"]
    options = f"content={owner}, content_rowid=id, tokenize=ascii, detail=none, columnsize=0"
    add = f"INSERT INTO {index}(rowid, words) VALUES (new.id, new.words);"
    remove = f"INSERT INTO {index}({index}, rowid, words) VALUES ('delete', old.id, old.words);"
    return [
        f"CREATE VIRTUAL TABLE {index} USING fts5(words, {options})",
        f"CREATE VIRTUAL TABLE {index}_terms USING fts5vocab({index}, instance)",
        f"CREATE TRIGGER {index}_added AFTER INSERT ON {owner} BEGIN {add} END",
        f"CREATE TRIGGER {index}_changed AFTER UPDATE OF words ON {owner} BEGIN {remove} {add} END",
        f"CREATE TRIGGER {index}_deleted AFTER DELETE ON {owner} BEGIN {remove} END",
    ]


def match_condition(connection: Connection, owner: Table, wanted: WordQuery) -> ColumnElement[bool]:
    """Build the WHERE condition that selects all the matching rows."""
    within = owner.c.id.between(wanted.first, wanted.last)
    if not (wanted.whole or wanted.beginnings):
        return within
    if connection.dialect.name == "sqlite":
        return owner.c.id.in_(_select_fts5_matches(connection, owner, wanted))
    # PostgreSQL thinks it cheap to parse the words of every row, and would rather do that than use the index.
    for setting, value in {
        "enable_seqscan": "off",
        "enable_indexscan": "off",
        "jit": "off",
        "work_mem": "64MB",
    }.items():
        connection.execute(select(func.set_config(setting, value, True)))
    return and_(_build_tsvector_match(owner.c.words, wanted), (owner.c.id + 0).between(wanted.first, wanted.last))


def find_newest(connection: Connection, owner: Table, wanted: WordQuery, limit: int) -> list[int]:
    def fetch_newest(query: Select[int]) -> list[int]:
        return list(connection.scalars(query.order_by(query.selected_columns.id.desc()).limit(limit)))

    within = select(owner.c.id).where(owner.c.id.between(wanted.first, wanted.last))
    if not (wanted.whole or wanted.beginnings):
        return fetch_newest(within)
    if connection.dialect.name == "sqlite":
        return fetch_newest(_select_fts5_matches(connection, owner, wanted))
    # GIN gives its rows in no order, and a planner that takes a rare word for a common one reads the whole table.
    # So read the recent rows first, which fills the page if the words are common, and use GIN if they are not.
    newest_first = within.add_columns(owner.c.words).order_by(owner.c.id.desc())
    recent = newest_first.limit(min(_RECENT_ROWS_PER_RESULT * limit, _MAX_RECENT_ROWS)).subquery()
    if len(found := fetch_newest(select(recent.c.id).where(_build_tsvector_match(recent.c.words, wanted)))) == limit:
        return found
    with connection.begin_nested() as scope:  # of the planner's settings
        found = fetch_newest(select(owner.c.id).where(match_condition(connection, owner, wanted)))
        scope.rollback()
    return found


def _select_fts5_matches(connection: Connection, owner: Table, wanted: WordQuery) -> Select[int]:
    index = table(f"{owner.name}_fulltext", column("rowid"))
    prefixes = (_expand_prefix(connection, index.name, word) for word in wanted.beginnings)
    query = " AND ".join([*(f'"{word}"' for word in wanted.whole), *prefixes])
    within = index.c.rowid.between(wanted.first, wanted.last)
    return select(index.c.rowid.label("id")).where(literal_column(index.name).match(query), within)


def _expand_prefix(connection: Connection, index: str, beginning: str) -> str:
    """Rewrite a prefix as an OR of the whole words that have it.

    FTS5 gathers all the rows of a prefix before it gives one, but reads those of whole words as they are needed.
    """
    following = f"SELECT term FROM {index}_terms WHERE term >= word || char(1) AND term <= :last LIMIT 1"
    walk = f"""
        WITH RECURSIVE found(word) AS (
            SELECT :first UNION ALL SELECT ({following}) FROM found WHERE word IS NOT NULL LIMIT :most
        ) SELECT word FROM found WHERE word IS NOT NULL"""
    bounds = {"first": beginning, "last": beginning + "\U0010ffff", "most": _MAX_EXPANSIONS}
    words = connection.exec_driver_sql(walk, bounds).scalars().all()
    return f'"{beginning}"*' if len(words) == _MAX_EXPANSIONS else '("' + '" OR "'.join(words) + '")'


def _build_tsvector_match(words: ColumnElement[Any], wanted: WordQuery) -> ColumnElement[bool]:
    query = " & ".join([*(f"'{word}'" for word in wanted.whole), *(f"'{word}':*" for word in wanted.beginnings)])
    return cast(words, TSVECTOR).bool_op("@@")(cast(query, TSQUERY))
