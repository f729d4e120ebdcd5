"""The list's filters and orders, and the Summary."""

import csv
import html
import io
import random
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from sqlalchemy import select

from formside.submissions.provenance import ValueProvenance
from formside.submissions.results import blocks
from support.results import insert_submissions, wait_until_packed
from support.review import Claims
from support.server import errors_of, unique

KINDS = [{"value": "t", "label": "Theft"}, {"value": "f", "label": "Fire"}, {"value": "s", "label": "Storm"}]
CONTROLS = [
    {"kind": "text", "name": "cause", "label": "Cause"},
    {"kind": "number", "name": "amount", "label": "Amount", "unit": "£"},
    {"kind": "date", "name": "day", "label": "Day"},
    {"kind": "checklist", "name": "kinds", "label": "Kinds", "options": KINDS},
    {"kind": "repeat", "name": "items", "label": "Items", "controls": [{"kind": "number", "name": "price"}]},
    {"kind": "number", "name": "payout", "label": "Payout", "audience": "reviewers"},
]
on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def list_all(client, key, query=""):
    found, cursor = [], ""
    while cursor is not None:
        page = client.ok("GET", f"/api/forms/{key}/submissions?{query}&cursor={cursor}")
        found, cursor = found + page["items"], page["next"]
    return found


def values_of(submissions, name):
    return [each["values"]["controls"].get(name) for each in submissions]


def read_summary(client, key, query=""):
    """The words of each card, by its heading."""
    page = client.get(f"/submissions/{key}/summary?{query}").raise_for_status().text
    page = re.sub(r"<(svg|caption).*?</\1>", "", page, flags=re.DOTALL)
    cards = re.findall(r"<h2 .*?>(.*?)</h2>(.*?)</section>", page, re.DOTALL)
    return {
        title: " ".join(html.unescape(re.sub("<.*?>", " ", card, flags=re.DOTALL)).split()) for title, card in cards
    }


def read_blocks(server):
    with server.db.reading() as connection:
        return b"".join(connection.scalars(select(blocks.series.c.texts)))


@on_sqlite
def test_values_are_filtered_and_sorted_by_their_type_and_follow_a_rename(server):
    claims = Claims(server, *CONTROLS)
    admin, key = claims.admin, claims.key
    claims.submit(cause="zebra", amount=9, day="2031-01-05", kinds=["s"], items=[{"price": 1}, {"price": 9}])
    claims.submit(cause="Élan", amount=10, day="1899-12-31", kinds=["t", "f"], items=[{"price": 5}])
    renamed = [each | {"name": "sum"} if each["name"] == "amount" else each for each in CONTROLS]
    claims.republish(controls=renamed, review=[], ids={"controls.sum": "controls.amount"}).raise_for_status()
    for controls in ({"cause": "apple", "sum": -2.5}, {}):
        admin.ok("POST", claims.path, {"values": {"controls": controls}})

    for query, causes in {
        "sort=sum": ["apple", "zebra", "Élan", None],
        "sort=-sum": ["Élan", "zebra", "apple", None],
        "sort=cause": ["apple", "Élan", "zebra", None],
        "sort=day": ["Élan", "zebra", None, "apple"],
        "sort=submission.time&state=inReview": ["zebra", "Élan"],
        "sort=-submission.state": ["Élan", "zebra", None, "apple"],
        "min.sum=-2.5&max.sum=9": ["apple", "zebra"],
        "is.sum=10.0": ["Élan"],
        "max.day=1900-01-01": ["Élan"],
        "is.kinds=f&is.kinds=s&has.cause=ÉL": ["Élan"],
        "answered.cause=false": [None],
        "min.items=2": ["zebra"],
        "min.items.price=4&max.items.price=6": ["Élan"],
    }.items():
        assert values_of(list_all(admin, key, query), "cause") == causes, query
        assert values_of(admin.ok("GET", f"{claims.path}.json?{query}"), "cause") == causes, query
    for query in (
        "min.amount=1",
        "min.sum=NaN",
        "min.sum=ten",
        "has.sum=1",
        "max.day=May",
        "sort=no",
        "answered.day=1",
    ):
        assert list(errors_of(admin.get(f"{claims.path}.xlsx?{query}"))) == [query.partition("=")[0]]

    address = "min.sum=9&sort=-sum&column=sum&column=kinds"
    page = html.unescape(admin.get(f"/submissions/{key}?{address}").text)
    assert re.findall("<td>([^<]*)</td>", page) == ["10 £", "Theft, Fire", "9 £", "Storm"]
    for link in ("/summary", "/delete", ".xlsx", ".zip", ".csv", ".json"):
        assert f"{link}?{address}" in page
    header, *rows = csv.reader(io.StringIO(admin.get(f"{claims.path}.csv?{address}&withState=true").text))
    assert (header[4:], rows[0][5:]) == (
        ["submission.reference", "submission.state", "sum", "kinds"],
        ["inReview", "10", "t, f"],
    )
    assert next(csv.reader(io.StringIO(admin.get(f"{claims.path}.csv").text)))[3:5] == ["submission.submitter", "cause"]
    assert read_summary(admin, key)["Amount"].startswith("Answered in 3 of 4 Total 16.5 £ Average 5.5 £ Median 9 £")


