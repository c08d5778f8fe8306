"""The maker's four requests: show a lock, verify uploads, sum a part, reveal a batch."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from aiohttp import web
from msgspec import Struct, msgpack

from hubbub import Plan
from hubbub.core.periods import period_end
from hubbub.exchange import messages
from hubbub.exchange.messages import Verdict
from hubbub.exchange.workers import Workers
from hubbub_partner import _batches, _parts, _verifying
from hubbub_partner._folder import PartnerKeys
from hubbub_partner._limits import DiskLimit, RateLimit
from hubbub_partner._locks import Locks, StoredLock, TakeTurn
from hubbub_partner._metrics import MakerMetrics
from hubbub_partner._turns import short_jobs
from hubbub_store.clock import UploadPeriod, Watch
from hubbub_store.database import Database, Db

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Routes:
    """Answers one maker's requests. Only `workers` is shared with other makers."""

    folder: Path
    keys: PartnerKeys
    database: Database
    locks: Locks
    disk: DiskLimit
    workers: Workers
    turn: TakeTurn
    long_turn: TakeTurn
    pace: RateLimit
    metrics: MakerMetrics
    watch: Watch

    async def _lock(self, request: web.Request) -> StoredLock:
        return await self.locks.find(bytes.fromhex(request.match_info["sha256"]), self.long_turn)

    async def _work(self, job: Callable[..., T], plan: Plan, *arguments: object) -> T:
        async with self.turn():
            return await self.workers.run(job, plan, *arguments)

    async def take_lock(self, request: web.Request) -> web.Response:
        """Check and store a lock."""
        pairing, sha256 = self.keys.pairing, bytes.fromhex(request.match_info["sha256"])
        await self.locks.add(sha256, await request.read(), self.workers, self.long_turn)
        return _reply(messages.LockTaken(pairing.verify_key_sha256, keeps_deposits=True))

    async def verify(self, request: web.Request) -> web.Response:
        """Give a verdict on each upload."""
        uploads = msgpack.decode(await request.read(), type=messages.Verify).uploads
        lock = await self._lock(request)
        self.pace.charge(len(uploads) - 1)
        checked = await self._check(lock.plan, uploads)
        now = self.watch.read().now

        def record(db: Db) -> messages.Verdicts:
            self.disk.check_intake(db)
            return _verifying.record(db, lock.number, checked, now)

        reply = await self.database.admit(record)
        judged = zip(checked, reply.verdicts, strict=True)
        valid = [each.start for each, verdict in judged if each and verdict is Verdict.VALID]
        if valid:
            self.watch.hear(UploadPeriod(max(valid), period_end(lock.plan.period, max(valid))))
        for verdict in set(reply.verdicts):
            self.metrics.verdicts.labels(verdict.value).inc(reply.verdicts.count(verdict))
        return _reply(reply)

    async def _check(
        self, plan: Plan, uploads: Sequence[bytes]
    ) -> list[_verifying.CheckedUpload | None]:
        keys = self.keys.pairing.verify_key, self.keys.private_key
        jobs = (self._work(_verifying.check, plan, *keys, job) for job in short_jobs(plan, uploads))
        return [upload for job in await asyncio.gather(*jobs) for upload in job]

    async def sum_part(self, request: web.Request) -> web.Response:
        """Spend verified reports on a part."""
        part = msgpack.decode(await request.read(), type=messages.BatchPart)
        number, plan = await self._lock(request)
        name = part.name(plan.sha256)
        if seeds := await self.database.read(_parts.read_seeds, number, name, part):
            total = None
            for job in short_jobs(plan, seeds):
                total = await self._work(_parts.add_up, plan, part.period, job, total)
            assert total is not None
            await self.database.write(_parts.spend, self.disk, number, name, part, total)
        return _reply(messages.PartTaken(name))

    async def reveal(self, request: web.Request) -> web.Response:
        """Spend parts on a batch, and answer with its noisy sum."""
        batch = msgpack.decode(await request.read(), type=messages.Batch)
        number, plan = await self._lock(request)
        arguments = self.folder, self.disk, number, plan, batch, max(self.watch.read())
        async with self.long_turn():  # drawing the noise takes a core, as a worker does
            answer = await self.database.run(_batches.reveal, *arguments)
        self.metrics.batches.inc()
        return web.Response(body=answer, content_type=messages.CONTENT_TYPE)


def _reply(message: Struct) -> web.Response:
    return web.Response(body=msgpack.encode(message), content_type=messages.CONTENT_TYPE)
