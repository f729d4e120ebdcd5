import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from PIL import Image

from formside.db.paging import PAGE_SIZE
from formside.submissions.store import submissions
from support.server import errors_of, unique

INVOICE = [
    {"kind": "number", "name": "net", "required": True, "min": 0},
    {"kind": "number", "name": "gross", "decimals": 2, "value": {"expr": "controls.net * 1.2"}},
    {"kind": "text", "name": "reason", "required": True, "visible": {"expr": "controls.net > 1000"}},
]
ROWS = [
    {"kind": "repeat", "name": "lines", "minRows": 1, "controls": [
        {"kind": "number", "name": "count", "required": True, "default": 1},
        {"kind": "number", "name": "price"},
        {"kind": "number", "name": "amount", "value": {"expr": "controls.count * controls.price"}},
    ]},
    {"kind": "number", "name": "total", "value": {"expr": "sum(controls.amount)"}},
]  # fmt: skip


def submit(client, form, controls, **body):
    return client.post(f"/api/forms/{form}/submissions", json={"values": {"controls": controls}, **body})


def stored(response):
    assert response.status_code == 201, response.text
    return response.json(parse_float=Decimal)["values"]["controls"]


def filling_id(client, page):
    return re.search(r'name="filling" value="(\w+)"', client.get(page).text)[1]


def upload(client):
    return client.upload(Image.new("RGB", (8, 8)))


def test_the_server_calculates_and_drops_what_is_hidden(admin, member):
    form = admin.publish(*INVOICE, variables=[{"name": "desk", "default": "North"}])
    submitted = submit(member, form, {"net": 10.01, "gross": 1, "reason": ["not even text"]})
    assert stored(submitted) == {"net": Decimal("10.01"), "gross": Decimal("12.01"), "reason": None}
    assert submitted.json()["values"]["variables"] == {"desk": "North"}
    assert errors_of(submit(member, form, {"net": 2000, "reason": "  "})) == {"controls.reason": "This is required."}


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("control", "good", "bad"),
    [
        ({"kind": "text", "format": "email"}, "a@b.example", "a@b"),
        ({"kind": "text", "format": "phone"}, "+36 (1) 234-5678", "call me"),
        ({"kind": "text", "format": "url"}, "https://example.com/a?b", "javascript:alert(1)"),
        ({"kind": "text", "pattern": "(a+)+b"}, "aab", "a" * 5000),
        ({"kind": "longText", "maxLength": 3}, "a\nb", "abcd"),
        ({"kind": "number"}, 1, "1"),
        ({"kind": "number"}, 0, True),
        ({"kind": "number", "decimals": 0, "max": 5}, 5, 4.5),
        ({"kind": "number", "max": 5}, 5, 6),
        ({"kind": "date", "min": {"expr": "date('2031-03-09')"}}, "2031-03-09", "2031-03-08"),
        ({"kind": "date"}, "2032-02-29", "2031-02-29"),
        ({"kind": "checkbox", "required": True}, True, False),
        ({"kind": "dropdown", "options": [{"value": "a", "label": "Apple"}]}, "a", "Apple"),
        ({"kind": "radio", "options": ["a"]}, "a", "b"),
        ({"kind": "checklist", "options": ["a", "b"], "required": True}, ["a", "b"], []),
        ({"kind": "checklist", "options": ["a"]}, ["a"], ["a", "z"]),
        ({"kind": "number", "validation": {"expr": "controls.it != 13"}}, 12, 13),
    ],
)
def test_each_rule_is_judged_by_the_server(admin, control, good, bad):
    form = admin.publish(control | {"name": "it"})
    assert stored(submit(admin, form, {"it": good})) == {"it": good}
    assert errors_of(submit(admin, form, {"it": bad})).keys() == {"controls.it"}


def test_a_validation_has_its_own_message(admin):
    rule = {"validation": {"expr": "controls.n < 3"}, "validationMessage": "{{ controls.n }} is too many."}
    assert errors_of(submit(admin, admin.publish({"kind": "number", "name": "n", **rule}), {"n": 4})) == {
        "controls.n": "4 is too many."
    }


def test_a_default_fills_what_is_absent_and_holds_what_is_read_only(admin):
    boxes = [
        {"kind": "text", "name": name, "default": "D", "readOnly": name == "locked"}
        for name in ("absent", "emptied", "locked")
    ]
    values = stored(submit(admin, admin.publish(*boxes), {"emptied": None, "locked": "forged"}))
    assert values == {"absent": "D", "emptied": None, "locked": "D"}


def test_a_calculation_that_fails_says_why(admin):
    form = admin.publish(
        {"kind": "number", "name": "n"}, {"kind": "number", "name": "share", "value": {"expr": "1 / controls.n"}}
    )
    assert "divides by zero" in errors_of(submit(admin, form, {"n": 0}))["controls.share"]


