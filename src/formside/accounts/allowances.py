"""How many messages may be sent in a minute: by one user, by the visitors at one address, and to one form."""

from datetime import timedelta

from sqlalchemy import Connection

from formside.accounts.throttle import Limit
from formside.accounts.users import User
from formside.i18n import N_
from formside.settings import Settings

_MINUTE = timedelta(minutes=1)


class MessageLimits:
    def __init__(self, settings: Settings) -> None:
        self._user = Limit(
            "messages", settings.messages_per_minute, _MINUTE, N_("You can send %(limit)d messages a minute.")
        )
        self._address = Limit(
            "address messages",
            settings.address_messages_per_minute,
            _MINUTE,
            N_("Visitors at one address can send %(limit)d messages a minute."),
        )
        self._form = Limit(
            "form messages",
            settings.form_messages_per_minute,
            _MINUTE,
            N_("This form takes %(limit)d messages a minute."),
        )

    def take(self, connection: Connection, user: User, form: str | None) -> None:
        """Count one message, or raise `Throttled`. A refusal ends the transaction, so it counts against nothing."""
        self._user.take(connection, user.id)
        if user.is_visitor:  # who can become a new user at will
            self._address.take(connection, user.caller.address)
        if form:
            self._form.take(connection, f"{user.workspace}/{form}")
