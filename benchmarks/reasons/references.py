"""Shapley values from a version's ordinary predictions, with none of the explainer's shortcuts."""

from dataclasses import replace
from math import comb

import numpy as np
from scipy.special import logsumexp

from spanfit.learning.problem import Task
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.features.inputs import Inputs, Text

BLOCK_ROWS = 4096


class Game:
    """One row beside a background. A mixture names, for each column, the row whose cell it has.

    The background's rows come first, and then the explained one.
    """

    def __init__(self, predictor: Predictor, background: Inputs, row: Inputs) -> None:
        self.predictor, self.row, self.columns = predictor, len(background), len(predictor.columns)
        texts = []
        for theirs, own in zip(background.texts, row.texts, strict=False):
            theirs, own = theirs.compact(), own.compact()
            at = len(theirs.strings) if own.strings else -1
            texts.append(Text(theirs.strings + own.strings, np.append(theirs.rows, at)))
        self.pool = replace(
            row,
            numbers=np.vstack([background.numbers, row.numbers]),
            codes=np.vstack([background.codes, row.codes]),
            texts=texts,
        )
        self.column_of = [predictor.schema.names.index(role.name) for role in row.roles]
        self.explained = explained_class(predictor, row)

    def values(self, mixtures: np.ndarray) -> np.ndarray:
        flat = mixtures.reshape(-1, self.columns).astype(np.intp)
        blocks = (
            self._inputs(flat[at : at + BLOCK_ROWS]) for at in range(0, len(flat), BLOCK_ROWS)
        )
        values = [quantity(self.predictor, block, self.explained) for block in blocks]
        return np.concatenate(values).reshape(mixtures.shape[:-1])

    def exact(self) -> np.ndarray:
        """Every coalition of columns, on every background row."""
        count = self.columns
        members = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
        mixtures = np.where(members[:, None], self.row, np.arange(self.row)[:, None])
        weights = np.array([1 / (count * comb(count - 1, others)) for others in range(count)])
        signed = (2 * members - 1) * weights[members.sum(axis=1, keepdims=True) - members]
        return self.values(mixtures).mean(axis=1) @ signed

    def sampled(self, rng: np.random.Generator) -> np.ndarray:
        """A random order and its reverse for each row of a large background."""
        steps = rng.random((self.row, self.columns)).argsort()
        steps = np.stack([steps, self.columns - 1 - steps], axis=1)
        own = steps[:, :, None] < np.arange(self.columns + 1)[:, None]
        values = self.values(np.where(own, self.row, np.arange(self.row)[:, None, None, None]))
        return np.take_along_axis(np.diff(values), steps, axis=-1).mean(axis=(0, 1))

    def _inputs(self, mixtures: np.ndarray) -> Inputs:
        pool = self.pool
        of_numbers, of_codes = np.hsplit(mixtures[:, self.column_of], [pool.numbers.shape[1]])
        return replace(
            pool,
            numbers=np.take_along_axis(pool.numbers, of_numbers, axis=0),
            codes=np.take_along_axis(pool.codes, of_codes, axis=0),
            texts=[Text(t.strings, t.rows[of_codes[:, at]]) for at, t in enumerate(pool.texts)],
        )


def explained_class(predictor: Predictor, row: Inputs) -> int:
    chosen = predictor.network.predict(predictor.encoder.encode(row)).argmax()
    return chosen if predictor.labels.positive is None else predictor.labels.positive


def quantity(predictor: Predictor, inputs: Inputs, explained: int) -> np.ndarray:
    """The first target, or the log-odds of a class."""
    network, encoded = predictor.network, predictor.encoder.encode(inputs)
    if predictor.task is Task.REGRESSION:
        return predictor.labels.in_units(network.predict(encoded))[:, 0]
    nets = network.output.net(network.features(encoded)).astype(float)
    others = np.delete(nets, explained, axis=1)
    return nets[:, explained] - (logsumexp(others, axis=1) if others.shape[1] > 1 else others[:, 0])
