"""Reading a census: how many of a selection's uploads each period has.

It takes two steps: the indexes say which months have counts, and then those months' cells are read.
However many plans are selected, a step is one request to each shard and one pass over arrays.
"""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator._arrays import (
    CellIds,
    Codes,
    Indexes,
    Times,
    distinct_rows,
    joined,
    month_starts,
    runs,
    summed,
)
from hubbub_aggregator._cells.censuses import (
    DELETED_MONTHS_INDEX,
    MONTH_HOURS,
    Census,
    Field,
    has_combinations,
)
from hubbub_aggregator._cells.fetching import fetch_counts
from hubbub_aggregator._cells.keys import ALL_COMBINATIONS, cell_ids, index_ids
from hubbub_aggregator._cells.values import SparseCounts, reporting_damage
from hubbub_aggregator._sharing import shared
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.query import Selection
from hubbub_analysis.releases import segments_of
from hubbub_store import Store


class CensusCells(NamedTuple):
    """Some cells of a census, with a row for each."""

    plan_index: Indexes  # into the selected plans
    series: Indexes
    month: Times
    combination: Indexes
    stratum: Codes
    split_index: Indexes  # into `split_values`

    def take(self, rows: Indexes) -> "CensusCells":
        """Keep only these rows."""
        return CensusCells(*(column[rows] for column in self))

    def ids(self) -> CellIds:
        """Return the id of each cell."""
        return cell_ids(self.series, self.combination, self.stratum, True, self.month)


class PeriodCounts(NamedTuple):
    """What some cells of a census hold, with a row for each period that has a count in a cell."""

    cells: CensusCells
    cell_index: Indexes  # into `cells`
    start: Times  # of the period
    counts: Counts  # [row, Field]

    @staticmethod
    def of(cells: CensusCells, held: SparseCounts) -> "PeriodCounts":
        """Add up the counts fetched from `cells`. Rows come in order of cell, then of period."""
        field, hour = np.divmod(held.position, MONTH_HOURS)
        (cell_index, hour), row = distinct_rows(held.cell, hour)
        counts = np.zeros((len(cell_index), len(Field)), np.int64)
        with reporting_damage():
            np.add.at(counts, (row, field), held.counts)
        return PeriodCounts(cells, cell_index, cells.month[cell_index] + hour * HOUR, counts)

    def where(self, rows: Mask) -> "PeriodCounts":
        """Keep only these rows."""
        return PeriodCounts(self.cells, *(column[rows] for column in self[1:]))

    def followed_by(self, other: "PeriodCounts") -> "PeriodCounts":
        """Put the rows of `other` after these."""
        return PeriodCounts(
            CensusCells(*map(np.append, self.cells, other.cells)),
            np.append(self.cell_index, other.cell_index + len(self.cells.month)),
            np.append(self.start, other.start),
            np.concatenate([self.counts, other.counts]),
        )

    @property
    def uploads(self) -> Counts:
        return self.counts[:, Field.UPLOADS]

    @property
    def plan_index(self) -> Indexes:
        return self.cells.plan_index[self.cell_index]

    @property
    def stratum(self) -> Codes:
        return self.cells.stratum[self.cell_index]

    @property
    def split_index(self) -> Indexes:
        return self.cells.split_index[self.cell_index]

    @property
    def hour(self) -> Indexes:
        """The hour of its month at which each period starts."""
        return (self.start - self.cells.month[self.cell_index]) // HOUR


async def read_census(
    store: Store, selection: Selection, censuses: Sequence[Census], split: str | None = None
) -> PeriodCounts:
    """Read the counts of the selected periods from `censuses`, which has one for each plan.

    `split` names a segment whose values are to be kept in separate rows.
    """
    key = store, _as_key(selection), split, *censuses
    shards = range(store.shards)
    return await shared(key, lambda: read_shards(store, shards, selection, censuses, split))


def split_values(plans: Sequence[Plan], split: str | None) -> list[str | None]:
    """List the values of the segment `split`, then None for the uploads of plans that lack it."""
    return [*segments_of(plans).get(split, ()), None] if split else [None]


async def read_shards(
    store: Store,
    shards: Sequence[int],
    selection: Selection,
    censuses: Sequence[Census],
    split: str | None,
) -> PeriodCounts:
    """Read what `read_census` does, from only these shards."""
    cells = await _find_cells(store, shards, selection, censuses, split)
    found = await _read_cells(store, shards, selection.plans, cells)
    return found.where((selection.start <= found.start) & (found.start < selection.end))


