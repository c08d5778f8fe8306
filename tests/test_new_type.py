"""A type of metric that Hubbub does not know: two classes, and no other change.

It takes an hour, and asks in which part of the day that falls.
"""

import csv
import io
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from aiohttp.test_utils import TestClient, TestServer
from bs4 import BeautifulSoup
from click.testing import CliRunner
from jsonschema import Draft202012Validator

import hubbub
from hubbub.core.alphabet import Alphabet
from hubbub.core.mechanisms import read_mechanism
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY
from hubbub_aggregator.secure import reveal_now
from hubbub_analysis.kinds import KINDS
from hubbub_analysis.kinds.choice import design_choice
from hubbub_analysis.kinds.listed import ListedKind, estimate_exclusive
from hubbub_analysis.shapes import Ranking
from hubbub_analysis.value_formats import NUMBER
from hubbub_analysis.variables import Variable
from hubbub_cli._main import hubbub as command
from hubbub_dashboards.app import make_dashboard
from hubbub_store import opened
from tests.support.dashboards import Page
from tests.support.filling import fill
from tests.support.partners import running_partner
from tests.support.plans import SECURE


class DaypartMetric(Metric):
    """The device's side. Held as the hour."""

    keys = ("hours",)

    def __init__(self, fields):
        super().__init__(fields)
        self.hours = fields.integer("hours", 1, 12)
        self.items = tuple(f"from {hour}h" for hour in range(0, 24, self.hours))
        self.alphabet = Alphabet(len(self.items) + 1, blanks=1)
        self.mechanism = read_mechanism(fields, self.alphabet)

    def hold(self, value):
        if type(value) not in (int, float) or not 0 <= value < 24:
            raise self.refusal(value, "an hour")
        return value

    def symbols(self, held, below):
        return [len(self.items) if held is None else int(held // self.hours)]

    def part_value(self, held, item):
        return None if held is None else self.items[int(held // self.hours)]

    def question(self):
        return f"which {self.hours} hours of the day"


class DaypartKind(ListedKind):
    """The server's side."""

    title = "Part of the day"
    schema_keys = ("hours",)
    value_format = NUMBER

    def read(self, fields):
        return {"hours": fields.integer("hours", 1, 12)}

    def design(self, keys, odds):
        return design_choice(len(range(0, 24, keys["hours"])) + 1, odds)

    def shape(self, metric):
        return partial(Ranking, unrecorded=None)

    def estimate(self, sample, answers):
        for answer, share in zip(answers, estimate_exclusive(sample, answers)[1], strict=True):
            answer.unrecorded = share

    def held_figures(self, metric, held):
        return super().held_figures(metric, metric.part_value(held, None))

    def variables(self, metric, answer):
        first_hours = range(0, 24, metric.hours)
        return [Variable(metric.name, (*metric.items, None), (*first_hours, None))]

    def probes(self, metric):
        return 0, 23, None


SCHEMA = """
app = "clock"
epsilon = 8
min_crowd = 10
[segments]
os = ["linux", "macos"]
[metrics.started]
type = "daypart"
hours = 8
"""
HOURS = {"linux": [22] * 9 + [9], "macos": [9] * 9 + [22]}
API = "/v1/apps/clock/metrics/started"
LINUX, SIDES = "segment.os=linux", "segment.os=linux&baseline.segment.os=macos"


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.setitem(METRIC_TYPES, "daypart", DaypartMetric)
    monkeypatch.setitem(KINDS, "daypart", DaypartKind())
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    with ThreadPoolExecutor() as apart:  # a command runs its own event loop
        result = apart.submit(CliRunner().invoke, command, arguments).result()
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def planned(partner=None):
    Path("hubbub.toml").write_text(SCHEMA + SECURE * bool(partner))
    if partner:
        Path("partner.json").write_text(json.dumps(partner.pairing.public()))
    assert re.search(r"started +1 day .*\+/- ", run("plan", "hubbub.toml", "--devices", "5000"))
    return hubbub.Plan(Path("hubbub.lock").read_bytes())


def visits(plan, count):
    yesterday = time.time() - DAY
    for system, hours in HOURS.items():
        for at in range(count):
            yield plan, {"started": hours[at % 10]}, {"os": system}, yesterday - at % 20 // 10 * DAY


def test_it_is_described_audited_and_simulated():
    planned()
    assert "which 8 hours of the day" in run("describe", "hubbub.lock")
    assert "started" in run("audit", "hubbub.lock", "--uploads", "2000")
    rows = (f"{at},2026-01-05,{22 if at % 4 else 9}\n" for at in range(2000))
    Path("events.csv").write_text("device,time,started\n" + "".join(rows))
    simulated = json.loads(run("simulate", "hubbub.toml", "events.csv", "--runs", "5", "--json"))
    (metric,) = simulated["metrics"]
    truths = {each["name"]: each["truth"] for each in metric["figures"]}
    assert (truths["from 0h"], truths["from 8h"], truths["from 16h"]) == (0, 0.25, 0.75)


def test_a_client_records_and_seals_it():
    plan = planned()
    with pytest.raises(ValueError, match="takes an hour"):
        hubbub.seal(plan, {"started": 24})
    assert len(hubbub.seal(plan, {"started": 9})) == len(hubbub.seal(plan, {}))


@pytest.mark.parametrize("trust", ["local", "secure"])
async def test_it_is_tallied_and_shown_on_every_surface(trust, tmp_path):
    async with opened("hubbub.db") as store, running_partner(tmp_path / "partner") as partner:
        plan = planned(partner if trust == "secure" else None)
        await fill(store, visits(plan, 200))
        if trust == "secure":
            await reveal_now(store, [partner.pairing], "clock", workers=0)
        async with TestClient(TestServer(make_dashboard(store, host="127.0.0.1"))) as client:

            async def text(path):
                async with client.get(path) as reply:
                    assert reply.status == 200, path
                    return await reply.text()

            await check_surfaces(text, trust)
        check_synthetic_devices()


def check_synthetic_devices():
    """They have hours, which read back as an events file and follow each segment's estimates."""
    run("synthesize", "clock", "-o", "made.csv", "--rows", "500")
    rows = list(csv.DictReader(io.StringIO(Path("made.csv").read_text())))
    assert {row["started"] for row in rows} <= {"0", "8", "16", ""}
    on_linux = [row["started"] == "16" for row in rows if row["os"] == "linux"]
    assert sum(on_linux) / len(on_linux) == pytest.approx(0.9, abs=0.15)
    scored = run("synthesize", "clock", "-o", "again.csv", "--test", "made.csv", "--target", "os")
    assert re.search(r"\b0\.[89]\d", scored), scored


async def check_surfaces(text, trust):
    answer = json.loads(await text(f"{API}?{LINUX}"))
    top = answer["items"][0]
    assert (answer["type"], answer["trust"], answer["uploads"]) == ("daypart", trust, 200)
    assert (top["name"], top["share"]) == ("from 16h", pytest.approx(0.9, abs=0.1))
    comparison = json.loads(await text(f"{API}/compare?{SIDES}"))
    real = {each["name"] for each in comparison["changes"] if each["real"]}
    assert real >= {"from 8h", "from 16h"}

    document = json.loads(await text("/v1/openapi.json"))
    for path, reply in {"": answer, "/compare": comparison}.items():
        replies = document["paths"]["/v1/apps/{app}/metrics/{metric}" + path]["get"]["responses"]
        schema = replies["200"]["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": document["components"]}).validate(reply)

    exported = await text(f"{API}?{LINUX}&format=csv")
    row = next(csv.DictReader(io.StringIO(exported.removeprefix("\ufeff"))))
    assert (row["name"], float(row["low"])) == ("from 16h", top["low"])
    assert re.search(r'metric="started".*"from 16h".*\} 0\.\d+', await text("/metrics"))

    filters = ["query", "clock", "started", "--segment", "os=linux"]
    assert json.loads(run(*filters, "--json"))["items"] == answer["items"]
    assert re.search(rf"from 16h +{top['share']:.1%}", run(*filters))
    assert re.search("from 16h .* real", run(*filters, "--baseline", "segment.os=macos"))

    async def shown(path):
        return Page(path, BeautifulSoup(await text(f"/apps/clock{path}"), "html.parser")).text("*")

    page = await shown(f"/metrics/started?{LINUX}")
    assert "Part of the day" in page
    assert f"{top['share']:.1%}" in page
    for path in ("", "/metrics/started/card", f"/metrics/started/compare?{SIDES}"):
        assert "from 16h" in await shown(path), path
    assert 'record("started", 0)' in await shown("/setup")
