"""One answer: asks the provider, asks again where that can help, and writes what comes to the journal."""

import asyncio
import math
from contextlib import aclosing

from formside.audit.log import RETRIED, Usage
from formside.chat.assemble import BYTES_PER_TOKEN, Assembled
from formside.chat.events import Remark, State
from formside.chat.journal import Journal
from formside.chat.runs import Call
from formside.i18n import N_, _
from formside.providers.builtin import Progress
from formside.providers.failures import CONTENT_FILTER, TOO_LONG
from formside.providers.gateway import Gateway
from formside.providers.messages import Delta, Finish, ModelName, ProviderError

RETRY_DELAYS = (0.5, 1.5)
MAX_RETRY_AFTER = 30
MAX_ANSWER_BYTES = 2_000_000

_CUT_SHORT = {
    "length": N_("The answer was cut short at the length limit."),
    CONTENT_FILTER: N_("The provider’s content filter cut the answer short."),
}


class Answer:
    def __init__(self, gateway: Gateway, journal: Journal, assembled: Assembled) -> None:
        self._gateway = gateway
        self._journal = journal
        self._assembled = assembled
        self._model: str | None = None
        self._usage: Usage | None = None
        self._finish = ""
        self._bytes = 0
        self._progress_told: tuple[str, int] | None = None

    async def write(self) -> None:
        """Raises `ProviderError`. What was written by then stays."""
        if self._assembled.dropped_turns:
            self._tell_of_dropped_turns()
        delays, may_trim = iter(RETRY_DELAYS), True
        while True:
            try:
                await self._stream()
                break
            except ProviderError as error:
                if self._bytes:
                    raise
                if error.code == TOO_LONG and may_trim and self._assembled.turns:
                    if not self._assembled.dropped_turns:
                        self._tell_of_dropped_turns()
                    self._assembled, may_trim, wait = self._assembled.halved(), False, 0.0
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
            self._journal.notice(self._finish, _(_CUT_SHORT[self._finish]))
        elif not self._bytes:
            self._journal.notice("empty_answer", _("The model gave an empty answer."))

    def call(self, state: State, error: Remark | None) -> Call:
        """How it went, once the run has come to `state`."""
        reason = error.code if error else self._finish
        usage = self._usage
        if usage is None and (self._bytes or state == "complete"):
            output = math.ceil(self._bytes / BYTES_PER_TOKEN)
            usage = Usage(input_tokens=self._assembled.tokens, output_tokens=output, estimated=True)
        return Call(reason if reason in _CUT_SHORT else state, error, self._model, usage)

    async def _stream(self) -> None:
        self._model, self._usage, self._finish = None, None, ""
        stream = self._gateway.stream(self._assembled.plan.provider, self._assembled.request, self._tell_of_progress)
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

    def _tell_of_dropped_turns(self) -> None:
        self._journal.notice("history_dropped", _("The oldest messages were left out, to fit the model’s memory."))

    def _tell_of_progress(self, progress: Progress) -> None:
        step = (progress.stage, (progress.percent or 0) // 10)
        if progress.stage in ("downloading", "converting") and step != self._progress_told:
            self._progress_told = step
            self._journal.notice("model_preparing", progress.describe())


def remark(error: ProviderError) -> Remark:
    return Remark(code=error.code, detail=error.detail)
