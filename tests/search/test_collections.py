import json

import pytest
from msgspec import structs

from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.jobs import queue
from formside.ops import bootstrap
from formside.problems import NotFound
from formside.search import collections, field_values, idf, indexing, matching, passages, ranking, records
from formside.search.records import Record
from support import eventually, require_tesseract
from support.knowledge import HANDBOOK, add_collection, found, search, text_pdf
from support.pages import scanned_invoice
from support.server import errors_of, events_in, unique


@pytest.fixture(scope="module")
def handbook(server):
    with server.client("admin") as admin:
        return add_collection(admin)


@pytest.mark.parametrize(
    ("question", "record"),
    [
        ("Can I carry my holidays over if I haven’t used them?", "leave"),
        ("Hello, how much will they reimburse for a hotel?", "travel"),
        ("Who do I tell when my LAPTOP was stolen", "laptops"),
        ("do i need a note from the doctors?", "sick"),
        ("cafe", "laptops"),
        ('"receipt" OR NEAR(x) * -- \' & | !:* \\', "travel"),
    ],
)
def test_a_question_in_everyday_words_finds_its_passage(member, handbook, question, record):
    assert found(member, handbook, question)[0] == record


def test_a_question_without_a_known_word_finds_nothing(member, handbook):
    assert [found(member, handbook, question) for question in ("submarine", "", "?!")] == [[], [], []]


def test_a_rare_word_outweighs_a_common_one_and_a_long_text_gives_the_right_passage(admin):
    filler = "Claims for days away are checked by the office, and claims are paid monthly.\n" * 40
    texts = {f"r{number}": {"text": filler} for number in range(3)} | {"odd": {"text": f"{filler}Ferries are free."}}
    best = search(admin, add_collection(admin, texts), "Are claims for ferry days paid?")[0]
    assert (best["record"], best["text"].endswith("Ferries are free."), len(best["text"]) < 800) == ("odd", True, True)


@pytest.mark.parametrize(
    ("language", "text", "question"),
    [
        ("de", "Die Häuser werden geprüft.", "Haus"),
        ("fr", "Gardez l’original des factures.", "facture originale"),
        ("en", "東京都の規則", "東京"),
    ],
)
def test_other_languages_are_stemmed_too(admin, language, text, question):
    key = add_collection(admin, {"one": {"text": text}, "two": {"text": "Other"}}, language=language)
    assert found(admin, key, question) == ["one"]
    assert "language" in errors_of(admin.put(f"/api/collections/{key}", json={"title": "T", "language": "es"}))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"team": "people"}, {"leave", "sick"}),
        ({"team": "People", "country": "Ireland"}, {"leave"}),
        ({"days": [7, "30"]}, {"sick", "travel"}),
        ({"signed": True}, {"travel"}),
        ({"days": {"from": 8, "to": "29"}}, {"leave"}),
        ({"effective": {"from": "2031-01-01"}}, {"leave", "travel"}),
        ({"team": None}, set()),
        ({"team": []}, set()),
        ({"unknown": "x"}, set()),
    ],
)
def test_filters_narrow_a_search_and_never_widen_it(server, member, handbook, filters, expected):
    with server.db.reading() as connection:
        matches = matching.search_collection(connection, member.user, handbook, "days", filters=filters, limit=5)
    assert {match.record for match in matches} == expected


def test_fields_have_the_types_of_their_values(server, member, handbook):
    with server.db.reading() as connection:
        types = field_values.list_field_types(connection, collections.get(connection, member.user, handbook).id)
    assert types == {"country": "string", "days": "number", "effective": "date", "signed": "boolean", "team": "string"}


def test_common_words_still_find_what_the_rare_ones_miss(server, member, handbook, monkeypatch):
    monkeypatch.setattr(ranking, "CANDIDATES", 3)
    with server.db.reading() as connection:
        matches = matching.search_collection(connection, member.user, handbook, "hotel days", filters={}, limit=5)
    assert (matches[0].record, {match.record for match in matches}) == ("travel", {"travel", "leave", "sick"})


def test_a_sample_tells_of_common_words_and_rare_ones_are_counted(server, admin, monkeypatch):
    key = add_collection(admin, {})
    lines = [json.dumps({"title": f"Part {number} {'bolt' if number % 2 else 'nut'}"}) for number in range(600)]
    admin.ok("POST", f"/api/collections/{key}/imports", files={"file": ("parts.jsonl", "\n".join(lines).encode())})
    monkeypatch.setattr(idf, "SAMPLE_SIZE", 200)
    with server.db.reading() as connection:
        parts = collections.get(connection, admin.user, key)
        known = idf.count_terms(connection, parts, parts.terms(["part", "bolt", "17", "washer"]))
    assert [known.passages, *known.holders.values()] == pytest.approx([600, 1, 300, 600], rel=0.2)


@pytest.mark.parametrize(("question", "page"), [("What will you do about my ferries?", 2), ("東京はどこ", 3)])
def test_a_long_documents_passages_are_ranked_by_the_same_words(question, page):
    pages = ["What you will do about it is up to you.", "A ferry is free.", "会議は東京都で開きます", "Trains are not."]
    assert passages.rank(passages.split(pages), question)[0].page == page


