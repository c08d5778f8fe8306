"""Reading a file in two passes: one checks every cell, and one gives each device's records."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub.core.seal import Upload
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.words import listed
from hubbub_lab.devices import DevicePeriod, Record, SimulatedDevice, by_period
from hubbub_lab.events._checking import Checker
from hubbub_lab.events._columns import Columns
from hubbub_lab.events._csv import read_csv
from hubbub_lab.events._device_ids import SAMPLED, kinds_warning
from hubbub_lab.events._json_lines import read_json_lines
from hubbub_lab.events._problems import EventsError, Unread
from hubbub_lab.events._table import REMARKS, TextTable, batches, text_lines

_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|$))")


class Events:
    """A file that has been checked in full. Its rows wait on disk, and can be read many times."""

    def __init__(self, plan: Plan, checked: Checker, warnings: list[str]) -> None:
        self.plan = plan
        self.rows = checked.count
        self.devices = checked.rows.count_devices()
        self.warnings = warnings  # what was set aside, and what looks wrong
        self._checked = checked

    def histories(self) -> Iterator[tuple[str, Iterator[Record]]]:
        """Yield each device's id and its records, oldest first. Read a device's records before
        going on to the next device.
        """
        for device, rows in groupby(self._checked.rows, itemgetter(1)):
            yield device, map(self._record, rows)

    def periods(self, period: str | None = None) -> Iterator[DevicePeriod]:
        """Yield what each device recorded in each period of this kind, by default the app's. They
        come in the order of the devices' ids, and then of time.
        """
        for device, records in self.histories():
            yield from by_period(self.plan, device, records, period or self.plan.period)

    def records_by_device(self) -> Iterator[Iterator[Record]]:
        """Yield each device's records, as `histories` does."""
        return (records for _, records in self.histories())

    def uploads(self) -> Iterator[Upload]:
        """Yield what the devices would send, if each began to use Hubbub at its first row."""
        for _, records in self.histories():
            yield from SimulatedDevice().use(self.plan, records)

    def count_uploads(self) -> int:
        """Return the number of uploads, without making them: one for each device and period."""
        period = self.plan.period
        starts = ((device, period_start(period, at)) for device, at in self._checked.rows.times())
        return sum(1 for _ in groupby(starts))

    def _record(self, row: Sequence[Any]) -> Record:
        segments: dict[str, str] = {}
        held: dict[str, Any] = {}
        for (name, metric, read), cell in zip(self._checked.readers, row[3:], strict=True):
            if not cell or cell.isspace() or (value := read(cell).value) is None:
                continue
            if metric is None:
                segments.setdefault(name, value)
            else:
                held[name] = metric.merge(held[name], value) if name in held else value
        return Record(row[2], segments, held)


def read_events(
    path: str | Path,
    plan: Plan,
    *,
    columns: Sequence[tuple[str, str]] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    now: float | None = None,
) -> Events:
    """Read and check an events file. Raises `EventsError` if it is missing, malformed or ambiguous.

    `columns` pairs `device`, `time` or a name in the plan with the file's heading for it. `decimal`
    is one of `DECIMAL_MARKS`, and `date_order` one of `DATE_ORDERS`. A row without a time is `now`.
    """
    unread = Unread()
    recordable = [name for name, metric in plan.metrics.items() if kind_of(metric).value_format]
    names = [*recordable, *plan.segments]
    try:
        matched = Columns(names, columns)
        with text_lines(path) as lines:
            table = _table(lines, matched, unread)
            checker = Checker(plan, matched, unread, decimal or table.decimal, date_order)
            for batch in batches(table):
                matched.match(table, batch, unread)
                checker.add(batch)
        checker.finish(table, time.time() if now is None else now)
        events = Events(plan, checker, unread.warnings())
    except EventsError as error:
        raise EventsError(f"{path}: {error}") from None
    if absent := [name for name in names if name not in {each.name for each in checker.readers}]:
        events.warnings.append(f"no column for {listed(absent)}, so nothing is recorded there")
    ids = checker.rows.some_devices(SAMPLED)
    if warning := kinds_warning(ids, events.devices, events.rows, matched.unused):
        events.warnings.append(warning)
    return events


def _table(lines: Iterator[str], columns: Columns, unread: Unread) -> TextTable:
    top = []
    for line in lines:
        top.append(line)
        if line.strip() and not line.startswith(REMARKS):
            break
    if top and _JSON_START.match(top[-1]):
        return read_json_lines(chain(top, lines))
    return read_csv(chain(top, lines), columns.device_heading, columns.other_headings, unread)