def test_rows_are_calculated_checked_and_limited(admin):
    form = admin.publish(*ROWS)
    values = stored(submit(admin, form, {"lines": [{"price": 5}, {"count": 2, "price": 3}, {}]}))
    assert ([row["amount"] for row in values["lines"]], values["total"]) == ([5, 6, None], 11)
    assert errors_of(submit(admin, form, {"lines": [{}, {"count": None, "total": 1}]})).keys() == {
        "controls.lines[1].count",
        "controls.lines[1].total",
    }
    assert "at least 1" in errors_of(submit(admin, form, {}))["controls.lines"]
    assert "500" in errors_of(submit(admin, form, {"lines": [{}] * 501}))["controls.lines"]
    assert len(stored(submit(admin, form, {"lines": [{}] * 500}))["lines"]) == 500


def test_a_repeated_client_id_stores_nothing_new(admin, member):
    form = admin.publish(*INVOICE)
    with ThreadPoolExecutor(4) as threads:
        ids = set(threads.map(lambda _: submit(member, form, {"net": 1}, clientId="once").json()["id"], range(4)))
    assert submit(admin, form, {"net": 2}, clientId="once").json()["id"] not in ids
    assert (len(ids), len(admin.ok("GET", f"/api/forms/{form}/submissions")["items"])) == (1, 2)
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    assert submit(member, form, {"net": 1}).json()["code"] == "form_withdrawn"


def test_submissions_are_searched_read_and_guarded(server, admin, member):
    form = admin.publish({"kind": "text", "name": "city"})
    first, _second = (submit(member, form, {"city": city}).json() for city in ("Győr", "Whitby"))
    path = f"/api/forms/{form}/submissions"
    assert admin.ok("GET", path, params={"q": "GYŐR"})["items"] == [admin.ok("GET", f"{path}/{first['id']}")] == [first]
    assert admin.ok("GET", f"{path}.json") == admin.ok("GET", path)["items"]
    assert member.get(path).status_code == 403
    assert server.client("admin", workspace=unique("team")).get(path).status_code == 404


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_an_export_goes_past_the_first_page_and_its_etag_follows_a_removal(server, admin):
    form = admin.publish(*INVOICE)
    oldest, *_others = (submit(admin, form, {"net": net}).json()["id"] for net in range(PAGE_SIZE + 2))
    before = admin.get(path := f"/api/forms/{form}/submissions.json")
    assert [each["values"]["controls"]["net"] for each in before.json()] == list(range(PAGE_SIZE + 2))[::-1]
    with server.db.writing() as connection:
        connection.execute(submissions.delete().filter_by(id=oldest))
    assert admin.get(path).headers["ETag"] != before.headers["ETag"]


def test_a_submissions_page_shows_labels_and_only_the_variables_that_were_set(admin):
    variables = [{"name": "kept", "default": "x"}, {"name": "rate", "type": "number", "writable": True}]
    form = admin.publish({"kind": "text", "name": "why", "label": "Why {{ variables.kept }}?"}, variables=variables)
    submission = admin.ok("POST", f"/api/forms/{form}/submissions", {"values": {"variables": {"rate": 7.25}}})
    page = admin.get(f"/submissions/{form}/{submission['id']}", headers={"Accept-Language": "hu"}).text
    assert re.sub(r"<[^>]*>", " ", page.partition("<dl")[2].rpartition("</dl>")[0].partition(">")[2]).split() == [
        *("Why", "…?", "Üres"),
        *("rate", "7,25"),
    ]


def test_what_a_user_types_stays_text_in_content(admin):
    echo = {"kind": "content", "name": "echo", "text": "**You chose** {{ controls.colour }}"}
    page = f"/f/default/{admin.publish({'kind': 'text', 'name': 'colour'}, echo)}"
    typed = {"filling": filling_id(admin, page), "typed.colour": "<b>x</b> [y](https://example.com) *z*"}
    drawn = "<p><strong>You chose</strong> &lt;b&gt;x&lt;/b&gt; [y](https://example.com) *z*</p>"
    assert drawn in admin.post(page, data=typed).text


def test_a_preview_is_kept_until_the_draft_changes(admin):
    box = {"kind": "text", "name": "colour"}
    page = f"/design/{(form := admin.draft(box))}/preview"
    admin.post(page, data={"filling": filling_id(admin, page), "typed.colour": "teal"})
    assert 'value="teal"' in admin.get(page).text
    admin.ok("PUT", f"/api/forms/{form}", {"title": "T", "controls": [box | {"default": "red"}]})
    assert 'value="red"' in admin.get(page).text


