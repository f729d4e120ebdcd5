"""Each request's line in the log, and its share of the metrics.

Both name the route, such as `/setup/{secret}`, and never the address, which can hold a one-time link or a search.
"""

import logging

from litestar.types import Scope

from formside.telemetry import metrics

_ROUTINE = ("/healthz", "/metrics", "/static", "/widget")

logger = logging.getLogger("formside.requests")


def answered(scope: Scope, status: int, seconds: float) -> None:
    """Called as the response begins, since a stream can last for hours."""
    route = scope.get("path_template") or "unknown"
    method = str(scope.get("method", "GET"))
    metrics.REQUESTS.add(method, route, str(status))
    metrics.REQUEST_SECONDS.observe(seconds, route)
    level = logging.DEBUG if status < 500 and route.startswith(_ROUTINE) else logging.INFO
    facts = {"method": method, "route": route, "status": status, "milliseconds": round(seconds * 1000, 1)}
    logger.log(level, "Request", extra={"facts": facts})
