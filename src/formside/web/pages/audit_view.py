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
from formside.audit import actions
from formside.audit.log import Entry
from formside.db.word_index import SHORTEST_PREFIX, WORD, split_words
from formside.i18n import N_, _, current_locale
from formside.submissions import csv_export

EXCERPT_LENGTH = 110
_EXCERPT_LEAD = 30  # characters before the first match
_MAX_SEARCHED = 5000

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
    "unmatched": (N_("Fixed reply"), "plain"),
    "tool_denied": (N_("Tool denied"), "warning"),
    "tool_failed": (N_("Tool failed"), "warning"),
}

describe_action, describe_count = actions.describe_action, actions.describe_count  # for the templates

_LIKE_A_NUMBER = re.compile(r"[\d\s.,:/eE%-]*\d")


class TranscriptItem(NamedTuple):
    """One item of a transcript. The two entries of a tool's call are one."""

    entry: Entry
    started: Entry | None = None
    sent: Mapping[str, str] = {}  # with a prompt
    is_context_new: bool = False


def build_transcript(transcript: Sequence[Entry]) -> list[TranscriptItem]:
    items: list[TranscriptItem] = []
    running: dict[tuple[str | None, str | None], list[int]] = {}
    context, sent = None, _collect_prompt_details(transcript)
    for entry in transcript:
        if entry.kind == "prompt":
            details = sent[entry.sequence]
            items.append(TranscriptItem(entry, sent=details, is_context_new=details.get("context", context) != context))
            context = details.get("context", context)
            continue
        if entry.kind == "tool":
            same_tool = running.setdefault((entry.server, entry.tool), [])
            if entry.outcome == "started":
                same_tool.append(len(items))
            elif begun := [at for at in same_tool if _is_end_of(items[at].entry, entry)]:
                same_tool.remove(begun[0])
                items[begun[0]] = TranscriptItem(entry, items[begun[0]].entry)
                continue
        items.append(TranscriptItem(entry))
    return items


def describe_settings(settings: str, providers: dict[str, str]) -> Iterator[str]:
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
    if plain.get("masked"):
        yield _("Masked")
    if first := plain.get("firstAsked"):
        title = providers.get(first) or first
        if plain.get("masked") and not plain.get("firstAskedMasked"):
            yield _("First sent to %(provider)s, unmasked", provider=title)
        else:
            yield _("First sent to %(provider)s", provider=title)
    if plain.get("images"):
        yield _("Images: %(count)s", count=plain["images"])
    if plain.get("tools"):
        yield _("Tools on offer: %(count)d", count=len(plain["tools"]))
    if plain.get("earlierTurns"):
        yield _("Earlier turns: %(count)s", count=plain["earlierTurns"])


def make_excerpt(text: str, words: Sequence[str]) -> Markup:
    """Cut out the part of a text around the first word that was searched for, and mark those words in it."""
    beginnings = tuple(word for word in words if len(word) >= SHORTEST_PREFIX)
    hits = [
        word.span()
        for word in (WORD.finditer(text, 0, _MAX_SEARCHED) if words else ())
        if any(each in words or each.startswith(beginnings) for each in split_words(word[0]))
    ]
    position = hits[0][0] - _EXCERPT_LEAD if hits and hits[0][1] > EXCERPT_LENGTH > _EXCERPT_LEAD < hits[0][0] else 0
    end, shown = position + EXCERPT_LENGTH, Markup("…" if position else "")
    for start, stop in hits:
        if stop <= end:
            shown += Markup("%s<mark>%s</mark>") % (text[position:start], text[start:stop])
            position = stop
    return shown + escape(text[position:end] + ("…" if end < len(text) else ""))


def render_answer(text: str) -> Markup | None:
    """Render an answer as its user saw it. None if that is just as it was written."""
    html = markdown.to_html(text)
    return None if markdown.to_text(text) == text.strip() else Markup(html)


def format_duration(milliseconds: float) -> str:
    if milliseconds < 1000:
        return _("%(count)d ms", count=milliseconds)
    return _("%(seconds)s s", seconds=format_decimal(round(milliseconds / 1000, 1), locale=current_locale.get()))


def format_compact(number: int) -> str:
    return format_compact_decimal(number, locale=current_locale.get(), fraction_digits=1)


def format_share(part: int, whole: int) -> str:
    return format_percent(part / whole, "#,##0.#%", locale=current_locale.get()) if whole else "–"


def format_days(first: Any, last: Any) -> str:
    return " – ".join(
        format_skeleton("yMMMd", day, locale=current_locale.get()) for day in dict.fromkeys([first, last])
    )


def format_csv_lines(entries: Iterable[Entry]) -> str:
    return csv_export.write_rows(COLUMNS, map(_to_csv_row, entries))


def _to_csv_row(entry: Entry) -> dict[str, Any]:
    if entry.text and _LIKE_A_NUMBER.fullmatch(entry.text):  # or a spreadsheet would round it, or make a date of it
        entry = structs.replace(entry, text="'" + entry.text)
    plain = serialization.to_plain(entry)
    nested = {name: serialization.encode(plain[name]) for name in ("counts", "details") if name in plain}
    return {**plain, **plain.get("usage", {}), **nested}


def _collect_prompt_details(transcript: Sequence[Entry]) -> dict[int, dict[str, str]]:
    """Map each prompt's sequence to the details of what was sent with it.

    The response's details win, since a document or a list of tools may have come after the prompt was logged.
    """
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
