"""OAuth for a server: an administrator authorises it once, and the SDK refreshes the tokens from then on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mcp.client.oauth import OAuthApp, OAuthError, PreRegistrationRequiredError, RegisteredClient, ServerSettings

from formside import outbound
from formside.i18n import _
from formside.problems import Problem
from formside.tools.oauth_tokens import TokenStore
from formside.tools.server_types import Http, OAuth
from formside.tools.servers import Secrets, StoredServer


class Authorisation:
    def __init__(self, server: StoredServer, url: str, oauth: OAuth, secrets: Secrets, store: TokenStore) -> None:
        client = None
        if oauth.client_id and oauth.issuer:
            client = RegisteredClient(
                issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secrets.client_secret
            )
        app = OAuthApp(
            "Formside",
            store=store,
            server_settings={url: ServerSettings(client=client, issuer=oauth.issuer)},
            http_client_factory=partial(outbound.create_client, allow_private=server.allow_private),
        )
        self.auth = app.auth(url, user_id=server.revision)

    async def start(self, callback: str, administrator: str) -> str:
        """Begin authorising, and return the address at which to give consent.

        `callback` holds `{issuer_hash}`, which the SDK fills in.
        """
        with _translate_errors():
            return (await self.auth.start_authorization(session_id=administrator, redirect_uri=callback)).url

    async def finish(self, returned_to: str, administrator: str) -> None:
        with _translate_errors():
            await self.auth.finish_authorization(returned_to, session_id=administrator)

    async def is_authorised(self) -> bool:
        return (await self.auth.status()).state == "authorized"


def create_authorisation(server: StoredServer, secrets: Secrets, store: TokenStore) -> Authorisation | None:
    if isinstance(settings := server.settings, Http) and settings.oauth:
        return Authorisation(server, settings.url, settings.oauth, secrets, store)
    return None


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except PreRegistrationRequiredError as error:
        detail = _(
            "Register a client at %(issuer)s with the redirect address %(address)s, and enter its id here.",
            issuer=error.issuer,
            address=error.redirect_uri,
        )
        raise Problem(detail, code="oauth_failed") from None
    except (OAuthError, ValueError) as error:
        cause = f"{error}. {in_the_way}" if (in_the_way := outbound.find_setup_error(error)) else error
        raise Problem(_("The authorisation failed: %(cause)s", cause=cause), code="oauth_failed") from None
