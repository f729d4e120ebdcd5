"""Real MCP servers, and servers that misbehave."""

import asyncio
import re
from contextlib import aclosing
from pathlib import Path

import pytest

from formside.settings import ASSETS_ROOT
from formside.tools import connections, servers
from support import eventually
from support.mcp import DESK_COMMAND, TIME_COMMAND, Desk, OddServer, listed
from support.provider import calls
from support.server import SMALL_MODEL, Server, errors_of, unique


@pytest.fixture
def chat_with(admin, chat_form):
    def converse(*keys, **settings):
        return admin.converse(chat_form(mcpServers=[{"server": key} for key in keys], **settings))

    return converse


@pytest.fixture
def odd():
    with OddServer() as running:
        yield running


def result(chat, provider, tool, /, **arguments):
    provider.will(calls(tool, **arguments))
    assert chat.ask()[-1]["state"] == "complete"
    return provider.results[-1]


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and ") Z " not in status.read_text()


def test_the_time_server(admin, provider, chat_with):
    chat = chat_with(admin.add_server(TIME_COMMAND, approval="never"))
    told = result(chat, provider, "convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    assert "T21:00:00+09:00" in told


def test_both_http_transports_send_the_headers_which_are_never_shown(admin, provider, chat_with, desk):
    with Desk("sse") as older:
        for peer in (desk, older):
            key = admin.add_server(peer.settings, headers={"X-Key": "hush"})
            shown = admin.ok("GET", f"/api/mcp-servers/{key}")
            assert shown["headers"] == {"X-Key": None}
            admin.ok("PUT", f"/api/mcp-servers/{key}", shown | {"title": "Renamed"})
            assert " hush " in result(chat_with(key), provider, "whoami")
    assert admin.ok("PUT", f"/api/mcp-servers/{key}", desk.settings)["headers"] == {}


def test_a_command_is_kept_restarted_after_a_crash_and_ended_with_its_server(admin, provider, chat_with, tmp_path):
    key = admin.add_server(DESK_COMMAND, env={"DESK_KEY": "hush"})
    first = result(chat_with(key), provider, "whoami")
    assert first.endswith(" hush None")
    chat = chat_with(key)
    assert result(chat, provider, "whoami") == first

    assert result(chat, provider, "crash", tally=str(tmp_path / "tally")).startswith("Error:")
    assert (tmp_path / "tally").read_text() == "|"
    assert "Out of toner" in admin.get(f"/admin/mcp-servers/{key}").text
    assert "toner" not in str(chat.snapshot()) + provider.results[-1]
    pid = result(chat, provider, "whoami").split()[0]
    assert pid != first.split()[0]

    result(chat, provider, "learn", name="fresh")
    assert result(chat, provider, "fresh") == "New."

    admin.ok("PUT", f"/api/mcp-servers/{key}", DESK_COMMAND | {"env": {}})
    eventually(lambda: not is_running(pid))


def in_this_process(server, scenario):
    async def main():
        async with aclosing(connections.McpConnections(server.db, server.installation.vault)) as opened:
            return await scenario(opened)

    return asyncio.run(main())


def test_a_connection_is_closed_when_idle(server, admin, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0)
    monkeypatch.setattr(connections, "SWEEP_SECONDS", 0.05)
    key = admin.add_server(DESK_COMMAND)

    async def scenario(opened):
        told = await opened.call(await server.db.read(servers.get, "default", key), "whoami", {})
        await asyncio.to_thread(eventually, lambda: not is_running(told.text.split()[0]))

    in_this_process(server, scenario)


def test_a_silent_server_is_waited_for_only_once(server, admin, monkeypatch):
    monkeypatch.setattr(connections, "RELIST_SECONDS", 0)
    key = admin.add_server({"type": "command", "command": "sleep", "args": ["600"]})

    async def scenario(opened):
        for seconds in (1, 600):
            monkeypatch.setattr(connections, "LIST_SECONDS", seconds)
            listed = await opened.list_tools_quickly(await server.db.read(servers.get, "default", key))
            assert "did not answer within 1 seconds" in listed.last_error

    in_this_process(server, scenario)


def test_another_workspace_cannot_use_a_connected_server(server, admin, provider, chat_with, odd):
    key = admin.add_server(odd.settings)
    assert result(chat_with(key), provider, "search") == "search"
    tenant = server.client("admin", workspace=unique("tenant"))
    form = tenant.draft({"kind": "chat", "name": "copilot", "mcpServers": [{"server": key}]})
    assert "There is no MCP server" in tenant.post(f"/api/forms/{form}/publish").json()["detail"]
    assert tenant.get(f"/api/mcp-servers/{key}").status_code == 404


def test_no_child_outlives_a_killed_server(tmp_path, provider):
    doomed = Server(tmp_path).start()
    try:
        admin = doomed.client("admin")
        uses = [{"server": admin.add_server(DESK_COMMAND)}]
        control = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "mcpServers": uses}
        pid = result(admin.converse(admin.publish(control)), provider, "whoami").split()[0]
    finally:
        doomed.kill()
    eventually(lambda: not is_running(pid))


