import csv
import json

import pytest

from formside.accounts import groups
from formside.accounts.groups import Group
from support.brands import give_brand
from support.knowledge import add_collection, text_pdf
from support.server import Server, unique

pytestmark = pytest.mark.slow

SITES = {"title": "Sites", "options": ["Leeds", "York"]}
GLOBALS = {"rate": ("number", 1.2), "desk": ("string", "ada@example.com"), "tenant": ("string", "hunter2")}


class Stage:
    """A server in which a provider, a collection, an MCP server, a group and a process have keys of its own."""

    def __init__(self, server, provider, desk):
        self.server = server
        self.admin = admin = server.client("admin")
        self.keys = {"provider": admin.add_provider(provider), "collection": add_collection(admin, {})}
        self.keys |= {"server": admin.add_server(desk.settings), "group": unique("group"), "process": unique("process")}
        admin.ok("PUT", f"/api/processes/{self.keys['process']}", {"title": "Claims"})
        with server.db.writing() as connection:
            groups.save(connection, "default", Group(self.keys["group"], "Managers"))

    def design(self, document):
        for key, (type, value) in GLOBALS.items():
            self.admin.ok("PUT", f"/api/globals/{key}", {"type": type, "value": value})
        self.admin.ok("PUT", "/api/globals/unused", {"type": "string", "value": "hunter3"})
        self.admin.ok("PUT", "/api/option-lists/sites", SITES)
        keys, pinned = self.keys, {"find": {"tenant": {"expr": "globals.tenant"}}}
        chat = {"kind": "chat", "provider": keys["provider"]}
        return self.admin.draft(
            {"kind": "number", "name": "net"},
            {"kind": "number", "name": "gross", "value": {"expr": "controls.net * globals.rate"}},
            {"kind": "text", "name": "who", "personal": True},
            {"kind": "dropdown", "name": "site", "optionsFrom": {"kind": "list", "key": "sites"}},
            chat | {"name": "guide", "knowledge": {"collection": keys["collection"]}},
            chat | {"name": "tools", "mcpServers": [{"server": keys["server"], "pinned": pinned}]},
            chat | {"name": "terms", "source": {"kind": "text", "document": document}},
            review=[{"name": "boss", "groups": [keys["group"]]}],
            notifications=[{"on": "created", "to": "{{ globals.desk }}", "subject": "New"}],
            case={"process": keys["process"]},
            checks=[
                {"name": "Plain", "chat": "guide", "prompt": "Hello"},
                {"name": "Mine", "chat": "guide", "prompt": "Hello", "controls": {"who": "Ada Okafor"}},
            ],
        )

    def take(self, file, source, headers=None, **parameters):
        use = [f"{kind}.{source.keys[kind]}:{key}" for kind, key in self.keys.items()]
        parameters = {"key": "claim", "use": use} | parameters
        return self.admin.post("/api/form-imports", params=parameters, json=file, headers=headers)

    def read(self, path="/api/forms/claim"):
        return self.admin.get(path).json()


@pytest.fixture
def stages(own_server, tmp_path_factory, provider, desk):
    trial = Server(tmp_path_factory.mktemp("trial")).start()
    test, live = Stage(trial, provider, desk), Stage(own_server.start(), provider, desk)
    terms = test.admin.ok("POST", "/api/documents", files={"file": ("terms.pdf", text_pdf("Terms"))})["id"]
    test.export = f"/api/forms/{test.design(terms)}/export"
    yield test, live
    trial.stop()


def test_a_form_goes_from_test_to_production_and_is_updated_there(stages):
    test, live = stages
    brand = give_brand(test.admin)
    file = test.read(test.export)
    assert not any(each in json.dumps(file) for each in ("hunter", "ada@", "Okafor", test.admin.user.id))

    broken = file | {"optionLists": {"sites": SITES | {"options": ["York", "York"]}}}  # it is saved last
    refusals = [live.take(broken, test), live.take(file, test, use=f"group.{test.keys['group']}:nobody")]
    assert [each.json()["errors"][0]["path"] for each in refusals] == [
        "list.sites.options",
        f"use.group.{test.keys['group']}",
    ]
    assert [live.admin.get(each).status_code for each in ("/api/globals/rate", "/api/forms/claim")] == [404, 404]

    first = live.take(file, test).json()
    assert first["added"] == ["global.desk", "global.rate", "global.tenant", "list.sites"]
    assert [each["path"] for each in first["losses"]] == ["checks[1]", "globals.desk", "globals.tenant"]
    form = live.read()
    assert all(key in json.dumps(form) for key in live.keys.values())
    assert (form["brand"], live.read("/api/brand")["color"]) == (brand, None)
    assert [each["author"] for each in form["checks"]] == [live.admin.user.id]
    assert (live.take(file, test, {"If-Match": '"old"'}).json()["added"], live.read()) == ([], form)

    live.admin.ok("PUT", "/api/globals/rate", {"type": "number", "value": 2})
    live.admin.ok("POST", "/api/forms/claim/publish")
    live.admin.ok(
        "POST", "/api/forms/claim/submissions", {"values": {"controls": {"net": 10, "who": "Bo", "site": "York"}}}
    )
    policy = live.admin.ok("PUT", "/api/forms/claim/policy", {"editors": ["admin"]})
    file["controls"][2]["name"], file["ids"] = "claimant", {"controls.claimant": "controls.who"}
    outsider = live.server.client("designer")
    assert outsider.post("/api/form-imports?key=claim", json=file).json()["code"] == "not_an_editor"
    assert live.take(file, test, {"If-Match": '"old"'}, replace="global.rate").status_code == 412
    assert (live.take(file, test).json()["kept"], live.read("/api/globals/rate")["value"]) == (["global.rate"], 2)
    live.admin.ok("POST", "/api/forms/claim/publish")
    live.admin.ok("POST", "/api/forms/claim/submissions", {"values": {"controls": {"claimant": "Cy"}}})
    rows = csv.DictReader(live.admin.get("/api/forms/claim/submissions.csv").text.splitlines())
    assert sorted(each["claimant"] for each in rows) == ["Bo", "Cy"]
    assert live.read("/api/forms/claim/policy") == policy
    assert live.take(file, test, replace="global.rate").json()["kept"] == []
    assert live.read("/api/globals/rate")["value"] == 1.2
    undo = {"do": "undo", "etag": live.admin.get("/api/forms/claim").headers["ETag"]}
    assert live.admin.post("/design/claim", data=undo).is_success
    assert live.read() == form

    file = test.server.client("designer").get(test.export).json()  # who did not upload the terms
    assert "documents" not in file
    losses = live.take(file, test, key="other").json()["losses"]
    assert "controls.terms.source.document" in [each["path"] for each in losses]
    assert live.take(file, test).is_success
    assert live.read()["controls"][-1]["source"] == form["controls"][-1]["source"]


def test_an_export_that_only_names_its_globals_gets_empty_ones_of_the_right_types(server):
    admin = server.client("designer", workspace=unique("old"))
    gross = {"kind": "number", "name": "gross", "label": "{{ globals.unit }}", "value": {"expr": "2 * globals.rate"}}
    reply = admin.ok("POST", "/api/form-imports?key=old", {"formatVersion": 1, "title": "Old", "controls": [gross]})
    assert [each["path"] for each in reply["losses"]] == ["globals.rate", "globals.unit"]
    assert [admin.ok("GET", f"/api/globals/{key}")["type"] for key in ("rate", "unit")] == ["number", "string"]
    admin.ok("POST", "/api/forms/old/publish")
