"""Formside and the LiteLLM proxy against one paced provider. LiteLLM gets an environment of its own.

They take turns at each measurement, so that a slow minute of the machine slows them alike.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import aiohttp
import paced
import streams
from platformdirs import user_cache_path
from streams import Caller, Cost, Server

LITELLM = "litellm[proxy]==1.108.22"
LEVELS = (1, 50, 200)
CHUNKS, GAP = 200, 20
STARTS = 3
CROWDS = {50: 9, 200: 3}  # by their size, since one such instant varies widely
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


class Measured(NamedTuple):
    name: str
    pid: int
    callers: list[Caller]


def first_answer(process: subprocess.Popen[bytes], caller: Caller) -> None:
    while process.poll() is None:
        with suppress(aiohttp.ClientConnectorError):
            streams.measure(process.pid, [caller], chunks=1, gap=0, spread=False)
            return
        time.sleep(0.02)
    raise SystemExit("The server did not start.")


def report_start(contender: Formside | LiteLLM) -> Measured:
    callers, starts = [contender.caller() for _ in range(max(LEVELS))], []
    for _ in range(STARTS):
        contender.stop()
        began = time.perf_counter()
        first_answer(process := contender.restart(), callers[0])
        starts.append(time.perf_counter() - began)
    print(f"{type(contender).__name__}, start to first answer: {statistics.median(starts):.1f} s")
    return Measured(type(contender).__name__, process.pid, callers)


def report_steady_load(measured: list[Measured], level: int) -> None:
    print(f"{level} streams, steady")
    for name, pid, callers in measured:
        cost = streams.measure(pid, callers[:level], CHUNKS, GAP, answers=2, spread=True)
        print(f"  {name}: {cost}, {streams.megabytes(pid)} MB")


def report_crowds(measured: list[Measured], level: int) -> None:
    print(f"{level} streams in the same instant, the median of {CROWDS[level]} crowds")
    rounds = [
        [streams.measure(pid, callers[:level], CHUNKS, GAP, spread=False) for _name, pid, callers in measured]
        for _ in range(CROWDS[level])
    ]
    for each, costs in zip(measured, zip(*rounds, strict=True), strict=True):
        median, firsts = Cost(*map(statistics.median, zip(*costs, strict=True))), [cost.first_token for cost in costs]
        print(f"  {each.name}: {median}; first tokens from {min(firsts):.0f} to {max(firsts):.0f} ms")


def main() -> None:
    with paced.running() as provider_url, ExitStack() as stack:
        measured = []
        for kind in (Formside, LiteLLM):
            contender = kind(Path(stack.enter_context(tempfile.TemporaryDirectory())), provider_url)
            stack.callback(contender.stop)
            measured.append(report_start(contender))
        alone = Measured("No server", os.getpid(), [make_openai_caller(provider_url)] * max(LEVELS))
        for level in LEVELS:
            report_steady_load(measured, level)
            if level in CROWDS:
                report_crowds([*measured, alone], level)


if __name__ == "__main__":
    main()
