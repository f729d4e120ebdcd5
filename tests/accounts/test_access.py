"""Getting in, and being kept out."""

import re
from datetime import timedelta
from functools import cache

import pytest

from formside.accounts import tokens
from formside.accounts.permissions import Permission
from formside.app import create_app
from formside.db import now
from formside.forms.access import POLICY_PERMISSIONS
from formside.ops.installation import Installation
from formside.settings import Settings
from formside.web import auth
from formside.web.api.brand import MANAGE_OR_DESIGN
from support.server import errors_of, unique
from support.sign_in import PASSWORD, browser, sign_in, with_password

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@cache
def routes():
    return [
        (method, re.sub(r"\{.*?\}", "1", route.path), handler.opt.get("needs"))
        for route in create_app(Installation(Settings.from_environment({}), None, None)).routes
        for handler in getattr(route, "route_handlers", ())  # a socket has tests of its own
        for method in handler.http_methods - {"OPTIONS"}
    ]


@on_one_database
def test_every_route_names_what_it_needs_and_refuses_those_without_it(server):
    nobody, groupless = server.anonymous("fs_wrong"), server.client("member")
    server.client("admin").post(
        f"/admin/people/{groupless.user.id}", data={"name": "N", "username": unique("n"), "enabled": "true"}
    )
    one_of = POLICY_PERMISSIONS, MANAGE_OR_DESIGN
    for method, path, needs in routes():
        assert needs in (*Permission, *one_of, auth.ANYONE, auth.ANY_USER, auth.MEMBERSHIP), path
        if needs != auth.ANYONE:
            assert nobody.request(method, path).status_code == 401, path
        if isinstance(needs, Permission | tuple):
            assert groupless.request(method, path).status_code == 403, path


def test_no_route_fails_on_an_empty_request(admin):
    assert [path for method, path, _needs in routes() if admin.request(method, path).status_code >= 500] == []


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_the_first_start_prints_a_link_that_works_once(own_server, provider):
    link = re.search(r"/setup/\S+", own_server.start().output)[0]
    client = browser(own_server)
    first_page = client.get("/", headers={"Accept": "text/html"}, follow_redirects=True).text
    assert ("Open the set-up link" in first_page, link in first_page) == (True, False)
    form = {
        "name": "Ada",
        "username": "ada",
        "password": PASSWORD,
        "vendor": "other",
        "type": "openai",
        "enabled": "true",
    }
    assert "password" in errors_of(client.post(link, data=form | {"password": "short"}))
    assert "url" in errors_of(client.post(link, data=form))
    assert client.post(link, data=form | {"url": provider.url}).status_code == 303
    assert client.ok("GET", "/api/providers/other")["url"] == provider.url
    assert browser(own_server).post(link, data=form | {"username": "eve"}).status_code == 404
    assert "set-up-hint" not in client.get("/sign-in").text
    assert 'href="/sign-in"' in client.get(link, headers={"Accept": "text/html"}).text
    assert client.ok("GET", "/api/audit?kind=config")["items"][-1]["action"] == "person.added"


def test_signing_in_and_out(server):
    user = with_password(server, workspace=unique("team")).user
    response = sign_in(server, user, next="/account")
    assert (response.headers["Location"], "httponly" in response.headers["Set-Cookie"].lower()) == ("/account", True)
    client = browser(server)
    client.headers["Cookie"] = response.headers["Set-Cookie"].split(";")[0]
    assert client.get("/account").status_code == 200
    client.post("/sign-out")
    assert client.get("/account", headers={"Accept": "text/html"}).headers["Location"] == "/sign-in?next=%2Faccount"


@on_one_database
def test_signing_in_never_leads_to_another_site(server):
    user = with_password(server).user
    for target in ("//example.com", "/\\example.com", "https://example.com", "/\t/example.com"):
        assert sign_in(server, user, next=target).headers["Location"] == "/"


