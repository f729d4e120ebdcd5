"""One streamed call to a provider. Retries belong to the chat loop, where the audit log can see them."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, NamedTuple

import httpx2
import openai

from formside import outbound
from formside.i18n import _
from formside.providers import builtin, custom, failures, wire
from formside.providers.kinds import Azure, Builtin, Custom, Remote, model_for, model_name
from formside.providers.messages import CallBegun, Delta, Finish, Message, ModelName, ProviderError, Request, Signal
from formside.providers.pace import Pace
from formside.providers.store import Configured
from formside.vault import Vault

CONNECT_TIMEOUT = 10
BUILTIN_TIMEOUT = 600  # on a small machine it reads a long prompt for minutes before the first word

OnProgress = Callable[[builtin.Progress], None]


class _Endpoint(NamedTuple):
    url: httpx2.URL
    api_key: str | None
    key_header: str
    allow_private: bool
    timeout: float


class _Client(openai.AsyncOpenAI):
    """The SDK without its retries, and without the keys and headers that it takes from OPENAI_* variables."""

    def __init__(self, *, allow_private: bool) -> None:
        super().__init__(
            api_key="",
            admin_api_key="",
            base_url="http://unused.invalid",
            max_retries=0,
            http_client=outbound.client(allow_private=allow_private),
        )

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Content-Type": "application/json", "User-Agent": "Formside"}


class Gateway:
    def __init__(self, vault: Vault, models: builtin.BuiltinModels, timeout: float) -> None:
        self._vault = vault
        self._models = models
        self._timeout = timeout
        self._clients = {private: _Client(allow_private=private) for private in (True, False)}
        self._pace = Pace()
        self._dialects: dict[tuple[object, ...], wire.Dialect] = {}

    def body(self, configured: Configured, request: Request) -> dict[str, Any]:
        """Exactly what `stream` sends."""
        if isinstance(configured.provider, Custom):
            return custom.body(request)
        body = wire.body(request, self._dialects.get((configured, request.model), wire.Dialect()))
        if isinstance(configured.provider, Builtin):
            body["model"] = model_name(configured.provider, body["model"])
            body["cache_prompt"] = request.seed is None  # it spares rereading the history, but changes seeded answers
            if request.schema:  # values are to be copied, not varied
                body["temperature"] = 0
        return body

    async def stream(
        self, configured: Configured, request: Request, on_progress: OnProgress | None = None
    ) -> AsyncGenerator[Signal]:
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
        except openai.APIStatusError as error:
            failure = wire.failure(error.body)
            raise failures.refused(error.status_code, failure, error.response.headers, endpoint.api_key) from None
        except wire.StreamedFailure as error:
            raise failures.refused(None, error.failure, {}, endpoint.api_key) from None
        except openai.APIConnectionError as error:
            raise failures.unreachable(error.__cause__, endpoint.timeout) from None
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
        headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit}
        if endpoint.api_key:
            headers[endpoint.key_header] = ("" if endpoint.key_header == "api-key" else "Bearer ") + endpoint.api_key
        options: openai.RequestOptions = {
            "headers": headers,
            "params": dict(endpoint.url.params),
            "timeout": httpx2.Timeout(endpoint.timeout, connect=CONNECT_TIMEOUT),
        }
        client, refused = self._clients[endpoint.allow_private], set[str]()
        while True:
            body = self.body(configured, request)
            try:
                url = str(endpoint.url.copy_with(query=None))
                return await client.post(url, body=body, options=options, cast_to=httpx2.Response, stream=True)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                parameter = wire.refused_parameter(wire.failure(error.body), body)
                if parameter is None or parameter in refused:
                    raise
                refused.add(parameter)
                known = self._dialects.get((configured, request.model), wire.Dialect())
                self._dialects[configured, request.model] = known.without(parameter)

    async def _endpoint(self, configured: Configured, request: Request, on_progress: OnProgress | None) -> _Endpoint:
        provider, model = configured.provider, request.model
        if isinstance(provider, Builtin):
            # A control's model is a designer's text, so it must never name a file on the server.
            if model is None or model not in (provider.model, builtin.VISION_MODEL, *builtin.CATALOGUE):
                raise ProviderError("provider_not_found", _("There is no built-in model “%(model)s”.", model=model))
            try:
                served = await self._models.serving(model, on_progress)
            except builtin.ModelFailed:  # the cause can name the server's files, so only Settings shows it
                detail = _("The built-in model could not be started. An administrator can see why in Settings.")
                raise ProviderError("model_failed", detail) from None
            return _Endpoint(_completions(served.url), served.api_key, "Authorization", True, BUILTIN_TIMEOUT)
        assert isinstance(provider, Remote)
        api_key = configured.sealed_api_key and self._vault.unseal(configured.sealed_api_key)
        key_header = "api-key" if isinstance(provider, Azure) else "Authorization"
        address = provider.vision_url if isinstance(provider, Azure) and request.pictures else None
        url = httpx2.URL(provider.url) if isinstance(provider, Custom) else _completions(address or provider.url)
        return _Endpoint(url, api_key, key_header, configured.allow_private, self._timeout)


def _completions(address: str) -> httpx2.URL:
    """People paste either the API's base or the whole route."""
    url = httpx2.URL(address)
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
