"""Formside and the LiteLLM proxy, in turn, against one paced provider. LiteLLM gets an environment of its own."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import aiohttp
import paced
import streams
from platformdirs import user_cache_path
from streams import Caller, Cost, Server

LITELLM = "litellm[proxy]==1.108.22"
LEVELS = (1, 50, 200)
CHUNKS, GAP = 200, 20
STARTS = CROWDS = 3
# Or it would ask its makers' servers for these as it starts.
_OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


class Formside:
    def __init__(self, folder: Path, provider_url: str) -> None:
        self._server = Server(folder).start()
        self._form = streams.chat_form(self._server, provider_url)

    def caller(self) -> Caller:
        return streams.formside_caller(self._server, self._form)

    def restart(self) -> subprocess.Popen[bytes]:
        return self._server.launch().process

    def stop(self) -> None:
        self._server.stop()


class LiteLLM:
    def __init__(self, folder: Path, provider_url: str) -> None:
        environment, uv = user_cache_path("formside") / "litellm", Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "--quiet", "--allow-existing", environment], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--compile", "--python", environment, LITELLM], check=True)
        model = {"model": "openai/paced", "api_base": provider_url, "api_key": "unused"}
        config = {"model_list": [{"model_name": "paced", "litellm_params": model}]}
        (folder / "config.yaml").write_text(json.dumps(config | {"general_settings": {"master_key": "sk-benchmark"}}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = str(free.getsockname()[1])
        self._command = [environment / "bin/litellm", "--host", "127.0.0.1", "--config", folder / "config.yaml"]
        self.restart()

    def caller(self) -> Caller:
        return make_openai_caller(f"http://127.0.0.1:{self._port}/v1")

    def restart(self) -> subprocess.Popen[bytes]:
        offline = {f"LITELLM_LOCAL_{name}": "True" for name in _OFFLINE}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([*self._command, "--port", self._port], env=os.environ | offline, **quiet)
        return self._process

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()


def make_openai_caller(url: str) -> Caller:
    return Caller(
        f"{url}/chat/completions",
        {"Authorization": "Bearer sk-benchmark"},
        lambda prompt: {"model": "paced", "stream": True, "messages": [{"role": "user", "content": prompt}]},
        lambda event: "".join(choice["delta"].get("content") or "" for choice in event["choices"]),
    )


def measure_crowd(pid: int, callers: list[Caller]) -> Cost:
    """Have all ask in the same instant, several times, since one such instant varies widely. Give the medians."""
    costs = [streams.measure(pid, callers, CHUNKS, GAP, spread=False) for _ in range(CROWDS)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def first_answer(process: subprocess.Popen[bytes], caller: Caller) -> None:
    while process.poll() is None:
        with suppress(aiohttp.ClientConnectorError):
            streams.measure(process.pid, [caller], chunks=1, gap=0, spread=False)
            return
        time.sleep(0.02)
    raise SystemExit("The server did not start.")


def report(contender: Formside | LiteLLM) -> None:
    callers, starts = [contender.caller() for _ in range(max(LEVELS))], []
    for _ in range(STARTS):
        contender.stop()
        began = time.perf_counter()
        first_answer(process := contender.restart(), callers[0])
        starts.append(time.perf_counter() - began)
    print(f"  start to first answer: {statistics.median(starts):.1f} s")
    for level in LEVELS:
        cost = streams.measure(process.pid, callers[:level], CHUNKS, GAP, answers=2, spread=True)
        print(f"  {level} streams, steady: {cost}, {streams.megabytes(process.pid)} MB")
        if level > 1:
            cost = measure_crowd(process.pid, callers[:level])
            print(f"  {level} streams, at once: {cost}, {streams.megabytes(process.pid)} MB")


if __name__ == "__main__":
    with paced.running() as provider_url:
        print("The clients and the provider alone")
        for level in LEVELS[1:]:
            alone = measure_crowd(os.getpid(), [make_openai_caller(provider_url)] * level)
            print(f"  {level} streams, at once: {alone}")
    for kind in (Formside, LiteLLM):
        with tempfile.TemporaryDirectory() as folder, paced.running() as provider_url:
            print(kind.__name__)
            contender = kind(Path(folder), provider_url)
            try:
                report(contender)
            finally:
                contender.stop()
