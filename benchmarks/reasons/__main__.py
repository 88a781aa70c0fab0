"""`explain` beside exact Shapley values, shap's KernelExplainer and LightGBM's `pred_contrib`.

python -m benchmarks.reasons {accuracy,words,speed,served} --data DIR [--tables NAME ...]
"""

import argparse
import http.client
import logging
import re
import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.learner import peers
from benchmarks.learner.tables import Split, catalogue, clock, splits
from benchmarks.markdown import print_table
from benchmarks.reasons.references import Game, explained_class, quantity
from benchmarks.serving.__main__ import ours, spanfit
from benchmarks.serving.models import MIXED, NUMBERS, WITH_TEXT
from spanfit.modeling import pipeline
from spanfit.modeling.artifact.predictor import PredictionOptions, Predictor
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.reasons.background import SAMPLE_ROWS, Background
from spanfit.tables.cells import Cells

MOST_EXACT_FEATURES = 12
COMPARED_ROWS = 100
REAL_ROWS = 1000
TIMED_ROWS = 200
ALL = PredictionOptions(explain="all")


class Case(NamedTuple):
    split: Split
    held_back: bool
    predictor: Predictor

    @property
    def title(self) -> dict:
        name = self.split.name + " †" * self.held_back
        return {"Table": name, "Features": len(self.predictor.columns)}

    def cells(self, rows: slice, most: int) -> Cells:
        table = self.split.part(rows)
        return replace(table, frame=table.frame.head(most)).cells(self.predictor.schema.names)

    def games(self, background: Inputs, rows: int) -> Iterator[Game]:
        inputs = self.predictor.schema.inputs(self.cells(self.split.test, rows))
        for row in range(len(inputs)):
            yield Game(self.predictor, background, inputs.take(slice(row, row + 1)))


def cases(arguments: argparse.Namespace) -> Iterator[Case]:
    entries = catalogue(arguments.data, "suite") | catalogue(arguments.data, "business")
    for name in arguments.tables or sorted(entries):
        split = next(splits(arguments.data, entries[name]))
        task = "regression" if split.regression else "classification"
        spec = {"dataset": name, "target": split.targets, "task": task}
        version = pipeline.train(
            split.part(split.train), spec, None, lambda _: None
        ).candidate.version
        yield Case(split, entries[name]["held_back"], Predictor.load(version.predictor.dump()))


def summarised(rows: Iterator[dict], mean: Callable, digits: int) -> Iterator[dict]:
    """With its floats rounded, and their means over all tables and over those held back."""

    def rounded(row: dict) -> dict:
        return {
            k: f"{v:,.{digits if v < 100 else 0}f}" if isinstance(v, float) else v
            for k, v in row.items()
        }

    seen = []
    for row in rows:
        seen.append(row)
        yield rounded(row)
    for title, some in (("All", seen), ("Held back", [r for r in seen if "†" in r["Table"]])):
        if some:
            floats = (name for name, value in some[0].items() if isinstance(value, float))
            means = {name: float(mean([row[name] for row in some])) for name in floats}
            yield rounded(dict.fromkeys(some[0], "") | {"Table": f"**{title}**"} | means)


def accuracy(arguments: argparse.Namespace) -> Iterator[dict]:
    """The same first reason, and the summed error as a share of the summed effects, in percent"""

    def compared(case: Case) -> dict:
        predictor, rng, row = case.predictor, np.random.default_rng(0), case.title
        schema, cells = predictor.schema, case.cells(case.split.test, COMPARED_ROWS)
        answer = predictor.predict(cells, ALL).outputs
        reasons = zip(answer["reasons"], answer["reason_effects"], strict=True)
        own = np.array([[e[named.index(name)] for name in schema.names] for named, e in reasons])
        made = case.games(predictor.background.inputs(schema), len(own))
        real = case.games(schema.inputs(case.cells(case.split.train, REAL_ROWS)), len(own))
        for title, reference in (
            ("Exact", np.array([game.exact() for game in made])),
            ("Real rows", np.array([game.sampled(rng) for game in real])),
        ):
            same = np.abs(own).argmax(axis=1) == np.abs(reference).argmax(axis=1)
            row[f"{title}: first"] = 100 * same.mean()
            row[f"{title}: error"] = 100 * np.abs(own - reference).sum() / np.abs(reference).sum()
        return row

    narrow = (c for c in cases(arguments) if 1 < len(c.predictor.columns) <= MOST_EXACT_FEATURES)
    return summarised(map(compared, narrow), np.mean, 0)


