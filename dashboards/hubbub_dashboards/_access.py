"""Who may read the dashboard.

With a token, whoever shows it or a session made from it. Without one the dashboard is on loopback,
and the only stranger who can reach it is a web page whose own name has been pointed there, so the
Host header must name loopback too. That page has neither token nor cookie, which is why a
dashboard with a token can answer to any name, as it must behind a proxy.
"""

import hashlib
import hmac
import ipaddress

from aiohttp import web

from hubbub.core.periods import DAY

COOKIE = "hubbub_session"
SESSION_SECONDS = 30 * DAY


def is_loopback(host: str) -> bool:
    if host.lower().removesuffix(".").rpartition(".")[2] == "localhost":
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


class Gate:
    """Checks a token, and signs sessions. A session outlives a restart, but not a new token."""

    def __init__(self, token: str) -> None:
        self._digest = _digest(token)
        # Slow on purpose: a stolen cookie must not be a quick way to test guesses of the token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._digest, b"hubbub session 1", 200_000)

    def accepts(self, token: str) -> bool:
        return hmac.compare_digest(_digest(token), self._digest)

    def session(self, now: float) -> str:
        return self._signed(int(now) + SESSION_SECONDS)

    def admits(self, request: web.Request, now: float) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.accepts(token):
            return True
        session = request.cookies.get(COOKIE, "")
        try:
            expiry = int(session.partition(".")[0])
        except ValueError:
            return False
        return hmac.compare_digest(_digest(session), _digest(self._signed(expiry))) and now < expiry

    def _signed(self, expiry: int) -> str:
        return f"{expiry}.{hmac.new(self._key, b'%d' % expiry, 'sha256').hexdigest()}"


GATE = web.AppKey("gate", Gate)


def _digest(secret: str) -> bytes:
    """Comparing digests takes the same time whatever the lengths."""
    return hashlib.sha256(secret.strip().encode(errors="surrogatepass")).digest()
