"""Two versions on the same rows: a caller's table, or captured rows that neither learnt."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, InvalidError, NotFoundError
from spanfit.learning.problem import Matrix
from spanfit.memory import budget
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation import criteria
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.hashing import Hashes
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.gate.interface import changed_target
from spanfit.monitoring.live_drift import readable, table_for
from spanfit.monitoring.stored import ROWS_LOOKED_AT, load
from spanfit.registry.datasets import chunks, revisions, tombstones
from spanfit.registry.datasets.index import equal_pairs
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Capture
from spanfit.registry.db.schema import Version
from spanfit.registry.live import captures, reading, values
from spanfit.registry.live.chunks import CapturedRows
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.words import fold
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.table import Table
from spanfit.temporary import Data

FEWEST_ROWS = 20  # for the interval to mean much, and so to name a better version
_CELL_BYTES = 48  # over the copies that are made, for both versions
_ID_BYTES = 80
_DISTINCT = 0.99  # of the rows, for their contents to tell them apart


class _Contestant(NamedTuple):
    stored: Version
    trained: TrainedVersion


def compare(
    db: Database, name: str, refs: Sequence[str], body: Data, options: ReadOptions
) -> Document:
    first, second = pair = [_Contestant(*load(db, name, ref)) for ref in refs]
    numbers = [each.stored.number for each in pair]
    if change := changed_target(second.trained.summary, first.trained.summary):
        detail = f"Version {numbers[1]} cannot be compared with version {numbers[0]}: {change}."
        raise InvalidError("not_comparable", detail)
    warnings: list[str] = []
    if len(body):
        tables = [_read(each.trained, body, options, warnings) for each in pair]
    else:
        tables = _captured(db, name, pair)
    metric, paired = _losses([each.trained for each in pair], tables)
    means = np.array([paired.own.mean(), paired.other.mean()])
    scores, (low, high) = means, paired.interval()
    if metric.endswith("rmse"):  # two roots differ by their squares' difference over their sum
        scores = np.sqrt(means)
        low, high = (bound / (scores.sum() or 1) for bound in (low, high))
    is_clear = len(paired) >= FEWEST_ROWS and (low > 0 or high < 0)
    return {
        "model": name,
        "versions": numbers,
        "metric": metric,
        "rows": len(paired),
        "scores": dict(zip(map(str, numbers), scores.tolist(), strict=True)),
        "difference": float(scores[1] - scores[0]),
        "low": float(low),
        "high": float(high),
        "better": numbers[int(high < 0)] if is_clear else None,
        "warnings": list(dict.fromkeys(warnings)),
    }


def _read(version: TrainedVersion, body: Data, options: ReadOptions, warnings: list[str]) -> Table:
    predictor = version.predictor
    columns, weight = predictor.labelled_columns, predictor.labels.weight
    reader = CellReader(columns, [*predictor.optional, *([weight.name] if weight else [])])
    gathered = values.GatheredCells(columns)
    for batch in reader.slices(body, options):
        cells = (sum(gathered.sizes) + len(batch.cells)) * (len(columns) + predictor.labels.outputs)
        budget.need(cells * _CELL_BYTES, "Comparing on these rows")
        gathered.add(batch.cells)
        warnings += batch.warnings
    return reading.as_table(gathered.frame(), columns)


def _losses(
    versions: Sequence[TrainedVersion], tables: Sequence[Table]
) -> tuple[str, PairedLosses]:
    """As the gate scores a challenger, which here is the second version."""
    data = [SelectedRows(table) for table in tables]
    one, other = (d.labelled(v.predictor.targets) for v, d in zip(versions, data, strict=True))
    if not len(rows := np.intersect1d(one, other)):
        raise InvalidError("no_labels", "No row has a value for the target.")
    judge = versions[1].predictor.labels
    weights = data[1].weights(judge.weight, rows)
    metric = criteria.metric_for(versions[1], versions[0])
    if judge.costs and versions[0].predictor.labels.positive_class == judge.positive_class:
        metric = "cost"

    def of(version: TrainedVersion, table: SelectedRows) -> Matrix:
        predictor, labels = version.predictor, version.predictor.labels
        outputs = predictor.outputs(table.cells(predictor.columns, rows))
        truth = labels.truth(table.cells(labels.columns, rows))
        labels = labels if metric == "cost" else judge  # its own threshold, but the same units
        return criteria.row_losses(metric, judge.costs, labels, outputs, truth, weights)

    return metric, PairedLosses(*map(of, versions, data))


def _captured(db: Database, name: str, pair: Sequence[_Contestant]) -> list[Table]:
    with db.read() as session:
        capture = captures.find(session, name)
        known = [_ids_learnt(session, capture, each.stored) for each in pair]

        def is_unlearnt(rows: CapturedRows) -> pl.Series:
            learnt = [
                rows.outcomes["learnt_at"] <= captures.microseconds(each.stored.created_at)
                if ids is None
                else _are_among(rows.answers["id"], ids)
                for each, ids in zip(pair, known, strict=True)
            ]
            return ~(learnt[0] | learnt[1]).fill_null(False)

        parts = reading.newest(session, capture, ROWS_LOOKED_AT, labelled=True, wanted=is_unlearnt)
    for each in pair:
        parts = readable(parts, capture, each.trained)
    tables = [table_for(each.trained, capture, parts) for each in pair]
    unseen = np.ones(len(tables[0]), bool)
    for each, ids, table in zip(pair, known, tables, strict=True):
        if ids is None and len(table):
            unseen &= ~_were_uploaded(each.trained, table)
    if not unseen.any():
        raise ConflictError(
            "nothing_to_compare",
            "No captured row has an outcome that neither version learnt, and the features of "
            "both. Wait for more outcomes, or send a labelled table.",
        )
    return [Table(table.frame.filter(unseen), table.columns) for table in tables]


def _ids_learnt(session: Session, capture: Capture, version: Version) -> Hashes | None:
    """Sorted hashes of those that had a target in the version's revision.

    None if that is gone, or lacks the id.
    """
    with suppress(NotFoundError):
        revision = revisions.by_name(session, version.dataset, version.revision)
        columns, targets = chunks.columns_of(revision), version.summary["targets"]
        ids = [column for column in columns if fold(column.name) == fold(capture.id_column)]
        if ids and revision.dataset_id == version.watermark.dataset_id:
            wanted = [ids[0], next(column for column in columns if column.name in targets)]
            span = tombstones.span_of(session, revision)
            needed = revision.size + revision.rows * _ID_BYTES
            budget.need(needed, f"Listing the ids that version {version.number} learnt")
            stored = chunks.fetch(session, revision, span.start, span.stop, span.gaps, wanted)
            id, target = (cells.alias("") for cells in stored.decode().frame)
            return np.sort(values.as_ids(id.filter(target.is_not_null())).hash().to_numpy())
    return None


def _are_among(ids: pl.Series, known: Hashes) -> pl.Series:
    """`is_in` would build a set of all the known ones again for each chunk."""
    hashes = ids.hash().to_numpy()
    order, found = hashes.argsort(), np.zeros(len(ids), bool)
    found[order[equal_pairs(hashes[order], known)[0]]] = True
    return pl.Series(found)


def _were_uploaded(version: TrainedVersion, table: Table) -> NDArray[np.bool_]:
    """Rows that reached the dataset without their id. Where rows repeat, there is no telling."""
    contents = VersionOnData.bind(version, table).hashes.contents
    are_distinct = len(np.unique(contents)) >= _DISTINCT * len(contents)
    return version.fingerprint.seen.holds(contents) & are_distinct
