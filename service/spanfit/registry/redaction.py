"""Taking erased values out of the warnings, errors and reasons that quote them."""

import re
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from spanfit.registry.db import paging
from spanfit.registry.db.schema import (
    Dataset,
    Delivery,
    HistoryEntry,
    IdempotencyRecord,
    Job,
    Model,
    Revision,
)
from spanfit.registry.jobs import records

_QUOTED = re.compile(r"(?<!\w)'([^']+?)(?:'(?!\w)|\.\.\.)")
_SHORTEST_CUT = 40  # a message may quote only so much of a long value


def redact(session: Session, dataset: Dataset, cells: Collection[str]) -> None:
    quotable = {*cells, *(cell[:_SHORTEST_CUT] for cell in cells)}

    def replace(match: re.Match[str]) -> str:
        forms = match[1], match[1][:_SHORTEST_CUT], match[1].lstrip("0")
        return "'(erased)'" if quotable.intersection(forms) else match[0]

    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(redacted, value))
        return _QUOTED.sub(replace, value) if isinstance(value, str) else value

    def rewrite(column: InstrumentedAttribute[Any], *which: sa.ColumnElement[bool]) -> None:
        quoting = sa.select(column.class_).where(sa.cast(column, sa.Text).contains("'"), *which)
        for record in paging.walk(session, quoting):
            setattr(record, column.key, redacted(getattr(record, column.key)))

    on_dataset = sa.type_coerce(Job.watermark, sa.JSON)["dataset_id"].as_integer() == dataset.id
    on_dataset |= Job.model == records.pulls_of(dataset.name)
    models = sa.select(Model.id).where(Model.name.in_(sa.select(Job.model).where(on_dataset)))
    rewrite(Revision.warnings, Revision.dataset_id == dataset.id)
    rewrite(IdempotencyRecord.outcome, IdempotencyRecord.key.startswith(f"{dataset.id}:"))
    rewrite(Job.error, on_dataset)
    rewrite(Job.result, on_dataset)
    rewrite(HistoryEntry.reason, HistoryEntry.model_id.in_(models))
    rewrite(Delivery.body)
