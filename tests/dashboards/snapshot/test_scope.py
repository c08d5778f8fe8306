"""A snapshot says what its figures cover and leave out, and never takes one back."""

import random

from bs4 import BeautifulSoup

import hubbub_aggregator as aggregator
from hubbub.core.periods import DAY
from hubbub.core.seal import hold_values
from hubbub_aggregator import tallies
from hubbub_lab.devices import Record, SimulatedDevice
from tests.support.filling import fill
from tests.support.plans import SECURE, plan_of
from tests.support.snapshots import MONDAY, figures, plan, spans

MONTHLY = """
app = "a"
epsilon = 6
send = "early"
count_devices = true
[metrics.features]
type = "set"
period = "month"
items = ["export", "sync", "fax"]
[metrics.theme]
type = "choice"
period = "month"
items = ["light", "dark"]
"""


async def test_a_followed_month_waits_for_its_closing_check_ins_and_counts_them(site):
    monthly, source = plan_of(MONTHLY), random.Random(4)
    runs = [{"features": ["export"], "theme": "dark"}, {"features": ["sync"]}]
    for_all = [
        Record(MONDAY + at * DAY, {}, hold_values(monthly, it)) for at, it in enumerate(runs)
    ]
    devices = (SimulatedDevice(source).use(monthly, for_all[: 1 + at % 2]) for at in range(2000))
    await fill(site.store, (upload for device in devices for upload in device))
    early = (await site.take(day=31 + 7, wait=0))["metrics"]
    assert (spans(early["theme"]["cells"]), early["features"]["cells"]) == (
        [("03-01", "03-31")],
        [],
    )
    metrics = (await site.take(day=31 + 8, wait=0))["metrics"]
    for name, truth in (("export", 1), ("sync", 0.5), ("fax", 0)):
        figure = figures(metrics["features"]["latest"])[name]
        assert figure["low"] <= truth <= figure["high"] < figure["low"] + 0.25
    assert "at any time in the month." in metrics["features"]["what"]
    assert "and not the month's use" in metrics["theme"]["what"]
    assert "not the month&#39;s use" in site.files()["index.html"].decode()
    assert b"of devices at a first run" in site.files()["metric-theme.svg"]


async def test_a_later_snapshot_keeps_every_figure_of_a_long_list(site):
    items = [f"item {at}" for at in range(150)]
    long = plan_of(f'app = "a"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = {items}')
    for day, chosen in ((0, items[:20]), (40, items[-20:])):
        await fill(site.store, ((long, {"pick": it}, {}, MONDAY + day * DAY) for it in chosen * 15))
    [first] = (await site.take(day=20, by="day"))["metrics"]["pick"]["cells"]
    later = (await site.take(day=60))["metrics"]["pick"]
    assert later["cells"][0] == first
    assert (len(first["figures"]), len(later["latest"]["figures"])) == (150, 100)


async def test_what_is_collected_covers_every_metric_that_is_published(site):
    await site.send([300], plan(label="1.0", more='[metrics.faxed]\ntype = "flag"'))
    await site.send([1], plan(label="2.0"))
    data = await site.take()
    [other] = data["other_releases"]
    assert (data["release"], other["release"], other["also"]) == ("2.0", "1.0", ["faxed"])
    assert ("faxed" in data["collected"], "faxed" in other["collected"]) == (False, True)
    assert "which also collects faxed" in site.files()["index.html"].decode()


async def test_many_lost_or_omitted_uploads_are_mentioned_but_not_exactly(site, monkeypatch):
    """The tally is that of a local plan with those columns set, which spares a partner's run."""

    async def with_gaps(*arguments, **options):
        found = await tallies(*arguments, **options)
        found.selected.tally.lost[:1] = 500
        found.selected.tally.omitted[:1] = 1
        return found

    await site.send([300], plan(label="1.0"))
    await aggregator.publish(site.store, plan(label="2.0", more=SECURE))
    monkeypatch.setattr(aggregator, "tallies", with_gaps)
    metrics = (await site.take(by="day"))["metrics"]
    [cell] = metrics["crashed"]["cells"]
    assert (cell["lost"] != 500, abs(cell["lost"] - 500) < 40, "omitted" in cell) == (
        True,
        True,
        False,
    )
    assert cell["lost"] == metrics["features"]["cells"][0]["lost"]
    assert metrics["crashed"]["notes"] == [
        f"About {cell['lost']} more were lost before they could be revealed."
    ]


async def test_a_trend_draws_no_line_through_a_share_that_may_be_zero(site):
    await site.send([300] * 3)
    await site.take(by="day")
    page = BeautifulSoup(site.files()["index.html"], "html.parser")
    unused, used = (page.select_one(f"[data-metric={it}] .plot") for it in ("crashed", "features"))
    assert (len(unused.select(".whisker")), unused.select("polyline, circle")) == (3, [])
    assert len(used.select("polyline")) == 2
