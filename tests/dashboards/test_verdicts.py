"""The three verdicts, what each rests on, and the verdicts on a joint's conditional shares."""

import re

from hubbub_dashboards import digits
from tests.dashboards.apps import days_ago
from tests.support.dashboards import get, look

COMMANDS = "/apps/budgeted/metrics/commands/compare"
JOINT = "/apps/paired/metrics/both"


def test_a_change_between_releases_is_shown_as_that_of_newcomers(site):
    query = "?plan=2.0&baseline.plan=1.0"
    page = look(site + COMMANDS + query)
    [change] = (it for it in get(f"{site}/v1{COMMANDS}{query}").json()["changes"] if it["real"])
    assert page.pairs("tbody tr:has(.tag.up)", ".name", ".outcome") == {"sync": "Real rise"}
    shown = float(page.text("tbody .newcomers .value"))
    assert abs(shown - 100 * change["among_new"]["difference"]) <= 0.5
    assert abs(float(page.text("tbody .change.aside .value")) - 100 * change["difference"]) <= 0.5
    [row] = look(f"{site}/apps/budgeted/changes").texts("article:first-child > .changes li")
    assert row.startswith("sync in commands")
    assert "in newcomers’ first sitting" in row


def test_an_app_of_monthly_metrics_is_compared_by_its_last_whole_months(site):
    page = look(f"{site}/apps/budgeted/changes")
    assert page.texts("h3")[1] == "November 2026 against October 2026"
    assert page.text("article:last-of-type .waiting") == "No change is sure in 2 metrics."


def test_a_month_so_far_against_a_whole_one_is_explained(site):
    query = "?from=2026-12-01&baseline.from=2026-11-01&baseline.to=2026-11-30"
    page, answer = look(site + COMMANDS + query), get(f"{site}/v1{COMMANDS}{query}").json()
    assert "December's 1,500 devices so far" in page.text("#changes .card-head")
    assert answer["doubts"]
    for sentence in (*answer["doubts"].values(), *answer["notes"]):
        assert sentence.replace("`", "") in page.text("#changes")


def test_what_changed_has_a_second_tier_and_always_says_that_changes_can_hide(site):
    page = look(f"{site}/apps/regulars/changes")
    release = "article:first-child"
    assert page.texts(f"{release} > .changes li") == []
    assert page.text(f"{release} .second-tier summary").startswith("Differs, but that may be who")
    compared = page.follow(f"{release} .second-tier a")
    assert compared.text("#verdict") == "No change is sure"
    assert compared.text("tbody .outcome").startswith("Differs")
    for app in ("regulars", "shipped"):
        assert "Small changes can hide" in look(f"{site}/apps/{app}/changes").text(release)


def test_a_change_within_one_segment_is_named_with_it_and_leads_there(site):
    page = look(f"{site}/apps/patchy/changes")
    link = "article:first-child > .changes li:has(.applied) a"
    assert page.text(link).startswith("crashed os linux")
    compared = page.follow(link)
    assert "segment.os=linux" in compared.url
    assert compared.text("tbody .outcome") == "Real rise"


def test_rounding_never_puts_zero_in_the_range_of_a_real_change():
    assert str(digits.difference(0.04, 0.0037, 0.0763, True)) == "+4 (0 to +8)"
    assert str(digits.difference(0.04, 0.0037, 0.0763, True, is_real=True)) == "+4 (+0.3 to +8)"
    assert str(digits.difference(-400, -790, -12, False, is_real=True)) == "-400 (-800 to -10)"


def test_a_conditional_share_has_a_verdict_a_trend_and_a_comparison(site):
    page = look(site + JOINT)
    assert re.fullmatch(
        r"Really higher: theme dark against theme light, \+(3[5-9]|4[0-5])[.\d]* points .*",
        page.text("#conditionals .contrast"),
    )
    focused = page.follow("#conditionals .top-items a", "theme dark")
    assert focused.text("#focus").startswith("exported, of those with theme dark")
    [run] = look(focused.url + "&by=day").chart("#trend")["runs"]
    assert [round(point["y"], 1) for point in run] == [0.6] * 3
    compared = look(
        f"{site}{JOINT}/compare?from={days_ago(1)}&baseline.from=&baseline.to={days_ago(2)}"
    )
    verdicts = compared.pairs("tbody tr", ".name", ".outcome")
    assert verdicts["exported, of those with theme dark"].startswith("Could be noise")
