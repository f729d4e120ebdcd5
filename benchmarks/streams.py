"""Many streamed answers at once, and what they cost a server. Every text is compared with what the provider sent."""

import asyncio
import os
import random
import re
import statistics
import string
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import msgspec
import uvloop

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import paced

from support.server import Server


class Caller(NamedTuple):
    url: str
    headers: dict[str, str]
    body: Callable[[str], object]
    text_of: Callable[[Any], str]  # of an event


class Cost(NamedTuple):
    cpu: float  # milliseconds for 1,000 chunks
    first_token: float  # the median, in milliseconds
    slowest_answer: float  # in seconds

    def __str__(self) -> str:
        return (
            f"{self.cpu:.0f} ms CPU per 1,000 chunks, first token {self.first_token:.0f} ms, "
            f"slowest answer {self.slowest_answer:.1f} s"
        )


def chat_form(server: Server, provider_url: str, **provider: object) -> str:
    admin = server.client("admin")
    admin.ok("PUT", "/api/providers/paced", {"type": "openai", "url": provider_url, "model": "paced", **provider})
    return admin.publish({"kind": "chat", "name": "copilot", "provider": "paced", "persist": True, "audit": True})


def formside_caller(server: Server, form: str) -> Caller:
    """Make a new user, with a conversation."""
    with server.client("member") as client:
        return Caller(
            f"{server.url}{client.converse(form).path}/messages",
            {"Authorization": client.headers["Authorization"], "Accept": "text/event-stream"},
            lambda prompt: {"text": prompt, "clientId": prompt},
            lambda event: event["text"] if event["type"] == "append" else "",
        )


def measure(pid: int, callers: Sequence[Caller], chunks: int, gap: int, *, answers: int = 1, spread: bool) -> Cost:
    """Measure the callers' answers. They begin together, or `spread` over one answer, and ask again at once."""

    async def converse(session: aiohttp.ClientSession, number: int, caller: Caller) -> list[tuple[float, float]]:
        await asyncio.sleep(spread * chunks * gap / 1000 * number / len(callers))
        return [await _ask(session, caller, f"{_make_tag()} {chunks} {gap}") for _ in range(answers)]

    async def load() -> list[tuple[float, float]]:
        connector, timeout = (
            aiohttp.TCPConnector(limit=0, force_close=True),
            aiohttp.ClientTimeout(total=None, sock_read=120),
        )
        async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
            timings = await asyncio.gather(*(converse(session, *each) for each in enumerate(callers)))
        return [timing for each in timings for timing in each]

    before = cpu_seconds(pid)
    firsts, wholes = zip(*uvloop.run(load()), strict=True)
    return Cost(
        (cpu_seconds(pid) - before) * 1e6 / (len(firsts) * chunks), statistics.median(firsts) * 1000, max(wholes)
    )


def _make_tag() -> str:
    return "".join(random.choices(string.ascii_lowercase, k=7))


async def _ask(session: aiohttp.ClientSession, caller: Caller, prompt: str) -> tuple[float, float]:
    began, first, texts = time.perf_counter(), 0.0, []
    async with session.post(caller.url, json=caller.body(prompt), headers=caller.headers) as response:
        assert response.ok, await response.text()
        async for line in response.content:
            if line.startswith(b"data: {") and (text := caller.text_of(msgspec.json.decode(line[5:]))):
                first = first or time.perf_counter() - began
                texts.append(text)
    assert "".join(texts) == "".join(paced.words(prompt)), "A text was not exact"
    return first, time.perf_counter() - began


def _list_process_tree(pid: int) -> list[Path]:
    children = (child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split())
    return [Path(f"/proc/{pid}"), *(each for child in children for each in _list_process_tree(int(child)))]


def cpu_seconds(pid: int) -> float:
    """Read the CPU time of a process and its children."""
    times = ((process / "stat").read_text().rpartition(")")[2].split()[11:13] for process in _list_process_tree(pid))
    return sum(int(user) + int(system) for user, system in times) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> int:
    sizes = (re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())[0] for process in _list_process_tree(pid))
    return sum(map(int, sizes)) * 1024 // 1_000_000
