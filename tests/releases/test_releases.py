"""All that a release stored still opens, and all that it promised still holds."""

import json
import re
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

import formside.app  # noqa: F401  (defines every table)
from formside.db import fulltext, metadata
from formside.ops import backup
from formside.providers.store import providers
from formside.settings import Settings
from releases import HERE, PASSWORD, SECRET_KEY, promised_names, unpack
from support.compatibility import breaks
from support.knowledge import found
from support.server import Conversation, Server, text_of

pytestmark = pytest.mark.parametrize(
    "release", sorted(path.parent for path in HERE.glob("*/names.txt")), ids=lambda path: path.name
)
on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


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


@pytest.fixture(params=["its database", pytest.param("its backup, in PostgreSQL", marks=pytest.mark.postgresql)])
def upgraded(request, release, tmp_path):
    if request.param == "its database":
        server = Server(tmp_path, FORMSIDE_SECRET_KEY=SECRET_KEY)
        unpack(release, tmp_path / "data")
    else:
        server = Server(tmp_path, request.getfixturevalue("postgres").new_database(), FORMSIDE_SECRET_KEY=SECRET_KEY)
        backup.restore(Settings.from_environment(server.environment), release / "backup.zip")
    yield server.start()
    server.stop()


def test_an_installation_opens_whole_and_goes_on(upgraded, release, provider):
    with upgraded.db.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": fulltext.is_modelled})
        assert compare_metadata(context, metadata) == []
        rows = {
            name: connection.execute(table.select()).all() for name, table in metadata.tables.items()
        }  # decodes them
        sealed = connection.scalar(select(providers.c.sealed_api_key).filter_by(key="main"))
    assert (len(rows["form_versions"]), upgraded.installation.vault.decrypt(sealed)) == (2, "the provider's key")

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
    verified = upgraded.command("audit", "verify", "--checkpoint", str(release / "checkpoint.json"))
    assert verified.returncode == 0, verified.stderr


def test_an_audit_export_verifies(release, tmp_path):
    files = [str(release / name) for name in ("audit.jsonl", "audit.pem", "checkpoint.json")]
    verified = Server(tmp_path).command("audit", "verify", files[0], "--key", files[1], "--checkpoint", files[2])
    assert verified.returncode == 0, verified.stderr


@on_sqlite
def test_a_form_export_imports_whole(server, release):
    designer, exported = (
        server.client("admin", workspace=f"release-{release.name}"),
        (release / "form.json").read_bytes(),
    )
    designer.ok("PUT", "/api/globals/currency", {"type": "string", "value": "euros"})
    designer.ok("POST", "/api/form-imports?key=invoice", content=exported)
    assert only_as_in(read(exported), designer.ok("GET", "/api/forms/invoice/export")) == read(exported)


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
