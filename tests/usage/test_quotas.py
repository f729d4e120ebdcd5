import hashlib
import io
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache

import httpx2
import pytest
from PIL import Image
from sqlalchemy import select

from formside.accounts import rate_limits
from formside.db import now
from formside.usage import quotas
from support.people import add_visitor
from support.server import errors_of, unique
from support.tabs import Tab, list_submitted

QUOTAS = "/admin/usage/quotas"


@pytest.fixture
def admin(server):
    return server.client("admin", workspace=unique("team"))


@pytest.fixture
def form(admin):
    return admin.publish({"kind": "longText", "name": "note"}, access="public")


@pytest.fixture
def visit(server, admin, form):
    def visit(address="127.0.0.1"):
        client = httpx2.Client(base_url=server.url, timeout=120, transport=httpx2.HTTPTransport(local_address=address))
        admitted = client.post("/api/visitor-tokens", json={"workspace": admin.user.workspace, "form": form})
        client.headers["Authorization"] = f"Bearer {admitted.json()['token']}"
        return client

    return visit


@cache
def make_picture(size):
    Image.new("L", (40, 40), 255).save(file := io.BytesIO(), "PNG")
    return file.getvalue().ljust(size, b"\0")


def upload(client, size=500_000):
    return client.post("/api/documents", files={"file": ("photo.png", make_picture(size))})


def submit(client, form, note="", **body):
    return client.post(f"/api/forms/{form}/submissions", json={"values": {"controls": {"note": note}}, **body})


def at_once(request, clients):
    with ThreadPoolExecutor(len(clients)) as pool:
        return sorted(response.status_code for response in pool.map(request, clients))


def test_uploads_stop_at_the_quota_of_the_visitor_and_then_of_the_address(admin, form, visit):
    admin.post(QUOTAS, data={"visitorMegabytes": "1", "addressMegabytes": "2"})
    visitor = visit()
    assert at_once(upload, [visitor] * 4) == [201, 201, 429, 429]
    refused = upload(visitor, 1000)
    assert (refused.json()["code"], "up to 1 MB a day" in refused.json()["detail"]) == ("quota_exceeded", True)
    assert 0 < int(refused.headers["Retry-After"]) <= 24 * 3600

    assert at_once(upload, [visit() for _ in range(4)]) == [201, 201, 429, 429]
    assert submit(visitor, form, "My photos are attached.").is_success
    assert upload(visit("127.0.0.2")).is_success
    assert upload(admin, 3_000_000).is_success


def test_an_upload_that_cannot_fit_is_refused_before_it_is_sent(server, admin, visit):
    admin.post(QUOTAS, data={"visitorMegabytes": "1"})
    head = f"POST /api/documents HTTP/1.1\r\nHost: x\r\nAuthorization: {visit().headers['Authorization']}\r\n"
    with socket.create_connection(("127.0.0.1", int(server.port)), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: 40000000\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 429")


def test_submissions_are_counted_once_whether_they_come_from_a_page_or_a_program(server, admin, form, visit):
    admin.post(QUOTAS, data={"visitorSubmissions": "3", "addressSubmissions": "5"})
    visitor = visit()
    first = submit(visitor, form, clientId="first").json()
    assert at_once(lambda client: submit(client, form), [visitor] * 5) == [201, 201, 429, 429, 429]
    assert submit(visitor, form, clientId="first").json() == first
    assert at_once(lambda client: submit(client, form), [visit() for _ in range(4)]) == [201, 201, 429, 429]

    browser = server.anonymous()
    tab = Tab(browser, form, admin.user.workspace).type(note="Kept")
    assert "your network" in tab.post(**tab.command("finish")).json()["detail"]
    admin.post(QUOTAS, data={"addressSubmissions": ""})
    assert Tab(browser, form, admin.user.workspace).submit()
    assert [each["note"] for each in list_submitted(admin, form)] == ["Kept", *[None] * 5]


def test_long_texts_count_even_if_they_are_never_submitted(server, admin, form, visit):
    admin.post(QUOTAS, data={"addressMegabytes": "1"})
    text = "語" * 100_000  # 300 kB
    assert submit(visit(), form, text).is_success
    tabs = [Tab(server.anonymous(), form, admin.user.workspace) for _ in range(3)]
    assert [tab.post(**{"typed.note": text}).status_code for tab in tabs] == [200, 200, 429]
    assert tabs[2].type(note="Short").submit()


def test_the_values_that_a_chat_is_opened_with_count(server, admin):
    admin.post(QUOTAS, data={"addressMegabytes": "1"})
    note, chat = {"kind": "longText", "name": "note"}, {"kind": "chat", "name": "copilot", "provider": "builtin"}
    opening = {"form": admin.publish(note, chat, access="public"), "control": "copilot"}
    visitor = add_visitor(server, opening["form"], admin.user.workspace)
    sent = [opening | {"values": {"controls": {"note": text}}} for text in (*["語" * 100_000] * 4, "Short")]
    assert [visitor.post("/api/conversations", json=each).status_code for each in sent] == [201, 201, 201, 429, 201]


def test_a_comment_counts_if_the_audit_log_keeps_it(server, provider):
    admin = server.client("admin")
    chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True}
    visitor = add_visitor(server, form := admin.publish(chat, access="public"))
    (conversation := visitor.converse(form)).ask()

    def count_bytes():
        with server.db.reading() as connection:
            return sum(connection.scalars(select(quotas.visitor_totals.c.size)))

    before, path = count_bytes(), f"{conversation.path}/messages/{conversation.answer['id']}/feedback"
    for comment in ("a" * 1000, "a" * 1000, "b" * 1000):
        visitor.ok("PUT", path, {"rating": "down", "comment": comment})
    assert count_bytes() - before == 2 * 2000  # for the visitor, and for the address


def test_a_full_workspace_refuses_everyone_until_there_is_room(server, admin, form, visit):
    assert "storageMegabytes" in errors_of(admin.post(QUOTAS, data={"storageMegabytes": "lots"}))
    admin.post(QUOTAS, data={"storageMegabytes": "2"})
    assert submit(admin, form, "語" * 100_000).is_success
    assert at_once(upload, [admin, admin, admin, visit(), visit("127.0.0.2")]) == [201, 201, 201, 413, 413]
    assert submit(admin, form, "語" * 100_000).json()["code"] == "storage_full"
    usage = admin.get("/admin/usage").text
    assert [text for text in ("1.8 MB", "1.5 MB", "0.3 MB", "2 MB", "used up") if text not in usage] == []
    assert upload(server.client("member", workspace=unique("other"))).is_success

    admin.post(QUOTAS, data={"storageMegabytes": ""})
    assert upload(admin).is_success
    assert admin.ok("GET", "/api/audit?kind=config")["items"][0]["text"] == "storageMegabytes"


def test_an_address_is_stored_only_under_the_key_and_only_for_its_day(server, form, visit):
    assert submit(visit("127.0.0.3"), form).is_success
    with server.db.writing() as connection:
        tables = (rate_limits.attempts, quotas.visitor_totals)
        stored = str([connection.execute(select(table)).all() for table in tables])
        assert "127.0.0.3" not in stored
        assert hashlib.sha256(b"visitors:127.0.0.3").hexdigest() not in stored

        for days, is_kept in ((0, True), (1, False)):
            rate_limits.remove_expired(connection, now() + timedelta(days))
            quotas.remove_past_totals(connection, now() + timedelta(days))
            assert [bool(connection.execute(select(table)).all()) for table in tables] == [is_kept] * 2
