"""Sending the example app's uploads to running servers, and keeping the truth to compare with."""

import asyncio
import time
from collections.abc import Callable, Iterator

import click

from hubbub import Plan
from hubbub_aggregator import answer
from hubbub_lab.demo._app import APP
from hubbub_lab.demo._population import daily_uploads
from hubbub_lab.demo._truth import Truth
from hubbub_lab.sending import Sender
from hubbub_lab.simulation import Compared
from hubbub_store import Store

_POLL = 0.1


def send_days(
    url: str, plans: list[Plan], devices: int, stop: asyncio.Event, after_day: Callable[[], None]
) -> tuple[int, Truth]:
    """Send every day's uploads to the collector at `url`. Return their number and the truth.

    It blocks, so run it in a thread beside the servers. It ends early once `stop` is set.
    """
    truth = Truth()

    def bodies() -> Iterator[bytes]:
        for uploads in daily_uploads(plans, devices, time.time(), truth):
            for upload in uploads:
                if stop.is_set():
                    return
                yield upload.seal()
            after_day()

    delivery = Sender(url).send(bodies())
    if delivery.stopped or delivery.rejected:
        reason = delivery.stopped or f"It gave the reasons {dict(delivery.rejected)}."
        raise click.ClickException(f"The demo's collector did not store every upload. {reason}")
    return delivery.stored, truth


async def until_tallied(store: Store, stop: asyncio.Event) -> None:
    """Wait until no upload in the store waits to be tallied, or until `stop` is set."""
    while (await store.backlog()).uploads:
        if stop.is_set():
            return
        await asyncio.sleep(_POLL)


async def beside_truth(store: Store, metric: str, truth: Truth) -> list[Compared]:
    """Query a metric, and return each item's estimate together with its true share."""
    figures = (await answer(store, APP, metric, [], time.time())).figures()
    return [
        Compared(it.name, truth.share(metric, it.name), it.share, it.low, it.high)
        for figure in figures
        if (it := figure.item)
    ]
