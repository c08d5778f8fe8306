"""How often a comparison calls a change `real` where nothing changed, and whether it finds one.

The two sides are different devices from one population, which is the least favourable case: the
same devices on both sides would differ by the noise alone.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.stats import binom

from benchmarks import coverage_cases as cases
from benchmarks import real_files
from benchmarks.population import draw_sums, lone_plan
from benchmarks.table import Table
from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import selected_of
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.tallies import Options
from tests.support.texts import cells_by_row, simulate

TARGET = 0.05
FLAG = 'type = "flag"'
TYPES = {
    "flag": (FLAG, [True, None]),
    "choice": ('type = "choice"\nitems = ["a", "b", "c"]', ["a", "b", "c", None]),
    "set": ('type = "set"\nitems = ["a", "b", "c"]', [{"a", "b"}, {"c"}, {"a"}, None]),
    "number": ('type = "number"\nmin = 0\nmax = 10', [0, 2.5, 10, None]),
    "histogram": ('type = "histogram"\nbuckets = [1, 2, 3, 4]', [1, 2, 3, 4, 5, None]),
    "joint": (cases.JOINT, ["true & 0", "false & 0", "false & 1", "true & 2"]),
    "text": ('type = "text"\nmax_length = 4', ["a", "b", "c", None]),
    "vector": ('type = "vector"\nlength = 2\nclip = 1', [[1, 0], [-1, 0], [0.6, 0.8], None]),
}


def side(plan, name, devices, days, rng):
    """These devices, as (held value, count), each with the same value on each of so many days."""
    metric, count = plan.metrics[name], sum(count for _, count in devices)
    uploads = [(held, count * days) for held, count in devices]
    if kind_of(metric).open_ended:
        texts, holders = zip(*uploads, strict=True)
        selected = simulate(plan, cells_by_row(metric, texts), holders, rng)
    else:
        reports, *counts = draw_sums(metric, uploads, 1, rng, batches=days)[0]
        selected = selected_of(plan, name, [(count * days, {name: (reports, counts)}, days)])
    return replace(selected, turnout=np.full(days, count))


def is_real(current, baseline):
    comparison = compare(current, baseline, Options(), 0)
    return any(each.real for each in comparison.changes + comparison.quantile_changes)


def steady_users(plan, name, values, runs, rng):
    """300 users who never change, split at random into two segments and compared over 10 days."""
    metric, alarms = plan.metrics[name], 0
    held = [value if value is None or metric.parts else metric.hold(value) for value in values]
    everyone = np.full(len(held), 300 // len(held))
    for _ in range(runs):
        some = rng.binomial(everyone, 0.5)
        halves = (list(zip(held, each, strict=True)) for each in (some, everyone - some))
        alarms += is_real(*(side(plan, name, half, 10, rng) for half in halves))
    return alarms


def dealt_onto_days(plan, values, runs, rng):
    """The values dealt at random onto 20 days, of which two are compared."""
    alarms = 0
    for _ in range(runs):
        days = rng.integers(20, size=len(values))
        sides = (list(Counter(values[days == day].tolist()).items()) for day in (0, 1))
        alarms += is_real(*(side(plan, "m", each, 1, rng) for each in sides))
    return alarms


def found(plan, runs, rng):
    """40% against 46% of 5,000 devices, each side drawn from a population with that share."""
    times = 0
    for _ in range(runs):
        holders = rng.binomial(5000, [0.46, 0.40])
        times += is_real(*(side(plan, "m", [(True, n), (None, 5000 - n)], 1, rng) for n in holders))
    return times


def main():
    rng = np.random.default_rng(1)
    table = Table(
        f"Comparisons with a `real` change where there is none. Target: at most {TARGET:.0%}",
        ["Case", "Runs", "False alarms"],
    )

    def row(case, alarms, runs):
        # A rate of exactly the target passes it in half of all measurements.
        table.row(case, runs, f"{alarms / runs:.1%}", met=alarms <= binom.ppf(0.999, runs, TARGET))

    shoppers = real_files.load("shoppers")[1]
    for name in ("weekend", "purchased"):
        values = np.array([bool(held.get(name)) for held in shoppers])
        row(
            f"shoppers on 20 days, {name}",
            dealt_onto_days(lone_plan(4, FLAG), values, 2000, rng),
            2000,
        )
    for name, (keys, values) in TYPES.items():
        modes = {"text": [False], "vector": [True]}.get(name, [False, True])
        for secure in modes:
            plan, runs = lone_plan(1 if secure else 4, keys, secure), 400
            case = f"steady users, {name}, {'secure' if secure else 'local'}"
            row(case, steady_users(plan, "m", values, runs, rng), runs)
    share = found(lone_plan(4, FLAG), 500, rng) / 500
    print(f"\n40% against 46%, with 5,000 devices a side, was found in {share:.1%} of 500 runs.")
    return table.met and share >= 0.95


if __name__ == "__main__":
    raise SystemExit(not main())
