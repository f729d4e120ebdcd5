"""An OpenAI-style provider on loopback. The prompt `TAG CHUNKS MILLISECONDS` gets so many chunks, so far apart."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop
from aiohttp import web

_CHUNK = (
    'data: {"id":"c1","object":"chat.completion.chunk","created":1,"model":"paced",'
    '"choices":[{"index":0,"delta":%s,"finish_reason":%s}]}\n\n'
)


def words(prompt: str) -> list[str]:
    tag, chunks, _milliseconds = prompt.split()
    return [f"{tag}{chr(ord('a') + number % 26)} " for number in range(int(chunks))]


@contextmanager
def running() -> Iterator[str]:
    """Run the provider, and give its URL."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(process.stdout).strip()
        finally:
            process.kill()


async def _answer(request: web.Request) -> web.StreamResponse:
    prompt = (await request.json())["messages"][-1]["content"]
    await (response := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(request)
    clock = asyncio.get_running_loop().time
    began, gap = clock(), int(prompt.split()[2]) / 1000
    for number, word in enumerate(words(prompt)):
        if (wait := began + number * gap - clock()) > 0:
            await asyncio.sleep(wait)
        await response.write((_CHUNK % (f'{{"content":"{word}"}}', "null")).encode())
    await response.write_eof((_CHUNK % ("{}", '"stop"') + "data: [DONE]\n\n").encode())
    return response


if __name__ == "__main__":
    (app := web.Application()).router.add_post("/v1/chat/completions", _answer)
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    web.run_app(app, sock=listener, loop=uvloop.new_event_loop(), print=None, access_log=None, backlog=2048)
