"""A conversation's life: sending, following, stopping, clearing, and surviving its server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from formside.accounts import groups, users
from formside.accounts.groups import Group
from formside.accounts.permissions import Permission
from formside.accounts.users import Profile
from formside.providers import read_batching
from support import eventually
from support.provider import delta, says
from support.server import Conversation, errors_of, text_of


@pytest.fixture
def chat(member, chat_form):
    return member.converse(chat_form(audit=True))


def half_answered(chat, provider):
    gate = provider.will_pause()
    assert chat.post().status_code == 202
    eventually(lambda: chat.answer["text"] == "Half")
    return gate


def test_a_run_carries_on_without_its_client(chat, provider):
    half_answered(chat, provider).set()
    assert chat.ended()["state"] == "complete"
    assert chat.answer["text"] == "Half and the rest"


def test_a_second_message_waits_its_turn(chat, provider):
    gate = half_answered(chat, provider)
    refused = chat.post()
    assert (refused.status_code, refused.json()["code"]) == (409, "run_active")
    gate.set()
    chat.ended()
    assert chat.post().status_code == 202


def test_a_repeated_client_id_starts_no_second_run(chat, provider):
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: chat.post(clientId="once").json(), range(4)))
    assert len({reply["run"] for reply in replies}) == 1
    assert text_of(chat.ask(clientId="once")) == "Fine."
    assert len(provider.requests) == 1


def test_every_cursor_gives_the_rest_with_no_gap_or_repeat(chat, provider):
    everything = chat.ask() + chat.ask()
    for cursor in range(len(everything)):
        assert list(islice(chat.follow(cursor), len(everything) - cursor)) == everything[cursor:]
    assert next(chat.follow(0, **{"Last-Event-ID": "3"})) == everything[3]
    with chat.client.stream("GET", f"{chat.path}/events?cursor=3") as stream:
        assert (next(stream.iter_lines()), stream.headers["X-Accel-Buffering"]) == ("id: 4", "no")


def test_a_follower_goes_from_stored_events_to_live_ones(chat, provider):
    gate = half_answered(chat, provider)
    seen = []
    for event in chat.follow():
        seen.append(event)
        if event["type"] == "append":
            gate.set()
        if event.get("state") == "complete":
            break
    assert text_of(seen) == "Half and the rest"


def test_a_cursor_from_the_future_gets_a_snapshot(chat):
    chat.ask()
    event = next(chat.follow(999))
    assert (event["type"], event["messages"]) == ("snapshot", chat.snapshot()["messages"])


def test_text_that_arrives_together_is_merged(chat, provider):
    provider.will(says(*"x" * 2000))
    events = chat.ask()
    assert text_of(events) == "x" * 2000
    assert len(events) < 200


def test_many_runs_at_once_each_get_their_own_text(member, chat_form, provider):
    form = chat_form()
    crowd = range(read_batching.MAX_UNBATCHED_STREAMS + 4)  # so that they are read at intervals
    chats, gate = [member.converse(form) for _ in crowd], threading.Event()
    provider.will(*([delta(content="> "), gate, delta(content=f"{n} "), 0.01, *says(*[f"{n} "] * 99)] for n in crowd))
    for chat in chats:
        chat.post()
    eventually(lambda: all(chat.answer["text"] for chat in chats))
    gate.set()
    assert {chat.ended() and chat.answer["text"] for chat in chats} == {"> " + f"{n} " * 100 for n in crowd}


def test_stop_closes_the_connection_and_keeps_the_text(chat, provider, admin):
    half_answered(chat, provider)
    chat.client.ok("POST", f"{chat.path}/cancel")
    assert (chat.answer["text"], chat.answer["state"]) == ("Half", "cancelled")
    assert provider.hung_up.wait(30)
    assert (chat.audit(admin)[-1]["outcome"], chat.audit(admin)[-1]["text"]) == ("cancelled", "Half")


def test_clearing_ends_the_run_and_its_streams_and_leaves_the_audit(chat, provider, admin):
    half_answered(chat, provider)
    stream = chat.follow()
    next(stream)
    chat.client.ok("DELETE", chat.path)
    assert text_of(stream) == "Half"
    assert chat.client.get(chat.path).status_code == 404
    assert [entry["kind"] for entry in chat.audit(admin)] == ["prompt", "response"]


def test_a_stream_ends_when_its_user_may_no_longer_read(chat, server):
    chat.ask()
    stream, user = chat.follow(), chat.client.user
    next(stream)
    with server.db.writing() as connection:
        users.change(connection, user.workspace, user.id, Profile(user.name, user.username, groups=()))
    assert text_of(stream) == "Fine."


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_someone_who_may_only_read_starts_nothing_and_selects_no_tools(server, member, chat_form):
    chat, user = member.converse(form := chat_form()), member.user
    with server.db.writing() as connection:
        groups.save(connection, user.workspace, Group("readers", "Readers", (Permission.CHAT_READ,)))
        users.change(connection, user.workspace, user.id, Profile(user.name, user.username, groups=("readers",)))
    started = member.post("/api/conversations", json={"form": form, "control": "copilot"})
    selected = member.put(f"{chat.path}/tools", json={"selection": []})
    assert [each.status_code for each in (started, selected, chat.post(), member.get(chat.path))] == [403] * 3 + [200]

    with server.db.writing() as connection:  # nor does sending a message give anyone its answer to read
        groups.save(connection, user.workspace, Group("readers", "Writers", (Permission.CHAT_USE,)))
    streamed = member.post(f"{chat.path}/messages", json={"text": "Hi"}, headers={"Accept": "text/event-stream"})
    assert streamed.status_code == 403


def test_a_conversation_is_its_users_alone(chat, admin):
    for method, ending in [("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("DELETE", "")]:
        assert admin.request(method, chat.path + ending).status_code == 404
    assert Conversation(admin, chat.opening).post().status_code == 404


def test_the_prompt_has_limits(chat):
    assert "100,000" in errors_of(chat.post("x" * 100_001))["text"]
    assert "text" in errors_of(chat.post(" \n"))
    assert "attachments" in errors_of(chat.post(attachments=["id"]))
    assert chat.ask("x" * 100_000)[-1]["state"] == "complete"


def test_the_values_that_a_conversation_keeps_have_a_limit(member, chat_form):
    boxes = [{"kind": "longText", "name": f"box{number}"} for number in range(11)]
    values = {"controls": {box["name"]: "x" * 100_000 for box in boxes}}
    refused = member.post(
        "/api/conversations", json={"form": chat_form(*boxes), "control": "copilot", "values": values}
    )
    assert (refused.status_code, "1 MB" in refused.json()["detail"]) == (413, True)


def test_a_conversation_keeps_its_version(admin, member, server, chat_form, provider):
    form = chat_form(instructions="Old")
    begun = member.converse(form)
    definition = admin.ok("GET", f"/api/forms/{form}")
    definition["controls"][0]["instructions"] = "New"
    admin.ok("PUT", f"/api/forms/{form}", definition)
    for chat in (member.converse(form), admin.converse(form, version="draft")):
        chat.ask()
    admin.ok("POST", f"/api/forms/{form}/publish")
    for chat in (begun, member.converse(form, version=1), member.converse(form)):
        chat.ask()
    assert [request.body["messages"][0]["content"][:3] for request in provider.requests] == [
        "Old",
        "New",
        "Old",
        "Old",
        "New",
    ]
    start = {"form": form, "control": "copilot"}
    assert server.client("member").post("/api/conversations", json=start | {"version": 1}).status_code == 409
    assert member.post("/api/conversations", json=start | {"version": "draft"}).status_code == 403


def test_withdrawing_a_form_ends_its_open_chats(admin, member, chat_form, provider):
    chat = member.converse(form := chat_form())
    half_answered(chat, provider)
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    assert chat.answer["state"] == "cancelled"
    assert chat.post().json()["code"] == "form_withdrawn"
    assert provider.hung_up.wait(30)


def own_chat(server, provider):
    admin = server.client("admin")
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True}
    return admin.converse(admin.publish(chat))


def test_messages_are_limited_for_each_user(own_server, provider):
    own_server.environment["FORMSIDE_MESSAGES_PER_MINUTE"] = "2"
    chat = own_chat(own_server.start(), provider)
    chat.ask(clientId="first")
    chat.ask()
    refused = chat.post()
    assert (refused.status_code, 0 < int(refused.headers["Retry-After"]) <= 60) == (429, True)
    assert chat.post(clientId="first").status_code == 202
    assert own_chat(own_server, provider).post().status_code == 202


@pytest.mark.parametrize("rival", ["clear", "withdraw"])
def test_a_message_that_races_with_an_ending_leaves_no_run_and_no_gap_in_the_audit(
    admin, member, chat_form, provider, rival
):
    provider.will(*[[threading.Event()]] * 8)
    for _ in range(8):
        chat = member.converse(form := chat_form(audit=True))
        with ThreadPoolExecutor(2) as threads:
            sent = threads.submit(chat.post)
            ended = member.delete(chat.path) if rival == "clear" else admin.post(f"/api/forms/{form}/withdraw")
        kinds = [entry["kind"] for entry in chat.audit(admin)]
        assert (ended.is_success, sent.result().status_code, kinds) in [
            (True, 202, ["prompt", "response"]),
            (True, 404, []),
        ]
