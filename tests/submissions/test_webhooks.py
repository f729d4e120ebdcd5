"""Webhooks, sent by a real server to a receiver that verifies them with the Standard Webhooks library."""

import html
import re
from datetime import timedelta

import pytest
from sqlalchemy import select, update
from standardwebhooks import WebhookVerificationError

from formside.db import now
from formside.forms import store as forms
from formside.jobs import queue
from formside.submissions.webhooks import deliveries
from formside.submissions.webhooks.deliveries import DELIVER, KEEP_BODY, MAX_FAILURES
from formside.submissions.webhooks.store import webhooks
from formside.workflows import storage
from support import eventually
from support.review import Claims
from support.server import Server, errors_of, unique
from support.webhooks import SECRET, Receiver, submit_while_killing

NOTE = {"kind": "text", "name": "note"}


def submit(client, form, note="Hello"):
    return client.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"note": note}}})


def list_deliveries(admin, hook):
    return admin.ok("GET", f"{hook}/deliveries")["items"]


def wait_for_newest(admin, hook, **wanted):
    return eventually(lambda: [each for each in list_deliveries(admin, hook)[:1] if wanted.items() <= each.items()])[0]


def page_of(hook, delivery=None):
    return hook.replace("/api/", "/admin/") + (f"/deliveries/{delivery['id']}" if delivery else "")


def test_a_webhook_is_configuration_whose_secret_is_given_once(server, receiver):
    admin = server.client("admin", workspace=unique("other"))
    form, path = admin.publish(NOTE), "/api/webhooks/ledger"
    settings = {"url": "https://ledger.invalid/in", "forms": [form], "events": ["approved"]}
    added = admin.put(path, json=settings)
    secret, read = added.json()["secret"], admin.get(path)
    assert (read.json(), read.headers["etag"]) == (settings | {"key": "ledger"}, added.headers["etag"])
    assert admin.ok("GET", "/api/webhooks")["items"] == [read.json()]

    seen = {"If-Match": read.headers["etag"]}
    assert "secret" not in admin.ok("PUT", path, read.json() | {"events": ["rejected"]}, headers=seen)
    assert admin.put(path, json=settings, headers=seen).status_code == 412
    with server.db.reading() as connection:
        sealed = connection.scalar(select(webhooks.c.sealed_secret).filter_by(workspace=admin.user.workspace))
    assert (secret in sealed, server.installation.vault.decrypt(sealed)) == (False, secret)

    wrong = {"url": "ftp://ledger.invalid", "forms": ["missing"], "secret": "whsec_c2hvcnQ="}
    assert errors_of(admin.put(path, json=wrong)).keys() == {"url", "forms[0]", "secret"}
    assert errors_of(admin.put(path, json=settings | {"events": ["sent"]})).keys() == {"events[0]"}
    assert admin.put(path, json={"url": receiver.url}).json()["code"] == "private_address"

    admin.ok("DELETE", f"/api/forms/{form}")
    admin.ok("PUT", f"/api/forms/{form}", {"title": "Another form with that key", "controls": [NOTE]})
    assert admin.ok("GET", path)["forms"] == []
    assert "Sends nothing" in admin.get("/admin/webhooks").text

    admin.ok("DELETE", path)
    entries = admin.ok("GET", "/api/audit", params={"kind": "config"})["items"]
    assert [(each["action"], each.get("text")) for each in entries if each.get("target") == "ledger"] == [
        ("webhook.deleted", None),
        ("webhook.changed", "events"),
        ("webhook.added", None),
    ]


