"""A trained version, as the registry stores it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Artifact:
    version: int | None  # None until the registry has numbered it
    weights: bytes  # all that prediction needs: see `Predictor`
    fingerprint: bytes  # what only retraining, the gate and drift need: see `Fingerprint`
    summary: dict[str, Any]  # a `Summary`, as JSON
