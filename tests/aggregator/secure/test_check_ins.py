"""Secure batches that add up all of a period's check-ins, and the splits that make batches."""

import time
from collections import Counter

import pytest

from hubbub.core.periods import DAY, HOUR, period_start
from hubbub.exchange import sums
from hubbub_aggregator import (
    answer,
    count_devices,
    count_uploads,
    delete_periods,
    publish,
    tallies,
    tally_pending,
)
from hubbub_aggregator._cells.censuses import DELETED_MONTHS_INDEX
from hubbub_aggregator.backup import COUNTING
from hubbub_aggregator.secure import unverified_uploads
from hubbub_analysis.query import BadQuery, Selection
from hubbub_store.backup import back_up
from tests.aggregator.secure.test_deleting import what_is_left
from tests.aggregator.secure.test_restoring import restored
from tests.aggregator.secure.test_revealing import aggregating, on_sqlite, waits
from tests.support.check_ins import changed, check_in, first_marks, silent
from tests.support.crowds import Crowd, eventually
from tests.support.makers import Held

pytestmark = on_sqlite
SCHEMA = """
app = "notes"
yearly_epsilon = 4.0
send = "early"
count_devices = true
min_crowd = 0

[segments]
os = ["linux", "macos"]
python = ["3.9", "3.13"]

[metrics.theme]
type = "choice"
period = "month"
items = ["light", "dark"]

[metrics.used]
type = "set"
period = "month"
items = ["a", "b", "c"]

[metrics.crashed]
type = "flag"

[secure]
partner = "partner.json"
"""
END = period_start("month", time.time() - 8 * DAY)
START = period_start("month", END - 1)


class Devices(Crowd):
    async def add(self, *bodies):
        for body in bodies:
            await self.append([Held(body)])
        await tally_pending(self.store)

    def said(self, number, *items, **options):
        values = {"used": items, "theme": "dark"}
        return check_in(self.plan, number, values, START, **options)

    async def add_month(self):
        """A new device that makes three check-ins, and a returning one that makes two."""
        newcomer = {"new": True, "os": "linux", "python": "3.13"}
        regular = {"os": "macos", "python": "3.9"}
        await self.add(
            self.said(1, "a", **newcomer),
            self.said(2, **newcomer),
            self.said(8, "b", "c", spanning=True, **newcomer),
            self.said(1, **regular),
            self.said(2, "a", **regular),
        )

    async def read(self, metric="used", **filters):
        """The totals of a tally's columns that are not 0."""
        tally = (await tallies(self.store, Selection((self.plan,), **filters), metric))[0].tally
        names = "uploads", "new", "check_ins", "spanning", "pending", "lost", "batches", "sums"
        totals = {name: getattr(tally, name).sum(axis=0) for name in names}
        return {name: total.tolist() for name, total in totals.items() if total.any()}


@pytest.fixture
def devices_under(store, partner, plain_noise, monkeypatch):
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [0] * shared.length)

    async def make(split_by="", label=None):
        plan = partner.plan(SCHEMA + split_by, label)
        await publish(store, plan)
        return Devices(store, plan, partner.pairing)

    return make


MONTH = {"uploads": 2, "new": 1, "check_ins": 5, "spanning": 1, "sums": [2, 2, 1, 1]}


async def test_a_batch_adds_up_all_check_ins_and_counts_each_device_once(devices_under, partner):
    devices = await devices_under()
    await devices.add_month()
    assert await devices.read() == {"pending": 2}
    assert await unverified_uploads(devices.store, [devices.plan]) == Counter({START: 2})
    async with partner.running():
        outcome = await devices.reveal()
    assert (outcome.uploads, outcome.later_check_ins, outcome.dropped) == (2, 3, {})
    assert await devices.read() == MONTH | {"batches": 2}
    # A metric of the same period that is not followed is in the first check-ins alone.
    theme = await devices.read("theme")
    assert (theme["uploads"], theme["sums"][:3], "check_ins" in theme) == (2, [2, 0, 2], False)
    assert (await devices.read("crashed"))["uploads"] == 2

    selected, _ = await tallies(devices.store, Selection((devices.plan,)), "used", by_check_in=True)
    _, *columns, counts = selected.by_check_in
    assert sorted(zip(*(each.tolist() for each in columns), strict=True)) == [
        *((0, 1, 0, 1), (0, 2, 0, 1)),
        *((1, 1, 0, 1), (1, 2, 0, 1), (1, 8, 1, 1)),
    ]
    assert not counts.any()


async def test_a_silent_upload_is_counted_at_once_and_is_never_pending(devices_under, partner):
    devices = await devices_under()
    await devices.add(silent(devices.plan, START))
    assert await devices.read() == {"uploads": 1}
    assert not await unverified_uploads(devices.store, [devices.plan])
    await devices.add_month()
    assert await devices.read() == {"uploads": 1, "pending": 2}
    async with partner.running():
        await devices.reveal()
    assert await devices.read() == MONTH | {"uploads": 3, "batches": 2}


async def test_a_forged_check_in_is_taken_out_and_its_device_stays(devices_under, partner):
    devices = await devices_under()
    await devices.add_month()
    # Marks are bound to the envelope, so nobody on the way can give a check-in another number.
    third = first_marks(devices.plan).of_check_in("month", 3, True)
    await devices.add(changed(devices.said(2, "b"), 6, third.code))
    async with partner.running():
        assert (await devices.reveal()).dropped == {"undecryptable": 1}
    assert await devices.read() == MONTH | {"batches": 2}
    assert await count_uploads(devices.store, [devices.plan]) == 2


