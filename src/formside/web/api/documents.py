"""Uploads."""

import asyncio
from urllib.parse import quote

from litestar import Response, get, post
from litestar.datastructures import UploadFile

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.documents import intake, store
from formside.documents.store import Document
from formside.forms import submissions
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.web.access import ANY_USER
from formside.web.routing import Db, InPath, Me, Request

_ROOM_FOR_HEADERS = 10_000


@post(
    "/api/documents",
    needs=Permission.FORMS_SUBMIT,
    upload=True,
    request_max_body_size=intake.MAX_BYTES + _ROOM_FOR_HEADERS,
)
async def upload_document(request: Request, db: Db, user: Me) -> Document:
    name, content = await uploaded(request)
    identified = await asyncio.to_thread(intake.identify, content)
    return await db.write(store.add, user, name, identified, content)


@get("/api/documents/{document_id:str}/content", needs=ANY_USER, media_type="application/octet-stream")
async def read_document(db: Db, user: Me, document_id: InPath) -> Response[bytes]:
    """For its uploader, and once it is submitted, for those who read submissions."""
    return await serve(db, user, document_id)


async def uploaded(request: Request) -> tuple[str, bytes]:
    """The name and content of the multipart field `file`."""
    if not isinstance(file := (await request.form()).get("file"), UploadFile):
        raise Invalid(Fault("file", _("Choose a file.")))
    return file.filename, await file.read()


async def serve(db: Database, user: User, document_id: str) -> Response[bytes]:
    document = await db.read(submissions.readable_document, user, document_id)
    headers = {
        "Content-Disposition": f"inline; filename*=UTF-8''{quote(document.name, safe='')}",
        "ETag": f'"{document.id}"',
    }
    return Response(await db.read(store.content, document), media_type=document.type, headers=headers)


ROUTES = [upload_document, read_document]