def test_a_collection_does_not_exist_for_those_who_may_not_read_it(server, admin, member, handbook):
    private = add_collection(admin, readers=[])
    stranger = server.client("admin", workspace=unique("w"))
    missing = member.get("/api/collections/nothing").json()
    for client, key in ((member, private), (stranger, handbook)):
        for path in ("", "/records", "/records/leave", "/matches?q=leave"):
            assert client.get(f"/api/collections/{key}{path}").json() == missing
        assert key not in [each["key"] for each in client.ok("GET", "/api/collections")["items"]]
    assert member.put(f"/api/collections/{handbook}/records/x", json={"title": "X"}).status_code == 403
    visitor = structs.replace(member.user, groups=frozenset({"visitors"}))
    with server.db.reading() as connection, pytest.raises(NotFound):
        matching.search_collection(connection, visitor, handbook, "leave", filters={}, limit=5)


def test_a_record_can_be_read_sent_back_replaced_and_deleted(admin):
    key = add_collection(admin, {"leave": HANDBOOK["leave"]})
    path = f"/api/collections/{key}/records/leave"
    read = admin.get(path)
    assert read.json().items() >= HANDBOOK["leave"].items()
    changed = read.json() | {"text": "Sabbaticals"}
    admin.ok("PUT", path, changed, headers={"If-Match": read.headers["ETag"]})
    assert admin.put(path, json=changed, headers={"If-Match": read.headers["ETag"]}).status_code == 412
    assert (found(admin, key, "holiday"), found(admin, key, "sabbatical")) == ([], ["leave"])
    admin.ok("DELETE", path)
    assert (found(admin, key, "sabbatical"), admin.get(path).status_code) == ([], 404)


def test_a_bad_record_is_refused_with_its_cause(admin, member, handbook):
    path = f"/api/collections/{handbook}/records/bad"
    theirs = member.ok("POST", "/api/documents", files={"file": ("a.pdf", text_pdf("Mine"))})["id"]
    assert errors_of(admin.put(path, json={})).keys() == {"title"}
    assert errors_of(admin.put(path, json={"title": "T", "fields": {"a": {"b": 1}}})).keys() == {"fields.a"}
    assert errors_of(admin.put(path, json={"document": theirs})).keys() == {"document"}
    assert errors_of(admin.put(f"{path}%20id", json={"title": "T"})).keys() == {"id"}


def test_a_document_is_found_by_its_page(admin, member):
    pdf = text_pdf("Welcome to the company", "Bicycles are kept in the cellar")
    document = admin.ok("POST", "/api/documents", files={"file": ("guide.pdf", pdf)})["id"]
    key = add_collection(admin, {"guide": {"document": document}})
    eventually(lambda: admin.ok("GET", f"/api/collections/{key}/records/guide")["state"] == "ready")
    (match,) = search(member, key, "Where do I keep my bicycle?")
    assert (match["title"], match["page"]) == ("guide.pdf", 2)
    admin.ok("DELETE", f"/api/collections/{key}")
    assert admin.get(f"/api/documents/{document}").status_code == 200


def test_an_uploaded_file_replaces_its_namesake_and_goes_with_its_collection(server, admin):
    key = add_collection(admin, {})
    added = []
    for text in ("Old canteen menu", "New canteen menu"):
        added.append(admin.ok("POST", f"/api/collections/{key}/files", files={"file": ("Étlap 1.pdf", text_pdf(text))}))
        eventually(lambda text=text: [match["text"] for match in search(admin, key, "canteen")] == [text])
    path = f"/api/collections/{key}/records/{added[-1]['id']}"
    renamed = admin.ok("PUT", path, admin.ok("GET", path) | {"title": "Menu"})
    assert (renamed["state"], renamed["text"]) == ("ready", "New canteen menu")
    admin.ok("POST", f"/api/collections/{key}/files", files={"file": ("notes.md", "\ufeff# Parking\r\n".encode())})
    assert "empty" in errors_of(admin.post(f"/api/collections/{key}/files", files={"file": ("notes.md", b"")}))["file"]
    assert found(admin, key, "parking") == ["notes.md"]
    admin.ok("DELETE", f"/api/collections/{key}")
    with server.db.reading() as connection:
        assert documents.get_metadata(connection, [each["document"] for each in added]) == {}


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_reading_that_a_restart_cut_short_goes_on(own_server):
    with own_server.db.writing() as connection:
        user = bootstrap.ensure_user(connection, "default", "Ada", "admin")
        collection = collections.save(connection, user, "lent", collections.Collection("Lent"))
        content = text_pdf("Umbrellas are lent")
        document = documents.add(connection, "default", user.id, "a.pdf", FileType("application/pdf", 1), content)
        waiting = Record(document=document.id, state="reading")
        indexing.save(connection, user, collection, indexing.prepare(collection, "a", waiting), None, None, owned=False)
    admin = own_server.start().client("admin")
    assert eventually(lambda: found(admin, "lent", "umbrella")) == ["a"]


