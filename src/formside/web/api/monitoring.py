"""The health check for a load balancer, and the metrics for Prometheus."""

import hmac

from litestar import Response, get
from sqlalchemy import Connection, func, select

from formside.chat.conversations import conversations
from formside.i18n import _
from formside.problems import Forbidden
from formside.telemetry import metrics
from formside.web import auth
from formside.web.auth import ANYONE, MEMBERSHIP
from formside.web.dependencies import Db, Request, RunnerDep

_ACTIVE_RUNS = select(func.count()).where(conversations.c.lease.is_not(None))


@get("/healthz", needs=ANYONE)
async def check_health(db: Db, runner: RunnerDep) -> dict[str, str]:
    """Check that the server can answer. It is a 503 while the server is stopping, or has no database."""

    def ping(connection: Connection) -> None:
        connection.execute(select(1))

    runner.refuse_while_draining()
    await db.read(ping)
    return {"status": "ok"}


@get("/metrics", needs=ANYONE)
async def read_metrics(request: Request, db: Db) -> Response[bytes]:
    """Read the metrics of all workspaces, as an operator or with `FORMSIDE_METRICS_TOKEN`."""
    if not _is_scraper(request) and not (await auth.authorize(request, MEMBERSHIP)).is_operator:
        raise Forbidden(_("Only an administrator of the default workspace reads the metrics."))

    def render(connection: Connection) -> bytes:
        active = connection.execute(_ACTIVE_RUNS).scalar_one()
        return metrics.render_prometheus(
            connection, {("formside_active_runs", "Answers that are being written."): active}
        )

    await metrics.flush(db)
    return Response(await db.read(render), media_type=metrics.MEDIA_TYPE)


def _is_scraper(request: Request) -> bool:
    expected, given = request.app.state.metrics_token, auth.read_credential(request)
    return bool(expected and given and hmac.compare_digest(given.secret.encode(errors="replace"), expected.encode()))


ROUTES = [check_health, read_metrics]