def test_a_server_that_is_down_leaves_the_others_working(admin, provider, chat_with, desk):
    broken = admin.add_server({"type": "command", "command": "no-such-program"}, title="Broken")
    chat = chat_with(broken, admin.add_server(desk.settings))
    assert "has shipped" in result(chat, provider, "find_order", number=1)
    assert chat.answer["notices"] == [{"code": "tools_unavailable", "detail": "The tools of Broken cannot be reached."}]
    assert "no-such-program: No such file" in admin.get(f"/admin/mcp-servers/{broken}").text


def test_clashing_and_awkward_names_get_stable_aliases(admin, provider, chat_with, odd):
    names = ["search", "files.read", "x" * 70]
    odd.pages = {None: {"tools": [listed(name) for name in names]}}
    with OddServer() as other:
        second = admin.add_server(other.settings)
        chat = chat_with(admin.add_server(odd.settings), second, audit=True)
        chat.ask()
        aliases = list(provider.offered)
        assert len(aliases) == 4
        assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", alias) for alias in aliases)
        assert [result(chat, provider, alias) for alias in aliases] == [*names, "search"]
    assert (odd.calls, other.calls) == (names, ["search"])
    assert (chat.audit(admin)[-2]["tool"], chat.audit(admin)[-2]["server"]) == ("search", second)


def test_permission_for_a_tool_is_none_for_its_namesake_on_another_server(admin, provider, chat_with, odd):
    keys = [admin.add_server(odd.settings, approval="always") for _ in range(2)]
    (chat := chat_with(*keys)).ask()
    provider.will(*map(calls, provider.offered))
    chat.post()
    chat.decide(chat.asked(), "conversation")
    second = eventually(lambda: (use := chat.asked())["server"] == keys[1] and use)
    chat.decide(second, "deny")
    chat.ended()
    assert odd.calls == ["search"]


def test_pages_of_tools_are_followed_until_a_cursor_repeats(admin, provider, chat_with, odd):
    odd.pages = {
        None: {"tools": [listed("one")], "nextCursor": "a"},
        "a": {"tools": [listed("two")], "nextCursor": "a"},
    }
    chat_with(admin.add_server(odd.settings)).ask()
    assert (list(provider.offered), odd.cursors) == (["one", "two"], [None, "a"])


def test_references_reach_the_model_and_a_remote_one_is_never_fetched(admin, provider, chat_with, odd):
    schema = {
        "properties": {"near": {"$ref": "#/$defs/Count"}, "far": {"$ref": f"{odd.settings['url']}/schema"}},
        "$defs": {"Count": {"type": "integer"}},
    }
    odd.pages = {None: {"tools": [listed("count", **schema)]}}
    chat = chat_with(admin.add_server(odd.settings))
    assert "is not of type 'integer'" in result(chat, provider, "count", near="one")
    assert result(chat, provider, "count", far=1) == "count"
    assert provider.offered["count"]["parameters"] == {"type": "object", **schema}
    assert "/mcp/schema" not in odd.fetched


@pytest.mark.parametrize("status", [404, 400])
def test_a_forgotten_session_is_opened_again_and_the_call_made_once(admin, provider, chat_with, odd, status):
    chat = chat_with(admin.add_server(odd.settings, approval="always"))
    provider.will(calls("search"))
    chat.post()
    use = chat.asked()
    odd.session, odd.stale_status = "after a restart", status
    chat.decide(use, "once")
    chat.ended()
    assert provider.results == odd.calls == ["search"]


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_that_has_restarted_is_connected_again_whatever_it_answers(admin, provider, chat_with, odd, status):
    (chat := chat_with(admin.add_server(odd.settings))).ask()
    odd.session, odd.stale_status = "after a restart", status
    assert [result(chat, provider, "search")] == odd.calls == ["search"]


