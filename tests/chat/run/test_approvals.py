import secrets

import pytest

from support.provider import calls


@pytest.fixture
def order():
    return 9_100_000_000_000_000_000 + secrets.randbelow(10**9)


def refunds(chat, provider, order):
    provider.will(calls("refunds", order=order))
    chat.ask()
    return int(provider.results[-1])


@pytest.mark.parametrize(("decision", "state", "made"), [("once", "complete", 1), ("deny", "denied", 0)])
def test_a_write_waits_for_its_user_who_answers_once(admin, member, provider, tool_form, order, decision, state, made):
    provider.will(calls("refund", order=order))
    chat = member.converse(tool_form(audit=True))
    chat.post()
    use = chat.asked()
    assert use["arguments"] == {"order": order}
    assert str(order) in use["argumentsText"]

    assert admin.post(f"{chat.path}/approvals/{use['callId']}", json={"decision": "once"}).status_code == 404
    assert chat.decide({"callId": "call_0"}, "once").status_code == 404
    assert chat.decide(use, decision).status_code == 204
    assert chat.decide(use, "once").json()["code"] == "approval_closed"
    chat.ended()
    assert chat.answer["tools"][0]["state"] == state
    assert ("denied" in provider.results[0]) == (decision == "deny")
    entries = [(entry["kind"], entry.get("outcome")) for entry in chat.audit(admin)[1:-1]]
    assert entries == [("approval", decision), *[("tool", "started")] * made, ("tool", state)]
    assert refunds(chat, provider, order) == made


def test_allowing_for_the_conversation_holds_for_that_tool_and_conversation(member, provider, tool_form, order):
    form = tool_form()
    chat = member.converse(form)
    provider.will(calls("refund", order=order), calls("refund", order=order))
    chat.post()
    chat.decide(chat.asked(), "conversation")
    chat.ended()
    provider.will(calls("refund", order=order))
    chat.ask()
    assert refunds(chat, provider, order) == 3

    for other, script in (
        (chat, calls("save", name="a", content="b")),
        (member.converse(form), calls("refund", order=1)),
    ):
        provider.will(script)
        other.post()
        assert other.decide(other.asked(), "deny").is_success
        other.ended()


def test_the_policy_can_ask_for_a_read_or_for_nothing(member, provider, tool_form, order):
    provider.will(calls("refund", order=order))
    assert member.converse(tool_form(server_settings={"approval": "never"})).ask()[-1]["state"] == "complete"
    provider.will(calls("find_order", number=1))
    chat = member.converse(tool_form(server_settings={"approval": "always"}))
    chat.post()
    use = chat.asked()
    member.post(f"{chat.path}/cancel")
    assert chat.answer["tools"][0]["state"] == "denied"
    assert chat.decide(use, "once").status_code == 409


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_an_unanswered_request_is_denied_and_so_is_one_whose_server_dies(own_server, provider, desk, order):
    own_server.environment["FORMSIDE_APPROVAL_TIMEOUT"] = "2"
    admin = own_server.start().client("admin")
    uses = [{"server": admin.add_server(desk.settings)}]
    control = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "mcpServers": uses}
    chat = admin.converse(admin.publish(control))
    provider.will(calls("refund", order=order))
    chat.ask()
    assert "did not answer in time" in provider.results[0]

    provider.will(calls("refund", order=order))
    chat.post()
    chat.asked()
    own_server.kill()
    own_server.start()
    assert (chat.ended()["state"], chat.answer["tools"][0]["state"]) == ("interrupted", "denied")
    assert refunds(chat, provider, order) == 0
