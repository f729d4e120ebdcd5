"""Uses a new installation in every way that stores something, and keeps the result under this release's number."""

import gzip
import json
import os
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from formside.accounts import tokens
from releases import HERE, PASSWORD, SECRET_KEY, promised_names
from support import pages
from support.identity import IdentityProvider
from support.mcp import Desk
from support.provider import DONE, Refusal, ScriptedProvider, calls, delta, finish, says
from support.server import Conversation, Server

CASE = {
    "title": "Late delivery",
    "status": "Open",
    "process": "claims",
    "details": {"order": 9100000000000000123},
    "variables": {"limit": 7.25},
    "history": [{"at": "2031-03-09T10:00:00Z", "activity": "Review", "text": "Opened"}],
    "notes": [{"at": "2031-03-09T11:00:00Z", "text": "Called them"}],
    "readers": ["member", "embedded"],
}
AGENT = {
    "title": "Triage",
    "systemPrompt": "You work at {{ variables.site }}.",
    "enabled": 1,
    "audit": True,
    "nativeTools": "get_current_time",
    "llmInstances": [{"id": "main"}],
    "mcpServers": [{"id": "desk"}],
    "inputs": [{"name": "site", "type": "string"}],
    "outputs": [{"name": "urgency", "type": "string"}],
}


def configure(admin, provider, desk):
    remote = {"url": provider.url, "apiKey": "the provider's key"}
    for path, body in {
        "providers/main": remote | {"type": "openai", "title": "Main", "model": "standard", "visionModel": "seeing"},
        "providers/azure": remote | {"type": "azure", "visionUrl": provider.url, "contextWindow": 8000},
        "providers/custom": remote | {"type": "custom", "enabled": False},
        "mcp-servers/desk": desk.settings | {"headers": {"X-Key": "secret"}, "grants": {"*": ["member"]}},
        "mcp-servers/files": {"type": "command", "command": "files", "args": ["--all"], "env": {"KEY": "secret"}},
        "globals/currency": {"type": "string", "value": "euros"},
        "processes/claims": {"title": "Claims", "description": "After delivery", "activities": {"Review": "Read it"}},
        "cases/C-1042": CASE,
        "collections/policies": {"title": "Policies", "readers": ["member"]},
        "collections/policies/records/travel": {
            "title": "Travel",
            "text": "Hotels are paid.",
            "fields": {"topic": "travel", "nights": 3},
        },
    }.items():
        admin.ok("PUT", f"/api/{path}", body)
    admin.ok("POST", "/api/collections/policies/files", files={"file": ("terms.pdf", pages.pdf(pages.invoice()))})
    agent = admin.ok("POST", "/api/ai-agent", AGENT)["id"]
    admin.ok("PUT", "/api/providers/agent", {"type": "agent", "agent": agent})
    definition = json.loads((HERE / "everything.json").read_text(encoding="utf-8"))
    for title in ("An earlier title", definition["title"]):
        admin.ok("PUT", "/api/forms/invoice", definition | {"title": title})
        admin.ok("POST", "/api/forms/invoice/publish")
    return agent


def administer(server, admin, member):
    with server.db.writing() as connection:
        invitation = tokens.issue(connection, "invitation", member.user.id)
    assert not server.anonymous().post(f"/invitation/{invitation}", data={"password": PASSWORD}).is_error
    identities = IdentityProvider()
    for path, fields in {
        "sign-in": identities.register(server) | {"groups.member": "*"},
        "new-group": {"key": "buyers", "title": "Buyers", "permissions": ["audit.identify"]},
        "usage/budgets": {"tokens.invoice": "1000000"},
        "retention/key": {},
    }.items():
        assert not admin.post(f"/admin/{path}", data=fields).is_error
    browser = server.anonymous()
    there = browser.post("/sign-in/oidc", headers={"Sec-Fetch-Site": "same-origin"}).headers["Location"]
    person = identities.person("carol", preferred_username="carol", groups=["staff"])
    assert not browser.get(identities.http.post(there, data={"sub": person}).headers["Location"]).is_error
    identities.stop()


