"""Whether webhooks survive servers that are killed, and what a large deletion and its deliveries cost."""

import argparse
import asyncio
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sqlalchemy import insert, select

from audit import cpu_seconds
from formside.jobs.queue import jobs
from formside.submissions.store import submissions
from support import eventually
from support.postgres import Postgres
from support.server import Server
from support.webhooks import Receiver, submit_while_killing

SUBMISSIONS, KILLS, SEED = 1000, 10, 1
DELETED, PROBES = 100_000, 100
SETUPS = {"SQLite": (False, 1), "PostgreSQL": (True, 1), "PostgreSQL, two servers": (True, 2)}
NOTE = {"kind": "text", "name": "note"}


@contextmanager
def start_servers(on_postgres: bool, count: int) -> Iterator[list[Server]]:
    postgres = Postgres() if on_postgres else None
    url = postgres.new_database() if postgres else None
    with tempfile.TemporaryDirectory() as folder:
        servers = [Server(Path(folder), url) for _server in range(count)]
        try:
            yield [each.start() for each in servers]
        finally:
            for each in servers:
                each.stop()
            if postgres:
                postgres.stop()


def measure_kills() -> None:
    for name, setup in SETUPS.items():
        with start_servers(*setup) as servers:
            stored, delivered, cut_off, requests, ids = submit_while_killing(
                servers, count=SUBMISSIONS, kills=KILLS, seed=SEED
            )
        print(
            f"{name}: {cut_off} requests cut off, {len(stored)} stored, {len(stored - delivered)} not delivered, "
            f"{len(delivered - stored)} delivered but not stored, {requests - ids} repeats, {ids} ids",
            flush=True,
        )


def measure_backlog(server: Server) -> str:
    """Delete a large form whose receiver hangs, and deliver to another receiver before and after."""
    admin = server.client("admin")
    large, small = admin.publish(NOTE), admin.publish(NOTE)
    admin.timeout, processes = None, [server.process.pid]
    if not server.db.is_sqlite:
        processes.append(Path(str(server.db.url.query["host"]), "data/postmaster.pid").read_text().split()[0])
    admin.ok("POST", f"/api/forms/{large}/submissions", {"values": {}})
    with server.db.writing() as connection:
        row = connection.execute(select(submissions)).one()._asdict()
        connection.execute(insert(submissions), [row | {"id": str(n), "reference": str(n)} for n in range(1, DELETED)])

    def get_cpu_seconds() -> float:
        return sum(map(cpu_seconds, processes))

    def probe() -> str:
        cpu, waits = get_cpu_seconds(), []
        for _probe in range(PROBES):
            healthy.received.clear()
            admin.ok("POST", f"/api/forms/{small}/submissions", {"values": {}})
            answered = time.monotonic()
            eventually(lambda: healthy.received)
            waits.append(time.monotonic() - answered)
        return f"{(get_cpu_seconds() - cpu) * 1000 / PROBES:.0f} ms of CPU each, slowest {max(waits):.2f} s"

    with Receiver() as healthy, Receiver() as hanging:
        hanging.is_answering.clear()
        hanging.subscribe(admin, forms=[large])
        healthy.subscribe(admin, forms=[small])
        before, cpu = probe(), get_cpu_seconds()
        admin.ok("DELETE", f"/api/forms/{large}")
        deleting = get_cpu_seconds() - cpu
        asyncio.run(server.db.vacuum_analyze(jobs))  # as PostgreSQL does by itself within a minute
        return f"before: {before}; deleting: {deleting:.1f} s of CPU; after: {probe()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["kills", "backlog"])
    only = parser.parse_args().only
    if only != "backlog":
        measure_kills()
    if only != "kills":
        for name in ("SQLite", "PostgreSQL"):
            with start_servers(*SETUPS[name]) as [server]:
                print(f"{name}: {measure_backlog(server)}", flush=True)


if __name__ == "__main__":
    main()
