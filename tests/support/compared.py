"""Sides to compare, whose true figures are known."""

from dataclasses import replace

import numpy as np

from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import selected_of
from hubbub_analysis.tallies import CheckInTally, Options
from tests.support.followed import followed_plan
from tests.support.plans import plan_of
from tests.support.tallies import LONG_AFTER, selected

FLAG = 'type = "flag"'


def newcomers(plan, cells):
    """New devices with exactly the expected counts. A cell is a check-in's number, whether it spans
    a change of release, how many were made, and the share of them at which the flag was new.
    """
    number, spanning, made, rate = np.array(cells).T
    mechanism = plan.metrics["m"].mechanism
    if plan.secure:
        counts = (made * rate)[:, None]
    else:
        said = (
            made * (mechanism.pair_weight + rate * mechanism.rank_weight) / mechanism.total_weight
        )
        counts = np.column_stack([said, made - said])
    counts, number, made = (np.rint(each).astype(int) for each in (counts, number, made))
    stratum = made[0], {"m": (made[0], counts.sum(axis=0))}, int(bool(plan.secure)), made[0]
    split = CheckInTally(
        0 * made, 0 * made + 1, number, spanning.astype(int), made, counts * (not plan.secure)
    )
    side = selected_of(plan, "m", [(*stratum, made.sum())])
    return replace(side, first_uploads=True, by_check_in=split)


def between_releases(ours, theirs, secure=False):
    plans = (followed_plan(6, secure, FLAG, label, "yearly_epsilon = 24") for label in "21")
    sides = list(map(newcomers, plans, (ours, theirs)))
    return compare(*sides, Options(), LONG_AFTER, sides)


USUAL = [(1, 0, 20_000, 0.02), (2, 0, 10_000, 0.04)]


TRIAL = plan_of(
    'app = "a"\nepsilon = 6\n[metrics.arm]\ntype = "choice"\nitems = ["a", "b"]\nweight = 0\n'
    '[metrics.paid]\ntype = "flag"\nweight = 0\n[metrics.phone]\ntype = "flag"\nweight = 0\n'
    '[metrics.m]\ntype = "joint"\nof = ["arm", "paid", "phone"]'
)
PAID_IN_B = "paid=true given arm=b"


def trial(paying_in_b, seed=0):
    devices = [
        {"arm": arm, "paid": at % 100 < paying, "phone": at % 3 == 0}
        for arm, paying in (("a", 10), ("b", paying_in_b))
        for at in range(3000)
    ]
    return selected(TRIAL, "m", devices, seed)
