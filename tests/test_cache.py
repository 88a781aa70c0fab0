import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from spanfit.cache import Cache


def loading(load, capacity):
    return partial(Cache(capacity).get, load=load)


def recording_cache(capacity):
    """Each key is its own size."""
    loads = []
    return loading(lambda key: (loads.append(key) or f"item {key}", key), capacity), loads


def test_the_least_recently_used_item_makes_room():
    get, loads = recording_cache(100)
    for key in (40, 30, 40, 50, 40, 30):
        assert get(key) == f"item {key}"
    assert loads == [40, 30, 50, 30]


def test_an_item_larger_than_the_cache_is_kept_alone():
    get, loads = recording_cache(100)
    for key in (10, 500, 500, 10, 500):
        get(key)
    assert loads == [10, 500, 10, 500]


def test_a_slow_load_is_shared_and_holds_up_no_other_key():
    loads, may_finish = [], threading.Event()

    def load(key):
        loads.append(key)
        assert key == 2 or may_finish.wait(10)
        return key, 1

    get = loading(load, 100)
    with ThreadPoolExecutor(8) as pool:
        waiting = [pool.submit(get, 1) for _ in range(8)]
        time.sleep(0.02)
        assert get(2) == 2
        may_finish.set()
    assert [each.result() for each in waiting] == [1] * 8
    assert sorted(loads) == [1, 2]


def test_a_failed_load_is_tried_again():
    divisors = iter([0, 1])
    get = loading(lambda key: (key / next(divisors), 1), 100)
    with pytest.raises(ZeroDivisionError):
        get(7)
    assert get(7) == 7
