"""The maker's four requests: show a lock, verify uploads, sum a part, reveal a batch."""

from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from msgspec import Struct, msgpack

from hubbub.core.periods import period_end
from hubbub.exchange import messages
from hubbub.exchange.messages import Verdict
from hubbub.exchange.workers import Workers
from hubbub_partner import _batches, _parts, _verifying
from hubbub_partner._folder import PartnerKeys
from hubbub_partner._guards import RateLimit
from hubbub_partner._locks import StoredLock, add_lock, find_lock
from hubbub_partner._metrics import Metrics
from hubbub_store.clock import UploadPeriod, Watch
from hubbub_store.database import Database

_LOCK = "/v1/locks/{sha256:[0-9a-f]{64}}"


@dataclass(frozen=True, repr=False)
class Routes:
    folder: Path
    keys: PartnerKeys
    database: Database
    workers: Workers
    pace: RateLimit
    metrics: Metrics
    watch: Watch

    def table(self) -> list[web.RouteDef]:
        """Return the routes, for aiohttp."""
        return [
            web.put(_LOCK, self._take_lock),
            web.post(f"{_LOCK}/verify", self._verify),
            web.post(f"{_LOCK}/parts", self._sum_part),
            web.post(f"{_LOCK}/batches", self._reveal),
        ]

    async def _lock(self, request: web.Request) -> StoredLock:
        return await find_lock(self.database, bytes.fromhex(request.match_info["sha256"]))

    async def _take_lock(self, request: web.Request) -> web.Response:
        pairing, sha256 = self.keys.pairing, bytes.fromhex(request.match_info["sha256"])
        await add_lock(self.database, pairing.public_key, sha256, await request.read())
        return _reply(messages.LockTaken(pairing.verify_key_sha256, keeps_deposits=True))

    async def _verify(self, request: web.Request) -> web.Response:
        uploads = msgpack.decode(await request.read(), type=messages.Verify).uploads
        lock = await self._lock(request)
        self.pace.charge(len(uploads) - 1)
        keys = self.keys.pairing.verify_key, self.keys.private_key
        checked = await self.workers.run(_verifying.check, lock.plan, *keys, uploads)
        now = self.watch.read().now
        reply = await self.database.admit(_verifying.record, lock.number, checked, now)
        judged = zip(checked, reply.verdicts, strict=True)
        valid = [each.start for each, verdict in judged if each and verdict is Verdict.VALID]
        if valid:
            self.watch.hear(UploadPeriod(max(valid), period_end(lock.plan.period, max(valid))))
        for verdict in set(reply.verdicts):
            self.metrics.verdicts.labels(verdict.value).inc(reply.verdicts.count(verdict))
        return _reply(reply)

    async def _sum_part(self, request: web.Request) -> web.Response:
        part = msgpack.decode(await request.read(), type=messages.BatchPart)
        number, plan = await self._lock(request)
        name = part.name(plan.sha256)
        if seeds := await self.database.read(_parts.read_seeds, number, name, part):
            total = await self.workers.run(_parts.add_up, plan, part.period, seeds)
            await self.database.write(_parts.spend, number, name, part, total)
        return _reply(messages.PartTaken(name))

    async def _reveal(self, request: web.Request) -> web.Response:
        batch = msgpack.decode(await request.read(), type=messages.Batch)
        number, plan = await self._lock(request)
        arguments = self.folder, number, plan, batch, max(self.watch.read())
        answer = await self.database.run(_batches.reveal, *arguments)
        self.metrics.batches.inc()
        return web.Response(body=answer, content_type=messages.CONTENT_TYPE)


def _reply(message: Struct) -> web.Response:
    return web.Response(body=msgpack.encode(message), content_type=messages.CONTENT_TYPE)
