"""What would be sent for the sample values. It is the runtime's own code, stopped before the call."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from formside import expressions, shapes
from formside.accounts.users import User
from formside.chat import turn
from formside.chat.assemble import PART_NAMES, Assembled
from formside.forms.controls import Chat
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import Invalid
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


def inspect(
    connection: Connection, gateway: Gateway, user: User, opened: Opened, chat: Chat, sample: Sample
) -> Inspection:
    prompt = sample.prompt or _("What can you help me with?")
    try:
        _sheet, assembled = turn.prepare(connection, user, opened, chat, sample.values, prompt, ())
    except Invalid as problem:
        return Inspection(chat, refusal=problem.faults[0].message)
    reads = {use.field.key: use.reads for use in opened.definition.uses if use.owner is chat}
    lines = [
        Line(
            part.kind,
            _(PART_NAMES[part.kind]),
            list(dict.fromkeys(short(expressions.spell(each)) for each in reads.get(part.kind, ()))),
            part.text,
            part.tokens,
        )
        for part in assembled.parts
    ]
    body = msgspec.json.format(shapes.encode(gateway.body(assembled.plan.provider, assembled.request)))
    return Inspection(chat, assembled, lines, body)
