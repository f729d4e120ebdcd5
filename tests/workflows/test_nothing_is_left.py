"""Plants a marker in all that a user can write, erases them, and searches every table and a backup for it."""

from zipfile import ZipFile

from sqlalchemy import inspect, select, text

import formside.app  # noqa: F401  (which defines all the tables)
from formside.db import metadata
from formside.jobs.queue import jobs
from formside.jobs.scrub import SCRUB
from formside.workflows.personal_data.holdings import HOLDINGS
from support import eventually
from support.designer import Screen
from support.disk import read_folder
from support.knowledge import add_collection, search, text_pdf
from support.people import disclose, preview_erasure
from support.provider import calls, says
from support.review import Claims
from support.server import Conversation, unique
from support.tabs import Tab

NOTE = {"kind": "text", "name": "note"}
SCAN = {"kind": "capture", "name": "scan"}

HELD_TABLES = {table.name for holding in HOLDINGS for table in holding.tables}
# Each other table is named here, under the reason why erasure need not reach it.
WITHOUT_A_HOLDING = {
    "they go with the account": "users memberships tokens identities",
    "staff set them up for the workspace": """
        workspaces groups issuers providers agents mcp_servers mcp_oauth_values globals processes budgets quotas
        case_readers collections collection_readers forms form_origins form_policies review_groups webhooks
        notified_groups option_lists blocks brands brand_logos
    """,
    "it has only the labels that are printed on documents, and their places": "learned_labels",
    "they have only numbers, hashes, keys and the names of staff": """
        attempts metrics spending visitor_totals jobs check_rounds secret_key_fingerprints audit_heads audit_checkpoints
        audit_keys audit_choices audit_index_positions audit_policies audit_readings
    """,
}
# The first two are filled only once an account is deleted, and the third only on PostgreSQL.
MAY_STAY_EMPTY = {"former_submitters", "former_uploaders", "file_chunks"}
MAY_STAY_EMPTY |= {"embeddings", "document_embeddings"}  # they need a model; tests/search deletes them
MAY_STAY_EMPTY |= {"result_blocks", "result_series"}  # they need 50 submissions; test_results.py erases from them
RECIPE = "Follow the recipe “Personal data” in CONTRIBUTING.md."


def plant_marker(server, admin, person, marker, provider, desk, receiver):
    """Write the marker wherever a user can, each time with another word, and give the words that a copy must have."""
    model, tools = admin.add_provider(provider), admin.add_server(desk.settings)
    chat = {"kind": "chat", "name": "copilot", "provider": model, "audit": True, "mcpServers": [{"server": tools}]}
    mailed = {"on": "created", "to": "desk@example.com, {{ controls.note + '@example.com' }}", "subject": "Noted"}
    mailed["body"] = "{{ controls.note }}mailed"
    form = admin.publish(NOTE, SCAN, chat | {"instructions": "Mind {{ controls.note }}."}, notifications=[mailed])
    words = []

    def mark(word):
        words.append(marker + word)
        return words[-1]

    def upload(word, **parameters):
        file = (f"{word}.pdf", text_pdf(f"The word on this page is {word}, as all can see."))
        return person.ok("POST", "/api/documents", files={"file": file}, params=parameters)["id"]

    # Chats
    provider.will(calls("find_order", number=7, buyer=f"{marker}argument"), calls("chart"), says(mark("answer")))
    conversation = person.converse(form, values={"controls": {"note": mark("first")}})
    conversation.ask(mark("prompt"), clientId=marker)
    feedback = {"rating": "down", "comment": mark("comment")}
    person.ok("PUT", f"{conversation.path}/messages/{conversation.answer['id']}/feedback", feedback)
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Aide", "audit": True, "llmInstances": [{"id": model}]})["id"]
    Conversation(person, person.ok("POST", "/api/conversations", {"agent": agent})).ask(mark("agent"))
    assert admin.ok("GET", "/api/audit", params={"q": f"{marker}prompt"})["items"]  # which indexes it

    # Forms
    admin.ok("PUT", "/api/webhooks/ledger", {"url": receiver.url})
    values = {"controls": {"note": mark("value"), "scan": upload(mark("submitted"), form=form)}}
    person.ok("POST", f"/api/forms/{form}/submissions", {"values": values, "clientId": marker})
    eventually(lambda: f"{marker}value@example.com" in admin.get("/admin/email").text)
    mark("valuemailed")
    claims = Claims(server, case={"details": ["cause"]})
    claim = claims.submit(person, cause=mark("replaced"))
    claims.decide(claims.handler, claim, "return", comment=mark("returned"))
    assert claims.correct(claim, person, amount=1).is_success
    Tab(person, form).type(note=mark("typed"))

    # A collection, and the account
    collection = add_collection(admin, {})
    record = {"document": upload(mark("collected")), "fields": {"about": marker}}
    person.ok("PUT", f"/api/collections/{collection}/records/letter", record)
    eventually(lambda: search(admin, collection, f"{marker}collected"))
    assert person.post(f"/people/{person.user.id}/tokens", data={"label": marker}).is_success
    assert person.post("/account/email", data={"email": mark("address") + "@example.com"}).status_code == 303

    # Checks: one that is saved from a chat and published, and one that is typed and run
    (trial := person.converse(form, version="draft")).ask(mark("check"), values={"controls": {"note": marker}})
    person.ok("POST", f"{trial.path}/checks", {})
    admin.ok("POST", f"/api/forms/{form}/publish")
    screen = Screen(person, chat)
    screen.send(do="add-check", tab="checks")
    screen.type("checks[0].prompt", mark("written"))
    provider.will(says(f"{marker}outcome"))
    screen.send(do="run-checks", tab="checks")
    eventually(lambda: f"{marker}outcome" in person.get(f"/design/{screen.key}", params={"tab": "checks"}).text)
    return words


