import asyncio
import csv
import random
import re
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub.core.periods import period_start
from hubbub_aggregator.secure import reveal_now
from hubbub_cli._main import hubbub
from hubbub_lab.devices import Record, SimulatedDevice
from hubbub_lab.events import read_events, write_events
from hubbub_lab.synthesis import measure, read_estimates
from hubbub_store import opened
from tests.support.filling import fill
from tests.support.partners import running_partner
from tests.support.plans import plan_of

PLAN = plan_of("""
app = "notes"
epsilon = 20
[segments]
os = ["linux", "macos", "beos"]
channel = ["stable", "beta"]
[metrics.theme]
type = "choice"
items = ["light", "=dark"]
weight = 0
[metrics.features]
type = "set"
items = ["export", "sync"]
[metrics.crashed]
type = "flag"
[metrics.notes]
type = "number"
min = 10
max = 20
[metrics.wait]
type = "histogram"
buckets = [100, 300]
[metrics.rare]
type = "flag"
weight = 0.01
[metrics.both]
type = "joint"
of = ["theme", "features:export"]
""")


def device(source):
    """Dark goes with export, macos with crashes and the beta, and sync with a long wait."""
    dark, mac, syncs = (source.random() < share for share in (0.4, 0.3, 0.5))
    exports = source.random() < (0.8 if dark else 0.1)
    values = {
        "theme": "=dark" if dark else "light",
        "features": {name for name, used in [("export", exports), ("sync", syncs)] if used},
        "crashed": source.random() < (0.6 if mac else 0.1),
        "notes": 12,
        "wait": 999 if syncs else source.choice([50, None]),
    }
    channel = "beta" if source.random() < (0.7 if mac else 0.2) else "stable"
    return values, {"os": "macos" if mac else "linux", "channel": channel}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path, source = str(tmp_path_factory.mktemp("store") / "hubbub.db"), random.Random(1)
    devices = [device(source) for _ in range(5000)] + [({}, {"os": "beos"})] * 99

    async def filling():
        async with opened(path) as store:
            await fill(store, ((PLAN, *each, time.time()) for each in devices))

    asyncio.run(filling())
    return path


