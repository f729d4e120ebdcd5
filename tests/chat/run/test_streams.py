"""What providers really send, and what becomes of it."""

import json
import socket
import threading
import time

import pytest

from formside.providers.protocols.event_stream import MAX_EVENT
from support.provider import DONE, Refusal, delta, finish, says
from support.server import text_of

KEY = "sk-very-secret-key-123"


@pytest.fixture
def chat(member, chat_form):
    return member.converse(chat_form(audit=True, persist=True, provider_settings={"apiKey": KEY}))


def test_an_answer_streams_and_is_stored(chat, provider):
    provider.will(says("One", " two", " three"))
    events = chat.ask("Count")
    assert text_of(events) == chat.answer["text"] == "One two three"
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert all(event["baseSequence"] == event["sequence"] - 1 for event in events)
    assert (events[-1]["type"], events[-1]["state"]) == ("run", "complete")
    assert provider.body["messages"][-1] == {"role": "user", "content": "Count"}


def test_only_the_stored_key_is_sent(chat, provider):
    chat.ask()
    headers = provider.requests[0].headers
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "from-environment" not in str(headers)


def test_a_provider_without_a_key_gets_no_authorization(member, chat_form, provider):
    member.converse(chat_form()).ask()
    assert "Authorization" not in provider.requests[0].headers


def test_azure_is_called_at_its_deployment_url_with_no_model(admin, member, provider):
    path = "/openai/deployments/big/chat/completions?api-version=2024-10-21"
    admin.ok(
        "PUT", "/api/providers/azure", {"type": "azure", "url": provider.url.removesuffix("/v1") + path, "apiKey": KEY}
    )
    member.converse(admin.publish({"kind": "chat", "name": "copilot", "provider": "azure", "model": "ignored"})).ask()
    [request] = provider.requests
    assert (request.path, request.headers["api-key"], request.headers["Authorization"]) == (path, KEY, None)
    assert "model" not in request.body


def test_chunks_without_choices_or_deltas_are_passed_over(chat, provider, admin):
    empty = [{"choices": [], "model": ""}, {"model": "", "choices": [{"index": 0}]}, ": PROCESSING\n\n"]
    provider.will([*empty, delta(content="Yes"), finish() | {"model": "a-later-name"}])
    assert text_of(chat.ask()) == "Yes"
    assert chat.audit(admin)[-1]["model"] == "real-model-1"


def test_awkward_characters_arrive_as_storable_text(chat, provider):
    raw = "data: " + json.dumps(delta(content="a\u2028b😀"), ensure_ascii=False) + "\r\n\r\n"
    provider.will([raw, *says("\0 \ud83d \\u0000")])
    assert text_of(chat.ask("nul \0")) == "a\u2028b😀\ufffd \ufffd \\u0000"
    assert chat.snapshot()["properties"]["prompt"] == "nul \ufffd"


def test_events_are_read_however_their_lines_end_and_wherever_they_are_cut(chat, provider):
    one, two, three = (json.dumps(delta(content=text)) for text in ("One", " two", " three"))
    first_line, second_line = one.split(" ", 1)
    pieces = [f"event: a\r\ndata: {first_line}\r", f"\ndata:{second_line}\r\n\r", f"\n: a comment\rdata: {two}\r\rda"]
    pieces += [f"ta: {three}\n", f"\n{DONE}data: nothing is read after the end\n\n"]
    provider.will([each for piece in pieces for each in (piece, 0.02)])
    assert (text_of(events := chat.ask()), events[-1]["state"]) == ("One two three", "complete")


@pytest.mark.parametrize("fault", ["data: {nonsense\n\n", 'data: {"error": {"message": "busy"}}\n\n'])
def test_text_that_arrives_together_with_a_fault_is_kept(chat, provider, fault):
    provider.will(["".join(f"data: {json.dumps(delta(content=text))}\n\n" for text in ("So", " far")) + fault])
    assert (text_of(events := chat.ask()), events[-1]["state"]) == ("So far", "failed")


