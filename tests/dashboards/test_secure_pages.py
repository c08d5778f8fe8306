"""Secure mode on every surface: the mode, what is pending, and a vector."""

import asyncio
import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY
from hubbub_aggregator.secure import reveal_now
from hubbub_cli._main import hubbub
from hubbub_store import opened
from tests.dashboards.apps import TODAY, days_ago
from tests.support.clocks import ON_FIXED_DATE, on_fixed_date
from tests.support.dashboards import get, look
from tests.support.filling import fill
from tests.support.partners import NAME, running_partner
from tests.support.servers import serving

SCHEMA = """
app = "sealed"
epsilon = 10
[metrics.crashed]
type = "flag"
[metrics.update]
type = "vector"
length = 3
clip = 1.0
"""
SPLIT = """
app = "split"
epsilon = 10
send = "early"
count_devices = true
[segments]
os = ["linux", "macos"]
shell = ["bash", "zsh"]
[metrics.crashed]
type = "flag"
[secure]
partner = "partner.json"
split_by = ["os"]
"""
VECTOR = [0.5, -0.25, 0.0]
METRICS = "/apps/sealed/metrics"


async def make_store(folder):
    """300 uploads are revealed, and yesterday's 120 are not."""
    async with running_partner(folder) as partner, opened(str(folder / "hubbub.db")) as store:
        plan = partner.plan(SCHEMA)
        values = [{"crashed": at % 4 == 0, "update": VECTOR} for at in range(300)]
        await fill(store, [(plan, each, {}, TODAY - 2 * DAY) for each in values])
        await reveal_now(store, [partner.pairing], "sealed", workers=0, clock=time.time)
        await fill(store, [(plan, each, {}, TODAY - DAY) for each in values[:120]])
        plan, segments = partner.plan(SPLIT), {"os": "linux", "shell": "zsh"}
        await fill(store, [(plan, {"crashed": True}, segments, TODAY - DAY)] * 120)
        await reveal_now(store, [partner.pairing], "split", workers=0, clock=time.time)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    # Playwright may have taken this thread's event loop.
    with on_fixed_date(), ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, make_store(folder)).result()
    with serving(store=folder / "hubbub.db", env=ON_FIXED_DATE) as it:
        yield it


def test_the_overview_gives_the_mode_the_partner_and_what_is_pending(server):
    page = look(f"{server.dashboard_url}/apps/sealed")
    assert page.text("h1") == "sealed Secure mode"
    assert NAME in page.text("#privacy")
    assert "local differential privacy" not in page.text("#privacy")
    assert page.text("[data-metric=crashed] .pending") == "120 pending"
    assert page.text("[data-metric=crashed] .whom").startswith("300 ")


def test_what_is_pending_is_not_called_too_few(server):
    page = look(f"{server.dashboard_url}{METRICS}/crashed?from={days_ago(1)}")
    assert page.text(".empty").startswith("Not yet revealed")
    assert "yet to reveal the sum of 120 uploads" in page.text(".empty")
    whole = look(f"{server.dashboard_url}{METRICS}/crashed?by=day")
    assert "120 uploads still pending are not in these figures" in whole.text("#reading")
    assert whole.texts("#trend tbody .both") == ["Not yet revealed"]


def test_exports_and_the_command_give_the_mode_and_what_is_pending(server):
    [row] = csv.DictReader(
        io.StringIO(get(f"{server.dashboard_url}/v1{METRICS}/crashed?format=csv").text)
    )
    assert (row["trust"], row["uploads"], row["pending"]) == ("secure", "300", "120")
    scraped = get(f"{server.dashboard_url}/metrics").text
    assert 'hubbub_window_pending{app="sealed",metric="crashed"} 120.0' in scraped
    arguments = ["query", "sealed", "crashed", "--store", server.store]
    with on_fixed_date():
        printed = CliRunner().invoke(hubbub, arguments)
    assert "Secure mode: 120 uploads not yet revealed." in printed.stdout


def test_a_vector_has_a_page_and_exports(server):
    url = f"{METRICS}/update"
    shown = look(server.dashboard_url + url).pairs("#items tbody tr", ".name", ".value")
    rows = csv.DictReader(io.StringIO(get(f"{server.dashboard_url}/v1{url}?format=csv").text))
    exported = {row["name"]: row["value"] for row in rows if row["figure"] == "vector"}
    for figures in (shown, exported):
        assert list(figures) == ["0", "1", "2"]
        assert list(map(float, figures.values())) == pytest.approx(VECTOR, abs=0.1)


def test_a_metric_offers_only_its_own_splits_and_device_counts_offer_all(server):
    def filters_of(page):
        return [each["name"] for each in page.soup.select("form.filters select")]

    app = f"{server.dashboard_url}/apps/split"
    assert filters_of(look(app)) == ["segment.os", "segment.shell", "devices"]
    page = look(f"{app}/metrics/crashed")
    assert filters_of(page) == ["segment.os"]
    assert [each["data-split"] for each in page.soup.select("[data-split]")] == ["segment.os"]
    assert look(f"{app}/metrics/crashed/compare").texts(".actions .tag") == [
        "os: linux against macos"
    ]
    overview = look(f"{app}?segment.shell=zsh")
    assert overview.text("[data-metric=crashed] .waiting") == "crashed is not split by shell."
    assert overview.text("#people .big") == "120"
    refused = overview.follow("[data-metric=crashed] h3 a")
    assert "split_by" in refused.text("#problem")
    assert refused.follow("#problem a").url == page.url
    assert look(f"{app}/changes?devices=returning").texts(".changes") == []
