"""What the SDK costs an app beside its first release, and in secure mode beside local mode."""

import compileall
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import hubbub
from benchmarks.first_release import first_release_python
from benchmarks.sdk import ENVIRONMENT, compile_sdk
from benchmarks.table import Table, at_most
from tests.support.collectors import FakeCollector
from tests.support.plans import NOTES, NOTES_FORMAT_1, SECURE, plan_of

ROUNDS = 61
GOAL = 1.05  # no slower: a ratio of medians can reach this when the two programs are the same
EARLY = 'send = "early"\n' + NOTES
# CPU time, of all threads. Exit handlers run last to first, so this one's follows the client's.
TIMED = """import atexit, sys, time
sys.path.insert(0, {sdk!r})
start = time.process_time()
atexit.register(lambda: print((time.process_time() - start) * 1e3))
"""
CLIENT = """import hubbub
telemetry = hubbub.Client({lock!r}, {url!r}, consent="opt-out", state_dir={state!r}, strict=True)
"""
IMPORT, RECORDS = "`import hubbub`", "40,000 records"
SHORT_RUN = "A run with one record and nothing due"
PROGRAMS = {
    IMPORT: "import hubbub",
    SHORT_RUN: CLIENT + "telemetry.record('features', 'export')",
    RECORDS: CLIENT
    + """record, start = telemetry.record, time.process_time()
for _ in range(10_000):
    record("features", "export"), record("theme", "dark")
    record("crashed"), record("startup_ms", 9)
""",
}


def compare(title, sides, url, floors):
    """Time the programs that `floors` names on two `sides`, a baseline and its rival, and return
    whether the ratios meet their floors. A side is the SDK's folder and a lock.
    """
    table = Table(f"{title}. CPU time in ms", ["Program", *sides, "Ratio"])
    for name, floor in floors.items():
        with tempfile.TemporaryDirectory() as states:
            codes = [
                (TIMED + PROGRAMS[name]).format(
                    sdk=str(sdk), lock=str(lock), url=url, state=f"{states}/{at}"
                )
                for at, (sdk, lock) in enumerate(sides.values())
            ]
            # The first round opens the period, and sends what is due.
            rounds = [list(map(milliseconds, codes)) for _ in range(1 + ROUNDS)][1:]
        medians = (f"{statistics.median(side):.1f}" for side in zip(*rounds, strict=True))
        ratio = statistics.median(rival / baseline for baseline, rival in rounds)
        table.row(name, *medians, f"{ratio:.2f}", verdicts=[at_most(ratio, floor=floor, goal=GOAL)])
    return table.met


def milliseconds(code):
    return float(subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT))


def starter_schema(folder):
    """Return the schema that `hubbub init` writes."""
    subprocess.check_output([Path(sys.executable).with_name("hubbub"), "init"], cwd=folder)
    return (folder / "hubbub.toml").read_text()


def main():
    compile_sdk()
    with tempfile.TemporaryDirectory() as path, FakeCollector() as collector:
        folder, now = Path(path), Path(hubbub.__file__).parents[1]
        first_release_python(folder, "")
        compileall.compile_dir(first := folder / "client_sdk", quiet=1)
        schemas = {"init": starter_schema(folder), "early": EARLY, "secure": EARLY + SECURE}
        for name, schema in schemas.items():
            (folder / name).write_bytes(bytes(plan_of(schema)))
        (folder / "format-1").write_bytes(bytes(NOTES_FORMAT_1))
        baseline = {"First release": (first, folder / "format-1")}
        comparisons = {
            "One format 1 lock": (
                {**baseline, "Now": (now, folder / "format-1")},
                {IMPORT: GOAL, SHORT_RUN: 1.35, RECORDS: 1.15},
            ),
            # The first release can't read that lock, so it keeps its own, which has more metrics.
            "What `init` writes, beside the first release's format 1 lock": (
                {**baseline, "Now": (now, folder / "init")},
                {SHORT_RUN: 1.35},
            ),
            "One schema that sends early": (
                {"Local": (now, folder / "early"), "Secure": (now, folder / "secure")},
                {IMPORT: 1.1, SHORT_RUN: 1.15, RECORDS: 1.1},
            ),
        }
        met = [
            compare(title, sides, collector.url, floors)
            for title, (sides, floors) in comparisons.items()
        ]
        return all(met)


if __name__ == "__main__":
    raise SystemExit(not main())
