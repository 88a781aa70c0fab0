"""Reasons as the native protocol's JSON has them: a list of objects for each row."""

from typing import Any

from spanfit.modeling.artifact.predictor import Predictor
from spanfit.registry.db.database import Document


def nest(outputs: Document, targets: int) -> None:
    """Joins the outputs that a table or a tensor has side by side."""
    features = outputs["reasons"]
    values, effects = outputs.pop("reason_values"), outputs.pop("reason_effects").tolist()
    rows: list[list[Any]] = [
        [
            {"feature": feature, "value": value, "effect": effect}
            for feature, value, effect in zip(*row, strict=True)
        ]
        for row in zip(features, values, effects, strict=True)
    ]
    for row, texts in zip(rows, outputs.pop("reason_words", ()), strict=False):
        for reason, words in zip(row, texts, strict=True):
            if words is not None:
                reason["words"] = words.split()
    if targets > 1:
        size = len(rows[0]) // targets
        rows = [[row[at : at + size] for at in range(0, len(row), size)] for row in rows]
    outputs["reasons"] = rows


def shares_base(predictor: Predictor) -> bool:
    """Whether all rows have the same. Among more than two classes, each row has its class's."""
    return len(predictor.classes or ()) <= 2
