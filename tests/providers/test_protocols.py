import asyncio
from contextlib import aclosing
from typing import get_args

import httpx2
import pytest
from msgspec import structs

from formside.providers.gateway import ProviderGateway
from formside.providers.messages import Delta, ModelMessage, ModelRequest
from formside.providers.protocols import PROTOCOLS
from formside.providers.protocols.interface import ProviderProtocol
from formside.providers.store import StoredProvider
from formside.providers.types import PROVIDER_TYPES, OpenAICompatible


@pytest.mark.parametrize("provider_type", PROVIDER_TYPES.values())
def test_a_type_of_provider_speaks_a_registered_protocol_or_is_answered_by_an_agent(provider_type):
    setting = next((field for field in structs.fields(provider_type) if field.name == "protocol"), None)
    protocols = get_args(setting.type) if setting else [provider_type.protocol]
    assert (set(protocols) <= PROTOCOLS.keys()) != ("agent" in provider_type.list_own_settings())


class StatusProtocol(ProviderProtocol):
    is_streamed = False
    headers = {"x-version": "7"}

    def build_url(self, address):
        return httpx2.URL(f"{address}/chat/completions")

    def build_body(self, request, quirks):
        return {"messages": [], "question": request.messages[-1].content}

    async def read_reply(self, response):
        yield Delta("text", str(response.status_code))


def test_a_new_protocol_needs_only_its_class_and_a_line_in_the_registry(provider, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "chat", StatusProtocol())
    stored = StoredProvider("new", OpenAICompatible(url=provider.url), allow_private=True)

    async def ask():
        async with aclosing(ProviderGateway(None, None, 60)) as gateway:
            return [event async for event in gateway.stream(stored, ModelRequest((ModelMessage("user", "Hello?"),)))]

    assert asyncio.run(ask()) == [Delta("text", "200")]
    assert provider.requests[-1].body["question"] == "Hello?"
    assert provider.requests[-1].headers["x-version"] == "7"
