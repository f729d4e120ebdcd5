"""Erasure and disclosure reach all that is held about a person, and nothing of anyone else."""

import pytest
from PIL import Image
from sqlalchemy import delete

from formside.workflows.former_owners import former_submitters
from support.designer import Screen
from support.people import REASON, add_visitor, disclose, give_permissions, preview_erasure
from support.server import unique
from support.tabs import Tab

EMAIL = {"kind": "text", "name": "email", "label": "Your address", "personal": True}
NOTE = {"kind": "text", "name": "note", "label": "Note"}
SCAN = {"kind": "capture", "name": "scan", "label": "Scan"}
PICTURE = Image.new("L", (40, 40), 255)


def submit(client, form, **controls):
    return client.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": controls}})["id"]


def list_ids(admin, form):
    return [each["id"] for each in admin.ok("GET", f"/api/forms/{form}/submissions")["items"]]


def test_a_submission_leads_to_its_visitor_but_a_members_stands_alone(server, admin, member):
    form = admin.publish(NOTE, SCAN, access="public")
    visitor = add_visitor(server, form)
    unsubmitted, theirs = visitor.upload(PICTURE), [submit(visitor, form) for _each in range(2)]
    scan, spare = member.upload(PICTURE), member.upload(PICTURE)
    first, second = submit(member, form, scan=scan), submit(member, form)

    def erase(submission, **more):
        counts = admin.ok("POST", "/api/erasures", {"submission": submission} | REASON | more)
        return counts["submissions"], counts["documents"]

    assert erase(theirs[0], preview=True) == erase(theirs[0]) == (2, 1)
    assert erase(first, preview=True) == erase(first) == (1, 1)
    assert list_ids(admin, form) == [second]
    assert visitor.get(f"/api/documents/{unsubmitted}").status_code == 404
    assert [member.get(f"/api/documents/{each}").status_code for each in (scan, spare)] == [404, 200]
    assert admin.post("/api/erasures", json={"submission": first} | REASON).status_code == 404
    stranger = server.client("admin", workspace=unique("other"))
    assert stranger.post("/api/erasures", json={"submission": second} | REASON).status_code == 404


def test_a_value_takes_only_the_submissions_that_hold_it_in_a_personal_control(admin, member):
    name, other = unique("Ánn "), unique("Bob ")
    claims, trips = (
        admin.publish(EMAIL, NOTE, SCAN),
        admin.publish({"kind": "repeat", "name": "rows", "controls": [EMAIL]}),
    )
    marked_later = admin.publish(NOTE)
    shared, own = member.upload(PICTURE), member.upload(PICTURE, name="../../own.png")
    taken = submit(member, claims, email=name, scan=own)
    submit(member, claims, email=name.upper(), scan=shared)
    submit(member, trips, rows=[{"email": other}, {"email": name}])
    submit(member, marked_later, note=name)
    kept = [submit(member, claims, email=other, note=name, scan=shared), submit(member, claims, email=f"Jo{name}")]
    admin.ok("PUT", f"/api/forms/{marked_later}", {"title": "A form", "controls": [NOTE | {"personal": True}]})

    copy = disclose(admin, value=name)
    assert (
        f"Your address: {name}\nNote: \nScan: files/1-_.._own.png"
        in copy[f"submissions/{taken}/submission.txt"].decode()
    )
    assert copy[f"submissions/{taken}/files/1-_.._own.png"] == member.get(f"/api/documents/{own}/content").content
    assert len([path for path in copy if path.endswith("submission.json")]) == 4

    counts = admin.ok("POST", "/api/erasures", {"value": f" {name.lower()}", "reason": f"{name} asked"})
    assert (counts["submissions"], counts["documents"]) == (4, 1)
    assert (list_ids(admin, claims), list_ids(admin, trips), list_ids(admin, marked_later)) == (kept[::-1], [], [])
    assert [member.get(f"/api/documents/{each}").status_code for each in (own, shared)] == [404, 200]
    assert admin.ok("GET", "/api/audit?kind=erasure")["items"][0]["text"] == "[PERSONAL] asked"
    assert name[4:] not in admin.get("/api/audit/export").text
    assert admin.post("/api/erasures", json={"value": name} | REASON).json()["code"] == "value_not_found"


