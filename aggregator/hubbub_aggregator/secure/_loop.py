"""Verifying uploads as they come, and revealing each batch when it is due or when told to."""

import asyncio
import contextlib
import logging
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

import aiohttp

from hubbub import Plan
from hubbub.exchange.pairing import Pairing
from hubbub.exchange.workers import Workers
from hubbub_aggregator.secure._deposits import deposit_key
from hubbub_aggregator.secure._link import PartnerError, PartnerLink
from hubbub_aggregator.secure._outcomes import Revealed, RevealedNow
from hubbub_aggregator.secure._plan_parcels import PlanParcels
from hubbub_aggregator.secure._revealing import BatchReveal
from hubbub_aggregator.secure._standby import WHY_ON_STANDBY, check_live, is_on_standby
from hubbub_aggregator.secure._verifying import Clock, Verifier
from hubbub_aggregator.secure._waiting import NOTE_EVERY, VerifiedParts, note
from hubbub_analysis.batches import BatchKey, ripe, to_mix
from hubbub_store import Store, StoreError

log = logging.getLogger("hubbub.aggregator")

POLL = 1.0
# Seconds, so that hundreds of plans on many shards don't keep the store busy.
_POLL_PER_PLAN_AND_SHARD = 0.05
_LONGEST_RETRY = 30.0
_CONNECTIONS = 16  # to one partner, which serves twice as many requests at once
_TRIES = 20  # for one batch; a restore or another aggregator can make it take several


@contextlib.asynccontextmanager
async def _links(pairings: Sequence[Pairing]) -> AsyncIterator[list[PartnerLink]]:
    connector = aiohttp.TCPConnector(limit_per_host=_CONNECTIONS, keepalive_timeout=5)
    async with aiohttp.ClientSession(connector=connector) as session:
        yield [PartnerLink(session, pairing) for pairing in pairings]


def _serves(link: PartnerLink, plan: Plan) -> bool:
    return plan.secure is not None and plan.secure.partner.public_key == link.pairing.public_key


async def run_reveals(
    store: Store,
    stop: asyncio.Event,
    pairings: Sequence[Pairing],
    workers: int | None = None,
    clock: Clock = time.time,
) -> None:
    """Verify uploads, and reveal each batch when it is due, until `stop` is set.

    An outage of the store or of a partner is logged and waited out.
    """
    async with Workers(workers) as pool, _links(pairings) as links, asyncio.TaskGroup() as group:
        loops = [_PartnerLoop(store, link, pool, clock) for link in links]
        tasks = [group.create_task(job()) for each in loops for job in (each.work, each.report)]
        await stop.wait()
        for task in tasks:
            task.cancel()


