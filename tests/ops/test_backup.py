"""Backups, and the way from one database to the other."""

import shutil
import tracemalloc
from collections import Counter
from contextlib import closing
from zipfile import ZipFile

import pytest
from PIL import Image
from sqlalchemy import text

import formside.app  # noqa: F401  (defines every table)
from formside.db import Database, files, metadata, migrate
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.ops import backup
from formside.problems import Problem
from formside.settings import Settings
from support import eventually
from support.brands import give_brand
from support.commands import on
from support.knowledge import add_collection, found
from support.server import Server, text_of

LATER_RELEASE = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", {today!r}

def upgrade():
    with op.batch_alter_table("users") as users:  # on SQLite, this drops the table and builds another
        users.alter_column("name", new_column_name="full_name")
    op.execute("UPDATE users SET full_name = upper(full_name)")
"""


def settings_in(folder, database_url=""):
    return Settings.from_environment({"FORMSIDE_DATA": str(folder), "FORMSIDE_DATABASE_URL": database_url})


def rows_in(settings):
    tables = {name: table for name, table in metadata.tables.items() if table is not files.chunks}
    with closing(Database(settings.database_url)) as db, db.reading() as connection:
        return {name: Counter(map(repr, connection.execute(table.select()))) for name, table in tables.items()}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """An installation with one user, and its backup."""
    source = Server(tmp_path_factory.mktemp("small"))
    source.url = "http://127.0.0.1"
    source.client("admin", "Ada")
    backup.write(source.installation.settings, file := source.folder / "backup")
    return source.installation.settings, file


def test_a_backup_of_a_busy_server_goes_on_in_the_other_database(own_server, postgres, provider, tmp_path_factory):
    admin = own_server.start().client("admin")
    key = admin.add_provider(provider, apiKey="sealed-key")
    form = admin.publish({"kind": "chat", "name": "copilot", "provider": key, "audit": True, "persist": True})
    collection, scan = add_collection(admin), admin.upload(Image.new("L", (60, 40), 200))
    brand = give_brand(admin)
    chat = admin.converse(form)
    chat.ask("Where is the giraffe? 🦒")
    provider.will_pause()
    chat.post()
    eventually(lambda: chat.answer["text"])
    written = own_server.command("backup", file := str(own_server.folder / "backup"))
    assert (written.returncode, "secret-key" in written.stdout) == (0, True), written.stderr
    secret_key = own_server.installation.settings.key_file.read_text().strip()
    with ZipFile(file) as archive:
        assert not any(
            secret in archive.read(name)
            for name in archive.namelist()
            for secret in (secret_key.encode(), b"sealed-key")
        )
    picture = admin.get(f"/api/documents/{scan}/content").content
    logo = admin.get(f"/brand/logos/{brand['logo']}").content
    own_server.kill()

    moved = Server(tmp_path_factory.mktemp("moved"), postgres.new_database() if own_server.db.is_sqlite else None)
    assert "will not start without the secret key" in on(moved, "restore", file).stdout
    moved.environment["FORMSIDE_SECRET_KEY"] = secret_key + "\n"  # as a secret that is read from a file has it
    try:
        admin.base_url = moved.start().url
        assert "/setup/" not in moved.output  # an administrator exists
        assert (chat.ended()["state"], chat.answer["text"]) == ("interrupted", "Half")
        assert text_of(chat.ask()) == "Fine."
        assert provider.requests[-1].headers["Authorization"] == "Bearer sealed-key"
        assert admin.get(f"/api/documents/{scan}/content").content == picture
        assert admin.ok("GET", "/api/brand") == brand
        assert admin.get(f"/brand/logos/{brand['logo']}").content == logo
        assert brand["logo"] in admin.get(f"/f/{admin.user.workspace}/{form}").text
        admin.ok("PUT", f"/api/collections/{collection}/records/new", {"title": "Parking", "text": "Bicycles only."})
        assert (found(admin, collection, "hotels"), found(admin, collection, "bicycle")) == (["travel"], ["new"])
        [entry] = admin.ok("GET", "/api/audit", params={"q": "giraffe"})["items"]
        assert entry["text"] == "Where is the giraffe? 🦒"
        assert on(moved, "audit", "verify").exit_code == 0
    finally:
        moved.stop()


def test_every_row_comes_back_as_it_was(server, postgres, tmp_path):
    """With whatever the other tests have left in the shared server."""
    add_collection(server.client("admin"))
    backup.write(server.installation.settings, tmp_path / "backup")
    copies = [settings_in(tmp_path / "sqlite"), settings_in(tmp_path / "postgresql", postgres.new_database())]
    for copy in copies:
        backup.restore(copy, tmp_path / "backup")
    original, restored = rows_in(server.installation.settings), rows_in(copies[0])
    assert restored == rows_in(copies[1])
    for table in ("users", "tokens", "collections", "record_values", "providers", "forms"):  # nothing else changes them
        assert restored[table] == original[table]


def test_a_later_release_migrates_what_it_restores(small, tmp_path, monkeypatch):
    source, file = small
    with closing(Database(source.database_url)) as db, db.reading() as connection:
        today = migrate.current_revisions(connection)
    monkeypatch.setattr(migrate, "SCRIPTS", shutil.copytree(migrate.SCRIPTS, tmp_path / "migrations"))
    (migrate.SCRIPTS / "versions" / "later.py").write_text(LATER_RELEASE.format(today=today))
    backup.restore(later := settings_in(tmp_path / "later"), file)
    with closing(Database(later.database_url)) as db, db.reading() as connection:
        assert connection.scalars(text("SELECT full_name FROM users")).all() == ["ADA"]
        assert connection.scalars(text("SELECT label FROM tokens")).all() == ["Tests"]

    backup.write(later, tmp_path / "newer")
    monkeypatch.undo()
    with pytest.raises(Problem, match="newer Formside"):
        backup.restore(settings_in(tmp_path / "earlier"), tmp_path / "newer")


def test_foreign_keys_hold_again_after_a_migration(small):
    with closing(Database(small[0].database_url)) as db:
        db.migrate()
        with db.writing() as connection:
            assert connection.scalar(text("PRAGMA foreign_keys")) == 1


def test_a_restore_never_overwrites(small):
    source, file = small
    before = rows_in(source)
    with pytest.raises(Problem, match="is not empty"):
        backup.restore(source, file)
    assert rows_in(source) == before


def test_a_later_format_is_refused_by_name(tmp_path):
    with ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("formside-backup.json", '{"format": 99, "release": "3.1"}')
    with pytest.raises(Problem, match=r"in format 99, from Formside 3\.1"):
        backup.restore(settings_in(tmp_path), tmp_path / "later")


def flip_a_bit_of_the_users(file):
    with ZipFile(file) as archive:
        place = archive.getinfo("users/0").header_offset + 60
    (content := bytearray(file.read_bytes()))[place] ^= 1
    return content


@pytest.mark.parametrize(
    "spoil", [flip_a_bit_of_the_users, lambda file: file.read_bytes()[:-99], lambda file: b"Hello"]
)
def test_a_damaged_backup_restores_nothing(small, tmp_path, spoil):
    source, file = small
    (tmp_path / "damaged").write_bytes(spoil(file))
    with pytest.raises(Problem, match=r"Nothing was restored\. The file is damaged"):
        backup.restore(settings_in(tmp_path), tmp_path / "damaged")
    backup.restore(settings_in(tmp_path), file)
    assert rows_in(settings_in(tmp_path)) == rows_in(source)


def test_a_backup_replaces_only_a_backup_and_only_once_it_is_whole(small, tmp_path):
    source, file = small
    with pytest.raises(Problem, match="is not a backup"):
        backup.write(source, source.key_file)
    backup.write(source, file)
    before = file.read_bytes()
    with pytest.raises(Problem, match="has none of Formside’s data"):
        backup.write(settings_in(tmp_path), file)
    assert (file.read_bytes(), file.stat().st_mode & 0o077) == (before, 0)
    assert sorted(each.name for each in file.parent.iterdir()) == ["backup", "data"]


def test_memory_does_not_grow_with_the_data(own_server, tmp_path):
    with own_server.db.writing() as connection:
        documents.add(connection, "default", None, "a.pdf", FileType("application/pdf", 1), bytes(30_000_000))
    tracemalloc.start()
    try:
        backup.write(own_server.installation.settings, tmp_path / "backup")
        backup.restore(settings_in(tmp_path / "copy"), tmp_path / "backup")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