@on_sqlite
def test_staff_learn_nothing_of_the_offices_values_on_their_own_submission(server):
    claims = Claims(server, *CONTROLS)
    admin, key = claims.admin, claims.key
    for by, cause, payout in ((admin, "own", 7777), (claims.claimant, "other", 20)):
        claims.decide(claims.handler, claims.submit(by, cause=cause), controls={"payout": payout}).raise_for_status()
    colleague = server.client("admin")
    assert values_of(list_all(colleague, key, "sort=-payout&min.payout=1"), "payout") == [7777, 20]
    assert "Total 7,797" in read_summary(colleague, key)["Payout"]

    for query, causes in {
        "min.payout=1": ["other"],
        "answered.payout=false": ["own"],
        "sort=-payout": ["other", "own"],
        "sort=payout": ["other", "own"],
    }.items():
        assert values_of(list_all(admin, key, query), "cause") == causes
    assert read_summary(admin, key)["Payout"].startswith("Answered in 1 of 2 Total 20 ")
    assert "There is nothing to delete" in admin.get(f"/submissions/{key}/delete?min.payout=100").text
    for path in (f"/submissions/{key}?column=payout", f"{claims.path}.csv", f"{claims.path}.json"):
        assert re.search(r'[">:]7777[<",}]', colleague.get(path).text)
        assert not re.search(r'[">:]7777[<",}]', admin.get(path).text)


@on_sqlite
def test_the_summary_has_each_question_the_decisions_and_the_copilot(server):
    claims = Claims(server, *CONTROLS)
    assert "No submissions yet" in claims.admin.get(f"/submissions/{claims.key}/summary").text
    rows = [
        {
            "controls": {"amount": Decimal(amount), "kinds": kinds, "day": day, "items": [{"price": 2}, {"price": 4}]},
            "state": state,
            "wait": timedelta(hours=hours),
            "copilot": (ValueProvenance("amount", None, verified=True, changed=hours == 4),),
        }
        for amount, kinds, day, state, hours in (
            ("0.1", ["t"], "0001-01-01", "approved", 4),
            ("0.2", ["t", "f"], "9999-12-31", "rejected", 6),
            ("-0.3", None, None, "returned", 50),
        )
    ]
    insert_submissions(server, claims.key, rows, apart=timedelta(40))
    cards = read_summary(claims.admin, claims.key)
    assert cards["Kinds"] == "Answered in 2 of 3 Theft 2 100% Fire 1 50% Storm 0 0%"
    assert cards["Amount"].startswith("Answered in 3 of 3 Total 0 £ Average 0 £ Median 0.1 £ Lowest -0.3 £")
    assert "2 of the 3 values" in cards["Amount"]
    assert cards["Items › price"].endswith("Highest 4 2 3 50% 3 0 0% 4 3 50%")
    assert "Latest Dec 31, 9999" in cards["Day"]
    assert cards["State"] == "Sent back 1 33% Approved 1 33% Rejected 1 33%"
    assert cards["Time to a decision"].startswith("Median 5 hours Nine in ten within 6 hours")
    assert cards["The Copilot’s values"] == "Kept 2 67% Changed afterwards 1 33%"
    assert cards["Submissions over time"].count(" 1 33%") == 3
    assert read_summary(claims.admin, claims.key, "is.kinds=f")["Amount"].startswith("Answered in 1 of 1 Total 0.2 £")

    entry = claims.admin.ok("GET", "/api/audit", params={"kind": "access", "form": claims.key})["items"][0]
    assert (entry["action"], entry["counts"]) == ("submissions.summarized", {"submissions": 1})
    assert claims.handler.get(f"/submissions/{claims.key}/summary").status_code == 403


