"""Verifying received uploads with the partner, and adding the valid ones to parts.

The partner remembers its verdicts, so work that dies before its commit is simply done again.
"""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import msgpack

from hubbub.core.marks import Marks
from hubbub.core.secure.binding import Header
from hubbub.exchange.maker import Unverified, prepare_shares
from hubbub.exchange.messages import PART_SIZE, Verdict, Verdicts
from hubbub.exchange.sums import add
from hubbub.exchange.workers import Workers
from hubbub_aggregator.secure._link import PartnerLink
from hubbub_aggregator.secure._outcomes import FORGED
from hubbub_aggregator.secure._parcels import (
    PARCEL_BYTES,
    PARCEL_UPLOADS,
    PINNED_KEY,
    RECEIVED,
    PartKey,
    PartSum,
    ReceivedKey,
    ReceivedUploads,
    open_part_prefix,
)
from hubbub_aggregator.secure._plan_parcels import PlanParcels, Transaction
from hubbub_aggregator.secure._uncounting import uncount
from hubbub_analysis.batches import BatchKey, batch_key, batched_as
from hubbub_store import layout_of

_JOBS_PER_WORKER = 4  # in one commit; while the partner checks some, the workers prepare others

Clock = Callable[[], float]
Job = dict[bytes, bytes]  # received parcels, for one request


class JudgedUpload(NamedTuple):
    """An upload, its verdict, and the maker's output shares for each batch that it is due in."""

    upload_id: bytes
    row: bytes
    verdict: Verdict
    sums: dict[BatchKey, bytes]  # empty where its reports can't count


