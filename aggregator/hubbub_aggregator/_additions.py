"""Adding to cells, and to every cell that sums them up."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import month_numbers, month_starts
from hubbub_aggregator._cells import Census, Field, cell_numbers
from hubbub_aggregator._pages import PAGE, Nonzero, add_to_all, gathered, reading_pages
from hubbub_analysis.arrays import Counts
from hubbub_analysis.batches import MIXED, BatchKey
from hubbub_store import Cells, Entry, Parcels, Store


class Places(NamedTuple):
    """Where some counts belong, one for each."""

    start: Counts  # of a period
    combination: Counts
    stratum: Counts

    def take(self, rows: Counts) -> "Places":
        return Places(*(column[rows] for column in self))


class _Sums(NamedTuple):
    cells: Counts  # by their numbers, in order
    added: Nonzero  # a page is a position in `cells`


class Additions:
    """What one commit adds to the cells of any plans. A negative count takes away."""

    def __init__(self) -> None:
        # Until they are summed, a page here is a cell's number.
        self._parts: defaultdict[bytes, list[Nonzero]] = defaultdict(list)
        self._sums: dict[bytes, _Sums] | None = None

    def cell_count(self) -> int:
        return sum(len(sums.cells) for sums in self._summed().values())

    def extend(self, other: "Additions") -> None:
        for digest, parts in other._parts.items():
            for part in parts:
                self._add(digest, *part)

    def subtract(self, other: "Additions") -> None:
        """Take away all that `other` would add."""
        for digest, parts in other._parts.items():
            for numbers, position, counts in parts:
                self._add(digest, numbers, position, -counts)

    def add_to_index(self, plan: Plan, series: int, starts: Counts, counts: Counts) -> None:
        months = month_numbers(starts)
        if months.max(initial=0) >= PAGE:
            raise ValueError("a period is centuries away")
        self._add(plan.digest, cells.index_numbers(series).repeat(len(months)), months, counts)

    def add_to_census(
        self, plan: Plan, census: Census, places: Places, field: Counts | int, counts: Counts
    ) -> None:
        month = month_starts(month_numbers(places.start))
        position = field * cells.HOURS + (places.start - month) // HOUR
        for combination in _combinations(plan, places):
            numbers = cell_numbers(census.series, combination, places.stratum, True, month)
            self._add(plan.digest, numbers, position, counts)
        self.add_to_index(plan, census.index_series, month, counts)

    def add_to_tally(
        self, plan: Plan, metric: Counts | int, places: Places, position: Counts, counts: Counts
    ) -> None:
        page, position = np.divmod(position, PAGE)
        for span in (False, places.start), (True, month_starts(month_numbers(places.start))):
            for combination in _combinations(plan, places):
                numbers = cell_numbers(metric, combination, places.stratum, *span, page)
                self._add(plan.digest, numbers, position, counts)

    def add_revealed(
        self, plan: Plan, key: BatchKey, uploads: int, sums: Mapping[int, Sequence[int]]
    ) -> None:
        """One batch of secure mode: the noisy sum of each of its metrics, by index."""
        self._add_outcome(plan, key, {Field.REVEALED: uploads, Field.BATCHES: 1})
        for metric, counts in sums.items():
            vector = np.array([uploads, *counts], np.int64)
            places = _places_of(plan, key, len(vector))
            self.add_to_tally(plan, metric, places, np.arange(len(vector)), vector)

    def add_lost(self, plan: Plan, key: BatchKey, uploads: int) -> None:
        """Secure uploads that will never be revealed, and so are pending no longer."""
        self._add_outcome(plan, key, {Field.LOST: uploads})

    async def commit(
        self,
        store: Store,
        shard: int,
        revision: bytes,
        taken: Sequence[Entry] = (),
        aside: Sequence[Entry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        """Add to the stored cells, unless the shard has left the revision."""
        written = []
        for some in _in_requests(await asyncio.to_thread(self._summed)):
            wanted = [(digest, cells.keys_of(sums.cells)) for digest, sums in some]
            read = await store.read_many(shard, wanted)
            if read.revision != revision:
                return False
            pages = iter(await asyncio.to_thread(_added, read.values, [sums for _, sums in some]))
            written += [
                Cells(digest, dict(zip(keys, pages, strict=False))) for digest, keys in wanted
            ]
        return await store.commit(shard, revision, written, taken, aside, parcels)

    def _add_outcome(self, plan: Plan, key: BatchKey, counts: Mapping[int, int]) -> None:
        census, places = cells.due_census(plan, key.period), _places_of(plan, key, len(counts))
        self.add_to_census(plan, census, places, *np.array(list(counts.items())).T)

    def _add(self, digest: bytes, numbers: Counts, position: Counts, counts: Counts) -> None:
        self._parts[digest].append(Nonzero(numbers, position, counts))
        self._sums = None

    def _summed(self) -> dict[bytes, _Sums]:
        if self._sums is None:
            self._sums = {}
            for digest, parts in self._parts.items():
                numbers, position, counts = Nonzero.joined(parts)
                distinct, page = np.unique(numbers, return_inverse=True)
                self._sums[digest] = _Sums(distinct, gathered(Nonzero(page, position, counts)))
        return self._sums


def _combinations(plan: Plan, places: Places) -> list[Counts | int]:
    has_own = cells.has_combinations(plan) and MIXED not in places.combination[:1]
    return [places.combination, cells.ALL] if has_own else [cells.ALL]


def _places_of(plan: Plan, key: BatchKey, size: int) -> Places:
    stratum = cells.stratum_of(plan, frozenset(), key.new)
    return Places(*(np.full(size, each) for each in (key.start, key.combination, stratum)))


def _in_requests(sums: Mapping[bytes, _Sums]) -> Iterator[list[tuple[bytes, _Sums]]]:
    """Small plans share a request, and a large one is spread over several."""
    request, size = [], 0
    for digest, (numbers, added) in sums.items():
        for first in range(0, len(numbers), cells.KEYS_AT_ONCE):
            some = numbers[first : first + cells.KEYS_AT_ONCE]
            own = added.where(slice(*added.page.searchsorted([first, first + len(some)])))
            request.append((digest, _Sums(some, own._replace(page=own.page - first))))
            size += len(some)
            if size >= cells.KEYS_AT_ONCE:
                yield request
                request, size = [], 0
    if request:
        yield request


def _added(stored: Sequence[bytes | None], sums: Sequence[_Sums]) -> list[bytes]:
    firsts = np.cumsum([0, *(len(each.cells) for each in sums[:-1])])
    parts = (
        each.added._replace(page=each.added.page + first)
        for each, first in zip(sums, firsts, strict=True)
    )
    with reading_pages():
        return add_to_all(stored, Nonzero.joined(parts))
