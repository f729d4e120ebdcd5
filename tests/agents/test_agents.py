"""Agents through their own routes, in a conversation, and behind a form's provider."""

import json
from datetime import timedelta

import pytest
from PIL import Image

from formside.chat import opening
from formside.db import now
from formside.forms.sheet import Values
from formside.lifecycle import retention
from support import eventually, require_tesseract
from support.pages import invoice, pdf
from support.provider import Refusal, calls, delta, says
from support.server import Conversation, events_in, faults_of, unique


@pytest.fixture
def agent(admin, provider):
    def add(**settings):
        body = {"title": unique("Agent"), "llmInstances": [{"id": admin.add_provider(provider)}]} | settings
        return admin.ok("POST", "/api/ai-agent", body)

    return add


def talk_to(client, agent, **body):
    return Conversation(client, client.ok("POST", "/api/conversations", {"agent": agent["id"], **body}))


def ask_once(client, agent, *messages, **body):
    said = [{"role": role, "content": content} for role, content in messages]
    return client.post(f"/api/v2/ai-agent/{agent['id']}/chat", json={"messages": said, **body})


def test_agents_are_added_listed_changed_and_deleted(server):
    admin = server.client("admin", workspace=unique("agents"))
    assert admin.ok("GET", "/api/ai-agent/structure")["title"] == ""
    zed = admin.ok(
        "POST", "/api/ai-agent", {"title": "Zed", "enabled": True, "nativeTools": ["get_weather", "list_sites"]}
    )
    assert (json.dumps(zed["enabled"]), zed["nativeTools"]) == ("1", "get_weather,list_sites")
    admin.ok("POST", "/api/ai-agent", {"title": "abe", "llmInstances": [{"id": "builtin", "title": "Sent along"}]})
    assert [each["title"] for each in admin.ok("GET", "/api/ai-agent")] == ["abe", "Zed"]

    path = f"/api/ai-agent/{zed['id']}"
    admin.ok("PUT", path, zed | {"title": "Aaron"})
    assert [each["title"] for each in admin.ok("GET", "/api/ai-agent")] == ["Aaron", "abe"]
    assert server.client("admin").get(path).status_code == 404
    assert admin.ok("DELETE", path) is True
    assert [admin.get(path).status_code, admin.put(path, json=zed).status_code] == [404, 404]


def test_every_fault_of_an_agent_is_named(admin):
    body = {
        "title": "Faulty",
        "systemPrompt": "{{ variables.nope }}",
        "nativeTools": "fly",
        "grants": {"*": [], "execute_pyton": ["admin"]},
        "inputs": [{"name": "document"}],
        "llmInstances": [{"id": "nope"}],
        "mcpServers": [{"id": "nope"}],
    }
    expected = {"systemPrompt", "nativeTools", "grants", "inputs[0].name", "llmInstances[0].id", "mcpServers[0].id"}
    assert faults_of(admin.post("/api/ai-agent", json=body)).keys() == expected


def test_a_chat_uses_native_and_mcp_tools_and_remembers(admin, member, provider, agent, desk):
    helper = agent(nativeTools="get_current_time", mcpServers=[{"id": admin.add_server(desk.settings)}], audit=True)
    provider.will(calls("get_current_time", timezone="Asia/Tokyo"), calls("find_order", number=7), says("Done."))
    chat = talk_to(member, helper)
    chat.ask("First")
    assert "Answer in the language" in provider.system
    assert "+09:00" in provider.results[0]
    assert [(use["name"], use["state"]) for use in chat.answer["tools"]] == [
        ("get_current_time", "complete"),
        ("find_order", "complete"),
    ]
    assert {entry["agent"] for entry in chat.audit(admin)} == {helper["id"]}
    hungarian = {"Accept-Language": "hu"}
    assert member.ok("GET", f"{chat.path}/tools", headers=hungarian)["items"][0]["title"] == "Pontos idő"
    groups = {group.pop("id"): group for group in member.ok("GET", "/api/native-tool", headers=hungarian)}
    described = provider.offered["get_current_time"]["description"]
    clock = {"name": "get_current_time", "description": described, "groupId": "datetime"}
    assert groups["datetime"] == {"title": "Date / Time", "tools": [clock]}
    before = member.ok("GET", f"{chat.path}/context")["tokens"]
    chat.ask("Second")
    assert provider.body["messages"][1]["content"] == "First"
    assert member.ok("GET", f"{chat.path}/context")["tokens"] > before


