"""Records in memory, between `record()` and the next save."""

from __future__ import annotations

import threading
from collections import deque

from hubbub.core.periods import HOUR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hubbub.core.metrics.base import Metric

    Hours = dict[int, dict[Metric, Any]]

_FOLD_AT = 128
_MAX_HOURS = 48


class Buffer:
    """Held values by the hour in which they were recorded; every period is made of whole hours.

    A record is one atomic append, so that threads and signal handlers may add at any moment.
    Every so often the queue is folded into one value for each hour and metric.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.accepting = False
        self._clock = clock
        self.reset()

    def reset(self) -> None:
        """Forget everything. Safe in a forked child, where the old lock may be held for good."""
        self._queue: deque[tuple[float, Metric, Any]] = deque()
        self._hours: Hours = {}
        self._lock = threading.RLock()
        self._folding = False
        self.watch(None)

    def watch(self, watcher: Callable[[], None] | None) -> None:
        """Have `watcher` called after each record. Without one, a record pays nothing for this."""
        self._watcher = watcher
        self._fold_at = 0 if watcher else _FOLD_AT

    def __bool__(self) -> bool:
        return bool(self._queue or self._hours or self._folding)

    def add(self, metric: Metric, held: Any) -> None:
        """Keep one record, with the present time, unless the client is off."""
        if self.accepting:
            queue = self._queue
            queue.append((self._clock(), metric, held))
            if len(queue) > self._fold_at:
                self._fold()
                if watcher := self._watcher:
                    watcher()

    def take(self) -> Hours:
        """Remove and return all the records, merged by hour and metric."""
        with self._lock:
            self._fold()
            if self._folding:
                return {}
            hours, self._hours = self._hours, {}
            return hours

    def _fold(self) -> None:
        with self._lock:
            if self._folding:  # a signal handler has interrupted this very thread's fold
                return
            try:
                self._folding = True
                start = end = 0
                pop = self._queue.popleft
                for _ in range(len(self._queue)):
                    moment, metric, held = pop()
                    if not start <= moment < end:
                        start = int(moment // HOUR) * HOUR
                        end = start + HOUR
                        values = self._hours.setdefault(start, {})
                    earlier = values.get(metric)
                    if earlier is None:
                        values[metric] = held
                    else:
                        values[metric] = metric.merge(earlier, held)
                while len(self._hours) > _MAX_HOURS:  # nothing can be saved
                    del self._hours[next(iter(self._hours))]
            finally:
                self._folding = False
