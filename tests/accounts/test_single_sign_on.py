"""Signing in by OpenID Connect, against a real provider."""

import json
import time
from base64 import urlsafe_b64encode
from datetime import timedelta
from hashlib import sha256

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from formside.accounts import tokens, users
from formside.accounts.oidc import protocol
from formside.accounts.oidc.issuers import Issuer
from formside.accounts.oidc.protocol import Challenge, Discovery, OidcClient, OidcError
from formside.db import now
from support.server import errors_of, unique

OURS = {"Sec-Fetch-Site": "same-origin"}
GROUPS = {"groups.member": "staff\r\ncn=Staff,dc=example", "groups.designer": "design", "groups.auditor": ""}


@pytest.fixture
def configured(server, admin, identity_provider):
    fields = identity_provider.register(server) | GROUPS
    assert admin.post("/admin/sign-in", data=fields).status_code == 303
    yield fields
    admin.post("/admin/sign-in/delete")


@pytest.fixture
def consent(server, identity_provider, configured):
    """Goes as far as the provider's answer. Gives the browser, and the address that it is sent back to."""

    def consent(subject, browser=None, begin="/sign-in/oidc", action="", **fields):
        browser = browser or server.anonymous()
        there = browser.post(begin, data=fields, headers=OURS).headers["Location"]
        return browser, identity_provider.http.post(there, data={"sub": subject, "action": action}).headers["Location"]

    return consent


@pytest.fixture
def sign_in(server, consent):
    def sign_in(subject, **options):
        browser, back = consent(subject, **options)
        browser.answer = browser.get(back)
        with server.db.reading() as connection:
            browser.user = tokens.authenticate(connection, browser.cookies.get("formside_session", ""), "session")
        return browser

    return sign_in


def browser_of(server, client):
    browser = server.anonymous()
    with server.db.writing() as connection:
        browser.cookies.set("formside_session", tokens.issue(connection, "session", client.user.id), "127.0.0.1")
    return browser


def test_a_member_gets_the_claimed_address_unless_it_is_unverified(identity_provider, sign_in):
    ada = identity_provider.person(preferred_username=unique("ada"), groups=["design"], email="Ada@Example.com")
    assert sign_in(ada).user.email == "Ada@example.com"
    identity_provider.person(ada, groups=["design"], email="other@example.com", email_verified=False)
    assert sign_in(ada).user.email == "Ada@example.com"


def test_the_first_sign_in_adds_a_member_and_each_later_one_sets_their_groups(admin, identity_provider, sign_in):
    username = unique("ada")
    ada = identity_provider.person(name="Ada Okafor", preferred_username=username, groups=["design", "admin"])
    first = sign_in(ada, next="/globals")
    assert (first.answer.headers["Location"], first.get("/globals").status_code) == ("/globals", 200)
    assert (first.user.name, first.user.username, first.user.groups) == ("Ada Okafor", username, {"designer"})

    identity_provider.person(ada, name="Ada Lind", preferred_username="other", groups=["cn=Staff,dc=example"])
    second = sign_in(ada, next="//elsewhere.invalid")
    assert (second.user.id, second.user.name, second.user.groups) == (first.user.id, "Ada Lind", {"member"})
    assert (second.answer.headers["Location"], first.get("/globals").status_code) == ("/", 403)
    entry = admin.ok("GET", "/api/audit", params={"kind": "config"})["items"][0]
    assert (entry["actor"], entry["text"]) == ("Single sign-on", "groups: designer → groups: member")

    identity_provider.person(ada, groups=[])
    assert (sign_in(ada).answer.json()["code"], second.get("/account").status_code) == ("no_group", 401)


def test_a_session_lasts_twelve_hours(server, identity_provider, sign_in, monkeypatch):
    session = sign_in(identity_provider.person(groups=["staff"])).cookies["formside_session"]
    monkeypatch.setattr(tokens, "now", lambda: now() + timedelta(hours=12))
    with server.db.reading() as connection:
        assert tokens.authenticate(connection, session, "session") is None