def test_an_event_that_never_ends_fails_the_run(chat, provider):
    provider.will(["data: " + "x" * MAX_EVENT, threading.Event()])
    assert chat.ask()[-1]["error"]["code"] == "provider_protocol"


def test_reasoning_is_kept_apart(chat, provider):
    provider.will([delta(reasoning_content="Hm"), delta(reasoning="m"), *says("Yes")])
    chat.ask()
    assert (chat.answer["reasoning"], chat.answer["text"]) == ("Hmm", "Yes")


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_an_answer_that_is_cut_short_says_so(chat, provider, admin, reason):
    provider.will([delta(content="Part"), finish(reason), DONE])
    assert [event["code"] for event in chat.ask() if event["type"] == "notice"] == [reason]
    assert [notice["code"] for notice in chat.answer["notices"]] == [reason]
    assert chat.audit(admin)[-1]["outcome"] == reason


def test_a_filtered_prompt_is_not_retried(chat, provider, admin):
    provider.will(Refusal(400, {"code": "content_filter", "message": "no"}))
    assert chat.ask()[-1]["error"]["code"] == chat.audit(admin)[-1]["outcome"] == "content_filter"
    assert len(provider.requests) == 1


def test_an_error_in_the_stream_fails_the_run_and_keeps_its_text(chat, provider, admin):
    provider.will([delta(content="So far"), {"choices": [], "error": {"code": 502, "message": "busy"}}])
    end = chat.ask()[-1]
    assert end["state"] == "failed"
    assert "busy" in end["error"]["detail"]
    assert (chat.answer["text"], chat.answer["state"]) == ("So far", "failed")
    assert [(entry["kind"], entry.get("outcome")) for entry in chat.audit(admin)] == [
        ("prompt", None),
        ("response", "failed"),
    ]
    chat.ask()
    assert "So far" not in str(provider.body)


def test_an_endless_answer_is_cut_short(chat, provider):
    provider.will([*[delta(content="x" * 500_000)] * 5, threading.Event()])
    assert chat.ask()[-1]["state"] == "complete"
    assert ([notice["code"] for notice in chat.answer["notices"]], provider.hung_up.wait(30)) == (["length"], True)


@pytest.mark.parametrize(("ending", "state"), [([], "failed"), ([finish()], "complete"), ([DONE], "complete")])
def test_a_stream_is_whole_with_a_finish_reason_or_done(chat, provider, ending, state):
    provider.will([delta(content="Text"), *ending])
    assert chat.ask()[-1]["state"] == state


def test_the_last_usage_counts(chat, provider, admin):
    usages = [{"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": count}} for count in (1, 4)]
    provider.will([delta(content="Text"), usages[0], finish(), usages[1], DONE])
    chat.ask()
    assert chat.audit(admin)[-1]["usage"] == {"inputTokens": 9, "outputTokens": 4, "estimated": False}


def test_missing_usage_is_estimated_and_marked(chat, provider, admin):
    provider.will(says("x" * 400))
    chat.ask()
    usage = chat.audit(admin)[-1]["usage"]
    assert (usage["outputTokens"], usage["estimated"]) == (100, True)


def test_no_limit_is_sent_unless_one_is_set(chat, provider):
    chat.ask()
    assert not {"max_tokens", "max_completion_tokens", "seed"} & provider.body.keys()


def test_refused_parameters_are_adapted_once_and_remembered(member, chat_form, provider):
    chat = member.converse(chat_form(provider_settings={"maxTokens": 50}))
    provider.will(
        Refusal(400, {"code": "unsupported_parameter", "param": "max_tokens", "message": "Use max_completion_tokens."}),
        Refusal(400, {"message": "Unrecognized request argument supplied: stream_options"}),
    )
    assert chat.ask()[-1]["state"] == chat.ask()[-1]["state"] == "complete"
    assert len(provider.requests) == 4
    assert provider.body["max_completion_tokens"] == 50
    assert not {"max_tokens", "stream_options"} & provider.body.keys()


