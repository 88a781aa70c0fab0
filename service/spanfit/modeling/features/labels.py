"""What a version predicts: its task, and the way between target cells and network outputs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.learning.problem import Matrix, Targets, Task
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.features.spellings import cased, text_classes
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import BOOLEAN_PAIRS, fold, spell
from spanfit.tables.table import Column, ColumnType

LARGEST_TARGET = 1e60  # the variance of its squared errors is still finite
WIDE_RANGE = 10.0  # from the first decile to the last, for a target to get a log link
SKEW = 1.2  # the mean over the median, likewise
HEADROOM = 1.5  # times the largest target, beyond which a log link predicts nothing
_AFFIRMATIVE = frozenset({"1", *(yes for _, yes in BOOLEAN_PAIRS)})

# Classification: a class index per row. Otherwise rows x targets, in the user's units.
Truth = NDArray[Any]
Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Labels:
    task: Task
    columns: tuple[Column, ...]
    values: list[Any]  # each class as its cell: a string or a float
    constant: Matrix  # the best guess without any input: class shares, or each target's mean
    center: Matrix  # regression trains on (value - center) / spread
    spread: Matrix
    positive: int | None = None  # of two classes, the place of the one that the metrics describe
    ranges: tuple[Range, ...] = ()  # of each predicted number
    log_link: bool = False
    weight: Column | None = None
    costs: Costs | None = None
    threshold: float | None = None  # from which the second class is chosen, or a target is on

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        cells: Cells,
        task: Task,
        positive: object = None,
        known: "Labels | None" = None,
    ) -> Self:
        """From labelled rows. Classes keep the spelling and the order that they have in `known`."""
        if task is Task.CLASSIFICATION:
            values = _classes(columns[0], cells, known.values if known else [])
            nothing = np.zeros(0)
            labels = cls(task, tuple(columns), values, nothing, nothing, nothing)
            return labels._with_positive(cells, positive, known)
        check_numbers(columns, cells.numbers, task)
        center, spread = np.zeros(len(columns)), np.ones(len(columns))
        if task is Task.REGRESSION:
            center, spread = cells.numbers.mean(axis=0), cells.numbers.std(axis=0)
        return cls(task, tuple(columns), [], center, center, np.where(spread > 0, spread, 1))

    def _with_positive(self, cells: Cells, named: object, known: "Labels | None") -> Self:
        """Puts the class of interest second, unless the callers of `known` expect it first."""
        if named is None and len(self.values) != 2:
            return self
        if named is not None:
            positive = self._find_positive(named)
        elif known and set(known.values) == set(self.values):
            return replace(self, values=known.values, positive=known.positive)
        else:
            positive = _usual_positive(self.values, np.bincount(self.truth(cells)))
        return replace(self, values=[self.values[1 - positive], self.values[positive]], positive=1)

    def _find_positive(self, named: object) -> int:
        classes = self.classes or []
        if len(classes) != 2:
            raise InvalidError(
                "invalid_positive",
                f"`positive` names one of two classes, and the target has {len(classes):,}.",
            )
        for at, (label, value) in enumerate(zip(classes, self.values, strict=True)):
            if named == value or _word(named) in (_word(label), _word(value)):
                return at
        raise InvalidError(
            "invalid_positive",
            f"`positive` is {named!r}, and the classes are {classes[0]!r} and {classes[1]!r}.",
        )

    def in_order_of(self, classes: list[Any] | None) -> Self:
        """Callers know two classes by their order, since a threshold means the second."""
        if self.positive is None or not classes or self.classes != classes[::-1]:
            return self
        return replace(self, values=self.values[::-1], positive=1 - self.positive)

    def with_log_link(self, truth: Truth) -> Self:
        """If the numbers span orders of magnitude, whose small values squared errors ignore."""
        if self.task is not Task.REGRESSION or (truth < 0).any() or not truth.any(axis=0).all():
            return self
        deciles = [np.quantile(line[line > 0], (0.1, 0.5, 0.9)) for line in truth.T]
        (low, middle, high), mean = np.transpose(deciles), truth.mean(axis=0)
        if ((high >= WIDE_RANGE * low) & (mean >= SKEW * middle)).all():
            return replace(self, center=0 * mean, spread=mean, log_link=True)
        return self

    def with_constant(self, truth: Truth, weights: Matrix | None = None) -> Self:
        """The same labels, with the constant guess and the ranges that these rows suggest."""
        if self.task is Task.CLASSIFICATION:
            shares = np.bincount(truth, weights, len(self.values))
            return replace(self, constant=shares / shares.sum())
        ranges = tuple(
            (
                0 if least >= 0 else None,
                HEADROOM * most if self.log_link else 0 if least < 0 >= most else None,
            )
            for least, most in zip(
                truth.min(axis=0).tolist(), truth.max(axis=0).tolist(), strict=True
            )
        )
        return replace(self, constant=np.average(truth, 0, weights), ranges=ranges)

    @cached_property
    def classes(self) -> list[Any] | None:
        """Each class as it was uploaded."""
        return self.columns[0].render(self.values) if self.values else None

    @property
    def kind(self) -> type:
        """The type that holds every prediction."""
        if self.task is Task.REGRESSION:
            return float
        kinds = set(map(type, self.classes or self._on_and_off[0]))
        return next(kind for kind in (str, float, int, bool) if kind in kinds)

    @property
    def positive_class(self) -> Any:
        return None if self.positive is None or not self.classes else self.classes[self.positive]

    @cached_property
    def bounds(self) -> tuple[Matrix, Matrix]:
        """Of each predicted number."""
        lowest, highest = np.array(self.ranges or [(None, None)] * self.outputs, float).T
        return np.fmax(lowest, -np.inf), np.fmin(highest, np.inf)

    def in_units(self, standardised: Matrix) -> Matrix:
        values, (lowest, highest) = standardised * self.spread + self.center, self.bounds
        return np.minimum(np.maximum(values, lowest, out=values), highest, out=values)

    @property
    def outputs(self) -> int:
        return len(self.values) or len(self.columns)

    def truth(self, cells: Cells) -> Truth:
        """For labelled rows. A class that is not among these gets the index after the last."""
        if self.task is not Task.CLASSIFICATION:
            return cells.numbers
        unknown = len(self.values)
        if cells.levels:
            index = {fold(value): at for at, value in reversed(list(enumerate(self.values)))}
            exact = {cased(value): at for at, value in enumerate(self.values)}
            by_code = np.array(
                [exact.get(cased(text), index.get(fold(text), unknown)) for text in cells.levels[0]]
            )
            return by_code.take(cells.codes[:, 0])
        values, numbers = np.array(self.values), cells.numbers[:, 0]
        order = values.argsort()
        found = order.take(values.searchsorted(numbers, sorter=order), mode="clip")
        return np.where(values[found] == numbers, found, unknown)

    def targets(self, truth: Truth, weights: Matrix | None = None) -> Targets:
        """What a trainer is given."""
        values = truth if self.values else (truth - self.center) / self.spread
        return Targets(
            self.task,
            values,
            self.outputs,
            zero_one=self.values == [0, 1],
            log_link=self.log_link,
            weights=None if weights is None else weights.astype(np.float32),
        )

    def check_takes_threshold(self) -> None:
        if self.task is not Task.MULTILABEL and len(self.values) != 2:
            has = f"has {len(self.values)} classes" if self.values else "predicts numbers"
            raise InvalidError(
                "invalid_threshold",
                f"`threshold` moves a decision between two classes, and this version {has}. "
                "Leave it out.",
            )

    def choose(self, outputs: Matrix, threshold: float | None = None) -> Any:
        """Each row's class by its place, or which of its yes/no targets are on."""
        threshold = self.threshold if threshold is None else threshold
        if self.task is Task.MULTILABEL:
            return outputs > 0.5 if threshold is None else outputs >= threshold
        if threshold is None:
            return outputs.argmax(axis=1)
        return (outputs[:, 1] >= threshold).astype(np.intp)

    def decide(self, outputs: Matrix, threshold: float | None) -> Any:
        """The predictions, as an array of numbers or a list of labels."""
        if self.task is Task.REGRESSION:
            return outputs.ravel() if len(self.columns) == 1 else outputs
        if self.task is Task.MULTILABEL:
            chosen = np.where(self.choose(outputs, threshold), *self._on_and_off)
            return (chosen.ravel() if len(self.columns) == 1 else chosen).tolist()
        return self._class_objects.take(self.choose(outputs, threshold)).tolist()

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.task.value,
            "columns": msgspec.to_builtins(self.columns),
            "values": self.values,
            "positive": self.positive,
            "ranges": self.ranges,
            "log_link": self.log_link,
            "weight": msgspec.to_builtins(self.weight),
            "costs": msgspec.to_builtins(self.costs),
            "threshold": self.threshold,
            **{name: getattr(self, name).tolist() for name in ("constant", "center", "spread")},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        columns = msgspec.convert(stored["columns"], tuple[Column, ...])
        constant, center, spread = (np.array(stored[n]) for n in ("constant", "center", "spread"))
        task, values = Task(stored["task"]), stored["values"]
        usual = _usual_positive(values, constant) if len(values) == 2 else None
        return cls(
            task,
            columns,
            values,
            constant,
            center,
            spread,
            positive=stored.get("positive", usual),
            ranges=tuple(stored.get("ranges", ())),
            log_link=stored.get("log_link", False),
            weight=msgspec.convert(stored.get("weight"), Column | None),
            costs=msgspec.convert(stored.get("costs"), Costs | None),
            threshold=stored.get("threshold"),
        )

    @cached_property
    def _class_objects(self) -> NDArray[np.object_]:
        return np.array(self.classes, object)

    @cached_property
    def _on_and_off(self) -> list[NDArray[np.object_]]:
        return [np.array([c.render([bit])[0] for c in self.columns], object) for bit in (1.0, 0.0)]