def test_sign_in_is_throttled(server):
    user = with_password(server).user
    assert [sign_in(server, user, "wrong").status_code for _ in range(5)] == [401] * 5
    refused = sign_in(server, user)
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)


def test_a_new_password_ends_the_other_sessions(server):
    client = with_password(server)
    old = browser(server)
    old.cookies = sign_in(server, client.user).cookies
    assert (
        client.post("/account/password", data={"current": "wrong", "password": "another password"}).status_code == 401
    )
    client.post("/account/password", data={"current": PASSWORD, "password": "another password"})
    assert (client.get("/account").status_code, old.get("/account").status_code) == (200, 401)


@on_one_database
def test_a_cookie_is_not_enough_from_another_site(server):
    client = with_password(server, "designer")
    del client.headers["Origin"]
    for headers in ({}, {"Origin": "https://example.com"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.put("/api/forms/forged", json={"title": "T"}, headers=headers).json()["code"] == "cross_site"
    assert server.anonymous().post("/sign-in", headers={"Origin": "https://example.com"}).json()["code"] == "cross_site"


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(server, member, admin):
    path = f"/people/{member.user.id}/tokens"
    page = member.post(path, data={"label": "Script"}).text
    secret = re.search(r'value="(fs_[^"]+)"', page)[1]
    with server.db.reading() as connection:
        assert secret not in str(connection.execute(tokens.tokens.select()).all())
    assert secret not in server.anonymous(secret).get("/account").text
    member.post(path, data={"revoke": re.findall(r'name="revoke" value="(\w+)"', page)[-1]})
    assert server.anonymous(secret).get("/account").status_code == 401
    assert member.post(f"/people/{admin.user.id}/tokens", data={"label": "Mine"}).status_code == 403


@pytest.mark.parametrize(("purpose", "days"), [("session", 14), ("invitation", 7), ("visitor", 30)])
def test_a_secret_expires(server, member, monkeypatch, purpose, days):
    with server.db.writing() as connection:
        secret = tokens.issue(connection, purpose, member.user.id)
        for age, is_valid in ((days - 1, True), (days, False)):
            monkeypatch.setattr(tokens, "now", lambda age=age: now() + timedelta(age))
            assert tokens.is_valid(connection, secret, purpose) == is_valid


def test_a_groups_permissions_apply_at_once(server):
    admin, member = (
        server.client(role, workspace=workspace) for workspace in [unique("team")] for role in ("admin", "member")
    )
    for outsiders in ("visitors", "embedded"):
        assert admin.post("/admin/new-group", data={"key": outsiders, "title": "Front desk"}).status_code == 422
    admin.post("/admin/new-group", data={"key": "readers", "title": "Readers", "permissions": ["audit.read"]})
    profile = {"name": "M", "username": "m", "groups": ["readers"], "enabled": "true"}
    admin.post(f"/admin/people/{member.user.id}", data=profile)
    assert member.get("/api/audit").status_code == 200
    admin.post("/admin/groups/readers/delete")
    assert member.get("/api/audit").status_code == 403
    admin.post(f"/admin/people/{member.user.id}", data=profile | {"groups": [], "enabled": ""})
    assert member.get("/api/audit").status_code == 401


def test_a_workspace_cannot_lock_itself_out_or_manage_others(server, admin):
    tenant = server.client("admin", workspace=unique("team"))
    own = f"/admin/people/{tenant.user.id}"
    assert (
        tenant.post(f"{own}/delete").status_code
        == tenant.post(own, data={"name": "N", "username": "n"}).status_code
        == 409
    )
    assert "permissions" in errors_of(tenant.post("/admin/groups/admin", data={"title": "Admins"}))
    assert tenant.post("/admin/groups/member/delete").status_code == 409
    assert tenant.get("/admin/workspaces").status_code == 403
    assert tenant.post(f"/admin/people/{admin.user.id}/invitation").status_code == 404