@pytest.fixture
def run(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def synthesize(*options, app="notes", code=0):
        arguments = ["synthesize", app, "-o", "rows.csv", "--store", store, *options]
        result = CliRunner().invoke(hubbub, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return " ".join(result.output.split())

    return synthesize


def rows():
    events = read_events("rows.csv", PLAN)
    assert [each for each in events.warnings if not each.startswith("no column")] == []
    return [{"device": each.device, **each.segments, **each.held} for each in events.periods()]


def share(of, test):
    of = list(of)
    return pytest.approx(sum(map(test, of)) / len(of), abs=0.05)


def test_the_rows_keep_what_was_measured_and_nothing_else(run):
    output, made = run(), rows()
    assert len(made) == 10_000
    assert all(row["device"].startswith("synthetic-") for row in made)
    for theme, exporting in [("=dark", 0.8), ("light", 0.1)]:
        themed = (row for row in made if row.get("theme") == theme)
        assert share(themed, lambda row: "export" in row.get("features", ())) == exporting
    for system, crashing, beta in [("macos", 0.6, 0.7), ("linux", 0.1, 0.2)]:
        own = [row for row in made if row["os"] == system]
        assert share(own, lambda row: row["crashed"]) == crashing
        assert share(own, lambda row: row["channel"] == "beta") == beta
    syncing = (row for row in made if "sync" in row.get("features", ()))
    assert share(syncing, lambda row: row.get("wait", [0])[0] > 300) == 0.5
    assert share(made, lambda row: "wait" not in row) == 0.26
    assert sum(row["notes"][0] for row in made) / len(made) == pytest.approx(12, abs=0.2)
    assert "measured: theme with features:export channel with each of: os, features," in output
    assert "All others are assumed absent" in output
    assert "the spread is made up, for: notes" in output


def test_nothing_under_min_crowd_is_read(run):
    assert "of one device: rare." in run("--rows", "5000")
    assert {row["os"] for row in rows()} == {"linux", "macos"}
    assert not any("rare" in row for row in rows())
    assert "No metric of notes has 100 reports" in run("--segment", "os=beos", code=1)


def test_filters_and_without_narrow_the_rows(run):
    output = run("--segment", "os=macos", "--without", "channel", "--without", "features")
    with Path("rows.csv").open() as file:
        assert next(csv.reader(file)) == ["device", "os", "theme", "crashed", "notes", "wait"]
    assert "No relation was measured" in output
    assert {row["os"] for row in rows()} == {"macos"}
    assert share(rows(), lambda row: row["crashed"]) == 0.6
    assert share(rows(), lambda row: row.get("theme") == "=dark") == 0.4


def test_a_seed_gives_its_own_file(run):
    files = []
    for seed in "121":
        run("--rows", "50", "--seed", seed, "--without", "os", "--without", "channel")
        files.append(Path("rows.csv").read_bytes())
    assert files[0] == files[2] != files[1]


@pytest.mark.parametrize(
    ("target", "synthetic", "real"),
    [("theme", 0.85, 0.85), ("crashed", 0.78, 0.78), ("features:sync", 0.5, 1)],
)
def test_a_classifier_learns_just_the_measured_relations(run, target, synthetic, real):
    source = random.Random(2)
    devices = (
        (at, values | segments) for at in range(2000) for values, segments in [device(source)]
    )
    write_events("real.csv", ["os", "channel", "theme", "features", "crashed", "wait"], devices)
    output = run("--test", "real.csv", "--target", target)
    found = re.search(r"synthetic devices ([\d.]+) 1,000 other real devices ([\d.]+)", output)
    assert [*map(float, found.groups())] == pytest.approx([synthetic, real], abs=0.05)
    assert "not private" in output


@pytest.mark.parametrize(
    ("options", "code", "problem"),
    [
        (["--target", "theme"], 2, "--test and --target together"),
        (["--test", "rows.csv", "--target", "theme"], 2, "would be overwritten"),
        (["--test", "real.csv", "--target", "notes"], 1, "'notes' can't be the target"),
        (["--test", "real.csv", "--target", "theme"], 1, "real.csv: No such file"),
        (["--without", "size"], 1, "no metric or segment 'size'"),
        (["--from", "soon"], 1, "from: must be a date"),
        (["-o", "gone/rows.csv"], 1, "gone/rows.csv: No such file"),
    ],
)
def test_a_mistake_is_named_and_nothing_written(run, options, code, problem):
    assert problem in run(*options, code=code)
    assert not Path("rows.csv").exists()


UNSPLIT = """
app = "notes"
yearly_epsilon = 400
send = "early"
count_devices = true
min_crowd = 10
[secure]
partner = "partner.json"
split_by = []
[segments]
os = ["linux", "macos"]
[metrics.crashed]
type = "flag"
period = "month"
"""


async def test_a_segment_that_splits_no_metric_keeps_its_shares_and_no_relation(tmp_path):
    """Only the 15 devices on macos crash, each in its second run, which a check-in covers."""
    async with (
        running_partner(tmp_path / "partner") as partner,
        opened(str(tmp_path / "hubbub.db")) as store,
    ):
        plan, start = partner.plan(UNSPLIT), period_start("day", time.time())
        lives = [
            [Record(start, {"os": os}, {}, True), Record(start, {}, {"crashed": os == "macos"})]
            for os in ["linux"] * 45 + ["macos"] * 15
        ]
        await fill(store, (each for life in lives for each in SimulatedDevice().use(plan, life)))
        await reveal_now(store, [partner.pairing], "notes", workers=0)
        estimates = await read_estimates(store, "notes", [], time.time())
    assert estimates.crowds == {("os",): {("linux",): 45, ("macos",): 15}}
    assert measure(estimates).relations == []
    assert estimates.answers["crashed"].items[0].share == pytest.approx(0.25, abs=0.1)
