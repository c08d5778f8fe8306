"""`hubbub partner init`, `serve` and `clock`."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import PairingError, checked_name, checked_url
from hubbub_cli._clock_report import confirm_option, report_clock
from hubbub_cli._ports import open_port, url_of
from hubbub_cli._process import run_server
from hubbub_collector import listening
from hubbub_partner import (
    STORE,
    FolderError,
    PartnerLimits,
    create_partner,
    partner_watch,
    serving_partner,
)
from hubbub_store import is_url

_PORT = click.IntRange(0, 65535)
_DEFAULTS = PartnerLimits()


def _checked(check: Callable[[str], object]) -> Callable[[click.Context, object, str], object]:
    def callback(context: click.Context, flag: object, text: str) -> object:
        try:
            return check(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _file(store: str) -> Path:
    if is_url(store):
        raise ValueError("a partner's store is a SQLite file, such as partner.db.")
    return Path(store)


_store_option = click.option(
    "--store",
    metavar="FILE",
    default=STORE,
    callback=_checked(_file),
    help="The partner's own SQLite file.",
)


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except (FolderError, PairingError) as error:
        raise click.ClickException(str(error)) from None


@click.group("partner", context_settings={"show_default": True})
def command() -> None:
    """Run secure mode's second server, for another project.

    These commands work in the current folder, which holds the partner's key.
    """


@command.command()
@click.option(
    "--name",
    required=True,
    callback=_checked(checked_name),
    help="Who you are, as the app's users will read it.",
)
@click.option(
    "--url",
    required=True,
    callback=_checked(checked_url),
    help="Where the maker will reach you, such as https://partner.example.org.",
)
@_store_option
def init(name: str, url: str, store: Path) -> None:
    """Make the partner's key, its store, and two files for the maker."""
    with _explaining():
        pairing = asyncio.run(create_partner(Path(), name, url, store))
    flag = "" if store == Path(STORE) else f" --store {store}"
    click.echo(
        f"{pairing.name} is ready. Key fingerprint: {fingerprint(pairing.public_key)}\n\n"
        "  partner.json   public; the maker's schema names it\n"
        "  pairing.json   a secret; send the maker a copy, in private\n"
        "  partner.key    private; it never leaves this folder\n\n"
        f"Next: run `hubbub partner serve{flag}` here, and make it reachable at {pairing.url}"
    )


@command.command(context_settings={"auto_envvar_prefix": "HUBBUB_PARTNER"})
@confirm_option
@_store_option
def clock(confirm: bool, store: Path) -> None:
    """Check this machine's clock against the time that the partner has seen."""

    async def run() -> None:
        async with partner_watch(store) as watch:
            await report_clock(watch, confirm)

    with _explaining():
        asyncio.run(run())


@command.command(context_settings={"auto_envvar_prefix": "HUBBUB_PARTNER"})
@_store_option
@click.option("--host", default="127.0.0.1", help="0.0.0.0 or :: for every interface.")
@click.option("--port", default=8472, type=_PORT, metavar="PORT", help="0 picks a free one.")
@click.option(
    "--keep-days",
    default=_DEFAULTS.keep_days,
    type=click.IntRange(1, 36500),
    metavar="DAYS",
    help="Remember ids for this long after their period begins, and refuse older periods.",
)
@click.option(
    "--rate-limit",
    default=_DEFAULTS.rate_limit,
    type=click.IntRange(0, 10**12),
    metavar="N",
    help="Uploads a minute from the maker; 0 is off.",
)
@click.option(
    "--verifiers",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Processes that check proofs.  [default: one for each core]",
)
@click.option("--metrics-host", default="127.0.0.1", help="The address for Prometheus metrics.")
@click.option(
    "--metrics-port",
    type=_PORT,
    metavar="PORT",
    help="Serve /metrics on this port, without the pairing secret.",
)
def serve(
    store: Path,
    host: str,
    port: int,
    keep_days: int,
    rate_limit: int,
    verifiers: int | None,
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Verify the maker's uploads, and reveal their noisy sums.

    Each flag has a variable too, such as HUBBUB_PARTNER_PORT.
    """

    async def main(stop: asyncio.Event) -> None:
        async with contextlib.AsyncExitStack() as stack:
            listener = stack.enter_context(open_port(host, port))
            limits = PartnerLimits(keep_days, rate_limit, verifiers)
            apps = await stack.enter_async_context(serving_partner(Path(), store, limits))
            await stack.enter_async_context(listening(apps.public, listener))
            click.echo(f"Partner:   {url_of(listener)}")
            if metrics_port is not None:
                private = stack.enter_context(open_port(metrics_host, metrics_port, "metrics-"))
                await stack.enter_async_context(listening(apps.metrics, private))
                click.echo(f"Metrics:   {url_of(private)}/metrics")
            name, key = apps.pairing.name, fingerprint(apps.pairing.public_key)
            click.echo(f"Running as {name}, with the key {key}. Stop with Ctrl-C.")
            await stop.wait()

    with _explaining():
        run_server(main)
