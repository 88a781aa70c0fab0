"""The rows that a job holds in memory: all that its spec selects, or of a long table a sample."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Task
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.row_source import RowSource
from spanfit.modeling.features.selected_rows import Excerpt, SelectedRows, subsample
from spanfit.modeling.spec import DEFAULT_HOLDOUT, Spec
from spanfit.modeling.training import holdout
from spanfit.modeling.training.feature_selection import telling_columns
from spanfit.modeling.training.sampling.reservoir import RareValues
from spanfit.modeling.training.sampling.sides import PARTS_AHEAD, Side, Window, usable, window_of
from spanfit.modeling.training.sampling.survey import Survey, Surveyor
from spanfit.tables.table import ColumnType, Table, memory_of

# A cell is 8 bytes, as a number is. Text counts by the memory that learning from it takes.
HELD_CELLS = 2**24
ROW_CELLS = 8  # a row's hashes, targets and orders
FEWEST_HELD_ROWS = 8192  # however wide the table
# As shares of the rows that can be held:
SAMPLE = {Side.TRAIN: 1 / 2, Side.HOLDOUT: 1 / 6}
REFRESH_SAMPLE = {Side.TRAIN: 1 / 80, Side.HOLDOUT: 1 / 80}
REFRESHED_WHOLE = 1 / 4
MOST_REFRESHED = 3 / 4  # new rows
GLANCE = 1 / 32

FEW_ROWS = 2_000  # of a kind that is not learnt from, or of the new rows that the gate tries
GLANCED_PARTS = 6
REFRESHED_PARTS = 4  # reading each is a tenth of what a small refresh costs
FEWEST_SCORED = 100
ROWS_OF_RAREST = 30  # class, that a refresh would like to score
RARE_GROWTH = 4  # times the usual holdout, at most, to find those
UNLIKE = 0.15  # the targets' distance from the champion's, in shares of classes or in spreads
WORKING_BYTES = 48  # for each cell that is held: its copies, its encoding, and the blocks that pass
TABLE_COPIES = 3  # of all that is read, though a window may then keep little of it
TEXT_BYTES = 32  # for each byte of distinct text, once it is in pieces
SIDE_BYTES = 4  # for each row of the table
ORDER_BYTES = {False: 20, True: 64}  # for each row of a table that is sorted; with a `key`
_TRAINING = "Training on these rows"


class Selection(NamedTuple):
    data: SelectedRows
    survey: Survey | None = None  # if they are a sample
    no_refresh: str | None = None


def select(
    source: RowSource, spec: Spec, champion: TrainedVersion | None, *, may_refresh: bool
) -> Selection:
    names, stored = needed_columns(source, spec, champion), len(source)
    rows, most = min(stored, spec.window or stored), most_rows(source, names)
    need, obstacle = partial(_need_memory, source, spec, names, most), None
    if may_refresh and champion and spec.learner.update and rows > REFRESHED_WHOLE * most:
        obstacle = _obstacle(source, spec, champion, most)
        if obstacle is None:
            need((champion.later_rows or 0) + int(REFRESHED_WHOLE * most))
            survey = _survey_for_refresh(source, spec, names, champion, most)
            return Selection(survey.sample, survey)
    need(min(rows, most) if spec.learner.streams else rows)
    if rows > most and spec.learner.streams:
        survey = _survey(source, spec, names, champion, most)
        return Selection(survey.sample, survey, obstacle)
    if spec.order_by is None or stored <= max(most, rows):
        start = 0 if spec.order_by else stored - rows
        table = _counted(source.read(start, stored, names))
        excerpt = Excerpt(np.arange(start, stored), stored)
        return Selection(SelectedRows(table, spec.order_by, spec.window, excerpt))
    alike = champion if champion and _has_same_rows(spec, champion) else None
    window = window_of(source, spec, 0, alike)
    excerpt = Excerpt(np.flatnonzero(window.sides), stored)
    table = _counted(_gathered(source, names, excerpt.places))
    return Selection(SelectedRows(table, spec.order_by, excerpt=excerpt))


def most_rows(source: RowSource, names: set[str]) -> int:
    """That can be held of these columns, by the look of the latest rows.

    Those of the last part are passed over: it may be many small appends, each a cost to read.
    """
    cells = len(names) + ROW_CELLS
    if len(source.edges) <= 2:  # the store had no need to divide them
        return max(HELD_CELLS // cells, 4 * len(source))
    if texts := [c.name for c in source.named(names) if c.type is ColumnType.TEXT]:
        start, stop = source.edges[-3:-1]
        start = max(min(start, stop - FEW_ROWS), 0)
        for column in source.read(start, stop, texts).frame.tail(FEW_ROWS).get_columns():
            cells += 1 + _text_cells(column) // len(column)
    return max(HELD_CELLS // cells, FEWEST_HELD_ROWS)


def _text_cells(column: pl.Series) -> int:
    distinct = column.alias("").unique()
    return int(distinct.str.len_bytes().sum()) + ROW_CELLS * len(distinct)


def own_rows_of(champion: TrainedVersion, source: RowSource) -> Table | None:
    """Of the revision that it was trained on, unless they are too many to hold."""
    names = needed_columns(source, champion.spec, champion)
    rows = min(len(source), champion.spec.rows_needed or len(source))
    fits = rows <= most_rows(source, names)
    return source.read(len(source) - rows, len(source), names) if fits else None


def _need_memory(source: RowSource, spec: Spec, names: set[str], most: int, held: int) -> None:
    row_cells = len(names) + ROW_CELLS
    if len(source.edges) > 2:
        row_cells = max(row_cells, HELD_CELLS // most)
    sorting = 0 if spec.order_by is None else ORDER_BYTES[spec.key is not None]
    size = max(WORKING_BYTES * held * row_cells, sorting * len(source)) + SIDE_BYTES * len(source)
    budget.need(size, _TRAINING)


def _counted(table: Table) -> Table:
    """Until text is read, its length is a guess: from a few rows, or from the room it took."""
    if (size := memory_of(table.frame)) > MEGABYTE:
        cells = sum(_text_cells(column) for column in table.frame if column.dtype == pl.String)
        budget.need(TABLE_COPIES * size + TEXT_BYTES * cells, _TRAINING)
    return table


def needed_columns(source: RowSource, spec: Spec, champion: TrainedVersion | None) -> set[str]:
    present = {column.name for column in source.columns}
    names = {*(spec.features or present - set(spec.ignore or ())), *spec.role_columns, *source.id}
    if champion:
        known = champion.fingerprint
        names |= {*champion.summary.features, *champion.spec.role_columns}
        names |= {*known.hashed, *known.identity.columns}
    return names & present


def _gathered(source: RowSource, names: set[str], places: Index) -> Table:
    groups = np.split(places, places.searchsorted(source.edges))
    tasks = (partial(source.take, own, names) for own in groups if len(own))
    frames = [table.frame for table in in_order(tasks, PARTS_AHEAD)]
    return Table(pl.concat(frames), source.named(names), id=source.id)


def _has_same_rows(spec: Spec, champion: TrainedVersion) -> bool:
    """Whether the champion's spec selects and orders rows as this one does."""
    fields = "window", "order_by", "key", "targets"
    return all(getattr(spec, name) == getattr(champion.spec, name) for name in fields)


