"""Checking the token, and the sessions that it is traded for.

A session is a signed cookie, so it outlives a restart but not a new token, and signing in needs no
write: Health is wanted most when the store takes none. Signing out leaves a note in the store,
which every dashboard on it obeys, and which outlasts the session.
"""

import hashlib
import hmac
import secrets
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from aiohttp import hdrs, web

from hubbub.core.periods import DAY
from hubbub_collector import Limiter, Network, sender_of
from hubbub_dashboards._site import Site
from hubbub_store import Note, StoreError

SESSION_SECONDS = 30 * DAY
GUESSES_A_MINUTE = 10
_SIGNED_OUT = "signed out:"


class TooManyGuesses(Exception):
    """A sender has tried too many wrong tokens. `headers` tell it how long to wait."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong tokens. Try again in {seconds} seconds.")
        self.headers = {"Retry-After": str(seconds)}


class Gate:
    """Checks tokens and session cookies for a dashboard that has a token."""

    def __init__(self, token: str, site: Site, trusted_proxies: Sequence[Network]) -> None:
        self._site = site
        self._proxies = trusted_proxies
        self._digest = _digest(token)
        # Slow on purpose: a stolen cookie must not be a quick way to test guesses of the token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._digest, b"hubbub session 2", 200_000)
        self._guesses = Limiter(GUESSES_A_MINUTE)
        self._tried: deque[bytes] = deque(maxlen=100)
        self._unsaved: dict[str, Note] = {}  # sign-outs that the store has not taken yet

    def accepts(self, request: web.Request, token: str) -> bool:
        """Return whether `token` is right, and count a wrong one against the request's sender.

        Raises `TooManyGuesses` once the sender is over the limit, even for the right token.
        Otherwise the sender could go on guessing until the reply changed.
        """
        sender, now, digest = sender_of(request, self._proxies), time.monotonic(), _digest(token)
        self._guesses.age(now)
        if not self._guesses.allowance(sender, now):
            raise TooManyGuesses(self._guesses.wait(1))
        if hmac.compare_digest(digest, self._digest):
            return True
        if digest not in self._tried:  # a scraper that repeats an old token is charged only once
            self._tried.append(digest)
            self._guesses.charge(sender, 1, now)
        return False

    async def admits(self, request: web.Request) -> bool:
        """Return whether the request has a valid session cookie or the right bearer token.

        Raises `TooManyGuesses`, or `StoreError` if the store can't say whether a session has ended.
        """
        if (session := self._session_in(request)) and not await self._has_ended(session):
            return True
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        return scheme.lower() == "bearer" and self.accepts(request, token)

    def sign_in(self, request: web.Request, response: web.Response) -> None:
        """Start a session by setting a signed cookie on `response`."""
        session = f"{int(self._site.clock()) + SESSION_SECONDS}-{secrets.token_hex(16)}"
        response.set_cookie(
            self._cookie_name(request),
            f"{session}.{self._signature(session)}",
            max_age=SESSION_SECONDS,
            path=self._site.base_path or "/",
            httponly=True,
            samesite="Lax",
            # Behind a proxy that ends TLS, only the browser's Origin shows that it was used.
            secure=request.secure or request.headers.get(hdrs.ORIGIN, "").startswith("https:"),
        )

    async def sign_out(self, request: web.Request, response: web.Response) -> None:
        """End the request's session on every dashboard of this store, and delete its cookie."""
        if session := self._session_in(request):
            self._unsaved[session] = Note(_SIGNED_OUT + session, "", self._site.clock())
            await self._save()
            response.del_cookie(self._cookie_name(request), path=self._site.base_path or "/")

    async def _has_ended(self, session: str) -> bool:
        await self._save()
        return session in self._unsaved or bool(await self._site.store.notes(_SIGNED_OUT + session))

    async def _save(self) -> None:
        if unsaved := dict(self._unsaved):
            with suppress(StoreError):
                await self._site.store.note(list(unsaved.values()))
                for session in unsaved:
                    self._unsaved.pop(session, None)

    def _session_in(self, request: web.Request) -> str | None:
        """Return the session in the cookie, if this token signed it and it has not expired."""
        session, _, signature = request.cookies.get(self._cookie_name(request), "").partition(".")
        if not hmac.compare_digest(_digest(signature), _digest(self._signature(session))):
            return None
        return session if self._site.clock() < int(session.partition("-")[0]) else None

    def _cookie_name(self, request: web.Request) -> str:
        """Return a name that is this dashboard's own, as browsers share cookies among ports."""
        port = request.host.rpartition("]")[2].partition(":")[2]
        place = f"{port} {self._site.base_path} {self._site.store.address}"
        return f"hubbub_session_{self._signature(f'name {place}')[:12]}"

    def _signature(self, text: str) -> str:
        return hmac.new(self._key, _digest(text), "sha256").hexdigest()


GATE = web.AppKey("gate", Gate)


def _digest(secret: str) -> bytes:
    """Hash a secret, so that comparing two takes the same time whatever their lengths."""
    return hashlib.sha256(secret.strip().encode(errors="surrogatepass")).digest()
