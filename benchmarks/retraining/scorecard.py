"""How often drift and the gate are right, on public tables with planted incidents."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.learner.tables import catalogue
from benchmarks.markdown import print_table
from benchmarks.retraining import peer
from benchmarks.retraining.incidents import Feed, Incident, incidents, slow_shifts
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.report import drift
from spanfit.modeling.pipeline import Outcome, retrain, train
from spanfit.modeling.spec import Retrain
from spanfit.tables.reading import read_table
from spanfit.tables.table import Table

FEWEST_ROWS = 4_000
TRAINED = LATER = 4_000  # at most, and half of the table each
SOUND_BATCHES = {200: 6, 1_000: 2}  # by their rows
STEPS, STEP_ROWS = 10, 200  # of a stream
COSTLY = 0.2  # of the model's skill
SOUND, STREAM, WORSE_SPEC = "Sound batch", "Sound stream", "Worse spec"


@dataclass
class Case:
    table: str
    held_back: bool
    name: str
    rows: int
    cost: float
    alarm: bool
    retrains: int = 0
    rejected: int = 0
    batch: peer.Batch | None = None
    peer_alarm: peer.Alarm | None = None

    @property
    def is_sound(self) -> bool:
        return self.name in (SOUND, STREAM)


@dataclass(frozen=True)
class Trial:
    entry: dict
    feed: Feed
    later: pl.DataFrame

    @classmethod
    def of(cls, entry: dict, table: Table, seed: int) -> "Trial":
        frame = table.frame.sample(fraction=1, shuffle=True, seed=seed)
        old = replace(table, frame=frame.head(min(TRAINED, len(frame) // 2)))
        spec = {"dataset": "rows", "target": entry["target"], "task": entry["task"]}
        champion = train(old, spec, None, lambda _: None).candidate.version
        return cls(entry, Feed(champion, old), frame.slice(len(old), LATER))

    def cases(self) -> Iterator[Case]:
        planted = incidents(self.feed)
        for rows, count in SOUND_BATCHES.items():
            for at in range(count):
                yield self.batch(SOUND, self.later.slice(at * rows, rows), 0, retrains=at < 2)
            for name, plant in planted.items():
                yield self.batch(
                    name, plant(self.later.tail(rows)), self.cost(plant), "labels" in name
                )
        yield self.stream(STREAM, lambda share: lambda frame: frame)
        for name, shift in slow_shifts(self.feed).items():
            yield self.stream(name, shift)
        yield from self.worse_specs()

    def cost(self, plant: Incident) -> float:
        return 1 - self.feed.skill(plant(self.later)) / self.feed.skill(self.later)

    def case(self, name: str, batch: pl.DataFrame, cost: float, alarm: bool) -> Case:
        case = Case(self.entry["name"], self.entry["held_back"], name, len(batch), cost, alarm)
        return replace(case, batch=peer.Batch(self.feed, batch))

    def batch(self, name: str, batch: pl.DataFrame, cost: float, retrains: bool) -> Case:
        feed = self.feed
        case = self.case(
            name, batch, cost, drift(feed.champion, feed.as_table(batch), all_new=True).drifted
        )
        if retrains:
            verdict = self.retrain(feed.champion, [feed.table.frame, batch]).verdict
            case.retrains, case.rejected = 1, not verdict.promoted
        return case

    def stream(self, name: str, shift) -> Case:
        """It retrains after each step, and drift is asked only after the last retraining."""
        champion, parts, waiting, rejected = self.feed.champion, [self.feed.table.frame], [], 0
        for step in range(STEPS):
            parts.append(shift((step + 1) / STEPS)(self.later.slice(step * STEP_ROWS, STEP_ROWS)))
            candidate, verdict = self.retrain(champion, parts)
            champion = candidate.version if verdict.promoted else champion
            waiting = [] if verdict.promoted else [*waiting, parts[-1]]
            rejected += not verdict.promoted
        new = self.feed.as_table(pl.concat([parts[-1].clear(), *waiting], how="vertical_relaxed"))
        case = self.case(
            name, parts[-1], self.cost(shift(1)), drift(champion, new, all_new=True).drifted
        )
        return replace(case, retrains=STEPS, rejected=rejected)

    def worse_specs(self) -> Iterator[Case]:
        """Without its best feature, or its best two, after one new row or a thousand."""
        feed, ranked = self.feed, self.feed.ranked()
        for dropped, rows in (1, 1_000), (2, 1):
            if len(ranked) <= dropped:
                continue
            table = feed.as_table(pl.concat([feed.table.frame, self.later.head(rows)]))
            spec = feed.champion.summary.requested_spec | {"features": ranked[dropped:]}
            candidate, verdict = train(table, spec, feed.champion, lambda _: None)
            unseen = self.later.slice(1_000)
            cost = 1 - feed.skill(unseen, candidate.version) / feed.skill(unseen)
            case = self.case(WORSE_SPEC, self.later.head(rows), cost, not verdict.promoted)
            yield replace(case, batch=None, retrains=1, rejected=not verdict.promoted)

    def retrain(self, champion: TrainedVersion, parts: list[pl.DataFrame]) -> Outcome:
        table = self.feed.as_table(pl.concat(parts, how="vertical_relaxed"))
        return retrain(table, champion, Retrain(), lambda _: None)


def run(data: Path, seeds: range, only: list[str] | None) -> Iterator[Case]:
    for entry in (catalogue(data, "suite") | catalogue(data, "business")).values():
        if only and entry["name"] not in only:
            continue
        table = read_table((data / entry["path"]).read_bytes())
        kept = tuple(column for column in table.columns if column.name not in entry["drop"])
        if len(table) >= FEWEST_ROWS:
            for seed in seeds:
                yield from Trial.of(
                    entry, Table(table.frame.drop(entry["drop"]), kept), seed
                ).cases()


def share(count: float, total: int) -> str:
    return f"{count / total:.1%}" if total else ""


def line(name: str, cases: list[Case]) -> dict:
    asked = [case.peer_alarm for case in cases if case.peer_alarm]
    retrains = sum(case.retrains for case in cases)
    return {
        "": name,
        "Cases": len(cases),
        "Spanfit": share(sum(case.alarm for case in cases), len(cases)),
        "Evidently, any test": share(sum(alarm.any_test for alarm in asked), len(asked)),
        "Evidently, whole table": share(sum(alarm.table for alarm in asked), len(asked)),
        "Retrains": retrains or "",
        "Rejected": share(sum(case.rejected for case in cases), retrains),
    }


def report(cases: list[Case]) -> None:
    costly = [case for case in cases if not case.is_sound and case.cost >= COSTLY]
    of_rows = [case for case in costly if case.name != WORSE_SPEC]
    sound = [case for case in cases if case.is_sound]
    groups = {
        name: [c for c in costly if c.name == name] for name in sorted({c.name for c in costly})
    }
    groups |= {
        "**Incidents in the rows**": of_rows,
        **{f"in {rows:,} rows": [c for c in of_rows if c.rows == rows] for rows in SOUND_BATCHES},
        "on held-back tables": [case for case in of_rows if case.held_back],
        "**Sound batches and streams**": sound,
        "streams alone": [case for case in sound if case.name == STREAM],
        "on the held-back tables": [case for case in sound if case.held_back],
    }
    tables = len({case.table for case in cases})
    print_table(f"Alarms on {tables} tables", (line(*group) for group in groups.items()))
    wrong = [c for c in costly if not c.alarm] + [c for c in sound if c.alarm or c.rejected]
    print("Wrong:", ", ".join(f"{c.table} ({c.name}, {c.rows}, {c.rejected})" for c in wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds suite/ and business/")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 1), metavar=("FIRST", "STOP"))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--peer", type=Path, help="a folder for Evidently's own environment")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        cases = list(run(arguments.data, range(*arguments.seeds), arguments.tables))
    if arguments.peer:
        asked = [case for case in cases if case.batch and (case.is_sound or case.cost >= COSTLY)]
        alarms = peer.alarms(arguments.peer, [case.batch for case in asked])
        for case, alarm in zip(asked, alarms, strict=True):
            case.peer_alarm = alarm or peer.Alarm(not case.is_sound, not case.is_sound)
        print(f"Evidently raised {alarms.count(None)} errors, which count as right answers.")
    report(cases)


if __name__ == "__main__":
    main()
