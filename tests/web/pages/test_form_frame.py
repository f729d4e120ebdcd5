"""What the server allows a form's frame on another site."""

import html
import json
import re

import pytest

from formside.accounts import tokens

SITE = "https://shop.example.com"
CITY = {"kind": "text", "name": "city"}
FROM_FRAME = {"Formside-Embedded-In": SITE}


@pytest.fixture
def form(admin):
    items = {"kind": "repeat", "name": "items", "controls": [{"kind": "text", "name": "item"}]}
    return admin.publish(CITY, {"kind": "text", "name": "street"}, items, access="public", allowedOrigins=[SITE])


@pytest.fixture
def customer(server, admin, form):
    return server.anonymous(admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": form}})["token"])


def read_ancestors(response):
    return response.headers["Content-Security-Policy"].partition("frame-ancestors ")[2]


def test_only_the_empty_page_can_be_framed_and_only_by_an_allowed_site(server, admin, form):
    anyone, address = server.anonymous(), f"/f/default/{form}"
    allowed = anyone.get(address, params={"embedded-in": SITE})
    assert (read_ancestors(allowed), "Set-Cookie" in allowed.headers, "city" in allowed.text) == (SITE, False, False)
    for sites in ("https://other.example.com", [SITE, "https://other.example.com"], "*", f"{SITE}; script-src *", ""):
        refused = anyone.get(address, params={"embedded-in": sites})
        assert (refused.status_code, read_ancestors(refused)) == (403, "'self'")
    assert read_ancestors(anyone.get(address)) == "'self'"
    for path in ("/", f"/design/{form}", f"/design/{form}/preview", f"/submissions/{form}"):
        assert read_ancestors(admin.get(path, params={"embedded-in": SITE})) == "'self'"


def test_a_frame_needs_a_token_for_its_form_and_its_site(server, admin, form, customer):
    address, other = f"/f/default/{form}", admin.publish(CITY, access="public", allowedOrigins=[SITE])
    opened = customer.get(address, headers=FROM_FRAME)
    assert (opened.status_code, "Set-Cookie" in opened.headers) == (200, False)
    assert customer.get(f"/f/default/{other}", headers=FROM_FRAME).status_code == 404
    assert (
        customer.get(address, headers={"Formside-Embedded-In": "https://a.example"}).json()["code"] == "origin_refused"
    )

    with server.db.writing() as connection:
        cookie = {"Cookie": f"formside_session={tokens.issue(connection, 'session', admin.user.id)}"}
    for path in (address, "/api/chat-user", "/"):
        assert server.anonymous().get(path, headers=cookie).status_code == 200
        assert server.anonymous().get(path, headers=cookie | {"Formside-Embedded-In": "self"}).status_code == 401


def test_the_sites_values_never_replace_what_the_user_typed(form, customer):
    address = f"/f/default/{form}"
    filling = re.search(r'name="filling" value="(\w+)"', customer.get(address, headers=FROM_FRAME).text)[1]

    def post(**fields):
        page = customer.post(address, headers=FROM_FRAME, data={"filling": filling, **fields}).text
        return [html.unescape(each) for each in re.findall(r'name="typed\.[^>]*?value="(.*?)"', page)]

    def give(**controls):
        return post(do="site-values", values=json.dumps({"controls": controls, "variables": {"unknown": 1}}))

    assert give(city="York", street="High St", items=[{"item": "Tea"}], unknown=1) == ["York", "High St", "Tea"]
    post(**{"typed.city": ""})
    assert give(city="Leeds", street="Low St", items=[{"item": "Tea"}]) == ["", "Low St", "Tea"]
    malformed = {"filling": filling, "do": "site-values", "values": '{"controls": 1}'}
    assert customer.post(address, headers=FROM_FRAME, data=malformed).status_code == 422
