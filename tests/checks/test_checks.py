import json

import pytest
from msgspec import structs

from formside import serialization
from formside.chat.proposals.proposal import Proposal
from formside.checks.assertions import evaluate_check
from formside.checks.outcomes import CheckOutcome
from formside.db import now
from formside.forms.design import edits
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import Check
from support import eventually, pages
from support.designer import Screen
from support.provider import calls, says
from support.server import errors_of, unique

CONTROLS = [{"kind": "capture", "name": "scan"}, {"kind": "number", "name": "total"}]
CHAT = {"kind": "chat", "name": "copilot", "fill": ["total"], "persist": True}
CHAT["source"] = {"kind": "text", "document": {"expr": "controls.scan"}}

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def check(name, *expect, **more):
    return {"name": name, "chat": "copilot", "prompt": "What is due?", "expect": expect} | more


def upload(client):
    return client.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]


@pytest.mark.parametrize(
    ("expectation", "is_met"),
    [
        ({"kind": "contains", "text": "TOTAL is"}, True),
        ({"kind": "contains", "text": "net"}, False),
        ({"kind": "contains"}, False),
        ({"kind": "lacks", "text": "net"}, True),
        ({"kind": "lacks", "text": "total"}, False),
        ({"kind": "matches", "text": r"\d+\.\d\d$"}, True),
        ({"kind": "matches", "text": r"^\d"}, False),
        ({"kind": "calls", "text": "find_order"}, True),
        ({"kind": "calls", "text": "find"}, False),
        ({"kind": "avoids", "text": "pay"}, True),
        ({"kind": "avoids", "text": "find_order"}, False),
        ({"kind": "proposes", "control": "lines"}, True),
        ({"kind": "proposes", "control": "lines", "value": {"item": "Lamp"}}, True),
        ({"kind": "proposes", "control": "lines", "value": {"item": "Lamp", "amount": 9}}, False),
        ({"kind": "proposes", "control": "total"}, False),
        ({"kind": "tokens", "limit": 120}, True),
        ({"kind": "tokens", "limit": 119}, False),
    ],
)
def test_each_kind_of_expectation(expectation, is_met):
    row = Proposal(control="lines", value={"item": "Lamp", "amount": 96}, quote="", verified=True, label="", shown="")
    answer = "The total\n is 342.50"
    outcome = CheckOutcome(draft="", time=now(), answer=answer, tools=("find_order",), proposals=(row,), tokens=120)
    assert evaluate_check(serialization.parse(check("One", expectation), Check), outcome).has_passed is is_met


@pytest.mark.parametrize(
    ("kind", "text", "is_met"),
    [
        ("contains", "total is 342.50 EUR", True),
        ("contains", "is **342.50**", True),
        ("contains", "refunds", False),
        ("contains", "---", False),
        ("lacks", "is 342.50", False),
        ("matches", r"is \d+", True),
        ("matches", r"\*\*\d+", True),
    ],
)
def test_an_answer_is_judged_as_a_user_reads_it(kind, text, is_met):
    outcome = CheckOutcome(draft="", time=now(), answer="The [total](https://example.com/refunds) is **342.50** EUR")
    assert (
        evaluate_check(serialization.parse(check("One", {"kind": kind, "text": text}), Check), outcome).has_passed
        is is_met
    )


def test_a_check_with_no_expectation_does_not_pass_and_an_outcome_of_the_first_release_is_read():
    outcome = serialization.load('{"draft": "", "time": "2026-01-01T00:00:00Z", "answer": "Fine."}', CheckOutcome)
    result = evaluate_check(serialization.parse(check("One"), Check), outcome)
    assert (result.has_passed, result.findings[0].expected) == (False, "At least one expectation")


