"""The stores at scale: the speed of tallying and of queries, and memory as uploads grow."""

import asyncio
import contextlib
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgpack
import psutil

import hubbub
from benchmarks.data import REAL_DATA
from benchmarks.peers import run_peer
from benchmarks.population import items_line
from benchmarks.table import Table, at_least, at_most
from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import draw_reports
from hubbub_aggregator import publish, tally_pending
from hubbub_store import RowLayout
from hubbub_store._open import opened
from hubbub_store._protocol import NewUploads
from tests.support.plans import plan_of
from tests.support.redis_servers import RedisServer
from tests.support.servers import serving, wait_until

MILLION = 1_000_000
# The store, the uploads in a commit, and the floor and the goal as multiples of the fastest peer.
TALLYING = (("Redis", 500, 0.7, 2), ("Redis", 50, 0.35, 1), ("SQLite", 500, 0.4, 1))
TODAY = period_start("day", time.time())
MSWEB = plan_of((REAL_DATA / "msweb.toml").read_text())
YEARLY = plan_of(
    f'app = "year"\nepsilon = 4\n[segments]\nland = {[str(at) for at in range(19)]}\n'
    f'[metrics.area]\ntype = "set"\nmax_items = 8\n{items_line(300)}'
)
# Prints the peak in MB. Linux's `ru_maxrss` would include the memory of the parent process.
QUERY_ONE_ITEM = """
import asyncio, pathlib, sys, time
from hubbub_aggregator import answer
from hubbub_store import opened

async def main(url, item):
    async with opened(url) as store:
        found = await answer(store, "wide", "m", [("by", "period"), ("item", item)], time.time())
    assert [len(group.items) for group in found.groups] == [1] * 730
    status = pathlib.Path("/proc/self/status").read_text()
    print(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)

asyncio.run(main(*sys.argv[1:]))
"""


@contextlib.contextmanager
def new_store(kind):
    """Its URL, and its server if it has one."""
    with tempfile.TemporaryDirectory() as folder:
        if kind == "SQLite":
            yield str(Path(folder, "hubbub.db")), None
        else:
            with RedisServer(folder) as redis:
                yield redis.url, redis


