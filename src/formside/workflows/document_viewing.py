"""Who may open a document: its uploader, a reader of its submission, and the users of a form that names it.

A document that only a control for reviewers names is for the form's staff.
"""

from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms import access, reviewers, store, versions
from formside.forms import globals as global_variables
from formside.forms.document_access import find_fixed_ids
from formside.submissions import reading


async def open_document(db: Database, user: User, document_id: str, action: str) -> Document:
    """Load a document whose content is about to be shown. For a reader of its submission, that is an `access` entry."""
    document = await db.read(get_for_viewing, user, document_id)
    if submission := await db.read(reading.find_readable_by_file, user, document_id):
        await db.write(reading.record_reading, user, action, submission)
    return document


def get_for_viewing(connection: Connection, user: User, document_id: str) -> Document:
    found = documents.get_metadata(connection, [document_id], owner=user)
    if not found and _is_shared_with(connection, user, document_id):
        found = documents.get_metadata(connection, [document_id])
    if not found:
        raise documents.not_found_error()
    return found[document_id]


def _is_shared_with(connection: Connection, user: User, document_id: str) -> bool:
    if document_id in user.claims.documents:
        return True
    if reading.find_readable_by_file(connection, user, document_id):
        return True
    rights, usable = access.list_rights(connection, user), []
    for form, version, definition, *_rest in versions.list_online(connection, user.workspace):
        may_open = user.only_form in (None, form.id) and (definition.access == "public" or not user.is_visitor)
        if rights[form.id].may_edit:
            usable.append(definition)
        elif definition.office_controls and (
            rights[form.id].may_read_submissions or reviewers.list_steps_of(connection, user, form, version or 0)
        ):
            usable.append(definition.without_checks)
        elif may_open and user.may(Permission.FORMS_SUBMIT):
            usable.append(definition.without_checks.for_submitters)
    if user.may(Permission.FORMS_DESIGN):
        editable = (form for form in store.list_all(connection, user.workspace) if rights[form.id].may_edit)
        usable += [store.get_draft(connection, form) for form in editable]
    globals_ = global_variables.list_all(connection, user.workspace)
    return any(document_id in find_fixed_ids(definition, globals_) for definition in usable)
