"""Two processes on one PostgreSQL database, with no sticky routing."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from formside.chat.run import delivery
from formside.db import notify
from formside.telemetry import metrics
from support import eventually
from support.metrics import total
from support.provider import calls, says
from support.server import Conversation, Server, text_of


@pytest.fixture(scope="module")
def pair(postgres, tmp_path_factory):
    """They start at the same moment, on an empty database, as if on two machines."""
    settings = {
        "FORMSIDE_SECRET_KEY": "shared",
        "FORMSIDE_MESSAGES_PER_MINUTE": "5",
        "FORMSIDE_METRICS_TOKEN": "scrape",
    }
    url = postgres.new_database()
    servers = [Server(tmp_path_factory.mktemp("machine"), url, **settings).launch() for _ in range(2)]
    try:
        yield [server.ready() for server in servers]
    finally:
        for server in servers:
            server.stop()
    assert [server.output for server in servers if "Traceback" in server.output] == []


def through(server, chat):
    client = server.anonymous()
    client.headers.update(chat.client.headers)
    return Conversation(client, chat.opening)


def first(kind, events):
    return next(event for event in events if event["type"] == kind)


def test_an_answer_is_followed_and_stopped_through_the_other_server(pair, provider, copilot, recovered):
    there = through(pair[1], here := copilot(pair[0]))
    provider.will_pause()
    here.post()
    assert first("append", events := there.follow())["text"] == "Half"
    assert there.post().status_code == 409
    there.client.ok("POST", f"{there.path}/cancel")
    assert first("run", events)["state"] == "cancelled"
    assert provider.hung_up.wait(30)
    recovered(pair[1], there, "Half")


def test_a_hint_brings_another_servers_events_without_waiting_for_the_timer(pair, provider, copilot, monkeypatch):
    monkeypatch.setattr(delivery, "RECHECK_SECONDS", 3600)
    chat, db = copilot(pair[0]), pair[0].db

    async def main():
        here = delivery.EventDelivery(db)
        chores = asyncio.gather(notify.listen(db, here.on_notify), here.fetch_notified())
        batches = here.follow(chat.opening["id"], 0, lambda _connection: chat.client.user)
        assert await anext(batches) == []
        following = asyncio.ensure_future(anext(batches))
        while not following.done():  # until the listener has connected
            await asyncio.to_thread(chat.ask)
            await asyncio.wait([following], timeout=3)
        chores.cancel()
        return following.result()

    assert asyncio.run(main())[0].sequence == 1


def test_a_tool_is_allowed_through_the_other_server(pair, provider, desk, copilot):
    there = through(pair[1], here := copilot(pair[0], desk))
    provider.will(calls("refund", order=31), says("Done."))
    here.post()
    assert there.decide(use := there.asked(), "once").is_success
    assert here.decide(use, "deny").status_code == 409
    assert there.ended()["state"] == "complete"
    assert provider.results == ["Refunded 31."]


def test_a_change_of_agent_provider_or_permission_holds_on_both(pair, provider):
    admin, member = pair[0].client("admin", workspace="default"), pair[1].client("member")
    key = admin.add_provider(provider)
    agent = admin.ok("POST", "/api/ai-agent", {"title": "A", "systemPrompt": "Old", "llmInstances": [{"id": key}]})
    chat = Conversation(member, member.ok("POST", "/api/conversations", {"agent": agent["id"]}))
    chat.ask()
    admin.ok("PUT", f"/api/ai-agent/{agent['id']}", agent | {"systemPrompt": "New"})
    admin.ok("PUT", f"/api/providers/{key}", {"type": "openai", "url": provider.url, "model": "next"})
    chat.ask()
    assert (provider.system.startswith("New"), provider.body["model"]) == (True, "next")
    next(events := chat.follow())
    admin.post(f"/admin/people/{member.user.id}", data={"name": "M", "username": member.user.id, "enabled": "true"})
    assert chat.post().status_code == 403
    assert text_of(events) == "Fine.Fine."  # and then it ends


def test_the_rate_limit_is_shared(pair, copilot):
    there = through(pair[1], here := copilot(pair[0]))
    for chat in (here, there, here, there, here):
        chat.ask()
    assert [chat.post().status_code for chat in (here, there)] == [429, 429]


def test_both_write_one_unbroken_audit_chain(pair, copilot, recovered):
    chats = [through(server, copilot(pair[0])) for server in pair * 5]
    with ThreadPoolExecutor(len(chats)) as threads:
        answers = list(threads.map(lambda chat: [text_of(chat.ask()) for _ in range(3)], chats))
    assert answers == [["Fine."] * 3] * len(chats)
    assert {len(chat.audit(chat.client)) for chat in chats} == {6}
    recovered(pair[1], chats[0], "Fine.")


def test_any_server_gives_the_metrics_of_all_to_the_scraper_and_operators_alone(pair):
    one, other = pair
    for server in pair:
        server.anonymous().get("/sign-in")
    other.anonymous("scrape").get("/metrics")
    assert total(scraper := one.anonymous("scrape"), "formside_requests_total", route="/sign-in") == 2
    assert scraper.get("/api/forms").status_code == 401
    outsiders = [one.anonymous(), one.anonymous("guess"), one.client("auditor"), one.client("admin", workspace="team")]
    assert [each.get("/metrics").status_code for each in outsiders] == [401, 401, 403, 403]


def test_the_quota_of_an_address_is_exact_across_servers(pair):
    admin = pair[0].client("admin", workspace="school")
    admin.post("/admin/usage/quotas", data={"addressSubmissions": "5"})
    form = admin.publish({"kind": "text", "name": "note"}, access="public")

    def submit_as_a_new_visitor(server):
        token = server.anonymous().ok("POST", "/api/visitor-tokens", {"workspace": "school", "form": form})["token"]
        return server.anonymous(token).post(f"/api/forms/{form}/submissions", json={}).status_code

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(submit_as_a_new_visitor, pair * 6)) == [201] * 5 + [429] * 7


def test_a_run_is_interrupted_by_the_server_that_outlives_its_own(pair, provider, copilot, recovered):
    """The pair's last test."""
    there = through(pair[1], here := copilot(pair[0]))
    provider.will_pause()
    here.post()
    first("append", events := there.follow())
    pair[0].kill()
    assert first("run", events)["state"] == "interrupted"
    recovered(pair[1], there, "Half")


def test_workers_share_a_port_are_replaced_and_stop_together(postgres, tmp_path, copilot):
    def workers():
        children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
        return {int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()}

    server = Server(tmp_path, postgres.new_database()).start("--workers", "2")
    try:
        victim, survivor = workers()
        os.kill(victim, signal.SIGKILL)
        assert text_of(copilot(server).ask()) == "Fine."
        [replacement] = eventually(lambda: workers() - {victim, survivor})
    finally:
        server.stop()
    assert not any(Path(f"/proc/{pid}").exists() for pid in (survivor, replacement))
    with server.db.reading() as connection:
        assert b'formside_runs_total{error="",state="complete"} 1.0' in metrics.render_prometheus(connection, {})


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_sqlite_refuses_a_second_process(server):
    with ThreadPoolExecutor() as threads:
        several, second = threads.map(lambda count: server.command("serve", "--port", "0", "--workers", count), "21")
    assert ("Several workers need PostgreSQL" in several.stderr, "Another server" in second.stderr) == (True, True)