@pytest.mark.slow
def test_packed_submissions_follow_each_decision_deletion_and_erasure(server):
    claims, marker, chance = Claims(server, *CONTROLS), unique("zq"), random.Random(1)
    admin, key = claims.admin, claims.key
    waiting, erased = claims.submit(cause="waiting"), claims.submit(admin, cause=marker)
    causes = ["leak", "Fire", "hail storm", None]
    size = blocks.BLOCK_BYTES // 200  # so that they make three blocks
    rows = [
        {"controls": {"cause": chance.choice(causes), "amount": chance.randrange(120)}, "size": size}
        for _each in range(450)
    ]
    insert_submissions(server, key, rows)
    wait_until_packed(server, key)
    assert marker.encode() in read_blocks(server)

    def check():
        """Compare with what the table of submissions itself gives."""
        everything = admin.ok("GET", f"{claims.path}.json")
        cheap = [each for each in everything if each["values"]["controls"]["amount"] <= 50]
        cheap.sort(key=lambda each: (not (cause := values_of([each], "cause")[0]), (cause or "").lower()))
        assert list_all(admin, key, "max.amount=50&sort=cause") == cheap
        since = everything[150]["time"]
        for query in (
            f"q=STORM+hail&from={since}",
            f"q={waiting['reference']}",
            "state=approved",
            f"changedSince={since}",
        ):
            assert list_all(admin, key, f"{query}&min.amount=0") == list_all(admin, key, query), query
        assert f"Total {sum(values_of(everything, 'amount')):,} £" in read_summary(admin, key)["Amount"]

    claims.decide(claims.handler, waiting, controls={"payout": 5}).raise_for_status()
    claims.submit(cause="late", amount=1)
    check()
    assert values_of(list_all(admin, key, "is.payout=5"), "cause") == ["waiting"]

    admin.ok("POST", "/api/erasures", {"submission": erased["id"], "reason": "Asked for"})
    assert marker.encode() not in read_blocks(server)
    shown = list_all(admin, key, "is.cause=leak&max.amount=20")
    page = admin.get(f"/submissions/{key}/delete?is.cause=leak&max.amount=20").text
    fields = dict(re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)">', page))
    assert admin.post(f"/submissions/{key}/delete", data=fields | {"max.amount": ""}).status_code == 412
    assert f"{len(shown)} submissions were deleted" in admin.post(f"/submissions/{key}/delete", data=fields).text
    wait_until_packed(server, key)
    assert len(admin.ok("GET", f"{claims.path}.json")) == 452 - len(shown)
    assert list_all(admin, key, "is.cause=leak&max.amount=20") == []
    check()


@on_sqlite
def test_an_exports_etag_follows_a_deletion_that_comes_with_a_decision(server):
    claims = Claims(server)
    decided, waiting, _newest = (claims.submit() for _each in range(3))
    claims.decide(claims.handler, decided)

    def get_etag():
        return claims.admin.get(f"{claims.path}.xlsx").headers["etag"]

    before = get_etag()
    assert get_etag() == before
    claims.admin.ok("DELETE", f"{claims.path}/{decided['id']}")
    claims.decide(claims.handler, waiting)
    assert get_etag() != before