def test_a_submission_is_erased_by_the_reference_that_its_submitter_was_given(server, admin, member):
    form = admin.publish(NOTE)
    kept, erased = submit(member, form, note="Kept"), submit(member, form, note="Erased")
    asked = {"submission": admin.ok("GET", f"/api/forms/{form}/submissions/{erased}")["reference"].lower()} | REASON
    assert server.client("admin", workspace=unique("w")).post("/api/erasures", json=asked).status_code == 404
    assert admin.ok("POST", "/api/erasures", asked)["submissions"] == 1
    assert list_ids(admin, form) == [kept]


def test_a_copy_and_a_preview_show_nothing_of_a_form_that_the_officer_may_not_read(server, admin, member):
    open_form, closed = admin.publish(EMAIL), admin.publish(EMAIL, NOTE, SCAN, title="Grievances")
    admin.ok("PUT", f"/api/forms/{closed}/policy", {"readers": ["designer"]})
    address = unique("ann@")
    shown = submit(member, open_form, email=address)
    submit(member, closed, email=address, note="Secret", scan=member.upload(PICTURE, name="Secret.png"))
    Tab(member, closed).type(note="Secret")

    for whom in ({"value": address}, {"user": member.user.id}):
        copy = disclose(admin, **whom)
        assert (b"Secret" in b"".join(copy.values()), "Secret" in "".join(copy)) == (False, False)
        assert (f"submissions/{shown}/submission.txt" in copy, b"not complete" in copy["README.txt"]) == (True, True)
    page, fields = preview_erasure(admin, "value", address)
    assert (shown in page, "Grievances" in page, "A copy will lack 2 items" in page) == (True, False, True)
    assert admin.post("/admin/erasure/copy", data=fields).content.startswith(b"PK")
    assert "Exported it" in admin.get(f"/submissions/{open_form}/{shown}").text
    assert server.client("designer").post("/api/disclosures", json={"value": address} | REASON).status_code == 403
    assert admin.ok("POST", "/api/erasures", {"value": address} | REASON)["submissions"] == 2


def test_the_page_erases_only_whom_its_preview_showed_and_says_whom(server, admin, member):
    form, address = admin.publish(EMAIL), unique("ann@")
    submit(member, form, email=address)
    _page, fields = preview_erasure(admin, "value", address)
    submit(member, form, email=address)
    assert admin.post("/admin/erasure", data=fields).status_code == 412

    _page, fields = preview_erasure(admin, "user", member.user.username)
    other = server.client("member")
    assert admin.post("/admin/erasure", data=fields | {"key": other.user.username}).status_code == 412
    assert len(list_ids(admin, form)) == 2
    assert f"Erased: {member.user.name}" in admin.post("/admin/erasure", data=fields).text
    assert list_ids(admin, form) == []


@pytest.mark.parametrize("by_first_release", [False, True])
def test_what_a_deleted_account_left_is_erased_by_one_of_its_conversations(
    server, admin, member, chat_form, by_first_release
):
    form = chat_form(SCAN, audit=True)
    (chat := member.converse(form)).ask()
    values = {"controls": {"scan": member.upload(PICTURE)}, "conversations": {"copilot": chat.opening["id"]}}
    member.ok("POST", f"/api/forms/{form}/submissions", {"values": values})
    member.upload(PICTURE)
    if not by_first_release:
        submit(member, form)
    admin.post(f"/admin/people/{member.user.id}/delete")
    if by_first_release:
        with server.db.writing() as connection:
            connection.execute(delete(former_submitters).filter_by(user_id=member.user.id))

    page, _fields = preview_erasure(admin, "reference", chat.opening["reference"])
    assert "Delete their account" not in page
    assert admin.ok("POST", "/api/erasures", {"reference": chat.opening["reference"]} | REASON)["documents"] == 2
    assert list_ids(admin, form) == []


