"""Gives a person a copy of what is held about them, as a ZIP file."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.audit import access_log, admin_log
from formside.audit.readings import ReadItem
from formside.db import Database, now
from formside.forms import access, policies
from formside.i18n import _, format_number, translate
from formside.workflows.erasure import Counts
from formside.workflows.personal_data import holdings
from formside.workflows.personal_data.holdings import HOLDINGS, Holding
from formside.workflows.personal_data.subjects import HeldItem, Subject
from formside.workflows.zip_stream import ZipMember, stream_zip


class DisclosedItems(NamedTuple):
    """What a copy has, by the names of the holdings, and how many items the forms' policies keep out of it."""

    items: dict[str, list[HeldItem]]
    withheld: int


async def disclose(db: Database, actor: User, subject: Subject) -> AsyncIterator[bytes]:
    """Record a disclosure, and give the chunks of its ZIP file."""
    contents = await db.read(select_contents, actor, await db.compute(holdings.find_all, subject))
    await db.write(_record_disclosure, actor, subject, contents)
    return stream_zip(db, _list_members(db, subject, contents))


def select_contents(connection: Connection, actor: User, held: dict[str, list[HeldItem]]) -> DisclosedItems:
    """Leave out what belongs to a form whose policy names readers that the actor is not among."""
    closed = {
        form_id
        for form_id, policy in policies.list_all(connection, actor.workspace).items()
        if policy.readers is not None and not access.may_read_submissions(actor, policy)
    }
    items = {name: [each for each in found if each.form_id not in closed] for name, found in held.items()}
    return DisclosedItems(items, sum(len(held[name]) - len(items[name]) for name in held))


def _record_disclosure(connection: Connection, actor: User, subject: Subject, contents: DisclosedItems) -> None:
    """Record the disclosure, and that each of its submissions has been read."""
    by_form = holdings.group_by_form(connection, subject, contents.items["submissions"])
    read = [ReadItem(form.key, each) for form, ids in by_form for each in ids]
    access_log.record_each_read(connection, actor, "submissions.exported", read)
    counts = serialization.to_plain(Counts.from_held(contents.items))
    admin_log.record_access(connection, actor, "person.disclosed", subject.masked_reason, counts=counts)


async def _list_members(db: Database, subject: Subject, contents: DisclosedItems) -> AsyncIterator[ZipMember]:
    def copy(connection: Connection, holding: Holding, item: HeldItem) -> list[ZipMember]:
        return list(holding.copy(connection, subject, item))

    yield ZipMember.from_lines("README.txt", _write_cover(subject, contents))
    for holding in HOLDINGS:
        for item in contents.items[holding.name]:
            for member in await db.read(copy, holding, item):
                yield member


def _write_cover(subject: Subject, contents: DisclosedItems) -> list[str]:
    lines = [_("A copy of your data, made on %(day)s", day=now().date().isoformat()), ""]
    if (person := subject.person) and person.name:
        lines.append(_("Name") + f": {person.name} ({person.username or person.external_id})")
    if person and person.email:
        lines.append(_("E-mail address") + f": {person.email}")
    counts = {holding.title: len(contents.items[holding.name]) for holding in HOLDINGS}
    lines += [f"{translate(title)}: {format_number(count)}" for title, count in counts.items() if count]
    lines += ["", _("A file that was submitted is in its submission’s folder.")]
    if contents.withheld:
        message = _(
            "This copy is not complete. Items left out, since whoever made it may not read their forms: %(count)s",
            count=format_number(contents.withheld),
        )
        lines += ["", message]
    return lines
