"""How fast one collector stores distinct uploads, beside a handler that does nothing.

wrk drives both over loopback, in turns. After each turn the store must hold what was acknowledged.
"""

import argparse
import contextlib
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

import hubbub
from benchmarks.table import Table, at_least
from tests.support.plans import plan_of
from tests.support.programs import require
from tests.support.redis_servers import DURABLE, RedisServer
from tests.support.servers import Server

# The shape of the msweb plan.
ITEMS = [f"area{number}" for number in range(294)]
SCHEMA = f'app = "web"\nepsilon = 4\n[metrics.area]\ntype = "set"\nmax_items = 12\nitems = {ITEMS}'
SCRIPT = Path(__file__).with_suffix(".lua")
ID_OFFSET = 22  # an array header, the version, the digest with its header, the id's header
# Uploads in a request, connections, and the goal on Redis as a multiple of the baseline.
LOADS = ((1, 128, 0.75), (500, 16, 10))
# For each of those loads, the floors as multiples of the baseline.
REDIS_FLOORS, SQLITE_FLOORS = (0.6, 9), (0.35, 2)
STORES = {
    "Redis, appendfsync everysec": ("--appendonly", "yes"),
    "Redis, appendfsync always": DURABLE,
    "SQLite": None,
}


class Run(NamedTuple):
    uploads: int
    rate: float
    slowest_percent_ms: float


def drive(url, samples, per_body, connections, seconds):
    arguments = [samples, per_body, ID_OFFSET, random.getrandbits(48)]
    command = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "20s", "-s", SCRIPT, url]
    output = subprocess.check_output([require("wrk"), *map(str, [*command, "--", *arguments])])
    requests, microseconds, errors, tail = map(int, output.split(b"RESULT")[1].split())
    if errors:
        sys.exit(f"{errors} requests failed:\n{output.decode()}")
    return Run(requests * per_body, requests * per_body / microseconds * 1e6, tail / 1000)


def settled_metrics(collector):
    """Once the requests that wrk left unanswered at its end are stored too."""
    last = None
    while True:
        with urllib.request.urlopen(collector.metrics_url) as response:
            found = re.findall(r"^hubbub_(\w*uploads\w*) (\S+)$", response.read().decode(), re.M)
        if found == last:
            return {name: float(value) for name, value in found}
        last = found
        time.sleep(0.2)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def idle_server():
    command = [sys.executable, "-m", "benchmarks.idle_server"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@contextlib.contextmanager
def collector_on(config, lock):
    """A collector on a new store, and the processes that do its work."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = config and stack.enter_context(RedisServer(folder, *config))
        store = redis.url if redis else folder / "hubbub.db"
        with contextlib.closing(Server("publish", lock, "--store", store)) as publish:
            assert publish.process.wait() == 0, publish.output()
        collector = stack.enter_context(Server("collector", "--store", store, "--metrics-port", 0))
        yield collector, [collector.process, *([redis.process] if redis else [])]


def measure(collector, processes, baseline_url, samples, load, options):
    """The table's figures, with the ratio first. Each is a median over the rounds."""
    per_body, connections, _ = load
    rounds = []
    for _ in range(options.rounds):
        baseline = drive(baseline_url, samples, 1, LOADS[0][1], options.seconds)
        before, cpu_before = settled_metrics(collector), [*map(cpu_seconds, processes)]
        run = drive(collector.collector_url, samples, per_body, connections, options.seconds)
        after = settled_metrics(collector)
        stored = after["backlog_uploads"] - before["backlog_uploads"]
        assert after["backlog_uploads"] == after["uploads_accepted_total"], after
        assert after["uploads_duplicate_total"] == 0, after
        assert run.uploads <= stored <= run.uploads + connections * per_body, (run, stored)
        cpu = [
            (cpu_seconds(process) - earlier) / stored * 1e6
            for process, earlier in zip(processes, cpu_before, strict=True)
        ]
        rounds.append((run.rate / baseline.rate, run.rate, baseline.rate, run[2], *cpu))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--stores", type=int, default=len(STORES), help="only the first so many")
    options = parser.parse_args()
    plan = plan_of(SCHEMA)
    columns = ["Store", "Uploads in a request", "Uploads a second", "Baseline", "Ratio"]
    table = Table("Intake", [*columns, "p99, ms", "CPU per upload, µs: collector + Redis"])
    with tempfile.TemporaryDirectory() as folder, idle_server() as baseline_url:
        lock, samples = Path(folder, "hubbub.lock"), Path(folder, "samples")
        lock.write_bytes(bytes(plan))
        sealed = [hubbub.seal(plan, {"area": set(random.sample(ITEMS, 3))}) for _ in range(2000)]
        samples.write_bytes(b"".join(bytes([len(upload)]) + upload for upload in sealed))
        for name, config in list(STORES.items())[: options.stores]:
            for load, floor in zip(LOADS, REDIS_FLOORS if config else SQLITE_FLOORS, strict=True):
                with collector_on(config, lock) as running:
                    ratio, rate, baseline, tail, *cpu = measure(
                        *running, baseline_url, samples, load, options
                    )
                verdict = at_least(ratio, floor=floor, goal=load[2] if config else floor)
                figures = [f"{rate:,.0f}", f"{baseline:,.0f}", f"{ratio:.2f}"]
                cost = " + ".join(f"{each:.1f}" for each in cpu)
                table.row(name, load[0], *figures, f"{tail:.0f}", cost, verdicts=[verdict])
    sys.exit(not table.met)


if __name__ == "__main__":
    main()
