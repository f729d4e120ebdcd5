"""The manual's proxy settings work as they are written."""

import re
import ssl
import subprocess

import httpx2
from websockets.sync.client import connect

from formside.accounts import tokens
from support import manual
from support.server import Server, events_in
from support.sites import Nginx


def test_the_manuals_nginx_carries_cookies_streams_sockets_and_large_bodies(tmp_path, provider):
    certify = "openssl req -x509 -newkey ed25519 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=test"
    subprocess.run([*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    server = Server(
        tmp_path, FORMSIDE_TRUSTED_PROXIES=re.search(r"FORMSIDE_TRUSTED_PROXIES=(.*)", manual.text("deploying"))[1]
    ).start()
    site = manual.example("deploying", "nginx").replace("listen 443", "listen LISTEN")
    site = site.replace("/etc/letsencrypt/live/forms.example.com", str(tmp_path)).replace(":8000", f":{server.port}")
    try:
        admin = server.client("admin")
        chat = admin.converse(
            admin.publish({"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)})
        )
        with server.db.writing() as connection:
            invitation = tokens.issue(connection, "invitation", admin.user.id)
        with (
            Nginx(tmp_path, server.url, site=site) as nginx,
            httpx2.Client(base_url=(url := f"https://127.0.0.1:{nginx.port}"), verify=trust, timeout=60) as browser,
        ):
            browser.headers["Origin"] = url
            accepted = browser.post(f"/invitation/{invitation}", data={"password": "long enough to use"})
            assert "Secure" in accepted.headers["Set-Cookie"]
            assert f"{url}/sign-in/oidc/default" in browser.get("/admin/sign-in").text
            assert browser.put("/api/forms/large", content=b'{"title": "Large"}' + b" " * 2_000_000).is_success

            gate, wanted = provider.will_pause(), {"Accept": "text/event-stream"}
            with browser.stream("POST", f"{chat.path}/messages", json={"text": "Hello?"}, headers=wanted) as answer:
                assert (
                    next(each for each in events_in(answer.iter_lines()) if each["type"] == "append")["text"] == "Half"
                )
            gate.set()
            address = f"wss://127.0.0.1:{nginx.port}{chat.path}/socket"
            with connect(
                address, ssl=trust, additional_headers={"Authorization": admin.headers["Authorization"]}, proxy=None
            ) as socket:
                assert '"sequence":1' in socket.recv(20)
    finally:
        server.stop()
