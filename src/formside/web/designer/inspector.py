"""What would be sent for the sample values. It is the runtime's own code, stopped before the call."""

from typing import NamedTuple

from sqlalchemy import Connection

from formside import expressions, shapes
from formside.accounts.users import User
from formside.chat import turn
from formside.chat.assemble import PART_NAMES, Assembled, tool_tokens
from formside.chat.runs import Prompt
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms.controls import Chat
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import Invalid, NotFound
from formside.providers.gateway import Gateway
from formside.web.designer.chips import short
from formside.web.designer.sample import Sample


class Line(NamedTuple):
    kind: str
    label: str
    sources: list[str]
    text: str
    tokens: int


class Inspection(NamedTuple):
    chat: Chat
    assembled: Assembled | None = None
    lines: list[Line] = []
    body: str = ""
    refusal: str | None = None
    unread: Document | None = None  # its text is still missing from the request


def inspect(
    connection: Connection, gateway: Gateway, user: User, opened: Opened, chat: Chat, sample: Sample
) -> Inspection:
    prompt = sample.prompt or _("What can you help me with?")
    try:
        assembled = turn.for_control(connection, user, opened, chat, sample.values, Prompt(prompt))
        unread = next(iter(assembled.material.to_read), None)
        if unread and (pages := documents.texts(connection, unread)) is not None:
            if not any(map(str.strip, pages)):
                return Inspection(chat, refusal=_("No text was found in the document. Upload a clearer scan."))
            assembled, unread = assembled.refitted(pages=pages), None
    except (Invalid, NotFound) as problem:
        return Inspection(chat, refusal=problem.reason)
    reads = {use.field.key.partition(".")[0]: use.reads for use in opened.definition.uses if use.owner is chat}
    reads["passages"], reads["agent"] = reads.get("knowledge", ()), reads.get("inputs", ())
    reads["images"] = reads.get("source", ())
    lines = [
        Line(
            part.kind,
            _(PART_NAMES[part.kind]),
            list(dict.fromkeys(short(expressions.spell(each)) for each in reads.get(part.kind, ()))),
            _costs(assembled) if part.kind == "tools" else part.text,
            part.tokens,
        )
        for part in assembled.parts
    ]
    body = shapes.indented(gateway.body(assembled.plan.provider, assembled.request))
    return Inspection(chat, assembled, lines, body, unread=unread)


def _costs(assembled: Assembled) -> str:
    return "\n".join(
        _("%(tool)s: %(tokens)d tokens", tool=tool.name, tokens=tool_tokens(tool)) for tool in assembled.tools
    )
