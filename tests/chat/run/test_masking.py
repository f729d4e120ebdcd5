"""Masking before the provider: what a vendor receives, and what the user, the form and the tools get back."""

import json
import re

import pytest
from sqlalchemy import select

from formside.chat.conversations import conversations
from formside.chat.run.tool_executor import MAX_RESULT
from support.designer import Screen
from support.knowledge import add_collection, text_pdf
from support.mcp import OddServer
from support.provider import DONE, Refusal, ScriptedProvider, call, calls, delta, finish, says
from support.server import text_of, unique
from support.vendors import VENDORS, Call, Reply
from support.versions import republish

CARD, OTHER_CARD = "4111 1111 1111 1111", "5500 0000 0000 0004"
PET = {"kind": "text", "name": "pet", "personal": True}


def sent(provider):
    return json.dumps([request.body for request in provider.requests], ensure_ascii=False)


def prompt_of(provider):
    return provider.body["messages"][-1]["content"]


def upload_pdf(client, text):
    return client.ok("POST", "/api/documents", files={"file": ("letter.pdf", text_pdf(text))})["id"]


@pytest.mark.parametrize("name", ["openai", "anthropic", "deepseek"])
def test_nothing_that_is_planted_in_any_source_reaches_the_vendor(server, admin, name):
    planted = {
        "prompt": CARD,
        "later prompt": "+44 20 7946 0958",
        "instructions": "desk@example.org",
        "form value": "Bodri",
        "label": "label@example.org",
        "document": "GB82 WEST 1234 5698 7654 32",
        "case": "203.0.113.77",
        "passage": "536-90-4399",
        "tool result": "zoë@example.org",
        "user": unique("Okafor").rstrip("0123456789"),
    }
    member = server.client("member", f"Margaret {planted['user']}")
    admin.ok("PUT", f"/api/cases/{(case := unique('case'))}", {"title": planted["case"], "readers": ["member"]})
    collection = add_collection(admin, {"cards": {"title": "Cards", "text": f"Lost card of {planted['passage']}."}})
    with VENDORS[name]() as vendor, OddServer() as tools:
        tools.nonsense = {"content": [{"type": "text", "text": json.dumps({"owner": planted["tool result"]})}]}
        admin.ok("PUT", f"/api/providers/{(key := unique('vendor'))}", vendor.settings)
        copilot = {
            "kind": "chat",
            "name": "copilot",
            "provider": key,
            "maskOutgoing": True,
            "persist": True,
            "instructions": f"Help {{{{ user.name }}}}, or refer to {planted['instructions']}.",
            "source": {"kind": "text", "document": {"expr": "controls.letter"}},
            "case": {"value": case},
            "knowledge": {"collection": collection},
            "fill": ["pet"],
            "mcpServers": [{"server": admin.add_server(tools.settings)}],
        }
        form = admin.publish(PET | {"label": planted["label"]}, {"kind": "capture", "name": "letter"}, copilot)
        values = {"pet": planted["form value"], "letter": upload_pdf(member, f"Pay to {planted['document']}")}
        chat = member.converse(form, values={"controls": values})
        vendor.will(
            Reply("Looking for [CARD_1].", "It is [CARD_1].", (Call("search", {"card": "[CARD_1]"}),)),
            Reply("[NAME_1]: [PERSONAL_1], [IBAN_1], [IP_1], [SSN_1], [EMAIL_3]."),
        )
        chat.ask(f"I lost card {CARD}")
        names = ("form value", "document", "case", "passage", "tool result")
        said = f"Looking for {CARD}.\n\n{member.user.name}: {', '.join(map(planted.get, names))}."
        assert (chat.answer["text"], chat.answer["reasoning"]) == (said, f"It is {CARD}.")
        chat.ask(f"Ring {planted['later prompt']} about the lost card")
        vendor.will(Reply('{"pet": null}'))
        chat.ask("Fill", fill=True)
        vendor.shutdown()

    received = json.dumps(vendor.bodies, ensure_ascii=False)
    assert (len(vendor.bodies), vendor.refusals) == (4, [])  # a stand-in refuses reasoning that has been changed
    assert [source for source, value in planted.items() if value in received] == []
    assert not re.search("Margaret|u00eb", received)
    assert "[NAME_1]: [PERSONAL_1], [IBAN_1], [IP_1], [SSN_1], [EMAIL_3]." in json.dumps(vendor.bodies[2])


def test_a_placeholder_is_restored_wherever_the_chunks_split_it(member, provider, chat_form):
    provider.will(says(*"Yes [1], [CARD_1] and \\[CARD\\_2\\] [CAR"))
    chat = member.converse(chat_form(maskOutgoing=True))
    events = chat.ask(f"{CARD} or {OTHER_CARD} or {CARD}?")
    assert prompt_of(provider) == "[CARD_1] or [CARD_2] or [CARD_1]?"
    assert text_of(events) == chat.answer["text"] == f"Yes [1], {CARD} and {OTHER_CARD} [CAR"


