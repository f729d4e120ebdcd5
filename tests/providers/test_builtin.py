import asyncio
import hashlib
import json
import logging
import os
import signal
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import aclosing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import get_args

import httpx2
import pytest
import uvloop

from formside import outbound
from formside.providers.builtin import CONTEXT_WINDOW, BuiltinModels, ModelFailed, ModelProgress
from formside.providers.builtin.reports import Stage
from support import eventually
from support.models import MODELS

MODEL = "SmolLM2-135M-Instruct"
FILE = MODELS / f"{MODEL}-Q8_0.gguf"
CAPITAL = "What is the capital of France?"

# A web server in miniature. It says when its model reaches a stage, and then waits to be ended.
PARENT = """
import asyncio, contextlib, pathlib, sys, uvloop
from formside.providers.builtin import BuiltinModels

MEASURED = "downloading", "converting"

async def main(model, folder, stage):
    async with contextlib.aclosing(BuiltinModels(pathlib.Path(folder))) as models:
        models.start(model)
        while (now := models.progress(model)).stage != stage or (stage in MEASURED and not now.percent):
            assert now.stage != "failed", now.cause
            await asyncio.sleep(0.01)
        print(*{"numpy", "gguf", "huggingface_hub", "xllamacpp"} & set(sys.modules) or ["light"], flush=True)
        await asyncio.Event().wait()

with contextlib.suppress(KeyboardInterrupt):
    uvloop.run(main(*sys.argv[1:]))
"""

pytestmark = pytest.mark.model
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@pytest.fixture(scope="module")
def served():
    with asyncio.Runner() as runner:
        models = BuiltinModels(MODELS)
        yield runner.run(models.wait_until_ready(MODEL))
        runner.run(models.aclose())


@pytest.fixture
def converted(served):
    return FILE


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stands a loopback server in for the hub, with an empty cache."""
    servers = []

    def start(handler):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        server.daemon_threads = True
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class HangsUp(socketserver.BaseRequestHandler):
    pass


class Refuses(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)


class Stalls(BaseHTTPRequestHandler):
    """Sends the small files whole and half of the weights, and then waits for the client to leave."""

    def do_HEAD(self):
        self.size = 40_000_000 if self.path.endswith(".safetensors") else 2
        self.send_response(200)
        self.send_header("Content-Length", str(self.size))
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}" if self.size == 2 else bytes(self.size // 2))
        self.rfile.read()


def ask(served, prompt, **options):
    return httpx2.post(
        f"{served.url}/chat/completions",
        headers={"Authorization": f"Bearer {served.api_key}"},
        json={"messages": [{"role": "user", "content": prompt}], "max_tokens": 16, "seed": 1, **options},
        timeout=120,
        trust_env=False,
    )


def answer(served, prompt, **options):
    return ask(served, prompt, **options).json()["choices"][0]["message"]["content"]


def streamed_names(served):
    lines = ask(served, CAPITAL, stream=True, model="another", max_tokens=2).text.splitlines()
    return {json.loads(line.removeprefix("data: "))["model"] for line in lines if line.startswith("data: {")}


def cause_of_failure(model, folder):
    async def scenario():
        async with aclosing(BuiltinModels(folder)) as models:
            with pytest.raises(ModelFailed) as failure:
                await models.wait_until_ready(model)
            assert models.progress(model) == ModelProgress("failed", cause=str(failure.value))
            return str(failure.value)

    return asyncio.run(scenario())


def children_of(pid):
    return {int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}


def is_a_model(pid):
    """Not one that has ended, nor the short-lived fork that uvloop makes before its first child."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return b"builtin.child" in Path(f"/proc/{pid}/cmdline").read_bytes()


def wait_until_ended(pid):
    for _ in range(3000):
        if not is_a_model(pid):
            return
        time.sleep(0.01)
    os.kill(pid, signal.SIGKILL)
    pytest.fail("The child outlived its parent.")


@contextmanager
def parent_at(stage, folder):
    command = [sys.executable, "-c", PARENT, MODEL, folder, stage]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stdout.readline() == b"light\n"
            (child,) = eventually(lambda: list(filter(is_a_model, children_of(parent.pid))))
            yield parent, child
        finally:
            parent.kill()


