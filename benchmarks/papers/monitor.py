"""Teng and Wah's Tables 1 to 3: each trainer with and without the monitor, all of them tuned."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks.papers import problems as problems
from benchmarks.papers.problems import Problem, Run, run
from spanfit.learning.problem import TrainingError

RUNS = 30
TUNING_SEEDS = range(100, 115)
LAG = 1.5  # mean runs by which a setting may trail the best before it is dropped
MAX_EPOCHS = 1000
MONITORS = ("off", "paper", "relaxed")
RATES = (4.5, 3, 6, 2, 10, 1.5, 1, 0.7, 0.3, 15, 25)
GRIDS = {
    "Quickprop": {"learning_rate": RATES, "max_growth": (1.75, 2.25)},
    "backprop": {
        "learning_rate": RATES,
        "momentum": (0.8, 0.9, 0.95, 0.98, 0.6),
        "batch_size": (1000, 64),
    },
    "cascade": {"learning_rate": (None, 10, 3, 1, 0.3)},
}
SHORT = {
    "learning_rate": "rate",
    "max_growth": "growth",
    "momentum": "momentum",
    "batch_size": "batch",
    "check_every": "every",
}

# Mean, least and most epochs, then the same in seconds. The paper gives no widths.
PUBLISHED = {
    ("Quickprop", "XOR", "off"): (44.93, 21, 304, 0.031, 0.01, 0.18),
    ("Quickprop", "XOR", "paper"): (1.17, 1, 3, 0.0008, 0.0007, 0.002),
    ("Quickprop", "SONAR", "off"): (366.3, 131, 818, 47.89, 17.05, 106.4),
    ("Quickprop", "SONAR", "paper"): (74.27, 1, 564, 19.46, 0.26, 147.9),
    ("Quickprop", "WAVEFORM", "off"): (221.5, 105, 442, 28.87, 28.87, 59.07),
    ("Quickprop", "WAVEFORM", "paper"): (66.2, 8, 409, 17.69, 2.29, 107.9),
    ("backprop", "XOR", "off"): (182.3, 73, 508, 0.15, 0.03, 0.9),
    ("backprop", "XOR", "paper"): (1, 1, 1, 0.0008, 0.0008, 0.0008),
    ("backprop", "SONAR", "off"): (245.9, 94, 750, 42.73, 16.26, 129.4),
    ("backprop", "SONAR", "paper"): (32.13, 1, 218, 11.3, 0.513, 75.73),
    ("backprop", "WAVEFORM", "off"): (116.5, 95, 177, 22.68, 18.61, 34.07),
    ("backprop", "WAVEFORM", "paper"): (47.9, 9, 135, 18.7, 3.67, 52.29),
    ("cascade", "XOR", "off"): (54.14, 47, 67, 0.024, 0.01, 0.03),
    ("cascade", "XOR", "paper"): (43, 37, 50, 0.01, 0.001, 0.02),
    ("cascade", "SONAR", "off"): (389.6, 298, 554, 6.16, 4.36, 9.97),
    ("cascade", "SONAR", "paper"): (277.7, 218, 491, 5.94, 4.47, 10.81),
    ("cascade", "WAVEFORM", "off"): (491.7, 406, 618, 11.88, 9.55, 14.6),
    ("cascade", "WAVEFORM", "paper"): (532.5, 319, 783, 14.61, 9.2, 20.33),
}


def comparison(trainer: str, data: Path) -> Iterator[dict]:
    for name, problem, widths in (
        ("XOR", problems.xor(), [3]),
        ("SONAR", problems.sonar(data), [24, 80, 200]),
        ("SONAR, raw", problems.sonar(data, scale=False), [24, 80, 200]),
        ("WAVEFORM", problems.waveform(data), [24, 80, 200]),
    ):
        if (trainer, name, "off") in PUBLISHED:
            yield from _published(trainer, name)
        for shape in [{}] if trainer == "cascade" else [{"hidden": [width]} for width in widths]:
            yield from _measured(trainer, name, problem, {"stop": "40-20-40", **shape})


def _published(trainer: str, name: str) -> Iterator[dict]:
    for monitor in MONITORS[:2]:
        figures = PUBLISHED[trainer, name, monitor]
        yield {
            "Problem": f"*{name}, published*",
            "Hidden units": "",
            "Monitor": monitor,
            "Epochs": "{:g} ({:g}-{:g})".format(*figures[:3]),
            "Time": "{:g} s ({:g}-{:g})".format(*figures[3:]),
            "Speed-up": f"{PUBLISHED[trainer, name, 'off'][3] / figures[3]:.1f}",
            "Met": "",
            "Test accuracy": "",
            "Tuned to": "",
        }


def _measured(trainer: str, name: str, problem: Problem, fixed: dict) -> Iterator[dict]:
    tuned = {"off": _tune(trainer, problem, {**fixed, "monitor": "off"}, [])}
    for monitor in MONITORS[1:]:
        tuned[monitor] = _tune(trainer, problem, {**fixed, "monitor": monitor}, [tuned["off"]])
    runs = {monitor: [] for monitor in MONITORS}
    for seed in range(RUNS):  # interleaved, so that a busy moment slows all three alike
        table = problem(seed)
        for monitor in MONITORS:
            options = {**fixed, "monitor": monitor, **tuned[monitor]}
            runs[monitor].append(run(trainer, table, options, seed))
    for monitor, results in runs.items():
        yield {
            "Problem": name,
            "Hidden units": _spread([r.report.hidden_units for r in results]),
            "Monitor": monitor,
            "Epochs": _spread([r.report.epochs for r in results]),
            "Time": "{:.2f} ms ({:.2f}-{:.2f})".format(*_range([r.ms for r in results])),
            "Speed-up": f"{_mean_ms(runs['off']) / _mean_ms(results):.2f}",
            "Met": sum(r.met for r in results),
            "Test accuracy": "" if name == "XOR" else f"{mean(r.accuracy for r in results):.1%}",
            "Tuned to": ", ".join(f"{SHORT[k]} {v}" for k, v in tuned[monitor].items() if v),
        }


def _tune(trainer: str, problem: Problem, fixed: dict, first: list[dict]) -> dict:
    """The settings that meet the criterion soonest on seeds of their own. `first` go first."""
    grid = dict(GRIDS[trainer])
    if fixed["monitor"] == "paper" and trainer != "cascade":
        grid["check_every"] = (None, 8)
    tables = [problem(seed) for seed in TUNING_SEEDS]
    best, record, epochs = None, [], MAX_EPOCHS
    for settings in first + [dict(zip(grid, v, strict=True)) for v in product(*grid.values())]:
        budget = {} if trainer == "cascade" else {"max_epochs": epochs}
        results = _trial(trainer, tables, {**fixed, **settings, **budget}, record)
        if results:
            best, record = settings, [r.ms for r in results]
            epochs = min(MAX_EPOCHS, 8 + 5 * max(r.report.epochs for r in results))
            if not any(r.report.steps for r in results):
                break  # no weight was updated, so only noise could favour other settings
    return best


def _trial(trainer: str, tables: list, options: dict, record: list[float]) -> list[Run] | None:
    """None once the runs fall behind the `record` times. A stuck run costs its time."""
    results = []
    for seed, table in zip(TUNING_SEEDS, tables, strict=True):
        try:
            results.append(run(trainer, table, options, seed))
        except TrainingError:
            return None
        cut_short = not results[-1].met and results[-1].report.epochs < MAX_EPOCHS
        if cut_short or (record and _is_behind([r.ms for r in results], record)):
            return None
    return results


def _is_behind(times: list[float], record: list[float]) -> bool:
    return sum(times) >= min(sum(record), sum(record[: len(times)]) + LAG * mean(record))


def _mean_ms(results: list[Run]) -> float:
    return mean(r.ms for r in results)


def _range(values: list[float]) -> tuple[float, float, float]:
    return mean(values), min(values), max(values)


def _spread(values: list[int]) -> str:
    return str(values[0]) if len(set(values)) == 1 else "{:.1f} ({}-{})".format(*_range(values))


def spirals() -> Iterator[dict]:
    table = problems.two_spirals()
    for monitor in MONITORS:
        options = {"stop": "40-20-40", "monitor": monitor}
        results = [run("cascade", table, options, seed) for seed in range(RUNS)]
        yield {
            "Monitor": monitor,
            "Hidden units": _spread([r.report.hidden_units for r in results]),
            "Epochs": _spread([r.report.epochs for r in results]),
            "Time": f"{_mean_ms(results):.0f} ms",
            "Met": sum(r.met for r in results),
        }


def accuracy(data: Path) -> Iterator[dict]:
    """Twelve hidden units, and default rates."""
    criterion = {"stop": "40-20-40", "monitor": "off"}
    for name, problem, runs, published in (
        ("SONAR, 13 random folds, raw inputs", problems.sonar_folds(data, scale=False), 130, 84.7),
        ("SONAR, 13 random folds, standardised", problems.sonar_folds(data, scale=True), 130, 84.7),
        ("WAVEFORM, 300 training rows", problems.waveform(data), RUNS, 86),
        ("WAVEFORM, 3,000 training rows", problems.waveform(data, 3000), 5, 86),
    ):
        row = {"Problem": name, "Runs": runs, "Published": f"{published}%"}
        for trainer, (label, options) in product(
            ("backprop", "Quickprop"), (("40-20-40", criterion), ("defaults", {}))
        ):
            options = {"hidden": [12], **options}
            results = [run(trainer, problem(seed), options, seed) for seed in range(runs)]
            row[f"{trainer}, {label}"] = f"{mean(r.accuracy for r in results):.1%}"
        yield row
