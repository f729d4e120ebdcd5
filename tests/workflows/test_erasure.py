"""Finding a person's conversations, erasing their data, and retention."""

import asyncio
import io
import json
from datetime import timedelta

import pytest
from PIL import Image

from formside.accounts import groups, users
from formside.accounts.groups import Group
from formside.accounts.permissions import Permission
from formside.accounts.users import Profile
from formside.audit import checkpoints, verification
from formside.db import now
from formside.forms import store as forms
from formside.forms.runtime import form_states
from formside.forms.runtime.form_states import FormState
from formside.workflows import retention
from support import eventually, pages
from support.audit import exchange, write
from support.disk import read_folder
from support.provider import calls, says
from support.server import Conversation, errors_of, unique

REASON = {"reason": "They asked"}


@pytest.fixture
def officer(server):
    client = server.client("auditor")
    with server.db.writing() as connection:
        groups.save(connection, "default", Group("officers", "Officers", (Permission.AUDIT_IDENTIFY,)))
        profile = Profile(client.user.name, client.user.username, ("auditor", "officers"))
        users.change(connection, "default", client.user.id, profile)
    return client


def verified_export(client):
    whole = client.get("/api/audit/export").content
    verification.verify_export(io.BytesIO(whole), checkpoints.from_pem(client.get("/api/audit/key").content))
    return whole.decode()


def stored_bytes(server):
    return read_folder(server.folder / "data").lower()


def test_a_lookup_needs_its_permission_and_a_reason_and_is_logged(admin, member, officer, chat_form):
    admin.ok("PUT", f"/api/cases/{(ref := unique('C-'))}", {"title": "A case", "readers": ["member"]})
    form = chat_form(audit=True, case={"by": "ref", "value": ref})
    chats = [member.converse(form) for _each in range(2)]
    for chat in chats:
        chat.ask()
    values = {"conversations": {"copilot": chats[0].opening["id"]}}
    submission = member.ok("POST", f"/api/forms/{form}/submissions", {"values": values})
    member.ok("DELETE", chats[1].path)
    references = [chat.opening["reference"] for chat in chats]

    def found(reason="A complaint", **whom):
        return officer.ok("POST", "/api/audit/lookups", whom | {"reason": reason})["references"]

    assert found(submission=submission["id"]) == references[:1]
    assert found(case=ref) == found(user=member.user.id) == sorted(references)
    assert found(f"{member.user.name} complained", user=member.user.name) == sorted(references)
    entry = admin.ok("GET", "/api/audit?kind=access")["items"][0]
    assert (entry["actor"], entry["text"], entry["counts"]) == (
        officer.user.name,
        "[NAME] complained",
        {"conversations": 2},
    )
    listed = officer.post("/audit/lookup", data={"by": "case", "key": ref, **REASON}).text
    assert (listed.index(references[1]) < listed.index(references[0]), listed.count("A form ·")) == (True, 2)
    assert admin.post("/api/audit/lookups", json={"case": ref, **REASON}).status_code == 403
    assert "reason" in errors_of(officer.post("/api/audit/lookups", json={"case": ref, "reason": " "}))
    assert "exactly one" in errors_of(officer.post("/api/audit/lookups", json=REASON))[""]


