"""Adding to cells, and to every cell that sums them up."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator._arrays import CellIds, Codes, Indexes, Times, month_numbers, month_starts
from hubbub_aggregator._cells.censuses import (
    MONTH_HOURS,
    Census,
    Field,
    due_census,
    has_combinations,
)
from hubbub_aggregator._cells.keys import (
    ALL_COMBINATIONS,
    KEYS_AT_ONCE,
    cell_ids,
    index_ids,
    keys_of,
)
from hubbub_aggregator._cells.strata import Stratum
from hubbub_aggregator._cells.values import (
    PAGE_LENGTH,
    SparseCounts,
    Values,
    add_to_all,
    combined,
    reporting_damage,
)
from hubbub_analysis.arrays import Counts
from hubbub_analysis.batches import MIXED, BatchKey
from hubbub_store import Cells, Parcels, QueueEntry, Store


class Places(NamedTuple):
    """Where counts belong, with a row for each count."""

    start: Times  # of the period
    combination: Indexes  # of segment values; ALL_COMBINATIONS for a count that belongs to none
    stratum: Codes

    def take(self, rows: Indexes) -> "Places":
        """Keep only these rows."""
        return Places(*(column[rows] for column in self))


class _Addition(NamedTuple):
    """Counts to add. The same cell and position may occur more than once."""

    cell_id: CellIds
    position: Indexes
    counts: Counts


class _Sums(NamedTuple):
    """All that is to be added to some cells of one plan."""

    cell_ids: CellIds  # distinct and rising
    added: SparseCounts  # its cells are indexes into `cell_ids`


class Additions:
    """What one commit adds to the cells of any plans. A negative count takes away."""

    def __init__(self) -> None:
        self._parts: defaultdict[bytes, list[_Addition]] = defaultdict(list)  # by plan digest
        self._sums: dict[bytes, _Sums] | None = None

    def cell_count(self) -> int:
        """Return how many cells a commit would write."""
        return sum(len(sums.cell_ids) for sums in self._summed().values())

    def extend(self, other: "Additions") -> None:
        """Add all that `other` would add."""
        for digest, parts in other._parts.items():
            for part in parts:
                self._add(digest, *part)

    def subtract(self, other: "Additions") -> None:
        """Take away all that `other` would add."""
        for digest, parts in other._parts.items():
            for ids, position, counts in parts:
                self._add(digest, ids, position, -counts)

    def add_to_census(
        self, plan: Plan, census: Census, places: Places, field: Field, counts: Counts
    ) -> None:
        """Add each count to a field of the census at its place, and to the census's index."""
        month = month_starts(month_numbers(places.start))
        position = field * MONTH_HOURS + (places.start - month) // HOUR
        for rows, combination in _stored_combinations(plan, places):
            ids = cell_ids(census.series, combination, places.stratum, True, month)
            self._add(plan.digest, ids[rows], position[rows], counts[rows])
        self.add_to_index(plan, census.index_series, month, counts)

    def add_to_tally(
        self, plan: Plan, metric: Indexes | int, places: Places, position: Indexes, counts: Counts
    ) -> None:
        """Add each count at a position of a metric's vector, for its period and for its month.

        Readers find a tally through its census, so count the same uploads in `due_census` too, or
        for later check-ins in `check_in_census`.
        """
        page, position = np.divmod(position, PAGE_LENGTH)
        month = month_starts(month_numbers(places.start))
        for whole_month, start in (False, places.start), (True, month):
            for rows, combination in _stored_combinations(plan, places):
                ids = cell_ids(metric, combination, places.stratum, whole_month, start, page)
                self._add(plan.digest, ids[rows], position[rows], counts[rows])

    def add_to_index(self, plan: Plan, series: int, starts: Times, counts: Counts) -> None:
        """Add each count to an index, at the month that holds its start."""
        months = month_numbers(starts)
        if months.max(initial=0) >= PAGE_LENGTH:
            raise ValueError("a period is centuries away")
        self._add(plan.digest, index_ids(series).repeat(len(months)), months, counts)

    def add_revealed(
        self,
        plan: Plan,
        key: BatchKey,
        uploads: int,
        sums: Mapping[int, Sequence[int]],
        later_check_ins: int = 0,
    ) -> None:
        """Add one batch of secure mode. `sums` has the noisy sum of each metric, by its index.

        A vector starts with the number of reports in its sum. For a followed metric, those include
        the batch's later check-ins, which can't be stored apart as they are in local mode.
        """
        followed = plan.followed_in(key.period)
        self._count_batch(plan, key, Field.REVEALED, uploads)
        self._count_batch(plan, key, Field.BATCHES, 1)
        for metric, counts in sums.items():
            vector = np.array([uploads + later_check_ins * (metric in followed), *counts], np.int64)
            places = _place_of_batch(key, len(vector))
            self.add_to_tally(plan, metric, places, np.arange(len(vector)), vector)

    def add_lost(self, plan: Plan, key: BatchKey, uploads: int) -> None:
        """Count secure uploads that will never be revealed, so that they stop being pending."""
        self._count_batch(plan, key, Field.LOST, uploads)

    async def commit(
        self,
        store: Store,
        shard: int,
        revision: bytes,
        taken: Sequence[QueueEntry] = (),
        aside: Sequence[QueueEntry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        """Add to the stored cells, and say whether that was done. Nothing is written if the shard
        has changed since `revision`. The other arguments go to the same `Store.commit`.
        """
        written = []
        for request in _in_requests(await asyncio.to_thread(self._summed)):
            wanted = [(digest, keys_of(sums.cell_ids)) for digest, sums in request]
            read = await store.read_many(shard, wanted)
            if read.revision != revision:
                return False
            added = [sums for _, sums in request]
            values = iter(await asyncio.to_thread(_new_values, read.values, added))
            written += [
                Cells(digest, dict(zip(keys, values, strict=False))) for digest, keys in wanted
            ]
        return await store.commit(shard, revision, written, taken, aside, parcels)

    def _count_batch(self, plan: Plan, key: BatchKey, field: Field, count: int) -> None:
        census = due_census(plan, key.period)
        self.add_to_census(plan, census, _place_of_batch(key, 1), field, np.array([count]))

    def _add(self, digest: bytes, ids: CellIds, position: Indexes, counts: Counts) -> None:
        self._parts[digest].append(_Addition(ids, position, counts))
        self._sums = None

    def _summed(self) -> dict[bytes, _Sums]:
        if self._sums is None:
            self._sums = {}
            for digest, parts in self._parts.items():
                ids, position, counts = map(np.concatenate, zip(*parts, strict=True))
                distinct, cell = np.unique(ids, return_inverse=True)
                self._sums[digest] = _Sums(distinct, combined(SparseCounts(cell, position, counts)))
        return self._sums


def _stored_combinations(
    plan: Plan, places: Places
) -> Iterator[tuple[Indexes | slice, Indexes | int]]:
    """Yield rows of `places`, and the combination to store them under. Every count goes to the sum
    over all combinations, and also to its own combination if that has cells.
    """
    yield slice(None), ALL_COMBINATIONS
    if has_combinations(plan):
        yield np.flatnonzero(places.combination != ALL_COMBINATIONS), places.combination


def _place_of_batch(key: BatchKey, rows: int) -> Places:
    combination = ALL_COMBINATIONS if key.combination == MIXED else key.combination
    place = key.start, combination, Stratum(key.new).code
    return Places(*(np.full(rows, each) for each in place))


def _in_requests(sums: Mapping[bytes, _Sums]) -> Iterator[list[tuple[bytes, _Sums]]]:
    """Divide the cells into requests. Small plans share one, and a large plan takes several."""
    request, size = [], 0
    for digest, (ids, added) in sums.items():
        for first in range(0, len(ids), KEYS_AT_ONCE):
            some = ids[first : first + KEYS_AT_ONCE]
            own = added.where(slice(*added.cell.searchsorted([first, first + len(some)])))
            request.append((digest, _Sums(some, own.shifted(-first))))
            size += len(some)
            if size >= KEYS_AT_ONCE:
                yield request
                request, size = [], 0
    if request:
        yield request


def _new_values(stored: Values, sums: Sequence[_Sums]) -> list[bytes]:
    """Add `sums` to `stored`, which has the values of all their cells, end to end."""
    firsts = np.cumsum([0, *(len(each.cell_ids) for each in sums[:-1])]).tolist()
    parts = (each.added.shifted(first) for each, first in zip(sums, firsts, strict=True))
    with reporting_damage():
        return add_to_all(stored, SparseCounts.joined(parts))
