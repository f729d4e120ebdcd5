"""Records the reading of a case as a reading of the submissions that it shows."""

from collections.abc import Iterable

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.audit.readings import ReadItem
from formside.cases import submitted
from formside.cases.store import Case
from formside.db import Database
from formside.submissions import reading


async def record(db: Database, user: User, read: Iterable[Case]) -> None:
    if showing := [case for case in read if case.submissions]:
        await db.write(record_in_transaction, user, showing)


def record_in_transaction(connection: Connection, user: User, read: Iterable[Case]) -> None:
    own = submitted.select_case_ids_of(user.id)
    for case in read:
        if case.submissions and not connection.scalar(own.where(submitted.links.c.case_id == case.id).limit(1)):
            for each in case.submissions:
                reading.record_reading(connection, user, "submission.read", ReadItem(each.form, each.id))
