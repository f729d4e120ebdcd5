"""What breaks around a real server, and what is left afterwards."""

import json
import random
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile

import httpx2
import pytest

from formside.chat.run.runner import HEARTBEAT_SECONDS
from formside.chat.run.store import LEASE
from support import eventually
from support.postgres import Postgres
from support.provider import calls, delta, says
from support.server import Server, text_of


@pytest.fixture
def sqlite_server(tmp_path):
    yield (unstarted := Server(tmp_path))
    unstarted.stop()


@pytest.fixture(scope="module")
def cluster():
    """Not the shared one, since it is made to crash."""
    yield (own := Postgres())
    own.stop()


@pytest.fixture(scope="module")
def two_servers(cluster, tmp_path_factory):
    url = cluster.new_database()
    servers = [Server(tmp_path_factory.mktemp("machine"), url, FORMSIDE_SECRET_KEY="shared").launch() for _ in "ab"]
    try:
        yield [server.ready() for server in servers]
    finally:
        for server in servers:
            server.stop()


def until_text(events):
    return next(event["text"] for event in events if event["type"] == "append")


def until_end(events):
    return list(takewhile(lambda event: event["type"] != "run" or event["state"] == "running", events))


def seen_until_cut(chat):
    events = []
    with suppress(httpx2.TransportError):
        for event in chat.follow():
            events.append(event)  # noqa: PERF402  (what came before the cut must be kept)
    return text_of(events)


def test_a_killed_server_keeps_what_was_seen_and_runs_no_tool_twice(own_server, provider, desk, copilot, recovered):
    chance, order = random.Random(own_server.db.is_sqlite), random.randrange(10**12)
    writing, calling = copilot(own_server.start()), copilot(own_server, desk)
    words = [step for number in range(1000) for step in (delta(content=f"{number} "), 0.02)]
    provider.will([*words, threading.Event()], [delta(content="A moment."), *calls("slow_refund", order=order)])
    provider.will([threading.Event()])
    with ThreadPoolExecutor(2) as threads:
        seen = {chat: threads.submit(seen_until_cut, chat) for chat in (writing, calling)}
        for chat, moment in ((writing, "append"), (calling, "tool")):
            chat.post()
            next(event for event in chat.follow() if event["type"] == moment)
        time.sleep(chance.uniform(0, 0.3))
        own_server.kill()
    own_server.start()
    assert [chat.ended()["state"] for chat in seen] == ["interrupted"] * 2
    assert len(provider.requests) <= 3
    assert {use["state"] for use in calling.answer["tools"]} <= {"complete", "failed"}
    for chat, text in seen.items():
        recovered(own_server, chat, text.result())
    provider.will(calls("refunds", order=order), says("Counted."))
    calling.ask()
    assert provider.results[-1] in ("0", "1")


def test_an_answer_outlasts_a_restart_of_postgresql(cluster, two_servers, provider, copilot, recovered):
    chat, gate = copilot(server := two_servers[0]), provider.will_pause()
    chat.post()
    assert until_text(events := chat.follow()) == "Half"
    threading.Timer(0.05, gate.set).start()
    cluster.crash_and_restart()
    assert text_of(until_end(events)) == " and the rest"
    assert recovered(server, chat, "Half and the rest")["state"] == "complete"


def test_answers_and_approvals_outlast_an_outage_past_their_leases(cluster, two_servers, provider, desk, copilot):
    asking, writing = (copilot(server, desk) for server in two_servers)
    provider.will(calls("refund", order=77))
    asking.post()
    use, gate = asking.asked(), provider.will_pause()
    writing.post()
    until_text(writing.follow())
    cluster.run("pg_ctl", "stop", "-m", "immediate")
    time.sleep(LEASE.total_seconds())
    cluster.crash_and_restart()
    time.sleep(HEARTBEAT_SECONDS + 0.5)
    gate.set()
    asking.decide(use, "once")
    assert [chat.ended()["state"] for chat in (asking, writing)] == ["complete"] * 2


def test_a_full_disk_refuses_clearly_and_shows_nothing_that_is_not_stored(sqlite_server, provider, copilot, recovered):
    def limit_files(size):
        resource.prlimit(sqlite_server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    chat, other, gate = copilot(sqlite_server.start()), copilot(sqlite_server), provider.will_pause()
    chat.post()
    assert until_text(chat.follow()) == "Half"
    limit_files(0)
    gate.set()
    refused = other.post()
    assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
    assert chat.answer["text"] == "Half"
    limit_files(resource.RLIM_INFINITY)
    recovered(sqlite_server, chat, "Half")
    assert other.snapshot()["messages"] == []


def test_a_provider_that_stalls_fails_its_run_and_frees_its_place(sqlite_server, provider, copilot, recovered):
    sqlite_server.environment |= {"FORMSIDE_PROVIDER_TIMEOUT": "3", "FORMSIDE_MAX_RUNS": "1"}
    chat, other = copilot(sqlite_server.start()), copilot(sqlite_server)
    provider.will_pause()
    chat.post()
    refused = other.post()
    assert (refused.status_code, refused.json()["code"], refused.headers["Retry-After"]) == (503, "busy", "5")
    assert recovered(sqlite_server, chat, "Half")["error"]["code"] == "provider_timeout"
    assert provider.hung_up.wait(30)


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_client_that_stops_reading_holds_up_nobody_and_catches_up(server, provider, copilot, recovered):
    chat, text = copilot(server), "\x01" * 5000  # six bytes each in JSON, to fill the socket's buffers
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        stalled.connect(("127.0.0.1", int(server.port)))
        token = chat.client.headers["Authorization"]
        stalled.sendall(f"GET {chat.path}/events HTTP/1.0\r\nAuthorization: {token}\r\n\r\n".encode())
        provider.will([*[delta(content=text), delta(reasoning="r")] * 390, *says("End")])
        chat.post()
        assert chat.ended()["state"] == "complete"
        shown, last = "", chat.snapshot()["sequence"]
        for event in (json.loads(line[5:]) for line in stalled.makefile("rb") if line.startswith(b"data:")):
            shown = event["messages"][-1]["text"] if event["type"] == "snapshot" else shown + text_of([event])
            if event["sequence"] == last:
                break
    assert shown == text * 390 + "End"
    recovered(server, chat, shown)


def test_sigterm_lets_answers_end_up_to_a_limit(sqlite_server, provider, copilot, recovered):
    sqlite_server.environment["FORMSIDE_DRAIN_SECONDS"] = "4"
    quick, endless, late = copilot(sqlite_server.start()), copilot(sqlite_server), copilot(sqlite_server)
    gates, streams = [], []
    for chat in (quick, endless):
        gates.append(provider.will_pause())
        chat.post()
        streams.append(chat.follow())
        until_text(streams[-1])
    sqlite_server.process.terminate()
    eventually(lambda: late.client.get("/healthz").status_code == 503)
    assert late.post().json()["code"] == "stopping"
    gates[0].set()
    assert [list(stream)[-1]["state"] for stream in streams] == ["complete", "interrupted"]
    sqlite_server.process.wait()
    sqlite_server.start()
    recovered(sqlite_server, quick, "Half and the rest")
    recovered(sqlite_server, endless, "Half")