def test_erasure_leaves_nothing_of_the_person_and_all_of_the_others(server, admin, member, chat_form, provider):
    marker, kept = unique("zq"), unique("kept")
    form = chat_form({"kind": "text", "name": "note"}, audit=True, instructions="Mind {{ controls.note }}.")
    values = {"controls": {"note": f"{marker}value"}}
    provider.will(says("It is ", f"{marker}answer"), says("Fine."), says("Fine."), says("Fine."))
    chat, cleared, unaudited = member.converse(form), member.converse(form), member.converse(chat_form())
    for each in (chat, cleared, unaudited):
        each.ask(f"About {marker}prompt", **{} if each is unaudited else {"values": values})
    member.ok("DELETE", cleared.path)
    (other := admin.converse(form)).ask(kept)
    document = member.upload(Image.new("RGB", (40, 40), "white"), name=f"{marker}file.png")
    member.ok("POST", f"/api/forms/{form}/submissions", {"values": values})
    with server.db.writing() as connection:
        unfinished = FormState(version=1, locale="en", typed={"note": [f"{marker}typed"]})
        form_states.save(connection, forms.get(connection, "default", form), member.user, unfinished)
    assert len(admin.ok("GET", "/api/audit", params={"q": marker})["items"]) == 3

    request = {"reference": cleared.opening["reference"].lower(), "reason": f"{member.user.name} asked"}
    counts = {"conversations": 2, "documents": 1, "submissions": 1, "auditEntries": 4}
    assert admin.ok("POST", "/api/erasures", request | {"preview": True}) == counts
    assert member.get(chat.path).status_code == 200
    assert server.client("auditor").post("/api/erasures", json=request).status_code == 403
    assert server.client("admin", workspace=unique("other")).post("/api/erasures", json=request).status_code == 404
    assert admin.ok("POST", "/api/erasures", request) == counts

    eventually(lambda: marker.encode() not in stored_bytes(server))
    assert {member.get(path).status_code for path in (chat.path, f"/api/documents/{document}/content")} == {404}
    assert admin.ok("GET", f"/api/forms/{form}/submissions")["items"] == []
    assert admin.ok("GET", "/api/audit", params={"q": marker})["items"] == []
    assert "Nothing matches" in admin.get("/audit", params={"q": marker}).text
    erasure = admin.ok("GET", "/api/audit?kind=erasure")["items"][0]
    assert (erasure["text"], erasure["counts"]) == ("[NAME] asked", counts)
    assert [(entry.get("text"), entry["erasedBy"]) for entry in chat.audit(admin)] == [(None, erasure["sequence"])] * 2
    assert (other.audit(admin)[0]["text"], other.answer["text"]) == (kept, "Fine.")
    whole = verified_export(admin)
    assert [each for each in (marker, member.user.name, member.user.id) if each in whole] == []


def test_a_chat_with_an_agent_is_masked_found_and_erased_with_its_tools_approvals_and_feedback(
    server, admin, member, provider, desk
):
    marker, title = unique("zq"), unique("Agent")
    settings = {"title": title, "audit": True, "llmInstances": [{"id": admin.add_provider(provider)}]}
    tools = {"mcpServers": [{"id": admin.add_server(desk.settings, approval="always")}]}
    agent = admin.ok("POST", "/api/ai-agent", settings | tools)["id"]
    provider.will(calls("find_order", number=7, buyer=f"{marker} ann@example.com"), says("Done."))
    chat = Conversation(member, member.ok("POST", "/api/conversations", {"agent": agent}))
    chat.post("Repeat it")
    chat.decide(chat.asked(), "once")
    chat.ended()
    feedback = {"rating": "down", "comment": f"{marker} from {member.user.name}"}
    member.ok("PUT", f"{chat.path}/messages/{chat.answer['id']}/feedback", feedback)

    found = admin.ok("GET", "/api/audit", params={"agent": agent, "q": marker})["items"][::-1]
    assert [entry["kind"] for entry in found] == ["approval", "tool", "tool", "feedback"]
    assert ["[EMAIL]" in entry["text"] for entry in found[:3]] + [found[3]["text"]] == [True] * 3 + [
        f"{marker} from [NAME]"
    ]
    filters = {"agent": agent, "tool": "find_order", "feedback": "down", "open": chat.opening["reference"]}
    page = admin.get("/audit", params=filters).text
    assert [each for each in (f"Agent {title}", "Allowed once", "Rated not helpful") if each not in page] == []
    assert page.count("Repeat it") == 2

    assert admin.ok("POST", "/api/erasures", {"user": member.user.id} | REASON)["auditEntries"] == 6
    eventually(lambda: marker.encode() not in stored_bytes(server))
    assert marker not in verified_export(admin)


