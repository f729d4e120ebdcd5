"""Deleting submissions and uploads: one, those of a filter, those of a form, and those whose time is up."""

import asyncio
import html
import re
from datetime import timedelta

import pytest
from PIL import Image
from sqlalchemy import select, update

from formside.chat.conversations import conversations
from formside.db import now
from formside.documents.store import documents
from formside.forms.runtime.form_states import form_states
from formside.forms.store import forms
from formside.submissions.store import submissions
from formside.workflows import retention
from support.knowledge import add_collection, text_pdf
from support.people import add_visitor, give_permissions
from support.server import errors_of, unique
from support.tabs import Tab

NOTE = {"kind": "text", "name": "note"}
SCAN = {"kind": "capture", "name": "scan"}


def submit(client, form, **controls):
    return client.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": controls}})["id"]


def list_ids(admin, form, **filters):
    return [each["id"] for each in admin.ok("GET", f"/api/forms/{form}/submissions", params=filters)["items"]][::-1]


def upload(client, **parameters):
    return client.ok("POST", "/api/documents", files={"file": ("a.pdf", text_pdf("A page"))}, params=parameters)["id"]


def list_stored(server, *ids):
    with server.db.reading() as connection:
        stored = set(connection.scalars(select(documents.c.id).where(documents.c.id.in_(ids))))
    return [each for each in ids if each in stored]


def read_field(page, name="etag"):
    return {name: html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])}


def backdate(server, submission, time):
    with server.db.writing() as connection:
        connection.execute(update(submissions).filter_by(id=submission).values(time=time))


@pytest.fixture
def keeper(server):
    """The administrator of a new workspace, in which time can pass."""
    return server.client("admin", workspace=unique("team"))


def expire(server, keeper, days):
    return asyncio.run(retention.apply(server.db, keeper.user.workspace, now() + timedelta(days)))


def test_a_submission_goes_with_the_files_that_nothing_else_refers_to(server, admin, chat_form):
    form, other = chat_form(SCAN), admin.publish(SCAN)
    alone, resubmitted, collected, drafted, fixed = ids = [upload(admin) for _each in range(5)]
    paths = [f"/api/forms/{form}/submissions/{submit(admin, form, scan=each)}" for each in ids]
    admin.converse(form, values={"controls": {"scan": alone}})
    last = submit(admin, other, scan=resubmitted)
    add_collection(admin, {"letter": {"document": collected}})
    Tab(admin, other).type(scan=drafted)
    admin.draft(variables=[{"name": "terms", "default": fixed}])

    assert server.client("designer").delete(paths[0]).status_code == 403
    assert admin.delete(paths[0].replace(form, other)).status_code == 404
    assert {admin.delete(path).status_code for path in paths} == {204}
    assert (admin.delete(paths[0]).status_code, list_ids(admin, form)) == (404, [])
    assert list_stored(server, *ids) == [resubmitted, collected, drafted, fixed]
    assert admin.post(f"/submissions/{other}/{last}/delete").status_code == 303
    assert list_stored(server, resubmitted) == []
    entry = admin.ok("GET", "/api/audit?kind=erasure")["items"][0]
    assert (entry["form"], entry["target"], entry["actor"], entry.get("text")) == (other, last, admin.user.name, None)


