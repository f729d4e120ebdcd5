"""What large files and erasures cost everyone else, through a real server that is capped at 2 GB. For Linux.

Name the parts to run, or none for all: transfers, rows, reading. It needs about 5 GB of free disk.
"""

import io
import os
import re
import resource
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import text

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from audit import fill
from support import eventually
from support.knowledge import text_pdf
from support.pages import scanned_invoice
from support.postgres import Postgres
from support.server import Client, Server, unique

MEMORY_CAP = 2_000_000_000
FILES = 20
FILE_BYTES = 49_990_000
AUDIT_ENTRIES = 500_000
LONGEST_WAIT = 120


@contextmanager
def run_server(database_url: str | None, prepare: Callable[[Server], None] = lambda _server: None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        prepare(server := Server(Path(folder), database_url))
        try:
            resource.prlimit(server.start().process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
            yield server
        finally:
            server.stop()


def read_counter(server: Server, file: str, name: str) -> int:
    return int(
        re.findall(rf"^{name}:\s*(\d+)", Path(f"/proc/{server.process.pid}/{file}").read_text(), re.MULTILINE)[0]
    )


def query(server: Server, sql: str) -> int:
    with server.db.reading() as connection:
        return int(connection.scalar(text(sql)))


def upload(client: Client, content: bytes) -> str:
    return client.ok("POST", "/api/documents", files={"file": ("scan", content)})["id"]


def measure_uploads(server: Server, member: Client) -> list[str]:
    start, keyword, end = text_pdf("Umbrellas are lent").rpartition(b"startxref")
    content = start + b"%" + os.urandom(FILE_BYTES).replace(b"\n", b" ").replace(b"\r", b" ") + b"\n" + keyword + end
    idle, began = read_counter(server, "status", "VmRSS"), time.monotonic()
    with ThreadPoolExecutor(FILES) as threads:
        ids = list(threads.map(upload, [member] * FILES, [content] * FILES))
    seconds = time.monotonic() - began
    eventually(lambda: query(server, "SELECT count(*) FROM document_pages") == FILES, 900)
    peak = read_counter(server, "status", "VmHWM")
    print(f"  uploads: {idle // 1000} MB when idle, {peak // 1000} MB at the peak, in {seconds:.0f} s")
    return ids


def is_cut_short(download: socket.socket) -> bool:
    try:
        return len(download.makefile("rb").read()) < FILE_BYTES
    except ConnectionResetError:
        return True


def measure_unread_downloads(server: Server, member: Client, ids: list[str]) -> None:
    server.stop()
    server.start()  # so that the uploads' memory is not used again
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    idle = read_counter(server, "status", "VmRSS")
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection(("127.0.0.1", int(server.port)))) for _ in ids]
        for id, connection in zip(ids, connections, strict=True):
            request = f"GET /api/documents/{id}/content HTTP/1.1\r\nAuthorization: {member.headers['Authorization']}"
            connection.sendall(f"{request}\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        time.sleep(15)
        held = read_counter(server, "status", "VmRSS")
        time.sleep(30)
        dropped = sum(map(is_cut_short, connections))
    print(f"  unread downloads: {idle // 1000} MB when idle, {held // 1000} MB held; {dropped} dropped within 45 s")


def measure_erasure(server: Server) -> None:
    """Erase someone with a file and a submission, while another client writes ten times a second."""
    admin, person = server.client("admin"), server.client("member")
    form = admin.publish({"kind": "text", "name": "note"})
    person.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"note": "A diagnosis"}}})
    upload(person, text_pdf("A diagnosis"))
    time.sleep(8)  # for the jobs that these caused

    def count_written() -> int:
        if server.db.is_sqlite:
            return read_counter(server, "io", "write_bytes")
        return query(server, "SELECT pg_current_wal_lsn() - '0/0'")

    def erase() -> tuple[float, float]:
        began = time.monotonic()
        admin.ok("POST", "/api/erasures", {"user": person.user.id, "reason": "They asked"})
        answered = time.monotonic() - began
        while query(server, "SELECT count(*) FROM jobs WHERE kind LIKE 'database.%'"):
            time.sleep(0.1)
        return answered, time.monotonic() - began

    size = sum(file.stat().st_size for file in server.folder.rglob("*"))
    size = size if server.db.is_sqlite else query(server, "SELECT pg_database_size(current_database())")
    written, waits = count_written(), []
    with ThreadPoolExecutor(1) as threads:
        erasing = threads.submit(erase)
        while not waits or not erasing.done():
            began = time.monotonic()
            admin.ok("PUT", "/api/globals/probe", {"type": "string", "value": unique("value")})
            waits.append(time.monotonic() - began)
            time.sleep(0.1)
    answered, scrubbed = erasing.result()
    print(
        f"  erasure in {size / 1e9:.2f} GB: answered in {answered:.2f} s, scrubbed in {scrubbed:.1f} s, "
        f"{(count_written() - written) / 1e6:.2f} MB written, longest write {max(waits):.2f} s"
    )


def measure_reading(server: Server) -> None:
    busy, member, page = server.client("member"), server.client("member"), scanned_invoice().convert("1", dither=0)
    page.save(scan := io.BytesIO(), "TIFF", save_all=True, append_images=[page] * 499, compression="group4")
    for _ in range(8):
        upload(busy, scan.getvalue())
    waits = []
    while len(waits) < 5 and sum(waits) < LONGEST_WAIT:
        time.sleep(1)
        began, id = time.monotonic(), upload(member, text_pdf("Umbrellas are lent"))
        is_read = f"SELECT count(*) FROM document_pages WHERE document_id = '{id}'"
        while not query(server, is_read) and time.monotonic() < began + LONGEST_WAIT:
            time.sleep(0.05)
        waits.append(time.monotonic() - began)
    pages = query(server, "SELECT count(*) FROM document_pages")
    print(f"  one page behind 8 scans: {', '.join(f'{each:.1f}' for each in waits)} s; {pages} pages read meanwhile")


def main(parts: list[str]) -> None:
    postgres = Postgres(fsync="on")
    try:
        for name, new_database in (("SQLite", lambda: None), ("PostgreSQL", postgres.new_database)):
            print(name)
            if "transfers" in parts:
                with run_server(new_database()) as server:
                    member = server.client("member")
                    measure_unread_downloads(server, member, measure_uploads(server, member))
                    measure_erasure(server)
            if "rows" in parts and name == "SQLite":  # PostgreSQL is not scrubbed
                with run_server(None, lambda unstarted: fill(unstarted, AUDIT_ENTRIES)) as server:
                    measure_erasure(server)
                    measure_erasure(server)  # the first also zeroed all that the filling had left
            if "reading" in parts:
                with run_server(new_database()) as server:
                    measure_reading(server)
    finally:
        postgres.stop()


if __name__ == "__main__":
    main(sys.argv[1:] or ["transfers", "rows", "reading"])
