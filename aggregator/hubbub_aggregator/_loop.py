"""The aggregator: takes entries from a store's queues and commits their tallies.

A commit holds only if nobody else has committed to the shard since the entries were taken. So
any number of aggregators may run, and any may die at any moment.
"""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hubbub import Plan
from hubbub.exchange.pairing import Pairing
from hubbub_aggregator._tallying import Tallied, tally_entries
from hubbub_aggregator.secure import run_reveals
from hubbub_store import TAKE_BYTES, TAKE_ENTRIES, QueueEntry, Store, StoreError
from hubbub_store.clock import CHECK_EVERY, TOLERANCE, Watch, watch_of

log = logging.getLogger("hubbub.aggregator")

_POLL = 0.2  # seconds; uploads that arrive within it share one rewrite of their cells
_RETRY = 1.0
_FORGET_EVERY = 600
_MAX_CELLS = 32_768  # in one commit, which has to fit in a round trip


async def run_aggregator(
    store: Store,
    stop: asyncio.Event,
    pairings: Sequence[Pairing] = (),
    verifiers: int | None = None,
    watch: Watch | None = None,
) -> None:
    """Tally, and reveal with these partners, until `stop` is set, through any outage."""
    watch = watch or watch_of(store, "aggregator", time.time)
    clock_checked = asyncio.Event()
    failing: set[object] = set()
    seen_plans: list[Plan] | None = None

    async def repeat(step: Callable[[], Awaitable[float]]) -> None:
        while True:
            try:
                pause = await step()
            except StoreError as error:
                if not failing:
                    log.warning("Tallying is held up, and will be tried again. %s", error)
                failing.add(step)
                pause = _RETRY
            else:
                if failing == {step}:
                    log.info("Tallying has resumed.")
                failing.discard(step)
            with suppress(TimeoutError):
                # At random, so that several aggregators don't keep taking the same entries.
                await asyncio.wait_for(stop.wait(), pause * random.uniform(0.5, 1.5))
            if stop.is_set():
                return

    async def tally(queue: _Queue) -> float:
        _, more = await queue.tally()
        return 0 if more else _POLL

    async def requeue() -> float:
        """A new plan, or a new release of Hubbub, may be what an entry set aside was missing."""
        nonlocal seen_plans
        if (plans := await store.plans()) and plans != seen_plans:
            await store.requeue()
            seen_plans = plans
        return _RETRY

    async def forget() -> float:
        """No collector may still be taking a period whose ids are forgotten. So wait until all
        have seen this time in the store, and allow for one whose clock is slow but believed.
        """
        moment = (await watch.compare()).surely_past
        await asyncio.sleep(2 * CHECK_EVERY)
        await store.forget(min(moment, watch.safe_time()) - TOLERANCE)
        return _FORGET_EVERY

    async def check_clock() -> float:
        await watch.check()
        clock_checked.set()
        return CHECK_EVERY

    async def reveal() -> None:
        await clock_checked.wait()
        if not stop.is_set():
            await run_reveals(store, stop, pairings, verifiers, watch.safe_time)

    # A task for each shard, so that one node's outage holds up no other.
    async with asyncio.TaskGroup() as group:
        chores = [group.create_task(repeat(step)) for step in (check_clock, requeue, forget)]
        for shard in range(store.shards):
            group.create_task(repeat(partial(tally, _Queue(store, shard))))
        if pairings:
            group.create_task(reveal())
        await stop.wait()
        clock_checked.set()  # lets `reveal` see that it is to stop
        for chore in chores:
            chore.cancel()


async def tally_pending(store: Store) -> int:
    """Tally all that waits, and return how many uploads this call tallied."""
    total = 0
    for shard in range(store.shards):
        queue = _Queue(store, shard)
        while True:
            tallied, more = await queue.tally()
            if tallied is None:
                await asyncio.sleep(random.uniform(0, _POLL))
                continue
            total += tallied
            if not more:
                break
    return total


@dataclass
class _Queue:
    """The queue of one shard."""

    store: Store
    shard: int
    fitting: int = TAKE_ENTRIES  # how many entries fit in a commit, judging by the last commit

    async def tally(self) -> tuple[int | None, bool]:
        """Tally the head of the queue. Return how many uploads that was, or None if the commit was
        refused, and whether more are waiting.
        """
        revision, taken = await self.store.take(self.shard)
        if not taken:
            return 0, False
        # Read after the entries, so that every plan which they name is among these.
        plans = {plan.digest: plan for plan in await self.store.plans()}
        entries, (additions, parcels, unfit) = await asyncio.to_thread(self._fit, plans, taken)
        if not await additions.commit(
            self.store, self.shard, revision, entries, list(unfit), parcels
        ):
            return None, False
        for reason in set(unfit.values()):
            uploads = sum(entry.uploads for entry, why in unfit.items() if why == reason)
            log.error("Set aside %d stored uploads that can't be tallied: %s.", uploads, reason)
        tallied = sum(entry.uploads for entry in entries) - sum(entry.uploads for entry in unfit)
        full = len(taken) >= TAKE_ENTRIES or sum(len(each.rows) for each in taken) >= TAKE_BYTES
        return tallied, full or len(entries) < len(taken)

    def _fit(
        self, plans: Mapping[bytes, Plan], taken: list[QueueEntry]
    ) -> tuple[list[QueueEntry], Tallied]:
        """Tally as many of the first entries as fit in one commit, and return those too."""
        while True:
            entries = taken[: self.fitting]
            tallied = tally_entries(plans, entries)
            cells = max(tallied.additions.cell_count(), 1)
            self.fitting = max(len(entries) * _MAX_CELLS * 3 // (4 * cells), 1)
            if cells <= _MAX_CELLS or len(entries) == 1:
                return entries, tallied
