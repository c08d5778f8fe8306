"""The demo from start to finish: start the servers, fill them, and say what to look at."""

import asyncio
import contextlib
import tempfile
import threading
import time
import webbrowser
from pathlib import Path

import click

from hubbub import Plan
from hubbub.exchange.pairing import Pairing
from hubbub_aggregator import count_devices
from hubbub_aggregator.secure import reveal_now
from hubbub_cli._columns import columns, paragraph
from hubbub_cli._ports import open_port
from hubbub_cli._progress import progress_bar
from hubbub_cli._serving import Served, serving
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
    secure_plan,
    send_days,
    until_tallied,
)
from hubbub_lab.partners import trial_partner
from hubbub_store import Store

_ROWS = 8
_TABLES = {
    "features": "Top features, as a share of each month's devices",
    "plugins": "Plugins",
    "missing_command": "Commands that people typed in vain, found with no list to go by",
}
_IN_BOTH_MODES = [
    "People: half of all devices run the app once, and a few come back every day.",
    "features: nobody uses fax, and it can't be told from zero.",
    "theme_and_vim: those who use vim prefer the dark theme.",
]
_IN_LOCAL_MODE = [
    f"What changed from {OLD} to {NEW}: more devices search, and the app starts faster.",
    f"What changed, too: {NEW} crashes more, but only on Linux.",
    f"features: backlinks is new in {NEW}.",
]


def usual_or_any(port: int) -> int:
    """Return `port` if it is free, and otherwise 0, which asks the system for any free port."""
    try:
        with open_port(Settings.host, port):
            return port
    except click.ClickException:
        return 0


async def run_demo(
    stop: asyncio.Event,
    *,
    devices: int,
    secure: bool,
    port: int,
    dashboard_port: int,
    stay: bool,
    browse: bool,
) -> None:
    """Start servers on a temporary store, send them the example app's uploads, and print results.

    With `stay` they go on serving until `stop` is set, and `browse` opens the dashboard.
    """
    async with contextlib.AsyncExitStack() as stack:
        pairings: tuple[Pairing, ...] = ()
        if secure:
            partner = await stack.enter_async_context(trial_partner("The demo's partner", None))
            pairings = (partner.pairing,)
        plans = [secure_plan(*pairings)] if secure else release_plans()
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hubbub-demo-"))
        settings = Settings(
            str(Path(folder, "hubbub.db")),
            port=port,
            dashboard_port=dashboard_port,
            max_age=DAYS + 1,
            pairings=pairings,
        )
        served = await stack.enter_async_context(serving(settings, plans))
        click.echo("\n".join(paragraph(_introduction(plans[-1], devices))))
        uploads, truth = await _fill(served, plans, devices, pairings, stop)
        click.echo(f"The server got {uploads:,} uploads, and never saw the truth shown here.")
        await _print_results(served.store, plans[-1], truth)
        if not stay:
            click.echo("\nRun `hubbub demo` without --exit to explore the dashboard.")
            return
        hints = _IN_BOTH_MODES + ([] if secure else _IN_LOCAL_MODE)
        click.echo("\n  - ".join(["\nIn the dashboard, look for:", *hints]))
        click.echo(f"\nDashboard: {served.dashboard_url}")
        click.echo("Stop with Ctrl-C, which deletes the demo's data.")
        if browse:
            # Opening a browser can block until the browser ends.
            url = served.dashboard_url
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await stop.wait()


def _introduction(plan: Plan, devices: int) -> str:
    start = f'{devices:,} generated devices come to the app "{APP}" over {DAYS} days. '
    assert plan.budget, "every schema of the demo has one"
    if plan.secure:
        return start + (
            "In each month that one runs it, it splits its answers between this server and a "
            f"partner at {plan.secure.partner.url}. Both add noise to their sums, for an epsilon "
            f"of {plan.budget.epsilon:g} a year."
        )
    return start + (
        f"Each answers for at most {plan.budget.answers} months of a year. It randomizes each "
        f"answer at epsilon {plan.epsilon:g} before uploading it."
    )


async def _fill(
    served: Served,
    plans: list[Plan],
    devices: int,
    pairings: tuple[Pairing, ...],
    stop: asyncio.Event,
) -> tuple[int, Truth]:
    with progress_bar("Sealing and sending", DAYS) as advance:
        sent = await asyncio.to_thread(
            send_days, served.collector_url, plans, devices, stop, lambda: advance(1)
        )
        await until_tallied(served.store, stop)
    if pairings and not stop.is_set():
        click.echo("Checking the proofs with the partner, and revealing the noisy sums.")
        steps = [
            asyncio.create_task(each)
            for each in (reveal_now(served.store, pairings, APP), stop.wait())
        ]
        done, unfinished = await asyncio.wait(steps, return_when=asyncio.FIRST_COMPLETED)
        for task in unfinished:
            task.cancel()
        await asyncio.wait(steps)
        done.pop().result()
    if stop.is_set():
        raise click.Abort
    return sent


async def _print_results(store: Store, plan: Plan, truth: Truth) -> None:
    months = (await count_devices(store, APP, [("by", "month")], time.time())).groups
    rows = [[each.group[:7], f"{each.active:,}", f"{each.new:,}"] for each in months]
    click.echo("\nDevices, counted exactly and with no id:")
    click.echo("\n".join(columns([["", "Active", "New"], *rows])))
    for metric in (name for name in _TABLES if name in plan.metrics):
        figures = await beside_truth(store, metric, truth)
        lines = truth_table(figures[:_ROWS]) if figures else ["  None yet. Raise --devices."]
        click.echo("\n".join(["", f"{_TABLES[metric]}:", *lines]))
    click.echo(
        "\nTruth is all that devices did in a month. About one interval in twenty misses it."
    )
