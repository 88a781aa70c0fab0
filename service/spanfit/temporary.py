"""Temporary files: where they go, and bytes that are kept in one because they are many."""

import io
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from spanfit.errors import OverloadedError
from spanfit.limits import MEGABYTE
from spanfit.memory import budget

IN_MEMORY_BYTES = 4 * MEGABYTE
_DISK_STEP = 8 * MEGABYTE  # taken from the budget at a time


def has_folder() -> bool:
    with suppress(FileNotFoundError):
        return bool(tempfile.gettempdir())
    return False


def use_folder(folder: Path) -> None:
    """For child processes and libraries too. SQLite reads the variable once, as it is imported."""
    with suppress(OSError):  # opening the database there will say what is wrong
        folder.mkdir(parents=True, exist_ok=True)
    os.environ["TMPDIR"] = str(folder)


class Spool:
    """Bytes that are added at the end and read anywhere. Many move to a file that has no name."""

    def __init__(self) -> None:
        self.size = 0
        self._buffer = bytearray()
        self._file: BinaryIO | None = None
        self._allowed = 0

    def add(self, piece: bytes) -> slice:
        """Returns where it is."""
        start, self.size = self.size, self.size + len(piece)
        if self.size <= IN_MEMORY_BYTES:
            self._buffer += piece
        else:
            self._write(piece)
        return slice(start, self.size)

    def __getitem__(self, span: slice) -> bytes:
        if self._file is None:
            return bytes(memoryview(self._buffer)[span])
        start, stop, _ = span.indices(self.size)
        return os.pread(self._file.fileno(), max(stop - start, 0), start)

    def data(self) -> "Data":
        return self[:] if self._file is None else FileBytes(self, self._file, self.size)

    def _write(self, piece: bytes) -> None:
        if self.size > self._allowed:
            budget.add_disk(more := self.size - self._allowed + _DISK_STEP)
            self._allowed += more
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                piece, self._buffer = bytes(self._buffer) + piece, bytearray()
            unwritten = memoryview(piece)
            while unwritten:  # by offset, since Polars reads a file from its present position
                at = self.size - len(unwritten)
                unwritten = unwritten[os.pwrite(self._file.fileno(), unwritten, at) :]
        except OSError as error:
            raise OverloadedError(
                "no_temporary_space",
                f"A temporary file cannot be written: {error.strerror}. Make room in TMPDIR.",
            ) from error


class FileBytes:
    """Stands in for `bytes` that are too many for memory. Slices of it are real bytes.

    Not an mmap, whose pages would count as the process's memory once they have been read.
    """

    def __init__(self, spool: Spool, file: BinaryIO, size: int) -> None:
        self._spool, self._size = spool, size
        self.file = file  # for a library that reads by itself

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        return self._spool[slice(*span.indices(self._size))]

    def __contains__(self, byte: bytes) -> bool:
        return self.find(byte) >= 0

    def startswith(self, prefix: bytes | tuple[bytes, ...]) -> bool:
        return self[: io.DEFAULT_BUFFER_SIZE].startswith(prefix)

    def endswith(self, suffix: bytes | tuple[bytes, ...]) -> bool:
        return self[-io.DEFAULT_BUFFER_SIZE :].endswith(suffix)

    def find(self, wanted: bytes, start: int = 0) -> int:
        for at in range(start, self._size, io.DEFAULT_BUFFER_SIZE):
            if (found := self[at : at + io.DEFAULT_BUFFER_SIZE + len(wanted)].find(wanted)) >= 0:
                return at + found
        return -1

    def rstrip(self) -> "FileBytes":
        size = self._size
        while size and not (tail := self[max(size - MEGABYTE, 0) : size].rstrip()):
            size = max(size - MEGABYTE, 0)
        return FileBytes(self._spool, self.file, size and max(size - MEGABYTE, 0) + len(tail))


Data = bytes | FileBytes


def collect(parts: Iterable[bytes]) -> Data:
    spool = Spool()
    for piece in parts:
        spool.add(piece)
    return spool.data()


def loaded(data: Data, purpose: str, times: int = 1) -> bytes:
    """All of it, for work that takes so many `times` its size in memory."""
    budget.need(times * len(data), purpose)
    return data[:]


def pieces(data: Data, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    stop = len(data) if stop is None else stop
    return (data[at : min(at + MEGABYTE, stop)] for at in range(start, stop, MEGABYTE))


def stream(data: Data) -> BinaryIO:
    """A file to read `data` from, with a position of its own."""
    return io.BytesIO(data) if isinstance(data, bytes) else io.BufferedReader(_Reader(data), 2**16)


class _Reader(io.RawIOBase):
    def __init__(self, data: FileBytes) -> None:
        self._data, self._at = data, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, len(self._data))[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        piece = self._data[self._at : self._at + len(buffer)]
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)
