"""What a device makes of its records, without the files, threads and sockets of a real one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.periods import period_start

Held = Mapping[str, Any]  # by metric; one with nothing recorded is missing


class Record(NamedTuple):
    """All that a device recorded at one moment."""

    at: float | None  # None is now
    segments: Mapping[str, str]  # those that are known at this moment
    held: Held


class DevicePeriod(NamedTuple):
    """All that one device recorded in one period."""

    device: str
    start: int | None  # of the period; None for records without a time
    segments: dict[str, str]  # one that is missing is "other"
    held: dict[str, Any]


def merge_into(plan: Plan, held: dict[str, Any], later: Held) -> None:
    for name, value in later.items():
        held[name] = plan.metrics[name].merge(held[name], value) if name in held else value


def by_period(plan: Plan, device: str, records: Iterable[Record]) -> Iterator[DevicePeriod]:
    """A device's periods, from its records in the order of time."""

    def start_of(record: Record) -> int | None:
        return None if record.at is None else period_start(plan.period, record.at)

    segments: dict[str, str] = {}
    carried: dict[str, Any] = {}
    for start, own in groupby(records, start_of):
        opened: dict[str, str] = {}
        held: dict[str, Any] = {}
        for record in own:
            opened = {**record.segments, **opened}  # a period keeps the segments it opened with
            merge_into(plan, held, record.held)
        segments, held = segments | opened, carried | held
        yield DevicePeriod(device, start, segments, held)
        carried = {name: value for name, value in held.items() if plan.metrics[name].sticky}
