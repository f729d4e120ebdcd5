"""Drops a client that has stopped sending its request, or stopped taking its reply. uvicorn would wait for ever."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_SECONDS = 30
_CHECKS = 6  # in that time


class StallDroppingProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._silent_checks = self._blocked_checks = self._unsent = 0
        self._schedule_check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._next_check.cancel()  # a WebSocket has pings
        super().handle_websocket_upgrade()

    def data_received(self, data: bytes) -> None:
        self._silent_checks = 0
        super().data_received(data)

    def resume_writing(self) -> None:
        self._blocked_checks = 0
        super().resume_writing()

    def _schedule_check(self) -> None:
        self._next_check = self.loop.call_later(STALL_SECONDS / _CHECKS, self._check)

    def _check(self) -> None:
        unsent_before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        self._blocked_checks = self._blocked_checks + 1 if 0 < unsent_before <= self._unsent else 0
        self._silent_checks = self._silent_checks + 1 if self._is_clients_turn() else 0
        if self._blocked_checks >= _CHECKS or self._silent_checks > _CHECKS:
            self.transport.abort()
        else:
            self._schedule_check()

    def _is_clients_turn(self) -> bool:
        """Say whether the server is waiting for a request, or for more of its body."""
        if self._unsent or self.flow.read_paused:
            return False
        cycle = self.cycle
        return not cycle or cycle.response_complete or (cycle.more_body and not cycle.waiting_for_100_continue)