def test_a_server_that_refuses_both_limits_is_not_asked_for_ever(member, chat_form, provider):
    provider.will(*[Refusal(400, {"message": "Unsupported: max_tokens, max_completion_tokens"})] * 9)
    assert member.converse(chat_form(provider_settings={"maxTokens": 50})).ask()[-1]["state"] == "failed"
    assert len(provider.requests) == 2


def test_a_limit_that_is_only_too_large_is_not_adapted(member, chat_form, provider):
    provider.will(Refusal(400, {"param": "max_tokens", "message": "max_tokens is too large"}))
    error = member.converse(chat_form(provider_settings={"maxTokens": 50})).ask()[-1]["error"]
    assert ("too large" in error["detail"], len(provider.requests)) == (True, 1)


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_busy_provider_is_asked_again_where_the_audit_sees_it(chat, provider, admin):
    provider.will(Refusal(429, "slow down", {"Retry-After": "0.8"}), says("Now"))
    began = time.monotonic()
    assert text_of(chat.ask()) == "Now"
    assert time.monotonic() - began > 0.8
    assert [entry.get("outcome") for entry in chat.audit(admin)] == [None, "retried", "complete"]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_retries_end(chat, provider):
    provider.will(Refusal(408), Refusal(409), *[Refusal(503)] * 3)
    assert chat.ask()[-1]["error"]["code"] == "provider_failed"
    assert len(provider.requests) == 3


def test_a_long_retry_after_fails_at_once(chat, provider):
    provider.will(Refusal(429, headers={"Retry-After": "3600"}))
    assert chat.ask()[-1]["error"]["code"] == "provider_busy"
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("status", "code"), [(401, "provider_key_refused"), (400, "provider_refused"), (404, "provider_not_found")]
)
def test_a_key_that_the_provider_quotes_shows_nowhere(chat, provider, admin, server, status, code):
    provider.will(Refusal(status, {"message": f"Incorrect API key: {KEY}"}))
    events = chat.ask("Keep me")
    assert events[-1]["error"]["code"] == code
    assert chat.snapshot()["messages"][0]["text"] == "Keep me"
    assert KEY not in f"{events} {chat.snapshot()} {chat.audit(admin)} {server.output}"


def test_a_redirect_is_not_followed(chat, provider):
    provider.will(Refusal(307, headers={"Location": provider.url + "/elsewhere"}))
    assert chat.ask()[-1]["state"] == "failed"
    assert len(provider.requests) == 1


@pytest.mark.parametrize("script", [Refusal(200, "plain JSON"), ["data: <html>\n\n"]])
def test_nonsense_fails_the_run(chat, provider, script):
    provider.will(script)
    assert chat.ask()[-1]["error"]["code"] == "provider_protocol"


def test_a_provider_that_is_down_is_named_as_the_cause(member, chat_form):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        form = chat_form(provider_settings={"url": f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"})
        assert member.converse(form).ask()[-1]["error"]["code"] == "provider_unreachable"


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_a_silent_provider_times_out(own_server, provider):
    own_server.environment["FORMSIDE_PROVIDER_TIMEOUT"] = "1"
    admin = own_server.start().client("admin")
    provider.will([threading.Event()])
    chat = admin.converse(admin.publish({"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}))
    assert chat.ask()[-1]["error"]["code"] == "provider_timeout"


def test_a_connection_that_breaks_after_the_finish_reason_has_lost_nothing(chat, provider):
    provider.headers = {"Content-Length": "99999"}
    provider.will([delta(content="Whole"), finish()], [delta(content="Part")])
    assert [chat.ask()[-1]["state"] for _ in range(2)] == ["complete", "failed"]


def test_the_finish_reason_error_fails_the_run(chat, provider):
    provider.will([delta(content="Part"), finish("error"), DONE])
    assert chat.ask()[-1]["state"] == "failed"
