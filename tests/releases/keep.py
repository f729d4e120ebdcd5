"""Uses a new installation in every way that stores something, and keeps the result under this release's number."""

import gzip
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image
from sqlalchemy import or_, select

import formside.app  # noqa: F401  (defines every table)
from formside.accounts import tokens
from formside.db import files, metadata, now
from formside.jobs.queue import jobs
from releases import HERE, PASSWORD, SECRET_KEY, claims, promised_names
from support import eventually, pages
from support.embeddings import EmbeddingProvider
from support.identity import IdentityProvider
from support.mail import MailServer
from support.mcp import Desk
from support.provider import DONE, Refusal, ScriptedProvider, calls, delta, finish, says
from support.server import Conversation, Server
from support.webhooks import Receiver

MAY_STAY_EMPTY = {
    "file_chunks",  # filled only on PostgreSQL
    "check_rounds",  # filled only while checks run
    "mcp_oauth_values",  # tokens, which an MCP server gives again
}
# What an administrator reads. No reply may depend on the day on which it is asked for.
SHARED = """
    providers mcp-servers globals option-lists processes cases collections collections/policies/records ai-agent brand
    webhooks inbox audit?q=giraffe forms forms/invoice forms/invoice/submissions forms/claim forms/claim/policy
    forms/claim/submissions forms/claim/submissions.csv forms/poll/submissions?min.age=49&sort=age
"""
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


def wait_for_jobs(server):
    def is_idle():
        with server.db.reading() as connection:
            due = or_(jobs.c.due <= now(), jobs.c.worker.is_not(None), jobs.c.failures > 0)
            return not connection.execute(select(jobs).where(due)).first()

    eventually(is_idle, timeout=120)


def keep(folder, server, provider, desk, receiver, embeddings):
    admin, member = server.client("admin", "Ada"), server.client("member", "Bob")
    agent = configure(admin, provider, desk)
    administer(server, admin, member)
    own = chat_and_submit(member, provider, agent)
    admit_and_erase_guests(server, admin)
    assert server.command("check", "invoice").returncode == 0
    claims.publish_claim(admin, receiver)
    own_claim, reviewed = claims.review_claims(server, admin, member, provider)
    claims.fill_poll(admin)
    claims.design(admin, provider)
    claims.embed(admin, embeddings)
    wait_for_jobs(server)

    said = [replies(member, own + own_claim), replies(admin, [f"/api/{path}" for path in SHARED.split()] + reviewed)]
    folder.mkdir()
    for name, content in {
        "replies.json": json.dumps(said, indent=1, ensure_ascii=False).encode(),
        "names.txt": "\n".join([*promised_names(), ""]).encode(),
        "openapi.json": admin.get("/api/openapi.json").content,
        "form.json": admin.get("/api/forms/invoice/export").content,
        "form-claim.json": admin.get("/api/forms/claim/export").content,
        "checkpoint.json": admin.get("/api/audit/checkpoint").content,
        "audit.pem": admin.get("/api/audit/key").content,
    }.items():
        (folder / name).write_bytes(content)
    server.stop()
    assert server.command("audit", "export", str(folder / "audit.jsonl")).returncode == 0
    assert server.command("backup", str(folder / "backup.zip")).returncode == 0
    keep_database(folder, server)


def keep_database(folder, server):
    with server.db.reading() as connection:
        empty = {name for name, table in metadata.tables.items() if not connection.execute(table.select()).first()}
    assert empty <= MAY_STAY_EMPTY, f"Make keep.py store something in {', '.join(sorted(empty - MAY_STAY_EMPTY))}."
    with closing(sqlite3.connect(server.db.url.database)) as database:
        database.execute("VACUUM INTO ?", [str(copy := server.folder / "copy")])
    (folder / "formside.db.gz").write_bytes(gzip.compress(copy.read_bytes()))
    with ZipFile(folder / "formside-files.zip", "w", ZIP_DEFLATED) as archive:
        for name in sorted(files.list_folder(server.db.url)):
            archive.write(files.get_folder(server.db.url) / name, name)


def main():
    if (release := HERE / version("formside")).exists():
        sys.exit(f"{release.name} is released already. Raise the version in pyproject.toml, and run `make setup`.")
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    with (
        TemporaryDirectory() as scratch,
        Desk() as desk,
        Receiver() as receiver,
        EmbeddingProvider() as embeddings,
        MailServer() as mail,
    ):
        server = Server(Path(scratch), FORMSIDE_SECRET_KEY=SECRET_KEY, **mail.settings()).start()
        try:
            keep(kept := Path(scratch) / "kept", server, ScriptedProvider(), desk, receiver, embeddings)
        finally:
            server.stop()
        shutil.move(kept, release)  # only now, so that a failure leaves no half of a release


if __name__ == "__main__":
    main()
