"""Sharing the worker processes fairly, so that one maker's flood can't queue ahead of the others.

Work is cut into short jobs. When a worker comes free, it goes to the waiting maker that has had the
least worker time. So two busy makers get half each, however many requests either sends.
"""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

from hubbub import Plan

T = TypeVar("T")

# A job's cost follows the size of its uploads. These keep it to some tens of milliseconds.
_JOB_BYTES = 128 * 1024
_JOB_UPLOADS = 32


def short_jobs(plan: Plan, uploads: Sequence[T]) -> list[Sequence[T]]:
    """Cut a request's uploads into runs that each keep a worker only briefly."""
    size = max(1, min(_JOB_UPLOADS, _JOB_BYTES // plan.largest_upload))
    return [uploads[at : at + size] for at in range(0, len(uploads), size)]


class Turns:
    """Lets `count` jobs run at a time."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: dict[str, deque[asyncio.Event]] = {}
        self._seconds: dict[str, float] = {}  # of worker time, by maker
        self._long_jobs: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._level = 0.0  # the most seconds that a maker has had when it was given a turn

    @contextlib.asynccontextmanager
    async def turn(self, maker: str) -> AsyncIterator[None]:
        """Wait for this maker's turn, and charge it for the time that the block takes."""
        # A maker saves up nothing while it is idle, or it could later hold every worker for long.
        self._seconds[maker] = max(self._seconds.get(maker, 0.0), self._level)
        given = asyncio.Event()
        self._waiting.setdefault(maker, deque()).append(given)
        self._give_turns()
        began = None
        try:
            await given.wait()
            began = time.monotonic()
            yield
        finally:
            if began is not None:
                self._seconds[maker] += time.monotonic() - began
            if given.is_set():
                self._free += 1
            else:
                self._waiting[maker].remove(given)
            self._give_turns()

    @contextlib.asynccontextmanager
    async def long_turn(self, maker: str) -> AsyncIterator[None]:
        """Take a turn for a job that can't be cut short, such as parsing a lock.

        A maker has one such job at a time, so that it can't hold every worker for long.
        """
        async with self._long_jobs[maker], self.turn(maker):
            yield

    def _give_turns(self) -> None:
        while self._free and (makers := [name for name, jobs in self._waiting.items() if jobs]):
            maker = min(makers, key=self._seconds.__getitem__)
            self._level = max(self._level, self._seconds[maker])
            self._free -= 1
            self._waiting[maker].popleft().set()
