"""The loop: what reaches a tool, and what the model and the user are told."""

import json
import threading
import time

import pytest
from PIL import Image

from formside.chat.run.loop import MAX_STEPS
from support import eventually
from support.mcp import OddServer
from support.provider import DONE, call, calls, delta, finish, says
from support.server import errors_of, text_of


def states(events):
    return [event["state"] for event in events if event["type"] == "tool"]


def test_the_model_reads_a_result_and_answers(admin, member, provider, tool_form):
    first_piece = call("find_order", '{"num')
    rest = delta(tool_calls=[{"index": 0, "function": {"arguments": 'ber": 7}'}}])
    provider.will([delta(content="Looking."), first_piece, rest, finish("tool_calls")], says("It has shipped."))
    chat = member.converse(tool_form(audit=True, persist=True))
    events = chat.ask()

    assert states(events) == ["preparing", "running", "complete"]
    assert text_of(events) == chat.answer["text"] == "Looking.\n\nIt has shipped."
    assert "num" not in json.dumps(events)  # arguments are shown only to a user who is asked
    [use] = chat.answer["tools"]
    assert (use["name"], use["server"], use["state"]) == ("find_order", tool_form.server, "complete")
    assert use["callId"] != "call_0"
    assert provider.body["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "call_0",
        "content": "Order 7 of nobody has shipped.",
    }
    _prompt, started, ended, _response = chat.audit(admin)
    assert (started["outcome"], started["text"], started["server"]) == ("started", '{"number":7}', tool_form.server)
    assert (ended["outcome"], ended["tool"]) == ("complete", "find_order")

    chat.ask("Thanks")
    said = [(message["role"], message["content"]) for message in provider.body["messages"][2:5]]
    assert said == [
        ("assistant", "Looking."),
        ("tool", "Order 7 of nobody has shipped."),
        ("assistant", "It has shipped."),
    ]


def test_a_call_shows_as_preparing_before_its_arguments_are_whole(member, provider, tool_form):
    provider.will([call("find_order", '{"nu'), threading.Event()])
    chat = member.converse(tool_form())
    chat.post()
    assert eventually(lambda: chat.answer["tools"])[0]["state"] == "preparing"
    member.post(f"{chat.path}/cancel")
    assert chat.answer["tools"][0]["state"] == "failed"
    assert "nu" not in str(chat.answer["tools"])


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_no_tool_is_called_before_the_log_has_the_call(server, admin, member, provider, chat_form):
    with OddServer() as tools:
        chat = member.converse(chat_form(audit=True, mcpServers=[{"server": admin.add_server(tools.settings)}]))
        provider.will([gate := threading.Event(), *calls("search")])
        chat.post()
        eventually(lambda: provider.requests)
        with server.db.writing():  # so nothing can be stored
            gate.set()
            time.sleep(0.5)
            assert tools.calls == []
        assert (chat.ended()["state"], tools.calls) == ("complete", ["search"])


def test_parallel_calls_run_together(member, provider, tool_form):
    form = tool_form()
    provider.will([call("meet", {"place": form}, index) for index in (0, 1)] + [finish("tool_calls")])
    (chat := member.converse(form)).ask()
    assert provider.results == ["Met.", "Met."]
    assert len({use["callId"] for use in chat.answer["tools"]} - {"call_0", "call_1"}) == 2


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (calls("find_order", number="seven"), "$.number: 'seven' is not of type 'integer'"),
        ([call("find_order", '{"number": 7'), finish("length")], "not valid JSON"),
        (calls("no_such_tool"), "no such tool"),
        (calls("complain"), "The ledger is locked."),
    ],
)
def test_a_fault_goes_back_to_the_model(admin, member, provider, tool_form, script, told):
    provider.will(script)
    events = (chat := member.converse(tool_form(audit=True))).ask()
    assert chat.audit(admin)[-2]["outcome"] == "failed"
    assert (states(events)[-1], events[-1]["state"], text_of(events)) == ("failed", "complete", "Fine.")
    assert told in provider.results[0]
    assert json.loads(provider.body["messages"][-2]["tool_calls"][0]["function"]["arguments"]) is not None


