"""A message is prepared before its write. These tests hold a preparation open, and change things meanwhile."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from formside.accounts import users
from formside.accounts.rate_limits import MessageLimits
from formside.audit import log
from formside.chat import conversations, start
from formside.chat.request import form_context
from formside.chat.run.admission import AdmissionQueue
from formside.chat.run.store import Prompt
from formside.db import batching, now
from formside.forms.runtime.evaluation import Values
from formside.problems import Problem
from formside.settings import Settings
from formside.usage import budgets, token_usage
from formside.usage.token_usage import UsageRecord


def limits(user=0, form=0):
    counts = {"FORMSIDE_MESSAGES_PER_MINUTE": str(user), "FORMSIDE_FORM_MESSAGES_PER_MINUTE": str(form)}
    return MessageLimits(Settings.from_environment(counts))


@pytest.fixture
def form(server, admin, chat_form):
    yield (key := chat_form(persist=True))
    admin.post(f"/api/forms/{key}/withdraw")  # which ends the runs that no server has


@pytest.fixture
def send(server):
    """Admits a message in this process, and gives its run's id, or the code of its refusal."""

    def admit(chat, within=None, **prompt):
        arguments = chat.client.user, chat.opening["id"], Prompt("Hi", **prompt)
        try:
            admitted = asyncio.run(AdmissionQueue(server.db, within or limits()).admit(*arguments))
        except Problem as problem:
            return problem.code
        return getattr(admitted, "run", admitted).id

    return admit


@pytest.fixture
def during_evaluation(monkeypatch):
    """Has a function called in the middle of each evaluation of a form, and gives a list that counts them."""

    def install(interrupt):
        evaluate, evaluations = form_context.evaluate_form, []

        def evaluate_slowly(*arguments, **options):
            evaluations.append(None)
            interrupt(len(evaluations))
            return evaluate(*arguments, **options)

        monkeypatch.setattr(form_context, "evaluate_form", evaluate_slowly)
        return evaluations

    return install


@pytest.fixture
def meanwhile(during_evaluation):
    return lambda change: during_evaluation(lambda number: number == 1 and change())


@pytest.fixture
def race(during_evaluation):
    """Makes calls that have all been prepared before any of them writes."""

    def run(*calls):
        barrier = threading.Barrier(len(calls))
        during_evaluation(lambda number: number <= len(calls) and barrier.wait(60))
        with ThreadPoolExecutor(len(calls)) as threads:
            return list(threads.map(lambda call: call(), calls))

    return run


def count_runs(server, *chats):
    query = select(func.count()).where(conversations.runs.c.conversation_id.in_(chat.opening["id"] for chat in chats))
    with server.db.reading() as connection:
        return connection.scalar(query)


def spend(server, form, tokens):
    with server.db.writing() as connection:
        token_usage.add_records(connection, [UsageRecord("default", now().toordinal(), form, "", "m", 1, tokens, 0)])


def test_others_can_write_while_a_message_is_prepared(server, admin, member, form, send, meanwhile):
    chat = member.converse(form)
    evaluations = meanwhile(admin.draft)
    send(chat)
    assert (len(evaluations), count_runs(server, chat)) == (1, 1)


def test_a_message_sent_several_times_at_once_is_one_run_and_counts_once(server, member, form, send, race):
    chat, two = member.converse(form), limits(user=2)
    assert len(set(race(*[lambda: send(chat, two, client_id="same")] * 4))) == 1
    assert count_runs(server, chat) == 1
    assert send(member.converse(form), two) != "rate_limited"


def test_of_several_messages_at_once_only_one_becomes_the_active_run(server, member, form, send, race):
    chat = member.converse(form)
    assert race(*[lambda: send(chat)] * 4).count("run_active") == 3
    assert count_runs(server, chat) == 1


def test_a_users_limit_is_exact_for_messages_at_once(server, member, form, send, race):
    chats = [member.converse(form) for _ in range(5)]
    assert race(*(lambda chat=chat: send(chat, limits(user=2)) for chat in chats)).count("rate_limited") == 3
    assert count_runs(server, *chats) == 2


def test_a_forms_limit_is_exact_for_several_users_at_once(server, form, send, race):
    chats = [server.client("member").converse(form) for _ in range(5)]
    assert race(*(lambda chat=chat: send(chat, limits(form=2)) for chat in chats)).count("rate_limited") == 3


@pytest.mark.parametrize("limit", ["user", "form"])
def test_a_message_over_a_limit_is_refused_before_it_is_prepared(member, form, send, during_evaluation, limit):
    first, second, one = member.converse(form), member.converse(form), limits(**{limit: 1})
    send(first, one)
    evaluations = during_evaluation(lambda _number: None)
    assert (send(second, one), evaluations) == ("rate_limited", [])


