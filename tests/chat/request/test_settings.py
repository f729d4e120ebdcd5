"""How a control's settings become the request."""

import pytest

from support.provider import Refusal, says
from support.server import errors_of, unique

TONE = {"name": "tone", "type": "string", "default": "brief", "writable": True}
CUSTOMER = {"name": "customer", "type": "string", "default": "John Doe"}


def roles_and_texts(provider):
    return [(message["role"], message["content"]) for message in provider.body["messages"][1:]]


def test_the_defaults(server, chat_form, provider):
    name = unique("Ada ")
    chat = server.client("member", name).converse(chat_form())
    assert chat.opening["header"] == "Generative AI Chat"
    assert chat.opening["welcome"] == f"Hello {name}, how can I help you today?"
    assert (chat.opening["audited"], chat.opening["reference"]) == (False, None)
    chat.ask("First")
    chat.ask("Second")
    assert roles_and_texts(provider) == [("user", "Second")]
    assert (provider.body["model"], "Markdown" in provider.system) == ("standard", True)


def test_texts_mix_with_controls_variables_and_globals(admin, member, chat_form, provider):
    firm = unique("firm-")
    admin.ok("PUT", f"/api/globals/{firm}", {"type": "string", "value": "Harbour"})
    form = chat_form(
        {"kind": "number", "name": "net", "required": True},
        {"kind": "number", "name": "gross", "value": {"expr": "controls.net * 1.2"}},
        variables=[TONE, CUSTOMER],
        instructions=f'Help {{{{ globals["{firm}"] }}}} with {{{{ controls.gross }}}}.',
        responseProfile="Be {{ variables.tone }}.",
        header="Ask {{ variables.customer }}",
        welcome="Good day! {{ variables.customer }}",
        inputHelp={"expr": "upper(variables.tone)"},
        responseFormat="none",
    )
    chat = member.converse(form)
    assert (chat.opening["welcome"], chat.opening["inputHelp"]) == ("Good day! John Doe", "BRIEF")
    assert chat.opening["header"] == "Ask John Doe"
    chat.ask(values={"controls": {"net": 0.1, "gross": 999}, "variables": {"tone": "formal"}})
    assert provider.system == "Help Harbour with 0.12.\n\nBe formal.\n\nAnswer in plain text, with no formatting."


def test_fixed_settings_follow_their_provider_and_keep_nothing_of_an_earlier_message(admin, member, provider):
    key = admin.add_provider(provider)
    chat = {"kind": "chat", "name": "copilot", "provider": key, "read": ["town"], "maskOutgoing": True}
    form = admin.publish({"kind": "text", "name": "pet", "personal": True}, {"kind": "text", "name": "town"}, chat)
    member.converse(form).ask("Is Rex well?", values={"controls": {"pet": "Rex", "town": "Leeds"}})
    assert ("Rex" in str(provider.body), "Leeds" in str(provider.body)) == (False, True)
    member.converse(form).ask("Is Rex well?", values={"controls": {"town": "York"}})
    assert ("Rex" in str(provider.body), "Leeds" in str(provider.body)) == (True, False)
    admin.ok("PUT", f"/api/providers/{key}", {"type": "openai", "url": provider.url, "model": "better"})
    member.converse(form).ask()
    assert provider.body["model"] == "better"


def test_a_value_is_never_evaluated(member, chat_form, provider):
    form = chat_form(variables=[TONE, CUSTOMER], instructions="{{ variables.tone }}")
    member.converse(form).ask(values={"variables": {"tone": "{{ variables.customer }}"}})
    assert provider.system.startswith("{{ variables.customer }}")


def test_a_message_without_values_uses_those_of_the_start(member, chat_form, provider):
    form = chat_form(variables=[TONE], instructions="{{ variables.tone }}")
    member.converse(form, values={"variables": {"tone": "grand"}}).ask()
    assert provider.system.startswith("grand")


def test_only_what_the_browser_may_set_is_taken(member, chat_form, provider):
    chat = member.converse(chat_form({"kind": "number", "name": "net"}, variables=[CUSTOMER]))
    values = {"variables": {"customer": "Eve", "other": 1}, "controls": {"net": "7", "stranger": 1}}
    paths = {"variables.customer", "variables.other", "controls.net", "controls.stranger"}
    assert errors_of(chat.post(values=values)).keys() == paths
    assert (provider.requests, chat.snapshot()["messages"]) == ([], [])


def test_seed_zero_is_sent(member, chat_form, provider):
    member.converse(chat_form(useSeed=True)).ask()
    assert provider.body["seed"] == 0


def test_a_dynamic_seed_is_checked_for_each_message(member, chat_form, provider):
    form = chat_form({"kind": "number", "name": "n"}, useSeed={"expr": "controls.n != 5"}, seed={"expr": "controls.n"})
    chat = member.converse(form)
    chat.ask(values={"controls": {"n": 32767}})
    assert provider.body["seed"] == 32767
    chat.ask(values={"controls": {"n": 5}})
    assert "seed" not in provider.body
    for seed in (32768, -1, 1.5):
        assert "32,767" in errors_of(chat.post(values={"controls": {"n": seed}}))["controls.copilot.seed"]


def test_a_model_is_sent_as_entered(member, chat_form, provider):
    member.converse(chat_form(model="No Such/Model:1")).ask()
    assert provider.body["model"] == "No Such/Model:1"


