"""Which cell of a plan holds what, and adding to cells.

A key is a series, a combination of segment values, a span of time and a page:

    series            span                    the vector
    a metric's index  a period, or a month    its reports, then its tally
    UPLOADS           a month                 uploads, by the hour in which their period starts
    MONTHS            none                    uploads, by month since 1970

Each is also kept summed over the combinations, as the combination ALL. A period belongs to the
month in which it starts. So a year's query reads twelve spans, not one for each day and segment.
"""

import asyncio
import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR, period_start
from hubbub_aggregator._pages import PAGE, decode, encode
from hubbub_aggregator.tally import layout_of
from hubbub_analysis.kinds.registry import KINDS
from hubbub_store import Cells, Entry, Store, StoreError

UPLOADS, MONTHS = 254, 255
ALL = 0xFFFF
KEYS_AT_ONCE = 4096
_KEY = struct.Struct(">BH?qH")


class Span(NamedTuple):
    whole_month: bool
    start: int


def key(series: int, combination: int, span: Span, page: int = 0) -> bytes:
    return _KEY.pack(series, combination, *span, page)


MONTHS_KEY = key(MONTHS, ALL, Span(False, 0))


def uploads_key(combination: int, month: int) -> bytes:
    return key(UPLOADS, combination, Span(True, month))


async def read_months(store: Store, shard: int, plan: Plan) -> list[int]:
    """The start of each month in which the shard has uploads of the plan."""
    read = await store.read_cells(shard, plan.digest, [MONTHS_KEY])
    with reading_pages():
        months = decode(*read.values)
    return [
        int(datetime(1970 + number // 12, number % 12 + 1, 1, tzinfo=UTC).timestamp())
        for number in np.flatnonzero(months).tolist()
    ]


def stored_combinations(plan: Plan) -> Sequence[int]:
    """The combinations that have cells of their own. With only one, ALL stands for it."""
    count = len(layout_of(plan).combinations)
    return range(count) if count > 1 else [ALL]


def vector_length(plan: Plan, metric: str) -> int:
    return 1 + KINDS[plan.metrics[metric].type].tally_length(plan.metrics[metric])


def page_count(length: int) -> int:
    return -(-length // PAGE)


@contextmanager
def reading_pages() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError):
        raise StoreError(
            "A stored tally is damaged. Restore a backup into a new store with `hubbub restore`."
        ) from None


class Additions:
    """Pages to add to cells, by plan and key. They stay encoded, since most are nearly empty."""

    def __init__(self) -> None:
        self.pages: defaultdict[bytes, defaultdict[bytes, list[bytes]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def cell_count(self) -> int:
        return sum(map(len, self.pages.values()))

    def extend(self, other: "Additions") -> None:
        for digest, cells in other.pages.items():
            for cell, pages in cells.items():
                self.pages[digest][cell] += pages

    def add_uploads(self, plan: Plan, period: int, combination: int, uploads: int) -> None:
        if period != period_start(plan.period, period) or period < 0:
            raise ValueError("this is not the start of a period")
        month, date = period_start("month", period), time.gmtime(period)
        cells = self.pages[plan.digest]
        cells[MONTHS_KEY].append(_lone((date.tm_year - 1970) * 12 + date.tm_mon - 1, uploads))
        page = _lone((period - month) // HOUR, uploads)
        for each in {combination, ALL}:
            cells[uploads_key(each, month)].append(page)

    def add_page(
        self, plan: Plan, period: int, combination: int, metric: int, number: int, page: bytes
    ) -> None:
        cells = self.pages[plan.digest]
        for span in (Span(False, period), Span(True, period_start("month", period))):
            for each in {combination, ALL}:
                cells[key(metric, each, span, number)].append(page)

    async def commit(
        self,
        store: Store,
        shard: int,
        revision: bytes | None = None,
        taken: Sequence[Entry] = (),
        aside: Sequence[Entry] = (),
    ) -> bool:
        """Add to the stored cells, unless the shard has left the revision (default: its own)."""
        sums = []
        for digest, cells in self.pages.items():
            keys = list(cells)
            for at in range(0, len(keys), KEYS_AT_ONCE):
                some = keys[at : at + KEYS_AT_ONCE]
                read = await store.read_cells(shard, digest, some)
                revision = read.revision if revision is None else revision
                if read.revision != revision:
                    return False
                values = await asyncio.to_thread(_summed, cells, some, read.values)
                sums.append(Cells(digest, values))
        return revision is None or await store.commit(shard, revision, sums, taken, aside)


def _lone(position: int, count: int) -> bytes:
    counts = np.zeros(PAGE, np.int64)
    counts[position] = count
    return encode(counts[: position + 1])


def _summed(
    added: dict[bytes, list[bytes]], keys: Sequence[bytes], stored: Sequence[bytes | None]
) -> dict[bytes, bytes]:
    with reading_pages():
        return {
            cell: encode(decode(page, *added[cell]))
            for cell, page in zip(keys, stored, strict=True)
        }