def test_what_vendors_want_back_goes_back(member, provider, tool_form):
    signature = {"google": {"thought_signature": "abc"}}
    piece = call("essay", "", index=None, id="", extra_content=signature)
    provider.will([delta(reasoning_content="Hmm"), piece, finish("stop")])
    chat = member.converse(tool_form())
    chat.ask()
    asked, result = provider.body["messages"][-2:]
    [sent] = asked["tool_calls"]
    assert (asked["reasoning_content"], sent["extra_content"], sent["function"]["arguments"]) == (
        "Hmm",
        signature,
        "{}",
    )
    assert sent["id"] == result["tool_call_id"] != ""
    assert (chat.answer["reasoning"], chat.answer["text"]) == ("Hmm", "Fine.")
    assert result["content"].endswith("[Cut short: this is the first 40,000 of 500,000 bytes.]")


def test_a_result_is_cut_to_a_small_window_and_later_dropped_with_its_turn(member, provider, tool_form):
    provider.will(calls("essay"), calls("essay"))
    chat = member.converse(tool_form(use={"tools": ["essay"]}, persist=True, provider_settings={"contextWindow": 2000}))
    assert chat.ask()[-1]["state"] == "complete"
    assert len(json.dumps(provider.body)) < 8000

    chat.ask("word " * 600)  # which leaves no room for the turn before, so its calls go with their results
    assert [message["role"] for message in provider.body["messages"]] == ["system", "user"]


def test_a_stream_that_is_cut_off_runs_nothing(member, provider, tool_form):
    provider.will([call("find_order", {"number": 7})])
    events = member.converse(tool_form()).ask()
    assert (states(events), events[-1]["state"]) == (["preparing", "failed"], "failed")


def test_a_call_that_the_content_filter_stopped_is_not_run(member, provider, tool_form):
    provider.will([call("find_order", {"number": 7}), finish("content_filter")])
    assert "running" not in states(member.converse(tool_form()).ask())
    assert len(provider.requests) == 1


def test_the_steps_are_limited(member, provider, tool_form):
    provider.will(*[calls("find_order", number=7)] * (MAX_STEPS + 5))
    chat = member.converse(tool_form())
    assert states(chat.ask()).count("complete") == MAX_STEPS
    assert [notice["code"] for notice in chat.answer["notices"]] == ["step_limit"]


def test_stop_cancels_a_running_call_and_the_history_closes_it(admin, member, provider, tool_form):
    order = int(member.user.id[:10], 16)
    provider.will(calls("stall", order=order))
    chat = member.converse(tool_form(persist=True, audit=True))
    chat.post()
    eventually(lambda: [use for use in chat.answer["tools"] if use["state"] == "running"])
    member.post(f"{chat.path}/cancel")
    assert (chat.ended()["state"], chat.answer["tools"][0]["state"]) == ("cancelled", "failed")
    assert [entry.get("outcome") for entry in chat.audit(admin)] == [None, "started", "cancelled", "cancelled"]
    chat.ask()
    assert provider.results == ["The call was stopped before it gave a result."]


def test_a_call_has_a_time_limit(member, provider, tool_form):
    provider.will(calls("stall"))
    member.converse(tool_form(server_settings={"timeout": 1})).ask()
    assert "did not answer within 1 seconds" in provider.results[0]


def test_an_image_is_an_attachment_of_this_user_alone(server, member, provider, tool_form):
    provider.will(calls("chart"))
    chat = member.converse(tool_form())
    chat.ask()
    [attachment] = chat.answer["tools"][0]["attachments"]
    assert provider.results == ["[Shown to the user: image-1.png]"]
    path = f"{chat.path}/files/{attachment['id']}"
    assert member.get(path).content == b"\x89PNG made up"
    assert server.client("admin").get(path).status_code == 404


def test_a_pinned_argument_is_neither_seen_nor_set_by_the_model(member, provider, tool_form):
    provider.will(calls("find_order", number=7, buyer="someone else"))
    member.converse(tool_form(use={"pinned": {"find_order": {"buyer": {"expr": "user.id"}}}})).ask()
    assert list(provider.offered["find_order"]["parameters"]["properties"]) == ["number"]
    assert provider.results == [f"Order 7 of {member.user.id} has shipped."]


def test_a_pinned_argument_is_fitted_to_its_tool_and_a_fault_does_not_reveal_it(member, provider, tool_form):
    pinned = {"save": {"name": 7}, "find_order": {"number": "a secret"}}
    provider.will(calls("save", content="Text"), calls("find_order"))
    member.converse(tool_form(use={"pinned": pinned}, server_settings={"approval": "never"})).ask()
    assert provider.offered["save"]["parameters"]["required"] == ["content"]
    saved, refused = provider.results
    assert (saved, "not valid" in refused, "secret" in refused) == ("Saved 7, which begins Text.", True, False)


