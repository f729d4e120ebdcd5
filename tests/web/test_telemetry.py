"""The server's log and its metrics."""

import asyncio
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing

import pytest

from formside.db import Database
from formside.settings import Settings
from formside.telemetry import logs, metrics
from support.metrics import total


def lines(server, **facts):
    logged = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    return [line for line in logged if facts.items() <= line.items()]


def test_a_request_is_logged_by_its_route_and_never_by_its_address(server, admin):
    response = server.anonymous().get("/invitation/one-time-secret?q=private-search")
    [line] = lines(server, request=response.headers["X-Request-Id"])
    assert (line["level"], line["method"], line["route"], line["status"]) == (
        "info",
        "GET",
        "/invitation/{secret}",
        404,
    )
    admin.get("/nowhere/one-time-secret")
    assert not re.search("one-time-secret|private-search", server.output)


def test_a_proxy_s_request_id_is_kept_if_it_is_plain(admin):
    assert (
        admin.get("/api/forms", headers={"X-Request-Id": "from-the-proxy"}).headers["X-Request-Id"] == "from-the-proxy"
    )
    assert admin.get("/api/forms", headers={"X-Request-Id": '"level": "error"'}).headers["X-Request-Id"].isalnum()


@pytest.mark.parametrize(("level", "is_quoted"), [("info", False), ("debug", True)])
def test_an_exception_s_own_words_show_only_at_debug(monkeypatch, capsys, level, is_quoted):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("formside"), "level", logging.NOTSET)
    logs.set_up(Settings.from_environment({"FORMSIDE_LOG_LEVEL": level}))
    prompt = "my diagnosis"
    try:
        int(prompt)
    except ValueError:
        logging.getLogger("formside.chat").exception("A run failed")
    logging.getLogger("openai").info("Sending %s", prompt)
    [line] = map(json.loads, capsys.readouterr().err.splitlines())
    assert re.search(r"Traceback.*int\(prompt\).*ValueError", line["exception"], re.DOTALL)
    assert (prompt in line["exception"]) == is_quoted


def test_metrics_count_requests_by_route(admin):
    counted = {"method": "GET", "route": "/api/forms/{key}", "status": "404"}
    before = total(admin, "formside_requests_total", **counted)
    admin.get("/api/forms/one"), admin.get("/api/forms/two")
    assert total(admin, "formside_requests_total", **counted) == before + 2
    timed = total(admin, "formside_request_seconds_bucket", route="/api/forms/{key}", le="+Inf")
    assert timed == total(admin, "formside_requests_total", route="/api/forms/{key}")


def test_a_server_stops_quietly_when_its_last_counts_cannot_be_stored(tmp_path, caplog):
    async def count_and_stop(db):
        async with aclosing(metrics.MetricsFlusher(db)):
            metrics.RUNS.add("complete", "")

    with closing(Database(f"sqlite:///{tmp_path}/gone/formside.db")) as db, ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, count_and_stop(db)).result()  # Playwright may have a loop on this thread
    assert "The database is unavailable" in caplog.text
