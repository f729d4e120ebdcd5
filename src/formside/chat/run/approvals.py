"""The user's permission for a tool call.

A decision is stored with the run, by whichever server hears it. The first one stands, and a timeout counts as one.
"""

import asyncio
from contextlib import suppress
from typing import Literal

from sqlalchemy import Connection, select, update

from formside.accounts.users import User
from formside.audit import log
from formside.audit.log import ChatRecord
from formside.chat import conversations as stored
from formside.chat.conversations import conversations, runs
from formside.chat.run.saves import Run
from formside.db import Database, for_update
from formside.i18n import _
from formside.problems import Conflict, NotFound, Unavailable

ApprovalDecision = Literal["once", "conversation", "deny"]
EXPIRED = "expired"
POLL_SECONDS = 0.5  # for a decision that went to another server


class Approvals:
    def __init__(self, db: Database, seconds: int) -> None:
        self._db = db
        self._seconds = seconds
        self._waiting: dict[str, asyncio.Event] = {}  # by call

    async def decide(self, user: User, conversation_id: str, call_id: str, decision: ApprovalDecision) -> None:
        for decided in await self._db.write(_decide, user, conversation_id, call_id, decision):
            if arrived := self._waiting.get(decided):
                arrived.set()

    async def wait_for_decision(self, run: Run, call_id: str) -> str:
        arrived = self._waiting[call_id] = asyncio.Event()
        try:
            async with asyncio.timeout(self._seconds):
                while True:
                    arrived.clear()
                    with suppress(Unavailable):  # the question outlasts a restart of the database
                        if decided := await self._db.read(_get_decision, run, call_id):
                            return decided
                    with suppress(TimeoutError):
                        await asyncio.wait_for(arrived.wait(), POLL_SECONDS)
        except TimeoutError:
            await self._db.write(_store_decision, run.conversation, call_id, EXPIRED)
            return await self._db.read(_get_decision, run, call_id) or EXPIRED
        finally:
            del self._waiting[call_id]


def _get_decision(connection: Connection, run: Run, call_id: str) -> str | None:
    return (connection.scalar(select(runs.c.decisions).filter_by(id=run.id)) or {}).get(call_id)


def _decide(
    connection: Connection, user: User, conversation_id: str, call_id: str, decision: ApprovalDecision
) -> list[str]:
    conversation = stored.get(connection, user, conversation_id)
    if decided := _store_decision(connection, conversation.id, call_id, decision):
        return decided
    every_run = select(runs.c.tools).filter_by(conversation_id=conversation.id).where(runs.c.tools.is_not(None))
    if any(use.call_id == call_id for tools in connection.scalars(every_run) for use in tools):
        raise Conflict(_("This request for permission is no longer open."), code="approval_closed")
    raise NotFound(_("There is no such tool call."))


def _store_decision(connection: Connection, conversation_id: str, call_id: str, decision: str) -> list[str]:
    """Store and audit a decision if its call is still waiting, and give the ids of the calls that it decides.

    Allowing a tool for the conversation also decides its other calls that are waiting.
    """
    locked = for_update(select(conversations.c.active_run, conversations.c.allowed).filter_by(id=conversation_id))
    run_id, allowed = connection.execute(locked).first() or (None, ())
    run = connection.execute(select(runs.c.tools, runs.c.decisions, runs.c.audited).filter_by(id=run_id)).first()
    if not run:
        return []
    decisions, audited = run.decisions or {}, run.audited
    waiting = [use for use in run.tools or () if use.state == "awaitingApproval" and use.call_id not in decisions]
    if not (decided := [use for use in waiting if use.call_id == call_id]):
        return []
    if decision == "conversation":
        tool = decided[0].server, decided[0].name
        decided = [use for use in waiting if (use.server, use.name) == tool]
        connection.execute(update(conversations).filter_by(id=conversation_id).values(allowed=tuple({*allowed, tool})))
    call_ids = [use.call_id for use in decided]
    connection.execute(
        update(runs).filter_by(id=run_id).values(decisions=decisions | dict.fromkeys(call_ids, decision))
    )
    for use in decided if audited else ():
        record = ChatRecord("approval", use.arguments_text, outcome=decision, tool=use.name, server=use.server)
        log.record(connection, audited, record)
    return call_ids
