"""Opening the store that `--store` names."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hubbub_store._protocol import Store, StoreError, Unavailable

log = logging.getLogger("hubbub.store")

# Also a mistyped URL, which must not become the name of a file: it may hold a password.
_URL = re.compile(r"://|^\s*(rediss?(\+\w+)?|unix):|:[^/\\]*@|^[\w.-]+:\d+$", re.IGNORECASE)
_RETRY = 0.5


def is_url(store: str) -> bool:
    """Say whether a value of `--store` is meant as a URL, and not as the name of a file."""
    return _URL.search(store) is not None


async def open_store(url: str, *, create: bool = True, wait_replicas: int = 0) -> Store:
    """Open a Redis URL or a SQLite file. Raises `StoreError`.

    `create=False` refuses a missing SQLite file. With `wait_replicas`, an upload counts as stored
    only once that many Redis replicas have it.
    """
    if is_url(url):
        from hubbub_store._redis.store import RedisStore

        return await RedisStore.open(url, wait_replicas)
    if wait_replicas:
        raise StoreError(f"{url}: a SQLite file has no replicas to wait for. Use Redis for that.")
    from hubbub_store._sqlite.store import SqliteStore

    return await SqliteStore.open(url, create)


@asynccontextmanager
async def opened(
    url: str, *, create: bool = True, wait_replicas: int = 0, patience: float = 0
) -> AsyncIterator[Store]:
    """Open a store as `open_store` does, and close it when the block ends.

    While the store is `Unavailable`, keep trying for up to `patience` seconds.
    """
    deadline, said = time.monotonic() + patience, ""
    while True:
        try:
            store = await open_store(url, create=create, wait_replicas=wait_replicas)
            break
        except Unavailable as error:
            if (left := deadline - time.monotonic()) <= 0:
                raise
            if str(error) != said:
                log.warning("Waiting up to %.0f seconds for the store. %s", patience, error)
                said = str(error)
            await asyncio.sleep(min(_RETRY, left))
    try:
        yield store
    finally:
        await store.close()
