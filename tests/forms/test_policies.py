import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest
from PIL import Image
from sqlalchemy import update

from formside.db import now
from formside.submissions.store import submissions
from support.office import NOTE, SCAN, Office, submit
from support.server import errors_of

NO_LIMITS = dict.fromkeys(("editors", "readers", "keepDays", "opensAt", "closesAt", "maxSubmissions"))

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@pytest.fixture
def office(server):
    return Office(server)


def hidden_field(page, name):
    return unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])


def test_only_a_forms_readers_with_the_permission_get_its_submissions_and_files(office):
    key = office.admin.publish(NOTE, SCAN)
    scan = office.member.upload(Image.new("L", (40, 40), 255))
    id = submit(office.member, key, note="Burst pipe", scan=scan).json()["id"]
    paths = [f"/api/forms/{key}/submissions{end}" for end in ("", "?q=pipe", f"/{id}", ".csv", ".json")]
    paths += [f"/submissions/{key}", f"/submissions/{key}/{id}"]
    files = [f"/api/documents/{scan}{end}" for end in ("", "/content", "/pages/1")]
    assert office.admin.ok("GET", f"/api/forms/{key}/policy") == NO_LIMITS
    assert {office.outsider.get(path).status_code for path in paths + files} == {200}

    office.set_policy(key, readers=["claims"])
    assert {office.handler.get(path).status_code for path in paths + files} == {200}
    for refused in (office.outsider, office.admin, office.hire("member", "claims")):
        assert {refused.get(path).status_code for path in paths} == {403}
        assert {refused.get(path).status_code for path in files} == {404}
        assert f"/submissions/{key}" not in refused.get("/").text


def test_only_a_forms_editors_reach_its_draft_and_the_documents_of_its_checks(office):
    sample = office.handler.upload(Image.new("L", (40, 40), 255))
    checks = [{"name": "One", "chat": "copilot", "prompt": "Hello", "controls": {"scan": sample}}]
    key = office.handler.publish(SCAN, {"kind": "chat", "name": "copilot"}, checks=checks)
    export = office.outsider.ok("GET", f"/api/forms/{key}/export")
    office.set_policy(key, editors=["claims"], readers=["claims"], keepDays=30, maxSubmissions=5)

    assert office.outsider.post("/api/form-imports", params={"key": key}, json=export).json()["code"] == "not_an_editor"
    preview = {"form": key, "control": "copilot", "version": "draft"}
    assert office.outsider.post("/api/conversations", json=preview).json()["code"] == "not_an_editor"
    assert office.outsider.get(f"/api/documents/{sample}/content").status_code == 404
    assert office.outsider.ok("GET", "/api/forms")["items"] == []
    assert [each["key"] for each in office.handler.ok("GET", "/api/forms")["items"]] == [key]

    duplicate = office.handler.post(f"/design/{key}/duplicate").headers["location"].rpartition("/")[2]
    inherited = {"editors": ["claims"], "readers": ["claims"], "keepDays": 30}
    assert office.handler.ok("GET", f"/api/forms/{duplicate}/policy") == NO_LIMITS | inherited


def test_each_setting_has_its_own_permission_and_nobody_is_locked_out_for_good(office):
    path = f"/api/forms/{office.admin.draft(NOTE)}/policy"
    office.add_group("officers", "data.erase")
    officer = office.hire("member", "officers")

    def change(client, **settings):
        return client.put(path, json=office.admin.ok("GET", path) | settings).status_code

    assert change(office.handler, readers=["claims"]) == change(office.handler, keepDays=5) == 403
    assert change(officer, maxSubmissions=1) == change(officer, readers=[]) == change(officer, editors=[]) == 403
    assert change(officer, keepDays=5) == change(office.admin, readers=["claims"]) == 200
    assert office.handler.put(path, json={"maxSubmissions": 3}).status_code == 403  # which would clear those two
    assert change(office.handler, maxSubmissions=3, editors=[]) == 200
    assert change(office.handler, editors=["claims"]) == 403
    assert change(office.admin, editors=["claims"]) == change(office.handler, maxSubmissions=None) == 200
    logged = office.admin.ok("GET", "/api/audit", params={"kind": "config", "q": "policy"})["items"]
    assert [each["text"] for each in logged[:3]] == [
        "maxSubmissions: null",
        'editors: ["claims"]',
        "editors: []; maxSubmissions: 3",
    ]


