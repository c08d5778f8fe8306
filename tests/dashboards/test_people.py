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
    assert stats["Monthly active devices"] == f"240 in {LAST_MONTH} {MONTHS[-1][:4]}"
    assert stats["Daily active devices"].startswith("240 on 5 ")
    assert stats["New devices"].startswith("200 in ")
    assert stats["New devices"].endswith("83% of those active")
    points = page.follow("#people .presets a", "Month").chart("#people")["points"]
    assert [(each["x"], each["y"]) for each in points] == list(
        zip(MONTHS, ([0, 400], [100, 0], [40, 200]), strict=True)
    )


def test_retention_is_of_those_that_were_new_so_long_before(site):
    for query in ("", "?plan=2.0"):
        cells = look(site + APP + query).texts("#retention td.stacked")
        assert cells == ["10% 40 of 400", "25% 100 of 400"]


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
