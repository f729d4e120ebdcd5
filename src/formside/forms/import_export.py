"""A form as a file, to move between workspaces and installations."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.documents import store as documents
from formside.documents.service import DocumentService
from formside.forms.controls.static import Image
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
    """Export a form with its images and its checks' documents. It loses one that is gone, or that does not fit."""
    images, of_checks = _list_image_ids(definition), documents.find_ids(definition.checks)
    wanted, carried, room = images | of_checks, {}, MAX_DOCUMENT_BYTES
    found = documents.get_metadata(connection, wanted)
    for id in sorted(found, key=lambda id: (id not in images, id)):
        document = found[id]
        if (size := documents.get_file(connection, document).size) <= room:
            carried[id] = _ExportedDocument(document.name, documents.get_content(connection, document))
            room -= size
    file = export(_replace_document_ids(definition, dict.fromkeys(wanted - carried.keys())))
    for key, ids in (("images", images), ("checkDocuments", of_checks - images)):
        if ids & carried.keys():
            file[key] = {id: each for id, each in carried.items() if id in ids}
    return file


async def import_with_documents(document_service: DocumentService, user: User, file: object) -> Definition:
    """Read an exported form, and store the documents that came with it as this user's."""
    carried: dict[str, _ExportedDocument] = {}
    for key in ("images", "checkDocuments"):
        given = file.pop(key, {}) if isinstance(file, dict) else {}
        carried |= serialization.parse(given, dict[str, _ExportedDocument], key)
    definition = read(file)
    wanted = sorted((_list_image_ids(definition) | documents.find_ids(definition.checks)) & carried.keys())
    copies = {id: (await document_service.add_content(user, carried[id].name, carried[id].content)).id for id in wanted}
    return _replace_document_ids(definition, copies)


def export(definition: Definition) -> dict[str, Any]:
    file = {"formatVersion": FORMAT_VERSION, **serialization.to_plain(definition)}
    for chat in _find_controls(file, "chat"):
        chat["model"] = chat["model"] or DEFAULT_MODEL
    return file


def read(file: object) -> Definition:
    if isinstance(file, dict):
        version = file.pop("formatVersion", None)
        if version is None:  # from before chats had these two settings
            for chat in _find_controls(file, "chat"):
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
    file = serialization.to_plain(definition)
    for image in _find_controls(file, "image"):
        image["document"] = new_ids.get(image["document"], image["document"])
    return structs.replace(serialization.parse(file, Definition), checks=serialization.load(checks, tuple[Check, ...]))


def _list_image_ids(definition: Definition) -> set[str]:
    return documents.find_ids([each.control.document for each in definition.outline if isinstance(each.control, Image)])


def _find_controls(file: dict[str, Any], kind: str) -> Iterator[dict[str, Any]]:
    pending = [file]
    while pending:
        holder = pending.pop()
        if holder.get("kind") == kind:
            yield holder
        if isinstance(children := holder.get("controls"), list):
            pending += [child for child in children if isinstance(child, dict)]
