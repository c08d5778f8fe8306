"""Devices' uploads as evidence that a clock in doubt is right.

Anyone can send an upload with any date. So uploads never supply a time: they only choose between
the server's clock and the time that the store expects. And minutes are counted, not uploads. One
upload that sides with the store spoils its minute, however many others flood in.
"""

from typing import NamedTuple

from hubbub.core.periods import CLOCK_SLACK, HOUR

_MINUTES_KEPT = 100  # the latest in which an upload took a side
_LEAST_MINUTES = 10
_LEAST_AGREEMENT = 0.9
_LEAST_WAIT = HOUR  # gives honest devices time to contradict


class UploadPeriod(NamedTuple):
    start: int
    end: int

    def fits(self, moment: float) -> bool:
        """Say whether a device could have this as its newest period at that moment.

        A device sends a period either while it lasts, or in the next one.
        """
        return self.start - CLOCK_SLACK <= moment < self.end + (self.end - self.start)


class DeviceEvidence:
    """For each recent minute, whether devices' uploads agreed with the server's clock."""

    def __init__(self) -> None:
        self._agrees: dict[int, bool] = {}  # by minute of the expected time, oldest first
        self._since: float | None = None

    def hear(self, newest: UploadPeriod, now: float, expected: float) -> None:
        """Take in a device's newest period. One that fits both times, or neither, says nothing."""
        if (agrees := newest.fits(now)) == newest.fits(expected):
            return
        if self._since is None:
            self._since = expected
        minute = int(expected // 60)
        self._agrees[minute] = agrees and self._agrees.get(minute, True)
        if len(self._agrees) > _MINUTES_KEPT:
            del self._agrees[next(iter(self._agrees))]

    def confirms_clock(self, expected: float) -> bool:
        """Say whether enough devices have agreed with the server's clock, for long enough."""
        if self._since is None or expected < self._since + _LEAST_WAIT:
            return False
        needed = max(_LEAST_MINUTES, _LEAST_AGREEMENT * len(self._agrees))
        return sum(self._agrees.values()) >= needed
