"""A conversation's events over a WebSocket."""

import json

import pytest
from websockets.exceptions import ConnectionClosedOK, InvalidStatus
from websockets.sync.client import connect


def listen(conversation, cursor=0, client=None, **options):
    client = client or conversation.client
    address = f"{str(client.base_url).replace('http', 'ws')}{conversation.path}/socket?cursor={cursor}"
    token = client.headers["Authorization"].removeprefix("Bearer ")
    return connect(address, subprotocols=["formside", f"bearer.{token}"], proxy=None, **options)


def test_the_socket_gives_the_events_after_the_cursor_and_then_live_ones(member, chat_form):
    conversation = member.converse(chat_form())
    stored = conversation.ask()
    with listen(conversation, cursor=2) as socket:
        expected = stored[2:] + conversation.ask()
        assert [json.loads(socket.recv(20)) for _event in expected] == expected
        assert socket.subprotocol == "formside"


def test_a_refused_socket_gets_the_same_problem_as_any_request(server, member, admin, chat_form):
    conversation = member.converse(chat_form())
    refusals = {
        "unauthenticated": {"client": server.anonymous("fs_wrong")},
        "conversation_not_found": {"client": admin},
        "origin_refused": {"origin": "https://unlisted.example"},
        "invalid": {"cursor": -1},
    }
    for code, options in refusals.items():
        with pytest.raises(InvalidStatus) as refused, listen(conversation, **options):
            pass
        assert json.loads(refused.value.response.body)["code"] == code
    assert member.get(f"{conversation.path}/socket").is_client_error  # as a proxy that drops the upgrade asks


def test_the_socket_closes_when_its_user_may_no_longer_read(member, admin, chat_form):
    with listen(member.converse(chat_form())) as socket:
        admin.post(f"/admin/people/{member.user.id}", data={"name": "M", "username": member.user.username})
        with pytest.raises(ConnectionClosedOK):
            socket.recv(20)
