"""A form as a file: to move it between workspaces and installations, or to bring it in from another builder."""

import asyncio
import json
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import UNSET, Meta

from formside import serialization
from formside.documents import file_type
from formside.documents.service import DocumentService
from formside.expressions import Scalar
from formside.forms.branding.brand import Brand
from formside.forms.design.definition import Definition
from formside.forms.option_lists import OptionList
from formside.i18n import _
from formside.lazy_import import import_in_thread
from formside.problems import FieldError, Invalid
from formside.providers.types import DEFAULT_MODEL
from formside.serialization import JsonStruct, Key, ShortString

FORMAT_VERSION = 1
MAX_CARRIED = 200  # globals, and option lists

_OWN_KEYS = set(Definition.__struct_encode_fields__)


class CarriedDocument(JsonStruct, frozen=True):
    name: ShortString
    content: bytes


class CarriedGlobal(JsonStruct, frozen=True):
    type: Scalar
    value: Any = UNSET  # which means that the export held it back


class Carried(JsonStruct, frozen=True, omit_defaults=True):
    """The keys that an export has beside those of its definition. It has each only if the form needs it."""

    images: dict[str, CarriedDocument] = {}
    check_documents: dict[str, CarriedDocument] = {}
    documents: dict[str, CarriedDocument] = {}
    globals: Annotated[dict[Key, CarriedGlobal], Meta(max_length=MAX_CARRIED)] = {}
    option_lists: Annotated[dict[Key, OptionList], Meta(max_length=MAX_CARRIED)] = {}
    workspace_brand: Brand | None = None
    logos: dict[str, bytes] = {}

    @property
    def all_documents(self) -> dict[str, CarriedDocument]:
        return self.images | self.check_documents | self.documents


class FormFile(NamedTuple):
    definition: Definition
    carried: Carried = Carried()


async def read_file(document_service: DocumentService, content: bytes, key: str | None = None) -> FormFile:
    """Read a form from a file of any kind that is accepted. Of several forms in it, take the one named `key`."""
    if file_type.is_pdf(content) and not content.lstrip().startswith((b"{", b"[")):
        pdf = await import_in_thread("formside.forms.importers.pdf.form")
        return FormFile(serialization.load(await document_service.examine(pdf.import_pdf, content), Definition))
    file = await asyncio.to_thread(_read_json_file, content)
    if isinstance(file, dict) and (file.keys() & {"formatVersion", "controls"} or set() < file.keys() <= _OWN_KEYS):
        carried = {name: file.pop(name) for name in Carried.__struct_encode_fields__ if name in file}
        return FormFile(read(file), serialization.parse(carried, Carried))
    detection = await import_in_thread("formside.forms.importers.detection")
    definition: Definition | None = await asyncio.to_thread(detection.import_definition, file, key)
    if not definition:
        raise _wrong_kind_error()
    return FormFile(definition)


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


def _find_controls(file: dict[str, Any], kind: str) -> Iterator[dict[str, Any]]:
    pending = [file]
    while pending:
        holder = pending.pop()
        if holder.get("kind") == kind:
            yield holder
        if isinstance(children := holder.get("controls"), list):
            pending += [child for child in children if isinstance(child, dict)]
