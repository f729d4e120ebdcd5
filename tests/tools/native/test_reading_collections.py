import json
from datetime import UTC, datetime

import pytest

from formside.tools.native import TOOLS
from support import manual
from support.knowledge import add_collection
from support.provider import calls
from support.server import Conversation, unique

MENU = {"soup": {"title": "Canteen menu", "text": "Soup is served on all days. " + "Bread is free. " * 1500}}
SECRETS = {"pay": {"title": "Salaries", "text": "Holiday pay of the directors", "fields": {"team": "Board"}}}
# Prompts and other programs' agents are written against these names and arguments.
RELEASED = {
    "list_sites": "",
    "get_site_fields": "site",
    "get_valid_filter_values": "site field",
    "search_site": "site query rows page filters",
    "get_document_details": "site id start",
    "get_search_suggestions": "site term",
    "find_similar_documents": "site id",
    "get_aggregated_stats": "site query field filters",
    "get_document_highlights": "site id terms",
    "compare_items": "site ids fields",
    "search_recent_updates": "site query rows filters",
    "get_facet_summary": "site query",
    "search_by_date_range": "site query field start end",
    "lookup_facet_value": "site term",
    "discover_facet_values": "site text",
    "search_knowledge_base": "query max_results site",
    "list_knowledge_base_files": "site page",
    "get_file_content": "name site start",
    "knowledge_base_stats": "site",
    "fetch_webpage": "url start",
    "extract_links": "url keyword",
    "get_stock_quote": "symbol range",
    "search_ticker": "query",
    "get_weather": "location days",
    "search_images": "query count",
    "get_current_time": "timezone",
    "execute_python": "code",
}


@pytest.fixture(scope="module")
def keys(server):
    workspace = unique("w")
    with server.client("admin", workspace=workspace) as admin:
        made = add_collection(admin), add_collection(admin, MENU), add_collection(admin, SECRETS, readers=[])
    return workspace, *made


@pytest.fixture(scope="module")
def call(caller, server, keys):
    return caller(server.db, server.client("member", workspace=keys[0]).user)


@pytest.fixture
def handbook(keys):
    return keys[1]


def ids(results):
    return [each["id"] for each in results]


def test_the_api_lists_the_27_tools_by_group_and_the_manual_has_each(member):
    groups = member.ok("GET", "/api/native-tool")
    assert [sum(tool["name"] in RELEASED for tool in group["tools"]) for group in groups[:8]] == [
        15,
        4,
        2,
        2,
        1,
        1,
        1,
        1,
    ]
    assert groups[4]["tools"] == [
        {"name": "get_weather", "description": TOOLS["get_weather"].description, "groupId": groups[4]["id"]}
    ]
    assert {name: " ".join(tool.parameters) for name, tool in TOOLS.items()}.items() >= RELEASED.items()
    assert [name for name in TOOLS if f"`{name}" not in manual.text("knowledge")] == []


def test_a_signature_gives_the_schema_and_checks_the_arguments(call, handbook):
    schema = TOOLS["search_site"].schema
    assert (schema["required"], schema["properties"]["rows"]["maximum"]) == (["site"], 30)
    assert len(call("search_site", site=handbook, rows="2", filters=None)["results"]) == 2
    assert "`$.rows`" in call.failure("search_site", site=handbook, rows=500)
    assert "missing required field `site`" in call.failure("search_site")


def test_list_sites(call, keys):
    assert {each["site"]: each["documents"] for each in call("list_sites")} == {keys[1]: 4, keys[2]: 1}


def test_no_tool_reaches_a_site_that_the_user_may_not_read(call, keys):
    samples = {"field": "team", "id": "pay", "ids": ["pay", "pay"], "terms": "pay"}
    with_site = [tool for tool in TOOLS.values() if "site" in tool.parameters]
    assert len(with_site) == 18
    for tool in with_site:
        arguments = {name: samples.get(name, "pay") for name in tool.schema["required"]} | {"site": keys[3]}
        said = call.failure(tool.name, **arguments)
        assert said == f"There is no site “{keys[3]}”. The sites are: {', '.join(sorted(keys[1:3]))}."


def test_get_site_fields(call, handbook):
    assert call("get_site_fields", site=handbook)[1:3] == [
        {"name": "days", "type": "number"},
        {"name": "effective", "type": "date"},
    ]


def test_get_valid_filter_values(call, handbook):
    listed = call("get_valid_filter_values", site=handbook, field="TEAM")
    assert list(listed["values"].items()) == [("People", 2), ("Café IT", 1), ("Finance", 1)]
    assert "Its fields are: country, days," in call.failure("get_valid_filter_values", site=handbook, field="colour")


def test_search_site(call, handbook):
    def search(**arguments):
        found = call("search_site", site=handbook, **arguments)
        return found["total"], ids(found["results"])

    assert search(query="paid days") == (1, ["leave"])
    assert search(query="submarine receipts") == (1, ["travel"])
    assert search(query="days", filters={"Country": "ireland", "team": "Finance"}) == (1, ["travel"])
    assert search(query="*", rows=3, page=2) == (4, ["leave"])
    assert sorted(search(query="days", rows=1, page=page)[1][0] for page in (1, 2, 3)) == ["leave", "sick", "travel"]
    assert search(query="submarine") == (0, [])
    assert "A range has" in call.failure("search_site", site=handbook, filters={"days": {"above": 1}})


