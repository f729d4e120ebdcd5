"""The same chats against every protocol and preset.

With its preset, a vendor must refuse nothing. Without one, Formside must learn its quirks from what it refuses.
"""

import base64
import io
import json
import secrets
import threading

import pytest
from PIL import Image

from formside.providers.presets import PRESETS
from support import eventually
from support.server import text_of
from support.vendors import KEY, VENDORS, Call, Reply
from support.vendors.stand_in import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, REASONING_TOKENS

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

UNNAMED = ["openai without preset", "openai-chat without preset", "mistral without preset", "deepseek without preset"]
HIDE_REASONING = ("openai-chat", "azure-chat", "gemini")


@pytest.fixture(params=[*VENDORS, *UNNAMED, "gemini without preset"])
def vendor(request, start_vendor, add_vendor):
    name, _, unnamed = request.param.partition(" ")
    running = start_vendor(name)
    running.name = name
    running.key = add_vendor(running, maxTokens=500, **{"preset": None} if unnamed else {})
    yield running
    if not (unnamed or name.endswith("-chat")):  # what OpenAI's chat models refuse differs from one to the next
        assert running.refusals == []


def notices_of(chat):
    return [notice["code"] for notice in chat.answer["notices"]]


def test_every_preset_has_a_stand_in_on_its_protocol(server):
    routes = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
    assert {name: VENDORS[name].route for name in PRESETS} == {
        name: routes[preset.protocol] for name, preset in PRESETS.items()
    }


def test_a_chat_streams_remembers_and_is_counted(vendor, open_chat, admin):
    chat = open_chat(vendor.key, instructions="Be kind.", responseFormat="none", useSeed=True, seed=7)
    vendor.will(Reply("It is <think>noon</think>.", reasoning="Look at the clock <now>."))
    assert text_of(chat.ask("The time?")) == "It is <think>noon</think>."
    assert chat.answer["reasoning"] == ("" if vendor.name in HIDE_REASONING else "Look at the clock <now>.")
    assert (vendor.heard[-1].seed, notices_of(chat)) == ((7, []) if vendor.takes_seed else (None, ["seed_ignored"]))

    response = chat.audit(admin)[-1]
    assert (response["provider"], response["model"], response["outcome"]) == (vendor.key, "real-model", "complete")
    assert response["usage"] == {
        "inputTokens": 4096 if vendor.name == "ollama" else INPUT_TOKENS,
        "outputTokens": OUTPUT_TOKENS,
        "cachedTokens": CACHED_TOKENS,
        "reasoningTokens": REASONING_TOKENS,
        "estimated": False,
    }

    refused = len(vendor.refusals)
    chat.ask("And now?")
    (role, instructions), *turns = vendor.heard[-1].turns
    assert (role, instructions.startswith("Be kind.")) == ("system", True)
    assert turns == [("user", "The time?"), ("assistant", "It is <think>noon</think>."), ("user", "And now?")]
    assert "clock" not in str(vendor.bodies[-1])
    assert len(vendor.refusals) == refused


def test_an_image_arrives(vendor, open_chat, member):
    scan = member.upload(Image.new("RGB", (40, 30), "red"))
    source = {"kind": "image", "document": {"expr": "controls.scan"}}
    chat = open_chat(vendor.key, {"kind": "capture", "name": "scan"}, source=source, values={"scan": scan})
    assert text_of(chat.ask("What is this?")) == "Fine."
    [image] = vendor.heard[-1].images
    assert Image.open(io.BytesIO(base64.b64decode(image))).size == (40, 30)
    assert vendor.bodies[-1]["model"] == ("standard" if vendor.name in ("anthropic", "azure-chat") else "vision")


