"""What a route can ask for. Litestar hands each over by the parameter's name, as listed in `DEPENDENCIES`."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeAlias, TypeVar

import litestar
from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, HeaderParameter, SkipValidation

from formside import shapes
from formside.accounts.users import User
from formside.chat.checks.rounds import Rounds
from formside.chat.runner import Runner
from formside.db import Database
from formside.documents.library import Library
from formside.lifecycle.housekeeping import Housekeeping
from formside.providers.builtin import BuiltinModels
from formside.providers.gateway import Gateway
from formside.search.indexer import Indexer
from formside.tools.connections import Connections
from formside.vault import Vault
from formside.web.fields import Fields

T = TypeVar("T")

MAX_BODY = 8_000_000

Request: TypeAlias = litestar.Request[User, Any, State]
Given: TypeAlias = NamedDependency[SkipValidation[T]]

Db: TypeAlias = Given[Database]
Me: TypeAlias = Given[User]
Posted: TypeAlias = Given[Fields]
TheVault: TypeAlias = Given[Vault]
TheConnections: TypeAlias = Given[Connections]
TheGateway: TypeAlias = Given[Gateway]
TheIndexer: TypeAlias = Given[Indexer]
TheHousekeeping: TypeAlias = Given[Housekeeping]
TheLibrary: TypeAlias = Given[Library]
TheModels: TypeAlias = Given[BuiltinModels]
TheRounds: TypeAlias = Given[Rounds]
TheRunner: TypeAlias = Given[Runner]

InPath: TypeAlias = FromPath[str]
InQuery: TypeAlias = FromQuery[str | None]
IfMatch: TypeAlias = Annotated[str | None, HeaderParameter(name="If-Match")]


def body_shape(handler: Any) -> Any:
    """The type of a route's `payload` parameter, if it has one."""
    parameter = handler.parsed_fn_signature.parameters.get("payload")
    return parameter and parameter.annotation


async def _payload(request: Request) -> Any:
    plain, shape = shapes.read_json(await request.body()), body_shape(request.route_handler)
    return plain if shape is object else shapes.parse(plain, shape)


async def _fields(request: Request) -> Fields:
    return Fields.parse(await request.body() if request.method == "POST" else request.scope["query_string"])


async def _user(request: Request) -> User:
    return request.user


def _from_state(name: str) -> Callable[[State], Awaitable[Any]]:
    async def provide(state: State) -> Any:
        return state[name]

    return provide


DEPENDENCIES = {
    "user": Provide(_user),
    "payload": Provide(_payload),
    "fields": Provide(_fields),
    **{
        name: Provide(_from_state(name))
        for name in (
            "db",
            "vault",
            "connections",
            "gateway",
            "housekeeping",
            "indexer",
            "library",
            "models",
            "rounds",
            "runner",
        )
    },
}
