"""What only some vendors do."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formside.providers.messages import ModelMessage, ModelRequest
from formside.providers.protocols import PROTOCOLS, get_known_quirks
from formside.providers.quirks import Quirk
from formside.providers.think_tags import ThinkTagSplitter
from formside.providers.types import Anthropic, Azure, OpenAICompatible
from formside.tools.interface import Tool
from formside.usage import token_usage
from support.designer import Screen
from support.provider import DONE, Refusal, delta, finish, says
from support.server import errors_of, text_of
from support.vendors import KEY, Call, Reply
from support.vendors.stand_in import Refused, walk

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

NOTE = {"kind": "text", "name": "note"}
SOURCE = {"kind": "text", "document": {"expr": "controls.scan"}}
PROPOSAL = Call("propose_values", {"values": []})


def split(pieces):
    splitter, parts = ThinkTagSplitter(), {"reasoning": "", "text": ""}
    for piece in pieces:
        if splitter.is_done:
            parts["text"] += piece
            continue
        for each in splitter.split(piece):
            parts[each.part] += each.text
    for each in splitter.flush():
        parts[each.part] += each.text
    return parts["reasoning"], parts["text"]


@pytest.mark.parametrize(
    ("written", "reasoning", "text"),
    [
        ("\n<think>a < b</thin</think>\n\nYes <think>no</think>", "a < b</thin", "Yes <think>no</think>"),
        ("<think></think><think>x", "", "<think>x"),
        ("<think>never closed <", "never closed <", ""),
        ("`<think>` is a tag", "", "`<think>` is a tag"),
        (" <thing>", "", " <thing>"),
        ("<thi", "", "<thi"),
    ],
)
@given(cuts=st.sets(st.integers(1, 55)))
def test_only_a_leading_think_tag_is_reasoning_however_it_is_cut(written, reasoning, text, cuts):
    ends = sorted(cuts)
    pieces = [written[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
    assert split(filter(None, pieces)) == (reasoning, text)


def test_a_stored_provider_keeps_its_protocol_and_is_known_by_its_address():
    stored = OpenAICompatible(url="https://api.mistral.ai/v1/")
    assert (stored.protocol, Quirk.RANDOM_SEED in get_known_quirks(stored)) == ("chat", True)
    assert not get_known_quirks(OpenAICompatible(url="https://api.mistral.ai.example.com/v1"))


@pytest.mark.parametrize(
    ("provider", "url"),
    [
        (Azure(url="https://a.example/", deployment="d"), "https://a.example/openai/v1/chat/completions"),
        (Anthropic(url="https://a.example", model="m"), "https://a.example/v1/messages"),
        (Anthropic(url="https://a.example/v1/messages", model="m"), "https://a.example/v1/messages"),
        (
            OpenAICompatible(url="https://a.example/v1/chat/completions?x=1", protocol="responses"),
            "https://a.example/v1/responses?x=1",
        ),
    ],
)
def test_an_address_is_taken_as_people_paste_it(provider, url):
    assert PROTOCOLS[provider.protocol].build_url(provider.choose_url(has_pictures=False)) == url


def test_anthropic_gets_no_blank_text_and_no_choice_at_the_top_of_a_tool(start_vendor):
    tool = Tool("pick", "", "", {"anyOf": [{"required": ["a"]}], "properties": {"a": {"type": "string"}}})
    messages = ModelMessage("system", ""), ModelMessage("assistant", " "), ModelMessage("user", "Hello?")
    body = PROTOCOLS["messages"].build_body(ModelRequest(messages, "m", tools=(tool,)), Quirk.NONE)
    assert start_vendor("anthropic").read(body).turns[-1] == ("user", "Hello?")


@on_one_database
def test_content_may_come_as_a_list_of_parts(member, chat_form, provider):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "plan"}]}
    provider.will([delta(content=[thinking]), delta(content=[{"type": "text", "text": "One"}]), *says(" two")])
    (chat := member.converse(chat_form())).ask()
    assert (chat.answer["reasoning"], chat.answer["text"]) == ("plan", "One two")


@on_one_database
def test_thinking_that_shows_only_in_the_total_uses_up_a_budget(server, provider, member, chat_form, admin):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 5015}
    provider.will([delta(content="Yes"), finish(), {"usage": usage}, DONE])
    (chat := member.converse(form := chat_form(audit=True))).ask()
    assert chat.audit(admin)[-1]["usage"]["outputTokens"] == 5005
    with server.db.reading() as connection:
        assert token_usage.build_report(connection, "default", 1).forms[form].tokens == 5015


@on_one_database
def test_a_model_that_cannot_stop_reasoning_is_sent_to_the_responses_protocol(start_vendor, add_vendor, open_chat):
    vendor = start_vendor("openai-chat")
    vendor.can_stop_reasoning = False
    error = open_chat(add_vendor(vendor), NOTE, fill=["note"]).ask()[-1]["error"]
    assert ("protocol to Responses" in error["detail"], len(vendor.bodies)) == (True, 2)


@on_one_database
def test_reasoning_is_switched_off_once_and_only_with_tools(start_vendor, add_vendor, open_chat):
    key = add_vendor(vendor := start_vendor("openai-chat"))
    for chat in (open_chat(key, NOTE, fill=["note"]), open_chat(key, NOTE, fill=["note"]), open_chat(key)):
        assert text_of(chat.ask()) == "Fine."
    assert [body.get("reasoning_effort") for body in vendor.bodies] == [None, "none", "none", None]
    assert {body["store"] for body in vendor.bodies} == {False}


@on_one_database
def test_an_older_model_is_not_asked_again_for_what_it_lacks(start_vendor, add_vendor, open_chat):
    vendor = start_vendor("openai")
    vendor.is_older_model = True
    chat = open_chat(add_vendor(vendor, maxTokens=5))
    assert [text_of(chat.ask()), text_of(chat.ask()), len(vendor.refusals)] == ["Fine.", "Fine.", 3]


@on_one_database
@pytest.mark.parametrize(("name", "marked"), [("anthropic", ["Be kind.", "Fine."]), ("openai", ["Be kind."])])
def test_the_stable_start_is_marked_for_caching(start_vendor, add_vendor, open_chat, name, marked):
    chat = open_chat(add_vendor(vendor := start_vendor(name)), NOTE, read=["note"], instructions="Be kind.")
    chat.ask(values={"controls": {"note": "a"}})
    chat.ask(values={"controls": {"note": "b"}})
    first, second = vendor.bodies
    marks = {"cache_control", "prompt_cache_breakpoint"}
    assert [each["text"].partition("\n")[0] for each in walk(second) if marks & each.keys()] == marked
    assert first.get("prompt_cache_key") == second.get("prompt_cache_key")


@on_one_database
@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_the_inspector_shows_the_body_of_the_protocol_in_use(start_vendor, add_vendor, admin, name):
    screen = Screen(admin, {"kind": "chat", "name": "copilot", "provider": add_vendor(vendor := start_vendor(name))})
    admin.converse(screen.key, version="draft").ask("What can you help me with?")
    shown = re.search(
        r'<pre id="request-json".*?>(.*?)</pre>', screen.send(selected="copilot", inspector="json"), re.DOTALL
    )
    assert json.loads(html.unescape(shown[1])) == vendor.bodies[0]


@on_one_database
def test_a_chat_with_tools_moves_from_vendor_to_vendor(start_vendor, add_vendor, open_chat, admin):
    key = add_vendor(start_vendor("groq"))
    chat = open_chat(key, NOTE, fill=["note"])
    for turn, name in enumerate(["deepseek", "groq", "openrouter", "anthropic", "openai", "gemini", "mistral"], 1):
        admin.ok("PUT", f"/api/providers/{key}", (vendor := start_vendor(name)).settings)
        vendor.will(Reply(reasoning="Hmm.", calls=(PROPOSAL,)))
        assert (name, text_of(chat.ask()), len(vendor.heard[-1].results)) == (name, "Fine.", turn)


@on_one_database
def test_a_thought_that_anthropic_no_longer_takes_is_left_out_of_that_request(start_vendor, add_vendor, open_chat):
    vendor = start_vendor("anthropic")
    vendor.failures = {"stale": Refused("messages.1.content.0: Invalid `signature` in `thinking` block.")}
    chat = open_chat(add_vendor(vendor), NOTE, fill=["note"])
    step = Reply(reasoning="Hmm.", calls=(PROPOSAL,))
    vendor.will(step, "stale", Reply("Done."), step)
    assert [text_of(chat.ask()), text_of(chat.ask())] == ["Done.", "Fine."]
    assert ["Hmm." in str(body) for body in vendor.bodies] == [False, True, False, False, True]


@on_one_database
@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_an_error_at_the_start_of_a_stream_is_retried(start_vendor, add_vendor, open_chat, name):
    (vendor := start_vendor(name)).will(Reply(ending="error"))
    assert text_of(open_chat(add_vendor(vendor)).ask()) == "Fine."


@on_one_database
def test_openrouter_s_errors_are_told_apart(start_vendor, add_vendor, open_chat):
    chat = open_chat(add_vendor(vendor := start_vendor("openrouter")))
    for failure, code, told in (
        ("upstream", "provider_refused", "Bad image."),
        *((each, "content_filter", "content filter") for each in ("flagged", "guardrail", "policy", "declined")),
        ("region", "provider_refused", "not available in your region"),
        ("plan", "provider_refused", "Your plan allows"),
        ("spent", "provider_busy", "monthly limit"),
        ("no credit", "provider_busy", "Insufficient credits."),
    ):
        vendor.will(failure)
        error = chat.ask()[-1]["error"]
        assert (error["code"], told in error["detail"]) == (code, True)


@on_one_database
def test_the_reasoning_of_each_step_is_a_paragraph(start_vendor, add_vendor, open_chat):
    proposes = Reply(reasoning="Propose it.", calls=(Call("propose_values", {"values": []}),))
    (vendor := start_vendor("anthropic")).will(proposes, Reply("Done.", reasoning="Say so."))
    chat = open_chat(add_vendor(vendor), {"kind": "text", "name": "note"}, fill=["note"])
    chat.ask()
    assert (chat.answer["reasoning"], chat.answer["text"]) == ("Propose it.\n\nSay so.", "Done.")


@on_one_database
@pytest.mark.parametrize(("name", "is_sent"), [("anthropic", False), ("mistral", True)])
def test_only_a_seed_that_is_sent_is_shown_as_sent(start_vendor, add_vendor, open_chat, admin, name, is_sent):
    key, seeded = add_vendor(start_vendor(name)), {"useSeed": True, "seed": 77}
    (chat := open_chat(key, **seeded)).ask()
    audited = admin.get("/audit", params={"reference": chat.opening["reference"]}).text
    inspected = Screen(admin, {"kind": "chat", "name": "copilot", "provider": key} | seeded).send(selected="copilot")
    assert ("Seed 77" in audited, "seed 77" in inspected) == (is_sent, is_sent)


@on_one_database
def test_a_403_that_quotes_the_key_is_not_passed_on(member, chat_form, provider):
    provider.will(Refusal(403, {"message": "The API key sk-ab***yz is suspended."}))
    error = member.converse(chat_form()).ask()[-1]["error"]
    assert (error["code"], "sk-ab" in error["detail"]) == ("provider_key_refused", False)


@on_one_database
@pytest.mark.parametrize(
    ("prompt", "notices"),
    [("word " * 3000, []), ("word " * 9000, ["prompt_cut"]), (("word |" + "-" * 60) * 700, [])],
    ids=["fits", "cut", "table"],
)
def test_a_prompt_that_ollama_cuts_is_noticed(start_vendor, add_vendor, open_chat, prompt, notices):
    chat = open_chat(add_vendor(start_vendor("ollama")), instructions=prompt[:15_000])
    chat.ask(prompt[15_000:] or "Hello?")
    assert [notice["code"] for notice in chat.answer["notices"]] == notices


@pytest.fixture
def fill(member, chat_form, invoice):
    columns = [{"kind": "text", "name": "item"}, {"kind": "number", "name": "amount"}]
    controls = [
        {"kind": "text", "name": "supplier"},
        {"kind": "number", "name": "total"},
        {"kind": "checklist", "name": "tags", "options": ["Office", "Paper"]},
        {"kind": "repeat", "name": "lines", "controls": columns},
    ]
    form = chat_form({"kind": "capture", "name": "scan"}, *controls, source=SOURCE, fill=[c["name"] for c in controls])
    return member.converse(form, values={"controls": {"scan": invoice}})


@on_one_database
def test_flat_json_fills_the_form_and_a_refused_schema_is_tried_again_next_time(fill, provider):
    rows = [{"item": "Copy paper", "amount": 90}]
    flat = {
        "supplier": "Harbour Lane Stationers",
        "total": 999,
        "tags": ["Office", "Paper"],
        "lines": rows,
        "remark": None,
    }
    provider.will(Refusal(400, {"message": "The compiled grammar is too large."}), says(json.dumps(flat)), says("{}"))
    fill.ask("Fill", fill=True)
    proposals = fill.answer["proposals"]
    assert {each["control"]: each["value"] for each in proposals} | {"remark": None} == flat | {"lines": rows[0]}
    assert [each["verified"] for each in proposals[:2]] == [True, False]
    fill.ask("Fill", fill=True)
    assert ["response_format" in request.body for request in provider.requests] == [True, False, True]


@on_one_database
def test_a_fill_that_is_cut_off_says_so(fill, provider):
    provider.will([delta(content='{"total": {"quote": "342.50", "value": 342.5}, "lines": [{"qu'), finish("length")])
    error = fill.ask("Fill", fill=True)[-1]["error"]
    assert (error["code"], "length limit" in error["detail"]) == ("length", True)


@on_one_database
def test_an_entra_token_is_kept_until_it_is_old_or_refused(start_vendor, add_vendor, open_chat):
    chat = open_chat(add_vendor(vendor := start_vendor("azure-chat")))
    assert [text_of(chat.ask()), text_of(chat.ask()), len(vendor.tokens)] == ["Fine.", "Fine.", 1]
    vendor.tokens.clear()
    vendor.token_lifetime = 60
    assert chat.ask()[-1]["error"]["code"] == "provider_key_refused"
    assert [text_of(chat.ask()), text_of(chat.ask()), len(vendor.tokens)] == ["Fine.", "Fine.", 2]


@on_one_database
def test_a_key_does_not_become_a_client_secret(start_vendor, add_vendor, open_chat, admin):
    key = add_vendor(vendor := start_vendor("azure-chat"), tenantId=None, clientId=None)
    admin.ok("PUT", f"/api/providers/{key}", {name: each for name, each in vendor.settings.items() if each != KEY})
    assert "AADSTS7000215" in open_chat(key).ask()[-1]["error"]["detail"]
    assert vendor.tokens == []


@on_one_database
@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"type": "openai", "protocol": "messages"}, "protocol"),
        ({"type": "openai", "preset": "acme"}, "preset"),
        ({"type": "anthropic"}, "model"),
        ({"type": "azure", "protocol": "responses"}, "deployment"),
        ({"type": "azure", "deployment": "d", "url": "https://example.com/openai/deployments/d"}, "url"),
        ({"type": "azure", "tenantId": "contoso"}, "clientId"),
        ({"type": "azure", "tenantId": "../other", "clientId": "app"}, "tenantId"),
    ],
)
def test_settings_that_cannot_work_are_refused(admin, settings, path):
    assert errors_of(admin.put("/api/providers/faulty", json={"url": "https://example.com"} | settings)).keys() == {
        path
    }
