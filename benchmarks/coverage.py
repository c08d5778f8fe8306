"""How often 95% intervals cover the truth, and how wide they are. Name kinds to run only those.

Every case is screened. The worst of each kind are then measured on more runs, fresh ones each
time, so the figure reported is that of a worst case and not of the worst luck.
"""

import sys
from collections import defaultdict

import numpy as np

from benchmarks import coverage_cases as cases
from benchmarks.real_files import coverage_on
from benchmarks.table import Table

TARGET = 0.94
WIDEST = 1.15
ROUNDS = ((None, 200), (30, 1500), (3, 10_000))  # how many cases go on, and their runs
NO_IDEAL_WIDTH = ("quantile", "conditional share")  # set by the buckets, and by the condition


def tournament(entrants, measure):
    """The entrant with the lowest measure, and that measure."""
    for kept, runs in ROUNDS:
        results = [(measure(each, runs), each) for each in entrants[:kept]]
        results.sort(key=lambda result: result[0])
        entrants = [each for _, each in results]
    return results[0]


def simulated(kinds):
    table = Table(
        f"Coverage of 95% intervals. Targets: at least {TARGET:.0%}; width at most {WIDEST}",
        ["Figure", "Mode", "Cases", "Lowest coverage", "Widest", "Worst case"],
    )
    by_kind = defaultdict(list)
    for case in cases.CASES:
        if case.population.kind in (kinds or [case.population.kind]):
            by_kind[case.population.kind, "secure" if case.is_secure else "local"].append(case)
    for (kind, mode), entrants in by_kind.items():
        rng = np.random.default_rng(1)
        lowest, worst = tournament(
            entrants, lambda c, n, rng=rng: cases.measure(c, n, rng).coverage
        )
        widest = 0
        if kind not in NO_IDEAL_WIDTH:
            large = [case for case in entrants if case.is_large]
            widest, at = tournament(
                large, lambda c, n, rng=rng: -cases.measure(c, n // 2, rng).width
            )
            print(at, file=sys.stderr)
        cells = len(entrants), f"{lowest:.1%}", f"{-widest:.2f}" if widest else "", worst
        table.row(kind, mode, *cells, met=lowest >= TARGET and -widest <= WIDEST)
    return table.met


def real():
    table = Table("Coverage on real data, by metric", ["File", "Metric", "Intervals", "Coverage"])
    for name, runs in (("msweb", 30), ("shoppers", 2000)):
        for metric, (covered, intervals) in coverage_on(name, runs).items():
            share = covered / intervals
            table.row(name, metric, f"{intervals:,}", f"{share:.1%}", met=share >= TARGET)
    return table.met


def main(kinds=()):
    return simulated(kinds) if kinds else all([simulated(kinds), real()])


if __name__ == "__main__":
    raise SystemExit(not main(sys.argv[1:]))
