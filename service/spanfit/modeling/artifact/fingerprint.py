"""Enough of a version's training rows to recognise them later, in bounded space."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Index, Mask
from spanfit.modeling.artifact import tensor_file
from spanfit.modeling.artifact.profile import Profile
from spanfit.modeling.artifact.trend import Calibration, Trend
from spanfit.modeling.features.hashing import Hashes, RowHashes, find_run
from spanfit.modeling.features.selected_rows import SelectedRows

MOST_REMEMBERED = 2**17
_TREND = "trend."


@dataclass(frozen=True, slots=True)
class Sketch:
    """The smallest hashes of a set. Of a hash beyond them it cannot tell."""

    hashes: NDArray[np.uint32]

    @classmethod
    def of(cls, hashes: Hashes) -> Self:
        return cls(_smallest(_shorten(hashes)))

    def joined(self, other: "Sketch") -> "Sketch":
        if len(self.hashes) == MOST_REMEMBERED:
            other = Sketch(other.hashes[: other.hashes.searchsorted(self.hashes[-1])])
        return (
            Sketch(_smallest(np.append(self.hashes, other.hashes))) if len(other.hashes) else self
        )

    def holds(self, hashes: Hashes) -> Mask:
        short = _shorten(hashes)
        order, places = short.argsort(), np.empty(len(short), np.intp)
        places[order] = self.hashes.searchsorted(short[order])  # far quicker in order
        found: Mask = self.hashes.take(places, mode="clip") == short
        return found

    def lacks(self, hashes: Hashes) -> Mask:
        absent = ~self.holds(hashes)
        if len(self.hashes) == MOST_REMEMBERED:
            absent &= _shorten(hashes) < self.hashes[-1]
        return absent


@dataclass(frozen=True, slots=True)
class Identity:
    """The id by whose hash rows were held out, so that each keeps its side when it is updated."""

    columns: list[str]
    # Ids on the other side than their hash says, where they were before the id was declared.
    moved: NDArray[np.uint32]
    held: NDArray[np.uint32]  # a sketch of those in the holdout

    @classmethod
    def of(cls, columns: list[str], moved: Hashes | None = None) -> Self:
        none = np.empty(0, np.uint32)
        return cls(columns, none if moved is None else np.sort(_shorten(moved)), none)

    def has_moved(self, ids: Hashes) -> Mask:
        return Sketch(self.moved).holds(ids) if len(self.moved) else np.zeros(len(ids), bool)

    def was_held(self, ids: Hashes) -> Mask:
        return Sketch(self.held).holds(ids) if len(self.held) else np.zeros(len(ids), bool)


class RowRecord(NamedTuple):
    """Of some rows: the part of a fingerprint that can be put together from pieces."""

    digest: int
    seen: Sketch
    trained: Sketch
    held: Sketch
    inputs: Sketch

    @classmethod
    def of(
        cls,
        data: SelectedRows,
        hashes: RowHashes,
        rows: Mask | slice,
        train: Index,
        held: Index,
        *,
        ordered: bool,
    ) -> Self:
        parts = hashes.rows[rows], hashes.sides(ordered=ordered)[train], hashes.groups[held]
        inputs = data.inputs(hashes.hashed, np.append(train, held))
        return cls(int(hashes.contents[rows].sum()), *map(Sketch.of, (*parts, inputs)))

    @classmethod
    def none(cls) -> Self:
        return cls(0, *[Sketch(np.empty(0, np.uint32))] * 4)

    def joined(self, other: "RowRecord") -> "RowRecord":
        sketches = map(Sketch.joined, self[1:], other[1:])
        return RowRecord((self.digest + other.digest) % 2**64, *sketches)


class Timeline(NamedTuple):
    """Of rows that have an `order_by`."""

    trained_until: float  # the network that was scored has learnt nothing later
    latest: float
    held_rows: int  # the newest, from the first of the holdout on
    in_order: bool  # they were the last to be stored, and oldest first


class HoldoutLoss(NamedTuple):
    """A version's loss on its holdout."""

    mean: float
    error: float  # the mean's standard error
    relative: float  # as a share of a constant guess's

    @property
    def relative_error(self) -> float:
        return self.error * self.relative / self.mean if self.mean else 0.0


