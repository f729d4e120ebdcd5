"""Stored files: their chunks, their removal, and their way out of the first release's rows."""

import asyncio
import random
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import closing

import pytest
from sqlalchemy import func, select, text

import formside.app  # noqa: F401  (defines every table)
from formside.db import Database, files
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.ops import backup, installation
from formside.problems import NotFound, Problem
from formside.settings import Settings
from releases import HERE, load_unmigrated
from support.disk import read_folder

PDF = FileType("application/pdf", 1)
LARGE = 30_000_000
on_sqlite = pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)

# Dies once a file has been copied, as at a power cut.
KILLED_MIGRATION = """
import os, shutil, sys
from formside.db import Database
shutil.copyfileobj = lambda source, target: (target.write(source.read(5)), target.flush(), os._exit(9))
Database(sys.argv[1]).migrate()
"""


def add(db, content):
    with db.writing() as connection:
        return documents.add(connection, "default", None, "a.pdf", PDF, content)


def test_a_file_comes_back_whole_and_ends_when_it_is_deleted(own_server):
    db, sizes = own_server.db, (0, 1, files.CHUNK_BYTES, 2 * files.CHUNK_BYTES + 1)
    for content in map(random.Random(1).randbytes, sizes):
        document = add(db, content)
        assert asyncio.run(db.read(documents.get_content, document)) == content
    assert asyncio.run(db.read(documents.count_bytes, "default")) == sum(sizes)
    assert asyncio.run(db.read(documents.count_bytes, "default", owners=["nobody"])) == 0

    async def download():
        async for _chunk in files.stream(db, await db.read(documents.get_file, document)):
            await db.write(documents.remove, [document.id])

    with pytest.raises(NotFound, match="has been deleted"):
        asyncio.run(download())
    with db.reading() as connection:
        assert connection.scalar(select(func.count()).where(files.chunks.c.file_id == document.id)) == 0


def test_the_first_releases_files_are_moved_in_little_memory_and_after_a_cut(own_server, tmp_path):
    settings, content = Settings.from_environment(own_server.environment), random.Random(1).randbytes(LARGE)
    with closing(Database(settings.database_url)) as db:
        load_unmigrated(HERE / "1.0.0", settings)
        with db.writing() as connection:
            add_file = "INSERT INTO tool_files SELECT 'drawn', min(id), 'a.png', 'image/png', :c FROM conversations"
            connection.execute(text(add_file), {"c": b"A tool's file"})
            connection.execute(text("UPDATE documents SET content = :c WHERE type = 'image/png'"), {"c": content})
            before = dict(connection.execute(text("SELECT id, content FROM documents")).all())
        assert content in before.values()
        if db.is_sqlite:
            assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION, settings.database_url]).returncode == 9
        tracemalloc.start()
        try:
            db.migrate()
            assert tracemalloc.get_traced_memory()[1] < LARGE / 2
        finally:
            tracemalloc.stop()
        with db.reading() as connection:
            stored = {id: files.get(connection, id) for id in files.list_ids(connection)}
            after = {id: b"".join(files.read_chunks(connection, file)) for id, file in stored.items()}
            assert documents.count_bytes(connection, "default") == sum(map(len, before.values()))
        assert {id: after[id] for id in before} == before
        assert after["drawn"] == b"A tool's file"
        if db.is_sqlite:
            db.shrink()
            assert len(read_folder(settings.data)) < sum(map(len, after.values())) + LARGE / 10


@on_sqlite
def test_a_missing_file_is_named_and_no_backup_hides_it(own_server, tmp_path):
    document = add(db := own_server.db, b"%PDF-")
    shutil.rmtree(files.get_folder(db.url))
    with pytest.raises(NotFound, match="missing from the server’s data folder"):
        asyncio.run(db.read(documents.get_file, document))
    with pytest.raises(Problem, match=f"No backup was made.*{document.id}"):
        backup.write(own_server.installation.settings, tmp_path / "backup")


@on_sqlite
def test_no_new_database_is_made_beside_the_files_of_a_missing_one(own_server):
    add(db := own_server.db, b"%PDF-")
    db.close()
    settings = own_server.installation.settings
    (settings.data / "formside.db").rename(settings.data / "moved")
    with pytest.raises(Problem, match="holds uploaded files"):
        installation.open_installation(settings)
