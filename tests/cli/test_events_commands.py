"""`simulate` and `replay`, and real data from a file to an answer."""

import json
import time

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY, period_start
from hubbub_cli._main import hubbub
from tests.support.dashboards import get
from tests.support.plans import NOTES, PEOPLE, plan_of
from tests.support.programs import free_port
from tests.support.redis_servers import RedisServer
from tests.support.servers import serving, wait_until

ROWS = [f"{at},{'dark' if at % 4 else 'light'},sync,undo" for at in range(2000)]
SCHEMA = NOTES.replace("4.0", "16") + '[metrics.wish]\ntype = "text"\nweight = 4'
MONTHLY = PEOPLE.partition("[metrics.crashed]")[0]


def run(*arguments, status=0):
    result = CliRunner().invoke(hubbub, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hubbub.toml").write_text(SCHEMA)
    (tmp_path / "hubbub.lock").write_bytes(bytes(plan_of(SCHEMA)))
    lines = ["device,theme,features,wish,mood", *ROWS, "1,sepia,,,glad"]
    (tmp_path / "events.csv").write_text("\n".join(lines))


def test_simulate_shows_the_truth_and_names_what_it_left_out():
    result = run("simulate", "hubbub.toml", "events.csv", "--runs", 3)
    assert "75.0" in result.stdout
    assert "undo" in result.stdout
    assert "sepia" in result.stderr
    assert "mood" in result.stderr
    as_json = [run("simulate", "hubbub.toml", "events.csv", "--runs", 2, "--json") for _ in "ab"]
    assert json.loads(as_json[0].stdout) == json.loads(as_json[1].stdout)


def test_replay_says_why_nothing_was_stored():
    down = f"http://127.0.0.1:{free_port()}"
    assert down in run("replay", "hubbub.lock", "events.csv", "--url", down, status=1).output
    with serving() as server:
        url = server.collector_url
        assert (
            "publish" in run("replay", "hubbub.lock", "events.csv", "--url", url, status=1).output
        )
    assert "No such file" in run("replay", "hubbub.lock", "none.csv", "--url", url, status=1).output


@pytest.mark.parametrize("on_redis", [False, True], ids=["sqlite", "redis"])
def test_msweb_from_its_file_to_its_most_popular_areas(real_data, tmp_path, on_redis):
    """The noise is real here, so the bounds are six standard errors wide."""
    run("plan", real_data / "msweb.toml", "-o", "msweb.lock")
    with (
        RedisServer(tmp_path) as redis,
        serving("msweb.lock", store=redis.url if on_redis else None) as server,
    ):
        run("replay", "msweb.lock", real_data / "msweb.csv", "--url", server.collector_url)
        url = f"{server.dashboard_url}/v1/apps/msweb/metrics/area"
        wait_until(lambda: get(url).json()["uploads"] == 32_711)
        answer = json.loads(run("query", "msweb", "area", "--json", "--store", server.store).stdout)
    shares = {item["name"]: item["share"] for item in answer["items"]}
    assert len(shares) == 294
    for name, truth in {"msdownload": 0.331, "ie": 0.287, "search": 0.259, "isapi": 0.163}.items():
        assert shares[name] == pytest.approx(truth, abs=0.08)


def test_replay_sends_check_ins_under_each_rows_release(tmp_path):
    """Each device checks in under 1.0 and then, after its upgrade, once more for the same plan."""
    for label in ("1.0", "2.0"):
        (tmp_path / f"{label}.lock").write_bytes(bytes(plan_of(MONTHLY, label)))
    start = period_start("month", period_start("month", time.time()) - 1) + 20 * DAY
    rows = [
        f"{device},{start + at},{at},{release},sync"
        for device in range(150)
        for at, release in ((0, "1.0"), (10, "1.0"), (DAY, "2.0"))
    ]
    (tmp_path / "runs.csv").write_text("\n".join(["device,time,run,release,features", *rows]))
    with serving("1.0.lock", "2.0.lock", args=["--max-age", "70"]) as server:
        replay = ["replay", "1.0.lock", "runs.csv", "--url", server.collector_url]
        assert "--lock" in run(*replay, status=1).output
        assert "Stored 600 of 600 uploads" in run(*replay, "--lock", "2.0.lock").output
        url = f"{server.dashboard_url}/v1/apps/notes/metrics/features?plan=1.0"
        wait_until(lambda: get(url).json()["check_ins"] == 450)
        answer = get(url).json()
    assert (answer["uploads"], answer["reports"], answer["spanning"]) == (150, 150, 150)
