"""A version in memory: its summary, its predictor and the fingerprint of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import msgspec

from spanfit.learning.problem import Index
from spanfit.modeling.artifact.fingerprint import Fingerprint
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.stored import Artifact
from spanfit.modeling.artifact.summary import Summary
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.spec import Spec
from spanfit.tables.table import Table

MOST_SCORED_OUTPUTS = 1_000_000  # rows x outputs


@dataclass(frozen=True)
class TrainedVersion:
    number: int | None
    summary: Summary
    predictor: Predictor
    fingerprint: Fingerprint
    # What only the store can tell of a champion, beside the table that it now meets:
    later_rows: int | None = None  # how many of the last were added or changed since, if known
    only_appended: bool = False  # no row has been changed or removed since
    suspect_rows: int = 0  # how many of the last came in batches that look like noise
    let_in: bool = False  # the user vouches for the rows, whatever they look like
    own_rows: Table | None = None  # those that it was trained on, if the id has changed since

    @classmethod
    def load(cls, artifact: Artifact) -> Self:
        return cls(
            artifact.version,
            summary_of(artifact.summary),
            Predictor.load(artifact.weights),
            Fingerprint.load(artifact.fingerprint),
        )

    def dump(self) -> Artifact:
        summary = msgspec.json.decode(msgspec.json.encode(self.summary))
        return Artifact(self.number, self.predictor.dump(), self.fingerprint.dump(), summary)

    @property
    def spec(self) -> Spec:
        return self.summary.spec

    @cached_property
    def holdout_model(self) -> Predictor:
        """The network that its metrics describe, which has not learnt from the holdout."""
        if not (weights := self.fingerprint.holdout_weights):
            return self.predictor
        model, served = Predictor.load(weights), self.predictor.schema
        schema = replace(
            model.schema, vocabularies=model.schema.vocabularies or served.vocabularies
        )
        # Sharing an equal schema spares a second index of its long lists.
        return replace(model, schema=served if schema == served else schema)


@dataclass(frozen=True)
class DamagedVersion:
    """A version whose blobs fail their checksums, so that only its summary is known."""

    number: int
    summary: Summary
    can_predict: bool


def holdout_weights(model: Predictor, served: Predictor) -> bytes:
    """What `holdout_model` reads. It leaves out the vocabularies if they are the served model's."""
    if model is served:
        return b""
    if model.schema.vocabularies == served.schema.vocabularies:
        model = replace(model, schema=replace(model.schema, vocabularies=[]))
    return model.dump()


def summary_of(stored: Mapping[str, Any]) -> Summary:
    return msgspec.convert(stored, Summary)


def scored_rows(predictor: Predictor, rows: Index) -> Index:
    """As many of the rows as are worth the time to score."""
    most = MOST_SCORED_OUTPUTS // predictor.labels.outputs
    return subsample(rows, min(most, predictor.network.most_scored_rows or most))
