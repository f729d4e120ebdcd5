"""A whole server inside a company's network: behind its proxy, its certificate authority and its database pooler."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from formside.db import Database, notify
from support.commands import formside, on
from support.mcp import Desk, OddServer
from support.models import MODELS, ensure_converted
from support.network import Authority, PgBouncer, Tinyproxy, find_free_port
from support.provider import calls
from support.server import SMALL_MODEL, Conversation, Server, assert_no_traceback, errors_of, text_of

NO_BUILTIN = {"type": "builtin", "enabled": False}


@pytest.fixture
def proxy(tmp_path):
    with Tinyproxy(tmp_path, hosts=["127.0.0.1"]) as running:
        yield running


@pytest.fixture
def start(tmp_path_factory):
    started = []

    def start(*arguments, **settings):
        started.append(Server(tmp_path_factory.mktemp("server"), *arguments, **settings))
        return started[-1].start()

    yield start
    for server in started:
        server.stop()
        assert_no_traceback(server.output)


def read_lines(result):
    """The doctor's lines, by subject."""
    return {line[6:].partition(":")[0]: line for line in result.stdout.splitlines()}


def test_all_goes_through_the_proxy_and_the_doctor_checks_it(tmp_path, start, proxy, provider, identity_provider):
    authority = Authority(tmp_path)
    server = start(FORMSIDE_PROXY_URL=proxy.url, SSL_CERT_FILE=str(authority.file))
    admin = server.client("admin")
    admin.ok("PUT", "/api/providers/builtin", NO_BUILTIN)
    with (
        OddServer() as odd,
        authority.put_before(provider.url.removesuffix("/v1")) as model,
        authority.put_before(odd.settings["url"].removesuffix("/mcp")) as tools,
    ):
        key, desk = admin.add_provider(provider, url=f"{model.url}/v1"), admin.add_server(odd.settings, url=tools.url)
        chat = {"kind": "chat", "name": "copilot", "provider": key, "mcpServers": [{"server": desk}]}
        provider.will(calls("search"))
        assert (text_of(admin.converse(admin.publish(chat)).ask()), odd.calls) == ("Fine.", ["search"])
        sign_on = identity_provider.register(server) | {"groups.member": "*"}
        assert admin.post("/admin/sign-in", data=sign_on).status_code == 303
        discovery = f"GET {identity_provider.url}/.well-known/openid-configuration"
        assert set(proxy.requests) == {f"CONNECT 127.0.0.1:{each.port}" for each in (model, tools)} | {discovery}

        secure = [f"provider {key} of default", f"MCP server {desk} of default"]
        remote = [*secure, "single sign-on of default"]
        well = read_lines(on(server, "doctor"))
        assert [well[subject][:2] for subject in ("proxy", "certificates", *remote)] == ["ok"] * 5
        assert "hush" not in str(well) + server.output
        untrusted = read_lines(on(server, "doctor", SSL_CERT_FILE=None))
        assert all("set SSL_CERT_FILE" in untrusted[subject] for subject in secure)
        unknown = read_lines(on(server, "doctor", FORMSIDE_PROXY_URL=proxy.url.replace("ada:hush@", "")))
        assert all("wants a user name and password" in unknown[subject] for subject in remote)

    down = {"type": "openai", "key": "down", "url": f"http://127.0.0.1:{find_free_port()}/v1"}
    assert "add it to FORMSIDE_NO_PROXY" in admin.post("/admin/test-provider", data=down).text
    refused = admin.post(
        "/admin/sign-in", data=sign_on | {"url": identity_provider.url.replace("127.0.0.1", "localhost")}
    )
    assert "The proxy refused" in errors_of(refused)["url"]


def test_a_proxy_or_certificate_file_that_cannot_work_is_named_before_there_is_data(tmp_path):
    down = formside("doctor", data=tmp_path, FORMSIDE_PROXY_URL=f"http://127.0.0.1:{find_free_port()}")
    assert (down.exit_code, "The proxy cannot be reached" in read_lines(down)["proxy"]) == (1, True)
    for command in ("doctor", "serve"):
        result = Server(tmp_path).command(command, SSL_CERT_FILE=str(tmp_path / "missing.pem"))
        assert (result.returncode, "missing.pem, which cannot be used" in result.stdout + result.stderr) == (1, True)


