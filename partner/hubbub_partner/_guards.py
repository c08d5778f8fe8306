"""Who may ask, how much and how often. A sender's address plays no part, and is never read."""

import asyncio
import logging

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from hubbub.exchange.messages import BUSY, MAX_BODY, RATE_LIMITED
from hubbub_partner._folder import FolderError
from hubbub_partner._limits import RateLimit
from hubbub_partner._maker import AT_ONCE, Maker
from hubbub_partner._makers import Makers
from hubbub_partner._metrics import PartnerMetrics
from hubbub_partner._refusals import Refused
from hubbub_store import StoreError

log = logging.getLogger("hubbub.partner")

MAKER = web.RequestKey("maker", Maker)  # whose secret the request has
_STRANGERS_PER_MINUTE = 600
_BODY_TIMEOUT = 60.0
_HEADERS = {401: {hdrs.WWW_AUTHENTICATE: "Bearer"}, 503: {hdrs.RETRY_AFTER: "1"}}


def guards(makers: Makers, metrics: PartnerMetrics) -> Middleware:
    """Make the middleware that checks the secret and the limits, and turns errors into replies.

    Each maker has its own limits. Requests without a secret share one of their own.
    """
    strangers = RateLimit(_STRANGERS_PER_MINUTE)

    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get(hdrs.AUTHORIZATION, "")
        maker = makers.with_secret(given)
        if maker is None and given and not strangers.wait():
            strangers.charge(1)
            await makers.refresh()  # its maker may have been added this second
            maker = makers.with_secret(given)
        if maker:
            request[MAKER] = maker
        pace = maker.pace if maker else strangers
        if wait := pace.wait():
            whose = "This maker is over its" if maker else "Requests with no secret are over their"
            message = f"{whose} rate limit of {pace.per_minute:,} a minute."
            reply = refuse(request, Refused(429, RATE_LIMITED, message))
            reply.headers[hdrs.RETRY_AFTER] = str(wait)
            return reply
        pace.charge(1)
        if not request.path.startswith(("/v1/", "/metrics")):
            return await handler(request)
        if maker is None:
            raise Refused(401, "unauthorized", "This needs the secret from pairing.json.")
        if maker.under_way.locked():
            raise Refused(503, BUSY, f"This maker is at its limit of {AT_ONCE} requests at once.")
        async with maker.under_way:
            await _receive(request)
            return await handler(request)

    def refuse(request: web.Request, refused: Refused) -> web.Response:
        maker = request.get(MAKER)
        (maker.metrics if maker else metrics).refusals.labels(refused.refusal.reason).inc()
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
            return refuse(request, refused)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return refuse(request, Refused(400, "malformed", f"The body is malformed: {error}"))
        except (StoreError, FolderError) as error:
            log.error("%s", error)
            return refuse(request, Refused(503, "store", "The partner can't write to its store."))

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
