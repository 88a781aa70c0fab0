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
    packed = patches.pack(session, value, similar)
    blob = patches.add(session, packed)
    assert patches.read(session, blob) == value
    return blob, packed


@pytest.mark.parametrize("size", [20_000, 20_000_000])
def test_bytes_in_common_cost_nothing_though_they_have_moved(session, size):
    old = Random(0).randbytes(size)
    new = b"longer" + old[size // 2 :] + b"new layer" + old[: size // 2]
    _, packed = store(session, new, blobs.add(session, old))
    assert len(packed.data) < 100 + size / 8000


def test_a_value_that_drifts_gets_a_new_base_and_one_that_does_not_never_does(session):
    random = Random(0)
    start = random.randbytes(50_000)
    for drifts, wholes in ((False, range(1)), (True, range(3, 6))):
        value, blob, bases = start, blobs.add(session, start), []
        for _ in range(100):
            value = (value[200:] if drifts else start) + random.randbytes(200)
            blob, packed = store(session, value, blob)
            bases.append(packed.base_id)
        assert bases.count(None) in wholes


def test_a_base_stays_until_its_last_patch_goes(session):
    old = Random(0).randbytes(5000)
    base = blobs.add(session, old)
    (first, packed), (second, _) = (store(session, old + end, base) for end in (b"a", b"b"))
    assert patches.release(session, [base, first]) == ([], len(packed.data))
    blobs.remove(session, [base])
    assert patches.read(session, second) == old + b"b"
    assert patches.release(session, [second]) == ([base], len(old) + len(packed.data))


def test_damage_to_a_base_is_noticed_though_it_has_no_checksum(session):
    old = Random(0).randbytes(5000)
    patch, _ = store(session, old + b"a", base := blobs.add(session, old))
    session.execute(sa.update(Blob).filter_by(id=base).values(data=b"x" + old[1:], crc32=None))
    assert patches.read(session, patch) is None