def test_an_mcp_servers_oauth_goes_through_the_proxy(start, proxy):
    admin = start(FORMSIDE_PROXY_URL=proxy.url).client("admin")
    with Desk("oauth") as desk, httpx2.Client(trust_env=False) as browser:
        key = admin.add_server(desk.settings, oauth={})
        consent = admin.post(f"/admin/mcp-servers/{key}/authorise").headers["Location"]
        back = browser.get(consent).headers["Location"]
        assert "The connection works" in admin.get(back, follow_redirects=True).text
        assert f"POST http://127.0.0.1:{desk.port}/token" in proxy.requests
        blocked = admin.add_server(desk.settings, url=f"http://localhost:{desk.port}/mcp", oauth={})
        assert "The proxy refused" in admin.post(f"/admin/mcp-servers/{blocked}/authorise").text


def test_a_download_goes_through_the_proxy_and_the_doctor_says_if_it_cannot(tmp_path, proxy):
    hub = f"https://localhost:{find_free_port()}"
    closed = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path / "hub"), "FORMSIDE_MODELS": str(tmp_path / "models")}
    server = Server(tmp_path, **closed)
    refused = server.command("download", SMALL_MODEL, FORMSIDE_PROXY_URL=proxy.url)
    assert f"Cannot download {SMALL_MODEL} from localhost. The proxy refused" in refused.stderr
    assert (refused.returncode, proxy.requests) == (1, [f"CONNECT {hub.removeprefix('https://')}"])
    assert "Choose from" in on(server, "download", "gpt").output

    on(server, "token", "Ada", "--role", "admin")
    line = read_lines(server.command("doctor", no_proxy="localhost"))["built-in model of default"]
    assert (line[:4], "run `formside download` elsewhere" in line) == ("FAIL", True)


@pytest.mark.model
def test_a_model_that_is_in_the_folder_is_not_downloaded_again(tmp_path, proxy):
    ensure_converted(SMALL_MODEL)
    server = Server(tmp_path, FORMSIDE_MODELS=str(MODELS), FORMSIDE_PROXY_URL=proxy.url)
    assert (on(server, "download", SMALL_MODEL).stdout, proxy.requests) == (f"{SMALL_MODEL} is in {MODELS}.\n", [])


def test_two_servers_work_through_pgbouncer_in_transaction_mode(postgres, start, provider, copilot, monkeypatch):
    with PgBouncer(postgres, "transaction") as pooler:
        here, there = (start(pooler.url, FORMSIDE_SECRET_KEY="shared") for _ in range(2))
        chat, *_others = chats = [copilot(here) for _ in range(4)]
        with ThreadPoolExecutor(4) as threads:
            answers = threads.map(lambda each: [text_of(each.ask()) for _ in range(8)], chats)
            assert list(answers) == [["Fine."] * 8] * 4

        client = there.anonymous()
        client.headers.update(chat.client.headers)
        gate = provider.will_pause()
        chat.post()
        for event in Conversation(client, chat.opening).follow():
            gate.set()
            if "the rest" in str(event):
                break
        assert (chat.ended()["state"], chat.answer["text"]) == ("complete", "Half and the rest")

        chat.client.ok("PUT", "/api/providers/builtin", NO_BUILTIN)
        monkeypatch.setattr(notify, "PROBE_SECONDS", 0.2)
        assert "Session mode has no such delay" in read_lines(on(here, "doctor"))["notifications"]
        here.stop()
        there.stop()


def test_notifications_pass_pgbouncer_in_session_mode(postgres):
    with PgBouncer(postgres, "session") as pooler, closing(Database(pooler.url)) as db:
        assert asyncio.run(notify.can_listen(db))
