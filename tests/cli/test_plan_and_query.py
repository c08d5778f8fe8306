import asyncio
import csv
import io
import json
import random
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub.core.periods import period_start
from hubbub.core.seal import draw_reports
from hubbub_aggregator import publish, tally_pending
from hubbub_cli._main import hubbub
from hubbub_store._open import open_store
from hubbub_store._protocol import NewUploads
from hubbub_store._rows import RowLayout
from tests.support.plans import NOTES, plan_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "My App").mkdir()
    monkeypatch.chdir(tmp_path / "My App")


def run(*arguments, code=0):
    result = CliRunner().invoke(hubbub, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_check_fails_on_a_missing_or_stale_lock_and_writes_nothing():
    Path("s.toml").write_text(NOTES)
    assert "hubbub.lock" in run("plan", "s.toml", "--check", code=1)
    run("plan", "s.toml", "--label", "3.2")
    written = Path("hubbub.lock").read_bytes()
    run("plan", "s.toml", "--check")
    assert "stale" in run("plan", "s.toml", "--check", "--label", "3.3", code=1)
    Path("s.toml").write_text(NOTES.replace('"sync"', '"sync", "share"'))
    assert "stale" in run("plan", "s.toml", "--check", code=1)
    assert Path("hubbub.lock").read_bytes() == written


def test_a_label_is_never_dropped_in_silence():
    def label():
        return json.loads(Path("hubbub.lock").read_text()).get("label")

    Path("s.toml").write_text(NOTES)
    assert "label" not in run("plan", "s.toml", "--label", "3.2")
    assert "Kept the label '3.2'. For a new release" in run("plan", "s.toml")
    Path("s.toml").write_text(NOTES.replace('"sync"', '"share"'))
    assert "The plan has changed, and still counts as that release" in run("plan", "s.toml")
    assert label() == "3.2"
    run("plan", "s.toml", "--label", "3.3", "--no-label", code=2)
    assert "stale" in run("plan", "s.toml", "--check", "--no-label", code=1)
    run("plan", "s.toml", "--no-label")
    assert label() is None

    run("plan", "s.toml", "--label", "3.3")
    Path("s.toml").write_text(NOTES.replace('app = "notes"', 'app = "other"'))
    assert "Dropped the label '3.3'" in run("plan", "s.toml")
    Path("hubbub.lock").write_text("<<<<<<< HEAD")
    assert "If it had a label, give --label" in run("plan", "s.toml")


def test_plan_explains_privacy_and_accuracy():
    Path("s.toml").write_text(
        'app = "a"\nepsilon = 1.0986122886681098\n[metrics.crashed]\ntype = "flag"'
    )
    output = " ".join(run("plan", "s.toml", "--devices", "5000", "--periods", "2").split())
    assert "at most 75% sure" in output
    assert "A year costs epsilon 401 " in output
    assert "crashed 2 days 10,000 +/- 1.7 points" in output  # 1.96 * sqrt(0.75 / 10,000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan", "nowhere.toml"], "nowhere.toml: No such file"),
        (["plan", "s.toml", "-o", "s.toml"], "is the schema itself"),
        (["plan", "s.toml", "-o", "no/folder.lock"], "another path"),
        (["query", "notes", "features"], "hubbub.db"),
    ],
)
def test_a_wrong_path_is_a_message(arguments, message):
    Path("s.toml").write_text(NOTES)
    assert message in run(*arguments, code=1)
    assert [path.name for path in Path().iterdir()] == ["s.toml"]


def test_query_prints_a_table_json_csv_and_a_comparison():
    name = "=red\x1b[31m"
    plan = plan_of(NOTES.replace('"export"', json.dumps(name)))

    async def fill():
        store, source = await open_store("hubbub.db"), random.Random(1)
        await publish(store, plan)
        for system, held in enumerate([{"features": [name]}, {}]):
            reports = [draw_reports(plan, held, source.randrange) for _ in range(3000)]
            rows = [RowLayout(plan).pack([system], each) for each in reports]
            ids = [source.randbytes(16) for _ in rows]
            await store.append(
                [NewUploads(plan, period_start("day", time.time()), ids, rows)], 86_400
            )
        await tally_pending(store)
        await store.close()

    asyncio.run(fill())
    answer = json.loads(run("query", "notes", "features", "--json"))
    assert (answer["uploads"], answer["items"][0]["name"]) == (6000, name)
    rows = list(csv.DictReader(io.StringIO(run("query", "notes", "features", "--csv"))))
    assert float(rows[0]["low"]) == answer["items"][0]["low"]
    table = run("query", "notes", "features", "--by", "segment.os")
    assert "=red\\x1b[31m" in table
    assert "macos: " in table
    for metric in plan.metrics:
        assert "95% interval" in run("query", "notes", metric)
    sides = ["--segment", "os=linux", "--baseline", "segment.os=macos"]
    assert run("query", "notes", "features", *sides).splitlines()[3].endswith("real")
    assert "Known: notes" in run("query", "nots", "features", code=1)