def test_a_call_that_may_have_run_is_not_repeated(admin, provider, chat_with, odd):
    odd.call_status = 400
    assert "refused the call" in result(chat_with(admin.add_server(odd.settings)), provider, "search")
    assert odd.calls == ["search"]


def test_the_model_gets_text_and_structured_content_but_nothing_twice(admin, provider, chat_with, odd):
    def read(structured, *texts):
        odd.nonsense = {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": structured}
        return result(chat, provider, "search")

    chat = chat_with(admin.add_server(odd.settings))
    assert read({"ids": [7]}, "Found one.") == 'Found one.\n{"ids":[7]}'
    assert read({"ids": [7]}) == '{"ids":[7]}'
    assert read({"result": []}) == '{"result":[]}'
    assert read({"ids": [7]}, '{ "ids": [7] }') == '{ "ids": [7] }'
    assert read({"result": "Found one."}, "Found one.") == "Found one."
    assert read({"result": [7, 8]}, "7", "8") == "7\n8"


@pytest.mark.model
def test_the_built_in_model_calls_a_tool_and_answers_from_its_result(admin):
    admin.ok("PUT", "/api/providers/builtin", {"type": "builtin", "model": SMALL_MODEL, "maxTokens": 60})
    orders = admin.add_server(DESK_COMMAND, args=[str(ASSETS_ROOT / "fixtures/order_desk.py")])
    settings = {"useSeed": True, "seed": 2, "responseFormat": "none"}
    tools = [{"server": orders, "tools": ["find_order"]}]
    chat = admin.converse(admin.publish({"kind": "chat", "name": "copilot", "mcpServers": tools, **settings}))
    chat.ask("Look up order 1042")
    assert [(use["name"], use["state"]) for use in chat.answer["tools"]] == [("find_order", "complete")]
    assert "copy paper" in chat.answer["text"]


def test_decimals_are_checked_exactly(admin, provider, chat_with, odd):
    properties = {"amount": {"type": "number", "multipleOf": 0.01, "maximum": 10.5}, "times": {"type": "integer"}}
    odd.pages[None] = {"tools": [listed("pay", properties=properties)]}
    chat = chat_with(admin.add_server(odd.settings))
    assert "greater than the maximum" in result(chat, provider, "pay", amount=19.99)
    assert result(chat, provider, "pay", amount=1.15, times=2.0) == "pay"


@pytest.mark.parametrize("content", [7, [{"type": "image", "data": "not base64", "mimeType": "image/png"}]])
def test_nonsense_fails_its_own_call(admin, provider, chat_with, odd, content):
    odd.nonsense = {"content": content}
    chat = chat_with(admin.add_server(odd.settings))
    assert result(chat, provider, "search").startswith("Error: The tool's reply cannot be read")
    assert chat.answer["tools"][0]["state"] == "failed"


def test_oauth_is_authorised_once_and_refreshes_itself(admin, provider, chat_with):
    with Desk("oauth") as guarded:
        key = admin.add_server(guarded.settings, oauth={})
        (chat := chat_with(key)).ask()
        page = f"/admin/mcp-servers/{key}"
        assert "must be authorised" in admin.get(page).text

        consent = admin.post(f"{page}/authorise").headers["Location"]
        with type(admin)(consent) as browser:
            back = browser.get(consent).headers["Location"]
        assert "The connection works" in admin.get(back, follow_redirects=True).text
        assert result(chat, provider, "expire_tokens") == "Expired."
        assert "has shipped" in result(chat, provider, "find_order", number=1)


def test_only_operators_set_commands_and_private_addresses(server, admin, desk):
    key = admin.add_server(desk.settings)
    tenant = server.client("admin", workspace=unique("tenant"))
    assert [tenant.put("/api/mcp-servers/x", json=each).status_code for each in (DESK_COMMAND, desk.settings)] == [
        403
    ] * 2
    assert tenant.get(f"/api/mcp-servers/{key}").status_code == 404
    draft = tenant.draft({"kind": "chat", "name": "copilot", "mcpServers": [{"server": key}]})
    assert list(errors_of(tenant.post(f"/api/forms/{draft}/publish"))) == ["controls[0].mcpServers[0].server"]


def test_a_server_that_a_published_form_uses_is_not_deleted(admin, tool_form):
    form = tool_form()
    path = f"/api/mcp-servers/{tool_form.server}"
    assert form in admin.delete(path).json()["detail"]
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    assert admin.delete(path).status_code == 204
