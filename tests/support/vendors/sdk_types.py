"""Checks JSON against an SDK's TypedDicts. Pydantic would pass over unknown keys, and not look into an `Iterable`."""

from collections.abc import Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


def find_fault(value, shape, path="body"):
    """Describe the first place where a value does not have its shape, or give None."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Required, Annotated):
        return find_fault(value, arguments[0], path)
    if origin in (Union, UnionType):
        faults = [find_fault(value, each, path) for each in arguments]
        return None if None in faults else max(faults, key=lambda fault: fault.index(" "))  # the deepest
    if is_typeddict(shape):
        return _find_fault_in_object(value, _get_fields(shape), path)
    if origin is Literal:
        is_right = value in arguments
    elif origin and issubclass(origin, Mapping):
        is_right = isinstance(value, dict)
    elif origin and issubclass(origin, Iterable) and isinstance(value, list):
        return _first(find_fault(each, arguments[0], f"{path}.{index}") for index, each in enumerate(value))
    else:
        is_right = shape in (Any, object) or type(value) is shape
    return None if is_right else f"{path} cannot be {value!r:.60}"


def _find_fault_in_object(value, fields, path):
    if not isinstance(value, dict):
        return f"{path} is not an object"
    required = {name for name, shape in fields.items() if get_origin(shape) is Required}
    if wrong := (value.keys() - fields.keys()) | (required - value.keys()):
        return f"{path} has unknown or missing keys: {sorted(wrong)}"
    return _first(find_fault(each, fields[name], f"{path}.{name}") for name, each in value.items())


@cache
def _get_fields(shape):
    return get_type_hints(shape, include_extras=True)


def _first(faults):
    return next(filter(None, faults), None)
