"""Who may use a document. It is its uploader's, until they submit it, or fix its id in a definition, global or token.

A fixed id is checked when it is saved, and from then on serves whoever uses that form, or only its staff if only a
control for reviewers names it. An id that only arrives in a value gives nobody anything.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.documents import store as documents
from formside.documents.store import Document, find_ids
from formside.forms import access, store
from formside.forms import globals as global_variables
from formside.forms.design.definition import Definition
from formside.forms.globals import Global
from formside.forms.store import ValidDraft
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors


def require_own_documents(connection: Connection, saver: User, saved: object, *, replaces: object = None) -> None:
    """Refuse each id that is new in `saved`, unless it is the saver's own."""
    new = find_ids(saved) and find_ids(saved) - find_ids(replaces)
    if foreign := new - documents.get_metadata(connection, new, owner=saver).keys():
        message = _("This names a document that is not yours. Upload the file, and use your copy.")
        raise_if_errors(
            FieldError(path, message)
            for path, text in _walk_texts(serialization.to_plain(saved), "")
            if find_ids(text) & foreign
        )


def save_valid_form(
    connection: Connection,
    saver: User,
    key: str,
    draft: ValidDraft,
    if_match: str | None = None,
    *,
    copied: Definition | None = None,
) -> None:
    """Save a user's draft, unless they may not edit the form, or it newly names a document of someone else's."""
    workspaces.lock(connection, saver.workspace)
    form = access.find_for_editing(connection, saver, key)
    before = copied or (form and store.get_draft(connection, form))
    store.save_valid_draft(connection, saver.workspace, key, draft, if_match)
    require_own_documents(connection, saver, draft.definition, replaces=before)


def get_for_form(connection: Connection, user: User, definition: Definition, document_id: str) -> Document:
    """Load a document, if this user may use it on this form."""
    if not (found := find_for_form(connection, user, definition, [document_id])):
        raise documents.not_found_error()
    return found[0]


def find_for_form(connection: Connection, user: User, definition: Definition, ids: Sequence[str]) -> list[Document]:
    """Load those of the documents that this user may use on this form, each once and in the order given."""
    found = documents.get_metadata(connection, ids, owner=user)
    if foreign := set(ids) - found.keys():
        fixed = find_fixed_ids(definition.for_submitters, global_variables.list_all(connection, user.workspace))
        found |= documents.get_metadata(connection, foreign & {*user.claims.documents, *fixed})
    return [found[each] for each in dict.fromkeys(ids) if each in found]


def find_fixed_ids(definition: Definition, globals_: Mapping[str, Global]) -> set[str]:
    """Find the documents that a definition names, itself or through a global."""
    return find_ids([definition, *(stored for key, stored in globals_.items() if ("globals", key) in definition.reads)])


def _walk_texts(plain: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(plain, str):
        yield path.removesuffix(".expr"), plain
    elif isinstance(plain, dict):
        for key, value in plain.items():
            yield from _walk_texts(value, serialization.join_path(path, key))
    elif isinstance(plain, list):
        for index, value in enumerate(plain):
            yield from _walk_texts(value, f"{path}[{index}]")
