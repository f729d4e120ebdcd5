"""Users of other sites: their tokens, their origins, and their limits."""

import pytest
from PIL import Image

from formside.accounts import users
from support import eventually
from support.server import errors_of, unique

PORTAL = "https://portal.example.com"
CHAT = {"kind": "chat", "name": "copilot"}


@pytest.fixture
def embed(server, admin):
    def embed(form, user_id=None, **claims):
        body = {"form": form, "user": {"id": user_id or unique("customer"), "name": "Ada"}, **claims}
        return server.anonymous(admin.ok("POST", "/api/embed-tokens", body)["token"])

    return embed


def open_chat(client, form, **headers):
    return client.post("/api/conversations", json={"form": form, "control": "copilot"}, headers=headers)


def test_an_embed_token_chats_and_submits_on_its_one_form_and_does_nothing_else(embed, admin, chat_form):
    form, other = chat_form({"kind": "text", "name": "note"}), chat_form()
    guest = embed(form, groups=["admin"])
    assert guest.converse(form).ask()[-1]["state"] == "complete"
    assert guest.post(f"/api/forms/{form}/submissions", json={}).status_code == 201
    assert (
        open_chat(guest, other).status_code == guest.post(f"/api/forms/{other}/submissions", json={}).status_code == 404
    )
    for path in ("/api/providers", "/api/cases", f"/api/forms/{form}/submissions", "/account"):
        assert guest.get(path).status_code == 403
    assert guest.post("/api/embed-tokens", json={"form": form, "user": {"id": "1"}}).status_code == 403


def test_a_host_sites_user_is_the_same_with_a_new_token_and_is_never_a_member(server, embed, member, chat_form):
    form = chat_form()
    theirs, members = embed(form, member.user.id).converse(form), member.converse(form)
    again = embed(form, member.user.id)
    assert (again.get(theirs.path).status_code, again.get(members.path).status_code) == (200, 404)
    assert embed(form).get(theirs.path).status_code == 404
    with server.db.reading() as connection:
        assert users.find_embedded(connection, "default", member.user.id).groups == {"embedded"}
        assert users.find_embedded(connection, "other", member.user.id) is None


def test_a_token_expires(embed, chat_form):
    guest = embed(chat_form(), expiresIn=1)
    assert eventually(lambda: guest.get("/api/preferences").status_code == 401)


def test_a_token_gives_its_cases_and_documents_and_those_of_its_groups(embed, admin, chat_form, provider):
    form = chat_form({"kind": "text", "name": "ref"}, case={"by": "ref", "value": {"expr": "controls.ref"}})
    named, shared, hidden = (unique("C") for _ in range(3))
    for ref, readers in {named: [], shared: ["gold"], hidden: ["member"]}.items():
        admin.ok("PUT", f"/api/cases/{ref}", {"title": "A case", "readers": readers})
    given, kept = (admin.upload(Image.new("RGB", (20, 20))) for _ in range(2))
    guest = embed(form, cases=[named], groups=["gold"], documents=[given])
    asked = [guest.converse(form).post(values={"controls": {"ref": ref}}) for ref in (named, shared, hidden)]
    assert [response.status_code for response in asked] == [202, 202, 404]
    assert [guest.get(f"/api/documents/{each}").status_code for each in (given, kept)] == [200, 404]


def test_a_token_names_only_what_the_form_has_and_its_issuer_may_use(admin, member, chat_form):
    foreign = member.upload(Image.new("RGB", (20, 20)))
    body = {"form": chat_form(variables=[{"name": "n", "type": "number"}, {"name": "s"}]), "user": {"id": "7"}}
    unfit = {"variables": {"n": "many", "x": 1}, "cases": ["none"], "documents": [foreign]}
    errors = errors_of(admin.post("/api/embed-tokens", json=body | unfit))
    assert set(errors) == {"variables.n", "variables.x", "cases[0]", "documents[0]"}
    assert "variables.s" in errors_of(admin.post("/api/embed-tokens", json=body | {"variables": {"s": foreign}}))
    assert admin.post("/api/embed-tokens", json=body | {"form": "none"}).status_code == 404


def test_only_the_published_origins_and_our_own_may_use_a_form(server, embed, admin, member):
    form = admin.publish(CHAT, access="public", allowedOrigins=["https://Portal.example.com:443/"])
    guest, visit = embed(form), {"form": form}
    path = guest.converse(form).path
    for origin, is_allowed in {PORTAL: True, server.url: True, f"{PORTAL}.evil.test": False, "null": False}.items():
        replies = [
            open_chat(guest, form, Origin=origin),
            open_chat(member, form, Origin=origin),
            guest.get(path, headers={"Origin": origin}),
            server.anonymous().post("/api/visitor-tokens", json=visit, headers={"Origin": origin}),
        ]
        assert [reply.json().get("code") for reply in replies] == [None if is_allowed else "origin_refused"] * 4
    assert open_chat(member, admin.publish(CHAT), Origin=PORTAL).json()["code"] == "origin_refused"
    assert admin.get("/api/providers", headers={"Origin": PORTAL}).status_code == 403

    admin.ok("PUT", f"/api/forms/{form}", {"title": "Closed", "controls": [CHAT]})
    assert guest.get(path, headers={"Origin": PORTAL}).status_code == 200
    admin.ok("POST", f"/api/forms/{form}/publish")
    assert guest.get(path, headers={"Origin": PORTAL}).status_code == 403


@pytest.mark.parametrize("origin", ["*", "example.com", "https://*.example.com", f"{PORTAL}/page"])
def test_an_origin_is_one_whole_site(admin, origin):
    refused = admin.put(f"/api/forms/{unique('form')}", json={"title": "T", "allowedOrigins": [origin]})
    assert "no path and no wildcard" in errors_of(refused)["allowedOrigins[0]"]


def test_no_other_site_is_offered_cookies(server):
    headers = {"Origin": PORTAL, "Access-Control-Request-Method": "POST"}
    preflight = server.anonymous().options("/api/conversations", headers=headers)
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Credentials" not in preflight.headers
    assert "Access-Control-Allow-Origin" not in server.anonymous().get("/sign-in", headers=headers).headers