def test_each_event_is_signed_and_has_the_submission_as_it_was(server, receiver):
    claims = Claims(server)
    admin, hook = claims.admin, receiver.subscribe(claims.admin, forms=[claims.key])
    picky = receiver.subscribe(admin, forms=[claims.key], events=["rejected"])
    assert claims.claimant.post(claims.path, json={"values": {}}).status_code == 422
    submit(admin, admin.publish(NOTE))

    claim = claims.submit(cause="Hagel über Köln")
    claims.decide(claims.handler, claim, "return", comment="Too little")
    claim = claims.correct(claim, amount=2000).json()
    claim = claims.decide(claims.handler, claim, controls={"payout": 1500}).json()
    claims.decide(claims.manager, claim)
    bodies = sorted(receiver.wait_for(5), key=lambda body: body["data"]["revision"])
    assert [(each["type"], each["data"]["state"], each["data"]["values"]["controls"]["amount"]) for each in bodies] == [
        ("submission.created", "inReview", 50),
        ("submission.returned", "returned", 50),
        ("submission.corrected", "inReview", 2000),
        ("submission.advanced", "inReview", 2000),
        ("submission.approved", "approved", 2000),
    ]
    final = claims.read(admin, claim).json()
    assert (bodies[-1]["data"], bodies[-1]["timestamp"]) == (final | {"form": claims.key}, final["history"][-1]["time"])
    assert list_deliveries(admin, picky) == []
    with server.db.reading() as connection:
        listed = deliveries.list_for_submission(connection, forms.get(connection, "default", claims.key), claim["id"])
    assert [f"submission.{each.event}" for each in listed] == [each["type"] for each in bodies]

    admin.ok("DELETE", f"/api/forms/{claims.key}")
    assert receiver.wait_for(6)[-1]["data"] == {"form": claims.key, "id": claim["id"], "reference": claim["reference"]}
    assert [each["event"] for each in list_deliveries(admin, hook)] == ["deleted"]


@pytest.mark.slow
def test_a_delivery_is_retried_with_its_id_then_given_up_and_can_be_sent_again(server, admin, receiver):
    assert sum(map(queue.retry_delay, range(1, MAX_FAILURES)), timedelta()) > timedelta(days=1)
    form = admin.publish(NOTE)
    hook = receiver.subscribe(admin, forms=[form])
    receiver.statuses.extend([307, 500, 500])
    submit(admin, form)
    delivery = wait_for_newest(admin, hook, state="waiting", status=307)
    assert "not followed" in delivery["cause"]

    eventually(lambda: (each := list_deliveries(admin, hook)[0])["tries"] == 2 and each["nextTry"])
    first, second = receiver.received
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert int(first.headers["webhook-timestamp"]) < int(second.headers["webhook-timestamp"])

    with server.db.writing() as connection:  # a day goes by
        connection.execute(update(deliveries.deliveries).filter_by(id=delivery["id"]).values(failures=MAX_FAILURES - 1))
        queue.enqueue(connection, DELIVER, delivery["id"])
    wait_for_newest(admin, hook, state="failed", tries=3, status=500, nextTry=None)
    assert "Failed: 1" in admin.get("/admin/webhooks").text

    secret = html.unescape(re.search(r'value="(whsec_[^"]+)', admin.post(f"{page_of(hook)}/secret").text)[1])
    assert admin.post(f"{page_of(hook)}/send-failed").status_code == 303
    wait_for_newest(admin, hook, state="delivered", tries=4, cause=None)
    assert admin.post(f"{page_of(hook)}/send-failed").status_code == 409
    assert receiver.received[-1].verify(secret) == first.verify(SECRET)
    with pytest.raises(WebhookVerificationError):
        receiver.received[-1].verify(SECRET)

    admin.post(f"{page_of(hook, delivery)}/send")
    wait_for_newest(admin, hook, state="delivered", tries=5)
    assert {each.headers["webhook-id"] for each in receiver.received} == {delivery["id"]}

    with server.db.writing() as connection:
        deliveries.remove_expired(connection, now() + KEEP_BODY)
    assert "no longer kept" in admin.get(page_of(hook, delivery)).text
    assert admin.post(f"{page_of(hook, delivery)}/send").status_code == 409


