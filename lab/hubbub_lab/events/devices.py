"""Combining a file's rows as each device would have combined its records."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.numeric import NumericMetric
from hubbub.core.periods import period_start
from hubbub.core.plan import OTHER
from hubbub_lab.events import spellings
from hubbub_lab.events.cells import Parser, item_parser, metric_parser
from hubbub_lab.events.columns import Columns
from hubbub_lab.events.problems import BadCell, EventsError, Unread, UnreadLog
from hubbub_lab.events.table import DEVICE, TIME, read_table

_Column = tuple[str, list[Any]]  # a metric's or a segment's name, and its value in each row


class DevicePeriod(NamedTuple):
    """What one device would seal into one upload."""

    device: str
    start: int | None  # of the period; None for rows without a time
    segments: dict[str, str]  # one that is missing is "other"
    held: dict[str, Any]  # by metric; one with nothing recorded is missing


@dataclass(frozen=True)
class Events:
    periods: list[DevicePeriod]  # devices in the file's order, each one's periods oldest first
    rows: int
    devices: int
    unread: list[Unread]
    absent: list[str]  # the plan's metrics and segments that have no column

    def held(self, metric: str) -> list[Any]:
        """Each device-period's held value, or None."""
        return [period.held.get(metric) for period in self.periods]


def read_events(
    path: str | Path, plan: Plan, *, decimal: str | None = None, date_order: str | None = None
) -> Events:
    """Raises `EventsError` for a file that is missing, malformed or ambiguous.

    `decimal` is "point" or "comma", and `date_order` is "dmy", "mdy" or "ymd".
    """
    unread = UnreadLog()
    names = [*plan.metrics, *plan.segments]
    table = read_table(path, names, unread)
    columns = Columns(path, table, plan, unread)
    devices = columns.read(columns.device, _device, "")
    moments = _moments(columns, date_order) or [None] * len(devices)
    values = list(_values(columns, plan, decimal))
    rows_of: dict[str, list[int]] = {}
    for at, (device, row) in enumerate(zip(devices, table.rows, strict=True)):
        if device is None:
            unread.add(DEVICE, "empty, so the row is left out", row.line, ",".join(row.cells))
            continue
        rows_of.setdefault(device, []).append(at)
        if columns.time is not None and moments[at] is None:
            outcome = "empty, so the row counts as now"
            unread.add(TIME, outcome, row.line, ",".join(row.cells))
    if not rows_of:
        raise EventsError(f"{path}: has no row with a device. Add rows below the header.")
    periods = [
        period
        for device, rows in rows_of.items()
        for period in _live_through(plan, device, rows, moments, values)
    ]
    absent = [name for name in names if name not in columns.named.values()]
    return Events(periods, len(table.rows), len(rows_of), unread.entries(), absent)


def _device(cell: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell.strip()):
        raise BadCell(
            "is an id that a spreadsheet has rounded, so devices can't be told apart. Save the "
            "file again with this column as text."
        )
    return cell.strip()


def _moments(columns: Columns, date_order: str | None) -> list[float | None] | None:
    if columns.time is None:
        return None
    times = spellings.times(columns.cells(columns.time), date_order)

    def parse(cell: str) -> float:
        if (moment := times.value(cell.strip())) is None:
            order = f" in the order {date_order}" if date_order else ""
            raise BadCell(
                f"is not a time{order}. Write it like 2026-12-01 or 2026-12-01T14:30:00+01:00, or "
                "in Unix seconds."
            )
        return moment

    return columns.read(columns.time, parse, "")


def _values(columns: Columns, plan: Plan, decimal: str | None) -> Iterator[_Column]:
    named = columns.named.items()
    numeric = (at for at, name in named if isinstance(plan.metrics.get(name), NumericMetric))
    numbers = spellings.numbers((cell for at in numeric for cell in columns.cells(at)), decimal)
    for at, name in named:
        if name in plan.metrics:
            parse, fault = metric_parser(plan.metrics[name], numbers)
            hold = partial(_hold, plan.metrics[name], parse)
            yield name, columns.read(at, hold, f"{fault}, left out")
        else:
            outcome = f"not among its values, counted as {OTHER!r}"
            listed = columns.read(at, item_parser(plan.segments[name]), outcome)
            filled = zip(listed, columns.cells(at), strict=True)
            yield name, [value or (OTHER if cell else None) for value, cell in filled]


def _hold(metric: Metric, parse: Parser, cell: str) -> Any:
    value = parse(cell)
    try:
        return None if value is None else metric.hold(value)
    except ValueError:
        return None


def _live_through(
    plan: Plan, device: str, rows: list[int], moments: list[float | None], values: list[_Column]
) -> Iterator[DevicePeriod]:
    """A device's periods. Rows of the same moment keep the file's order."""

    def start_of(row: int) -> int | None:
        moment = moments[row]
        return None if moment is None else period_start(plan.period, moment)

    rows.sort(key=lambda row: math.inf if (moment := moments[row]) is None else moment)
    segments: dict[str, str] = {}
    carried: dict[str, Any] = {}
    for start, period_rows in groupby(rows, start_of):
        opened: dict[str, str] = {}
        held: dict[str, Any] = {}
        for row in period_rows:
            for name, column in values:
                if (value := column[row]) is None:
                    continue
                if name not in plan.metrics:
                    opened.setdefault(name, value)  # a period keeps the segments it opened with
                else:
                    held[name] = (
                        plan.metrics[name].merge(held[name], value) if name in held else value
                    )
        segments, held = segments | opened, carried | held
        yield DevicePeriod(device, start, segments, held)
        carried = {name: value for name, value in held.items() if plan.metrics[name].sticky}
