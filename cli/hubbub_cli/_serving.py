"""Running the collector, the aggregator and the dashboard, together or apart."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from socket import socket
from typing import Literal

import click

from hubbub import Plan
from hubbub_cli import _roles
from hubbub_cli._children import Child, running, shared_totals
from hubbub_cli._ports import is_public, open_port, url_of
from hubbub_cli._process import run_server
from hubbub_cli._settings import Settings
from hubbub_collector import Totals, listening, make_metrics, new_totals
from hubbub_store import Store

log = logging.getLogger("hubbub")

Role = Literal["collector", "aggregator", "dashboard"]
ALL_ROLES: tuple[Role, ...] = ("collector", "aggregator", "dashboard")


@dataclass
class Served:
    """The store and the URLs of running servers. The URL of a role that is not running is empty."""

    store: Store
    collector_url: str = ""
    dashboard_url: str = ""
    metrics_url: str = ""


@contextlib.asynccontextmanager
async def serving(
    settings: Settings, plans: Sequence[Plan] = (), roles: Collection[Role] = ALL_ROLES
) -> AsyncIterator[Served]:
    """Publish the plans and run the roles until the block ends.

        async with serving(Settings("demo.db", port=0, dashboard_port=0), [plan]) as served:
            print(served.collector_url, served.dashboard_url)

    Beside a collector, the other roles each get a process, so that no query or tally shares the
    intake's interpreter. They outlast it, and so all that it accepted is tallied.
    Raises `click.ClickException`, `PlanError` or `StoreError`.
    """
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        # Ports come first, so that a port in use leaves the store untouched.
        ports = {
            name: stack.enter_context(open_port(host, port, flag_prefix))
            for name, host, port, flag_prefix in (
                ("collector", settings.host, settings.port, ""),
                ("dashboard", settings.dashboard_host, settings.dashboard_port, "dashboard-"),
                ("metrics", settings.metrics_host, settings.metrics_port, "metrics-"),
            )
            if name in (*roles, "metrics") and port is not None
        }
        store = await enter(settings.open_store())
        served = Served(store, **{f"{name}_url": url_of(port) for name, port in ports.items()})
        for warning in await store.warnings():
            log.warning("%s", warning)
        if "dashboard" in roles and (base_path := settings.base_path.strip("/")):
            served.dashboard_url += f"/{base_path}"
        collects = "collector" in roles
        if collects:
            children = []
            if "dashboard" in roles:
                port = ports["dashboard"]
                children.append(Child(_roles.dashboard, settings, port, served.collector_url))
            if "aggregator" in roles:
                children.append(Child(_roles.aggregator, settings, True))
            await enter(running(children))
        else:
            if "dashboard" in roles:
                await enter(_roles.dashboard(settings, store, ports["dashboard"], ""))
            if "aggregator" in roles:
                await enter(_roles.aggregator(settings, store, finish=False))
        if plans:
            from hubbub_aggregator import publish_all

            await publish_all(store, plans)
        totals = await enter(_collectors(settings, store, ports["collector"])) if collects else []
        if "metrics" in ports:
            await enter(listening(make_metrics(store, totals), ports["metrics"]))
        yield served


def serve_until_stopped(
    settings: Settings, plans: Sequence[Plan] = (), roles: Collection[Role] = ALL_ROLES
) -> None:
    """Publish the plans, print the URLs, and run the roles until Ctrl-C or SIGTERM."""

    async def main(stop: asyncio.Event) -> None:
        async with _unless_stopped(stop) as started, serving(settings, plans, roles) as served:
            started.set()
            if "collector" in roles and not await served.store.plans():
                log.warning("No plan is published yet. Add one with `hubbub publish hubbub.lock`.")
            if served.collector_url:
                click.echo(f"Collector: {served.collector_url}")
            if served.dashboard_url:
                click.echo(f"Dashboard: {served.dashboard_url}")
            if served.metrics_url:
                click.echo(f"Metrics:   {served.metrics_url}/metrics")
            click.echo(f"Running: {', '.join(roles)}. Stop with Ctrl-C.")
            await stop.wait()

    run_server(main)


@contextlib.asynccontextmanager
async def _unless_stopped(stop: asyncio.Event) -> AsyncIterator[asyncio.Event]:
    """Yield an event for the block to set once it has started. Until then, `stop` cancels the
    block, so that Ctrl-C works while a server waits for its store.
    """
    started = asyncio.Event()

    async def cut_short(scope: asyncio.Timeout) -> None:
        await stop.wait()
        if not started.is_set():
            scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(cut_short(scope))
            try:
                yield started
            finally:
                watcher.cancel()
    except TimeoutError:
        if not scope.expired():
            raise


@contextlib.asynccontextmanager
async def _collectors(
    settings: Settings, store: Store, listener: socket
) -> AsyncIterator[list[Totals]]:
    """Run a collector in this process, or with `--workers` several children on one socket."""
    if is_public(listener) and not settings.rate_limit:
        log.warning("The collector is open to the network with no --rate-limit. Try 600.")
    if settings.workers == 1:
        totals = [new_totals()]
        async with _roles.collector(settings, store, listener, totals[0]):
            yield totals
    else:
        totals = [shared_totals() for _ in range(settings.workers)]
        async with running([Child(_roles.collector, settings, listener, each) for each in totals]):
            with listener:  # closed first, or it would go on taking connections
                yield totals
