"""Taking snapshots of a store at a chosen time."""

import json

import numpy as np

from hubbub.core.periods import DAY
from hubbub_dashboards.snapshot import (
    SCALE,
    Choices,
    _freezing,
    _jitter,
    freeze,
    snapshot_of,
    write_site,
)
from tests.support.filling import fill
from tests.support.plans import plan_of
from tests.support.stores import at

MONDAY = at("2100-03-01")
SCHEMA = """
app = "a"
epsilon = 20
{top}
[metrics.features]
type = "set"
items = {items}
[metrics.crashed]
type = "flag"
"""


def plan(top="", items=("export", "sync"), label=None, more=""):
    return plan_of(SCHEMA.format(top=top, items=json.dumps(items)) + more, label)


def seed_jitter(monkeypatch, seed=1):
    source, stop = np.random.default_rng(seed), 1 - np.exp(-1 / SCALE)
    monkeypatch.setattr(
        _jitter, "_laplace", lambda: lambda n: n + source.geometric(stop) - source.geometric(stop)
    )
    monkeypatch.setattr(_freezing, "default_rng", lambda: source)
    return source


class Site:
    def __init__(self, store, folder):
        self.store, self.folder = store, folder

    async def send(self, sizes, sent=None, first=0, **values):
        """So many uploads on each day from `first`. A quarter export, and half sync."""
        sent = sent or plan()
        used = [["export", "sync"], ["sync"], [], []]
        await fill(
            self.store,
            (
                (sent, {"features": used[n % 4]} | values, {}, MONDAY + day * DAY)
                for day, size in enumerate(sizes, first)
                for n in range(size)
            ),
        )

    async def take(self, day=100, **chosen):
        """Its data.json, in which the metrics are by name."""
        choices = Choices(**chosen)
        self.outcome = await freeze(self.store, "a", choices, MONDAY + day * DAY)
        write_site(self.folder, await snapshot_of(self.store, "a", choices), choices)
        data = json.loads(self.files()["data.json"])
        return data | {"metrics": {each["name"]: each for each in data["metrics"]}}

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


def spans(cells):
    """Each one's first and last day, without the year."""
    return [(cell["from"][5:], cell["to"][5:]) for cell in cells]


def figures(total):
    return {each["name"]: each for each in total["figures"]}
