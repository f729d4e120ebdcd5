"""Every route that the application has, called by every kind of caller on someone else's things."""

import re
from typing import NamedTuple

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from formside.app import create_app
from formside.ops.installation import Installation
from formside.settings import Settings
from support.server import unique
from support.world import INTERNAL, KEY, PRIVATE, World

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

# What follows is written out, and not read from the application, so that a wrong `needs` is noticed.
MEMBER = {"any user", "membership", "chat.use", "chat.read", "forms.submit"}
DESIGNER = MEMBER | {"forms.design", "submissions.read"}
HOLDS = {
    "embedded": MEMBER - {"membership"},
    "member": MEMBER,
    "designer": DESIGNER,
    "auditor": MEMBER | {"audit.read"},
    "admin": DESIGNER | {"audit.read", "ai.manage", "content.manage", "people.manage", "embed.issue", "data.erase"},
}
PUBLIC = (
    r"/(healthz|metrics|api/openapi.json|api/visitor-tokens|responsible-ai|sign-out|sign-in.*)"
    r"|/(f|r|resume|brand|setup|invitation|static|widget)/.*"
)
FOR_STAFF = (
    r"(/api)?/(admin|audit|design|embed-tokens|disclosures|erasures|form-imports|globals|mcp-servers|processes)\b.*"
    r"|(/api)?/(providers|webhooks|option-lists|new-option-list)\b.*|/submissions.*"
)
FOR_OPERATORS = {"/metrics", "/admin/workspaces", "/admin/workspaces/invitation"}
OF_A_FORM = r"/(api/forms|design|submissions)/\{key\}.*"
PERSONAL = r".*\{(conversation_id|document_id)\}.*"
NOT_IN_THE_WORLD = ("{file_id}", "/avatar")

# Enough for a request to get past validation, by the last part of its path.
BODIES = {
    "messages": {"text": "Hello"},
    "feedback": {"rating": "up"},
    "tools": {"selection": "all"},
    "{call_id}": {"decision": "once"},
    "proposals": {"decision": "accepted", "positions": [0]},
    "chat": {"messages": [{"role": "user", "content": "Hello"}]},
    "submissions": {"values": {}},
    "{key}": {"title": "Changed"},
    "{agent_id}": {"title": "Changed"},
    "{record_id}": {"title": "Changed", "text": "Changed"},
}
FIELDS = dict.fromkeys(("title", "name", "username", "label", "text"), "Changed")


class Route(NamedTuple):
    method: str
    path: str
    needs: str | tuple[str, ...]  # any one of several

    def admits(self, held):
        return not held.isdisjoint(self.needs if isinstance(self.needs, tuple) else [self.needs])

    def call(self, client, world):
        """Gives the status and the text."""
        path = re.sub(r"\{(\w+)\}", lambda name: str(world.parameters.get(name[1], "none")), self.path)
        if self.method == "SOCKET":
            return handshake(client, path)
        body = {"json": BODIES.get(self.path.rpartition("/")[2], {})} if path.startswith("/api/") else {"data": FIELDS}
        with client.stream(self.method, path, **body if self.method in ("POST", "PUT", "PATCH") else {}) as response:
            is_endless = response.is_success and path.endswith("/events")
            return response.status_code, "" if is_endless else response.read().decode(errors="replace")


def handshake(client, path):
    address = str(client.base_url).replace("http", "ws") + path
    token = [("Authorization", each) for each in client.headers.get_list("Authorization")]
    try:
        with connect(address, subprotocols=["formside"], additional_headers=token, proxy=None):
            return 200, ""
    except InvalidStatus as refusal:
        return refusal.response.status_code, ""


def get_needs(route, handler):
    """A submission's own routes admit its submitter and its reviewers. Here they are called on someone else's."""
    if route.path == "/submissions/{key:str}/{submission_id:str}" and handler.opt["needs"] == "membership":
        return "submissions.read"
    is_of_submission = route.path.startswith("/api/forms/{key:str}/submissions/{submission_id:str}")
    return "submissions.read" if is_of_submission and handler.opt["needs"] == "any user" else handler.opt["needs"]


@pytest.fixture(scope="module")
def routes():
    """Those that read come first, and those that take something away last."""
    found = [
        Route(method, re.sub(r":\w+\}", "}", route.path), get_needs(route, handler))
        for route in create_app(Installation(Settings.from_environment({}), None, None)).routes
        for handler in getattr(route, "route_handlers", None) or [route.route_handler]
        for method in getattr(handler, "http_methods", {"SOCKET"}) - {"OPTIONS"}
    ]
    return sorted(
        found, key=lambda each: (each.method != "GET", bool(re.search("(?i)delete|withdraw", str(each))), each)
    )


@pytest.fixture
def world(server, provider):
    return World(server, provider)


