"""`replay` and `simulate` on a large file: peak memory and CPU time, beside the first release.

python -m benchmarks.events [--rows 3000000] [--devices 100000] [--no-baseline]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.first_release import first_release_command
from benchmarks.table import Table
from tests.support.plans import NOTES, NOTES_FORMAT_1
from tests.support.servers import HUBBUB, serving

MEGABYTES = 400
DAYS = 20


def write_events(path, rows, devices):
    """In the order of time, as a log is, so that no device's rows are together."""
    source, first = random.Random(1), int(time.time()) - DAYS * 86_400
    with open(path, "w") as file:
        file.write("device,time,os,features,startup_ms\n")
        for at in range(rows):
            device = source.randrange(devices)
            moment = first + at * DAYS * 86_400 // rows
            system = ("linux", "macos")[device % 2]
            feature = source.choice(("export", "search", "sync"))
            file.write(f"d{device},{moment},{system},{feature},{source.randrange(2000)}\n")


def measured(command, folder):
    """Peak megabytes and CPU seconds."""
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(errors.decode())
    return usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--devices", type=int, default=100_000)
    parser.add_argument("--no-baseline", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_events(folder / "events.csv", options.rows, options.devices)
        (folder / "hubbub.toml").write_text(NOTES)
        (folder / "hubbub.lock").write_bytes(bytes(NOTES_FORMAT_1))
        programs = {"now": HUBBUB}
        if not options.no_baseline:
            programs["first release"] = first_release_command(folder / "first")
        size = (folder / "events.csv").stat().st_size / 1e6
        table = Table(
            f"{options.rows:,} rows of {options.devices:,} devices, {size:.0f} MB",
            ["Command", "Version", "Peak memory", "CPU time"],
        )
        with serving(str(folder / "hubbub.lock")) as server:
            for arguments in (
                ["replay", "hubbub.lock", "events.csv", "--url", server.collector_url],
                ["simulate", "hubbub.toml", "events.csv", "--runs", "1"],
            ):
                for version, program in programs.items():
                    peak, seconds = measured([*program, *arguments], folder)
                    met = version != "now" or peak <= MEGABYTES
                    table.row(arguments[0], version, f"{peak:,.0f} MB", f"{seconds:.0f} s", met=met)
    sys.exit(not table.met)


if __name__ == "__main__":
    main()
