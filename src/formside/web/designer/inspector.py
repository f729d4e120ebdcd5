"""What would be sent for the sample values. It is the runtime's own code, stopped before the call."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection

from formside import expressions, serialization
from formside.accounts.users import User
from formside.chat.request import form_context, long_documents, prepare
from formside.chat.request.assemble import PART_NAMES, PreparedRequest, estimate_tool_tokens
from formside.chat.request.fallback import prepare_for_fallback
from formside.chat.run.store import Prompt
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms.controls import Chat
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import Invalid, NotFound
from formside.providers.gateway import ProviderGateway
from formside.providers.masking.outgoing import TextMasker, mask_request
from formside.providers.masking.placeholders import Placeholders
from formside.web.designer.chips import shorten
from formside.web.designer.sample import SampleValues


class InspectorLine(NamedTuple):
    kind: str
    label: str
    sources: list[str]
    text: str
    tokens: int


class Inspection(NamedTuple):
    chat: Chat
    prepared: PreparedRequest | None = None
    lines: list[InspectorLine] = []
    body: str = ""
    refusal: str | None = None
    unread: Document | None = None  # its text is still missing from the request
    fallback_note: str | None = None


def inspect(
    connection: Connection,
    gateway: ProviderGateway,
    user: User,
    opened: FormAtVersion,
    chat: Chat,
    sample: SampleValues,
    *,
    is_fill: bool,
) -> Inspection:
    prompt = Prompt(sample.prompt or _("What can you help me with?"), fill=is_fill and chat.fills_from_document)
    try:
        prepared = prepare.prepare_for_control(
            connection, user, opened, form_context.get_chat_control(opened, chat.name), sample.values, prompt
        )
        unread = next(iter(prepared.context.to_read), None)
        if unread and (pages := documents.get_page_texts(connection, unread)) is not None:
            if not any(map(str.strip, pages)):
                return Inspection(chat, refusal=_("No text was found in the document. Upload a clearer scan."))
            prepared, unread = long_documents.choose_by_meaning(connection, prepared.rebuild(pages=pages)), None
    except (Invalid, NotFound) as problem:
        return Inspection(chat, refusal=problem.reason)
    reads = {use.field.key.partition(".")[0]: use.reads for use in opened.definition.uses if use.owner is chat}
    reads["passages"], reads["agent"] = reads.get("knowledge", ()), reads.get("inputs", ())
    reads["images"] = reads.get("source", ())
    request = prepared.request
    mask: Callable[[str], str] = str
    if prepared.plan.is_masked:
        placeholders = Placeholders(prepared.values_to_mask)
        request = mask_request(request, placeholders)
        mask = TextMasker(placeholders, [part.text for part in prepared.parts]).mask
    lines = [
        InspectorLine(
            part.kind,
            _("Worked example") if prompt.fill and part.kind == "history" else _(PART_NAMES[part.kind]),
            list(dict.fromkeys(shorten(expressions.format_reference(each)) for each in reads.get(part.kind, ()))),
            _describe_tool_tokens(prepared) if part.kind == "tools" else mask(part.text),
            part.tokens,
        )
        for part in prepared.parts
    ]
    body = serialization.encode_indented(gateway.build_body(prepared.plan.provider, request))
    return Inspection(chat, prepared, lines, body, unread=unread, fallback_note=_describe_fallback(prepared))


def _describe_fallback(prepared: PreparedRequest) -> str | None:
    """Say where else the request may go, or why the provider's fallback would not get it."""
    if not (key := prepared.plan.provider.provider.fallback):
        return None
    if not (fallback := prepared.plan.fallback):
        return _("The fallback “%(key)s” is not used: it is disabled, or not among the allowed providers.", key=key)
    if not prepare_for_fallback(prepared):
        return _("The fallback “%(title)s” cannot take this request, so it is not used.", title=fallback.title)
    return _("If the provider fails, the request goes to “%(title)s”.", title=fallback.title)


def _describe_tool_tokens(prepared: PreparedRequest) -> str:
    return "\n".join(
        _("%(tool)s: %(tokens)d tokens", tool=tool.name, tokens=estimate_tool_tokens(tool)) for tool in prepared.tools
    )
