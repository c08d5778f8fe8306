"""The query API over HTTP: its description, its exports, and its failures."""

import csv
import io
from urllib.parse import parse_qsl

import jsonschema
import pytest
from click.testing import CliRunner
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from hubbub_cli._main import hubbub
from hubbub_dashboards import _api, _prometheus, _publishing
from tests.dashboards.notes import release_plans
from tests.support.clocks import on_fixed_date
from tests.support.dashboards import AWKWARD, get
from tests.support.plans import plan_of
from tests.support.redis_servers import RedisServer
from tests.support.servers import serving

METRIC = "/v1/apps/{app}/metrics/{metric}"
METRICS = list(release_plans()[-1].metrics)
CALLS = [
    ("/healthz", "", "", 200),
    ("/v1/apps", "", "", 200),
    ("/v1/health", "", "", 200),
    ("/v1/apps/{app}", "", "segment.os=linux", 200),
    *((METRIC, metric, query, 200) for metric in METRICS for query in ("", "by=plan")),
    *((METRIC, metric, "from=2000-01-01&to=2000-01-02", 200) for metric in METRICS),
    *((f"{METRIC}/compare", metric, "plan=3.2&baseline.plan=3.1", 200) for metric in METRICS),
    (METRIC, "features", "by=period&item=sync&confidence=0.9", 200),
    (METRIC, "features", "by=segment.os", 200),
    (METRIC, "features", "by=week&devices=new", 200),
    (METRIC, "startup_ms", "by=month&devices=returning", 200),
    (f"{METRIC}/compare", "features", "devices=new&baseline.devices=returning", 200),
    *(("/v1/apps/{app}/devices", "", f"by={by}", 200) for by in ("day", "week", "month")),
    ("/v1/apps/{app}/devices", "", "by=year", 400),
    (METRIC, "features", "from=yesterday", 400),
    (METRIC, "feature", "", 404),
]


@pytest.fixture(scope="module")
def description(site):
    return get(f"{site}/v1/openapi.json").json()


def test_the_description_is_valid_and_has_every_route(description):
    validate(description)
    routes = *_api.routes, *_prometheus.routes, *_publishing.routes
    assert set(description["paths"]) == {r.path for r in routes}


@pytest.mark.parametrize(("path", "metric", "query", "status"), CALLS)
def test_a_reply_is_as_described(site, description, path, metric, query, status):
    reply = get(f"{site}{path.format(app='notes', metric=metric)}?{query}")
    assert reply.status == status
    described = {each["name"] for each in description["paths"][path]["get"]["parameters"]}
    assert {name for name, _ in parse_qsl(query) if "segment." not in name} <= described
    content = description["paths"][path]["get"]["responses"][str(status)]["content"]
    schema = content["application/json"]["schema"] | {"components": description["components"]}
    jsonschema.validate(reply.json(), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({}, schema)


def test_errors_name_the_parameter_or_list_what_exists(site):
    assert get(f"{site}/v1/apps/notes/metrics/theme?segment.os=beos").json()["parameter"] == (
        "segment.os"
    )
    assert "notes" in get(f"{site}/v1/apps/note/metrics/theme").json()["known"]
    assert set(get(f"{site}/v1/apps/notes/metrics/them").json()["known"]) == set(METRICS)


def test_the_command_prints_the_same_object(site, store_file):
    arguments = ["query", "notes", "theme", "--json", "--store", store_file]
    with on_fixed_date():
        printed = CliRunner().invoke(hubbub, arguments)
    reply = get(f"{site}/v1/apps/notes/metrics/theme")
    assert reply._replace(text=printed.stdout).json() == reply.json()


@pytest.mark.parametrize("metric", ["pick", "typed"])
def test_names_stay_text_in_json_csv_and_terminals(site, store_file, metric):
    url = f"{site}/v1/apps/awkward/metrics/{metric}"
    items = get(url).json()["items"]
    assert {item["name"] for item in items} == set(AWKWARD)
    rows = csv.DictReader(io.StringIO(get(f"{url}?format=csv").text))
    rows = [row for row in rows if row["figure"] == "item"]
    assert [float(row["value"]) for row in rows] == [item["share"] for item in items]
    assert {"'=1+1", "⟨U+001B⟩[2J⟨U+202E⟩gpj"} <= {row["name"] for row in rows}
    arguments = ["query", "awkward", metric, "--by", "segment.kind", "--store", store_file]
    with on_fixed_date():
        printed = CliRunner().invoke(hubbub, arguments, color=True).stdout
    assert "\\x1b[2J\\u202egpj" in printed
    assert not {"\x1b", "\u202e"} & set(printed)


def test_prometheus_has_the_estimates_and_their_bounds(site):
    families = text_string_to_metric_families(get(f"{site}/metrics?app=awkward").text)
    samples = {
        (sample.name, sample.labels["name"]): sample.value
        for family in families
        for sample in family.samples
        if (sample.labels["metric"], sample.labels.get("figure")) == ("pick", "item")
    }
    items = get(f"{site}/v1/apps/awkward/metrics/pick").json()["items"]
    [item] = [each for each in items if each["name"] == 'a"b\\\nc']
    assert len(samples) == 3 * len(AWKWARD)
    for suffix, key in (("", "share"), ("_low", "low"), ("_high", "high")):
        assert samples[f"hubbub_estimate{suffix}", 'a"b\\⟨U+000A⟩c'] == item[key]


def test_a_store_that_is_down_gives_a_clear_page_and_comes_back(tmp_path):
    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as redis,
        serving(plan_of(), store=redis.url) as server,
    ):
        redis.kill()
        for path in ("/", "/apps/notes", "/apps/notes/metrics/theme", "/health"):
            page = get(server.dashboard_url + path)
            assert (page.status, "The store is not answering" in page.text) == (503, True)
        assert get(f"{server.dashboard_url}/v1/apps").status == 503
        redis.start()
        assert get(f"{server.dashboard_url}/apps/notes").status == 200
        assert "Traceback" not in server.output()
