"""The engine's workflow: running one job to its end, whatever happens to its trainer."""

import logging
import threading
import time
from contextlib import suppress
from uuid import uuid4

from spanfit import logs
from spanfit.errors import UnavailableError
from spanfit.jobs.pool import INTERRUPTED, Pool, Trainer, TrainerDiedError
from spanfit.registry.db.database import Database
from spanfit.registry.jobs import attempts
from spanfit.registry.jobs.attempts import Attempt

_CHECK_SECONDS = 0.2  # how soon a cancelled job frees its process
_PAUSE_SECONDS = 1.0
log = logging.getLogger(__name__)


class Runner:
    def __init__(self, db: Database, node: str, pool: Pool) -> None:
        self._db, self._node, self._pool = db, node, pool
        self._stopping = False
        self._beginning = threading.Lock()

    def run(self, job: str) -> None:
        """Safe to call again for the same job, so the workflow needs no checkpoints."""
        token, has_crashed, has_waited = uuid4().hex, False, False
        while not self._stopping:
            try:
                if has_crashed:
                    attempts.forfeit(self._db, job, token)
                    has_crashed = False
                if self._try(job, token):
                    return
            except TrainerDiedError:
                has_crashed = True
                if not self._stopping:
                    log.warning("A trainer died", extra=logs.fields(job=job))
                continue
            except UnavailableError as error:
                if not has_waited:
                    log.warning("A job waits: %s", error, extra=logs.fields(job=job))
                has_waited = True
            except Exception:  # nobody else would take the job from a living node
                has_crashed = True
                log.exception("An attempt failed", extra=logs.fields(job=job))
            time.sleep(_PAUSE_SECONDS)
        # DBOS has no call by which a workflow hands itself back: returning or raising would end
        # it, and free its slot for a job that this node cannot run. Another node will recover it.
        threading.Event().wait()

    def stop(self) -> None:
        """No attempt begins after this, so none is missed when the node hands its jobs back."""
        with self._beginning:
            self._stopping = True
        self._pool.close()

    def _try(self, job: str, token: str) -> bool:
        """Whether this node has no more to do for the job."""
        with self._pool.trainer() as trainer:
            with self._beginning:
                if self._stopping:
                    return False
                attempt = attempts.begin(self._db, job, self._node, token)
            if attempt is None:
                return True
            began = time.monotonic()
            outcome = self._supervise(attempt, trainer)
        seconds = round(time.monotonic() - began, 3)
        facts = logs.fields(job=job, model=attempt.model, outcome=outcome, seconds=seconds)
        log.info("An attempt ended", extra=facts)
        return outcome != INTERRUPTED

    def _supervise(self, attempt: Attempt, trainer: Trainer) -> str:
        """Runs the attempt on the trainer, and returns its outcome."""
        deadline = time.monotonic() + attempt.time_limit
        trainer.start(attempt)
        while (left := deadline - time.monotonic()) > 0:
            report = trainer.receive(timeout=min(left, _CHECK_SECONDS))
            if report.outcome:
                if report.error is not None:
                    attempts.fail(self._db, attempt, report.outcome, report.error)
                return report.outcome
            if not self._is_wanted(attempt, report.progress):
                trainer.kill()
                return "withdrawn"
        trainer.kill()
        fix = "train on fewer rows with `window`, or choose a faster algorithm"
        if attempt.pulled_dataset:
            fix = "or give the source a `cursor` or a faster query"
        detail = f"The job ran past its time_limit of {attempt.time_limit:g} s. Raise that, {fix}."
        attempts.fail(self._db, attempt, "time_limit", detail)
        return "time_limit"

    def _is_wanted(self, attempt: Attempt, progress: float | None) -> bool:
        with suppress(UnavailableError):  # it may be back by the time the training ends
            if progress is not None:
                attempts.report_progress(self._db, attempt, progress)
            return attempts.is_wanted(self._db, attempt, self._node)
        return True
