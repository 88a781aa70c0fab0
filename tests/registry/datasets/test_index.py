"""Every small append leaves an entry in the cache of indexes, so each must be counted in full."""

import tracemalloc

import polars as pl
import pytest

from spanfit.cache import Cache
from spanfit.limits import MEGABYTE
from spanfit.registry.datasets import index
from spanfit.tables.table import Column, ColumnType


@pytest.mark.parametrize("values", [[1, 2], [1, None]], ids=["full", "with gaps"])
@pytest.mark.parametrize("width", [3, 100])
def test_many_small_chunks_stay_within_the_cache(monkeypatch, width, values):
    monkeypatch.setattr(index, "_indexes", Cache(MEGABYTE // 4))
    columns = tuple(Column(f"column {number}", ColumnType.NUMBER) for number in range(width))
    frame = pl.DataFrame({column.name: values for column in columns})

    def add(token):
        index.of_chunk(token, index.Layout(columns, ("column 0",)), lambda: frame)

    add(0)  # imports what it needs
    tracemalloc.start()
    try:
        for token in range(1, 150):
            add(token)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < MEGABYTE // 2  # Python keeps some freed objects too