def test_a_sign_in_must_finish_in_time(server, identity_provider, consent):
    browser, back = consent(identity_provider.person(groups=["staff"]))
    vault = server.installation.vault
    pending = json.loads(vault.decrypt(browser.cookies["formside_sign_in"].strip('"'))) | {"expires": time.time() - 1}
    late = server.anonymous().get(back, headers={"Cookie": f"formside_sign_in={vault.encrypt(json.dumps(pending))}"})
    assert late.json()["code"] == "sign_in_expired"


def test_user_info_about_someone_else_is_refused(identity_provider, sign_in, monkeypatch):
    subject = identity_provider.person(groups=["staff"])
    [endpoint] = (name for name in identity_provider.views if name.endswith("userinfo"))
    monkeypatch.setitem(identity_provider.views, endpoint, lambda: {"sub": "another", "groups": ["design"]})
    assert "another person" in sign_in(subject).answer.json()["detail"]


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_too_many_groups_to_send_changes_nothing(identity_provider, sign_in, overage):
    earlier = sign_in(subject := identity_provider.person(groups=["design"]))
    refused = sign_in(identity_provider.person(subject, **overage))
    assert (refused.user, refused.answer.json()["code"]) == (None, "groups_unknown")
    assert "too many" in refused.answer.json()["detail"]
    assert earlier.get("/globals").status_code == 200


def test_the_id_token_alone_signs_in_if_it_is_enough(admin, identity_provider, configured, sign_in, monkeypatch):
    [endpoint] = (name for name in identity_provider.views if name.endswith("userinfo"))
    monkeypatch.setitem(identity_provider.views, endpoint, lambda: ("", 401))  # as AD FS does
    designer = sign_in(subject := identity_provider.person(upn=(upn := unique("ada@corp.")), groups=["design"]))
    assert (designer.user.username, designer.user.groups) == (upn, {"designer"})

    admin.post("/admin/sign-in", data=configured | {"groups.member": "*"})
    assert sign_in(identity_provider.person()).user.groups == {"member"}
    refusal = sign_in(identity_provider.person(subject)).answer.json()["detail"]
    assert ("HTTP 401" in refusal, "“groups” put in the ID token" in refusal) == (True, True)
    assert designer.get("/globals").status_code == 200


def test_someone_in_no_group_gets_no_account(server, identity_provider, sign_in):
    stranger = identity_provider.person(groups=["sales"])
    assert sign_in(stranger).answer.json()["code"] == "no_group"
    with server.db.reading() as connection:
        assert users.find_by_username(connection, "default", stranger) is None


def test_a_disabled_member_stays_out(admin, identity_provider, sign_in):
    user = sign_in(subject := identity_provider.person(groups="staff")).user
    admin.post(f"/admin/people/{user.id}", data={"name": user.name, "username": user.username})
    assert sign_in(subject).answer.json()["code"] == "disabled"


def test_a_name_does_not_open_an_account_until_its_owner_connects_it(server, member, identity_provider, sign_in):
    namesake = identity_provider.person(preferred_username=member.user.username, groups=["staff"])
    assert sign_in(namesake).answer.json()["code"] == "username_taken"
    sign_in(namesake, browser=browser_of(server, member), begin="/account/identity")
    assert sign_in(namesake).user.id == member.user.id
    another = sign_in(namesake, browser=browser_of(server, server.client("member")), begin="/account/identity")
    assert another.answer.json()["code"] == "identity_taken"


def test_an_answer_works_once_and_only_in_the_browser_that_asked(server, identity_provider, consent):
    browser, back = consent(subject := identity_provider.person(groups=["staff"]))
    other, _back = consent(subject)
    refusals = server.anonymous().get(back), other.get(back), browser.get(back.replace("/default", "/team"))
    assert [each.json()["code"] for each in refusals] == ["sign_in_expired"] * 3
    cookies = dict(browser.cookies)
    assert browser.get(back).status_code == 303
    browser.cookies = cookies
    assert "invalid_grant" in browser.get(back).json()["detail"]


