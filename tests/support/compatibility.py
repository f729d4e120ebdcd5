"""Finds the changes to an OpenAPI document that would break a program written against the earlier one.

A request that was accepted must still be, and mean the same. A reply must keep all that it had, in the same types.
Anything may be added that a program can ignore: a route, an optional key, or another kind of control or event.
"""

import math
from itertools import product

_UPPER_LIMITS = ("maximum", "maxLength", "maxItems", "maxProperties")
_LOWER_LIMITS = ("minimum", "minLength", "minItems")


def breaks(old, new):
    found = []
    for path, operations in old["paths"].items():
        for method, was in operations.items():
            if now := new["paths"].get(path, {}).get(method):
                found += (f"{method} {path}: {each}" for each in _in_operation(old, new, was, now))
            else:
                found.append(f"{method} {path} is gone")
    return found


def _in_operation(old, new, was, now):
    if now["operationId"] != was["operationId"]:
        yield "it has another operationId"
    if now["security"] and not was["security"]:
        yield "it needs a token"
    yield from _Comparison(old, new, is_request=True).of(_sent(was), _sent(now), "request")
    yield from _Comparison(old, new, is_request=False).of(_given(was), _given(now), "reply")


def _sent(operation):
    """All of a request as one schema."""
    parameters, bodies = operation["parameters"], operation.get("requestBody", {}).get("content", {})
    properties = {each["name"]: each["schema"] for each in parameters} | _by_media_type(bodies)
    return {"properties": properties, "required": [*(each["name"] for each in parameters if each["required"]), *bodies]}


def _given(operation):
    replies = operation["responses"].items()
    return {"properties": {status: {"properties": _by_media_type(each.get("content", {}))} for status, each in replies}}


def _by_media_type(content):
    return {media_type: each["schema"] for media_type, each in content.items()}


class _Comparison:
    def __init__(self, old, new, *, is_request):
        self.old, self.new, self.is_request = old, new, is_request
        self.compared = set()

    def of(self, was, now, place):
        if self.is_request and was.get("default", now.get("default")) != now.get("default"):
            yield f"{place} has another default"
        before, after = _variants(self.old, was), _variants(self.new, now)
        for kind, variant in before.items():
            if kind in after:
                yield from self._of_variant(variant, after[kind], place + (f"({kind[1]})" if kind[1] else ""))
            elif (self.is_request and (None, None) not in after) or kind[1]:
                yield f"{place} can no longer be {kind[1] or kind[0]}"
        if not self.is_request and (None, None) not in before:
            for added in {type for type, _tag in after} - {type for type, _tag in before}:
                yield f"{place} can be {added or 'anything'}"

    def _of_variant(self, was, now, place):
        if (titles := (was.get("title"), now.get("title"))) in self.compared:  # controls hold controls
            return
        if all(titles):
            self.compared.add(titles)
        required_before, required_after = set(was.get("required", ())), set(now.get("required", ()))
        if "enum" in now and (gone := set(was.get("enum", ["any other value"])) - set(now["enum"])):
            yield f"{place} can no longer be {min(gone)}"
        if self.is_request:
            yield from (f"{place}.{name} is required" for name in required_after - required_before)
            tighter = [key for key in _UPPER_LIMITS if now.get(key, math.inf) < was.get(key, math.inf)]
            tighter += [key for key in _LOWER_LIMITS if now.get(key, -math.inf) > was.get(key, -math.inf)]
            tighter += [key for key in ("pattern", "format") if key in now and now[key] != was.get(key)]
            yield from (f"{place} has a stricter {key}" for key in tighter)
        else:
            yield from (f"{place}.{name} can be missing" for name in required_before - required_after)
        for name, schema in was.get("properties", {}).items():
            if name in now.get("properties", {}):
                yield from self.of(schema, now["properties"][name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
        for key in ("items", "additionalProperties", "propertyNames"):
            if isinstance(was.get(key), dict) and isinstance(now.get(key), dict):
                yield from self.of(was[key], now[key], f"{place}[]")


def _variants(document, schema):
    """What a value can be, by its JSON type and, for an object, its tag."""
    found = {}
    for each in _flattened(document, schema):
        earlier = found.get(kind := _kind(each), {})
        found[kind] = each | {"enum": earlier["enum"] + each["enum"]} if "enum" in earlier else each
    return found


def _flattened(document, schema):
    if "$ref" in schema:
        return _flattened(document, document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    if "anyOf" in schema:
        return [variant for each in schema["anyOf"] for variant in _flattened(document, each)]
    if "allOf" in schema:
        return [_merged(parts) for parts in product(*(_flattened(document, each) for each in schema["allOf"]))]
    return [schema]


def _merged(objects):
    properties = {name: schema for each in objects for name, schema in each["properties"].items()}
    return {
        "type": "object",
        "properties": properties,
        "required": [name for each in objects for name in each["required"]],
    }


def _kind(schema):
    tags = (schema.get("properties", {}).get(name, {}).get("enum", ()) for name in ("kind", "type"))
    return schema.get("type", "string" if "enum" in schema else None), next(
        (each[0] for each in tags if len(each) == 1), None
    )