def test_deleting_the_account_too_needs_its_permission_and_is_logged(server, admin, member):
    officer, form = give_permissions(server, "data.erase"), admin.publish(NOTE)
    submit(member, form)
    page, fields = preview_erasure(officer, "user", member.user.username)
    assert "Delete their account" not in page
    assert officer.post("/admin/erasure", data=fields | {"account": "true"}).status_code == 403
    assert len(list_ids(admin, form)) == 1
    admin.post("/admin/erasure", data=fields | {"account": "true"})
    assert admin.ok("GET", "/api/audit?kind=config")["items"][0]["action"] == "person.deleted"
    assert member.get("/api/preferences").status_code == 401


def test_a_program_deletes_an_embedded_users_account_too(server, admin):
    claims = {"form": admin.publish(NOTE), "user": {"id": (guest := unique("guest")), "name": "Guest"}}
    embedded = server.anonymous(admin.ok("POST", "/api/embed-tokens", claims)["token"])
    wanted = {"submission": submit(embedded, claims["form"]), "account": True} | REASON
    assert give_permissions(server, "data.erase").post("/api/erasures", json=wanted).status_code == 403
    assert admin.ok("POST", "/api/erasures", wanted)["submissions"] == 1
    assert admin.post("/api/erasures", json={"embedUser": guest} | REASON).status_code == 404


def test_a_value_takes_the_chat_in_which_a_visitor_gave_it(server, admin, member, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form, address = admin.publish(EMAIL, chat, access="public"), f"{unique('ann')}@example.com"
    senders = add_visitor(server, form), member
    chats = [each.converse(form, values={"controls": {"email": address}}) for each in senders]
    for each in senders:
        submit(each, form, email=address)
    assert sum(path.startswith("conversations/") for path in disclose(admin, value=address)) == 1
    counts = admin.ok("POST", "/api/erasures", {"value": address} | REASON)
    assert (counts["submissions"], counts["conversations"]) == (2, 1)
    assert [each.client.get(each.path).status_code for each in chats] == [404, 200]


def test_a_check_that_is_put_goes_with_whoever_first_sent_it(server, admin):
    chat, designer = {"kind": "chat", "name": "copilot"}, server.client("designer")
    goes, stays = ({"name": "A check", "chat": "copilot", "prompt": each} for each in ("Goes", "Stays"))
    path = f"/api/forms/{designer.draft(chat, checks=[goes])}"
    saved = admin.put(path, json={"title": "A form", "controls": [chat], "checks": [goes, stays]})
    assert saved.headers["ETag"] == admin.get(path).headers["ETag"]
    admin.ok("POST", "/api/erasures", {"user": designer.user.id} | REASON)
    assert [each["prompt"] for each in admin.ok("GET", path)["checks"]] == ["Stays"]


def test_only_the_erased_designers_checks_go(server, admin, chat_form):
    form, designer = chat_form(), server.client("designer")
    for author, prompt in ((admin, "Stays"), (designer, "Goes")):
        (trial := author.converse(form, version="draft")).ask(prompt)
        author.ok("POST", f"{trial.path}/checks", {})
    admin.ok("POST", "/api/erasures", {"user": designer.user.id} | REASON)
    assert [each["prompt"] for each in admin.ok("GET", f"/api/forms/{form}")["checks"]] == ["Stays"]


def test_a_check_goes_with_whoever_rewrote_its_prompt(server, admin):
    screen, designer = Screen(admin, {"kind": "chat", "name": "copilot"}), server.client("designer")
    for _each in range(2):
        screen.send(do="add-check", tab="checks")
    screen.type("checks[0].prompt", "Stays")
    screen.client = designer
    screen.type("checks[1].prompt", "Goes")
    admin.ok("POST", "/api/erasures", {"user": designer.user.id} | REASON)
    assert [each["prompt"] for each in admin.ok("GET", f"/api/forms/{screen.key}")["checks"]] == ["Stays"]
