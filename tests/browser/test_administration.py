from contextlib import closing

import pytest
from playwright.sync_api import expect

from formside.ops import demo
from support.browser import button, faults_at_both_widths, violations
from support.provider import Refusal
from support.server import unique
from support.vendors import KEY, VENDORS, Reply


def test_a_provider_is_added_from_a_preset_tested_and_saved(visit, admin, provider):
    page = visit("/admin/new-provider", admin)
    page.get_by_label("Vendor").select_option("Ollama")
    expect(page.get_by_label("URL", exact=True)).to_have_value("http://localhost:11434/v1")
    page.get_by_label("URL", exact=True).fill("nonsense")
    page.get_by_label("API key").fill("sk-typed")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert").first).to_contain_text("starts with http")
    page.get_by_label("URL", exact=True).fill(provider.url)
    provider.will(Refusal(401))
    for result in ("refused the API key", "real-model-1 answered"):
        page.get_by_role("button", name="Test").click()
        expect(page.locator("#test-result")).to_contain_text(result)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Ollama").click()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#test-result")).to_contain_text("answered")
    assert provider.requests[-1].headers["Authorization"] == "Bearer sk-typed"


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_model_is_picked_from_the_vendors_list_and_what_it_lacks_is_saved(visit, admin, provider):
    spare, page = admin.add_provider(provider), visit("/admin/new-provider", admin)
    with closing(VENDORS["anthropic"]()) as vendor:
        page.get_by_label("API key").fill("sk-for-openai")
        page.get_by_label("Vendor").select_option("Anthropic")
        expect(page.get_by_label("API key")).to_be_empty()
        for label, text in {"Identifier": (key := unique("claude")), "URL": vendor.origin, "API key": KEY}.items():
            page.get_by_label(label, exact=True).fill(text)
        button(page, "List its models").click()
        page.get_by_label("Pick the standard one").select_option("large")
        expect(page.locator("#models .banner:visible")).to_contain_text("Vision model: The provider does not list")
        page.get_by_label("Falls back on").select_option(spare)
        vendor.will(Reply("OK"), Reply("Sunny."), Reply('{"city": "Oslo"}'), Reply("Red."))
        button(page, "Test").click()
        expect(page.get_by_label("Call tools")).to_be_checked()
        assert violations(page) == []
        button(page, "Save").click()
        page.wait_for_url("**/admin/providers*")
    saved = admin.ok("GET", f"/api/providers/{key}")
    assert [saved[name] for name in ("type", "model", "fallback", "lacks")] == ["anthropic", "large", spare, ["tools"]]

    page.goto("/admin/new-provider")
    with closing(VENDORS["azure-chat"]()) as vendor:
        page.get_by_label("Vendor").select_option("Azure OpenAI")
        page.get_by_label("Protocol").select_option("Chat Completions")
        page.get_by_label("Signs in with").select_option("Microsoft Entra ID")
        entered = {"Identifier": (key := unique("azure")), "Endpoint": vendor.origin, "Deployment": "standard"}
        entered |= {"Tenant ID": "contoso.example", "Client ID": "app-1", "Client secret": KEY}
        for label, text in (entered | {"Authority": vendor.origin}).items():
            page.get_by_label(label, exact=True).fill(text)
        button(page, "Save").click()
        page.locator(f"a[href$={key}]").click()
        button(page, "Test").click()
        expect(page.locator("#test-result")).to_contain_text("real-model answered")


def test_a_workspace_is_founded_and_its_administrator_invites_someone(visit, admin):
    page = visit("/admin/workspaces", admin)
    for label, text in {
        "Title": "Branch",
        "Key": (key := unique("branch")),
        "Administrator’s name": "Bo",
        "User name": "bo",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Add and invite").click()
    expect(page.get_by_label("Password link")).to_be_visible()

    branch = visit(page.get_by_label("Password link").input_value())
    expect(branch.get_by_label("Workspace")).to_have_value(key)
    branch.get_by_label("Password", exact=True).fill("a long password")
    branch.keyboard.press("Enter")
    branch.get_by_role("button", name="Sign out").click()
    for label, text in {"Workspace": key, "User name": "bo", "Password": "wrong"}.items():
        branch.get_by_label(label, exact=True).fill(text)
    branch.keyboard.press("Enter")
    expect(branch.get_by_text("The workspace, user name or password is wrong.")).to_be_visible()
    branch.get_by_label("Password", exact=True).fill("a long password")
    branch.keyboard.press("Enter")
    for link in ("Administration", "People", "Add a person"):
        branch.get_by_role("link", name=link).click()
    branch.get_by_label("Name", exact=True).fill("Cy")
    branch.get_by_label("User name").fill("cy")
    branch.get_by_role("button", name="Add and invite").click()
    expect(branch.get_by_role("heading", name="Send this link to Cy")).to_be_visible()


def test_a_global_is_added_and_changed(visit, server):
    designer = server.client("designer", workspace=unique("team"))
    page = visit("/globals", designer)
    page.get_by_label("Name").fill("rate")
    page.get_by_label("Type").select_option("Number")
    page.get_by_label("Value").fill("1.5")
    with page.expect_event("load"):
        page.get_by_role("button", name="Add global").click()
    page.get_by_role("form", name="rate").get_by_label("Value").fill("2.5")
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert designer.ok("GET", "/api/globals/rate")["value"] == 2.5


def test_every_screen_is_accessible_and_fits(visit, server, admin, chat_form):
    with server.db.writing() as connection:
        demo.install(connection, server.installation.vault)
    chat = admin.converse(chat_form(audit=True))
    chat.ask()
    submission = admin.ok(
        "POST", "/api/forms/help-desk/submissions", {"values": {"controls": {"device": "D", "problem": "P"}}}
    )
    paths = [
        *("/", "/new-form", "/globals", "/account", "/sign-in", "/responsible-ai", "/nowhere"),
        *("/cases", "/cases/C-1042", "/cases/C-1042/edit", "/processes", "/processes/returns"),
        *(f"/design/{key}?selected=copilot" for key in ("supplier-invoice", "order-enquiry")),
        f"/audit?reference={chat.opening['reference']}",
        *(f"/admin/{name}" for name in ("providers", "new-provider", "providers/builtin", "settings", "workspaces")),
        *(f"/admin/{name}" for name in ("people", f"people/{admin.user.id}", "groups", "groups/admin")),
        *("/submissions/help-desk", f"/submissions/help-desk/{submission['id']}", "/f/default/expense-claim"),
        *(f"/design/expense-claim?{view}" for view in ("selected=copilot", "selected=reason&panel=rules&side=outline")),
        *(f"/design/expense-claim?tab={tab}" for tab in ("variables", "actions", "versions")),
    ]
    assert faults_at_both_widths(visit("/healthz", admin), paths) == {}
