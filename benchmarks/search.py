"""Searches of a collection of 100,000 passages, as a member, through a real server, on both databases.

The records come in through the import, with five passages of 90 words each. Their words follow Zipf's law over 50,000
words, so the commonest is in nearly every passage.

Each search is made by words alone, and then by meaning too. The built-in model embeds the questions. It would take an
hour over the passages, so each is given the vector of one of a few such texts, with noise added.
"""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import aclosing, suppress
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select, update

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.db import pgvector
from formside.providers.builtin import BuiltinModels
from formside.providers.embedders import Embedders
from formside.search import nearest, tables
from formside.search.embedder import Vector
from support.postgres import Postgres
from support.server import Client, Server

ROUNDS = 20
PASSAGES_A_RECORD = 5
RECORDS_A_FILE = 5000
WORDS = [f"w{rank}" for rank in range(1, 50_001)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
FIELDS = {"shift": 2, "team": 10, "town": 40, "office": 50, "customer": 1000}  # with their numbers of values
COLLECTION = "/api/collections/library"

chance = random.Random(7)


def text(length: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length))


def rare() -> str:
    return chance.choice(WORDS[-10_000:])


def common(length: int) -> str:
    return " ".join(chance.sample(WORDS[:20], length))


# Each round asks something new.
SEARCHES = {
    "a rare word": lambda: {"q": rare()},
    "a question of 8 words": lambda: {"q": text(8)},
    "a message of 32 words": lambda: {"q": text(32)},
    "three of the commonest words": lambda: {"q": common(3)},
    "a question, in half of the records": lambda: {"q": text(8), "fields.shift": "shift1"},
    "a question, in a tenth of the records": lambda: {"q": text(8), "fields.team": "team3"},
    # Just too many passages to compare them all, and then the most that are all compared.
    "a question, in a fortieth of the records": lambda: {"q": text(8), "fields.town": "town3"},
    "a question, in a fiftieth of the records": lambda: {"q": text(8), "fields.office": "office3"},
    "a rare word, in a tenth of the records": lambda: {"q": rare(), "fields.team": "team3"},
    "a rare word, in a fortieth of the records": lambda: {"q": rare(), "fields.town": "town3"},
    "a rare word, in a fiftieth of the records": lambda: {"q": rare(), "fields.office": "office3"},
    "a question, in a thousandth of the records": lambda: {"q": text(8), "fields.customer": "customer3"},
    "three of the commonest words, in a thousandth": lambda: {"q": common(3), "fields.customer": "customer3"},
}


def made_up(count: int) -> Iterator[str]:
    for number in range(count):
        paragraphs = "\n".join(text(90) for _passage in range(PASSAGES_A_RECORD))
        fields = {name: f"{name}{number % values}" for name, values in FIELDS.items()}
        yield json.dumps({"id": number, "title": text(4), "text": paragraphs, **fields})


def fill(admin: Client, passages: int) -> None:
    admin.ok("PUT", COLLECTION, {"title": "Library", "readers": ["member"]})
    records = made_up(passages // PASSAGES_A_RECORD)
    while lines := "\n".join(itertools.islice(records, RECORDS_A_FILE)):
        admin.ok("POST", f"{COLLECTION}/imports", files={"file": ("records.jsonl", lines.encode())}, timeout=None)


async def embed_samples(server: Server) -> tuple[str, list[Vector]]:
    folder = server.installation.settings.models
    async with aclosing(BuiltinModels(folder)) as models, aclosing(Embedders(None, models, "auto")) as embedders:
        embedder = await server.db.read(embedders.choose, "default", "en")
        return embedder.id, await embedder.embed([text(8) for _sample in range(100)])


def add_vectors(server: Server) -> None:
    model, samples = asyncio.run(embed_samples(server))
    centres, noise = [np.frombuffer(each, np.int8) for each in samples], np.random.default_rng(7)
    with server.db.writing() as connection:
        rows = []
        for passage, collection in connection.execute(select(tables.passages.c.id, tables.passages.c.collection_id)):
            numbers = chance.choice(centres) + noise.normal(0, 40, len(samples[0]))
            vector = Vector(numbers.clip(-127, 127).astype(np.int8).tobytes())
            rows.append(
                {
                    "passage_id": passage,
                    "collection_id": collection,
                    "signs": nearest.to_signs(vector),
                    "vector": vector,
                }
            )
        connection.execute(insert(tables.embeddings).values(model=model, batch=1), rows)
        connection.execute(update(tables.records).values(indexed_with=model))
    asyncio.run(server.db.vacuum_analyze(tables.embeddings, tables.records))


def megabytes(process: int) -> list[int]:
    """Its resident memory, and each of its children's. Linux only."""
    children = [
        child for file in Path(f"/proc/{process}/task").glob("*/children") for child in file.read_text().split()
    ]
    return [int(Path(f"/proc/{each}/statm").read_text().split()[1]) * 4096 // 10**6 for each in (process, *children)]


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


def time_searches(title: str, server: Server, others: list[int]) -> None:
    member, processes, began = server.client("member"), [server.process.pid, *others], time.perf_counter()
    member.ok("GET", f"{COLLECTION}/matches", params={"q": text(8)})
    print(f"{title}. The first search: {time.perf_counter() - began:.1f} s")
    for name, search in SEARCHES.items():
        times, cpu, answered = [], [], 0
        chance.seed(name)  # so that words and meaning are asked the same
        for _round in range(ROUNDS):
            parameters, used, began = search(), sum(map(cpu_seconds, processes)), time.perf_counter()
            found = member.ok("GET", f"{COLLECTION}/matches", params=parameters)["items"]
            times.append(time.perf_counter() - began)
            cpu.append(sum(map(cpu_seconds, processes)) - used)
            answered += bool(found)
        print(f"{name}: {summary(times)}; CPU {summary(cpu)}; {answered} found something", flush=True)
    print(f"Memory of the server and its children, in MB: {megabytes(server.process.pid)}")


def drop_pgvector_index(server: Server) -> None:
    with server.db.writing() as connection:
        if pgvector.has_index(connection):
            connection.exec_driver_sql(f"DROP INDEX {pgvector.INDEX}")


def measure(passages: int, cluster: Postgres | None) -> None:
    others = [int((cluster.folder / "data/postmaster.pid").read_text().split()[0])] if cluster else []
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), cluster and cluster.new_database()).start()
        try:
            fill(server.client("admin"), passages)
            server.stop()
            time_searches("By words", server.start(), others)
            server.stop()
            drop_pgvector_index(server)
            add_vectors(server)
            if cluster:
                began = time.perf_counter()
                server.db.migrate()
                print(f"Building pgvector's index: {time.perf_counter() - began:.0f} s")
            server.environment["FORMSIDE_EMBEDDING_MODEL"] = "auto"
            time_searches("By meaning", server.start(), others)
            if cluster:
                server.stop()  # it remembers the questions' vectors
                server.start()
                drop_pgvector_index(server)
                time_searches("By meaning, without pgvector", server, others)
        finally:
            server.stop()


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print("SQLite")
    measure(size, None)
    print("PostgreSQL")
    cluster = Postgres(with_pgvector=True)
    try:
        measure(size, cluster)
    finally:
        cluster.stop()
