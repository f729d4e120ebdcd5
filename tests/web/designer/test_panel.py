"""What the designer's panel offers, and what typing in it does. It is plain HTML, so these need no browser."""

import html
import re

import pytest

from support.server import SMALL_MODEL, unique

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

CHAT = {"kind": "chat", "name": "copilot"}
SCAN = {"kind": "capture", "name": "scan"}
FIRST = "controls[0]"


class Panel:
    """Of the form's first control."""

    def __init__(self, admin, *controls, **definition):
        self.admin, self.key = admin, admin.draft(*controls, **definition)
        self.page = admin.get(f"/design/{self.key}", params={"selected": controls[0]["name"]}).text

    @property
    def settings(self):
        return re.findall(rf'data-path="{re.escape(FIRST)}\.([^"]+)"', self.page)

    @property
    def stored(self):
        return self.admin.ok("GET", f"/api/forms/{self.key}")["controls"]

    def choices(self, setting):
        select = re.search(rf'<select[^>]* name="set\.{re.escape(FIRST)}\.{setting}".*?</select>', self.page, re.DOTALL)
        return re.findall(r">([^<]*)</option>", select[0])

    def type(self, **settings):
        etag = html.unescape(re.search(r'name="etag" value="([^"]*)"', self.page)[1])
        typed = {f"set.{FIRST}.{setting}": text for setting, text in settings.items()}
        self.page = self.admin.post(
            f"/design/{self.key}", data=typed | {"etag": etag, "selected": self.stored[0]["name"]}
        ).text
        return self.stored[0]


@pytest.fixture
def agent(admin):
    inputs = [{"name": "urgent", "type": "boolean", "description": "Whether it is due today"}]
    body = {"title": "Helper", "inputs": inputs, "outputs": [{"name": "total", "type": "number"}]}
    return {"type": "agent", "agent": admin.ok("POST", "/api/ai-agent", body)["id"]}


def with_provider(admin, settings, *others, **definition):
    admin.ok("PUT", f"/api/providers/{(key := unique('provider'))}", settings)
    return Panel(admin, CHAT | {"provider": key, "mcpServers": []}, *others, **definition)


def test_a_chat_shows_only_the_settings_that_apply(admin):
    plain = Panel(admin, CHAT).settings
    assert plain[:5] == ["header", "knowledge", "provider", "model", "instructions"]

    def added_by(**settings):
        shown = Panel(admin, CHAT | settings, SCAN, variables=[{"name": "file"}]).settings
        return [each for each in shown if each not in (*plain, "read")]

    assert added_by(useSeed=True) == ["seed"]
    assert added_by(welcome="Hi") == ["inputHelp"]
    assert added_by(mcpServers=[]) == ["showToolProgress"]
    assert added_by(case={}) == ["case.by", "case.value", "case.include"]
    for document, more in (("controls.scan", ["source.mimeType"]), ("variables.file", [])):
        added = added_by(source={"kind": "image", "document": {"expr": document}})
        assert added == ["source.document", *more]
    assert "source.documents" in Panel(admin, CHAT | {"source": {"kind": "text"}}, SCAN, SCAN | {"name": "b"}).settings


def test_the_providers_type_decides_the_settings(admin, provider, agent):
    usual = {"model", "case", "responseFormat", "mcpServers", "showToolProgress"}
    for settings, absent in (
        ({"type": "openai", "url": provider.url}, set()),
        ({"type": "azure", "url": provider.url}, {"model"}),
        ({"type": "custom", "url": provider.url}, usual),
        (agent, {"model", "responseFormat"}),
    ):
        assert usual - set(with_provider(admin, settings).settings) == absent


def test_the_model_is_a_list_for_the_built_in_provider_and_free_text_for_another(admin, provider):
    panel = Panel(admin, CHAT)
    assert (">Model</label>" in panel.page, panel.choices("model")[:2]) == (True, ["Default", SMALL_MODEL])
    panel.type(model=SMALL_MODEL)
    assert panel.type(provider=admin.add_provider(provider))["model"] is None
    assert re.search(r'>Override model</label>\s*<div[^>]*>\s*<input [^>]*placeholder="standard"', panel.page)


def test_providers_are_listed_by_title_with_their_type(admin, provider):
    for key, title in (("a", "Zebra"), ("z", "Aardvark")):
        admin.ok("PUT", f"/api/providers/{unique(key)}", {"type": "custom", "url": provider.url, "title": title})
    listed = [each for each in Panel(admin, CHAT).choices("provider") if each.startswith(("Zebra", "Aardvark"))]
    assert listed == ["Aardvark · Custom LLM", "Zebra · Custom LLM"]


