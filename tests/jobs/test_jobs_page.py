"""The administrators' list of the jobs that keep failing."""

from formside.workflows.housekeeping import SIGN_AUDIT_LOG
from support import eventually
from support.jobs import CAUSE, add_failing_reading, mark_failing
from support.server import unique

EMPTY = "No job is failing"


def test_a_failing_job_is_shown_and_retried_only_in_its_own_workspace(server, admin):
    owner = server.client("admin", workspace=unique("team"))
    add_failing_reading(server, owner.user, failures=1)
    assert EMPTY in owner.get("/admin/jobs").text
    job = add_failing_reading(server, owner.user)
    page = owner.get("/admin/jobs").text
    assert [text in page for text in (job, "Reading a document", CAUSE, "diagnosis")] == [True, True, True, False]
    assert job not in admin.get("/admin/jobs").text
    assert admin.post(f"/admin/jobs/{job}/retry").status_code == 404

    assert owner.post(f"/admin/jobs/{job}/retry").status_code == 303
    eventually(lambda: EMPTY in owner.get("/admin/jobs").text)
    assert "has finished" in owner.post(f"/admin/jobs/{job}/retry").text


def test_only_operators_see_the_whole_servers_jobs(server, admin):
    with server.db.writing() as connection:
        job = mark_failing(connection, SIGN_AUDIT_LOG)
    other = server.client("admin", workspace=unique("team"))
    assert (job in admin.get("/admin/jobs").text, job in other.get("/admin/jobs").text) == (True, False)
    assert other.post(f"/admin/jobs/{job}/retry").status_code == 404
    admin.post(f"/admin/jobs/{job}/retry")
    eventually(lambda: job not in admin.get("/admin/jobs").text)


def test_erasing_a_person_deletes_the_jobs_about_their_documents(server):
    workspace = unique("team")
    owner, member = server.client("admin", workspace=workspace), server.client("member", workspace=workspace)
    add_failing_reading(server, member.user)
    owner.ok("POST", "/api/erasures", {"user": member.user.id, "reason": "They asked for it"})
    assert EMPTY in owner.get("/admin/jobs").text