def test_a_bad_or_stale_policy_is_refused(office):
    path = f"/api/forms/{office.admin.draft(NOTE)}/policy"
    for bad, at in [
        ({"readers": ["claims", "clams"]}, "readers[1]"),
        ({"keepDays": 0}, "keepDays"),
        ({"opensAt": "2031-03-09T10:00:00"}, "opensAt"),
        ({"opensAt": "0001-01-01T00:00:00+02:00"}, "opensAt"),
        ({"opensAt": "2031-03-09T10:00:00Z", "closesAt": "2031-03-09T11:00:00+01:00"}, "closesAt"),
    ]:
        assert list(errors_of(office.admin.put(path, json=bad))) == [at]
    seen = {"If-Match": office.admin.get(path).headers["etag"]}
    saved = office.admin.put(path, json={"closesAt": "2031-03-09T11:00:00+01:00"}, headers=seen)
    assert (saved.json()["closesAt"], saved.headers["etag"]) == (
        "2031-03-09T10:00:00Z",
        office.admin.get(path).headers["etag"],
    )
    assert office.admin.put(path, json={}, headers=seen).status_code == 412


def test_the_screen_asks_before_it_deletes_or_locks_its_user_out(server, office):
    key = office.admin.publish(NOTE)
    old = [submit(office.member, key).json()["id"] for _n in range(3)][:2]
    with server.db.writing() as connection:
        connection.execute(update(submissions).where(submissions.c.id.in_(old)).values(time=now() - timedelta(40)))
    page = f"/design/{key}/policy"
    fields = {
        "etag": hidden_field(office.admin.get(page), "etag"),
        "keepDays": "30",
        "editorsAre": "listed",
        "editors": "claims",
    }
    question = office.admin.post(page, data=fields)
    assert "2 submissions are older" in question.text
    assert "You will no longer be able to edit" in question.text
    assert office.admin.ok("GET", f"/api/forms/{key}/policy") == NO_LIMITS

    fields["accepted"] = hidden_field(question, "accepted")
    assert "older" not in office.admin.post(page, data=fields | {"keepDays": "50"}).text  # it asks anew
    assert office.admin.post(page, data=fields).status_code == 303
    assert office.admin.post(page, data=fields).status_code == 412
    fields = {"etag": hidden_field(office.handler.get(page), "etag"), "editorsAre": "all", "maxSubmissions": "0"}
    assert office.handler.post(page, data=fields).status_code == 303  # and what is disabled for them stays
    assert office.admin.ok("GET", f"/api/forms/{key}/policy") == NO_LIMITS | {"keepDays": 30, "maxSubmissions": 0}


def test_a_form_takes_submissions_only_between_its_times(office):
    key, hour = office.admin.publish(NOTE), timedelta(hours=1)
    path, body = f"/api/forms/{key}/submissions", {"clientId": "once"}
    office.set_policy(key, opensAt=(now() + hour).isoformat())
    assert (submit(office.member, key).status_code, submit(office.member, key).json()["code"]) == (409, "form_closed")
    assert "Not open yet" in office.member.get(f"/f/{office.workspace}/{key}").text
    assert 'id="finish"' in office.admin.get(f"/design/{key}/preview").text

    office.set_policy(key, opensAt=(now() - hour).isoformat(), closesAt=(now() + hour).isoformat())
    first = office.member.ok("POST", path, body)
    office.set_policy(key, closesAt=now().isoformat())
    assert "took submissions until" in submit(office.member, key).json()["detail"]
    assert office.member.ok("POST", path, body) == first  # a retry of one that was in time


def test_the_limit_is_exact_when_many_submit_at_once(office):
    key, people = office.admin.publish(NOTE), [office.hire("member") for _n in range(12)]
    office.set_policy(key, maxSubmissions=5)
    with ThreadPoolExecutor(12) as pool:
        statuses = sorted(pool.map(lambda each: submit(each, key).status_code, people))
    assert statuses == [201] * 5 + [409] * 7


@on_one_database
def test_deleting_a_form_with_submissions_says_how_many_and_asks_for_its_title(office):
    key = office.admin.publish(NOTE, title="Water  damage")
    page = f"/design/{key}/delete"
    submit(office.member, key)
    submit(office.member, key)
    assert office.admin.post(page).headers["location"] == page  # from a designer that was drawn before them
    assert "2 submissions will be deleted" in office.admin.get(page).text
    assert "has 2 submissions" in errors_of(office.admin.post(page, data={"title": "Water"}))["title"]
    assert office.admin.post(page, data={"title": "Water damage "}).headers["location"] == "/"
    assert office.admin.get(f"/api/forms/{key}").status_code == 404
