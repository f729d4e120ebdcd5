"""Large files, stalled clients and a full disk, on a real server."""

import asyncio
import random
import re
import resource
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from formside.db import files
from formside.documents import store as documents
from formside.jobs import queue, scrub
from support import eventually
from support.disk import read_folder
from support.knowledge import text_pdf
from support.server import assert_no_traceback, errors_of, unique

STALL_SECONDS = 2
IMPATIENT = f"""
from formside.web import stalls
stalls.STALL_SECONDS = {STALL_SECONDS}
from formside.cli import main
main()
"""
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.pdf"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
on_sqlite = pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)


def pad_pdf(size, text="Umbrellas are lent"):
    """A PDF with a long comment before its last lines."""
    start, keyword, end = text_pdf(text).rpartition(b"startxref")
    return start + b"%" + random.Random(1).randbytes(size // 2).hex().encode() + b"\n" + keyword + end


def upload(client, content):
    return client.ok("POST", "/api/documents", files={"file": ("a.pdf", content)})["id"]


def begin_request(server, client, line, *headers):
    (connection := socket.socket()).setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", int(server.port)))
    lines = [f"{line} HTTP/1.1", "Host: localhost", f"Authorization: {client.headers['Authorization']}", *headers]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


def begin_upload(server, client, length):
    headers = f"Content-Type: {MULTIPART['Content-Type']}", f"Content-Length: {length}"
    return begin_request(server, client, "POST /api/documents", *headers)


def count_until_closed(connection):
    count = 0
    with suppress(ConnectionResetError):
        while received := connection.recv(1 << 20):
            count += len(received)
    return count


def is_read(server, id):
    with server.db.reading() as connection:
        return bool(documents.get_page_texts(connection, documents.get_metadata(connection, [id])[id]))


def peak_bytes(server):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) * 1024


def test_memory_does_not_grow_with_the_files(own_server):
    member, content = own_server.start().client("member"), pad_pdf(40_000_000)
    member.get(f"/api/documents/{upload(member, pad_pdf(10))}/content")
    before = peak_bytes(own_server)
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        paths = [f"/api/documents/{id}/content" for id in threads.map(upload, [member] * 2, [content] * 2)]
        for path in paths * 2:
            assert stack.enter_context(begin_request(own_server, member, f"GET {path}")).recv(12).endswith(b"200")
        assert "file" in errors_of(member.post("/api/documents", files={"other": (None, content)}))
        reply = member.get(paths[0])
    assert (reply.content == content, int(reply.headers["Content-Length"])) == (True, len(content))
    assert peak_bytes(own_server) - before < len(content)
    assert_no_traceback(own_server.output)


@on_sqlite
def test_a_client_that_stalls_is_dropped_and_a_slow_one_is_not(own_server):
    member = own_server.start(program=(sys.executable, "-c", IMPATIENT)).client("member")
    path, body = f"/api/documents/{upload(member, pad_pdf(5_000_000))}/content", PART + pad_pdf(10) + b"\r\n--b--"
    with (
        socket.create_connection(("127.0.0.1", int(own_server.port)), 60) as silent,
        begin_upload(own_server, member, len(body)) as half_sent,
        begin_request(own_server, member, f"GET {path}") as unread,
        begin_upload(own_server, member, len(body)) as slow_upload,
        begin_request(own_server, member, f"GET {path}", "Connection: close") as slow_download,
    ):
        silent.sendall(b"GET / HT")
        half_sent.sendall(body[:200])
        download = slow_download.makefile("rb")
        for place in range(20):
            slow_upload.sendall(body[place : place + 1])
            download.read(100_000)
            time.sleep(STALL_SECONDS / 10)
        slow_upload.sendall(body[20:])
        assert slow_upload.recv(12) == b"HTTP/1.1 201"
        assert len(download.read()) > 3_000_000
        assert [count_until_closed(each) for each in (silent, half_sent)] == [0, 0]
        assert count_until_closed(unread) < 1_000_000
    eventually(lambda: not any(files.create_folder(own_server.db.url).iterdir()))
    assert_no_traceback(own_server.output)


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_bad_upload_is_refused_and_one_over_the_limit_before_it_is_sent(server, member):
    with begin_upload(server, member, 51_000_000) as announced:
        assert announced.recv(12) == b"HTTP/1.1 413"
    for body, cause in ((PART + b"%PDF-", "cut off"), (b"\r\n".join([PART, PART, b"--b--"]), "one file at a time")):
        assert cause in errors_of(member.post("/api/documents", content=body, headers=MULTIPART))["file"]
    for type in ("multipart/form-data", "multipart/form-data; boundary=" + "é" * 99, "application/pdf"):
        assert "file" in errors_of(member.post("/api/documents", content=PART, headers={"Content-Type": type.encode()}))


