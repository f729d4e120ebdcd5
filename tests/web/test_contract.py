"""The rules that hold for every route."""

import re

import pytest
from jsonschema import Draft202012Validator

from formside.settings import ASSETS_ROOT
from support.server import errors_of, unique


def test_health_needs_no_token(server):
    assert server.anonymous().ok("GET", "/healthz") == {"status": "ok"}


def test_the_description_is_whole(server):
    response = server.anonymous().get("/api/openapi.json")
    document = response.json()
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', response.text)) <= document["components"]["schemas"].keys()
    put = document["paths"]["/api/forms/{key}"]["put"]
    assert put["requestBody"]["content"]["application/json"]["schema"]["$ref"].endswith("/Definition")
    assert [parameter["name"] for parameter in put["parameters"]] == ["key", "If-Match"]
    assert "useSeed" in document["components"]["schemas"]["Chat"]["properties"]
    assert [name for name in document["components"]["schemas"] if not name.isalpha()] == []  # clients name classes so


def test_the_events_are_as_described(server, member, chat_form):
    chat = member.converse(chat_form())
    events = [*chat.ask(), next(chat.follow(cursor=99))]
    described = server.anonymous().get("/api/openapi.json").json() | {"$ref": "#/components/schemas/Event"}
    assert {event["type"] for event in events} == {"run", "message", "append", "snapshot"}
    assert [event for event in events if not Draft202012Validator(described).is_valid(event)] == []
    assert not Draft202012Validator(described).is_valid(events[0] | {"state": "sleeping"})


def test_every_refusal_is_a_problem_document(server, admin):
    refusals = {
        "unauthenticated": server.anonymous().get("/api/forms"),
        "not_found": admin.get("/api/nothing"),
        "method_not_allowed": admin.patch("/api/forms"),
        "invalid": admin.post("/api/form-imports", json={}),
        "too_large": admin.put("/api/forms/large", content=b" " * 8_000_001),
    }
    for code, response in refusals.items():
        assert response.headers["content-type"].startswith("application/problem+json")
        assert (response.json()["code"], response.json()["status"]) == (code, response.status_code)
    assert refusals["unauthenticated"].headers["WWW-Authenticate"] == "Bearer"
    assert "8 MB" in refusals["too_large"].json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "change"),
    [
        ("providers", {"type": "custom", "url": "https://models.example"}, {"enabled": False}),
        ("mcp-servers", {"type": "http", "url": "https://tools.example"}, {"approval": "always"}),
        ("globals", {"type": "number", "value": 1}, {"value": 2}),
        ("processes", {"title": "Returns"}, {"description": "Of goods"}),
        ("cases", {"title": "A return"}, {"status": "Open"}),
        ("collections", {"title": "Rules"}, {"readers": ["member"]}),
    ],
)
def test_each_kind_of_configuration_keeps_the_same_rules(server, route, body, change):
    admin, path = server.client("admin", workspace=unique("team")), f"/api/{route}/zulu"
    assert "colour" in errors_of(admin.put(path, json=body | {"colour": "red"}))
    assert "key" in errors_of(admin.put(f"/api/{route}/-bad", json=body))
    admin.ok("PUT", path, body)
    read = admin.get(path)
    seen, changed = {"If-Match": read.headers["ETag"]}, read.json() | change
    admin.ok("PUT", path, changed, headers=seen)
    assert admin.put(path, json=body, headers=seen).json()["code"] == "stale"
    assert admin.ok("GET", f"/api/{route}?cursor=yankee") == {"items": [changed], "next": None}
    assert admin.ok("GET", f"/api/{route}?cursor=zulu")["items"] == []
    admin.ok("DELETE", path)
    assert (admin.get(path).status_code, admin.delete(path).status_code) == (404, 404)


def test_a_nul_in_an_address_is_just_not_found(admin):
    assert admin.get("/api/forms/a%00b").status_code == 404


def test_pages_have_a_strict_policy_and_nothing_that_breaks_it(server):
    policy = server.anonymous().get("/sign-in").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
    for template in (ASSETS_ROOT / "templates").rglob("*.html"):
        assert not re.search(r"<style|\sstyle=|\son\w+=|hx-on|<script(?![^>]*src=\"/)", template.read_text()), template