def test_get_document_details(call, keys):
    assert call("get_document_details", site=keys[1], id="sick")["fields"]["days"] == 7
    first = call("get_document_details", site=keys[2], id="soup")
    rest = call("get_document_details", site=keys[2], id="soup", start=first["nextStart"])
    assert (first["text"] + rest["text"], "nextStart" in rest) == (MENU["soup"]["text"], False)
    assert "no record" in call.failure("get_document_details", site=keys[1], id="soup")


def test_get_search_suggestions(call, handbook):
    assert call("get_search_suggestions", site=handbook, term="Lap") == {
        "titles": ["Lost laptops"],
        "words": ["laptop"],
    }
    assert call("get_search_suggestions", site=handbook, term="my reciepts")["words"] == ["receipts"]


def test_find_similar_documents(call, handbook):
    assert sorted(ids(call("find_similar_documents", site=handbook, id="leave"))) == ["sick", "travel"]


def test_get_aggregated_stats(call, handbook):
    stats = call("get_aggregated_stats", site=handbook, field="days", query="days", filters={"team": "People"})
    assert stats == {
        "documents": 2,
        "field": "days",
        "values": {"25": 1, "7": 1},
        "least": 7,
        "most": 25,
        "sum": 32,
        "mean": 16,
    }


def test_get_document_highlights(call, handbook):
    (highlight,) = call("get_document_highlights", site=handbook, id="travel", terms=["hotel", "receipt"])
    assert highlight["text"].startswith("**Hotels** are reimbursed up to 140 euros a night. Keep your **receipts**,")
    assert call("get_document_highlights", site=handbook, id="sick", terms="hotel") == []


def test_compare_items(call, handbook):
    compared = call("compare_items", site=handbook, ids=["leave", "sick"], fields=["team", "days"])
    assert compared["fields"] == {"team": {"leave": "People", "sick": "People"}, "days": {"leave": 25, "sick": 7}}
    assert compared["differing"] == ["days"]


def test_search_recent_updates(call, handbook):
    assert ids(call("search_recent_updates", site=handbook, query="days", rows=2)) == ["travel", "sick"]


def test_get_facet_summary(call, handbook):
    summary = call("get_facet_summary", site=handbook, query="days")
    assert (summary["documents"], summary["facets"]["team"]) == (3, {"People": 2, "Finance": 1})


def test_search_by_date_range(call, handbook):
    found = call("search_by_date_range", site=handbook, field="effective", start="2030-06-15", end="2031-01-01")
    assert sorted(ids(found["results"])) == ["leave", "sick"]
    assert "not a date field" in call.failure("search_by_date_range", site=handbook, field="team")
    assert "YYYY-MM-DD" in call.failure("search_by_date_range", site=handbook, field="effective", end="May")


def test_lookup_facet_value(call, handbook):
    assert call("lookup_facet_value", site=handbook, term="cafe") == [
        {"field": "team", "value": "Café IT", "records": 1}
    ]
    assert [each["value"] for each in call("lookup_facet_value", site=handbook, term="Irland")] == ["Ireland"]
    assert call("lookup_facet_value", site=handbook, term="Board") == []


def test_discover_facet_values(call, handbook):
    found = call("discover_facet_values", site=handbook, text="What does finance say about ireland’s rules in Ukraine?")
    assert [(each["field"], each["value"]) for each in found] == [("country", "Ireland"), ("team", "Finance")]


def test_search_knowledge_base(call, keys):
    found = call("search_knowledge_base", query="How many days of holiday pay do I get?", max_results=30)
    assert (found[0]["id"], {each["site"] for each in found}) == ("leave", set(keys[1:3]))
    assert found[0]["link"].startswith(f"/collections/{keys[1]}/records/leave#passage-")
    assert ids(call("search_knowledge_base", query="On which days is there soup?", max_results=1)) == ["soup"]


def test_list_knowledge_base_files(call, keys):
    assert sorted(ids(call("list_knowledge_base_files")["files"])) == ["laptops", "leave", "sick", "soup", "travel"]
    assert call("list_knowledge_base_files", page=2) == {"total": 5, "page": 2, "files": []}


def test_get_file_content(call):
    assert [call("get_file_content", name=name)["id"] for name in ("annual LEAVE", "sick", "canteen")] == [
        *("leave", "sick", "soup")
    ]
    assert "Several files fit" in call.failure("get_file_content", name="ave")
    assert "no such file" in call.failure("get_file_content", name="Salaries")


def test_knowledge_base_stats(call, handbook):
    stats = call("knowledge_base_stats")
    assert (stats["records"], stats["sites"][handbook]["passages"]) == (5, 4)
    assert datetime.fromisoformat(stats["sites"][handbook]["updated"]) < datetime.now(UTC)


def test_a_model_may_write_null_for_nothing_and_a_number_as_text(admin, member, provider):
    settings = {"title": "Finder", "nativeTools": "search_site", "llmInstances": [{"id": admin.add_provider(provider)}]}
    agent = admin.ok("POST", "/api/ai-agent", settings)
    provider.will(calls("search_site", site=add_collection(admin), query="days", rows="2", filters=None))
    Conversation(member, member.ok("POST", "/api/conversations", {"agent": agent["id"]})).ask()
    assert len(json.loads(provider.results[0])["results"]) == 2
