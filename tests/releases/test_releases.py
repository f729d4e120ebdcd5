"""All that a release stored still opens, and all that it promised still holds."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from contextlib import closing
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

import formside.app  # noqa: F401  (defines every table)
from formside.db import Database, dump, files, fulltext, metadata
from formside.ops import backup
from formside.ops.installation import open_database
from formside.providers.store import providers
from formside.settings import Settings
from releases import HERE, PASSWORD, SECRET_KEY, load_unmigrated, promised_names
from releases.claims import CLAIMS, decide
from support.brands import post_logo
from support.compatibility import breaks
from support.knowledge import found
from support.server import Conversation, Server, assert_no_traceback, text_of
from support.tabs import Tab

pytestmark = pytest.mark.parametrize(
    "release", sorted(path.parent for path in HERE.glob("*/names.txt")), ids=lambda path: path.name
)
on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

# Dies after the last migration and before the commit, as at a power cut.
KILLED_UPGRADE = """
import os, sys
from formside.db import Database, migrate
upgrade = migrate.upgrade
migrate.upgrade = lambda connection: (upgrade(connection), os._exit(9))
Database(sys.argv[1]).migrate()
"""


def read(text):
    return json.loads(text, parse_float=Decimal)


def only_as_in(earlier, now):
    """Without the keys that a later release has added."""
    match earlier, now:
        case dict(), dict():
            return {key: only_as_in(earlier[key], value) for key, value in now.items() if key in earlier}
        case list(), list() if len(earlier) == len(now):
            return list(map(only_as_in, earlier, now))
    return now


def count_rows(db):
    with db.reading() as connection:
        tables = dump.reflect_tables(connection)
        return {table.name: connection.scalar(select(func.count()).select_from(table)) for table in tables}


def read_everything(settings):
    """Migrate, and give each table's decoded rows and the bytes of each stored file."""
    with closing(open_database(settings)) as db, db.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": fulltext.is_modelled})
        assert compare_metadata(context, metadata) == []
        rows = {name: connection.execute(table.select()).all() for name, table in metadata.tables.items()}
        stored = (files.get(connection, file_id) for file_id in sorted(files.list_ids(connection)))
        return rows, [b"".join(files.read_chunks(connection, file)) for file in stored]


def test_an_upgrade_in_place_can_be_cut_off_and_then_keeps_all_that_the_backup_has(own_server, release, tmp_path):
    load_unmigrated(release, settings := Settings.from_environment(own_server.environment))
    with closing(Database(settings.database_url)) as db:
        before = count_rows(db)
        assert subprocess.run([sys.executable, "-c", KILLED_UPGRADE, settings.database_url]).returncode == 9
        assert count_rows(db) == before
    rows, contents = read_everything(settings)
    assert {name: len(rows[name]) for name, count in before.items() if count} == {
        name: count for name, count in before.items() if count
    }

    backup.restore(
        restored := Settings.from_environment({"FORMSIDE_DATA": str(tmp_path / "new")}), release / "backup.zip"
    )
    restored_rows, restored_contents = read_everything(restored)
    assert (restored_contents, len(contents)) == (contents, before["documents"] + before["tool_files"])
    assert {name for name in rows if len(restored_rows[name]) != len(rows[name])} <= {"file_chunks"}


@pytest.fixture(
    params=[
        ("sqlite", "in place"),
        pytest.param(("postgresql", "in place"), marks=pytest.mark.postgresql),
        pytest.param(("postgresql", "restored"), marks=pytest.mark.postgresql),
    ],
    ids=", ".join,
)
def upgraded(request, release, tmp_path):
    database, way = request.param
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else None
    server = Server(tmp_path, url, FORMSIDE_SECRET_KEY=SECRET_KEY)
    settings = Settings.from_environment(server.environment)
    if way == "in place":
        load_unmigrated(release, settings)
    else:
        backup.restore(settings, release / "backup.zip")
    yield server.start()
    server.stop()
    assert_no_traceback(server.output)


