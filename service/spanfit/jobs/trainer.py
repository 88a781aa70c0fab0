"""A warm process that runs one job at a time. pool.py starts it, and kills it to stop a job.

It receives an attempt as JSON, sends `{"progress": x}` now and then, and ends each job with
`{"done": true}`, `{"error": {...}}` or, if the database is away, `{"interrupted": true}`.
"""

import gc
import logging
import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

import orjson

from spanfit import logs
from spanfit.errors import SpanfitError, UnavailableError
from spanfit.jobs import children
from spanfit.jobs.execution import execute
from spanfit.modeling.pipeline import train
from spanfit.registry.db.database import Database
from spanfit.registry.jobs.attempts import Attempt
from spanfit.tables.reading import read_table

_NICENESS = 5  # predictions come first, but must not starve the trainings
_PROGRESS_SECONDS = 0.2
log = logging.getLogger(__name__)


def main(parent: Connection) -> None:
    # A terminal or service manager signals the whole group. The worker must hand the job back.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logs.configure()
    children.when_orphaned(lambda: os._exit(0))
    db = Database(os.environ["SPANFIT_DATABASE"])
    _warm_up()
    os.nice(_NICENESS)
    try:
        parent.send_bytes(b"{}")
        while True:
            attempt = Attempt(**orjson.loads(parent.recv_bytes()))
            parent.send_bytes(orjson.dumps(_run(db, attempt, parent)))
    except (EOFError, ConnectionError):
        return


def _warm_up() -> None:
    """Loads what the first job would otherwise wait for."""
    table = read_table(b"x,y\n" + b"".join(b"%d.5,%d\n" % (row, row > 20) for row in range(40)))
    train(table, {"dataset": "warm-up", "target": "y"}, None, lambda share: None)
    gc.freeze()


def _run(db: Database, attempt: Attempt, parent: Connection) -> dict[str, Any]:
    reported_at = time.monotonic()

    def progress(share: float) -> None:
        nonlocal reported_at
        if (now := time.monotonic()) - reported_at >= _PROGRESS_SECONDS:
            reported_at = now
            parent.send_bytes(orjson.dumps({"progress": min(float(share), 0.99)}))

    try:
        execute(db, attempt, progress)
    except UnavailableError:
        return {"interrupted": True}
    except SpanfitError as error:
        return {"error": {"code": error.code, "detail": error.detail}}
    except MemoryError:
        detail = "The worker ran out of memory. Train on fewer rows with `window`."
        return {"error": {"code": "out_of_memory", "detail": detail}}
    except Exception:
        log.exception("A job failed", extra=logs.fields(job=attempt.job, model=attempt.model))
        detail = "Spanfit failed on this job. The worker's log has the cause, under the job's id."
        return {"error": {"code": "internal_error", "detail": detail}}
    return {"done": True}


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
