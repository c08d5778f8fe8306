"""A figure says whom and what it is of, why it is missing, and how sure it is, wherever it is."""

import re

import pytest

from hubbub_dashboards._pages.rows import search
from tests.dashboards.apps import days_ago
from tests.support.dashboards import get, look

APP = "/apps/budgeted"
DECEMBER = "from=2026-12-01&to=2026-12-31"


def test_a_month_that_is_not_over_is_so_far_on_every_page(site):
    whom = "December's 1,500 devices so far"
    page = look(f"{site}{APP}/metrics/commands?{DECEMBER}")
    assert page.texts(".whom") == [whom, whom]
    assert "at any time in the month, so far" in page.text("#reading")
    assert look(f"{site}{APP}?{DECEMBER}").text("[data-metric=commands] .scope") == f"Of {whom}"
    rows = look(f"{site}{APP}/metrics/commands").texts("#trend tbody th")
    assert [row.removesuffix(" Provisional") for row in rows] == [
        "December 2026, so far",
        "November 2026",
        "October 2026",
    ]


def test_a_month_so_far_is_not_an_end_of_a_trend(site):
    page = look(f"{site}{APP}/metrics/commands?item=sync")
    assert re.findall(r"(\w+) 2026", page.text(".journey")) == ["October", "November"]
    assert "These ranges overlap" in page.text(".journey")
    assert page.texts(".journey strong") == []


def test_a_type_that_is_not_followed_is_a_reading_at_the_first_run(site):
    tag = "Read at the month’s first run"
    cards = look(site + APP).pairs("[data-metric]", "h3", ".scope")
    assert (tag in cards["shell"], tag in cards["commands"]) == (True, False)
    page = look(f"{site}{APP}/metrics/shell")
    assert tag in page.text("#trend")
    assert "and not the month's use" in page.text("#reading")


def test_the_promise_explains_the_budget_and_the_check_ins(site):
    promise = look(site + APP).text("#privacy")
    assert "at most 32 in any twelve months" in promise
    assert "at most 4 times in them: when it is new, and then in one month out of 4" in promise
    assert "To follow commands through a period" in promise
    without = look(f"{site}/apps/small").text("#privacy")
    assert ("adds up over time" in without, "check" in without) == (True, False)


def test_an_item_that_nobody_uses_is_only_ever_an_upper_bound(site):
    page = look(f"{site}/apps/odd/metrics/tool?item=fax&by=day")
    assert re.fullmatch(r"At most [\d.]+% of devices", page.text("#trend .headline"))
    assert page.text(".headline + p").startswith("in an average day, among 3,000 uploads")
    chart = page.chart("#trend")
    assert (chart["runs"], [each["points"] for each in chart["limits"]]) == ([], ["down"] * 5)
    assert page.texts("[data-split] .value, #trend .value") == []
    month = look(f"{site}{APP}/metrics/commands?item=fax&{DECEMBER}")
    assert month.text("#trend .headline").endswith("% of devices")
    assert month.text(".headline + p") == "among December's 1,500 devices so far"


def test_a_percentile_in_the_open_bucket_is_not_charted_as_a_line(site):
    chart = look(f"{site}/apps/odd/metrics/wait?item=p90&by=day").chart("#trend")
    assert chart["runs"] == []
    assert {(each["y"], each["points"]) for each in chart["limits"]} == {(2500, "up")}


def test_a_new_item_opens_with_a_trend_of_the_uploads_that_list_it(site):
    page = look(f"{site}/apps/shipped/metrics/features?item=zoom")
    assert len(page.chart("#trend")["moments"]) == 5
    assert page.texts("#trend tbody tr:has(.value) td:first-of-type") == ["301", *["300"] * 4]
    assert set(page.texts("#trend tbody .both")) == {"Not collected"}


def test_part_of_a_week_is_named_by_its_days(site):
    page = look(f"{site}/apps/small/metrics/features?by=week")
    titles = page.texts("#trend tbody th")
    assert (titles[0], titles[-1]) == ("14 to 16 Dec 2026 Provisional", "18 Oct 2026")
    assert re.findall(r"Week of (\d+ \w+)", page.text(".journey")) == ["19 Oct", "7 Dec"]
    assert "overlap" not in page.text(".journey")


def test_dates_whose_releases_lack_the_metric_are_not_said_to_have_no_uploads(site):
    text = look(f"{site}/apps/shipped/metrics/exported?to={days_ago(10)}").text(".empty")
    assert text.startswith("Not collected The uploads that match are from releases that do not")


@pytest.mark.parametrize("app", ["small", "big", "weekly", "deserted", "budgeted"])
def test_every_range_of_dates_that_is_offered_has_uploads(site, app):
    links = look(f"{site}/apps/{app}").soup.select("form .presets a")
    counts = [get(f"{site}/v1{link['href']}").json()["uploads"] for link in links]
    assert all(counts)
    assert len(counts) > 1 or app == "deserted"


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("windows 95", ["windows95", "Windows_95"]),
        ("windows95", ["windows95", "Windows_95"]),
        ("--dry run", ["--dry-run"]),
        ("_", ["Windows_95"]),
        ("windows 11", []),
    ],
)
def test_a_search_ignores_case_and_separators(wanted, found):
    assert search(["windows95", "Windows_95", "--dry-run"], {"q": wanted}, str) == found


def test_a_match_without_a_rank_is_not_called_no_match(site):
    page = look(f"{site}/apps/odd/metrics/tool?q=fax")
    assert page.text("#items .waiting") == "1 item matching “fax” is below, with no rank."
    compared = look(
        f"{site}/apps/shipped/metrics/features/compare?plan=2.0&baseline.plan=1.9&q=zoom"
    )
    assert "matches" not in compared.text("#changes")
    assert [text.count("zoom") for text in compared.texts(".unmatched")] == [1]
