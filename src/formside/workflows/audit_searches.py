"""Beginning a search of the audit log: recording it, and working out whether it asks "who read this?"."""

import re

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.users import User
from formside.audit import access_log, readings, search
from formside.audit.readings import ReadItem
from formside.audit.search import AuditFilter
from formside.db import Database
from formside.submissions import reading

_SUBMISSION_ID = re.compile(r"(?:\S*/)?([0-9a-f]{24})")  # alone, or at the end of its page's address


async def begin_search(db: Database, user: User, action: str, wanted: AuditFilter, opened: str = "") -> AuditFilter:
    """Record a search, and bring the index up to date. `opened` is the conversation that is shown beside its results.

    Returns the filter to search with, which leaves out the search's own entry.
    """
    details = wanted.audit_details | ({"conversation": opened} if opened else {})
    shown = opened or ("" if wanted.is_about_staff else wanted.facets.get("reference", wanted.text))
    reference = await db.read(search.find_reference, user.workspace, shown)
    sequence = await db.write(access_log.record_search, user, action, details, reference)
    await access_log.update_index(db, user.workspace)
    return await db.read(_resolve_read_item, user.workspace, structs.replace(wanted, before=sequence))


def _resolve_read_item(connection: Connection, workspace: str, wanted: AuditFilter) -> AuditFilter:
    if match := _SUBMISSION_ID.fullmatch(wanted.text.lower()[:2000]):
        form = (
            reading.find_form_key(connection, workspace, match[1])
            or readings.find_form(connection, workspace, match[1])
            or wanted.facets.get("form")
        )
        return structs.replace(wanted, text=match[1], read_item=ReadItem(form, match[1]) if form else None)
    # Without a kind of the staff's, a reference asks for the conversation itself.
    named = wanted.text or wanted.facets.get("reference", "")
    if wanted.is_about_staff and (reference := search.find_reference(connection, workspace, named)):
        facets = {name: value for name, value in wanted.facets.items() if (name, value) != ("reference", reference)}
        return structs.replace(
            wanted, text=reference, facets=facets, read_item=ReadItem(readings.CONVERSATIONS, reference)
        )
    return wanted
