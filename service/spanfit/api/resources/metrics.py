"""Prometheus metrics: requests and predictions of this node, and the jobs of all nodes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from flask import Response, current_app
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from spanfit import prefixes
from spanfit.api.http.context import db
from spanfit.api.http.observer import LATENCY_BOUNDS, REQUESTS
from spanfit.api.http.routing import Blueprint, keeps_to_prefix
from spanfit.api.http.schemas import text_content
from spanfit.counters import SharedCounters
from spanfit.errors import UnavailableError
from spanfit.registry.db.schema import UNFINISHED, JobState
from spanfit.registry.jobs.stats import DURATION_BOUNDS, JobDurations, JobStats, JobStatsReader
from spanfit.serving.capture_buffer import CAPTURED_ROWS
from spanfit.serving.prediction import PREDICTED_ROWS

routes = Blueprint("metrics", __name__, description="For Prometheus.")
_TEXT = text_content("text/plain", "spanfit_database_up 1.0\n")


@routes.operation("GET", "/metrics", returns={200: _TEXT})
@keeps_to_prefix
def get_metrics() -> Response:
    """Get metrics in Prometheus's text format"""
    census = current_app.extensions.setdefault("census", JobStatsReader(db()))
    return Response(generate_latest(_Collector(census)), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Collector:
    def __init__(self, census: JobStatsReader) -> None:
        self._census = census

    def collect(self) -> Iterator[Metric]:
        yield _by_model("predictions", "Rows predicted.", "version", PREDICTED_ROWS)
        yield _by_model("captured_rows", "Rows predicted under capture.", "fate", CAPTURED_ROWS)
        if prefixes.current.get():  # the other figures mix all teams' work
            return
        yield from _requests()
        try:
            workload = self._census.take()
        except UnavailableError:  # when the node's own figures matter most
            workload = None
        yield _gauge("database_up", "Whether the database answered.", workload is not None)
        if workload:
            yield from _backlog(workload)
            yield from _outcomes(workload.ended)


def _requests() -> Iterator[Metric]:
    labels = ["method", "route", "status"]
    total = CounterMetricFamily("spanfit_requests", "Requests answered.", labels=labels)
    latency = HistogramMetricFamily(
        "spanfit_request_seconds", "Time until the answer began.", labels=labels
    )
    for values, (*counts, seconds) in REQUESTS.totals().items():
        total.add_metric([*map(str, values)], sum(counts))
        latency.add_metric([*map(str, values)], _buckets(LATENCY_BOUNDS, counts), seconds)
    yield from (total, latency)


def _by_model(name: str, meaning: str, label: str, counters: SharedCounters) -> Metric:
    rows = CounterMetricFamily(f"spanfit_{name}", meaning, labels=["model", label])
    for values, (count,) in counters.totals().items():
        if prefixes.reaches(str(values[0])):
            rows.add_metric([*map(str, values)], count)
    return rows


def _backlog(workload: JobStats) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("spanfit_unfinished_jobs", "The queue's depth.", labels=["state"])
    for state in UNFINISHED:
        jobs.add_metric([state], workload.unfinished.get(state, 0))
    yield jobs
    yield _gauge("queue_wait_seconds", "Age of the oldest queued job.", workload.longest_wait)
    yield _gauge("schedule_lag_seconds", "How overdue a schedule is.", workload.schedule_lag)
    yield _gauge("worker_nodes", "Worker nodes that are alive.", workload.nodes)
    yield _gauge("trainers", "Training processes that those nodes may run.", workload.trainers)


def _outcomes(ended: JobDurations) -> Iterator[Metric]:
    total = CounterMetricFamily("spanfit_jobs", "Jobs that have ended.", labels=["state"])
    duration = HistogramMetricFamily(
        "spanfit_job_seconds", "How long their last attempts ran.", labels=["state"]
    )
    for state in (state for state in JobState if state not in UNFINISHED):
        counts = [ended.counts[state, index] for index in range(len(DURATION_BOUNDS) + 1)]
        total.add_metric([state], sum(counts))
        duration.add_metric([state], _buckets(DURATION_BOUNDS, counts), ended.seconds[state])
    yield from (total, duration)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"spanfit_{name}", meaning, value)


def _buckets(bounds: Sequence[float], counts: Sequence[float]) -> list[tuple[str, float]]:
    edges = [*(str(float(bound)) for bound in bounds), "+Inf"]
    return list(zip(edges, accumulate(counts), strict=True))
