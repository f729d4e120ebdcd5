"""Produces one answer: waits for its documents, then calls the provider and its tools until the model is done."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from msgspec import UNSET, structs
from sqlalchemy import Connection

from formside.audit.log import RETRIED, ChatRecord, Usage
from formside.chat.events import Outputs, RunState, StatusMessage, ToolUse
from formside.chat.proposals import validation
from formside.chat.request import long_documents
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.fallback import prepare_for_fallback
from formside.chat.run import postprocess
from formside.chat.run.journal import RunJournal
from formside.chat.run.services import RunServices
from formside.chat.run.tool_executor import ToolExecutor
from formside.chat.support.answer import check_answer, has_material
from formside.chat.turns import BETWEEN_STEPS
from formside.documents import store as documents
from formside.documents.store import Document
from formside.i18n import N_, _
from formside.problems import Problem, Unavailable
from formside.providers.builtin import ModelProgress
from formside.providers.errors import CONTENT_FILTER, TOO_LONG
from formside.providers.messages import (
    BYTES_PER_TOKEN,
    Caveat,
    Delta,
    Finish,
    ModelMessage,
    ModelName,
    ModelRequest,
    Picture,
    ProviderError,
    ToolCalls,
    ToolCallStarted,
)
from formside.providers.retry import choose_retry_delay
from formside.search import document_vectors

MAX_STEPS = 10
MAX_ANSWER_BYTES = 2_000_000

_CUT_SHORT_NOTICES = {
    "length": N_("The answer was cut short at the length limit."),
    CONTENT_FILTER: N_("The provider’s content filter cut the answer short."),
}
_CUT_SHORT_FILLS = {
    "length": N_(
        "The model’s answer was cut off at the length limit, so nothing was filled in. "
        "An administrator can raise the provider’s longest answer."
    ),
    CONTENT_FILTER: _CUT_SHORT_NOTICES[CONTENT_FILTER],
}


@dataclass
class _Reply:
    """What one call to the provider has given so far."""

    prompt_tokens: int  # our estimate
    is_shown: bool = True
    texts: list[str] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)  # of "text" and "reasoning", those that it has begun
    size: int = 0  # in bytes, with the reasoning
    uses: list[ToolUse] = field(default_factory=list)
    calls: ToolCalls | None = None
    finish: str = ""
    reported: Usage | None = None

    @property
    def has_begun(self) -> bool:
        return bool(self.size or self.uses)

    @property
    def usage(self) -> Usage:
        written = self.size + sum(len(call.arguments) for call in (self.calls.calls if self.calls else ()))
        return self.reported or Usage(self.prompt_tokens, math.ceil(written / BYTES_PER_TOKEN), estimated=True)


class AgentLoop:
    def __init__(
        self, services: RunServices, journal: RunJournal, prepared: PreparedRequest, executor: ToolExecutor
    ) -> None:
        self._services = services
        self._journal = journal
        self._prepared = self._as_audited = prepared
        self._executor = executor
        self._masking = executor.masking
        self._started_at = time.monotonic()
        self._first_word_milliseconds: int | None = None
        self._model: str | None = None
        self._replies: list[_Reply] = []
        self._notices_sent: set[object] = set()

    async def run(self) -> None:
        """Write the answer to the journal.

        Raises `ProviderError`, or a `Problem` with a document or the request's size. What was written by then stays.
        """
        if fixed_reply := self._prepared.fixed_reply:
            self._journal.append("text", fixed_reply)
            return
        await self._refresh_tools()
        await self._read_documents()
        self._notify_of_omissions()
        if self._prepared.plan.fills:
            await self._fill()
            return
        while (reply := await self._call_provider()).calls and reply.finish != CONTENT_FILTER:
            if len(self._prepared.steps) == MAX_STEPS:
                self._notify(
                    "step_limit", _("The answer was stopped after %(limit)d steps of tool calls.", limit=MAX_STEPS)
                )
                self._notify_of_refused_edits()
                return
            asked = ModelMessage("assistant", "".join(reply.texts), calls=reply.calls.calls, echo=reply.calls.echo)
            step = await self._executor.run(self._prepared, asked, reply.uses)
            self._prepared = await asyncio.to_thread(self._prepared.rebuild, step)
        whole_answer = BETWEEN_STEPS.join("".join(each.texts) for each in self._replies if each.texts)
        self._notify_of_invented(whole_answer)
        await self._add_support(whole_answer)
        await self._set_outputs("".join(reply.texts))
        self._notify_of_refused_edits()
        has_proposed = self._executor.proposer.made or self._executor.design_tool.has_proposed
        if reply.finish in _CUT_SHORT_NOTICES:
            self._notify(reply.finish, _(_CUT_SHORT_NOTICES[reply.finish]))
        elif not (has_proposed or any(each.size for each in self._replies if each.is_shown)):
            self._notify("empty_answer", _("The model gave an empty answer."))

    def summarize(self, state: RunState, error: StatusMessage | None) -> ChatRecord:
        """Build the audit record of the response, for a run that has ended in `state`."""
        reason = error.code if error else next((each.finish for each in reversed(self._replies) if each.is_shown), "")
        usages = [reply.usage for reply in self._replies if reply.reported or reply.has_begun or state == "complete"]
        if state == "complete" and self._prepared.fixed_reply:
            return ChatRecord("response", outcome="unmatched", milliseconds=self._elapsed_milliseconds())
        return ChatRecord(
            "response",
            outcome=reason if reason in _CUT_SHORT_NOTICES else state,
            error=error.code if error else None,
            provider=self._prepared.plan.provider.key,
            model=self._model,
            usage=_sum_usage(usages) if usages else None,
            milliseconds=self._elapsed_milliseconds(),
            first_word_milliseconds=self._first_word_milliseconds,
        )

    def _elapsed_milliseconds(self) -> int:
        return round((time.monotonic() - self._started_at) * 1000)

    async def _fill(self) -> None:
        if self._prepared.plan.fills_without_model:
            await self._executor.proposer.fill(self._prepared, None, self._notify)
            return
        reply = await self._call_provider(lambda prepared: prepared.request)
        answer = self._masking.restore_json("".join(reply.texts), self._prepared.request.schema)
        if reply.finish in _CUT_SHORT_FILLS and validation.parse_answer(answer) is None:
            raise Problem(_(_CUT_SHORT_FILLS[reply.finish]), code=reply.finish)
        await self._executor.proposer.fill(self._prepared, answer, self._notify)

    async def _add_support(self, answer: str) -> None:
        prepared = self._prepared
        if not has_material(prepared):
            return
        pictured = [picture.document for picture in prepared.request.pictures]
        picture_texts = await self._services.db.read(_load_texts_if_read, pictured) if pictured else []
        support = await asyncio.to_thread(check_answer, self._journal.message, answer, prepared, picture_texts)
        if support.sources or support.unsupported:
            self._journal.add(support)
        if prepared.plan.search and not prepared.context.matches:
            self._notify("no_passages", _("Nothing in the knowledge base matches this question."))

    async def _set_outputs(self, answer: str) -> None:
        plan, message = self._prepared.plan, self._journal.message
        if not (outputs := plan.agent.outputs if plan.agent else ()):
            return
        try:
            reply = await self._call_provider(
                lambda prepared: postprocess.build_outputs_request(outputs, prepared, answer)
            )
            written = self._masking.restore_json("".join(reply.texts), postprocess.build_outputs_schema(outputs))
            values, problems = postprocess.read_outputs(outputs, written)
        except ProviderError as error:
            values, problems = {}, [_("The agent’s outputs set nothing. %(cause)s", cause=error.detail)]
        for name in [name for name, value in values.items() if self._masking.find_invented(str(value))]:
            self._notify_of_invented(str(values.pop(name)))
        for problem in problems:
            self._notify("output_refused", problem)
        if values:
            self._journal.add(Outputs(message, values, dict(plan.targets)))

    async def _call_provider(
        self, build_hidden_request: Callable[[PreparedRequest], ModelRequest] | None = None
    ) -> _Reply:
        """Call the provider, and retry or fall back if it fails before its first word.

        `build_hidden_request` replaces the chat's own request with one whose reply the user is not shown.
        """
        retries, may_shorten = 0, True
        while True:
            self._notify_of_trimming()
            await self._update_sent_details()
            self._replies.append(reply := _Reply(self._prepared.tokens, is_shown=not build_hidden_request))
            try:
                await self._stream(
                    build_hidden_request(self._prepared) if build_hidden_request else self._prepared.request, reply
                )
                return reply
            except ProviderError as error:
                if reply.has_begun:
                    raise
                self._replies.pop()
                failed, fallback = self._prepared.plan.provider.key, await self._prepare_for_fallback(error)
                if error.code == TOO_LONG and may_shorten and (shorter := self._prepared.shrink()) != self._prepared:
                    self._prepared, may_shorten, wait = shorter, False, 0.0
                elif delay := choose_retry_delay(error, retries, has_fallback=bool(fallback)):
                    retries, wait = retries + 1, delay
                elif fallback:
                    self._prepared, self._model = fallback, fallback.model_name or fallback.plan.provider.key
                    retries, may_shorten, wait = 0, True, 0.0
                    self._notify("fallback", _("The usual model did not answer, so another was asked."))
                else:
                    raise
                self._journal.audit(ChatRecord("response", outcome=RETRIED, error=error.code, provider=failed))
                await self._journal.flush()
                await asyncio.sleep(wait)

    async def _prepare_for_fallback(self, error: ProviderError) -> PreparedRequest | None:
        """A fallback neither takes over an answer that has begun, nor gets what a content filter has refused."""
        if not self._prepared.plan.fallback or self._replies or error.code == CONTENT_FILTER:
            return None
        return await asyncio.to_thread(prepare_for_fallback, self._prepared)

    async def _update_sent_details(self) -> None:
        """Audit what became known after the prompt was audited: a document's text, a server's tools, a fallback."""
        now, before = self._prepared, self._as_audited
        if now is before or not now.plan.is_audited:
            return
        if (now.excerpt, now.tools, now.plan.provider) != (before.excerpt, before.tools, before.plan.provider):
            self._as_audited = now
            self._journal.set_sent_details(now.audit_details())
            await self._journal.flush()

    async def _refresh_tools(self) -> None:
        tool_access = self._prepared.context.tool_access
        if tool_access.servers and tool_access.selection:
            tool_access = await self._services.connections.refresh_tools(tool_access)
            self._prepared = self._prepared.rebuild(tool_access=tool_access)
            for server in (server for server in tool_access.servers if server.last_error):
                self._notify("tools_unavailable", _("The tools of %(server)s cannot be reached.", server=server.title))

    async def _read_documents(self) -> None:
        """Wait for the text of the documents, and put it into the request.

        A form's only source must have text. One of several, or a file that stays with its chat, fails no answer.
        """
        context, pages = self._prepared.context, list[str]()
        for document in context.to_read:
            try:
                pages += await self._read_page_texts(document)
            except Problem as problem:
                is_needed = context.needs_text and context.sources == context.to_read == (document,)
                if is_needed or isinstance(problem, Unavailable):
                    raise
                self._notify(problem.code, f"{document.name}: {problem.reason}")
                pages += [""] * document.pages
        if context.to_read and self._prepared.plan.fills and not any(map(str.strip, pages)):
            raise Problem(_("No text was found in the document. Upload a clearer scan."), code="document_empty")
        if any(map(str.strip, pages)):
            self._prepared = await asyncio.to_thread(self._prepared.rebuild, pages=pages)
            await self._choose_passages_by_meaning()

    async def _choose_passages_by_meaning(self) -> None:
        if not (documents := long_documents.list_long_documents(self._prepared)):
            return
        db, question_embedder = self._services.db, self._services.question_embedder
        workspace, privacy = self._prepared.context.tool_access.user.workspace, self._prepared.privacy
        on_wait = partial(self._notify, "document_reading", _("Reading the document…"))
        await document_vectors.embed(
            db, question_embedder.embedders, workspace, documents, privacy=privacy, on_wait=on_wait
        )
        choose = partial(db.compute, long_documents.choose_by_meaning, self._prepared)
        self._prepared = await question_embedder.run(workspace, choose, privacy)

    async def _read_page_texts(self, document: Document) -> list[str]:
        texts = await self._services.document_service.read_text(
            document, on_wait=lambda: self._notify("document_reading", _("Reading the document…"))
        )
        if not any(map(str.strip, texts)):
            raise Problem(_("No text was found in the document. Upload a clearer scan."), code="document_empty")
        return texts

    async def _render_pictures(self, request: ModelRequest) -> ModelRequest:
        async def render(picture: Picture) -> Picture:
            side = self._prepared.plan.provider.provider.longest_side
            return structs.replace(
                picture,
                content=await self._services.document_service.render_page(picture.document, 1, picture.type, side),
            )

        if not request.pictures:
            return request
        messages = [
            structs.replace(message, pictures=tuple([await render(each) for each in message.pictures]))
            for message in request.messages
        ]
        return structs.replace(request, messages=tuple(messages))

    async def _stream(self, request: ModelRequest, reply: _Reply) -> None:
        *earlier, _this = self._replies
        room = MAX_ANSWER_BYTES - sum(each.size for each in earlier)
        earlier_parts = {part for each in earlier for part in each.parts}
        request = await self._render_pictures(await self._masking.mask(self._prepared, request))
        stream = self._services.gateway.stream(self._prepared.plan.provider, request, self._notify_of_progress)
        if reply.is_shown:  # any other is JSON, which is restored whole
            stream = self._masking.restore_stream(stream)
        async with aclosing(stream):
            async for event in stream:
                match event:
                    case Delta(part, text):
                        if reply.is_shown:
                            starts_step = part in earlier_parts and part not in reply.parts
                            self._journal.append(part, BETWEEN_STEPS + text if starts_step else text)
                        reply.parts.add(part)
                        if part == "text":
                            self._first_word_milliseconds = (
                                self._first_word_milliseconds or self._elapsed_milliseconds()
                            )
                            reply.texts.append(text)
                        reply.size += len(text.encode())
                        if reply.size > room:
                            reply.finish = "length"
                            return
                    case ToolCallStarted(name) if reply.is_shown:
                        reply.uses.append(self._executor.announce(name, self._prepared))
                    case ToolCalls():
                        reply.calls = event
                    case ModelName(name):
                        self._model = name
                    case Finish(reason):
                        reply.finish = reason
                    case Usage():
                        reply.reported = event
                    case Caveat(code, detail):
                        self._notify(code, detail)

    def _notify(self, code: str, detail: str, *, once_per: object = None) -> None:
        if (key := once_per or (code, detail)) not in self._notices_sent:
            self._notices_sent.add(key)
            self._journal.add_notice(code, detail)

    def _notify_of_invented(self, text: str) -> None:
        if invented := self._masking.find_invented(text):
            detail = _(
                "The model wrote a placeholder that stands for nothing: %(names)s", names=", ".join(invented[:5])
            )
            self._notify("unknown_placeholder", detail)

    def _notify_of_refused_edits(self) -> None:
        if self._executor.design_tool.was_last_refused:
            self._notify("edits_refused", _("The Copilot’s last edits were refused, so they are not proposed."))

    def _notify_of_omissions(self) -> None:
        if self._prepared.plan.fills_without_model:
            return
        if any(picture.document.pages > 1 for picture in self._prepared.pictures):
            self._notify("first_page_only", _("Only page 1 of the document was sent, as an image."))
        if self._prepared.plan.expects_case and not self._prepared.context.case_ref:
            self._notify("no_case", _("No case was sent with this question."))

    def _notify_of_trimming(self) -> None:
        if self._prepared.dropped_turns and not self._prepared.plan.fills:
            self._notify("history_dropped", _("The oldest messages were left out, to fit the model’s memory."))
        if pages := self._prepared.excerpt.only_pages:
            listed = ", ".join(map(str, pages[:20])) + (", …" if pages[20:] else "")
            detail = _(
                "The document is too long, so only the passages that fit best were sent, from pages: %(pages)s.",
                pages=listed,
            )
            self._notify("document_trimmed", detail)

    def _notify_of_progress(self, progress: ModelProgress) -> None:
        if progress.stage in ("downloading", "converting"):
            self._notify(
                "model_preparing", progress.describe(), once_per=(progress.stage, (progress.percent or 0) // 10)
            )


def _load_texts_if_read(connection: Connection, pictured: list[Document]) -> list[str] | None:
    """Load the text of documents that went as images, or give None if that of any is not to be had now."""
    try:
        read = [documents.get_page_texts(connection, document) for document in pictured]
    except Problem:
        return None
    return (
        [page for pages in read for page in pages or ()] if all(pages and pages[0].strip() for pages in read) else None
    )


def _sum_usage(usages: list[Usage]) -> Usage:
    return Usage(
        sum(each.input_tokens for each in usages),
        sum(each.output_tokens for each in usages),
        any(each.estimated for each in usages),
        cached_tokens=sum(each.cached_tokens or 0 for each in usages) or UNSET,
        reasoning_tokens=sum(each.reasoning_tokens or 0 for each in usages) or UNSET,
    )


def to_status_message(error: ProviderError | Problem) -> StatusMessage:
    return StatusMessage(code=error.code, detail=error.reason if isinstance(error, Problem) else error.detail)
