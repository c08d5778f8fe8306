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
from hubbub_cli._ports import is_public, open_port, url_of
from hubbub_cli._process import run_server
from hubbub_cli._settings import Settings
from hubbub_cli._workers import working
from hubbub_collector import Totals, collecting, listening, make_metrics, new_totals
from hubbub_store import Store, StoreError, opened

log = logging.getLogger("hubbub")

Role = Literal["collector", "aggregator", "dashboard"]
ALL_ROLES: tuple[Role, ...] = ("collector", "aggregator", "dashboard")
_LAST_TALLY_TIMEOUT = 10.0


@dataclass
class Served:
    """The URL of a part that is not running is empty."""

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

    The parts stop in the reverse of their order here, so the aggregator outlasts the collector
    and tallies all that it accepted. Raises `click.ClickException`, `PlanError` or `StoreError`.
    """
    async with contextlib.AsyncExitStack() as stack:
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
        store = await stack.enter_async_context(
            opened(settings.store_url, wait_replicas=settings.wait_replicas)
        )
        served = Served(store, **{f"{name}_url": url_of(port) for name, port in ports.items()})
        for warning in await store.warnings():
            log.warning("%s", warning)
        if "dashboard" in roles:
            await stack.enter_async_context(_dashboard(settings, served, ports["dashboard"]))
        if plans:
            from hubbub_cli._publishing import publish_all

            await publish_all(store, plans)
        if "aggregator" in roles:
            await stack.enter_async_context(_aggregator(store, finish="collector" in roles))
        totals: list[Totals] = []
        if "collector" in roles:
            totals = await stack.enter_async_context(
                _collector(settings, store, ports["collector"])
            )
        if "metrics" in ports:
            await stack.enter_async_context(
                listening(make_metrics(store, totals), ports["metrics"])
            )
        yield served


def serve_until_stopped(
    settings: Settings, plans: Sequence[Plan] = (), roles: Collection[Role] = ALL_ROLES
) -> None:
    async def main(stop: asyncio.Event) -> None:
        async with serving(settings, plans, roles) as served:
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
async def _collector(
    settings: Settings, store: Store, listener: socket
) -> AsyncIterator[list[Totals]]:
    if is_public(listener) and not settings.rate_limit:
        log.warning("The collector is open to the network with no --rate-limit. Try 600.")
    if settings.workers > 1:
        async with working(settings, listener) as workers:
            yield workers
    else:
        totals = new_totals()
        async with collecting(store, listener, settings.limits, totals):
            yield [totals]


@contextlib.asynccontextmanager
async def _aggregator(store: Store, finish: bool) -> AsyncIterator[None]:
    # This and the dashboard are imported late, so that a collector never loads numpy and scipy.
    from hubbub_aggregator import run_aggregator, tally_pending

    stop = asyncio.Event()
    # In a task group, a crash of the aggregator ends the process and can't go unnoticed.
    failure: Exception | None = None
    async with asyncio.TaskGroup() as group:
        group.create_task(run_aggregator(store, stop))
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
async def _dashboard(settings: Settings, served: Served, listener: socket) -> AsyncIterator[None]:
    from hubbub_dashboards.app import make_dashboard

    try:
        app = make_dashboard(
            served.store,
            host=settings.dashboard_host,
            token=settings.token,
            base_path=settings.base_path,
            collector_url=settings.collector_url or served.collector_url or None,
        )
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    if base_path := settings.base_path.strip("/"):
        served.dashboard_url += f"/{base_path}"
    async with listening(app, listener):
        yield