def test_a_placeholder_that_the_user_types_or_the_model_invents_stands_for_no_value(member, provider, chat_form):
    provider.will(says("[LITERAL_1] is not [CARD_1], nor [CARD_7]."))
    chat = member.converse(chat_form(maskOutgoing=True))
    chat.ask(f"Is [CARD_1] {CARD}?")
    assert prompt_of(provider) == "Is [LITERAL_1] [CARD_1]?"
    assert chat.answer["text"] == f"[CARD_1] is not {CARD}, nor [CARD_7]."
    assert [(each["code"], each["detail"][-10:]) for each in chat.answer["notices"]] == [
        ("unknown_placeholder", ": [CARD_7]")
    ]


def test_placeholders_outlast_a_restart_and_only_those_that_were_said_are_stored_with_values(own_server, provider):
    admin = own_server.start().client("admin")
    copilot = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "maskOutgoing": True}
    form = admin.publish(PET, copilot | {"instructions": "Refer to desk@example.org."})
    chat = admin.converse(form)
    provider.will(says("Noted: [PHONE_1]."))
    chat.ask(f"Call me on 2125550187 about {CARD} and Bodri", values={"controls": {"pet": "Bodri"}})
    own_server.stop()
    own_server.start()

    chat.ask(f"{OTHER_CARD}, {CARD}, 2125550187, Bodri")
    assert prompt_of(provider) == "[CARD_2], [CARD_1], [PHONE_1], [PERSONAL_1]"
    with own_server.db.reading() as connection:
        stored = connection.scalar(select(conversations.c.placeholders))
    assert (len(stored), [each.value for each in stored if each.value]) == (5, ["2125550187"])

    provider.will(says("[CARD_1]"))  # which this request does not hold
    chat.ask()
    assert chat.answer["text"] == "[CARD_1]"


def test_a_value_is_masked_again_in_an_answer_that_gave_it_an_ending(member, provider, chat_form):
    provider.will(says("[PERSONAL_1]nak"))
    chat = member.converse(chat_form(PET, maskOutgoing=True, persist=True), values={"controls": {"pet": "Bodri"}})
    chat.ask("Bodri?")
    assert chat.answer["text"] == "Bodrinak"
    chat.ask()
    assert provider.body["messages"][2]["content"] == "[PERSONAL_1]nak"


def test_a_long_personal_value_is_masked_although_it_is_cut_short(member, provider, chat_form):
    form = chat_form(PET | {"kind": "longText"}, maskOutgoing=True, read=["pet"])
    member.converse(form).ask(values={"controls": {"pet": "Bodri limps. " * 200}})
    assert ("[PERSONAL_1]" in sent(provider), "limps" in sent(provider)) == (True, False)


def test_a_tool_and_its_approval_get_the_real_values_with_their_types(member, provider, tool_form):
    number = {"kind": "number", "name": "policy", "personal": True}
    form = tool_form(PET, number, read=["pet", "policy"], maskOutgoing=True, server_settings={"approval": "always"})
    chat = member.converse(form, values={"controls": {"pet": (pet := 'Bodri "B\\" Kutya'), "policy": 778899}})
    pieces = [delta(tool_calls=[{"index": 0, "function": {"arguments": each}}]) for each in ("NAL_1]", '"}')]
    provider.will([call("find_order", '{"number": "[PERSONAL_2]", "buyer": "[PERSO'), *pieces, finish(), DONE])
    chat.post()
    use = chat.asked()
    assert use["arguments"] == {"number": 778899, "buyer": pet}
    chat.decide(use, "once")
    chat.ended()
    asked = json.loads(provider.body["messages"][-2]["tool_calls"][0]["function"]["arguments"])
    assert asked == {"number": "[PERSONAL_2]", "buyer": "[PERSONAL_1]"}
    assert provider.results == ["Order [PERSONAL_2] of [PERSONAL_1] has shipped."]


def test_a_long_result_is_not_cut_within_a_value(admin, member, provider, chat_form):
    with OddServer() as tools:
        tools.nonsense = {"content": [{"type": "text", "text": f"{'x' * (MAX_RESULT - 15)} {CARD} and more"}]}
        provider.will(calls("search"))
        member.converse(chat_form(maskOutgoing=True, mcpServers=[{"server": admin.add_server(tools.settings)}])).ask()
    assert ("Cut short" in provider.results[0], "4111" in sent(provider)) == (True, False)


def test_a_tool_is_not_run_with_an_invented_placeholder(member, provider, tool_form):
    provider.will(calls("find_order", number=1, buyer="[NAME_4]"))
    member.converse(tool_form(maskOutgoing=True)).ask()
    assert "stands for nothing" in provider.results[0]


