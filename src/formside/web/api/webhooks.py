"""Webhooks and their deliveries."""

from litestar import Response, delete, get, put
from msgspec import UNSET, structs

from formside import serialization
from formside.accounts.permissions import Permission
from formside.db import ResultPage
from formside.submissions.webhooks import deliveries
from formside.submissions.webhooks import store as webhooks
from formside.submissions.webhooks.deliveries import WebhookDelivery
from formside.submissions.webhooks.store import Webhook
from formside.web.api.responses import JsonResponse
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam, QueryParam, VaultDep

MANAGE = Permission.PEOPLE_MANAGE


@get("/api/webhooks", needs=MANAGE)
async def list_webhooks(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[Webhook]:
    return await db.read(webhooks.list_page, user.workspace, cursor)


@get("/api/webhooks/{key:str}", needs=MANAGE)
async def read_webhook(db: Db, user: CurrentUser, key: PathParam) -> Webhook:
    return await db.read(webhooks.get_public, user.workspace, key)


@put("/api/webhooks/{key:str}", needs=MANAGE)
async def put_webhook(
    db: Db, vault: VaultDep, user: CurrentUser, key: PathParam, payload: Injected[Webhook], if_match: IfMatch = None
) -> Response[Webhook]:
    """Add or replace a webhook. Without `secret`, the stored one is kept, or one is made and given this once."""
    saved = await db.write(webhooks.save, vault, user, key, payload, if_match)
    response = JsonResponse(saved)
    response.headers["ETag"] = serialization.etag(structs.replace(saved, secret=UNSET))  # as a GET gives it
    return response


@delete("/api/webhooks/{key:str}", needs=MANAGE)
async def delete_webhook(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(webhooks.remove, user, key)


@get("/api/webhooks/{key:str}/deliveries", needs=MANAGE)
async def list_deliveries(
    db: Db, user: CurrentUser, key: PathParam, cursor: QueryParam = None
) -> ResultPage[WebhookDelivery]:
    """List a webhook's deliveries, newest first and without their bodies."""
    return await db.read(deliveries.list_page, user.workspace, key, cursor)


ROUTES = [list_webhooks, read_webhook, put_webhook, delete_webhook, list_deliveries]
