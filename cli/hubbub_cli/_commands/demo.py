"""`hubbub demo`."""

from functools import partial

import click

from hubbub_cli._demo_run import run_demo, usual_or_any
from hubbub_cli._process import run_server
from hubbub_cli._settings import Settings
from hubbub_lab.demo import DEVICES, SECURE_DEVICES

_PORT = click.IntRange(0, 65535)


@click.command("demo")
@click.option(
    "--devices",
    metavar="N",
    type=click.IntRange(1, 100_000),
    help="How many devices install the app. Half of them run it once.  "
    f"[default: {DEVICES:,}, or {SECURE_DEVICES:,} with --secure]",
)
@click.option("--secure", is_flag=True, help="Use secure mode, with a partner server.")
@click.option(
    "--port",
    metavar="PORT",
    type=_PORT,
    envvar="HUBBUB_PORT",
    help=f"The collector's port.  [default: {Settings.port}, or any that is free]",
)
@click.option(
    "--dashboard-port",
    metavar="PORT",
    type=_PORT,
    envvar="HUBBUB_DASHBOARD_PORT",
    help=f"The dashboard's port.  [default: {Settings.dashboard_port}, or any that is free]",
)
@click.option("--no-browser", is_flag=True, help="Don't open the dashboard in a browser.")
@click.option("--exit", "then_exit", is_flag=True, help="End after printing the results.")
def command(
    devices: int | None,
    secure: bool,
    port: int | None,
    dashboard_port: int | None,
    no_browser: bool,
    then_exit: bool,
) -> None:
    """See it work, on three months of an example app.

    Starts the servers on a temporary store, sends generated devices through the SDK and HTTP,
    prints estimates beside the truth, and leaves the dashboard open.
    """
    if dashboard_port is None:
        dashboard_port = usual_or_any(Settings.dashboard_port)
    run_server(
        partial(
            run_demo,
            devices=devices or (SECURE_DEVICES if secure else DEVICES),
            secure=secure,
            port=usual_or_any(Settings.port) if port is None else port,
            dashboard_port=dashboard_port,
            stay=not then_exit,
            browse=not no_browser,
        )
    )
