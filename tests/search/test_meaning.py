"""Search by meaning, with a provider's embeddings. `test_builtin_embeddings.py` has the real models."""

import json
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from sqlalchemy import func, select, update

from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.documents.reading.words import ReadPage
from formside.ops import backup
from formside.search import collections, field_values, nearest, ranking, tables
from formside.search.embedder import to_vector
from formside.settings import Settings
from formside.usage import token_usage
from support import eventually
from support.embeddings import EmbeddingProvider, embed, wait_until_indexed
from support.knowledge import add_collection, found, search, text_pdf
from support.postgres import Postgres
from support.provider import calls, says
from support.server import Server, assert_no_traceback, unique

POLICY = {
    "water": {"title": "Escape of water", "text": "We pay for a leak from plumbing.", "fields": {"plan": "basic"}},
    "theft": {"title": "Theft", "text": "You are covered under this clause for stolen goods.", "fields": {"plan": "x"}},
    "fire": {"title": "Fire", "text": "We pay for what flames destroy."},
    "claims": {"title": "Claims", "text": "The time limit for telling us is the deadline in your schedule."},
}
BURST = "A pipe burst in the sink"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    """One of its own, since a provider of embeddings serves the whole workspace."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    yield (running := Server(tmp_path_factory.mktemp("meaning"), url).start())
    running.stop()
    assert_no_traceback(running.output)


@pytest.fixture
def embeddings(server, admin):
    with EmbeddingProvider() as running:
        running.key = admin.add_provider(running, embeddingModel="topics", apiKey="secret")
        running.settings = {"type": "openai", "url": running.url, "embeddingModel": "topics"}
        yield running
        admin.ok("PUT", f"/api/providers/{running.key}", running.settings | {"enabled": False})
    with server.db.writing() as connection:
        connection.execute(tables.records.delete())


@pytest.fixture
def policy(admin, embeddings):
    return wait_until_indexed(admin, add_collection(admin, POLICY))


def count_rows(server, table, **where):
    with server.db.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table).filter_by(**where))


def pending(client, key):
    return client.ok("GET", f"/api/collections/{key}")["pending"]


def sent(provider):
    return provider.body["messages"][-1]["content"]


def test_a_question_finds_a_passage_that_has_none_of_its_words(server, member, embeddings, policy):
    assert found(member, policy, BURST) == ["water"]
    request = embeddings.requests[-1]
    assert (request.path, request.headers["Authorization"]) == ("/v1/embeddings", "Bearer secret")
    assert found(member, policy, "Who won the cup?") == found(member, policy, "") == []
    assert found(member, policy, BURST, **{"fields.plan": "basic"}) == ["water"]
    assert found(member, policy, BURST, **{"fields.plan": "x"}) == []
    assert "Escape of water" in member.get(f"/collections/{policy}", params={"q": BURST}).text

    outsider = server.client("auditor")
    assert outsider.get(f"/api/collections/{policy}/matches", params={"q": "A secret leak"}).status_code == 404
    assert "A secret leak" not in embeddings.texts


def test_a_code_comes_before_passages_that_mean_the_same(admin, embeddings):
    similar = {f"ht{n}": {"title": "Printer", "text": f"HT-{n}: the printer needs toner, 204 g."} for n in (240, 420)}
    key = add_collection(admin, similar | {"ht204": {"title": "Doors", "text": "Shut it when HT-204 shows."}})
    assert found(admin, wait_until_indexed(admin, key), "My printer shows ht-204. Is it the toner?")[0] == "ht204"


def test_words_serve_while_a_collection_is_embedded(admin, embeddings):
    embeddings.gate.clear()
    key = add_collection(admin, POLICY)
    before = admin.get(path := f"/api/collections/{key}")
    assert (before.json()["pending"], found(admin, key, "flames"), found(admin, key, BURST)) == (4, ["fire"], [])
    assert "Records ready: 0 of 4." in admin.get(f"/collections/{key}").text

    eventually(lambda: embeddings.requests)
    admin.ok("PUT", f"{path}/records/water", {"title": "Smoke", "text": "We pay for smoke."})
    embeddings.gate.set()
    wait_until_indexed(admin, key)
    assert (found(admin, key, BURST), sorted(found(admin, key, "It burned"))) == ([], ["fire", "water"])
    assert "Records ready" not in admin.get(f"/collections/{key}").text
    assert admin.ok("PUT", path, before.json(), headers={"If-Match": before.headers["ETag"]})["pending"] == 0


def test_another_model_embeds_again_and_need_not_share_the_first_ones_scale(admin, embeddings, policy):
    path, asked = f"/api/providers/{embeddings.key}", len(embeddings.requests)
    admin.ok("PUT", path, embeddings.settings | {"title": "Renamed"})
    assert (pending(admin, policy), len(embeddings.requests)) == (0, asked)

    embeddings.gate.clear()
    admin.ok("PUT", path, embeddings.settings | {"embeddingModel": "finds-all-alike"})
    assert (pending(admin, policy), found(admin, policy, "flames")) == (4, ["fire"])
    embeddings.gate.set()
    wait_until_indexed(admin, policy)
    assert (found(admin, policy, BURST), found(admin, policy, "Who won the cup?")) == (["water"], [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((401, {"error": "No"}), "key"), ((200, {"data": []}), "does not have an embedding for each text")],
)
def test_words_serve_while_the_provider_fails(admin, member, embeddings, policy, reply, cause):
    embeddings.reply = reply
    admin.ok("PUT", f"/api/collections/{policy}/records/robbery", {"title": "Robbery", "text": "If you are robbed."})
    assert (found(member, policy, "flames"), pending(member, policy)) == (["fire"], 1)
    assert cause in admin.get(f"/collections/{policy}").text.partition("is held up.")[2].partition("</div>")[0]
    assert "topics" not in member.get(f"/collections/{policy}").text

    embeddings.reply = None
    admin.ok("PUT", f"/api/providers/{embeddings.key}", embeddings.settings | {"apiKey": "mended"})
    wait_until_indexed(admin, policy)


def test_a_providers_embeddings_count_in_usage_and_wait_for_the_budget(server, admin, embeddings, policy):
    def report():
        with server.db.reading() as connection:
            return token_usage.build_report(connection, "default", 2)

    estimated, embeddings.usage = report().models["topics"].input_tokens, {"prompt_tokens": 70, "total_tokens": 70}
    assert found(admin, policy, "The cellar flooded") == ["water"]
    assert (estimated > 0, report().models["topics"].input_tokens - estimated) == (True, 70)
    assert ("" in report().agents, "topics" in admin.get("/admin/usage").text) == (False, True)

    admin.post("/admin/usage/budgets", data={"tokens.": 1})
    asked = len(embeddings.requests)
    admin.ok("PUT", f"/api/collections/{policy}/records/robbery", {"title": "Robbery", "text": "If you are robbed."})
    eventually(lambda: "used up today’s budget" in admin.get(f"/collections/{policy}").text)
    assert (found(admin, policy, "robbery"), len(embeddings.requests)) == (["robbery"], asked)

    admin.post("/admin/usage/budgets", data={"tokens.": ""})
    admin.ok("PUT", f"/api/providers/{embeddings.key}", embeddings.settings)
    wait_until_indexed(admin, policy)


def test_vectors_are_deleted_with_their_record_and_their_collection(server, admin, policy):
    own = {"collection_id": admin.ok("GET", path := f"/api/collections/{policy}")["id"]}
    admin.ok("DELETE", f"{path}/records/water")
    assert (count_rows(server, tables.embeddings, **own), found(admin, policy, BURST)) == (3, [])
    admin.ok("DELETE", path)
    assert count_rows(server, tables.embeddings, **own) == 0


def test_a_follow_up_keeps_its_topic(member, provider, chat_form, policy):
    chat = member.converse(chat_form(knowledge={"collection": policy, "maxMatches": 2}, persist=True))
    chat.ask(f"{BURST}, am I covered?")
    for follow_up in ("And is there a time limit on that?", "Do you pay for it?"):
        chat.ask(follow_up)
        assert "[1] Escape of water" in sent(provider)
    chat.ask("What about flames?")
    assert ("[1] Fire" in sent(provider), "[2] Escape of water" in sent(provider)) == (True, True)
    chat.ask("What does the policy say of a burglar or a thief?")
    assert ("[1] Theft" in sent(provider), "Escape of water" in sent(provider)) == (True, False)
    chat.ask("Who won the cup?")
    assert [notice["code"] for notice in chat.answer["notices"]] == ["no_passages"]


def test_the_native_tools_search_by_meaning(admin, member, provider, policy):
    tools = ["search_knowledge_base", "search_site", "search_recent_updates"]
    agent = {"title": unique("Guide"), "llmInstances": [{"id": admin.add_provider(provider)}], "nativeTools": tools}
    chat = member.converse(None, None, agent=admin.ok("POST", "/api/ai-agent", agent)["id"])
    provider.will(*(calls(tool, query=BURST, site=policy) for tool in tools), says("Yes."))
    chat.ask()
    passages, page, recent = map(json.loads, provider.results)
    assert [[each["id"] for each in result] for result in (passages, page["results"], recent)] == [["water"]] * 3
    assert page["total"] == 1


@pytest.mark.parametrize("asked_by", ["chat", "provider"])
def test_what_is_sent_for_embedding_is_masked(server, admin, provider, chat_form, embeddings, asked_by):
    admin.ok("PUT", f"/api/providers/{embeddings.key}", embeddings.settings | {"maskOutgoing": asked_by == "provider"})
    card = {"card": {"title": "Paying", "text": "Our card is 5555 5555 5555 4444."}}
    key = wait_until_indexed(admin, add_collection(admin, POLICY | card))
    form = chat_form(knowledge={"collection": key}, maskOutgoing=asked_by == "chat")
    server.client("member", "Ifeoma Quell").converse(form).ask(f"{BURST}. Pay Quell on 4111 1111 1111 1111.")
    assert f"{BURST}. Pay [NAME_1] on [CARD_1]." in embeddings.texts
    assert ("4444" in " ".join(embeddings.texts), "[1] Escape of water" in sent(provider)) == (asked_by == "chat", True)
    warnings = admin.ok("POST", f"/api/forms/{form}/publish")["warnings"]
    assert any("gets the collection unmasked" in each for each in warnings) == (asked_by == "chat")


def test_a_long_document_goes_for_embedding_only_to_its_chats_provider(server, admin, member, provider, embeddings):
    texts = [f"Clause {number} is about the delivery of the goods.\n" * 12 for number in range(20)]
    texts[14] = "We pay for a leak from plumbing."
    with server.db.writing() as connection:
        document = documents.add(
            connection, "default", member.user.id, "a.pdf", FileType("application/pdf", 20), text_pdf("Unread")
        )
        for number, text in enumerate(texts):
            documents.add_page(connection, document, number, ReadPage(text, [], 0))

    def ask(key, *questions):
        source = {"kind": "text", "document": {"expr": "controls.scan"}}
        chat = {"kind": "chat", "name": "copilot", "provider": key, "source": source, "persist": True}
        conversation = member.converse(admin.publish({"kind": "capture", "name": "scan"}, chat))
        for question in questions:
            conversation.ask(question, values={"controls": {"scan": document.id}})

    ask(admin.add_provider(provider, contextWindow=1000), BURST)
    assert ("plumbing" in sent(provider), embeddings.requests) == (False, [])

    admin.ok("PUT", f"/api/providers/{embeddings.key}", embeddings.settings | {"contextWindow": 1000})
    ask(embeddings.key, BURST, "And how much is that?")
    assert "[Page 15]\nWe pay for a leak" in embeddings.chats[-1]["messages"][-1]["content"]
    assert embeddings.texts.count(texts[14]) == 1
    with server.db.writing() as connection:
        documents.remove(connection, [document.id])
    assert count_rows(server, tables.document_embeddings) == 0


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_records_from_before_the_upgrade_get_headings_and_vectors(server, admin, embeddings):
    text = "# Escape of water\n" + "We pay for the damage, unless it came about slowly.\n" * 20 + "The excess is 350."
    key = wait_until_indexed(admin, add_collection(admin, {"policy": {"title": "Policy", "text": text}}))
    before = admin.ok("GET", path := f"/api/collections/{key}/records/policy")
    server.stop()
    with server.db.writing() as connection:
        connection.execute(tables.passages.delete())
        connection.execute(update(tables.records).values(indexed_with=tables.CUT_WITHOUT_HEADINGS))
    server.start()
    best = search(admin, wait_until_indexed(admin, key), f"{BURST}: what excess?")[0]["text"]
    assert (best.startswith("Escape of water\n"), best.endswith("350."), admin.ok("GET", path)) == (True, True, before)


def check_the_shortlist(server, admin, monkeypatch):
    monkeypatch.setattr(nearest, "MAX_COMPARED", 3)
    monkeypatch.setattr(nearest, "SHORTLIST", 2)
    monkeypatch.setattr(nearest, "FILTERED_SHORTLIST", 2)
    rows = [{"id": n, "title": "Smoke", "half": n % 2} for n in range(40)]
    rows += [{"id": f"water{n}", "title": "Plumbing", "half": n} for n in (0, 1)]
    key, file = add_collection(admin, {}), "\n".join(map(json.dumps, rows)).encode()
    admin.ok("POST", f"/api/collections/{key}/imports", files={"file": ("rows.jsonl", file)})

    def compare(**filters):
        wait_until_indexed(admin, key)
        with server.db.reading() as connection:
            collection = collections.find(connection, "default", key)
            model = connection.scalar(select(tables.embeddings.c.model))
            where = field_values.build_conditions(tables.passages.c.record_id, collection.id, filters)
            compared = nearest.compare_passages(connection, collection, model, to_vector(embed(BURST)), *where, also=())
            return {
                match.record: round(match.score) for match in ranking.load_matches(connection, collection, compared)
            }

    assert compare() == {"water0": 1, "water1": 1}
    assert (compare(half=1)["water1"], "water0" in compare(half=1)) == (1, False)
    admin.ok("PUT", f"/api/collections/{key}/records/later", {"title": "Flooded", "fields": {"half": 1}})
    assert compare(half=1) == {"water1": 1, "later": 1}
    admin.ok("DELETE", f"/api/collections/{key}/records/water1")
    assert "water1" not in compare()


def test_a_large_collection_is_searched_through_a_shortlist(server, admin, embeddings, monkeypatch):
    check_the_shortlist(server, admin, monkeypatch)


@pytest.mark.postgresql
def test_pgvector_makes_the_shortlist_and_leaves_a_backup_portable(tmp_path, monkeypatch):
    with ExitStack() as stack:
        stack.callback((cluster := Postgres(with_pgvector=True)).stop)
        stack.callback((server := Server(tmp_path, cluster.new_database())).stop)
        admin = server.start().client("admin")
        admin.add_provider(stack.enter_context(EmbeddingProvider()), embeddingModel="topics")
        monkeypatch.setattr(nearest, "_search_copy", Mock(wraps=nearest._search_copy))
        check_the_shortlist(server, admin, monkeypatch)
        assert {call.args[-1] for call in nearest._search_copy.mock_calls} == {nearest.BEFORE_FILTER}  # only to filter

        backup.write(server.installation.settings, file := tmp_path / "backup.zip")
        restored = Server(tmp_path / "restored", FORMSIDE_SECRET_KEY=(tmp_path / "data/secret-key").read_text())
        backup.restore(Settings.from_environment(restored.environment), file)
        assert count_rows(restored, tables.embeddings) == count_rows(server, tables.embeddings) == 42
