"""Finding the secure batches that an answer is better without; `too_noisy` has the rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub_aggregator._arrays import Indexes
from hubbub_aggregator._cells import Field, PeriodCounts, read_by_combination
from hubbub_analysis.arrays import Mask
from hubbub_analysis.omitting import batch_variance, too_noisy
from hubbub_store import Store


class GroupedPeriods(NamedTuple):
    """The rows of a census, each with its group of the query and whether it is omitted."""

    periods: PeriodCounts
    group: Indexes
    omitted: Mask
    partial_cells: Indexes  # the census cells whose month's tally can't stand for their kept rows


def omit_nothing(periods: PeriodCounts, group: Indexes) -> GroupedPeriods:
    """Keep every row."""
    return GroupedPeriods(periods, group, np.zeros(len(group), np.bool_), group[:0])


async def omit_noisy_batches(
    store: Store, plans: Sequence[Plan], metric: str, periods: PeriodCounts, group: Indexes
) -> GroupedPeriods:
    """Mark the rows that would add far more noise than uploads to their group.

    A row that sums all combinations of segments may hold both good and noisy batches. If so, it is
    replaced by a row for each combination.
    """
    variance = np.array([batch_variance(plan, metric) for plan in plans])
    batches = periods.counts[:, Field.BATCHES]
    if not (variance[periods.plan_index] * batches).any():
        return omit_nothing(periods, group)
    parts, parent = await read_by_combination(store, plans, periods, batches > 1)
    both, first_part = periods.followed_by(parts), len(group)
    group = np.append(group, group[parent])

    # Judge the finest rows: the parts, and the rows that have no parts.
    is_secure = variance[both.plan_index] > 0
    uploads = np.where(is_secure, both.counts[:, Field.REVEALED], both.uploads)
    variances = variance[both.plan_index] * both.counts[:, Field.BATCHES]
    crowd, omitted = max(plan.min_crowd for plan in plans), np.zeros(len(group), np.bool_)
    finest = np.setdiff1d(np.arange(len(group)), parent)
    finest = finest[np.argsort(group[finest], kind="stable")]
    for members in np.split(finest, np.flatnonzero(np.diff(group[finest])) + 1):
        omitted[members] = too_noisy(uploads[members], variances[members], crowd)

    is_divided = np.isin(np.arange(first_part), parent[omitted[first_part:]])
    used = np.append(~is_divided, is_divided[parent])
    is_partial = np.append(is_divided | omitted[:first_part], np.ones(len(parent), np.bool_))
    return GroupedPeriods(both.where(used), group[used], omitted[used], both.cell_index[is_partial])
