import pytest
from sqlalchemy import Text, cast, select

import formside.app  # noqa: F401  (which defines all the tables)
from formside.accounts import people_admin
from formside.accounts.oidc import issuers
from formside.accounts.oidc.issuers import Issuer, StoredIssuer
from formside.accounts.oidc.protocol import Discovery
from formside.db import metadata
from support.office import NOTE, Office, submit
from support.server import unique

DISCOVERY = Discovery(*(f"https://id.invalid/{end}" for end in ("", "authorize", "token", "keys")))


@pytest.fixture
def office(server):
    return Office(server)


def list_tables_with(server, text):
    with server.db.reading() as connection:
        return {
            table.name
            for table in metadata.tables.values()
            for column in table.c
            if isinstance(getattr(column.type, "impl", column.type), Text)
            and connection.scalar(select(1).where(cast(column, Text).contains(text)).limit(1))
        }


def test_a_deleted_groups_key_is_left_nowhere_and_nothing_falls_open(server, office):
    admin, key = office.admin, unique("desk")
    office.add_group(key)
    form, granted, tools = (
        admin.publish(NOTE),
        {"title": "A thing", "readers": [key, "claims"]},
        {"grants": {"*": [key]}},
    )
    office.set_policy(form, editors=[key, "claims"], readers=[key])
    admin.ok("PUT", "/api/cases/one", granted)
    admin.ok("PUT", "/api/collections/one", granted)
    admin.ok("PUT", "/api/mcp-servers/one", {"type": "http", "url": "https://tools.invalid/mcp"} | tools)
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Helper"} | tools)["id"]
    admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": "guest"}, "groups": [key]})
    issuer = Issuer("Staff", "https://id.invalid", "formside", groups={key: ("desk",), "member": ("*",)})
    with server.db.writing() as connection:
        issuers.save(connection, admin.user, StoredIssuer(issuer, DISCOVERY, None, allow_private=False))
    office.hire(key)
    assert len(list_tables_with(server, key)) > 10

    for _twice in range(2):
        assert admin.post(f"/admin/groups/{key}/delete").status_code == 303
    assert {name for name in list_tables_with(server, key) if not name.startswith("audit_")} == set()
    policy = admin.ok("GET", f"/api/forms/{form}/policy")
    assert (policy["editors"], policy["readers"]) == (["claims"], [])
    assert (
        admin.ok("GET", f"/api/ai-agent/{agent}")["grants"]
        == admin.ok("GET", "/api/mcp-servers/one")["grants"]
        == {"*": []}
    )
    assert office.handler.get("/api/cases/one").status_code == 200
    assert admin.post(f"/admin/groups/{key}", data={"title": "From a page left open"}).status_code == 404

    office.add_group(key)
    submit(office.member, form)
    newcomer = office.hire("designer", key)
    paths = ("/api/cases/one", "/api/collections/one", f"/api/forms/{form}", f"/api/forms/{form}/submissions")
    assert [newcomer.get(path).status_code for path in paths] == [404, 404, 403, 403]
    (entry,) = admin.ok("GET", "/api/audit", params={"kind": "config", "q": "grants revoked"})["items"]
    assert entry["text"].startswith("policies: 1, cases: 1")


def test_a_new_group_loses_what_an_earlier_one_left_but_keeps_what_was_granted_ahead_of_it(server, office):
    office.admin.ok("PUT", "/api/cases/one", {"title": "A case", "readers": ["claims", "Claims", "planned"]})
    assert office.admin.post("/admin/new-group", data={"key": "claims", "title": "Twice"}).status_code == 422
    with server.db.writing() as connection:
        people_admin.remove_group(connection, office.admin.user, "claims")  # as 1.0.0 did
    for key in ("claims", "Claims", "planned"):
        office.add_group(key)
    assert office.admin.ok("GET", "/api/cases/one")["readers"] == ["Claims", "planned"]