async def fill(url, plan, periods, per_period, per_batch, distinct=20_000):
    layout, below = RowLayout(plan), random.Random(1).randrange
    rows = [
        layout.pack(random.choice(layout.combinations), draw_reports(plan, {}, below))
        for _ in range(distinct)
    ]
    async with opened(url) as store:
        await publish(store, plan)
        for period in periods:
            for _ in range(per_period // per_batch):
                ids = [os.urandom(16) for _ in range(per_batch)]
                batch = NewUploads(plan, period, ids, random.choices(rows, k=per_batch))
                await store.append([batch], 35 * DAY)


async def tally(url):
    """Uploads a second, by the clock."""
    async with opened(url) as store:
        await store.plans()
        start = time.perf_counter()
        return await tally_pending(store) / (time.perf_counter() - start)


def tallying():
    peers = run_peer("speed.py", {"what": "servers", "items": 294, "epsilon": 4.0})
    fastest = max(peers, key=peers.get)
    table = Table(
        f"Tallying a million stored uploads of msweb's plan. The fastest peer, {fastest}, does "
        f"{peers[fastest] / MILLION:.1f} million a second. An id may take 20 bytes in Redis",
        ["Store", "Uploads in a commit", "Million a second", "Times the peer", "Bytes an id"],
    )
    for kind, per_batch, floor, goal in TALLYING:
        with new_store(kind) as (url, redis):
            empty = redis.client.info()["used_memory"] if redis else 0
            asyncio.run(fill(url, MSWEB, [TODAY], MILLION, per_batch))
            rate = asyncio.run(tally(url))
            size = redis.client.info()["used_memory"] if redis else Path(url).stat().st_size
        per_id = (size - empty) / MILLION
        figures = f"{rate / MILLION:.1f}", f"{rate / peers[fastest]:.1f}", f"{per_id:.1f}"
        is_small = kind == "SQLite" or per_id <= 20
        verdict = at_least(rate / peers[fastest], floor=floor, goal=goal, unit=" times the peer")
        table.row(kind, per_batch, *figures, met=is_small, verdicts=[verdict])
    return table.met


def connect(url):
    return contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://")))


def ask(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body)
    reply = connection.getresponse()
    content = reply.read()
    assert reply.status in (200, 202), content
    return content


def milliseconds(url, path, times=200):
    with connect(url) as connection:
        took = []
        for _ in range(times):
            start = time.perf_counter()
            ask(connection, path)
            took.append(time.perf_counter() - start)
    return 1000 * statistics.median(took)


def growth():
    table = Table(
        "One `hubbub serve` on Redis, as a day's uploads grow. Target: both stay flat",
        ["Uploads", "Collector's memory, MB", "Query, ms", "Redis, bytes an upload"],
    )
    sealed = [hubbub.seal(MSWEB, {}) for _ in range(10_000)]
    around_ids = [each.split(msgpack.unpackb(each, strict_map_key=False)[2]) for each in sealed]
    path, sent, first = f"/v1/apps/{MSWEB.app}/metrics/area", 0, None
    with new_store("Redis") as (url, redis), serving(MSWEB, store=url) as server:
        for uploads in (MILLION, 10 * MILLION):
            with connect(server.collector_url) as connection:
                while sent < uploads:
                    body = b"".join([os.urandom(16).join(parts) for parts in around_ids])
                    sent += json.loads(ask(connection, "/v1/reports", body))["accepted"]
            with connect(server.dashboard_url) as reader:
                wait_until(lambda n=sent: json.loads(ask(reader, path))["uploads"] == n)
            took = milliseconds(server.dashboard_url, path)
            memory = psutil.Process(server.process.pid).memory_info().rss / MILLION
            first = first or (memory, took)
            stored = redis.client.info()["used_memory"] / sent
            flat = memory < 1.1 * first[0] and took < 1.25 * first[1]
            table.row(f"{sent:,}", f"{memory:.0f}", f"{took:.1f}", f"{stored:.1f}", met=flat)
    return table.met


def a_year():
    table = Table(
        "A year of days, 300 items, 20 segments. Target: the first under 50 health checks",
        ["Store", "Query", "ms", "Health checks"],
    )
    days = range(TODAY - 364 * DAY, TODAY + 1, DAY)
    for kind in ("Redis", "SQLite"):
        with new_store(kind) as (url, _):
            asyncio.run(fill(url, YEARLY, days, 4000, 4000))
            asyncio.run(tally(url))
            with serving(store=url) as server:
                health = milliseconds(server.dashboard_url, "/healthz", 2000)
                for query in ("", "?segment.land=3", "?by=segment.land", "?by=period"):
                    path = f"/v1/apps/year/metrics/area{query}"
                    took = milliseconds(server.dashboard_url, path, 5 if "by" in query else 200)
                    met = "by" in query or took < 50 * health
                    name = f"`{query}`" if query else "everything"
                    table.row(kind, name, f"{took:.1f}", f"{took / health:.0f}", met=met)
    return table.met


def one_item_by_period():
    table = Table(
        "`by=period&item=…` on 10,000 items and 730 days, in a process of its own",
        ["Type", "The process's peak memory, MB"],
    )
    days = range(TODAY - 729 * DAY, TODAY + 1, DAY)
    for kind, cap in (("set", "max_items = 8"), ("choice", "")):
        metric = f'[metrics.m]\ntype = "{kind}"\n{cap}\n{items_line(10_000)}'
        plan = plan_of(f'app = "wide"\nepsilon = 4\nmin_crowd = 10\n{metric}')
        with new_store("SQLite") as (url, _):
            asyncio.run(fill(url, plan, days, 120, 120, distinct=500))
            asyncio.run(tally(url))
            command = [sys.executable, "-c", QUERY_ONE_ITEM, url, plan.metrics["m"].items[7]]
            peak = float(subprocess.run(command, capture_output=True, check=True).stdout)
        table.row(kind, f"{peak:.0f}", verdicts=[at_most(peak, floor=180, goal=150, unit=" MB")])
    return table.met


def main():
    return all([tallying(), growth(), a_year(), one_item_by_period()])


if __name__ == "__main__":
    raise SystemExit(not main())
