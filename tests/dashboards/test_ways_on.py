"""No address is a dead end, and each link takes along the filters that it should."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from hubbub.core.periods import DAY
from hubbub_analysis.query import iso_day
from tests.dashboards.apps import MONDAY, days_ago, month_start
from tests.support.dashboards import get, look

APP = "/apps/shipped"
METRIC = f"{APP}/metrics/features"
PAGES = [APP, METRIC, f"{METRIC}/compare"]


def parameters(url):
    return dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("from=yesterday", "“yesterday” is not a date"),
        ("plan=0.1", "There is no release 0.1"),
        ("segment.os=beos", "There is no os “beos”"),
        ("segment.cpu=arm", "is not split by cpu"),
        ("devices=new", "New and returning devices aren’t told apart"),
        ("confidence=2", "That confidence can’t be used"),
    ],
)
def test_a_wrong_filter_keeps_the_form_and_has_a_way_out(site, path, query, title):
    page = look(f"{site}{path}?{query}&to={days_ago(1)}")
    assert title in page.text("#problem h2")
    assert page.soup.select_one("form input[name=to]")["value"] == days_ago(1)
    mended = page.follow("#problem a")
    assert mended.texts("#problem") == []
    assert parameters(mended.url)["to"] == days_ago(1)


def test_a_wrong_baseline_has_a_way_out(site):
    page = look(f"{site}{METRIC}/compare?plan=2.0&baseline.plan=0.1")
    assert page.text("#problem h2") == "There is no release 0.1"
    assert parameters(page.link("#problem a")) == {"plan": "2.0", "baseline.plan": ""}


def test_a_newer_metric_under_an_older_release(site):
    overview = look(f"{site}{APP}?plan=1.9")
    assert "Release 1.9 doesn’t collect exported." in overview.text("[data-metric=exported]")
    assert "doesn’t collect" in look(f"{site}{APP}/metrics/exported/card?plan=1.9").text("article")
    page = overview.follow("[data-metric=exported] a")
    assert page.text("#problem").startswith("Release 1.9 doesn’t collect exported These do: 2.0")
    assert page.follow(".tabs a", "Compare").text("#problem h2") == page.text("#problem h2")


@pytest.mark.parametrize(("path", "prefix"), [*((it, "") for it in PAGES), (PAGES[2], "baseline.")])
def test_reversed_dates_are_put_in_order(site, path, prefix):
    early, late = days_ago(12), days_ago(8)
    base = f"{site}{path}?segment.os=linux&baseline.segment.os=macos&"
    backwards = look(f"{base}{prefix}from={late}&{prefix}to={early}")
    assert "swapped" in backwards.text()
    assert backwards.soup.select_one(f"input[name='{prefix}from']")["value"] == early
    forwards = look(f"{base}{prefix}from={early}&{prefix}to={late}")
    assert backwards.texts("main section") == forwards.texts("main section")


@pytest.mark.parametrize("path", [APP, METRIC])
def test_a_stray_parameter_is_ignored_and_a_mistyped_filter_pointed_out(site, path):
    plain = look(site + path).text()
    assert look(f"{site}{path}?utm_source=chat&fbclid=1").text() == plain
    assert look(f"{site}{path}/").text() == plain
    assert "“os” in the address is not a filter" in look(f"{site}{path}?os=linux").text()


@pytest.mark.parametrize("app", ["weekly", "notes"])
@pytest.mark.parametrize("page", ["", "/changes", "/metrics/{}", "/metrics/{}/compare"])
@pytest.mark.parametrize(
    "query", ["to=9999-12-31", "from=0001-01-01", "from=9999-12-31", "to=0001-01-01&page=x&by=y"]
)
def test_the_ends_of_the_calendar(site, app, page, query):
    page = page.format({"weekly": "on", "notes": "theme"}[app])
    assert look(f"{site}/apps/{app}{page}?{query}").texts("#problem") == []


def test_a_trailing_slash_in_the_api(site):
    assert get(f"{site}/v1/apps/").json() == get(f"{site}/v1/apps").json()


def test_a_preset_keeps_the_other_filters_and_has_as_many_days_as_it_says(site):
    week = look(f"{site}{APP}?segment.os=linux").follow(".presets a", "7 days")
    assert parameters(week.url)["segment.os"] == "linux"
    assert len(week.chart("#people")["points"]) == 7
    both = parameters(
        look(f"{site}{METRIC}/compare?{urlsplit(week.url).query}").link(
            ".actions .tag:nth-of-type(3)"
        )
    )
    assert [both[name] for name in ("baseline.from", "baseline.to", "from", "to")] == [
        days_ago(days) for days in (14, 8, 7, 1)
    ]


def test_a_weekly_app_has_presets_of_whole_weeks(site):
    page = look(f"{site}/apps/weekly").follow(".presets a", "4 weeks")
    assert parameters(page.url) == {"from": days_ago(28, MONDAY), "to": days_ago(1, MONDAY)}
    assert len(page.chart("#people")["points"]) == 4


def test_sides_swap_and_only_what_they_share_is_taken_along(site):
    page = look(f"{site}{METRIC}/compare?segment.os=linux&plan=2.0&baseline.plan=")
    swapped = page.follow("#swap")
    assert parameters(swapped.url) == {"segment.os": "linux", "baseline.plan": "2.0"}
    assert swapped.texts("thead .side") == page.texts("thead .side")[::-1]
    for link in ((".tabs a", "Results"), (".crumbs a",), ("header nav a", "Overview")):
        assert parameters(page.link(*link)) == {"segment.os": "linux"}


def test_releases_go_by_version_and_the_latest_two_with_data_are_compared(site):
    page = look(f"{site}{METRIC}/compare")
    assert page.texts("select[name=plan] option") == ["All", "2.1", "2.0", "1.10", "1.9.1", "1.9"]
    assert parameters(page.url) == {"plan": "2.0", "baseline.plan": "1.10"}


def test_what_changed_leaves_nothing_out_in_silence(site):
    page = look(f"{site}{APP}/changes")
    assert page.text("h3") == "Release 2.0 against 1.10"
    entries = page.texts("article:first-child > .changes li")
    assert len([each for each in entries if " in features " in each and "points" in each]) == 3
    assert "2 more changes in features →" in entries
    assert any(each.startswith("Median of startup_ms") and "faster" in each for each in entries)
    assert [(each.split()[0], each.split()[-1]) for each in entries[-2:]] == [
        ("zoom", "New"),
        ("fax", "Removed"),
    ]
    assert page.text(".skipped") == "Not compared: exported. Not collected on both sides."


def test_a_monthly_metric_is_not_compared_between_two_weeks_of_a_month(site):
    first = iso_day(month_start(1) + 14 * DAY)
    page = look(f"{site}/apps/notes/changes?from={first}&to={first}")
    assert "theme_and_vim. Sent once a month, and the two ranges share a month." in page.text(
        "article:last-of-type .skipped"
    )
