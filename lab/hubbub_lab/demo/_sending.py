"""Sending the example app's uploads to running servers, and keeping the truth to compare with."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import click

from hubbub import Plan
from hubbub.core.seal import Upload
from hubbub_aggregator import answer
from hubbub_lab.demo._app import APP
from hubbub_lab.demo._population import daily_uploads
from hubbub_lab.sending import Sender
from hubbub_lab.simulation import Compared
from hubbub_store import Store

_POLL = 0.1


class Truth:
    """What the uploads really covered, which only a demo can know."""

    def __init__(self) -> None:
        self.uploads = 0
        self.holders: dict[str, Counter[Any]] = defaultdict(Counter)  # by metric, then by item

    def add(self, upload: Upload) -> None:
        """Count an upload, and the items and strings that it covers."""
        self.uploads += 1
        for name, held in upload.held.items():
            if isinstance(held, frozenset | str):
                self.holders[name].update([held] if isinstance(held, str) else held)


def send_days(
    url: str, plans: list[Plan], devices: int, stop: asyncio.Event, after_day: Callable[[], None]
) -> Truth:
    """Send every day's uploads to the collector at `url`, and return what they covered.

    It blocks, so run it in a thread beside the servers. It ends early once `stop` is set.
    """
    truth = Truth()

    def bodies() -> Iterator[bytes]:
        for uploads in daily_uploads(plans, devices, time.time()):
            for upload in uploads:
                if stop.is_set():
                    return
                truth.add(upload)
                yield upload.seal()
            after_day()

    delivery = Sender(url).send(bodies())
    if delivery.stored < truth.uploads:
        reason = delivery.stopped or f"It gave the reasons {dict(delivery.rejected)}."
        raise click.ClickException(f"The demo's collector did not store every upload. {reason}")
    return truth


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
        Compared(it.name, truth.holders[metric][it.name] / it.uploads, it.share, it.low, it.high)
        for figure in figures
        if (it := figure.item)
    ]
