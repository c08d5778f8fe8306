"""How often 95% intervals cover the truth, and how wide they are.

Every case is screened. The worst of each type are then measured on more runs, fresh ones each
time, so the figure reported is that of a worst case and not of the worst luck.
"""

import itertools

import numpy as np

from benchmarks import coverage_cases as cases
from benchmarks.real_files import coverage_on
from benchmarks.table import Table

TARGET = 0.94
WIDEST = 1.15
ROUNDS = ((None, 200), (16, 1500), (2, 10_000))  # how many cases go on, and their runs


def tournament(entrants, measure):
    """The entrant with the lowest measure, and that measure."""
    for kept, runs in ROUNDS:
        results = sorted(
            ((measure(each, runs), each) for each in entrants[:kept]), key=lambda r: r[0]
        )
        entrants = [each for _, each in results]
    return results[0]


def main():
    rng = np.random.default_rng(1)
    table = Table(
        f"Coverage of 95% intervals. Targets: at least {TARGET:.0%}; width at most {WIDEST}",
        ["Figure", "Cases", "Lowest coverage", "Widest", "Worst case"],
    )
    by_kind = {}
    for case in cases.CASES:
        by_kind.setdefault(case.population.kind, []).append(case)
    for kind, entrants in by_kind.items():
        lowest, worst = tournament(entrants, lambda c, n: cases.measure(c, n, rng).covered / n)
        large = [case for case in entrants if case.reports >= 10_000]
        widest = -tournament(large, lambda c, n: -cases.measure(c, n // 2, rng).width)[0]
        met = lowest >= TARGET and widest <= WIDEST
        table.row(kind, len(entrants), f"{lowest:.1%}", f"{widest:.2f}", worst, met=met)

    grid = cases.QUANTILE_MIXES, cases.EPSILONS, cases.DEVICES, cases.SETTINGS
    entrants = list(itertools.product(*grid))
    lowest, worst = tournament(
        entrants,
        lambda c, n: cases.measure_quantiles(cases.QUANTILE_MIXES[c[0]], *c[1:], n, rng) / n,
    )
    described = "{}, epsilon {}, {:,} devices, {}".format(*worst)
    table.row("quantiles", len(entrants), f"{lowest:.1%}", "", described, met=lowest >= TARGET)

    real = Table("Coverage on real data, by metric", ["File", "Metric", "Intervals", "Coverage"])
    for name, runs in (("msweb", 100), ("shoppers", 2000)):
        for metric, (covered, intervals) in coverage_on(name, runs).items():
            share = covered / intervals
            real.row(name, metric, f"{intervals:,}", f"{share:.1%}", met=share >= TARGET)
    return table.met and real.met


if __name__ == "__main__":
    raise SystemExit(not main())
