"""Agents through their own routes, in a conversation, and behind a form's provider."""

import json
from datetime import timedelta

import pytest
from PIL import Image

from formside.agents import store
from formside.agents.templates import TEMPLATES
from formside.chat import start
from formside.db import now
from formside.forms.runtime.evaluation import Values
from formside.workflows import retention
from support import eventually, require_tesseract
from support.pages import invoice, pdf
from support.provider import Refusal, calls, delta, says
from support.server import Conversation, errors_of, events_in, unique

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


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
    admin = server.client("admin", workspace=(workspace := unique("agents")))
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
    with server.db.reading() as connection:
        assert store.get(connection, workspace, zed["id"]) is store.get(connection, workspace, zed["id"])  # cached
    assert server.client("admin").get(path).status_code == 404
    assert admin.ok("DELETE", path) is True
    assert [admin.get(path).status_code, admin.put(path, json=zed).status_code] == [404, 404]


@on_one_database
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
    assert errors_of(admin.post("/api/ai-agent", json=body)).keys() == expected


@on_one_database
def test_a_server_cannot_be_taken_for_the_native_tools(admin, member, agent, desk):
    admin.ok("PUT", "/api/mcp-servers/native", desk.settings)
    chat = talk_to(member, agent(nativeTools="get_current_time", mcpServers=[{"id": "native"}]))
    servers = {each["name"]: each["server"] for each in member.ok("GET", f"{chat.path}/tools")["items"]}
    assert (servers["get_current_time"], servers["find_order"]) == ("(native)", "native")


@on_one_database
def test_a_chat_uses_native_and_mcp_tools_and_remembers(server, admin, member, provider, agent, desk):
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
    logged = json.loads([line for line in server.output.splitlines() if '"tool":"get_current_time"' in line][-1])
    assert (logged["characters"], logged["milliseconds"] >= 0) == (len(provider.results[0]), True)
    assert "Asia/Tokyo" not in server.output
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


@on_one_database
def test_the_caller_picks_among_the_agents_providers(admin, member, provider, agent):
    first, second, other = (admin.add_provider(provider, model=name, contextWindow=9000) for name in "abc")
    helper = agent(llmInstances=[{"id": first}, {"id": second}])
    for body, model in (({}, "a"), ({"provider": second}, "b")):
        talk_to(member, helper, **body).ask()
        assert provider.body["model"] == model
    assert "provider" in errors_of(member.post("/api/conversations", json={"agent": helper["id"], "provider": other}))
    assert "llmInstanceId" in errors_of(ask_once(member, helper, ("user", "Hi"), llmInstanceId=other))
    for content in (" ", "Too long for the window. " * 2000):
        assert "messages[1].content" in errors_of(ask_once(member, helper, ("assistant", "Hi"), ("user", content)))
    info = member.ok("GET", f"/api/v2/ai-agent/{helper['id']}/chat/context-info", params={"llmInstanceId": second})
    assert info == {"contextWindow": 9000, "source": "config"}
    own = agent(llmInstances=[{"id": "builtin"}])
    assert member.ok("GET", f"/api/v2/ai-agent/{own['id']}/chat/context-info")["source"] == "provider"
    assert helper["title"] in admin.delete(f"/api/providers/{first}").json()["detail"]

    chat = talk_to(member, helper, provider=second)
    admin.ok("PUT", f"/api/ai-agent/{helper['id']}", helper | {"llmInstances": [{"id": first}]})
    assert member.ok("GET", f"{chat.path}/opening") == chat.opening | {"provider": None}
    assert "Start a new chat" in errors_of(chat.post())["provider"]


@on_one_database
def test_each_template_has_tools_that_fit_it(admin):
    fitting = {"search": "search_site", "research": "get_stock_quote", "operations": "search_knowledge_base"}
    for template in TEMPLATES:
        page = admin.post("/admin/new-agent", data={"template": template, "provider": "builtin"}).headers["Location"]
        assert fitting[template] in admin.ok("GET", f"/api/ai-agent/{page.rpartition('/')[2]}")["nativeTools"]


