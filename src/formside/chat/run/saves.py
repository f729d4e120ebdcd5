"""What a run has produced since its last save, and how the saves of many runs are stored together."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import structs
from sqlalchemy import Connection, bindparam, insert, select, update

from formside import serialization
from formside.audit import log, masking
from formside.audit.log import AuditContext, ChatRecord
from formside.chat.conversations import conversations, events, runs
from formside.chat.events import (
    Append,
    Change,
    Event,
    Notice,
    Outputs,
    Proposals,
    RunChange,
    Sources,
    StatusMessage,
    ToolChange,
    ToolUse,
)
from formside.chat.turns import ToolStep
from formside.db import for_update, notify
from formside.providers.masking.placeholders import StoredPlaceholder
from formside.usage import token_usage
from formside.usage.token_usage import UsageRecord


class Run(NamedTuple):
    id: str
    conversation: str
    base_sequence: int


class RunSave(NamedTuple):
    id: str
    run: Run
    changes: list[Change]
    events: list[Event]
    records: list[ChatRecord]  # a response gets its text when it is stored
    steps: tuple[ToolStep, ...] | None = None  # all of them, if they have changed
    sent: dict[str, str] | None = None
    usage: UsageRecord | None = None  # with the run's end
    placeholders: tuple[StoredPlaceholder, ...] | None = None  # all of them, if they have changed

    @property
    def is_only_text(self) -> bool:
        return not (self.records or self.steps or self.sent or self.placeholders) and all(
            isinstance(change, Append) for change in self.changes
        )


# How a call ends if its run ends first, by its state.
_UNFINISHED_CALLS = {
    "preparing": {"state": "failed", "stopped": "beforeCall"},
    "awaitingApproval": {"state": "denied"},
    "running": {"state": "failed", "stopped": "duringCall"},
}

ADD_EVENTS = insert(events)
UPDATE_CONVERSATION = update(conversations).where(conversations.c.id == bindparam("target"))
_ADVANCE = UPDATE_CONVERSATION.values(sequence=conversations.c.sequence + bindparam("more"))
_UPDATE_RUN = update(runs).where(runs.c.id == bindparam("target"))
_APPEND = _UPDATE_RUN.values(
    text=runs.c.text + bindparam("more_text"), reasoning=runs.c.reasoning + bindparam("more_reasoning")
)
_STORED_RUN = select(
    *runs.c["text", "reasoning", "notices", "tools", "proposals", "outputs", "unsupported", "audited", "sent"]
).where(runs.c.id == bindparam("target"))
_LOCK_CONVERSATIONS = for_update(
    select(conversations.c.active_run, conversations.c.last_save)
    .where(conversations.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(conversations.c.id)
)


def commit(connection: Connection, saves: list[RunSave]) -> set[str]:
    """Store the saves of the runs that are still allowed to write, and give the ids of those runs."""
    locked = connection.execute(_LOCK_CONVERSATIONS, {"ids": [save.run.conversation for save in saves]}).all()
    active, last_saves = {row.active_run for row in locked}, {row.last_save for row in locked}
    stored = {save.run.id for save in saves if save.run.id in active or save.id in last_saves}
    if saves := [save for save in saves if save.run.id in active and save.id not in last_saves]:
        advanced = [{"target": save.run.conversation, "more": len(save.events), "last_save": save.id} for save in saves]
        connection.execute(_ADVANCE, advanced)
    if changed := [save for save in saves if save.events]:
        connection.execute(ADD_EVENTS, [row for save in changed for row in event_rows(save.run, save.events)])
        connection.execute(_APPEND, [_build_append_row(save) for save in changed])
        notify.send(connection, [save.run.conversation for save in changed])
    to_audit = [entry for save in saves if not save.is_only_text for entry in _commit_details(connection, save)]
    log.append_all(connection, [(audited.workspace, log.mask_record(audited, record)) for audited, record in to_audit])
    token_usage.add_records(connection, (save.usage for save in saves))
    return stored


def build_final_changes(
    run: Run, tools: Iterable[ToolUse], ending: RunChange, response: ChatRecord
) -> tuple[list[Change], list[ChatRecord]]:
    """Build a run's last changes and audit records. No call stays open: one that awaits the user is denied."""
    changes: list[Change] = []
    records = []
    for use in tools:
        if use.state in _UNFINISHED_CALLS:
            was_asking = use.state == "awaitingApproval"
            changes.append(ToolChange.from_use(run.id, structs.replace(use, **_UNFINISHED_CALLS[use.state])))
            records.append(
                ChatRecord("tool", outcome="denied" if was_asking else "cancelled", tool=use.name, server=use.server)
            )
    return [*changes, ending], [*records, response]


def event_rows(run: Run, numbered: list[Event]) -> list[dict[str, object]]:
    return [{"conversation_id": run.conversation, **event._asdict()} for event in numbered]


def _build_append_row(save: RunSave) -> dict[str, str]:
    row = {"target": save.run.id, "more_text": "", "more_reasoning": ""}
    for change in save.changes:
        if isinstance(change, Append):
            row[f"more_{change.part}"] += change.text
    return row


def _commit_details(connection: Connection, save: RunSave) -> list[tuple[AuditContext, ChatRecord]]:
    """Store all of a save besides its text, and give the records that are still to be audited."""
    so_far = connection.execute(_STORED_RUN, {"target": save.run.id}).one()
    text, reasoning, notices, tools, proposals, outputs, unsupported, audited, sent = so_far
    columns: dict[str, object] = {"steps": save.steps} if save.steps else {}
    if save.sent:
        columns["sent"] = sent = save.sent
    if save.placeholders:
        connection.execute(UPDATE_CONVERSATION, {"target": save.run.conversation, "placeholders": save.placeholders})
    for change in save.changes:
        match change:
            case Notice(code=code, detail=detail):
                columns["notices"] = notices = (*(notices or ()), StatusMessage(code, detail))
            case ToolChange():
                columns["tools"] = tools = tuple({use.call_id: use for use in (*(tools or ()), change.use)}.values())
            case Sources(sources=sources, unsupported=unsupported):
                columns |= {"sources": sources, "unsupported": unsupported}
            case Proposals(values=proposed):
                columns["proposals"] = proposals = (*(proposals or ()), *proposed)
            case Outputs(values=outputs, targets=targets):
                columns |= {"outputs": outputs, "targets": targets}
            case RunChange(state=state, error=error):
                columns |= {"state": state, "error": error, "sent": None}
                columns["audited"] = audited and structs.replace(audited, known={})
                connection.execute(
                    UPDATE_CONVERSATION, {"target": save.run.conversation, "active_run": None, "lease": None}
                )
    if columns:
        connection.execute(_UPDATE_RUN, {"target": save.run.id, **columns})
    shown = (sent or {}) | ({"reasoning": reasoning} if reasoning else {})
    shown |= {"outputs": serialization.encode(outputs)} if outputs else {}
    if audited and unsupported and any(record.kind == "response" for record in save.records):
        spans = [(each.start, each.start + len(each.text)) for each in unsupported]
        shown["unsupported"] = "\n".join(dict.fromkeys(masking.mask_excerpts(text, spans, audited.known)))
    return [
        (
            audited,
            structs.replace(record, text=text, details=record.details | shown) if record.kind == "response" else record,
        )
        for record in (save.records if audited else ())
    ]
