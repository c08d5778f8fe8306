"""An export says what it is of, drops nothing, and is sent in pieces if it is large."""

import csv
import io
import json
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest

from tests.support.dashboards import get
from tests.support.programs import free_port, require
from tests.support.servers import wait_until

FEATURES = "/v1/apps/shipped/metrics/features"


def rows_of(reply):
    return list(csv.DictReader(io.StringIO(reply.text)))


@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize(
    ("path", "name"),
    [
        (f"{FEATURES}?plan=2.0&segment.os=linux", "shipped-features-plan-2.0-os-linux"),
        (f"{FEATURES}?by=plan&segment.os=linux", "shipped-features-by-plan-os-linux"),
        ("/v1/apps/shipped?segment.os=linux", "shipped-activity-os-linux"),
        (
            f"{FEATURES}/compare?segment.os=linux&baseline.segment.os=",
            "shipped-features-os-linux-against-all",
        ),
    ],
)
def test_an_export_names_its_filters(site, path, name, form):
    reply = get(f"{site}{path}&format={form}")
    assert reply.headers["Content-Disposition"].endswith(f'filename="{name}.{form}"')
    if form == "json":
        assert reply.json().get("current", reply.json())["filters"]["segment.os"] == "linux"
    else:
        cells = [row.get("filters") or row["current_filters"] for row in rows_of(reply)]
        assert {"segment.os=linux" in cell for cell in cells} == {True}


def test_a_hostile_filter_stays_out_of_the_headers(site):
    query = urlencode({"segment.kind": 'a"b\\\nc', "format": "csv"})
    reply = get(f"{site}/v1/apps/awkward/metrics/pick?{query}")
    assert reply.headers["Content-Disposition"].endswith('filename="awkward-pick-kind-a-b-c.csv"')


def test_a_comparison_keeps_its_one_sided_items(site):
    rows = rows_of(get(f"{site}{FEATURES}/compare?plan=2.0&baseline.plan=1.9&format=csv"))
    assert {(row["current_filters"], row["baseline_filters"]) for row in rows} == {
        ("plan=2.0", "plan=1.9")
    }
    sides = {
        row["name"]: (bool(row["current_value"]), bool(row["baseline_value"]), row["reason"])
        for row in rows
    }
    assert sides == dict.fromkeys("abcde", (True, True, "")) | {
        "zoom": (True, False, "not_listed"),
        "fax": (False, True, "not_listed"),
    }


def test_a_comparison_keeps_each_sides_warnings(site):
    url = f"{site}/v1/apps/words/metrics/wish/compare?item=export+notes+to+html"
    url += "&from=2000-01-01&baseline.from="
    [warning] = get(url).json()["baseline"]["warnings"]
    first = rows_of(get(url + "&format=csv"))[0]
    assert first["current_warnings"] == first["baseline_warnings"] == warning


def test_percentiles_are_split_and_compared_in_csv(site):
    url = f"{site}/v1/apps/shipped/metrics/startup_ms"
    rows = rows_of(get(f"{url}?by=plan&format=csv"))
    medians = {row["group"]: float(row["value"]) for row in rows if row["name"] == "median"}
    assert medians["2.0"] < 400 < medians["1.9"]
    rows = rows_of(get(f"{url}/compare?plan=2.0&baseline.plan=1.9&format=csv"))
    [median] = [row for row in rows if row["name"] == "median"]
    assert float(median["difference"]) == pytest.approx(medians["2.0"] - medians["1.9"])
    top = rows_of(get(f"{site}/v1/apps/odd/metrics/wait?format=csv"))
    assert {row["beyond"] for row in top if row["figure"] == "quantile"} == {"above"}


def test_a_joint_has_a_column_for_each_part_and_its_conditional_shares(site):
    rows = rows_of(get(f"{site}/v1/apps/paired/metrics/both?format=csv"))
    [cell] = [row for row in rows if (row["part.theme"], row["part.exported"]) == ("dark", "true")]
    [given] = [row for row in rows if row["name"] == "exported=true given theme=dark"]
    assert [float(cell["value"]), float(given["value"])] == pytest.approx([0.3, 0.6], abs=0.02)


