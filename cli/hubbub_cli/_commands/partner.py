"""`hubbub partner init`, `add`, `list`, `remove`, `serve` and `clock`."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import Pairing, PairingError, checked_name, checked_url
from hubbub_cli._clock_report import confirm_option, report_clock
from hubbub_cli._ports import open_port, url_of
from hubbub_cli._process import run_server
from hubbub_collector import listening
from hubbub_partner import (
    DEFAULT_MAKER,
    PAIRING,
    STORE,
    FolderError,
    OwnLimits,
    PartnerLimits,
    add_maker,
    checked_maker_name,
    create_partner,
    identity_of,
    key_page,
    partner_watch,
    places_in,
    remove_maker,
    serving_partner,
)
from hubbub_store import StoreError, is_url

_PORT = click.IntRange(0, 65535)
_LIMIT = click.IntRange(0, 10**12)
_DEFAULTS = PartnerLimits()
_WITH_VARIABLES = {"auto_envvar_prefix": "HUBBUB_PARTNER"}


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
    help="The default maker's SQLite file. The others are in makers/ beside it.",
)


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except (FolderError, PairingError) as error:
        raise click.ClickException(str(error)) from None


@click.group("partner", context_settings={"show_default": True})
def command() -> None:
    """Run secure mode's second server, for other projects.

    These commands work in the current folder, which holds the partner's keys.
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
    """Make the partner's folder, with the keys and files for a first maker."""
    with _explaining():
        pairing = asyncio.run(create_partner(Path(), name, url, store))
    flag = "" if store == Path(STORE) else f" --store {store}"
    click.echo(
        f"{pairing.name} is ready. Key fingerprint: {fingerprint(pairing.public_key)}\n\n"
        "  partner.json   public; the maker's schema names it\n"
        "  pairing.json   a secret; send the maker a copy, in private\n"
        "  partner.key    private; it never leaves this folder\n\n"
        f"Next: run `hubbub partner serve{flag}` here, and make it reachable at {pairing.url}\n"
        "Those files are for one maker. For each other, run `hubbub partner add MAKER`."
    )


@command.command()
@click.argument("maker", callback=_checked(checked_maker_name))
@click.option("--rate-limit", type=_LIMIT, metavar="N", help="Its own limit on uploads a minute.")
@click.option("--lock-limit", type=_LIMIT, metavar="N", help="Its own limit on locks.")
@click.option("--disk-limit", type=_LIMIT, metavar="MIB", help="Its own limit on disk space.")
def add(maker: str, rate_limit: int | None, lock_limit: int | None, disk_limit: int | None) -> None:
    """Make the keys and files for another maker. A running partner serves it at once.

    A limit that is not given here is that of `hubbub partner serve`.
    """
    with _explaining():
        pairing = add_maker(Path(), maker, OwnLimits(rate_limit, lock_limit, disk_limit))
    click.echo(
        f"Added {maker}. Key fingerprint: {fingerprint(pairing.public_key)}\n\n"
        f"  makers/{maker}/partner.json   public; the maker's schema names it\n"
        f"  makers/{maker}/pairing.json   a secret; send the maker a copy, in private\n\n"
        "Send those two files and no other. The app's users can check the key at\n"
        f"{key_page(pairing)}"
    )


@command.command("list", context_settings=_WITH_VARIABLES)
@_store_option
def list_makers(store: Path) -> None:
    """List the makers, each with its key's fingerprint and the size of its store."""
    with _explaining():
        identity_of(Path())
        places = places_in(Path(), store)
    width = max((len(place.name) for place in places), default=0)
    for name, folder, file in places:
        size = f"{file.stat().st_size / 2**20:,.1f} MiB" if file.exists() else f"no store at {file}"
        try:
            about = f"{fingerprint(Pairing.load(folder / PAIRING).public_key)}  {size}"
        except PairingError as error:
            about = str(error)
        click.echo(f"{name:{width}}  {about}")
    if not places:
        click.echo("There are no makers. Add one with `hubbub partner add MAKER`.")


@command.command(context_settings=_WITH_VARIABLES)
@click.argument("maker")
@_store_option
def remove(maker: str, store: Path) -> None:
    """Stop serving a maker, and move its key and store to removed/. No restart is needed."""
    with _explaining():
        folders = remove_maker(Path(), maker, store)
    click.echo(f"Removed {maker}. Its files are in:\n")
    for folder in folders:
        click.echo(f"  {folder}")
    if not any((folder / store.name).exists() for folder in folders):
        click.echo("\nNo store was found. If you serve with --store, delete its store there.")
    click.echo("\nDelete them once you are sure. Its uploads can then never be revealed.")


@command.command(context_settings=_WITH_VARIABLES)
@confirm_option
@_store_option
def clock(confirm: bool, store: Path) -> None:
    """Check this machine's clock against the time that each maker's store has seen."""

    async def check(file: Path) -> None:
        async with partner_watch(file) as watch:
            await report_clock(watch, confirm)

    with _explaining():
        # A maker that has never been served has no store yet.
        places = [
            place
            for place in places_in(Path(), store)
            if place.name == DEFAULT_MAKER or place.store.exists()
        ]
        if len(places) <= 1:
            asyncio.run(check(places[0].store if places else store))
            return
    failed = 0
    for place in places:
        click.echo(f"{place.name}: ", nl=False)
        try:
            asyncio.run(check(place.store))
        except (click.ClickException, FolderError, StoreError) as error:
            click.echo(str(error))
            failed += 1
    if failed:
        raise click.ClickException(f"The check failed for {failed} of {len(places)} makers.")


@command.command(context_settings=_WITH_VARIABLES)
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
    type=_LIMIT,
    metavar="N",
    help="Uploads a minute from each maker; 0 is off.",
)
@click.option(
    "--lock-limit",
    default=_DEFAULTS.lock_limit,
    type=_LIMIT,
    metavar="N",
    help="Locks kept for each maker; 0 is off.",
)
@click.option(
    "--disk-limit",
    default=_DEFAULTS.disk_limit,
    type=_LIMIT,
    metavar="MIB",
    help="The size of each maker's store. Even with 0, none may take more than is left free.",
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
    help="Serve every maker's /metrics on this port, without a secret.",
)
def serve(
    store: Path,
    host: str,
    port: int,
    keep_days: int,
    rate_limit: int,
    lock_limit: int,
    disk_limit: int,
    verifiers: int | None,
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Verify the makers' uploads, and reveal their noisy sums.

    Each flag has a variable too, such as HUBBUB_PARTNER_PORT.
    """

    async def main(stop: asyncio.Event) -> None:
        async with contextlib.AsyncExitStack() as stack:
            listener = stack.enter_context(open_port(host, port))
            limits = PartnerLimits(keep_days, rate_limit, verifiers, lock_limit, disk_limit)
            apps = await stack.enter_async_context(serving_partner(Path(), store, limits))
            await stack.enter_async_context(listening(apps.public, listener))
            click.echo(f"Partner:   {url_of(listener)}")
            if metrics_port is not None:
                private = stack.enter_context(open_port(metrics_host, metrics_port, "metrics-"))
                await stack.enter_async_context(listening(apps.metrics, private))
                click.echo(f"Metrics:   {url_of(private)}/metrics")
            for maker, pairing in apps.pairings.items():
                click.echo(f"Serving {maker}, with the key {fingerprint(pairing.public_key)}.")
            click.echo(f"Running as {apps.name}. Stop with Ctrl-C.")
            await stop.wait()

    with _explaining():
        run_server(main)