def test_two_servers_that_share_a_folder_convert_once_and_both_answer(tmp_path, caplog, capfd):
    async def scenario():
        heard = [], []
        async with aclosing(BuiltinModels(tmp_path)) as first, aclosing(BuiltinModels(tmp_path)) as second:
            assert first.progress(MODEL) == ModelProgress("absent")
            both = await asyncio.gather(
                first.wait_until_ready(MODEL, heard[0].append), second.wait_until_ready(MODEL, heard[1].append)
            )
            assert first.progress(MODEL) == ModelProgress("ready")
            assert all("Paris" in answer(served, CAPITAL) for served in both)
            assert both[0].api_key != both[1].api_key
        assert first.progress(MODEL) == ModelProgress("stopped")
        return heard

    with caplog.at_level(logging.INFO, "formside"):
        heard = asyncio.run(scenario())

    assert sorted(ModelProgress("converting", 100) in steps for steps in heard) == [False, True]
    assert list(dict.fromkeys(step.stage for step in heard[0])) == ["downloading", "converting", "loading"]
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".lock"] == [FILE.name]
    assert 3 <= sum("Converting" in line for line in caplog.messages) <= 12
    assert caplog.messages.count(f"{MODEL}: The model is ready.") == 2
    assert capfd.readouterr() == ("", "")


def test_streamed_chunks_carry_the_name_of_the_model(served):
    assert streamed_names(served) == {MODEL}


def test_a_gguf_file_is_served_under_its_stem(converted, tmp_path):
    file = tmp_path / "our model.v2.gguf"
    file.symlink_to(converted)

    async def scenario():
        async with aclosing(BuiltinModels(tmp_path / "unused")) as models:
            assert models.progress(str(file)) == ModelProgress("stopped")
            served = await models.wait_until_ready(str(file))
            assert streamed_names(served) == {"our model.v2"}

    asyncio.run(scenario())


def test_a_seed_repeats_its_answer_whatever_was_asked_between(served):
    def story(seed):
        return answer(served, "Tell a story.", seed=seed, temperature=1.2, max_tokens=16)

    first = story(7)
    assert story(7) == first
    assert story(8) != first
    answer(served, CAPITAL)
    assert story(7) == first


def test_a_prompt_is_read_afresh_unless_the_request_asks_for_the_cache(served):
    def cached_tokens(**options):
        return ask(served, CAPITAL, max_tokens=1, **options).json()["usage"]["prompt_tokens_details"]["cached_tokens"]

    assert cached_tokens() == cached_tokens() == 0
    assert cached_tokens(cache_prompt=True) > 0


def test_the_server_is_on_loopback_and_wants_its_key(served):
    assert served.url.startswith("http://127.0.0.1:")
    with httpx2.Client(trust_env=False) as client:
        assert client.post(f"{served.url}/chat/completions", json={}).status_code == 401
        page = client.get(served.url.removesuffix("v1"), headers={"Authorization": f"Bearer {served.api_key}"})
        assert page.status_code == 404


def test_an_answer_is_capped_by_default(served):
    response = httpx2.post(
        f"{served.url.removesuffix('/v1')}/completion",
        headers={"Authorization": f"Bearer {served.api_key}"},
        json={"prompt": "1 2 3", "stop": [" "]},
        timeout=120,
        trust_env=False,
    )
    assert response.json()["generation_settings"]["max_tokens"] == 1024


def test_a_prompt_over_the_context_is_refused(served):
    response = ask(served, "word " * CONTEXT_WINDOW)
    error = response.json()["error"]
    assert (response.status_code, error["type"], error["n_ctx"]) == (400, "exceed_context_size_error", CONTEXT_WINDOW)


def test_a_converted_model_needs_no_hub_or_proxy_and_a_cancelled_waiter_leaves_it_starting(converted, hub, monkeypatch):
    hub(HangsUp)
    monkeypatch.setenv("FORMSIDE_PROXY_URL", os.environ["HF_ENDPOINT"])  # which hangs up too

    async def scenario():
        async with aclosing(BuiltinModels(MODELS)) as models:
            impatient, patient = (asyncio.create_task(models.wait_until_ready(MODEL)) for _ in range(2))
            await asyncio.sleep(0)
            impatient.cancel()
            assert await patient == await models.wait_until_ready(MODEL)
            async with outbound.create_client(allow_private=True) as client:
                assert (await client.get(f"{(await patient).url}/health")).is_success

    asyncio.run(scenario())


