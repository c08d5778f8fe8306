"""Sending the example app's month to running servers, and keeping the truth to compare with."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator

import click

from hubbub import Plan, seal
from hubbub_aggregator.answering import query
from hubbub_analysis.kinds.base import Json
from hubbub_lab.demo._population import APP, Visit, daily_visits
from hubbub_lab.sending import Sender
from hubbub_store import Store

_POLL = 0.1


class Truth:
    """What the devices really recorded, which only a demo can know."""

    def __init__(self) -> None:
        self.uploads = 0
        self.holders: Counter[tuple[str, str | None]] = Counter()

    def add(self, visit: Visit) -> None:
        self.uploads += 1
        for feature in visit.values["features"]:
            self.holders["features", feature] += 1
        self.holders["missing_command", visit.values["missing_command"]] += 1


def send_month(
    url: str, plans: list[Plan], devices: int, stop: asyncio.Event, after_day: Callable[[], None]
) -> Truth:
    """Blocks, so it runs in a thread beside the servers. Ends early once `stop` is set."""
    truth = Truth()

    def uploads() -> Iterator[bytes]:
        for visits in daily_visits(plans, devices, time.time()):
            for visit in visits:
                if stop.is_set():
                    return
                truth.add(visit)
                yield seal(*visit)
            after_day()

    delivery = Sender(url).send(uploads())
    if delivery.stored < truth.uploads:
        reason = delivery.stopped or f"It gave the reasons {dict(delivery.rejected)}."
        raise click.ClickException(f"The demo's collector did not store every upload. {reason}")
    return truth


async def until_tallied(store: Store, stop: asyncio.Event) -> None:
    while (await store.backlog()).uploads:
        if stop.is_set():
            return
        await asyncio.sleep(_POLL)


async def beside_truth(store: Store, metric: str, truth: Truth) -> list[Json]:
    """The metric's estimates as a query gives them, each with its true share."""
    answer = await query(store, APP, metric, [], time.time())
    return [
        {
            "name": item["name"],
            "truth": truth.holders[metric, item["name"]] / item["uploads"],
            "estimate": item["share"],
            "low": item["low"],
            "high": item["high"],
        }
        for item in answer["items"]
    ]
