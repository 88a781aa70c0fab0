"""Storing a value as its difference from an earlier blob, as `zstd --patch-from` does.

Bytes that the two have in common cost nothing, wherever they lie. A line of values begins with a
whole one, at step 0. Each later step is a patch on the step that has its lowest bit cleared, as in
Subversion's skip-deltas. So most patches span a step or two, and a read applies at most log2(step).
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
_SHORTEST_LONG_MATCH = 256  # bytes; shorter ones are mostly chance repeats, far away
_LARGEST_PATCH_SHARE = 0.75
_RELEASED_AT_ONCE = 1000
_SIZE = sa.func.length(Blob.data, type_=sa.Integer)
_BASE_ID = sa.select(Patch.base_id).where(Patch.blob_id == Blob.id).scalar_subquery()
_PATCH = sa.select(Patch.base_id, Patch.step).where(Patch.blob_id == sa.bindparam("blob_id"))


class Packed(NamedTuple):
    """A value as it is stored: whole, or as a patch on the blob `base_id`."""

    data: bytes
    base_id: int | None = None
    step: int = 0


class Base(NamedTuple):
    """What the value at `step` will be a patch on."""

    value: bytes
    blob_id: int
    step: int


class Unpacked(NamedTuple):
    value: bytes
    next_base: Base  # which was passed on the way, so the next step need not read it again


class _Link(NamedTuple):
    blob_id: int
    step: int


def pack(value: bytes, base: Base) -> Packed:
    """A patch; or the start of a new line, if that is about as small."""
    window = (len(base.value) + len(value)).bit_length()
    option = zstd.CompressionParameter
    options: dict[int, int] = {
        option.compression_level: 1,  # the fastest, and it misses less of a long base than 3 does
        option.window_log: min(max(window, _SMALLEST_WINDOW_BITS), _LARGEST_WINDOW_BITS),
        option.enable_long_distance_matching: True,
        option.ldm_min_match: _SHORTEST_LONG_MATCH,
        option.checksum_flag: True,
    }
    # Each unchanged block leaves nearly the same few bytes, which are a third of a small patch.
    patch = zstd.compress(zstd.compress(value, options=options, zstd_dict=_prefix(base.value)))
    is_worthwhile = len(patch) < _LARGEST_PATCH_SHARE * len(value)
    return Packed(patch, base.blob_id, base.step) if is_worthwhile else Packed(value)


def add(session: Session, packed: Packed) -> int:
    blob_id = blobs.add(session, packed.data)
    if packed.base_id:
        link = {"blob_id": blob_id, "base_id": packed.base_id, "step": packed.step}
        session.execute(sa.insert(Patch), link)
    return blob_id


def read(session: Session, blob_id: int) -> Unpacked | None:
    """The whole value. None if the blob or one that it builds on is lost or damaged."""
    chain = _chain(session, blob_id)
    step, value = chain[-1].step + 1, b""
    for link in chain:
        stored = blobs.read(session, link.blob_id)
        if (whole := _patched(value, stored) if stored and link.step else stored) is None:
            return None
        value = whole
        if link.step <= step & (step - 1):
            base = Base(value, link.blob_id, step)
    return Unpacked(value, base)


def release(session: Session, ids: Sequence[int]) -> tuple[list[int], int]:
    """Deletes the patches that only these blobs needed, so that no crash leaves one to hold a base.

    Returns the whole blobs that nothing needs now, and the size of both kinds together.
    """
    wholes, freed, pending = dict[int, int](), 0, list(ids)
    unused = sa.select(Blob.id, _SIZE, _BASE_ID).where(blobs.UNUSED)
    while pending:
        some, pending = pending[-_RELEASED_AT_ONCE:], pending[:-_RELEASED_AT_ONCE]
        found = session.execute(unused.where(Blob.id.in_(some))).all()
        wholes |= {blob: size for blob, size, base in found if not base}
        if gone := [(blob, size, base) for blob, size, base in found if base]:
            patches, sizes, bases = zip(*gone, strict=True)
            session.connection().execute(sa.delete(Blob).where(Blob.id.in_(patches)))
            freed += sum(sizes)
            pending += set(bases)
    return list(wholes), freed + sum(wholes.values())


def stored_size(session: Session, *ids: int) -> int:
    return sum(session.scalars(sa.select(_SIZE).where(Blob.id.in_(ids))))


def _chain(session: Session, blob_id: int) -> list[_Link]:
    """From the start of the blob's line to the blob."""
    chain = []
    while patch := session.connection().execute(_PATCH, {"blob_id": blob_id}).first():
        chain.append(_Link(blob_id, patch.step))
        blob_id = patch.base_id
    return [_Link(blob_id, 0), *reversed(chain)]


def _patched(base: bytes, patch: bytes) -> bytes | None:
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW_BITS}
    try:
        return zstd.decompress(zstd.decompress(patch), _prefix(base), options)
    except zstd.ZstdError:
        return None


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix
