"""Storing a value as its difference from an earlier blob, as `zstd --patch-from` does.

Bytes that the two have in common cost nothing, wherever they lie. A patch's base is always whole,
so a read takes two blobs at most, and any patch can be deleted without touching another.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db import blobs
from spanfit.registry.db.schema import Blob, Patch

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SMALLEST_WINDOW_BITS, _LARGEST_WINDOW_BITS = 10, 31
_RELEASED_AT_ONCE = 1000
_SIZE = sa.func.length(Blob.data, type_=sa.Integer)


class Packed(NamedTuple):
    """A value as it is stored: whole, or as a patch on the blob `base_id`."""

    data: bytes
    base_id: int | None = None


def pack(session: Session, value: bytes, similar_id: int) -> Packed:
    """A patch on the blob `similar_id`, or on that one's base, unless the whole is cheaper."""
    base_id = _base_of(session, similar_id) or similar_id
    if (base := blobs.read(session, base_id)) is None:
        return Packed(value)
    window = (len(base) + len(value)).bit_length()
    option = zstd.CompressionParameter
    options: dict[int, int] = {
        option.compression_level: 1,  # the fastest, and it misses less of a long base than 3 does
        option.window_log: min(max(window, _SMALLEST_WINDOW_BITS), _LARGEST_WINDOW_BITS),
        option.enable_long_distance_matching: True,
        option.checksum_flag: True,
    }
    patch = zstd.compress(value, options=options, zstd_dict=_prefix(base))
    # Patches grow as values drift from their base. A new base is due once that has cost as much.
    count, first_size = _earlier_patches(session, base_id)
    cost = max(len(patch), (len(patch) - first_size) * count // 2)
    return Packed(patch, base_id) if cost < len(value) else Packed(value)


def add(session: Session, packed: Packed) -> int:
    blob_id = blobs.add(session, packed.data)
    if packed.base_id:
        session.execute(sa.insert(Patch), {"blob_id": blob_id, "base_id": packed.base_id})
    return blob_id


def read(session: Session, blob_id: int) -> bytes | None:
    """The whole value. None if the blob or its base is lost or damaged."""
    data, base_id = blobs.read(session, blob_id), _base_of(session, blob_id)
    if data is None or base_id is None:
        return data
    if (base := blobs.read(session, base_id)) is None:
        return None
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW_BITS}
    try:
        return zstd.decompress(data, _prefix(base), options)
    except zstd.ZstdError:
        return None


def release(session: Session, ids: Sequence[int]) -> tuple[list[int], int]:
    """Deletes the patches among these blobs, so that none left by a crash can hold on to its base.

    Returns the whole blobs that nothing needs now, and the size of both kinds together.
    """
    unused, freed = dict[int, int](), 0
    sizes = sa.select(Blob.id, _SIZE)
    for start in range(0, len(ids), _RELEASED_AT_ONCE):
        some = ids[start : start + _RELEASED_AT_ONCE]
        ours = sa.select(Patch.blob_id, Patch.base_id).where(Patch.blob_id.in_(some))
        bases = dict(session.execute(ours).all())
        deleting = sa.delete(Blob).where(Blob.id.in_(bases)).returning(_SIZE)
        freed += sum(session.connection().scalars(deleting))
        wholes = {bases.get(blob_id, blob_id) for blob_id in some}
        unused.update(session.execute(sizes.where(Blob.id.in_(wholes), blobs.UNUSED)).all())
    return list(unused), freed + sum(unused.values())


def stored_size(session: Session, *ids: int) -> int:
    return sum(session.scalars(sa.select(_SIZE).where(Blob.id.in_(ids))))


def _base_of(session: Session, blob_id: int) -> int | None:
    return session.scalar(sa.select(Patch.base_id).filter_by(blob_id=blob_id))


def _earlier_patches(session: Session, base_id: int) -> tuple[int, int]:
    """How many the base has, and the size of the oldest."""
    query = sa.select(sa.func.count(), sa.func.min(Patch.blob_id)).where(Patch.base_id == base_id)
    count, oldest = session.execute(query).one()
    return count, stored_size(session, oldest)


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix
