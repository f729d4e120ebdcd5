"""Saving, checking, publishing and moving definitions, through the API."""

import json
from decimal import Decimal

import pytest

from support.server import errors_of, unique

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def text(name, **settings):
    return {"kind": "text", "name": name, **settings}


def number(name, expr=None, **settings):
    return {"kind": "number", "name": name, **({"value": {"expr": expr}} if expr else {}), **settings}


def chat(**settings):
    return {"kind": "chat", "name": "copilot", **settings}


def nested(depth):
    control = text("inner")
    for level in range(depth):
        control = {"kind": "section", "name": f"level{level}", "controls": [control]}
    return control


def put(admin, *controls, key="faulty", **definition):
    return admin.put(f"/api/forms/{key}", json={"title": "A form", "controls": controls, **definition})


def test_every_fault_of_shape_has_its_path_and_the_draft_stays(admin):
    key = admin.draft(text("kept"))
    controls = [
        text("ok", colour="red"),
        {"kind": "dial", "name": "d"},
        {"kind": "text"},
        chat(persist="yes", seed="x"),
    ]
    errors = errors_of(put(admin, *controls, key=key, extra=1, variables=[{"name": "no good"}]))
    paths = ["controls[0].colour", "controls[1].kind", "controls[2].name", "controls[3].persist", "controls[3].seed"]
    assert errors.keys() == {*paths, "extra", "variables[0].name"}
    assert admin.ok("GET", f"/api/forms/{key}")["controls"][0]["name"] == "kept"


@on_one_database
@pytest.mark.parametrize(
    ("controls", "path", "cause"),
    [
        ([number("net"), number("gross", "controls.nett * 2")], "controls[1].value", "Did you mean controls.net?"),
        ([text("a", visible={"expr": "1 + 1"})], "controls[0].visible", "needs true or false"),
        ([chat(instructions="{{ globals.nothing }}")], "controls[0].instructions", "globals.nothing"),
        ([chat(welcome="{{ 1 +")], "controls[0].welcome", "no closing"),
        ([chat(seed=32768)], "controls[0].seed", "32,767"),
        ([chat(seed=-1)], "controls[0].seed", "32,767"),
        ([chat(outputs={"total": "controls.a"}), number("a", "1")], "controls[0].outputs.total", "a user can set"),
        ([number("a", "controls.b"), number("b", "controls.a")], "controls[0].value", "a → b"),
        ([number("a", visible={"expr": "controls.a > 1"})], "controls[0].visible", "circle"),
        (
            [{"kind": "section", "name": "s", "visible": {"expr": "empty(controls.a)"}, "controls": [text("a")]}],
            "controls[0].visible",
            "circle",
        ),
        ([text("a"), text("a")], "controls[1].name", "already in use"),
        ([number("a", min="NaN", max=1)], "controls[0].min", "digits"),
        ([number("a", min=2, max=1)], "controls[0].max", "below"),
        ([text("a", pattern="(")], "controls[0].pattern", "cannot be used"),
        ([{"kind": "radio", "name": "r", "options": ["x", "x"]}], "controls[0].options", "twice"),
        ([{"kind": "repeat", "name": "r", "controls": [chat()]}], "controls[0].controls[0]", "cannot hold"),
        ([{"kind": "repeat", "name": "r", "maxRows": 501}], "controls[0].maxRows", "500"),
        ([number("a", "1" + " " * 2000)], "controls[0].value", "2,000 characters"),
        ([text(f"t{index}") for index in range(2001)], "controls", "2,000 controls"),
        ([text(f"t{index}", label="{{ 1 + 1 }}" * 200) for index in range(200)], "controls", "400,000 characters"),
        ([nested(11)], ".".join(["controls[0]"] * 12), "10 deep"),
    ],
)
def test_a_fault_of_meaning_is_named(admin, controls, path, cause):
    assert cause in errors_of(put(admin, *controls))[path]


@on_one_database
def test_a_form_at_the_limits_works(admin):
    chain = [number("n0"), *(number(f"n{index}", f"controls.n{index - 1} + 1") for index in range(1, 1989))]
    form = admin.publish(nested(10), *reversed(chain))
    assert (
        admin.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"n0": 0}}})["values"]["controls"][
            "n1988"
        ]
        == 1988
    )


