"""The figures in a Parquet footer that Polars does not tell.

Each function raises IndexError, RecursionError or ValueError for a damaged footer.
"""

from collections.abc import Iterator

# The way to a value: a field's number in a struct, and a position in a list, or EACH.
Path = tuple[int, ...]
EACH = -1
_ROW_GROUPS, _COLUMNS, _ROWS, _METADATA, _UNPACKED, _STATISTICS, _NULLS = 4, 1, 3, 3, 6, 12, 3


def unpacked_size(data: bytes) -> int:
    return sum(_integers(data, _ROW_GROUPS, EACH, _COLUMNS, EACH, _METADATA, _UNPACKED))


def null_count(data: bytes, leaf: int) -> int | None:
    """Of the column at that position, with nested ones flattened. None if it was not recorded."""
    path = (_ROW_GROUPS, EACH, _COLUMNS, leaf, _METADATA, _STATISTICS, _NULLS)
    counts = list(_integers(data, *path))
    groups = list(_integers(data, _ROW_GROUPS, EACH, _ROWS))
    return sum(counts) if len(counts) == len(groups) else None


def _integers(data: bytes, *path: int) -> Iterator[int]:
    if not data.endswith(b"PAR1"):
        raise ValueError("it is cut short, or encrypted")
    footer = _Thrift(data[-8 - int.from_bytes(data[-8:-4], "little") : -8])
    return footer.integers(_Thrift.STRUCT, path)


def _below(path: Path | None, step: int) -> Path | None:
    return path[1:] if path and path[0] in (step, EACH) else None


class _Thrift:
    """Walks a value in Thrift's compact protocol."""

    TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def integers(self, kind: int, path: Path | None) -> Iterator[int]:
        """Steps over one value, and yields the integers in it at that path."""
        if kind == self.STRUCT:
            field = 0
            while head := self._byte():
                field = field + (head >> 4) if head >> 4 else self._varint() >> 1
                yield from self.integers(head & 15, _below(path, field))
        elif kind in (self.LIST, self.SET):
            head = self._byte()
            count = head >> 4 if head >> 4 < 15 else self._varint()
            item = max(head & 15, self.BYTE)  # in a list, a boolean takes a byte
            for position in range(min(count, len(self._data))):
                yield from self.integers(item, _below(path, position))
        elif kind in (self.I16, self.I32, self.I64):
            value = self._varint() >> 1
            if path == ():
                yield value
        elif kind == self.BINARY:
            length = self._varint()
            self._at += length
        elif kind == self.BYTE:
            self._byte()
        elif kind not in (self.TRUE, self.FALSE):
            self._at += 7
            self._byte()

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            value |= (byte & 127) << shift
            if byte < 128:
                break
        return value
