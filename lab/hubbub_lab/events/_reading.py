"""Reading a file in two passes: one checks every cell, and one gives each device's records."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from hubbub import Plan
from hubbub.core.draws import in_order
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
from hubbub_lab.events._releases import Releases
from hubbub_lab.events._table import RELEASE, REMARKS, RUN, TextTable, batches, text_lines

_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|$))")


class Events:
    """A file that has been checked in full. Its rows wait on disk, and can be read many times."""

    def __init__(self, plans: Sequence[Plan], checked: Checker, warnings: list[str]) -> None:
        self.plan, self._plans = plans[0], plans
        self.rows = checked.count
        self.devices = checked.rows.count_devices()
        self.warnings = warnings  # what was set aside, and what looks wrong
        self._checked = checked

    def histories(self) -> Iterator[Iterator[Record]]:
        """Yield each device's records, oldest first, for a file that was read with one plan. Read a
        device's records before going on to the next device.
        """
        return (map(self._record, rows) for _, rows in self._rows_by_device())

    def periods(self) -> Iterator[DevicePeriod]:
        """Yield what each device recorded in each of its metrics' shortest periods, for a file that
        was read with one plan. They come in the order of the devices' ids, and then of time.
        """
        period = in_order(self.plan.metric_periods)[0]
        for device, rows in self._rows_by_device():
            yield from by_period(self.plan, device, map(self._record, rows), period)

    def uploads(self, after_device: Callable[[], None] = lambda: None) -> Iterator[Upload]:
        """Yield what the devices would send, if each began to use Hubbub at its first row. Each
        call draws their turns and tickets anew.
        """
        for _, rows in self._rows_by_device():
            device = SimulatedDevice()
            for release, own in groupby(rows, itemgetter(1)):
                yield from device.use(self._plans[release], map(self._record, own))
            after_device()

    def _rows_by_device(self) -> Iterator[tuple[str, Iterator[Any]]]:
        return groupby(self._checked.rows.in_order(self._checked.has_runs), itemgetter(0))

    def _record(self, row: Sequence[Any]) -> Record:
        _, release, at, ends_run, *cells = row
        segments: dict[str, str] = {}
        held: dict[str, Any] = {}
        for (name, metric, read), cell in zip(self._checked.readers[release], cells, strict=True):
            if not cell or cell.isspace() or (value := read(cell).value) is None:
                continue
            if metric is None:
                segments.setdefault(name, value)
            else:
                held[name] = metric.merge(held[name], value) if name in held else value
        return Record(at, segments, held, None if ends_run is None else bool(ends_run))


def read_events(
    path: str | Path,
    plan: Plan,
    *,
    other_releases: Sequence[Plan] | None = None,
    columns: Sequence[tuple[str, str]] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    now: float | None = None,
) -> Events:
    """Read and check an events file. Raises `EventsError` if it is missing, malformed or ambiguous.

    If `other_releases` is given, even as an empty list, the `release` column chooses each row's
    plan by its label. `columns` pairs `device`, `time`, `run`, `release` or a name in a plan with
    the file's heading for it. `decimal` is one of `DECIMAL_MARKS`, and `date_order` one of
    `DATE_ORDERS`. A row without a time is `now`.
    """
    unread, plans = Unread(), [plan, *(other_releases or ())]
    names = list(dict.fromkeys(name for each in plans for name in _column_names(each)))
    by_release = other_releases is not None and any(each.label for each in plans)
    try:
        releases = Releases(plans)
        matched = Columns(names, columns, [RUN, RELEASE] if by_release else [RUN])
        with text_lines(path) as lines:
            table = _table(lines, matched, unread)
            checker = Checker(releases, matched, unread, decimal or table.decimal, date_order)
            for batch in batches(table):
                matched.match(table, batch, unread)
                checker.add(batch)
        checker.finish(table, time.time() if now is None else now)
        events = Events(plans, checker, unread.warnings())
    except EventsError as error:
        raise EventsError(f"{path}: {error}") from None
    if absent := [name for name in names if name not in {it for _, it in matched.named}]:
        events.warnings.append(f"no column for {listed(absent)}, so nothing is recorded there")
    for at, other in enumerate(plans[1:], 1):
        if not checker.rows_by_release[at]:
            events.warnings.append(f"no row has the release {other.label!r}, so its lock is unused")
    ids = checker.rows.some_devices(SAMPLED)
    if warning := kinds_warning(ids, events.devices, events.rows, matched.unused):
        events.warnings.append(warning)
    return events


def _column_names(plan: Plan) -> list[str]:
    recordable = [name for name, metric in plan.metrics.items() if kind_of(metric).value_format]
    return [*recordable, *plan.segments]


def _table(lines: Iterator[str], columns: Columns, unread: Unread) -> TextTable:
    top = []
    for line in lines:
        top.append(line)
        if line.strip() and not line.startswith(REMARKS):
            break
    if top and _JSON_START.match(top[-1]):
        return read_json_lines(chain(top, lines))
    return read_csv(chain(top, lines), columns.device_heading, columns.other_headings, unread)
