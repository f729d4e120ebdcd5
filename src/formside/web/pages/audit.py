"""The auditor's pages: the prompts with one conversation beside them, what staff did, lookups, and exports."""

from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, get_args

from litestar import get, post
from litestar.response import Stream
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.agents import store as agents
from formside.audit import checkpoints, policy, search, stats, verification
from formside.audit.log import Entry, StaffKind
from formside.audit.references import normalize_reference
from formside.audit.search import AuditFilter
from formside.audit.verification import VerificationError
from formside.db import Database, ResultPage
from formside.forms import store as forms
from formside.providers import store as providers
from formside.submissions import csv_export
from formside.tools import servers
from formside.vault import Vault
from formside.web.api.audit import JSON_LINES
from formside.web.api.responses import attachment_header
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import audit_view
from formside.web.pages.erasure import parse_subject
from formside.web.rendering import Html, render_page
from formside.workflows import audit_searches, lookups
from formside.workflows.lookups import Lookup

READ = Permission.AUDIT_READ
ROWS = 50
EXPORT_BATCH = 500
FILTERS = ("q", "from", "to", "form", "agent", "provider", "model", "tool", "outcome", "feedback", "reference")
STAFF_FILTERS = ("q", "from", "to", "kind", "form")


@get("/audit", needs=READ)
async def audit_page(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    filters, cursor = fields.get_texts(*FILTERS), fields.get_text("cursor")
    audit_filter = AuditFilter.parse(filters)
    searched_reference = await db.read(search.find_reference, user.workspace, filters["q"])
    opened = fields.get_raw("open") if "open" in fields else filters["reference"] or searched_reference or ""
    reference = normalize_reference(opened)
    action = "conversation.read" if reference else "log.searched"
    audit_filter = await audit_searches.begin_search(db, user, action, audit_filter, reference)

    def load(connection: Connection) -> dict[str, Any]:
        transcript = search.load_transcript(connection, user.workspace, reference) if reference else []
        return {
            "exchanges": search.search_turns(connection, user.workspace, audit_filter, cursor, ROWS),
            "choices": search.list_facet_values(connection, user.workspace),
            "forms": forms.list_titles(connection, user.workspace),
            "agents": agents.list_titles(connection, user.workspace),
            "providers": {key: each.title for key, each in providers.list_all(connection, user.workspace).items()},
            "servers": {key: each.title for key, each in servers.list_all(connection, user.workspace).items()},
            "verified": policy.get_last_verification(connection, user.workspace),
            "steps": audit_view.build_transcript(transcript),
            **_verify_transcript(connection, vault, user, transcript),
        }

    context = {"filters": filters, "words": audit_filter.words, "cursor": cursor, "reference": reference}
    return await render_page(request, "audit/audit.html", view=audit_view, **context, **await db.read(load))


@get("/audit/figures", needs=READ)
async def audit_figures(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    """Render the audit page's statistics. They load after the rest, since they count all that matches."""
    found = await db.read(stats.compute, user.workspace, AuditFilter.parse(fields.get_texts(*FILTERS)))
    return await render_page(request, "audit/figures.html", view=audit_view, figures=found)


@get("/audit/staff", needs=READ)
async def staff_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    filters, cursor = fields.get_texts(*STAFF_FILTERS), fields.get_text("cursor")
    audit_filter = await audit_searches.begin_search(
        db, user, "log.searched", await db.read(_parse_staff_filter, user, fields)
    )
    found = await db.read(search.search_entries, user.workspace, audit_filter, cursor, ROWS)
    context = {"filters": filters, "words": audit_filter.words, "cursor": cursor, "found": found}
    context |= {"agents": audit_filter.titles, "forms": await db.read(forms.list_titles, user.workspace)}
    verified = await db.read(policy.get_last_verification, user.workspace)
    return await render_page(request, "audit/staff.html", view=audit_view, verified=verified, **context)


@get("/audit/lookup", needs=Permission.AUDIT_IDENTIFY)
async def lookup_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(
        request, "audit/lookup.html", verified=await db.read(policy.get_last_verification, user.workspace)
    )


@post("/audit/lookup", needs=Permission.AUDIT_IDENTIFY)
async def look_up(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    references = await db.write(lookups.look_up, user, serialization.parse(parse_subject(fields), Lookup))

    def load(connection: Connection) -> dict[str, Any]:
        return {
            "openings": search.load_first_entries(connection, user.workspace, references) if user.may(READ) else [],
            "forms": forms.list_titles(connection, user.workspace),
            "agents": agents.list_titles(connection, user.workspace),
        }

    return await render_page(request, "audit/references.html", references=references, **await db.read(load))


@get(["/audit/results.csv", "/audit/staff/results.csv"], needs=READ)
async def export_results_as_csv(
    request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields
) -> Stream:
    header = csv_export.write_header(audit_view.COLUMNS)
    chunks = await _stream_results(request, db, vault, user, fields, header, audit_view.format_csv_lines)
    return Stream(chunks, media_type="text/csv", headers=attachment_header("audit-results.csv"))


@get(["/audit/results.jsonl", "/audit/staff/results.jsonl"], needs=READ)
async def export_results_as_json_lines(
    request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields
) -> Stream:
    def format_lines(entries: Iterable[Entry]) -> str:
        return "".join(serialization.encode(entry) + "\n" for entry in entries)

    chunks = await _stream_results(request, db, vault, user, fields, "", format_lines)
    return Stream(chunks, media_type=JSON_LINES, headers=attachment_header("audit-results.jsonl"))


async def _stream_results(
    request: Request,
    db: Database,
    vault: Vault,
    user: User,
    fields: FormFields,
    header: str,
    format_lines: Callable[[Iterable[Entry]], str],
) -> AsyncIterator[str]:
    is_staff = request.scope["path"].startswith("/audit/staff")
    audit_filter = (
        await db.read(_parse_staff_filter, user, fields) if is_staff else AuditFilter.parse(fields.get_texts(*FILTERS))
    )
    audit_filter = await audit_searches.begin_search(db, user, "results.exported", audit_filter)
    await db.write(checkpoints.sign, vault, user.workspace)

    def load_batch(connection: Connection, cursor: str | None) -> tuple[str, str | None]:
        find: Callable[..., ResultPage[Entry]] = search.search_entries if is_staff else search.search_turn_entries
        found = find(connection, user.workspace, audit_filter, cursor, EXPORT_BATCH)
        return format_lines(found.items), found.next

    async def iter_chunks() -> AsyncIterator[str]:
        text, cursor = await db.read(load_batch, None)
        yield header + text
        while cursor:
            text, cursor = await db.read(load_batch, cursor)
            yield text

    return iter_chunks()


def _parse_staff_filter(connection: Connection, user: User, fields: FormFields) -> AuditFilter:
    kind = fields.get_text("kind")
    given = fields.get_texts(*STAFF_FILTERS) | {"kind": kind if kind in get_args(StaffKind) else "staff"}
    return structs.replace(AuditFilter.parse(given), titles=agents.list_titles(connection, user.workspace))


def _verify_transcript(connection: Connection, vault: Vault, user: User, transcript: list[Entry]) -> dict[str, Any]:
    keys = checkpoints.load_public_keys(connection, vault, user.workspace) if transcript else {}
    try:
        signed = verification.verify_entries(connection, user.workspace, keys, [entry.sequence for entry in transcript])
    except VerificationError as flaw:
        return {"signed": None, "flaw": flaw.detail}
    return {"signed": signed, "flaw": None}


ROUTES = [
    audit_page,
    audit_figures,
    staff_page,
    lookup_page,
    look_up,
    export_results_as_csv,
    export_results_as_json_lines,
]