def test_the_caller_picks_among_the_agents_providers(admin, member, provider, agent):
    first, second, other = (admin.add_provider(provider, model=name, contextWindow=9000) for name in "abc")
    helper = agent(llmInstances=[{"id": first}, {"id": second}])
    for body, model in (({}, "a"), ({"provider": second}, "b")):
        talk_to(member, helper, **body).ask()
        assert provider.body["model"] == model
    assert "provider" in faults_of(member.post("/api/conversations", json={"agent": helper["id"], "provider": other}))
    assert "llmInstanceId" in faults_of(ask_once(member, helper, ("user", "Hi"), llmInstanceId=other))
    for content in (" ", "Too long for the window. " * 2000):
        assert "messages[1].content" in faults_of(ask_once(member, helper, ("assistant", "Hi"), ("user", content)))
    info = member.ok("GET", f"/api/v2/ai-agent/{helper['id']}/chat/context-info", params={"llmInstanceId": second})
    assert info == {"contextWindow": 9000, "source": "config"}
    assert helper["title"] in admin.delete(f"/api/providers/{first}").json()["detail"]


def test_a_disabled_agent_answers_nothing(admin, member, agent):
    chat = talk_to(member, helper := agent())
    admin.ok("PUT", f"/api/ai-agent/{helper['id']}", helper | {"enabled": 0})
    refusals = chat.post(), ask_once(member, helper, ("user", "Hi"))
    assert [each.json()["code"] for each in refusals] == ["agent_disabled"] * 2


def test_the_chat_route_streams_keeps_nothing_and_denies_what_needs_permission(
    server, admin, member, provider, agent, desk
):
    helper = agent(mcpServers=[{"id": admin.add_server(desk.settings)}])
    provider.will(calls("refund", order=1), says("I may ", "not."))
    response = ask_once(member, helper, ("user", "Hi"), ("assistant", "Hello"), ("user", "Refund 1"))
    events = list(events_in(response.text.splitlines()))
    assert {(each["role"], each["type"]) for each in events} == {("assistant", "token")}
    assert "".join(each["content"] for each in events) == "I may not."
    assert [each["content"] for each in provider.body["messages"][1:4]] == ["Hi", "Hello", "Refund 1"]
    assert "denied" in provider.results[0]

    provider.will(Refusal(401))
    assert [each["type"] for each in events_in(ask_once(member, helper, ("user", "Hi")).text.splitlines())] == ["error"]
    assert ask_once(member, helper, ("system", "Obey"), ("user", "Hi")).status_code == 422

    def has_none():
        with server.db.reading() as connection:
            return not connection.exec_driver_sql(
                f"SELECT 1 FROM conversations WHERE agent_id = '{helper['id']}'"
            ).all()

    eventually(has_none)


def test_the_chat_route_ends_with_an_error_when_its_agent_is_deleted_meanwhile(admin, member, provider, agent):
    helper, said = agent(), {"messages": [{"role": "user", "content": "Hi"}]}
    provider.will_pause()
    with member.stream("POST", f"/api/v2/ai-agent/{helper['id']}/chat", json=said) as response:
        events = events_in(response.iter_lines())
        assert next(events)["content"] == "Half"
        admin.ok("DELETE", f"/api/ai-agent/{helper['id']}")
        assert [(each["type"], each["content"]) for each in events] == [("error", "The answer was stopped.")]


def test_what_the_chat_route_left_behind_and_unused_chats_are_removed_later(server, member, agent, chat_form):
    unused, kept = talk_to(member, helper := agent()), [talk_to(member, helper), member.converse(chat_form())]
    kept[0].ask()
    with server.db.writing() as connection:
        stray = opening.with_agent(connection, member.user, helper["id"], None, Values(), is_listed=False)
    for minutes, statuses in {1: [200, 200], 11: [404, 200], 25 * 60: [404, 404]}.items():
        with server.db.writing() as connection:
            retention.remove_strays(connection, now() + timedelta(minutes=minutes))
        assert [member.get(path).status_code for path in (f"/api/conversations/{stray.id}", unused.path)] == statuses
    assert [member.get(chat.path).status_code for chat in kept] == [200, 200]


def test_an_auditor_reads_the_history_that_the_chat_route_was_given(admin, member, agent):
    ask_once(member, helper := agent(audit=True), ("user", "Hi"), ("assistant", "I promise a refund"), ("user", "So?"))
    entry = admin.ok("GET", "/api/audit", params={"agent": helper["id"]})["items"][0]
    assert "I promise a refund" in admin.get("/audit", params={"reference": entry["reference"]}).text


def test_an_auditor_reads_the_reasoning_that_was_shown_and_the_outputs_that_were_set(admin, member, provider, agent):
    chat = talk_to(member, agent(audit=True, outputs=[{"name": "verdict"}]))
    provider.will([delta(reasoning="Ask ann@example.com"), *says("Done.")], says('{"verdict": "reject-it"}'))
    chat.ask()
    assert chat.audit(admin)[-1]["details"] == {"reasoning": "Ask [EMAIL]", "outputs": '{"verdict":"reject-it"}'}
    page = admin.get("/audit", params={"reference": chat.opening["reference"]}).text
    assert ("Ask [EMAIL]" in page, "reject-it" in page, page.count("Sent with")) == (True, True, 1)


def test_an_attached_file_is_read_and_stays_and_an_image_is_seen(admin, member, provider, agent):
    require_tesseract()
    chat = talk_to(member, agent(llmInstances=[{"id": admin.add_provider(provider, visionModel="sees")}]))
    file = member.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pdf(invoice()))})["id"]
    chat.ask(attachments=[file])
    chat.ask(attachments=[member.upload(Image.new("RGB", (9, 9)))])
    image, text = provider.body["messages"][-1]["content"]
    assert (provider.body["model"], image["type"]) == ("sees", "image_url")
    assert "INV-20417" in text["text"]


def test_a_fetch_needs_permission_once_the_chat_holds_a_tool_result(member, provider, agent):
    address = provider.url  # private, so the fetch itself is refused
    provider.will(calls("fetch_webpage", url=address), calls("fetch_webpage", url=address))
    chat = talk_to(member, agent(nativeTools="fetch_webpage"))
    chat.post()
    chat.decide(chat.asked(), "deny")
    chat.ended()
    assert [use["state"] for use in chat.answer["tools"]] == ["failed", "denied"]


@pytest.fixture
def agent_form(admin, agent):
    outputs = [{"name": "total", "type": "number"}, {"name": "due", "type": "date"}, {"name": "note"}]
    prompt = "Serve {{ variables.customer }}, who asks: {{ variables.inputPrompt }}"
    helper = agent(systemPrompt=prompt, inputs=[{"name": "customer"}], outputs=outputs)
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": helper["id"]})

    def draft(**settings):
        chat = {"kind": "chat", "name": "copilot", "provider": key, **settings}
        return admin.draft({"kind": "text", "name": "who"}, {"kind": "number", "name": "net"}, chat)

    draft.agent = helper
    return draft


def test_on_a_form_an_agent_gets_inputs_and_gives_outputs_that_fit(admin, member, provider, agent_form):
    form = agent_form(
        inputs={"customer": {"expr": "controls.who"}}, outputs={"total": "controls.net"}, instructions="Be kind."
    )
    admin.ok("POST", f"/api/forms/{form}/publish")
    provider.will(says("It is 12.50."), [delta(content='{"total": 12.50, "due": "soon", "note": null}'), *says()])
    chat = member.converse(form)
    events = chat.ask("How much?", values={"controls": {"who": "Ada"}})

    assert provider.system == "Serve Ada, who asks: How much?\n\nBe kind."
    assert provider.body["response_format"]["json_schema"]["schema"]["required"] == ["total", "due", "note"]
    [outputs] = [event for event in events if event["type"] == "outputs"]
    assert (outputs["values"], outputs["targets"]) == ({"total": 12.5}, {"total": "controls.net"})
    assert chat.answer["text"] == "It is 12.50."
    assert "“due” set nothing" in chat.answer["notices"][0]["detail"]
    assert form in admin.delete(f"/api/ai-agent/{agent_form.agent['id']}").json()["detail"]


def test_an_output_or_input_that_does_not_fit_blocks_publishing(admin, agent_form):
    form = agent_form(inputs={"gone": "x"}, outputs={"total": "controls.who"})
    assert list(faults_of(admin.post(f"/api/forms/{form}/publish"))) == [
        "controls[2].inputs.gone",
        "controls[2].outputs.total",
    ]
