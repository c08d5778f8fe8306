"""What the SDK costs its host app, beside other telemetry SDKs in the same run."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import prometheus_client

import hubbub
from benchmarks.data import REAL_DATA
from benchmarks.peers import run_peer
from benchmarks.table import Table, at_most
from hubbub.core.periods import DAY
from tests.support.collectors import FakeCollector
from tests.support.plans import NOTES, plan_of

RUNS = 41
OTHERS = ("posthog", "sentry_sdk", "prometheus_client")
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("CI", "DO_NOT_TRACK")}
# Exit handlers run last to first, so this one's clock stops after the client has closed.
TIMED = """import atexit, time
start = time.perf_counter()
atexit.register(lambda: print(time.perf_counter() - start))
"""
RUN = """import hubbub
telemetry = hubbub.Client({lock!r}, {url!r}, consent="opt-out", state_dir={state!r},
                          clock=lambda: {now})
telemetry.record("features", "export")
"""
RECORDS = {
    "set": ("features", "export"),
    "choice": ("theme", "dark"),
    "flag": ("crashed", True),
    "number": ("notes_written", 3),
    "histogram": ("startup_ms", 412.5),
    "text": ("wish", "publish"),
}


def milliseconds(code):
    """In a new interpreter, from its first statement to its last exit handler."""
    output = subprocess.check_output([sys.executable, "-c", TIMED + code], env=ENVIRONMENT)
    return 1000 * float(output)


def start_up(short_run):
    programs = {f"import {name}": f"import {name}" for name in ("urllib.request", *OTHERS)}
    programs |= {"import hubbub": "import hubbub", "a whole short run": short_run}
    rounds = [[milliseconds(code) for code in programs.values()] for _ in range(RUNS)]
    took = dict(zip(programs, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    urllib, fastest = took["import urllib.request"], min(took[f"import {n}"] for n in OTHERS)
    run = took["a whole short run"]
    verdicts = {
        "import hubbub": [at_most(took["import hubbub"] / urllib, floor=0.25, goal=0.25)],
        "a whole short run": [
            at_most(run / urllib, floor=0.7, goal=0.7, unit=" of urllib"),
            at_most(run / fastest, floor=0.4, goal=0.33, unit=" of the fastest"),
        ],
    }
    table = Table(
        "Start-up",
        ["Program", "ms", "Of `urllib.request`", "Of the fastest other SDK"],
    )
    for name, ms in took.items():
        ratios = f"{ms / urllib:.2f}", f"{ms / fastest:.2f}"
        table.row(name, f"{ms:.1f}", *ratios, verdicts=verdicts.get(name, ()))
    return table.met


def nanoseconds(call, calls=200_000):
    return min(timeit.repeat(call, number=calls, repeat=7)) / calls * 1e9


def recording(lock, state):
    counter = prometheus_client.Counter("used", "", ["feature"], registry=None)
    baseline = nanoseconds(lambda: counter.labels("export").inc())
    table = Table("One record", ["Call", "ns", "Ratio"])
    table.row("prometheus-client, `labels(...).inc()`", f"{baseline:.0f}", "1.00")
    client = hubbub.Client(
        lock, "http://127.0.0.1", consent="opt-out", state_dir=state, count_ci=True
    )
    assert client.status().enabled
    for kind, (metric, value) in RECORDS.items():
        ours = nanoseconds(lambda metric=metric, value=value: client.record(metric, value))
        ratio = ours / baseline
        verdict = at_most(ratio, floor=1.6 if kind in ("number", "text") else 1.25, goal=1)
        table.row(f"`record`, {kind}", f"{ours:.0f}", f"{ratio:.2f}", verdicts=[verdict])
    peaks = []
    tracemalloc.start()
    for records in (300_000, 3_000_000):
        tracemalloc.reset_peak()
        for _ in range(records):
            client.record("notes_written", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    client.close()
    print(f"\nPeak memory over 300,000 and 3,000,000 records: {peaks[0]:,} and {peaks[1]:,} bytes.")
    return table.met and peaks[1] < 2 * peaks[0]


def stalled(run_at, collector):
    collector.reply = "stall"
    quiet = statistics.median(milliseconds(run_at(0)) for _ in range(11))
    first = milliseconds(run_at(DAY))
    later = statistics.median(milliseconds(run_at(DAY + 1)) for _ in range(11))
    table = Table("A stalled collector, with `exit_timeout` at 500 ms", ["Run", "ms", "Added"])
    table.row("nothing due", f"{quiet:.1f}", "")
    # The first run of a day also opens its period, which is no part of the wait.
    table.row(
        "an upload is due", f"{first:.1f}", f"{first - quiet:.1f}", met=first < 500 + 2 * quiet
    )
    table.row("the runs after it", f"{later:.1f}", f"{later - quiet:.1f}", met=later < 1.15 * quiet)
    return table.met and len(collector.requests) == 1


def sealing():
    plan = plan_of((REAL_DATA / "msweb.toml").read_text())
    values = {"area": set(plan.metrics["area"].items[:3])}
    ours = nanoseconds(lambda: hubbub.seal(plan, values), 20_000) / 1000
    theirs = run_peer("speed.py", {"what": "client", "items": 294, "epsilon": 4.0}) * 1e6
    table = Table("Sealing msweb's plan", ["`seal`", "multi-freq-ldpy", "Ratio"])
    verdict = at_most(ours / theirs, floor=3, goal=1)
    table.row(f"{ours:.1f} µs", f"{theirs:.1f} µs", f"{ours / theirs:.2f}", verdicts=[verdict])
    return table.met


def compile_sdk():
    compileall.compile_dir(Path(hubbub.__file__).parent, quiet=1)  # as pip does


def main():
    compile_sdk()
    with tempfile.TemporaryDirectory() as folder, FakeCollector() as collector:
        lock, now = Path(folder, "hubbub.lock"), time.time()
        lock.write_bytes(bytes(plan_of(NOTES + '[metrics.wish]\ntype = "text"')))

        def run_at(later):
            return RUN.format(lock=str(lock), url=collector.url, state=folder, now=now + later)

        met = [start_up(run_at(0)), recording(lock, Path(folder, "own"))]
        return all([*met, stalled(run_at, collector), sealing()])


if __name__ == "__main__":
    raise SystemExit(not main())
