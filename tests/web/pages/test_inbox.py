"""The Inbox, and the page on which a submission is read and decided on."""

import html
import json
import re
from decimal import Decimal

import pytest

from formside.accounts import users
from formside.accounts.users import Profile
from support import pages
from support.review import CONTROLS, Claims, add_reviewer
from support.server import eventually

pytestmark = pytest.mark.slow


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def listed(client, **query):
    return [words(each) for each in re.findall(r'(?s)<a class="entry".*?</a>', client.get("/inbox", params=query).text)]


def upload(client, sheet, name="invoice.pdf"):
    document = client.ok("POST", "/api/documents", files={"file": (name, pages.pdf(sheet))})["id"]
    client.ok("GET", f"/api/documents/{document}/pages/1/words")  # which waits until it has been read
    return document


class Desk:
    """A submission's page, which posts as its script does."""

    def __init__(self, client, claims, submission, **query):
        self.client, self.query = client, query
        self.path = f"/submissions/{claims.key}/{submission['id']}"
        self.html = self.live = client.get(self.path, params=query).raise_for_status().text

    @property
    def text(self):
        return words(self.html.partition('<div class="submission">')[2])

    @property
    def evidence(self):
        buttons = re.findall(r'data-mark="controls\.([^"]*)"(?: title="([^"]*)")?>([^<]*)', self.html)
        return {path: title or text for path, title, text in buttons}

    def send(self, **fields):
        always = re.findall(r'name="(\w+)" value="([^"]*)" data-always', self.live)
        data = {name: html.unescape(value) for name, value in always} | self.query | fields
        response = self.client.post(self.path, data=data, headers={"HX-Request": "true"})
        if response.is_success and response.text:
            self.live = response.text
        return response

    def decide(self, decision, **fields):
        return self.send(do="decide", decision=decision, **fields)


def test_the_inbox_lists_counts_and_searches_what_is_ones_own_to_decide(server):
    claims = Claims(server)
    assert "Nothing waits for you" in claims.handler.get("/inbox").text
    assert 'href="/inbox"' not in claims.claimant.get("/").text
    storm, theft, fire = (claims.submit(cause=cause, amount=2000) for cause in ("Storm", "Theft", "100% <b>Fire"))
    claims.submit(by=claims.handler, cause="Own")
    assert 'topbar__count">3<' in claims.handler.get("/").text
    assert ["Storm 2000" in listed(claims.handler)[0], len(listed(claims.manager))] == [True, 0]
    for search in ("0% <b>", fire["reference"][:7].lower()):
        (found,) = listed(claims.handler, q=search)
        assert "100% <b>Fire" in found

    claims.decide(claims.handler, storm)
    claims.decide(claims.handler, theft, "return")
    folders = [listed(claims.handler, inbox=each) for each in ("waiting", "returned", "decided")]
    assert [each["reference"] in only for each, (only,) in zip((fire, theft, storm), folders, strict=True)] == [
        True
    ] * 3
    claims.correct(theft, cause="Theft", amount=20)
    assert listed(claims.handler)[0].endswith("Corrected")
    assert (
        listed(claims.handler, inbox="returned") == listed(add_reviewer(server, claims.handlers), inbox="decided") == []
    )
    assert claims.handler.get("/inbox?inbox=other").status_code == 422
    readers = Desk(claims.admin, claims, fire).text
    assert f"{claims.handler.user.name} Found it in a search 2" in readers

    for _each in range(30):
        claims.submit()
    cursor = re.search(r'rel="next" href="[^"]*cursor=(\w+)', claims.handler.get("/inbox").text)[1]
    assert (len(listed(claims.handler)), len(listed(claims.handler, cursor=cursor))) == (30, 2)


