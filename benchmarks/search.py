"""Searches of a collection of 100,000 passages, as a member, through a real server, on both databases.

The records come in through the import, with five passages of 90 words each. Their words follow Zipf's law over 50,000
words, so the commonest is in nearly every passage.
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.postgres import Postgres
from support.server import Client, Server

ROUNDS = 20
PASSAGES_A_RECORD = 5
RECORDS_A_FILE = 5000
WORDS = [f"w{rank}" for rank in range(1, 50_001)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
COLLECTION = "/api/collections/library"

chance = random.Random(7)


def text(length: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length))


def common(length: int) -> str:
    return " ".join(chance.sample(WORDS[:20], length))


# Each round asks something new.
SEARCHES = {
    "a rare word": lambda: {"q": chance.choice(WORDS[-10_000:])},
    "a question of 8 words": lambda: {"q": text(8)},
    "a message of 32 words": lambda: {"q": text(32)},
    "three of the commonest words": lambda: {"q": common(3)},
    "a question, in a tenth of the records": lambda: {"q": text(8), "fields.team": "team3"},
    "a question, in a thousandth of the records": lambda: {"q": text(8), "fields.customer": "customer3"},
    "three of the commonest words, in a thousandth": lambda: {"q": common(3), "fields.customer": "customer3"},
}


def made_up(count: int) -> Iterator[str]:
    for number in range(count):
        paragraphs = "\n".join(text(90) for _passage in range(PASSAGES_A_RECORD))
        fields = {"team": f"team{number % 10}", "customer": f"customer{number % 1000}", "amount": number % 500}
        yield json.dumps({"id": number, "title": text(4), "text": paragraphs, **fields})


def fill(admin: Client, passages: int) -> None:
    admin.ok("PUT", COLLECTION, {"title": "Library", "readers": ["member"]})
    records = made_up(passages // PASSAGES_A_RECORD)
    while lines := "\n".join(itertools.islice(records, RECORDS_A_FILE)):
        admin.ok("POST", f"{COLLECTION}/imports", files={"file": ("records.jsonl", lines.encode())}, timeout=None)


def cpu_seconds(process: int) -> float:
    """With its children's. Linux only."""
    seconds = 0.0
    for thread in Path(f"/proc/{process}/task").glob("*"):
        with suppress(OSError):  # it has just ended
            seconds += int((thread / "schedstat").read_text().split()[0]) / 1e9
            seconds += sum(cpu_seconds(int(child)) for child in (thread / "children").read_text().split())
    return seconds


def summary(seconds: list[float]) -> str:
    return f"median {1000 * statistics.median(seconds):.0f} ms, slowest {1000 * max(seconds):.0f} ms"


def time_searches(member: Client, processes: list[int]) -> None:
    for name, search in SEARCHES.items():
        times, cpu = [], []
        for _round in range(ROUNDS):
            parameters, used, began = search(), sum(map(cpu_seconds, processes)), time.perf_counter()
            found = member.ok("GET", f"{COLLECTION}/matches", params=parameters)["items"]
            times.append(time.perf_counter() - began)
            cpu.append(sum(map(cpu_seconds, processes)) - used)
            assert found, parameters
        print(f"{name}: {summary(times)}; CPU {summary(cpu)}", flush=True)


def measure(passages: int, cluster: Postgres | None) -> None:
    others = [int((cluster.folder / "data/postmaster.pid").read_text().split()[0])] if cluster else []
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), cluster and cluster.new_database()).start()
        try:
            fill(server.client("admin"), passages)
            time_searches(server.client("member"), [server.process.pid, *others])
        finally:
            server.stop()


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print("SQLite")
    measure(size, None)
    print("PostgreSQL")
    cluster = Postgres()
    try:
        measure(size, cluster)
    finally:
        cluster.stop()
