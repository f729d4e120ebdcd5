"""The commands, the migrations and the secret key."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import formside.app  # noqa: F401  (defines every table)
from formside.db import fulltext, metadata
from formside.settings import SHIPPED
from support import require_tesseract
from support.provider import Refusal
from support.server import SMALL_MODEL, Server


def test_the_migrations_give_the_tables_that_the_code_expects(server):
    with server.db.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": fulltext.is_modelled})
        assert compare_metadata(context, metadata) == []


def test_token_prints_only_a_token_with_the_server_down_or_up(own_server):
    down = own_server.command("token", "Ada", "--role", "auditor", "--workspace", "team")
    up = own_server.start().command("token", "Ada", "--role", "designer", "--workspace", "team")
    for result in (down, up):
        assert (re.fullmatch(r"fs_\S+\n", result.stdout) is not None, result.stderr) == (True, "")
        assert own_server.anonymous(result.stdout.strip()).get("/api/audit").status_code == 200
    link = own_server.command("invite", "ada", "--workspace", "team").stdout.strip()
    assert own_server.anonymous().get(link).status_code == 200


def test_a_wrong_secret_key_stops_the_start(own_server):
    assert own_server.db
    assert (own_server.folder / "data" / "secret-key").stat().st_mode & 0o077 == 0
    result = own_server.command("serve", "--port", "0", FORMSIDE_SECRET_KEY="another")
    assert (result.returncode, "secret key" in result.stderr, "Traceback" in result.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("FORMSIDE_MESSAGES_PER_MINUTE", "many", "whole number"),
        ("FORMSIDE_DATABASE_URL", "mysql://x", "sqlite: or postgresql:"),
        ("FORMSIDE_DATABASE_URL", "postgresql://me:hunter2@/db?host=/nowhere", "cannot be opened"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, setting, value, cause):
    [line] = Server(tmp_path).command("token", "Ada", "--role", "member", **{setting: value}).stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line


def test_doctor_checks_each_part_and_fails_with_one(tmp_path, provider):
    require_tesseract()
    server = Server(tmp_path).start()
    admin = server.client("admin")
    admin.ok("PUT", "/api/providers/builtin", {"type": "builtin", "model": SMALL_MODEL})
    key = admin.add_provider(provider)
    server.stop()
    well = server.command("doctor")
    assert (well.returncode, [line[:2] for line in well.stdout.splitlines()]) == (0, ["ok"] * 6)
    assert re.search(r"code sandbox: (bubblewrap|Monty) runs ", well.stdout)
    provider.will(Refusal(401))
    ill = server.command("doctor")
    assert (ill.returncode, f"FAIL  provider {key} of default: The provider refused the API key" in ill.stdout) == (
        1,
        True,
    )


def test_a_wheel_serves_the_demo_outside_the_checkout(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, SHIPPED], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [
            uv,
            "pip",
            "install",
            "--quiet",
            "--python",
            sys.executable,
            "--no-deps",
            "--target",
            tmp_path / "site",
            wheel,
        ],
        check=True,
    )
    server = Server(tmp_path, PYTHONPATH=str(tmp_path / "site"))
    where = [sys.executable, "-c", "from formside.settings import SHIPPED; print(SHIPPED)"]
    assert subprocess.check_output(where, env=server.environment, text=True).startswith(str(tmp_path))
    admin_token = server.command("token", "Ada", "--role", "admin").stdout.strip()
    try:
        server.start().anonymous(admin_token).ok(
            "PUT", "/api/providers/builtin", {"type": "builtin", "model": SMALL_MODEL}
        )
        server.stop()
        admin = server.start("--demo").anonymous(admin_token)
        for path in (
            "/f/default/help-desk",
            "/design/expense-claim",
            "/static/css/common.css",
            "/widget/formside-chat.js",
        ):
            assert admin.get(path).status_code == 200, path
    finally:
        server.stop()