def _obstacle(source: RowSource, spec: Spec, champion: TrainedVersion, most: int) -> str | None:
    """Why a refresh cannot do without the old rows."""
    known, names = champion.fingerprint, {column.name for column in source.columns}
    if champion.later_rows is None or not set(known.hashed) <= names:
        return "Earlier rows may have changed, and the table is too long to compare row by row."
    if not _has_same_rows(spec, champion):
        return "The `window` has changed, and the table is too long to compare row by row."
    if holdout.id_of(source.id, names, spec, champion) != known.identity.columns:
        return "The dataset's `id` has changed, and with it the holdout."
    if champion.later_rows > MOST_REFRESHED * most:
        return f"{champion.later_rows:,} rows are new, which is more than a refresh can hold."
    return None


def _survey(
    source: RowSource, spec: Spec, names: set[str], champion: TrainedVersion | None, most: int
) -> Survey:
    share = DEFAULT_HOLDOUT if spec.holdout is None else spec.holdout
    window = window_of(source, spec, share, None)
    some = [
        subsample(part.start + np.flatnonzero(window.sides[part]), int(GLANCE * most))
        for part in _spread(source, window, len(source), GLANCED_PARTS)
    ]
    rows = np.count_nonzero(window.sides)
    places = subsample(np.concatenate(some), int(GLANCE * most))
    excerpt = Excerpt(places, len(source), np.full(len(places), rows / len(places)))
    glance = SelectedRows(_gathered(source, names, places), excerpt=excerpt)
    own = telling_columns(glance, spec)
    hashed, spare = holdout.identifying(glance, np.arange(len(glance)), champion, own, spec)
    if not (spare or spec.holdout or spec.order_by or spec.key):
        share = 0
    split = holdout.Split(hashed, holdout.identity(glance, spec, share, champion), share)

    learnable = rows * np.mean(usable(glance, spec) == Side.TRAIN)
    room = _room(SAMPLE, most)
    rates = room / np.array([1, rows, rows, learnable * (1 - share), learnable * share]).clip(1)
    new = (champion and champion.later_rows) or 0
    first_new, new_rate = len(source) - new, FEW_ROWS / max(new, 1)
    rare = RareValues(glance, spec)
    surveyor = Surveyor(source, spec, names, split, window, first_new, new_rate, rare)
    return surveyor.run(window.inside, room, rates)


