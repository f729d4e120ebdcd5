"""The manual keeps up with the product. Its examples for a browser, a proxy and a Custom LLM run elsewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import fields

import releases
from formside import cli
from formside.expressions import FUNCTIONS
from formside.forms.controls import KINDS, Chat
from formside.forms.controls.base import Control
from formside.settings import ASSETS_ROOT
from releases import promised_names
from support import manual, missing
from support.manual import PAGES
from support.server import Server, events_in, text_of

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def promised(start):
    return [name.split()[-1] for name in promised_names() if name.startswith(start)]


def shell(script, folder, environment):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euc", script], cwd=folder, env=environment | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("expressions", [f"`{function.usage}`" for function in FUNCTIONS.values()]),
        ("designing", [f"`{kind}`" for kind in KINDS]),
        ("chat", [f"`{each.encode_name}`" for each in fields(Chat) if each.name not in Control.__struct_fields__]),
        ("operating", promised("formside")),
        ("operating", [f"`{name}`" for name in promised("FORMSIDE_")]),
    ],
)
def test_everything_is_documented(page, names):
    assert names
    assert [name for name in names if name not in manual.text(page)] == []


def test_every_setting_in_the_manual_exists():
    named = {name for page in PAGES for name in re.findall(r"FORMSIDE_[A-Z_]+", manual.text(page))}
    assert named - set(promised("FORMSIDE_")) == set()


@on_sqlite
def test_every_route_is_documented(server):
    written = "".join(map(manual.text, PAGES))
    endings = {
        re.sub(r"/\{\w+}", "", path).rpartition("/")[2]
        for path in server.anonymous().ok("GET", "/api/openapi.json")["paths"]
    }
    assert [ending for ending in endings if f"/{ending}" not in written] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", manual.text(page)):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert anchor in ("", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)), file
    assert page == "README" or f"{PAGES[page].name})" in manual.text("README")


@pytest.mark.parametrize("page", ["architecture", "CONTRIBUTING"])
def test_every_file_that_is_named_exists(page):
    folders = [ASSETS_ROOT / name for name in ("src", "tests", "static", "templates", "widget")]
    files = "\n".join(path.as_posix() for folder in folders for path in folder.rglob("*"))
    named = re.findall(r"`([a-z_/-]+\.(?:py|js|html))`", manual.text(page))
    assert named
    assert [name for name in named if f"/{name}\n" not in f"{files}\n"] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_shell_example_is_well_formed(page):
    """Also those that set up a machine, which no test can run."""
    for script in manual.examples(page, "sh"):
        subprocess.run(["sh", "-n"], input=script, text=True, check=True)
        for line in re.findall(r"^formside (\w.*)", script, re.MULTILINE):
            words, command = shlex.split(line, comments=True), cli.main
            while words and words[0] in getattr(command, "commands", ()):
                command = command.commands[words.pop(0)]
            assert {word for word in words if word.startswith("--")} <= {
                flag for each in command.params for flag in each.opts
            }
            assert not hasattr(command, "commands"), line


@on_sqlite
def test_every_part_of_a_definition_can_be_published(admin):
    agent = {"title": "Triage", "enabled": True, "llmInstances": [{"id": "builtin"}]}
    agent |= {"inputs": [{"name": "site"}], "outputs": [{"name": "urgency"}]}
    admin.ok("PUT", "/api/providers/triage", {"type": "agent", "agent": admin.ok("POST", "/api/ai-agent", agent)["id"]})
    admin.ok("PUT", "/api/mcp-servers/drive", {"type": "http", "url": "https://drive.invalid/mcp"})
    others = [{"kind": "text", "name": name} for name in ("caseRef", "site", "urgency")]
    others += [{"kind": "number", "name": "net"}, *({"kind": "capture", "name": name} for name in ("scan", "receipt"))]
    chat = {"kind": "chat", "name": "copilot", "source": {"kind": "text", "document": {"expr": "controls.scan"}}}
    for example in (json.loads(each) for page in PAGES for each in manual.examples(page, "json")):
        match example:
            case {"title": _, "controls": controls}:
                admin.publish(*controls, **{key: value for key, value in example.items() if key != "controls"})
            case {"kind": _}:
                admin.publish(*others, example)
            case {"server": _}:
                admin.publish(*others, chat | {"mcpServers": [example]})
            case {"checks": _}:
                admin.publish(*others, chat, **example)
            case _:
                assert "logger" in example  # a line of the server's log


@on_sqlite
def test_the_apis_example_publishes_submits_and_chats(server, admin, provider, tmp_path):
    for program in ("curl", "jq"):
        shutil.which(program) or missing(program)
    definition = json.loads(manual.example("api", "json"))
    definition["controls"][-1]["provider"] = admin.add_provider(provider)
    (tmp_path / "invoice.json").write_text(json.dumps(definition))
    printed = shell(
        manual.example("api", "sh").replace("http://127.0.0.1:8000", server.url), tmp_path, server.environment
    )
    assert ('"gross":972' in printed, text_of(events_in(printed.splitlines()))) == (True, "Fine.")
    assert "Be brief." in provider.system


@on_sqlite
def test_the_examples_add_a_provider_and_search_a_collection(server, admin, tmp_path):
    shutil.which("curl") or missing("curl")
    script = "TOKEN=$(formside token Ada --role admin)\n"
    script += manual.example("providers", "sh") + manual.example("knowledge", "sh")
    printed = shell(script.replace("http://127.0.0.1:8000", server.url), tmp_path, server.environment)
    assert admin.ok("GET", "/api/providers/ollama")["contextWindow"] == 4096
    assert "25 days of leave" in printed.partition('"items"')[2]


def test_the_example_of_a_verifier_finds_a_changed_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, verifier = (releases.HERE / "1.0.0" / "audit.jsonl").read_bytes(), manual.example("audit-format", "python")
    Path("log.jsonl").write_bytes(log)
    exec(verifier, {})
    Path("log.jsonl").write_bytes(log.replace(b'"outcome":"up"', b'"outcome":"down"'))
    with pytest.raises(AssertionError, match="Entry 30 was changed"):
        exec(verifier, {})


def test_the_examples_verify_a_log_and_restore_a_backup(tmp_path):
    kept, data = releases.HERE / "1.0.0", tmp_path / "data"
    releases.unpack(kept, data)
    for folder in (data, tmp_path):
        (folder / "secret-key").write_text(releases.SECRET_KEY)
    shutil.copy(kept / "audit.pem", tmp_path / "audit-default.pem")
    shutil.copy(kept / "checkpoint.json", tmp_path / "checkpoint-default-48211.json")
    script = manual.example("auditing", "sh") + manual.example("operating", "sh").replace("/srv/", f"{tmp_path}/")
    assert shell(script, tmp_path, Server(tmp_path).environment).count("up to entry") == 3
