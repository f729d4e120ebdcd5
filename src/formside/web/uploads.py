"""The file that a request carries."""

from contextlib import suppress

from litestar.datastructures import UploadFile

from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.dependencies import Request


async def read_uploaded_file(request: Request) -> tuple[str, bytes]:
    """Return the name and content of the multipart field `file`."""
    with suppress(UnicodeDecodeError):  # a part without a file name is taken for text
        if isinstance(file := (await request.form()).get("file"), UploadFile):
            return file.filename, await file.read()
    raise Invalid(
        FieldError("file", _("Choose a file. A program sends it as the multipart field “file”, with a file name."))
    )
