"""An answer says what was sent for it, and what became of its tool calls."""

from PIL import Image

from support import eventually
from support.provider import DONE, call, calls, finish
from support.server import Conversation, unique


def notices(chat):
    return [notice["code"] for notice in chat.answer["notices"]]


def test_a_call_that_is_stopped_or_times_out_may_have_run(member, provider, tool_form):
    provider.will(calls("stall"), calls("stall"))
    chat = member.converse(tool_form(server_settings={"timeout": 3}))
    chat.post()
    eventually(lambda: [use for use in chat.answer["tools"] if use["state"] == "running"])
    member.post(f"{chat.path}/cancel")
    assert chat.answer["tools"][0]["stopped"] == "duringCall"
    chat.ask()
    assert chat.answer["tools"][0]["stopped"] == "duringCall"

    provider.will(calls("complain"))
    chat.ask()
    assert (chat.answer["tools"][0]["state"], chat.answer["tools"][0].get("stopped")) == ("failed", None)
    provider.will([call("find_order", {"number": 7}), finish("content_filter")])
    chat.ask()
    assert chat.answer["tools"][0]["stopped"] == "beforeCall"


def test_allowing_for_the_conversation_decides_that_tools_other_waiting_calls(admin, member, provider, tool_form):
    wanted = [("refund", {"order": 1}), ("refund", {"order": 2}), ("save", {"name": "a", "content": "b"})]
    provider.will([*(call(*each, index) for index, each in enumerate(wanted)), finish("tool_calls"), DONE])
    chat = member.converse(tool_form(audit=True))
    chat.post()

    def states():
        return [use["state"] for use in chat.answer["tools"]]

    eventually(lambda: states() == ["awaitingApproval"] * 3)
    chat.decide(chat.asked(), "conversation")
    eventually(lambda: states() == ["complete", "complete", "awaitingApproval"])
    assert [entry["outcome"] for entry in chat.audit(admin) if entry["kind"] == "approval"] == ["conversation"] * 2
    chat.decide(chat.asked(), "deny")
    chat.ended()


def test_the_user_is_told_when_only_the_first_page_is_sent(member, chat_form):
    source = {"kind": "image", "document": {"expr": "controls.scan"}}
    form = chat_form({"kind": "capture", "name": "scan"}, source=source, provider_settings={"visionModel": "eyes"})
    chat, page = member.converse(form), Image.new("RGB", (60, 60))
    for more_pages, expected in (([], []), ([page], ["first_page_only"])):
        scan = member.upload(page, "PDF", "scan.pdf", save_all=True, append_images=more_pages)
        chat.ask(values={"controls": {"scan": scan}})
        assert notices(chat) == expected


def test_the_user_is_told_when_no_case_is_sent(member, chat_form):
    case = {"by": "ref", "value": {"expr": "controls.ref"}}
    chat = member.converse(chat_form({"kind": "text", "name": "ref"}, case=case))
    chat.ask()
    assert notices(chat) == ["no_case"]


def test_an_answer_that_cites_nothing_has_no_sources(admin, chat_form, provider):
    admin.ok("PUT", path := f"/api/collections/{(key := unique('policies'))}", {"title": "Policies"})
    admin.ok("PUT", f"{path}/records/trams", {"title": "Trams", "text": "Travel by tram is free."})
    chat = admin.converse(chat_form(knowledge={"collection": key}))
    chat.ask("May I travel by tram?")
    assert "[1] Trams" in provider.body["messages"][-1]["content"]
    assert (chat.answer["sources"], notices(chat)) == ([], [])


def test_an_agent_answers_with_its_second_provider_while_its_first_is_disabled(admin, member, provider):
    keys = [admin.add_provider(provider, model=model) for model in ("first", "second")]
    agent = admin.ok("POST", "/api/ai-agent", {"title": unique("Guide"), "llmInstances": [{"id": k} for k in keys]})
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent["id"]})
    on_a_form = member.converse(admin.publish({"kind": "chat", "name": "copilot", "provider": key}))
    by_default, by_choice = (
        Conversation(member, member.ok("POST", "/api/conversations", {"agent": agent["id"], "provider": chosen}))
        for chosen in (None, keys[0])
    )
    disabled = {"type": "openai", "url": provider.url, "model": "first", "enabled": False}
    admin.ok("PUT", f"/api/providers/{keys[0]}", disabled)
    for chat in (on_a_form, by_default):
        chat.ask()
    assert [request.body["model"] for request in provider.requests] == ["second", "second"]
    assert "Start a new chat with another" in by_choice.post().text
    assert member.ok("GET", f"{by_choice.path}/opening")["provider"] is None