def _usual_positive(values: Sequence[Any], shares: NDArray[Any]) -> int:
    """The true, yes or 1 class, and otherwise the rarer."""
    affirmative = [_word(value) in _AFFIRMATIVE for value in values]
    return affirmative.index(True) if any(affirmative) else int(shares[1] <= shares[0])


def _word(label: object) -> str:
    return fold(spell(label) or "")


def _classes(column: Column, cells: Cells, known: Iterable[Any]) -> list[Any]:
    if column.type is ColumnType.TEXT:
        values = text_classes(cells, [value for value in known if isinstance(value, str)])
    else:
        values = np.unique(cells.numbers).tolist()
    if len(values) > limits.CLASSES:
        raise InvalidError(
            "too_many_classes",
            f"The target {column.name!r} has {len(values):,} different values, and the limit is "
            f"{limits.CLASSES:,} classes. If it is a quantity, it must be a column of numbers, "
            "and the task regression.",
        )
    return values


def check_varies(columns: Sequence[Column], cells: Cells) -> None:
    if not len(cells):
        raise InvalidError("no_labels", f"No row has a value for the target {described(columns)}.")
    if len(text_classes(cells)) == 1 if cells.levels else (cells.numbers == cells.numbers[0]).all():
        raise InvalidError(
            "constant_target",
            f"The target {described(columns)} has only one value in these {len(cells):,} rows, so "
            "there is nothing to learn. Add rows with other values, or widen the `window`.",
        )


def check_numbers(columns: Sequence[Column], numbers: Matrix, task: Task) -> None:
    binary = task is Task.MULTILABEL
    fit = is_bit(numbers) if binary else np.abs(numbers) <= LARGEST_TARGET
    if not fit.all():
        row, at = np.argwhere(~fit)[0]
        wanted = "only 0 and 1" if binary else f"no number beyond {LARGEST_TARGET:g}"
        raise InvalidError(
            "invalid_target",
            f"The target {columns[at].name!r} holds {numbers[row, at]:g}; {task} takes {wanted}.",
        )


def is_bit(numbers: Matrix) -> NDArray[np.bool_]:
    bits: NDArray[np.bool_] = (numbers == 0) | (numbers == 1)
    return bits


def described(columns: Sequence[Column]) -> str:
    return ", ".join(f"{column.name!r} ({column.type})" for column in columns[:5])
