"""Entries for reviewers' decisions. Each is bound to the values that were decided on, and holds none of them."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from formside.audit import admin_log, log, text_erasure
from formside.audit.admin_log import Actor

_encoder = msgspec.json.Encoder(order="sorted", decimal_format="number")


class DecidedSubmission(NamedTuple):
    form: str
    form_version: int
    id: str
    reference: str
    step: str
    revision: int  # that the decision made
    values: object


def record_decision(
    connection: Connection, reviewer: Actor, event: str, masked_comment: str | None, decided: DecidedSubmission
) -> int:
    """Record a decision, and give its entry's number."""
    digest = hash_values(decided.reference, decided.values)
    return log.append(
        connection,
        reviewer.workspace,
        kind="decision",
        actor=admin_log.describe_actor(reviewer),
        action=f"submission.{event}",
        form=decided.form,
        form_version=decided.form_version,
        target=decided.id,
        text=masked_comment,
        details={"step": decided.step, "revision": str(decided.revision), "valuesHash": digest},
    )


def hash_values(reference: str, values: object) -> str:
    """Hash a submission's values. The log lacks its reference, so an auditor cannot simply guess them."""
    return sha256(_encoder.encode({"reference": reference, "values": values})).hexdigest()


def erase_decisions(connection: Connection, workspace: str, form: str, sequences: Sequence[int]) -> None:
    """Erase the comments, hashes and salts of decisions, where retention has not taken them already."""
    if sequences:
        decisions = log.entries.c.sequence.in_(sequences)
        text_erasure.erase_matching(connection, workspace, decisions, action="decisions.erased", form=form)