@on_one_database
@pytest.mark.parametrize("changed", ["global", "provider"])
def test_checks_are_out_of_date_once_what_they_depend_on_has_changed(admin, provider, changed):
    admin.ok("PUT", path := f"/api/globals/{(name := unique('tone'))}", {"type": "string", "value": "Be kind."})
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    chat["instructions"] = {"expr": f"globals.{name}"}
    screen = Screen(admin, chat, checks=[check("One", {"kind": "contains", "text": "Fine"})])
    screen.send(do="run-checks", tab="checks")
    eventually(lambda: "Checks passed: 1 of 1" in screen.send())
    admin.ok("PUT", f"/api/globals/{unique('unread')}", {"type": "string"})
    assert "Checks passed: 1 of 1" in screen.send()

    if changed == "global":
        admin.ok("PUT", path, {"type": "string", "value": "Be rude."})
    else:
        admin.ok("PUT", f"/api/providers/{chat['provider']}", {"type": "openai", "url": provider.url, "model": "other"})
    warning = "The checks have not been run with the present globals, providers and agents."
    for command, heading in (("publish", "Before you publish"), ("publish-anyway", "Version 1 is published")):
        page = screen.send(do=command)
        assert (heading in page, warning in page, "Checks passed" in page) == (True, True, False)
    assert screen.publish() == [warning]


