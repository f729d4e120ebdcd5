"""The commands, the migrations and the secret key."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from formside import serialization
from formside.agents import store as agents
from formside.agents.definition import Agent, Link
from formside.db import fulltext, metadata, migrate
from formside.jobs import queue
from formside.ops import bootstrap
from formside.providers import store as providers
from formside.providers.types import Provider
from formside.settings import ASSETS_ROOT
from support import require_tesseract
from support.commands import formside, on
from support.jobs import mark_failing
from support.provider import Refusal
from support.server import SMALL_MODEL, Server, unique


def configure(server, key, provider):
    """While the server is down."""
    with server.db.writing() as connection:
        admin = bootstrap.ensure_user(connection, "default", "Ada", "admin")
        providers.save(connection, server.installation.vault, admin, key, serialization.parse(provider, Provider))


def test_the_migrations_give_the_tables_that_the_code_expects(server):
    importlib.import_module("formside.app")  # a table joins `metadata` when its module is imported
    with server.db.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": fulltext.is_modelled})
        assert compare_metadata(context, metadata) == []


def test_a_new_sqlite_database_is_what_the_migrations_alone_would_give(tmp_path):
    def describe(*, is_from_schema):
        with create_engine(f"sqlite:///{tmp_path}/{is_from_schema}.db").begin() as connection:
            if is_from_schema:
                migrate.begin_new_database(connection)
                assert migrate.current_revisions(connection)
            migrate.upgrade(connection)
            dumped = "\n".join(connection.connection.driver_connection.iterdump())
        # A table that a migration rebuilds gets its constraints in any order.
        return sorted(line.strip(" \t,") for line in dumped.splitlines())

    assert describe(is_from_schema=True) == describe(is_from_schema=False)


def test_token_prints_only_a_token_and_invite_a_link_in_the_given_workspace(server, tmp_path):
    name, team = unique("Ada"), unique("team")
    first = server.command("token", name, "--role", "auditor", "--workspace", team)
    second = on(server, "token", name, "--role", "designer", "--workspace", team)
    for result in (first, second):
        assert (re.fullmatch(r"fs_\S+\n", result.stdout) is not None, result.stderr) == (True, "")
        client = server.anonymous(result.stdout.strip())
        assert [client.get(path).status_code for path in ("/api/audit", "/api/globals")] == [200, 200]
    link = on(server, "invite", name.lower(), "--workspace", team).stdout.strip()
    assert team in server.anonymous().get(link).text
    on(server, "audit", "export", tmp_path / "log", "--workspace", team)
    assert f"The log of {team} " in on(server, "audit", "verify", tmp_path / "log", "--workspace", team).stdout


def test_a_wrong_secret_key_stops_the_start(tmp_path):
    server = Server(tmp_path)
    assert server.db
    assert [(tmp_path / "data" / name).stat().st_mode & 0o077 for name in ("secret-key", "formside.db")] == [0, 0]
    result = server.command("serve", "--port", "0", FORMSIDE_SECRET_KEY="another")
    assert (result.returncode, "secret key" in result.stderr, "Traceback" in result.stderr) == (1, True, False)


def test_the_key_is_not_made_anew_for_a_database_that_has_lost_it(own_server):
    own_server.installation.settings.key_file.unlink()
    result = on(own_server, "doctor")
    assert (result.exit_code, "FAIL  secret key" in result.stdout) == (1, True)
    assert not own_server.installation.settings.key_file.exists()


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("FORMSIDE_MESSAGES_PER_MINUTE", "many", "whole number"),
        ("FORMSIDE_TRUSTED_PROXIES", "10.0.0.0/8, proxy", "'proxy'"),
        ("FORMSIDE_DATABASE_URL", "mysql://x", "sqlite: or postgresql:"),
        ("FORMSIDE_DATABASE_URL", "postgresql://me:hunter2@/db?host=/nowhere", "cannot be opened"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, setting, value, cause):
    [line] = formside("token", "Ada", "--role", "member", data=tmp_path, **{setting: value}).stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line


@pytest.mark.model
def test_doctor_checks_each_part_and_fails_with_one(tmp_path, provider):
    require_tesseract()
    server = Server(tmp_path)
    assert ("is empty" in on(server, "doctor").stdout, (tmp_path / "data").exists()) == (True, False)

    configure(server, "builtin", {"type": "builtin", "model": SMALL_MODEL})
    configure(server, "main", {"type": "openai", "url": provider.url, "model": "standard"})
    with server.db.writing() as connection:
        admin = bootstrap.ensure_user(connection, "default", "Ada", "admin")
        agent = agents.save(connection, admin, None, Agent(title="Triage", llm_instances=(Link("main"),)))
    configure(server, "triage", {"type": "agent", "agent": agent.id})  # which answers through "main"
    well = on(server, "doctor", SSL_CERT_FILE=None)
    assert (well.exit_code, [line[:2] for line in well.stdout.splitlines()]) == (0, ["ok"] * 7)
    assert re.search(r"code sandbox: (bubblewrap|Monty) runs ", well.stdout)

    configure(server, "builtin", {"type": "builtin", "model": SMALL_MODEL, "enabled": False})
    provider.will(Refusal(401))
    ill = on(server, "doctor")
    assert (ill.exit_code, "built-in" in ill.stdout) == (1, False)
    assert "FAIL  provider main of default: The provider refused the API key. Check the key." in ill.stdout


def test_doctor_reports_jobs_that_keep_failing(tmp_path):
    server = Server(tmp_path)
    with server.db.writing() as connection:
        queue.enqueue(connection, kind := queue.JobKind("test.sweep", "Sweeping"))
        mark_failing(connection, kind)
    result = on(server, "doctor")
    assert result.exit_code == 1
    assert "FAIL  background jobs of default: 1 failing; the worst, test.sweep, has failed 3 times" in result.stdout


def test_a_wheel_serves_the_demo_outside_the_checkout(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ASSETS_ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    install = [uv, "pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, wheel], check=True)
    server = Server(tmp_path, PYTHONPATH=str(tmp_path / "site"))
    where = [sys.executable, "-c", "from formside.settings import ASSETS_ROOT; print(ASSETS_ROOT)"]
    assert subprocess.check_output(where, env=server.environment, text=True).startswith(str(tmp_path))
    admin_token = on(server, "token", "Ada", "--role", "admin").stdout.strip()  # with the server down
    configure(server, "builtin", {"type": "builtin", "model": SMALL_MODEL})
    try:
        admin = server.start("--demo").anonymous(admin_token)
        for path in (
            "/f/default/help-desk",
            "/design/expense-claim",
            "/static/css/common.css",
            "/widget/formside-chat.js",
        ):
            assert admin.get(path).status_code == 200, path
        (waiting,) = admin.ok("GET", "/api/inbox")["items"]
        assert (waiting["form"], waiting["values"]["controls"]["payout"]) == ("expense-claim", 264)
        designer = server.client("designer")
        for path in ("/api/collections/policies", "/api/cases/C-1042"):  # what the demo's chats read
            assert designer.get(path).status_code == 200, path
        dates = {"values": {"controls": {"first": "2031-03-09", "last": "2031-03-10"}}}
        leave = designer.ok("POST", "/api/forms/leave-request/submissions", dates)
        assert leave["values"]["controls"]["country"]  # without one, its suggested prompts find no policy
    finally:
        server.stop()