def test_a_budget_used_up_meanwhile_refuses_the_message_and_the_next_is_not_prepared(
    server, admin, member, form, send, meanwhile
):
    with server.db.writing() as connection:
        budgets.change(connection, admin.user, {form: 10})
    chat, evaluations = member.converse(form), meanwhile(lambda: spend(server, form, 10))
    assert [send(chat), send(chat)] == ["budget_exhausted"] * 2
    assert len(evaluations) == 1


def test_a_turn_that_ends_meanwhile_is_in_the_history(server, member, form, meanwhile):
    chat = member.converse(form)
    meanwhile(lambda: chat.ask("First"))
    started = asyncio.run(AdmissionQueue(server.db, limits()).admit(member.user, chat.opening["id"], Prompt("Second")))
    assert [turn.prompt for turn in started.prepared.turns] == ["First"]


def test_a_form_withdrawn_meanwhile_gets_no_run(server, admin, member, form, send, meanwhile):
    chat = member.converse(form)
    meanwhile(lambda: admin.ok("POST", f"/api/forms/{form}/withdraw"))
    assert (send(chat), count_runs(server, chat)) == ("form_withdrawn", 0)


def test_a_conversation_cleared_meanwhile_gets_no_run(member, form, send, meanwhile):
    chat = member.converse(form)
    meanwhile(lambda: member.ok("DELETE", chat.path))
    assert send(chat) == "conversation_not_found"


def test_a_conversation_that_keeps_changing_is_given_up_on(server, member, form, send, during_evaluation):
    chat = member.converse(form)

    def rename(number):
        with server.db.writing() as connection:
            stored = conversations.get(connection, member.user, chat.opening["id"])
            conversations.change(connection, stored, title=str(number))

    during_evaluation(rename)
    assert (send(chat), count_runs(server, chat)) == ("busy", 0)


def admit_together(server, messages, within=None):
    """Admit messages that arrive in one instant, and give each one's run, or the code of its refusal."""
    queue = AdmissionQueue(server.db, within or limits())

    async def admit(chat, prompt):
        try:
            admitted = await queue.admit(chat.client.user, chat.opening["id"], prompt)
        except Problem as problem:
            return problem.code
        return getattr(admitted, "run", admitted).id

    async def admit_all():
        return await asyncio.gather(*(admit(*each) for each in messages))

    return asyncio.run(admit_all())


def test_a_crowd_is_stored_and_audited_in_the_order_of_its_arrival(server, admin, member, chat_form, monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCHES", 1)
    form = chat_form(audit=True)
    chats, texts = [member.converse(form) for _ in range(15)], [f"Question {number}" for number in range(15)]
    admit_together(server, zip(chats, map(Prompt, texts), strict=True))
    with server.db.reading() as connection:
        references = [conversations.get(connection, member.user, chat.opening["id"]).reference for chat in chats]
        query = select(log.entries).where(log.entries.c.reference.in_(references)).order_by(log.entries.c.sequence)
        assert [(row.reference, row.text) for row in connection.execute(query)] == [
            *zip(references, texts, strict=True)
        ]
    assert [chat.snapshot()["messages"][0]["text"] for chat in chats] == texts
    admin.post(f"/api/forms/{form}/withdraw")


def test_in_a_crowd_a_refusal_or_a_double_click_takes_nothing_from_the_others(server, member, form):
    good, doubled, busy, deleted = (member.converse(form) for _ in range(4))
    member.ok("DELETE", deleted.path)
    messages = [(deleted, Prompt("Hi")), *[(doubled, Prompt("Hi", client_id="same")), (busy, Prompt("Hi"))] * 2]
    gone, first, one, second, other, _run = admit_together(server, [*messages, (good, Prompt("Hi"))])
    assert (gone, first, [one, other].count("run_active")) == ("conversation_not_found", second, 1)
    assert [count_runs(server, chat) for chat in (good, doubled, busy)] == [1, 1, 1]


def test_a_limit_is_exact_within_a_crowd(server, member, form):
    chats = [member.converse(form) for _ in range(5)]
    assert admit_together(server, [(chat, Prompt("Hi")) for chat in chats], limits(user=2)).count("rate_limited") == 3
    assert count_runs(server, *chats) == 2


def open_chat(server, member, form):
    return asyncio.run(start.start_with_control(server.db, member.user, form, None, "copilot", Values()))


def test_a_conversation_opens_on_the_version_that_was_published_meanwhile(server, admin, member, form, meanwhile):
    meanwhile(lambda: admin.ok("POST", f"/api/forms/{form}/publish"))
    opening = open_chat(server, member, form)
    with server.db.reading() as connection:
        assert conversations.get(connection, member.user, opening.id).version == 2


def test_a_user_deleted_meanwhile_opens_no_conversation(server, member, form, meanwhile):
    def delete():
        with server.db.writing() as connection:
            users.remove(connection, "default", member.user.id)

    meanwhile(delete)
    with pytest.raises(Problem, match="account has been deleted"):
        open_chat(server, member, form)
