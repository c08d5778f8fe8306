"""Who may ask, how much and how often. A sender's address plays no part, and is never read."""

import asyncio
import hmac
import logging
import math
import time

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from hubbub.exchange.messages import BUSY, MAX_BODY, RATE_LIMITED
from hubbub.exchange.pairing import Pairing
from hubbub_partner._folder import FolderError
from hubbub_partner._metrics import Metrics
from hubbub_partner._refusals import Refused
from hubbub_store import StoreError

log = logging.getLogger("hubbub.partner")

AT_ONCE = 32
_STRANGERS_PER_MINUTE = 600
_BODY_TIMEOUT = 60.0
_HEADERS = {401: {hdrs.WWW_AUTHENTICATE: "Bearer"}, 503: {hdrs.RETRY_AFTER: "1"}}


class RateLimit:
    """Allows a minute's worth at once, and then `per_minute`. One request may overdraw it."""

    def __init__(self, per_minute: int) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self._paid_until = -math.inf

    def charge(self, count: int) -> None:
        """Count this many requests or uploads against the limit."""
        self._paid_until = max(self._paid_until, time.monotonic()) + count * self._seconds_each

    def wait(self) -> int:
        """Return the seconds until another request is allowed, or 0 if it is now."""
        return math.ceil(max(0.0, self._paid_until - time.monotonic() - 60))


def guards(pairing: Pairing, maker: RateLimit, metrics: Metrics) -> Middleware:
    """Make the middleware that checks the secret and the limits, and turns errors into replies.

    Requests without the secret have a rate limit of their own, so they can't use up the maker's.
    """
    strangers = RateLimit(_STRANGERS_PER_MINUTE)
    under_way = asyncio.Semaphore(AT_ONCE)

    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get(hdrs.AUTHORIZATION, "").encode(errors="replace")
        is_maker = hmac.compare_digest(given, pairing.authorization.encode())
        pace = maker if is_maker else strangers
        if wait := pace.wait():
            reply = refuse(Refused(429, RATE_LIMITED, "Too many requests."))
            reply.headers[hdrs.RETRY_AFTER] = str(wait)
            return reply
        pace.charge(1)
        if not request.path.startswith(("/v1/", "/metrics")):
            return await handler(request)
        if not is_maker:
            raise Refused(401, "unauthorized", "This needs the secret from pairing.json.")
        if under_way.locked():
            raise Refused(503, BUSY, "Too many requests are under way.")
        async with under_way:
            await _receive(request)
            return await handler(request)

    def refuse(refused: Refused) -> web.Response:
        metrics.refusals.labels(refused.refusal.reason).inc()
        return web.json_response(
            body=msgspec.json.encode(refused.refusal),
            status=refused.status,
            headers=_HEADERS.get(refused.status),
        )

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            is_probe = request.path in ("/healthz", "/readyz")
            return await (handler(request) if is_probe else admit(request, handler))
        except Refused as refused:
            return refuse(refused)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return refuse(Refused(400, "malformed", f"The body is malformed: {error}"))
        except (StoreError, FolderError) as error:
            log.error("%s", error)
            return refuse(Refused(503, "store", "The partner can't write to its store."))

    return guard


async def _receive(request: web.Request) -> None:
    too_large = Refused(413, "too_large", f"A body may have {MAX_BODY:,} bytes at most.")
    if (request.content_length or 0) > MAX_BODY:
        raise too_large
    try:
        await asyncio.wait_for(request.read(), _BODY_TIMEOUT)
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (TimeoutError, ConnectionError):
        raise Refused(408, "incomplete", "The body did not arrive.") from None
