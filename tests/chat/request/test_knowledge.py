"""A chat whose search type is Knowledge base."""

import pytest

from support.provider import says
from support.server import unique


@pytest.fixture
def policies(admin):
    admin.ok(
        "PUT", path := f"/api/collections/{(key := unique('policies'))}", {"title": "Policies", "readers": ["member"]}
    )
    for name, text, country in (
        ("trains", "Travel by train is paid in second class.", "UK"),
        ("flights", "Travel by air needs a manager's approval.", "UK"),
        ("trams", "Travel by tram is free.", "HU"),
    ):
        admin.ok("PUT", f"{path}/records/{name}", {"title": name.title(), "text": text, "fields": {"country": country}})
    return key


def test_an_answer_links_to_the_filtered_passages_that_it_cites(admin, member, provider, chat_form, policies):
    knowledge = {"collection": policies, "filters": {"country": {"expr": "controls.country"}}}
    form = chat_form({"kind": "text", "name": "country"}, knowledge=knowledge)
    provider.will(says("Second class [1]."))
    chat = member.converse(form)
    chat.ask("Which class of train may I travel in?", values={"controls": {"country": "UK"}})
    sent = provider.body["messages"][-1]["content"]
    assert ("[1] Trains" in sent, "[2] Flights" in sent, "tram" in sent) == (True, True, False)
    assert [(source["number"], source["record"]) for source in chat.answer["sources"]] == [(1, "trains")]

    chat.ask("May I travel?")  # an empty filter must not widen the search
    assert (chat.answer["sources"], chat.answer["notices"][0]["code"]) == ([], "no_passages")
    assert form in admin.delete(f"/api/collections/{policies}").json()["detail"]

    member.converse(chat_form(knowledge={"collection": policies, "maxMatches": 1})).ask("May I travel?")
    assert [f"[{number}]" in provider.body["messages"][-1]["content"] for number in (1, 2)] == [True, False]


def test_a_collection_that_the_user_may_not_read_starts_no_run(server, chat_form, policies):
    chat = server.client("auditor").converse(chat_form(knowledge={"collection": policies}))
    assert (chat.post().status_code, chat.snapshot()["messages"]) == (404, [])
