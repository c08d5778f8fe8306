"""What is frozen, when, and that it never moves."""

import asyncio
import json
import zlib
from itertools import pairwise

import pytest

from hubbub.core.periods import DAY
from hubbub.core.seal import hold_values
from hubbub_aggregator import delete_periods, publish
from hubbub_aggregator.backup import COUNTING
from hubbub_aggregator.secure import reveal_now
from hubbub_dashboards.snapshot import _jitter, _summaries
from hubbub_lab.devices import Record, SimulatedDevice
from hubbub_store import StoreError, opened
from hubbub_store.backup import back_up, restore
from tests.support.filling import fill
from tests.support.partners import running_partner
from tests.support.snapshots import MONDAY, SCHEMA, Site, figures, plan, spans
from tests.support.stores import send, uploads

COUNTED = 'send = "early"\ncount_devices = true'


def force_jitter(monkeypatch, amount):
    monkeypatch.setattr(_jitter, "_laplace", lambda: lambda count: count + amount)


async def test_a_hundred_snapshots_reveal_no_more_than_one(any_site, monkeypatch):
    """Most days are at the edge of the crowd, where another draw could let one in."""
    await any_site.send([400, *[99, 100] * 4])
    await any_site.take(day=17, by="day")
    first, frozen = any_site.files(), await any_site.store.frozen("a")
    monkeypatch.setattr(_jitter, "_laplace", lambda: pytest.fail("it drew again"))
    for number in range(99):
        if number % 33 == 0:
            await any_site.send([7] * 9)
        await any_site.take(day=17, by=[None, "day", "week", "month"][number % 4])
        assert any_site.files() == first
    assert await any_site.store.frozen("a") == frozen


async def test_a_later_snapshot_only_adds_cells(site):
    await site.send([200] * 4)
    before = await site.take(day=9)
    assert spans(before["devices"]["day"]) == [("03-01", "03-01"), ("03-02", "03-02")]
    assert site.outcome.next_day == "2100-03-11"
    await site.send([200] * 4)
    after = await site.take(day=11)
    assert after["devices"]["day"][:2] == before["devices"]["day"]
    cells = after["metrics"]["features"]["cells"]
    assert cells[:2] == before["metrics"]["features"]["cells"]
    assert [round(cell["count"], -2) for cell in cells] == [200, 200, 400, 400]


@pytest.mark.parametrize(("amount", "shown"), [(0, [100, 101]), (1, [100, 101, 102]), (-1, [100])])
async def test_the_crowd_rule_goes_by_the_jittered_count(site, monkeypatch, amount, shown):
    force_jitter(monkeypatch, amount)
    await site.send([99, 100, 101, 3])
    data = await site.take(by="day")
    results = data["metrics"]["features"]
    assert [cell["count"] for cell in data["devices"]["day"]] == shown
    assert [cell["count"] for cell in results["cells"]] == shown
    assert results["latest"]["count"] == sum(shown)


async def test_a_day_with_a_few_uploads_looks_like_one_with_none(site, tmp_path, monkeypatch):
    force_jitter(monkeypatch, 0)
    await site.send([1, 200, 30, 200, 2])
    async with opened(str(tmp_path / "other.db")) as store:
        other = Site(store, tmp_path / "other")
        await other.send([0, 200, 0, 200])
        assert await site.take(by="day") == await other.take(by="day")
    assert site.files() == other.files()


async def test_a_small_min_crowd_does_not_publish_what_is_mostly_jitter(site):
    await site.send([8, 60], plan("min_crowd = 1"))
    data = await site.take(day=10, by="day")
    assert (data["min_crowd"], spans(data["devices"]["day"])) == (30, [("03-02", "03-02")])


async def test_metrics_of_the_same_uploads_share_one_jittered_count(site):
    await site.send([200] * 6)
    features, crashed = (await site.take())["metrics"].values()
    counts = [cell["count"] for cell in features["cells"]]
    assert counts == [cell["count"] for cell in crashed["cells"]] != [200] * 6


async def test_an_item_of_a_release_that_few_have_is_left_out(site):
    await site.send([2000, 2000], plan(label="1"))
    await site.send([101, 300], plan(items=("export", "sync", "beta"), label="2"))
    cells = (await site.take())["metrics"]["features"]["cells"]
    assert ["beta" in figures(cell) for cell in cells] == [False, True]


@pytest.mark.parametrize(("size", "by"), [(200, "day"), (40, "week"), (9, "month")])
async def test_cells_are_as_short_as_the_crowd_allows_and_stay_so(site, size, by):
    await site.send([size] * 31)
    assert {cell["by"] for cell in (await site.take(38))["metrics"]["crashed"]["cells"]} == {by}
    await site.send([160] * 14, first=31)
    assert {cell["by"] for cell in (await site.take())["metrics"]["crashed"]["cells"]} == {by}


async def test_a_new_length_takes_only_the_days_that_have_no_cell(site):
    await site.send([130] * 16)
    await site.take(day=9, by="day")
    await site.take(day=21, by="week")
    assert spans((await site.take(by="month"))["metrics"]["crashed"]["cells"]) == [
        ("03-01", "03-01"),
        ("03-02", "03-02"),
        ("03-03", "03-07"),
        ("03-08", "03-14"),
        ("03-15", "03-31"),
    ]


