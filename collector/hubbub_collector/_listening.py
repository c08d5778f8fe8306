"""Serving an aiohttp application with the settings that every Hubbub port shares."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any

from aiohttp import web

from hubbub_collector._logs import scrub_library_logs

# aiohttp counts this from a connection's start, or its last reply, to the end of the next headers.
HEADER_TIMEOUT = 15.0
DRAIN_TIMEOUT = 8.0
_UNREAD_REPLY_TIMEOUT_MS = 30_000
_BACKLOG = 2048


def bind(host: str, port: int) -> socket.socket:
    """Return a listening socket. The host "::" takes IPv4 as well. Raises OSError."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
    )
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):  # Linux; connections inherit it
        listener.setsockopt(socket.IPPROTO_TCP, option, _UNREAD_REPLY_TIMEOUT_MS)
    return listener


@contextlib.asynccontextmanager
async def listening(
    app: web.Application,
    listener: socket.socket,
    busy: Callable[[], bool] = lambda: False,
    **options: Any,
) -> AsyncIterator[None]:
    """Serve until the block ends, then finish the requests that are under way.

    aiohttp stops reading once it shuts down, so that waits while `busy` says a body is arriving.
    `options` are those of aiohttp's `AppRunner`.
    """
    scrub_library_logs()
    runner = web.AppRunner(
        app,
        access_log=None,
        auto_decompress=False,
        keepalive_timeout=HEADER_TIMEOUT,
        lingering_time=2,
        **{"shutdown_timeout": DRAIN_TIMEOUT, **options},
    )
    await runner.setup()
    try:
        site = web.SockSite(runner, listener, backlog=_BACKLOG)
        await site.start()
        yield
        await site.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT):
                while busy():  # noqa: ASYNC110 (an event would cost every request)
                    await asyncio.sleep(0.02)
    finally:
        await runner.cleanup()
