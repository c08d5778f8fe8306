"""The rule by which a clock is believed.

A store keeps one clock record: the last time that a server read from a believed clock. The expected
time is that record plus the uptime that has provably passed since. A clock within `TOLERANCE` of
the expected time is believed, and renews the record. Any other is in doubt and renews nothing,
so it misleads no other server, and it is believed again as soon as it is put right.

A machine that was off for weeks looks just like a leap. Devices' uploads settle that, or else the
operator does.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

from hubbub.core.periods import DAY
from hubbub_store._protocol import StoreError
from hubbub_store.clock._evidence import DeviceEvidence, UploadPeriod
from hubbub_store.clock._uptime import Uptime, machine_uptime

log = logging.getLogger("hubbub.clock")

TOLERANCE = DAY  # more than a wrong time zone, or a machine that is off for the night
CHECK_EVERY = 5.0  # seconds between a server's calls of `Watch.check`
SAVE_EVERY = 60.0
_MEANWHILE = "Until then, steps that can't be undone go by the earlier time, and no upload is lost."


class ClockLeapt(StoreError):
    """A step that can't be undone was refused, because the clock is in doubt."""


class ClockRecord(NamedTuple):
    """The last time that a server read from a clock that was believed."""

    at: float
    uptime: Uptime | None = None  # of the machine that read `at`, at that moment


class ClockReading(NamedTuple):
    """What the clock says, and what the store expects. They are equal if the clock is believed."""

    now: float
    expected: float

    @property
    def in_doubt(self) -> bool:
        """Say whether the clock is too far from the expected time to be believed."""
        return self.now != self.expected

    @property
    def surely_past(self) -> float:
        """Return the earlier of the two times, which has come whichever is right."""
        return min(self)


class ClockStorage(Protocol):
    """Where a record is kept. Every method may raise `StoreError`."""

    confirm_command: str  # by which the operator says that the clock is right

    async def load(self) -> ClockRecord | None:
        """Return the saved record, or None if there is none yet."""

    async def save(self, record: ClockRecord) -> None:
        """Replace the saved record."""

    async def newest_period(self) -> UploadPeriod | None:
        """Find the newest period with uploads, which dates a store that has no record."""

    async def report(self, doubt: str, at: float) -> None:
        """Show the operator this doubt, or with an empty one, that there is none."""


class Watch:
    """Compares one process's clock with a store's record. Until `check`, the clock is in doubt."""

    def __init__(
        self,
        memory: ClockStorage,
        role: str,
        clock: Callable[[], float] = time.time,
        uptime: Callable[[], Uptime] = machine_uptime,
    ) -> None:
        self._memory, self._role, self._clock, self._uptime = memory, role, clock, uptime
        self._evidence = DeviceEvidence()
        self._record: ClockRecord | None = None
        self._first_loaded_at = 0.0  # the uptime at which this process first had that record
        self._offset = -time.monotonic()  # the expected time, less `time.monotonic()`
        self._reported: ClockReading | None = None

    def read(self) -> ClockReading:
        """Read the clock and judge it, without asking the store."""
        now, expected = self._clock(), self._offset + time.monotonic()
        return ClockReading(now, now if abs(now - expected) <= TOLERANCE else expected)

    def safe_time(self) -> float:
        """Return the time by which to take steps that can't be undone."""
        return self.read().surely_past

    def hear(self, newest: UploadPeriod) -> None:
        """Count one sender's newest period as evidence of the date, if the clock is in doubt."""
        if (reading := self.read()).in_doubt:
            self._evidence.hear(newest, *reading)

    async def check(self) -> ClockReading:
        """Judge the clock as a server does: renew the record, or report the doubt."""
        reading = await self.compare()
        if reading.in_doubt and self._evidence.confirms_clock(reading.expected):
            log.info("Devices' uploads agree with the %s's clock.", self._role)
            await self.confirm()
            reading = self.read()
        if not reading.in_doubt:
            self._evidence = DeviceEvidence()
        with suppress(StoreError):  # a full store can still be read, and trimmed
            await self._report(reading)
        return reading

    async def require(self) -> float:
        """Return the time for a command that can't be undone. Raises `ClockLeapt`.

        A clock that is behind passes, since it only makes such a command do less.
        """
        reading = await self.compare()
        if reading.now > reading.expected:
            raise ClockLeapt(f"Nothing was changed. {self.describe(reading)}")
        return reading.now

    async def confirm(self) -> None:
        """Make the store take this clock as right."""
        record = ClockRecord(self._clock(), self._uptime())
        await self._memory.save(record)
        self._expect(record)

    async def compare(self) -> ClockReading:
        """Judge the clock by the store's record, and renew that if the clock is believed."""
        record = await self._memory.load() or await self._first_record()
        self._expect(record or ClockRecord(self._clock()))
        reading = self.read()
        if record and not reading.in_doubt and abs(reading.now - record.at) >= SAVE_EVERY:
            with suppress(StoreError):
                await self.confirm()
        return reading

    def describe(self, reading: ClockReading) -> str:
        """Say what is wrong with a clock in doubt, and what to do."""
        now, expected = (time.strftime("%Y-%m-%d %H:%M", time.gmtime(each)) for each in reading)
        return (
            f"The {self._role}'s clock says {now} UTC, but by what the store has seen it is "
            f"{expected}. If the clock is wrong, put it right. If it is right, as after a long "
            f"time switched off, run `{self._memory.confirm_command}`."
        )

    async def _first_record(self) -> ClockRecord | None:
        """Date a store that is new, restored or from an earlier release, by its uploads."""
        now, newest = self._clock(), await self._memory.newest_period()
        if newest is None or newest.fits(now):
            record = ClockRecord(now, self._uptime())
        elif now > newest.end:
            record = ClockRecord(newest.end)
        else:
            return None  # either the clock is behind or the upload was ahead, so neither is kept
        with suppress(StoreError):
            await self._memory.save(record)
        return record

    def _expect(self, record: ClockRecord) -> None:
        uptime = self._uptime()
        if record != self._record:
            self._record, self._first_loaded_at = record, uptime.seconds
        since = self._first_loaded_at
        if record.uptime and record.uptime.origin == uptime.origin:
            since = record.uptime.seconds
        self._offset = record.at + (uptime.seconds - since) - time.monotonic()

    async def _report(self, reading: ClockReading) -> None:
        last = self._reported
        if last and last.in_doubt == reading.in_doubt:
            if not reading.in_doubt or abs(reading.expected - last.expected) < SAVE_EVERY:
                return
        elif reading.in_doubt:
            log.warning("%s %s", self.describe(reading), _MEANWHILE)
        elif last:
            log.info("The %s's clock is believed again.", self._role)
        self._reported = reading
        doubt = f"{self.describe(reading)} {_MEANWHILE}" if reading.in_doubt else ""
        await self._memory.report(doubt, reading.expected)
