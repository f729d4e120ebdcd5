"""Tokens are counted for every run, and a day's budget stops new ones."""

import json
from datetime import timedelta

import pytest

from formside.db import now
from formside.providers.store import providers
from formside.usage import token_usage
from formside.usage.token_usage import UsageRecord
from support import eventually
from support.provider import DONE, delta, finish
from support.server import errors_of, unique


@pytest.fixture
def team(server, provider):
    """The administrator of a new workspace, whose provider `main` is the scripted one."""
    admin, operator = server.client("admin", workspace=unique("team")), server.client("admin")
    key = operator.add_provider(provider)
    with server.db.writing() as connection:  # only an operator may choose a private address
        connection.execute(providers.update().filter_by(key=key).values(workspace=admin.user.workspace, key="main"))
    return admin


def chat_form(team, **settings):
    return team.publish({"kind": "chat", "name": "copilot", "provider": "main", **settings})


def costs(read, written):
    usage = {"choices": [], "usage": {"prompt_tokens": read, "completion_tokens": written}}
    return [delta(content="Yes."), finish(), usage, DONE]


def report(server, team):
    with server.db.reading() as connection:
        return token_usage.build_report(connection, team.user.workspace, 7)


def set_budget(team, form, tokens):
    return team.post("/admin/usage/budgets", data={f"tokens.{form}": tokens})


def test_every_run_is_counted_by_form_and_model_audited_or_not(server, team, provider):
    audited, private = chat_form(team, audit=True), chat_form(team, audit=False)
    provider.will(costs(100, 10), costs(200, 20), costs(5, 1))
    for form in (audited, audited, private):
        team.converse(form).ask()
    used = report(server, team)
    assert {key: (each.answers, each.input_tokens, each.output_tokens) for key, each in used.forms.items()} == {
        audited: (2, 300, 30),
        private: (1, 5, 1),
    }
    assert used.models["real-model-1"].daily == [0] * 6 + [336]


def test_a_run_that_is_ended_from_outside_is_counted_once(server, team, provider):
    provider.will_pause()
    chat = team.converse(form := chat_form(team))
    chat.post()
    eventually(lambda: chat.answer["text"])
    team.ok("POST", f"/api/forms/{form}/withdraw")
    assert eventually(lambda: report(server, team).whole.answers) == 1
    assert report(server, team).whole.tokens > 0


@pytest.mark.parametrize("of_workspace", [False, True])
def test_a_used_up_budget_refuses_a_message_before_any_run(server, team, provider, of_workspace):
    form, other = chat_form(team), chat_form(team)
    limited = "" if of_workspace else form
    set_budget(team, limited, "1,000")
    with server.db.writing() as connection:
        yesterday = (now() - timedelta(days=1)).toordinal()
        token_usage.add_records(
            connection, [UsageRecord(team.user.workspace, yesterday, form, "", "m", 1, 5000, 0)] * 2
        )
    chat = team.converse(form)
    provider.will(costs(990, 9), costs(0, 1))
    chat.ask(), chat.ask()

    refused = chat.post()
    assert (refused.status_code, refused.json()["code"]) == (429, "budget_exhausted")
    assert ("workspace" in refused.json()["detail"]) == of_workspace
    assert 0 < int(refused.headers["Retry-After"]) <= 86_400
    assert (len(provider.requests), len(chat.snapshot()["messages"])) == (2, 4)
    assert team.converse(other).post().status_code == (429 if of_workspace else 202)
    set_budget(team, limited, "")
    assert chat.ask()[-1]["state"] == "complete"


@pytest.mark.parametrize("typed", ["0", "-5", "1.5", "many", "9" * 30])
def test_a_budget_is_a_whole_number(team, typed):
    assert list(errors_of(set_budget(team, "", typed))) == ["tokens."]


def test_a_visitors_messages_count_once_against_their_quota_and_a_members_do_not(server, team):
    team.post("/admin/usage/quotas", data={"visitorMegabytes": "1"})
    form = team.publish({"kind": "chat", "name": "copilot", "provider": "main"}, access="public")
    token = team.ok("POST", "/api/visitor-tokens", {"workspace": team.user.workspace, "form": form})["token"]
    text = "語" * 100_000  # 300 kB
    for client, refusal in ((server.anonymous(token), "quota_exceeded"), (team, None)):
        chat = client.converse(form)
        for client_id in "aabc":
            chat.ask(text, clientId=client_id)
        assert chat.post(text).json().get("code") == refusal


def test_a_run_is_logged_under_its_request_without_its_text_or_user(server, team, provider):
    provider.will(costs(7, 3))
    chat = team.converse(chat_form(team))
    request = chat.post("My private question").headers["X-Request-Id"]
    chat.ended()
    lines = {
        line["message"]: line for line in (json.loads(each) for each in server.output.splitlines() if request in each)
    }
    assert (lines["Run ended"]["state"], lines["Run ended"]["tokens"]) == ("complete", 10)
    assert [secret for secret in ("private question", team.user.name, team.user.id) if secret in server.output] == []
    assert 'formside_runs_total{error="",state="complete"}' in server.client("admin").get("/metrics").text