def chat_and_submit(member, provider, agent):
    """Gives the paths of what was made."""
    member.ok("PATCH", "/api/preferences", {"language": "en", "sendMode": "multiline"})
    assert member.get("/f/default/invoice").is_success
    scan = member.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]
    controls = {"scan": scan, "lines": [{"item": "plum", "price": 17.25}], "reason": "Árvíztűrő 🦒", "seen": ["buyer"]}
    copilot = member.converse("invoice", values={"controls": controls})

    supplier = {"control": "supplier", "value": "Harbour Lane Stationers", "quote": "Harbour Lane Stationers"}
    provider.will(
        calls("refund", order=9100000000000000123), calls("chart"), calls("propose_values", values=[supplier])
    )
    provider.will([delta(reasoning_content="Hm."), delta(content="It is **refunded**."), finish("length"), DONE])
    copilot.post("Refund the giraffe, and write to bob@example.com", clientId="first")
    copilot.decide(copilot.asked(), "conversation")
    copilot.ended()
    answer = f"{copilot.path}/messages/{copilot.answer['id']}"
    chart = next(each for use in copilot.answer["tools"] for each in use.get("attachments", ()))
    controls |= member.ok("POST", f"{answer}/proposals", {"decision": "accepted", "positions": [0]})["values"]
    member.ok("PUT", f"{answer}/feedback", {"rating": "up", "comment": "Just right"})
    member.ok("PUT", f"{copilot.path}/tools", {"selection": []})
    provider.will(Refusal(401))
    copilot.ask("And then?")

    policies, triage = member.converse("invoice", "policies"), member.converse("invoice", "triage")
    provider.will(says("They are [1]."), says("Soon."), says('{"urgency": "high"}'))
    policies.ask("Are hotels paid?", attachments=[member.upload(Image.new("L", (40, 40), 255))])
    triage.ask("How urgent is it?")
    direct = Conversation(member, member.ok("POST", "/api/conversations", {"agent": agent}))
    provider.will(says("It is an invoice."), says('{"urgency": "low"}'))
    direct.ask("What is this?", attachments=[scan])

    values = {"controls": controls | {"due": "2031-03-09"}, "conversations": {"copilot": copilot.opening["id"]}}
    member.ok("POST", "/api/forms/invoice/submissions", {"values": values, "clientId": "first"})
    made = [each.path + part for each in (copilot, policies, triage, direct) for part in ("", "/opening")]
    return [*made, f"{copilot.path}/files/{chart['id']}", f"/api/documents/{scan}/content", "/api/preferences"]


def admit_and_erase_guests(server, admin):
    claims = {"form": "invoice", "user": {"id": "guest-1", "name": "Guest"}, "variables": {"tone": "kind"}}
    server.anonymous(admin.ok("POST", "/api/embed-tokens", claims)["token"]).converse("invoice").ask("Forget me")
    admin.ok("POST", "/api/erasures", {"embedUser": "guest-1", "reason": "They asked"})
    admin.ok("POST", "/api/embed-tokens", claims | {"cases": ["C-1042"]})
    server.anonymous().ok("POST", "/api/visitor-tokens", {"workspace": "default", "form": "invoice"})


def replies(client, paths):
    given = {path: client.get(path).raise_for_status() for path in paths}
    is_json = {path: "json" in reply.headers["Content-Type"] for path, reply in given.items()}
    texts = {path: reply.text if is_json[path] else json.dumps(reply.content.hex()) for path, reply in given.items()}
    return {"token": client.headers["Authorization"].split()[1], "username": client.user.username, "replies": texts}


def keep(folder, server, provider, desk):
    admin, member = server.client("admin", "Ada"), server.client("member", "Bob")
    agent = configure(admin, provider, desk)
    administer(server, admin, member)
    own = chat_and_submit(member, provider, agent)
    admit_and_erase_guests(server, admin)
    assert server.command("check", "invoice").returncode == 0

    shared = [
        "providers",
        "mcp-servers",
        "globals",
        "processes",
        "cases",
        "collections",
        "collections/policies/records",
    ]
    shared += ["ai-agent", "forms", "forms/invoice", "forms/invoice/submissions", "audit?q=giraffe"]
    said = [replies(member, own), replies(admin, [f"/api/{path}" for path in shared])]
    folder.mkdir()
    for name, content in {
        "replies.json": json.dumps(said, indent=1, ensure_ascii=False).encode(),
        "names.txt": "\n".join([*promised_names(), ""]).encode(),
        "openapi.json": admin.get("/api/openapi.json").content,
        "form.json": admin.get("/api/forms/invoice/export").content,
        "checkpoint.json": admin.get("/api/audit/checkpoint").content,
        "audit.pem": admin.get("/api/audit/key").content,
    }.items():
        (folder / name).write_bytes(content)
    server.stop()
    assert server.command("audit", "export", str(folder / "audit.jsonl")).returncode == 0
    assert server.command("backup", str(folder / "backup.zip")).returncode == 0
    with closing(sqlite3.connect(server.db.url.database)) as database:
        database.execute("VACUUM INTO ?", [str(copy := server.folder / "copy")])
    (folder / "formside.db.gz").write_bytes(gzip.compress(copy.read_bytes()))


if __name__ == "__main__":
    if (release := HERE / version("formside")).exists():
        sys.exit(f"{release.name} is released already. Raise the version in pyproject.toml first.")
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    with TemporaryDirectory() as scratch, Desk() as tools:
        installation = Server(Path(scratch), FORMSIDE_SECRET_KEY=SECRET_KEY).start()
        try:
            keep(release, installation, ScriptedProvider(), tools)
        finally:
            installation.stop()
