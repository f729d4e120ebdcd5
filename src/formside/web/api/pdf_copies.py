"""A submission's PDF copy."""

from litestar import Response, get

from formside import serialization
from formside.submissions import pdf_copy, reading
from formside.submissions.pdf_copy import PdfCopy
from formside.web.api.responses import attachment_header
from formside.web.auth import ANY_USER
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, PathParam


@get("/api/forms/{key:str}/submissions/{submission_id:str}/pdf", needs=ANY_USER, media_type=pdf_copy.MEDIA_TYPE)
async def read_pdf_copy(
    db: Db, document_service: DocumentServiceDep, user: CurrentUser, key: PathParam, submission_id: PathParam
) -> Response[bytes]:
    """For whoever may read the submission. The submitter's copy has no control that is for reviewers."""
    form, stored = await reading.open_submission(db, user, key, submission_id)
    return pdf_response(await pdf_copy.render(db, document_service, form, stored, for_staff=not stored.is_from(user)))


def pdf_response(copy: PdfCopy) -> Response[bytes]:
    headers = attachment_header(copy.name) | {"ETag": serialization.etag(copy.content.hex())}
    return Response(copy.content, media_type=pdf_copy.MEDIA_TYPE, headers=headers)


ROUTES = [read_pdf_copy]
