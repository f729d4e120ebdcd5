"""A provider that fails before its first word is replaced by the one that it names."""

import pytest
from PIL import Image

from support.designer import Screen
from support.provider import Refusal, calls, delta
from support.server import errors_of, text_of, unique

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

DOWN = Refusal(503, headers={"Retry-After": "20"})


@pytest.fixture
def spare(start_vendor, add_vendor):
    vendor = start_vendor("anthropic")
    vendor.key = add_vendor(vendor, title="Spare")
    return vendor


@pytest.fixture
def first(admin, provider, spare):
    return admin.add_provider(provider, fallback=spare.key, visionModel="vision")


def test_the_fallback_answers_in_its_own_protocol_and_the_audit_log_names_it(first, spare, provider, open_chat, admin):
    provider.will(DOWN)
    chat = open_chat(first, model="only-the-first-has-it")
    assert text_of(chat.ask()) == "Fine."
    assert spare.bodies[0]["model"] == "standard"
    assert [notice["code"] for notice in chat.answer["notices"]] == ["fallback"]
    assert [(each["provider"], each.get("outcome"), each.get("error")) for each in chat.audit(admin)] == [
        (first, None, None),
        (first, "retried", "provider_failed"),
        (spare.key, "complete", None),
    ]
    chat.ask()
    assert (chat.audit(admin)[-1]["provider"], len(spare.bodies)) == (first, 1)


def test_a_passing_failure_is_retried_first(first, spare, provider, open_chat):
    provider.will(Refusal(503))
    assert (text_of(open_chat(first).ask()), spare.bodies) == ("Fine.", [])


def test_a_fallback_s_own_fallback_is_not_used(first, spare, provider, open_chat, admin):
    admin.ok("PUT", f"/api/providers/{spare.key}", spare.settings | {"fallback": first})
    provider.will(Refusal(401))
    spare.will("no model")
    chat = open_chat(first)
    assert (chat.ask()[-1]["error"]["code"], len(provider.requests)) == ("provider_not_found", 1)
    assert chat.audit(admin)[-1]["provider"] == spare.key


@pytest.mark.parametrize(
    "scripts",
    [
        [[delta(content="Half")]],
        [calls("propose_values", values=[]), Refusal(404)],
        [Refusal(400, {"code": "content_filter"})],
        [Refusal(400, {"code": "image_content_policy_violation"})],
        [Refusal(400, {"code": "invalid_prompt", "message": "Your prompt was flagged."})],
    ],
    ids=["after a word", "after a tool", "filtered", "against a policy", "flagged"],
)
def test_it_is_not_used_once_the_answer_has_begun_or_to_get_round_a_filter(first, spare, provider, open_chat, scripts):
    provider.will(*scripts)
    chat = open_chat(first, {"kind": "text", "name": "note"}, fill=["note"])
    assert (chat.ask()[-1]["state"], spare.bodies) == ("failed", [])


@pytest.mark.parametrize("is_dynamic", [True, False])
@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_chat_s_allowed_providers_bind_it(first, spare, provider, open_chat, is_dynamic, is_allowed):
    provider.will(Refusal(404))
    chosen = {"expr": f'"{first}"'} if is_dynamic else first
    chat = open_chat(chosen, model="default", allowedProviders=[first, *[spare.key] * is_allowed])
    assert (chat.ask()[-1]["state"], len(spare.bodies)) == (("complete", 1) if is_allowed else ("failed", 0))


@pytest.mark.parametrize("change", [{"enabled": False}, {"contextWindow": 500}, {"visionModel": None}])
def test_one_that_cannot_take_the_request_is_passed_over(
    provider, start_vendor, add_vendor, open_chat, admin, member, change
):
    spare = start_vendor("groq")
    first = admin.add_provider(provider, fallback=add_vendor(spare, **change), visionModel="vision")
    source = {"kind": "image", "document": {"expr": "controls.scan"}}
    values = {"scan": member.upload(Image.new("L", (40, 40)))}
    provider.will(Refusal(404))
    chat = open_chat(first, {"kind": "capture", "name": "scan"}, source=source, values=values)
    assert (chat.ask()[-1]["error"]["code"], spare.bodies) == ("provider_not_found", [])


def test_an_agent_s_provider_falls_back_too(first, spare, provider, admin, open_chat):
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Helper", "enabled": True, "llmInstances": [{"id": first}]})
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent["id"]})
    provider.will(Refusal(404))
    assert (text_of(open_chat(key).ask()), len(spare.bodies)) == ("Fine.", 1)
    assert "fallback" in errors_of(admin.put(f"/api/providers/{spare.key}", json=spare.settings | {"fallback": key}))


def test_a_fallback_must_be_another_provider_which_then_stays(first, spare, admin):
    for key in (spare.key, "nobody"):
        refused = admin.put(f"/api/providers/{spare.key}", json=spare.settings | {"fallback": key})
        assert errors_of(refused).keys() == {"fallback"}
    refused = admin.delete(f"/api/providers/{spare.key}")
    assert (refused.status_code, first in refused.json()["detail"]) == (409, True)


def test_the_list_and_the_inspector_say_whether_it_is_used(first, spare, admin):
    def inspect(**settings):
        chat = {"kind": "chat", "name": "copilot", "provider": first, "fill": ["note"]} | settings
        return Screen(admin, {"kind": "text", "name": "note"}, chat).send(selected="copilot")

    assert "the request goes to “Spare”" in inspect()
    assert f"“{spare.key}” is not used" in inspect(allowedProviders=[first])
    admin.ok("PUT", path := f"/api/providers/{spare.key}", spare.settings | {"title": spare.key, "lacks": ["tools"]})
    assert "cannot take this request" in inspect()
    assert f"Falls back on {spare.key}." in admin.get("/admin/providers").text
    admin.ok("PUT", path, spare.settings | {"enabled": False})
    assert f"Its fallback, {spare.key}, is disabled." in admin.get("/admin/providers").text


def test_the_audit_log_says_that_the_first_provider_got_unmasked_what_the_fallback_got_masked(
    first, spare, provider, open_chat, admin
):
    admin.ok("PUT", f"/api/providers/{spare.key}", spare.settings | {"maskOutgoing": True})
    for is_masked, chip in ((False, f"First sent to {first}, unmasked<"), (True, f"First sent to {first}<")):
        provider.will(Refusal(404))
        (chat := open_chat(first, maskOutgoing=is_masked)).ask()
        assert chip in admin.get("/audit", params={"reference": chat.opening["reference"]}).text