def test_an_agents_output_can_go_only_where_it_fits(admin, agent):
    boxes = {"kind": "text", "name": "note"}, {"kind": "number", "name": "net"}
    variables = [{"name": "sum", "type": "number", "writable": True}, {"name": "fixed", "type": "number"}]
    panel = with_provider(admin, agent, *boxes, variables=variables)
    assert panel.choices("outputs.total") == ["Sets nothing", "net", "sum"]


def test_an_agents_inputs_show_their_descriptions_and_can_be_left_unset(admin, agent):
    panel = with_provider(admin, agent)
    assert ("Whether it is due today" in panel.page, panel.choices("inputs.urgent")) == (True, ["Not set", "Yes", "No"])
    assert [panel.type(**{"inputs.urgent": chosen})["inputs"] for chosen in ("false", "")] == [{"urgent": False}, {}]


def test_a_chat_warns_while_no_provider_is_enabled(server):
    admin, link = server.client("admin", workspace=unique("team")), '<a href="/admin/providers">Go to the providers</a>'
    assert link not in Panel(admin, CHAT).page
    admin.ok("PUT", "/api/providers/builtin", {"type": "builtin", "enabled": False})
    assert link in Panel(admin, CHAT).page


def test_content_is_drawn_as_markdown_around_its_chips(admin):
    text = "## Hello **{{ user.name }}**\n\n[Your page](https://example.com/{{ user.id }})"
    page = Panel(admin, {"kind": "content", "name": "intro", "text": text}).page
    assert '<h2>Hello <strong><span class="chip">user.name</span></strong></h2>' in page
    assert re.search(r"<a [^<>]*>Your page</a>", page)


def test_a_knowledge_base_offers_the_collections_and_their_fields(admin):
    admin.ok("PUT", path := f"/api/collections/{(key := unique('rules'))}", {"title": key.upper()})
    admin.ok("PUT", f"{path}/records/one", {"title": "One", "text": "Rule", "fields": {"country": "UK"}})
    panel = Panel(admin, CHAT)
    panel.type(knowledge="true")
    assert key.upper() in panel.choices("knowledge.collection")
    panel.type(**{"knowledge.collection": key})
    assert "knowledge.filters.country" in panel.settings


def test_a_source_starts_with_the_forms_only_capture(admin):
    assert Panel(admin, CHAT, SCAN).type(source="text")["source"]["document"] == {"expr": "controls.scan"}
    assert Panel(admin, CHAT, SCAN, SCAN | {"name": "other"}).type(source="text")["source"]["document"] is None


def test_a_name_follows_its_label_until_it_is_chosen_or_published(admin):
    gross = {"kind": "number", "name": "gross", "value": {"expr": "controls.number * 2"}}
    panel = Panel(admin, {"kind": "number", "name": "number"}, gross)
    names = [panel.type(label=label)["name"] for label in ("Gross", "", "金額", "1. Nettó összeg")]
    assert names == ["gross2", "number", "number", "nettoOsszeg"]
    assert panel.stored[1]["value"] == {"expr": "controls.nettoOsszeg * 2"}
    assert [panel.type(**typed)["name"] for typed in ({"name": "net"}, {"label": "Net"})] == ["net", "net"]
    admin.ok("POST", f"/api/forms/{panel.key}/publish")
    assert panel.type(label="Amount")["name"] == "net"


def test_a_chat_has_the_buttons_for_its_properties_only_when_an_action_uses_it(admin):
    for actions in ([], [{"on": "load", "do": "reset", "target": "controls.copilot"}]):
        page = admin.get(f"/f/default/{admin.publish(CHAT, actions=actions)}").text
        assert bool(re.search(r"<formside-chat [^>]*\sproperties", page)) == bool(actions)


def test_each_starter_publishes_in_an_empty_workspace_in_its_designers_language(server):
    designer = server.client("designer", workspace=unique("team"))
    for key in re.findall(r'name="template" value="([\w-]+)"', designer.get("/new-form").text):
        designer.post("/new-form", data={"title": key, "template": key}, headers={"Accept-Language": "hu"})
        designer.ok("POST", f"/api/forms/{key}/publish")
    invoice = designer.ok("GET", "/api/forms/supplier-invoice")
    assert invoice["controls"][0]["label"] == "Számla"
    assert designer.get(f"/api/documents/{invoice['variables'][0]['default']}/content").is_success
