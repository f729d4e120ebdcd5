"""One streamed call to a provider. Retries belong to the chat loop, where the audit log can see them."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx2

from formside import late, outbound
from formside.i18n import _
from formside.providers import builtin, custom, failures, wire
from formside.providers.failures import Refusal
from formside.providers.kinds import Azure, Builtin, Custom, Remote, model_for
from formside.providers.messages import CallBegun, Delta, Finish, Message, ModelName, ProviderError, Request, Signal
from formside.providers.pace import Pace
from formside.providers.store import Configured
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.providers.client import Client

BUILTIN_TIMEOUT = 600  # on a small machine it reads a long prompt for minutes before the first word

OnProgress = Callable[[builtin.Progress], None]


class _Endpoint(NamedTuple):
    url: httpx2.URL
    api_key: str | None
    allow_private: bool
    timeout: float


class Gateway:
    def __init__(self, vault: Vault, models: builtin.BuiltinModels, timeout: float) -> None:
        self._vault = vault
        self._models = models
        self._timeout = timeout
        self._pace = Pace()
        self._clients: dict[bool, Client] = {}  # by whether it may reach private addresses
        self._unknown: dict[tuple[Configured, str | None], set[str]] = {}  # the parameters that each model refuses

    def body(self, configured: Configured, request: Request) -> dict[str, Any]:
        """Exactly what `stream` sends."""
        if isinstance(configured.provider, Custom):
            return custom.body(request)
        body = wire.body(request, self._unknown.get((configured, request.model), ()))
        if isinstance(configured.provider, Builtin):
            body["model"] = builtin.name_of(body["model"])
            body["cache_prompt"] = request.seed is None  # it spares rereading the history, but changes seeded answers
            if request.schema:  # values are to be copied, not varied
                body["temperature"] = 0
        return body

    async def stream(
        self, configured: Configured, request: Request, on_progress: OnProgress | None = None
    ) -> AsyncGenerator[Signal]:
        """Raises `ProviderError`."""
        endpoint = await self._endpoint(configured, request, on_progress)
        is_finished = awaits_calls = False
        try:
            async with aclosing(await self._open(configured, endpoint, request)) as response:
                if isinstance(configured.provider, Custom):
                    if output := await custom.output(response):
                        yield Delta("text", output)
                    return
                with self._pace.counting():
                    async for signal in wire.signals(httpx2.EventSource(response)):
                        if isinstance(signal, Delta):  # so the first word never waits
                            outbound.read_at_intervals(response, self._pace.rest)
                        is_finished |= isinstance(signal, Finish)
                        awaits_calls |= isinstance(signal, CallBegun)
                        yield signal
        except Refusal as refusal:
            raise failures.refused(refusal, endpoint.api_key) from None
        except httpx2.RequestError as error:
            if awaits_calls or not is_finished:  # otherwise, only the usage can be lost
                raise failures.unreachable(error, endpoint.timeout) from None

    async def probe(self, configured: Configured) -> str:
        """Ask a short question, and give the name of the model that answered."""
        model = model_for(configured.provider)
        request = Request(
            (Message("system", "Be brief."), Message("user", "Reply with the word OK.")), model, max_tokens=16
        )
        names = [signal.name async for signal in self.stream(configured, request) if isinstance(signal, ModelName)]
        return names[0] if names else model or configured.title

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _open(self, configured: Configured, endpoint: _Endpoint, request: Request) -> httpx2.Response:
        client, key = await self._client(endpoint.allow_private), endpoint.api_key
        headers = (
            {"api-key": key or ""} if isinstance(configured.provider, Azure) else {"Authorization": f"Bearer {key}"}
        )
        while True:
            body = self.body(configured, request)
            try:
                return await client.send(endpoint.url, headers if key else {}, body, endpoint.timeout)
            except Refusal as refusal:
                if not (parameter := wire.unknown_parameter(refusal, body)):
                    raise
                self._unknown.setdefault((configured, request.model), set()).add(parameter)

    async def _client(self, allow_private: bool) -> "Client":
        if not self._clients:
            module = await late.imported("formside.providers.client")
            self._clients = self._clients or {each: module.Client(allow_private=each) for each in (True, False)}
        return self._clients[allow_private]

    async def _endpoint(self, configured: Configured, request: Request, on_progress: OnProgress | None) -> _Endpoint:
        match configured.provider:
            case Builtin() as provider:
                served = await self._serving(provider, request.model, on_progress)
                return _Endpoint(_completions(served.url), served.api_key, True, BUILTIN_TIMEOUT)
            case Custom(url=address):
                url = httpx2.URL(address)
            case Azure(vision_url=str(address)) if request.pictures:
                url = _completions(address)
            case Remote(url=address):
                url = _completions(address)
        api_key = configured.sealed_api_key and self._vault.unseal(configured.sealed_api_key)
        return _Endpoint(url, api_key, configured.allow_private, self._timeout)

    async def _serving(self, provider: Builtin, model: str | None, on_progress: OnProgress | None) -> builtin.Served:
        # A control's model is a designer's text, so it must never name a file on the server.
        if model is None or model not in (provider.model, builtin.VISION_MODEL, *builtin.CATALOGUE):
            raise ProviderError("provider_not_found", _("There is no built-in model “%(model)s”.", model=model))
        try:
            return await self._models.serving(model, on_progress)
        except builtin.ModelFailed:  # the cause can name the server's files, so only Settings shows it
            detail = _("The built-in model could not be started. An administrator can see why in Settings.")
            raise ProviderError("model_failed", detail) from None


def _completions(address: str) -> httpx2.URL:
    """People paste either the API's base or the whole route."""
    url = httpx2.URL(address)
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
