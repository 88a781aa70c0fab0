import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.exceptions import PanicException

from spanfit.errors import NotFoundError, UnavailableError
from spanfit.registry.db.lookups import CACHE_SECONDS
from spanfit.serving import leases
from spanfit.serving.leases import Leases

AWAY = UnavailableError("database_unavailable", "away")


class Source:
    """Reads its answer first and then stalls, as a database with a slow link does."""

    def __init__(self):
        self.answer = 1
        self.reads = threading.Semaphore(0)
        self.calls = 0
        self.away = threading.Event()
        self.responsive = threading.Event()
        self.responsive.set()

    def fetch(self, key):
        answer = self.answer
        self.calls += 1
        self.reads.release()
        self.responsive.wait(10)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def change(self, answer):
        self.answer = answer
        time.sleep(CACHE_SECONDS)


@pytest.fixture
def source():
    source = Source()
    yield source
    source.responsive.set()


def test_an_answer_is_reused_during_its_lease(source, monkeypatch):
    monkeypatch.setattr(leases, "CACHE_SECONDS", 60)
    answers = Leases(source.fetch, source.away.is_set)
    assert [answers.get("a") for _ in range(5)] == [1] * 5
    assert source.calls == 1


def test_a_lookup_that_began_before_a_change_serves_nobody_who_asks_after_it(source):
    answers = Leases(source.fetch, source.away.is_set)
    source.responsive.clear()
    with ThreadPoolExecutor() as pool:
        early = pool.submit(answers.get, "a")
        source.reads.acquire()
        source.change(2)
        late = pool.submit(answers.get, "a")
        time.sleep(0.02)
        source.responsive.set()
    assert (early.result(), late.result()) == (1, 2)


def test_the_last_answer_stands_while_the_database_refuses(source):
    answers = Leases(source.fetch, source.away.is_set)
    answers.get("a")
    source.change(AWAY)
    assert answers.get("a") == 1
    with pytest.raises(UnavailableError):
        answers.get("never seen")
    source.change(2)
    assert answers.get("a") == 2


def test_a_slow_lookup_is_waited_for(source):
    answers = Leases(source.fetch, source.away.is_set)
    answers.get("a")
    source.responsive.clear()
    source.change(2)
    threading.Timer(1.2, source.responsive.set).start()
    assert answers.get("a") == 2


def test_requests_do_not_queue_up_behind_a_dead_connection(source):
    answers = Leases(source.fetch, source.away.is_set)
    answers.get("a")
    source.responsive.clear()
    source.away.set()
    source.change(2)
    assert [answers.get("a") for _ in range(100)] == [1] * 100
    assert source.calls == 2


def test_what_was_deleted_does_not_return_when_the_database_goes_away(source):
    answers = Leases(source.fetch, source.away.is_set)
    answers.get("a")
    source.change(NotFoundError("gone", "gone"))
    with pytest.raises(NotFoundError):
        answers.get("a")
    source.change(AWAY)
    with pytest.raises(UnavailableError):
        answers.get("a")


def test_a_panic_reaches_the_caller_and_the_next_lookup_works(source):
    leased = Leases(source.fetch, source.away.is_set)
    source.change(PanicException())
    with pytest.raises(PanicException):
        leased.get("key")
    source.change(2)
    assert leased.get("key") == 2
