"""What the dashboard's pages cost as an app grows: in releases, in apps, and in uploads of text.

python -m benchmarks.pages [releases] [apps] [text] [export]

Times are the CPU time of this process, which holds the dashboard and a SQLite store.
"""

import asyncio
import contextlib
import random
import statistics
import sys
import tempfile
import time
import tracemalloc

from aiohttp.test_utils import TestClient, TestServer

from benchmarks.table import Table, at_least, at_most
from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_dashboards.app import make_dashboard
from hubbub_store import opened
from tests.support.filling import fill
from tests.support.plans import NOTES, plan_of

TODAY = period_start("day", time.time())
UPLOADS, DAYS, LOADS = 30_000, 60, 5
# By the days that a release is in use: the floor of each page's time at 500 releases, over 50.
SLOWDOWN_FLOORS = {7: (4, 3, 4.2), DAYS: (6, 4.3, 5)}
SCHEMA = NOTES + '[metrics.synced]\ntype = "flag"\n[metrics.printed]\ntype = "flag"'
PAGES = {
    "The overview": ["/apps/notes"],
    "The overview, with what changed": ["/apps/notes", "/apps/notes/changes"],
    "A metric's page": ["/apps/notes/metrics/features"],
}


@contextlib.asynccontextmanager
async def dashboard(visits):
    with tempfile.TemporaryDirectory() as folder:
        async with opened(f"{folder}/hubbub.db") as store:
            await fill(store, visits)
            async with TestClient(TestServer(make_dashboard(store, host="127.0.0.1"))) as client:
                await client.get("/health")  # reads the templates and the assets
                yield store, client


async def seconds(client, paths):
    start = time.process_time()
    for path in paths:
        async with client.get(path) as reply:
            assert reply.status == 200, await reply.text()
            await reply.read()
    return time.process_time() - start


async def while_more_arrive(store, client, paths, more):
    """The median of some loads. Uploads are tallied before each, so no answer can be repeated."""
    times = []
    for load in range(LOADS):
        await fill(store, more(), seed=100 + load)
        times.append(await seconds(client, paths))
    return statistics.median(times)


def notes_visits(plans, count, days, source, lifetime):
    """The releases come out evenly over the days, and each is in use for `lifetime` of them."""
    for _ in range(count):
        day = source.choice(days)
        came_out = (day - source.random() * lifetime) % DAYS
        plan = plans[int(came_out / DAYS * len(plans))]
        values = {"features": ["sync"] * (source.random() < 0.4), "startup_ms": 300}
        segments = {"os": source.choice(["linux", "macos", "windows"])}
        yield plan, values, segments, TODAY - (DAYS - day) * DAY


async def page_times(releases, lifetime):
    lock, source = bytes(plan_of(SCHEMA, "LABEL")), random.Random(1)
    plans = [Plan(lock.replace(b"LABEL", b"1.%d" % at)) for at in range(releases)]
    async with dashboard(notes_visits(plans, UPLOADS, range(DAYS), source, lifetime)) as serving:

        def more():
            return notes_visits(plans, 20, [DAYS - 1], source, lifetime)

        return [await while_more_arrive(*serving, paths, more) for paths in PAGES.values()]


async def releases():
    table = Table(
        f"{UPLOADS:,} uploads of 7 metrics over {DAYS} days",
        ["Page", "A release is in use for", "50 releases", "500 releases", "Ratio"],
    )
    for lifetime, floors in SLOWDOWN_FLOORS.items():
        times = [await page_times(count, lifetime) for count in (50, 500)]
        for title, floor, few, many in zip(PAGES, floors, *times, strict=True):
            cells = f"{few:.2f} s", f"{many:.2f} s", f"{many / few:.1f}"
            table.row(
                title,
                f"{lifetime} days",
                *cells,
                verdicts=[at_most(many / few, floor=floor, goal=3)],
            )
    return table.met


async def first_scrape_time(app_count):
    """Return the seconds of the first `/metrics` on a store that has so many apps."""
    lock = bytes(plan_of(SCHEMA))
    plans = [Plan(lock.replace(b'"notes"', b'"app%d"' % at)) for at in range(app_count)]
    visits = (
        (plan, {"startup_ms": 300}, {"os": "linux"}, TODAY - DAY)
        for plan in plans
        for _ in range(20)
    )
    async with dashboard(visits) as (_, client):
        return await seconds(client, ["/metrics"])


async def apps():
    await first_scrape_time(1)  # loads the modules, which would count against the first figure
    few, many = [await first_scrape_time(count) for count in (30, 300)]
    table = Table("A first `/metrics`, with 7 metrics in each app", ["30 apps", "300", "Ratio"])
    verdict = at_most(many / few, floor=15, goal=10)
    table.row(f"{few:.2f} s", f"{many:.2f} s", f"{many / few:.1f}", verdicts=[verdict])
    return table.met


async def text():
    plan = plan_of('app = "notes"\nepsilon = 6\n[metrics.wish]\ntype = "text"')
    source = random.Random(2)
    wishes = ["publish", "todo", "encrypt", "undo all", "export to pdf", "vim keys", None]

    def visits(count, days):
        for wish in source.choices(wishes, [12, 9, 7, 5, 4, 3, 60], k=count):
            yield plan, {"wish": wish}, {}, TODAY - source.randint(1, days) * DAY

    paths = ["/apps/notes/metrics/wish"]
    async with dashboard(visits(100_000, 30)) as (store, client):
        first = await seconds(client, paths)
        later = await while_more_arrive(store, client, paths, lambda: visits(200, 1))
    table = Table(
        "A text metric's page at 100,000 uploads, with 200 more before each later load",
        ["First load", "Later loads", "Ratio"],
    )
    verdict = at_least(first / later, floor=4, goal=5)
    table.row(f"{first:.2f} s", f"{later:.2f} s", f"{first / later:.1f}", verdicts=[verdict])
    return table.met


async def export():
    items = [f"item {at}" for at in range(1000)]
    plan = plan_of(f'app = "a"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = {items}')
    days = range(1, 101)
    visits = ((plan, {"pick": it}, {}, TODAY - day * DAY) for day in days for it in items[:100])
    table = Table(
        "Exporting 1,000 items by 100 days, with the most memory that Python held",
        ["Format", "Reply", "Largest piece read", "Memory"],
    )
    async with dashboard(visits) as (_, client):
        for form in ("json", "csv"):
            tracemalloc.start()
            async with client.get(f"/v1/apps/a/metrics/pick?by=period&format={form}") as reply:
                pieces = [len(piece) async for piece in reply.content.iter_any()]
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            sizes = (f"{size / 1e6:.1f} MB" for size in (sum(pieces), max(pieces), peak))
            table.row(form, *sizes, met=reply.headers.get("Transfer-Encoding") == "chunked")
    return table.met


if __name__ == "__main__":
    parts = {part.__name__: part for part in (releases, apps, text, export)}
    met = [asyncio.run(parts[name]()) for name in sys.argv[1:] or parts]
    sys.exit(not all(met))
