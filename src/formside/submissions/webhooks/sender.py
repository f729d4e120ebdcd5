"""The job that signs a delivery and posts it."""

import asyncio
import logging
from datetime import timedelta
from importlib.metadata import version

import httpx2
import standardwebhooks

from formside import i18n, outbound
from formside.db import Database, now
from formside.i18n import N_
from formside.jobs.queue import Job
from formside.jobs.worker import JobWorker
from formside.submissions.webhooks import deliveries
from formside.submissions.webhooks.deliveries import DELIVER, TryOutcome
from formside.submissions.webhooks.store import StoredWebhook
from formside.vault import Vault

TIMEOUT_SECONDS = 15  # for a whole try

logger = logging.getLogger(__name__)


class WebhookSender:
    def __init__(self, db: Database, vault: Vault, job_worker: JobWorker) -> None:
        self._db = db
        self._vault = vault
        self._clients: dict[bool, httpx2.AsyncClient] = {}  # by whether they may reach a private address
        job_worker.register(DELIVER, self._deliver)

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def _deliver(self, job: Job) -> timedelta | None:
        """Try a delivery once. A receiver's failure is not the job's, so it shows with its webhook alone."""
        if not (found := await self._db.read(deliveries.find_waiting, job.key)):
            return None
        webhook, body = found
        i18n.prefer_language("en")  # a cause is translated when it is shown
        outcome = await self._post(webhook, job.key, body)
        if outcome.cause:
            facts = {"workspace": webhook.workspace, "webhook": webhook.key, "delivery": job.key, **outcome._asdict()}
            logger.warning("A webhook was not delivered", extra={"facts": facts})
        return await self._db.write(deliveries.record_try, job.key, outcome)

    async def _post(self, webhook: StoredWebhook, delivery_id: str, body: str) -> TryOutcome:
        """Post a body. The reply's own body is never read: it can be endless, and can quote the values."""
        client, headers = self._get_client(webhook.allow_private), self._sign(webhook, delivery_id, body)
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                client.stream("POST", webhook.url, content=body, headers=headers, timeout=None) as reply,
            ):
                return TryOutcome(reply.status_code, _explain_status(reply.status_code))
        except (TimeoutError, httpx2.HTTPError, UnicodeError) as error:
            return TryOutcome(cause=_explain_error(error))

    def _sign(self, webhook: StoredWebhook, delivery_id: str, body: str) -> dict[str, str]:
        signer, moment = standardwebhooks.Webhook(self._vault.decrypt(webhook.sealed_secret)), now()
        return {
            "webhook-id": delivery_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": signer.sign(delivery_id, moment, body),
        }

    def _get_client(self, allow_private: bool) -> httpx2.AsyncClient:
        if allow_private not in self._clients:
            client = self._clients[allow_private] = outbound.create_client(allow_private=allow_private)
            client.headers.update({"content-type": "application/json", "user-agent": f"Formside/{version('formside')}"})
        return self._clients[allow_private]


def _explain_status(status: int) -> str | None:
    match status // 100:
        case 2:
            return None
        case 3:
            return N_("The receiver redirected the request, which is not followed. Enter its final address.")
        case 4:
            return N_("The receiver refused the request.")
    return N_("The receiver answered with an error.")


def _explain_error(error: Exception) -> str:
    match error:
        case outbound.PrivateAddress():
            return N_("The address is private. Only an administrator of the default workspace may use one.")
        case outbound.NetworkSetupError():
            return str(error)
        case TimeoutError() | httpx2.TimeoutException():
            return N_("The receiver did not answer in time.")
        case httpx2.ConnectError() | UnicodeError():  # the second is a name that DNS cannot take
            return N_("The receiver could not be reached.")
    return N_("The receiver closed the connection, or its answer was not HTTP.")
