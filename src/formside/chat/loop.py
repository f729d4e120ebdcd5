"""One answer: waits for its material, then asks the provider and runs its tools in turn, until it has answered."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from msgspec import structs

from formside.audit.log import RETRIED, Note, Usage
from formside.chat import conclusions
from formside.chat.assemble import BYTES_PER_TOKEN, Assembled
from formside.chat.events import Outputs, Remark, Sources, State, ToolUse
from formside.chat.journal import Journal
from formside.chat.means import Means
from formside.chat.steps import BETWEEN_STEPS
from formside.chat.toolbox import Toolbox
from formside.documents.store import Document
from formside.i18n import N_, _
from formside.problems import Problem, Unavailable
from formside.providers.builtin import Progress
from formside.providers.failures import CONTENT_FILTER, TOO_LONG
from formside.providers.messages import (
    CallBegun,
    Calls,
    Delta,
    Finish,
    Message,
    ModelName,
    Picture,
    ProviderError,
    Request,
)

MAX_STEPS = 10
RETRY_DELAYS = (0.5, 1.5)
MAX_RETRY_AFTER = 30
MAX_ANSWER_BYTES = 2_000_000

_CUT_SHORT = {
    "length": N_("The answer was cut short at the length limit."),
    CONTENT_FILTER: N_("The provider’s content filter cut the answer short."),
}


@dataclass
class _Reply:
    """What one call to the provider has given so far."""

    prompt_tokens: int  # our estimate
    is_shown: bool = True
    texts: list[str] = field(default_factory=list)
    size: int = 0  # in bytes, with the reasoning
    uses: list[ToolUse] = field(default_factory=list)
    calls: Calls | None = None
    finish: str = ""
    reported: Usage | None = None

    @property
    def has_begun(self) -> bool:
        return bool(self.size or self.uses)

    @property
    def usage(self) -> Usage:
        written = self.size + sum(len(call.arguments) for call in (self.calls.calls if self.calls else ()))
        return self.reported or Usage(self.prompt_tokens, math.ceil(written / BYTES_PER_TOKEN), estimated=True)


class Answer:
    def __init__(self, means: Means, journal: Journal, assembled: Assembled, toolbox: Toolbox) -> None:
        self._means = means
        self._journal = journal
        self._assembled = self._as_audited = assembled
        self._toolbox = toolbox
        self._began = time.monotonic()
        self._first_word: int | None = None
        self._model: str | None = None
        self._replies: list[_Reply] = []
        self._told: set[object] = set()

    async def write(self) -> None:
        """Raises `ProviderError`, or a `Problem` with the material. What was written by then stays."""
        await self._list_tools()
        await self._read_documents()
        if self._assembled.plan.fills:
            reply = await self._ask(lambda assembled: assembled.request)
            await self._toolbox.proposer.fill(self._assembled, "".join(reply.texts), self._tell)
            return
        while (reply := await self._ask()).calls and reply.finish != CONTENT_FILTER:
            if len(self._assembled.steps) == MAX_STEPS:
                self._tell("step_limit", _("The answer was stopped after %(limit)d rounds of tools.", limit=MAX_STEPS))
                return
            asked = Message("assistant", "".join(reply.texts), calls=reply.calls.calls, echo=reply.calls.echo)
            step = await self._toolbox.run(self._assembled, asked, reply.uses)
            self._assembled = await asyncio.to_thread(self._assembled.refitted, step)
        await self._conclude("".join(reply.texts))
        if reply.finish in _CUT_SHORT:
            self._tell(reply.finish, _(_CUT_SHORT[reply.finish]))
        elif not (self._toolbox.proposer.made or any(each.size for each in self._replies if each.is_shown)):
            self._tell("empty_answer", _("The model gave an empty answer."))

    def response(self, state: State, error: Remark | None) -> Note:
        """How it went, once the run has come to `state`."""
        reason = error.code if error else next((each.finish for each in reversed(self._replies) if each.is_shown), "")
        usages = [reply.usage for reply in self._replies if reply.reported or reply.has_begun or state == "complete"]
        return Note(
            "response",
            outcome=reason if reason in _CUT_SHORT else state,
            error=error.code if error else None,
            model=self._model,
            usage=_total(usages) if usages else None,
            milliseconds=self._milliseconds(),
            first_word_milliseconds=self._first_word,
        )

    def _milliseconds(self) -> int:
        return round((time.monotonic() - self._began) * 1000)

    async def _conclude(self, answer: str) -> None:
        plan, message = self._assembled.plan, self._journal.message
        if matches := self._assembled.material.matches:
            self._journal.add(Sources(message, conclusions.sources(answer, matches)))
        elif plan.search:
            self._tell("no_passages", _("Nothing in the knowledge base matches this question."))
        if not (outputs := plan.agent.outputs if plan.agent else ()):
            return
        try:
            reply = await self._ask(lambda assembled: conclusions.request_for(outputs, assembled, answer))
            values, refusals = conclusions.read_outputs(outputs, "".join(reply.texts))
        except ProviderError as error:
            values, refusals = {}, [_("The agent’s outputs set nothing. %(cause)s", cause=error.detail)]
        for refusal in refusals:
            self._tell("output_refused", refusal)
        if values:
            self._journal.add(Outputs(message, values, dict(plan.targets)))

    async def _ask(self, aside: Callable[[Assembled], Request] | None = None) -> _Reply:
        """An `aside` makes a request whose reply the user does not see."""
        delays, may_shorten = iter(RETRY_DELAYS), True
        while True:
            self._tell_what_is_left_out()
            await self._store_what_is_new()
            self._replies.append(reply := _Reply(self._assembled.tokens, is_shown=not aside))
            try:
                await self._stream(aside(self._assembled) if aside else self._assembled.request, reply)
                return reply
            except ProviderError as error:
                if reply.has_begun:
                    raise
                self._replies.pop()
                if error.code == TOO_LONG and may_shorten and (shorter := self._assembled.halved()) != self._assembled:
                    self._assembled, may_shorten, wait = shorter, False, 0.0
                elif (
                    error.retry_after is not None
                    and error.retry_after <= MAX_RETRY_AFTER
                    and (delay := next(delays, 0))
                ):
                    wait = max(delay, error.retry_after)
                else:
                    raise
                self._journal.audit(Note("response", outcome=RETRIED, error=error.code))
                await self._journal.stored()
                await asyncio.sleep(wait)

    async def _store_what_is_new(self) -> None:
        """A document's text and a server's tools can become known after the prompt was audited."""
        now, before = self._assembled, self._as_audited
        if now is not before and now.plan.is_audited and (now.excerpt, now.tools) != (before.excerpt, before.tools):
            self._as_audited = now
            self._journal.sending(now.for_audit())
            await self._journal.stored()

    async def _list_tools(self) -> None:
        kit = self._assembled.material.kit
        if kit.servers and kit.selection:
            kit = await self._means.connections.refreshed(kit)
            self._assembled = self._assembled.refitted(kit=kit)
            for server in (server for server in kit.servers if server.last_error):
                self._tell("tools_unavailable", _("The tools of %(server)s cannot be reached.", server=server.title))

    async def _read_documents(self) -> None:
        """A form's source must have text. An attached file stays with its chat, so it must not fail every answer."""
        material, pages = self._assembled.material, list[str]()
        for document in material.to_read:
            try:
                pages += await self._texts(document)
            except Problem as problem:
                if material.document or isinstance(problem, Unavailable):
                    raise
                self._tell(problem.code, f"{document.name}: {problem.reason}")
                pages += [""] * document.pages
        if any(map(str.strip, pages)):
            self._assembled = await asyncio.to_thread(self._assembled.refitted, pages=pages)

    async def _texts(self, document: Document) -> list[str]:
        texts = await self._means.library.texts(
            document, on_wait=lambda: self._tell("document_reading", _("Reading the document…"))
        )
        if not any(map(str.strip, texts)):
            raise Problem(_("No text was found in the document. Upload a clearer scan."), code="document_empty")
        return texts

    async def _with_pictures(self, request: Request) -> Request:
        async def drawn(picture: Picture) -> Picture:
            side = self._assembled.plan.provider.provider.longest_side
            return structs.replace(
                picture, content=await self._means.library.picture(picture.document, 1, picture.type, side)
            )

        if not request.pictures:
            return request
        messages = [
            structs.replace(message, pictures=tuple([await drawn(each) for each in message.pictures]))
            for message in request.messages
        ]
        return structs.replace(request, messages=tuple(messages))

    async def _stream(self, request: Request, reply: _Reply) -> None:
        *earlier, _this = self._replies
        room = MAX_ANSWER_BYTES - sum(each.size for each in earlier)
        gap = BETWEEN_STEPS if any(each.texts for each in earlier) else ""
        stream = self._means.gateway.stream(
            self._assembled.plan.provider, await self._with_pictures(request), self._tell_of_progress
        )
        async with aclosing(stream):
            async for signal in stream:
                match signal:
                    case Delta(part, text):
                        if reply.is_shown:
                            self._journal.append(part, gap + text if part == "text" and not reply.texts else text)
                        if part == "text":
                            self._first_word = self._first_word or self._milliseconds()
                            reply.texts.append(text)
                        reply.size += len(text.encode())
                        if reply.size > room:
                            reply.finish = "length"
                            return
                    case CallBegun(name) if reply.is_shown:
                        reply.uses.append(self._toolbox.announce(name, self._assembled))
                    case Calls():
                        reply.calls = signal
                    case ModelName(name):
                        self._model = name
                    case Finish(reason):
                        reply.finish = reason
                    case Usage():
                        reply.reported = signal

    def _tell(self, code: str, detail: str, *, unless_told: object = None) -> None:
        if (mark := unless_told or (code, detail)) not in self._told:
            self._told.add(mark)
            self._journal.notice(code, detail)

    def _tell_what_is_left_out(self) -> None:
        if self._assembled.dropped_turns and not self._assembled.plan.fills:
            self._tell("history_dropped", _("The oldest messages were left out, to fit the model’s memory."))
        if pages := self._assembled.excerpt.only_pages:
            listed = ", ".join(map(str, pages[:20])) + (", …" if pages[20:] else "")
            detail = _(
                "The document is too long, so only the passages that fit best were sent, from pages: %(pages)s.",
                pages=listed,
            )
            self._tell("document_trimmed", detail)

    def _tell_of_progress(self, progress: Progress) -> None:
        if progress.stage in ("downloading", "converting"):
            self._tell(
                "model_preparing", progress.describe(), unless_told=(progress.stage, (progress.percent or 0) // 10)
            )


def _total(usages: list[Usage]) -> Usage:
    return Usage(
        sum(each.input_tokens for each in usages),
        sum(each.output_tokens for each in usages),
        any(each.estimated for each in usages),
    )


def remark(error: ProviderError | Problem) -> Remark:
    return Remark(code=error.code, detail=error.reason if isinstance(error, Problem) else error.detail)
