"""The formats that a lock can have. This is the only module that knows how they differ.

Format 1 has one draw, which is written into the metrics' own tables, and its uploads carry no
marks. Format 2 lists a draw for each set of periods that can be due, and adds optional keys.
Format 3 adds a year's budget and followed metrics, and the marks that those need.

A lock is never rewritten, because uploads name it by its hash. It is only read into today's model.
"""

from __future__ import annotations

from hubbub.core.draws import MAX_TICKETS, checked_draw, read_draws

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.draws import Draw
    from hubbub.core.fields import Fields
    from hubbub.core.metrics.base import Metric

NEWEST_LOCK_FORMAT = 3
UPLOAD_VERSIONS = (1, 2, 3)  # an upload's first field, which is the format of its plan's lock

_FIRST_KEYS = (
    *("format", "app", "label", "period", "epsilon", "lifetime_epsilon", "min_crowd"),
    *("segments", "metrics"),
)
_SECOND_KEYS = ("draws", "send", "count_devices", "formerly", "recipient", "privacy_url", "secure")
_KEYS = {
    1: (*_FIRST_KEYS, "metrics_per_upload"),
    2: (*_FIRST_KEYS, *_SECOND_KEYS),
    3: (*_FIRST_KEYS, *_SECOND_KEYS, "yearly_epsilon", "check_in_gaps"),
}
_MARKS_LENGTHS = {1: 0, 2: 2, 3: 4}
# Keys that a segment's or a metric's table has in other formats, and must not have in this one.
_REFUSED_TABLE_KEYS = {
    1: ("auto", "period", "other", "of", "followed"),
    2: ("tickets", "followed"),
    3: ("tickets",),
}


class LockReader:
    """Reads the parts of a lock that depend on its format."""

    def __init__(self, lock: Fields) -> None:
        """Check that the format is known, and that the lock has only that format's keys."""
        self._lock = lock
        self._format = number = lock.integer("format", 1, 2**31)
        if number > NEWEST_LOCK_FORMAT:
            raise lock.error("format", "this lock is from a newer Hubbub. Upgrade Hubbub.")
        lock.allow_only(_KEYS[number])
        for table in lock.children("segments") + lock.children("metrics"):
            for key in _REFUSED_TABLE_KEYS[number]:
                if key in table:
                    problem = f"unknown key in a lock of format {number}. Plan it anew."
                    raise table.error(key, problem)
        if number < 3 and "secure" in lock and "split_by" in lock.child("secure"):
            problem = f"unknown key in a lock of format {number}. Plan it anew."
            raise lock.child("secure").error("split_by", problem)
        self.upload_version = number
        self.marks_length = _MARKS_LENGTHS[number]

    def draws(
        self, period: str, metrics: Sequence[Metric], epsilon: float
    ) -> dict[frozenset[str], Draw]:
        """Return a local plan's draw for each set of periods that can be due."""
        lock = self._lock
        if self._format > 1:
            return read_draws(lock, period, metrics, epsilon)
        tickets = [table.integer("tickets", 1, MAX_TICKETS) for table in lock.children("metrics")]
        draw = checked_draw(lock, lock, dict(enumerate(tickets)), metrics, epsilon)
        return {frozenset([period]): draw}