def test_the_providers_refusals_are_named(admin, identity_provider, configured, sign_in):
    subject = identity_provider.person(groups=["staff"])
    assert "did not sign you in" in sign_in(subject, action="deny").answer.json()["detail"]
    admin.post("/admin/sign-in", data=configured | {"clientSecret": "wrong"})
    assert "invalid_client" in sign_in(subject).answer.json()["detail"]


def test_the_secret_is_kept_and_never_shown(server, admin, identity_provider, configured, sign_in):
    admin.post("/admin/sign-in", data=configured | {"clientSecret": "", "title": "Renamed"})
    assert sign_in(identity_provider.person(groups=["staff"])).user
    shown = admin.get("/admin/sign-in").text + admin.get("/api/audit").text + server.output
    assert ("Renamed" in shown, configured["clientSecret"] in shown) == (True, False)


def test_settings_that_cannot_work_are_refused(server, admin, identity_provider):
    def save(client, **changes):
        return client.post("/admin/sign-in", data=identity_provider.register(server) | GROUPS | changes)

    assert "HTTP 404" in errors_of(save(admin, url=f"{identity_provider.url}/realm"))["url"]
    assert "at least one group" in errors_of(save(admin, **dict.fromkeys(GROUPS, "")))[""]
    assert save(server.client("admin", workspace=unique("team"))).json()["code"] == "private_address"
    assert server.anonymous().post("/sign-in/oidc").json()["code"] == "no_single_sign_on"
    assert [protocol.is_secure(f"{scheme}://login.invalid") for scheme in ("http", "https")] == [False, True]


@pytest.mark.parametrize(
    ("claim", "claims", "expected"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["design", {}]}}, {"member", "designer"}),
        ("https://app.example/roles", {"https://app.example/roles": "design"}, {"member", "designer"}),
        ("groups", {"groups": "designers"}, {"member"}),
        ("a.b", {"a": 5}, {"member"}),
    ],
)
def test_groups_come_from_any_claim(claim, claims, expected):
    issuer = Issuer("", "", "", groups_claim=claim, groups={"member": ("*",), "designer": ("design",)})
    assert issuer.map_groups(claims) == expected


KEY = ec.generate_private_key(ec.SECP256R1())
KEYS = {"keys": [ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1"}]}
CLIENT = OidcClient(Discovery("https://login.invalid", "https://login.invalid/go?p=1", "", ""), "formside", None, False)
CHALLENGE = Challenge("")


def id_token(key=KEY, algorithm="ES256", kid="1", **changes):
    claims = {"iss": CLIENT.provider.issuer, "aud": CLIENT.id, "sub": "ada", "nonce": CHALLENGE.nonce}
    return jwt.encode(claims | {"iat": time.time(), "exp": time.time() + 300} | changes, key, algorithm, {"kid": kid})


@pytest.mark.parametrize(
    "flaw",
    [
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"key": None, "algorithm": "none"},
        {"key": "s" * 32, "algorithm": "HS256"},
        {"kid": "2"},
        {"iss": "https://other.invalid"},
        {"aud": "other"},
        {"aud": ["formside", "other"], "azp": "other"},
        {"exp": 1},
        {"nonce": "other"},
        {"sub": " "},
    ],
)
def test_a_token_with_any_flaw_is_refused(flaw):
    assert protocol.verify_id_token(id_token(), KEYS, CLIENT, CHALLENGE)["sub"] == "ada"
    with pytest.raises(OidcError):
        protocol.verify_id_token(id_token(**flaw), KEYS, CLIENT, CHALLENGE)


def test_the_code_is_tied_to_its_verifier():
    asked = httpx2.URL(protocol.build_authorization_url(CLIENT, CHALLENGE, "email")).params
    assert asked["code_challenge"] + "=" == urlsafe_b64encode(sha256(CHALLENGE.verifier.encode()).digest()).decode()
    assert (asked["p"], asked["scope"]) == ("1", "openid email")
