"""Who may use a document. It is its uploader's, until they submit it, or fix its id in a definition, global or token.

A fixed id is checked when it is saved, and from then on serves whoever uses that form. An id that only arrives in a
value gives nobody anything.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.documents import store as documents
from formside.documents.store import Document, ids_in
from formside.forms import globals as global_variables
from formside.forms import store, submissions, versions
from formside.forms.definition import Definition
from formside.forms.globals import Global
from formside.i18n import _
from formside.problems import Fault, refuse


def check(connection: Connection, saver: User, saved: object, *, replaces: object = None) -> None:
    """Refuse each id that is new in `saved`, unless it is the saver's own."""
    new = ids_in(saved) and ids_in(saved) - ids_in(replaces)
    if foreign := new - documents.described(connection, new, owner=saver).keys():
        message = _("This names a document that is not yours. Upload the file, and use your copy.")
        refuse(Fault(path, message) for path, text in _texts(shapes.to_plain(saved), "") if ids_in(text) & foreign)


def save_form(
    connection: Connection,
    saver: User,
    key: str,
    definition: Definition,
    if_match: str | None = None,
    *,
    copied: Definition | None = None,
) -> None:
    workspaces.lock(connection, saver.workspace)
    form = store.find(connection, saver.workspace, key)
    before = copied or (form and store.draft(connection, form))
    store.put(connection, saver.workspace, key, definition, if_match)
    check(connection, saver, definition, replaces=before)  # last, as only a sound definition can be searched


def for_form(connection: Connection, user: User, definition: Definition, document_id: str) -> Document:
    """A document that this user may use on this form."""
    found = documents.described(connection, [document_id], owner=user)
    if not found and (
        document_id in user.claims.documents
        or document_id in _fixed(user, definition, global_variables.every(connection, user.workspace))
    ):
        found = documents.described(connection, [document_id])
    return _one(found)


def for_viewing(connection: Connection, user: User, document_id: str) -> Document:
    found = documents.described(connection, [document_id], owner=user)
    if not found and _is_shared_with(connection, user, document_id):
        found = documents.described(connection, [document_id])
    return _one(found)


def _is_shared_with(connection: Connection, user: User, document_id: str) -> bool:
    if document_id in user.claims.documents:
        return True
    if user.may(Permission.SUBMISSIONS_READ) and submissions.holds_file(connection, user.workspace, document_id):
        return True
    online = versions.online(connection, user.workspace) if user.may(Permission.FORMS_SUBMIT) else []
    usable = [
        definition
        for form, _version, definition in online
        if user.only_form in (None, form.id) and (definition.access == "public" or not user.is_visitor)
    ]
    if user.may(Permission.FORMS_DESIGN):
        usable += [store.draft(connection, form) for form in store.every(connection, user.workspace)]
    globals_ = global_variables.every(connection, user.workspace)
    return any(document_id in _fixed(user, definition, globals_) for definition in usable)


def _fixed(user: User, definition: Definition, globals_: Mapping[str, Global]) -> set[str]:
    """The documents of its checks are for designers only."""
    shared = definition if user.may(Permission.FORMS_DESIGN) else definition.without_checks
    return ids_in([shared, *(stored for key, stored in globals_.items() if ("globals", key) in definition.reads)])


def _one(found: Mapping[str, Document]) -> Document:
    for document in found.values():
        return document
    raise documents.missing()


def _texts(plain: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(plain, str):
        yield path.removesuffix(".expr"), plain
    elif isinstance(plain, dict):
        for key, value in plain.items():
            yield from _texts(value, shapes.join_path(path, key))
    elif isinstance(plain, list):
        for index, value in enumerate(plain):
            yield from _texts(value, f"{path}[{index}]")
