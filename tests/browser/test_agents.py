"""An agent, from its template to the Chat page and a form."""

import io
import re

from PIL import Image
from playwright.sync_api import expect

from support import eventually
from support.browser import PHONE, ask, button, overflows, settle, violations
from support.provider import calls, says
from support.server import unique


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#toast")).to_have_text("Saved")


def test_an_agent_from_a_template_takes_two_tool_steps_and_then_fills_a_control(admin, provider, visit, design):
    collection, title = unique("site"), unique("Finder")
    admin.ok("PUT", f"/api/collections/{collection}", {"title": "Parking"})
    admin.ok("PUT", f"/api/collections/{collection}/records/bikes", {"title": "Bicycles", "text": "Use rack 7."})
    scripted = admin.add_provider(provider)

    page = visit("/admin/agents", admin)
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Enterprise Search").check()
    page.get_by_label("Name", exact=True).fill(title)
    page.get_by_label("Provider").select_option(scripted)
    page.get_by_role("button", name="Create").click()
    page.get_by_label("Outputs: Name").fill("2nd rack")
    page.get_by_label("Outputs: Type").first.select_option(label="Number")
    page.get_by_role("tab", name="Tools").click()
    expect(page.get_by_label("Knowledge Base", exact=True)).to_be_checked()
    page.get_by_label("Date / Time", exact=True).check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_label("Outputs: Name").first).to_be_focused()  # the refusal opens its tab
    page.keyboard.press("Control+a")
    page.keyboard.type("rack")
    Image.new("RGB", (600, 600), "teal").save(picture := io.BytesIO(), "JPEG")
    page.get_by_label("Avatar").set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": picture.getvalue()}
    )
    expect(page.locator("img.avatar")).to_have_js_property("naturalWidth", 128)
    save(page)
    agent = next(each for each in admin.ok("GET", "/api/ai-agent") if each["title"] == title)
    assert agent["nativeTools"].endswith(",get_current_time")
    assert violations(page) == []

    provider.will(
        calls("search_site", site=collection, query="bicycles"),
        calls("get_document_details", site=collection, id="bikes"),
        says("Use ", "**rack 7**."),
        says('{"rack": 7}'),
    )
    page.get_by_role("link", name="Chat with it").click()
    ask(page, "Where do bicycles go?")
    expect(page.locator("formside-chat strong", has_text="rack 7")).to_be_visible()
    read = [each["content"] for each in provider.requests[2].body["messages"] if each["role"] == "tool"]
    assert ["rack 7" in result for result in read] == [True, True]
    eventually(lambda: len(provider.requests) == 4)

    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent["id"], "title": key})
    designer = design({"kind": "number", "name": "spot", "label": "Spot"}, {"kind": "chat", "name": "copilot"})
    designer.select("copilot")
    designer.panel.get_by_label("Provider", exact=True).select_option(key)
    settle(designer.page)
    designer.panel.get_by_label("rack", exact=True).select_option("controls.spot")
    settle(designer.page)
    admin.ok("POST", f"/api/forms/{designer.key}/publish")
    provider.will(says("Rack 7."), says('{"rack": 7}'))
    form = visit(f"/f/default/{designer.key}", admin)
    ask(form, "Where?")
    expect(form.get_by_label("Spot")).to_have_value("7")


def test_earlier_chats_are_searched_renamed_reopened_floated_and_deleted(admin, member, provider, visit):
    links = [{"id": admin.add_provider(provider, model=model, title=model)} for model in ("quick", "careful")]
    agent = admin.ok("POST", "/api/ai-agent", {"title": unique("Guide"), "llmInstances": links})
    hidden = admin.ok("POST", "/api/ai-agent", {"title": unique("Off"), "llmInstances": links, "enabled": 0})
    page = visit("/chat", member)
    expect(page.get_by_role("link", name=hidden["title"])).to_have_count(0)
    page.get_by_role("link", name=agent["title"]).click()
    earlier, answers = page.locator("#earlier"), page.get_by_role("region", name="Conversation")

    provider.will(says("ÉRETT pears."), says("Plums."))
    ask(page, "First question")
    expect(answers.get_by_text("ÉRETT pears.")).to_be_visible()
    with page.expect_navigation():
        page.get_by_label("Provider").select_option(label="careful")
    ask(page, "Second <b>question</b>")
    expect(answers.get_by_text("Plums.")).to_be_visible()
    assert (provider.body["model"], len(provider.body["messages"])) == ("careful", 2)
    expect(earlier.get_by_role("link")).to_contain_text(["Second <b>question</b>", "First question"])

    page.goto(f"/chat/{agent['id']}")
    expect(page.get_by_label("Provider")).to_have_value(links[1]["id"])

    page.get_by_label("Search earlier chats").fill("érett")
    expect(earlier.get_by_role("link")).to_have_count(1)
    page.get_by_role("button", name="Rename First question").click()
    page.keyboard.type("Fruit")
    page.keyboard.press("Enter")
    earlier.get_by_role("link", name="Fruit").click()
    expect(answers.get_by_text("ÉRETT pears.")).to_be_visible()
    assert violations(page) == []
    page.get_by_label("Language").select_option("hu")
    expect(earlier.locator("time")).to_have_text(re.compile(r"^\d{4}\. "))
    page.locator("#language").select_option("en")
    page.set_viewport_size(PHONE)
    assert not overflows(page)

    page.get_by_label("Float on other pages").check()
    page.get_by_label("Message", exact=True).fill("A draft")
    page.get_by_role("link", name="Forms", exact=True).click()
    button(page, "Open the Copilot").click()
    expect(page.get_by_role("dialog").get_by_text("ÉRETT pears.")).to_be_visible()
    expect(page.get_by_label("Message", exact=True)).to_have_value("A draft")
    page.get_by_label("Message", exact=True).fill("A longer draft")
    page.goto(f"/chat/{agent['id']}")
    expect(earlier.locator("[aria-current]")).to_contain_text("Fruit")
    page.reload()
    expect(page.get_by_label("Message", exact=True)).to_have_value("A longer draft")

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete Fruit").click()
    expect(earlier.get_by_role("link")).to_contain_text(["Second"])
    expect(answers.get_by_text("ÉRETT pears.")).to_have_count(0)
