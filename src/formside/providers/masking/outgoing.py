"""Replaces the personal data in a request with placeholders. No I/O.

It works on the `ModelRequest`, which is all that a protocol is given, so it holds for every protocol and every source.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import structs

from formside.audit.pii.finder import find_personal_data, merge_overlaps
from formside.audit.pii.span import PiiSpan
from formside.providers.masking.placeholders import JSON_NUMBER, LITERAL, PLACEHOLDER, Placeholders
from formside.providers.messages import ModelMessage, ModelRequest
from formside.providers.protocols import history, schemas

_Rewrite = Callable[[str], str]

_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+')
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SCHEMA_SYNTAX = ("type", "required", "format", "pattern", "$ref", "$schema")
_PREFIX = 3  # characters. A shorter value is masked only where the finder sees it
_SHORT = 5  # a value below this length counts only as a whole word


def mask_request(request: ModelRequest, placeholders: Placeholders) -> ModelRequest:
    """Mask all of a request's texts. Pictures go as they are.

    The reasoning of this answer's steps goes back untouched: the vendor wrote it from masked text, and may have
    signed it.
    """
    messages, prompt = request.messages, history.find_prompt(request.messages)
    arguments = [call.arguments for message in messages for call in message.calls]
    masker = TextMasker(placeholders, [*(each.content for each in messages), *arguments, request.context])
    masked = [_mask_message(each, masker) for each in messages]
    masked[:prompt] = [_mask_reasoning(each, masker) for each in masked[:prompt]]
    return structs.replace(
        request,
        messages=tuple(masked),
        context=masker.mask(request.context),
        tools=tuple(
            structs.replace(tool, description=masker.mask(tool.description), schema=_mask_schema(tool.schema, masker))
            for tool in request.tools
        ),
        schema=request.schema and _admit_placeholders(_mask_schema(request.schema, masker), placeholders),
    )


class TextMasker:
    """Masks texts that leave together. What is found in one of them, by the words around it, is masked in all."""

    def __init__(self, placeholders: Placeholders, texts: list[str]) -> None:
        self._placeholders = placeholders
        self._spans: dict[str, list[PiiSpan]] = {}
        found = {self._read_value(text, span): span.kind for text in texts for span in self._find_spans(text)}
        restored = dict(placeholders.list_restored())
        # The finder knows the user's name and values everywhere, and knows when "Will" is only a word.
        own_kinds = {*placeholders.known.values(), LITERAL}
        self._anywhere = _ValueIndex(
            {value: kind for value, kind in (found | restored).items() if kind not in own_kinds}
        )
        self._in_replies = _ValueIndex(restored)

    def mask(self, text: str) -> str:
        return self._replace(text, [*self._find_spans(text), *self._anywhere.find(text)])

    def mask_reply(self, text: str) -> str:
        """Mask the model's own words, which gives them back the placeholders that it wrote."""
        return self._replace(text, [*self._find_spans(text), *self._anywhere.find(text), *self._in_replies.find(text)])

    def mask_reasoning(self, text: str) -> str:
        """Mask words of the model that are stored as it wrote them, so that their placeholders are real ones."""
        spans = [*self._find_spans(text), *self._anywhere.find(text)]
        return self._replace(text, [span for span in spans if span.kind != LITERAL])

    def _find_spans(self, text: str) -> list[PiiSpan]:
        if text not in self._spans:
            literals = [PiiSpan(*each.span(), LITERAL) for each in PLACEHOLDER.finditer(text)]
            self._spans[text] = merge_overlaps([*find_personal_data(text, self._placeholders.known), *literals])
        return self._spans[text]

    def _read_value(self, text: str, span: PiiSpan) -> str:
        r"""Give the value that a span holds. A tool's JSON writes Müller as M\u00fcller."""
        written = text[span.start : span.end]
        if "\\" in written and written.casefold() not in map(str.casefold, self._placeholders.known):
            with suppress(ValueError):
                return str(json.loads(f'"{written}"')).encode().decode()  # which refuses half of a surrogate pair
        return written

    def _replace(self, text: str, spans: list[PiiSpan]) -> str:
        parts, position = [], 0
        for span in merge_overlaps(spans):
            parts += [text[position : span.start], self._placeholders.assign(self._read_value(text, span), span.kind)]
            position = span.end
        return "".join(parts) + text[position:]


class _ValueIndex:
    """Finds many values exactly as they are written, in one pass over a text."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = kinds
        self._lengths = defaultdict[str, set[int]](set)  # by the values' first characters
        for value in kinds:
            self._lengths[value[:_PREFIX]].add(len(value))

    def find(self, text: str) -> Iterator[PiiSpan]:
        for start in range(len(text) - _PREFIX + 1 if self._kinds else 0):
            for length in self._lengths.get(text[start : start + _PREFIX], ()):
                end = start + length
                if end <= len(text) and (kind := self._kinds.get(text[start:end])):
                    is_in_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                    if length >= _SHORT or not is_in_word:
                        yield PiiSpan(start, end, kind)


def _mask_message(message: ModelMessage, masker: TextMasker) -> ModelMessage:
    mask = masker.mask_reply if message.role == "assistant" else masker.mask
    calls = tuple(structs.replace(call, arguments=_mask_json(call.arguments, mask)) for call in message.calls)
    return structs.replace(message, content=mask(message.content), calls=calls)


def _mask_reasoning(message: ModelMessage, masker: TextMasker) -> ModelMessage:
    """Mask the reasoning of an earlier turn, which may not have been masked. What is signed or sealed is left out."""
    echo = {name: masker.mask_reasoning(text) for name, text in message.echo.items() if isinstance(text, str)}
    return structs.replace(message, echo=echo, calls=tuple(structs.replace(call, echo={}) for call in message.calls))


def _mask_json(written: str, mask: _Rewrite) -> str:
    """Mask each string and number by itself, so that it is still JSON. A masked number becomes a string."""

    def mask_scalar(found: re.Match[str]) -> str:
        plain = json.loads(found[0]) if found[0].startswith('"') else found[0]
        return found[0] if (masked := mask(plain)) == plain else json.dumps(masked, ensure_ascii=False)

    return _JSON_SCALAR.sub(mask_scalar, written)


def _mask_schema(schema: Any, masker: TextMasker, keyword: str = "") -> Any:
    """Mask a schema's descriptions and options, which can quote the form's values."""
    match schema:
        case dict():
            return {name: _mask_schema(each, masker, name) for name, each in schema.items()}
        case list() | tuple():
            return [_mask_schema(each, masker, keyword) for each in schema]
        case str() if keyword not in _SCHEMA_SYNTAX:
            return masker.mask(schema)
    return schema


def _admit_placeholders(schema: schemas.Schema, placeholders: Placeholders) -> schemas.Schema:
    """Let an answer have a placeholder for a number or a date, if one was masked. The model would else make one up."""
    has_number = any(JSON_NUMBER.fullmatch(value) for value in placeholders.sent_values)
    has_date = any(_ISO_DATE.fullmatch(value) for value in placeholders.sent_values)

    def admit(each: schemas.Schema) -> schemas.Schema:
        kinds = each["type"] if isinstance(each.get("type"), list) else [each.get("type")]
        if has_number and "number" in kinds:
            return each | {"type": [*kinds, "string"]}
        return {name: value for name, value in each.items() if not (has_date and name in ("pattern", "format"))}

    return schemas.rewrite(schema, admit)