def test_closing_releases_those_who_wait(converted):
    async def scenario():
        models = BuiltinModels(MODELS)
        waiter = asyncio.create_task(models.wait_until_ready(MODEL))
        await asyncio.sleep(0)
        await models.aclose()
        with pytest.raises(ModelFailed, match="shutting down"):
            await waiter

    asyncio.run(scenario())


@needs_proc
@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_a_child_that_dies_is_reported_and_then_restarted(converted, run):
    async def scenario():
        others = children_of(os.getpid())
        async with aclosing(BuiltinModels(MODELS)) as models:
            served = await models.wait_until_ready(MODEL)
            (child,) = children_of(os.getpid()) - others
            assert served.api_key not in await asyncio.to_thread(Path(f"/proc/{child}/cmdline").read_text)
            os.kill(child, signal.SIGKILL)
            while models.progress(MODEL).stage == "ready":  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            assert "was killed" in models.progress(MODEL).cause
            assert "Paris" in answer(await models.wait_until_ready(MODEL), CAPITAL)
        assert children_of(os.getpid()) == others

    run(scenario())


@needs_proc
def test_killing_the_parent_ends_a_download_and_leaves_no_piece_of_it(hub, tmp_path):
    hub(Stalls)
    with parent_at("downloading", tmp_path / "models") as (parent, child):
        assert list(tmp_path.rglob("*.incomplete"))
        parent.kill()
        wait_until_ended(child)
    assert not list(tmp_path.rglob("*.incomplete"))


def test_a_download_tells_how_far_it_is(hub, tmp_path):
    hub(Stalls)

    async def scenario():
        heard = asyncio.Queue()
        async with aclosing(BuiltinModels(tmp_path)) as models:
            waiter = asyncio.create_task(models.wait_until_ready(MODEL, heard.put_nowait))
            assert await heard.get() == ModelProgress("downloading")
            step = await asyncio.wait_for(heard.get(), 60)
            assert step.stage == "downloading"
            assert 0 < step.percent <= 50
            waiter.cancel()

    asyncio.run(scenario())


@needs_proc
def test_killing_the_parent_ends_a_conversion_and_leaves_no_piece_of_it(tmp_path):
    with parent_at("converting", tmp_path) as (parent, child):
        parent.kill()
        wait_until_ended(child)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".lock"}


@needs_proc
@pytest.mark.parametrize("stage", ["loading", "ready"])
def test_killing_the_parent_ends_the_server(converted, stage):
    with parent_at(stage, MODELS) as (parent, child):
        while stage == "loading" and FILE.name not in Path(f"/proc/{child}/maps").read_text():
            time.sleep(0.01)
        parent.kill()
        wait_until_ended(child)


@needs_proc
def test_ctrl_c_ends_the_child_without_a_word(converted):
    with parent_at("ready", MODELS) as (parent, child):
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.communicate() == (b"", b"")
        wait_until_ended(child)


@pytest.mark.parametrize(
    ("handler", "cause"), [(HangsUp, f"Cannot reach 127.0.0.1 to download {MODEL}"), (Refuses, "HTTP 403")]
)
def test_a_hub_that_does_not_deliver_is_named(hub, tmp_path, handler, cause):
    hub(handler)
    assert cause in cause_of_failure(MODEL, tmp_path)


def test_a_missing_file_is_named(tmp_path):
    file = tmp_path / "missing.gguf"
    assert cause_of_failure(str(file), tmp_path) == f"There is no file at {file}."


def test_a_file_that_is_not_gguf_is_named(tmp_path):
    file = tmp_path / "page.gguf"
    file.write_text("<!doctype html>")
    assert cause_of_failure(str(file), tmp_path) == f"{file} is not a GGUF file."


def test_a_file_that_is_cut_short_is_named(converted, tmp_path):
    file = tmp_path / "short.gguf"
    with converted.open("rb") as whole:
        file.write_bytes(whole.read(5_000_000))
    assert cause_of_failure(str(file), tmp_path).startswith(f"Cannot load {file}: it is damaged")


def test_each_stage_has_a_sentence_of_its_own():
    assert len({ModelProgress(stage).describe() for stage in get_args(Stage)}) == len(get_args(Stage))
    assert ModelProgress("downloading", 40).describe() == "Downloading the model: 40%."
    assert ModelProgress("failed", cause="The disk is 100% full.").describe().endswith("The disk is 100% full.")
