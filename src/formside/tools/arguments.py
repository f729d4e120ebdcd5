"""Checks what a model wrote as a tool's arguments. Each refusal is worded for the model, so that it can try again."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from formside import safe_regex, serialization, storable
from formside.tools.interface import ToolFailure

MAX_ERRORS = 5


def read(written: str) -> dict[str, Any]:
    try:
        arguments = msgspec.json.decode(storable.clean_json((written.strip() or "{}").encode()))
    except (msgspec.DecodeError, RecursionError):
        raise ToolFailure("The arguments are not valid JSON, or were cut off. The tool was not run.") from None
    if not isinstance(arguments, dict | None):
        raise ToolFailure("The arguments must be a JSON object. The tool was not run.")
    return arguments or {}


def check(arguments: Mapping[str, Any], schema: Mapping[str, Any], *, hidden: Mapping[str, Any]) -> None:
    """Raise `ToolFailure` if the arguments break a tool's JSON Schema.

    An error in a `hidden` argument is reported without its name or value.
    """
    errors = _find_errors(arguments, schema)
    if any(error.absolute_path and error.absolute_path[0] in hidden for error in errors):
        raise ToolFailure("A value that the form gives this tool is missing or not valid. The tool was not run.")
    messages = [
        f"{error.json_path}: {error.message[:300]}"
        if error.absolute_path or error.validator in ("required", "additionalProperties")
        else f"they break the schema's `{error.validator}`"  # its message would quote them all
        for error in errors
    ]
    if messages:
        raise ToolFailure(f"The arguments are not valid: {'; '.join(messages)}. The tool was not run.")


def accepts(schema: Mapping[str, Any], name: str, value: object) -> bool:
    """Whether one argument fits a tool's JSON Schema, whatever the others are."""
    return not any(error.absolute_path for error in _find_errors({name: value}, {**schema, "required": []}))


def _find_errors(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> list[Any]:
    from jsonschema import Draft202012Validator, validators  # late: most servers have no tools
    from referencing import Registry

    standard = validators.validator_for(schema, Draft202012Validator)
    dialect = validators.extend(standard, {"pattern": _check_pattern})  # type: ignore[no-untyped-call]
    try:
        # With a registry of our own, which is empty, no remote reference is fetched.
        checker = dialect(_convert_floats(schema), registry=Registry())
        return list(islice(checker.iter_errors(_convert_floats(arguments)), MAX_ERRORS))
    except Exception:  # a schema that cannot be followed leaves the checking to the tool's own server
        return []


def _convert_floats(value: object) -> Any:
    """Convert a value's floats to decimals, since as floats 1.15 is no multiple of 0.01.

    Whole ones become integers, as 7.0 is to a schema.
    """

    def parse_number(written: str) -> Decimal | int:
        return int(exact) if (exact := Decimal(written)) == exact.to_integral_value() else exact

    return msgspec.json.Decoder(float_hook=parse_number).decode(serialization.encode(value))


def _check_pattern(_validator: object, pattern: str, value: object, _schema: object) -> Iterator[Any]:
    """Check a schema's `pattern` in linear time, since both the pattern and the text are someone else's."""
    from jsonschema import ValidationError

    if (
        isinstance(value, str)
        and not safe_regex.validate_pattern(pattern)
        and not safe_regex.compile_pattern(pattern).search(value)
    ):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
