"""Search, export and verification of an audit log of a million entries, through a real server, on both databases.

The entries are made in bulk by the log's own code, and indexed by the server's. They span a year. Their words follow
Zipf's law over 50,000 words, so the commonest is in nine answers of ten. For Linux.
"""

import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import delete, insert, update

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.audit import checkpoints, index, log
from formside.db import now
from support.postgres import Postgres
from support.server import Server

ROUNDS = 5
BATCH = 5000
SIGNED_EVERY = 100
WORDS = ["order", "invoice", "the", "supplier", *(f"w{number:05d}x" for number in range(50_000))]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SEARCHES = {
    "no filter": {},
    "the commonest word": {"q": "order"},
    "three common words": {"q": "order invoice supplier"},
    "a rare word": {"q": "w49000x"},
    "an absent word": {"q": "zebra"},
    "a common word and a rare one": {"q": "order w49000x"},
    "the beginning of 100 words": {"q": "w123"},
    "a reference": {"reference": "00000-01000"},
    "a form that only the oldest tenth has": {"form": "retired"},
    "a common word in a month long ago": {
        "q": "order",
        "from": f"{now() - timedelta(300):%F}",
        "to": f"{now() - timedelta(270):%F}",
    },
    "a common word and five filters": {
        "q": "order",
        "form": "form3",
        "model": "model1",
        "tool": "tool2",
        "outcome": "failed",
        "feedback": "down",
    },
}
WEIGHED = """
import sys, time
from pathlib import Path
from formside.cli import main
main(sys.argv[1:], standalone_mode=False)
print(time.process_time(), Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def made_up(count: int) -> Iterator[tuple[datetime, dict[str, Any]]]:
    chance, start, turns = random.Random(7), now() - timedelta(365), count / 2.5

    def text(length: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length))

    for turn in itertools.count():
        moment, conversation = start + timedelta(364 * turn / turns), turn // 3
        shared = {
            "form": "retired" if turn < turns / 10 else f"form{conversation % 20}",
            "form_version": 1,
            "control": "copilot",
            "reference": f"{conversation // 100_000:05d}-{conversation % 100_000:05d}",
            "turn": turn % 3,
            "provider": "main",
            "model": f"model{conversation % 3}",
        }
        details = {"settings": json.dumps({"provider": "main", "earlierTurns": turn % 3}), "context": text(30)}
        notes = [{"kind": "prompt", "text": text(12), "details": details}]
        if chance.random() < 0.225:
            call = {"kind": "tool", "tool": f"tool{chance.randrange(10)}", "server": "erp"}
            notes.append(call | {"outcome": "started", "text": json.dumps({"query": text(3)})})
            notes.append(call | {"outcome": "complete", "text": text(20), "milliseconds": 200})
        outcome = "failed" if chance.random() < 0.02 else "complete"
        usage, wait = log.Usage(chance.randrange(3000), 60), chance.randrange(200, 1200)
        notes.append(
            {"kind": "response", "text": text(40), "outcome": outcome, "usage": usage, "first_word_milliseconds": wait}
        )
        if chance.random() < 0.05:
            notes.append({"kind": "feedback", "outcome": chance.choice(["up", "down"])})
        yield from ((moment, shared | note) for note in notes)


def fill(server: Server, count: int) -> None:
    entries = itertools.islice(made_up(count), count)
    with server.db.writing() as connection:
        head = log.get_head(connection, "default")._replace(time=now() - timedelta(366))
        key = checkpoints.load_signing_key(connection, server.installation.vault, "default")
    while batch := list(itertools.islice(entries, BATCH)):
        rows, signed = [], []
        for moment, facts in batch:
            rows.append(row := log.build_next_row(head, moment, **facts) | {"workspace": "default"})
            head = log.LogHead(row["sequence"], row["hash"], row["time"])
            if head.sequence % SIGNED_EVERY == 1:
                signed.append(("default", head.sequence, checkpoints.sign_checkpoint(key, "default", head).decode()))
        with server.db.writing() as connection:
            connection.execute(insert(log.entries), rows)
            connection.execute(insert(checkpoints.checkpoints).values(signed))
            connection.execute(update(log.heads).values(head._asdict()))
            index.index_next_batch(connection, "default", BATCH)


def copy(sqlite: Server, postgres: Server) -> None:
    """Quicker than making the log again."""
    logged = (log.heads, log.entries, checkpoints.keys, checkpoints.checkpoints)
    with sqlite.db.reading() as source, postgres.db.writing() as target:
        for table in (*logged, index.positions, index.entry_words, index.turns, index.choices):
            target.execute(delete(table))
            columns = ", ".join(table.c.keys())
            with target.connection.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as rows:
                for row in source.connection.execute(f"SELECT {columns} FROM {table.name}"):
                    rows.write_row(row)
    with psycopg.connect(postgres.environment["FORMSIDE_DATABASE_URL"], autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")


def cpu_seconds(process: int | str) -> float:
    """With that of its children, whether they have ended or not."""
    try:
        ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def time_searches(server: Server, *other_processes: str) -> None:
    auditor, processes = server.client("auditor"), (server.process.pid, *other_processes)

    def milliseconds(path: str, filters: dict[str, str]) -> str:
        auditor.get(path, params=filters).raise_for_status()
        times, used = [], sum(map(cpu_seconds, processes))
        for _round in range(ROUNDS):
            began = time.perf_counter()
            auditor.get(path, params=filters).raise_for_status()
            times.append(time.perf_counter() - began)
        cpu = (sum(map(cpu_seconds, processes)) - used) / ROUNDS
        return f"{statistics.median(times) * 1000:.0f} ms (CPU {cpu * 1000:.0f})"

    for name, filters in SEARCHES.items():
        page, api, charts = (milliseconds(path, filters) for path in ("/audit", "/api/audit", "/audit/figures"))
        print(f"{name}: page {page}, API {api}, charts {charts}", flush=True)


def time_proof(server: Server) -> None:
    file = server.folder / "export.jsonl"
    for arguments in (["export", file], ["verify", file], ["verify"]):
        output = subprocess.check_output([sys.executable, "-c", WEIGHED, "audit", *arguments], env=server.environment)
        seconds, kilobytes = map(float, output.split()[-2:])
        command = arguments[0] + " FILE" * (file in arguments)
        print(f"{command}: CPU {seconds:.0f} s, {kilobytes / 1000:.0f} MB", flush=True)
    print(f"The export has {file.stat().st_size / 1e6:.0f} MB.")


def time_erasure(server: Server) -> None:
    admin, person = server.client("admin"), server.client("member").user
    began, used = time.perf_counter(), cpu_seconds(server.process.pid)
    admin.ok("POST", "/api/erasures", {"user": person.id, "reason": "A benchmark"}, timeout=600)
    print(f"erasure: {time.perf_counter() - began:.1f} s (CPU {cpu_seconds(server.process.pid) - used:.1f})")


def measure(server: Server, *other_processes: str) -> None:
    print("SQLite" if server.db.is_sqlite else "PostgreSQL")
    try:
        time_searches(server.start(), *other_processes)
        time_proof(server)
        time_erasure(server)
    finally:
        server.stop()


def main(count: int) -> None:
    cluster = Postgres()
    try:
        with tempfile.TemporaryDirectory() as folder:
            sqlite, postgres = Server(Path(folder)), Server(Path(folder), cluster.new_database())
            fill(sqlite, count)
            copy(sqlite, postgres)
            measure(sqlite)
            measure(postgres, (cluster.folder / "data" / "postmaster.pid").read_text().split()[0])
    finally:
        cluster.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
