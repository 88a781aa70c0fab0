import random
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from spanfit.registry.jobs import sources
from spanfit.sources import postgres, sqlite

only_postgres = pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)


def test_only_what_changed_is_fetched(shop, puller):
    shop.fill()
    puller.set(id=["id"], cursor="changed")
    puller.pull()
    shop.execute("""
        UPDATE t SET plan = 'unannounced' WHERE id = 1;
        UPDATE t SET plan = 'gold', changed = 40 WHERE id = 2
    """)
    assert puller.pull() == (0, 1, 0)
    assert puller.rows() == [(1, "basic", 10), (2, "gold", 40), (3, "basic", 30)]
    assert (puller.pull(), puller.revision().number) == ((0, 0, 0), 2)


def test_a_shared_value_or_none_hides_no_row(shop, puller):
    shop.fill()
    puller.set(id=["id"], cursor="changed")
    puller.pull()
    shop.execute("""
        UPDATE t SET plan = 'gold' WHERE id = 3; INSERT INTO t VALUES (4, 'a', 30), (5, 'b', NULL)
    """)
    assert puller.pull() == (2, 1, 0)


@only_postgres
def test_a_transaction_that_commits_late_is_not_missed(shop, puller):
    shop.execute("CREATE TABLE t (id int, at timestamptz DEFAULT now()); INSERT INTO t VALUES (1)")
    puller.set(id=["id"], cursor="at")
    with psycopg.connect(shop.url) as slow:
        slow.execute("INSERT INTO t VALUES (2)")
        for id in (3, 4):
            shop.execute(f"INSERT INTO t VALUES ({id})")
            puller.pull()
    assert puller.pull() == (1, 0, 0)
    assert [id for id, _ in puller.rows()] == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["bigint", "numeric", "timestamp"])
@pytest.mark.faults
def test_days_of_late_commits_are_all_pulled(shop, puller, monkeypatch, kind):
    """Every four hours, some rows commit with a cursor that is up to twenty hours old."""
    monkeypatch.setattr(postgres, "_BATCH_BYTES", 100)
    monkeypatch.setattr(sqlite, "_BATCH_BYTES", 1000)
    monkeypatch.setattr(sqlite, "_FIRST_ROWS", 3)
    start, rng, expected = datetime(2024, 1, 1, tzinfo=UTC), random.Random(0), {}
    shop.execute(f"CREATE TABLE t (id int, hour int, changed {kind})")
    puller.set(id=["id"], cursor="changed")
    for now in range(20, 120, 4):
        monkeypatch.setattr(puller.db, "now", lambda _, now=now: start + timedelta(hours=now))
        script = ""
        for id in rng.sample(range(40), 3):
            hour = expected[id] = max(now - rng.randint(0, 20), expected.get(id, 0) + 1)
            value = {"bigint": hour, "numeric": f"{hour}.1"}.get(kind)
            value = value or f"'{start + timedelta(hours=hour):%F %T}'"
            script += (
                f"DELETE FROM t WHERE id = {id}; INSERT INTO t VALUES ({id}, {hour}, {value});"
            )
        shop.execute(script)
        puller.pull()
        assert {id: hour for id, hour, _ in puller.rows()} == expected
    with puller.db.read() as session:
        source = sources.find(session, puller.revision().dataset)
        assert source.position["floor"]
        assert len(source.seen) < 8 * (len(expected) - 3)  # old rows are no longer listed


@pytest.mark.parametrize(
    ("kind", "day", "future", "is_mended"),
    [
        ("timestamp", "'2024-01-0{}'", "'9999-12-31'", False),
        ("bigint", "170000000{}", "1700000000000", True),
    ],
)
def test_a_cursor_from_the_future_hides_no_later_row(
    shop, puller, monkeypatch, kind, day, future, is_mended
):
    shop.execute(f"CREATE TABLE t (id int, changed {kind}); INSERT INTO t VALUES (0, {future})")
    puller.set(id=["id"], cursor="changed")
    for n in range(1, 5):
        monkeypatch.setattr(puller.db, "now", lambda _, n=n: datetime(2024, 1, n, 1, tzinfo=UTC))
        shop.execute(f"INSERT INTO t VALUES ({n}, {day.format(n)})")
        if is_mended and n == 2:
            shop.execute(f"UPDATE t SET changed = {day.format(n)} WHERE id = 0")
        puller.pull()
    assert [id for id, _ in puller.rows()] == [0, 1, 2, 3, 4]


def test_a_cursor_must_be_a_column_that_sorts(shop, puller):
    shop.fill()
    puller.set(id=["id"], cursor="change")
    assert "Did you mean 'changed'" in puller.failure().detail
    if not shop.is_postgres:
        shop.execute("UPDATE t SET changed = 'today' WHERE id = 1")
    puller.set(id=["id"], cursor="plan" if shop.is_postgres else "changed")
    assert puller.failure().code == "bad_cursor"
