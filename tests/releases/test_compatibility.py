"""The comparison of two OpenAPI documents tells a break from an addition."""

import json
from functools import reduce
from operator import getitem

import pytest

from releases import HERE
from support.compatibility import breaks

GONE = object()
TEXT = {"type": "string"}


def changed(place, value):
    old, new = (json.loads((HERE / "1.0.0" / "openapi.json").read_bytes()) for _each in range(2))
    *parents, last = (int(step) if step.isdecimal() and len(step) < 3 else step for step in place.split())
    parent = reduce(getitem, parents, new["paths"] if place.startswith("/") else new["components"]["schemas"])
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value
    return breaks(old, new)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("/api/forms/{key} delete", GONE, "delete /api/forms/{key} is gone"),
        ("/healthz get security", [{"token": []}], "needs a token"),
        ("/api/forms get parameters", [], "request.cursor is gone"),
        ("/api/forms get parameters 0 required", True, "request.cursor is required"),
        ("/api/conversations post responses 201", GONE, "reply.201 is gone"),
        ("Prompt required", ["text", "clientId"], "clientId is required"),
        ("Prompt properties text maxLength", 10, "text has a stricter maxLength"),
        ("Prompt properties values", {"$ref": "#/components/schemas/Values"}, "values can no longer be null"),
        ("Chat properties persist default", True, "(chat).persist has another default"),
        ("Radio properties options", GONE, "(radio).options is gone"),
        ("Radio properties kind enum", ["choice"], "can no longer be radio"),
        ("Decided properties decision enum", ["once", "deny"], "can no longer be conversation"),
        ("Accepted required", [], "run can be missing"),
        ("Accepted properties run", {"anyOf": [TEXT, {"type": "null"}]}, "run can be null"),
        ("Append properties text", GONE, "(append).text is gone"),
    ],
)
def test_a_break_is_named(place, value, cause):
    assert cause in "\n".join(changed(place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("/api/news", {"get": {}}),
        ("Prompt properties mood", TEXT),
        ("Prompt properties text maxLength", 10**9),
        ("Accepted properties queue", TEXT),
        ("Decided properties decision enum", ["once", "conversation", "deny", "always"]),
    ],
)
def test_an_addition_is_none(place, value):
    assert changed(place, value) == []
