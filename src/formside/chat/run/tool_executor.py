"""The tool calls of one answer: each is checked, approved, audited and only then made."""

import asyncio
import logging
import time
from base64 import b64encode
from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.audit import masking
from formside.audit.log import ChatRecord
from formside.chat import conversations, tool_files
from formside.chat.designing.instructions import EDIT_TOOL
from formside.chat.designing.tool import DesignTool
from formside.chat.events import ToolState, ToolUse
from formside.chat.proposals.proposer import Proposer
from formside.chat.request import form_context
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.plan import DocumentPart
from formside.chat.request.prompt_context import PromptContext
from formside.chat.run.approvals import EXPIRED
from formside.chat.run.journal import RunJournal
from formside.chat.run.masking import RunMasking
from formside.chat.run.services import RunServices
from formside.chat.turns import ToolStep
from formside.db import new_id
from formside.documents import store as documents
from formside.i18n import _
from formside.providers.messages import BYTES_PER_TOKEN, ModelMessage, ToolCall
from formside.telemetry import metrics
from formside.tools import arguments
from formside.tools.access import AvailableTool, NativeToolSource, ToolAccess
from formside.tools.interface import PROPOSE_TOOL, ToolFailure, ToolResult

MAX_RESULT = 40_000  # bytes
MIN_RESULT = 200
MAX_FILES = 10  # from one call

logger = logging.getLogger(__name__)


class ToolDenied(ToolFailure):
    pass


