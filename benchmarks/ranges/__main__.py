"""Ranges, thresholds by cost, and `top`: how good they are, and what they cost.

python -m benchmarks.ranges --data DIR [ranges series costs requests batch tune]
"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.learner.tables import catalogue, splits
from benchmarks.ranges import accuracy, contestants, speed

SECTIONS = {
    section.__name__: section
    for section in (accuracy.ranges, accuracy.series, accuracy.costs, speed.requests, speed.batch)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    arguments = parser.parse_args()
    small = next(splits(arguments.data, catalogue(arguments.data, "suite")["concrete"]))
    contestants.spanfit(small)  # so that nobody's first call pays for imports
    contestants.light_gbm(small)
    with threadpool_limits(1):
        for name in arguments.sections:
            (SECTIONS | {"tune": accuracy.tune})[name](arguments.data)


if __name__ == "__main__":
    main()
