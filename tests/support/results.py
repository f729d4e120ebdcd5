"""Fills a form with many submissions at once, as an earlier release might have left them."""

import secrets
from datetime import timedelta

from sqlalchemy import insert

from formside.db import now
from formside.forms import store as forms
from formside.jobs import queue
from formside.submissions.results import blocks
from formside.submissions.store import submissions
from support.server import eventually


def insert_submissions(server, key, rows, apart=timedelta(hours=1)):
    """Store rows, oldest first. Each has its `controls`, and any other columns of the table."""
    start, prefix = now() - apart * (len(rows) + 1), secrets.token_hex(2).upper()

    def complete(number, controls, **columns):
        time, words = start + apart * number, " ".join(str(each) for each in controls.values() if each).lower()
        wait = columns.pop("wait", None)
        return {
            "form_id": form.id,
            "id": f"{int(time.timestamp() * 1e6):014x}{secrets.token_hex(5)}",
            "version": form.version,
            "time": time,
            "changed": wait and time + wait,
            "reference": f"{prefix}-{number:04d}",
            "content": {"controls": controls, "variables": {}},
            "words": words,
            "size": 2 * len(words),
            "state": "received",
        } | columns

    with server.db.writing() as connection:
        form = forms.get(connection, "default", key)
        connection.execute(insert(submissions), [complete(number, **row) for number, row in enumerate(rows)])
        blocks.enqueue_if_due(connection, form)


def wait_until_packed(server, key, timeout=60):
    def is_packed():
        with server.db.reading() as connection:
            form = forms.get(connection, "default", key)
            return not queue.find(connection, blocks.PACK_RESULTS.name, f"{key} {form.id}")

    eventually(is_packed, timeout=timeout)
