import html
import re
from datetime import timedelta

import pytest
from PIL import Image
from sqlalchemy import select

from formside.db import now
from formside.forms import store as forms
from formside.forms.runtime.form_states import form_states
from formside.submissions import receipt_links
from formside.submissions import store as submissions
from formside.submissions.receipt_links import PrivateLink
from support.people import add_visitor, disclose
from support.review import CONTROLS, Claims
from support.server import unique
from support.tabs import Tab

BILL = {"kind": "capture", "name": "bill", "label": "Bill"}
LINES = {"kind": "repeat", "name": "lines", "controls": [{"kind": "text", "name": "part", "default": "Spare"}]}
BROWSING = {"Accept": "text/html"}

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def receipt_path(claims, submission):
    return f"/f/default/{claims.key}/receipts/{submission['id']}"


def mailed_path(server, claims, submission):
    with server.db.reading() as connection:
        form = forms.get(connection, "default", claims.key)
        stored = submissions.get(connection, form, submission["id"])
        return receipt_links.make_submitter_path(connection, server.installation.vault, form, stored)


def follow(server, link):
    """Open a link in a new browser, and give that with the page that it reaches."""
    browser = server.anonymous()
    return browser, browser.get(link, headers=BROWSING, follow_redirects=True)


def send_back(claims, submission):
    return claims.decide(
        claims.handler, submission, "return", comment="Add <the> cause", controls={"payout": 777}
    ).json()


def refusal(response):
    return response.status_code, response.json()["code"]


@on_sqlite
def test_a_visitors_receipt_survives_a_reload_and_its_link_opens_only_it_until_it_expires_or_is_deleted(server):
    claims = Claims(server, access="public", confirmation="We have your claim for {{ controls.amount }}.")
    tab = Tab(browser := server.anonymous(), claims.key).type(amount="50")
    drawn = tab.html
    assert tab.submit()
    [sent] = claims.admin.ok("GET", claims.path)["items"]
    path, link = receipt_path(claims, sent), re.search(r'value="(/r/[^"]+)"', tab.html)[1]
    for page in (tab.html, browser.get(path).text, follow(server, link)[1].text):
        assert all(each in page for each in (sent["reference"], "We have your claim for 50.", "In review", link))

    # A page that never heard the answer is told so, and is led to the receipt.
    browser.cookies.delete("formside_receipt")
    assert "closed in this browser" in browser.get(path).text
    tab.html = drawn
    assert refusal(tab.post(do="submit")) == (409, "submitted")
    assert tab.post(do="receipt").headers["HX-Redirect"] == path
    assert browser.get(f"{path}/pdf").content.startswith(b"%PDF")
    browser.post(f"{path}/close")
    assert (browser.get(path).status_code, dict(browser.cookies)) == (404, {})

    other, page = follow(server, link)
    second = claims.submit(by=add_visitor(server, claims.key))
    cookie = {"Cookie": f"formside_receipt={other.cookies['formside_receipt']}"}
    assert page.url.path == path
    assert other.get(receipt_path(claims, second), headers=cookie).status_code == 404
    assert "not valid" in follow(server, link.replace(sent["id"], second["id"]))[1].text
    vault = server.installation.vault
    expired = PrivateLink.read(vault, link[3:])._replace(expires=now() - timedelta(seconds=1))
    assert "has expired" in follow(server, expired.write_path(vault))[1].text
    assert other.get(path, headers={"Cookie": f"formside_receipt={expired.write_secret(vault)}"}).status_code == 404
    claims.admin.ok("DELETE", f"{claims.path}/{sent['id']}")
    assert all("may have been deleted" in each.text for each in (follow(server, link)[1], other.get(path)))
    assert link[3:] not in server.output


