"""The collector, the aggregator and the dashboard, each running for the length of a block.

The last two are imported late, so that a collector never loads numpy and scipy.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from socket import socket

import click

from hubbub_cli._settings import Settings
from hubbub_collector import Totals, collecting, listening
from hubbub_store import Store, StoreError

log = logging.getLogger("hubbub")

_LAST_TALLY_TIMEOUT = 10.0
_READERS_DRAIN = 2.0  # a query that is cut off can be asked again


def collector(
    settings: Settings, store: Store, listener: socket, totals: Totals
) -> contextlib.AbstractAsyncContextManager[None]:
    """Take uploads on `listener` during the block, and count their outcomes in `totals`."""
    return collecting(store, listener, settings.limits, totals)


@contextlib.asynccontextmanager
async def aggregator(settings: Settings, store: Store, finish: bool) -> AsyncIterator[None]:
    """Tally and reveal during the block. With `finish`, tally what still waits as it ends."""
    from hubbub_aggregator import run_aggregator, tally_pending

    stop = asyncio.Event()
    # In a task group, a crash of the aggregator ends the process and can't go unnoticed.
    failure: Exception | None = None
    async with asyncio.TaskGroup() as group:
        group.create_task(run_aggregator(store, stop, settings.pairings, settings.verifiers))
        try:
            yield
        except Exception as error:  # raised below, so that it is not wrapped in a group
            failure = error
        finally:
            stop.set()
    if failure:
        raise failure
    if finish:
        try:
            await asyncio.wait_for(tally_pending(store), _LAST_TALLY_TIMEOUT)
        except (StoreError, TimeoutError):
            log.warning("Some uploads are stored but not tallied. The next start tallies them.")


@contextlib.asynccontextmanager
async def dashboard(
    settings: Settings, store: Store, listener: socket, collector_url: str
) -> AsyncIterator[None]:
    """Serve the pages and the query API on `listener` during the block."""
    from hubbub_dashboards.app import LONGEST_REQUEST_LINE, RUNNING_QUERIES, make_dashboard

    try:
        app = make_dashboard(
            store,
            host=settings.dashboard_host,
            token=settings.token,
            base_path=settings.base_path,
            collector_url=settings.collector_url or collector_url or None,
            trusted_proxies=settings.trusted_proxies,
        )
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    # A query whose reader has gone ends with its present step, and holds its thread until then.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(RUNNING_QUERIES))
    async with listening(
        app,
        listener,
        handler_cancellation=True,
        max_line_size=LONGEST_REQUEST_LINE,
        max_field_size=LONGEST_REQUEST_LINE,  # a browser repeats the address in Referer
        shutdown_timeout=_READERS_DRAIN,
    ):
        yield
