"""Keeps a query's result for the length of a read transaction, which would give the same one again."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from sqlalchemy import Connection

P = ParamSpec("P")
T = TypeVar("T")

_results: dict[Connection, dict[Hashable, Any]] = {}


@contextmanager
def keep_results(connection: Connection) -> Iterator[None]:
    _results[connection] = {}
    try:
        yield
    finally:
        del _results[connection]


def cache_in_read(query: Callable[Concatenate[Connection, P], T]) -> Callable[Concatenate[Connection, P], T]:
    """Run a query once in each read, for the same arguments. Its callers share the result, so none may change it."""

    @wraps(query)
    def query_once(connection: Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        kept, key = _results.get(connection, {}), (query, args, *kwargs.items())
        if key not in kept:
            kept[key] = query(connection, *args, **kwargs)
        return cast("T", kept[key])

    return query_once
