"""Adding, changing and testing webhooks, and following their deliveries."""

from typing import Any, get_args

import msgspec
from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.forms import access
from formside.forms import store as forms
from formside.i18n import _
from formside.jobs.worker import JobWorker
from formside.problems import Conflict, FieldError, Forbidden, Invalid
from formside.submissions import reading
from formside.submissions.history import SubmissionEvent
from formside.submissions.webhooks import deliveries
from formside.submissions.webhooks import store as webhooks
from formside.submissions.webhooks.deliveries import DELIVER, WebhookDelivery
from formside.submissions.webhooks.store import Webhook
from formside.web.dependencies import CurrentUser, Db, JobWorkerDep, PathParam, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.PEOPLE_MANAGE
TRY_WAIT_SECONDS = 2


@get("/admin/webhooks", needs=MANAGE)
async def webhooks_page(request: Request, db: Db, user: CurrentUser) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        return {
            "webhooks": [webhooks.describe(connection, each) for each in webhooks.list_all(connection, user.workspace)],
            "counts": deliveries.count_undelivered(connection, user.workspace),
            "titles": forms.list_titles(connection, user.workspace),
        }

    return await render_page(request, "admin/webhooks/list.html", **await db.read(load))


@get("/admin/new-webhook", needs=MANAGE)
async def new_webhook_page(request: Request, db: Db) -> Html:
    return await _render_editor(request, db, None)


@post("/admin/new-webhook", needs=MANAGE)
async def add_webhook(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    key, wanted = fields.get_text("key"), _parse_webhook(fields)

    def add(connection: Connection) -> Webhook:
        workspaces.lock(connection, user.workspace)
        if webhooks.find(connection, user.workspace, key):
            raise Invalid(FieldError("key", _("Another webhook has this identifier.")))
        return webhooks.save(connection, vault, user, key, wanted)

    if secret := (await db.write(add)).secret:
        return await render_page(request, "admin/webhooks/secret.html", key=key, made=secret)
    return redirect(request, f"/admin/webhooks/{key}#saved")


@get("/admin/webhooks/{key:str}/settings", needs=MANAGE)
async def webhook_settings_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    return await _render_editor(request, db, await db.read(webhooks.get_public, user.workspace, key))


@post("/admin/webhooks/{key:str}/settings", needs=MANAGE)
async def change_webhook(
    request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields, key: PathParam
) -> Html:
    def save(connection: Connection) -> None:
        webhooks.get(connection, user.workspace, key)  # a new one's secret would never be shown
        webhooks.save(connection, vault, user, key, _parse_webhook(fields))

    await editing.save_unless_stale(
        db, user, fields, load=lambda connection: webhooks.get_public(connection, user.workspace, key), save=save
    )
    return redirect(request, f"/admin/webhooks/{key}#saved")


@post("/admin/webhooks/{key:str}/secret", needs=MANAGE)
async def replace_webhook_secret(request: Request, db: Db, vault: VaultDep, user: CurrentUser, key: PathParam) -> Html:
    secret = await db.write(webhooks.replace_secret, vault, user, key)
    return await render_page(request, "admin/webhooks/secret.html", key=key, made=secret)


@post("/admin/webhooks/{key:str}/delete", needs=MANAGE)
async def delete_webhook(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(webhooks.remove, user, key)
    return redirect(request, "/admin/webhooks")


@get("/admin/webhooks/{key:str}", needs=MANAGE)
async def deliveries_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    state, cursor = fields.get_text("state"), fields.get_text("cursor")

    def load(connection: Connection) -> dict[str, Any]:
        return {
            "webhook": webhooks.get_public(connection, user.workspace, key),
            "found": deliveries.list_page(connection, user.workspace, key, cursor, state),
            "counts": deliveries.count_undelivered(connection, user.workspace)[key],
            "titles": forms.list_titles(connection, user.workspace),
        }

    context = await db.read(load)
    return await render_page(request, "admin/webhooks/deliveries.html", state=state, cursor=cursor, **context)


@get("/admin/webhooks/{key:str}/deliveries/{delivery_id:str}", needs=MANAGE)
async def delivery_page(request: Request, db: Db, user: CurrentUser, key: PathParam, delivery_id: PathParam) -> Html:
    delivery = await db.read(deliveries.get, await db.read(webhooks.get, user.workspace, key), delivery_id)
    try:
        body, refusal = await _open_body(db, user, delivery), None
    except Forbidden as error:
        body, refusal = None, error.detail
    return await render_page(
        request,
        "admin/webhooks/delivery.html",
        delivery=delivery,
        body=body and msgspec.json.format(body),
        refusal=refusal,
        days=deliveries.KEEP_BODY.days,
        titles=await db.read(forms.list_titles, user.workspace),
    )


@post("/admin/webhooks/{key:str}/test", needs=MANAGE)
async def send_test(request: Request, db: Db, job_worker: JobWorkerDep, user: CurrentUser, key: PathParam) -> Html:
    return await _show_try(request, job_worker, key, await db.write(deliveries.enqueue_test, user, key))


@post("/admin/webhooks/{key:str}/deliveries/{delivery_id:str}/send", needs=MANAGE)
async def send_again(
    request: Request, db: Db, job_worker: JobWorkerDep, user: CurrentUser, key: PathParam, delivery_id: PathParam
) -> Html:
    await db.write(deliveries.send_again, user, key, delivery_id)
    return await _show_try(request, job_worker, key, delivery_id)


@post("/admin/webhooks/{key:str}/send-failed", needs=MANAGE)
async def send_failed_again(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    done = ""
    while last := await db.write(deliveries.send_failed_again, user, key, done):
        done = last
    if not done:
        raise Conflict(_("No delivery has failed, among those of the forms whose submissions you may read."))
    return redirect(request, f"/admin/webhooks/{key}")


async def _render_editor(request: Request, db: Database, webhook: Webhook | None) -> Html:
    choices = {"titles": await db.read(forms.list_titles, request.user.workspace), "events": get_args(SubmissionEvent)}
    return await render_page(request, "admin/webhooks/editor.html", webhook=webhook, **choices)


async def _show_try(request: Request, job_worker: JobWorker, key: str, delivery_id: str) -> Html:
    """Go to a delivery's page, after a short wait, so that it can show how the try went."""
    await job_worker.wait_briefly(DELIVER.name, delivery_id, TRY_WAIT_SECONDS)
    return redirect(request, f"/admin/webhooks/{key}/deliveries/{delivery_id}")


async def _open_body(db: Database, user: User, delivery: WebhookDelivery) -> str | None:
    """Load a body. If it has values, that is a reading of its submission, which needs a reader and is recorded."""
    if delivery.form and delivery.submission:
        await db.read(access.get_for_reading_submissions, user, delivery.form)
        _form, stored = await reading.open_submission(db, user, delivery.form, delivery.submission)
        if stored.show_to(user) != stored.for_staff:
            raise Forbidden(_("You sent this submission, and the body can hold what is only for its reviewers."))
    return await db.read(deliveries.find_body, delivery.id)


def _parse_webhook(fields: FormFields) -> Webhook:
    listed = {name: fields.get_list(name) for name in ("forms", "events") if fields.get_text(f"{name}Are") != "all"}
    return serialization.parse(fields.get_texts("url", "secret") | listed, Webhook)


ROUTES = [
    webhooks_page,
    new_webhook_page,
    add_webhook,
    webhook_settings_page,
    change_webhook,
    replace_webhook_secret,
    delete_webhook,
    deliveries_page,
    delivery_page,
    send_test,
    send_again,
    send_failed_again,
]