async def test_snapshots_at_the_same_moment_publish_the_same_disjoint_cells(any_site, tmp_path):
    await any_site.send([200] * 8)
    sites = [Site(any_site.store, tmp_path / str(number)) for number in range(4)]
    lengths = ["week", "day", "month", "day"]
    taken = await asyncio.gather(
        *(it.take(40, by=by) for it, by in zip(sites, lengths, strict=True))
    )
    cells = (await any_site.take(40))["metrics"]["features"]["cells"]
    assert cells
    assert all(one["to"] < other["from"] for one, other in pairwise(cells))
    assert all(cell in cells for data in taken for cell in data["metrics"]["features"]["cells"])


async def test_uploads_that_wait_to_be_tallied_count(site):
    await publish(site.store, plan())
    await send(site.store, uploads(300, plan(), [MONDAY]))
    assert (await site.take())["devices"]["day"][0]["count"] == pytest.approx(300, abs=30)


async def test_devices_are_counted_by_day_week_and_month(site, monkeypatch):
    """300 are new in March and run on two days, of which 150 come back in April, with 20 new."""
    force_jitter(monkeypatch, 2)
    sent = plan(COUNTED, more='[metrics.monthly]\ntype = "flag"\nperiod = "month"')
    held = hold_values(sent, {"monthly": True})
    for number in range(320):
        days = [0, 1, *[40] * (number < 150)] if number < 300 else [40]
        records = [Record(MONDAY + day * DAY, {}, held) for day in days]
        await fill(site.store, SimulatedDevice().use(sent, records), seed=number)
    data = await site.take(day=69)
    counts = {
        by: [(cell["count"], cell.get("new")) for cell in cells]
        for by, cells in data["devices"].items()
    }
    assert counts == {
        "day": [(302, 302), (302, None), (172, None)],
        "week": [(302, 302), (172, None)],
        "month": [(302, 302), (172, None)],
    }
    monthly = data["metrics"]["monthly"]
    assert (monthly["of"], monthly["latest"]["count"]) == ("devices", 172)
    badges = {each["file"]: each["message"] for each in data["badges"]}
    assert badges["monthly-devices.svg"] == "170"
    assert badges["daily-devices.svg"] == "170 in Apr 2100"


@pytest.mark.parametrize(
    ("period", "series", "by"),
    [("hour", [], "day"), ("week", ["week"], "week"), ("month", ["month"], "month")],
)
async def test_an_app_of_any_period(site, period, series, by):
    await site.send([300], plan(f'period = "{period}"'))
    data = await site.take(by="day")
    assert [name for name, cells in data["devices"].items() if cells] == series
    results = data["metrics"]["features"]
    assert [cell["by"] for cell in results["cells"]] == [by]
    assert results["of"] == ("uploads" if period == "hour" else "devices")


async def test_backups_keep_frozen_cells_and_so_does_deleting_their_periods(any_site, tmp_path):
    await any_site.send([200] * 5)
    await any_site.take(day=12)
    first = any_site.files()
    contents = await back_up(any_site.store, tmp_path / "backup.gz", COUNTING)
    async with opened(str(tmp_path / "restored.db")) as store:
        await restore(store, tmp_path / "backup.gz", contents, COUNTING)
        restored = Site(store, tmp_path / "restored")
        await restored.take(day=12)
        assert (restored.files(), restored.outcome.published) == (first, 0)
    await delete_periods(any_site.store, [plan()], MONDAY + 9 * DAY)
    await any_site.take(day=12)
    assert any_site.files() == first


async def test_a_secure_cell_waits_for_its_reveal(site, tmp_path):
    vector = '[metrics.step]\ntype = "vector"\nlength = 2\nclip = 1'
    schema = SCHEMA.format(top="", items='["export", "sync"]').replace("20", "6") + vector
    async with running_partner(tmp_path / "partner") as partner:
        partner.clock = lambda: MONDAY + 9 * DAY
        await site.send([160], partner.plan(schema), step=[0.6, -0.3])
        data = await site.take(day=8)
        assert site.outcome.pending == {"features", "crashed", "step"}
        assert (data["trust"], data["metrics"]["features"]["cells"]) == ("secure", [])
        await reveal_now(site.store, [partner.pairing], "a", workers=0)
    metrics = (await site.take(day=8, by="day"))["metrics"]
    assert figures(metrics["features"]["latest"])["sync"]["value"] == pytest.approx(0.5, abs=0.2)
    step = [each["value"] for each in metrics["step"]["latest"]["figures"]]
    assert step == pytest.approx([0.6, -0.3], abs=0.2)
    assert b"two servers" in site.files()["index.html"]


@pytest.mark.parametrize(
    ("value", "message"),
    [(b"junk", "damaged"), (zlib.compress(json.dumps({"format": 2, "cell": 1}).encode()), "newer")],
)
def test_a_cell_that_cannot_be_read_is_an_error_and_is_not_drawn_again(value, message):
    with pytest.raises(StoreError, match=message):
        _summaries.summaries_of({b"cell/devices:day/2100-03-01/2100-03-01": value})