class ToolExecutor:
    def __init__(
        self, services: RunServices, journal: RunJournal, allowed: Iterable[tuple[str, str]], *, may_ask: bool
    ) -> None:
        self._may_ask = may_ask
        self._services = services
        self._journal = journal
        self._allowed = set(allowed)
        self.masking = RunMasking(services, journal)
        self.proposer = Proposer(services, journal, self.masking)
        self.design_tool = DesignTool(services.db, journal.run, self.masking)

    def announce(self, alias: str, prepared: PreparedRequest) -> ToolUse:
        use = ToolUse(call_id=new_id(), name=alias[:200], server=None, state="preparing")
        if offer := prepared.context.tool_access.offers.get(alias):
            use = structs.replace(use, name=offer.tool.name, server=offer.server.key, server_title=offer.server.title)
        elif any(tool.name == alias for tool in prepared.tools):
            use = structs.replace(use, server="(form)", server_title=_("This form"))
        return self._journal.update_tool(use)

    async def run(self, prepared: PreparedRequest, asked: ModelMessage, uses: list[ToolUse]) -> ToolStep:
        """Make a step's calls together. Half of the room that is left goes to their results."""
        share = prepared.spare_tokens * BYTES_PER_TOKEN // (2 * len(uses))
        room = max(MIN_RESULT, min(MAX_RESULT, share))
        asked = structs.replace(asked, calls=tuple(self.masking.restore_call(each, prepared) for each in asked.calls))
        step = ToolStep(structs.replace(asked, calls=tuple(map(_repair_arguments, asked.calls))), {})

        async def run_call(call: ToolCall, use: ToolUse) -> None:
            if call.name == PROPOSE_TOOL and prepared.plan.form_tool:
                step.results[call.id] = _truncate(await self._propose(call, use, prepared), room, prepared)
            elif call.name == EDIT_TOOL and prepared.plan.design_tool:
                step.results[call.id] = _truncate(await self._edit_draft(call, use, prepared), room, prepared)
            else:
                step.results[call.id] = await self._call_tool(call, use, prepared, room)
            save_progress()

        def save_progress() -> None:
            self._journal.set_steps((*prepared.steps, ToolStep(step.asked, dict(step.results))))

        save_progress()
        async with asyncio.TaskGroup() as tasks:
            for call, use in zip(asked.calls, uses, strict=True):
                tasks.create_task(run_call(call, use))
        await self._journal.flush()
        return step

    async def _call_tool(self, call: ToolCall, use: ToolUse, prepared: PreparedRequest, room: int) -> str:
        """Check, approve, audit and make one call, and give the text that the model gets back."""
        context, shown, started_at = prepared.context, call.arguments, None
        state: ToolState
        try:
            if not (offer := context.tool_access.offers.get(call.name)):
                raise ToolFailure("There is no such tool in this chat.")
            if self.masking.find_invented(call.arguments):
                raise ToolFailure("A placeholder in the arguments stands for nothing. The tool was not run.")
            given = offer.with_pinned_arguments(arguments.read(call.arguments))
            sent, described = await self._fill_document_arguments(given, context)
            shown = serialization.encode(described)
            await asyncio.to_thread(offer.validate_arguments, sent)
            holds_private = prepared.holds_private or self.masking.is_private(call)
            needs_approval = offer.server.needs_approval(offer.tool, holds_private=holds_private)
            if needs_approval and (offer.server.key, offer.tool.name) not in self._allowed:
                if not self._may_ask:
                    raise ToolDenied("Permission was denied: this tool needs it, and nobody is here to give it.")
                text = serialization.encode_indented(described)
                use = self._journal.update_tool(use, state="awaitingApproval", arguments=described, arguments_text=text)
                await self._wait_for_approval(use, offer)
                await self._services.db.read(self._require_still_offered, context.tool_access.user, offer)
            use = self._journal.update_tool(use, state="running")
            self._journal.audit(ChatRecord("tool", shown, outcome="started", tool=use.name, server=use.server))
            await self._journal.flush()
            started_at = time.monotonic()
            if isinstance(offer.server, NativeToolSource):
                call_native = partial(self._services.natives.call, context.tool_access.user, offer.tool.name, sent)
                result = await self._services.question_embedder.run(
                    context.tool_access.user.workspace, call_native, prepared.privacy
                )
            else:
                result = await self._services.connections.call(offer.server, offer.tool.name, sent)
            state = "failed" if result.is_error else "complete"
        except ToolFailure as failure:
            if started_at and offer and not isinstance(offer.server, NativeToolSource):  # its server gave no answer
                use = structs.replace(use, stopped="duringCall")
            result, state = (
                ToolResult(str(failure), is_error=True),
                "denied" if isinstance(failure, ToolDenied) else "failed",
            )
        milliseconds = None if started_at is None else round((time.monotonic() - started_at) * 1000)

        conversation = self._journal.run.conversation
        attached = [
            await self._services.db.write(tool_files.add, conversation, file) for file in result.files[:MAX_FILES]
        ]
        for_model = "\n".join(
            [_truncate(result.text, room, prepared), *(f"[Shown to the user: {each.name}]" for each in attached)]
        ).strip()
        for_model = f"Error: {for_model}" if result.is_error else for_model or "Done. The tool gave no text."
        self._journal.update_tool(use, state=state, attachments=tuple(attached))
        details = {"arguments": shown}
        self._journal.audit(
            ChatRecord("tool", for_model, details, state, tool=use.name, server=use.server, milliseconds=milliseconds)
        )
        metrics.TOOL_CALLS.add(state)
        offered = use.name if call.name in context.tool_access.offers else None  # a made-up name is the model's text
        facts = {"tool": offered, "server": use.server, "state": state, "milliseconds": milliseconds}
        logger.info("Tool call ended", extra={"facts": facts | {"characters": len(result.text)}})
        logger.debug("Tool %r was given %s", use.name, shown)
        return for_model

    async def _propose(self, call: ToolCall, use: ToolUse, prepared: PreparedRequest) -> str:
        """Run the tool that proposes values. It changes nothing, so it needs no approval; each value is audited."""
        use = self._journal.update_tool(use, state="running")
        result = await self.proposer.call(prepared, call.arguments)
        self._journal.update_tool(use, state="failed" if result.is_error else "complete")
        return result.text

    async def _edit_draft(self, call: ToolCall, use: ToolUse, prepared: PreparedRequest) -> str:
        """Run the designer's tool, which only proposes. Refused edits show as no failure: they can be mended."""
        use = self._journal.update_tool(use, state="running")
        self._journal.audit(ChatRecord("tool", call.arguments, outcome="started", tool=use.name, server=use.server))
        await self._journal.flush()
        result = await self.design_tool.call(prepared.context.tool_access.user, call.arguments)
        self._journal.update_tool(use, state="complete")
        details, outcome = {"arguments": call.arguments}, "failed" if result.is_error else "complete"
        self._journal.audit(ChatRecord("tool", result.text, details, outcome, tool=use.name, server=use.server))
        return result.text

    async def _wait_for_approval(self, use: ToolUse, offer: AvailableTool) -> None:
        await self._journal.flush()
        decision = await self._services.approvals.wait_for_decision(self._journal.run, use.call_id)
        if decision == EXPIRED:
            raise ToolDenied("Permission was denied: the user did not answer in time. The tool was not run.")
        if decision == "deny":
            raise ToolDenied("The user denied permission. The tool was not run.")
        if decision == "conversation":
            self._allowed.add((offer.server.key, offer.tool.name))

    def _require_still_offered(self, connection: Connection, user: User, offer: AvailableTool) -> None:
        """Deny a call whose tool was taken out of the chat while the user was being asked."""
        conversation = conversations.get(connection, user, self._journal.run.conversation)
        granted = ToolAccess(form_context.load_possible_toolsets(connection, user, conversation), user).granted
        if not any((each.server.key, each.tool.name) == (offer.server.key, offer.tool.name) for each in granted):
            raise ToolDenied("This tool has been removed from the chat. It was not run.")

    async def _fill_document_arguments(
        self, given: dict[str, Any], context: PromptContext
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Give the arguments to send, and a copy for people to read, in which a document's content is only named."""
        sent, described, document = dict(given), dict(given), context.document
        for name, value in given.items():
            if isinstance(value, DocumentPart):
                sent[name] = described[name] = document and document.name
                if document and value.part == "content":
                    content = await self._services.db.read(documents.get_content, document)
                    sent[name], described[name] = b64encode(content).decode(), f"<{document.name}, {len(content):,} B>"
        return sent, described


def _repair_arguments(call: ToolCall) -> ToolCall:
    """Replace arguments that are not JSON with `{}`. Providers refuse a request that holds any, even their own."""
    try:
        return call if arguments.read(call.arguments) else structs.replace(call, arguments="{}")
    except ToolFailure:
        return structs.replace(call, arguments="{}")


def _truncate(text: str, room: int, prepared: PreparedRequest) -> str:
    whole = text.encode()
    if len(whole) <= room:
        return text
    kept = whole[:room].decode(errors="ignore")
    if prepared.plan.is_masked:
        kept = masking.cut_outside_personal_data(text, len(kept), prepared.values_to_mask)
    return f"{kept}\n[Cut short: this is the first {room:,} of {len(whole):,} bytes.]"