def test_the_text_of_an_erased_document_leaves_the_collections_too(server, admin):
    author, marker, sheet = server.client("admin"), unique("zq"), pages.Sheet()
    sheet.write(50, 50, f"The diagnosis is {marker}, as the letter of last week has said.")
    document = author.ok("POST", "/api/documents", files={"file": ("letter.pdf", pages.pdf(sheet))})["id"]
    admin.ok("PUT", path := f"/api/collections/{unique('letters')}", {"title": "Letters"})
    author.ok("PUT", f"{path}/records/letter", {"document": document})
    author.ok("PUT", f"{path}/records/note", {"text": "Not from a document"})
    eventually(lambda: admin.ok("GET", f"{path}/matches", params={"q": marker})["items"])

    admin.ok("POST", "/api/erasures", {"user": author.user.id} | REASON)
    assert [record["id"] for record in admin.ok("GET", f"{path}/records")["items"]] == ["note"]
    eventually(lambda: marker.encode() not in stored_bytes(server))


def test_an_embedded_user_is_erased_in_the_middle_of_an_answer(server, admin, officer, chat_form, provider):
    form, whom = chat_form(audit=True), {"embedUser": unique("customer")}
    token = admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": whom["embedUser"], "name": "Kim"}})
    chat = server.anonymous(token["token"]).converse(form)
    provider.will_pause()
    chat.post()
    eventually(lambda: chat.answer["text"])
    assert officer.ok("POST", "/api/audit/lookups", whom | REASON)["references"] == [chat.opening["reference"]]
    assert admin.ok("POST", "/api/erasures", whom | REASON)["auditEntries"] == 2
    assert officer.ok("POST", "/api/audit/lookups", whom | REASON)["references"] == []
    assert [(entry.get("outcome"), entry.get("text")) for entry in chat.audit(admin)] == [
        (None, None),
        ("cancelled", None),
    ]
    admin.post(
        "/admin/erasure",
        data={"by": "embedUser", "key": whom["embedUser"], "confirmed": "true", "account": "true"} | REASON,
    )
    assert admin.post("/api/erasures", json=whom | REASON).status_code == 404
    assert "Audit texts: " in admin.get("/audit/staff?kind=erasure").text


def test_retention_takes_what_is_old_in_its_own_workspace_and_the_log_still_verifies(server, member, chat_form):
    keeper = server.client("admin", workspace=(workspace := unique("team")))
    chat = keeper.converse(keeper.publish({"kind": "chat", "name": "copilot"}))
    agent = keeper.ok("POST", "/api/ai-agent", {"title": "Helper", "llmInstances": [{"id": "builtin"}]})
    with_agent = Conversation(keeper, keeper.ok("POST", "/api/conversations", {"agent": agent["id"]}))
    elsewhere = member.converse(chat_form())
    write(server.db, workspace, *exchange("Long ago"))
    assert "auditDays" in errors_of(keeper.post("/admin/retention", data={"auditDays": "0"}))
    keeper.post("/admin/retention", data={"auditDays": "30", "conversationDays": "7"})

    def after(days):
        has_deleted = asyncio.run(retention.apply(server.db, workspace, now() + timedelta(days)))
        return has_deleted, keeper.get(chat.path).status_code, len(keeper.ok("GET", "/api/audit?q=ago")["items"])

    assert [after(days) for days in (7, 8, 30, 31)] == [
        (False, 200, 1),
        (True, 404, 1),
        (False, 404, 1),
        (True, 404, 0),
    ]
    assert (keeper.get(with_agent.path).status_code, member.get(elsewhere.path).status_code) == (404, 200)
    lines = [json.loads(line) for line in verified_export(keeper).splitlines()]
    assert [list(line["counts"]) for line in lines if line["kind"] == "erasure"] == [
        ["conversations"],
        ["auditEntries"],
    ]


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_a_server_signs_its_log_by_itself(own_server):
    write(own_server.db, "default", *exchange("Hello"))
    own_server.start()

    def is_signed():
        with own_server.db.reading() as connection:
            return checkpoints.list_unsigned_workspaces(connection) == []

    assert eventually(is_signed)
