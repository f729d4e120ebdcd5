"""A pinned argument has the type that its tool wants, and a tool is withheld once a pin no longer binds."""

import json
import re

import pytest

from formside.tools import pins
from formside.tools.interface import Tool
from support import eventually
from support.designer import Screen
from support.mcp import OddServer, listed
from support.provider import calls

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

NULL = {"type": "null"}
SCHEMA = {
    "properties": {
        "tenant": {"type": "string"},
        "label": {"type": ["string", "null"]},
        "archived": {"type": "boolean"},
        "year": {"anyOf": [{"type": "integer"}, NULL]},
        "limit": {"type": "integer", "maximum": 50},
        "order": {"$ref": "#/$defs/Order"},
        "level": {"anyOf": [{"enum": [1, 2]}, NULL]},
        "circle": {"$ref": "#/properties/circle"},
    },
    "$defs": {"Order": {"type": "string", "enum": ["newest", "oldest"]}},
}
SERVERS = "controls[0].mcpServers"


@pytest.mark.parametrize(
    ("argument", "pinned", "sent"),
    [
        ("archived", "", False),
        ("archived", "true", True),
        ("archived", None, None),
        ("year", "2025", 2025),
        ("year", "", None),
        ("year", "soon", "soon"),
        ("year", "true", "true"),
        ("limit", "", ""),
        ("level", "2", 2),
        ("tenant", "2025", "2025"),
        ("label", 7, "7"),
        ("label", "", ""),
        ("circle", "1", "1"),
    ],
)
def test_a_value_is_converted_only_where_its_meaning_is_plain(argument, pinned, sent):
    assert repr(pins.fit_value(Tool("search", "", "", SCHEMA), argument, pinned)) == repr(sent)


@pytest.fixture
def odd():
    with OddServer() as running:
        running.pages[None] = {"tools": [listed("search", **SCHEMA), listed("other")]}
        yield running


@pytest.fixture
def pinning(admin, provider, odd):
    """Opens the designer on the tools of a chat that has these pins."""

    def open_dialog(**pinned):
        use = {"server": admin.add_server(odd.settings), "pinned": {"search": pinned} if pinned else {}}
        screen = Screen(
            admin, {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "mcpServers": [use]}
        )
        eventually(lambda: "Pinned arguments" in screen.send(selected="copilot", dialog=use["server"], relist="true"))
        return screen

    return open_dialog


@on_one_database
def test_the_designer_stores_each_pin_in_its_arguments_type(pinning):
    screen = pinning()
    chosen = [json.dumps(["search", name, "value"]) for name in ("archived", "year", "order", "level")]
    screen.send({f"set.{SERVERS}:server": screen.state["dialog"], f"set.{SERVERS}:pin": chosen})
    order = re.search(r'<select[^>]*search\.order".*?</select>', screen.page, re.DOTALL)[0]
    assert re.findall(r">([^<]*)</option>", order) == ["Choose…", "newest", "oldest"]
    for name, text in (("year", "2025"), ("level", "2")):
        screen.type(f"{SERVERS}[0].pinned.search.{name}", text)
    stored = screen.stored["controls"][0]["mcpServers"][0]["pinned"]["search"]
    assert json.dumps(stored) == '{"archived": false, "year": 2025, "order": "newest", "level": 2}'
    assert "No problems" in screen.page


@on_one_database
def test_pins_that_the_first_release_stored_as_text_work(pinning, member, provider, odd):
    screen = pinning(archived="", year="2025")
    assert "No problems" in screen.page
    screen.publish()
    provider.will(calls("search"))
    member.converse(screen.key).ask()
    assert odd.calls == ["search"]


@on_one_database
@pytest.mark.parametrize(("argument", "value"), [("limit", 51), ("limit", ""), ("order", "random")])
def test_a_fixed_pin_that_breaks_the_schema_is_a_warning(pinning, argument, value):
    screen = pinning(**{argument: value}, tenant={"expr": "user.id"})
    warning = f"“search” does not accept the value pinned to “{argument}”, so every call fails."
    assert (warning in screen.page, "Warnings: 1" in screen.page, warning in screen.publish()) == (True, True, True)


@on_one_database
def test_a_tool_is_withheld_once_its_pinned_argument_is_renamed(pinning, member, provider, odd):
    screen = pinning(tenant="ours")
    screen.publish()
    odd.pages[None] = {"tools": [listed("search", properties={"tenant_id": {"type": "string"}}), listed("other")]}
    provider.will(calls("search", tenant_id="theirs"))
    member.converse(screen.key).ask()
    assert (list(provider.offered), odd.calls) == (["other"], [])
    warning = "“search” is withheld from the chat: it no longer has the pinned argument “tenant”."
    assert (warning in screen.send(dialog=""), "1 of 2 tools" in screen.page) == (True, True)
    assert warning in screen.publish()
