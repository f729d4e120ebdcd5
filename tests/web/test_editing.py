import html
import re
from pathlib import Path

import pytest

from formside import providers
from formside.accounts.permissions import Permission
from formside.tools import servers
from formside.workflows import provider_advice
from support.mcp import OddServer
from support.provider import Refusal
from support.server import errors_of, unique
from support.world import KEY, World

# Each editor, and what it posts. `{}` stands for a number that differs between two saves.
EDITORS = {
    "/admin/usage/budgets": {"tokens.": "{}"},
    "/admin/retention": {"auditDays": "{}"},
    "/admin/settings": {"title": "{}", "ocrLanguages": "eng", "catalogued": "SmolLM2-135M-Instruct"},
    "/admin/people/{user_id}": {"name": "{}", "username": "bo"},
    f"/admin/groups/{KEY}": {"title": "{}"},
    "/admin/agents/{agent_id}": {"title": "{}"},
    f"/admin/providers/{KEY}": {"type": "custom", "title": "{}", "url": "https://llm.invalid", "enabled": "true"},
    f"/globals/{KEY}": {"type": "string", "value": "{}"},
    f"/cases/{KEY}/edit": {"title": "{}"},
    f"/processes/{KEY}": {"title": "{}"},
    f"/collections/{KEY}/edit": {"title": "{}", "language": "en", "readers": "member"},
    f"/collections/{KEY}/records/{KEY}/edit": {"title": "{}"},
}


def read_field(page, name="etag"):
    return {name: html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])}


def save(client, path, fields, page=None):
    return client.post(path, data=read_field(client.get(page or path)) | fields)


def assert_second_tab_is_refused(client, path, first, second, page=None):
    drawn = read_field(client.get(page or path))
    assert (saved := client.post(path, data=drawn | first)).status_code == 303, (path, saved.text)
    after_first = read_field(client.get(page or path))
    assert client.post(path, data=drawn | second).status_code == 412, path
    assert read_field(client.get(page or path)) == after_first


def test_every_editor_refuses_a_save_from_a_stale_page(server, provider):
    world = World(server, provider)
    world.admin.post("/admin/groups/admin", data={"title": "All", "permissions": list(map(str, Permission))})
    world.admin.post("/admin/retention", data={"auditDays": "1"})  # or the page would ask before it shortens that
    for path, fields in EDITORS.items():
        first, second = ({name: text.format(number) for name, text in fields.items()} for number in (100, 200))
        page = "/globals" if path.startswith("/globals") else None
        assert_second_tab_is_refused(world.admin, path.format(**world.parameters), first, second, page)


def test_single_sign_on_that_another_tab_set_up_is_not_overwritten(server, admin, identity_provider):
    fields = identity_provider.register(server) | {"groups.member": "*"}
    try:
        assert_second_tab_is_refused(admin, "/admin/sign-in", fields | {"title": "One"}, fields | {"title": "Two"})
    finally:
        admin.post("/admin/sign-in/delete")


def test_a_page_drawn_in_another_language_is_not_stale(server):
    admin = server.client("admin", workspace=unique("w"))
    drawn = read_field(admin.get("/admin/groups/designer", headers={"Accept-Language": "hu"}))
    assert admin.post("/admin/groups/designer", data=drawn | {"title": "Makers"}).status_code == 303


def test_removing_a_note_that_has_moved_is_not_reported_as_done(admin):
    admin.ok("PUT", f"/api/cases/{(ref := unique('c'))}", {"title": "T", "notes": [{"text": "A"}, {"text": "B"}]})
    first = read_field(admin.get(f"/cases/{ref}"), "remove")
    assert [admin.post(f"/cases/{ref}/notes/entries", data=first).status_code for _ in range(2)] == [303, 412]


def test_a_note_that_is_sent_again_from_one_page_is_added_once(admin):
    admin.ok("PUT", f"/api/cases/{(ref := unique('c'))}", {"title": "T"})
    for drawn, text in ((0, "Called"), (0, "Called"), (0, "Wrote"), (2, "Called")):
        assert admin.post(f"/cases/{ref}/notes/entries", data={"drawn": drawn, "text": text}).status_code == 303
    assert [each["text"] for each in admin.ok("GET", f"/api/cases/{ref}")["notes"]] == ["Called", "Wrote", "Called"]


@pytest.fixture
def edit_server(server, admin, desk):
    key = admin.add_server(desk.settings, headers={"X-Key": "secret"})
    settings = desk.settings | {"approval": "never", "timeout": "5"}
    row = {"headers.name": "X-Key", "headers.value": "", "headers.storedAs": "X-Key"}

    def read():
        with server.db.reading() as connection:
            return servers.get(connection, "default", key)

    return f"/admin/mcp-servers/{key}", settings | row, read


def test_a_renamed_header_keeps_its_value_but_not_for_another_host(server, admin, edit_server):
    path, fields, read = edit_server
    moved = save(admin, path, fields | {"url": fields["url"].replace("127.0.0.1", "localhost")})
    assert "Enter this value" in errors_of(moved)["headers[0].value"]
    assert_second_tab_is_refused(admin, path, fields | {"headers.name": "X-Api-Key"}, fields)
    assert read().decrypt_secrets(server.installation.vault).values == {"X-Api-Key": "secret"}