def test_the_offices_controls_follow_their_rules_and_are_saved_once_with_the_decision(server):
    fees = {"kind": "repeat", "name": "fees", "controls": [{"kind": "number", "name": "fee", "required": True}]}
    payout = {"kind": "number", "name": "payout", "required": True, "max": {"expr": "controls.amount"}}
    rest = {"kind": "number", "name": "rest", "value": {"expr": "controls.amount - controls.payout"}}
    office = {"kind": "section", "name": "office", "audience": "reviewers", "controls": [payout, rest, fees]}
    items = {"kind": "repeat", "name": "items", "controls": [{"kind": "text", "name": "item"}]}
    claims = Claims(server, CONTROLS[1], items, office)
    first, second = claims.submit(amount=2000, items=[{"item": "Rug"}, {"item": "Lamp"}]), claims.submit()
    desk = Desk(claims.handler, claims, first, inbox="waiting")
    rival = Desk(add_reviewer(server, claims.handlers), claims, first)
    assert ("Approve and pass on" in desk.text, "Who has read this" in desk.text) == (True, False)

    assert "This is required." in desk.decide("approve").text
    assert "data-refused" in desk.decide("reject", **{"typed.payout": "much"}).text
    assert "Say what the submitter should correct" in desk.decide("return", **{"typed.payout": "1"}).text
    assert 'value="500"' in desk.send(**{"typed.payout": "1500", "typed.amount": "9"}).text
    assert claims.read(claims.admin, first).json()["revision"] == 1

    fee = {re.search(r'name="(typed\.fee@\w+)"', desk.live)[1]: "7.5"}
    following, again = (desk.decide("approve", comment="Fine", **fee).headers["HX-Redirect"] for _each in range(2))
    assert (following, second["id"] in following.partition("?")[0]) == (again, True)
    assert f"You approved {first['reference']} , and passed it on." in words(claims.handler.get(following).text)
    for changed in ({"decision": "reject"}, {"comment": "Other"}, {"typed.payout": "1"}):
        refusal = desk.decide(**{"decision": "approve", "comment": "Fine"} | fee | changed)
        assert (refusal.status_code, "Your earlier decision" in refusal.text) == (409, True)
    assert f"{claims.handler.user.name} has decided on this" in rival.decide("approve").json()["detail"]
    assert "is not waiting for you" in rival.client.get(rival.path).text
    assert "This waits at “Manager”" in Desk(claims.handler, claims, first).text

    last = Desk(claims.manager, claims, first, inbox="waiting")
    assert last.decide("approve").headers["HX-Redirect"].startswith("/inbox?")
    stored = json.loads(claims.read(claims.admin, first).text, parse_float=Decimal)
    assert (stored["state"], stored["revision"]) == ("approved", 3)
    assert stored["values"]["controls"] == first["values"]["controls"] | {
        "payout": 1500,
        "rest": 500,
        "fees": [{"fee": Decimal("7.5")}],
    }


def test_whoever_may_not_decide_is_told_why_and_sees_no_more_than_before(server):
    claims = Claims(server)
    claims.decide(
        add_reviewer(server, claims.handlers),
        own := claims.submit(by=claims.handler, amount=2000),
        controls={"payout": 7654},
        comment="Internal",
    )
    desk = Desk(claims.handler, claims, own)
    assert "someone else must decide" in desk.text
    assert [each for each in ("7654", "Internal", "Payout", "data-decision") if each in desk.html] == []
    assert claims.claimant.get(desk.path).status_code == 403

    manager = Desk(claims.manager, claims, own)
    for client in (claims.handler, claims.admin, claims.claimant):
        manager.client = client
        assert [manager.send().status_code, manager.decide("approve").status_code] == [403, 403]
    manager.client = claims.manager
    assert manager.send(state='{"version": 1, "locale": "no such"}').status_code == 422


def test_a_correction_shows_what_changed_and_earlier_revisions_stay_readable(server):
    columns = [{"kind": "text", "name": "item", "label": "Item"}, {"kind": "number", "name": "cost", "label": "Cost"}]
    items = {"kind": "repeat", "name": "items", "label": "Items", "controls": columns}
    claims = Claims(server, *CONTROLS, items, {"kind": "capture", "name": "bill", "label": "Bill"})
    rug, lamp, sofa = ({"item": item, "cost": 5} for item in ("Rug", "Lamp", "Sofa"))
    old, new = (upload(claims.claimant, pages.invoice(), name) for name in ("old.pdf", "new.pdf"))
    sent = claims.submit(cause="Storm", items=[rug, lamp, sofa], bill=old)
    claims.decide(claims.handler, sent, "return", comment="Wrong <bill>")
    claims.correct(sent, cause="Storm", amount=60, items=[lamp, sofa | {"cost": 9}], bill=new)

    desk = Desk(claims.handler, claims, sent)
    assert words(re.search(r'(?s)id="changes".*?(<dl>.*?</dl>)', desk.html)[1]) == (
        "Amount Before 50 After 60 Items › Row 1 Row removed Before Rug 5 Items › Row 2 › Cost Before 5 After 9 "
        "Bill Before old.pdf Pages: 1 After new.pdf Pages: 1"
    )
    assert "sent it back at “Claims desk” Revision 2 Wrong <bill>" in desk.text
    earlier = Desk(claims.handler, claims, sent, revision=1)
    assert ("Rug" in earlier.text, new in earlier.html, "data-decision" in earlier.html) == (True, False, False)
    assert claims.handler.get(desk.path, params={"revision": 4}).status_code == 404


