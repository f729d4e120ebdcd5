"""A deletion that races with a write never gives a server error."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from formside.accounts import tokens, users
from formside.problems import NotFound
from support.tabs import Tab

SCAN = {"kind": "capture", "name": "scan"}


def race(*requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return [response.status_code for response in pool.map(lambda request: request(), requests)]


def prepare_submit(client, form):
    body = {"values": {"controls": {"scan": client.upload(Image.new("RGB", (8, 8)))}}}
    return lambda: client.post(f"/api/forms/{form}/submissions", json=body)


def test_a_write_that_refers_to_a_deleted_row_is_not_found(server):
    with pytest.raises(NotFound, match="has just been deleted"):
        asyncio.run(server.db.write(tokens.issue, "session", "someone-deleted"))


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_the_loser_of_a_deadlock_runs_again(server, admin, member):
    both_hold_one, one_holds_both, attempts = threading.Barrier(2), threading.Event(), []

    def lock_both(connection, first, second):
        attempts.append(first)
        if len(attempts) > 2:  # or the loser could take its first lock again before the winner wakes
            one_holds_both.wait(20)
        users.lock(connection, first)
        if len(attempts) <= 2:
            both_hold_one.wait(20)
        users.lock(connection, second)
        one_holds_both.set()

    async def cross():
        pair = admin.user, member.user
        await asyncio.gather(server.db.write(lock_both, *pair), server.db.write(lock_both, *pair[::-1]))

    asyncio.run(cross())
    assert len(attempts) == 3


def test_a_form_is_deleted_during_submits_and_while_it_is_opened(server, admin, member):
    def run_once():
        form = admin.publish(SCAN)
        tab = Tab(member, form)
        return race(
            prepare_submit(member, form),
            prepare_submit(admin, form),
            lambda: tab.post(do="submit"),
            lambda: admin.get(tab.path),
            lambda: admin.delete(f"/api/forms/{form}"),
        )

    for _round in range(15):
        *writes, deletion = run_once()
        assert (deletion, set(writes) - {200, 201, 404}) == (204, set())


def test_a_person_is_erased_during_a_submit_with_a_file(admin, member):
    form, erasure = admin.publish(SCAN), {"user": member.user.id, "reason": "They asked for it"}
    for _round in range(12):
        submit, erase = race(prepare_submit(member, form), lambda: admin.post("/api/erasures", json=erasure))
        assert (submit in (201, 422), erase < 300) == (True, True)


def test_a_person_is_deleted_while_they_write(server, admin, chat_form):
    form = chat_form(SCAN)

    def run_once(person):
        return race(
            prepare_submit(person, form),
            lambda: person.get(f"/f/default/{form}"),
            lambda: person.post("/api/conversations", json={"form": form, "control": "copilot"}),
            lambda: admin.post(f"/admin/people/{person.user.id}/delete"),
        )

    for _round in range(8):
        with server.client("member") as person:
            *writes, deletion = run_once(person)
        assert (deletion, max(writes) < 500) == (303, True)