def readings(routes, world):
    """All that the API says of the world's things."""
    return {
        route: route.call(world.owner if re.match(PERSONAL, route.path) else world.admin, world)
        for route in routes
        if route.method == "GET" and re.match(r"/api/.*\{", route.path) and not route.path.endswith(NOT_IN_THE_WORLD)
    }


def answers(routes, client, world):
    """Whoever asks, nothing fails, and nothing personal is found."""
    given = {route: route.call(client, world) for route in routes}
    assert [route for route, (status, _text) in given.items() if status >= 500] == []
    personal = {route: given[route][0] for route in routes if re.match(PERSONAL, route.path)}
    assert {route: status for route, status in personal.items() if status not in (401, 403, 404)} == {}
    return given


def showing(given, word):
    return {route.path for route, (_status, text) in given.items() if word in text}


def test_the_paths_lead_to_real_things(server, routes, world):
    found = readings(routes, world)
    assert {route: answer for route, answer in found.items() if answer[0] != 200} == {}
    assert "/api/conversations/{conversation_id}" in showing(found, PRIVATE)
    assert "/api/providers/{key}" in showing(found, INTERNAL)
    assert [each for each in routes if re.fullmatch(FOR_STAFF, each.path) and each.admits(MEMBER)] == []


def test_no_one_gets_only_what_is_public(server, routes, world):
    before, given = readings(routes, world), answers(routes, server.anonymous(), world)
    assert [each for each in routes if given[each][0] != 401 and not re.fullmatch(PUBLIC, each.path)] == []
    assert showing(given, INTERNAL) | showing(given, PRIVATE) == set()
    assert readings(routes, world) == before


def test_another_workspace_finds_nothing_and_changes_nothing(server, routes, world):
    before, given = readings(routes, world), answers(routes, server.client("admin", workspace=unique("other")), world)
    of_things = [each for each in routes if "{" in each.path and not re.fullmatch(PUBLIC, each.path)]
    reads = [each for each in of_things if each.method == "GET" or re.search(r"\{(agent|user)_id\}", each.path)]
    assert {each: given[each][0] for each in reads if given[each][0] not in (404, 422)} == {}
    assert showing(given, INTERNAL) | showing(given, PRIVATE) == set()
    assert readings(routes, world) == before


@pytest.mark.parametrize("role", HOLDS)
def test_each_role_is_refused_exactly_what_it_lacks(server, routes, world, role):
    if role == "embedded":  # the host site's groups carry no permission
        claims = {"form": KEY, "user": {"id": world.owner.user.id, "name": "Guest"}, "groups": ["admin"]}
        client = server.anonymous(world.admin.ok("POST", "/api/embed-tokens", claims)["token"])
    else:
        client = server.client(role, workspace=world.workspace)
    given = answers(routes, client, world)

    lacking = {each for each in routes if not each.admits({"anyone", *HOLDS[role]}) or each.path in FOR_OPERATORS}
    lacking |= {each for each in routes if "{user_id}" in each.path and "people.manage" not in HOLDS[role]}
    assert {each: given[each] for each in routes if (given[each][0] == 403) != (each in lacking)} == {}
    may_read = "submissions.read" in HOLDS[role]
    assert [path for path in showing(given, PRIVATE) if not (may_read and "submissions" in path)] == []


def test_a_designer_outside_a_forms_groups_is_refused_on_every_route_of_its_design_and_submissions(
    server, routes, world
):
    world.admin.ok("PUT", f"/api/forms/{KEY}/policy", {"editors": ["admin"], "readers": ["admin"]})
    of_forms = [each for each in routes if re.fullmatch(OF_A_FORM, each.path) and not each.admits({"anyone", *MEMBER})]
    for_designers = {each for each in routes if "{key}" in each.path and each.admits(DESIGNER - MEMBER)}
    assert {
        each.path for each in for_designers - set(of_forms) if not re.search("globals|option-lists", each.path)
    } == set()

    before, outsider = readings(routes, world), server.client("designer", workspace=world.workspace)
    given = answers(
        [each for each in routes if each.method == "GET" or each in of_forms or re.match(PERSONAL, each.path)],
        outsider,
        world,
    )
    assert {each: given[each] for each in of_forms if given[each][0] != 403} == {}
    assert showing(given, PRIVATE) == set()
    assert readings(routes, world) == before


def test_an_administrator_outside_the_readers_gets_nothing_of_a_submission(routes, world):
    world.admin.ok("PUT", f"/api/forms/{KEY}/policy", {"readers": []})
    given = answers([each for each in routes if each.method == "GET"], world.admin, world)
    assert showing(given, PRIVATE) == set()


def test_each_route_that_shows_a_submission_records_that(routes, world):
    def count_readings():
        return len(world.admin.ok("GET", "/api/audit", params={"kind": "access", "form": KEY})["items"])

    for route in routes:
        if route.method == "GET" and route.needs == "submissions.read":
            before = count_readings()
            assert (route.call(world.admin, world)[0], count_readings()) == (200, before + 1), route