class _PartnerLoop:
    def __init__(self, store: Store, link: PartnerLink, workers: Workers, clock: Clock) -> None:
        self._store, self._link, self._workers, self._clock = store, link, workers, clock
        self._troubles: dict[str, str] = {}  # by app; empty where there is none
        self._pauses: dict[str, float] = {}  # of the apps in trouble, after their next failure
        self._changed = asyncio.Event()

    async def work(self) -> None:
        """Give each app a turn whenever its last has ended. Turns run side by side, and each has
        only a few requests under way, so one app's flood or trouble holds up no other app.
        """
        turns: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                plans, barred = [], ""
                with contextlib.suppress(StoreError):  # the loop that tallies logs it
                    published = await self._store.plans()
                    # After the plans are read, as a restore writes its flags before its plans.
                    barred = WHY_ON_STANDBY if await is_on_standby(self._store) else ""
                    plans = [plan for plan in published if _serves(self._link, plan)]
                self._set_troubles({plan.app: self._troubles.get(plan.app, "") for plan in plans})
                for app in self._troubles:
                    if app not in turns or turns[app].done():
                        own = [plan for plan in plans if plan.app == app]
                        turns[app] = group.create_task(self._turn(app, own, barred))
                least = _POLL_PER_PLAN_AND_SHARD * len(plans) * self._store.shards
                await asyncio.sleep(max(POLL, least) * random.uniform(0.5, 1.5))

    async def _turn(self, app: str, plans: Sequence[Plan], barred: str) -> None:
        trouble = ""
        for plan in plans:
            trouble = barred or await self._trouble_with(plan) or trouble
        self._set_troubles(self._troubles | {app: trouble})
        pause = self._pauses.pop(app, POLL)
        if trouble:
            self._pauses[app] = min(2 * pause, _LONGEST_RETRY)
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))

    async def _trouble_with(self, plan: Plan) -> str:
        try:
            await self._advance(PlanParcels(self._store, plan))
        except (PartnerError, StoreError) as error:
            return str(error)
        except Exception as error:  # whatever one plan's parcels do, the others must go on
            trouble = f"Release {plan.release} fails with {type(error).__name__}. See the log."
            if trouble != self._troubles.get(plan.app):
                log.exception("Secure uploads of %s %s can't be handled.", plan.app, plan.release)
            return trouble
        return ""

    async def _advance(self, parcels: PlanParcels) -> None:
        await deposit_key(parcels)
        verifier = Verifier(parcels, self._link, self._workers, self._clock)
        await verifier.verify_all()
        found = await VerifiedParts.read(parcels)
        revealed = {batch: state.revealed for batch, state in found.states.items()}
        begun = {batch for batch, state in found.states.items() if state.request}
        counts = parcels.plan, found.arrivals, revealed, self._clock()
        for batch in to_mix(*counts):
            await BatchReveal(parcels, self._link, batch, found.states[batch]).mix(self._clock())
        for batch in sorted(begun.union(ripe(*counts))):
            await BatchReveal(parcels, self._link, batch, found.states[batch]).run()
        for batch in found.with_settled_parts:
            await BatchReveal(
                parcels, self._link, batch, found.states[batch]
            ).delete_settled_parts()
        _check_clocks(verifier, self._link)

    def _set_troubles(self, troubles: dict[str, str]) -> None:
        for app, trouble in troubles.items():
            if trouble and trouble != self._troubles.get(app):
                log.warning("Secure uploads of %s wait, and none is lost. %s", app, trouble)
            elif self._troubles.get(app) and not trouble:
                log.info("Secure uploads of %s are moving again.", app)
        if troubles != self._troubles:
            self._troubles = troubles
            self._changed.set()

    async def report(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), NOTE_EVERY)
            self._changed.clear()
            key, now = self._link.pairing.public_key, self._clock()
            if notes := [note(key, app, now, text) for app, text in self._troubles.items()]:
                with contextlib.suppress(StoreError):
                    await self._store.note(notes)


def _check_clocks(verifier: Verifier, link: PartnerLink) -> None:
    if verifier.is_early:
        raise link.error("says that some uploads' period has not begun. Check both clocks.")


async def reveal_now(
    store: Store,
    pairings: Sequence[Pairing],
    app: str,
    workers: int | None = None,
    clock: Clock = time.time,
) -> RevealedNow:
    """Reveal the app's tallied uploads that these partners serve. Raises `PartnerError`."""
    await check_live(store)
    verifying, by_period = Revealed(), defaultdict[str, Revealed](Revealed)
    async with Workers(workers) as pool, _links(pairings) as links:
        for link in links:
            verifiers = []
            for plan in await store.plans():
                if plan.app == app and _serves(link, plan):
                    parcels = PlanParcels(store, plan, verifying)
                    verifiers.append(Verifier(parcels, link, pool, clock))
                    await verifiers[-1].verify_all()
                    for batch in sorted({part.batch for part in await parcels.parts()}):
                        await _reveal_all(
                            PlanParcels(store, plan, by_period[batch.period]), link, batch
                        )
            for verifier in verifiers:
                _check_clocks(verifier, link)
    return RevealedNow.of(verifying, by_period)


async def _reveal_all(parcels: PlanParcels, link: PartnerLink, batch: BatchKey) -> None:
    for _ in range(_TRIES):
        if await BatchReveal(parcels, link, batch, await parcels.batch_state(batch)).run():
            return
    raise link.error("keeps refusing a batch whose parts it took. Tell its operator.")