async def read_by_combination(
    store: Store, plans: Sequence[Plan], found: PeriodCounts, wanted: Mask
) -> tuple[PeriodCounts, Indexes]:
    """Divide the `wanted` rows that sum all combinations into a row for each combination.

    Return the new rows, and for each the index of its parent row in `found`. A row that is more
    than the sum of its parts is not divided: it holds a secure batch that mixes combinations.
    """
    sizes = np.array([math.prod(map(len, plan.segments.values())) for plan in plans])
    is_sum = found.cells.combination[found.cell_index] == ALL_COMBINATIONS
    parents = np.flatnonzero(wanted & is_sum & (sizes[found.plan_index] > 1))
    parent_cells = np.unique(found.cell_index[parents])
    run, combination = runs(sizes[found.cells.plan_index[parent_cells]])
    parent_cell = parent_cells[run]
    cells = found.cells.take(parent_cell)._replace(combination=combination)
    parts = await _read_cells(store, range(store.shards), plans, cells)

    # Match parts to parents by cell and hour, by which `found` is sorted.
    parent_keys = (found.cell_index * MONTH_HOURS + found.hour)[parents]
    keys = parent_cell[parts.cell_index] * MONTH_HOURS + parts.hour
    has_parent = np.isin(keys, parent_keys)
    parts, parent = parts.where(has_parent), parents[parent_keys.searchsorted(keys[has_parent])]
    adds_up = (summed(parent, parts.counts, len(found.start)) == found.counts).all(axis=1)[parent]
    return parts.where(adds_up), parent[adds_up]


async def read_deleted_months(store: Store, plans: Sequence[Plan]) -> set[int]:
    """Return the months, numbered from 1970, whose devices were deleted from any of these plans."""
    ids = index_ids(np.full(len(plans), DELETED_MONTHS_INDEX))
    held = await fetch_counts(store, range(store.shards), plans, np.arange(len(plans)), ids)
    return set(held.position.tolist())


def _as_key(selection: Selection) -> Hashable:
    """Return a key that is equal for equal selections, whichever fields a selection has."""
    values = (getattr(selection, each.name) for each in fields(selection) if each.compare)
    return tuple(tuple(each.items()) if isinstance(each, Mapping) else each for each in values)


async def _read_cells(
    store: Store, shards: Sequence[int], plans: Sequence[Plan], cells: CensusCells
) -> PeriodCounts:
    held = await fetch_counts(store, shards, plans, cells.plan_index, cells.ids())
    return PeriodCounts.of(cells, held)


async def _find_cells(
    store: Store,
    shards: Sequence[int],
    selection: Selection,
    censuses: Sequence[Census],
    split: str | None,
) -> CensusCells:
    """List the cells that may count a selected upload, in order of plan."""
    plans = selection.plans
    indexes = index_ids(np.array([each.index_series for each in censuses], np.int64))
    index = await fetch_counts(store, shards, plans, np.arange(len(plans)), indexes)
    (plan_index, month), _ = distinct_rows(index.cell, index.position)
    touched = (month_starts(month) < selection.end) & (selection.start < month_starts(month + 1))
    plan_index, month = plan_index[touched], month_starts(month[touched])

    # A table lists the cells that a plan has in any one month. Most releases have the same segments
    # and strata, and those share a table.
    values, wanted = tuple(split_values(plans, split)), tuple(selection.segments.items())
    shapes: dict[Hashable, int] = {}
    table_index = [
        shapes.setdefault((census.series, census.strata, *plan.segments.items()), len(shapes))
        for plan, census in zip(plans, censuses, strict=True)
    ]
    tables = [
        [
            (censuses[at].series, combination, stratum.code, split_index)
            for combination, split_index in _combinations(plans[at], wanted, split, values).items()
            for stratum in censuses[at].strata
            if selection.devices in (None, "new" if stratum.new else "returning")
        ]
        for at in map(table_index.index, range(len(shapes)))
    ]
    owner, series, *rest = joined(np.array(table_index, np.int64)[plan_index], tables, 4)
    return CensusCells(plan_index[owner], series, month[owner], *rest)


@lru_cache(maxsize=256)
def _combinations(
    plan: Plan,
    wanted: tuple[tuple[str, str], ...],
    split: str | None,
    values: tuple[str | None, ...],
) -> Mapping[int, int]:
    """Map each stored combination that has the `wanted` segment values to the index in `values` of
    its value of the segment `split`.
    """
    if not wanted and split not in plan.segments:
        return {ALL_COMBINATIONS: values.index(None)}
    found, indexes = {}, {value: at for at, value in enumerate(values)}
    for number, each in enumerate(itertools.product(*plan.segments.values())):
        held = dict(zip(plan.segments, each, strict=True))
        if all(held.get(name) == value for name, value in wanted):
            stored = number if has_combinations(plan) else ALL_COMBINATIONS
            found[stored] = indexes[held.get(split or "")]
    return found
