"""Which secure reports are revealed together, and when. It reads public counts alone.

Both servers add noise to each batch, so there should be as few as the filters of a query allow. A
batch is a whole period of the metric's own: a monthly metric pays once a month, on whichever days
its reports came, and whatever else was due with them. It adds up all the check-ins of a followed
period, and is kept apart only by what the plan's `split_by` lists.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.expiry import ages_from
from hubbub.core.following import CLOSING_TIME
from hubbub.core.metrics.base import OTHER
from hubbub.core.periods import DAY, period_end, period_start
from hubbub.core.secure.trust import DEVICES
from hubbub_analysis.counting import sources

GRACE = 15 * 60  # seconds after a period's end, for early uploads still on their way
LONGEST_GRACE = 2 * DAY
LATE_WAIT = 7 * DAY
HOLD_LIMIT = 40 * DAY  # after `ages_from`; by default, collectors take nothing after 35
HELD_SHARE = 0.05  # of a period's uploads, at most
MIXED = 0xFFFF  # as a combination: any. Such a batch counts in no query that names a segment.
_QUIET = 60  # seconds without an arrival, after which a burst is taken to be over
_LONGEST_BURST = 15 * 60
# Late devices are taken to differ from the others by a tenth, so ten of them move a count by one.
_LATE_UPLOADS_PER_COUNT = 10


class BatchKey(NamedTuple):
    """What the reports of one batch have in common, besides their plan."""

    period: str  # of their metrics
    start: int
    combination: int  # of segment values; a segment that makes no batches has its first value
    new: bool  # False for all, unless new devices make batches of their own

    @property
    def end(self) -> int:
        """The moment at which the batch's period ends."""
        return period_end(self.period, self.start)

    @property
    def mixed(self) -> "BatchKey":
        """The key of the batch in which small batches of any segment values are merged."""
        return self._replace(combination=MIXED)


class Arrivals(NamedTuple):
    """The verified uploads that wait under one key, and when the first and the last came."""

    uploads: int
    first: float
    last: float
    later_check_ins: int = 0  # which `uploads` leaves out


def batch_key(metric_period: str, upload_start: int, combination: int, new: bool) -> BatchKey:
    """Return the key of the batch that takes an upload's metrics of this period."""
    return BatchKey(metric_period, period_start(metric_period, upload_start), combination, new)


def batched_as(plan: Plan, segments: Sequence[int], new: bool) -> tuple[int, bool]:
    """Return the `combination` and `new` of the batches that take an upload.

    `segments` has the index of the upload's value of each segment, and `new` is from its marks.
    """
    combination = 0
    for (name, values), index in zip(plan.segments.items(), segments, strict=True):
        combination = combination * len(values) + index * _makes_batches(plan, name)
    return combination, new and _makes_batches(plan, DEVICES)


def is_batched(plan: Plan, metric: str) -> bool:
    """Say whether a metric's reports are revealed in secure batches, and not tallied one by one."""
    return bool(plan.shared) and list(plan.metrics).index(sources(plan, metric)[0]) in plan.shared


def is_split_by(plan: Plan, metric: str, name: str) -> bool:
    """Say whether a metric's tallies are kept apart by one of the plan's segments, or `DEVICES`."""
    return _makes_batches(plan, name) or not is_batched(plan, metric)


def _makes_batches(plan: Plan, name: str) -> bool:
    return plan.secure is None or name in plan.secure.split_by


def implied_batches(plan: Plan) -> int:
    """Return the number of batches in one period, if every listed segment value is in use."""
    splits = [values for name, values in plan.segments.items() if _makes_batches(plan, name)]
    by_newness = plan.count_devices and _makes_batches(plan, DEVICES)
    return math.prod(max(1, len(set(values) - {OTHER})) for values in splits) * (1 + by_newness)


def reveal_time(plan: Plan, key: BatchKey) -> int:
    """Return the earliest moment to reveal a batch, by which most of its uploads have arrived.

    With send = "after" that is later, since an upload waits for the app's next run. A followed
    period waits for its closing check-ins.
    """
    if key.period in plan.followed_periods:
        return key.end + CLOSING_TIME + GRACE
    return key.end + (GRACE if plan.send == "early" else min(key.end - key.start, LONGEST_GRACE))


