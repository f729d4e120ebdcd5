"""The server's log and its metrics."""

import json
import logging
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from formside.settings import Settings
from formside.telemetry import logs
from support import eventually
from support.server import Server


def lines(server, **facts):
    logged = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    return [line for line in logged if facts.items() <= line.items()]


def total(client, name, **labels):
    response = client.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4"), response.text
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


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
    logs.set_up(Settings.from_environment({"FORMSIDE_LOG_LEVEL": level, "FORMSIDE_LOG_FORMAT": "json"}))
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


def test_any_server_gives_the_metrics_of_all_to_the_scraper_and_operators_alone(tmp_path, postgres):
    url = postgres.new_database()
    one, other = (Server(tmp_path, url, FORMSIDE_METRICS_TOKEN="for-the-scraper").start() for _each in range(2))
    try:
        scraper = one.anonymous("for-the-scraper")
        one.anonymous().get("/sign-in"), other.anonymous().get("/sign-in")
        other.stop()
        eventually(lambda: total(scraper, "formside_requests_total", route="/sign-in") == 2)
        assert scraper.get("/api/forms").status_code == 401
        outsiders = [one.anonymous(), one.anonymous("a-guess"), one.client("auditor")]
        outsiders.append(one.client("admin", workspace="team"))
        assert [each.get("/metrics").status_code for each in outsiders] == [401, 401, 403, 403]
    finally:
        one.stop()
        other.stop()