def test_a_spreadsheet_runs_nothing_and_has_every_versions_columns(admin):
    form = admin.publish({"kind": "text", "name": "old"}, {"kind": "number", "name": "n"})
    texts = ["=1+1", "+1", "-1", "@x", " =1", "\t1", 'a,"b"\nc']
    for text in texts:
        submit(admin, form, {"old": text, "n": -2.5})
    admin.ok("PUT", f"/api/forms/{form}", {"title": "T", "controls": ROWS})
    admin.ok("POST", f"/api/forms/{form}/publish")
    submit(admin, form, {"lines": [{"price": 5}]})
    newest, *rows = csv.DictReader(
        io.StringIO(admin.get(f"/api/forms/{form}/submissions.csv").content.decode("utf-8-sig"))
    )
    assert [row["old"] for row in reversed(rows)] == [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    assert (rows[0]["n"], newest["lines"], newest["submission.version"]) == (
        "-2.5",
        "count: 1; price: 5; amount: 5",
        "2",
    )


def test_a_file_is_its_uploaders_until_it_is_submitted(server, admin, member):
    form, document = admin.publish({"kind": "capture", "name": "scan"}), upload(member)
    content = f"/api/documents/{document}/content"
    assert (member.get(content).headers["content-type"], admin.get(content).status_code) == ("image/png", 404)
    assert "controls.scan" in errors_of(submit(admin, form, {"scan": document}))
    stored(submit(member, form, {"scan": document}))
    assert (admin.get(content).status_code, server.client("auditor").get(content).status_code) == (200, 404)
    admin.ok("DELETE", f"/api/forms/{form}")
    assert member.get(content).status_code == 404


def test_each_visitor_is_someone_else_and_has_only_that_form(server, admin, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.publish({"kind": "capture", "name": "scan"}, chat, access="public")
    other, private = admin.publish(access="public"), admin.publish()
    one, two = (
        server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"])
        for _ in range(2)
    )
    conversation = one.converse(form)
    assert conversation.opening["welcome"] == "Hello, how can I help you today?"
    assert two.get(conversation.path).status_code == 404
    assert submit(one, form, {"scan": upload(one)}).json()["submitter"] is None
    assert [submit(one, key, {}).status_code for key in (other, private)] == [404, 404]
    assert [one.get(path).status_code for path in ("/api/forms", "/account", "/")] == [403] * 3
    assert server.anonymous().post("/api/visitor-tokens", json={"form": private}).status_code == 404
    admin.ok("PUT", f"/api/forms/{form}", {"title": "Members only now"})
    admin.ok("POST", f"/api/forms/{form}/publish")
    assert submit(one, form, {}, version=1).status_code == 404


def test_a_number_that_outgrows_the_limit_is_never_stored(admin):
    copy = {"kind": "number", "name": "copy", "decimals": 2, "value": {"expr": "controls.n"}}
    path = f"/api/forms/{admin.publish({'kind': 'number', 'name': 'n'}, copy)}/submissions"
    for digits, field in (("9" * 30 + ".999", "copy"), ("1." + "1" * 1000, "n"), ("0e-2000000", "n")):
        assert f"controls.{field}" in errors_of(
            admin.post(path, content='{"values": {"controls": {"n": ' + digits + "}}}")
        )


def test_a_half_filled_older_version_keeps_the_global_that_it_reads(admin, member):
    admin.ok("PUT", path := f"/api/globals/{(key := unique('g'))}", {"type": "string", "value": "x"})
    form = admin.publish({"kind": "text", "name": "a", "label": {"expr": f"upper(globals.{key})"}})
    page = f"/f/default/{form}"
    filling = {"filling": filling_id(member, page), "typed.a": "begun"}
    member.post(page, data=filling)
    admin.ok("PUT", f"/api/forms/{form}", {"title": "Without it"})
    admin.ok("POST", f"/api/forms/{form}/publish")
    assert admin.delete(path).status_code == 409
    assert [submit(each, form, {"a": "x"}, version=1).status_code for each in (member, admin)] == [201, 409]
    assert "Thank you" in member.post(page, data=filling | {"do": "submit"}).text
    admin.ok("DELETE", path)


def test_what_a_visitor_can_store_is_limited_and_ends_with_the_form(server, admin):
    form = admin.publish({"kind": "chat", "name": "copilot"}, access="public")
    visitor = server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"])
    statuses = [
        visitor.post("/api/conversations", json={"form": form, "control": "copilot"}).status_code for _ in range(31)
    ]
    assert statuses == [201] * 30 + [429]
    admin.ok("POST", f"/api/forms/{form}/withdraw")
    assert visitor.post("/api/documents", files={"file": b"x"}).json()["code"] == "form_withdrawn"
