import threading
from concurrent.futures import ThreadPoolExecutor

from formside.db import turns
from formside.db.turns import Turns
from support import eventually


def test_threads_go_one_at_a_time_in_the_order_of_their_arrival(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 3600)
    line, done = Turns(), []

    def work(number):
        with line.take():
            done.append(number)

    with ThreadPoolExecutor(4) as threads, line.take():
        for number in range(4):
            threads.submit(work, number)
            eventually(lambda number=number: len(line._line) == number + 2)
        assert done == []
    assert done == [0, 1, 2, 3]


def test_slow_threads_lose_their_turn_and_go_on_together():
    line, all_inside = Turns(), threading.Barrier(3)

    def work(_number):
        with line.take():
            return all_inside.wait(60)

    with ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(work, range(3))) == [0, 1, 2]