@on_sqlite
def test_a_member_sees_their_own_submissions_and_nothing_of_the_reviewers(server):
    claims = Claims(server)
    returned, waiting = send_back(claims, claims.submit()), claims.submit()
    theirs = claims.submit(by=claims.manager)
    path = receipt_path(claims, returned)

    listed, page = claims.claimant.get("/my-submissions").text, claims.claimant.get(path).text

    assert [each["reference"] in listed for each in (returned, waiting, theirs)] == [True, True, False]
    assert waiting["reference"] not in claims.claimant.get("/my-submissions?state=returned").text
    assert "1 of your submissions was sent back" in claims.claimant.get("/").text
    assert "Add &lt;the&gt; cause" in page
    assert [each for each in (claims.handler.user.name, "Payout", "/r/") if each in page] == []
    assert mailed_path(server, claims, returned) == path
    assert follow(server, path)[1].url.path == "/sign-in"
    for part in ("", "/pdf", "/correction"):
        assert claims.admin.get(path + part).status_code == 404


def test_a_correction_has_its_own_version_and_values_and_leaves_a_new_form_alone(server):
    note = {"kind": "text", "name": "note", "default": "Unsaid", "visible": {"expr": "controls.amount > 60"}}
    reset = {"on": "load", "do": "set", "target": "controls.cause", "value": "Unknown"}
    claims = Claims(server, *CONTROLS, BILL, LINES, note, actions=[reset])
    bill = claims.claimant.upload(Image.new("L", (40, 40), 255))
    sent = send_back(claims, claims.submit(cause="Hail", bill=bill, lines=[{"part": "Roof"}, {"part": "Door"}]))
    path = receipt_path(claims, sent) + "/correction"
    Tab(claims.claimant, claims.key).type(cause="Another claim")
    claims.republish(controls=CONTROLS).raise_for_status()
    claims.admin.ok("PUT", f"/api/forms/{claims.key}/policy", {"maxSubmissions": 1})

    Tab(claims.claimant, claims.key, path=path).type(amount="70")
    tab, stale = (Tab(claims.claimant, claims.key, path=path) for _ in range(2))
    assert "Add <the> cause" in tab.text
    assert "Payout" not in tab.text
    assert any("correction-" in name for name in disclose(claims.admin, user=claims.claimant.user.id))
    assert tab.submit()

    assert "Your correction has been sent" in tab.text
    stored = claims.read(claims.claimant, sent).json()
    lines = [{"part": "Roof"}, {"part": "Door"}]
    assert stored["values"]["controls"] == {
        "cause": "Hail",
        "amount": 70,
        "bill": bill,
        "lines": lines,
        "note": "Unsaid",
    }
    assert (stored["state"], stored["version"], stored["revision"]) == ("inReview", 1, 3)
    assert Tab(claims.claimant, claims.key).value("cause") == "Another claim"
    assert refusal(stale.post(do="submit")) == (409, "not_returned")
    assert claims.claimant.get(path).headers["Location"] == receipt_path(claims, sent)

    send_back(claims, stored)
    tab = Tab(claims.claimant, claims.key, path=path)
    assert refusal(stale.post(do="submit")) == (409, "filling_replaced")
    claims.admin.ok("DELETE", f"{claims.path}/{sent['id']}")
    assert "may have been deleted" in tab.post(do="submit").json()["detail"]
    assert claims.claimant.get(f"/api/documents/{bill}").status_code == 404
    with server.db.reading() as connection:
        assert connection.scalars(select(form_states.c.corrects).filter_by(user_id=claims.claimant.user.id)).all() == [
            ""
        ]


