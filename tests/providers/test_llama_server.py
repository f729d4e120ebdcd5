"""The three protocols against a server that Formside's authors did not write: llama.cpp's own."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from formside.providers import builtin
from formside.providers.builtin.catalogue import model_path
from support import eventually, missing
from support.models import MODELS, ensure_converted
from support.server import SMALL_MODEL, text_of, unique

pytestmark = [pytest.mark.model, pytest.mark.parametrize("server", ["sqlite"], indirect=True)]

INSTALLED = Path(__file__).parents[2] / ".venv/llama.cpp/bin"  # by scripts/install-programs.sh
PROTOCOLS = {
    "chat": {"type": "openai"},
    "responses": {"type": "openai", "protocol": "responses"},
    "messages": {"type": "anthropic"},
}


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    if not (program := shutil.which("llama-server") or shutil.which("llama-server", path=INSTALLED)):
        missing("llama-server")

    ensure_converted(SMALL_MODEL)
    template = Path(builtin.__file__).with_name("chat.jinja").read_text()  # the model's own has no tools
    as_text = 'message.content if message.content is string else (message.content or []) | map(attribute="text") | join'
    template = template.replace('message.content or ""', as_text)  # two of the protocols give it lists of parts
    for example, ours in {"Book room": "Find order", "book_room": "find_order", '"room"': '"number"'}.items():
        template = template.replace(example, ours)  # so small a model calls only a tool that it has seen called
    options = ["--model", model_path(SMALL_MODEL, MODELS), "--alias", "small", "--jinja", "--chat-template", template]
    options += ["--host", "127.0.0.1", "--port", "0", "--api-key", "sesame"]
    options += ["--ctx-size", "1024", "--parallel", "1", "--threads", "1", "--temp", "0"]
    log = tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as output, subprocess.Popen([program, *options], stdout=output, stderr=output) as process:

        def find_address():
            assert process.poll() is None, log.read_text()
            return re.search(r"server is listening on (\S+)\n", log.read_text())

        try:
            yield eventually(find_address, timeout=120)[1] + "/v1"
        finally:
            process.terminate()


@pytest.fixture
def add_llama(admin, llama_url):
    def add(protocol, **settings):
        where = {"url": llama_url, "model": "small", "apiKey": "sesame", "maxTokens": 60}
        admin.ok("PUT", f"/api/providers/{(key := unique('llama'))}", PROTOCOLS[protocol] | where | settings)
        return key

    return add


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_it_answers_remembers_counts_and_refuses(add_llama, open_chat, admin, protocol):
    chat = open_chat(add_llama(protocol, maxTokens=16))
    assert "Paris" in text_of(chat.ask("What is the capital of France?"))
    first = chat.audit(admin)[-1]
    assert (first["model"], first["usage"]["estimated"]) == ("small", False)

    assert text_of(chat.ask("Write a long story about it."))
    usage = chat.audit(admin)[-1]["usage"]
    assert 0 < usage["cachedTokens"] < usage["inputTokens"] > first["usage"]["inputTokens"]
    assert usage["outputTokens"] == 16
    if protocol != "responses":  # where this server calls every reply complete
        assert [notice["code"] for notice in chat.answer["notices"]] == ["length"]

    assert chat.ask("word " * 1500)[-1]["error"]["code"] == "context_too_long"
    assert open_chat(add_llama(protocol, apiKey="wrong")).ask()[-1]["error"]["code"] == "provider_key_refused"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_it_calls_a_tool_and_reads_the_result(add_llama, open_chat, admin, desk, protocol):
    tools = [{"server": admin.add_server(desk.settings), "tools": ["find_order"]}]
    chat = open_chat(add_llama(protocol), mcpServers=tools)
    assert chat.ask("Find order 7")[-1]["state"] == "complete"
    [call] = [entry for entry in chat.audit(admin) if entry.get("outcome") == "started"]
    assert (call["tool"], json.loads(call["text"])["number"]) == ("find_order", 7)
    assert "7" in chat.answer["text"]


def test_it_fills_a_form_by_a_schema(add_llama, open_chat, invoice):
    """It takes a schema on Chat Completions only."""
    controls = {"kind": "capture", "name": "scan"}, {"kind": "text", "name": "supplier", "label": "Supplier"}
    source = {"kind": "text", "document": {"expr": "controls.scan"}}
    chat = open_chat(add_llama("chat"), *controls, source=source, fill=["supplier"], values={"scan": invoice})
    assert chat.ask("Fill", fill=True)[-1]["state"] == "complete"
    assert [proposal["control"] for proposal in chat.answer["proposals"]] == ["supplier"]
