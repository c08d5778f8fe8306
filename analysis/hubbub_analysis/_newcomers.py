"""Like with like: comparing the new devices of two sides whose devices otherwise differ.

A young release has mostly newcomers, devices that have had less of the period, and the keenest
upgraders. So its shares differ from an old release's even if nothing changed. But a newcomer's
first sitting is the same kind of thing under either. Weighting returning devices in too gives false
alarms, because nothing in the clear tells a heavy user from a light one.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.following import CHECK_INS
from hubbub_analysis._measuring import Measured, compared_figures, measure, shown_figures
from hubbub_analysis._strata import reports_of
from hubbub_analysis.arrays import Counts, Floats, Mask
from hubbub_analysis.estimates import estimate
from hubbub_analysis.kinds.base import ComparedFigures
from hubbub_analysis.tallies import Options, Selected, Tally

_FIRST_SITTING = 5  # check-ins; the next is a day or more later
_SMALLEST_CELL = 30  # reports on each side
# Newcomers are treated as a sample of all who might install the app. Giving each report this many
# uploads to stand for makes the estimators allow for that sampling.
_UPLOADS_PER_REPORT = 1_000_000


class AmongNew(NamedTuple):
    """The differences between two sides' newcomers."""

    measured: dict[str, Measured]
    explained: frozenset[str]  # the figures whose difference the mix of check-ins could explain
    note: str  # what the differences are of


class _Cells(NamedTuple):
    """One side's reports, with a row for each plan and check-in."""

    plan: Counts
    number: Counts
    spanning: Counts
    reports: Counts
    sums: Counts  # as in a `Tally`

    def per_check_in(self, with_spanning: bool) -> Floats:
        """Return the number of reports of each check-in, from the first."""
        reports = self.reports * (with_spanning | (self.spanning == 0))
        return np.bincount(self.number - 1, reports, CHECK_INS).astype(float)


def among_new(sides: Sequence[Selected], options: Options, now: float) -> AmongNew | None:
    """Compare two selections of new devices, or return None if either has too few of them.

    For a followed metric, each selection needs its `by_check_in`.
    """
    answers = [estimate(side, options, now) for side in sides]
    if any(answer.suppressed or answer.reports < _SMALLEST_CELL for answer in answers):
        return None
    shown = [shown_figures(answer) for answer in answers]
    ours, theirs = (f"{answer.uploads:,}" for answer in answers)
    crowds = f"new devices only ({ours} against {theirs})"
    is_followed = any(answer.followed for answer in answers)
    if is_followed and all(answer.trust == "local" for answer in answers):
        # An item with too few reports to be shown for newcomers is not compared among them.
        options = replace(options, items=tuple(name for name in shown[0] if name in shown[1]))
        if not options.items or not (figures := _first_sittings(sides, options)):
            return None
        return AmongNew(
            measure(figures, [{}, {}], options), frozenset(), f"the first sitting of {crowds}"
        )
    measured = measure([compared_figures(side, options, True) for side in sides], shown, options)
    if not is_followed:
        return AmongNew(measured, frozenset(), f"the first run of {crowds}")
    mixes = [_cells(side).per_check_in(with_spanning=True) for side in sides]
    current, baseline = (mix / max(mix[0], 1) for mix in mixes)
    explained = frozenset(
        name
        for name, each in measured.items()
        if each.at_least <= _most_explained(each.shown.current, current, baseline)
        and -each.at_most <= _most_explained(each.shown.baseline, baseline, current)
    )
    return AmongNew(measured, explained, f"the first {answers[0].period} of {crowds}")


def _cells(side: Selected) -> _Cells:
    """Split a side's reports by check-in.

    A plan that does not follow the metric reads a newcomer's first run, just as a first check-in
    does. So its reports count as first check-ins.
    """
    tally, width = side.tally, side.tally.sums.shape[1]
    rows = ~_follows(side.plans, side.metric)[tally.plan]
    ones = np.ones(rows.sum(), np.int64)
    parts = [_Cells(tally.plan[rows], ones, 0 * ones, reports_of(side)[rows], tally.sums[rows])]
    if (split := side.by_check_in) is not None:
        sums = np.zeros((len(split.plan), width), np.int64)
        given = np.column_stack([split.reports, split.counts])[:, :width]
        sums[:, : given.shape[1]] = given
        parts.append(_Cells(split.plan, split.number, split.spanning, split.reports, sums))
    return _Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _follows(plans: Sequence[Plan], metric: str) -> Mask:
    return np.array([plan.metrics[metric].followed for plan in plans])


def _first_sittings(sides: Sequence[Selected], options: Options) -> list[list[ComparedFigures]]:
    """Estimate each side's shares as if both had made the same mix of the first check-ins.

    With r_k the share of a side's k-th check-ins at which an item is new, and c_k the k-th
    check-ins of both sides together, the item's share is the sum of r_k c_k / c_1. That is direct
    standardization. The r_k are treated as independent, which overstates the variance, since an
    item is new only once. Return nothing if too few first check-ins are known.
    """
    cells = [_cells(side) for side in sides]
    made = np.array([each.per_check_in(with_spanning=False) for each in cells])
    is_used = (made.min(axis=0) >= _SMALLEST_CELL) & (np.arange(CHECK_INS) < _FIRST_SITTING)
    if not is_used[0]:
        return []
    pooled = made.sum(axis=0) * is_used
    figures = []
    for side, own, own_made in zip(sides, cells, made, strict=True):
        weights = (pooled / np.maximum(own_made, 1))[own.number - 1] * own.reports
        uploads = np.rint(weights * (own.spanning == 0) * _UPLOADS_PER_REPORT).astype(np.int64)
        tally = Tally.of(own.sums, plan=own.plan, stratum=own.number, uploads=uploads)
        mean_rates = compared_figures(replace(side, tally=tally.where(uploads > 0)), options, False)
        figures.append([_scaled(each, pooled.sum() / pooled[0]) for each in mean_rates])
    return figures


def _scaled(figures: ComparedFigures, factor: float) -> ComparedFigures:
    return figures._replace(
        values=figures.values * factor, bounds=lambda critical: figures.bounds(critical) * factor
    )


def _most_explained(share: float, ours: Floats, theirs: Floats) -> float:
    """Return the most by which a `share` could exceed the other side's through check-ins alone.

    `ours` and `theirs` are the fractions of each side's devices that made each check-in. If an item
    is new at check-in k at the same rate r_k on both sides, the shares differ by the sum of r_k
    (ours_k - theirs_k). A batch hides the r_k, so take the worst that add up to `share`: fill the
    check-ins in the order of how much more often our side made them.
    """
    more = np.flatnonzero(ours > theirs)
    order = more[np.argsort(theirs[more] / ours[more])]
    filled, gained = (np.append(0, each[order]).cumsum() for each in (ours, ours - theirs))
    return float(np.interp(share, filled, gained))
