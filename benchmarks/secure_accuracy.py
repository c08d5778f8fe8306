"""Secure mode on msweb, through `seal`, HTTP and both servers: its error, and what liars can do.

Name some of `all`, `10000`, `split` and `liars` to run only those.
"""

import random
import re
import statistics
import sys
from collections import Counter
from unittest import mock

from benchmarks.secure_servers import both_servers, msweb_devices, msweb_schema, new_partner
from benchmarks.stores import new_store
from benchmarks.table import Table
from hubbub import seal

SYSTEMS = {"windows": 0.7, "macos": 0.25, "linux": 0.05}
RELEASES = {"3.0": 0.1, "3.1": 0.3, "3.2": 0.6}
# The row's name, its devices, whether they are split, its store and its target in points.
CASES = {
    "all": ("All 32,711 devices", None, False, "SQLite", 0.10),
    "10000": ("10,000 devices", 10_000, False, "Redis", 0.30),
    "split": ("10,000, over 3 releases and 3 uneven segments", 10_000, True, "SQLite", 1.0),
}
HONEST, LIARS = 4950, 50


def errors(answer, devices):
    """In points, by area. The truth is not cut to the cap, so what the cap loses counts."""
    visitors = Counter(area for areas in devices for area in areas)
    return {
        item["name"]: 100 * (item["share"] - visitors[item["name"]] / len(devices))
        for item in answer["items"]
    }


def draw(shares, source):
    return source.choices(list(shares), list(shares.values()))[0]


def accuracy(table, everyone, name, count, is_split, kind, target):
    source = random.Random(1)
    devices = source.sample(everyone, count or len(everyone))
    segments = f"[segments]\nos = {list(SYSTEMS)}" if is_split else ""
    releases = RELEASES if is_split else {"3.0": 1}
    with new_partner() as partner, new_store(kind) as (url, _):
        plans = {label: partner.plan(msweb_schema(tables=segments), label) for label in releases}
        with both_servers(partner, plans.values(), url) as servers:
            servers.send(
                seal(
                    plans[draw(releases, source)],
                    {"area": areas},
                    {"os": draw(SYSTEMS, source)} if is_split else {},
                )
                for areas in devices
            )
            batches = re.search(r"in (\d+) batch", servers.reveal())[1]
            answer = servers.answer()
    assert (answer["uploads"], answer["pending"], answer["trust"]) == (len(devices), 0, "secure")
    rmse = statistics.fmean(error**2 for error in errors(answer, devices).values()) ** 0.5
    table.row(name, kind, batches, f"{rmse:.3f}", f"{target:.2f}", met=rmse <= target)


def liars(everyone):
    """At epsilon 20, as the liars' reach does not depend on it, and the noise would hide it."""
    honest = random.Random(2).sample(everyone, HONEST)
    table = Table(
        "Points that 1% of liars add to areas that nobody visits. Target: at most 1, within noise",
        ["Each liar claims", "Counted", "Dropped", "Points", "Noise (one standard error)"],
    )
    for claim in (1, 1000):
        with new_partner() as partner:
            plan = partner.plan(msweb_schema(epsilon=20.0))
            items, circuit = list(plan.metrics["area"].items), plan.shared[0].circuit
            pushed = sorted(set(items).difference(*honest))[:12]

            def inflated(bits, encode=circuit.encode, claim=claim):
                return [claim * bit for bit in encode(bits)]

            with mock.patch.object(circuit, "encode", inflated):
                lies = [seal(plan, {"area": pushed}) for _ in range(LIARS)]
            with both_servers(partner, [plan]) as servers:
                servers.send([*lies, *(seal(plan, {"area": areas}) for areas in honest)])
                servers.reveal()
                answer = servers.answer()
        moved = statistics.fmean(map(errors(answer, honest).get, pushed))
        noise = 100 * plan.shared[0].sigma * (2 / len(pushed)) ** 0.5 / answer["uploads"]
        counted = answer["uploads"] - HONEST
        cells = counted, LIARS - counted, f"{moved:.2f}", f"{noise:.2f}"
        table.row(f"{claim:,} of each of 12 areas", *cells, met=moved <= 1 + 3 * noise)
    return table.met


def main(chosen):
    everyone, met = msweb_devices(), True
    if cases := [CASES[name] for name in chosen if name != "liars"]:
        table = Table(
            "msweb at epsilon 1 and a cap of 12, in one run",
            ["Devices", "Store", "Batches", "RMSE, points", "Target"],
        )
        for case in cases:
            accuracy(table, everyone, *case)
        met = table.met
    return (liars(everyone) if "liars" in chosen else True) and met


if __name__ == "__main__":
    raise SystemExit(not main(sys.argv[1:] or [*CASES, "liars"]))
