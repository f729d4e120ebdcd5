import pytest
from msgspec import structs
from sqlalchemy import select, update

from formside.checks.outcomes import outcomes
from formside.forms.store import forms
from support import eventually, pages
from support.knowledge import add_collection, search, text_pdf
from support.provider import calls, says
from support.server import unique

SECRET = "Okafor owes 900"
CHECK = {"name": "Debt", "chat": "copilot", "prompt": "Who owes?", "expect": [{"kind": "contains", "text": "owes"}]}

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@pytest.fixture
def designer(server):
    return server.client("designer")


@pytest.fixture
def run(admin, provider):
    """Runs a new form's check as the administrator, with a chat of these settings. The model calls any tool first."""

    def run(*controls, check=CHECK, tool=None, **chat):
        chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)} | chat
        key = admin.draft(*controls, chat, checks=[check])
        provider.will(*filter(None, [tool]), says(SECRET))
        etag = admin.get(f"/api/forms/{key}").headers["ETag"]
        admin.post(f"/design/{key}", data={"do": "run-checks", "etag": etag})
        eventually(lambda: "stop-checks" not in admin.get(f"/design/{key}?tab=checks").text)
        assert sees(admin, key)
        return key

    return run


def sees(client, key):
    page = client.get(f"/design/{key}?tab=checks").text
    assert (SECRET in page) == ('badge--good">Passed' in page or "Out of date" in page)
    return SECRET in page


def test_an_answer_about_a_case_is_for_the_cases_readers(server, admin, designer, run):
    admin.ok("PUT", path := f"/api/cases/{(ref := unique('case'))}", {"title": SECRET})
    key = run(case={"value": ref})
    assert not sees(designer, key)
    warnings = designer.ok("POST", f"/api/forms/{key}/publish")["warnings"]
    assert warnings == ["You may not see the results of these checks: Debt."]

    admin.ok("PUT", path, {"title": SECRET, "readers": ["designer"]})
    assert sees(designer, key)
    admin.ok("POST", f"/api/forms/{key}/withdraw")
    admin.ok("DELETE", path)
    admin.ok("PUT", path, {"title": "Another", "readers": ["designer"]})
    assert not sees(designer, key)


@on_one_database
def test_an_answer_from_a_collection_is_for_its_readers_through_a_search_or_a_tool(admin, designer, provider, run):
    admin.ok("PUT", path := f"/api/collections/{(collection := unique('debts'))}", {"title": "Debts"})
    admin.ok("PUT", f"{path}/records/one", {"title": "Who owes", "text": SECRET})
    agent = {"title": "Finder", "enabled": True, "llmInstances": [{"id": admin.add_provider(provider)}]}
    agent = admin.ok("POST", "/api/ai-agent", agent | {"nativeTools": ["search_knowledge_base"]})
    admin.ok("PUT", f"/api/providers/{(finder := unique('finder'))}", {"type": "agent", "agent": agent["id"]})
    searched = run(knowledge={"collection": collection})
    called = run(provider=finder, tool=calls("search_knowledge_base", query="owes"))
    assert not sees(designer, searched)
    assert not sees(designer, called)
    admin.ok("PUT", path, {"title": "Debts", "readers": ["designer"]})
    assert sees(designer, searched)


@on_one_database
def test_an_answer_from_a_tool_is_for_those_who_are_granted_it(admin, designer, desk, run):
    key = admin.add_server(desk.settings, grants={"find_order": ["admin"]})
    shared = run(mcpServers=[{"server": key}], tool=calls("find_order", number=7))
    pins = {"find_order": {"buyer": {"expr": "user.id"}}}
    personal = run(mcpServers=[{"server": key, "pinned": pins}], tool=calls("find_order", number=7))
    assert not sees(designer, shared)
    admin.ok("PUT", f"/api/mcp-servers/{key}", desk.settings)
    assert (sees(designer, shared), sees(designer, personal)) == (True, False)


@on_one_database
def test_an_answer_about_a_document_is_for_editors_while_the_draft_names_it(admin, designer, run):
    scan = admin.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]
    key = run(source={"kind": "text", "document": scan})
    assert sees(designer, key)
    draft = admin.ok("GET", f"/api/forms/{key}")
    draft["controls"][0]["source"] = None
    admin.ok("PUT", f"/api/forms/{key}", draft)
    assert (sees(admin, key), sees(designer, key)) == (True, False)


@on_one_database
def test_an_answer_without_stored_sources_is_shown_only_where_it_can_have_had_none(server, admin, designer, run):
    admin.ok("PUT", f"/api/cases/{(ref := unique('case'))}", {"title": SECRET, "readers": ["designer"]})
    plain, about_case = run(), run(case={"value": ref})
    with server.db.writing() as connection:
        for row in connection.execute(select(outcomes).join(forms).where(forms.c.key.in_([plain, about_case]))).all():
            as_in_the_first_release = structs.replace(row.outcome, sources=None)
            connection.execute(update(outcomes).filter_by(form_id=row.form_id).values(outcome=as_in_the_first_release))
    assert (sees(designer, plain), sees(designer, about_case), sees(admin, about_case)) == (True, False, True)


@on_one_database
def test_the_command_runs_checks_only_as_an_editor(server, admin, designer):
    key = admin.draft({"kind": "chat", "name": "copilot"}, checks=[CHECK])
    admin.ok("PUT", f"/api/forms/{key}/policy", {"editors": ["admin"]})
    ran = server.command("check", key, "--user", designer.user.username)
    assert (ran.returncode, "who may edit" in ran.stderr) == (1, True)


def test_an_answer_goes_when_the_uploader_of_its_source_is_erased(server, admin, run):
    uploader, collection = server.client("admin"), add_collection(admin, {})
    letter = uploader.ok(
        "POST", "/api/documents", files={"file": ("a.pdf", text_pdf("Who owes? It is Okafor who owes."))}
    )
    uploader.ok("PUT", f"/api/collections/{collection}/records/letter", {"document": letter["id"]})
    eventually(lambda: search(admin, collection, "owes"))
    quoting, unrelated = run(knowledge={"collection": collection}), run()
    admin.ok("POST", "/api/erasures", {"user": uploader.user.id, "reason": "They asked"})
    assert (sees(admin, quoting), sees(admin, unrelated)) == (False, True)
