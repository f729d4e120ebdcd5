"""The shipped forms: the demo's content, and the templates that a new form can start from."""

from functools import cache

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.workspaces import DEFAULT
from formside.forms import store, transfer, versions
from formside.forms.definition import Definition
from formside.settings import SHIPPED


@cache
def shipped_forms() -> dict[str, Definition]:
    paths = sorted((SHIPPED / "fixtures" / "forms").glob("*.json"))
    return {path.stem: transfer.read(shapes.read_json(path.read_bytes())) for path in paths}


def install(connection: Connection) -> None:
    """Publish each shipped form that is not there. What someone has changed stays as it is."""
    workspaces.lock(connection, DEFAULT)
    for key, definition in shipped_forms().items():
        if not store.find(connection, DEFAULT, key):
            store.put(connection, DEFAULT, key, definition)
            versions.publish(connection, DEFAULT, key, "Formside")