def test_the_source_document_can_be_pinned(member, provider, tool_form):
    pinned = {"save": {"name": {"document": "name"}, "content": {"document": "content"}}}
    source = {"kind": "image", "document": {"expr": "controls.scan"}}
    form = tool_form(
        {"kind": "capture", "name": "scan"},
        use={"pinned": pinned},
        source=source,
        provider_settings={"visionModel": "v"},
    )
    provider.will(calls("save"))
    chat = member.converse(form)
    chat.post(values={"controls": {"scan": member.upload(Image.new("RGB", (9, 9)))}})
    assert chat.asked()["arguments"]["content"].startswith("<scan.png, ")
    chat.decide(chat.asked(), "once")
    chat.ended()
    assert provider.results == ["Saved scan.png, which begins iVBORw0K."]


def test_a_pin_that_names_nothing_is_refused_when_it_is_saved(admin):
    chat = {
        "kind": "chat",
        "name": "c",
        "mcpServers": [{"server": "s", "pinned": {"t": {"a": {"expr": "variables.no"}}}}],
    }
    refused = admin.put("/api/forms/pins", json={"title": "Pins", "controls": [chat]})
    assert list(errors_of(refused)) == ["controls[0].mcpServers[0].pinned.t.a"]


def test_override_grants_and_selection_each_only_narrow(member, provider, tool_form):
    use = {"tools": ["find_order", "essay", "chart"]}
    grants = {"*": ["admin"], "find_order": ["member"], "chart": ["member"], "refunds": ["member"]}
    chat = member.converse(tool_form(use=use, persist=True, server_settings={"grants": grants}))
    assert [tool["name"] for tool in member.ok("GET", f"{chat.path}/tools")["items"]] == ["find_order", "chart"]

    member.ok("PUT", f"{chat.path}/tools", {"selection": ["find_order", "essay", "refunds"]})
    outside = ["essay", "chart", "refunds"]
    provider.will([*(call(name, {"order": 1}, index) for index, name in enumerate(outside)), DONE])
    assert "running" not in states(chat.ask())
    assert list(provider.offered) == ["find_order"]

    with_a_tool = member.ok("GET", f"{chat.path}/context")["tokens"]
    member.ok("PUT", f"{chat.path}/tools", {"selection": []})
    assert member.ok("GET", f"{chat.path}/context")["tokens"] < with_a_tool
    chat.ask()
    assert ("tools" in provider.body, provider.results) == (False, [])  # some providers refuse such results


def test_a_change_of_selection_affects_the_next_answer(member, provider, tool_form):
    provider.will([gate := threading.Event(), *calls("find_order", number=7)])
    chat = member.converse(tool_form())
    chat.post()
    member.ok("PUT", f"{chat.path}/tools", {"selection": []})
    gate.set()
    chat.ended()
    assert chat.answer["tools"][0]["state"] == "complete"


def test_a_visitor_gets_only_granted_tools(server, admin, provider, desk):
    key = admin.add_server(desk.settings, grants={"find_order": ["visitors"]})
    chat = {
        "kind": "chat",
        "name": "copilot",
        "provider": admin.add_provider(provider),
        "mcpServers": [{"server": key}],
    }
    form = admin.publish(chat, access="public")
    token = server.anonymous().ok("POST", "/api/visitor-tokens", {"workspace": "default", "form": form})["token"]
    server.anonymous(token).converse(form).ask()
    assert list(provider.offered) == ["find_order"]


def test_feedback_is_kept_and_audited(admin, member, chat_form):
    chat = member.converse(chat_form(audit=True))
    chat.ask()
    prompt, answer = chat.snapshot()["messages"]
    feedback = {"rating": "down", "comment": f"Wrong, says {member.user.name}"}
    member.ok("PUT", f"{chat.path}/messages/{answer['id']}/feedback", feedback)
    entry = chat.audit(admin)[-1]
    assert (chat.answer["feedback"], entry["kind"], entry["outcome"]) == (feedback, "feedback", "down")
    assert member.user.name not in entry["text"]
    assert member.put(f"{chat.path}/messages/{prompt['id']}/feedback", json=feedback).status_code == 404
