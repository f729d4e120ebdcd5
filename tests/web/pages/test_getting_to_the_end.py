"""Checking one's answers, prefill, finishing later, and the proof of work, over HTTP."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import altcha
import pytest
from PIL import Image
from sqlalchemy import update

from formside.accounts.tokens import tokens
from formside.accounts.users import Caller
from formside.db import now
from formside.forms import store, versions
from formside.submissions import proof_of_work
from formside.vault import Vault
from formside.workflows import retention
from support.mail import PUBLIC_URL, MailServer, list_mails, text_of
from support.review import Claims
from support.server import Server
from support.tabs import Tab, list_submitted

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

NOTE = {"kind": "text", "name": "note", "label": "Note"}
SCANS = {"kind": "files", "name": "scans", "label": "Scans"}
PICTURE = Image.new("RGB", (40, 40), "white")


def read_effect(tab, name):
    found = re.search(rf'data-{name}="([^"]*)"', tab.html)
    return found and html.unescape(found[1])


def is_mailed(tab):
    return "data-mailed" in tab.html.partition("</template>")[0]


def as_its_script(server, tab):
    return server.anonymous(re.search(r'name="visitor" value="([^"]*)"', tab.html)[1])


def resume(server, link):
    device = server.anonymous()
    return Tab(device, None, path=device.get(link).headers["location"])


def solve(client, form):
    challenge = altcha.Challenge.from_dict(client.ok("POST", f"/api/forms/{form}/challenges"))
    return altcha.Payload(challenge, altcha.solve_challenge(challenge)).to_base64()


@on_sqlite
def test_a_change_comes_back_to_the_answers_by_way_of_what_it_reveals(admin, member):
    def page(name, *controls):
        return {"kind": "page", "name": name, "label": name.title(), "controls": controls}

    hurt = {"kind": "checkbox", "name": "hurt", "label": "Hurt"}
    injury = {"kind": "text", "name": "injury", "label": "Injury", "visible": {"expr": "controls.hurt"}}
    items = {"kind": "repeat", "name": "items", "label": "Items", "controls": [NOTE | {"name": "item"}]}
    twice = {"kind": "number", "name": "twice", "label": "Twice", "value": {"expr": "2 * 21"}}
    office = NOTE | {"name": "payout", "label": "Payout", "audience": "reviewers"}
    pages = page("first", hurt), page("second", items, twice, office), page("third", NOTE, injury), page("last", SCANS)
    form = admin.publish(*pages, checkAnswers=True)
    tab = Tab(member, form).press("next")
    tab.type(**{tab.fields("item")[0]: "<b>Lamp</b>"}).press("next").press("next")
    assert 'id="finish"' not in tab.html
    assert read_effect(tab.send(do="submit"), "page") == "@check"  # no page can skip it
    shown = tab.text.partition("Scans")[2]
    assert "First Hurt No Change Hurt Second Items Change Items Row 1 Note <b>Lamp</b> Change Note, Row 1" in shown
    assert "Twice 42 Third Note Not answered" in shown
    assert "Injury" not in tab.text
    assert "Payout" not in tab.text

    assert read_effect(tab.press("change-field-note"), "focus") == "field-note"
    assert read_effect(tab.type(note="Wet").press("next"), "page") == "@check"
    assert read_effect(tab.press("change-field-hurt").type(hurt="true").press("next"), "page") == "third"
    assert read_effect(tab.press("next"), "page") == "@check"
    assert read_effect(tab.press("back").press("back").press("next"), "page") == "last"
    assert tab.press("next").submit()
    assert [(each["note"], each["hurt"]) for each in list_submitted(admin, form)] == [("Wet", True)]


@on_sqlite
def test_a_correction_is_checked_too_and_takes_nothing_from_its_link(server):
    amount = {"kind": "number", "name": "amount", "label": "Amount", "required": True, "prefill": True}
    claims = Claims(server, amount, checkAnswers=True)
    claim = claims.submit()
    claims.decide(claims.handler, claim, "return", comment="Too little")
    tab = Tab(claims.claimant, None, path=f"/f/default/{claims.key}/receipts/{claim['id']}/correction?amount=1")
    assert "Amount 50 Change" in tab.press("next").text
    assert 'id="error-summary"' in tab.press("change-field-amount").type(amount="").press("next").html
    assert tab.type(amount="70").press("next").submit()
    assert list_submitted(claims.admin, claims.key) == [{"amount": 70}]


@on_sqlite
def test_a_link_prefills_each_kind_in_any_locale_and_never_over_the_user(server, admin):
    def control(kind, name=None, **settings):
        return {"kind": kind, "name": name or kind, "label": (name or kind).title(), "prefill": True, **settings}

    options = {"options": ["a", "b"]}
    form = admin.publish(
        *map(control, ("text", "number", "date", "time", "month", "checkbox", "rating")),
        control("radio", **options),
        control("checklist", **options),
        control("grid", rows=["x", "y"], **options),
        {"kind": "repeat", "name": "rows", "maxRows": 2, "controls": [control("text", "cell")]},
        control("text", "lang"),
        control("text", "locked", readOnly=True, default="kept"),
        control("text", "office", audience="reviewers"),
        control("text", "email", format="email"),
        NOTE,
        access="public",
    )
    visitor = server.anonymous()
    visitor.headers["Accept-Language"] = "de"
    good = "text=a%0Ab&number=1.234&date=2031-02-03&time=09:30&month=2031-04&checkbox=yes&rating=4&radio=b"
    good += "&checklist=a&checklist=b&grid.y=a&cell=1&cell=2&lang=en&locked=x&office=x&note=x"
    assert Tab(visitor, f"{form}?{good}").submit()
    assert list_submitted(admin, form) == [
        {
            "text": "a b",
            "number": Decimal("1.234"),
            "date": "2031-02-03",
            "time": "09:30",
            "month": "2031-04",
            "checkbox": True,
        }
        | {
            "rating": 4,
            "radio": "b",
            "checklist": ["a", "b"],
            "grid": {"y": "a"},
            "rows": [{"cell": "1"}, {"cell": "2"}],
        }
        | {"lang": None, "locked": "kept", "email": None, "note": None, "office": None}
    ]

    visitor = server.anonymous()
    bad = "number=1,5&date=2031-02-30&time=25:00&month=x&checkbox=2&rating=9&radio=c&checklist=a&checklist=c&grid.x=c"
    tab = Tab(visitor, f"{form}?{bad}&cell=1&cell=2&cell=3&email=nobody&text=%00first")
    assert "left out Number Date Time Month Checkbox Rating Radio Checklist Grid Cell" in tab.text
    assert tab.value("email") == "nobody"
    assert "Enter an e-mail address" in tab.text
    assert "left out Date" in tab.type(number="7", email="").text
    again = Tab(visitor, f"{form}?number=8&email=a@example.com&text=second")
    assert [again.value(each) for each in ("number", "email", "text")] == ["7", "", "second"]


def test_a_link_resumes_one_draft_on_another_device_until_it_is_submitted(server, admin):
    form = admin.publish(NOTE, NOTE | {"name": "more"}, SCANS, access="public", finishLater=True)
    browser = server.anonymous()
    first = Tab(browser, form)
    owner = as_its_script(server, first)
    old_file = owner.upload(PICTURE)
    old_draft = re.search(r'name="filling" value="(\w+)"', first.html)[1]
    assert first.type(note="Earlier", scans=old_file).submit()
    [earlier] = admin.ok("GET", f"/api/forms/{form}/submissions")["items"]

    phone = Tab(browser, form).type(note="Begun", scans=(one := owner.upload(PICTURE)))
    link = read_effect(phone.send(do="finish-later"), "resume-link")
    laptop = resume(server, link)
    holder = as_its_script(server, laptop)
    assert laptop.value("note") == "Begun"
    assert holder.get(f"/api/documents/{one}").is_success
    assert holder.get(f"/api/documents/{old_file}").status_code == 404
    assert holder.get(f"/api/forms/{form}/submissions/{earlier['id']}").status_code == 403
    assert holder.get(f"/f/default/{form}/receipts/{earlier['id']}").status_code == 404
    assert laptop.post(do="receipt", filling=old_draft).status_code == 404
    assert server.anonymous(link.rpartition("/")[2]).get("/api/preferences").status_code == 401
    assert server.anonymous().get(laptop.path).status_code == 404

    two, three = owner.upload(PICTURE), holder.upload(PICTURE)
    phone.type(more="From the phone", scans=f"{one} {two}")
    laptop.type(note="Finished", scans=f"{one} {three}")
    assert laptop.submit()
    newest = list_submitted(admin, form)[0]
    assert (newest["note"], newest["more"], {*newest["scans"]}) == ("Finished", "From the phone", {one, two, three})

    assert phone.post(do="submit").json()["code"] == "submitted"
    restarted = Tab(browser, form).type(note="Next")
    assert server.anonymous().get(link).json()["code"] == "resume_link_ended"
    assert holder.get(f"/api/documents/{one}").status_code == 404
    assert link.rpartition("/")[2] not in server.output
    link = read_effect(restarted.send(do="finish-later"), "resume-link")
    restarted.post(do="restart")
    assert server.anonymous().get(link).status_code == 404

    link = read_effect(Tab(browser, form).send(do="finish-later"), "resume-link")
    assert resume(server, link).value("note") == ""
    admin.ok("POST", "/api/erasures", {"submission": earlier["id"], "reason": "Asked"})
    assert server.anonymous().get(link).status_code == 404


@on_sqlite
def test_only_a_visitor_gets_a_link_and_a_late_request_overwrites_nothing(server, admin, member):
    form = admin.publish(NOTE, access="public", finishLater=True)
    tab = Tab(member, form).send(do="finish-later")
    assert read_effect(tab, "resume-link") is None
    tab.send(pageId="p", request=2, **{"typed.note": "Later"})
    assert tab.post(pageId="p", request=1, **{"typed.note": "Lat"}).status_code == 409
    assert Tab(member, form).value("note") == "Later"

    without = Tab(server.anonymous(), admin.publish(NOTE, access="public"))
    assert read_effect(without.send(do="finish-later"), "resume-link") is None
    assert Tab(server.anonymous(), form).post(do="mail-link", address="a@example.com").json()["code"] == "no_email"


@pytest.mark.slow
def test_a_link_is_mailed_for_a_proof_within_the_limits_and_keeps_its_draft(tmp_path):
    with MailServer() as mail:
        server = Server(tmp_path, **mail.settings()).start()
        try:
            admin = server.client("admin")
            form = admin.publish(NOTE, access="public", finishLater=True, proofOfWork=True)
            tab = Tab(server.anonymous(), form).type(note="Private words")
            ask = {"do": "mail-link", "address": "ann@example.com"}
            assert tab.post(**ask).json()["code"] == "proof_required"
            proof = solve(as_its_script(server, tab), form)
            assert tab.post(**ask | {"address": "ann"}, proof=proof).status_code == 422
            assert is_mailed(tab.send(**ask, proof=proof))
            assert tab.post(**ask, proof=proof).status_code == 403
            text = text_of(mail.wait_for("ann@example.com"))
            link = re.search(rf"{PUBLIC_URL}(/resume/[\w-]+)", text)[1]
            assert "Private words" not in text
            assert link.rpartition("/")[2] not in str(list_mails(server))

            with server.db.writing() as connection:
                connection.execute(update(tokens).filter_by(purpose="visitor").values(expires=now()))
                assert retention.list_idle_visitors(connection, now() + timedelta(days=29)) == []
                assert len(retention.list_idle_visitors(connection, now() + timedelta(days=31))) == 1
            assert resume(server, link).value("note") == "Private words"
            with server.db.writing() as connection:
                connection.execute(update(tokens).filter_by(purpose="resume").values(expires=now()))
            assert server.anonymous().get(link).status_code == 404

            german = {"brand": {"footer": "Contact"}, "translations": {"de": {"Contact": "Kontakt"}}}
            form = admin.publish(NOTE, access="public", finishLater=True, **german)
            Tab(server.anonymous(), f"{form}?lang=de").send(**ask | {"address": "jo@example.com"})
            assert re.search(r"/resume/[\w-]+\?lang=de\s.*Kontakt", text_of(mail.wait_for("jo@example.com")), re.DOTALL)

            free = Tab(server.anonymous(), admin.publish(NOTE, access="public", finishLater=True))
            mailed = [is_mailed(free.send(**ask)) for _each in range(10)]
            assert mailed == [True] * 9 + [False]
        finally:
            server.stop()


@pytest.mark.slow
def test_a_visitors_proof_is_for_one_form_and_works_once(server, admin, member):
    form, other = (admin.publish(NOTE, access="public", proofOfWork=True) for _each in range(2))

    def admit(key):
        return server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": key})["token"])

    def submit(client, **body):
        return client.post(f"/api/forms/{form}/submissions", json=body)

    visitor = admit(form)
    proof = solve(visitor, form)
    unsolved = altcha.Payload.from_base64(proof)
    unsolved.solution.counter += 1
    for bad in (None, "", "é", "W10=", "x" * 5000, unsolved.to_base64(), solve(admit(other), other)):
        assert submit(visitor, proof=bad).json()["code"] == "proof_required"
    assert Tab(server.anonymous(), form).post(do="submit").json()["code"] == "proof_required"
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda each: submit(each, proof=proof).status_code, [admit(form) for _each in range(4)])
        assert sorted(statuses) == [201, 403, 403, 403]

    token = admin.ok("POST", "/api/embed-tokens", {"form": form, "user": {"id": "ann"}})["token"]
    assert submit(member).status_code == submit(server.anonymous(token)).status_code == 201
    assert "proof-of-work.js" not in Tab(member, form).html


@on_sqlite
def test_a_solution_expires(server, admin, monkeypatch):
    key, vault = admin.publish(NOTE, access="public"), Vault("a key")
    with server.db.writing() as connection:
        visitor, _token = versions.admit_visitor(connection, "default", key, Caller())
        form = store.get(connection, "default", key)
    monkeypatch.setattr(proof_of_work, "_TRIES", [1])

    def is_taken(age):
        monkeypatch.setattr(proof_of_work, "now", lambda: now() - timedelta(minutes=age))
        challenge = altcha.Challenge.from_dict(proof_of_work.create_challenge(vault, form))
        solution = altcha.Payload(challenge, altcha.solve_challenge(challenge)).to_base64()
        return bool(proof_of_work.verify(vault, visitor, solution))

    assert (is_taken(25), is_taken(31)) == (True, False)


def test_the_last_places_go_to_exactly_so_many_pages_and_the_rest_are_told(server, admin):
    form = admin.publish(NOTE, access="public")
    admin.ok("PUT", f"/api/forms/{form}/policy", {"maxSubmissions": 2, "closesAt": "2999-01-02T03:04:00Z"})
    tabs = [Tab(server.anonymous(), form).type(note="Mine") for _each in range(6)]
    assert "takes submissions until 2 Jan 2999 03:04 UTC" in tabs[0].text
    with ThreadPoolExecutor(6) as pool:
        taken = list(pool.map(Tab.submit, tabs))
    assert sum(taken) == len(list_submitted(admin, form)) == 2
    for tab in (each for each, is_taken in zip(tabs, taken, strict=True) if not is_taken):
        assert "has had all the submissions" in tab.text
        assert tab.value("note") == "Mine"


@pytest.mark.slow
def test_a_link_that_has_ended_is_refused_in_its_forms_brand(tmp_path):
    server = Server(tmp_path).start()
    try:
        admin = server.client("admin")
        admin.ok("PUT", "/api/brand", {"color": "#123456"})
        form = admin.publish(NOTE, access="public", finishLater=True, brand={"color": "#6b2d5c"})
        tab = Tab(server.anonymous(), form).type(note="Begun")
        resume_link = read_effect(tab.send(do="finish-later"), "resume-link")
        assert tab.submit()
        [private_link] = set(re.findall(r"/r/[\w-]+", tab.html))
        [submission] = admin.ok("GET", path := f"/api/forms/{form}/submissions")["items"]
        admin.ok("DELETE", f"{path}/{submission['id']}")

        def find_colours(link):
            page = server.anonymous().get(link, headers={"Accept": "text/html"})
            assert page.status_code == 404
            return re.findall(r"color=%23(\w+)", page.text)

        links = [private_link, resume_link, private_link[:-1], resume_link[:-1]]
        assert list(map(find_colours, links)) == [["6b2d5c"], ["6b2d5c"], ["123456"], ["123456"]]
        server.client("admin", workspace="other")
        assert list(map(find_colours, links)) == [["6b2d5c"], ["6b2d5c"], [], []]
    finally:
        server.stop()
