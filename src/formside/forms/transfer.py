"""A form as a file, to move between workspaces and installations."""

from collections.abc import Iterator
from typing import Any

from formside import shapes
from formside.forms.definition import Definition
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.providers.kinds import DEFAULT_MODEL

FORMAT_VERSION = 1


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


def _chats(file: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending = [file]
    while pending:
        holder = pending.pop()
        if holder.get("kind") == "chat":
            yield holder
        if isinstance(children := holder.get("controls"), list):
            pending += [child for child in children if isinstance(child, dict)]
