"""Replays two time series through the HTTP API, to show what retraining gains and costs.

Each step appends 1,000 rows, retrains on the newest 4,000, and scores the next 1,000.
"""

import argparse
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from tests.service import Service, ok

STEP, WINDOW = 1_000, 4_000
PEER_REFITS = 8

# Both files are in time order. `casual` and `registered` add up to the target.
SERIES = {
    "electricity": {"target": "class", "ignore": ["row"]},
    "bike-sharing-hourly": {"target": "cnt", "ignore": ["row", "instant", "casual", "registered"]},
}
POLICIES = {
    "never": None,
    "`full`, `promote: always`": {"mode": "full", "promote": "always"},
    "`full`": {"mode": "full"},
    "`refresh`": {"mode": "refresh"},
    "`auto`": {"mode": "auto"},
}


@dataclass
class Replay:
    metrics: list[dict] = field(default_factory=list)  # of each step's champion, on the next rows
    versions: list[dict] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)

    def score(self) -> float:
        if "accuracy" in self.metrics[0]:
            return 100 * mean(step["accuracy"] for step in self.metrics)
        return mean(step["rmse"] ** 2 for step in self.metrics) ** 0.5


def csv(frame: pl.DataFrame, start: int, rows: int) -> bytes:
    return frame.slice(start, rows).write_csv().encode()


def steps(frame: pl.DataFrame) -> range:
    """Where each appended batch ends."""
    return range(WINDOW + STEP, len(frame) - STEP + 1, STEP)


def replay(
    service: Service, name: str, frame: pl.DataFrame, spec: dict, request: dict | None
) -> Replay:
    service.upload(name, csv(frame, 0, WINDOW))
    service.train(name, window=WINDOW, **spec)
    result = Replay()
    for end in steps(frame):
        batch, row = csv(frame, end - STEP, STEP), csv(frame, end, 1)
        started = time.perf_counter()
        service.append(name, batch)
        if request is not None:
            outcome = service.retrain(name, **request)["result"]
            if outcome["promoted"]:
                served_by = service.predict(name, row)["version"]
                result.latencies.append(time.perf_counter() - started)
                assert served_by == outcome["version"]
            result.versions.append(service.read(f"/v1/models/{name}/versions/latest"))
        scored = service.post(f"/v1/models/{name}/evaluate", content=csv(frame, end, STEP))
        result.metrics.append(ok(scored)["metrics"])
    return result


def summarise(policy: str, replays: list[Replay]) -> dict:
    scores = [each.score() for each in replays]
    versions = [version for each in replays for version in each.versions]
    latencies = [seconds for each in replays for seconds in each.latencies]
    heading = "Accuracy, %" if "accuracy" in replays[0].metrics[0] else "RMSE"
    return {
        "Retraining": policy,
        heading: f"{mean(scores):.1f}",
        "Range over seeds": f"{min(scores):.1f} to {max(scores):.1f}",
        "Refreshed": share([version["mode"] == "refresh" for version in versions]),
        "Promoted": share([version["gate"]["promoted"] for version in versions]),
        "`training.seconds`, ms": milliseconds([v["training"]["seconds"] for v in versions]),
        "Append to prediction, ms": milliseconds(latencies),
    }


def share(flags: list[bool]) -> str:
    return f"{mean(flags):.0%}" if flags else ""


def milliseconds(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):.1f}" if seconds else ""


def compare_policies(service: Service, series: str, frame: pl.DataFrame, spec: dict, seeds: int):
    for number, (policy, request) in enumerate(POLICIES.items()):
        replays = [
            replay(service, f"{series}-{number}-{seed}", frame, spec | {"seed": seed}, request)
            for seed in range(seeds)
        ]
        yield summarise(policy, replays)


def refit_peer(frame: pl.DataFrame) -> dict:
    """scikit-learn's default MLP, on windows spread over the electricity replay."""
    inputs, labels = frame.drop("row", "class").to_numpy(), frame["class"].to_numpy()
    seconds = []
    for end in steps(frame)[:: len(steps(frame)) // PEER_REFITS]:
        model = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            started = time.perf_counter()
            model.fit(inputs[end - WINDOW : end], labels[end - WINDOW : end])
            seconds.append(time.perf_counter() - started)
    return {"Learner": "scikit-learn's `MLPClassifier`", "Refit, ms": milliseconds(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds suite/NAME.csv.gz")
    parser.add_argument("--series", choices=SERIES, nargs="+", default=list(SERIES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--order-by", action="store_true", help="hold out the newest rows")
    arguments = parser.parse_args()
    for series in arguments.series:
        file = arguments.data / "suite" / f"{series}.csv.gz"
        frame = pl.read_csv(file, infer_schema_length=None).with_row_index("row")
        spec = SERIES[series] | ({"order_by": "row"} if arguments.order_by else {})
        with TemporaryDirectory() as folder, Service(f"sqlite:///{folder}/replay.db") as service:
            print_table(series, compare_policies(service, series, frame, spec, arguments.seeds))
        if series == "electricity" and not arguments.order_by:
            print_table("The same windows without Spanfit", [refit_peer(frame)])


if __name__ == "__main__":
    main()
