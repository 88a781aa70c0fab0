"""Tables that are long beside the bounds, which these tests lower."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from spanfit.errors import InvalidError
from spanfit.learning import parallel
from spanfit.modeling import pipeline
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.encoders import wide_streaming
from spanfit.modeling.features import row_source
from spanfit.modeling.features.row_source import TableSource
from spanfit.modeling.spec import Retrain
from spanfit.modeling.training.sampling import reading
from spanfit.modeling.training.training_set import prepare
from spanfit.tables.table import Column, ColumnType, Table

ROWS = 40_000


@pytest.fixture(autouse=True)
def low_bounds(monkeypatch):
    monkeypatch.setattr(reading, "HELD_CELLS", 2**17)
    monkeypatch.setattr(reading, "FEWEST_HELD_ROWS", 100)
    monkeypatch.setattr(reading, "FEWEST_SCORED", 20)
    monkeypatch.setattr(row_source, "PART_CELLS", 2**12)


class Counted(TableSource):
    def __init__(self, columns, id=()):
        frame = pl.DataFrame(columns).fill_nan(None)
        kinds = [ColumnType.TEXT if t == pl.String else ColumnType.NUMBER for t in frame.dtypes]
        super().__init__(Table(frame, tuple(map(Column, frame.columns, kinds)), id=id))
        self.reads, self.names = [], set()

    def read(self, start, stop, names):
        self.reads.append(stop - start)
        self.names |= set(names)
        return super().read(start, stop, names)


def orders(rows=ROWS, seed=0):
    """Most of a customer's rows are outside any sample, and only together show their effect."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    customer = rng.integers(1500, size=rows)
    effects = np.random.default_rng(99).normal(size=1500)
    y = a * b + a + effects[customer] + rng.normal(size=rows)
    return {"a": a, "b": b, "customer": np.char.add("c", customer.astype(str)), "y": y}