def _survey_for_refresh(
    source: RowSource, spec: Spec, names: set[str], champion: TrainedVersion, most: int
) -> Survey:
    """Every new row, and some old ones: from a few parts, if those are like the whole."""
    known, share = champion.fingerprint, champion.spec.holdout or 0
    window = window_of(source, spec, share, champion)
    first_new = len(source) - (champion.later_rows or 0)
    split = holdout.Split(known.hashed, known.identity, share)
    surveyor = Surveyor(source, spec, names, split, window, first_new, 1, known=known.record)
    room, inside = _room(REFRESH_SAMPLE, most), window.inside
    if (labels := champion.predictor.labels).values:
        wanted = ROWS_OF_RAREST / max(labels.constant.min(), 1 / most) / room[Side.HOLDOUT]
        room[Side.HOLDOUT] *= np.clip(wanted, 1, RARE_GROWTH)
    needed = np.zeros(len(source), bool) if window.released is None else window.released.copy()
    needed[first_new:] = True
    # So many rows fill the sample. A holdout by time has parts of its own.
    enough = room[Side.HOLDOUT] / (share if share and spec.order_by is None else 1 / 2)
    few, spread = np.zeros(len(source), bool), _spread(source, window, first_new, REFRESHED_PARTS)
    for part in spread:
        few[subsample(part.start + np.flatnonzero(inside[part]), int(enough) // len(spread))] = True
    for drawn in few, inside:
        survey = surveyor.run((drawn | needed) & inside, room, np.minimum(room, 1.0))
        if _is_typical(survey, champion):
            break
    return survey


def _room(shares: dict[Side, float], most: int) -> Index:
    """For each side."""
    few = min(FEW_ROWS, GLANCE * most)
    learnable = (max(most * shares[side], few) for side in (Side.TRAIN, Side.HOLDOUT))
    return np.array([0, few, few, *learnable], np.intp)


def _spread(source: RowSource, window: Window, stop: int, count: int) -> list[slice]:
    """So many parts, from all over either side of the rows before `stop`."""
    parts = [part for part in source.parts() if part.start < stop]
    counts = [
        np.cumsum([0, *(window.rows_on(side, part) for part in parts)])
        for side in (Side.TRAIN, Side.HOLDOUT)
    ]
    counts = [ends for ends in counts if ends[-1]]
    each = count // max(len(counts), 1)
    chosen = {
        int(at) - 1
        for ends in counts
        for at in ends.searchsorted((np.arange(each) + 0.5) / each * ends[-1])
    }
    return [parts[at] for at in sorted(chosen)]


def _is_typical(survey: Survey, champion: TrainedVersion) -> bool:
    """In a table that is sorted by its target, say, a few parts are not."""
    data, labels = survey.sample, champion.predictor.labels
    sides, old = survey.sides[data.places], ~data.stored_last(champion.later_rows or 0)
    scored = Side.HOLDOUT if survey.split.share else Side.TRAIN
    if np.count_nonzero(old & (sides == scored)) < FEWEST_SCORED:
        return False
    rows = data.evenly(np.flatnonzero(old & (sides >= Side.TRAIN)))
    if not all(map(data.has, labels.columns)):
        return False
    truth = labels.truth(data.cells(labels.columns, rows))
    if (truth == truth[0]).all():
        return False
    guess = labels.with_constant(truth, data.weights(labels.weight, rows)).constant
    distances = np.abs(guess[: labels.outputs] - labels.constant)
    if labels.task is Task.CLASSIFICATION:
        return bool(distances.sum() / 2 <= UNLIKE)
    # A series moves on, so that parts of it are never like the whole.
    return champion.spec.order_by is not None or bool((distances <= UNLIKE * truth.std(0)).all())
