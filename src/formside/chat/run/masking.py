"""The masking of one answer: its placeholders, which are kept with the conversation, and what they restore."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from msgspec import structs

from formside.chat import conversations
from formside.chat.request.assemble import PreparedRequest
from formside.chat.run.journal import RunJournal
from formside.chat.run.services import RunServices
from formside.providers.masking import incoming, outgoing
from formside.providers.masking.placeholders import Placeholders
from formside.providers.messages import ModelRequest, StreamEvent, ToolCall


class RunMasking:
    """It changes nothing until it is given a request whose plan masks, which may be the first to a fallback."""

    def __init__(self, services: RunServices, journal: RunJournal) -> None:
        self._services = services
        self._journal = journal
        self._placeholders: Placeholders | None = None
        self._private_arguments: set[str] = set()

    async def mask(self, prepared: PreparedRequest, request: ModelRequest) -> ModelRequest:
        if not prepared.plan.is_masked:
            return request
        if not self._placeholders:
            conversation, vault = self._journal.run.conversation, self._services.vault
            stored = await self._services.db.read(conversations.load_placeholders, conversation)
            self._placeholders = Placeholders(
                prepared.values_to_mask, stored, lambda value: vault.hash(f"{conversation}:{value}")[:24]
            )
        masked = await asyncio.to_thread(outgoing.mask_request, request, self._placeholders)
        self._save(self._placeholders)
        return masked

    def restore_stream(self, stream: AsyncGenerator[StreamEvent]) -> AsyncGenerator[StreamEvent]:
        async def restore(placeholders: Placeholders) -> AsyncGenerator[StreamEvent]:
            async with aclosing(incoming.restore_stream(stream, placeholders)) as events:
                async for event in events:
                    self._save(placeholders)  # no later than the text that has the value
                    yield event

        return restore(self._placeholders) if self._placeholders else stream

    def restore_json(self, written: str, schema: dict[str, Any] | None) -> str:
        if not self._placeholders:
            return written
        restored = incoming.restore_json(written, schema or {}, self._placeholders)
        self._save(self._placeholders)
        return restored

    def restore_call(self, call: ToolCall, prepared: PreparedRequest) -> ToolCall:
        schema = next((tool.schema for tool in prepared.tools if tool.name == call.name), None)
        if (arguments := self.restore_json(call.arguments, schema)) != call.arguments:
            self._private_arguments.add(arguments)
        return structs.replace(call, arguments=arguments)

    def is_private(self, call: ToolCall) -> bool:
        """Whether a call's arguments hold a value that was kept from the provider."""
        return call.arguments in self._private_arguments

    def find_invented(self, restored: str) -> list[str]:
        return self._placeholders.find_invented(restored) if self._placeholders else []

    def _save(self, placeholders: Placeholders) -> None:
        if placeholders.has_unsaved:
            self._journal.set_placeholders(placeholders.take_for_saving())
