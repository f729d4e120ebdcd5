import threading

import httpx2
import oidc_provider_mock
from werkzeug.serving import make_server

from support.server import unique


class IdentityProvider:
    """Authlib's OpenID Connect server, on loopback. It checks a client's secret, redirect address, code and nonce."""

    def __init__(self):
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        self.views = app.view_functions
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        self.http = httpx2.Client(base_url=self.url, verify=False, trust_env=False, timeout=60)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def register(self, server):
        """Gives the fields of the administrator's page."""
        wanted = {"redirect_uris": [f"{server.url}/sign-in/oidc/default"]}
        client = self.http.post("/oauth2/clients", json=wanted).json()
        return {
            "title": "Staff login",
            "url": self.url,
            "clientId": client["client_id"],
            "clientSecret": client["client_secret"],
            "scopes": "profile email",
            "groupsClaim": "groups",
        }

    def person(self, subject=None, **claims):
        subject = subject or unique("subject")
        self.http.put(f"/users/{subject}", json=claims).raise_for_status()
        return subject

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
