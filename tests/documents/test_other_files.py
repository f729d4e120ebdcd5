"""Files other than PDFs and scans, wherever a document is taken."""

import io
from datetime import date
from decimal import Decimal

import pytest
from PIL import Image

from support import eventually, require_tesseract
from support.files import HEIC_PHOTO, archive, word_file, workbook
from support.server import errors_of, unique

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

POLICY = word_file("Hotels", "Breakfast is included.", rows=[("City", "Limit"), ("Lisbon", "165")])


def upload(client, name, content):
    return client.ok("POST", "/api/documents", files={"file": (name, content)})


@pytest.fixture
def collection(admin):
    admin.ok("PUT", path := f"/api/collections/{unique('files')}", {"title": "Files"})
    return path


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [("policy.docx", POLICY, "| Lisbon | 165 |"), ("IMG_1.HEIC", HEIC_PHOTO, "Total due 7.95")],
    ids=["Word", "HEIC"],
)
def test_a_capture_takes_it_shows_it_and_a_chat_reads_it(admin, provider, name, content, text):
    require_tesseract()
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider)}
    form = admin.publish(
        {"kind": "capture", "name": "scan"}, chat | {"source": {"kind": "text", "document": {"expr": "controls.scan"}}}
    )
    values = {"controls": {"scan": (document := upload(admin, name, content)["id"])}}
    before = admin.get(f"/api/documents/{document}/pages/1?size=300").content
    admin.converse(form).ask(values=values)
    assert text in str(provider.body["messages"])
    assert admin.get(f"/api/documents/{document}/pages/1?size=300").content == before
    assert Image.open(io.BytesIO(before)).width == 300  # so it is upright, and wider than it is tall
    admin.ok("POST", f"/api/forms/{form}/submissions", {"values": values})


def test_a_signature_is_still_a_picture(admin):
    form = admin.publish({"kind": "signature", "name": "signed"})
    values = {"controls": {"signed": upload(admin, "me.txt", b"Ann")["id"]}}
    assert "picture" in str(errors_of(admin.post(f"/api/forms/{form}/submissions", json={"values": values})))


def test_a_web_page_is_only_ever_sent_as_bytes_to_save(admin, collection):
    page = b"<h1>Rules</h1><script>alert(1)</script>"
    document = upload(admin, "rules.html", page)
    record = admin.ok("POST", f"{collection}/files", files={"file": ("rules.html", page)})
    assert document["type"] == "text/html"
    for path in f"/api/documents/{document['id']}/content", f"{collection[4:]}/records/{record['id']}/file":
        reply = admin.get(path)
        assert (reply.content, reply.headers["content-type"]) == (page, "application/octet-stream")
        assert reply.headers["content-disposition"].startswith("attachment")


def test_a_row_of_a_word_file_is_found_with_its_heading_and_column_names(admin, collection):
    admin.ok("POST", f"{collection}/files", files={"file": ("policy.docx", POLICY)})
    [match] = eventually(lambda: admin.ok("GET", f"{collection}/matches?q=Lisbon")["items"])
    assert all(part in match["text"] for part in ("Hotels", "City | Limit", "Lisbon | 165"))


def test_a_sheet_is_imported_as_a_table(admin, collection):
    def send(content, query=""):
        return admin.post(f"{collection}/imports{query}", files={"file": ("a.xlsx", content)})

    rows = [["Prices"], [], ["id", "title", "kg", "since", "code"], [1, "Rug", 1.234, date(2031, 3, 4), "007"]]
    content = workbook(Notes=[["Ask Ann"]], Stock=[*rows, [2, "Lamp", "2,5"]])
    assert errors_of(send(content))["sheet"].endswith("Notes, Stock.")
    assert send(content, "?sheet=stock").json()["stored"] == 2
    assert [admin.ok("GET", f"{collection}/records/{id}")["fields"] for id in (1, 2)] == [
        {"kg": Decimal("1.234"), "since": "2031-03-04", "code": "007"},
        {"kg": 2.5},
    ]
    assert "Line 5" in errors_of(send(workbook(Stock=[*rows, [1, "Lamp"]])))["file"]
    for other in POLICY, archive({"a.csv": "title\nRug"}):
        assert "Import a workbook" in errors_of(send(other))["file"]


def test_a_small_workbook_that_unfolds_into_a_huge_one_is_refused(admin):
    reply = admin.post("/api/documents", files={"file": ("a.xlsx", workbook(Far={"A1": 1, "ZZ1000000": 2}))})
    assert (reply.status_code, "2,000,000 cells" in reply.text) == (413, True)
    assert upload(admin, "a.xlsx", workbook(Near={"A1": 1}))["pages"] == 1
