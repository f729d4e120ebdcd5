"""The calls of the Copilot's tool in one answer. Valid edits join the waiting change, and the draft stays as it is."""

import asyncio
from typing import Annotated, NamedTuple

from msgspec import Meta
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.designing import outline, store
from formside.chat.designing.change import DesignChange, put_name_in_path
from formside.chat.designing.request import DraftWithChange
from formside.chat.run.masking import RunMasking
from formside.chat.run.saves import Run
from formside.db import Database, new_id
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms.design import publishing, validation
from formside.forms.design.copilot_edits import CopilotEdit
from formside.i18n import _, format_number
from formside.problems import Conflict, Problem
from formside.serialization import JsonStruct, ShortString
from formside.tools.interface import ToolResult

MAX_EDITS = 500  # in one change
MAX_BYTES = 500_000  # of those
_MAX_ERRORS = 20


class _Arguments(JsonStruct, frozen=True):
    edits: Annotated[tuple[CopilotEdit, ...], Meta(max_length=MAX_EDITS)] | None = None
    show: Annotated[tuple[ShortString, ...], Meta(max_length=20)] | None = None


class _Planned(NamedTuple):
    replaces: DesignChange | None
    change: DesignChange | None  # None where the model only asked to be shown something
    reply: str


class DesignTool:
    def __init__(self, db: Database, run: Run, masking: RunMasking) -> None:
        self._db = db
        self._run = run
        self._masking = masking
        self._turn = asyncio.Lock()  # calls that come together build on each other, in their order
        self.has_proposed = False
        self.was_last_refused = False

    async def call(self, user: User, written: str) -> ToolResult:
        """Handle a call, and tell the model what came of it."""

        async def attempt() -> str:
            planned = await self._db.compute(self._plan, user, written)
            if planned.change:
                await self._db.write(self._store, user, planned)
                self.has_proposed, self.was_last_refused = True, False
            return planned.reply

        async with self._turn:
            try:
                return ToolResult(await retry_if_outdated(attempt))
            except Problem as problem:
                self.was_last_refused = True
                causes = list(map(str, problem.errors[:_MAX_ERRORS])) or [problem.detail]
                return ToolResult("\n".join(["Error: None of this call's edits was taken.", *causes]), is_error=True)

    def _plan(self, connection: Connection, user: User, written: str) -> _Planned:
        current = DraftWithChange.load(connection, user, conversations.get(connection, user, self._run.conversation))
        if len(written) + len(serialization.encode(current.edits)) > MAX_BYTES:
            raise _too_large_error()
        if self._masking.find_invented(written):
            raise Conflict(_("The model made up a placeholder."))
        arguments = serialization.parse(serialization.read_json(written.encode()), _Arguments)
        if not (arguments.edits or arguments.show):
            raise Conflict('Give "edits" or "show".')
        change, lines = None, []
        if arguments.edits:
            if len(current.edits) + len(arguments.edits) > MAX_EDITS:
                raise _too_large_error()
            current = current.with_edits(arguments.edits)
            change = DesignChange(new_id(), self._run.id, serialization.etag(current.draft), current.edits)
            lines += ["The edits are valid. The user now sees them, and decides.", *_list_unfinished(current)]
        if arguments.show:
            lines.append(outline.describe_matching(current.edited, arguments.show))
        return _Planned(current.change, change, "\n".join(lines))

    def _store(self, connection: Connection, user: User, planned: _Planned) -> None:
        if store.find_change(connection, self._run.conversation, lock=True) != planned.replaces:
            raise Outdated  # it has been accepted or rejected
        conversation = conversations.get(connection, user, self._run.conversation)
        if conversation.active_run != self._run.id:
            raise Conflict("The answer has been stopped.")
        conversations.change(connection, conversation, design_change=planned.change)


def _list_unfinished(current: DraftWithChange) -> list[str]:
    """List what the change leaves in the way of publishing."""
    before, after = (publishing.find_unfinished(each, current.resources) for each in (current.draft, current.edited))
    added = [str(put_name_in_path(current.edited, each)) for each in validation.list_added_errors(before, after)]
    return (
        ["These block publishing. Mend them with more edits, or tell the user:", *added[:_MAX_ERRORS]] if added else []
    )


def _too_large_error() -> Conflict:
    message = _(
        "One change can have up to %(edits)d edits and %(size)s characters. Accept or reject this one first.",
        edits=MAX_EDITS,
        size=format_number(MAX_BYTES),
    )
    return Conflict(message)