def read_tables(server):
    """The rows of every table that the database has, by its name."""
    with server.db.reading() as connection:
        names = inspect(connection).get_table_names()
        return {name: [tuple(row) for row in connection.execute(text(f'SELECT * FROM "{name}"'))] for name in names}


def is_scrubbing(server):
    with server.db.reading() as connection:
        return connection.execute(select(jobs).filter_by(kind=SCRUB.name)).first()


def find_marker(server, *markers):
    """The names of the tables, and of a new backup's members, that hold any of these."""
    texts = {name: str(rows) for name, rows in read_tables(server).items()}
    file = server.folder / "backup.zip"
    assert server.command("backup", str(file)).returncode == 0
    with ZipFile(file) as backup:
        texts |= {f"backup of {name}": backup.read(name).decode(errors="replace") for name in backup.namelist()}
    file.unlink()
    return {name for name, held in texts.items() if any(each.lower() in held.lower() for each in markers)}


def test_each_table_is_reached_by_erasure_or_holds_nothing_about_a_person():
    excused = set(" ".join(WITHOUT_A_HOLDING.values()).split())
    missed = sorted(metadata.tables.keys() - HELD_TABLES - excused)
    assert not missed, (
        f"Erasure does not know of {', '.join(missed)}. If a table can hold what a user wrote, or what was made from "
        "it, add it to a Holding in workflows/personal_data/holdings.py, and write to it in plant_marker. "
        f"If it cannot, name it in WITHOUT_A_HOLDING. {RECIPE}"
    )
    assert excused <= metadata.tables.keys() - HELD_TABLES, "WITHOUT_A_HOLDING names a table that is held, or gone."


def test_a_marker_in_all_that_a_user_can_write_is_disclosed_and_then_found_nowhere(
    own_server, provider, desk, receiver
):
    server, marker = own_server.start(), unique("zq")
    admin, person = server.client("admin"), server.client("admin", name="Wren Halloway")
    words = plant_marker(server, admin, person, marker, provider, desk, receiver)

    tables = read_tables(server)
    untried = sorted(name for name in HELD_TABLES - MAY_STAY_EMPTY if not tables[name])
    assert not untried, f"Nothing was written to {', '.join(untried)}. Make plant_marker write there. {RECIPE}"
    assert {"tokens", "check_outcomes", "form_versions", "passages", "backup of runs/0"} <= find_marker(server, marker)

    copy = disclose(admin, user=person.user.username)
    whole = b"".join([*copy.values(), *map(str.encode, copy)])
    lacking = [word for word in words if word.encode() not in whole]
    assert not lacking, f"A person's copy lacks {lacking}. Write them out in personal_data/copies.py. {RECIPE}"
    assert b"Wren Halloway" in copy["README.txt"]
    assert b"\x89PNG made up" in copy.values()

    _page, fields = preview_erasure(admin, "user", person.user.username)
    assert "Their account is deleted" in admin.post("/admin/erasure", data=fields | {"account": "true"}).text
    eventually(lambda: not is_scrubbing(server))
    left = sorted(find_marker(server, marker, person.user.id))
    assert not left, f"Erasure left the person's words or id in {', '.join(left)}. {RECIPE}"
    assert marker.encode() not in read_folder(server.folder / "data")
