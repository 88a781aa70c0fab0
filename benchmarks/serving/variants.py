"""`spanfit serve` with some of its mechanisms taken out, to measure what each is worth.

SPANFIT_WITHOUT=shortcut,malloc SPANFIT_WORKER=gthread python -m benchmarks.serving.variants serve
"""

import os
import sys
from unittest import mock

from spanfit.memory import allocators
from tests.service import Service

STOCK_WORKERS = {
    "sync": {"worker_class": "sync"},
    "gthread": {"worker_class": "gthread", "threads": 4},
    "gthread-1": {"worker_class": "gthread", "threads": 1},
}
# What stands in for each mechanism.
REPLACEMENTS = {
    "shortcut": (
        "spanfit.api.predict.dispatch.Dispatcher.__call__",
        lambda self, *a: self._flask(*a),
    ),
    "inline": ("spanfit.server.http.inline.InlinePolicy.admits", lambda *_: False),
    "balancer": ("spanfit.server.http.worker.WebWorker._has_fewest", lambda _: True),
    "malloc": ("spanfit.memory.allocators.keep_freed_memory", lambda: None),
    "gc": ("gc.set_threshold", lambda *_: None),
}


class Variant(Service):
    program = (sys.executable, "-m", __name__)


def main() -> None:
    allocators.configure()  # as `serve` does before numpy loads
    from spanfit import cli
    from spanfit.server.http import config, tuning

    for mechanism in filter(None, os.environ.get("SPANFIT_WITHOUT", "").split(",")):
        mock.patch(*REPLACEMENTS[mechanism]).start()
    if worker := os.environ.get("SPANFIT_WORKER"):
        ours = config.gunicorn_options
        hooks = {  # a stock worker gets our tuning too, so that only the worker differs
            "pre_fork": lambda arbiter, worker: None,
            "post_fork": lambda arbiter, worker: tuning.tune_process(open_files=10_000),
            "child_exit": lambda arbiter, worker: None,
        }
        config.gunicorn_options = lambda settings: ours(settings) | hooks | STOCK_WORKERS[worker]
    cli.main()


if __name__ == "__main__":
    main()
