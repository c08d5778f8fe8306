"""What a device makes of its records, without the files, threads and sockets of a real one."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.history import History, first_periods, next_upload
from hubbub.core.marks import Marks
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import PERIODS, period_end, period_start
from hubbub.core.seal import seal_held, segment_indexes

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


class Upload(NamedTuple):
    """An upload before it is randomized."""

    plan: Plan
    start: int
    segments: Mapping[str, str]
    marks: Marks
    held: Held  # only what is due

    def seal(self) -> bytes:
        segments = segment_indexes(self.plan, self.segments)
        return seal_held(self.plan, self.held, segments, self.start, self.marks)


class Device:
    """A device that has never run the app. It follows the same rule as `Client`."""

    def __init__(self) -> None:
        self._plan: Plan | None = None
        self._history = History()
        self._sealed: tuple[int, int] | None = None  # the last span: time only moves on here
        self._segments: dict[str, str] = {}
        self._held: dict[str, Any] = {}  # records that wait for an upload, and settings
        self._partial: set[str] = set()  # the kinds of period of which records were dropped
        self._set_in: dict[str, int] = {}  # the period in which each setting was last recorded

    def use(self, plan: Plan, records: Iterable[Record]) -> Iterator[Upload]:
        """The uploads that come of these records, which are in the order of time.

        Sending early, an upload is made when the first run in its period ends; otherwise, when the
        period does. The last record ends both.
        """
        self._upgrade(plan)
        early, last = plan.send == "early", 0.0
        opened: tuple[int, int] | None = None
        known: dict[str, str] = {}  # a period keeps the segments that it opened with
        for at, segments, held in records:
            if opened and (at >= opened[1] or (early and at - last >= RUN_GAP)):
                yield self._seal(plan, opened, known)
                opened = None
            if not opened and (span := self._free_span(plan, at)):
                opened, known = span, {}
            if opened:
                known = {**segments, **known}
            else:
                self._segments |= segments
            for name, value in held.items():
                self._record(plan.metrics[name], value, at)
            last = at
        if opened:
            yield self._seal(plan, opened, known)

    def _upgrade(self, plan: Plan) -> None:
        """Keep what the new plan asks in the same way, if its terms allow that."""
        earlier, self._plan = self._plan, plan
        self._history = self._history.ran(plan)
        if earlier is None or earlier is plan:
            return
        may_seal = earlier.protection.allows(plan.protection)
        self._partial |= set() if may_seal else set(PERIODS)
        adopted = {}
        for name, value in self._held.items():
            old, new = earlier.metrics[name], plan.metrics.get(name)
            if new and new.meaning() == old.meaning() and new.sticky == old.sticky and may_seal:
                adopted[name] = new.adopt(value)
        self._held = {name: value for name, value in adopted.items() if value is not None}
        self._segments = {k: v for k, v in self._segments.items() if k in plan.segments}

    def _free_span(self, plan: Plan, at: float) -> tuple[int, int] | None:
        start = period_start(plan.period, at)
        if self._sealed and start < self._sealed[1]:
            return None
        return start, period_end(plan.period, start)

    def _record(self, metric: Metric, value: Any, at: float) -> None:
        name = metric.name
        if metric.sticky:  # a setting combines within a period, and replaces that of any other
            start = period_start(metric.period, at)
            if self._set_in.get(name) != start:
                self._held.pop(name, None)
            self._set_in[name] = start
        self._held[name] = metric.merge(self._held[name], value) if name in self._held else value

    def _seal(self, plan: Plan, span: tuple[int, int], known: dict[str, str]) -> Upload:
        sealed, partial = [self._sealed] if self._sealed else [], frozenset(self._partial)
        if partial:
            first = first_periods(plan, span[0], self._history, sealed)
            self._partial &= plan.metric_periods - first
        marks, self._history = _next_upload(plan, span[0], self._history, self._sealed, partial)
        self._sealed = span
        self._segments |= known
        metrics, held = plan.metrics, self._held
        due = {name: value for name, value in held.items() if metrics[name].period in marks.due}
        self._held = {name: held[name] for name in held if name not in due or metrics[name].sticky}
        return Upload(plan, span[0], dict(self._segments), marks, due)


@lru_cache(maxsize=1 << 14)  # many devices share a past
def _next_upload(
    plan: Plan,
    start: int,
    history: History,
    sealed: tuple[int, int] | None,
    partial: frozenset[str],
) -> tuple[Marks, History]:
    return next_upload(plan, start, history, [sealed] if sealed else [], partial)


def by_period(
    plan: Plan, device: str, records: Iterable[Record], period: str
) -> Iterator[DevicePeriod]:
    """All that a device recorded in each period of this kind, whenever it may have been sent."""
    segments: dict[str, str] = {}
    settings: dict[str, Any] = {}
    for start, own in groupby(records, lambda record: period_start(period, record.at)):
        opened: dict[str, str] = {}
        held: dict[str, Any] = {}
        for record in own:
            opened = {**record.segments, **opened}
            for name, value in record.held.items():
                held[name] = plan.metrics[name].merge(held[name], value) if name in held else value
        segments, held = segments | opened, settings | held
        yield DevicePeriod(device, start, segments, held)
        settings = {name: value for name, value in held.items() if plan.metrics[name].sticky}
