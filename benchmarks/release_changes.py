"""How often "What changed" calls a release's change real where there is none, and finds a true one.

The fleet has 20,000 monthly devices, drawn anew for each run. The release comes out in mid-month,
newcomers install the newest, and heavy users upgrade sooner. Both metrics are searched among all
devices and within each operating system. The baseline has its default dates.

    python -m benchmarks.release_changes [RUNS]
"""

import sys
from collections import Counter

import numpy as np

from benchmarks import release_fleet as fleet
from benchmarks.monthly_fleets import COMMANDS
from benchmarks.table import Table, at_least, at_most
from hubbub.core.following import CLOSING_TIME
from hubbub_analysis.comparisons import compare
from hubbub_analysis.searching import searched_comparisons
from hubbub_analysis.tallies import Options
from tests.support.plans import SECURE, plan_of

DEVICES = 20_000
BUDGETS = {
    "Every device at epsilon 6": ("epsilon = 6", ""),
    "`init`: epsilon 4, 16 a year": ("epsilon = 4\nyearly_epsilon = 16", ""),
    "Secure, 4 a year": ("yearly_epsilon = 4", SECURE),
}
BASELINE_MONTHS = list(range(fleet.RELEASE_MONTH + 1))
RANGES = {
    "the month of the release": [fleet.RELEASE_MONTH],
    "the next month": [fleet.RELEASE_MONTH + 1],
    "three months": [fleet.RELEASE_MONTH + at for at in range(3)],
}
# Each metric's figure that changes, and its rate before and after.
CHANGES = {"commands": ("export", 0.2, 0.35), "crashed": ("true", 0.04, 0.08)}


def plans_of(budget):
    top, tail = BUDGETS[budget]
    schema = f"""app = "todo"\n{top}\nsend = "early"\ncount_devices = true
[segments]\nos = {list(fleet.SYSTEMS)}
[metrics.commands]\ntype = "set"\nperiod = "month"\nitems = {list(COMMANDS)}\nmax_items = 8
[metrics.crashed]\ntype = "flag"\nperiod = "month"\n{tail}"""
    return [plan_of(schema, label) for label in ("1.0", "1.1")]


def viewed_at(plan, months):
    """Local figures are read in the range's last moment, and secure ones once they are revealed."""
    return int(fleet.STARTS[months[-1] + 1]) + (CLOSING_TIME if plan.secure else -1)


def search(counted, months, now):
    """Yield the changes in one metric among all devices, and then within each system."""
    for_whole, for_each = searched_comparisons(len(CHANGES), len(fleet.SYSTEMS))
    for system in (None, *range(len(fleet.SYSTEMS))):
        sides, newcomers = (
            [counted.selected(*side, system, new) for side in ((1, months), (0, BASELINE_MONTHS))]
            for new in (False, True)
        )
        options = Options(comparisons=for_whole if system is None else for_each)
        yield from compare(*sides, options, now, newcomers).changes


def one_run(plans, rng):
    """Return the (budget, range) that gave a false alarm, and the (budget, metric) found."""
    runs = fleet.draw_runs(DEVICES, rng)
    periods, happened = fleet.periods_of(runs), set()
    for name, (figure, before, after) in CHANGES.items():
        metric = next(iter(plans.values()))[0].metrics[name]
        same, changed = (
            fleet.ranked_symbols(metric, runs, periods, (before, rate)) for rate in (before, after)
        )
        for budget, own in plans.items():
            for title, months in RANGES.items():
                now = viewed_at(own[0], months)
                counted = fleet.Counted(own, name, runs, periods, same, now, rng)
                if any(each.real for each in search(counted, months, now)):
                    happened.add((budget, title))
            counted = fleet.Counted(own, name, runs, periods, changed, now, rng)
            rises = (each for each in search(counted, months, now) if each.evidence.difference > 0)
            if any(each.real and each.name == figure for each in rises):
                happened.add((budget, name))
    return happened


def main(runs=60):
    rng, plans = np.random.default_rng(1), {budget: plans_of(budget) for budget in BUDGETS}
    times = Counter(each for _ in range(runs) for each in one_run(plans, rng))
    alarms = Table(f"Of {runs} runs with no change, those with a real one", ["Budget", *RANGES])
    for budget in BUDGETS:
        rates = [times[budget, title] / runs for title in RANGES]
        verdict = at_most(max(rates), floor=0.05, goal=0.05)
        alarms.row(budget, *(f"{rate:.0%}" for rate in rates), verdicts=[verdict])
    power = Table(
        f"Of {runs} runs over three months, those that found the change",
        ["Budget", "A command, 20% to 35%", "Crashes, 4% to 8% of sittings"],
    )
    for budget in BUDGETS:
        rates = [times[budget, name] / runs for name in CHANGES]
        verdict = at_least(min(rates), floor=0.9, goal=0.9)
        power.row(budget, *(f"{rate:.0%}" for rate in rates), verdicts=[verdict])
    return alarms.met and power.met


if __name__ == "__main__":
    raise SystemExit(not main(*map(int, sys.argv[1:])))
