"""Tiny batches do not multiply the noise of an answer, which says whom it is of."""

import math
import time

import pytest

import hubbub
from hubbub.core.periods import DAY, period_start
from hubbub.exchange import sums
from hubbub_aggregator import answer, compare, publish, tally_pending
from hubbub_aggregator.secure import reveal_now
from hubbub_analysis.query import iso_day
from hubbub_dashboards.snapshot import Choices, _jitter, freeze, snapshot_of
from tests.aggregator.secure.test_revealing import aggregating, on_sqlite, ticking_from
from tests.support.crowds import Crowd, days_ago, eventually
from tests.support.makers import Held

SCHEMA = """
app = "notes"
epsilon = 1.0
period = "day"
send = "early"
min_crowd = 30

[segments]
os = ["a", "b", "c", "d", "e"]

[metrics.theme]
type = "choice"
items = ["dark", "light"]
"""


class Fleet:
    """The servers' draws are all 0, so a share is exact and its error is as it would be."""

    def __init__(self, store, partner):
        self.store, self.partner, self.pairing = store, partner, partner.pairing
        self.day = period_start("month", days_ago(80))  # long enough ago to be held no longer

    async def send(self, release, count, theme, os="a", day=0):
        plan = self.partner.plan(SCHEMA, release)
        await publish(self.store, plan)
        at = self.day + day * DAY
        bodies = [hubbub.seal(plan, {"theme": theme}, {"os": os}, at) for _ in range(count)]
        await Crowd(self.store, plan, None).append(list(map(Held, bodies)))
        await tally_pending(self.store)

    async def reveal(self):
        await reveal_now(self.store, [self.pairing], "notes", workers=0)

    async def ask(self, *parameters):
        return await answer(self.store, "notes", "theme", parameters, time.time())


@pytest.fixture
async def fleet(store, partner, plain_noise, monkeypatch):
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [0] * shared.length)
    async with partner.running(keep_days=200):
        yield Fleet(store, partner)


def dark(found):
    """The share, and its standard error."""
    [item] = [each for each in found.items if each.name == "dark"]
    return round(item.unbiased, 9), round(item.std_error, 9)


async def test_old_releases_with_one_device_each_add_no_noise(fleet, monkeypatch):
    await fleet.send("2.0", 100, "dark")
    await fleet.reveal()
    alone = await fleet.ask()
    for minor in range(6):
        await fleet.send(f"1.{minor}", 1, "light")
    await fleet.reveal()
    await fleet.send("1.0", 2, "light")

    found = await fleet.ask()
    assert (found.uploads, found.omitted, found.pending, dark(found)) == (100, 6, 2, dark(alone))
    assert "of 100 of the 106 uploads" in found.warnings[0]
    assert "up to 5.7 points" in found.warnings[0]

    by_release = await fleet.ask(("by", "plan"))
    assert (by_release.uploads, dark(by_release)) == (100, dark(alone))
    assert [each.uploads for each in by_release.groups] == [1] * 6 + [100]
    [day] = (await fleet.ask(("by", "day"))).groups
    assert (day.omitted, dark(day)) == (6, dark(alone))
    sides = [("segment.os", "a"), ("baseline.plan", "2.0")]
    assert (await compare(fleet.store, "notes", "theme", sides, time.time())).current.omitted == 6

    monkeypatch.setattr(_jitter, "_laplace", lambda: lambda count: count)
    await fleet.reveal()
    await freeze(fleet.store, "notes", Choices("month"), time.time())
    cells = (await snapshot_of(fleet.store, "notes", Choices("month"))).metrics[0].summaries
    assert [cell.count for cell in cells] == [100]


@on_sqlite
async def test_a_release_counts_where_it_was_large_and_rare_segments_add_no_noise(fleet):
    await fleet.send("1.0", 60, "light")
    await fleet.send("2.0", 60, "dark", day=1)
    await fleet.reveal()
    alone = await fleet.ask()
    for os in "bcde":
        await fleet.send("2.0", 1, "light", os, day=1)
    for day in (1, 2, 3):
        await fleet.send("1.0", 1, "light", day=day)
    await fleet.reveal()
    for parameters in ([], [("to", iso_day(fleet.day + 9 * DAY))]):
        found = await fleet.ask(*parameters)
        assert (found.uploads, found.omitted, dark(found)) == (120, 7, dark(alone))
    assert (await fleet.ask(("segment.os", "b"))).uploads == 1


@on_sqlite
async def test_a_mixed_batch_is_neither_lost_nor_counted_twice(fleet):
    await fleet.send("2.0", 1, "light", "e")
    await fleet.reveal()  # a tiny batch beside the mixed one, so the two are kept together
    await fleet.send("2.0", 100, "dark")
    for os in "bcd":
        await fleet.send("2.0", 1, "light", os)
    for minor in range(4):
        await fleet.send(f"1.{minor}", 1, "light")

    async def all_are_revealed():
        return not (await fleet.ask()).pending

    async with aggregating(fleet, ticking_from(time.time())):
        await eventually(all_are_revealed)
    found, one_batch = await fleet.ask(), await fleet.ask(("plan", "2.0"), ("segment.os", "a"))
    error = one_batch.items[0].std_error * math.sqrt(3) * 100 / 104
    assert (found.uploads, found.omitted) == (104, 4)
    assert dark(found) == pytest.approx((100 / 104, error))
