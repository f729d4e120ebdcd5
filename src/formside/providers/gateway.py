"""Calls a provider in its protocol, and streams the reply. A failed call is not repeated here: see `retry`."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx2

from formside import lazy_import, outbound
from formside.i18n import _
from formside.providers import builtin, errors
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import (
    Delta,
    Finish,
    ModelMessage,
    ModelName,
    ModelRequest,
    ProviderError,
    StreamEvent,
    ToolCallStarted,
)
from formside.providers.protocols import get_protocol
from formside.providers.read_batching import ReadBatcher
from formside.providers.store import StoredProvider
from formside.providers.types import model_for
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.providers.client import OpenAIClient

BUILTIN_TIMEOUT = 600  # on a small machine it reads a long prompt for minutes before the first word

OnProgress = Callable[[builtin.ModelProgress], None]


class _Endpoint(NamedTuple):
    address: str
    api_key: str | None
    allow_private: bool
    timeout: float


class ProviderGateway:
    def __init__(self, vault: Vault, models: builtin.BuiltinModels, timeout: float) -> None:
        self._vault = vault
        self._models = models
        self._timeout = timeout
        self._batcher = ReadBatcher()
        self._clients: dict[bool, OpenAIClient] = {}  # by whether it may reach private addresses
        self._unsupported: dict[tuple[StoredProvider, str | None], set[str]] = {}  # parameters, by provider and model

    def build_body(self, stored: StoredProvider, request: ModelRequest) -> dict[str, Any]:
        """Build exactly the body that `stream` sends."""
        return get_protocol(stored.provider).build_body(request, self._unsupported.get((stored, request.model), ()))

    async def stream(
        self, stored: StoredProvider, request: ModelRequest, on_progress: OnProgress | None = None
    ) -> AsyncGenerator[StreamEvent]:
        """Send a request, and yield the events of its reply. Raises `ProviderError`."""
        protocol, endpoint = get_protocol(stored.provider), await self._resolve_endpoint(stored, request, on_progress)
        is_finished = awaits_calls = False
        try:
            async with aclosing(await self._send(stored, endpoint, request)) as response:
                with self._batcher.track_stream() if protocol.is_streamed else nullcontext():
                    async for event in protocol.read_reply(response):
                        if protocol.is_streamed and isinstance(event, Delta):  # so the first word never waits
                            outbound.read_at_intervals(response, self._batcher.delay)
                        is_finished |= isinstance(event, Finish)
                        awaits_calls |= isinstance(event, ToolCallStarted)
                        yield event
        except ProviderHTTPError as error:
            raise errors.from_http_error(error, endpoint.api_key) from None
        except httpx2.RequestError as error:
            if awaits_calls or not is_finished:  # otherwise, only the usage can be lost
                raise errors.from_transport_error(error, endpoint.timeout) from None

    async def probe(self, stored: StoredProvider) -> str:
        """Ask a short question, and give the name of the model that answered."""
        model = model_for(stored.provider)
        request = ModelRequest(
            (ModelMessage("system", "Be brief."), ModelMessage("user", "Reply with the word OK.")), model, max_tokens=16
        )
        names = [event.name async for event in self.stream(stored, request) if isinstance(event, ModelName)]
        return names[0] if names else model or stored.title

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _send(self, stored: StoredProvider, endpoint: _Endpoint, request: ModelRequest) -> httpx2.Response:
        """Post the request, and post it again without any parameter that the server does not support."""
        client, protocol = await self._get_client(endpoint.allow_private), get_protocol(stored.provider)
        url = protocol.build_url(endpoint.address)
        auth_headers = stored.provider.build_auth_headers(endpoint.api_key) if endpoint.api_key else {}
        while True:
            body = self.build_body(stored, request)
            try:
                return await client.send(url, {**protocol.headers, **auth_headers}, body, endpoint.timeout)
            except ProviderHTTPError as error:
                if not (parameter := protocol.find_unsupported_parameter(error, body)):
                    raise
                self._unsupported.setdefault((stored, request.model), set()).add(parameter)

    async def _get_client(self, allow_private: bool) -> "OpenAIClient":
        if not self._clients:
            module = await lazy_import.import_in_thread("formside.providers.client")
            self._clients = self._clients or {each: module.OpenAIClient(allow_private=each) for each in (True, False)}
        return self._clients[allow_private]

    async def _resolve_endpoint(
        self, stored: StoredProvider, request: ModelRequest, on_progress: OnProgress | None
    ) -> _Endpoint:
        if local_model := stored.provider.local_model:
            served = await self._start_local_model(local_model, request.model, on_progress)
            return _Endpoint(served.url, served.api_key, True, BUILTIN_TIMEOUT)
        address = stored.provider.choose_url(has_pictures=bool(request.pictures))
        api_key = stored.sealed_api_key and self._vault.decrypt(stored.sealed_api_key)
        return _Endpoint(address, api_key, stored.allow_private, self._timeout)

    async def _start_local_model(
        self, configured: str, model: str | None, on_progress: OnProgress | None
    ) -> builtin.ModelEndpoint:
        # A control's model is a designer's text, so it must never name a file on the server.
        if model is None or model not in (configured, builtin.VISION_MODEL, *builtin.CATALOGUE):
            raise ProviderError("provider_not_found", _("There is no built-in model “%(model)s”.", model=model))
        try:
            return await self._models.wait_until_ready(model, on_progress)
        except builtin.ModelFailed:  # the cause can name the server's files, so only Settings shows it
            detail = _("The built-in model could not be started. An administrator can see why in Settings.")
            raise ProviderError("model_failed", detail) from None
