"""MCP tools, from the administrator's page through the designer to the chat and the audit log."""

from playwright.sync_api import expect

from support.browser import PHONE, overflows, settle, violations
from support.mcp import filesystem_command
from support.provider import calls, says
from support.server import unique


def test_an_administrator_adds_a_server_and_grants_a_tool(visit, admin, desk):
    page, key = visit("/admin/new-mcp-server", admin), unique("desk")
    page.get_by_label("Identifier").fill(key)
    page.get_by_label("URL").fill(desk.settings["url"])
    page.get_by_label("Headers: Name").fill("X-Key")
    page.get_by_label("Headers: Value").first.fill("hush")
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("The connection works")).to_be_visible()

    tool = page.locator("details", has=page.get_by_text("refund", exact=True))
    tool.locator("summary").click()
    expect(tool).to_contain_text('"type": "integer"')
    tool.get_by_label("Only these groups").check()
    tool.get_by_label("Visitors").check()
    assert violations(page) == []
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("Own grant")).to_be_visible()
    stored = admin.ok("GET", f"/api/mcp-servers/{key}")
    assert (stored["grants"], stored["headers"]) == ({"refund": ["visitors"]}, {"X-Key": None})
    page.set_viewport_size(PHONE)
    assert not overflows(page)


def test_a_designer_pins_an_argument_and_is_warned_of_a_tool_that_has_gone(design, admin, desk):
    uses = [{"server": admin.add_server(desk.settings, title="Desk"), "tools": ["find_order", "gone"]}]
    designer = design({"kind": "chat", "name": "copilot", "mcpServers": uses})
    page, dialog = designer.page, designer.page.get_by_role("dialog")
    designer.select("copilot")
    expect(designer.panel).to_contain_text("Desk no longer lists “gone”.")
    expect(page.locator("#part-tools")).to_contain_text("find_order: ")

    designer.panel.get_by_role("button", name="Desk").click()
    dialog.get_by_text("Pinned arguments: 0").click()
    designer.set(dialog, buyer="The document’s name")
    assert designer.stored()["controls"][0]["mcpServers"][0]["pinned"] == {
        "find_order": {"buyer": {"document": "name"}}
    }
    designer.set(dialog, buyer="Pinned to a value")
    designer.pick("Value", "user.id", dialog)
    assert violations(page) == []
    dialog.get_by_label("Show").select_option("Not selected")
    expect(dialog.get_by_role("checkbox", name="find_order")).to_have_count(0)
    expect(dialog.get_by_role("checkbox", name="essay")).to_be_visible()
    page.keyboard.press("Escape")
    expect(designer.panel.get_by_role("button", name="Desk")).to_be_focused()
    assert designer.stored()["controls"][0]["mcpServers"][0]["pinned"] == {"find_order": {"buyer": "{{ user.id }}"}}

    designer.press("Publish")
    expect(page.get_by_text("Embedded users and visitors get only the tools")).to_be_visible()


def test_ticks_and_pins_come_back_with_what_was_switched_off(design, admin, desk):
    key = admin.add_server(desk.settings, title=(title := unique("Desk")))
    uses = [{"server": key, "tools": ["find_order"], "pinned": {"find_order": {"number": 2**60 + 1}}}]
    designer = design({"kind": "chat", "name": "copilot", "mcpServers": uses})
    dialog = designer.page.get_by_role("dialog")
    designer.select("copilot")
    designer.panel.get_by_role("button", name=title).click()
    designer.set(dialog, Override_tools=False)
    assert designer.stored()["controls"][0]["mcpServers"][0]["tools"] is None
    designer.set(dialog, Override_tools=True)
    designer.press("Done")

    designer.set(Use_MCP_servers=False)
    assert designer.stored()["controls"][0]["mcpServers"] is None
    designer.page.reload()
    designer.set(Use_MCP_servers=True)

    designer.press("Choose servers")
    for is_used in (False, True):
        dialog.get_by_label(title).set_checked(is_used)
        settle(designer.page)
        assert designer.stored()["controls"][0]["mcpServers"] == (uses if is_used else [])


def test_a_write_is_denied_then_allowed_and_both_are_audited(visit, design, admin, provider, tmp_path):
    admin.add_server(filesystem_command(tmp_path), title=(title := unique("Files")))
    designer = design({"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True})
    dialog = designer.page.get_by_role("dialog")
    designer.select("copilot")
    designer.set(Use_MCP_servers=True)
    designer.press("Choose servers")
    dialog.get_by_label(title).check()
    designer.press("Done")
    designer.panel.get_by_role("button", name=title).click()
    designer.set(dialog, Override_tools=True)
    dialog.get_by_label("Show").select_option("Selected")
    dialog.get_by_label("Show").select_option("All")
    for box in dialog.locator("[name$=':tools']").all():
        box.set_checked(box.get_attribute("value") in ("write_file", "list_directory"))
    settle(designer.page)
    dialog.get_by_label("Find a tool").fill("write_")
    expect(dialog.get_by_role("listitem")).to_have_count(1)
    dialog.get_by_label("Find a tool").fill("")
    dialog.get_by_label("Show").select_option("Selected")
    expect(dialog.get_by_role("listitem")).to_have_count(2)
    designer.press("Done")
    designer.press("Publish")

    page, file = visit(f"/f/default/{designer.key}", admin), tmp_path / "note.txt"
    for button, answer, exists in (("Deny", "I may not.", False), ("Allow once", "It is saved.", True)):
        provider.will(calls("write_file", path=str(file), content="Hello"), says(answer))
        page.locator("formside-chat").get_by_role("textbox").fill("Save a note")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Tool Permission Required").first).to_be_visible()
        page.reload()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(answer).first).to_be_visible()
        assert file.exists() == exists
    assert sorted(provider.offered) == ["list_directory", "write_file"]

    entries = admin.ok("GET", "/api/audit", params={"form": designer.key, "kind": "tool"})["items"]
    assert [entry["outcome"] for entry in entries] == ["complete", "started", "denied"]
    page.goto(f"/audit?reference={entries[0]['reference']}")
    for text in ("write_file", "denied"):
        expect(page.get_by_role("main")).to_contain_text(text, ignore_case=True)
