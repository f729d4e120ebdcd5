import asyncio
from ipaddress import ip_address

import pytest
from sqlalchemy import select, update

from formside import outbound
from formside.providers.store import providers
from support.provider import ScriptedProvider
from support.server import SMALL_MODEL, errors_of, text_of, unique


def key_sent(admin, key, scripted):
    admin.converse(admin.publish({"kind": "chat", "name": "copilot", "provider": key})).ask()
    return scripted.requests[-1].headers["Authorization"]


def test_a_key_is_stored_encrypted_and_never_returned(server, admin, provider):
    key = admin.add_provider(provider, apiKey="sk-hidden")
    with server.db.reading() as connection:
        stored = connection.execute(select(providers).filter_by(key=key)).one()
    pages = [admin.get(path).text for path in (f"/api/providers/{key}", "/api/providers", f"/admin/providers/{key}")]
    assert "sk-hidden" not in f"{stored} {pages}"


def test_a_key_is_kept_until_the_origin_changes(admin, provider):
    path = f"/api/providers/{(key := admin.add_provider(provider, apiKey=' sk-1 '))}"
    admin.ok("PUT", path, admin.ok("GET", path) | {"url": provider.url + "/other"})
    assert key_sent(admin, key, provider) == "Bearer sk-1"
    elsewhere = ScriptedProvider()
    admin.ok("PUT", path, admin.ok("GET", path) | {"url": elsewhere.url})
    assert key_sent(admin, key, elsewhere) is None
    elsewhere.stop()


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({"type": "telepathy"}, "type"),
        ({"type": "builtin"}, "type"),
        ({"type": "openai"}, "url"),
        ({"type": "openai", "url": "ftp://example.com"}, "url"),
        ({"type": "openai", "url": "https://me:secret@example.com"}, "url"),
        ({"type": "openai", "url": "https://example.com:99999"}, "url"),
        ({"type": "openai", "url": "https://example.com", "apiKey": "a\r\nX-Evil: 1"}, "apiKey"),
        ({"type": "azure", "url": "https://example.com", "model": "x"}, "model"),
    ],
)
def test_a_faulty_provider_is_refused_by_path(admin, body, path):
    assert errors_of(admin.put("/api/providers/faulty", json=body)).keys() == {path}


def test_a_provider_in_use_stays_and_the_form_is_named(admin, provider):
    key = admin.add_provider(provider)
    form = admin.publish({"kind": "chat", "name": "copilot", "provider": key})
    refused = admin.delete(f"/api/providers/{key}")
    assert (refused.status_code, form in refused.json()["detail"]) == (409, True)
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    admin.ok("DELETE", f"/api/providers/{key}")
    assert admin.get(f"/api/providers/{key}").status_code == 404


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
@pytest.mark.model
def test_every_workspace_has_the_built_in_provider_and_it_answers(server):
    admin = server.client("admin", workspace=unique("team"))
    assert [(each["key"], each["model"]) for each in admin.ok("GET", "/api/providers")["items"]] == [
        ("builtin", "SmolLM2-360M-Instruct")
    ]
    assert admin.delete("/api/providers/builtin").status_code == 409
    assert admin.put("/api/providers/builtin", json={"type": "builtin", "model": "/srv/any.gguf"}).status_code == 403
    unknown = admin.put("/api/providers/builtin", json={"type": "builtin", "model": "SmolLM9"})
    assert SMALL_MODEL in errors_of(unknown)["model"]
    admin.ok("PUT", "/api/providers/builtin", {"type": "builtin", "model": SMALL_MODEL, "maxTokens": 20})
    chat = admin.converse(admin.publish({"kind": "chat", "name": "copilot", "audit": True, "useSeed": True}))
    assert "Paris" in text_of(chat.ask("What is the capital of France?"))
    assert chat.audit(admin)[-1]["model"] == SMALL_MODEL


def test_only_operators_reach_private_addresses(server, provider):
    tenant = server.client("admin", workspace=(workspace := unique("team")))
    for url in (provider.url, provider.url.replace("127.0.0.1", "localhost")):
        assert (
            tenant.put("/api/providers/inside", json={"type": "openai", "url": url}).json()["code"] == "private_address"
        )

    # As if a public name had come to stand for a private address.
    key = (operator := server.client("admin")).add_provider(
        provider, url=provider.url.replace("127.0.0.1", "localhost")
    )
    with server.db.writing() as connection:
        connection.execute(update(providers).filter_by(key=key).values(workspace=workspace, allow_private=False))
    chat = tenant.converse(tenant.publish({"kind": "chat", "name": "copilot", "provider": key}))
    assert chat.ask()[-1]["error"]["code"] == "private_address"
    assert (provider.requests, operator.get(f"/api/providers/{key}").status_code) == ([], 404)


def test_a_public_client_opens_no_connection_to_a_private_address(provider):
    async def post():
        async with outbound.create_client(allow_private=False) as client:
            await client.post(provider.url, json={})

    with pytest.raises(outbound.PrivateAddress):
        asyncio.run(post())
    assert provider.requests == []


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "100.64.0.1",
        "169.254.1.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "::ffff:127.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_these_addresses_are_not_public(address):
    assert not outbound.is_public(ip_address(address))
    assert outbound.is_public(ip_address("93.184.216.34"))
