import asyncio

import pytest
from sqlalchemy import insert

from formside.accounts.rate_limits import MessageLimits
from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.events import RunChange, ToolUse
from formside.chat.run import admission, saves
from formside.chat.run import store as runs
from formside.chat.run.delivery import MAX_BACKLOG, EventDelivery
from formside.chat.run.journal import GroupCommitter, RunJournal
from formside.forms import store, versions
from formside.forms.controls import Chat
from formside.forms.design.definition import Definition
from formside.forms.runtime.evaluation import Values
from formside.ops import bootstrap
from formside.settings import Settings

NO_LIMIT = MessageLimits(Settings.from_environment({"FORMSIDE_MESSAGES_PER_MINUTE": "0"}))


@pytest.fixture
def db(own_server):
    return own_server.db


@pytest.fixture
def user(db):
    with db.writing() as connection:
        store.save_draft(connection, "default", "form", Definition("Form", controls=(Chat(name="copilot"),)))
        versions.publish(connection, "default", "form", "Tests")
        return bootstrap.ensure_user(connection, "default", "Ada", "member")


def journal_for(db, user, committer):
    with db.writing() as connection:
        chat = {"form_id": store.get(connection, "default", "form").id, "version": 1, "control": "copilot"}
        added = conversations.add(connection, user, **chat, is_markdown=True, persists=False, first_values=Values())
        pending = admission.prepare_run(connection, user, added.id, runs.Prompt("Hi"), NO_LIMIT)
        [started] = admission.start_runs(connection, [pending], NO_LIMIT)
    return RunJournal(committer, started.run, started.events[-1].sequence)


def stored_text(db, user, journal):
    with db.reading() as connection:
        return (
            conversations.load_snapshot(connection, conversations.get(connection, user, journal.run.conversation))
            .messages[-1]
            .text
        )


def test_a_run_that_cannot_be_saved_does_not_fail_its_neighbour(db, user):
    async def main():
        committer = GroupCommitter(db, EventDelivery(db))
        good, bad = (journal_for(db, user, committer) for _ in range(2))
        with db.writing() as connection:  # takes the place of its next event
            taken = {"conversation_id": bad.run.conversation, "sequence": 4, "run": "", "is_last": False, "json": ""}
            connection.execute(insert(conversations.events), taken)
        for journal in (good, bad):
            journal.append("text", "Words")
        committing = asyncio.create_task(committer.run())
        await asyncio.gather(
            *(journal.end(RunChange(state="complete"), ChatRecord("response")) for journal in (good, bad))
        )
        committing.cancel()
        return stored_text(db, user, good), stored_text(db, user, bad)

    assert asyncio.run(main()) == ("Words", "")


def test_a_save_whose_commit_was_never_confirmed_is_stored_once(db, user):
    journal = journal_for(db, user, GroupCommitter(db, EventDelivery(db)))
    journal.append("text", "Words")
    save = journal.take_pending()
    for _attempt in range(2):
        with db.writing() as connection:
            assert saves.commit(connection, [save]) == {journal.run.id}
    assert stored_text(db, user, journal) == "Words"


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_a_tools_change_is_saved_at_once_and_only_what_is_saved_is_delivered(db, user, monkeypatch):
    monkeypatch.setattr("formside.chat.run.journal.MERGE_SECONDS", 3600)
    stored_when_published = []

    async def main():
        delivery = EventDelivery(db)
        committer = GroupCommitter(db, delivery)
        journal = journal_for(db, user, committer)
        delivery.publish = lambda *_events: stored_when_published.append(stored_text(db, user, journal))
        committing = asyncio.create_task(committer.run())
        journal.append("text", "First")
        await journal.flush()
        for word in (" and", " more"):
            journal.append("text", word)
            await asyncio.sleep(0)
        journal.update_tool(ToolUse(call_id="1", name="find", server=None, state="preparing"))
        await asyncio.wait_for(journal.flush(), 20)
        committing.cancel()

    asyncio.run(main())
    assert stored_when_published == ["First", "First and more"]


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_a_follower_that_missed_an_event_reads_it_from_the_database(db, user):
    async def main():
        delivery = EventDelivery(db)
        journal = journal_for(db, user, GroupCommitter(db, delivery))
        batches = delivery.follow(journal.run.conversation, 0, lambda connection: user)
        await anext(batches)
        journal.append("text", "Missed")
        journal.append("reasoning", "Heard")
        await db.write(saves.commit, [save := journal.take_pending()])
        delivery.publish(journal.run.conversation, save.events[1:])
        assert await anext(batches) == save.events

    asyncio.run(main())


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_the_sender_of_a_message_gets_its_first_events_with_no_read_unless_it_comes_late(db, user):
    checks = []

    async def follow(delivery, journal):
        batches = delivery.follow(journal.run.conversation, 3, lambda connection: checks.append(None) or user)
        return await anext(batches)

    async def main():
        delivery = EventDelivery(db)
        journal = journal_for(db, user, GroupCommitter(db, delivery))
        journal.append("text", "Words")
        await db.write(saves.commit, [save := journal.take_pending()])
        delivery.begin_run(journal.run.conversation, save.events)
        assert (await follow(delivery, journal), checks) == (save.events, [])
        assert (await follow(delivery, journal), checks) == (save.events, [None])

    asyncio.run(main())


def test_a_follower_that_falls_far_behind_gets_one_snapshot(db, user):
    async def main():
        delivery = EventDelivery(db)
        committer = GroupCommitter(db, delivery)
        journal = journal_for(db, user, committer)
        committing = asyncio.create_task(committer.run())
        batches = delivery.follow(journal.run.conversation, 0, lambda connection: user)
        await anext(batches)
        for _ in range(MAX_BACKLOG):
            journal.append("text", "t")
            journal.append("reasoning", "r")
        await journal.end(RunChange(state="complete"), ChatRecord("response"))
        committing.cancel()
        return await anext(batches)

    [event] = asyncio.run(main())
    assert event.json.startswith('{"type":"snapshot"')
    assert "t" * MAX_BACKLOG in event.json
    assert event.is_last
