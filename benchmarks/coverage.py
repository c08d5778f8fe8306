"""How often 95% intervals cover the truth, and how wide they are.

Name kinds of figure, or `real` for the real data, to run only those.

Every case is screened. The worst of each kind are then measured on more runs, fresh ones each
time, so the figure reported is that of a worst case and not of the worst luck.
"""

import sys
from collections import defaultdict

import numpy as np

from benchmarks import coverage_cases as cases
from benchmarks.real_files import coverage_on
from benchmarks.table import Table, at_most

TARGET = 0.94
ROUNDS = ((None, 200), (30, 1500), (3, 10_000))  # how many cases go on, and their runs
NO_IDEAL_WIDTH = ("quantile", "conditional share")  # set by the buckets, and by the condition


def tournament(entrants, measure):
    """The lowest measure, and the entrant that has it."""
    for kept, runs in ROUNDS:
        results = [(measure(each, runs), each) for each in entrants[:kept]]
        results.sort(key=lambda result: result[0])
        entrants = [each for _, each in results]
    return results[0]


def greatest_width(entrants, rng):
    large = [case for case in entrants if case.is_large]
    return -tournament(large, lambda case, runs: -cases.measure(case, runs // 2, rng).width)[0]


def simulated(kinds):
    table = Table(
        f"Coverage of 95% intervals, which must be at least {TARGET:.0%}",
        ["Figure", "Mode", "Cases", "Lowest coverage", "Greatest width", "Worst case"],
    )
    by_kind = defaultdict(list)
    for case in cases.CASES:
        if case.population.kind in (kinds or [case.population.kind]):
            by_kind[case.population.kind, "secure" if case.is_secure else "local"].append(case)
    for (kind, mode), entrants in by_kind.items():
        rng = np.random.default_rng(1)
        lowest, worst = tournament(
            entrants, lambda case, runs, rng=rng: cases.measure(case, runs, rng).coverage
        )
        if kind in NO_IDEAL_WIDTH:
            width, shown = 0, ""
        elif mode == "local":
            shown = f"{(width := greatest_width(entrants, rng)):.2f}"
        else:
            # At a high epsilon the servers' noise is less than a device, or than a number's
            # rounding, and an interval can't be that narrow.
            width = greatest_width([case for case in entrants if case.epsilon <= 1], rng)
            shown = f"{width:.2f} ({greatest_width(entrants, rng):.2f} at any epsilon)"
        cells = f"{len(entrants):,}", f"{lowest:.1%}", shown, worst
        floor = 1.19 if (kind, mode) == ("joint", "local") else 1.15
        verdicts = [at_most(width, floor=floor, goal=1.15, unit=" in width")] if shown else []
        table.row(kind, mode, *cells, met=lowest >= TARGET, verdicts=verdicts)
    return table.met


def real():
    table = Table("Coverage on real data, by metric", ["File", "Metric", "Intervals", "Coverage"])
    for name, runs in (("msweb", 30), ("shoppers", 2000)):
        for metric, (covered, intervals) in coverage_on(name, runs).items():
            share = covered / intervals
            table.row(name, metric, f"{intervals:,}", f"{share:.1%}", met=share >= TARGET)
    return table.met


def main(kinds=()):
    met = [simulated(kinds)] if list(kinds) != ["real"] else []
    return all([*met, real()] if not kinds or "real" in kinds else met)


if __name__ == "__main__":
    raise SystemExit(not main(sys.argv[1:]))