@on_one_database
@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[" * 100_000, b'{"title": 1e99999999999999999999}'], ids=len)
def test_what_is_not_a_definition_is_refused(admin, body):
    assert errors_of(admin.put("/api/forms/faulty", content=body))


def test_a_chats_defaults_are_written_out(admin):
    [stored] = admin.ok("GET", f"/api/forms/{admin.draft(chat(knowledge={}))}")["controls"]
    assert (stored["provider"], stored["knowledge"]["maxMatches"], stored["source"]) == ("builtin", 5, None)
    assert [stored[key] for key in ("persist", "useSeed", "showToolProgress", "audit")] == [False] * 4


def test_a_limit_is_written_as_its_reader_writes_numbers(admin):
    admin.headers["Accept-Language"] = "hu"
    assert "32\u00a0767" in errors_of(put(admin, chat(seed=-1)))["controls[0].seed"]


def test_a_bad_key_is_refused(admin):
    assert errors_of(put(admin, key="-no")).keys() == {"key"}


def test_numbers_stay_exact(admin):
    body = '{"title": "T", "controls": [{"kind": "number", "name": "n", "max": 9100000000000000123.10}]}'
    admin.put(f"/api/forms/{(key := unique('form'))}", content=body)
    assert admin.ok("GET", f"/api/forms/{key}")["controls"][0]["max"] == Decimal("9100000000000000123.10")


def test_a_put_honours_if_match(admin):
    path = f"/api/forms/{admin.draft()}"
    seen = {"If-Match": admin.get(path).headers["ETag"]}
    assert admin.put(path, json={"title": "Mine"}, headers=seen).status_code == 200
    assert admin.put(path, json={"title": "Theirs"}, headers=seen).status_code == 412
    assert admin.ok("GET", path)["title"] == "Mine"


@on_one_database
@pytest.mark.parametrize(
    ("controls", "paths"),
    [
        ([chat(provider="nowhere")], {"provider"}),
        ([chat(provider={"expr": "'builtin'"})], {"allowedProviders", "model"}),
        ([chat(model={"expr": "controls.b"}), text("a"), text("b", value={"expr": "controls.a"})], {"allowedModels"}),
        ([{"kind": "dropdown", "name": "d"}], {"options"}),
        ([{"kind": "radio", "name": "r", "options": ["Pear"], "default": "pear"}], {"default"}),
        (
            [text("a", visible={"expr": "controls.r == 'pear'"}), {"kind": "radio", "name": "r", "options": ["Pear"]}],
            {"visible"},
        ),
        ([chat(source={"kind": "text"}, case={})], {"source.document", "case.value"}),
        ([chat(model={"expr": "variables.chosen"})], {"allowedModels"}),
        ([chat(model={"expr": "controls.other.prompt"}), chat(name="other")], {"allowedModels"}),
        ([chat(knowledge={"collection": "nowhere"})], {"knowledge.collection"}),
        (
            [chat(mcpServers=[{"server": "nowhere", "pinned": {"save": {"file": {"document": "content"}}}}])],
            {"mcpServers[0].server", "mcpServers[0].pinned.save.file"},
        ),
    ],
)
def test_these_block_only_publishing(admin, controls, paths):
    form = admin.draft(*controls, variables=[{"name": "chosen", "writable": True}])
    errors = errors_of(admin.post(f"/api/forms/{form}/publish"))
    assert errors.keys() == {f"controls[0].{path}" for path in paths}


def test_a_model_that_users_cannot_influence_needs_no_list(admin):
    form = admin.publish(chat(model={"expr": "variables.model"}), variables=[{"name": "model", "default": "m"}])
    assert admin.ok("POST", f"/api/forms/{form}/publish")["version"] == 2


def test_a_global_that_a_published_form_reads_keeps_its_place_and_type(admin):
    path = f"/api/globals/{(key := unique('limit'))}"
    assert errors_of(admin.put(path, json={"type": "date", "value": "9 March"})).keys() == {"value"}
    admin.ok("PUT", path, {"type": "number", "value": 5})
    form = admin.publish(number("n", f"globals.{key}"))
    admin.ok("PUT", path, admin.ok("GET", path) | {"value": 6})
    for refused in (admin.delete(path), admin.put(path, json={"type": "string", "value": "x"})):
        assert (refused.status_code, form in refused.json()["detail"]) == (409, True)
    admin.ok("DELETE", f"/api/forms/{form}")
    admin.ok("DELETE", path)


def test_an_export_imports_as_the_same_form(admin):
    file = admin.ok("GET", f"/api/forms/{admin.draft(text('a'), chat())}/export")
    assert (file["formatVersion"], file["controls"][1]["model"], file["controls"][1]["responseFormat"]) == (
        1,
        "default",
        "html",
    )
    as_saved_on_windows = b"\xef\xbb\xbf" + json.dumps(file, indent=2).replace("\n", "\r\n").encode()
    assert (
        admin.post(
            "/api/form-imports", params={"key": (key := unique("copy"))}, content=as_saved_on_windows
        ).status_code
        == 201
    )
    assert admin.ok("GET", f"/api/forms/{key}/export") == file


def test_an_older_file_gets_the_older_defaults_and_a_newer_one_is_refused(admin):
    file = {"title": "Old", "controls": [{"kind": "section", "name": "s", "controls": [chat()]}]}
    admin.ok("POST", f"/api/form-imports?key={(key := unique('old'))}", file)
    [imported] = admin.ok("GET", f"/api/forms/{key}")["controls"][0]["controls"]
    assert (imported["model"], imported["responseFormat"]) == ("default", "none")
    assert "formatVersion" in errors_of(admin.post("/api/form-imports?key=new", json=file | {"formatVersion": 2}))


def test_lists_are_paged(server):
    admin = server.client("admin", workspace=unique("team"))
    for index in range(101):
        admin.ok("PUT", f"/api/globals/g{index:03}", {"type": "number", "value": index})
    form = admin.publish()
    assert [(each["key"], each["version"]) for each in admin.ok("GET", "/api/forms")["items"]] == [(form, 1)]
    first = admin.ok("GET", "/api/globals")
    assert len(first["items"]) == 100
    assert admin.ok("GET", "/api/globals", params={"cursor": first["next"]}) == {
        "items": [{"key": "g100", "type": "number", "value": 100}],
        "next": None,
    }
