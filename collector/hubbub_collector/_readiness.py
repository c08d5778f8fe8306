"""Whether the store would take an upload, from a regular check: probes never reach the store."""

import asyncio
import logging

from aiohttp import web

from hubbub_store import Store, StoreError

log = logging.getLogger("hubbub.collector")

CHECK_TIMEOUT = 5.0


async def refusal_of(store: Store) -> StoreError | None:
    """Return the error that an upload would get from the store now, or None."""
    try:
        async with asyncio.timeout(CHECK_TIMEOUT):
            await store.check_writable()
    except TimeoutError:
        return StoreError(
            f"{store.address}: no write was possible in {CHECK_TIMEOUT:g} seconds. The store is "
            "overloaded, or another program holds it."
        )
    except StoreError as error:
        return error
    return None


class Readiness:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._refusal: StoreError | None = None

    async def check(self) -> None:
        """Ask the store whether it takes uploads, and log any change in the answer."""
        before, self._refusal = self._refusal, await refusal_of(self._store)
        if self._refusal and str(self._refusal) != str(before):
            log.warning("Not ready for uploads. %s", self._refusal)
        elif before and not self._refusal:
            log.info("Ready for uploads again.")

    async def reply(self, request: web.Request) -> web.Response:
        """Answer `/readyz` from the last check. The port is public, so the store is not named."""
        if self._refusal is None:
            return web.Response(text="ready\n")
        return web.Response(status=503, text=f"not ready: {self._refusal.cause}\n")
