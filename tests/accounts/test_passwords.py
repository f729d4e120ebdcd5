"""Password links, disabling, and the way into a second workspace."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from formside.accounts import tokens, users
from formside.accounts.users import Profile
from support.server import errors_of, unique
from support.sign_in import PASSWORD, browser, sign_in, with_password


@pytest.fixture
def admin(server):
    return server.client("admin", workspace=unique("Team"))


@pytest.fixture
def person(server, admin):
    """A member's browser, signed in."""
    return with_password(server, workspace=admin.user.workspace)


def find_link(response):
    return re.search(r"/invitation/fs_[\w-]+", response.text)[0]


def get_link(admin, person):
    return find_link(admin.post(f"/admin/people/{person.user.id}/invitation"))


def save_person(admin, person, **fields):
    profile = {"name": person.user.name, "username": person.user.username, "groups": "member"}
    return admin.post(f"/admin/people/{person.user.id}", data=profile | fields)


def test_only_the_latest_link_works_and_only_once(server, admin, person):
    with ThreadPoolExecutor(4) as pool:
        links = list(pool.map(lambda _: get_link(admin, person), range(4)))
        (working,) = [link for link in links if browser(server).get(link).is_success]
        uses = pool.map(lambda _: browser(server).post(working, data={"password": PASSWORD}).status_code, range(3))
        assert sorted(uses) == [303, 404, 404]


def test_enabling_a_person_revives_no_session_or_link(server, admin, person):
    link = get_link(admin, person)
    save_person(admin, person)
    assert admin.post(f"/admin/people/{person.user.id}/invitation").json()["code"] == "disabled"
    save_person(admin, person, enabled="true")
    assert (person.get("/account").status_code, browser(server).get(link).status_code) == (401, 404)

    person.cookies = sign_in(server, person.user).cookies
    assert person.get("/account").status_code == 200
    with server.db.writing() as connection:  # as 1.0.0 disabled someone
        connection.execute(update(users.users).filter_by(id=person.user.id).values(enabled=False))
    save_person(admin, person, enabled="true")
    assert person.get("/account").status_code == 401


def test_a_page_left_open_does_not_undo_a_disabling(server, admin, person):
    etag = re.search(r'name="etag" value="&#34;(\w+)', admin.get(f"/admin/people/{person.user.id}").text)[1]
    assert save_person(admin, person, etag=f'"{etag}"').status_code == 303
    assert save_person(admin, person, etag=f'"{etag}"', enabled="true").status_code == 412
    assert sign_in(server, person.user).status_code == 401


@pytest.mark.parametrize("by_link", [False, True])
def test_a_new_password_revokes_api_tokens_if_asked(server, admin, person, by_link):
    with server.db.writing() as connection:
        program = server.anonymous(tokens.issue(connection, "api", person.user.id))
    for choice, status in (("", 200), ("true", 401)):
        page, action = [get_link(admin, person)] * 2 if by_link else ["/account", "/account/password"]
        assert 'name="revokeTokens"' in person.get(page).text
        person.post(action, data={"current": PASSWORD, "password": PASSWORD, "revokeTokens": choice})
        assert (person.get("/account").status_code, program.get("/account").status_code) == (200, status)


def test_a_reset_lifts_the_lock_out(server, admin, person):
    assert [sign_in(server, person.user, "wrong").status_code for _ in range(6)][-1] == 429
    browser(server).post(get_link(admin, person), data={"password": "another password"})
    assert sign_in(server, person.user, "another password").status_code == 303


def test_a_workspace_is_typed_in_any_case_and_remembered(server, person):
    user, client = person.user, browser(server)
    assert "no such workspace" in errors_of(sign_in(server, user, workspace="nowhere"))["workspace"]
    assert "workspace" in sign_in(server, user, workspace="default").json()["detail"]
    assert f'value="{user.workspace}"' in client.get("/sign-in", params={"workspace": user.workspace}).text

    entered = {"workspace": f" {user.workspace.upper()} ", "username": user.username, "password": PASSWORD}
    assert client.post("/sign-in", data=entered).status_code == 303
    client.post("/sign-out")
    assert f'value="{user.workspace}"' in client.get("/sign-in").text


def test_an_operator_replaces_a_lost_invitation_but_takes_over_no_workspace(server, admin):
    operator, key = server.client("admin"), unique("team")
    offer, replace = f'name="workspace" value="{key}"', "/admin/workspaces/invitation"
    lost = find_link(operator.post("/admin/workspaces", data={"key": key, "title": "T", "name": "N", "username": "n"}))
    assert offer in operator.get("/admin/workspaces").text
    assert admin.post(replace, data={"workspace": key}).status_code == 403

    link, tenant = find_link(operator.post(replace, data={"workspace": key})), browser(server)
    assert [tenant.post(each, data={"password": PASSWORD}).status_code for each in (lost, link)] == [404, 303]
    assert "person.invited" in {each["action"] for each in tenant.ok("GET", "/api/audit?kind=config")["items"]}
    assert offer not in operator.get("/admin/workspaces").text
    assert operator.post(replace, data={"workspace": key}).status_code == 409


def test_people_and_forms_are_listed_fifty_at_a_time(server, admin):
    workspace = admin.user.workspace
    with server.db.writing() as connection:
        for number in range(55):
            users.add(connection, workspace, Profile(f"Élan {number:02}", f"user{number:02}"))
    for number in range(55):
        admin.publish({"kind": "text", "name": "note"}, title=f"Élan {number:02}")

    member = server.client("member", workspace=workspace)
    for client, path in ((admin, "/admin/people"), (admin, "/"), (member, "/")):
        first, second, beyond = (client.get(path, params={"q": "élan", "page": page}).text for page in (1, 2, 9))
        assert re.findall(r">Élan (\d+)<", first + second) == [f"{number:02}" for number in range(55)]
        assert ('rel="next"' in first, 'rel="next"' in second, "Page 2 of 2" in beyond) == (True, False, True)
        assert "Page 1 of 2" in client.get(path).text
        assert "Nothing matches" in client.get(path, params={"q": "okapi"}).text
