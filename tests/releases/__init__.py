"""What each release stored and promised, in a folder of its own. `make release` adds one, and none is ever changed."""

import gzip
import re
import shutil
from pathlib import Path
from unittest.mock import patch

import click

from formside import cli, settings
from formside.db import migrate
from formside.expressions import FUNCTIONS
from formside.ops import backup
from formside.tools import native

HERE = Path(__file__).parent
SECRET_KEY = "the key of the kept releases"
PASSWORD = "the password of the kept releases"


def unpack(release, data_folder):
    data_folder.mkdir()
    (data_folder / "formside.db").write_bytes(gzip.decompress((release / "formside.db.gz").read_bytes()))
    if (stored_files := release / "formside-files.zip").exists():  # in 1.0.0, files were in their rows
        shutil.unpack_archive(stored_files, data_folder / "formside-files")


def load_unmigrated(release, settings):
    """Give an empty installation the release's data at the release's schema, as if that release had just stopped."""
    if settings.database_url.startswith("sqlite"):
        unpack(release, settings.data)
        return
    upgrade = migrate.upgrade
    # A restore builds the backup's schema and fills it. Its last step, which names no target, would migrate it.
    with patch.object(migrate, "upgrade", lambda connection, targets=(): upgrade(connection, targets)):
        backup.restore(settings, release / "backup.zip")


def promised_names():
    """What scripts, deployments and definitions rely on, beside the routes."""
    variables = re.findall(r"FORMSIDE_\w+", Path(settings.__file__).read_text(encoding="utf-8"))
    calls = [*(f"function {name}" for name in FUNCTIONS), *(f"tool {name}" for name in native.TOOLS)]
    calls += (
        f"tool {name} {each}" for name, tool in native.TOOLS.items() for each in tool.schema.get("properties", ())
    )
    return sorted({*_commands("formside", cli.main), *variables, *calls})


def _commands(name, command):
    yield name
    yield from (f"{name} {flag}" for each in command.params if isinstance(each, click.Option) for flag in each.opts)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {inner_name}", inner)
