"""Cases that submissions open and update."""

import pytest

from support.people import add_visitor, give_permissions
from support.review import CONTROLS, Claims
from support.server import errors_of

EARLIER = {"kind": "text", "name": "earlier", "label": "Earlier claim"}
CASE = {"details": ["cause", "amount"], "updates": "earlier"}


@pytest.fixture
def claims(server, provider):
    model = server.client("admin").add_provider(provider)
    chat = {"kind": "chat", "name": "copilot", "provider": model, "case": {"by": "latest"}}
    return Claims(server, *CONTROLS, EARLIER, chat, case=CASE, access="public")


def read_case(client, submission):
    return client.get(f"/api/cases/{submission['reference']}")


def test_a_chat_tells_a_visitor_where_their_claim_is_and_nothing_of_the_office(server, provider, claims):
    visitor, other = add_visitor(server, claims.key), add_visitor(server, claims.key)
    claim = claims.submit(visitor, cause="Hail", amount=1500)
    assert claims.decide(claims.handler, claim, comment="Looks inflated", controls={"payout": 777}).is_success

    visitor.converse(claims.key).ask("Where is my claim?")
    sent = str(provider.body)
    assert all(part in sent for part in (claim["reference"], "Status: In review: Manager", "Cause: Hail"))
    assert not any(part in sent for part in ("inflated", "Payout", claims.handler.user.name))

    other.converse(claims.key).ask("Where is my claim?")
    assert "Hail" not in str(provider.body)


def test_a_case_is_read_by_its_submitter_and_the_forms_readers_alone(server, claims):
    claim, manager = claims.submit(cause="Hail"), give_permissions(server, "content.manage")
    path = f"/api/cases/{claim['reference']}"
    assert claims.claimant.get(path.lower()).json()["details"] == {"Cause": "Hail", "Amount": "50"}
    assert read_case(server.client("member"), claim).status_code == 404
    assert (manager.get(path).status_code, manager.put(path, json={"title": "Mine"}).status_code) == (404, 404)

    case = claims.admin.ok("GET", path)
    reads = claims.admin.ok("GET", "/api/audit", params={"form": claims.key, "kind": "access"})["items"]
    assert [each["target"] for each in reads] == [claim["id"]]
    assert "readers" in errors_of(claims.admin.put(path, json=case | {"readers": ["visitors"]}))
    token = {"form": claims.key, "user": {"id": "someone"}, "cases": [claim["reference"]]}
    assert "cases[0]" in errors_of(claims.admin.post("/api/embed-tokens", json=token))

    claims.admin.ok("PUT", f"/api/forms/{claims.key}/policy", {"readers": [claims.managers]})
    assert read_case(claims.admin, claim).status_code == 404


def test_only_its_own_submitter_adds_to_a_case_and_it_goes_with_its_last_submission(server, claims):
    first = claims.submit(cause="Hail")
    second = claims.submit(cause="Flood", earlier=f" {first['reference'].lower()} ")
    foreign = claims.submit(server.client("member"), cause="Theft", earlier=first["reference"])
    case = read_case(claims.admin, first).json()
    assert [each["id"] for each in case["submissions"]] == [first["id"], second["id"]]
    assert case["details"]["Cause"] == "Flood"
    assert read_case(claims.admin, foreign).json()["details"]["Cause"] == "Theft"

    path = f"/api/cases/{first['reference']}"
    saved = claims.admin.ok("PUT", path, case | {"notes": [{"text": "Paid"}]})
    assert saved["history"] == case["history"]
    assert "Paid" in claims.claimant.get(path.removeprefix("/api")).text

    claims.admin.ok("DELETE", f"{claims.path}/{second['id']}")
    claims.decide(claims.handler, first, "return", comment="Add a photo")
    case = read_case(claims.admin, first).json()
    assert (case["details"]["Cause"], case["status"]) == ("Hail", "Sent back: Claims desk")
    assert [step["submission"] for step in case["history"]] == [first["reference"]] * 2
    assert case["history"][-1]["text"].endswith("Add a photo")
    claims.admin.ok("DELETE", f"{claims.path}/{first['id']}")
    assert read_case(claims.admin, first).status_code == 404


def test_a_case_shows_no_reviewers_control_and_only_a_reader_publishes_one(server):
    claims = Claims(server)
    draft = claims.admin.ok("GET", f"/api/forms/{claims.key}") | {"case": {"details": ["payout"]}}
    assert "case.details" in errors_of(claims.admin.put(f"/api/forms/{claims.key}", json=draft))
    editor = give_permissions(server, "forms.design")
    assert claims.republish(editor, case={}).json()["code"] == "not_a_reader"
    assert claims.republish().is_success
    assert claims.republish(editor, title="Claim").is_success
