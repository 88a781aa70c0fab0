"""The most recently used things that fit in a number of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

from spanfit.memory import budget

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


class Cache(Generic[Key, Item]):
    """The newest item stays, however large it is. A node with little memory keeps less."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._size = 0
        self._items: OrderedDict[Key, tuple[Item, int]] = OrderedDict()
        self._loading: dict[Key, Future[Item]] = {}
        self._lock = threading.Lock()

    def get(self, key: Key, load: Callable[[Key], tuple[Item, int]]) -> Item:
        """`load` gives the item and its size. Callers that miss the same key share one load."""
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
                return self._items[key][0]
            is_first = key not in self._loading
            loading = self._loading.setdefault(key, Future())
        if is_first:
            try:
                loading.set_result(self._admit(key, *load(key)))
            except BaseException as error:  # a panic too, or the others would wait for ever
                loading.set_exception(error)
            finally:
                del self._loading[key]
        return loading.result()

    def _admit(self, key: Key, item: Item, size: int) -> Item:
        with self._lock:
            while self._items and self._size + size > budget.cache_bytes(self._capacity):
                self._size -= self._items.popitem(last=False)[1][1]
            self._items[key] = (item, size)
            self._size += size
        return item