@on_sqlite
@pytest.mark.parametrize("who", ["visitor", "embedded"])
def test_a_private_link_corrects_its_submission_on_another_device_and_reaches_no_other(server, provider, who):
    chat = {"kind": "chat", "name": "copilot", "provider": server.client("admin").add_provider(provider)}
    variables = [{"name": "tier", "type": "string", "default": "basic"}]
    claims = Claims(server, *CONTROLS, BILL, chat, access="public", variables=variables)
    claims_of_site = {"form": claims.key, "user": {"id": "7", "name": "Eve"}, "variables": {"tier": "gold"}}
    sender = server.anonymous(claims.admin.ok("POST", "/api/embed-tokens", claims_of_site)["token"])
    sender = sender if who == "embedded" else add_visitor(server, claims.key)
    bill, unsent = (sender.upload(Image.new("L", (40, 40), 255)) for _ in range(2))
    sent, other = send_back(claims, claims.submit(by=sender, bill=bill)), send_back(claims, claims.submit(by=sender))
    claims.republish(controls=CONTROLS).raise_for_status()
    browser, _page = follow(server, mailed_path(server, claims, sent))
    path = receipt_path(claims, sent)
    assert [browser.get(f"{path}/files/{each}").status_code for each in (bill, unsent)] == [200, 404]

    tab = Tab(browser, claims.key, path=f"{path}/correction")
    assert "payout" not in tab.html.lower()
    browser.cookies.clear()  # a correction can take longer than the hour
    script = server.anonymous(html.unescape(re.search(r'data-token="([^"]+)"', tab.html)[1]))
    script.converse(claims.key, version=1).ask()
    assert claims.read(script, other).status_code == script.post(claims.path, json={}).status_code == 403
    assert script.get(receipt_path(claims, other)).status_code == 404
    assert script.get(receipt_path(claims, other) + "/correction").status_code == 404
    new_bill = script.upload(Image.new("L", (50, 50), 255))
    assert tab.type(cause="Hail", bill=new_bill).submit()

    assert claims.read(sender, sent).json()["values"] == {
        "controls": {"cause": "Hail", "amount": 50, "bill": new_bill},
        "variables": {"tier": "gold" if who == "embedded" else "basic"},
    }
    assert "In review" in browser.get(path).text


@on_sqlite
def test_an_untouched_correction_keeps_every_kind_of_value_and_fills_in_from_no_file_again(server, provider):
    admin, options = server.client("admin"), {"options": ["Roof", "Door"], "other": "Other"}
    admin.ok("PUT", f"/api/option-lists/{(key := unique('parts'))}", {"title": "Parts", "options": options["options"]})
    kinds = {
        "longText": ({}, "Two\nlines"),
        "date": ({}, "2026-02-17"),
        "checkbox": ({"default": True}, False),
        "text": ({"default": "Cleared by the submitter"}, None),
        "radio": (options, "Chimney"),
        "checklist": ({"optionsFrom": {"kind": "list", "key": key}, "other": "Other"}, ["Door", "Gutter"]),
    }
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "fill": ["cause"]}
    controls = [{"kind": kind, "name": f"{kind}1"} | settings for kind, (settings, _value) in kinds.items()]
    chat |= {"autoFill": True, "source": {"kind": "text", "document": {"expr": "controls.bill"}}}
    claims = Claims(server, *CONTROLS, *controls, LINES, BILL, chat)
    bill, added = (claims.claimant.upload(Image.new("L", (40, 40), 255)) for _ in range(2))
    values = {f"{kind}1": value for kind, (_settings, value) in kinds.items()}
    sent = claims.submit(**values, amount=1234.5, lines=[], bill=bill)
    send_back(claims, sent)
    claims.claimant.headers["Accept-Language"] = "hu"

    tab = Tab(claims.claimant, claims.key, path=receipt_path(claims, sent) + "/correction")

    assert ('value="Door" checked' in tab.html, 'value="Gutter" autocomplete' in tab.html) == (True, True)
    assert '"due":{}' in html.unescape(tab.html)
    assert f'"due":{{"copilot":["{added}"]}}' in html.unescape(tab.type(bill=added).html)
    assert tab.type(bill=bill).submit()
    assert claims.claimant.ok("GET", f"{claims.path}/{sent['id']}")["values"] == sent["values"]