async def test_a_followed_period_is_revealed_after_its_closing_week(devices_under, partner):
    devices, now = await devices_under("split_by = []"), END - HOUR
    await devices.add_month()

    async def is_revealed(metric):
        return "batches" in await devices.read(metric)

    readings = Counter()

    def clock():
        readings[now] += 1
        return now

    async def has_looked_again():
        return readings[now] > 5

    async with partner.running(), aggregating(devices, clock):
        await waits(devices, lambda waiting: not waiting.unverified)
        now = END + 7 * DAY + 14 * 60
        await eventually(lambda: is_revealed("crashed"))
        await eventually(has_looked_again)  # the clock is read once in each pass over the batches
        assert await devices.read() == {"pending": 2}
        now += 60
        await eventually(lambda: is_revealed("used"))
    assert await devices.read() == MONTH | {"batches": 1}


async def test_check_ins_that_come_after_a_reveal_add_to_it(devices_under, partner):
    devices = await devices_under("split_by = []")
    await devices.add_month()
    async with partner.running():
        await devices.reveal()
        await devices.add(devices.said(8, "c"))
        assert (await devices.reveal()).uploads == 0
    assert await devices.read() == MONTH | {"check_ins": 6, "batches": 2, "sums": [2, 2, 1, 2]}


async def test_a_restored_store_gets_back_a_batch_with_its_check_ins(
    devices_under, partner, tmp_path, empty_url
):
    devices, path = await devices_under("split_by = []"), tmp_path / "backup"
    await devices.add_month()
    await devices.append([Held(devices.said(3))])  # still in the queue
    assert (await back_up(devices.store, path, COUNTING)).uploads == 2
    async with partner.running():
        async with aggregating(devices, lambda: START):
            await tally_pending(devices.store)
            await waits(devices, lambda waiting: not waiting.unverified)
        await back_up(devices.store, path, COUNTING)
        await devices.add(devices.said(8, "c"))
        await devices.reveal()
        async with restored(devices, path, empty_url("sqlite")):
            await devices.reveal()
            expected = MONTH | {"check_ins": 7, "batches": 1, "sums": [2, 2, 1, 2]}
            assert await devices.read() == expected


async def test_deleting_leaves_no_check_in_behind(devices_under, partner):
    devices = await devices_under('split_by = ["os"]')
    await devices.add_month()
    async with partner.running():
        await devices.reveal()
    await devices.add(devices.said(3, "b"))
    await delete_periods(devices.store, [devices.plan], END + 7 * DAY)
    cells, parcels = await what_is_left(devices.store)
    assert (cells, parcels) == ({bytes([DELETED_MONTHS_INDEX])}, {b"k", b"d"})


async def asked(devices, /, **parameters):
    pairs = [(name.replace("_", "."), value) for name, value in parameters.items()]
    return await answer(devices.store, "notes", "used", pairs, END + 8 * DAY)


async def test_only_listed_segments_make_batches_and_devices_stay_exact(devices_under, partner):
    devices = await devices_under('split_by = ["os"]')
    await devices.add_month()
    await devices.add(devices.said(1, "c", os="linux", python="3.9"))
    async with partner.running():
        await devices.reveal()
    assert await devices.read(segments={"os": "linux"}) == {
        "uploads": 2,
        "new": 1,
        "check_ins": 4,
        "spanning": 1,
        "batches": 1,
        "sums": [2, 1, 1, 2],
    }
    groups = (await asked(devices, by="segment.os")).groups
    assert [(each.group, each.uploads, each.pending) for each in groups] == [
        ("linux", 2, 0),
        ("macos", 1, 0),
    ]
    for python, expected in ("3.9", (2, 0)), ("3.13", (1, 1)):
        parameters = [("by", "month"), ("segment.python", python)]
        [month] = (await count_devices(devices.store, "notes", parameters, END)).groups
        assert (month.active, month.new) == expected


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("segment_python", "3.9"), ("devices", "returning"), ("by", "segment.python")],
)
async def test_a_query_by_what_makes_no_batches_says_why_it_cannot(devices_under, parameter, value):
    devices = await devices_under('split_by = ["os"]')
    with pytest.raises(BadQuery, match="split_by") as refusal:
        await asked(devices, **{parameter: value})
    found = refusal.value
    assert (found.parameter, found.problem) == (parameter.replace("_", "."), "not_split")
    assert found.known == ["os"]
    with pytest.raises(BadQuery, match="split_by"):
        await devices.read(segments={"python": "3.9"})


async def test_a_release_that_is_not_split_is_left_out_of_a_filter(devices_under, partner):
    older, newer = await devices_under(label="1"), await devices_under("split_by = []", "2")
    for devices in older, newer:
        await devices.add_month()
    async with partner.running():
        await newer.reveal()
    filtered = await asked(newer, segment_python="3.9")
    assert filtered.uploads == 1
    assert any("leaves out 1 upload from releases whose split_by" in w for w in filtered.warnings)
    groups = (await asked(newer, by="segment.python")).groups
    assert {each.group: each.uploads for each in groups} == {"3.9": 1, "3.13": 1, None: 2}
    with pytest.raises(BadQuery, match="split_by"):
        await asked(newer, segment_python="3.9", plan="2")
