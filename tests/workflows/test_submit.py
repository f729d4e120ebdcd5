"""Forms compute outside the write transaction, and still lose nothing when requests race."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from PIL import Image
from sqlalchemy import delete

from formside.accounts import users
from formside.db.database import THREADS
from formside.db.optimistic import MAX_ATTEMPTS, Outdated
from formside.documents.store import documents
from formside.forms import store, versions
from formside.forms.design import validation
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.problems import Conflict, Invalid, NotFound, Stale, Unauthenticated, Unavailable
from formside.serialization import etag
from formside.vault import Vault
from formside.web.api import forms as forms_api
from formside.web.api import submissions as submissions_api
from formside.web.api.submissions import NewSubmission
from formside.web.designer import editing
from formside.web.form_fields import FormFields
from formside.web.pages.published_form import session
from formside.web.pages.published_form.session import FormSession
from support.server import unique

TEXTS = [{"kind": "text", "name": name} for name in "abcdefgh"]


@contextmanager
def meanwhile(owner, name, *interruptions):
    """Pause each call of a function in this process for one interruption, which the server process carries out."""
    original, waiting = getattr(owner, name), list(interruptions)

    def paused(*arguments, **options):
        if waiting:
            waiting.pop(0)()
        return original(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, paused)
        yield
    assert not waiting


def while_evaluating(*interruptions):
    return meanwhile(EvaluatedForm, "__init__", *interruptions)


def while_validating(*interruptions):
    return meanwhile(validation, "validate_definition", *interruptions)


def state_id(client, form):
    return re.search(r'name="filling" value="(\w+)"', client.get(f"/f/default/{form}").text)[1]


def post_event(client, form, state, **fields):
    return client.post(f"/f/default/{form}", data={"filling": state, **fields})


def handle_event(server, client, form, state, **fields):
    posted = FormFields({name: [text] for name, text in {"filling": state, **fields}.items()})
    return asyncio.run(session.handle_form_event(server.db, FormSession(client.user, form), posted))


def submit(server, client, form, client_id=None, **controls):
    payload = NewSubmission(Values(controls), client_id=client_id)
    return asyncio.run(submissions_api.submit.fn(server.db, Vault("a key"), client.user, form, payload))


def submitted(admin, form):
    return [each["values"]["controls"] for each in admin.ok("GET", f"/api/forms/{form}/submissions")["items"]]


def set_global(admin, key, value):
    admin.ok("PUT", f"/api/globals/{key}", {"type": "number", "value": value})


def test_another_user_submits_while_a_form_is_being_evaluated(server, admin, member):
    form = admin.publish(TEXTS[0])

    def submit_another():
        admin.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"a": "other"}}})

    with while_evaluating(submit_another):
        state = asyncio.run(session.open_form(server.db, FormSession(member.user, form), False))[
            "view"
        ].runtime.form_state.id
    with while_evaluating(submit_another):
        handle_event(server, member, form, state, **{"typed.a": "page"})
    with while_evaluating(submit_another):
        handle_event(server, member, form, state, do="submit")
    with while_evaluating(submit_another):
        submit(server, member, form, a="api")
    assert [each["a"] for each in submitted(admin, form)] == ["api", "other", "page", "other", "other", "other"]


@pytest.mark.parametrize("through", ["page", "api"])
def test_slow_forms_leave_the_threads_of_other_reads_free(server, admin, member, through):
    forms, may_go_on = [admin.publish(TEXTS[0]) for _each in range(THREADS)], threading.Event()

    def start(form):
        if through == "page":
            return session.open_form(server.db, FormSession(member.user, form), False)
        return submissions_api.submit.fn(server.db, Vault("a key"), member.user, form, NewSubmission())

    async def read_meanwhile():
        slow = asyncio.gather(*map(start, forms))
        await asyncio.sleep(0)  # so that they are all queued first
        try:
            return await asyncio.wait_for(server.db.read(store.get, "default", forms[0]), 60)
        finally:
            may_go_on.set()
            await slow

    with while_evaluating(*[may_go_on.wait] * THREADS):
        assert asyncio.run(read_meanwhile()).key == forms[0]


@pytest.mark.parametrize("through", ["typing", "page", "api"])
def test_a_user_who_is_deleted_meanwhile_is_told_so(server, admin, member, through):
    form = admin.publish(TEXTS[0])
    state = state_id(member, form)
    act = {
        "typing": lambda: handle_event(server, member, form, state, **{"typed.a": "late"}),
        "page": lambda: handle_event(server, member, form, state, do="submit"),
        "api": lambda: submit(server, member, form),
    }[through]

    def remove():
        with server.db.writing() as connection:
            users.remove(connection, "default", member.user.id)

    with while_evaluating(remove), pytest.raises(Unauthenticated, match="account has been deleted"):
        act()
    assert submitted(admin, form) == []


def test_an_event_that_another_server_overtakes_is_applied_on_top_of_it(server, admin, member):
    form = admin.publish(*TEXTS[:2])
    state = state_id(member, form)
    with while_evaluating(lambda: post_event(member, form, state, **{"typed.a": "first"}).raise_for_status()):
        handle_event(server, member, form, state, do="submit", **{"typed.b": "second"})
    assert submitted(admin, form) == [{"a": "first", "b": "second"}]


def test_simultaneous_events_all_count_and_simultaneous_submits_store_one(admin, member):
    form = admin.publish(*TEXTS)
    state = state_id(member, form)
    with ThreadPoolExecutor(8) as pool:
        typed = pool.map(lambda name: post_event(member, form, state, **{f"typed.{name}": name}), "abcdefgh")
        assert {each.status_code for each in typed} == {200}
        clicks = pool.map(lambda _: post_event(member, form, state, do="submit").status_code, range(8))
        assert sorted(clicks) == [200] + [409] * 7
    assert submitted(admin, form) == [{name: name for name in "abcdefgh"}]


def test_a_page_that_another_server_submits_first_is_not_stored_again(server, admin, member):
    form = admin.publish(TEXTS[0])
    state = state_id(member, form)
    with (
        while_evaluating(lambda: post_event(member, form, state, do="submit")),
        pytest.raises(Conflict, match="already"),
    ):
        handle_event(server, member, form, state, do="submit")
    assert len(submitted(admin, form)) == 1


def test_a_client_id_that_is_used_meanwhile_gives_that_submission(server, admin, member):
    form = admin.publish(TEXTS[0])
    body = {"values": {"controls": {"a": "first"}}, "clientId": "once"}
    with while_evaluating(lambda: member.ok("POST", f"/api/forms/{form}/submissions", body)):
        assert submit(server, member, form, "once", a="second").values["controls"] == {"a": "first"}
    assert submitted(admin, form) == [{"a": "first"}]


def test_a_submission_follows_a_global_that_changes_meanwhile_a_bounded_number_of_times(server, admin, member):
    set_global(admin, key := unique("rate"), 0)
    form = admin.publish({"kind": "number", "name": "rate", "value": {"expr": f"globals.{key}"}})
    changes = [lambda value=value: set_global(admin, key, value) for value in range(1, MAX_ATTEMPTS + 2)]
    with while_evaluating(changes[0]):
        submit(server, member, form)
    with while_evaluating(*changes[1:]), pytest.raises(Unavailable, match="Nothing was saved"):
        submit(server, member, form)
    assert submitted(admin, form) == [{"rate": 1}]


def test_a_form_that_is_withdrawn_meanwhile_takes_no_submission(server, admin, member):
    form = admin.publish(TEXTS[0])
    with (
        while_evaluating(lambda: admin.ok("POST", f"/api/forms/{form}/withdraw")),
        pytest.raises(NotFound, match="withdrawn"),
    ):
        submit(server, member, form)
    assert submitted(admin, form) == []


def test_a_document_that_is_deleted_meanwhile_is_not_submitted(server, admin, member):
    form, scan = admin.publish({"kind": "capture", "name": "scan"}), member.upload(Image.new("RGB", (8, 8)))

    def remove():
        with server.db.writing() as connection:
            connection.execute(delete(documents).filter_by(id=scan))

    with while_evaluating(remove), pytest.raises(Invalid, match="no such document"):
        submit(server, member, form, scan=scan)


def test_simultaneous_visits_are_counted_exactly(own_server):
    form = own_server.start().client("admin").publish(TEXTS[0], access="public")

    def visit(_number):
        return visitor.get(f"/f/default/{form}", headers={"Cookie": ""}).status_code

    with own_server.anonymous() as visitor, ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(visit, range(versions.NEW_VISITORS.count + 10)))
    assert statuses == [200] * versions.NEW_VISITORS.count + [429] * 10


def test_a_draft_is_validated_again_when_its_global_is_deleted_meanwhile(server, admin):
    set_global(admin, key := unique("rate"), 0)
    form = admin.draft({"kind": "number", "name": "rate", "value": {"expr": f"globals.{key}"}})
    with server.db.reading() as connection:
        definition = store.get_draft_by_key(connection, "default", form)
    with while_validating(lambda: admin.ok("DELETE", f"/api/globals/{key}")), pytest.raises(Invalid, match=key):
        asyncio.run(forms_api.put_form.fn(server.db, admin.user, unique("form"), definition))


def test_publishing_takes_the_draft_that_was_saved_meanwhile_unless_it_names_the_one_it_saw(server, admin):
    form = admin.draft(TEXTS[0])
    seen = admin.get(f"/api/forms/{form}").headers["etag"]

    def retitle(title):
        return lambda: admin.ok("PUT", f"/api/forms/{form}", {"title": title})

    with while_validating(retitle("Second")), pytest.raises(Stale):
        asyncio.run(forms_api.publish_form.fn(server.db, admin.user, form, seen))
    with while_validating(retitle("Third")):
        published = asyncio.run(forms_api.publish_form.fn(server.db, admin.user, form))
    assert published.version == 1
    assert "Third" in admin.get(f"/f/default/{form}").text


def test_a_designers_edit_does_not_overwrite_one_that_was_saved_meanwhile(server, admin):
    form = admin.draft(TEXTS[0])
    with (
        server.db.reading() as connection,
        while_validating(lambda: admin.ok("PUT", f"/api/forms/{form}", {"title": "Theirs"})),
    ):
        fields = FormFields(
            {"etag": [etag(store.get_draft_by_key(connection, "default", form))], "set.title": ["Mine"]}
        )
        edit = editing.plan_edit(connection, admin.user, form, fields, checked=None)
    with pytest.raises(Outdated), server.db.writing() as connection:
        editing.store_edit(connection, admin.user, edit, fields)
    assert admin.ok("GET", f"/api/forms/{form}")["title"] == "Theirs"