def test_a_body_is_for_the_forms_readers_and_goes_with_its_submission(server, admin, member, receiver):
    form, marker = admin.publish(NOTE), unique("<zq")
    hook = receiver.subscribe(admin, forms=[form])
    receiver.status = 503
    submission = submit(member, form, marker)
    page = page_of(hook, wait_for_newest(admin, hook, status=503))
    assert html.escape(marker) in admin.get(page).text
    [reading] = admin.ok("GET", "/api/audit", params={"kind": "access", "form": form})["items"]
    assert reading["target"] == submission["id"]

    admin.ok("PUT", f"/api/forms/{form}/policy", {"readers": []})
    assert marker[1:] not in "".join(admin.get(each).text for each in (page, page_of(hook), f"{hook}/deliveries"))
    assert admin.post(f"{page}/send").status_code == 403

    receiver.status = 200
    admin.ok("DELETE", f"/api/forms/{form}/submissions/{submission['id']}")
    assert [wait_for_newest(admin, hook, event="deleted", state="delivered")] == list_deliveries(admin, hook)
    with server.db.reading() as connection:
        assert queue.find(connection, DELIVER.name, page.rpartition("/")[2]) is None


def test_a_submitter_does_not_see_the_reviewers_values_in_a_body(server, receiver):
    claims = Claims(server)
    hook = receiver.subscribe(claims.admin, forms=[claims.key], events=["approved"])
    claims.decide(claims.handler, claims.submit(claims.admin), controls={"payout": 987654321})
    page = page_of(hook, wait_for_newest(claims.admin, hook, state="delivered"))
    assert ["987654321" in each.get(page).text for each in (claims.admin, server.client("admin"))] == [False, True]


def test_the_guard_checks_the_address_at_each_try(server, admin, receiver):
    hook = receiver.subscribe(admin, forms=[])
    admin.post(f"{page_of(hook)}/test")
    assert receiver.wait_for(1)[0]["type"] == "webhook.test"

    with server.db.writing() as connection:  # as if someone else had entered a name that leads here
        connection.execute(update(webhooks).filter_by(url=receiver.url).values(allow_private=False))
    admin.post(f"{page_of(hook)}/test")
    assert "is private" in wait_for_newest(admin, hook, state="failed", tries=1)["cause"]
    assert len(receiver.received) == 1


@pytest.mark.slow
def test_a_receiver_that_hangs_with_thousands_due_delays_no_other(server, admin, receiver):
    form = admin.publish(NOTE)
    with Receiver() as hanging:
        hanging.is_answering.clear()
        stuck = hanging.subscribe(admin, forms=[form], events=["deleted"])
        receiver.subscribe(admin, forms=[form], events=["created"])
        ids = [submit(admin, form)["id"] for _submission in range(10)]
        with server.db.writing() as connection:
            for _round in range(200):
                deliveries.enqueue_deletions(connection, forms.get(connection, "default", form), ids)
        hanging.wait_for(DELIVER.concurrency)

        submit(admin, form)
        receiver.wait_for(11)
        assert len(hanging.received) == DELIVER.concurrency
        admin.ok("DELETE", stuck)


def test_earlier_revisions_and_the_reviewers_values_count_as_storage(server):
    def measure():
        with server.db.reading() as connection:
            return storage.measure(connection, "default").submissions

    claims = Claims(
        server, NOTE, {"kind": "number", "name": "amount"}, NOTE | {"name": "memo", "audience": "reviewers"}
    )
    before, claim = measure(), claims.submit(note="a" * 400)
    assert claims.decide(claims.handler, claim, "return", comment="b" * 400, controls={"memo": "c" * 400}).is_success
    assert claims.correct(claim, note="d" * 400).is_success
    assert 1600 < measure() - before < 2000


def test_what_is_stored_is_delivered_though_servers_are_killed(own_server):
    url = own_server.environment.get("FORMSIDE_DATABASE_URL")
    servers = [own_server.start(), *([Server(own_server.folder, url).start()] if url else [])]
    try:
        outcome = submit_while_killing(servers, count=40, kills=2, seed=1)
    finally:
        servers[-1].stop()
    assert (len(outcome.stored), outcome.message_ids) == (40, 40)
    assert outcome.delivered == outcome.stored
