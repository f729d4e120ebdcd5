import io
import json
import os
import re
import secrets
import subprocess
import sys
import time
from decimal import Decimal
from functools import cached_property

import httpx2
import pytest

from formside.accounts import tokens
from formside.ops import bootstrap
from formside.ops.installation import open_installation
from formside.settings import Settings
from support import eventually

SMALL_MODEL = "SmolLM2-135M-Instruct"


def unique(stem):
    return f"{stem}{secrets.token_hex(4)}"


class Server:
    """`formside serve` in a process of its own."""

    def __init__(self, folder, database_url=None, **settings):
        self.folder = folder
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("FORMSIDE_")}
        self.environment |= {"FORMSIDE_DATA": str(folder / "data"), "FORMSIDE_MESSAGES_PER_MINUTE": "0"}
        self.environment |= {"FORMSIDE_DRAIN_SECONDS": "0", "FORMSIDE_EMBEDDING_MODEL": "off", **settings}
        if database_url:
            self.environment["FORMSIDE_DATABASE_URL"] = database_url
        self.process = None
        self.port = 0

    def start(self, *options, **how):
        return self.launch(*options, **how).ready()

    def launch(self, *options, program=(sys.executable, "-m", "formside")):
        self.log = self.folder / unique("log")
        with self.log.open("w") as log:
            command = [*program, "serve", "--port", str(self.port), *options]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        return self

    def ready(self):
        def address():
            assert self.process.poll() is None, self.output
            return re.search(r"is at (http://\S+:(\d+))\n", self.output)

        self.url, self.port = eventually(address, timeout=60).groups()
        return self

    @property
    def output(self):
        return self.log.read_text()

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def command(self, *arguments, **settings):
        command = [sys.executable, "-m", "formside", *arguments]
        return subprocess.run(command, env=self.environment | settings, capture_output=True, text=True, timeout=120)

    @cached_property
    def installation(self):
        return open_installation(Settings.from_environment(self.environment))

    @property
    def db(self):
        return self.installation.db

    def client(self, role, name=None, workspace="default"):
        """A new user, as `formside token` makes one."""
        with self.db.writing() as connection:
            user = bootstrap.ensure_user(connection, workspace, name or unique("Person"), role)
            return Client(self.url, tokens.issue(connection, "api", user.id, "Tests"), user)

    def anonymous(self, token=None):
        return Client(self.url, token)


class Client(httpx2.Client):
    def __init__(self, url, token=None, user=None):
        super().__init__(
            base_url=url, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=120, verify=False
        )
        self.user = user

    def ok(self, method, path, body=None, **options):
        response = self.request(method, path, json=body, **options)
        assert response.is_success, response.text
        return response.json(parse_float=Decimal) if response.content else None

    def draft(self, *controls, **definition):
        key = unique("form")
        self.ok("PUT", f"/api/forms/{key}", {"title": "A form", "controls": controls, **definition})
        return key

    def publish(self, *controls, **definition):
        key = self.draft(*controls, **definition)
        self.ok("POST", f"/api/forms/{key}/publish")
        return key

    def add_provider(self, scripted, **settings):
        key = unique("provider")
        self.ok("PUT", f"/api/providers/{key}", {"type": "openai", "url": scripted.url, "model": "standard"} | settings)
        return key

    def add_server(self, settings, **more):
        self.ok("PUT", f"/api/mcp-servers/{(key := unique('server'))}", settings | more)
        return key

    def upload(self, picture, format="PNG", name="scan.png", **options):
        picture.save(file := io.BytesIO(), format, **options)
        return self.ok("POST", "/api/documents", files={"file": (name, file.getvalue())})["id"]

    def converse(self, form, control="copilot", **body):
        return Conversation(self, self.ok("POST", "/api/conversations", {"form": form, "control": control, **body}))


class Conversation:
    def __init__(self, client, opening):
        self.client = client
        self.opening = opening
        self.path = f"/api/conversations/{opening['id']}"

    def post(self, text="Hello?", **body):
        return self.client.post(f"{self.path}/messages", json={"text": text, **body})

    def ask(self, text="Hello?", **body):
        """The run's events, once it has ended."""
        stream = {"Accept": "text/event-stream"}
        response = self.client.post(f"{self.path}/messages", json={"text": text, **body}, headers=stream)
        assert response.status_code == 200, response.text
        return list(events_in(response.text.splitlines()))

    def follow(self, cursor=0, **headers):
        with self.client.stream("GET", f"{self.path}/events", params={"cursor": cursor}, headers=headers) as response:
            assert response.status_code == 200
            deadline = time.monotonic() + 120  # heartbeats would keep a stream that should have ended open for ever
            for line in response.iter_lines():
                assert time.monotonic() < deadline, "the stream is still open"
                yield from events_in([line])

    def snapshot(self):
        return self.client.ok("GET", self.path)

    @property
    def answer(self):
        return self.snapshot()["messages"][-1]

    def ended(self):
        return eventually(lambda: (run := self.snapshot()["run"])["state"] != "running" and run)

    def asked(self):
        """The call that waits for the user's permission."""
        return eventually(lambda: [use for use in self.answer["tools"] if use["state"] == "awaitingApproval"])[0]

    def decide(self, use, decision):
        return self.client.post(f"{self.path}/approvals/{use['callId']}", json={"decision": decision})

    def audit(self, auditor):
        """Its entries, oldest first."""
        return auditor.ok("GET", "/api/audit", params={"reference": self.opening["reference"]})["items"][::-1]


def assert_no_traceback(output):
    """Fails with the end of the first one, which a whole log would bury."""
    if found := re.search(r"Traceback.*(\n +.*)*(\n.*)?", output):
        pytest.fail(found[0].replace("\\n", "\n")[-3000:], pytrace=False)


def events_in(lines):
    return (json.loads(line[5:]) for line in lines if line.startswith("data:"))


def text_of(events):
    return "".join(event["text"] for event in events if event["type"] == "append" and event["part"] == "text")


def errors_of(response):
    assert response.status_code == 422, response.text
    assert response.headers["content-type"].startswith("application/problem+json")
    return {error["path"]: error["message"] for error in response.json()["errors"]}