def test_parallel_tools_run_with_approval_and_their_reasoning_goes_back(vendor, open_chat, admin, desk):
    order = secrets.randbelow(10**9)
    calls = Call("find_order", {"number": 7}), Call("refund", {"order": order})
    vendor.will(
        Reply("One moment.", "Find it, then refund it.", calls),
        Reply(reasoning="Check.", calls=(Call("refunds", {"order": order}),)),
        Reply("Refunded."),
    )
    chat = open_chat(vendor.key, mcpServers=[{"server": admin.add_server(desk.settings)}])
    chat.post("Refund it")
    chat.decide(chat.asked(), "once")
    assert chat.ended()["state"] == "complete"
    assert chat.answer["text"] == "One moment.\n\nRefunded."
    assert [use["state"] for use in chat.answer["tools"]] == ["complete"] * 3
    results = vendor.heard[-1].results
    assert ([name for name, _result in results], results[-1][1]) == (["find_order", "refund", "refunds"], "1")
    if vendor.name not in (*HIDE_REASONING, "mistral", "vllm"):
        assert "Find it, then refund it." in json.dumps(vendor.bodies[-1])

    assert text_of(chat.ask("Thanks")) == "Fine."
    assert vendor.heard[-1].results == results


@pytest.mark.parametrize("more", [0, 57])
def test_a_form_is_filled(vendor, open_chat, invoice, more):
    columns = [{"kind": "text", "name": "item"}, {"kind": "number", "name": "amount"}]
    controls = [
        {"kind": "number", "name": "total"},
        {"kind": "date", "name": "issued"},
        {"kind": "dropdown", "name": "part", "options": ['12" pipe', "Valve"]},
        {"kind": "repeat", "name": "lines", "controls": columns},
        *({"kind": "text", "name": f"note{number}"} for number in range(more)),
    ]
    chat = open_chat(
        vendor.key,
        {"kind": "capture", "name": "scan"},
        *controls,
        source={"kind": "text", "document": {"expr": "controls.scan"}},
        fill=[control["name"] for control in controls],
        values={"scan": invoice},
    )
    row = {"quote": "Copy paper 20 4.50 90.00", "value": {"item": "Copy paper", "amount": 90}}
    found = {"total": {"quote": "342.50", "value": 342.5}, "part": {"quote": "", "value": '12" pipe'}, "lines": [row]}
    vendor.will(Reply(json.dumps(found), "Read it."))
    assert chat.ask("Fill", fill=True)[-1]["state"] == "complete"
    assert [(each["control"], each["verified"]) for each in chat.answer["proposals"]] == [
        ("total", True),
        ("part", False),
        ("lines", True),
        ("issued", True),  # the finder's
    ]
    heard = vendor.heard[-1]
    if vendor.takes_schema and not (more and vendor.name == "anthropic"):
        assert list(heard.schema["properties"]) == [control["name"] for control in controls]
    else:
        assert heard.schema is None
        assert '"total": {"quote": string, "value": number} or null' in heard.turns[-1][1]


def test_cancelling_hangs_up(vendor, open_chat):
    vendor.will(Reply("Half", ending=threading.Event()))
    (chat := open_chat(vendor.key)).post()
    eventually(lambda: chat.answer["text"])
    chat.client.ok("POST", f"{chat.path}/cancel")
    assert (chat.ended()["state"], chat.answer["text"], vendor.hung_up.wait(30)) == ("cancelled", "Half", True)


def test_each_failure_is_named(vendor, open_chat, admin):
    chat = open_chat(vendor.key, persist=False)
    for script, code in (
        ("bad key", "provider_key_refused"),
        ("no model", "provider_not_found"),
        ("too long", "context_too_long"),
        (Reply("Half", ending="error"), "provider_failed"),
        (Reply("Half", ending="cut"), "provider_cut_off"),
    ):
        vendor.will(script)
        end = chat.ask()[-1]
        assert (end["state"], end["error"]["code"], KEY in str(end)) == ("failed", code, False)
        assert chat.answer["text"] == ("" if isinstance(script, str) else "Half")

    for ending, notice in (("length", "length"), ("filter", "content_filter")):
        vendor.will(Reply("Half", ending=ending))
        assert (text_of(chat.ask()), notices_of(chat)) == ("Half", [notice])

    vendor.will("busy")
    assert text_of(chat.ask()) == "Fine."
    assert [(each["outcome"], each.get("error")) for each in chat.audit(admin)[-2:]] == [
        ("retried", "provider_busy"),
        ("complete", None),
    ]