def test_an_installation_opens_whole_and_goes_on(upgraded, release, provider, receiver):
    with upgraded.db.reading() as connection:
        sealed = connection.scalar(select(providers.c.sealed_api_key).filter_by(key="main"))
    assert upgraded.installation.vault.decrypt(sealed) == "the provider's key"

    member, admin = people = read((release / "replies.json").read_bytes())
    for person in people:
        person["client"] = upgraded.anonymous(person["token"])
        for path, text in person["replies"].items():
            reply, earlier = person["client"].get(path), read(text)
            assert only_as_in(earlier, reply.content.hex() if isinstance(earlier, str) else read(reply.text)) == earlier
    assert found(admin["client"], "policies", "hotel") == ["travel"]
    signing_in = {"username": member["username"], "password": PASSWORD}
    assert "formside_session" in upgraded.anonymous().post("/sign-in", data=signing_in).cookies
    assert "Supplier invoice" in member["client"].get("/f/default/invoice").text

    path = "/api/forms/invoice/submissions"
    old = admin["client"].ok("GET", path)["items"][0]
    assert (old["state"], old["revision"]) == ("received", 1)
    assert re.fullmatch(r"\w{4}-\w{4}", old["reference"])
    for page in ("/submissions/invoice", f"/submissions/invoice/{old['id']}"):
        assert old["reference"] in admin["client"].get(page).text
    for copy in ("/submissions/invoice/summary", f"{path}.zip", f"{path}/{old['id']}/pdf"):
        assert admin["client"].get(copy).is_success

    admin["client"].ok("PUT", "/api/providers/main", {"type": "openai", "url": provider.url, "model": "standard"})
    chat = Conversation(member["client"], {"id": next(iter(member["replies"])).rpartition("/")[2]})
    assert text_of(chat.ask()) == "Fine."
    assert ("giraffe" in str(provider.body), "INV-20417" in str(provider.body)) == (True, True)
    if "/api/inbox" in admin["replies"]:  # which 1.0.0 did not have
        go_on_reviewing(admin["client"], member["client"], receiver)

    admin["client"].ok("DELETE", f"{path}/{old['id']}")
    assert admin["client"].ok("GET", path)["items"] == []
    admin["client"].ok("POST", "/api/erasures", {"user": member["username"], "reason": "They asked"})
    assert admin["client"].ok("GET", "/api/audit", params={"q": "giraffe"})["items"] == []
    verified = upgraded.command("audit", "verify", "--checkpoint", str(release / "checkpoint.json"))
    assert verified.returncode == 0, verified.stderr


def go_on_reviewing(admin, member, receiver):
    """Finish the kept correction and approve it. The webhook signs with the secret that it was given then."""
    admin.ok("PUT", "/api/webhooks/ledger", {"url": receiver.url, "events": ["approved"]})
    [returned] = admin.ok("GET", CLAIMS, params={"state": "returned"})["items"]
    correction = Tab(member, None, path=f"/f/default/claim/receipts/{returned['id']}/correction")
    assert correction.press("next").submit()
    decide(admin, returned, "approve")
    assert receiver.wait_for(1)[0]["data"]["values"]["controls"]["amount"] == 8


def test_an_audit_export_verifies(release, tmp_path):
    files = [str(release / name) for name in ("audit.jsonl", "audit.pem", "checkpoint.json")]
    verified = Server(tmp_path).command("audit", "verify", files[0], "--key", files[1], "--checkpoint", files[2])
    assert verified.returncode == 0, verified.stderr


@on_sqlite
def test_a_form_export_imports_whole(server, release):
    designer = server.client("admin", workspace=f"release-{release.name}")
    designer.ok("PUT", "/api/globals/currency", {"type": "string", "value": "euros"})
    exported = read((release / "form.json").read_bytes())
    if brand := exported.get("workspaceBrand"):  # without one here, the import would make it the form's own
        logo = post_logo(designer, b64decode(exported["logos"][brand["logo"]])).json()["id"]
        designer.ok("PUT", "/api/brand", brand | {"logo": logo})
    for file in sorted(release.glob("form*.json")):
        designer.ok("POST", f"/api/form-imports?key={file.stem}", content=file.read_bytes())
        texts = file.read_text(encoding="utf-8"), designer.get(f"/api/forms/{file.stem}/export").text
        earlier, now = (read(re.sub(r"(doc|logo)_[0-9a-f]+", r"\1", each)) for each in texts)  # a picture gets a new id
        assert only_as_in(earlier, now) == earlier


@on_sqlite
def test_no_change_to_the_api_breaks_a_client(server, release):
    today = server.anonymous().get("/api/openapi.json").json()
    assert breaks(json.loads((release / "openapi.json").read_bytes()), today) == []


def test_every_command_flag_setting_function_and_tool_is_still_there(release):
    assert set((release / "names.txt").read_text().splitlines()) - set(promised_names()) == set()


@on_sqlite
def test_schemas_and_operations_keep_their_names(server, release):
    """Generated clients are made of these."""

    def names_in(document):
        operations = {each["operationId"] for methods in document["paths"].values() for each in methods.values()}
        return operations | {(name, each.get("title")) for name, each in document["components"]["schemas"].items()}

    released = read((release / "openapi.json").read_bytes())
    assert names_in(released) <= names_in(server.anonymous().ok("GET", "/api/openapi.json"))