def test_posted_values_are_found_in_the_files_only_where_they_stand(server):
    def field(kind, name, label):
        return {"kind": kind, "name": name, "label": label}

    receipt = [{"kind": "capture", "name": "receipt"}, field("number", "paid", "Total")]
    claims = Claims(
        server,
        *(field("number", "amount", "Total"), field("text", "supplier", "Supplier"), field("date", "day", "Date")),
        *(field("text", "number", "Invoice number"), field("text", "town", "Note"), field("number", "age", "Age")),
        {"kind": "repeat", "name": "costs", "controls": receipt},
        {"kind": "capture", "name": "bill"},
    )
    bill, till = upload(claims.claimant, pages.invoice()), upload(claims.claimant, pages.invoice(), "till.pdf")
    wrong = {"amount": 156.5, "supplier": "Harbour Lane Stationers plc", "number": "INV-2041", "day": "2025-03-01"}
    sent = claims.submit(
        **wrong, town="Dover", age=2025, bill=bill, costs=[{"receipt": till, "paid": 342.5}, {"paid": 78.25}]
    )
    eventually(lambda: listed(claims.handler)[0].endswith("1 to check"))
    assert Desk(claims.handler, claims, sent).evidence == {
        "amount": "Differs: invoice.pdf says 342.50",
        "town": "In invoice.pdf",
        "costs[0].paid": "In till.pdf",
        "costs[1].paid": "In invoice.pdf",
    }

    claims.decide(claims.handler, sent, "return")
    claims.correct(sent, amount=342.5, number="INV-20417", day="2025-03-14", bill=bill)
    assert Desk(claims.handler, claims, sent).evidence == dict.fromkeys(("amount", "day", "number"), "In invoice.pdf")
    assert "to check" not in listed(claims.handler)[0]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("day", "evidence"),
    [("2025-04-03", "In till.pdf"), ("2025-03-04", "In till.pdf"), ("2025-05-05", "Differs: invoice.pdf says")],
)
def test_a_date_that_reads_two_ways_is_in_its_file_either_way(server, day, evidence):
    files = [{"kind": "capture", "name": name} for name in ("bill", "receipt")]
    date = {"kind": "date", "name": "day", "label": "Date", "otherNames": ["Day"]}
    claims = Claims(server, CONTROLS[1], date, *files)
    (till := pages.Sheet()).write(50, 70, "Quayside Cafe", "Date: 03/04/2025")
    bill, receipt = upload(claims.claimant, pages.invoice()), upload(claims.claimant, till, "till.pdf")
    sent = claims.submit(day=day, amount=342.5, bill=bill, receipt=receipt)
    eventually(lambda: Desk(claims.handler, claims, sent).evidence.get("day", "").startswith(evidence))


def test_administrators_see_the_steps_that_nobody_can_take(server):
    claims = Claims(server, title=f"Stuck {id(server)}")

    def stuck(path):
        return [
            words(each) for each in re.findall(rf"<li>Stuck {id(server)} › (.*?)</li>", claims.admin.get(path).text)
        ]

    assert stuck("/admin/groups") == []
    claims.submit(), claims.submit(by=claims.handler)
    manager = claims.manager.user
    with server.db.writing() as connection:
        users.change(connection, "default", manager.id, Profile(manager.name, manager.username, ("member",)))
    assert stuck("/") == ["Claims desk: 1 submission waits"]
    assert stuck("/admin/groups") == ["Claims desk: 1 submission waits", "Manager: nothing waits yet"]
    assert "stuck-steps" not in claims.handler.get("/").text


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_coming_step_says_why_it_is_needed(server):
    claims = Claims(server, CONTROLS[0], CONTROLS[1] | {"currency": "GBP"})
    conditions = {
        "Fraud": 'controls.cause == "Theft" and controls.amount > 5',
        "Legal": "1 / (controls.amount - 1940) > 0",
        "Survey": "not empty(controls.cause)",
    }
    more = [
        claims.steps[1] | {"name": name, "title": name, "when": {"expr": when}} for name, when in conditions.items()
    ]
    assert claims.republish(review=[*claims.steps, *more]).is_success
    shown = Desk(claims.handler, claims, claims.submit(cause="Theft", amount=1940)).text
    reasons = [
        "Manager, since Amount is above £1,000.00",
        "Fraud, because of Amount, Cause",
        "Legal, since its condition could not be checked",
        "Survey, since Cause is filled in",
    ]
    assert " Still to come ".join(reasons) in shown
