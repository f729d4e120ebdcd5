"""A form as a file, to move between workspaces and installations."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside import shapes
from formside.accounts.users import User
from formside.documents import store as documents
from formside.documents.library import Library
from formside.forms.definition import Definition
from formside.forms.saved_checks import Check
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.providers.kinds import DEFAULT_MODEL
from formside.shapes import Line, Shape

FORMAT_VERSION = 1
MAX_CARRIED = 5_000_000  # bytes of documents: in base64, they still fit a request


class _Carried(Shape, frozen=True):
    name: Line
    content: bytes


def packed(connection: Connection, definition: Definition) -> dict[str, Any]:
    """The export, with the documents of its checks. A check loses one that is gone, or for which there is no room."""
    wanted, carried, room = documents.ids_in(definition.checks), {}, MAX_CARRIED
    for id, document in sorted(documents.described(connection, wanted).items()):
        if len(content := documents.content(connection, document)) <= room:
            carried[id], room = _Carried(document.name, content), room - len(content)
    file = export(_with_documents(definition, dict.fromkeys(wanted - carried.keys())))
    return file | {"checkDocuments": carried} if carried else file


async def unpacked(library: Library, user: User, file: object) -> Definition:
    """The documents that came with it become this user's."""
    given = file.pop("checkDocuments", {}) if isinstance(file, dict) else {}
    carried, definition = shapes.parse(given, dict[str, _Carried], "checkDocuments"), read(file)
    wanted = sorted(documents.ids_in(definition.checks) & carried.keys())
    copies = {id: (await library.add(user, carried[id].name, carried[id].content)).id for id in wanted}
    return _with_documents(definition, copies)


def export(definition: Definition) -> dict[str, Any]:
    file = {"formatVersion": FORMAT_VERSION, **shapes.to_plain(definition)}
    for chat in _chats(file):
        chat["model"] = chat["model"] or DEFAULT_MODEL
    return file


def read(file: object) -> Definition:
    if isinstance(file, dict):
        version = file.pop("formatVersion", None)
        if version is None:  # from before chats had these two settings
            for chat in _chats(file):
                chat.setdefault("model", DEFAULT_MODEL)
                chat.setdefault("responseFormat", "none")
        elif version != FORMAT_VERSION or version is True:
            message = _(
                "This release reads format %(known)d. Upgrade Formside to open this file.", known=FORMAT_VERSION
            )
            raise Invalid(Fault("formatVersion", message))
    return shapes.parse(file, Definition)


def _with_documents(definition: Definition, new_ids: Mapping[str, str | None]) -> Definition:
    checks = shapes.encode(definition.checks)
    for old, new in new_ids.items():
        checks = checks.replace(shapes.encode(old), shapes.encode(new))
    return structs.replace(definition, checks=shapes.load(checks, tuple[Check, ...]))


def _chats(file: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending = [file]
    while pending:
        holder = pending.pop()
        if holder.get("kind") == "chat":
            yield holder
        if isinstance(children := holder.get("controls"), list):
            pending += [child for child in children if isinstance(child, dict)]
