"""Kak's corner networks: how fast they are built and asked, and how far they generalise."""

import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from benchmarks.papers.problems import read
from spanfit.learning.corners import packed
from spanfit.learning.problem import Targets, Task
from spanfit.memory.allocators import keep_freed_memory
from spanfit.modeling.algorithms.base import Algorithm, Fit
from spanfit.modeling.algorithms.corners import CC1, CC2, CC4
from spanfit.modeling.features.inputs import Inputs

SEEDS = 5
REPEATS = 7
QUERIES = 500
BUILDERS = {
    "CC2": (CC2, {}),
    "CC1, zeros": (CC1, {"init": "zeros"}),
    "CC1, random": (CC1, {}),
    "CC1, random, margin 5": (CC1, {"margin": 5}),
    "CC4": (CC4, {}),
}


def _inputs(numbers: np.ndarray) -> Inputs:
    return Inputs(numbers.astype(np.float64), np.zeros((len(numbers), 0), np.int32), [])


def _fit(algorithm: Algorithm, inputs: Inputs, labels: np.ndarray, options: dict, seed=0) -> Fit:
    """Labels count as named classes, so every row gets a unit: the most work there can be."""
    if labels.ndim == 2:
        targets = Targets(Task.REGRESSION, labels, labels.shape[1])
    else:
        targets = Targets(Task.CLASSIFICATION, labels, int(labels.max()) + 1)
    loaded, rng = algorithm.options(**options), np.random.default_rng(seed)
    return algorithm.fit(inputs, targets, loaded, rng, lambda done: None)


def _seconds(work: Callable[[], object]) -> float:
    return median(timeit.repeat(work, timer=time.process_time, repeat=REPEATS, number=1))


def _majority_table(rows: int, bits: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    table = np.random.default_rng(seed).integers(0, 2, (rows, bits))
    return table, (2 * table.sum(axis=1) > bits).astype(np.intp)


def building() -> Iterator[dict]:
    for name, algorithm, rows, bits in (
        ("CC2", CC2, 100_000, 64),
        ("CC1", CC1, 2000, 32),
        ("CC4", CC4, 100_000, 64),
    ):
        table, labels = _majority_table(rows, bits)
        inputs = _inputs(table)
        seconds = _seconds(lambda: _fit(algorithm, inputs, labels, {}))  # noqa: B023
        yield {"Network": name, "Table": f"{rows:,} x {bits} bits", "Seconds": f"{seconds:.3f}"}


def predicting(data: Path) -> Iterator[dict]:
    keep_freed_memory()  # as a server does, and for both sides
    for units, bits in ((500, 16), (2000, 32), (5000, 24), (20_000, 64), (10_000, 256)):
        yield _race("Two classes", *_majority_table(units + QUERIES, bits))
    table, _ = _majority_table(20_000 + QUERIES, 64)
    yield _race("32 classes", table, table[:, :5] @ 2 ** np.arange(5))
    for units, bits in ((2000, 32), (20_000, 64)):
        table, _ = _majority_table(units + QUERIES, bits)
        yield _race("A number", table, table @ np.random.default_rng(0).normal(size=(bits, 1)))
    yield _race("WAVEFORM", *read(data / "papers/waveform.csv", "class"))


def _race(name: str, table: np.ndarray, answers: np.ndarray) -> dict:
    """The last rows are the queries. scikit-learn gets their bits ready made."""
    units = len(table) - QUERIES
    fit = _fit(CC4, _inputs(table[:units]), answers[:units], {})
    bits = packed.unpack(fit.encoder.encode(_inputs(table)), fit.encoder.width)
    peers = [_peer(bits.astype(kind), answers, units) for kind in (bool, np.float64)]

    def seconds(rows: slice) -> tuple[float, float]:
        asked = _inputs(table[rows])
        ours = _seconds(lambda: fit.network.predict(fit.encoder.encode(asked)))
        return ours, min(_seconds(partial(peer, rows)) for peer in peers)

    ours, theirs = seconds(slice(units, None))
    our_one, their_one = seconds(slice(-1, None))
    return {
        "Target": name,
        "Table": f"{units:,} x {fit.encoder.width} bits",
        "CC4, rows/s": f"{QUERIES / ours:,.0f}",
        "scikit-learn, rows/s": f"{QUERIES / theirs:,.0f}",
        "Ratio": f"{theirs / ours:.1f}",
        "Ratio for one row": f"{their_one / our_one:.1f}",
    }


def _peer(bits: np.ndarray, answers: np.ndarray, units: int) -> Callable[[slice], np.ndarray]:
    numeric = answers.ndim == 2
    kind = KNeighborsRegressor if numeric else KNeighborsClassifier
    peer = kind(metric="hamming", algorithm="brute").fit(bits[:units], answers[:units])
    predict = peer.predict if numeric else peer.predict_proba
    return lambda rows: predict(bits[rows])


def generalising(data: Path) -> Iterator[dict]:
    """Of rows left out: the share that get an answer, and the share that get the right one."""
    cube = (np.arange(2**11)[:, None] >> np.arange(11)) & 1
    for name, (numbers, labels), training_rows in (
        ("Majority of 11 bits", (cube, (cube.sum(axis=1) > 5).astype(np.intp)), 300),
        ("Parity of 11 bits", (cube, cube.sum(axis=1) % 2), 300),
        ("SONAR", read(data / "papers/sonar.csv", "label"), 104),
        ("WAVEFORM", read(data / "papers/waveform.csv", "class"), 300),
    ):
        row = {"Problem": f"{name}, {training_rows} rows"}
        for builder, (algorithm, options) in BUILDERS.items():
            scores = [
                _score(algorithm, options, numbers, labels, training_rows, seed)
                for seed in range(SEEDS)
            ]
            row[builder] = "{:.0%}, {:.0%}".format(*np.mean(scores, axis=0))
        yield row


def _score(algorithm, options, numbers, labels, training_rows, seed) -> tuple[float, float]:
    train, test = np.split(np.random.default_rng(seed).permutation(len(labels)), [training_rows])
    fit = _fit(algorithm, _inputs(numbers[train]), labels[train], options, seed)
    outputs, matched = fit.network.match(fit.encoder.encode(_inputs(numbers[test])))
    answered = matched | (not fit.network.abstains)
    return answered.mean(), (answered & (outputs.argmax(axis=1) == labels[test])).mean()
