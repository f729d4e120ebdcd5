"""A conversation keeps its version, but the latest one decides on auditing and on tools."""

import pytest

from support.provider import calls
from support.server import unique
from support.versions import republish


def test_auditing_that_is_switched_on_reaches_an_older_conversation(admin, member, provider, chat_form):
    chat = member.converse(form := chat_form({"kind": "text", "name": "pet"}, instructions="Old"))
    assert (chat.opening["audited"], chat.opening["hasNewerVersion"]) == (False, False)
    republish(admin, form, pet={"personal": True}, copilot={"instructions": "New", "audit": True})

    refused = chat.post(refuseIfAudited=True)
    assert (refused.status_code, refused.json()["code"], provider.requests) == (409, "audit_started", [])
    chat.opening = member.ok("GET", f"{chat.path}/opening")
    assert (chat.opening["audited"], chat.opening["hasNewerVersion"]) == (True, True)
    chat.ask("Is Bodri insured?", values={"controls": {"pet": "Bodri"}})
    assert provider.system.startswith("Old")
    prompt, response = chat.audit(admin)
    assert ("insured" in prompt["text"], "Bodri" in prompt["text"], response["kind"]) == (True, False, "response")


def test_auditing_that_is_switched_off_goes_on_in_an_older_conversation(admin, member, chat_form):
    chat = member.converse(form := chat_form(audit=True))
    republish(admin, form, copilot={"audit": False})
    chat.ask()
    assert len(chat.audit(admin)) == 2


@pytest.mark.parametrize("name", ["copilot", "renamed"])
def test_an_older_conversation_loses_the_tools_that_are_removed_and_gains_none(
    admin, member, provider, tool_form, name
):
    chat = member.converse(form := tool_form(use={"tools": ["find_order", "refunds"]}))
    republish(
        admin, form, copilot={"name": name, "mcpServers": [{"server": tool_form.server, "tools": ["refunds", "chart"]}]}
    )
    provider.will(calls("find_order", number=7))
    chat.ask()
    assert (list(provider.offered), provider.results) == (["refunds"], ["Error: There is no such tool in this chat."])
    assert [tool["name"] for tool in member.ok("GET", f"{chat.path}/tools")["items"]] == ["refunds"]

    republish(admin, form, **{name: {"mcpServers": None}})
    chat.ask()
    assert provider.offered == {}


def test_an_agents_tools_go_when_the_chat_no_longer_uses_the_agent(admin, member, provider):
    plain = admin.add_provider(provider)
    settings = {"title": unique("Clock"), "llmInstances": [{"id": plain}], "nativeTools": "get_current_time"}
    agent = admin.ok("POST", "/api/ai-agent", settings)["id"]
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent})
    chat = member.converse(form := admin.publish({"kind": "chat", "name": "copilot", "provider": key}))
    for chosen, offered in ((key, ["get_current_time"]), (plain, [])):
        republish(admin, form, copilot={"provider": chosen})
        chat.ask()
        assert list(provider.offered) == offered


def test_a_tool_that_is_removed_while_its_user_is_asked_does_not_run(admin, member, provider, tool_form):
    chat = member.converse(form := tool_form())
    provider.will(calls("refund", order=1))
    chat.post()
    use = chat.asked()
    republish(admin, form, copilot={"mcpServers": None})
    chat.decide(use, "once")
    chat.ended()
    assert (chat.answer["tools"][0]["state"], "has been removed" in provider.results[0]) == ("denied", True)
