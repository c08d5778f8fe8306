"""What readers cost the intake of `hubbub serve`, beside what a busy loop on another core costs it.

The store has a year of hourly periods with 300 items, and 50 days of 10,000 items. Readers ask for
the largest exports, and hang up on each after two seconds. Uploads come at a steady rate, and each
is timed from when it was due.
"""

import argparse
import asyncio
import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks.table import Table
from hubbub.core.periods import DAY, HOUR, period_start
from hubbub_aggregator import tally_pending
from hubbub_store import opened
from tests.support import intake, stores
from tests.support.plans import plan_of
from tests.support.servers import serving

READERS = 6
PATIENCE = 2.0
UPLOADS_A_SECOND = 200
TARGET = 3
STOP_SECONDS = 30
EXPORTS = (
    "hourly/metrics/pick?by=period&format=csv&" + "&".join(f"item=i{at}" for at in range(50)),
    "wide/metrics/pick?by=period&format=csv",
)


def plan_with(app, period, items):
    names = [f"i{at}" for at in range(items)]
    head = f'app = "{app}"\nepsilon = 8\nperiod = "{period}"\n'
    return plan_of(f'{head}[metrics.pick]\ntype = "choice"\nitems = {names}')


async def fill(path):
    today = period_start("day", time.time())
    async with opened(path) as store:
        for plan, starts in (
            (plan_with("hourly", "hour", 300), range(today - 365 * DAY, today, HOUR)),
            (plan_with("wide", "day", 10_000), range(today - 50 * DAY, today, DAY)),
        ):
            await stores.fill(store, stores.uploads(40 * len(starts), plan, starts, seed=1))
        await tally_pending(store)


async def slowest_percent(session, url, seconds):
    async def send(body, due):
        async with session.post(f"{url}/v1/reports", data=body) as response:
            assert (await response.json())["accepted"] == 1
        return time.monotonic() - due

    bodies = intake.uploads(UPLOADS_A_SECOND * seconds, at=time.time())
    start, sending = time.monotonic(), []
    for at, body in enumerate(bodies):
        due = start + at / UPLOADS_A_SECOND
        await asyncio.sleep(due - time.monotonic())
        sending.append(asyncio.create_task(send(body, due)))
    return statistics.quantiles(await asyncio.gather(*sending), n=100)[-1] * 1000


async def read(session, url, first):
    for export in itertools.islice(itertools.cycle(EXPORTS), first, None):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE), session.get(f"{url}/v1/apps/{export}") as reply:
                assert reply.status == 200, await reply.text()
                async for _ in reply.content.iter_any():
                    pass


@contextlib.asynccontextmanager
async def readers(url):
    async with aiohttp.ClientSession(auto_decompress=False) as session:
        tasks = [asyncio.create_task(read(session, url, at)) for at in range(READERS)]
        yield
        for task in tasks:
            if not task.cancel():
                task.result()


@contextlib.contextmanager
def busy_loop():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


async def cpu_until_idle(processes):
    """The CPU seconds that they use before they fall quiet."""

    def used():
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    first = last = used()
    while True:
        await asyncio.sleep(0.5)
        if (now := used()) - last < 0.06:
            return last - first
        last = now


async def measure(server, options):
    processes = psutil.Process(server.process.pid).children()
    rounds = []
    async with aiohttp.ClientSession() as session:
        for _ in range(options.rounds):
            with busy_loop():
                usual = await slowest_percent(session, server.collector_url, options.seconds)
            async with readers(server.dashboard_url):
                loaded = await slowest_percent(session, server.collector_url, options.seconds)
                memory = max(each.memory_info().rss for each in processes) / 1e6
            rounds.append((usual, loaded, loaded / usual, await cpu_until_idle(processes), memory))
    async with readers(server.dashboard_url):
        await asyncio.sleep(PATIENCE / 2)
        server.process.terminate()
        began = time.monotonic()
    assert await asyncio.to_thread(server.process.wait) == 0, server.output()
    return *map(statistics.median, zip(*rounds, strict=True)), time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill(path := str(Path(folder, "hubbub.db"))))
        with serving(intake.PLAN, store=path) as server:
            usual, loaded, ratio, wasted, memory, stop = asyncio.run(measure(server, options))
    table = Table("Readers and the intake", ["Figure", "Measured", "Target"])
    table.row("Slowest 1% of uploads beside a busy loop, ms", f"{usual:.1f}", "")
    table.row(f"The same beside {READERS} readers, ms", f"{loaded:.1f}", "")
    table.row("Ratio", f"{ratio:.2f}", f"at most {TARGET}", met=ratio <= TARGET)
    table.row("CPU seconds spent after the readers have gone", f"{wasted:.1f}", "")
    table.row("The dashboard's memory, MB", f"{memory:.0f}", "")
    table.row("Seconds from SIGTERM to exit", f"{stop:.1f}", STOP_SECONDS, met=stop <= STOP_SECONDS)
    sys.exit(not table.met)


if __name__ == "__main__":
    main()
