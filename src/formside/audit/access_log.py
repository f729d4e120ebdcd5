"""Records each reading of the audit log or of submissions as an entry, which is committed before anything is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from formside.audit import admin_log, index, log, readings
from formside.audit.admin_log import Actor
from formside.audit.readings import IdSpan, ReadItem
from formside.db import Database


def record_search(
    connection: Connection, actor: Actor, action: str, details: Mapping[str, str], reference: str | None
) -> int:
    """Record a search of the log, and give its entry's number. `reference` is of a conversation that it shows."""
    sequence = admin_log.record_access(connection, actor, action, details=details, target=reference)
    if reference:
        facts = {"form": readings.CONVERSATIONS, "actor": admin_log.describe_actor(actor), "action": action}
        readings.add(connection, actor.workspace, sequence, [IdSpan(reference, reference)], **facts)
    return sequence


def record_submissions_read(
    connection: Connection,
    actor: Actor,
    action: str,
    form: str,
    spans: Iterable[IdSpan],
    *,
    target: str | None = None,
    count: int | None = None,
) -> None:
    """Record that submissions were read. The entry has no text: a search's words would outlive an erasure."""
    facts = {"form": form, "actor": admin_log.describe_actor(actor), "action": action}
    counts = None if count is None else {"submissions": count}
    sequence = log.append(connection, actor.workspace, kind="access", target=target, counts=counts, **facts)
    readings.add(connection, actor.workspace, sequence, spans, **facts)


def record_each_read(connection: Connection, actor: Actor, action: str, read: Iterable[ReadItem]) -> None:
    """Record that these very submissions were read, with one entry for each of their forms."""
    spans: dict[str, list[IdSpan]] = defaultdict(list)
    for item in dict.fromkeys(read):
        spans[item.form].append(item.span)
    for form, of_form in spans.items():
        record_submissions_read(connection, actor, action, form, of_form, count=len(of_form))


async def update_index(db: Database, workspace: str) -> None:
    has_more = True
    while has_more:  # in short transactions, between which chats can write
        words_by_text = await db.read(index.split_next_batch, workspace)
        has_more = await db.write(index.index_next_batch, workspace, words_by_text=words_by_text)
