"""A form as a file, to move between workspaces and installations."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.documents import store as documents
from formside.documents.service import DocumentService
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import Check
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.providers.types import DEFAULT_MODEL
from formside.serialization import JsonStruct, ShortString

FORMAT_VERSION = 1
MAX_DOCUMENT_BYTES = 5_000_000  # bytes of documents: in base64, they still fit a request


class _ExportedDocument(JsonStruct, frozen=True):
    name: ShortString
    content: bytes


def export_with_documents(connection: Connection, definition: Definition) -> dict[str, Any]:
    """Export a form with the documents of its checks. A check loses one that is gone, or that does not fit."""
    wanted, carried, room = documents.find_ids(definition.checks), {}, MAX_DOCUMENT_BYTES
    for id, document in sorted(documents.get_metadata(connection, wanted).items()):
        if (size := documents.get_file(connection, document).size) <= room:
            carried[id] = _ExportedDocument(document.name, documents.get_content(connection, document))
            room -= size
    file = export(_replace_document_ids(definition, dict.fromkeys(wanted - carried.keys())))
    return file | {"checkDocuments": carried} if carried else file


async def import_with_documents(document_service: DocumentService, user: User, file: object) -> Definition:
    """Read an exported form, and store the documents that came with it as this user's."""
    given = file.pop("checkDocuments", {}) if isinstance(file, dict) else {}
    carried, definition = serialization.parse(given, dict[str, _ExportedDocument], "checkDocuments"), read(file)
    wanted = sorted(documents.find_ids(definition.checks) & carried.keys())
    copies = {id: (await document_service.add_content(user, carried[id].name, carried[id].content)).id for id in wanted}
    return _replace_document_ids(definition, copies)


def export(definition: Definition) -> dict[str, Any]:
    file = {"formatVersion": FORMAT_VERSION, **serialization.to_plain(definition)}
    for chat in _find_chats(file):
        chat["model"] = chat["model"] or DEFAULT_MODEL
    return file


def read(file: object) -> Definition:
    if isinstance(file, dict):
        version = file.pop("formatVersion", None)
        if version is None:  # from before chats had these two settings
            for chat in _find_chats(file):
                chat.setdefault("model", DEFAULT_MODEL)
                chat.setdefault("responseFormat", "none")
        elif version != FORMAT_VERSION or version is True:
            message = _(
                "This release reads format %(known)d. Upgrade Formside to open this file.", known=FORMAT_VERSION
            )
            raise Invalid(FieldError("formatVersion", message))
    return serialization.parse(file, Definition)


def _replace_document_ids(definition: Definition, new_ids: Mapping[str, str | None]) -> Definition:
    checks = serialization.encode(definition.checks)
    for old, new in new_ids.items():
        checks = checks.replace(serialization.encode(old), serialization.encode(new))
    return structs.replace(definition, checks=serialization.load(checks, tuple[Check, ...]))


def _find_chats(file: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending = [file]
    while pending:
        holder = pending.pop()
        if holder.get("kind") == "chat":
            yield holder
        if isinstance(children := holder.get("controls"), list):
            pending += [child for child in children if isinstance(child, dict)]
