"""Exact counts of devices, on the overview and through the API."""

import csv
import io
from datetime import date

from hubbub_analysis.query import iso_day
from tests.dashboards.apps import month_start
from tests.support.dashboards import get, look

APP = "/apps/counted"
MONTHS = [iso_day(month_start(ago)) for ago in (3, 2, 1)]
LAST_MONTH = f"{date.fromisoformat(MONTHS[-1]):%B}"


def test_the_overview_leads_with_active_and_new_devices(site):
    page = look(site + APP)
    stats = page.pairs("main section:first-of-type .stat", "dt", "dd")
    assert stats["Monthly active devices"] == "240 in November 2026; 0 so far in December 2026"
    assert stats["Daily active devices"] == "0 on 16 Dec 2026; 240 on 5 Nov 2026"
    assert stats["New devices"].startswith("200 in ")
    assert stats["New devices"].endswith("83% of those active")
    points = page.follow("#people .presets a", "Month").chart("#people")["points"]
    assert [(each["x"], each["y"]) for each in points] == list(
        zip([*MONTHS, "2026-12-01"], ([0, 400], [100, 0], [40, 200], [0, 0]), strict=True)
    )


def test_retention_is_of_those_that_were_new_so_long_before(site):
    for query in ("", "?plan=2.0"):
        cells = look(site + APP + query).texts("#retention td.stacked")
        assert cells == ["10% 40 of 400 new in Sep", "25% 100 of 400 new in Sep"]


def test_adoption_is_of_devices_where_they_are_counted_and_else_of_uploads(site):
    page = look(f"{site}{APP}?by=month&plan=1.0")
    assert page.text("#adoption .card-head p").startswith(f"Of 240 devices in {LAST_MONTH}")
    assert page.texts("#adoption .legends li") == ["2.0 83%", "1.0 17%"]
    shipped = look(f"{site}/apps/shipped")
    assert shipped.text("#adoption .card-head p").startswith("Of 901 ")
    assert shipped.texts("#adoption .legends li")[:2] == ["2.1 under 1%", "2.0 33%"]


def test_a_month_of_a_monthly_metric_is_of_that_months_devices(site):
    overview = look(site + APP).follow("form .presets a", LAST_MONTH[:3])
    assert overview.text("[data-metric=features] .scope") == f"Of {LAST_MONTH}'s 240 devices"
    assert overview.text("[data-metric=crashed] .scope").startswith("Of 480 uploads")
    new = look(f"{site}{APP}/metrics/features?devices=new")
    assert new.text("#items .card-head p") == "Of 600 devices new devices"


def test_an_app_that_counts_no_devices_is_told_how_to(site):
    assert "count_devices = true" in look(f"{site}/apps/small").text("#count-devices")
    assert look(site + APP).texts("#count-devices") == []
    reply = get(f"{site}/v1/apps/small/devices")
    assert (reply.status, "count_devices" in reply.json()["error"]) == (400, True)


def test_the_devices_route(site):
    url = f"{site}/v1{APP}/devices?by=month&segment.os=linux"
    groups = get(url).json()["groups"]
    counts = list(zip(MONTHS, (400, 100, 240), (400, 0, 200), strict=True))
    assert [(each["group"], each["active"], each["new"]) for each in groups] == counts
    assert groups[-1]["ages"] == {"0": 200, "2": 40}
    reply = get(url + "&format=csv")
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert [(row["group"], int(row["active"]), int(row["new"])) for row in rows] == counts
    assert (rows[-1]["age_2"], rows[-1]["filters"]) == ("40", "segment.os=linux")
    assert "counted-devices-by-month-os-linux.csv" in reply.headers["Content-Disposition"]


def test_a_month_with_no_device_counts_zero_and_no_older_one_stands_for_it(site):
    page = look(f"{site}/apps/deserted")
    stats = page.pairs("#people .stat", "dt", "dd")
    assert stats["Monthly active devices"] == "0 in November 2026; 50 in September 2026"
    assert page.texts("#retention tbody td") == [
        *["No device was active"] * 3,
        "25% 50 of 200 new in Aug",
    ]


def test_the_counts_obey_the_devices_filter(site):
    for kind, count in (("new", "200"), ("returning", "40")):
        page = look(f"{site}{APP}?devices={kind}&by=month&to=2026-11-30")
        assert page.pairs("#people .stat", "dt", ".big")[f"Monthly {kind} devices"] == count
        assert page.chart("#people")["points"][-1]["y"] == [int(count)]


def test_a_releases_counts_are_not_called_exact(site):
    assert "exact" in look(site + APP).text("#people .card-foot p")
    note = look(f"{site}{APP}?plan=2.0").text("#people .card-foot p")
    assert ("exact" in note, "leave out those that upgraded to 2.0" in note) == (False, True)


def test_containers_are_told_apart_beside_the_counts(site):
    page = look(f"{site}/apps/budgeted")
    assert page.text("#environments li") == "Where they ran in November 2026"
    assert page.pairs("#environments li", "a", ".value") == {"machine": "1,200", "container": "300"}
    assert page.follow("#environments a", "machine").text("#people .big") == "1,200"
    assert look(site + APP).texts("#environments") == []
