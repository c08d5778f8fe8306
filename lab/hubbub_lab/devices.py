"""Simulated devices: the SDK's own rule, driven by rows of records in place of a running app."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.periods import period_end, period_start
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values
from hubbub.core.seal import Upload, segment_indexes

Held = Mapping[str, Any]  # by metric; one with nothing recorded is missing
RUN_GAP = 30 * 60  # records less than this many seconds apart are of one run


class Record(NamedTuple):
    """All that a device recorded at one moment."""

    at: float
    segments: Mapping[str, str]  # those that are known at this moment
    held: Held


class DevicePeriod(NamedTuple):
    """All that one device recorded in one period."""

    device: str
    start: int
    segments: dict[str, str]  # one that is missing is "other"
    held: dict[str, Any]


class SimulatedDevice:
    """A device that has never run the app, whose uploads all arrive."""

    def __init__(self) -> None:
        self._state, self._values = State(History()), Values()
        self._segments: dict[str, str] = {}  # a run that names none has those of the run before

    def use(self, plan: Plan, records: Iterable[Record]) -> Iterator[Upload]:
        """Return the uploads that come of these records, which are in the order of time.

        With `send = "after"`, a period is sealed as it ends, as if the app always ran again.
        """
        state, values = self._state, self._values
        for began, segments, held in _runs(plan, records):
            known = self._segments | dict(segments)
            self._segments = {name: known[name] for name in plan.segments if name in known}
            run = events.Run(plan, segment_indexes(plan, self._segments), began)
            events.tick(state, run, began)
            for name, value in held.items():
                events.record(state, values, plan, plan.metrics[name], value, began)
            if state.open:
                yield from events.seal(state, values, [period.key for period in state.open], began)
                events.confirm(state)


def _runs(plan: Plan, records: Iterable[Record]) -> Iterator[Record]:
    """Fold the records of each run into one, which has the time of the first.

    A run ends with its period. If the plan sends early, it also ends at a pause of `RUN_GAP`.
    """
    run, end, last = None, 0, 0.0
    for record in records:
        if run and (record.at >= end or (plan.send == "early" and record.at - last >= RUN_GAP)):
            yield run
            run = None
        if run:
            run = _folded(plan, run, record)
        else:
            run, end = record, period_end(plan.period, period_start(plan.period, record.at))
        last = record.at
    if run:
        yield run


def _folded(plan: Plan, earlier: Record, later: Record) -> Record:
    """Return two records as one. It keeps the time and the segments of the earlier."""
    held = dict(earlier.held)
    for name, value in later.held.items():
        held[name] = plan.metrics[name].merge(held[name], value) if name in held else value
    return Record(earlier.at, {**later.segments, **earlier.segments}, held)


def by_period(
    plan: Plan, device: str, records: Iterable[Record], period: str
) -> Iterator[DevicePeriod]:
    """Return all that a device recorded in each period of this kind, whenever it was sent."""
    segments: dict[str, str] = {}
    settings: dict[str, Any] = {}
    for start, own in groupby(records, lambda record: period_start(period, record.at)):
        whole = reduce(partial(_folded, plan), own)
        segments, held = segments | dict(whole.segments), settings | dict(whole.held)
        yield DevicePeriod(device, start, segments, held)
        settings = {name: value for name, value in held.items() if plan.metrics[name].sticky}
