"""Random writes, played on a dataset and on a dictionary for each of its revisions."""

import json
import random
from functools import partial

import pytest

from spanfit.errors import NotFoundError
from spanfit.jobs import erasing
from spanfit.jobs.queue import JobQueue
from spanfit.registry.datasets import edits, store, uploads
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.tables.options import NO_OPTIONS
from spanfit.tables.reading import read_table

COLUMNS = ("shop", "n", "spend", "plan")


class Game:
    def __init__(self, db, seed, id):
        self.db, self.random, self.id = db, random.Random(seed), id
        self.keep_rows = None
        first = [{"shop": "a", "n": 0, "spend": 0.5, "plan": "free"}]
        uploads.replace(db, "d", self.reader(first)(), id)
        self.revisions = {1: self.by_id(first)}

    @property
    def newest(self):
        return dict(self.revisions[max(self.revisions)])

    def by_id(self, rows):
        return {tuple(row[name] for name in self.id): row for row in rows}

    def reader(self, rows):
        return lambda *columns: read_table(json.dumps(rows).encode(), NO_OPTIONS, *columns)

    def some_rows(self):
        pick = self.random.choice
        rows = [
            (pick("ab"), pick(range(-5, 25)), pick([None, 1, 1, 2.5]), pick([None, "pro", "pro"]))
            for _ in range(self.random.randint(1, 12))
        ]
        return self.by_id(dict(zip(COLUMNS, row, strict=True)) for row in rows)

    def record(self, answer, rows):
        """Unchanged rows keep their place, and the others follow."""
        before = self.newest
        kept = {key: row for key, row in before.items() if rows.get(key) == row}
        after = dict(list((kept | rows).items())[-(self.keep_rows or len(rows)) :])
        added = len(rows.keys() - before.keys())
        assert answer["changes"] == {
            "added": added,
            "updated": len(rows) - len(kept) - added,
            "removed": len(before) + added - len(after),
        }
        self.revisions[answer["revision"]] = after

    def upsert(self):
        rows = self.some_rows()
        answer = uploads.append(self.db, "d", self.reader([*rows.values()]))
        self.record(answer, self.without_differing(rows) | rows)

    def without_differing(self, rows):
        return {key: row for key, row in self.newest.items() if rows.get(key, row) == row}

    def patch(self):
        newest = self.newest
        rows = {
            k: newest[k] | {"plan": r["plan"]} for k, r in self.some_rows().items() if k in newest
        }
        if rows:
            sent = [{name: row[name] for name in ("plan", *self.id)} for row in rows.values()]
            answer = uploads.update_rows(self.db, "d", self.reader(sent))
            in_stored_order = {key: rows[key] for key in newest if key in rows}
            self.record(answer, self.without_differing(rows) | in_stored_order)

    def delete(self):
        rows = self.some_rows()
        answer = uploads.delete_rows(self.db, "d", self.reader([*rows.values()]))
        self.record(answer, {key: row for key, row in self.newest.items() if key not in rows})

    def upload(self):
        rows = dict(list(self.newest.items())[1:]) | self.some_rows()
        rows |= self.by_id([{"shop": "c", "n": 99, "spend": 0.5, "plan": "free"}])
        rows = dict(list(rows.items())[-(self.keep_rows or len(rows)) :])
        self.record(answer := uploads.replace(self.db, "d", self.reader([*rows.values()])()), rows)
        stored = self.by_id(self.stored(answer["revision"]))  # in either order
        assert stored == rows
        self.revisions[answer["revision"]] = stored

    def erase(self):
        column, value = self.random.choice(
            [("n", self.random.randrange(25))] * 5 + [("spend", 2.5)]
        )
        answer = erasing.erase(JobQueue(self.db), "d", erasing.Erasure(column, [value]), "test")
        had = len(self.newest)
        for number, rows in self.revisions.items():
            self.revisions[number] = {k: row for k, row in rows.items() if row[column] != value}
        self.revisions[answer["revision"]] = self.newest
        assert answer["changes"]["removed"] == had - len(self.newest)

    def retain(self):
        self.keep_rows = self.random.choice([None, None, 15])
        keep = {"keep_rows": self.keep_rows, "keep_revisions": self.random.choice([None, 3, 20])}
        self.record(uploads.set_retention(self.db, "d", **keep), self.newest)

    def stored(self, number, count=None):
        batches = store.batches(self.db, "d", number, count)
        return [row for batch in batches for row in batch.frame.to_dicts()]

    def check(self, number):
        rows = [*self.revisions[number].values()]
        try:
            described = store.describe(self.db, "d", number)
        except NotFoundError:
            assert number != max(self.revisions)
            del self.revisions[number]
            return
        assert self.stored(number) == rows
        assert self.stored(number, 3) == rows[:3]
        newest = partial(store.newest_rows, self.db, store.revision_of(self.db, "d", number))
        assert newest(4).frame.to_dicts() == rows[-4:]
        assert described["rows"] == len(rows)
        assert {column["name"]: column["missing"] for column in described["columns"]} == {
            name: sum(row[name] is None for row in rows) for name in COLUMNS
        }


@pytest.mark.parametrize(("seed", "id"), [(1, ["n"]), (2, ["shop", "n"])])
@pytest.mark.faults
def test_every_revision_is_what_a_dictionary_would_hold(database_url, seed, id, monkeypatch):
    monkeypatch.setattr(edits, "_HARMLESS_GAPS", 60)  # so that rows are also stored afresh
    migrate(db := Database(database_url))
    game = Game(db, seed, id)
    moves = (
        [game.upsert] * 6 + [game.patch, game.delete] * 2 + [game.upload, game.retain, game.erase]
    )
    for _ in range(100):
        game.random.choice(moves)()
        for number in {max(game.revisions), game.random.choice([*game.revisions])}:
            game.check(number)
    for number in [*game.revisions]:
        game.check(number)
    db.close()
