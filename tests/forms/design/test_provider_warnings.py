import pytest
from msgspec import convert

from formside.forms.controls import Chat
from formside.forms.design.provider_warnings import warn_of_lacks
from formside.providers.store import StoredProvider
from formside.providers.types import Provider
from formside.tools.interface import Tool

SCAN = {"document": {"expr": "controls.scan"}}
FILLS = {"fill": ["total"], "source": {"kind": "text", **SCAN}}
TOOLS = {"mcpServers": [{"server": "desk"}]}


class Desk:
    tools = tuple(Tool(f"tool{number}", "", "", {}) for number in range(128))


@pytest.mark.parametrize(
    ("provider", "chat", "warned"),
    [
        ({}, TOOLS | {"useSeed": True}, []),
        ({}, TOOLS | FILLS, ["mcpServers"]),
        ({}, FILLS | {"mcpServers": [{"server": "desk", "tools": ["tool1"]}]}, []),
        ({"type": "anthropic", "model": "m"}, TOOLS | FILLS | {"useSeed": True}, ["useSeed"]),
        ({"preset": "gemini"}, {"useSeed": True}, ["useSeed"]),
        ({"lacks": ["tools"]}, TOOLS, ["mcpServers"]),
        ({"lacks": ["tools"]}, TOOLS | {"model": "another"}, []),
        ({"lacks": ["tools", "schema"]}, FILLS, ["fill", "fill"]),
        ({"lacks": ["tools", "schema", "images"]}, {}, []),
        ({"lacks": ["images"], "visionModel": "v"}, {"source": {"kind": "image", **SCAN}}, ["source"]),
        ({"url": "http://[not checked yet"}, TOOLS | {"useSeed": True}, []),
        ({"type": "custom"}, FILLS, []),
        ({"type": "custom"}, {"fill": ["total"]}, ["fill"]),
    ],
)
def test_a_chat_is_warned_of_what_it_needs_and_its_provider_lacks(provider, chat, warned):
    stored = StoredProvider("p", convert({"type": "openai", "url": "https://example.com"} | provider, Provider))
    chat = convert({"kind": "chat", "name": "copilot"} | chat, Chat)
    assert [setting for setting, _message in warn_of_lacks(chat, stored, None, {"desk": Desk})] == warned


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_the_warning_is_shown_on_publishing_and_blocks_nothing(admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider, protocol="responses")}
    published = admin.ok("POST", f"/api/forms/{admin.draft(chat | {'useSeed': True})}/publish")
    assert "takes no seed" in published["warnings"][0]