class Origin(NamedTuple):
    """The full training that made a version's hidden layers."""

    rows: int
    seconds: float | None = None  # that it took, which release 0.1.0 did not keep
    later_rows: int = 0  # that refreshes have learnt since


@dataclass(frozen=True, slots=True)
class Fingerprint:
    hashed: list[str]
    rows: int  # in its window, labelled or not
    digest: int  # the sum of their contents' hashes
    seen: Sketch
    trained: Sketch  # what the network that was scored had learnt from
    holdout_weights: (
        bytes  # that network's weights, if the version then learnt from its holdout too
    )
    profile: Profile
    score: HoldoutLoss | None
    origin: Origin
    identity: Identity
    inputs: Sketch | None = None  # the labelled rows less their labels; 0.1.0 did not keep it
    calibration: Calibration = field(default_factory=Calibration)
    trend: Trend | None = None
    timeline: Timeline | None = None

    @property
    def record(self) -> RowRecord:
        held, inputs = Sketch(self.identity.held), self.inputs or RowRecord.none().inputs
        return RowRecord(self.digest, self.seen, self.trained, held, inputs)

    def new_rows(self, hashes: RowHashes, *, windowed: bool) -> Mask:
        """The rows that arrived after these. A row whose label has changed is one of them."""
        places = np.arange(len(hashes.contents))
        start = find_run(hashes.contents, self.rows, self.digest)
        if start is not None:  # they are all still here, side by side
            added: Mask = (places >= start + self.rows) | (places < (0 if windowed else start))
            return added
        new = self.seen.lacks(hashes.rows)
        if windowed and len(known := np.flatnonzero(self.seen.holds(hashes.rows))):
            new &= places > known[len(known) // 2]  # rows before the window are unseen, but old
        return new

    def dump(self) -> bytes:
        profile = self.profile.state()
        config = {
            "hashed": self.hashed,
            "rows": self.rows,
            "digest": self.digest,
            "profile": profile.config,
            "score": self.score and self.score._asdict(),
            "origin": self.origin._asdict(),
            "id": self.identity.columns,
            "calibration": list(self.calibration),
            "timeline": self.timeline and self.timeline._asdict(),
        }
        tensors = {"seen": self.seen.hashes, "trained": self.trained.hashes}
        if self.identity.columns:
            tensors |= {"moved": self.identity.moved, "held": self.identity.held}
        if self.inputs:
            tensors["inputs"] = self.inputs.hashes
        if self.trend:
            trend = self.trend.state()
            config["trend"] = trend.config
            tensors |= {_TREND + name: tensor for name, tensor in trend.tensors.items()}
        trial = np.frombuffer(self.holdout_weights, np.uint8)
        return tensor_file.pack(State(config, {**tensors, "trial": trial, **profile.tensors}))

    @classmethod
    def load(cls, file: bytes) -> Self:
        stored = tensor_file.unpack(file)
        config, tensors = stored.config, stored.tensors
        id, origin, trend = config.get("id"), config["origin"], config.get("trend")
        of_trend = {n.removeprefix(_TREND): t for n, t in tensors.items() if n.startswith(_TREND)}
        return cls(
            config["hashed"],
            config["rows"],
            config["digest"],
            Sketch(tensors["seen"]),
            Sketch(tensors["trained"]),
            tensors["trial"].tobytes(),
            Profile.from_state(State(config["profile"], tensors)),
            config["score"] and HoldoutLoss(**config["score"]),
            Origin(origin["rows"], origin.get("seconds"), origin.get("later_rows", 0)),
            Identity(id, tensors["moved"], tensors["held"]) if id else Identity.of([]),
            Sketch(tensors["inputs"]) if "inputs" in tensors else None,
            Calibration(*config.get("calibration", ())),
            trend and Trend.from_state(State(trend, of_trend)),
            Timeline(**config["timeline"]) if config.get("timeline") else None,
        )


def _smallest(hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    hashes = np.sort(hashes)
    is_first = np.ones(len(hashes), bool)
    is_first[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_first][:MOST_REMEMBERED].copy()


def _shorten(hashes: Hashes) -> NDArray[np.uint32]:
    return (hashes >> np.uint64(32)).astype(np.uint32)