def plain(rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    return {"a": a, "b": b, "y": a * b + a + rng.normal(0, 0.5, rows)}


def joined(*parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def request(**spec):
    return {"dataset": "d", "target": "y", **spec}


def train(columns, **spec):
    source = columns if isinstance(columns, Counted) else Counted(columns)
    version = pipeline.train(source, request(**spec), None, lambda _: None).candidate.version
    return TrainedVersion.load(replace(version.dump(), version=1))


def retrain(source, champion, later_rows, mode="refresh"):
    champion = replace(champion, later_rows=later_rows)
    return pipeline.retrain(source, champion, Retrain(mode=mode), lambda _: None)


def outputs(version, columns):
    names = version.predictor.schema.names
    rows = Counted(columns)
    return version.predictor.outputs(rows.read(0, len(rows), names).cells(names)).values


def rmse(version, columns):
    return np.sqrt(np.mean((outputs(version, columns)[:, 0] - columns["y"]) ** 2))


def in_memory(monkeypatch):
    monkeypatch.setattr(reading, "HELD_CELLS", 2**24)


def test_a_long_table_is_learnt_as_well_as_in_memory_and_remembered_alike(monkeypatch):
    source = Counted(orders())
    streamed = train(source)
    assert max(source.reads) <= 2000
    in_memory(monkeypatch)
    whole, fresh = train(orders()), orders(5000, seed=1)
    assert rmse(streamed, fresh) < 1.01 * rmse(whole, fresh) < 1.1
    assert streamed.summary.training.rows == streamed.fingerprint.rows == ROWS
    assert streamed.fingerprint.digest == whole.fingerprint.digest
    for name in "seen", "trained", "inputs":
        own, other = (getattr(each.fingerprint, name).hashes for each in (streamed, whole))
        assert np.array_equal(own, other)
    assert streamed.summary.metrics.rmse == pytest.approx(rmse(streamed, fresh), rel=0.06)


def test_rarely_sold_items_keep_their_level_when_streamed_and_refreshed():
    rng, item = np.random.default_rng(0), np.arange(ROWS + 600) % 200
    means = np.where(np.arange(200) < 20, 0.1, rng.lognormal(5, 1.5, 200))
    data = {"item": np.char.add("k", (item * 7919 % 10_007).astype(str))}
    data |= {"x": rng.normal(size=len(item)), "y": rng.poisson(means[item]) * 1.0}
    version = train({name: cells[:ROWS] for name, cells in data.items()})
    refreshed = retrain(Counted(data), version, 600).candidate.version
    assert refreshed.summary.mode == "refresh"
    for each in (version, refreshed):
        assert outputs(each, data)[item < 20].mean() == pytest.approx(0.1, rel=0.5)


def with_a_step(rows):
    columns = plain(rows)
    return columns | {"y": columns["y"] + 9 * (columns["a"] > 0.5)}


@pytest.mark.parametrize("columns", [orders(15_000), with_a_step(ROWS)])
def test_the_weights_do_not_depend_on_the_cores(monkeypatch, columns):
    monkeypatch.setattr(wide_streaming, "ENOUGH_ROWS", 50)  # so that a pass is left unfinished
    try:
        parallel.use_cores(3)
        several = train(columns).predictor.dump()
    finally:
        parallel.use_cores(1)
    assert train(columns).predictor.dump() == several


def test_a_table_that_is_sorted_by_its_class_is_learnt_and_refreshed():
    def sorted_rows(rows, seed):
        rng = np.random.default_rng(seed)
        kind = np.sort(rng.integers(20, size=rows))
        a, b = np.stack([kind % 5, kind // 5]) + rng.normal(0, 0.2, (2, rows))
        return {"a": a, "b": b, "y": np.char.add("k", (kind + 10).astype(str))}

    champion, more = train(sorted_rows(ROWS, 0)), sorted_rows(10, 1)
    assert champion.summary.metrics.accuracy > 0.965
    refreshed = retrain(Counted(joined(sorted_rows(ROWS, 0), more)), champion, 10).candidate.version
    assert all(each.rows for each in refreshed.summary.metrics.per_class)


def test_what_only_a_few_rows_have_is_noticed():
    columns = plain() | {"flag": np.zeros(ROWS), "row": np.arange(ROWS) + 5.0}
    columns["y"] = np.where(columns["y"] > 0, "yes", "no").astype("U8")
    columns["y"][12_345], columns["flag"][23_456] = "odd", 1
    training = prepare(Counted(columns), request(), None, retrain=False)
    assert len(training.data) < ROWS / 4
    assert training.labels.classes == ["no", "odd", "yes"]
    assert training.schema.used == ["a", "b", "flag"]
    assert [(column.name, column.code) for column in training.ignored] == [("row", "row_number")]


def test_a_level_that_seldom_repeats_in_the_sample_is_no_identifier():
    columns = plain() | {
        "pair": np.char.add("p", (np.random.default_rng(0).permutation(ROWS) // 2).astype(str)),
        "code": np.char.add("p", np.arange(ROWS).astype(str)),
    }
    training = prepare(Counted(columns), request(), None, retrain=False)
    assert [column.name for column in training.ignored] == ["code"]


def test_unlabelled_weightless_and_wild_rows_are_left_out():
    columns = plain() | {"w": np.ones(ROWS)}
    columns["y"] += 20
    columns["y"][:30_000:3], columns["y"][31_001], columns["y"][31_002] = np.nan, 1e9, -1
    columns["y"][1:30_000:3], columns["w"][1:30_000:3] = 50, 0
    version, fresh = train(columns, weight="w"), plain(2000, seed=1)
    assert rmse(version, fresh | {"y": fresh["y"] + 20}) < 0.56
    assert version.summary.training.unlabelled_rows == 10_000
    assert version.summary.training.rows == pytest.approx(20_000, abs=2)
    assert "is 1000000000 in row 31,002" in version.summary.warnings[1]
    assert version.predictor.labels.ranges == ([None, None],)


def test_a_bad_weight_anywhere_is_refused():
    columns = plain() | {"w": np.ones(ROWS)}
    columns["w"][[7, 20_001, 33_333]] = -1, np.nan, -2
    with pytest.raises(InvalidError, match="3 rows have none, or a negative one"):
        prepare(Counted(columns), request(weight="w"), None, retrain=False)


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"key": "shop"},
        {"window": 30_000},
        {"order_by": "day"},
        {"order_by": "day", "window": 30_000, "key": "shop"},
        {"order_by": "day", "window": 1000},
    ],
)
def test_each_row_is_on_the_side_that_it_has_in_memory(monkeypatch, spec):
    rng = np.random.default_rng(0)
    columns = plain() | {"day": rng.integers(300, size=ROWS), "shop": rng.integers(900, size=ROWS)}
    columns["y"][::7] = np.nan
    source = Counted(columns)
    long = prepare(source, request(**spec), None, retrain=False)
    assert max(source.reads) <= 2000
    in_memory(monkeypatch)
    whole = prepare(Counted(columns), request(**spec), None, retrain=False)
    assert long.data.total == len(whole.data)
    for own, other in (long.train, whole.train), (long.holdout, whole.holdout):
        assert np.isin(long.data.places[own], whole.data.places[other]).all()
        assert long.data.count(own) == len(other)


def test_rows_that_are_mostly_one_duplicate_are_trained_on():
    columns = plain()
    held = prepare(Counted(columns), request(), None, retrain=False)
    row = held.data.places[held.holdout[0]]
    for cells in columns.values():
        cells[::3] = cells[row]
    training = prepare(Counted(columns), request(), None, retrain=False)
    assert training.data.count(training.holdout) < 0.08 * ROWS
    assert (training.data.places[training.holdout] % 3 > 0).all()


def test_an_algorithm_that_holds_every_row_holds_only_its_window():
    source = Counted(plain() | {"day": np.arange(ROWS)[::-1]})
    version = train(source, algorithm="quickprop", order_by="day", window=300)
    assert (version.summary.training.rows, version.fingerprint.timeline.latest) == (300, ROWS - 1)
    assert max(source.reads) <= 2000


def test_only_the_columns_that_are_needed_are_read():
    source = Counted(orders(3000))
    train(source, features=["a"])
    assert source.names == {"a", "y"}


@pytest.mark.parametrize("spec", [{}, {"window": 30_000}, {"order_by": "day", "ignore": ["day"]}])
def test_a_refresh_reads_little_and_learns_every_new_row(spec):
    def dated(columns):
        return columns | ({"day": np.arange(len(columns["y"])) // 9} if "order_by" in spec else {})

    new = orders(200, seed=1) | {"customer": np.full(200, "newcomer")}
    new["y"] = new["a"] * new["b"] + new["a"] + 2
    champion, source = train(dated(orders()), **spec), Counted(dated(joined(orders(), new)))
    candidate, verdict = retrain(source, champion, 200)
    version = candidate.version
    assert sum(source.reads) < ROWS / 3
    assert (version.summary.mode, verdict.promoted, verdict.new_rows) == ("refresh", True, 200)
    assert version.summary.training.rows == spec.get("window", ROWS + 200)
    assert rmse(version, new) < 0.5 < 1.5 < rmse(champion, new)
    assert rmse(version, orders(3000, seed=2)) < 1.01 * rmse(champion, orders(3000, seed=2))
    assert version.fingerprint.profile is champion.fingerprint.profile
    assert 0.97 < version.fingerprint.score.mean / champion.fingerprint.score.mean < 1.3


def test_a_long_table_that_was_replaced_is_trained_in_full_and_compared_fairly():
    champion = train(plain())
    candidate, verdict = retrain(Counted(joined(plain(3000, seed=1), plain())), champion, None)
    assert "too long to compare row by row" in candidate.version.summary.mode_reason
    assert verdict.rows == candidate.version.summary.metrics.rows
    assert verdict.new_rows == pytest.approx(3000, rel=0.2)


def test_a_version_that_remembers_as_little_as_the_first_release_did_is_refreshed():
    own = train(plain())
    known = replace(own.fingerprint, holdout_weights=b"", inputs=None)
    champion = replace(own, fingerprint=known)
    candidate, verdict = retrain(Counted(joined(plain(), plain(100, seed=1))), champion, 100)
    assert (candidate.version.summary.mode, verdict.promoted) == ("refresh", True)
    assert candidate.version.fingerprint.inputs is None
    assert rmse(candidate.version, plain(2000, seed=2)) < 0.55
