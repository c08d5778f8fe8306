"""The path of a request: read, check, store, reply."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from aiohttp import hdrs, web

from hubbub_collector._bodies import BodyReader
from hubbub_collector._checking import UploadChecker
from hubbub_collector._commit import GroupCommit
from hubbub_collector._counters import Counters, Totals
from hubbub_collector._dating import AcceptedPeriods
from hubbub_collector._framing import MAX_BODY, BrokenFraming, only_value, slices
from hubbub_collector._limiter import Limiter
from hubbub_collector._plans import Plans
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import ONE_ACCEPTED, IntakeReceipt
from hubbub_collector._senders import Network, sender_of
from hubbub_collector._singles import SingleUploads
from hubbub_store import Store
from hubbub_store.clock import Watch

BUSY_RETRY_AFTER = 5
_JSON = {hdrs.CONTENT_TYPE: "application/json"}
_USUAL_REPLY = ONE_ACCEPTED.json()
_NO_LIMIT = MAX_BODY  # more uploads than any request holds


class Limits(NamedTuple):
    max_age: int  # seconds after `ages_from` that an upload is still taken
    rate_limit: int = 0  # uploads a minute from one sender; 0 is off
    trusted_proxies: Sequence[Network] = ()
    origins: Sequence[str] = ()  # of the web pages that may send


class Intake:
    """Handles `POST /v1/reports`."""

    def __init__(
        self, store: Store, limits: Limits, totals: Totals, watch: Watch, inherited_until: int
    ) -> None:
        self._limits = limits
        self._watch = watch
        self._inherited_until = inherited_until
        self._limiter = Limiter(limits.rate_limit)
        self._singles = SingleUploads(self._take_singles)
        self.counters = Counters(store, totals, lambda: watch.read().now)
        self.plans = Plans(store)
        self.bodies = BodyReader()
        self.commit = GroupCommit(store, limits.max_age, self.counters)

    async def reports(self, request: web.Request) -> web.Response:
        """Check and store a request's uploads, and reply with what became of each."""
        body = await self.bodies.read(request)
        if not isinstance(body, bytes):
            return self._reply(IntakeReceipt.refusal(body))
        sender, allowance = None, _NO_LIMIT
        if self._limits.rate_limit:
            sender = sender_of(request, self._limits.trusted_proxies)
            allowance = self._limiter.allowance(sender, time.monotonic())
        if allowance and (only := only_value(body)):
            self._charge(sender, 1)
            return self._reply(await self._singles.add(only[0]))
        try:
            checker = await self._check(lambda: slices(body), allowance)
        except BrokenFraming:
            self._charge(sender, min(1, allowance))
            return self._reply(IntakeReceipt.refusal(Reason.MALFORMED))
        self._charge(sender, min(checker.count, allowance))
        if checker.periods:
            self._watch.hear(max(checker.periods))
        return self._reply(await self.commit.submit(checker, requests=1))

    async def age_limiter(self) -> None:
        """Let the rate limit forget senders that have gone quiet."""
        self._limiter.age(time.monotonic())

    def _charge(self, sender: int | None, uploads: int) -> None:
        if sender is not None:
            self._limiter.charge(sender, uploads, time.monotonic())

    async def _take_singles(self, uploads: list[Any]) -> IntakeReceipt:
        checker = await self._check(lambda: [uploads.copy()], _NO_LIMIT)
        for period in checker.periods:  # each upload had a sender of its own
            self._watch.hear(period)
        return await self.commit.submit(checker, requests=len(uploads))

    async def _check(
        self, decode: Callable[[], Iterable[list[Any]]], allowance: int
    ) -> UploadChecker:
        known = self.plans.known
        window = AcceptedPeriods(self._watch.read(), self._limits.max_age, self._inherited_until)
        checker = UploadChecker(known, window, allowance)
        for uploads in decode():
            checker.add(uploads)
            # Decoded junk can be 60 times its size, so no large body is held while others run.
            uploads.clear()
            await asyncio.sleep(0)
        if checker.receipt.rejected and Reason.UNKNOWN_PLAN in checker.receipt.reasons():
            await self.plans.refresh_early()
            if self.plans.known is not known:
                return await self._check(decode, allowance)
        return checker

    def _reply(self, receipt: IntakeReceipt) -> web.Response:
        if receipt is ONE_ACCEPTED:
            return web.Response(body=_USUAL_REPLY, status=202, headers=_JSON)
        self.counters.add_rejected(receipt)
        response = web.Response(body=receipt.json(), status=receipt.status(), headers=_JSON)
        reasons = receipt.reasons()
        if limited := reasons[Reason.RATE_LIMITED]:
            response.headers[hdrs.RETRY_AFTER] = str(self._limiter.wait(limited))
        elif reasons[Reason.BUSY]:
            response.headers[hdrs.RETRY_AFTER] = str(BUSY_RETRY_AFTER)
        return response
