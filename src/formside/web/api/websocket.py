"""A conversation's events over a WebSocket, one to a message."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from litestar import WebSocket, websocket
from litestar.exceptions import WebSocketDisconnect

from formside.accounts.permissions import Permission
from formside.chat import conversations
from formside.chat.events import Event
from formside.i18n import _
from formside.problems import FieldError, Invalid, Problem
from formside.web import auth, errors
from formside.web.dependencies import Db, PathParam, RunnerDep

PROTOCOL = "formside"


@websocket("/api/conversations/{conversation_id:str}/socket", needs=Permission.CHAT_READ)
async def follow_over_socket(
    socket: WebSocket[Any, Any, Any], db: Db, runner: RunnerDep, conversation_id: PathParam
) -> None:
    try:
        user = await auth.authorize(socket, Permission.CHAT_READ)
        await db.read(conversations.get, user, conversation_id)
        cursor = _parse_cursor(socket.query_params.get("cursor", "0"))
    except Problem as problem:
        await errors.refuse_handshake(socket, problem)
        return

    await socket.accept(PROTOCOL if PROTOCOL in socket.scope["subprotocols"] else None)
    batches = runner.delivery.follow(conversation_id, cursor, auth.make_access_recheck(socket, Permission.CHAT_READ))
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(_send_events(socket, batches))
        while (await socket.receive())["type"] != "websocket.disconnect":  # a client has nothing to say
            pass
        sending.cancel()


def _parse_cursor(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise Invalid(FieldError("cursor", _("Expected %(expected)s.", expected=_("a whole number"))))
    return int(text)


async def _send_events(socket: WebSocket[Any, Any, Any], batches: AsyncGenerator[list[Event]]) -> None:
    with suppress(WebSocketDisconnect, OSError):
        async with aclosing(batches):
            async for batch in batches:
                for event in batch:
                    await socket.send_text(event.json)
        await socket.close()


ROUTES = [follow_over_socket]
