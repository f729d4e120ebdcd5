"""A submission's PDF copy. This gathers what it says, and `pdf_copy.typ` says how it looks."""

from collections.abc import Iterator, Mapping, Sequence
from contextvars import copy_context
from datetime import datetime
from typing import Any, NamedTuple

from babel.dates import format_datetime
from sqlalchemy import Connection

from formside import i18n, language_tags
from formside.accounts import workspaces
from formside.db import Database
from formside.documents.service import DocumentService
from formside.documents.store import Document
from formside.forms import versions
from formside.forms.branding import store as brands
from formside.forms.branding.brand import Brand
from formside.forms.controls.uploads import Signature
from formside.forms.design.definition import Definition
from formside.forms.marked_text import split_links
from formside.forms.store import Form
from formside.forms.translations import choosing
from formside.i18n import _
from formside.problems import Invalid, NotFound, Unavailable
from formside.submissions import pdf_typesetting, store
from formside.submissions.answers import SubmittedValue, list_answers
from formside.submissions.states import STATE_NAMES
from formside.submissions.store import StoredSubmission, Submission

MEDIA_TYPE = "application/pdf"
MAX_CHARACTERS = 200_000
MAX_VALUES = 5_000
MAX_SIGNATURES = 20  # that are drawn. The rest are named, like other files
SIGNATURE_PIXELS = 600

Block = dict[str, Any]


class PdfCopy(NamedTuple):
    name: str  # of the file; it needs no escaping
    content: bytes


async def render(
    db: Database, document_service: DocumentService, form: Form, stored: StoredSubmission, *, for_staff: bool = False
) -> PdfCopy:
    """Make a copy in the submitter's language. Only one `for_staff` has the controls that are for reviewers.

    Call it outside any transaction. The caller checks who may read the submission, and records that.
    """
    submission = stored.for_staff if for_staff else stored.for_submitter

    def describe(connection: Connection) -> tuple[dict[str, Any], list[Document]]:
        if stored.language:
            i18n.negotiate_language(stored.language)
        definition = versions.get_definition(connection, form, submission.version)
        return _describe(connection, form, _enter_language(definition, for_staff=for_staff), submission)

    content, signatures = await db.compute(lambda connection: copy_context().run(describe, connection))
    pictures = {each.id: drawn for each in signatures if (drawn := await _draw(document_service, each))}
    try:
        pdf = await document_service.typeset(pdf_typesetting.typeset, content, pictures)
    except Invalid as error:  # the worker stalled or crashed
        raise Unavailable(_("The PDF could not be made. Try again."), retry_after=5) from error
    return PdfCopy(f"{form.key}-{submission.reference}.pdf", pdf)


async def _draw(document_service: DocumentService, signature: Document) -> bytes | None:
    try:
        return await document_service.render_page(signature, 1, "image/jpeg", SIGNATURE_PIXELS)
    except (Invalid, NotFound):  # the copy then has the file's name
        return None


def _enter_language(definition: Definition, *, for_staff: bool) -> Definition:
    """Give a form in its submitter's language. Staff get the design's, as does one whose script the font lacks."""
    design = [definition.language or "en"] if choosing.list_languages(definition) else []
    for chosen in [design] if for_staff else [[], design]:
        language = choosing.choose_language(definition, chosen)
        if language and pdf_typesetting.can_show(language_tags.get_name(language.tag)):
            return choosing.switch_language(definition, chosen)
    return definition


def _describe(
    connection: Connection, form: Form, definition: Definition, submission: Submission
) -> tuple[dict[str, Any], list[Document]]:
    """Give all that the template needs, and the signatures to draw for it."""
    body = _Body(definition, store.list_files(connection, form, submission))
    answers = list_answers(definition, submission)
    content = {
        "language": language_tags.get_primary(i18n.written_language()),
        "direction": language_tags.get_direction(i18n.written_language()),
        "title": definition.title,
        "organisation": workspaces.get(connection, form.workspace).title,
        "brand": _describe_brand(connection, brands.resolve_brand(connection, form.workspace, definition)),
        "reference": submission.reference,
        "facts": list(_list_facts(submission)),
        "blocks": list(body.list_blocks(answers)),
        "warning": _("This submission is too long for a PDF, so its end is left out.") if body.is_cut else "",
        "codeNote": _("A character that this PDF has no font for is written as its Unicode number, in brackets."),
    }
    return content, list(body.signatures.values())


