"""Checking tokens, and the sessions that they are traded for.

A session is a signed cookie, so it outlives a restart but not a new token, and signing in needs no
write: Health is wanted most when the store takes none. Signing out leaves a note in the store,
which every dashboard on it obeys, and which outlasts the session.

A named token, or a session made from one, is looked up in the store for every request. So revoking
it takes effect at once, and it is not honoured while the store is down.
"""

import hashlib
import hmac
import logging
import secrets
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from aiohttp import hdrs, web

from hubbub.core.periods import DAY
from hubbub_collector import Limiter, Network, sender_of
from hubbub_dashboards._site import Site
from hubbub_store import Note, StoreError, tokens

_log = logging.getLogger("hubbub.dashboard")
SESSION_SECONDS = 30 * DAY
GUESSES_A_MINUTE = 10
_SIGNED_OUT = "signed out:"


class TooManyGuesses(Exception):
    """A sender has tried too many wrong tokens. `headers` tell it how long to wait."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong tokens. Try again in {seconds} seconds.")
        self.headers = {"Retry-After": str(seconds)}


class Grant(NamedTuple):
    """What a token allows. The defaults are those of the dashboard's own token."""

    scope: tokens.Scope = "read"
    app: str | None = None  # None for every app
    token_hash: str = ""
    salt: str = ""


class Gate:
    """Checks tokens and session cookies. `token` is the dashboard's own, and may be empty."""

    def __init__(self, token: str, site: Site, trusted_proxies: Sequence[Network]) -> None:
        self._site = site
        self._proxies = trusted_proxies
        self._digest = _digest(token)
        # Slow on purpose: a stolen cookie must not be a quick way to test guesses of the token.
        rounds = 200_000 if token else 1
        self._key = hashlib.pbkdf2_hmac("sha256", self._digest, b"hubbub session 2", rounds)
        self._guesses = Limiter(GUESSES_A_MINUTE)
        self._tried: deque[bytes] = deque(maxlen=100)
        self._unsaved: dict[str, Note] = {}  # sign-outs that the store has not taken yet

    async def check_token(self, request: web.Request, token: str) -> Grant | None:
        """Return what `token` allows. If it is wrong, count it against the request's sender.

        Raises `TooManyGuesses` once the sender is over the limit, even for a right token.
        Otherwise the sender could go on guessing until the reply changed. Raises `StoreError` if
        a named token can't be looked up.
        """
        sender, now, digest = sender_of(request, self._proxies), time.monotonic(), _digest(token)
        self._guesses.age(now)
        if not self._guesses.allowance(sender, now):
            raise TooManyGuesses(self._guesses.wait(1))
        if self._site.has_token and hmac.compare_digest(digest, self._digest):
            return Grant()
        if tokens.is_named_token(token) and (grant := await self._named(tokens.hash_of(token))):
            return grant
        if digest not in self._tried:  # a scraper that repeats an old token is charged only once
            self._tried.append(digest)
            self._guesses.charge(sender, 1, time.monotonic())
        return None

    async def check_request(self, request: web.Request) -> Grant | None:
        """Return what the request's session cookie or bearer token allows, or None.

        Raises as `check_token` does, or `StoreError` if the store can't say whether a session has
        ended.
        """
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if is_bearer and tokens.is_named_token(token):
            return await self.check_token(request, token)
        if not self._site.has_token:
            return Grant()
        session, grant = await self._session_in(request)
        if grant and not await self._has_ended(session):
            return grant
        return await self.check_token(request, token) if is_bearer else None

    def sign_in(self, request: web.Request, response: web.Response, grant: Grant) -> None:
        """Start a session with the rights of `grant`, by setting a signed cookie on `response`."""
        session = f"{int(self._site.clock()) + SESSION_SECONDS}-{secrets.token_hex(16)}"
        session += f"_{grant.token_hash}" if grant.token_hash else ""
        response.set_cookie(
            self._cookie_name(request),
            f"{session}.{self._signature(session, grant)}",
            max_age=SESSION_SECONDS,
            path=self._site.base_path or "/",
            httponly=True,
            samesite="Lax",
            # Behind a proxy that ends TLS, only the browser's Origin shows that it was used.
            secure=request.secure or request.headers.get(hdrs.ORIGIN, "").startswith("https:"),
        )

    async def sign_out(self, request: web.Request, response: web.Response) -> None:
        """End the request's session on every dashboard of this store, and delete its cookie."""
        session, grant = await self._session_in(request)
        if grant:
            self._unsaved[session] = Note(_SIGNED_OUT + session, "", self._site.clock())
            await self._save()
            response.del_cookie(self._cookie_name(request), path=self._site.base_path or "/")

    async def _named(self, token_hash: str) -> Grant | None:
        try:
            token = await tokens.find(self._site.store, token_hash)
        except StoreError as error:
            raise without_detail(error) from None  # whoever asks may be a stranger
        return Grant(token.scope, token.app, token.hash, token.salt) if token else None

    async def _has_ended(self, session: str) -> bool:
        await self._save()
        return session in self._unsaved or bool(await self._site.store.notes(_SIGNED_OUT + session))

    async def _save(self) -> None:
        if unsaved := dict(self._unsaved):
            with suppress(StoreError):
                await self._site.store.note(list(unsaved.values()))
                for session in unsaved:
                    self._unsaved.pop(session, None)

    async def _session_in(self, request: web.Request) -> tuple[str, Grant | None]:
        """Return the cookie's session and what it allows: None if it is forged or has expired, or
        if its token has been revoked.
        """
        session, _, signature = request.cookies.get(self._cookie_name(request), "").partition(".")
        token_hash = session.partition("_")[2]
        is_named = token_hash.isascii() and token_hash.isalnum()
        grant = await self._named(token_hash) if is_named else Grant()
        is_valid = (
            grant is not None
            and hmac.compare_digest(_digest(signature), _digest(self._signature(session, grant)))
            and self._site.clock() < int(session.partition("-")[0])
        )
        return session, grant if is_valid else None

    def _cookie_name(self, request: web.Request) -> str:
        """Return a name that is this dashboard's own, as browsers share cookies among ports."""
        port = request.host.rpartition("]")[2].partition(":")[2]
        place = f"{port} {self._site.base_path} {self._site.store.address}"
        return f"hubbub_session_{_digest(place).hex()[:12]}"

    def _signature(self, session: str, grant: Grant) -> str:
        """Sign a session. A named token's holder does not know its salt, and so can't use the
        signature to test guesses of the dashboard's own token.
        """
        return hmac.new(self._key, _digest(session) + grant.salt.encode(), "sha256").hexdigest()


GATE = web.AppKey("gate", Gate)


def without_detail(error: StoreError) -> StoreError:
    """Log a store's failure, and return one that names no address, plan or app."""
    _log.warning("%s", error)
    return StoreError("The store is not answering. The server's log says why.")


def _digest(secret: str) -> bytes:
    """Hash a secret, so that comparing two takes the same time whatever their lengths."""
    return hashlib.sha256(secret.strip().encode(errors="surrogatepass")).digest()
