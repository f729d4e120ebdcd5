"""Calls a provider in its protocol, and streams the reply. A failed call is not repeated here: see `retry`."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx2

from formside import lazy_import, outbound
from formside.audit.log import Usage
from formside.i18n import _
from formside.providers import builtin, errors, model_list
from formside.providers.cut_prompts import detect_cut_prompt
from formside.providers.entra import EntraTokens
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import Caveat, Delta, Finish, ModelRequest, ProviderError, StreamEvent, ToolCallStarted
from formside.providers.protocols import get_known_quirks, get_protocol
from formside.providers.protocols.embeddings import Embeddings, post_embeddings
from formside.providers.quirks import OF_ONE_REQUEST, Quirk
from formside.providers.read_batching import ReadBatcher
from formside.providers.store import StoredProvider
from formside.providers.think_tags import ThinkTagSplitter
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.providers.client import OpenAIClient

BUILTIN_TIMEOUT = 600  # on a small machine it reads a long prompt for minutes before the first word
LIST_TIMEOUT = 20

OnProgress = Callable[[builtin.ModelProgress], None]


class _Endpoint(NamedTuple):
    address: str
    api_key: str | None
    allow_private: bool
    timeout: float

    def build_headers(self, stored: StoredProvider) -> dict[str, str]:
        authorization = stored.provider.build_auth_headers(self.api_key) if self.api_key else {}
        return {**get_protocol(stored.provider).headers, **authorization}


class ProviderGateway:
    def __init__(self, vault: Vault, models: builtin.BuiltinModels, timeout: float) -> None:
        self._vault = vault
        self._models = models
        self._timeout = timeout
        self.read_batcher = ReadBatcher()
        self._clients: dict[bool, OpenAIClient] = {}  # by whether it may reach private addresses
        self._learned: dict[tuple[StoredProvider, str | None], Quirk] = {}  # by provider and model
        self._entra_tokens = EntraTokens()

    def build_body(self, stored: StoredProvider, request: ModelRequest) -> dict[str, Any]:
        """Build exactly the body that `stream` sends first."""
        return get_protocol(stored.provider).build_body(request, self._get_quirks(stored, request.model))

    async def stream(
        self, stored: StoredProvider, request: ModelRequest, on_progress: OnProgress | None = None
    ) -> AsyncGenerator[StreamEvent]:
        """Send a request, and yield the events of its reply. Raises `ProviderError`."""
        protocol, endpoint = get_protocol(stored.provider), await self._resolve_endpoint(stored, request, on_progress)
        is_finished = awaits_calls = False
        think_tags = ThinkTagSplitter()
        try:
            async with aclosing(await self._send(stored, endpoint, request)) as response:
                if request.seed is not None and Quirk.NO_SEED in self._get_quirks(stored, request.model):
                    yield Caveat("seed_ignored", _("The provider takes no seed, so its answers can vary."))
                with self.read_batcher.track_stream() if protocol.is_streamed else nullcontext():
                    async for event in protocol.read_reply(response):
                        if not isinstance(event, Delta):
                            is_finished |= isinstance(event, Finish)
                            awaits_calls |= isinstance(event, ToolCallStarted)
                            yield event
                            if isinstance(event, Usage) and (caveat := detect_cut_prompt(request, event)):
                                yield caveat
                            continue
                        if protocol.is_streamed:  # only now, so that the first word never waits
                            outbound.read_at_intervals(response, self.read_batcher.delay)
                        if think_tags.is_done or event.part == "reasoning":
                            yield event
                        else:
                            for delta in think_tags.split(event.text):
                                yield delta
        except ProviderHTTPError as error:
            raise self._explain(error, endpoint) from None
        except httpx2.RequestError as error:
            if awaits_calls or not is_finished:  # otherwise, only the usage can be lost
                raise errors.from_transport_error(error, endpoint.timeout) from None
        for delta in think_tags.flush():
            yield delta

    async def list_models(self, stored: StoredProvider) -> list[model_list.ListedModel]:
        """Ask a provider which models it has. Raises `ProviderError`."""
        endpoint = await self._resolve_remote_endpoint(stored, has_pictures=False)
        client = await self._get_client(endpoint.allow_private)
        url, headers = get_protocol(stored.provider).build_models_url(endpoint.address), endpoint.build_headers(stored)
        try:
            async with client.http.stream("GET", url, headers=headers, timeout=LIST_TIMEOUT) as response:
                received = await outbound.read_limited(response, model_list.MAX_REPLY)
        except httpx2.RequestError as error:
            raise errors.from_transport_error(error, LIST_TIMEOUT) from None
        if not response.is_success:
            said = errors.decode_body((received or b"").decode(errors="replace"))
            raise self._explain(ProviderHTTPError(said, response.status_code), endpoint)
        return model_list.parse_models(received)

    async def embed(self, stored: StoredProvider, texts: Sequence[str]) -> Embeddings:
        """Ask a provider for embeddings. `embedders` masks the texts first. Raises `ProviderError`."""
        endpoint = await self._resolve_remote_endpoint(stored, has_pictures=False)
        client, model = await self._get_client(endpoint.allow_private), str(stored.provider.embedding_model)
        try:
            return await post_embeddings(
                client.http, endpoint.address, endpoint.build_headers(stored), model, texts, endpoint.timeout
            )
        except ProviderHTTPError as error:
            raise self._explain(error, endpoint) from None
        except httpx2.RequestError as error:
            raise errors.from_transport_error(error, endpoint.timeout) from None

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    def _get_quirks(self, stored: StoredProvider, model: str | None) -> Quirk:
        return get_known_quirks(stored.provider) | self._learned.get((stored, model), Quirk.NONE)

    async def _send(self, stored: StoredProvider, endpoint: _Endpoint, request: ModelRequest) -> httpx2.Response:
        """Post the request, and post it again for each quirk that a refusal shows. What helped is remembered."""
        client, protocol = await self._get_client(endpoint.allow_private), get_protocol(stored.provider)
        url, headers = protocol.build_url(endpoint.address), endpoint.build_headers(stored)
        quirks = known = self._get_quirks(stored, request.model)
        while True:
            try:
                response = await client.send(url, headers, protocol.build_body(request, quirks), endpoint.timeout)
            except ProviderHTTPError as error:
                if not (quirk := protocol.diagnose(error, request, quirks)):
                    raise
                quirks |= quirk
            else:
                if (lasting := quirks & ~OF_ONE_REQUEST) != known:
                    self._learned[stored, request.model] = lasting | self._get_quirks(stored, request.model)
                return response

    def _explain(self, error: ProviderHTTPError, endpoint: _Endpoint) -> ProviderError:
        if error.status == 401:
            self._entra_tokens.forget(endpoint.api_key)
        return errors.from_http_error(error, endpoint.api_key, is_forwarded=outbound.is_forwarded(endpoint.address))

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
        return await self._resolve_remote_endpoint(stored, has_pictures=bool(request.pictures))

    async def _resolve_remote_endpoint(self, stored: StoredProvider, *, has_pictures: bool) -> _Endpoint:
        api_key = stored.sealed_api_key and self._vault.decrypt(stored.sealed_api_key)
        if application := stored.provider.entra_application:
            client = await self._get_client(stored.allow_private)
            api_key = await self._entra_tokens.get(client.http, application, api_key or "")
        address = stored.provider.choose_url(has_pictures=has_pictures)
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
