"""JSON in and out: camelCase, exact decimals, and every error in a value at once.

msgspec does the checking, but stops at the first error. When it refuses a value, `_find_errors` goes down the same type
to find the rest, and words them for people.
"""

import hashlib
from collections.abc import Iterator, Sequence, Sized
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from itertools import islice
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, overload

import msgspec
from msgspec import Meta, Struct, UnsetType

from formside import storable
from formside.i18n import N_, _, format_number
from formside.problems import MAX_ERRORS, FieldError, Invalid, Stale

T = TypeVar("T")

KEY_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
LANGUAGE_PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}$(?!\n)"
LanguageTag = Annotated[
    str,
    Meta(
        pattern=LANGUAGE_PATTERN,
        description=N_("Write a language such as en or hu."),
    ),
]
Key = Annotated[
    str,
    Meta(
        pattern=KEY_PATTERN + r"(?!\n)",
        description=N_("Use up to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit."),
    ),
]
Name = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$(?!\n)",
        description=N_("Use up to 64 letters, digits or underscores, starting with a letter."),
    ),
]
Title = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"\S", description=N_("This is required."))]
ShortString = Annotated[str, Meta(max_length=200)]
Paragraph = Annotated[str, Meta(max_length=2000)]


class JsonStruct(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The base of all that is read or written as JSON."""


_encoder = msgspec.json.Encoder(decimal_format="number")
_decoder = msgspec.json.Decoder(float_hook=Decimal)


def encode(value: object) -> str:
    return _encoder.encode(value).decode()


def encode_indented(value: object) -> str:
    return msgspec.json.format(encode(value))


def to_plain(value: object) -> Any:
    return _decoder.decode(_encoder.encode(value))


def to_builtins(value: object) -> Any:
    """With floats for decimals, for a library that writes the JSON itself."""
    return msgspec.json.decode(_encoder.encode(value))


def read_json(raw: bytes) -> Any:
    try:
        return _decoder.decode(storable.clean_json(raw.decode("utf-8-sig").encode()))
    except (msgspec.DecodeError, UnicodeDecodeError, ArithmeticError) as error:
        raise Invalid(
            FieldError("", _("This is not JSON in UTF-8: %(cause)s.", cause=error)), code="not_json"
        ) from None
    except RecursionError:
        raise Invalid(FieldError("", _("This JSON is nested too deeply.")), code="not_json") from None


def load(stored: str, shape: type[T]) -> T:
    """Read back what `encode` wrote."""
    return cast("T", _typed_decoder(cast("Any", shape)).decode(stored))


@cache
def _typed_decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)


@overload
def parse(plain: object, shape: type[T], path: str = "") -> T: ...
@overload
def parse(plain: object, shape: Any, path: str = "") -> Any: ...
def parse(plain: object, shape: Any, path: str = "") -> Any:
    """Check plain data from outside against a type, or raise `Invalid` with a path for each error."""
    try:
        try:
            return msgspec.convert(plain, shape)
        except msgspec.ValidationError:
            errors = list(islice(_find_errors(plain, shape, path), MAX_ERRORS))
    except RecursionError:
        errors = [FieldError(path, _("This JSON is nested too deeply."))]
    raise Invalid(*errors)


def mark_as_encoded(text: str) -> object:
    """Wrap JSON text, so that it stands for its value here without being encoded again."""
    return msgspec.Raw(text.encode())


def etag(value: object) -> str:
    return f'"{hashlib.sha256(_encoder.encode(value)).hexdigest()[:32]}"'


def require_etag_match(if_match: str | None, current: object | None) -> None:
    """Refuse a write that was based on something other than `current`."""
    if if_match is None:
        return
    accepted = {tag.strip().removeprefix("W/") for tag in if_match.split(",")}  # a compressing proxy adds the W/
    if current is None or not accepted & {"*", etag(current)}:
        raise Stale(_("Someone else changed this since you read it. Nothing was saved."))


def join_path(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _find_errors(value: object, shape: Any, path: str) -> Iterator[FieldError]:
    """Yield at least one error if msgspec refuses the value: in our words, or else in its own."""
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as refusal:
        explained = _explain_refusal(value, shape, path)
        yield next(explained, FieldError(path, f"{refusal}."))
        yield from explained


def _explain_refusal(value: object, shape: Any, path: str) -> Iterator[FieldError]:
    options = list(_union_members(shape))
    structs = [option for option, _meta in options if isinstance(option, type) and issubclass(option, Struct)]
    if structs and isinstance(value, dict):
        yield from _find_struct_errors(value, structs, path)
        return
    for option, meta in options:
        origin, arguments = get_origin(option), get_args(option)
        if origin in (list, tuple) and isinstance(value, list):
            if message := _describe_too_many(value, meta):
                yield FieldError(path, message)
                return
            for index, item in enumerate(value):
                yield from _find_errors(item, arguments[0], f"{path}[{index}]")
            return
        if origin is dict and isinstance(value, dict):
            if message := _describe_too_many(value, meta):
                yield FieldError(path, message)
                return
            for key, item in value.items():
                yield from _find_errors(key, arguments[0], join_path(path, key))
                yield from _find_errors(item, arguments[1], join_path(path, key))
            return
        if option is type(value) and (message := _describe_broken_limit(value, meta)):
            yield FieldError(path, message)
            return
    expected = dict.fromkeys(_describe(option) for option, _meta in options if option not in (NoneType, UnsetType))
    yield FieldError(path, _("Expected %(expected)s.", expected=_(" or ").join(expected)))


def _describe_too_many(items: Sized, meta: Meta) -> str | None:
    if meta.max_length is not None and len(items) > meta.max_length:
        return _("There can be at most %(limit)s of these.", limit=format_number(meta.max_length))
    return None


def _union_members(shape: Any, meta: Meta = Meta()) -> Iterator[tuple[Any, Meta]]:  # noqa: B008  (Meta is immutable)
    """The members of a union, each with its constraints."""
    if get_origin(shape) is Annotated:
        inner, *notes = get_args(shape)
        yield from _union_members(inner, next((note for note in notes if isinstance(note, Meta)), meta))
    elif get_origin(shape) in (Union, UnionType):
        for member in get_args(shape):
            yield from _union_members(member)
    else:
        yield shape, meta


_fields = cache(msgspec.structs.fields)


def _find_struct_errors(value: dict[str, object], structs: Sequence[type[Struct]], path: str) -> Iterator[FieldError]:
    struct, tag_field = structs[0], structs[0].__struct_config__.tag_field
    if tag_field:
        tagged = [option for option in structs if option.__struct_config__.tag == value.get(tag_field)]
        if not tagged:
            tags = ", ".join(str(option.__struct_config__.tag) for option in structs)
            yield FieldError(join_path(path, tag_field), _("Expected one of: %(choices)s.", choices=tags))
            return
        struct = tagged[0]
    fields = {field.encode_name: field for field in _fields(struct)}
    for key, item in value.items():
        if key in fields:
            yield from _find_errors(item, fields[key].type, join_path(path, key))
        elif key != tag_field:
            yield FieldError(join_path(path, key), _("There is no such key."))
    for key, field in fields.items():
        if field.required and key not in value:
            yield FieldError(join_path(path, key), _("This is required."))


def _describe_broken_limit(value: object, meta: Meta) -> str | None:
    if isinstance(value, str):
        if meta.max_length is not None and len(value) > meta.max_length:
            return _("This is over the limit of %(limit)s characters.", limit=format_number(meta.max_length))
        if meta.min_length is not None and len(value) < meta.min_length:
            return _("Use at least %(least)d characters.", least=meta.min_length) if value else _("This is required.")
        return _(meta.description) if meta.description else None
    if meta.ge is not None and meta.le is not None:
        return _(
            "Use a whole number from %(least)s to %(most)s.", least=format_number(meta.ge), most=format_number(meta.le)
        )
    return None


_DESCRIPTIONS: dict[object, str] = {
    str: N_("text"),
    bool: N_("true or false"),
    int: N_("a whole number"),
    Decimal: N_("a number"),
    date: N_("a date as YYYY-MM-DD"),
    datetime: N_("a time such as 2025-03-01T09:30:00Z"),
    list: N_("a list"),
    tuple: N_("a list"),
}


def _describe(option: Any) -> str:
    if get_origin(option) is Literal:
        return _(" or ").join(f'"{choice}"' for choice in get_args(option))
    description = _DESCRIPTIONS.get(get_origin(option) or option, N_("an object"))
    return _(description)