def test_the_columns_of_the_first_release_keep_their_places(site):
    header = get(f"{site}{FEATURES}?by=plan&format=csv").text.partition("\n")[0]
    assert header.startswith(
        "app,metric,group,figure,name,value,low,high,unbiased,std_error,rank_low,rank_high,"
        "above_zero,from,to,uploads,reports,confidence,suppressed,provisional,warnings,"
    )


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_large_reply_comes_in_pieces_and_whole(site, form):
    reply = get(f"{site}/v1/apps/big/metrics/pick?by=period&format={form}")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    if form == "json":
        names = [item["name"] for item in reply.json()["groups"][0]["items"]]
    else:
        names = [row["name"] for row in rows_of(reply) if row["figure"] == "item"]
    assert len(set(names)) == len(names) == 10_000


def test_a_real_prometheus_scrapes_through_the_token(guarded, site, tmp_path):
    job = {
        "job_name": "hubbub",
        "metrics_path": "/stats/metrics",
        "params": {"app": ["awkward", "odd", "paired", "counted"]},
        "authorization": {"credentials": "open sesame"},
        "static_configs": [{"targets": [urlsplit(guarded).netloc]}],
        "scrape_interval": "5s",
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = [require("prometheus"), *flags, f"--web.listen-address={address}"]

    def ask(expression):
        try:
            reply = get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        except ConnectionError:
            return {}
        found = reply.json()["data"]["result"] if reply.status == 200 else []
        return {each["metric"].get("name"): float(each["value"][1]) for each in found}

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
        try:
            wait_until(lambda: ask("up == 1"), timeout=120)
            picks = ask('hubbub_estimate{app="awkward", metric="pick", figure="item"}')
            tops = ask('hubbub_estimate_high{app="odd", metric="wait", figure="quantile"}')
            active = ask('hubbub_devices_active{app="counted", by="month"}')
        finally:
            prometheus.terminate()
    items = get(f"{site}/v1/apps/awkward/metrics/pick").json()["items"]
    assert sorted(picks.values()) == sorted(item["share"] for item in items)
    assert 'a"b\\⟨U+000A⟩c' in picks
    assert tops == dict.fromkeys(("median", "p90", "p99"), float("inf"))
    assert active == {None: 240}


def test_csv_says_whom_a_figure_is_of_and_how_sure_it_is(site):
    answer, rows = get(site + FEATURES).json(), rows_of(get(f"{site}{FEATURES}?format=csv"))
    whom = {row["name"]: row["whom"] for row in rows}
    zoom = next(item for item in answer["items"] if item["name"] == "zoom")
    assert (whom["a"], whom["zoom"]) == (answer["whom"], f"{zoom['uploads']:,} uploads")
    assert answer["what"] in rows[0]["notes"]
    assert {row["certainty"] for row in rows if row["above_zero"] == "true"} == {"measured"}
    rows = rows_of(get(f"{site}/v1/apps/odd/metrics/wait?format=csv"))
    assert {row["certainty"] for row in rows if row["figure"] == "quantile"} == {"beyond"}
    assert {row["certainty"] for row in rows if row["above_zero"] == "false"} == {"at_most"}


def test_csv_has_each_changes_verdict_and_a_joints_contrasts(site):
    url = f"{site}{FEATURES}/compare?plan=2.0&baseline.plan=1.9"
    rows = {row["name"]: row for row in rows_of(get(url + "&format=csv"))}
    for change in get(url).json()["changes"]:
        row = rows[change["name"]]
        assert (row["verdict"] == "real", row["doubt"]) == (change["real"], change["doubt"] or "")
    rows = rows_of(get(f"{site}/v1/apps/paired/metrics/both?format=csv"))
    [given] = [row for row in rows if row["name"] == "exported=true given theme=dark"]
    assert given["versus_verdict"] == "real" and float(given["versus_low"]) > 0
