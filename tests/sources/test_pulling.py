import pytest

from spanfit.errors import NotFoundError
from spanfit.registry.datasets import store
from spanfit.registry.jobs import records
from spanfit.sources import pulling


@pytest.mark.parametrize(("id", "changes"), [(["id"], (1, 1, 1)), (None, (2, 0, 2))])
def test_the_dataset_follows_the_query(shop, puller, id, changes):
    shop.fill()
    puller.set("select * from t where '%:x?' <> '' -- all\n;", id=id)
    assert puller.pull() == (3, 0, 0)
    assert (puller.pull(), puller.revision().number) == ((0, 0, 0), 1)
    shop.execute("""
        UPDATE t SET plan = 'gold' WHERE id = 1; DELETE FROM t WHERE id = 2;
        INSERT INTO t VALUES (4, NULL, 40)
    """)
    assert puller.pull() == changes
    assert puller.rows() == [(1, "gold", 10), (3, "basic", 30), (4, None, 40)]


@pytest.mark.parametrize("cursor", [None, "changed"])
def test_a_bad_pull_leaves_the_dataset_as_it_was(shop, puller, cursor):
    shop.fill()
    puller.set(id=["id"], cursor=cursor)
    puller.pull()
    for columns, rest, code in [
        ("*", "WHERE id < 0", "source_empty"),
        ("id, changed", "", "source_reshaped"),
        ("*, 1 AS extra", "", "source_reshaped"),
        ("plan AS id, plan, changed", "", "source_reshaped"),
        ("*", "UNION ALL SELECT * FROM kept", "repeated_id"),
    ]:
        shop.execute(f"""
            ALTER TABLE t RENAME TO kept; CREATE TABLE t AS SELECT {columns} FROM kept {rest}
        """)
        assert puller.failure().code == code
        shop.execute("DROP TABLE t; ALTER TABLE kept RENAME TO t")
    shop.execute("DROP TABLE t")
    assert puller.failure().code == "source_failed"
    assert (puller.revision().number, len(puller.rows())) == (1, 3)


def test_a_new_shape_is_taken_when_asked_for(shop, puller):
    shop.fill()
    puller.set("select id from t", id=["id"])
    puller.pull()
    puller.set("select id, plan from t", id=["id"])
    puller.pull()
    puller.set("select id, changed from t", id=["id"])
    assert "['plan']" in puller.failure().detail
    puller.pull(reshape=True)
    assert puller.rows() == [(1, 10), (2, 20), (3, 30)]


def test_an_older_pull_cannot_undo_a_newer_one(shop, puller, monkeypatch):
    shop.fill(1)
    puller.set(id=["id"])
    read = pulling.read_batches

    def overtaken(*arguments):
        monkeypatch.undo()
        yield from read(*arguments)
        shop.execute("UPDATE t SET plan = 'gold'")
        puller.pull()

    monkeypatch.setattr(pulling, "read_batches", overtaken)
    assert puller.pull() == (0, 0, 0)
    assert puller.rows() == [(1, "gold", 10)]


def test_a_dataset_that_is_deleted_during_a_pull_stays_deleted(shop, puller, monkeypatch):
    shop.fill()
    puller.set()
    read, attempt = pulling.read_batches, puller.begin()
    monkeypatch.setattr(
        pulling, "read_batches", lambda *given: store.delete(puller.db, "d") or read(*given)
    )
    puller.pull(attempt)
    assert records.describe(puller.db, attempt.job)["state"] == "cancelled"
    with pytest.raises(NotFoundError, match="no dataset named"):
        puller.revision()
