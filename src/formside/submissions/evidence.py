"""What a submission's files show of its values. It is kept in each file's row, so it goes when that file does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import get_args

from sqlalchemy import Connection, select, update

from formside.forms.store import Form
from formside.submissions.history import StoredValues
from formside.submissions.provenance import EvidenceKind, ProposedValue, ValueEvidence
from formside.submissions.store import files


def save_proposed(
    connection: Connection, form: Form, submission_id: str, proposed: Mapping[str, Iterable[ProposedValue]]
) -> None:
    """Store what the Copilot read in each file, by its id, and forget the evidence of any earlier values."""
    rows = update(files).filter_by(form_id=form.id, submission_id=submission_id)
    connection.execute(rows.values(proposed=None, evidence=None))
    for document_id, values in proposed.items():
        connection.execute(rows.filter_by(document_id=document_id).values(proposed=tuple(values)))


def list_proposed(connection: Connection, form: Form, submission_id: str) -> dict[str, tuple[ProposedValue, ...]]:
    query = select(files.c.document_id, files.c.proposed).filter_by(form_id=form.id, submission_id=submission_id)
    return {row.document_id: row.proposed for row in connection.execute(query) if row.proposed}


def carry_proposed(
    earlier: Mapping[str, Iterable[ProposedValue]],
    later: Mapping[str, Iterable[ProposedValue]],
    before: StoredValues,
    after: StoredValues,
) -> dict[str, list[ProposedValue]]:
    """Add a correction's proposals to those that still apply. Rows are not followed through a changed repeat."""
    proposed_again = {each.path for values in later.values() for each in values}

    def still_applies(each: ProposedValue) -> bool:
        is_followed = not each.repeat or before["controls"][each.repeat] == after["controls"][each.repeat]
        return is_followed and each.path not in proposed_again

    return {
        document_id: [*filter(still_applies, earlier.get(document_id, ())), *later.get(document_id, ())]
        for document_id in {*earlier, *later}
    }


def save(
    connection: Connection, form: Form, submission_id: str, document_id: str, found: Iterable[ValueEvidence]
) -> None:
    row = update(files).filter_by(form_id=form.id, submission_id=submission_id, document_id=document_id)
    connection.execute(row.values(evidence=tuple(found)))


def list_searched(connection: Connection, form: Form, submission_id: str) -> set[str]:
    """List the ids of the files in which the submission's present values have been looked for."""
    query = select(files.c.document_id).filter_by(form_id=form.id, submission_id=submission_id)
    return set(connection.scalars(query.where(files.c.evidence.is_not(None))))


def list_best(connection: Connection, submission_ids: Collection[str]) -> dict[str, dict[str, ValueEvidence]]:
    """Give the strongest evidence of each value, by the submission's id and then by the value's path."""
    query = select(files.c.submission_id, files.c.evidence).where(files.c.submission_id.in_(submission_ids))
    rows = connection.execute(query.order_by(files.c.document_id))
    found = [(submission_id, each) for submission_id, of_file in rows for each in of_file or ()]
    best: dict[str, dict[str, ValueEvidence]] = defaultdict(dict)
    for submission_id, each in sorted(found, key=lambda pair: get_args(EvidenceKind).index(pair[1].kind)):
        best[submission_id].setdefault(each.path, each)
    return best
