import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from formside.workflows import group_grants
from support.people import add_visitor
from support.review import CONTROLS, Claims, add_group, add_reviewer, inbox_of
from support.server import errors_of, unique

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@pytest.fixture
def claims(server):
    return Claims(server)


def standing(submission):
    return submission["state"], submission["step"], submission["revision"]


def refusal(response):
    return response.status_code, response.json()["code"]


def test_a_form_without_a_review_receives_a_submission_under_a_reference(admin, member):
    path = f"/api/forms/{admin.publish(CONTROLS[0])}/submissions"
    sent, _other = (member.ok("POST", path, {}) for _ in range(2))
    assert standing(sent) == ("received", None, 1)
    assert re.fullmatch(r"[0-9A-Z]{4}-[0-9A-Z]{4}", sent["reference"])
    assert [each["event"] for each in sent["history"]] == ["created"]
    assert admin.ok("GET", path, params={"q": sent["reference"].lower()})["items"] == [sent]
    assert member.ok("GET", f"{path}/{sent['id']}") == sent


def test_a_submission_passes_each_step_whose_condition_holds(claims):
    small, large = claims.submit(amount=50), claims.submit(amount=5000)
    assert (inbox_of(claims.handler), inbox_of(claims.manager)) == ([small["id"], large["id"]], [])
    assert claims.read(claims.manager, large).status_code == 403
    assert refusal(claims.decide(claims.manager, large)) == (403, "not_a_reviewer")

    assert standing(claims.decide(claims.handler, small).json()) == ("approved", None, 2)
    large = claims.decide(claims.handler, large).json()
    assert standing(large) == ("inReview", "manager", 2)
    assert (inbox_of(claims.handler), inbox_of(claims.manager)) == ([], [large["id"]])
    large = claims.decide(claims.manager, large, "reject", comment="Not covered").json()
    assert [(each["event"], each["step"]) for each in large["history"]] == [
        ("created", None),
        ("advanced", "handler"),
        ("rejected", "manager"),
    ]
    assert refusal(claims.decide(claims.manager, large)) == (409, "not_in_review")


def test_of_reviewers_who_decide_at_once_only_one_does(server, claims):
    submission = claims.submit(amount=5000)
    reviewers = [add_reviewer(server, claims.handlers, claims.managers) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda each: claims.decide(each, submission), reviewers))
    assert sorted(each.status_code for each in replies) == [200, 409, 409, 409]
    assert refusal(claims.decide(claims.handler, submission)) == (409, "stale_revision")
    assert standing(claims.read(claims.admin, submission).json()) == ("inReview", "manager", 2)


@on_sqlite
def test_a_repeated_approval_without_a_revision_never_decides_the_next_step(server, claims):
    both, sent = add_reviewer(server, claims.handlers, claims.managers), claims.submit(amount=5000)

    def decide(by, decision="approve"):
        return by.post(f"{claims.path}/{sent['id']}/decisions", json={"decision": decision})

    assert standing(decide(both).json()) == ("inReview", "manager", 2)
    assert refusal(decide(both)) == (409, "revision_required")
    assert standing(decide(both, "return").json()) == ("returned", "manager", 3)
    claims.correct(sent, amount=6000)
    assert standing(decide(claims.handler).json()) == ("inReview", "manager", 5)
    assert standing(decide(both).json()) == ("approved", None, 6)

    passed_on = claims.decide(both, claims.submit(amount=5000)).json()
    assert standing(claims.decide(both, passed_on).json()) == ("approved", None, 3)


@on_sqlite
def test_only_the_audit_log_tells_a_submitter_who_approved_and_why(server, claims):
    auditor = server.client("auditor")
    sent = claims.submit(auditor)
    claims.decide(claims.handler, sent, comment="Looks odd")
    assert "Looks odd" not in claims.read(auditor, sent).text
    [entry] = auditor.ok("GET", "/api/audit", params={"kind": "decision", "form": claims.key})["items"]
    assert (entry["actor"], entry["text"]) == (claims.handler.user.name, "Looks odd")
    assert "about one’s own submissions" in claims.admin.get("/admin/groups/auditor").text


