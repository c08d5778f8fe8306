"""Shares of many items in many groups become the `items` of answers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.tails import critical_score, critical_scores
from hubbub_analysis.arrays import Counts, Floats, Mask
from hubbub_analysis.figures import Interval, Item, LeftOut
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Answer, Itemized, Ranking

# Honest devices trip the warning in about one query of a million.
_HONEST = 1 - 1e-6
IMPOSSIBLE = (
    "These tallies are impossible for honest devices, so some uploads were forged or come from a "
    "faulty SDK. Don't rely on the figures."
)


class ItemShares(NamedTuple):
    """The names of some items, and their estimated shares in each group."""

    names: list[str]
    shares: Shares
    own_crowds: bool = True  # whether plans list the items, so that each needs its own min_crowd

    def take(self, items: Counts) -> "ItemShares":
        """Return only the items at these indexes."""
        return ItemShares(
            [self.names[at] for at in items], self.shares.take(items), self.own_crowds
        )

    def crowded(self, sample: Sample[Any]) -> Mask:
        """Return [group, item]: whether the item has enough reports to be shown."""
        reports = np.minimum(self.shares.reports, self.shares.uploads + 0.5)
        enough = reports >= np.maximum(sample.min_crowd, 1) * self.own_crowds
        return np.broadcast_to(enough, self.shares.unbiased.shape)


def list_items(
    sample: Sample[Any], answers: Sequence[Itemized], listing: ItemShares, shown: Floats
) -> None:
    """Set each answer's `items` and `left_out`, with bounds and ranges of rank.

    `shown` is [group, item]: the share to display, which may differ from the unbiased one.
    """
    shares, crowded = listing.shares, listing.crowded(sample)
    low, high = np.clip(shares.bounds(critical_score(sample.confidence)), 0, 1)
    columns: list[Any] = [np.array(listing.names, dtype=object), shown]
    columns += [np.minimum(low, shown), np.maximum(high, shown), shares.unbiased, shares.std_error]
    columns.append(np.rint(shares.uploads).astype(np.int64))
    if sample.items is None:
        together = critical_scores(sample.confidence, crowded.sum(axis=1, keepdims=True))
        low, high = np.clip(shares.bounds(together), 0, 1)
        columns += [*_rank_ranges(low, high, crowded), low > 0]
    elif sample.is_breakdown:
        # Among many groups, or items picked from many, noise alone lifts a few intervals off zero.
        searched = max(len(answers), len(sample.metric.items))
        low, _ = shares.bounds(critical_score(sample.confidence, searched))
        columns += [None, None, low > 0]
    order: Counts = np.broadcast_to(np.arange(shown.shape[1]), shown.shape)
    if isinstance(answers[0], Ranking):
        order = np.lexsort((-shares.unbiased, -shown))
    group, rank = np.nonzero(np.take_along_axis(crowded, order, axis=1))
    at = group, order[group, rank]
    items = list(map(Item, *(np.broadcast_to(each, shown.shape)[at].tolist() for each in columns)))
    spans = pairwise([0, *np.cumsum(crowded.sum(axis=1)).tolist()])
    for answer, (start, end) in zip(answers, spans, strict=True):
        answer.items = items[start:end]
    if listing.own_crowds:
        _explain_gaps(sample, answers, listing, crowded)


def _rank_ranges(low: Floats, high: Floats, ranked: Mask) -> tuple[Counts, Counts]:
    """Return each item's best and worst rank, given bounds in [0, 1] that all hold together.

    The best is 1 plus the number of items whose lower bound exceeds its upper bound. The worst is
    the number whose upper bound reaches its lower bound.
    """
    groups, items = low.shape
    # Groups are set apart on one line, with what is not ranked at the foot of each.
    apart = 2.0 * np.arange(groups)[:, None]
    low, high = (np.where(ranked, each, -0.5) + apart for each in (low, high))
    ends: Counts = items * np.arange(1, groups + 1)[:, None]
    surely_above = ends - np.searchsorted(np.sort(low).ravel(), high, side="right")
    return surely_above + 1, ends - np.searchsorted(np.sort(high).ravel(), low, side="left")


def _explain_gaps(
    sample: Sample[Any], answers: Sequence[Itemized], listing: ItemShares, crowded: Mask
) -> None:
    uploads = np.broadcast_to(listing.shares.uploads, crowded.shape)
    whole = np.array([[answer.uploads] for answer in answers])
    for group in np.flatnonzero((crowded & (uploads < whole - 0.5)).any(axis=1)).tolist():
        answers[group].warnings.append(
            "Some items are not in every release. Each share is of the uploads whose release "
            "lists the item."
        )
    unknown = [name for name in sample.items or () if name not in listing.names]
    for group in np.flatnonzero(~crowded.all(axis=1) | bool(unknown)).tolist():
        answer, absent = answers[group], np.flatnonzero(~crowded[group])
        small = [listing.names[at] for at in absent if uploads[group, at]]
        unlisted = [listing.names[at] for at in absent if not uploads[group, at]] + unknown
        answer.left_out = [LeftOut(name, "too_few_reports") for name in small]
        answer.left_out += [LeftOut(name, "not_listed") for name in unlisted]
        if small:
            answer.warnings.append(
                f"Items whose releases have fewer than {max(answer.min_crowd, 1):,} reports are "
                f"left out: {len(small):,} here."
            )
        if unlisted and sample.items:
            answer.warnings.append(
                "An item that was asked for is in none of the releases selected."
            )


def intervals(value: Floats, low: Floats, high: Floats) -> list[Interval]:
    """Return an interval for each group, clipped to [0, 1] and widened to contain `value`.

    The arguments are [group, 1].
    """
    value, low, high = np.clip([value, low, high], 0, 1)[..., 0]
    columns = value, np.minimum(low, value), np.maximum(high, value)
    return list(map(Interval, *(each.tolist() for each in columns)))


def warn_if_forged(answers: Sequence[Answer], *every: Shares) -> None:
    """Warn in each answer whose shares lie further outside [0, 1] than noise can explain."""
    critical = critical_score(_HONEST, sum(each.unbiased.shape[1] for each in every))
    forged = np.any([each.impossible(critical) for each in every], axis=0)
    for group in np.flatnonzero(forged).tolist():
        if IMPOSSIBLE not in answers[group].warnings:
            answers[group].warnings.insert(0, IMPOSSIBLE)
