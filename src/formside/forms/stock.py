"""All of a workspace that a form can name."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from sqlalchemy import Connection

from formside.forms import globals as global_variables
from formside.forms.globals import Global
from formside.providers import store as providers
from formside.tools import servers


class Stock(NamedTuple):
    globals: Mapping[str, Global]
    providers: Mapping[str, providers.Configured]
    servers: Mapping[str, servers.Configured]

    @classmethod
    def of(cls, connection: Connection, workspace: str) -> Self:
        return cls(
            global_variables.every(connection, workspace),
            providers.every(connection, workspace),
            servers.every(connection, workspace),
        )
