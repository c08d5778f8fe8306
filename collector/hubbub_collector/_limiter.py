"""The rate limit. It lives in memory only, and forgets a sender within about two minutes."""

import math
import time
from collections.abc import Sequence

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from hubbub_collector._senders import Network, sender_of

MINUTE = 60.0
MAX_SENDERS = 100_000  # in each of two generations


class Bucket:
    """A token bucket that starts full. Requests that race may overdraw it, and then wait longer."""

    __slots__ = ("_at", "_level", "_per_second", "_size")

    def __init__(self, size: int, per_second: float) -> None:
        self._size = size
        self._per_second = per_second
        self._level = float(size)
        self._at = -math.inf

    def level(self, now: float) -> float:
        """Return how many tokens the bucket holds at `now`."""
        return min(self._size, self._level + (now - self._at) * self._per_second)

    def take(self, tokens: int, now: float) -> None:
        """Remove tokens, even if that leaves fewer than none."""
        self._level = self.level(now) - tokens
        self._at = now


class Limiter:
    """A bucket for each sender, who is known only by a number (see `_senders`).

    A sender that is silent for a whole generation is dropped, its bucket being full again by
    then. A generation also ends when it is full, so a crowd of senders costs bounded memory and
    locks nobody out.
    """

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._recent: dict[int, Bucket] = {}
        self._older: dict[int, Bucket] = {}
        self._began = -math.inf

    def __len__(self) -> int:
        return len(self._recent) + len(self._older)

    def allowance(self, sender: int, now: float) -> int:
        """Return how many uploads the sender may send now."""
        return max(0, int(self._bucket(sender, now).level(now)))

    def charge(self, sender: int, uploads: int, now: float) -> None:
        """Take uploads from the sender's allowance."""
        self._bucket(sender, now).take(uploads, now)

    def wait(self, uploads: int) -> int:
        """Return the seconds until an empty bucket allows this many uploads, or is full."""
        return math.ceil(MINUTE * min(uploads, self._per_minute) / self._per_minute)

    def age(self, now: float) -> None:
        """Drop the older generation of senders if the current one is a minute old, or full."""
        if now - self._began >= MINUTE or len(self._recent) >= MAX_SENDERS:
            self._older, self._recent, self._began = self._recent, {}, now

    def _bucket(self, sender: int, now: float) -> Bucket:
        bucket = self._recent.get(sender)
        if bucket is None:
            bucket = self._older.pop(sender, None) or Bucket(
                self._per_minute, self._per_minute / MINUTE
            )
            self.age(now)
            self._recent[sender] = bucket
        return bucket


def rate_limit(per_minute: int, trusted_proxies: Sequence[Network] = ()) -> Middleware:
    """Make a middleware that limits each sender's requests. Probes are exempt, and 0 is off."""
    limiter = Limiter(per_minute)

    @web.middleware
    async def limit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if per_minute and request.path not in ("/healthz", "/readyz"):
            sender = sender_of(request, trusted_proxies)
            now = time.monotonic()
            limiter.age(now)
            if not limiter.allowance(sender, now):
                headers = {hdrs.RETRY_AFTER: str(limiter.wait(1))}
                return web.json_response(
                    {"error": "Too many requests."}, status=429, headers=headers
                )
            limiter.charge(sender, 1, now)
        return await handler(request)

    return limit
