"""One streamed call to a provider. It is never repeated here: see `retry`."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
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
from formside.providers.protocols import custom_llm, openai_chat
from formside.providers.read_batching import ReadBatcher
from formside.providers.store import StoredProvider
from formside.providers.types import Azure, Builtin, Custom, RemoteProvider, model_for
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.providers.client import OpenAIClient

BUILTIN_TIMEOUT = 600  # on a small machine it reads a long prompt for minutes before the first word

OnProgress = Callable[[builtin.ModelProgress], None]


class _Endpoint(NamedTuple):
    url: httpx2.URL
    api_key: str | None
    allow_private: bool
    timeout: float


class ProviderGateway:
    def __init__(self, vault: Vault, models: builtin.BuiltinModels, timeout: float) -> None:
        self._vault = vault
        self._models = models
        self._timeout = timeout
        self._pace = ReadBatcher()
        self._clients: dict[bool, OpenAIClient] = {}  # by whether it may reach private addresses
        self._unknown: dict[tuple[StoredProvider, str | None], set[str]] = {}  # the parameters that each model refuses

    def build_body(self, stored: StoredProvider, request: ModelRequest) -> dict[str, Any]:
        """Exactly what `stream` sends."""
        if isinstance(stored.provider, Custom):
            return custom_llm.build_body(request)
        body = openai_chat.build_body(request, self._unknown.get((stored, request.model), ()))
        if isinstance(stored.provider, Builtin):
            body["model"] = builtin.display_name(body["model"])
            body["cache_prompt"] = request.seed is None  # it spares rereading the history, but changes seeded answers
            if request.schema:  # values are to be copied, not varied
                body["temperature"] = 0
        return body

    async def stream(
        self, stored: StoredProvider, request: ModelRequest, on_progress: OnProgress | None = None
    ) -> AsyncGenerator[StreamEvent]:
        """Raises `ProviderError`."""
        endpoint = await self._endpoint(stored, request, on_progress)
        is_finished = awaits_calls = False
        try:
            async with aclosing(await self._open(stored, endpoint, request)) as response:
                if isinstance(stored.provider, Custom):
                    if output := await custom_llm.read_output(response):
                        yield Delta("text", output)
                    return
                with self._pace.track_stream():
                    async for signal in openai_chat.parse_stream(httpx2.EventSource(response)):
                        if isinstance(signal, Delta):  # so the first word never waits
                            outbound.read_at_intervals(response, self._pace.delay)
                        is_finished |= isinstance(signal, Finish)
                        awaits_calls |= isinstance(signal, ToolCallStarted)
                        yield signal
        except ProviderHTTPError as refusal:
            raise errors.from_http_error(refusal, endpoint.api_key) from None
        except httpx2.RequestError as error:
            if awaits_calls or not is_finished:  # otherwise, only the usage can be lost
                raise errors.from_transport_error(error, endpoint.timeout) from None

    async def probe(self, stored: StoredProvider) -> str:
        """Ask a short question, and give the name of the model that answered."""
        model = model_for(stored.provider)
        request = ModelRequest(
            (ModelMessage("system", "Be brief."), ModelMessage("user", "Reply with the word OK.")), model, max_tokens=16
        )
        names = [signal.name async for signal in self.stream(stored, request) if isinstance(signal, ModelName)]
        return names[0] if names else model or stored.title

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _open(self, stored: StoredProvider, endpoint: _Endpoint, request: ModelRequest) -> httpx2.Response:
        client, key = await self._client(endpoint.allow_private), endpoint.api_key
        headers = {"api-key": key or ""} if isinstance(stored.provider, Azure) else {"Authorization": f"Bearer {key}"}
        while True:
            body = self.build_body(stored, request)
            try:
                return await client.send(endpoint.url, headers if key else {}, body, endpoint.timeout)
            except ProviderHTTPError as refusal:
                if not (parameter := openai_chat.find_unknown_parameter(refusal, body)):
                    raise
                self._unknown.setdefault((stored, request.model), set()).add(parameter)

    async def _client(self, allow_private: bool) -> "OpenAIClient":
        if not self._clients:
            module = await lazy_import.import_in_thread("formside.providers.client")
            self._clients = self._clients or {each: module.OpenAIClient(allow_private=each) for each in (True, False)}
        return self._clients[allow_private]

    async def _endpoint(
        self, stored: StoredProvider, request: ModelRequest, on_progress: OnProgress | None
    ) -> _Endpoint:
        match stored.provider:
            case Builtin() as provider:
                served = await self._serving(provider, request.model, on_progress)
                return _Endpoint(_completions(served.url), served.api_key, True, BUILTIN_TIMEOUT)
            case Custom(url=address):
                url = httpx2.URL(address)
            case Azure(vision_url=str(address)) if request.pictures:
                url = _completions(address)
            case RemoteProvider(url=address):
                url = _completions(address)
        api_key = stored.sealed_api_key and self._vault.decrypt(stored.sealed_api_key)
        return _Endpoint(url, api_key, stored.allow_private, self._timeout)

    async def _serving(
        self, provider: Builtin, model: str | None, on_progress: OnProgress | None
    ) -> builtin.ModelEndpoint:
        # A control's model is a designer's text, so it must never name a file on the server.
        if model is None or model not in (provider.model, builtin.VISION_MODEL, *builtin.CATALOGUE):
            raise ProviderError("provider_not_found", _("There is no built-in model “%(model)s”.", model=model))
        try:
            return await self._models.wait_until_ready(model, on_progress)
        except builtin.ModelFailed:  # the cause can name the server's files, so only Settings shows it
            detail = _("The built-in model could not be started. An administrator can see why in Settings.")
            raise ProviderError("model_failed", detail) from None


def _completions(address: str) -> httpx2.URL:
    """People paste either the API's base or the whole route."""
    url = httpx2.URL(address)
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
