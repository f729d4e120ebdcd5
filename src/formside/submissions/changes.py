"""What a correction changed in a submission's answers."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from formside.submissions.answers import SubmittedValue

_Row = Sequence[SubmittedValue]


class AnswerChange(NamedTuple):
    """One answer that differs, or one row of a repeat. A row that was added or removed lacks one side."""

    label: str
    old: _Row
    new: _Row
    row: int | None = None  # from 1; of a removed row, where it was
    column: str | None = None  # the label of the one cell that differs


def list_changes(before: Iterable[SubmittedValue], after: Iterable[SubmittedValue]) -> Iterator[AnswerChange]:
    """Compare the answers of two revisions, which are of the same version."""
    for old, new in zip(before, after, strict=True):
        if new.rows is not None:
            yield from _compare_rows(new.label, old.rows or (), new.rows)
        elif _identify(old) != _identify(new):
            yield AnswerChange(new.label, [old], [new])


def _compare_rows(label: str, before: Sequence[_Row], after: Sequence[_Row]) -> Iterator[AnswerChange]:
    """List the changes to a repeat. Rows are matched first, so that removing one does not change those after it."""
    old_keys, new_keys = ([tuple(map(_identify, row)) for row in rows] for rows in (before, after))
    for kind, *bounds in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
        for old_at, new_at in zip_longest(range(*bounds[:2]), range(*bounds[2:])) if kind != "equal" else ():
            if old_at is None:
                yield AnswerChange(label, [], after[new_at], new_at + 1)
            elif new_at is None:
                yield AnswerChange(label, before[old_at], [], old_at + 1)
            else:
                cells = list_changes(before[old_at], after[new_at])
                yield from (each._replace(label=label, row=new_at + 1, column=each.label) for each in cells)


def _identify(answer: SubmittedValue) -> tuple[str, ...]:
    return answer.text, *answer.document_ids
