"""`hubbub reveal`."""

import asyncio
import time
from collections.abc import Sequence

import click

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import Pairing
from hubbub_aggregator import tally_pending
from hubbub_aggregator.secure import DROP_REASONS, PartnerError, RevealedNow, reveal_now, waiting_of
from hubbub_analysis.words import counted
from hubbub_cli._options import store_option
from hubbub_cli._pairings import pairing_option, verifiers_option
from hubbub_store import Store, opened


@click.command("reveal")
@click.argument("app")
@pairing_option
@store_option
@verifiers_option
def command(app: str, pairings: Sequence[Pairing], store_url: str, verifiers: int | None) -> None:
    """Reveal all of an app's secure uploads that wait, now.

    An aggregator with --pairing does this by itself, soon after each period ends. Every reveal adds
    noise to the estimates, so use this for trials and replays, and not on a timer.
    """
    if not pairings:
        raise click.UsageError("Add --pairing pairing.json, the secret file from your partner.")

    async def run() -> None:
        async with opened(store_url, create=False) as store:
            await _check(store, app, pairings)
            await tally_pending(store)
            _report(app, await reveal_now(store, pairings, app, verifiers))
            given = {fingerprint(each.public_key) for each in pairings}
            for each in await waiting_of(store, time.time()):
                if each.app == app and each.why and each.fingerprint not in given:
                    raise click.ClickException(
                        f"Other uploads wait for {each.partner}. Add its --pairing too."
                    )

    try:
        asyncio.run(run())
    except PartnerError as error:
        raise click.ClickException(f"{error} What is not revealed yet still waits.") from None


async def _check(store: Store, app: str, pairings: Sequence[Pairing]) -> None:
    plans = await store.plans()
    if app not in (apps := sorted({plan.app for plan in plans})):
        raise click.ClickException(
            f"There is no app {app!r}. Published: {', '.join(apps) or 'none'}."
        )
    partners = [plan.secure.partner for plan in plans if plan.app == app and plan.secure]
    if not partners:
        raise click.ClickException(f"{app} is in local mode, where nothing waits to be revealed.")
    if {each.public_key for each in partners}.isdisjoint(each.public_key for each in pairings):
        raise click.ClickException(
            f"{app}'s partner is {partners[-1].name}, with the key {partners[-1].fingerprint}, and "
            "no --pairing has that key. Give the pairing.json that came with its partner.json."
        )


def _report(app: str, outcome: RevealedNow) -> None:
    if outcome.batches:
        uploads = f"{outcome.uploads:,} upload{'s' * (outcome.uploads != 1)}"
        if outcome.later_check_ins:
            uploads += f" and {counted(outcome.later_check_ins, 'later check-in')}"
        batches = f"{outcome.batches:,} batch{'es' * (outcome.batches != 1)}"
        click.echo(f"Revealed {uploads} of {app}, in {batches}.")
        if len(set(outcome.by_period.values())) > 1:
            each = (f"{count:,} for the {period}" for period, count in outcome.by_period.items())
            click.echo(f"By their metrics' period: {', '.join(each)}.")
    elif not outcome.dropped:
        click.echo(f"Nothing of {app} was left to reveal.")
    for reason, count in outcome.dropped.most_common():
        click.echo(f"Dropped {count:,} as {reason}. {DROP_REASONS[reason]}")