def test_a_servers_error_goes_once_a_chat_reaches_it(server, admin, chat_form, edit_server):
    path, _fields, read = edit_server
    revision = read().revision
    with server.db.writing() as connection:
        servers.save_status(connection, revision, last_error="It was down.")
    assert "It was down." in admin.get(path).text
    admin.converse(chat_form(mcpServers=[{"server": read().key}])).ask()
    assert "It was down." not in admin.get(path).text


def test_the_test_button_does_not_send_an_administrator_to_an_administrator(admin, provider):
    fields = {"type": "openai", "key": "x", "url": provider.url, "model": "m"}
    for status, advice in ((401, "Check the key."), (404, "Check both.")):
        provider.will(Refusal(status))
        assert advice in admin.post("/admin/test-provider", data=fields).text
    provider.stop()
    said = admin.post("/admin/test-provider", data=fields)
    assert "cannot be reached. Check its address" in said.text


def test_each_reworded_sentence_is_one_that_a_provider_error_has():
    source = "".join(path.read_text("utf-8") for path in Path(providers.__file__).parent.rglob("*.py"))
    assert [sentence for sentence in provider_advice.REWORDED if sentence not in source] == []


@pytest.fixture
def agent_form(admin, provider):
    """Publishes a form that uses an agent with two providers. Gives the form, the agent's editor, and its fields."""
    keys = [admin.add_provider(provider), admin.add_provider(provider)]
    parts = {"inputs": [{"name": "topic"}], "outputs": [{"name": "mood"}], "llmInstances": [{"id": k} for k in keys]}
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Desk", **parts})
    admin.ok("PUT", f"/api/providers/{(key := unique('p'))}", {"type": "agent", "agent": agent["id"]})
    wiring = {"provider": key, "inputs": {"topic": "Tea"}, "outputs": {"mood": "controls.mood"}}
    form = admin.publish({"kind": "text", "name": "mood"}, {"kind": "chat", "name": "copilot", **wiring})
    fields = {"title": "Desk", "enabled": "true", "llmInstances": keys}
    for part, name in (("inputs", "topic"), ("outputs", "mood")):
        fields |= {f"{part}.name": name, f"{part}.type": "", f"{part}.description": ""}
    return form, f"/admin/agents/{agent['id']}", fields


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"inputs.name": "subject"}, "no input “topic”"),
        ({"inputs.type": "number"}, "input “topic” has another type"),
        ({"outputs.name": ""}, "no output “mood”"),
        ({"enabled": ""}, "“Desk” is disabled"),
        ({"llmInstances": []}, "no enabled provider"),
    ],
)
def test_a_change_that_breaks_a_published_form_is_saved_only_once_accepted(admin, agent_form, change, fault):
    form, path, fields = agent_form
    before = read_field(admin.get(path))
    warned = save(admin, path, fields | change)
    assert form in warned.text
    assert fault in warned.text
    assert read_field(admin.get(path)) == before
    assert save(admin, path, fields | change | read_field(warned, "accepted")).status_code == 303
    assert save(admin, path, fields | change | {"description": "Broken already"}).status_code == 303


def test_disabling_only_an_agents_last_provider_warns_and_the_api_does_not(admin, provider, agent_form):
    form, _path, fields = agent_form
    first, second = fields["llmInstances"]
    disabled = {"type": "openai", "url": provider.url, "model": "m"}
    assert save(admin, f"/admin/providers/{first}", disabled).status_code == 303
    assert form in save(admin, f"/admin/providers/{second}", disabled).text
    admin.ok("PUT", f"/api/providers/{second}", disabled | {"enabled": False})


def test_changing_a_global_or_a_collection_under_a_form_warns(server, provider):
    admin = World(server, provider).admin
    admin.ok("PUT", f"/api/globals/{KEY}", {"type": "string", "value": KEY})
    dynamic = {"provider": {"expr": f"globals.{KEY}"}, "allowedProviders": [KEY], "model": "default"}
    admin.publish({"kind": "chat", "name": "copilot", "knowledge": {"collection": KEY}, **dynamic})
    assert "may not use" in save(admin, f"/globals/{KEY}", {"type": "string", "value": "other"}, "/globals").text
    warned = save(admin, f"/collections/{KEY}/edit", {"title": "T", "language": "en"}).text
    assert (warned.count("<li>"), "Not all members may read" in warned) == (1, True)


def grant_to_designers(tool):
    return {"restricted": tool, f"grant.{tool}": "designer"}


def test_changing_or_deleting_a_server_names_the_forms_that_it_breaks(admin, chat_form, edit_server):
    path, fields, read = edit_server
    form = chat_form(mcpServers=[{"server": read().key, "tools": ["refund"]}])
    assert save(admin, path, fields).status_code == 303
    assert form not in admin.get(path).text
    assert form in admin.post(f"{path}/delete").json()["detail"]

    assert save(admin, path, fields | grant_to_designers("essay")).status_code == 303
    warned = save(admin, path, fields | grant_to_designers("refund"))
    assert (form in warned.text, ": refund." in warned.text, "refund" in read().grants) == (True, True, False)

    with OddServer() as other:
        moved = fields | {"url": other.settings["url"], "headers.value": "secret"}
        assert save(admin, path, moved).status_code == 303
        assert re.search(f"{form}.*no longer lists “refund”", admin.get(path).text)
    assert save(admin, path, moved).status_code == 303
    assert re.search(f"{form}.*last request failed", admin.get(path).text)
