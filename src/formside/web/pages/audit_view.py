"""Audit entries as the pages and the spreadsheet show them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from babel.dates import format_skeleton
from babel.numbers import format_compact_decimal, format_decimal, format_percent
from markupsafe import Markup, escape
from msgspec import structs

from formside import markdown, serialization
from formside.audit.log import Entry
from formside.db.word_index import SHORTEST_PREFIX, WORD, split_words
from formside.i18n import N_, _, current_locale
from formside.submissions import csv_export

EXCERPT = 110
_LEAD = 30  # characters before the first match
_SEARCHED = 5000

COLUMNS = [
    *("sequence", "time", "kind", "form", "formVersion", "control", "agent", "reference", "provider", "model"),
    *("tool", "server", "outcome", "error", "inputTokens", "outputTokens", "milliseconds"),
    *("actor", "action", "target", "counts", "erasedBy", "text", "details"),
]

OUTCOMES = {
    "complete": (N_("Complete"), "good"),
    "failed": (N_("Failed"), "bad"),
    "interrupted": (N_("Interrupted"), "bad"),
    "cancelled": (N_("Cancelled"), "plain"),
    "retried": (N_("Retried"), "warning"),
    "length": (N_("Cut short"), "warning"),
    "content_filter": (N_("Filtered"), "warning"),
    "tool_denied": (N_("Tool denied"), "warning"),
    "tool_failed": (N_("Tool failed"), "warning"),
}

# An entry's action is one of these things and, after a dot, one of these deeds.
NOUNS = {
    "agent": N_("Agent"),
    "budget": N_("Budget"),
    "case": N_("Case"),
    "collection": N_("Collection"),
    "conversation": N_("Conversation"),
    "entry": N_("Entry"),
    "form": N_("Form"),
    "global": N_("Global"),
    "group": N_("Group"),
    "log": N_("Audit log"),
    "mcp-server": N_("MCP server"),
    "person": N_("Person"),
    "process": N_("Process"),
    "provider": N_("Provider"),
    "record": N_("Record"),
    "results": N_("Search results"),
    "retention": N_("Retention"),
    "signing-key": N_("Signing key"),
    "single-sign-on": N_("Single sign-on"),
    "token": N_("API token"),
    "verification": N_("Verification"),
    "workspace": N_("Workspace"),
}
VERBS = {
    "added": N_("added"),
    "applied": N_("applied"),
    "authorised": N_("authorised"),
    "changed": N_("changed"),
    "damaged": N_("damaged"),
    "deleted": N_("deleted"),
    "erased": N_("erased"),
    "exported": N_("exported"),
    "failed": N_("failed"),
    "identified": N_("searched for a person"),
    "imported": N_("filled from a file"),
    "invited": N_("invited"),
    "issued": N_("issued"),
    "published": N_("published"),
    "read": N_("opened"),
    "revoked": N_("revoked"),
    "rotated": N_("rotated"),
    "searched": N_("searched"),
    "verified": N_("verified"),
    "withdrawn": N_("withdrawn"),
}

_LIKE_A_NUMBER = re.compile(r"[\d\s.,:/eE%-]*\d")


class TranscriptItem(NamedTuple):
    """One item of a transcript. The two entries of a tool's call are one."""

    entry: Entry
    started: Entry | None = None
    sent: Mapping[str, str] = {}  # with a prompt
    is_context_new: bool = False


def build_transcript(transcript: Sequence[Entry]) -> list[TranscriptItem]:
    found: list[TranscriptItem] = []
    running: dict[tuple[str | None, str | None], list[int]] = {}
    context, sent = None, _sent_by_turn(transcript)
    for entry in transcript:
        if entry.kind == "prompt":
            details = sent[entry.sequence]
            found.append(TranscriptItem(entry, sent=details, is_context_new=details.get("context", context) != context))
            context = details.get("context", context)
            continue
        if entry.kind == "tool":
            same_tool = running.setdefault((entry.server, entry.tool), [])
            if entry.outcome == "started":
                same_tool.append(len(found))
            elif begun := [at for at in same_tool if _is_end_of(found[at].entry, entry)]:
                same_tool.remove(begun[0])
                found[begun[0]] = TranscriptItem(entry, found[begun[0]].entry)
                continue
        found.append(TranscriptItem(entry))
    return found