def _describe_brand(connection: Connection, brand: Brand | None) -> Block:
    shown = brand or Brand()
    return {
        "logo": brands.get_logo(connection, shown.logo_id) if shown.logo_id else None,
        "band": shown.palette.fill if brand else None,
        "accent": shown.palette.accent,
        "font": shown.shipped_font.family if shown.shipped_font else None,
        "radius": shown.control_radius,
        "footer": [
            [{"text": words, "address": address and address.encode()} for words, address in split_links(each.source)]
            for each in shown.footer_items
        ],
    }


def _list_facts(submission: Submission) -> Iterator[tuple[str, str]]:
    yield _("Reference"), submission.reference
    yield _("State"), i18n.translate(STATE_NAMES[submission.state])
    yield _("Submitted"), _format_time(submission.time)
    if submission.submitter:
        yield _("Submitted by"), submission.submitter
    latest = submission.history[-1].for_submitter
    if latest.revision > 1:
        yield _("Last changed"), _format_time(latest.time)
    if latest.comment:
        yield _("Reviewer’s comment"), latest.comment


def _format_time(time: datetime) -> str:
    return format_datetime(time, "medium", locale=i18n.current_locale.get()) + " UTC"


class _Body:
    """Turns answers into the template's blocks, until a limit is reached."""

    def __init__(self, definition: Definition, documents: Mapping[str, Document]) -> None:
        self.signatures: dict[str, Document] = {}
        self.is_cut = False
        self._definition = definition
        self._documents = documents
        self._files: list[tuple[str, str]] = []
        self._characters_left, self._values_left = MAX_CHARACTERS, MAX_VALUES

    def list_blocks(self, answers: Sequence[SubmittedValue]) -> Iterator[Block]:
        above: Sequence[str] = ()
        for answer in answers:
            if self.is_cut:
                break
            if answer.was_asked is False:
                continue
            for depth, heading in enumerate(answer.headings, 1):
                if answer.headings[:depth] != above[:depth]:
                    yield {"kind": "heading", "level": depth, "text": heading}
            if above[len(answer.headings) :] and answer.headings == above[: len(answer.headings)]:
                yield {"kind": "gap"}  # a section has ended
            above = answer.headings
            if answer.rows:
                rows = [[*map(self._build_value, row)] for row in answer.rows if not self.is_cut]
                columns = [each.label for each in answer.rows[0]]
                yield {"kind": "table", "label": answer.label, "columns": columns, "rows": rows}
            else:
                yield {"kind": "answer", "label": answer.label, "value": self._build_value(answer)}
        if self._files:
            yield {"kind": "heading", "level": 1, "text": _("Files")}
            yield from ({"kind": "answer", "label": label, "value": {"text": name}} for label, name in self._files)

    def _build_value(self, answer: SubmittedValue) -> Block:
        held = [self._documents.get(each) for each in answer.document_ids]
        text = answer.text or "\n".join(each.name if each else _("Deleted file") for each in held)
        value = {"text": self._take(text)}
        is_signature = isinstance(self._definition.find(answer.name), Signature)
        for document in filter(None, held):
            if is_signature and len(self.signatures) < MAX_SIGNATURES:
                self.signatures[document.id] = document
                value["picture"] = document.id
            else:
                self._files.append((answer.label, document.name))
        return value

    def _take(self, text: str) -> str:
        """Count a value against the limits, and give as much of it as there is room for."""
        room = max(self._characters_left, 0) if self._values_left > 0 else 0
        self._characters_left -= len(text)
        self._values_left -= 1
        self.is_cut |= len(text) > room or self._values_left < 0
        return text if len(text) <= room else text[:room] + "…"