@on_sqlite
def test_neither_the_submitter_nor_an_outsider_decides(server, claims):
    own = claims.submit(claims.handler)
    assert inbox_of(claims.handler) == []
    assert refusal(claims.decide(claims.handler, own)) == (403, "own_submission")
    assert refusal(claims.decide(claims.admin, own)) == (403, "not_a_reviewer")
    token = {"form": claims.key, "user": {"id": "guest", "name": "Guest"}, "groups": [claims.handlers]}
    guest = server.anonymous(claims.admin.ok("POST", "/api/embed-tokens", token)["token"])
    assert (claims.decide(guest, own).status_code, claims.read(guest, own).status_code) == (403, 403)


def test_a_returned_submission_is_corrected_on_its_own_version_and_reviewed_anew(claims):
    sent = claims.submit(amount=5000, cause="Storm")
    assert refusal(claims.correct(sent, amount=1)) == (409, "not_returned")
    passed_on = claims.decide(claims.handler, sent, comment="Looks odd").json()
    claims.decide(claims.manager, passed_on, "return", comment="Add the VAT")
    claims.republish(controls=[{"kind": "text", "name": "other", "required": True}], review=[])

    history = claims.read(claims.claimant, sent).json()["history"]
    assert [(each["by"], each["comment"]) for each in history[1:]] == [(None, None), (None, "Add the VAT")]
    assert refusal(claims.correct(sent, claims.admin, amount=1)) == (403, "not_the_submitter")
    assert errors_of(claims.correct(sent)) == {"controls.amount": "This is required."}
    corrected = claims.correct(sent, amount=6000).json()
    assert (standing(corrected), corrected["version"]) == (("inReview", "handler", 4), 1)
    assert refusal(claims.correct(sent, amount=7000)) == (409, "not_returned")

    revisions = [claims.read(claims.handler, sent, f"/revisions/{number}") for number in (1, 3, 4, 5)]
    assert [each.json()["values"]["controls"]["amount"] for each in revisions[:3]] == [5000, 5000, 6000]
    assert revisions[3].status_code == 404


@on_sqlite
def test_no_correction_and_no_failing_condition_escapes_a_review(server, claims):
    claims.republish(review=[claims.steps[1] | {"when": {"expr": "1000 / controls.amount < 1"}}])
    assert standing(claims.submit(amount=50)) == ("received", None, 1)
    sent = claims.submit(amount=0)
    claims.decide(claims.manager, sent, "return")
    assert standing(claims.correct(sent, amount=50).json()) == ("inReview", "manager", 3)


def test_controls_for_reviewers_never_reach_the_submitter(server):
    office = [
        {"kind": "number", "name": "payout", "required": True},
        {"kind": "text", "name": "risk", "value": {"expr": "'Risk of {{ controls.amount }}'"}},
        {"kind": "number", "name": "kept", "value": {"expr": "controls.amount - controls.payout"}},
        {"kind": "chat", "name": "helper"},
    ]
    claims = Claims(
        server, *CONTROLS[:2], {"kind": "section", "name": "office", "audience": "reviewers", "controls": office}
    )
    sent = claims.submit(amount=50, payout=999)
    assert claims.read(claims.handler, sent).json()["values"]["controls"]["payout"] is None
    assert errors_of(claims.decide(claims.handler, sent)) == {"controls.payout": "This is required."}
    assert errors_of(claims.decide(claims.handler, sent, "return", controls={"amount": 1})).keys() == {
        "controls.amount"
    }

    claims.decide(claims.handler, sent, "return", controls={"payout": 40})
    corrected = claims.correct(sent, amount=70)
    controls = claims.read(claims.admin, sent).json()["values"]["controls"]
    assert (controls["payout"], controls["kept"]) == (40, 30)
    assert claims.read(claims.admin, sent, "/revisions/2").json()["values"]["controls"]["kept"] == 10
    seen = [corrected, claims.read(claims.claimant, sent), claims.read(claims.claimant, sent, "/revisions/2")]
    seen.append(claims.claimant.get(f"/f/default/{claims.key}"))
    assert [(each.status_code, re.findall(r"payout|Risk of", each.text)) for each in seen] == [(200, [])] * 4
    assert claims.claimant.post("/api/conversations", json={"form": claims.key, "control": "helper"}).status_code == 404


@on_sqlite
def test_a_later_step_reads_the_values_as_they_were_stored(server, admin):
    admin.ok("PUT", "/api/globals/reviewRate", {"type": "number", "value": 100})
    claims = Claims(server, {"kind": "number", "name": "amount", "value": {"expr": "globals.reviewRate * 20"}})
    sent = claims.submit()
    admin.ok("PUT", "/api/globals/reviewRate", {"type": "number", "value": 1})
    assert claims.decide(claims.handler, sent).json()["step"] == "manager"


