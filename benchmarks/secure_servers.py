"""`hubbub serve` and `hubbub partner serve` as real processes, and msweb's plan for them."""

import asyncio
import contextlib
import csv
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.data import REAL_DATA
from hubbub_aggregator.secure import waiting_of
from hubbub_lab.sending import Sender
from hubbub_store import opened
from tests.support.partners import Partner
from tests.support.servers import HUBBUB, serving


def msweb_schema(epsilon=1.0, top="", metric="", tables=""):
    """msweb.toml, which has a cap of 12, with more keys at its top and in its metric."""
    text = (REAL_DATA / "msweb.toml").read_text()
    return text.replace("epsilon = 4.0", f"epsilon = {epsilon}\n{top}") + f"{metric}\n{tables}"


def msweb_devices():
    """The areas that each device visited, read here and not by Hubbub's own reader."""
    visits = defaultdict(set)
    with (REAL_DATA / "msweb.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            visits[row["device"]].add(row["area"])
    return [sorted(areas) for areas in visits.values()]


@contextlib.contextmanager
def new_partner():
    with tempfile.TemporaryDirectory() as folder:
        yield asyncio.run(Partner.create(Path(folder)))


class Servers:
    def __init__(self, partner, partners_server, makers_server):
        self.paired = "--pairing", partner.pairing_path
        self.partner, self.maker = partners_server, makers_server

    def send(self, uploads):
        delivery = Sender(self.maker.collector_url).send(uploads)
        assert not delivery.stopped and not delivery.rejected, delivery
        return delivery.stored

    def line(self, *arguments):
        return [*HUBBUB, *map(str, arguments), "--store", self.maker.store]

    def hubbub(self, *arguments):
        return subprocess.run(
            self.line(*arguments), capture_output=True, check=True, text=True
        ).stdout

    def wait_until_verified(self):
        async def wait():
            async with opened(self.maker.store) as store:
                while (await store.backlog()).uploads or any(
                    each.unverified for each in await waiting_of(store, time.time())
                ):
                    assert self.maker.process.poll() is self.partner.process.poll() is None
                    await asyncio.sleep(0.5)

        asyncio.run(wait())

    def reveal(self, app="msweb"):
        self.wait_until_verified()
        return self.hubbub("reveal", app, *self.paired)

    def answer(self, app="msweb", metric="area", *options):
        return json.loads(self.hubbub("query", app, metric, "--json", *options))


@contextlib.contextmanager
def both_servers(partner, plans, store=None, partner_flags=(), maker_flags=()):
    flags = "--pairing", partner.pairing_path, *maker_flags
    with (
        partner.process(*partner_flags) as second,
        serving(*plans, store=store, args=flags) as first,
    ):
        yield Servers(partner, second, first)
