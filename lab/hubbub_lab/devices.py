"""Simulated devices: the SDK's own rule, driven by rows of records in place of a running app."""

import random
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks
from hubbub.core.periods import period_end, period_start
from hubbub.core.plan import Plan
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values
from hubbub.core.seal import Upload, draw_first_check_in, segment_indexes

Held = Mapping[str, Any]  # by metric; one with nothing recorded is missing
RUN_GAP = 30 * 60  # records less than this many seconds apart are of one run, unless they say more
TURN_BITS = 48


class Record(NamedTuple):
    """All that a device recorded at one moment."""

    at: float
    segments: Mapping[str, str]  # those that are known at this moment
    held: Held
    ends_run: bool | None = None  # if None, the run ends here unless a record follows in `RUN_GAP`


class DevicePeriod(NamedTuple):
    """All that one device recorded in one period."""

    device: str
    start: int
    segments: dict[str, str]  # one that is missing is "other"
    held: dict[str, Any]


class SimulatedDevice:
    """A device that has never run the app, and whose uploads all arrive.

    `source` draws its turn, and for each followed period its metrics and tickets. By default that
    is the system's randomness.
    """

    def __init__(self, source: random.Random | None = None) -> None:
        self._source = source or random.SystemRandom()
        self._state = State(History(), turn=self._source.getrandbits(TURN_BITS))
        self._values = Values()
        self._segments: dict[str, str] = {}  # a run that names none has those of the run before

    def use(self, plan: Plan, records: Iterable[Record]) -> Iterator[Upload]:
        """Yield the uploads that come of these records, which are in the order of time.

        A run lasts from its first record to its last, and the last of `records` always ends one.
        With `send = "after"`, a period is sealed as it ends, as if the app always ran again.
        """
        for run in _runs(plan, records):
            yield from self._run(plan, run)

    def _run(self, plan: Plan, records: Iterator[Record]) -> Iterator[Upload]:
        """Play one run. Giving a value to the rule is slow, so the records up to the next moment at
        which the rule could act are folded into one first.
        """
        waiting = last = next(records)
        run = events.Run(plan, [], waiting.at)
        run.set_delay(1)
        acts_at = min(run.began + run.delay, _next_period(plan, run.began))
        for last in records:
            if last.at < acts_at:
                waiting = _folded(plan, waiting, last)
                continue
            self._record(run, waiting)
            acts_at = self._next_action(run, waiting.at)
            while acts_at <= last.at:
                events.tick(self._state, run, acts_at)
                yield from self._seal(events.due_now(self._state, run, acts_at), acts_at)
                acts_at = self._next_action(run, acts_at)
            waiting = last
        self._record(run, waiting)
        yield from self._seal(events.due_at_flush(self._state, run, last.at), last.at)

    def _next_action(self, run: events.Run, now: float) -> float:
        """Return when a run that goes on next seals something or opens a period."""
        return min(events.next_due_at(self._state, run, now), _next_period(run.plan, now))

    def _record(self, run: events.Run, record: Record) -> None:
        plan, known = run.plan, self._segments | dict(record.segments)
        self._segments = {name: known[name] for name in plan.segments if name in known}
        run.segments = segment_indexes(plan, self._segments)
        events.tick(self._state, run, record.at)
        for name, value in record.held.items():
            events.record(self._state, self._values, plan, plan.metrics[name], value, record.at)

    def _seal(self, keys: list[str], now: float) -> list[Upload]:
        if not keys:
            return []
        uploads = events.seal(self._state, self._values, keys, now, self._draw)
        events.confirm(self._state)
        return uploads

    def _draw(self, plan: Plan, marks: Marks) -> CheckIn:
        return draw_first_check_in(plan, marks, self._source.randrange)


def _next_period(plan: Plan, now: float) -> int:
    return period_end(plan.period, period_start(plan.period, now))


def _runs(plan: Plan, records: Iterable[Record]) -> Iterator[Iterator[Record]]:
    """Split records into runs. If the plan does not send early, each period counts as one run."""
    if plan.send != "early":
        for _, own in groupby(records, lambda record: period_start(plan.period, record.at)):
            yield iter([reduce(partial(_folded, plan), own)])
        return
    number, last = 0, None

    def run_number(record: Record) -> int:
        nonlocal number, last
        if last is not None:
            number += record.at - last.at >= RUN_GAP if last.ends_run is None else last.ends_run
        last = record
        return number

    for _, run in groupby(records, run_number):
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
