"""One answer: waits for its material, asks the provider, asks again where that can help, and journals what comes."""

import asyncio
import math
from contextlib import aclosing

from msgspec import structs

from formside.audit.log import RETRIED, Usage
from formside.chat.assemble import BYTES_PER_TOKEN, Assembled
from formside.chat.events import Remark, State
from formside.chat.journal import Journal
from formside.chat.runs import Call
from formside.documents.library import Library
from formside.i18n import N_, _
from formside.problems import Problem
from formside.providers.builtin import Progress
from formside.providers.failures import CONTENT_FILTER, TOO_LONG
from formside.providers.gateway import Gateway
from formside.providers.messages import Delta, Finish, ModelName, Picture, ProviderError, Request

RETRY_DELAYS = (0.5, 1.5)
MAX_RETRY_AFTER = 30
MAX_ANSWER_BYTES = 2_000_000

_CUT_SHORT = {
    "length": N_("The answer was cut short at the length limit."),
    CONTENT_FILTER: N_("The provider’s content filter cut the answer short."),
}


class Answer:
    def __init__(self, gateway: Gateway, library: Library, journal: Journal, assembled: Assembled) -> None:
        self._gateway = gateway
        self._library = library
        self._journal = journal
        self._assembled = assembled
        self._model: str | None = None
        self._usage: Usage | None = None
        self._finish = ""
        self._bytes = 0
        self._told: set[object] = set()

    async def write(self) -> None:
        """Raises `ProviderError`, or a `Problem` with the material. What was written by then stays."""
        await self._read_document()
        delays, may_shorten = iter(RETRY_DELAYS), True
        while True:
            self._tell_what_is_left_out()
            try:
                await self._stream()
                break
            except ProviderError as error:
                if self._bytes:
                    raise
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
                await self._journal.record(Call(RETRIED, remark(error)))
                await asyncio.sleep(wait)
        if self._finish in _CUT_SHORT:
            self._tell(self._finish, _(_CUT_SHORT[self._finish]))
        elif not self._bytes:
            self._tell("empty_answer", _("The model gave an empty answer."))

    def call(self, state: State, error: Remark | None) -> Call:
        """How it went, once the run has come to `state`."""
        reason = error.code if error else self._finish
        usage = self._usage
        if usage is None and (self._bytes or state == "complete"):
            output = math.ceil(self._bytes / BYTES_PER_TOKEN)
            usage = Usage(input_tokens=self._assembled.tokens, output_tokens=output, estimated=True)
        return Call(reason if reason in _CUT_SHORT else state, error, self._model, usage)

    async def _read_document(self) -> None:
        material = self._assembled.material
        if material.needs_text and material.document:
            pages = await self._library.texts(
                material.document, on_wait=lambda: self._tell("document_reading", _("Reading the document…"))
            )
            if not any(map(str.strip, pages)):
                raise Problem(_("No text was found in the document. Upload a clearer scan."), code="document_empty")
            self._assembled = await asyncio.to_thread(self._assembled.with_pages, pages)

    async def _request(self) -> Request:
        async def drawn(picture: Picture) -> Picture:
            side = self._assembled.plan.provider.provider.longest_side
            return structs.replace(
                picture, content=await self._library.picture(picture.document, 1, picture.type, side)
            )

        request = self._assembled.request
        messages = [
            structs.replace(message, pictures=tuple([await drawn(each) for each in message.pictures]))
            for message in request.messages
        ]
        return structs.replace(request, messages=tuple(messages))

    async def _stream(self) -> None:
        self._model, self._usage, self._finish = None, None, ""
        stream = self._gateway.stream(self._assembled.plan.provider, await self._request(), self._tell_of_progress)
        async with aclosing(stream):
            async for signal in stream:
                match signal:
                    case Delta(part, text):
                        self._journal.append(part, text)
                        self._bytes += len(text.encode())
                        if self._bytes > MAX_ANSWER_BYTES:
                            self._finish = "length"
                            return
                    case ModelName(name):
                        self._model = name
                    case Finish(reason):
                        self._finish = reason
                    case Usage():
                        self._usage = signal

    def _tell(self, code: str, detail: str, *, unless_told: object = None) -> None:
        if (mark := unless_told or (code, detail)) not in self._told:
            self._told.add(mark)
            self._journal.notice(code, detail)

    def _tell_what_is_left_out(self) -> None:
        if self._assembled.dropped_turns:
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


def remark(error: ProviderError | Problem) -> Remark:
    faults = error.faults if isinstance(error, Problem) else []
    return Remark(code=error.code, detail=faults[0].message if faults else error.detail)
