"""Embedded users and visitors in a chat."""

from datetime import timedelta

from PIL import Image

from formside.accounts import tokens
from formside.db import now
from formside.workflows import retention
from support.server import unique


def embedded(server, admin, form, user_id, **claims):
    body = {"form": form, "user": {"id": user_id, "name": "Ada"}, **claims}
    return server.anonymous(admin.ok("POST", "/api/embed-tokens", body)["token"])


def test_a_tokens_variables_override_the_browsers(server, admin, chat_form, provider):
    variables = [{"name": "plan", "writable": True}, {"name": "region"}]
    form = chat_form(variables=variables, instructions="{{ user.id }}: {{ variables.plan }}, {{ variables.region }}.")
    guest = embedded(server, admin, form, "c-7", variables={"plan": "basic", "region": "north"})
    guest.converse(form).ask(values={"variables": {"plan": "gold"}})
    assert "c-7: basic, north." in provider.system


def test_a_token_reaches_no_conversation_of_its_user_on_another_form(server, admin, chat_form):
    first, second, user_id = chat_form(), chat_form(), unique("customer")
    conversation = embedded(server, admin, first, user_id).converse(first)
    assert embedded(server, admin, second, user_id).get(conversation.path).status_code == 404


def test_a_visitor_who_left_nothing_is_forgotten_once_their_token_has_expired(server, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.publish(chat, access="public")
    secrets = [server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"] for _each in range(4)]
    looking, chatting, uploading, submitting = map(server.anonymous, secrets)
    empty = looking.converse(form)
    chatting.converse(form).ask()
    uploading.upload(Image.new("L", (40, 40), 255))
    submitting.ok("POST", f"/api/forms/{form}/submissions", {"values": {}})
    with server.db.writing() as connection:
        ours = [tokens.authenticate(connection, secret, "visitor").id for secret in secrets]
        assert set(ours).isdisjoint(retention.list_idle_visitors(connection, now() + timedelta(29)))
        assert set(ours).intersection(retention.list_idle_visitors(connection, now() + timedelta(31))) == {ours[0]}
        retention.remove_users(connection, ours[:1])
    assert looking.get(empty.path).status_code == 401


def test_messages_are_limited_for_each_visitor_address_and_each_form(own_server, provider):
    limits = {"FORMSIDE_ADDRESS_MESSAGES_PER_MINUTE": "1", "FORMSIDE_FORM_MESSAGES_PER_MINUTE": "2"}
    own_server.environment |= limits | {"FORMSIDE_TRUSTED_PROXIES": "127.0.0.1"}
    admin = own_server.start().client("admin")
    form = admin.publish({"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}, access="public")

    def send_from(address):
        token = own_server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"]
        visitor = own_server.anonymous(token)
        visitor.headers["X-Forwarded-For"] = address
        return visitor.converse(form).post()

    replies = [send_from(address) for address in ("2001:db8::1", "2001:db8::2", "192.0.2.1", "192.0.2.2")]
    assert [reply.status_code for reply in replies] == [202, 429, 202, 429]
    assert "at one address" in replies[1].text
    assert "This form" in replies[3].text
    assert 0 < int(replies[3].headers["Retry-After"]) <= 60
