"""Changes to configuration that a published form could depend on. They are refused while one does."""

from collections.abc import Callable

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import staff
from formside.cases import store as cases
from formside.forms import fillings, sharing, versions
from formside.forms import globals as global_variables
from formside.forms.controls import Chat
from formside.forms.definition import Definition
from formside.forms.globals import Global
from formside.forms.publishing import providers_of
from formside.i18n import _
from formside.problems import Conflict
from formside.providers import store as providers
from formside.tools import servers


def remove_provider(connection: Connection, user: User, key: str) -> None:
    def uses(definition: Definition) -> bool:
        return any(key in providers_of(chat) for chat, *_place in definition.outline if isinstance(chat, Chat))

    _refuse_if_used(connection, user.workspace, key, uses)
    providers.remove(connection, user.workspace, key)
    staff.did(connection, user, "provider.deleted", key)


def remove_server(connection: Connection, user: User, key: str) -> None:
    def uses(definition: Definition) -> bool:
        chats = (chat for chat, *_place in definition.outline if isinstance(chat, Chat))
        return any(use.server == key for chat in chats for use in chat.mcp_servers or ())

    _refuse_if_used(connection, user.workspace, key, uses)
    servers.remove(connection, user.workspace, key)
    staff.did(connection, user, "MCP server.deleted", key)


def remove_case(connection: Connection, user: User, ref: str) -> None:
    case = cases.get(connection, user, ref)

    def uses(definition: Definition) -> bool:
        chats = (chat for chat, *_place in definition.outline if isinstance(chat, Chat))
        return any(chat.case and chat.case.value == (case.key if chat.case.by == "ref" else case.id) for chat in chats)

    _refuse_if_used(connection, user.workspace, ref, uses)
    cases.remove(connection, case)
    staff.did(connection, user, "case.deleted", ref)


def save_global(connection: Connection, user: User, key: str, variable: Global, if_match: str | None = None) -> Global:
    workspace = user.workspace
    workspaces.lock(connection, workspace)
    before = global_variables.find(connection, workspace, key)
    shapes.require_match(if_match, before)
    sharing.check(connection, user, variable, replaces=before)
    if before and before.type != variable.type:
        _refuse_if_used(connection, workspace, key, lambda definition: ("globals", key) in definition.reads)
    saved = global_variables.save(connection, workspace, key, variable)
    staff.changed(connection, user, "global", key, before, saved)
    return saved


def remove_global(connection: Connection, user: User, key: str) -> None:
    _refuse_if_used(connection, user.workspace, key, lambda definition: ("globals", key) in definition.reads)
    global_variables.remove(connection, user.workspace, key)
    staff.did(connection, user, "global.deleted", key)


def _refuse_if_used(connection: Connection, workspace: str, key: str, uses: Callable[[Definition], bool]) -> None:
    workspaces.lock(connection, workspace)
    online = versions.online(connection, workspace) + fillings.older_versions(connection, workspace)
    if users := {f"{definition.title} ({form.key})": None for form, _version, definition in online if uses(definition)}:
        detail = _("“%(key)s” is used by a published form: %(forms)s.", key=key, forms=", ".join(users))
        raise Conflict(detail, code="in_use")