def test_proposals_are_restored_and_verified_and_an_invented_one_is_left_out(member, provider, chat_form):
    texts = [{"kind": "text", "name": name} for name in ("mail", "other")]
    controls = *texts, {"kind": "number", "name": "card"}, {"kind": "capture", "name": "letter"}
    source = {"kind": "text", "document": {"expr": "controls.letter"}}
    form = chat_form(*controls, maskOutgoing=True, fill=["mail", "other", "card"], source=source)
    letter = upload_pdf(member, "Mail ann@example.org, card 378282246310005")
    chat = member.converse(form, values={"controls": {"letter": letter}})
    places = {"mail": "[EMAIL_1]", "other": "[EMAIL_5]", "card": "[CARD_1]"}
    listed = [{"control": name, "quote": each, "value": each} for name, each in places.items()]
    provider.will(says(*json.dumps({each["control"]: each for each in listed})), calls("propose_values", values=listed))
    for fill in (True, False):
        chat.ask(fill=fill)
        proposed = [(each["value"], each["verified"]) for each in chat.answer["proposals"]]
        assert proposed == [("ann@example.org", True), (378282246310005, True)]
    assert "other: refused" in provider.results[0]
    assert '"type": ["number", "string"]' in json.dumps(provider.requests[0].body["response_format"])


def test_a_providers_requirement_binds_an_agent_its_outputs_and_its_fetches(admin, provider):
    settings = {
        "title": unique("Clerk"),
        "llmInstances": [{"id": admin.add_provider(provider, maskOutgoing=True)}],
        "nativeTools": "fetch_webpage",
        "outputs": [{"name": "card", "type": "string"}, {"name": "mail", "type": "string"}],
    }
    agent = admin.ok("POST", "/api/ai-agent", settings)["id"]
    chat = admin.converse(None, None, agent=agent)
    outputs = says('{"card": "[CARD_1]", "mail": "[EMAIL_1]"}')
    provider.will(calls("fetch_webpage", url=f"{provider.url}/[CARD_1]"), says("No."), outputs)
    chat.post(f"Look up {CARD}")
    use = chat.asked()
    assert use["arguments"] == {"url": f"{provider.url}/{CARD}"}
    chat.decide(use, "deny")
    chat.ended()
    assert (chat.answer["outputs"], "4111" in sent(provider)) == ({"card": CARD}, False)


@pytest.mark.parametrize("required_by", ["first", "fallback"])
def test_a_fallback_gets_placeholders_if_either_provider_requires_them(admin, member, provider, chat_form, required_by):
    with ScriptedProvider() as second:
        fallback = admin.add_provider(second, maskOutgoing=required_by == "fallback")
        form = chat_form(provider_settings={"fallback": fallback, "maskOutgoing": required_by == "first"})
        provider.will(Refusal(401))
        second.will(says("[CARD_1]"))
        (chat := member.converse(form)).ask(CARD)
        second.shutdown()
    assert (prompt_of(provider), prompt_of(second)) == ("[CARD_1]" if required_by == "first" else CARD, "[CARD_1]")
    assert chat.answer["text"] == CARD


def test_masking_that_is_switched_on_reaches_an_older_conversation_and_its_reasoning(
    admin, member, provider, tool_form
):
    chat = member.converse(form := tool_form(persist=True))
    provider.will([delta(reasoning_content=f"Try {CARD}"), *calls("find_order", number=1, buyer=CARD)])
    chat.ask(CARD)
    republish(admin, form, copilot={"maskOutgoing": True})
    provider.requests.clear()
    chat.ask()
    assert (sent(provider).count("[CARD_1]"), "4111" in sent(provider)) == (4, False)


def test_a_providers_requirement_is_set_on_its_page_and_binds_a_saved_check(server, admin, provider):
    fields = {"type": "openai", "url": provider.url, "model": "standard", "enabled": "true", "maskOutgoing": "true"}
    admin.post("/admin/new-provider", data=fields | {"key": (key := unique("provider"))})
    check = {"name": "Card", "chat": "copilot", "prompt": CARD, "expect": [{"kind": "contains", "text": CARD}]}
    provider.will(says("[CARD_1]"))
    form = admin.draft({"kind": "chat", "name": "copilot", "provider": key}, checks=[check])
    assert server.command("check", form).returncode == 0
    assert prompt_of(provider) == "[CARD_1]"


def test_the_inspector_shows_the_masked_request_and_the_designer_warns_of_images(admin, provider):
    copilot = {"kind": "chat", "name": "copilot", "instructions": f"Charge {CARD}.", "source": {"kind": "inlineImage"}}
    screen = Screen(admin, copilot | {"provider": admin.add_provider(provider, visionModel="eyes")})
    screen.send(selected="copilot")
    assert ("[CARD_1]" in screen.page, "Images cannot be masked, so" in screen.page) == (False, False)
    screen.type("controls[0].maskOutgoing", "true")
    assert "Charge [CARD_1]." in screen.page
    assert "Charge [CARD_1]." in screen.send(inspector="json").partition('id="request-json"')[2]
    assert screen.publish() == ["Images cannot be masked, so the provider sees all that they show."]
