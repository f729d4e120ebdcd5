"""Work that was left unfinished goes on by itself: after a kill, a restore or an upgrade."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import func, select

from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.documents.service import READ_DOCUMENT, enqueue_reading
from formside.jobs import queue
from formside.ops import backup
from formside.settings import Settings
from releases import HERE, SECRET_KEY, unpack
from support import eventually
from support.knowledge import add_collection, found, text_pdf
from support.server import Server


def count_read_pages(server):
    with server.db.reading() as connection:
        return connection.scalar(select(func.count()).select_from(documents.pages))


def test_the_job_of_a_killed_server_is_taken_again(own_server):
    admin = own_server.start().client("admin")
    key, pages = add_collection(admin, {}), [*["Nothing is here"] * 299, "Umbrellas are lent"]
    record = admin.ok("POST", f"/api/collections/{key}/files", files={"file": ("long.pdf", text_pdf(*pages))})
    eventually(lambda: count_read_pages(own_server))
    own_server.kill()
    with own_server.db.reading() as connection:
        assert queue.find(connection, READ_DOCUMENT.name, record["document"]).worker
    own_server.start()
    assert eventually(lambda: found(admin, key, "umbrella"), 90) == ["long.pdf"]


def test_a_waiting_job_is_in_the_backup(own_server, tmp_path):
    (tmp_path / "source").mkdir()
    source, content = Server(tmp_path / "source", FORMSIDE_SECRET_KEY=SECRET_KEY), text_pdf("Umbrellas are lent")
    with source.db.writing() as connection:
        enqueue_reading(
            connection, documents.add(connection, "default", None, "a.pdf", FileType("application/pdf", 1), content)
        )
    backup.write(source.installation.settings, tmp_path / "backup")
    own_server.environment["FORMSIDE_SECRET_KEY"] = SECRET_KEY
    backup.restore(Settings.from_environment(own_server.environment), tmp_path / "backup")
    own_server.start()
    assert eventually(lambda: count_read_pages(own_server)) == 1


@pytest.mark.parametrize(
    ("own_server", "through_backup"), [("sqlite", False), ("postgresql", True)], indirect=["own_server"]
)
def test_what_the_first_release_left_half_read_is_finished(own_server, tmp_path, through_backup):
    old = tmp_path / ("old" if through_backup else "data")
    unpack(HERE / "1.0.0", old)
    with closing(sqlite3.connect(old / "formside.db")) as database, database:
        for name in ("doc_loose", "doc_indexed"):
            row = name, text_pdf("Read before", "Umbrellas are lent")
            database.execute(
                "INSERT INTO documents VALUES (?, 'default', NULL, 'a', 'application/pdf', 2, datetime(), NULL, ?)", row
            )
            database.execute("INSERT INTO document_pages VALUES (?, 0, 0, 'Kept as it was', '[]')", [name])
        database.execute("UPDATE records SET state = 'reading', document_id = 'doc_indexed' WHERE key = 'travel'")
    own_server.environment["FORMSIDE_SECRET_KEY"] = SECRET_KEY
    if through_backup:
        backup.write(Settings.from_environment({"FORMSIDE_DATA": str(old)}), tmp_path / "backup")
        backup.restore(Settings.from_environment(own_server.environment), tmp_path / "backup")
    admin = own_server.start().client("admin")

    def loose_texts():
        with own_server.db.reading() as connection:
            return documents.get_page_texts(connection, documents.get_metadata(connection, ["doc_loose"])["doc_loose"])

    assert eventually(lambda: found(admin, "policies", "umbrella")) == ["travel"]
    assert [text.strip() for text in eventually(loose_texts)] == ["Kept as it was", "Umbrellas are lent"]