def test_a_download_ends_short_when_its_file_is_erased(own_server):
    admin = own_server.start().client("admin")
    with begin_request(own_server, admin, f"GET /api/documents/{upload(admin, pad_pdf(5_000_000))}/content") as begun:
        assert begun.recv(12) == b"HTTP/1.1 200"
        admin.ok("POST", "/api/erasures", {"user": admin.user.id, "reason": "They asked"})
        assert count_until_closed(begun) < 2_000_000
    assert_no_traceback(own_server.output)


@on_sqlite
def test_an_erasure_on_a_nearly_full_disk_takes_effect_and_its_scrub_finishes_later(own_server):
    def limit_files(size):
        resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def find_scrub():
        with own_server.db.reading() as connection:
            return queue.find(connection, scrub.SCRUB.name, "")

    admin, member, marker = own_server.start().client("admin"), own_server.client("member"), unique("zq")
    erased, kept = upload(member, pad_pdf(10, marker)), upload(admin, pad_pdf(10))
    with own_server.db.writing() as connection:  # so that the database reaches past the limit
        connection.exec_driver_sql("CREATE TABLE ballast AS SELECT zeroblob(3000000) AS text")
        connection.exec_driver_sql("CREATE TABLE last AS SELECT 1 AS number")
    eventually(lambda: is_read(own_server, erased))
    eventually(lambda: asyncio.run(own_server.db.truncate_wal()))
    kept_file = (files.get_folder(own_server.db.url) / kept).stat()
    with own_server.db.writing() as connection:
        connection.exec_driver_sql("UPDATE last SET number = 2")
    assert marker.encode() in read_folder(own_server.folder / "data")
    limit_files(2_000_000)

    refused = member.post("/api/documents", files={"file": ("a.pdf", pad_pdf(2_100_000))})
    assert (refused.status_code, refused.json()["code"]) == (503, "disk_full")
    assert admin.ok("POST", "/api/erasures", {"user": member.user.id, "reason": "They asked"})["documents"] == 1
    assert member.get(f"/api/documents/{erased}/content").status_code == 404
    assert "full" in eventually(lambda: find_scrub().cause)
    assert files.list_folder(own_server.db.url) == {kept}  # which has made room
    limit_files(resource.RLIM_INFINITY)
    eventually(lambda: not find_scrub(), 60)
    assert marker.encode() not in read_folder(own_server.folder / "data")
    assert (files.get_folder(own_server.db.url) / kept).stat().st_mtime_ns == kept_file.st_mtime_ns


@on_sqlite
def test_what_a_killed_server_was_receiving_is_removed(own_server):
    member, data = own_server.start().client("member"), own_server.folder / "data"
    with begin_upload(own_server, member, 5_000_000) as half_sent:
        half_sent.sendall(PART + b"diagnosis" * 100_000)
        eventually(lambda: b"diagnosis" in read_folder(data))
        own_server.kill()
    (files.get_folder(own_server.db.url) / "doc_never_committed").write_text("diagnosis")
    with own_server.db.writing() as connection:
        scrub.enqueue(connection)
    own_server.start()
    eventually(lambda: b"diagnosis" not in read_folder(data))


def test_a_short_document_is_read_between_the_pages_of_another_users_long_ones(own_server):
    busy, member = own_server.start().client("member"), own_server.client("member")
    long = text_pdf(*["Nothing is here " * 5] * 500)
    with ThreadPoolExecutor() as threads:
        others = list(threads.map(upload, [busy] * 12, [long] * 12))
    short = upload(member, text_pdf("Umbrellas are lent"))
    eventually(lambda: is_read(own_server, short))
    assert sum(is_read(own_server, each) for each in others) < 4