def ripe(
    plan: Plan, waiting: Mapping[BatchKey, Arrivals], revealed: Mapping[BatchKey, int], now: float
) -> list[BatchKey]:
    """Return the batches to reveal now: those that have waited and are not held as too small.

    `waiting` has the verified uploads under each key, and `revealed` the number already revealed
    under it.
    """
    held = {key for key in _too_small(plan, waiting, revealed) if now < _hold_end(plan, key)}
    return [
        key
        for key, arrivals in waiting.items()
        if key not in held and _has_waited(plan, key, arrivals, revealed.get(key, 0), now)
    ]


def to_mix(
    plan: Plan, waiting: Mapping[BatchKey, Arrivals], revealed: Mapping[BatchKey, int], now: float
) -> list[BatchKey]:
    """Return the batches that stayed too small, and should be merged into their `mixed` batch.

    There they share one draw of noise. Otherwise a few liars could each claim an unused combination
    of segment values, and multiply a period's noise.
    """
    overdue = [key for key in _too_small(plan, waiting, revealed) if now >= _hold_end(plan, key)]
    sharing = Counter(key.mixed for key in overdue)
    return [key for key in overdue if sharing[key.mixed] > 1 or key.mixed in waiting]


def _hold_end(plan: Plan, key: BatchKey) -> int:
    """Return when no more uploads can join a batch. Before that, each straggler would add noise."""
    return ages_from(plan, key.end - 1) + HOLD_LIMIT


def _size(arrivals: Arrivals, revealed: int) -> int:
    """Return how much would be missed without these arrivals, as a number of uploads.

    Until a batch is revealed, that is its devices. After that, each later check-in holds items of a
    device that already counts, and so is worth as much as a late upload.
    """
    return arrivals.uploads + (arrivals.later_check_ins if revealed else 0)


def _has_waited(plan: Plan, key: BatchKey, arrivals: Arrivals, revealed: int, now: float) -> bool:
    if now < reveal_time(plan, key):
        return False
    if _size(arrivals, revealed) < revealed:
        return now >= min(
            arrivals.first + LATE_WAIT, max(_hold_end(plan, key), arrivals.last + DAY)
        )
    return now >= min(arrivals.last + _QUIET, arrivals.first + _LONGEST_BURST)


def _too_small(
    plan: Plan, waiting: Mapping[BatchKey, Arrivals], revealed: Mapping[BatchKey, int]
) -> set[BatchKey]:
    """Return the batches to hold back, because their noise would exceed what they add.

    The smallest are held first, up to `HELD_SHARE` of each period's uploads.
    """
    room = Counter[tuple[str, int]]()
    for key, uploads in (*revealed.items(), *((k, each.uploads) for k, each in waiting.items())):
        room[key.period, key.start] += uploads
    room = Counter({period: int(uploads * HELD_SHARE) for period, uploads in room.items()})
    noise = {period: least_noise(plan, period) for period, _ in room}
    held = set()
    sizes = {key: _size(arrivals, revealed.get(key, 0)) for key, arrivals in waiting.items()}
    for key in sorted(waiting, key=lambda key: (sizes[key], key)):
        uploads = sizes[key]
        is_late = uploads < revealed.get(key, 0)
        gain = uploads / _LATE_UPLOADS_PER_COUNT if is_late else uploads
        fits = uploads <= room[key.period, key.start]
        if fits and gain < noise[key.period] and key != key.mixed:
            room[key.period, key.start] -= uploads
            held.add(key)
    return held


def least_noise(plan: Plan, period: str) -> float:
    """Return the standard deviation of a batch's noise, for the period's least noisy metric.

    Two servers each add noise of scale sigma, which makes sqrt(2) sigma. The unit is the most that
    one device can add to a count.
    """
    metrics = list(plan.metrics.values())
    return min(
        math.sqrt(2) * mechanism.sigma / mechanism.largest_entry
        for index, mechanism in plan.shared.items()
        if metrics[index].period == period
    )
