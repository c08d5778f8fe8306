"""The published plans, held in memory so that checking an upload never asks the store."""

import asyncio
import contextlib

from hubbub_collector._limiter import Bucket
from hubbub_collector._rules import PlanRules
from hubbub_store import Store, StoreError

READ_TIMEOUT = 3.0
EARLY_READS = 5  # at once, for uploads that name an unknown plan; then one a second


class Plans:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._early_reads = Bucket(EARLY_READS, per_second=1)
        self._reading: asyncio.Task[None] | None = None
        self.known: dict[bytes, PlanRules] = {}  # replaced when it changes, never edited

    async def load(self) -> None:
        """Read the plans. Raises `StoreError`."""
        plans = {plan.digest: plan for plan in await self._store.plans()}
        if plans.keys() != self.known.keys():
            self.known = {
                digest: self.known.get(digest) or PlanRules(plan) for digest, plan in plans.items()
            }

    async def refresh(self) -> None:
        """Read the plans, or join a read that is under way. On failure the old ones stand."""
        if self._reading is None:
            self._reading = asyncio.create_task(self._read())
        await asyncio.shield(self._reading)

    async def refresh_early(self) -> None:
        """Look for a plan published a moment ago, unless that was done too often of late."""
        if self._reading is None:
            now = asyncio.get_running_loop().time()
            if self._early_reads.level(now) < 1:
                return
            self._early_reads.take(1, now)
        await self.refresh()

    async def _read(self) -> None:
        try:
            with contextlib.suppress(StoreError, TimeoutError):
                async with asyncio.timeout(READ_TIMEOUT):
                    await self.load()
        finally:
            self._reading = None
