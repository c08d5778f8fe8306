"""Revealing one batch.

    1. Close its parts, so that they grow no more.
    2. Have the partner add up the same reports, part by part.
    3. Commit the list of parts, with the maker's share and its noise.
    4. Ask for the partner's noisy share. Commit the total to the cells, and settle the parts.
    5. Delete the parts.

Steps 3 and 4 hold only if the batch's state is still as it was read. So of two aggregators one
wins, and the other's noise is never seen. One that finds a batch at step 4 finishes it.

A restored store may find at step 2 or 4 that the partner has revealed its reports already. It then
fetches that batch again, with the maker's share that was left with the partner: see `_deposits`.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from msgspec import msgpack

from hubbub import Plan
from hubbub.core.secure.verify import signed
from hubbub.exchange.messages import MAX_PARTS, OVERLAP, UNKNOWN_PART, Batch, NoisyShare, Verdict
from hubbub.exchange.sums import add, elements, with_noise
from hubbub_aggregator.secure._deposits import Deposit, deposit_key
from hubbub_aggregator.secure._link import Conflict, PartnerLink
from hubbub_aggregator.secure._outcomes import DROP_REASONS, MISMATCH
from hubbub_aggregator.secure._parcels import (
    BATCH_STATE,
    PART,
    BatchRequest,
    BatchState,
    PartKey,
    PartSum,
    batch_prefix,
    closed,
    open_part_prefix,
)
from hubbub_aggregator.secure._plan_parcels import PlanParcels, Transaction
from hubbub_analysis.batches import BatchKey

_PARTS_AT_ONCE = 8
_WIDEST_NOISE = 40  # times sigma; two honest draws pass it with a chance below 1e-170


class BatchReveal:
    """Takes one batch through the steps above. It stops quietly if another aggregator is ahead."""

    def __init__(
        self, parcels: PlanParcels, link: PartnerLink, batch: BatchKey, state: BatchState
    ) -> None:
        self._parcels, self._plan, self._link = parcels, parcels.plan, link
        self._batch, self._state = batch, state
        self._prefix = batch_prefix(PART, batch)

    async def run(self) -> bool:
        """Take the batch as far as it goes, and say whether all that waited is now settled."""
        if await self._parcels.batch_state(self._batch) != self._state:
            return False
        if is_new := not self._state.request:
            await self._rename_open(closed)
            await self._prepare(await self._unsettled())
        if request := self._state.request:
            await self._ask(request)
        await self.delete_settled_parts()
        return is_new and not await self._unsettled()

    async def delete_settled_parts(self) -> None:
        """Delete the batch's parts that have been revealed or dropped."""
        settled, parts = set(self._state.settled), await self._parcels.parts(self._prefix)
        for shard in {shard for part, shard in parts.items() if part.name in settled}:
            await self._parcels.delete(shard, [bytes(p) for p in parts if p.name in settled])

    async def mix(self, now: float) -> None:
        """Move the open parts, which the partner has never seen, to the period's mixed batch."""

        def moved(key: bytes) -> bytes:
            part = PartKey.read(closed(key))
            return bytes(part._replace(batch=self._batch.mixed, first=int(now), last=int(now)))

        await self._rename_open(moved)

    async def _rename_open(self, renamed: Callable[[bytes], bytes]) -> None:
        async def renaming(shard: int, prefix: bytes) -> Transaction:
            change = Transaction()
            async for key, value in self._parcels.items(shard, prefix):
                change.parcels[key] = b""
                change.parcels[renamed(key)] = value
            return change

        parts = await self._parcels.parts(self._prefix)
        still_open = {(shard, p.start, p.later) for p, shard in parts.items() if not p.closed}
        for shard, start, later in still_open:
            prefix = open_part_prefix(self._batch, start, later)
            await self._parcels.transact(shard, partial(renaming, shard, prefix))

    async def _unsettled(self) -> dict[PartKey, int]:
        settled, parts = set(self._state.settled), await self._parcels.parts(self._prefix)
        named = {p.name: p for p in parts if p.closed and p.name not in settled}
        return {part: parts[part] for part in list(named.values())[:MAX_PARTS]}

    async def _prepare(self, parts: Mapping[PartKey, int]) -> None:
        """Send the parts to the partner, and commit the request for the batch of those it takes."""
        total, taken, refused = b"", [], dict[PartKey, str]()
        listed = list(parts)
        revealed_in = dict[PartKey, Sequence[bytes]]()  # the parts of an earlier batch
        for at in range(0, len(listed), _PARTS_AT_ONCE):
            some = listed[at : at + _PARTS_AT_ONCE]
            sending = (self._send(parts[part], part) for part in some)
            results = await asyncio.gather(*sending, return_exceptions=True)
            for part, result in zip(some, results, strict=True):
                if isinstance(result, Conflict) and result.refusal.reason in DROP_REASONS:
                    refused[part] = result.refusal.reason
                    revealed_in[part] = result.refusal.parts
                elif isinstance(result, BaseException):
                    raise result
                elif result is None:
                    return
                else:
                    total = add([total, result])
                    taken.append(part)
        for earlier in set(filter(None, revealed_in.values())):
            grown = [part for part, names in revealed_in.items() if names == earlier]
            if await self._recover(earlier, grown):
                return
        request = None
        if taken:
            shares = await asyncio.to_thread(with_noise, self._plan, self._batch.period, total)
            names, uploads = [p.name for p in taken], sum(p.uploads for p in taken)
            later = sum(part.later_check_ins for part in taken)
            key = await deposit_key(self._parcels)
            deposit = Deposit(self._batch, uploads, shares, later).encrypt(key, Batch(names).name())
            request = BatchRequest(names, uploads, shares, deposit, later)
        if parts:
            await self._drop(refused, request)

    async def _send(self, shard: int, part: PartKey) -> bytes | None:
        """Have the partner sum a part. Return the maker's sum, or None if the part is gone."""
        if (value := await self._parcels.get(shard, bytes(part))) is None:
            return None
        summed = msgpack.decode(value, type=PartSum)
        await self._link.send_part(self._plan, summed.message(self._batch, part.start))
        return summed.total

    async def _ask(self, request: BatchRequest) -> None:
        """Ask the partner for the batch that `request` lists, and count the total."""
        try:
            answer = await self._link.reveal(self._plan, Batch(request.parts, request.deposit))
        except Conflict as conflict:
            if conflict.refusal.reason == OVERLAP:
                await self._follow(conflict.refusal.parts, request)
            elif conflict.refusal.reason in (UNKNOWN_PART, *DROP_REASONS):
                await self._drop({}, None)  # the next try finds which parts it still takes
            else:
                raise
            return
        # If the original of a restored store asked first, use its noise and never a second draw.
        own = await self._deposit_in(answer) or Deposit(
            self._batch, request.uploads, request.shares, request.later_check_ins
        )
        await self._count(own, answer, request.parts, request.uploads)

    async def _deposit_in(self, answer: NoisyShare) -> Deposit | None:
        found = Deposit.decrypt(await deposit_key(self._parcels), answer.batch, answer.deposit)
        return found if found and found.batch == self._batch else None

    async def _count(self, own: Deposit, answer: NoisyShare, parts: list[bytes], held: int) -> None:
        """Commit a batch's total, and settle `parts`, which have `held` of its uploads."""
        change = Transaction()
        if sums := _totals(self._plan, own, answer):
            change.cells.add_revealed(
                self._plan, self._batch, own.uploads, sums, own.later_check_ins
            )
            change.outcome.later_check_ins = own.later_check_ins
            change.outcome.uploads, change.outcome.batches = own.uploads, 1
            # After a restore the batch can have more uploads than the parts. The others came after
            # the backup, or were unverified in it and so are counted as lost. Either way, taking
            # them from the lost keeps the pending right: those accepted, less revealed and lost.
            if own.uploads != held:
                change.cells.add_lost(self._plan, self._batch, held - own.uploads)
        else:
            change.cells.add_lost(self._plan, self._batch, held)
            change.outcome.dropped[MISMATCH] = held + own.later_check_ins
        await self._commit(change, parts, None)

    async def _recover(self, earlier: Sequence[bytes], grown: Collection[PartKey] = ()) -> bool:
        """Count the batch of the `earlier` parts, which was revealed after this store's backup.

        `grown` are parts that took more reports after the backup, and so have other names in it.
        Return False if the partner has no deposit for the batch that this store can open.
        """
        if not earlier or not set(earlier).isdisjoint(self._state.settled):
            return False
        try:
            answer = await self._link.reveal(self._plan, Batch(list(earlier)))
        except Conflict:
            return False
        if (own := await self._deposit_in(answer)) is None:
            return False
        names = {*earlier, *(part.name for part in grown)}
        held = sum(part.uploads for part in await self._unsettled() if part.name in names)
        await self._count(own, answer, list(names), held)
        return True

    async def _follow(self, earlier: Sequence[bytes], request: BatchRequest) -> None:
        """The partner has revealed some of the parts in a batch that this store knows nothing of,
        so the store was restored. Without a deposit, that batch needs all of its parts.
        """
        if await self._recover(earlier):
            return
        names = set(earlier) or set(request.parts)
        held = {p: shard for p, shard in (await self._unsettled()).items() if p.name in names}
        if len(held) < len(names) or not earlier:
            await self._drop(dict.fromkeys(held, Verdict.REPLAYED.value), None)
        elif await self._drop({}, None):
            await self._prepare(held)

    async def _drop(self, refused: Mapping[PartKey, str], request: BatchRequest | None) -> bool:
        """Count the `refused` parts as lost, and make `request` the batch's pending request."""
        change = Transaction()
        for part, reason in refused.items():
            change.cells.add_lost(self._plan, self._batch, part.uploads)
            change.outcome.dropped[reason] += part.size
        return await self._commit(change, [part.name for part in refused], request)

    async def _commit(
        self, change: Transaction, settled: list[bytes], request: BatchRequest | None
    ) -> bool:
        old = self._state
        new = BatchState((*old.settled, *settled), old.revealed + change.outcome.uploads, request)
        change.parcels[batch_prefix(BATCH_STATE, self._batch)] = msgpack.encode(new)

        async def if_unchanged() -> Transaction | None:
            return change if await self._parcels.batch_state(self._batch) == old else None

        if is_done := await self._parcels.transact(0, if_unchanged):
            self._state = new
        return is_done


def _totals(plan: Plan, maker: Deposit, answer: NoisyShare) -> dict[int, list[int]] | None:
    """Add the two servers' shares, by metric index. Return None if a total is impossible.

    Shares of different reports would add up to random field elements, and spoil the period's cells
    for good. So each total must be within what the uploads and two draws of noise can reach.
    """
    reports = maker.uploads + maker.later_check_ins  # which the partner does not tell apart
    if answer.uploads != reports:
        return None
    totals = {}
    for index, own in maker.shares.items():
        mechanism, theirs = plan.shared[index], answer.shares.get(index, b"")
        if len(theirs) != len(own):
            return None
        pairs = zip(elements(own), elements(theirs), strict=True)
        totals[index] = [signed(mine + other, mechanism.modulus) for mine, other in pairs]
        limit = reports * mechanism.largest_entry + _WIDEST_NOISE * mechanism.sigma
        if max(map(abs, totals[index])) > limit:
            return None
    return totals
