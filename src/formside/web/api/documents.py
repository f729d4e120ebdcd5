"""Uploads."""

from typing import Annotated

from litestar import Response, get, post
from litestar.params import FromPath, QueryParameter
from litestar.response import Stream

from formside.accounts.permissions import Permission
from formside.chat.designing.change import DESIGNER
from formside.db import now
from formside.documents import formats, store
from formside.documents.reading.words import ReadPage
from formside.documents.store import Document
from formside.forms import form_uploads, versions
from formside.i18n import _
from formside.problems import NotFound
from formside.web.api.responses import document_response
from formside.web.auth import ANY_USER
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, PathParam, QueryParam, Request
from formside.web.uploads import receive_file
from formside.workflows import design_attachments, document_viewing, storage

_ROOM_FOR_HEADERS = 10_000
_LARGEST_REQUEST = formats.MAX_BYTES + _ROOM_FOR_HEADERS


@post("/api/documents", needs=Permission.FORMS_SUBMIT, upload=True, request_max_body_size=_LARGEST_REQUEST)
async def upload_document(
    request: Request,
    db: Db,
    document_service: DocumentServiceDep,
    user: CurrentUser,
    form: QueryParam = None,
    control: QueryParam = None,
) -> Document:
    """Reading its text starts at once. With the key of a `form`, it is deleted with that form.

    If the `control` is `(designer)`, the designer's Copilot, it is deleted after a day unless it was sent there.
    """
    await db.write(versions.check_visitor_write_limit, user)
    if (announced := request.content_length or 0) <= _LARGEST_REQUEST:  # a larger one is refused for its size
        await db.read(storage.check_upload, user, max(announced - _ROOM_FOR_HEADERS, 0))
    async with receive_file(request) as upload:
        document = await document_service.add(user, upload.name, upload.path)
    send_by = now() + design_attachments.SEND_WITHIN if control == DESIGNER else None
    await db.write(form_uploads.record, user, document, form, send_by)
    return document


@get("/api/documents/{document_id:str}", needs=ANY_USER)
async def describe_document(db: Db, user: CurrentUser, document_id: PathParam) -> Document:
    return await db.read(document_viewing.get_for_viewing, user, document_id)


@get("/api/documents/{document_id:str}/content", needs=ANY_USER, media_type="application/octet-stream")
async def read_document(db: Db, user: CurrentUser, document_id: PathParam) -> Stream:
    """For its uploader, the readers of a submission that holds it, and the users of a form that names it."""
    document = await document_viewing.open_document(db, user, document_id, "file.downloaded")
    return document_response(db, document, await db.read(store.get_file, document), inline=True)


@get("/api/documents/{document_id:str}/pages/{number:int}", needs=ANY_USER, media_type="image/jpeg")
async def draw_page(
    db: Db,
    document_service: DocumentServiceDep,
    user: CurrentUser,
    document_id: PathParam,
    number: FromPath[int],
    size: Annotated[int, QueryParameter(ge=16, le=2400)] = 1600,
    straight: Annotated[bool, QueryParameter()] = False,
) -> Response[bytes]:
    """A page as a picture, whose longest side is at most `size` pixels. Pages count from 1.

    With `straight`, a page that has been read is turned as it was for reading, so that its words' boxes fit it.
    """
    document = await document_viewing.open_document(db, user, document_id, "file.viewed")
    turn = await db.read(store.get_rotation, document, number) if straight else 0
    picture = await document_service.render_page(document, number, "image/jpeg", size, turn)
    return Response(picture, media_type="image/jpeg", headers={"ETag": f'"{document.id}-{number}-{size}-{turn:g}"'})


@get("/api/documents/{document_id:str}/pages/{number:int}/words", needs=ANY_USER)
async def read_page_words(
    db: Db, document_service: DocumentServiceDep, user: CurrentUser, document_id: PathParam, number: FromPath[int]
) -> ReadPage:
    """A page's text, and its words in reading order, once the document has been read.

    A word is its text, left, top, right and bottom, in fractions of the straightened page.
    """
    document = await document_viewing.open_document(db, user, document_id, "file.viewed")
    if not 1 <= number <= document.pages:
        raise NotFound(_("The document has no page %(number)d.", number=number))
    await document_service.read_text(document, on_wait=lambda: None)
    return (await db.read(store.get_pages, document))[number - 1]


ROUTES = [upload_document, describe_document, read_document, draw_page, read_page_words]
