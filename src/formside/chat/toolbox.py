"""The tool calls of one answer: each is checked, approved, audited and only then made."""

import asyncio
import logging
import time
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from msgspec import structs

from formside import shapes
from formside.audit.log import Note
from formside.chat import files
from formside.chat.approvals import EXPIRED
from formside.chat.assemble import BYTES_PER_TOKEN, Assembled
from formside.chat.events import ToolState, ToolUse
from formside.chat.journal import Journal
from formside.chat.material import Material
from formside.chat.means import Means
from formside.chat.plan import DocumentPart
from formside.chat.proposals.proposing import Proposer
from formside.chat.steps import Step
from formside.db import new_id
from formside.documents import store as documents
from formside.i18n import _
from formside.providers.messages import Message, ToolCall
from formside.telemetry import metrics
from formside.tools import arguments
from formside.tools.interface import PROPOSE, Result, ToolFailure
from formside.tools.offers import NativeTools, Offer

MAX_RESULT = 40_000  # bytes
MIN_RESULT = 200
MAX_FILES = 10  # from one call

logger = logging.getLogger(__name__)


class Denied(ToolFailure):
    pass


class Toolbox:
    def __init__(self, means: Means, journal: Journal, allowed: Iterable[tuple[str, str]], *, may_ask: bool) -> None:
        self._may_ask = may_ask
        self._means = means
        self._journal = journal
        self._allowed = set(allowed)
        self.proposer = Proposer(means, journal)

    def announce(self, alias: str, assembled: Assembled) -> ToolUse:
        use = ToolUse(call_id=new_id(), name=alias[:200], server=None, state="preparing")
        if offer := assembled.material.kit.offers.get(alias):
            use = structs.replace(use, name=offer.tool.name, server=offer.server.key, server_title=offer.server.title)
        elif alias == PROPOSE and assembled.plan.form_tool:
            use = structs.replace(use, server="(form)", server_title=_("This form"))
        return self._journal.tool(use)

    async def run(self, assembled: Assembled, asked: Message, uses: list[ToolUse]) -> Step:
        """Make a step's calls together. Half of the room that is left goes to their results."""
        share = assembled.spare_tokens * BYTES_PER_TOKEN // (2 * len(uses))
        room = max(MIN_RESULT, min(MAX_RESULT, share))
        step = Step(structs.replace(asked, calls=tuple(map(_repeatable, asked.calls))), {})

        async def run(call: ToolCall, use: ToolUse) -> None:
            if call.name == PROPOSE and assembled.plan.form_tool:
                step.results[call.id] = _cut(await self._propose(call, use, assembled), room)
            else:
                step.results[call.id] = await self._call(call, use, assembled, room)
            remember()

        def remember() -> None:
            self._journal.remember((*assembled.steps, Step(step.asked, dict(step.results))))

        remember()
        async with asyncio.TaskGroup() as together:
            for call, use in zip(asked.calls, uses, strict=True):
                together.create_task(run(call, use))
        await self._journal.stored()
        return step

    async def _call(self, call: ToolCall, use: ToolUse, assembled: Assembled, room: int) -> str:
        """Gives what the model is told."""
        material, shown, began = assembled.material, call.arguments, None
        state: ToolState
        try:
            if not (offer := material.kit.offers.get(call.name)):
                raise ToolFailure("There is no such tool in this chat.")
            given = offer.completed(arguments.read(call.arguments))
            sent, described = await self._with_document(given, material)
            shown = shapes.encode(described)
            await asyncio.to_thread(offer.check, sent)
            asks = offer.server.asks_before(offer.tool, holds_private=assembled.holds_private)
            if asks and (offer.server.key, offer.tool.name) not in self._allowed:
                if not self._may_ask:
                    raise Denied("Permission was denied: this tool needs it, and nobody is here to give it.")
                text = shapes.indented(described)
                use = self._journal.tool(use, state="awaitingApproval", arguments=described, arguments_text=text)
                await self._wait_for_approval(use, offer)
            use = self._journal.tool(use, state="running")
            self._journal.audit(Note("tool", shown, outcome="started", tool=use.name, server=use.server))
            await self._journal.stored()
            began = time.monotonic()
            if isinstance(offer.server, NativeTools):
                result = await self._means.natives.call(material.kit.user, offer.tool.name, sent)
            else:
                result = await self._means.connections.call(offer.server, offer.tool.name, sent)
            state = "failed" if result.is_error else "complete"
        except ToolFailure as failure:
            result, state = Result(str(failure), is_error=True), "denied" if isinstance(failure, Denied) else "failed"
        took = None if began is None else round((time.monotonic() - began) * 1000)

        conversation = self._journal.run.conversation
        attached = [await self._means.db.write(files.add, conversation, file) for file in result.files[:MAX_FILES]]
        told = "\n".join([_cut(result.text, room), *(f"[Shown to the user: {each.name}]" for each in attached)]).strip()
        told = f"Error: {told}" if result.is_error else told or "Done. The tool gave no text."
        self._journal.tool(use, state=state, attachments=tuple(attached))
        details = {"arguments": shown}
        self._journal.audit(Note("tool", told, details, state, tool=use.name, server=use.server, milliseconds=took))
        metrics.TOOL_CALLS.add(state)
        offered = use.name if call.name in material.kit.offers else None  # a made-up name is the model's text
        facts = {"tool": offered, "server": use.server, "state": state, "milliseconds": took}
        logger.info("Tool call ended", extra={"facts": facts | {"characters": len(result.text)}})
        logger.debug("Tool %r was given %s", use.name, shown)
        return told

    async def _propose(self, call: ToolCall, use: ToolUse, assembled: Assembled) -> str:
        """It changes nothing, so it needs no approval. Its values are checked, and audited, one by one."""
        use = self._journal.tool(use, state="running")
        result = await self.proposer.call(assembled, call.arguments)
        self._journal.tool(use, state="failed" if result.is_error else "complete")
        return result.text

    async def _wait_for_approval(self, use: ToolUse, offer: Offer) -> None:
        await self._journal.stored()
        decision = await self._means.approvals.decision(self._journal.run, use.call_id)
        if decision == EXPIRED:
            raise Denied("Permission was denied: the user did not answer in time. The tool was not run.")
        if decision == "deny":
            raise Denied("The user denied permission. The tool was not run.")
        if decision == "conversation":
            self._allowed.add((offer.server.key, offer.tool.name))

    async def _with_document(self, given: dict[str, Any], material: Material) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments to send, and the same for people to read, where a document's content is only named."""
        sent, described, document = dict(given), dict(given), material.document
        for name, value in given.items():
            if isinstance(value, DocumentPart):
                sent[name] = described[name] = document and document.name
                if document and value.part == "content":
                    content = await self._means.db.read(documents.content, document)
                    sent[name], described[name] = b64encode(content).decode(), f"<{document.name}, {len(content):,} B>"
        return sent, described


def _repeatable(call: ToolCall) -> ToolCall:
    """Providers refuse a request that holds arguments which are not JSON, even their own."""
    try:
        return call if arguments.read(call.arguments) else structs.replace(call, arguments="{}")
    except ToolFailure:
        return structs.replace(call, arguments="{}")


def _cut(text: str, room: int) -> str:
    whole = text.encode()
    if len(whole) <= room:
        return text
    return f"{whole[:room].decode(errors='ignore')}\n[Cut short: this is the first {room:,} of {len(whole):,} bytes.]"
