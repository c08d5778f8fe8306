"""The first pass over a file: every cell is checked, and what is needed of its row is kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY
from hubbub_analysis.kinds import kind_of
from hubbub_lab.events import _spellings
from hubbub_lab.events._cells import Content, Reader, metric_reader, segment_reader
from hubbub_lab.events._columns import Columns
from hubbub_lab.events._device_ids import is_rounded
from hubbub_lab.events._problems import BadCell, EventsError, Unread
from hubbub_lab.events._releases import Releases
from hubbub_lab.events._sorted_rows import SortedRows
from hubbub_lab.events._table import DEVICE, RELEASE, RUN, TIME, Row, TextTable

_CACHED_CELLS = 4096
# A longer run is more likely to be a name that was used again, such as "1" for each day's first.
_LONGEST_USUAL_RUN = 7 * DAY
_LONG_RUN = "with rows over a week apart, so the app counts as running on each day between them"


class ColumnReader(NamedTuple):
    name: str
    metric: Metric | None  # None for a segment
    read: Reader


class Checker:
    """Checks a file's rows batch by batch, and keeps them in `rows` for the second pass."""

    def __init__(
        self,
        releases: Releases,
        columns: Columns,
        unread: Unread,
        decimal: str | None,
        date_order: str | None,
    ) -> None:
        self._releases, self._columns, self._unread = releases, columns, unread
        self._numbers, self._times = _spellings.numbers(decimal), _spellings.times(date_order)
        self._order = f" in the order {date_order}" if date_order else ""
        self.count = 0
        self.rows = SortedRows()
        self.rows_by_release = Counter[int]()
        # For each release, one reader for each cell that is kept.
        self.readers: list[list[ColumnReader]] = [[] for _ in releases.plans]

    def add(self, batch: list[Row]) -> None:
        """Check and keep a batch of rows. Raises `EventsError` for a cell that can't be read."""
        self.count += len(batch)
        for plan, readers in zip(self._releases.plans, self.readers, strict=True):
            readers += [self._reader(plan, name) for _, name in self._columns.named[len(readers) :]]
        batch = self._with_device(batch)
        if not batch:
            return
        lines, rows = zip(*batch, strict=True)

        def column(at: int | None) -> list[str]:
            return [""] * len(rows) if at is None else list(map(itemgetter(at), rows))

        devices = list(map(str.strip, column(self._columns.roles[DEVICE])))
        if rounded := next(filter(is_rounded, devices), None):
            raise BadCell(
                "is an id that a spreadsheet has rounded, so devices can't be told apart. Save the "
                "file again with this column as text."
            ).at(lines[devices.index(rounded)], DEVICE, rounded)
        times = column(self._columns.roles.get(TIME))
        moments = {cell: self._moment(line, cell) for line, cell, _ in _distinct(lines, times)}
        kept = [column(at) for at, _ in self._columns.named]
        runs = list(map(str.strip, column(self._columns.roles.get(RUN))))
        releases = self._release_indexes(lines, column(self._columns.roles.get(RELEASE)))
        self.rows_by_release.update(releases)
        for release in dict.fromkeys(releases):
            is_own = [each == release for each in releases]
            for reader, cells in zip(self.readers[release], kept, strict=True):
                self._check(reader, list(compress(lines, is_own)), list(compress(cells, is_own)))
        self.rows.add([lines, devices, list(map(moments.get, times)), runs, releases, *kept])

    def finish(self, table: TextTable, now: float) -> None:
        """Make the checks that need the whole file, and give the time `now` to rows with none."""
        if not self.count:
            self._columns.match(table, [], self._unread)
        self._columns.check(table)
        if not self.rows.some_devices(1):
            raise EventsError("has no row with a device. Add rows below the header.")
        self._times.settle()
        self._numbers.settle()
        self.rows.settle_times(self._times.value)
        # What was read before the numbers were settled may be wrong, so the caches start afresh.
        self.readers = [
            [self._reader(plan, name) for _, name in self._columns.named]
            for plan in self._releases.plans
        ]
        if TIME in self._columns.roles:
            for line, device in self.rows.untimed():
                self._unread.add(TIME, "empty, so the row counts as now", line, device)
        self.rows.fill_times(now)
        for line, run in self.rows.runs_longer_than(_LONGEST_USUAL_RUN) if self.has_runs else ():
            self._unread.add(RUN, _LONG_RUN, line, run)

    @property
    def has_runs(self) -> bool:
        """Return whether the file has a column that names runs."""
        return RUN in self._columns.roles

    def _release_indexes(self, lines: Sequence[int], cells: list[str]) -> list[int]:
        indexes = {}
        for line, cell, _ in _distinct(lines, cells):
            try:
                indexes[cell] = self._releases.index_of(cell)
            except BadCell as problem:
                raise problem.at(line, RELEASE, cell) from None
        return [indexes.get(cell, 0) for cell in cells]

    def _reader(self, plan: Plan, name: str) -> ColumnReader:
        metric = plan.metrics.get(name)
        if metric and kind_of(metric).value_format:
            read = metric_reader(metric, self._numbers.value)
        elif name in plan.segments:
            read = segment_reader(plan, name)
        else:
            metric, read = None, _left_out
        return ColumnReader(name, metric, lru_cache(_CACHED_CELLS)(read))

    def _with_device(self, batch: list[Row]) -> list[Row]:
        at, kept = self._columns.roles.get(DEVICE), []
        for row in batch:
            if at is not None and row[1][at].strip():
                kept.append(row)
            else:
                self._unread.add(DEVICE, "empty, so the row is left out", row[0], ",".join(row[1]))
        return kept

    def _moment(self, line: int, cell: str) -> float | str:
        """Return a time in Unix seconds, or the cell itself if its date order is not yet known."""
        moments = self._times.observe(line, TIME, cell)
        if not moments:
            raise BadCell(
                f"is not a time{self._order}. Write it like 2026-12-01 or "
                "2026-12-01T14:30:00+01:00, or in Unix seconds."
            ).at(line, TIME, cell)
        return moments.pop() if len(moments) == 1 else cell

    def _check(self, reader: ColumnReader, lines: Sequence[int], cells: list[str]) -> None:
        value_format = kind_of(reader.metric).value_format if reader.metric else None
        for line, cell, count in _distinct(lines, cells):
            if value_format and value_format.has_decimal_mark:
                self._numbers.observe(line, reader.name, cell)
            try:
                content = reader.read(cell)
            except BadCell as problem:
                raise problem.at(line, reader.name, cell) from None
            for text, outcome in content.unread:
                self._unread.add(reader.name, outcome, line, text, count)


def _left_out(cell: str) -> Content:
    """Read a cell of a column that only other releases have."""
    return Content(None, ((cell.strip(), "not in the plan of the row's release, left out"),))


def _distinct(lines: Sequence[int], cells: list[str]) -> Iterator[tuple[int, str, int]]:
    """Each cell that is not empty: its first line, itself, and how often it occurs."""
    first = dict(zip(reversed(cells), reversed(lines), strict=True))
    return ((first[cell], cell, count) for cell, count in Counter(cells).items() if cell.strip())
