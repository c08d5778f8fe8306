"""Tallying and queries on the shapes that an app grows into, beside the first release.

python -m benchmarks.growth [SHAPE...] [--no-baseline]

Both releases work on copies of one SQLite store, and must leave the same cells and give the same
figures. Times are CPU seconds, of all threads.
"""

import argparse
import contextlib
import json
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.first_release import first_release_python
from benchmarks.table import Table, at_least
from hubbub.core.periods import DAY, HOUR
from tests.support.plans import NOTES
from tests.support.stores import at

RUNS = 5  # of today's code, whose runs are too short to even out the machine's drift
START = at("2025-01-01")
SEVEN = (
    NOTES + '[metrics.synced]\ntype = "flag"\n[metrics.font]\ntype = "choice"\nitems = ["a", "b"]'
)
ITEMS = f'[metrics.area]\ntype = "set"\nmax_items = 8\nitems = {[f"i{n}" for n in range(300)]}'
TEN_VALUES = [str(n) for n in range(9)]  # and "other"

NOW = """
from hubbub_aggregator import answer, tally_pending
from hubbub_store import opened
from msgspec import to_builtins
"""
FIRST = """
from hubbub_aggregator._query import query as answer
from hubbub_aggregator._worker import tally_pending
from hubbub_store._open import opened
to_builtins = dict
"""
TIMED = """
import asyncio, json, sys, time

async def main(path, asked):
    async with opened(path) as store:
        await store.plans()
        seconds, found = [], {}
        for _ in range(asked.pop("times", 1)):
            start = time.process_time()
            if asked:
                found = await answer(store, *asked["of"], asked["with"].items(), time.time())
            else:
                await tally_pending(store)
            seconds.append(time.process_time() - start)
    found = to_builtins(found)
    items = [item for each in [found, *found.get("groups", ())] for item in each.get("items", ())]
    figures = [[item[key] for key in ("uploads", "unbiased", "low", "high")] for item in items]
    print(json.dumps([min(seconds), figures]))

asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
"""
# The first release plans the schemas and fills the store, since it can't read later formats.
# A visit is a schema with its label, a period, and a number of uploads, which have any segments.
FILL = """
import asyncio, os, pickle, random, sys
from hubbub._periods import DAY
from hubbub._seal import draw_reports
from hubbub_aggregator._planner import make_plan
from hubbub_aggregator._publish import publish
from hubbub_aggregator._schema import parse_schema
from hubbub_aggregator._tally import layout_of
from hubbub_store._protocol import Batch

async def fill(path, visits, tallied):
    source, releases, batches = random.Random(1), {}, []
    async with opened(path) as store:
        for (schema, label), period, uploads in visits:
            if (schema, label) not in releases:
                plan = make_plan(parse_schema(schema, "hubbub.toml"), label)
                await publish(store, plan)
                drawn = [draw_reports(plan, {}, source.randrange) for _ in range(300)]
                releases[schema, label] = plan, layout_of(plan), drawn
            plan, layout, drawn = releases[schema, label]
            packed = [
                layout.pack(source.choice(layout.combinations), source.choice(drawn))
                for _ in range(uploads)
            ]
            batches.append(Batch(plan, period, [os.urandom(16) for _ in packed], packed))
        await store.append(batches, 35 * DAY)
        if tallied:
            await tally_pending(store)

asyncio.run(fill(sys.argv[1], *pickle.load(sys.stdin.buffer)))
"""


def fill(path, visits, tallied):
    command = first_release_python(path.with_name("first"), f"exec({FIRST + FILL!r})")
    subprocess.run([*command, path], input=pickle.dumps((visits, tallied)), check=True)


def many_releases(releases=50, days=60):
    plans = [(SEVEN, f"1.{n}") for n in range(releases)]
    return [(plan, START + day * DAY, 20) for day in range(days) for plan in plans]


def many_combinations():
    segments = "".join(f"{name} = {TEN_VALUES}\n" for name in "abc")
    plan = SEVEN.replace('os = ["linux", "macos", "windows"]', segments), None
    return [(plan, START + day * DAY, 500) for day in range(10) for _ in range(30)]


def year_of(period, length):
    plan = f'app = "year"\nepsilon = 4\nperiod = "{period}"\n{ITEMS}', None
    return [(plan, start, 120) for start in range(START, START + 365 * DAY, length)]


SHAPES = {
    "releases": (
        "Tallying 60,000 uploads of 50 releases, 60 days and 7 metrics",
        many_releases,
        {},
        {"floor": 14, "goal": 30},
    ),
    "segments": (
        "Tallying 150,000 uploads over 1,000 combinations",
        many_combinations,
        {},
        {"floor": 10, "goal": 10},
    ),
    "hours": (
        "`by=period&item=…` on 8,760 hours",
        lambda: year_of("hour", HOUR),
        {"of": ["year", "area"], "with": {"by": "period", "item": "i7"}},
        {"floor": 40, "goal": 40},
    ),
    "days": (
        "`by=period` on 365 days of 300 items",
        lambda: year_of("day", DAY),
        {"of": ["year", "area"], "with": {"by": "period"}, "times": 3},
        {"floor": 5, "goal": 5},
    ),
}


def timed(command, path, asked):
    return json.loads(subprocess.check_output([*command, path, json.dumps(asked)], cwd=path.parent))


def cells_of(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT digest, key, value FROM cells ORDER BY 1, 2").fetchall()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--no-baseline", action="store_true")
    options = parser.parse_args()
    table = Table("Growth", ["Work", "First release", "Now", "Times faster", "Same result"])
    for shape in options.shapes or SHAPES:
        title, visits, asked, limits = SHAPES[shape]
        with tempfile.TemporaryDirectory() as name:
            theirs, seconds = Path(name, "first.db"), []
            fill(theirs, visits(), tallied=bool(asked))
            for run in range(RUNS):
                ours = shutil.copy(theirs, Path(name, f"now{run}.db"))
                taken, figures = timed([sys.executable, "-c", NOW + TIMED], ours, asked)
                seconds.append(taken)
            now = np.mean(seconds)
            if options.no_baseline:
                table.row(title, "", f"{now:.2f} s", "", "")
                continue
            command = first_release_python(Path(name, "first"), f"exec({FIRST + TIMED!r})")
            first, earlier = timed(command, theirs, asked)
            same = cells_of(ours) == cells_of(theirs) and np.allclose(figures, earlier, atol=1e-6)
        times = (f"{first:.1f} s", f"{now:.2f} s", f"{first / now:.0f}")
        verdict = at_least(first / now, **limits)
        table.row(title, *times, "yes" if same else "no", met=same, verdicts=[verdict])
    sys.exit(not table.met)


if __name__ == "__main__":
    main()
