"""Runs that end at once, 300 ms from a collector behind TLS: what arrives, and how long exit takes.

Each run is a new device's first. The baseline is the same run with a plan that sends after its
period, so that it has nothing to send.
"""

import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trustme

from benchmarks.sdk import ENVIRONMENT, compile_sdk
from benchmarks.table import Table, at_most
from tests.support.collectors import FakeCollector
from tests.support.distance import far_away
from tests.support.plans import NOTES, SECURE, plan_of

RUNS = 14
ROUND_TRIP = 0.3
# The exit runs from the app's last statement to its process's end, as the parent's clock has it.
RUN = """import hubbub, time
telemetry = hubbub.Client({lock!r}, {url!r}, consent="opt-out", state_dir={state!r},
                          detach={detach})
telemetry.record("features", "export")
print(time.monotonic())
"""
EARLY = 'send = "early"\n' + NOTES
CASES = {
    "nothing to send": (NOTES, False),
    "early, by default": (EARLY, None),
    "early, `detach=False`": (EARLY, False),
    "early, `detach=True`": (EARLY, True),
    "early, `detach=True`, secure": (EARLY + SECURE, True),
}


def instant_run(folder, collector, url, name, detach):
    """The milliseconds of its exit, and whether its upload arrived."""
    before = len(collector.requests)
    lock, state = str(folder / name), tempfile.mkdtemp(dir=folder)
    code = RUN.format(lock=lock, url=url, state=state, detach=detach)
    environment = {**ENVIRONMENT, "SSL_CERT_FILE": str(folder / "ca.pem")}
    ended = float(subprocess.check_output([sys.executable, "-c", code], env=environment))
    took = 1000 * (time.monotonic() - ended)
    may_detach = detach is not False
    deadline = time.monotonic() + (10 if may_detach else 4 * ROUND_TRIP)
    while len(collector.requests) == before and time.monotonic() < deadline:
        time.sleep(0.02)
    time.sleep(may_detach * 2 * ROUND_TRIP)  # until the sender has ended
    return took, len(collector.requests) - before


def main():
    compile_sdk()
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with (
        tempfile.TemporaryDirectory() as path,
        FakeCollector(tls) as collector,
        far_away(collector.server_port, ROUND_TRIP) as port,
    ):
        folder, runs = Path(path), {name: [] for name in CASES}
        authority.cert_pem.write_to_path(folder / "ca.pem")
        for name, (schema, _) in CASES.items():
            (folder / name).write_bytes(bytes(plan_of(schema)))
        for _ in range(RUNS):
            for name, (_, detach) in CASES.items():
                url = f"https://127.0.0.1:{port}"
                runs[name].append(instant_run(folder, collector, url, name, detach))
    table = Table(
        "Instant runs. All must arrive unless `detach=False`",
        ["Plan and client", "Arrived", "Median exit, ms", "Added"],
    )
    exits = {name: statistics.median(took for took, _ in runs[name]) for name in CASES}
    for name, (_, detach) in CASES.items():
        arrived, added = sum(sent for _, sent in runs[name]), exits[name] - exits["nothing to send"]
        cells = name, f"{arrived} of {RUNS}", f"{exits[name]:.1f}", f"{added:.1f}"
        verdicts = [at_most(added, floor=35, goal=10, unit=" ms added")] if detach else []
        table.row(*cells, met=detach is False or arrived == RUNS, verdicts=verdicts)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
