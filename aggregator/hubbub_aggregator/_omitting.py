"""Finding the cells of the secure batches that an answer omits; `too_noisy` has the rule."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import runs
from hubbub_aggregator._cells import Field
from hubbub_aggregator._survey import Sheets, Survey, read_counts, survey_of
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.omitting import batch_variance, too_noisy
from hubbub_store import Store


class Sifted(NamedTuple):
    """A survey, and for each of its rows the group of the query and whether it is omitted."""

    found: Survey
    group: Counts
    omitted: Mask
    partial: Counts  # the sheets whose month's sum holds other uploads than their kept rows do


def unsifted(found: Survey, group: Counts) -> Sifted:
    """Keep every row."""
    return Sifted(found, group, np.zeros(len(group), np.bool_), group[:0])


async def sift(
    store: Store, plans: Sequence[Plan], metric: str, found: Survey, group: Counts
) -> Sifted:
    """Mark the rows that each group is better without.

    A row that sums all combinations of segments gives way to a row for each, if some are omitted.
    """
    variance = np.array([batch_variance(plan, metric) for plan in plans])
    if not (variance[found.plan] * found.counts[:, Field.BATCHES]).any():
        return unsifted(found, group)
    parts, parent = await _by_combination(store, plans, found)
    both, rows = _joined(found, parts), len(group)
    group = np.append(group, group[parent])

    shared = variance[both.plan] > 0
    uploads = np.where(shared, both.counts[:, Field.REVEALED], both.uploads)
    variances = variance[both.plan] * both.counts[:, Field.BATCHES]
    crowd, omitted = max(plan.min_crowd for plan in plans), np.zeros(len(group), np.bool_)
    finest = np.setdiff1d(np.arange(len(group)), parent)
    finest = finest[np.argsort(group[finest], kind="stable")]
    for members in np.split(finest, np.flatnonzero(np.diff(group[finest])) + 1):
        omitted[members] = too_noisy(uploads[members], variances[members], crowd)

    is_divided = np.isin(np.arange(rows), parent[omitted[rows:]])
    used = np.append(~is_divided, is_divided[parent])
    partial = np.append(found.sheet[is_divided | omitted[:rows]], both.sheet[rows:])
    return Sifted(both.where(used), group[used], omitted[used], partial)


async def _by_combination(
    store: Store, plans: Sequence[Plan], found: Survey
) -> tuple[Survey, Counts]:
    """Divide the rows that sum several batches into a row for each combination of segments.

    Return those rows, and the position in `found` of each one's parent. A row that holds a mixed
    batch is not divided, as that batch has no cells but the row's own.
    """
    sizes = np.array([math.prod(map(len, plan.segments.values())) for plan in plans])
    parents = np.flatnonzero(
        (found.sheets.combination[found.sheet] == cells.ALL)
        & (sizes[found.plan] > 1)
        & (found.counts[:, Field.BATCHES] > 1)
    )
    summing = np.unique(found.sheet[parents])
    each = sizes[found.sheets.plan[summing]]
    run, combination = runs(each)
    owner = summing[run]
    sheets = found.sheets.take(owner)._replace(combination=combination)
    counts = await read_counts(store, range(store.shards), plans, sheets.plan, sheets.numbers())
    parts = survey_of(sheets, counts)

    # A survey's rows are in the order of their sheets, and then of their periods.
    places = _places(found, found.sheet)[parents]
    wanted = _places(parts, owner[parts.sheet])
    has_parent = np.isin(wanted, places)
    parts, parent = parts.where(has_parent), parents[places.searchsorted(wanted[has_parent])]
    totals = np.zeros_like(found.counts)
    np.add.at(totals, parent, parts.counts)
    adds_up = (totals == found.counts).all(axis=1)[parent]
    return parts.where(adds_up), parent[adds_up]


def _places(found: Survey, sheet: Counts) -> Counts:
    """One number for each row, from `sheet` and the hour of the month at which it starts."""
    return sheet * cells.HOURS + (found.start - found.sheets.month[found.sheet]) // HOUR


def _joined(first: Survey, second: Survey) -> Survey:
    return Survey(
        Sheets(*map(np.append, first.sheets, second.sheets)),
        np.append(first.sheet, second.sheet + len(first.sheets.plan)),
        np.append(first.start, second.start),
        np.concatenate([first.counts, second.counts]),
    )
