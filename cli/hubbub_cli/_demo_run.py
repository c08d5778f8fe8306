"""The demo from start to finish: start the servers, fill them, and say what to look at."""

import asyncio
import tempfile
import threading
import webbrowser
from pathlib import Path

import click

from hubbub_cli._ports import open_port
from hubbub_cli._progress import progress_bar
from hubbub_cli._serving import serving
from hubbub_cli._settings import Settings
from hubbub_cli._simulation_report import truth_table
from hubbub_lab.demo import (
    APP,
    DAYS,
    NEW,
    OLD,
    Truth,
    beside_truth,
    release_plans,
    send_month,
    until_tallied,
)
from hubbub_store import Store

_ROWS = 8
_TABLES = {
    "features": "Top features",
    "missing_command": "Commands that people typed in vain, found with no list to go by",
}
_TO_LOOK_FOR = f"""\
In the dashboard, look for:
  - features: compare release {NEW} with {OLD}. Search really rose, and backlinks is new.
  - features: nobody uses fax, and it can't be told from zero.
  - startup_ms: {NEW} starts faster.
  - crashed: {NEW} crashes more, but only on Linux."""


def usual_or_any(port: int) -> int:
    """This port if it is free, and otherwise 0, which asks for any."""
    try:
        with open_port(Settings.host, port):
            return port
    except click.ClickException:
        return 0


async def run_demo(
    stop: asyncio.Event, *, devices: int, port: int, dashboard_port: int, stay: bool, browse: bool
) -> None:
    plans = release_plans()
    with tempfile.TemporaryDirectory(prefix="hubbub-demo-") as folder:
        store_url = str(Path(folder, "hubbub.db"))
        settings = Settings(store_url, port=port, dashboard_port=dashboard_port)
        async with serving(settings, plans) as served:
            click.echo(
                f'{devices:,} generated devices use the app "{APP}" for {DAYS} days. Each '
                f"randomizes its day at epsilon {plans[-1].epsilon:g}, then uploads it."
            )
            with progress_bar("Sealing and sending", DAYS) as advance:
                truth = await asyncio.to_thread(
                    send_month, served.collector_url, plans, devices, stop, lambda: advance(1)
                )
                await until_tallied(served.store, stop)
            if stop.is_set():
                raise click.Abort
            await _print_results(served.store, truth)
            if not stay:
                click.echo("\nRun `hubbub demo` without --exit to explore the dashboard.")
                return
            click.echo(f"\n{_TO_LOOK_FOR}\n\nDashboard: {served.dashboard_url}")
            click.echo("Stop with Ctrl-C, which deletes the demo's data.")
            if browse:
                # Opening a browser can block until the browser ends.
                url = served.dashboard_url
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            await stop.wait()


async def _print_results(store: Store, truth: Truth) -> None:
    click.echo(f"The server got {truth.uploads:,} uploads, and never saw the truth shown here.")
    for metric, title in _TABLES.items():
        figures = await beside_truth(store, metric, truth)
        lines = truth_table(figures[:_ROWS], True) if figures else ["  None yet. Raise --devices."]
        click.echo("\n".join(["", f"{title}:", *lines]))
    click.echo("\nUp to one 95% interval in twenty misses the truth.")
