"""Reproduce both papers: python -m benchmarks.papers --data DIR [SECTION ...]

DIR/papers holds sonar.csv, sonar_split.csv and waveform.csv. Times are CPU time on one thread.
"""

import argparse
from pathlib import Path

import scipy.linalg  # noqa: F401 - loaded now, so that no run pays for it and its threads are capped
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from benchmarks.papers import corners, monitor
from benchmarks.papers.figure import boundaries

SECTIONS = {
    "quickprop": ("Table 1: Quickprop", lambda args: monitor.comparison("Quickprop", args.data)),
    "backprop": ("Table 2: backprop", lambda args: monitor.comparison("backprop", args.data)),
    "cascade": (
        "Table 3: cascade-correlation",
        lambda args: monitor.comparison("cascade", args.data),
    ),
    "figure": ("Ten epochs", lambda args: boundaries(args.figure)),
    "spirals": ("Two spirals", lambda args: monitor.spirals()),
    "accuracy": ("Test accuracy with 12 hidden units", lambda args: monitor.accuracy(args.data)),
    "generalising": ("Rows answered, rows right", lambda args: corners.generalising(args.data)),
    "building": ("Building corner networks", lambda args: corners.building()),
    "predicting": (
        "CC4 against brute-force neighbours",
        lambda args: corners.predicting(args.data),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--figure", type=Path, default=Path("docs/benchmarks/ten-epochs.png"))
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    with threadpool_limits(1):
        for name in args.sections or SECTIONS:
            title, rows = SECTIONS[name]
            print_table(title, rows(args))


if __name__ == "__main__":
    main()
