import re
from pathlib import Path

import formside
from formside.audit import actions
from formside.providers.builtin.catalogue import DEFAULT_MODEL
from formside.web.pages import audit_view
from support.server import unique


def deeds(client, kind):
    entries = client.ok("GET", "/api/audit", params={"kind": kind})["items"][::-1]
    assert [
        entry["action"] for entry in entries if "." in audit_view.describe_action(entry["action"])
    ] == []  # each has a label
    assert {entry["actor"] for entry in entries} == {client.user.name}
    return [" ".join(filter(None, map(entry.get, ("action", "target", "text")))) for entry in entries]


def test_each_action_that_the_code_records_has_words_for_auditors():
    sources = (path.read_text() for path in Path(formside.__file__).parent.rglob("*.py"))
    codes = {
        code
        for source in sources
        if "formside.audit" in source
        for code in re.findall(r'"([a-z-]+\.[a-z]{3,}ed)"', source)
    }
    assert "form.published" in codes
    assert {code for code in codes if actions.describe_action(code) == code} == {"search.embed"}  # a kind of job


def test_each_change_of_configuration_is_an_entry_without_its_values(keeper):
    provider = {"type": "openai", "url": "https://models.example/v1?key=hunter2", "model": "m", "apiKey": "hunter2"}
    mcp = {"type": "http", "url": "https://tools.example/hunter2"}
    for path, first, second in [
        ("providers/main", provider, provider | {"apiKey": "hunter3"}),
        ("globals/rate", {"type": "string", "value": "hunter2"}, {"type": "string", "value": "hunter2"}),
        ("cases/C-1", {"title": "hunter2"}, {"title": "hunter3", "status": "Open"}),
        ("processes/returns", {"title": "Returns"}, {"title": "Refunds"}),
        ("mcp-servers/erp", mcp | {"headers": {"Key": "hunter2"}}, mcp | {"headers": {"Key": "hunter3"}}),
        ("collections/rules", {"title": "hunter2"}, {"title": "hunter3"}),
    ]:
        keeper.ok("PUT", f"/api/{path}", first)
        keeper.ok("PUT", f"/api/{path}", second)
        keeper.ok("DELETE", f"/api/{path}")
    form = keeper.publish()
    keeper.ok("POST", f"/api/forms/{form}/withdraw")
    keeper.ok("DELETE", f"/api/forms/{form}")
    assert keeper.put("/api/globals/bad", json={"type": "number", "value": "x"}).status_code == 422

    assert deeds(keeper, "config") == [
        *("provider.added main", "provider.changed main apiKey", "provider.deleted main"),
        *("global.added rate", "global.deleted rate"),
        *("case.added C-1", "case.changed C-1 title, status", "case.deleted C-1"),
        *("process.added returns", "process.changed returns title", "process.deleted returns"),
        *("mcp-server.added erp", "mcp-server.changed erp secrets", "mcp-server.deleted erp"),
        *("collection.added rules", "collection.changed rules title", "collection.deleted rules"),
        *(f"form.published {form} version: 1", f"form.withdrawn {form}", f"form.deleted {form}"),
    ]
    assert "hunter" not in keeper.get("/api/audit/export").text


def test_agents_records_budgets_settings_and_tokens_are_entries_too(server, keeper):
    agent = keeper.ok("POST", "/api/ai-agent", {"title": "Helper"})
    keeper.ok("PUT", f"/api/ai-agent/{agent['id']}", agent | {"audit": True, "description": "hunter2"})
    keeper.ok("PUT", "/api/collections/rules", {"title": "Rules"})
    keeper.ok("PUT", "/api/collections/rules/records/travel", {"text": "hunter2"})
    keeper.ok("DELETE", "/api/collections/rules/records/travel")
    keeper.ok("POST", "/api/collections/rules/imports", files={"file": ("rules.csv", b"title\nhunter2")})
    keeper.post("/admin/usage/budgets", data={"tokens.": "5,000"})
    keeper.post(
        "/admin/settings",
        data={"title": "hunter2", "ocrLanguages": ["eng"], "catalogued": DEFAULT_MODEL, "mayChooseSendMode": "true"},
    )
    member = server.client("member", workspace=keeper.user.workspace)
    for client in (keeper, member):
        client.post(f"/people/{member.user.id}/tokens", data={"label": "hunter2"})

    assert deeds(keeper, "config") == [
        *(f"agent.added {agent['id']}", f"agent.changed {agent['id']} description, audit"),
        *("collection.added rules", "record.added rules travel", "record.deleted rules travel"),
        "collection.imported rules records: 1",
        *("budget.changed tokens a day: 5000", f"workspace.changed {keeper.user.workspace} title", "token.issued"),
    ]
    assert "Helper" in keeper.get("/audit/staff").text
    assert "hunter" not in keeper.get("/api/audit/export").text


def test_a_person_is_named_only_as_staff(server, keeper):
    person = server.client("member", workspace=keeper.user.workspace).user
    path, profile = f"/admin/people/{person.id}", {"name": "Bo", "username": "bo"}
    keeper.post("/admin/new-group", data={"key": "readers", "title": "Readers", "permissions": ["audit.read"]})
    keeper.post(path, data=profile | {"groups": ["member"]})
    keeper.post(path, data=profile | {"groups": ["readers"], "enabled": "true"})
    keeper.post(f"{path}/delete")
    assert deeds(keeper, "config") == [
        "group.added readers +audit.read",
        "person.changed groups: member → groups: member; disabled",
        "person.changed Bo groups: member; disabled → groups: readers",
        "person.deleted Bo groups: readers",
    ]


def test_reading_and_exporting_are_entries_without_the_words_that_were_sought(keeper):
    sought = unique("secret")
    keeper.get("/api/audit", params={"q": sought})
    keeper.get("/audit", params={"q": sought, "open": "abc"})
    keeper.get("/audit/results.csv", params={"q": sought})
    assert sought not in keeper.get("/api/audit/export").text
    assert deeds(keeper, "access") == ["log.searched", "conversation.read", "results.exported", "log.exported"]
    assert "conversation: ABC" in keeper.get("/audit/staff").text
