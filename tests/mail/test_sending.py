"""Mail from a running server to a real SMTP server."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pypdfium2
import pytest
from sqlalchemy import update

from formside.accounts import users
from formside.db import now
from formside.jobs import queue
from formside.mail import outbox
from formside.submissions.notifications.events import WRITE_MAILS
from support.designer import Screen
from support.mail import PUBLIC_URL, MailServer, give_address, list_mails, text_of
from support.review import CONTROLS, Claims
from support.server import Server, assert_no_traceback, unique

pytestmark = pytest.mark.slow

EMAIL = {"kind": "text", "name": "email", "label": "E-mail"}
RECEIPT = {"on": "created", "to": "{{ controls.email }}", "subject": "Received", "body": "{{ submission.link }}"}


@pytest.fixture(scope="module")
def smtp():
    with MailServer() as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory, smtp):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    running = Server(tmp_path_factory.mktemp("mail"), url, **smtp.settings()).start()
    yield running
    running.stop()
    assert_no_traceback(running.output)


def new_address(stem="person"):
    return unique(stem) + "@example.com"


def visit(server, key):
    return server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": key})["token"])


def submit(by, key, **controls):
    return by.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": controls}})


def read_all(message):
    (attached,) = message.iter_attachments()
    pages = pypdfium2.PdfDocument(attached.get_content())
    return "\n".join([text_of(message), text_of(message, "html"), *(p.get_textpage().get_text_range() for p in pages)])


def test_each_recipient_of_a_reviewed_claim_gets_only_what_they_may_read(server, smtp, admin):
    desk, typed = new_address("desk"), new_address()
    approved = {
        "on": "approved",
        "when": {"expr": "controls.payout > 100"},
        "to": desk + ", {{ controls.email }}",
        "subject": "{{ submission.state }}: {{ controls.cause }}",
        "body": "{{ controls.payout }} {{ submission.reviewer }} {{ submission.comment }} {{ submission.link }}",
        "attachPdf": True,
    }
    deleted = {"on": "deleted", "to": desk, "subject": "Deleted {{ submission.reference }}"}
    never = approved | {"when": {"expr": "controls.amount > 100"}, "subject": "Never"}
    claims = Claims(server, *CONTROLS, EMAIL, access="public", notifications=[approved, never, deleted])
    handler = give_address(claims.handler, new_address("handler"))
    claim = claims.submit(visit(server, claims.key), cause="Hail", email=typed)

    request = text_of(smtp.wait_for(handler, claim["reference"]))
    assert f"{PUBLIC_URL}/submissions/{claims.key}/{claim['id']}" in request
    assert "Hail" not in request

    assert claims.decide(claims.handler, claim, comment="Suspicious", controls={"payout": 987.65}).is_success
    for_staff, for_visitor = (read_all(smtp.wait_for(each, "approved: Hail")) for each in (desk, typed))
    internal = ("987.65", "Suspicious", claims.handler.user.name)
    assert all(each in for_staff for each in internal)
    assert not any(each in for_visitor for each in internal)
    private = re.search(rf"{PUBLIC_URL}(/r/[\w-]+)", for_visitor)[1]
    assert "/r/" not in for_staff

    rows = list_mails(server, submission_id=claim["id"])
    assert [(each.kind, each.state) for each in rows] == [("review", "sent"), *[("notification", "sent")] * 2]
    assert private not in str(rows) + admin.get(f"/admin/email/{rows[2].id}").text
    with server.db.writing() as connection:  # as when a server dies before it has noted the job's end
        queue.enqueue(connection, WRITE_MAILS, rows[1].origin)
    assert list_mails(server, submission_id=claim["id"]) == rows

    admin.ok("DELETE", f"{claims.path}/{claim['id']}")
    smtp.wait_for(desk, f"Deleted {claim['reference']}")
    assert [each.content.subject for each in list_mails(server, form_id=rows[0].form_id)] == [
        f"Deleted {claim['reference']}"
    ]


def test_a_mail_is_written_from_the_revision_that_its_event_made(server, smtp):
    sent_back = {"on": "returned", "to": "{{ submission.email }}", "subject": "Sent back"}
    sent_back["body"] = "{{ submission.state }}, {{ controls.amount }}, {{ submission.comment }}"
    claims = Claims(server, notifications=[sent_back])
    give_address(claims.claimant, new_address())
    claim = claims.submit(amount=50)
    claims.decide(claims.handler, claim, "return", comment="Too much")
    (first,) = list_mails(server, submission_id=claim["id"])
    assert claims.correct(claim, amount=20).is_success
    with server.db.writing() as connection:  # as if its job had not run until now
        outbox.remove(connection, outbox.mails.c.id == first.id)
        queue.enqueue(connection, WRITE_MAILS, first.origin)
    (late,) = list_mails(server, submission_id=claim["id"])
    assert late.content.text == "returned, 50, Too much"


def test_a_bad_address_holds_up_no_other_and_a_passing_refusal_is_tried_again(server, smtp, admin):
    smtp.put_off.clear()
    key = admin.publish(EMAIL, notifications=[RECEIPT])
    typed = [new_address("unknown"), new_address("busy"), f"{new_address()}, {new_address()}", new_address()]
    ids = [submit(admin, key, email=each)["id"] for each in typed]
    rows = [list_mails(server, submission_id=each)[0] for each in ids]
    assert [each.state for each in rows[::2] + rows[3:]] == ["failed", "failed", "sent"]
    assert "550 No such mailbox" in admin.get(f"/admin/email/{rows[0].id}").text
    assert "not one plain e-mail address" in admin.get("/admin/email?state=failed").text

    admin.post(f"/admin/email/{rows[1].id}/retry")
    assert smtp.wait_for(typed[1])["Message-ID"] == smtp.put_off[0]["Message-ID"]
    assert [admin.post(f"/admin/email/{each.id}/retry").status_code for each in rows[2:]] == [409, 409]


def test_visitors_cannot_flood_an_address_in_any_spelling(server, smtp, admin):
    keys, victim = [admin.publish(EMAIL, access="public", notifications=[RECEIPT]) for _ in range(2)], unique("victim")
    spellings = [f"{victim.upper() if n % 3 else victim}+{n}@Example.com" for n in range(14)]
    with ThreadPoolExecutor(7) as pool:
        list(pool.map(lambda key, typed: submit(visit(server, key), key, email=typed), keys * 7, spellings))
    held = list_mails(server, state="held")
    assert (sum(victim in each.recipient.lower() for each in smtp.taken), len(held)) == (10, 4)
    assert "has had 10 mails within an hour" in admin.get("/admin/email?state=held").text
    admin.post(f"/admin/email/{held[0].id}/retry")
    assert f"{PUBLIC_URL}/r/" in text_of(smtp.wait_for(held[0].recipient))


def test_a_password_link_is_mailed_and_is_not_in_the_outbox(server, smtp, admin):
    person = {"name": "Ann", "username": unique("ann"), "enabled": "true", "byMail": "true"}
    assert admin.post("/admin/people/new", data=person | {"email": "ann"}).status_code == 422
    address = new_address()
    assert "on its way" in admin.post("/admin/people/new", data=person | {"email": address}).text
    link = re.search(r"/invitation/\S+", text_of(smtp.wait_for(address, "You are invited")))[0]
    assert server.anonymous().get(link).status_code == 200
    (row,) = list_mails(server, recipient=address)
    assert (row.sealed, link in str(row)) == (None, False)

    assert "on its way" in admin.post(f"/admin/people/{row.user_id}/invitation-mail").text
    assert server.anonymous().get(link).status_code != 200
    assert admin.post(f"/admin/people/{admin.user.id}/invitation-mail").status_code == 409


def test_a_designer_previews_a_mail_and_sends_a_test_to_their_own_address(server, smtp):
    designer = server.client("designer")
    screen = Screen(designer, EMAIL | {"format": "email"}, *CONTROLS)
    assert "We have received 7KQ4-M2XD" in screen.send(do="add-notification", tab="email")
    assert "<strong>[Cause]</strong>" in screen.type("notifications[0].body", "**{{ controls.cause }}**")
    test = {"do": "test-notification", "position": 0, "sample.controls.cause": "Hail"}
    assert "Account page" in designer.post(f"/design/{screen.key}", data=screen.state | test).text
    address = give_address(designer, new_address())
    assert f"on its way to {address}" in screen.send(test)
    assert "<strong>Hail</strong>" in text_of(smtp.wait_for(address, "Test: We have received"), "html")


def test_mails_wait_for_a_mail_server_and_only_recent_ones_then_go_out(tmp_path, smtp):
    server = Server(tmp_path).start()
    try:
        admin, old, recent, invited = server.client("admin"), new_address(), new_address(), new_address()
        key = admin.publish(EMAIL, notifications=[RECEIPT])
        for address in (old, recent):
            submit(admin, key, email=address)
        assert "No mail server is set" in admin.get(f"/design/{key}?tab=email").text
        assert server.command("token", "ann", "--role", "member", "--email", invited).returncode == 0
        with server.db.reading() as connection:
            ann = users.find_by_username(connection, "default", "ann")
        assert admin.post(f"/admin/people/{ann.id}/invitation-mail").is_success
        assert [each.state for each in list_mails(server)] == ["waiting"] * 3
        with server.db.writing() as connection:
            connection.execute(update(outbox.mails).filter_by(recipient=old).values(queued=now() - timedelta(days=4)))
        server.stop()
        server.environment |= smtp.settings()
        server.start()
        assert f"{PUBLIC_URL}/f/default/{key}/" in text_of(smtp.wait_for(recent))
        assert f"{PUBLIC_URL}/invitation/fs_" in text_of(smtp.wait_for(invited))
        assert [each.cause for each in list_mails(server, state="failed")] == ["It could not be sent within 3 days."]
        with server.db.writing() as connection:
            assert outbox.remove_expired(connection, now() + timedelta(days=31)) == 1  # the invitation
    finally:
        server.stop()