def words(arguments: argparse.Namespace) -> Iterator[dict]:
    """How often the word whose deletion takes most from a text's effect is named, in percent"""
    for case in cases(argparse.Namespace(data=arguments.data, tables=list(peers.FREE_TEXT))):
        predictor, [name], places = case.predictor, peers.FREE_TEXT[case.split.name], []
        schema, table = predictor.schema, case.split.part(case.split.test)
        answer = predictor.predict(case.cells(case.split.test, 300), ALL).outputs
        for row, features in enumerate(answer["reasons"]):
            at = features.index(name)
            text, named = answer["reason_values"][row][at], answer["reason_words"][row][at]
            each = sorted(set(re.findall(r"[^\W_]+", (text or "").lower())))
            if len(each) > 3:
                texts = [text, *(re.sub(rf"(?i)\b{word}\b", "", text) for word in each)]
                frame = table.frame[[row] * len(texts)].with_columns(pl.Series(name, texts))
                inputs = schema.inputs(replace(table, frame=frame).cells(schema.names))
                values = quantity(
                    predictor, inputs, explained_class(predictor, inputs.take(slice(1)))
                )
                best = each[np.argmax((values[0] - values[1:]) * answer["reason_effects"][row, at])]
                places.append([best in named.lower().split()[:n] for n in (1, 3)] + [1 / len(each)])
        shares = (100 * np.mean(places, axis=0)).round().astype(int)
        yield {"Table": case.split.name, "Texts": len(places)} | dict(
            zip(("First", "Among the three", "A random word"), shares, strict=True)
        )


def light_gbm(split: Split) -> tuple[np.ndarray, list]:
    """The table as it reads it, and a booster with its defaults for each target."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    numbers, codes, _ = peers.prepared(split, [])
    matrix, kind = (
        np.hstack([codes, numbers]),
        LGBMRegressor if split.regression else LGBMClassifier,
    )
    categories = {"categorical_feature": list(range(codes.shape[1]))}
    return matrix, [
        kind(n_jobs=1, verbose=-1).fit(matrix[split.train], truth, **categories).booster_
        for truth in split.truth[split.train].reshape(split.train_rows, -1).T
    ]


def microseconds(work: Callable[[], object], rows: int = 1, repeat: int = 3) -> float:
    return 1e6 * min(timeit.repeat(work, timer=clock, number=1, repeat=repeat)) / rows


def speed(arguments: argparse.Namespace) -> Iterator[dict]:
    """Microseconds a row"""
    import shap

    logging.getLogger("shap").setLevel(logging.ERROR)

    def timed(case: Case) -> dict:
        predictor, split = case.predictor, case.split
        schema, cells = predictor.schema, case.cells(split.test, TIMED_ROWS)
        own = microseconds(lambda: predictor.predict(cells, ALL), len(cells))
        alone = microseconds(lambda: predictor.predict(cells.take(slice(1)), ALL), repeat=50)

        matrix, models = light_gbm(split)
        batch = matrix[split.test][:TIMED_ROWS]
        trees = microseconds(
            lambda: [m.predict(batch, pred_contrib=True, num_threads=1) for m in models], len(batch)
        )
        game = next(case.games(predictor.background.inputs(schema), 1))
        pool = np.arange(game.row + 1.0)[:, None].repeat(game.columns, axis=1)
        explainer = shap.KernelExplainer(game.values, pool[:-1])
        kernel = microseconds(lambda: explainer.shap_values(pool[-1], silent=True), repeat=2)
        sample = case.cells(split.train, SAMPLE_ROWS)
        return case.title | {
            "Spanfit": own,
            "One row alone": alone,
            "LightGBM": trees,
            "Times as fast": trees / own,
            "KernelExplainer": kernel,
            "Times as fast ": kernel / own,
            "Making the background": microseconds(lambda: Background.of(schema.inputs(sample))),
        }

    several = (case for case in cases(arguments) if len(case.predictor.columns) > 1)
    return summarised(map(timed, several), gmean, 1)


def served(arguments: argparse.Namespace) -> Iterator[dict]:
    """Over HTTP on one connection, from Python: the median in milliseconds"""
    tables = {"default": NUMBERS, "mixed": MIXED, "text": WITH_TEXT}
    with spanfit(*tables) as service:
        connection = http.client.HTTPConnection("127.0.0.1", service.port)

        def milliseconds(model: str, rows: int, query: str) -> str:
            body = ours(service, model, tables[model].head(rows).to_dicts()).body

            def call() -> None:
                connection.request("POST", f"/v1/models/{model}/predict{query}", body)
                response = connection.getresponse()
                assert response.read() and response.status == 200  # noqa: PT018

            times = timeit.repeat(call, number=1, repeat=max(500 // rows, 5))
            return f"{1e3 * np.median(times):.2f}"

        for model, table in tables.items():
            yield {"Model": model, "Features": table.width} | {
                f"{rows:,} {query or 'plain'}": milliseconds(model, rows, query)
                for rows in (1, 1000)
                for query in ("", "?explain=3", "?explain=all")
            }


SECTIONS = {each.__name__: each for each in (accuracy, words, speed, served)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="*")
    arguments = parser.parse_args()
    section = SECTIONS[arguments.section]
    with threadpool_limits(1):
        print_table(section.__doc__, section(arguments))


if __name__ == "__main__":
    main()