def chips(settings: str, providers: dict[str, str]) -> Iterator[str]:
    try:
        plain = msgspec.json.decode(settings, type=dict)
    except msgspec.DecodeError:  # a number in it was masked
        return
    if provider := plain.get("provider"):
        yield providers.get(provider) or provider
    if plain.get("seed") is not None:
        yield _("Seed %(seed)s", seed=plain["seed"])
    if profile := plain.get("responseProfile"):
        yield _("Profile: %(profile)s", profile=profile if len(profile) <= 40 else profile[:39] + "…")
    if plain.get("document"):
        yield _("Document, pages: %(count)s", count=plain["pages"]) if plain.get("pages") else _("Document")
    if plain.get("case"):
        yield _("Case %(case)s", case=plain["case"])
    if plain.get("images"):
        yield _("Images: %(count)s", count=plain["images"])
    if plain.get("tools"):
        yield _("Tools on offer: %(count)d", count=len(plain["tools"]))
    if plain.get("earlierTurns"):
        yield _("Earlier turns: %(count)s", count=plain["earlierTurns"])


def action(code: str) -> str:
    thing, _dot, deed = code.partition(".")
    return f"{_(NOUNS[thing])} {_(VERBS[deed])}" if thing in NOUNS and deed in VERBS else code


def excerpt(text: str, words: Sequence[str]) -> Markup:
    """The part around the first of the words that were searched for, with these marked."""
    beginnings = tuple(word for word in words if len(word) >= SHORTEST_PREFIX)
    hits = [
        word.span()
        for word in (WORD.finditer(text, 0, _SEARCHED) if words else ())
        if any(each in words or each.startswith(beginnings) for each in split_words(word[0]))
    ]
    position = hits[0][0] - _LEAD if hits and hits[0][1] > EXCERPT > _LEAD < hits[0][0] else 0
    end, shown = position + EXCERPT, Markup("…" if position else "")
    for start, stop in hits:
        if stop <= end:
            shown += Markup("%s<mark>%s</mark>") % (text[position:start], text[start:stop])
            position = stop
    return shown + escape(text[position:end] + ("…" if end < len(text) else ""))


def rendered(text: str) -> Markup | None:
    """An answer as its user saw it, unless that is just as it was written."""
    html = markdown.to_html(text)
    return None if markdown.to_text(text) == text.strip() else Markup(html)


def duration(milliseconds: float) -> str:
    if milliseconds < 1000:
        return _("%(count)d ms", count=milliseconds)
    return _("%(seconds)s s", seconds=format_decimal(round(milliseconds / 1000, 1), locale=current_locale.get()))


def compact(number: int) -> str:
    return format_compact_decimal(number, locale=current_locale.get(), fraction_digits=1)


def share(part: int, whole: int) -> str:
    return format_percent(part / whole, "#,##0.#%", locale=current_locale.get()) if whole else "–"


def days(first: Any, last: Any) -> str:
    return " – ".join(
        format_skeleton("yMMMd", day, locale=current_locale.get()) for day in dict.fromkeys([first, last])
    )


def csv_lines(entries: Iterable[Entry]) -> str:
    return csv_export.write_rows(COLUMNS, map(_cells, entries))


def _cells(entry: Entry) -> dict[str, Any]:
    if entry.text and _LIKE_A_NUMBER.fullmatch(entry.text):  # or a spreadsheet would round it, or make a date of it
        entry = structs.replace(entry, text="'" + entry.text)
    plain = serialization.to_plain(entry)
    nested = {name: serialization.encode(plain[name]) for name in ("counts", "details") if name in plain}
    return {**plain, **plain.get("usage", {}), **nested}


def _sent_by_turn(transcript: Sequence[Entry]) -> dict[int, dict[str, str]]:
    """By the prompt's sequence. Its response knows better where a document or a list of tools came later."""
    found: dict[int, dict[str, str]] = {}
    latest: dict[str, str] = {}
    for entry in transcript:
        if entry.kind == "prompt":
            latest = found[entry.sequence] = dict(entry.details or {})
        elif entry.kind == "response" and entry.details and "settings" in entry.details:
            latest.update(entry.details)
    return found


def _is_end_of(started: Entry, ended: Entry) -> bool:
    arguments = (ended.details or {}).get("arguments")
    return ended.outcome != "denied" and ended.turn == started.turn and arguments in (None, started.text)
