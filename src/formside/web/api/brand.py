"""The workspace's brand, and the logos that it and its forms can name."""

from litestar import get, post, put

from formside.accounts.permissions import Permission
from formside.forms.branding import store
from formside.forms.branding.brand import Brand
from formside.serialization import JsonStruct
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, IfMatch, Injected, Request
from formside.web.uploads import receive_file
from formside.workflows import logo_uploads

MANAGE_OR_DESIGN = (Permission.AI_MANAGE, Permission.FORMS_DESIGN)


class Logo(JsonStruct, frozen=True):
    id: str


@get("/api/brand", needs=MANAGE_OR_DESIGN)
async def read_brand(db: Db, user: CurrentUser) -> Brand:
    return await db.read(store.get, user.workspace)


@put("/api/brand", needs=Permission.AI_MANAGE)
async def put_brand(db: Db, user: CurrentUser, payload: Injected[Brand], if_match: IfMatch = None) -> Brand:
    """Replaces the workspace's brand. Published forms show it at once, and an empty object takes it away."""
    return await db.write(store.save, user, payload, if_match)


@post("/api/brand/logos", needs=MANAGE_OR_DESIGN, upload=True)
async def upload_logo(request: Request, db: Db, document_service: DocumentServiceDep, user: CurrentUser) -> Logo:
    """Stores a picture whose id can be a brand's `logo`. Anyone who has that id can load the picture."""
    async with receive_file(request) as upload:
        return Logo(await logo_uploads.add_logo(db, document_service, user, upload.path))


ROUTES = [read_brand, put_brand, upload_logo]
