"""Devices by a segment or by release: in the API, the command and the overview."""

import asyncio
import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from hubbub.core.seal import hold_values
from hubbub_cli._main import hubbub
from hubbub_lab.devices import Record, SimulatedDevice
from hubbub_store import opened
from tests.dashboards.apps import month_start
from tests.support.clocks import ON_FIXED_DATE, on_fixed_date
from tests.support.dashboards import get, look
from tests.support.filling import fill
from tests.support.plans import PEOPLE, plan_of
from tests.support.servers import Server

DEVICES = "/v1/apps/notes/devices?by=month"


def visits():
    """In October, 10 devices run 3.9 and 30 run 3.12. In November the 10 have moved to 3.12, and 5
    newcomers run an old release that does not say.
    """
    old = plan_of(PEOPLE, "1.0")
    new = plan_of(PEOPLE.replace('os = "auto"', 'os = "auto"\npython = ["3.9", "3.12"]'), "2.0")
    for at in range(45):
        plan = new if at < 40 else old
        months = {2: {"python": "3.9" if at < 10 else "3.12"}, 1: {"python": "3.12"}}
        records = [
            Record(month_start(ago) + day * 86_400, {"os": "linux"} | it, hold_values(plan, {}))
            for ago, it in (months if plan is new else {1: {}}).items()
            for day in (3, 4)
        ]
        yield from SimulatedDevice().use(plan, records)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("split") / "hubbub.db")

    async def make():
        async with opened(path) as store:
            await fill(store, visits())

    # Playwright may have taken this thread's event loop.
    with on_fixed_date(), ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, make()).result()
    with Server("dashboard", "--store", path, env=ON_FIXED_DATE) as server:
        server.store = path
        yield server


def parts(server, query):
    groups = get(f"{server.dashboard_url}{DEVICES}&{query}").json()["groups"]
    return [[tuple(part.values()) for part in group["split"]] for group in groups]


def test_the_parts_are_exact_and_add_up(server):
    assert parts(server, "split=segment.python") == [
        [("3.9", 10, 10, 0.25), ("3.12", 30, 30, 0.75), (None, 0, 0, 0)],
        [("3.9", 0, 0, 0), ("3.12", 40, 0, 40 / 45), (None, 5, 5, 5 / 45)],
    ]
    assert parts(server, "split=plan")[1] == [("1.0", 5, 5, 5 / 45), ("2.0", 40, 0, 40 / 45)]
    assert parts(server, "split=segment.os&segment.python=3.9") == [[("linux", 10, 10, 1)]]
    assert parts(server, "split=segment.python&plan=1.0") == [[(None, 5, 5, 1)]]
    assert parts(server, "split=plan&to=2020-01-01") == []
    whole, split = (get(server.dashboard_url + DEVICES + it).json() for it in ("", "&split=plan"))
    for each in (split, *split["groups"]):
        del each["split"]
    assert split == whole


@pytest.mark.parametrize("split", ["python", "segment.", "segment.shell", "plan&split=plan"])
def test_a_bad_split_is_refused(server, split):
    reply = get(f"{server.dashboard_url}{DEVICES}&split={split}")
    assert (reply.status, reply.json()["parameter"]) == (400, "split")


def test_the_command_prints_a_row_for_each_value(server):
    def run(*more):
        words = [
            "devices",
            "notes",
            "--by=month",
            "--split=segment.python",
            "--store",
            server.store,
        ]
        with ThreadPoolExecutor() as apart:
            return apart.submit(CliRunner().invoke, hubbub, [*words, *more]).result().output

    assert ["2026-10-01", "3.9", "10", "25%", "10"] in map(str.split, run().splitlines())
    rows = [(it["value"], it["active"]) for it in csv.DictReader(io.StringIO(run("--csv")))]
    assert rows[3:] == [("3.9", "0"), ("3.12", "40"), ("", "5")]


def test_the_overview_has_the_same(server):
    page = look(f"{server.dashboard_url}/apps/notes")
    assert page.texts("#split thead th") == ["python", "November 2026", "October 2026"]
    assert page.texts("#split tbody tr") == [
        "3.9 0% 0 25% 10",
        "3.12 89% 40 75% 30",
        "not sent 11% 5 0% 0",
    ]
    assert page.follow("#split nav a", "release").texts("#split tbody th") == ["1.0", "2.0"]
    assert look(f"{page.url}?devices=returning").texts("#split tbody tr") == ["3.12 100% 40 0% 0"]
    assert "can’t be split by “shell”" in look(f"{page.url}?split=shell").text("#split")
