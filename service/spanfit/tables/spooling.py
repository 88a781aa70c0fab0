"""Frames that are read more than once, and may be too many for memory."""

import io
from collections.abc import Iterator

import polars as pl

from spanfit.limits import MEGABYTE
from spanfit.tables.table import memory_of
from spanfit.temporary import Spool

IN_MEMORY_BYTES = 32 * MEGABYTE
_UNPACKED_BYTES = 512 * MEGABYTE  # packing takes as long as parsing, so it waits until room counts


class SpooledFrames:
    """Those that come after the first `IN_MEMORY_BYTES` send all to a temporary file."""

    def __init__(self) -> None:
        self.size = 0  # as they would be in memory
        self._frames: list[pl.DataFrame] = []
        self._spans: list[slice] = []
        self._spool = Spool()

    @property
    def is_in_memory(self) -> bool:
        return not self._spans

    def add(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        self.size += memory_of(frame)
        while self._frames and self.size > IN_MEMORY_BYTES:
            self._frames.pop(0).write_ipc_stream(
                buffer := io.BytesIO(),
                compression="lz4" if self.size > _UNPACKED_BYTES else "uncompressed",
            )
            self._spans.append(self._spool.add(buffer.getvalue()))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for span in self._spans:
            yield pl.read_ipc_stream(self._spool[span])
        yield from self._frames
