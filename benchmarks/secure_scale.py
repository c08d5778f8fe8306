"""Both servers under one large batch: their memory, CPU and disk, and intake meanwhile.

The arguments are the batches' sizes, in times msweb: by default 1 and 10.
"""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict

import msgpack
import psutil

from benchmarks.secure_servers import both_servers, msweb_devices, msweb_schema, new_partner
from benchmarks.table import Table
from hubbub import seal
from hubbub.core.periods import HOUR
from hubbub.core.secure.binding import Header, binding
from hubbub.core.secure.envelope import close_envelope, open_envelope
from tests.support.plans import plan_of

SCHEMA = {"top": 'period = "hour"\nsend = "early"', "metric": 'period = "month"'}
MOST_GROWTH, MOST_SLOWDOWN, LEAST_BUSY = 1.25, 5, 0.75


def in_earlier_hours(uploads, plan, partner):
    """The uploads, and then the same shares in one earlier hour after another. The metric is
    monthly, so they make one batch. Only the envelope is made anew, as sealing would take longer
    than all that is measured.
    """
    key = bytes.fromhex(json.loads((partner.folder / "partner.key").read_text())["private_key"])
    yield from uploads
    for hours, upload in itertools.product(range(1, 1000), uploads):
        *head, upload_id, start, segments, reports, marks, envelope = msgpack.unpackb(
            upload, strict_map_key=False
        )
        public, earlier = [reports[0][: plan.shared[0].public_length]], start - hours * HOUR
        old, new = (
            binding(plan, Header(upload_id, at, segments, marks), public) for at in (start, earlier)
        )
        envelope = close_envelope(
            open_envelope(envelope, key, old), partner.pairing.public_key, new
        )
        yield msgpack.packb([*head, upload_id, earlier, segments, reports, marks, envelope])


class Watch(threading.Thread):
    """The peak memory and the CPU time of a server's processes, in all."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._root, self._cpu, self.peak = psutil.Process(pid), defaultdict(float), 0
        self._sample()
        self._cpu_before = sum(self._cpu.values())
        self.start()

    def run(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            while True:
                self._sample()
                time.sleep(0.25)

    def _sample(self):
        memory = 0
        for process in (self._root, *self._root.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                memory += process.memory_info().rss
                self._cpu[process.pid] = sum(process.cpu_times()[:2])
        self.peak = max(self.peak, memory)

    @property
    def cpu(self):
        return sum(list(self._cpu.values())) - self._cpu_before


def intake_milliseconds(servers, plan):
    """The median and the worst wait for a single upload of another app."""
    waits = []
    for _ in range(100):
        upload, began = seal(plan, {}), time.perf_counter()
        servers.send([upload])
        waits.append(1e3 * (time.perf_counter() - began))
        time.sleep(0.01)
    return statistics.median(waits), max(waits)


def measure(partner, plan, uploads, count):
    local = plan_of()
    with both_servers(partner, [plan, local]) as servers:
        idle, _ = intake_milliseconds(servers, local)
        watches = [Watch(each.process.pid) for each in (servers.maker, servers.partner)]
        servers.send(itertools.islice(in_earlier_hours(uploads, plan, partner), count))
        busy, worst = intake_milliseconds(servers, local)
        began, cpu = time.monotonic(), sum(watch.cpu for watch in watches)
        servers.wait_until_verified()
        cores = (sum(watch.cpu for watch in watches) - cpu) / (time.monotonic() - began)
        waiting = (partner.folder / "partner.db").stat().st_size
        line = servers.line("reveal", "msweb", *servers.paired)
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as revealing:
            revealer = Watch(revealing.pid)
        assert servers.answer()["uploads"] == count
        return {
            "memory": [watch.peak / 1e6 for watch in (*watches, revealer)],
            "cpu": [1e3 * watch.cpu / count for watch in watches],
            "disk": waiting / count,
            "intake": (idle, busy, worst),
            "cores": cores,
        }


def main(sizes):
    devices, found = msweb_devices(), {}
    counts = [round(size * len(devices)) for size in sizes]
    with new_partner() as partner:
        plan = partner.plan(msweb_schema(**SCHEMA))
        uploads = [seal(plan, {"area": areas}) for areas in devices[: counts[0]]]
        blank = {path: path.read_bytes() for path in partner.folder.iterdir()}
        for count in counts:
            found[count] = measure(partner, plan, uploads, count)
            for path, contents in blank.items():
                path.write_bytes(contents)
    memory = Table(
        f"Peak memory in MB, of all of a server's processes. Target: at most {MOST_GROWTH} times",
        ["Uploads in the batch", "hubbub serve", "hubbub partner serve", "hubbub reveal"],
    )
    for count, each in found.items():
        pairs = zip(each["memory"], found[counts[0]]["memory"], strict=True)
        met = all(peak <= MOST_GROWTH * first for peak, first in pairs)
        memory.row(f"{count:,}", *(f"{peak:.0f}" for peak in each["memory"]), met=met)
    last, cores = found[counts[-1]], os.cpu_count()
    (idle, busy, worst), costs = last["intake"], Table("In the largest", ["Measure", "Value"])
    costs.row("An upload", f"{len(uploads[0]):,} bytes")
    costs.row("CPU for each, on the maker's server", f"{last['cpu'][0]:.2f} ms")
    costs.row("CPU for each, on the partner", f"{last['cpu'][1]:.2f} ms")
    costs.row("The partner's disk for each, until it is revealed", f"{last['disk']:.0f} bytes")
    costs.row(
        "Cores that verification keeps busy",
        f"{last['cores']:.2f} of {cores}",
        met=last["cores"] >= LEAST_BUSY * cores,
    )
    costs.row(
        "Another app's upload: median when idle; median and worst meanwhile",
        f"{idle:.1f}; {busy:.1f} and {worst:.0f} ms",
        met=busy <= MOST_SLOWDOWN * idle,
    )
    return memory.met and costs.met


if __name__ == "__main__":
    raise SystemExit(not main(sorted(map(float, sys.argv[1:])) or [1, 10]))
