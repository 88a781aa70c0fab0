from random import Random

import pytest
import sqlalchemy as sa

from spanfit.registry.db import blobs, patches
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Blob


@pytest.fixture
def session(sqlite_url):
    migrate(db := Database(sqlite_url))
    with db.write() as session:
        yield session
    db.engine.dispose()


def store(session, value, similar):
    packed = patches.pack(value, patches.read(session, similar).next_base)
    blob = patches.add(session, packed)
    assert patches.read(session, blob).value == value
    return blob, packed


@pytest.mark.parametrize("size", [20_000, 20_000_000])
def test_bytes_in_common_cost_nothing_though_they_have_moved(session, size):
    old = Random(0).randbytes(size)
    new = b"longer" + old[size // 2 :] + b"new layer" + old[: size // 2]
    _, packed = store(session, new, blobs.add(session, old))
    assert len(packed.data) < 100 + size / 40_000


def test_a_drifting_value_costs_a_few_times_its_change_and_frees_all_that_it_took(session):
    random = Random(0)
    value = random.randbytes(50_000)
    ids, stored = [blobs.add(session, value)], 0
    for _ in range(100):
        value = value[200:] + random.randbytes(200)
        blob, packed = store(session, value, ids[-1])
        ids.append(blob)
        stored += len(packed.data)
    assert stored < 100 * 200 * 4.5
    assert patches.release(session, ids) == (ids[:1], 50_000 + stored)


def test_a_patch_keeps_only_the_blobs_that_it_builds_on(session):
    old = Random(0).randbytes(5000)
    ids = [blobs.add(session, old)]
    for step in range(1, 8):
        ids.append(store(session, old + bytes(step), ids[-1])[0])
    assert patches.release(session, ids[:-1])[0] == []
    assert session.scalars(sa.select(Blob.id)).all() == [ids[step] for step in (0, 4, 6, 7)]
    assert patches.read(session, ids[7]).value == old + bytes(7)
    assert patches.release(session, ids[-1:])[0] == ids[:1]


def test_damage_to_a_base_is_noticed_though_it_has_no_checksum(session):
    old = Random(0).randbytes(5000)
    patch, _ = store(session, old + b"a", base := blobs.add(session, old))
    session.execute(sa.update(Blob).filter_by(id=base).values(data=b"x" + old[1:], crc32=None))
    assert patches.read(session, patch) is None