@on_one_database
def test_an_agents_page_shows_and_saves_every_tab(admin, provider, agent, desk):
    cloud = admin.add_provider(provider, model="big-one", description="For hard questions")
    azure = {"type": "azure", "url": f"{provider.url}/deployments/east-4/chat"}
    admin.ok("PUT", f"/api/providers/{unique('azure')}", azure)
    tools = admin.add_server(desk.settings, description="Knows the orders")
    page = f"/admin/agents/{(agent_id := agent(avatarUrl='https://example.com/a.png')['id'])}"
    shown = admin.get(page).text
    expected = ["big-one", "east-4", "For hard questions", "OpenAI compatible", "Knows the orders", 'info">HTTP']
    assert [text for text in expected if text not in shown] == []

    admin.post(f"{page}/avatar/delete")
    fields = {"title": "New", "audit": "true", "inputs.name": "due", "inputs.type": "date", "inputs.description": ""}
    fields |= {"llmInstances": ["builtin", cloud], "firstProvider": cloud, "mcpServers": tools}
    admin.post(page, data=fields | {"restricted": "*", "grant.*": "visitors"})
    saved = {"avatarUrl": None, "enabled": 0, "audit": True, "grants": {"*": ["visitors"]}}
    saved |= {"inputs": [{"name": "due", "type": "date", "description": ""}], "mcpServers": [{"id": tools}]}
    saved |= {"llmInstances": [{"id": cloud}, {"id": "builtin"}]}
    assert admin.ok("GET", f"/api/ai-agent/{agent_id}").items() >= saved.items()


@on_one_database
def test_the_chat_page_lists_the_users_own_chats_and_names_an_untitled_one_in_their_language(admin, member, agent):
    helper = agent(description="Knows the way")
    talk_to(admin, helper).ask("Private")
    (chat := talk_to(member, helper)).ask()
    member.post(f"/chat/{helper['id']}/{chat.opening['id']}/title", data={"title": " "})
    page = member.get(f"/chat/{helper['id']}", headers={"Accept-Language": "hu"}).text
    assert [text in page for text in ("Knows the way", "Névtelen beszélgetés", "Private")] == [
        True,
        True,
        False,
    ]


@on_one_database
def test_a_native_tool_is_offered_only_to_the_groups_that_it_is_granted_to(member, provider, agent):
    talk_to(member, agent(nativeTools="get_current_time,list_sites", grants={"list_sites": ["auditor"]})).ask()
    assert list(provider.offered) == ["get_current_time"]


@on_one_database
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
    assert response.headers["X-Accel-Buffering"] == "no"  # or nginx may hold text back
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
        stray = start.start_with_agent(connection, member.user, helper["id"], None, Values(), is_listed=False)
    for minutes, statuses in {1: [200, 200], 11: [404, 200], 25 * 60: [404, 404]}.items():
        with server.db.writing() as connection:
            retention.remove_orphaned_conversations(connection, now() + timedelta(minutes=minutes))
        assert [member.get(path).status_code for path in (f"/api/conversations/{stray.id}", unused.path)] == statuses
    assert [member.get(chat.path).status_code for chat in kept] == [200, 200]


@on_one_database
def test_an_auditor_reads_the_history_that_the_chat_route_was_given(admin, member, agent):
    ask_once(member, helper := agent(audit=True), ("user", "Hi"), ("assistant", "I promise a refund"), ("user", "So?"))
    entry = admin.ok("GET", "/api/audit", params={"agent": helper["id"]})["items"][0]
    assert "I promise a refund" in admin.get("/audit", params={"reference": entry["reference"]}).text


@on_one_database
def test_an_auditor_reads_the_reasoning_that_was_shown_and_the_outputs_that_were_set(admin, member, provider, agent):
    chat = talk_to(member, agent(audit=True, outputs=[{"name": "verdict"}]))
    provider.will([delta(reasoning="Ask ann@example.com"), *says("Done.")], says('{"verdict": "reject-it"}'))
    chat.ask()
    assert chat.audit(admin)[-1]["details"] == {"reasoning": "Ask [EMAIL]", "outputs": '{"verdict":"reject-it"}'}
    page = admin.get("/audit", params={"reference": chat.opening["reference"]}).text
    assert ("Ask [EMAIL]" in page, "reject-it" in page, page.count("Sent with")) == (True, True, 1)


@on_one_database
def test_an_attached_file_is_read_and_stays_and_an_image_is_seen(admin, member, provider, agent):
    require_tesseract()
    chat = talk_to(member, agent(llmInstances=[{"id": admin.add_provider(provider, visionModel="sees")}]))
    file = member.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pdf(invoice()))})["id"]
    chat.ask(attachments=[file])
    chat.ask(attachments=[member.upload(Image.new("RGB", (9, 9)))])
    image, text = provider.body["messages"][-1]["content"]
    assert (provider.body["model"], image["type"]) == ("sees", "image_url")
    assert "INV-20417" in text["text"]


@on_one_database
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


@on_one_database
def test_an_output_or_input_that_does_not_fit_blocks_publishing(admin, agent_form):
    form = agent_form(inputs={"gone": "x"}, outputs={"total": "controls.who"})
    assert list(errors_of(admin.post(f"/api/forms/{form}/publish"))) == [
        "controls[2].inputs.gone",
        "controls[2].outputs.total",
    ]
