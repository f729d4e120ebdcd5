import re
from datetime import timedelta

import pytest
from PIL import Image

from formside.audit import text_erasure
from formside.db import now
from support import audit
from support.office import NOTE, SCAN, Office, submit


@pytest.fixture
def office(server):
    return Office(server)


def search(office, **filters):
    return office.admin.ok("GET", "/api/audit", params=filters)["items"][::-1]


def actions(office, **filters):
    return [each["action"] for each in search(office, **filters)]


def expire_texts(office):
    with office.server.db.writing() as connection:
        assert text_erasure.expire(connection, office.workspace, now() + timedelta(seconds=1))


def test_each_reading_of_a_submission_is_an_entry_that_its_id_finds(office):
    key, other = office.admin.publish(NOTE, SCAN), office.admin.publish(NOTE)
    scan = office.member.upload(Image.new("L", (40, 40), 255))
    earlier = submit(office.member, key, note="Hail").json()["id"]
    elsewhere = submit(office.member, other).json()["id"]
    id = submit(office.member, key, note="Okafor", scan=scan).json()["id"]
    office.member.get(f"/api/documents/{scan}/content")  # their own
    for end in ("", "?q=okafor", f"/{id}", "/none", ".csv", ".json?q=okafor"):
        office.handler.get(f"/api/forms/{key}/submissions{end}")
    later = submit(office.member, key).json()["id"]

    read = ["submissions.listed", "submissions.searched", "submission.read", *["submissions.exported"] * 2]
    assert actions(office, q=id) == actions(office, kind="access", form=key) == read
    assert {(each["actor"], each["form"]) for each in search(office, q=id)} == {(office.handler.user.name, key)}
    assert actions(office, q=earlier, kind="access") == ["submissions.listed", "submissions.exported"]
    assert actions(office, q=later) == actions(office, q=elsewhere) == actions(office, q=id, kind="config") == []
    assert "okafor" not in office.admin.get("/api/audit/export").text.lower()

    readers = office.outsider.get(f"/submissions/{key}/{id}").text.partition("Who has read this")[2]
    rows = re.findall(r"<tr><td>(\w+)</td><td>([^<]+)</td><td[^>]*>(\d+)", readers)
    assert rows[0] == (office.outsider.user.name, "Opened it", "1")
    assert (office.handler.user.name, "Exported it", "2") in rows

    expire_texts(office)
    office.admin.ok("DELETE", f"/api/forms/{key}")
    assert actions(office, q=f"https://forms.example/submissions/{key}/{id}") == [*read, "submission.read"]


def test_viewing_or_downloading_a_submitted_file_is_a_reading_of_its_submission(office):
    key, scan = office.admin.publish(SCAN), office.member.upload(Image.new("L", (40, 40), 255))
    id = submit(office.member, key, scan=scan).json()["id"]
    office.set_policy(key, readers=["claims"])
    for client, status in ((office.member, 200), (office.outsider, 404), (office.handler, 200)):
        for end in ("", "/pages/1", "/content"):
            assert client.get(f"/api/documents/{scan}{end}").status_code == status

    found = [(each["action"], each["actor"], each["form"]) for each in search(office, q=id, kind="access")]
    assert found == [(action, office.handler.user.name, key) for action in ("file.viewed", "file.downloaded")]


def test_who_read_a_conversation_is_found_by_its_reference_and_by_the_rows_words_even_after_retention(server, office):
    reference = audit.write(server.db, office.workspace, *audit.exchange("Hello"), reference="K7M2P-9XQ4T")
    auditor = office.hire("auditor")
    auditor.get("/audit", params={"open": reference})
    auditor.get("/api/audit", params={"reference": reference})
    auditor.get("/audit", params={"open": "Margaret"})

    for _before_and_after in range(2):
        for filters in ({"q": "[k7m2p9xq4t]"}, {"reference": reference}):
            assert actions(office, kind="access", **filters) == ["conversation.read", "log.searched"]
        assert actions(office, q=f"conversation opened {auditor.user.name}") == ["conversation.read"] * 2
        assert actions(office, q=f"Audit log searched {auditor.user.name}") == ["log.searched"]
        assert office.admin.get("/audit/staff", params={"q": reference}).text.count(auditor.user.name) == 4
        expire_texts(office)
    assert actions(office, q="margaret") == []
    assert [each["kind"] for each in search(office, reference=reference)] == ["prompt", "response"]
