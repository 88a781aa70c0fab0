"""Taking a model's outcomes, and what follows from them."""

import time
from collections.abc import Callable
from contextvars import Context

from spanfit import prefixes
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.monitoring import live_drift
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Model
from spanfit.registry.live import arrivals, captures, merging, outcomes
from spanfit.registry.live.values import are_sampled
from spanfit.registry.models import aliases, artifacts, refs
from spanfit.tables.options import ReadOptions
from spanfit.temporary import Data


def receive(
    db: Database, name: str, body: Data, options: ReadOptions, settle: Callable[[], None]
) -> Document:
    """`settle` returns once this node has stored the predictions that it has answered."""
    began = time.monotonic()
    with db.read() as session:
        capture = captures.find(session, name)
        version = aliases.holder(session, entities.find(session, Model, name))
        version = version or refs.find(session, name, refs.LATEST)
        if capture.learn:
            prefixes.check(version.dataset)
        labels = Predictor.load(artifacts.weights(session, version)).labels
    given, warnings = outcomes.read(body, options, capture.id_column, labels)
    settle()
    is_early = arrivals.may_be_pending(began)
    recorded = outcomes.record(db, capture.id, given)
    ids = given.answers["id"]
    is_matched = ids.is_in(recorded.matched.implode())
    if is_early and (awaited := ~is_matched & are_sampled(ids, capture.sample)).any():
        arrivals.wait_for_other_nodes(began)
        later = outcomes.record(db, capture.id, given.where(awaited))
        is_matched |= ids.is_in(later.matched.implode())
        recorded.learnt += later.learnt
        recorded.warnings += later.warnings
    live_drift.watch(db, capture.id)
    matched = int(is_matched.sum())
    return {
        "model": name,
        "matched": matched,
        "unmatched": len(ids) - matched,
        "learnt": recorded.learnt,
        "warnings": [*warnings, *dict.fromkeys(recorded.warnings)],
    }


def tend(db: Database, capture_id: int) -> None:
    """After rows were stored."""
    outcomes.catch_up(db, capture_id)
    merging.merge(db, capture_id)
    live_drift.watch(db, capture_id)


def bring_up_to_date(db: Database, name: str, settle: Callable[[], None]) -> None:
    """Before a report, so that it has every prediction and outcome that was answered."""
    with db.read() as session:
        ours = captures.of_model(session, entities.find(session, Model, name))
    if ours:
        settle()
        # It finishes what others asked for, so the caller's prefix does not apply.
        Context().run(outcomes.catch_up, db, ours[0].id, only_if_awaited=True)