@on_sqlite
def test_a_reviewer_opens_the_files_of_what_waits_for_them(server):
    claims = Claims(server, CONTROLS[1], {"kind": "capture", "name": "photo"}, access="public")
    visitor = add_visitor(server, claims.key)
    sent = claims.submit(visitor, photo=(photo := visitor.upload(Image.new("RGB", (8, 8)))))
    statuses = [each.get(f"/api/documents/{photo}").status_code for each in (claims.handler, claims.manager)]
    assert statuses == [200, 404]
    assert [claims.read(each, sent).status_code for each in (visitor, add_visitor(server, claims.key))] == [200, 403]


def test_a_decision_is_bound_to_its_values_in_the_audit_log_until_the_submission_goes(claims):
    sent = claims.submit(cause="Storm")
    decided = claims.decide(claims.handler, sent, comment="Paid to 4111 1111 1111 1111").json()

    def find_entry():
        [entry] = claims.admin.ok("GET", "/api/audit", params={"kind": "decision", "form": claims.key})["items"]
        return entry

    hashed = json.dumps({key: decided[key] for key in ("reference", "values")}, sort_keys=True, separators=(",", ":"))
    entry = find_entry()
    assert (entry["action"], entry["target"], entry["text"]) == ("submission.approved", sent["id"], "Paid to [CARD]")
    assert entry["details"]["valuesHash"] == hashlib.sha256(hashed.encode()).hexdigest()

    claims.admin.ok("DELETE", f"{claims.path}/{sent['id']}")
    assert find_entry().keys() & {"text", "details", "erasedBy", "textHash"} == {"erasedBy", "textHash"}


def test_erasure_by_value_finds_what_was_corrected_and_what_a_reviewer_entered(server):
    personal = {"kind": "text", "personal": True}
    claims = Claims(
        server, CONTROLS[1], personal | {"name": "email"}, personal | {"name": "phone", "audience": "reviewers"}
    )
    first, second, third = (unique("value") for _ in range(3))
    sent = claims.submit(email=first)
    claims.decide(claims.handler, sent, "return", controls={"phone": second})
    claims.decide(claims.handler, claims.correct(sent, amount=1).json(), controls={"phone": third})
    previews = [{"reason": "They asked", "value": value, "preview": True} for value in (first, second, third)]
    assert [claims.admin.ok("POST", "/api/erasures", each)["submissions"] for each in previews] == [1, 1, 1]


def test_lists_and_exports_follow_a_decision(claims):
    first, _second = claims.submit(), claims.submit()
    etag = claims.admin.get(f"{claims.path}.csv").headers["etag"]
    changed = claims.decide(claims.handler, first).json()["history"][-1]["time"]
    assert claims.admin.get(f"{claims.path}.csv").headers["etag"] != etag
    for wanted in ({"state": "approved"}, {"changedSince": changed}):
        assert [each["id"] for each in claims.admin.ok("GET", claims.path, params=wanted)["items"]] == [first["id"]]
        assert len(claims.admin.ok("GET", f"{claims.path}.json", params=wanted)) == 1
    assert errors_of(claims.admin.get(claims.path, params={"state": "lost"})).keys() == {"state"}


def test_a_step_whose_group_is_deleted_is_stuck_until_a_new_version_names_another(server, claims):
    sent = claims.submit()
    assert inbox_of(claims.handler) == [sent["id"]]
    with server.db.writing() as connection:
        group_grants.delete_group(connection, claims.admin.user, claims.handlers)
    claims.admin.post("/admin/new-group", data={"key": claims.handlers, "title": "Another"})
    assert inbox_of(add_reviewer(server, claims.handlers)) == []
    assert inbox_of(claims.handler) == []

    published = claims.republish(review=[{"name": "handler", "groups": [successors := add_group(server)]}])
    assert published.json()["warnings"] == ["Nobody can take the step “handler”. Give it a group that has a member."]
    assert inbox_of(add_reviewer(server, successors)) == [sent["id"]]


@on_sqlite
def test_only_a_reader_publishes_new_review_groups(server, claims):
    claims.admin.ok("PUT", f"/api/forms/{claims.key}/policy", {"readers": ["admin"]})
    designer = server.client("designer")
    assert claims.republish(designer, title="Renamed").status_code == 200
    assert refusal(claims.republish(designer, review=[{"name": "me", "groups": ["designer"]}])) == (403, "not_a_reader")
    assert claims.submit()["step"] == "handler"