def test_a_text_that_was_read_does_not_undo_a_change_made_meanwhile(server, admin):
    key = add_collection(admin, {"a": {"title": "Before"}})
    with server.db.reading() as connection:
        collection = collections.get(connection, admin.user, key)
        before = records.get(connection, collection, "a")
    admin.ok("PUT", f"/api/collections/{key}/records/a", {"title": "After"})
    with server.db.writing() as connection:
        indexing.mark_ready(connection, collection, before, indexing.prepare(collection, "a", before))
        assert records.get(connection, collection, "a").title == "After"


def test_an_import_reports_its_progress_and_can_be_repeated(admin):
    key = add_collection(admin, {})
    lines = "\n".join(json.dumps({"title": f"Part {number}", "size": number}) for number in range(300))
    path, files = f"/api/collections/{key}/imports", {"file": ("parts.jsonl", lines.encode())}
    streamed = admin.post(path, files=files, headers={"Accept": "text/event-stream"})
    first, last = events_in(streamed.text.splitlines())
    assert (first, last["stored"], last["report"]["added"]) == ({"stored": 250, "total": 300}, 300, 300)
    again = admin.ok("POST", path, files=files)
    assert (again["stored"], again["total"], again["report"]["replaced"]) == (300, 300, 300)
    assert [match["fields"] for match in search(admin, key, "part", **{"fields.size": "17"})] == [{"size": 17}]


def test_a_refused_import_stores_nothing_until_its_question_is_answered(admin):
    key = add_collection(admin, {})
    path, files = f"/api/collections/{key}/imports", {"file": ("a.csv", b"id,title,due\na,One,01/02/2031\n")}
    assert "Line 2" in errors_of(admin.post(path, files=files))["dates"]
    assert admin.ok("GET", f"/api/collections/{key}/records")["items"] == []
    admin.ok("POST", path, files=files, params={"dates": "dayFirst"})
    assert admin.ok("GET", f"/api/collections/{key}/records/a")["fields"] == {"due": "2031-02-01"}


def test_a_preview_stores_nothing_and_names_what_would_be_replaced(admin):
    key = add_collection(admin, {"1": {"title": "Chair"}})
    path, files = f"/api/collections/{key}/imports", {"file": ("a.csv", b"Stock\nid,title\n1,Lamp\n2,Desk\n")}
    preview = admin.ok("POST", path, files=files, params={"preview": "true", "headerLine": 2})
    report = preview["report"]
    assert (preview["stored"], report["columns"], report["sample"][0]["title"]) == (0, ["id", "title"], "Lamp")
    assert report["rows"] == [
        {"line": 1, "outcome": "leftOut", "reason": "It is above the header: “Stock”."},
        {"line": 3, "outcome": "replaced", "id": "1", "reason": "It has the id of “Chair”."},
        {"line": 4, "outcome": "added", "id": "2"},
    ]
    admin.ok("PUT", f"/api/collections/{key}/records/2", {"title": "Added meanwhile"})
    assert admin.post(path, files=files, headers={"If-Match": report["revision"]}).status_code == 412
    assert admin.ok("GET", f"/api/collections/{key}/records/1")["title"] == "Chair"


def test_an_unreadable_file_does_not_replace_a_good_one(server, admin):
    key = add_collection(admin, {})
    path = f"/api/collections/{key}/files"
    good = admin.ok("POST", path, files={"file": ("menu.pdf", text_pdf("Soup of the day"))})
    refused = admin.post(path, files={"file": ("menu.pdf", text_pdf(""))})
    assert "The earlier file is kept." in errors_of(refused)["file"]
    assert eventually(lambda: found(admin, key, "soup")) == ["menu.pdf"]
    assert admin.ok("GET", f"/api/collections/{key}/records/menu.pdf")["document"] == good["document"]
    better = admin.ok("POST", path, files={"file": ("menu.pdf", text_pdf("Pie of the day"))})
    assert (good["replaced"], better["replaced"], better["state"]) == (False, True, "ready")


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_record_waits_for_a_reading_that_will_be_retried(server):
    require_tesseract()
    admin = server.client("admin", workspace=unique("w"))
    settings = {"title": "T", "catalogued": "SmolLM2-135M-Instruct"}
    admin.post("/admin/settings", data=settings | {"ocrLanguages": "zzz"})
    key = add_collection(admin, {})
    document = admin.upload(scanned_invoice())
    waiting = admin.ok("PUT", path := f"/api/collections/{key}/records/scan", {"document": document})
    assert waiting["state"] == "reading"
    assert "will try again" in eventually(lambda: admin.ok("GET", path).get("failure"), 60)

    admin.post("/admin/settings", data=settings | {"ocrLanguages": "eng"})
    with server.db.reading() as connection:
        job = queue.find(connection, indexing.INDEX_DOCUMENT.name, document)
    admin.post(f"/admin/jobs/{job.id}/retry")
    assert eventually(lambda: found(admin, key, "total"), 120) == ["scan"]
    assert "failure" not in admin.ok("GET", path)
