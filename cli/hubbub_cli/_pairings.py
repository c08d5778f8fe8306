"""The flags by which an aggregator reaches its partners."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from hubbub.exchange.pairing import Pairing


def _load(context: click.Context, flag: object, paths: tuple[str, ...]) -> "tuple[Pairing, ...]":
    if not paths:
        return ()
    from hubbub.exchange.pairing import Pairing, PairingError

    try:
        return tuple({each.public_key: each for each in map(Pairing.load, paths)}.values())
    except PairingError as error:
        raise click.ClickException(str(error)) from None


pairing_option = click.option(
    "--pairing",
    "pairings",
    metavar="FILE",
    type=click.Path(),
    multiple=True,
    callback=_load,
    envvar="HUBBUB_PAIRING",
    show_envvar=True,
    help="A partner's pairing.json, for secure mode. Give one for each partner.",
)
verifiers_option = click.option(
    "--verifiers",
    metavar="N",
    type=click.IntRange(1, 256),
    envvar="HUBBUB_VERIFIERS",
    show_envvar=True,
    help="Processes that check secure uploads. By default, one for each core.",
)