@on_one_database
def test_a_check_starts_from_what_the_form_sets_on_loading(admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    chat["instructions"] = "{{ controls.a }}, {{ controls.b }}, {{ controls.c }}."
    actions = [{"on": "load", "do": "set", "target": f"controls.{name}", "value": "loaded"} for name in "abc"]
    checks = [check("One", controls={"b": "given", "c": None})]
    screen = Screen(admin, chat, *({"kind": "text", "name": name} for name in "abc"), actions=actions, checks=checks)
    screen.send(do="run-checks")
    eventually(lambda: provider.requests)
    assert provider.system.startswith("loaded, given, .")


def test_checks_and_chats_follow_a_control_that_is_renamed_or_deleted():
    checks = [check("One", {"kind": "proposes", "control": "total"}, controls={"total": 1})]
    before = serialization.parse({"title": "A form", "controls": [*CONTROLS, CHAT], "checks": checks}, Definition)
    renamed = edits.change(before, "total", structs.replace(before.find("total"), name="sum"))
    (after,) = renamed.checks
    assert (renamed.chats[0].fill, after.controls, after.expect[0].control) == (("sum",), {"sum": 1}, "sum")
    removed = edits.remove(before, "total")
    assert (removed.chats[0].fill, removed.checks[0].controls, removed.checks[0].expect) == ((), {}, ())


@on_one_database
def test_a_check_that_cannot_be_run_is_refused(admin):
    checks = [check("One", {"kind": "matches", "text": "("}, chat="total", controls={"scan": {"expr": "1 +"}})]
    refused = admin.put("/api/forms/unsound", json={"title": "A form", "controls": CONTROLS, "checks": checks})
    assert set(errors_of(refused)) == {"checks[0].chat", "checks[0].controls.scan", "checks[0].expect[0].text"}


def test_the_command_runs_the_draft_beside_a_server_and_publishing_tells_of_it(server, admin, provider, chat_form):
    other = admin.converse(chat_form())
    gate = provider.will_pause()
    other.post()
    eventually(lambda: provider.requests)
    checks = [
        check("Fills", {"kind": "proposes", "control": "total", "value": 342.5}, fill=True),
        check("Remembers", {"kind": "contains", "text": "342"}, earlier=["Hello"]),
    ]
    checks[0]["controls"] = {"scan": upload(admin)}
    form = admin.draft(*CONTROLS, CHAT | {"provider": admin.add_provider(provider)}, checks=checks)
    publish = lambda: admin.ok("POST", f"/api/forms/{form}/publish")["warnings"]  # noqa: E731
    assert publish() == ["These checks have not been run: Fills, Remembers."]

    provider.will(says(json.dumps({"total": {"quote": "342.50", "value": 342.5}})), says("Hi."), says("No idea."))
    ran = server.command("check", form)
    assert ran.returncode == 1, ran.stderr
    assert [line.split(" (")[0] for line in ran.stdout.splitlines()] == [
        "ok    Fills",
        "FAIL  Remembers",
        "      Expected: The answer contains: 342",
        "      Answer: No idea.",
        "1 of 2 passed.",
    ]
    assert [message["role"] for message in provider.body["messages"]] == ["system", "user", "assistant", "user"]
    assert publish() == ["These checks failed: Remembers."]
    gate.set()
    assert other.ended()["state"] == "complete"

    draft = admin.get(f"/api/forms/{form}").json()
    draft["checks"][1]["expect"][0]["kind"] = "lacks"
    admin.ok("PUT", f"/api/forms/{form}", draft)
    assert publish() == []
    admin.ok("PUT", f"/api/forms/{form}", draft | {"title": "Another"})
    assert publish() == ["The draft has changed since its checks were run."]


@on_one_database
def test_a_tool_that_needs_approval_is_never_run_in_a_check(server, admin, provider, desk):
    tools = [{"server": admin.add_server(desk.settings, approval="always")}]
    checks = [check("Asks", {"kind": "calls", "text": "find_order"})]
    form = admin.draft({"kind": "chat", "name": "copilot", "mcpServers": tools}, checks=checks)
    provider.will(calls("find_order", number=7))
    ran = server.command("check", form, "--provider", admin.add_provider(provider), "--model", "rival")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert provider.body["model"] == "rival"
    assert "nobody is here to give it" in provider.results[0]


def test_a_saved_check_has_the_values_that_its_prompt_was_sent_with(admin, provider):
    form = admin.draft(*CONTROLS, CHAT | {"provider": admin.add_provider(provider)})
    preview = admin.converse(form, version="draft", values={"controls": {"total": 1}})
    for sent in ({"total": 2}, {"total": None}):
        preview.ask("Hello", values={"controls": sent})
        admin.ok("POST", f"{preview.path}/checks", {})
    admin.ok("POST", f"{preview.path}/checks", {"values": {"controls": {"total": 3}}})
    saved = [each["controls"] for each in admin.ok("GET", f"/api/forms/{form}")["checks"]]
    assert saved == [{"total": 2}, {"total": None}, {"total": 3}]


@on_one_database
def test_a_preview_becomes_a_check_whose_document_travels_and_stays_private(server, admin, member, provider):
    form, scan = admin.draft(*CONTROLS, CHAT | {"provider": admin.add_provider(provider)}), upload(admin)
    preview = admin.converse(form, version="draft", values={"controls": {"scan": scan}})
    assert admin.post(f"{preview.path}/checks", json={}).status_code == 409
    preview.ask("Hello")
    provider.will(calls("propose_values", values=[{"control": "total", "value": 342.5, "quote": "342.50"}]))
    preview.ask("Fill in the total")
    assert admin.ok("POST", f"{preview.path}/checks", {}) == {"position": 0}
    admin.ok("POST", f"/api/forms/{form}/publish")
    assert member.get(f"/api/documents/{scan}/content").status_code == 404

    file = admin.get(f"/api/forms/{form}/export").json()
    with server.client("designer", workspace=unique("other")) as stranger:
        stranger.ok("POST", "/api/form-imports?key=copy", file)
        (copied,) = stranger.get("/api/forms/copy").json()["checks"]
        assert stranger.get(f"/api/documents/{copied['controls']['scan']}/content").content.startswith(b"%PDF")
    assert (copied["earlier"], copied["prompt"]) == (["Hello"], "Fill in the total")
    assert copied["expect"] == [{"kind": "proposes", "control": "total", "value": 342.5}]


def test_a_form_has_one_round_of_checks_at_a_time(admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.draft(chat, checks=[check("One", {"kind": "contains", "text": "Half"}), check("Two", prompt="Hello")])
    run = {"do": "run-checks", "tab": "checks", "etag": admin.get(f"/api/forms/{form}").headers["ETag"]}
    gate = provider.will_pause()
    assert "Checks run: 0 of 2" in admin.post(f"/design/{form}", data=run).text
    assert admin.post(f"/design/{form}", data=run).status_code == 409
    gate.set()
    eventually(lambda: "Checks passed: 1 of 2" in admin.get(f"/design/{form}?tab=checks").text)
