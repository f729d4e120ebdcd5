from formside.accounts import groups
from formside.accounts.groups import Group
from support.designer import Screen
from support.mail import give_address, list_mails
from support.review import add_group, add_reviewer
from support.server import errors_of, unique

NOTE = {"kind": "text", "name": "note", "label": "Note"}
TELL = {"on": "created", "to": "desk@example.com", "subject": "About {{ controls.note }}"}


def submit(by, key, **controls):
    return by.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": controls}})["id"]


def test_a_notification_is_checked_and_follows_a_rename(admin):
    unfinished = [{"on": "created"}, TELL | {"to": "desk"}, TELL | {"on": "deleted"}]
    assert errors_of(admin.post(f"/api/forms/{admin.draft(NOTE, notifications=unfinished)}/publish")) == {
        "notifications[0].to": "Give an address, or choose a group.",
        "notifications[0].subject": "Write a subject.",
        "notifications[1].to": "“desk” is not an e-mail address.",
        "notifications[2].subject": "“controls.note” is not kept once a submission is deleted.",
    }
    elsewhere = {"title": "A form", "controls": [NOTE], "confirmation": "{{ submission.link }}"}
    assert "confirmation" in errors_of(admin.put(f"/api/forms/{unique('form')}", json=elsewhere))

    screen = Screen(admin, NOTE, notifications=[TELL])
    screen.type("controls[0].name", "remark")
    assert screen.stored["notifications"][0]["subject"] == "About {{ controls.remark }}"
    refusal = admin.post(f"/design/{screen.key}", data=screen.state | {"do": "remove", "name": "remark"})
    assert "E-mail 1 (Subject)" in refusal.text


def test_mail_keeps_the_readers_of_its_form(server, admin):
    readers, desk = add_group(server), unique("desk")
    reader, editor = add_reviewer(server, readers, role="admin"), server.client("designer")
    admin.ok("PUT", f"/api/globals/{desk}", {"type": "string", "value": "desk@example.com"})
    to = {"kind": "text", "name": "to", "value": {"expr": f"globals.{desk}"}}
    tell = TELL | {"to": "{{ controls.to }}", "body": "{{ submission.link }}"}
    key = admin.publish(NOTE, to, access="public", notifications=[tell])
    admin.ok("PUT", f"/api/forms/{key}/policy", {"readers": [readers]})
    published = admin.ok("GET", f"/api/forms/{key}")

    def publish(by, **changes):
        by.ok("PUT", f"/api/forms/{key}", published | changes)
        return by.post(f"/api/forms/{key}/publish").status_code

    for change in ({"to": "me@example.com"}, {"groups": ["designer"]}, {"body": "More"}, {"attachPdf": True}):
        assert publish(editor, notifications=[tell | change]) == 403
    assert publish(editor, controls=[NOTE, to | {"value": {"expr": "'me@example.com'"}}]) == 403
    assert publish(editor, title="Another title") == 200
    redirected = {"type": "string", "value": "me@example.com"}
    assert [each.put(f"/api/globals/{desk}", json=redirected).status_code for each in (editor, reader)] == [403, 200]

    visitor = server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": key})["token"])
    (mail,) = list_mails(server, submission_id=submit(visitor, key, note=(secret := unique("secret"))))
    assert mail.content.text.endswith(f"/submissions/{key}/{mail.submission_id}")  # and not the private link
    assert [secret in each.get("/admin/email").text for each in (admin, reader)] == [False, True]
    assert [each.get(f"/admin/email/{mail.id}").status_code for each in (admin, reader)] == [403, 200]
    entries = admin.ok("GET", "/api/audit", params={"form": key, "kind": "access"})["items"]
    assert [each["action"] for each in entries] == ["mail.read", "mails.listed"]


def test_a_group_is_told_until_it_is_deleted_and_its_own_submitter_sees_no_more_than_any(server, admin):
    team = add_group(server)
    first, second = add_reviewer(server, team, role="admin"), add_reviewer(server, team)
    office = {"kind": "text", "name": "note", "audience": "reviewers", "default": "fraud"}
    key = admin.draft(office, notifications=[TELL | {"to": "", "groups": [team]}])
    assert "has an e-mail address" in admin.ok("POST", f"/api/forms/{key}/publish")["warnings"][0]
    give_address(first, "first@example.com"), give_address(second, "second@example.com")

    mails = {each.recipient: each for each in list_mails(server, submission_id=submit(first, key))}
    assert [mails[each + "@example.com"].content.subject for each in ("first", "second")] == ["About", "About fraud"]
    assert first.get(f"/admin/email/{mails['second@example.com'].id}").status_code == 403

    assert not admin.post(f"/admin/groups/{team}/delete").is_error
    with server.db.writing() as connection:
        groups.save(connection, "default", Group(team, "Another team"))
    give_address(add_reviewer(server, team), "third@example.com")
    assert list_mails(server, submission_id=submit(admin, key)) == []
