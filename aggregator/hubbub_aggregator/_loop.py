"""The aggregator: takes entries from a store's queues and commits their tallies.

A commit holds only if nobody else has committed to the shard since the entries were taken. So
any number of aggregators may run, and any may die at any moment.
"""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from hubbub import Plan
from hubbub_aggregator._cells import Additions, stored_combinations
from hubbub_aggregator._pages import PAGE, encode
from hubbub_aggregator.tally import as_rows, by_combination, layout_of, tally_rows
from hubbub_store import TAKE_BYTES, TAKE_ENTRIES, Entry, Store, StoreError

log = logging.getLogger("hubbub.aggregator")

_POLL = 0.2  # seconds; uploads that arrive within it share one rewrite of their cells
_RETRY = 1.0
_FORGET_EVERY = 600
_MAX_CELLS = 32_768  # in one commit, which has to fit in a round trip


async def run_aggregator(store: Store, stop: asyncio.Event) -> None:
    """Tally until `stop` is set, through any outage of the store."""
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

    async def tally(shard: int) -> float:
        _, more = await _tally_once(store, shard)
        return 0 if more else _POLL

    async def requeue() -> float:
        """A new plan, or a new release of Hubbub, may be what an entry set aside was missing."""
        nonlocal seen_plans
        if (plans := await store.plans()) and plans != seen_plans:
            await store.requeue()
            seen_plans = plans
        return _RETRY

    async def forget() -> float:
        await store.forget(time.time())
        return _FORGET_EVERY

    # A task for each shard, so that one node's outage holds up no other.
    async with asyncio.TaskGroup() as group:
        chores = [group.create_task(repeat(step)) for step in (requeue, forget)]
        for shard in range(store.shards):
            group.create_task(repeat(partial(tally, shard)))
        await stop.wait()
        for chore in chores:
            chore.cancel()


async def tally_pending(store: Store) -> int:
    """Tally all that waits, and return how many uploads this call tallied."""
    total = 0
    for shard in range(store.shards):
        while True:
            tallied, more = await _tally_once(store, shard)
            if tallied is None:
                await asyncio.sleep(random.uniform(0, _POLL))
                continue
            total += tallied
            if not more:
                break
    return total


async def _tally_once(store: Store, shard: int) -> tuple[int | None, bool]:
    """The uploads tallied, or None if the commit was refused, and whether more are waiting."""
    revision, entries = await store.take(shard)
    if not entries:
        return 0, False
    # Read after the entries, so that every plan which they name is among these.
    plans = {plan.digest: plan for plan in await store.plans()}
    more = len(entries) >= TAKE_ENTRIES or sum(len(entry.rows) for entry in entries) >= TAKE_BYTES
    while True:
        additions, unfit = await asyncio.to_thread(_tally_entries, plans, entries)
        if additions.cell_count() <= _MAX_CELLS or len(entries) == 1:
            break
        fitting = len(entries) * _MAX_CELLS // additions.cell_count()
        entries, more = entries[: max(fitting // 2, 1)], True
    if not await additions.commit(store, shard, revision, entries, list(unfit)):
        return None, False
    for reason in set(unfit.values()):
        uploads = sum(entry.uploads for entry, why in unfit.items() if why == reason)
        log.error("Set aside %d stored uploads that can't be tallied: %s.", uploads, reason)
    tallied = sum(entry.uploads for entry in entries) - sum(entry.uploads for entry in unfit)
    return tallied, more


def _tally_entries(
    plans: Mapping[bytes, Plan], entries: Sequence[Entry]
) -> tuple[Additions, dict[Entry, str]]:
    """What the entries add, and those that can't be tallied, each with the reason."""
    additions = Additions()
    unfit: dict[Entry, str] = {}
    alike = defaultdict(list)
    for entry in entries:
        alike[entry.digest, entry.period].append(entry)
    groups = list(alike.values())
    while groups:
        group = groups.pop()
        if (plan := plans.get(group[0].digest)) is None:
            unfit |= dict.fromkeys(group, f"plan {group[0].digest.hex()[:8]} is not published")
            continue
        try:
            additions.extend(_tally_alike(plan, group))
        except MemoryError:
            raise
        except Exception as error:  # whatever one entry does, those behind it must be tallied
            if len(group) == 1:
                unfit[group[0]] = f"{type(error).__name__}: {error}"
            else:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return additions, unfit


def _tally_alike(plan: Plan, entries: Sequence[Entry]) -> Additions:
    width, period = layout_of(plan).width, entries[0].period
    if any(len(entry.rows) != entry.uploads * width for entry in entries):
        raise ValueError("the rows are not as long as their plan says")
    additions = Additions()
    rows = as_rows(plan, b"".join([entry.rows for entry in entries]))
    for number, members in by_combination(plan, rows):
        combination = stored_combinations(plan)[number]
        additions.add_uploads(plan, period, combination, len(members))
        for metric, reports, counts in tally_rows(plan, members):
            vector = np.concatenate(([reports], counts))
            changed = np.logical_or.reduceat(vector != 0, np.arange(0, len(vector), PAGE))
            for at in np.flatnonzero(changed).tolist():
                page = encode(vector[at * PAGE : (at + 1) * PAGE])
                additions.add_page(plan, period, combination, metric, at, page)
    return additions