class Verifier:
    """Verifies one plan's uploads with the partner, and adds the valid ones to parts."""

    def __init__(
        self, parcels: PlanParcels, link: PartnerLink, workers: Workers, clock: Clock
    ) -> None:
        self._parcels, self._plan, self._link, self._workers = parcels, parcels.plan, link, workers
        self._clock = clock
        self._round = -(-_JOBS_PER_WORKER * max(1, workers.count) // parcels.store.shards)
        self._is_pinned = False
        self.is_early = False  # whether some uploads wait for their period to begin

    async def verify_all(self) -> None:
        """Verify the uploads that wait on each shard. Raise any failure once all are done."""
        shards = range(self._parcels.store.shards)
        _raise_any(await asyncio.gather(*map(self._pass, shards), return_exceptions=True))

    async def _pass(self, shard: int) -> None:
        for after in (RECEIVED + secrets.token_bytes(1), b""):
            jobs: list[Job] = []
            async for job in self._jobs(shard, after):
                jobs.append(job)
                if len(jobs) == self._round:
                    await self._verify(shard, jobs)
                    jobs = []
            await self._verify(shard, jobs)

    async def _jobs(self, shard: int, after: bytes) -> AsyncIterator[Job]:
        job: Job = {}
        uploads = size = 0
        async for key, value in self._parcels.items(shard, RECEIVED, after):
            more = ReceivedKey.read(key).size
            if job and (uploads + more > PARCEL_UPLOADS or size + len(value) > PARCEL_BYTES):
                yield job
                job, uploads, size = {}, 0, 0
            job[key] = value
            uploads, size = uploads + more, size + len(value)
        if job:
            yield job

    async def _verify(self, shard: int, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        await self._pin_key()
        results = await asyncio.gather(*map(self._judge, jobs), return_exceptions=True)
        judged = {k: v for result in results if isinstance(result, dict) for k, v in result.items()}
        if judged:
            await self._parcels.transact(shard, partial(self._apply_verdicts, shard, judged))
        _raise_any(results)

    async def _pin_key(self) -> None:
        """Store the hash of the plan's first verification key, and refuse any other.

        A proof hides its answer from one query only. A partner that withheld its verdicts and then
        handed out another key would get a second query.
        """
        own = self._link.pairing.verify_key_sha256

        async def if_unpinned() -> Transaction | None:
            return (
                None if await self._parcels.get(0, PINNED_KEY) else Transaction({PINNED_KEY: own})
            )

        if not self._is_pinned:
            await self._link.introduce(self._plan)
            await self._parcels.transact(0, if_unpinned)
            if await self._parcels.get(0, PINNED_KEY) != own:
                raise self._link.error(
                    f"had another verification key for release {self._plan.release}, and a second "
                    "one could expose answers. Both of you must use the first pairing.json's."
                )
            self._is_pinned = True

    async def _judge(self, job: Job) -> dict[bytes, list[JudgedUpload]]:
        """Get the verdicts for each parcel, leaving out parcels whose period has not begun."""
        places, uploads = [], []
        for key, value in job.items():
            start, parcel = ReceivedKey.read(key).start, msgpack.decode(value, type=ReceivedUploads)
            layout = layout_of(self._plan, parcel.rows)
            for at in range(0, len(parcel.rows), layout.width):
                packed = parcel.rows[at : at + layout.width]
                row = layout.unpack(packed)
                segments = layout.combinations[row.combination]
                combination, new = batched_as(self._plan, segments, Marks.of(row.marks).new)
                batches = [batch_key(each, start, combination, new) for each in parcel.periods]
                header = Header(row.id, start, segments, row.marks)
                places.append((key, row.id, packed, batches))
                uploads.append(Unverified(header, row.reports, row.envelope))
        verify_key = self._link.pairing.verify_key
        shares = await self._workers.run(prepare_shares, self._plan, verify_key, uploads)
        requests = [share.request for share in shares if share]
        reply = await self._link.verify(self._plan, requests) if requests else Verdicts([])
        verdicts = enumerate(reply.verdicts)
        judged, early = defaultdict(list), set()
        for (key, upload_id, packed, batches), share in zip(places, shares, strict=True):
            verdict, sums = Verdict.BAD_SHARES, dict.fromkeys(batches, b"")
            if share:
                at, verdict = next(verdicts)
                good = share.sums if verdict is Verdict.VALID else reply.unspent.get(at, ())
                sums |= {each: share.sums[each.period] for each in batches if each.period in good}
            judged[key].append(JudgedUpload(upload_id, packed, verdict, sums))
            if verdict is Verdict.FUTURE_PERIOD:
                early.add(key)
                self.is_early = True
        return {key: each for key, each in judged.items() if key not in early}

    async def _apply_verdicts(
        self, shard: int, judged: dict[bytes, list[JudgedUpload]]
    ) -> Transaction:
        """Make the transaction that moves valid uploads into parts, and drops the others.

        It leaves out any parcel that another aggregator has handled meanwhile.
        """
        change = Transaction()
        valid = defaultdict[tuple[BatchKey, int, bool], list[tuple[bytes, bytes]]](list)
        forged = defaultdict[int, list[bytes]](list)
        for key in await self._still_there(shard, list(judged)):
            change.parcels[key] = b""
            parcel = ReceivedKey.read(key)
            for upload_id, row, verdict, sums in judged[key]:
                if verdict is not Verdict.VALID:
                    change.outcome.dropped[verdict.value] += 1
                if verdict in FORGED:
                    forged[parcel.start].append(row)
                    continue
                for batch, shares in sums.items():
                    if shares:
                        valid[batch, parcel.start, parcel.later].append((upload_id, shares))
                    elif not parcel.later:
                        change.cells.add_lost(self._plan, batch, 1)
        for start, rows in forged.items():
            await uncount(self._parcels, start, rows, change)
        for (batch, start, later), reports in valid.items():
            await self._extend(shard, batch, start, later, reports, change)
        return change

    async def _still_there(self, shard: int, keys: list[bytes]) -> list[bytes]:
        found, wanted, last = [], set(keys), max(keys)
        async for key, _ in self._parcels.items(shard, RECEIVED, min(keys)[:-1], keys_only=True):
            if key in wanted:
                found.append(key)
            if key >= last:
                break
        return found

    async def _extend(
        self,
        shard: int,
        batch: BatchKey,
        start: int,
        later: bool,
        reports: list[tuple[bytes, bytes]],
        change: Transaction,
    ) -> None:
        """Fill the open part, and begin others as needed. `later` is as in a `PartKey`."""
        first = now = int(self._clock())
        ids: dict[bytes, None] = {}
        sums: list[bytes] = []
        opened = await self._parcels.page(shard, open_part_prefix(batch, start, later))
        if key := next(iter(opened), None):
            summed = msgpack.decode(opened[key], type=PartSum)
            ids = dict.fromkeys(summed.message(batch, start).split_ids())
            sums, first = [summed.total], PartKey.read(key).first
            change.parcels[key] = b""

        def write() -> None:
            summed = PartSum(b"".join(ids), add(sums))
            name = summed.message(batch, start).name(self._plan.sha256)
            key = PartKey(batch, len(ids) == PART_SIZE, start, len(ids), first, now, name, later)
            change.parcels[bytes(key)] = msgpack.encode(summed)

        for upload_id, shares in reports:
            if upload_id in ids:  # the store had forgotten the id, as after --max-age is raised
                change.cells.add_lost(self._plan, batch, 0 if later else 1)
                change.outcome.dropped[Verdict.REPLAYED.value] += 1
                continue
            ids[upload_id] = None
            sums.append(shares)
            if len(ids) == PART_SIZE:
                write()
                ids, sums, first = {}, [], now
        if ids:
            write()


def _raise_any(results: Sequence[object]) -> None:
    for result in results:
        if isinstance(result, BaseException):
            raise result