def test_a_visitors_chat_goes_with_the_last_submission_that_leads_to_it(server, admin, member, provider):
    form = admin.publish({"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}, access="public")
    visitor, other = add_visitor(server, form), add_visitor(server, form)
    chats = [each.converse(form) for each in (member, other, visitor)]
    members, first = submit(member, form), submit(visitor, form)
    second, _others = submit(visitor, form), submit(other, form)
    chats.append(visitor.converse(form))  # for a form that is not sent yet

    for submission, left in ((members, [200] * 4), (first, [200] * 4), (second, [200, 200, 404, 200])):
        admin.ok("DELETE", f"/api/forms/{form}/submissions/{submission}")
        assert [each.client.get(each.path).status_code for each in chats] == left


def test_no_word_of_a_deletions_filter_is_ignored_and_a_deleted_form_logs_its_submissions(admin):
    submit(admin, form := admin.publish(NOTE), note="spam")
    wanted = {"q": "spam " * 20 + "eggs", "preview": True}
    assert list(errors_of(admin.post(f"/api/forms/{form}/submission-deletions", json=wanted))) == ["q"]
    admin.ok("DELETE", f"/api/forms/{form}")
    (entry,) = admin.ok("GET", "/api/audit", params={"kind": "erasure", "form": form})["items"]
    assert (entry["actor"], entry["counts"]) == (admin.user.name, {"submissions": 1})


def test_a_time_filters_the_list_and_the_exports(server, admin):
    form = admin.publish(NOTE)
    ids = [submit(admin, form) for _each in range(3)]
    for day, each in enumerate(ids, 1):
        backdate(server, each, now().replace(2020, 3, day, 23, 30))
    assert list_ids(admin, form, **{"from": "2020-03-02"}) == ids[1:]
    assert list_ids(admin, form, to="2020-03-02") == ids[:2]
    assert list_ids(admin, form, to="2020-03-03T00:15:00+01:00") == ids[:1]
    for path in (f"/api/forms/{form}/submissions.csv", f"/api/forms/{form}/submissions.json", f"/submissions/{form}"):
        text = admin.get(path, params={"from": "2020-03-02", "to": "2020-03-02"}).text
        assert [each for each in ids if each in text] == ids[1:2]
    assert "from" in errors_of(admin.get(f"/api/forms/{form}/submissions.csv?from=March"))


def test_a_filter_deletes_only_what_its_preview_counted(server, admin):
    form = admin.publish(NOTE)
    kept, _spam, _more = (submit(admin, form, note=note) for note in ("real", "spam", "more spam"))
    path, wanted = f"/api/forms/{form}/submission-deletions", {"q": "spam"}
    counted = admin.ok("POST", path, wanted | {"preview": True})
    later, confirmed = submit(admin, form, note="later spam"), {"selection": counted["selection"]}
    assert "selection" in errors_of(admin.post(path, json=wanted))
    assert admin.post(path, json=confirmed).status_code == 412
    assert (counted["count"], admin.ok("POST", path, wanted | confirmed)["count"]) == (2, 2)
    assert admin.post(path, json=wanted | confirmed).status_code == 412
    assert list_ids(admin, form) == [kept, later]
    assert admin.ok("GET", "/api/audit?kind=erasure")["items"][0]["counts"] == {"submissions": 2}

    officer = give_permissions(server, "data.erase")
    assert officer.post(path, json=wanted | {"preview": True}).status_code == 403
    shown = read_field(officer.get(f"/submissions/{form}/delete"), "selection")
    assert "2 submissions were deleted" in officer.post(f"/submissions/{form}/delete", data=shown).text


def test_a_submission_is_kept_for_its_forms_days(server, keeper):
    form, forever = keeper.publish(SCAN), keeper.publish(SCAN)
    scan = upload(keeper)
    old, new, other = submit(keeper, form, scan=scan), submit(keeper, form), submit(keeper, forever)
    backdate(server, old, now() - timedelta(10))
    keeper.ok("PUT", f"/api/forms/{form}/policy", {"keepDays": 30})
    assert "A form: 30 days" in keeper.get("/admin/retention").text
    assert (expire(server, keeper, 19.9), list_ids(keeper, form)) == (False, [old, new])
    assert (expire(server, keeper, 20.1), list_ids(keeper, form), list_stored(server, scan)) == (True, [new], [])
    assert (expire(server, keeper, 400), list_ids(keeper, form), list_ids(keeper, forever)) == (True, [], [other])
    assert keeper.ok("GET", "/api/audit?kind=erasure")["items"][0]["form"] == form


def test_only_a_visitors_draft_and_unsubmitted_uploads_expire(server, keeper):
    form, workspace = keeper.publish(NOTE, SCAN, access="public"), keeper.user.workspace
    visitor = add_visitor(server, form, workspace)
    token = keeper.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": "7", "name": "Kim"}})["token"]
    ids = unsubmitted, submitted, *_others = [
        upload(each) for each in (visitor, visitor, keeper, server.anonymous(token))
    ]
    submission = submit(visitor, form, scan=submitted)
    for client in (server.anonymous(), keeper):
        assert client.get(f"/f/{workspace}/{form}").status_code == 200

    def list_drafters():
        with server.db.reading() as connection:
            return connection.scalars(select(form_states.c.user_id).join(forms).filter_by(key=form)).all()

    assert (expire(server, keeper, 29), len(list_drafters())) == (False, 2)
    assert (expire(server, keeper, 400), list_drafters()) == (True, [keeper.user.id])
    assert (set(ids) - set(list_stored(server, *ids)), list_ids(keeper, form)) == ({unsubmitted}, [submission])


def test_deleting_a_form_deletes_the_uploads_that_were_made_in_it(server, admin, member, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form, other = admin.publish(NOTE, SCAN, chat, access="public"), admin.publish(SCAN)
    token = admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": unique("c"), "name": "Kim"}})["token"]
    entered, submitted = member.upload(Image.new("L", (40, 40), 255)), upload(member)
    gone = [upload(add_visitor(server, form)), upload(server.anonymous(token)), upload(member, form=form)]
    kept = unrelated, reused, someone_elses = [upload(member), upload(member, form=form), upload(admin)]
    submit(member, form, scan=submitted)
    submit(member, other, scan=reused)
    Tab(member, form).type(scan=entered, note=someone_elses)
    admin.ok("DELETE", f"/api/forms/{form}")
    assert list_stored(server, *gone, entered, submitted, *kept) == [unrelated, reused, someone_elses]


def test_the_retention_page_asks_before_it_shortens_a_period(server, keeper):
    chat = keeper.converse(keeper.publish({"kind": "chat", "name": "copilot"}))
    with server.db.writing() as connection:
        connection.execute(update(conversations).filter_by(id=chat.opening["id"]).values(used=now() - timedelta(20)))

    def save(days, **more):
        etag = read_field(keeper.get("/admin/retention"))
        return keeper.post("/admin/retention", data=etag | {"conversationDays": days} | more)

    asked = save(10)
    assert "1 conversation is older than 10 days" in asked.text
    assert "Not saved yet" in save(5, **read_field(asked, "accepted")).text
    assert not expire(server, keeper, 0)
    assert save(10, **read_field(asked, "accepted")).status_code == save(30).status_code == 303
