"""What a route can ask for. Litestar hands each over by the parameter's name, as listed in `DEPENDENCIES`."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeAlias, TypeVar

import litestar
from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, HeaderParameter, SkipValidation

from formside import serialization
from formside.accounts.users import User
from formside.chat.run.runner import ChatRunner
from formside.checks.suite_runs import SuiteRunner
from formside.db import Database
from formside.documents.service import DocumentService
from formside.jobs.worker import JobWorker
from formside.providers.builtin import BuiltinModels
from formside.providers.embedders import Embedders
from formside.providers.gateway import ProviderGateway
from formside.search.indexer import Indexer
from formside.search.questions import QuestionEmbedder
from formside.settings import SmtpSettings
from formside.tools.connections import McpConnections
from formside.vault import Vault
from formside.web.form_fields import FormFields

T = TypeVar("T")

MAX_BODY = 8_000_000

Request: TypeAlias = litestar.Request[User, Any, State]
Injected: TypeAlias = NamedDependency[SkipValidation[T]]

Db: TypeAlias = Injected[Database]
CurrentUser: TypeAlias = Injected[User]
PostedFields: TypeAlias = Injected[FormFields]
VaultDep: TypeAlias = Injected[Vault]
ConnectionsDep: TypeAlias = Injected[McpConnections]
EmbeddersDep: TypeAlias = Injected[Embedders]
GatewayDep: TypeAlias = Injected[ProviderGateway]
IndexerDep: TypeAlias = Injected[Indexer]
QuestionEmbedderDep: TypeAlias = Injected[QuestionEmbedder]
JobWorkerDep: TypeAlias = Injected[JobWorker]
DocumentServiceDep: TypeAlias = Injected[DocumentService]
ModelsDep: TypeAlias = Injected[BuiltinModels]
SmtpDep: TypeAlias = Injected[SmtpSettings | None]
SuiteRunnerDep: TypeAlias = Injected[SuiteRunner]
RunnerDep: TypeAlias = Injected[ChatRunner]

PathParam: TypeAlias = FromPath[str]
QueryParam: TypeAlias = FromQuery[str | None]
IfMatch: TypeAlias = Annotated[str | None, HeaderParameter(name="If-Match")]


def body_type(handler: Any) -> Any:
    """Return the type of a route's `payload` parameter, if it has one."""
    parameter = handler.parsed_fn_signature.parameters.get("payload")
    return parameter and parameter.annotation


async def _provide_payload(request: Request) -> Any:
    plain, shape = serialization.read_json(await request.body()), body_type(request.route_handler)
    return plain if shape is object else serialization.parse(plain, shape)


async def _provide_fields(request: Request) -> FormFields:
    return FormFields.parse(await request.body() if request.method == "POST" else request.scope["query_string"])


async def _provide_user(request: Request) -> User:
    return request.user


def _make_state_provider(name: str) -> Callable[[State], Awaitable[Any]]:
    async def provide(state: State) -> Any:
        return state[name]

    return provide


DEPENDENCIES = {
    "user": Provide(_provide_user),
    "payload": Provide(_provide_payload),
    "fields": Provide(_provide_fields),
    **{
        name: Provide(_make_state_provider(name))
        for name in (
            "db",
            "vault",
            "connections",
            "embedders",
            "gateway",
            "job_worker",
            "indexer",
            "question_embedder",
            "document_service",
            "models",
            "smtp",
            "suite_runner",
            "runner",
        )
    },
}
