"""Commands that can't be undone stop at a clock that has leapt, and `hubbub clock` lets them on."""

import asyncio
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY, period_start
from hubbub_cli._main import hubbub
from hubbub_dashboards._health import health
from hubbub_partner import partner_watch
from hubbub_store import opened
from tests.support.machines import Machine
from tests.support.stores import PLAN, fill, uploads

YEAR = 365 * DAY


def run(line, status=0):
    result = CliRunner().invoke(hubbub, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def ask(question):
    async def asking():
        async with opened("hubbub.db") as store:
            return await question(store)

    return asyncio.run(asking())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HUBBUB_STORE", raising=False)


@pytest.mark.parametrize(
    ("command", "done"),
    [("snapshot notes -o site --by month", "Froze"), ("delete --older-than 9 --yes", "Deleted 30")],
)
def test_a_year_past_what_the_store_has_seen_must_be_confirmed(command, done):
    ask(lambda store: fill(store, uploads(30, periods=[period_start("day", time.time() - YEAR)])))
    refusal = run(command, 1)
    assert "Nothing was changed" in refusal and "hubbub clock --confirm" in refusal
    assert ask(lambda store: store.frozen("notes")) == {} and not Path("site").exists()
    assert "put it right" in run("clock", 1)
    assert "believes it" in run("clock --confirm")
    assert done in run(command)


def test_publishing_dates_a_new_store_and_health_tells_of_a_leap():
    Path("hubbub.lock").write_bytes(bytes(PLAN))
    run("publish hubbub.lock")
    ask(lambda store: Machine(time.time() + 40 * DAY).watch(store).check())
    [warning] = ask(lambda store: health(store, time.time())).warnings
    assert "The collector's clock says" in warning


def test_a_partner_s_clock_is_confirmed_in_its_folder():
    async def last_seen_a_year_ago():
        async with partner_watch(Path("partner.db"), lambda: time.time() - YEAR) as watch:
            await watch.confirm()

    assert "partner's folder" in run("partner clock", 1)
    run("partner init --name Example --url https://partner.example.org")
    asyncio.run(last_seen_a_year_ago())
    assert "hubbub partner clock --confirm" in run("partner clock", 1)
    run("partner clock --confirm")
    assert "believes it" in run("partner clock")
