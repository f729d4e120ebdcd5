"""What each user chooses for themselves: their language, and what Enter does in a chat."""

from msgspec import UNSET, UnsetType, structs
from sqlalchemy import Connection, update

from formside.accounts import workspaces
from formside.accounts.users import User, users
from formside.accounts.workspaces import SendMode
from formside.i18n import _, list_languages
from formside.problems import FieldError, Forbidden, Invalid
from formside.serialization import JsonStruct, ShortString


class Choices(JsonStruct, frozen=True):
    """A change to a user's preferences.

    What is left out stays as it is. With null, the browser's language or the workspace's send mode applies.
    """

    language: ShortString | UnsetType | None = UNSET
    send_mode: SendMode | UnsetType | None = UNSET


class Preferences(JsonStruct, frozen=True):
    language: str | None
    send_mode: SendMode  # the one that applies
    chosen_send_mode: SendMode | None
    default_send_mode: SendMode
    may_choose_send_mode: bool


def get(connection: Connection, user: User) -> Preferences:
    workspace = workspaces.get(connection, user.workspace)
    chosen = user.send_mode if workspace.may_choose_send_mode else None
    return Preferences(
        language=user.language,
        send_mode=chosen or workspace.send_mode,
        chosen_send_mode=chosen,
        default_send_mode=workspace.send_mode,
        may_choose_send_mode=workspace.may_choose_send_mode,
    )


def change(connection: Connection, user: User, choices: Choices) -> Preferences:
    if choices.language not in (UNSET, None, *list_languages()):
        raise Invalid(FieldError("language", _("Expected one of: %(choices)s.", choices=", ".join(list_languages()))))
    if choices.send_mode and not workspaces.get(connection, user.workspace).may_choose_send_mode:
        raise Forbidden(_("This workspace sets what Enter does for everyone."), code="send_mode_fixed")
    if changes := {name: value for name, value in structs.asdict(choices).items() if value is not UNSET}:
        connection.execute(update(users).filter_by(id=user.id).values(changes))
    return get(connection, structs.replace(user, **changes))
