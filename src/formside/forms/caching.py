"""Keeps what is worked out from a control or a definition for as long as that lives. Neither ever changes."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")


def cache_in_argument(compute: Callable[[_Argument], _Result]) -> Callable[[_Argument], _Result]:
    """Cache a function's result in its argument, as `cached_property` does. Unlike `cache`, it hashes nothing.

    An edit keeps every control that it does not change, so their results outlast it.
    """
    key = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def compute_once(argument: _Argument) -> _Result:
        kept: dict[str, _Result] = getattr(argument, "__dict__", {})
        if key not in kept:
            kept[key] = compute(argument)
        return kept[key]

    return compute_once
