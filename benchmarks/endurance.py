"""Formside alone: hundreds of streams on each database, a long conversation, and memory over many runs."""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import paced
import streams
from streams import Server

from support.postgres import Postgres


@contextmanager
def serving(database_url: str | None = None, *options: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), database_url).start(*options)
        try:
            yield server
        finally:
            server.stop()
        assert "Traceback" not in server.output, server.output


def crowd(server: Server, provider_url: str, count: int) -> streams.Cost:
    form = streams.chat_form(server, provider_url)
    callers = [streams.formside_caller(server, form) for _ in range(count)]
    return streams.measure(server.process.pid, callers, chunks=200, gap=100, answers=2, spread=True)


def long_conversation(server: Server, provider_url: str) -> None:
    form = streams.chat_form(server, provider_url, contextWindow=4096)
    callers = {messages: streams.formside_caller(server, form) for messages in (0, 120, 1000)}

    def first_token(caller: streams.Caller, answers: int) -> float:
        return streams.measure(server.process.pid, [caller], 20, gap=0, answers=answers, spread=False).first_token

    for messages in (120, 1000):
        first_token(callers[messages], messages // 2)
    rounds = [[first_token(caller, 1) for caller in callers.values()] for _ in range(20)]
    for messages, times in zip(callers, zip(*rounds, strict=True), strict=True):
        print(f"After {messages} messages: first token {statistics.median(times):.1f} ms")


def many_runs(server: Server, provider_url: str) -> None:
    form = streams.chat_form(server, provider_url)
    for thousands in range(1, 11):
        callers = [streams.formside_caller(server, form) for _ in range(50)]
        streams.measure(server.process.pid, callers, chunks=20, gap=0, answers=20, spread=False)
        print(f"After {thousands},000 runs: {streams.megabytes(server.process.pid)} MB")


if __name__ == "__main__":
    with paced.running() as url:
        with serving() as on_sqlite:
            print(f"200 streams, SQLite: {crowd(on_sqlite, url, 200)}")
        cluster = Postgres(fsync="on")
        try:
            with serving(cluster.new_database(), "--workers", "2") as on_postgresql:
                print(f"500 streams, PostgreSQL, 2 workers: {crowd(on_postgresql, url, 500)}")
        finally:
            cluster.stop()
        for scenario in (long_conversation, many_runs):
            with serving() as on_sqlite:
                scenario(on_sqlite, url)
