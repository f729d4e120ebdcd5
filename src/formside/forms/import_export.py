"""A form as a file: to move it between workspaces and installations, or to bring it in from another builder."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.documents import file_type
from formside.documents import store as documents
from formside.documents.service import DocumentService
from formside.forms.controls.static import Image
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import Check
from formside.i18n import _
from formside.lazy_import import import_in_thread
from formside.problems import FieldError, Invalid
from formside.providers.types import DEFAULT_MODEL
from formside.serialization import JsonStruct, ShortString

FORMAT_VERSION = 1
MAX_DOCUMENT_BYTES = 5_000_000  # bytes of documents: in base64, they still fit a request

_OWN_KEYS = set(Definition.__struct_encode_fields__)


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


async def import_file(
    document_service: DocumentService, user: User, content: bytes, key: str | None = None
) -> Definition:
    """Read a form from a file of any kind that is accepted. Of several forms in it, take the one named `key`."""
    if file_type.is_pdf(content) and not content.lstrip().startswith((b"{", b"[")):
        pdf = await import_in_thread("formside.forms.importers.pdf.form")
        return serialization.load(await document_service.examine(pdf.import_pdf, content), Definition)
    file = await asyncio.to_thread(_read_json_file, content)
    if isinstance(file, dict) and (file.keys() & {"formatVersion", "controls"} or set() < file.keys() <= _OWN_KEYS):
        return await import_with_documents(document_service, user, file)
    detection = await import_in_thread("formside.forms.importers.detection")
    definition: Definition | None = await asyncio.to_thread(detection.import_definition, file, key)
    if not definition:
        raise _wrong_kind_error()
    return definition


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


def _read_json_file(content: bytes) -> object:
    """Read JSON in any of the encodings that it may have."""
    encoding = json.detect_encoding(content)
    text = content[:1000].decode(encoding, "ignore")
    if not text.lstrip().startswith(("{", "[", '"')):
        raise _wrong_kind_error(code="not_json")
    if not encoding.startswith("utf-8"):
        content = content.decode(encoding, "replace").encode()
    return serialization.read_json(content)


def _wrong_kind_error(code: str | None = None) -> Invalid:
    message = _("Choose a Formside export, a fillable PDF, or the JSON of a Form.io or SurveyJS form.")
    return Invalid(FieldError("", message), code=code)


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