def test_a_dynamic_provider_and_model_keep_to_their_lists(admin, member, provider):
    allowed, other = admin.add_provider(provider), admin.add_provider(provider)
    settings = {"provider": {"expr": "controls.who"}, "allowedProviders": [allowed]}
    settings |= {"model": {"expr": "controls.what"}, "allowedModels": ["small"]}
    boxes = [{"kind": "text", "name": name} for name in ("who", "what")]
    chat = member.converse(admin.publish(*boxes, {"kind": "chat", "name": "copilot", **settings}))
    assert "controls.copilot.provider" in errors_of(chat.post(values={"controls": {"who": other}}))
    assert "controls.copilot.model" in errors_of(chat.post(values={"controls": {"who": allowed, "what": "dear"}}))
    chat.ask(values={"controls": {"who": allowed, "what": "small"}})
    chat.ask(values={"controls": {"who": allowed}})
    assert [request.body["model"] for request in provider.requests] == ["small", "standard"]


def test_a_provider_without_a_model_setting_ignores_it(admin, provider):
    admin.ok("PUT", f"/api/providers/{(key := unique('azure'))}", {"type": "azure", "url": provider.url})
    admin.converse(admin.publish({"kind": "chat", "name": "copilot", "provider": key, "model": "mine"})).ask()
    assert "mine" not in str(provider.body)


def test_a_disabled_provider_refuses_before_a_run(member, chat_form):
    chat = member.converse(chat_form(provider_settings={"enabled": False}))
    assert "disabled" in errors_of(chat.post())["controls.copilot.provider"]


def test_a_hidden_chat_does_not_answer(member, chat_form):
    assert "controls.copilot.visible" in errors_of(member.converse(chat_form(visible=False)).post())


def test_the_built_in_provider_never_opens_a_file_that_a_designer_names(admin, member):
    chat = member.converse(admin.publish({"kind": "chat", "name": "copilot", "model": "/srv/other.gguf"}))
    assert chat.ask()[-1]["error"]["code"] == "provider_not_found"


def test_earlier_turns_are_sent_when_the_chat_persists(member, chat_form, provider):
    chat = member.converse(chat_form(persist=True))
    provider.will(says("A1"), Refusal(400))
    for prompt in ("Q1", "Failed", "Q2"):
        chat.ask(prompt)
    assert roles_and_texts(provider) == [("user", "Q1"), ("assistant", "A1"), ("user", "Q2")]


def test_the_oldest_whole_turns_are_dropped_and_the_chat_says_so(member, chat_form, provider):
    chat = member.converse(chat_form(persist=True, provider_settings={"contextWindow": 400}))
    for letter in "abc":
        events = chat.ask(letter * 400)
    assert [text[0] for _role, text in roles_and_texts(provider)] == ["b", "F", "c"]
    assert [event["code"] for event in events if event["type"] == "notice"] == ["history_dropped"]


def test_a_provider_that_counts_more_tokens_gets_one_shorter_request(member, chat_form, provider):
    chat = member.converse(chat_form(persist=True))
    chat.ask("Q1")
    chat.ask("Q2")
    provider.will(*[Refusal(400, {"code": "context_length_exceeded"})] * 3)
    assert chat.ask("Q3")[-1]["error"]["code"] == "context_too_long"
    assert [len(request.body["messages"]) for request in provider.requests[2:]] == [6, 4]


@pytest.mark.parametrize(
    ("instructions", "prompt", "part"),
    [("x" * 9000, "Hi", "Instructions"), ("Hi", "x" * 9000, "Prompt")],
    ids=["instructions", "prompt"],
)
def test_a_request_that_cannot_fit_names_its_largest_part(member, chat_form, instructions, prompt, part):
    chat = member.converse(chat_form(instructions=instructions, provider_settings={"contextWindow": 1000}))
    assert part in chat.post(prompt).json()["detail"]


@pytest.mark.parametrize(
    ("settings", "response", "conversation"),
    [
        ({}, "<p><strong>B</strong> &lt;i&gt;</p>", "<p><strong>B</strong> &lt;i&gt;</p>"),
        ({"responseFormat": "none", "persist": True}, "**B** <i>", "Q1\n\nA\n\n<Q2>\n\n**B** <i>"),
    ],
)
def test_the_properties_follow_the_format(member, chat_form, provider, settings, response, conversation):
    chat = member.converse(chat_form(**settings))
    provider.will(says("A"), says("**B** <i>"))
    chat.ask("Q1")
    chat.ask("<Q2>")
    assert chat.snapshot()["properties"] == {"prompt": "<Q2>", "response": response, "conversation": conversation}


def test_another_chat_is_read_as_plain_text_and_only_by_its_user(admin, member, provider):
    key = admin.add_provider(provider)
    form = admin.publish(
        {"kind": "chat", "name": "first", "provider": key},
        {"kind": "chat", "name": "copilot", "provider": key, "instructions": "Check: {{ controls.first.response }}"},
    )
    first = member.converse(form, "first")
    provider.will(says("It is **blue**."))
    first.ask()
    values = {"conversations": {"first": first.opening["id"]}}
    member.converse(form).ask(values=values)
    assert provider.system.startswith("Check: It is blue.")
    assert admin.converse(form).post(values=values).status_code == 404
