"""Takes the texts of entries away, with their salt. The entries stay, and so does the proof."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select, update

from formside.audit import chain, index, links, log, policy
from formside.audit.log import entries
from formside.db import split_into_batches

BATCH = 2000


def erase(connection: Connection, workspace: str, sequences: Sequence[int], **facts: Any) -> None:
    """Erase the texts of these entries, and add the `erasure` entry that accounts for them.

    Choose them with the log's head locked.
    """
    erasure_hash = chain.ErasureHash()
    for sequence in sequences:
        erasure_hash.add(sequence)
    erasure = log.append(
        connection, workspace, kind="erasure", erased_hash=erasure_hash.hash if sequences else None, **facts
    )
    clear_texts = (
        update(entries).filter_by(workspace=workspace).values(erased_by=erasure, salt=None, text=None, details=None)
    )
    for batch in split_into_batches(sequences, BATCH):
        connection.execute(clear_texts.where(entries.c.sequence.in_(batch)))
        index.remove_words(connection, workspace, batch)


def erase_matching(
    connection: Connection, workspace: str, which: ColumnElement[bool], *, action: str, form: str
) -> None:
    """Erase the texts that a form's matching entries still have. If they have none, no entry is added."""
    log.get_head(connection, workspace, lock=True)
    if sequences := sorted(connection.scalars(_select_with_text(workspace).where(which))):
        erase(connection, workspace, sequences, action=action, form=form, counts={"auditEntries": len(sequences)})


def expire(connection: Connection, workspace: str, before: datetime) -> int:
    """Erase the next batch of texts that are older than `before`, and return how many there were."""
    done = policy.get_expired_sequence(connection, workspace)
    old = select(entries.c.sequence).where(entries.c.workspace == workspace, entries.c.time < before)
    last = connection.scalar(old.order_by(entries.c.time.desc(), entries.c.sequence.desc()).limit(1)) or 0
    if last <= done:
        return 0
    log.get_head(connection, workspace, lock=True)
    due = (
        _select_with_text(workspace).add_columns(entries.c.reference).where(entries.c.sequence.between(done + 1, last))
    )
    found = connection.execute(due.order_by(entries.c.sequence).limit(BATCH)).all()
    if found:
        counts = {"auditEntries": len(found)}
        erase(connection, workspace, [row.sequence for row in found], action="retention.applied", counts=counts)
        has_text = exists(_select_with_text(workspace).where(entries.c.reference == links.links.c.reference))
        links.remove(connection, workspace, {row.reference for row in found if row.reference}, ~has_text)
    policy.change(connection, workspace, expired=found[-1].sequence if len(found) == BATCH else last)
    return len(found)


def count_expired(connection: Connection, workspace: str, before: datetime) -> int:
    old = _select_with_text(workspace).where(entries.c.time < before)
    return connection.execute(old.with_only_columns(func.count())).scalar_one()


def _select_with_text(workspace: str) -> Select[int]:
    return select(entries.c.sequence).where(entries.c.workspace == workspace, entries.c.salt.is_not(None))
