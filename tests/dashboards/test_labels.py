"""A figure says whom it is of, is no bolder than it has a right to be, and gives true reasons."""

import re
from html import unescape

import pytest

from tests.dashboards.apps import LONG, MONDAY, days_ago
from tests.support.dashboards import get, look

SHIPPED, ODD, WISH = "/apps/shipped", "/apps/odd", "/apps/words/metrics/wish"


def percent(text):
    return float(re.search(r"[\d.]+(?=%)", text)[0])


def test_the_filters_stand_beside_every_figure(site):
    page = look(f"{site}{SHIPPED}/metrics/features?segment.os=linux&plan=2.0")
    for card in ("#trend", "#items"):
        assert page.texts(f"{card} .applied") == ["os linux", "release 2.0"]
    overview = look(f"{site}{SHIPPED}?segment.os=linux")
    for card in ("#people", "#adoption", "[data-metric=features]"):
        assert overview.texts(f"{card} .applied") == ["os linux"]
    query = "segment.os=macos&plan=2.0&baseline.plan=1.9"
    comparison = look(f"{site}{SHIPPED}/metrics/features/compare?{query}")
    assert comparison.text("#changes .card-head p") == (
        "Release 2.0 (750 uploads) against release 1.9 (2,400 uploads) os macos"
    )


def test_a_share_is_of_devices_within_one_period_and_of_uploads_over_several(site):
    path, day = f"{site}/apps/odd/metrics/tool", days_ago(3)
    assert look(path).text("#items .whom").startswith("3,000 uploads, ")
    one_day = look(f"{path}?from={day}&to={day}")
    assert one_day.text("#items .whom").startswith("600 devices on ")
    assert "Each device counts once" in one_day.text("#reading")


def test_an_item_that_only_some_releases_list_is_of_their_uploads(site):
    page = look(f"{site}{SHIPPED}/metrics/features?item=zoom")
    assert page.text("#trend .whom").startswith("1,501 uploads")
    assert "zoom of the 1,501 that list it" in page.texts("#items .name")


def test_a_small_app_gets_a_trend_that_can_be_read(site):
    page = look(f"{site}/apps/small/metrics/features?item=sync")
    assert page.text("#trend .presets [aria-current]") != "Day"
    first, last = map(percent, re.findall(r": (\S+%)", page.text(".journey")))
    assert first < 40 < 55 < last
    assert page.follow(".journey a").texts(".outcome .tag") == ["Real rise"]
    assert len(page.follow("#trend .presets a", "Day").texts("#trend tbody tr")) == 60


def test_a_median_has_a_trend_and_a_split_and_is_called_faster(site):
    page = look(f"{site}{SHIPPED}/metrics/startup_ms")
    assert page.text("#focus bdi") == "Median"
    assert len(page.texts("#trend tbody .value")) > 1
    rows = page.pairs("[data-split=plan] li", "bdi", ".value")
    assert float(rows["2.0"]) < 400 < float(rows["1.10"])
    assert page.follow("#distribution a", "90th percentile").text("#focus bdi") == "90th percentile"
    verdicts = page.follow("[data-split=plan] .more").pairs(
        "#changes tbody tr", ".name", ".outcome"
    )
    assert verdicts["Median"] == verdicts["90th percentile"] == "Faster"


def test_a_cut_string_shows_that_it_is_cut(site):
    page = look(f"{site}{WISH}?check=export+notes+to+html")
    assert "export notes…" in page.texts("#items .name")
    assert "publish" in page.texts("#items .name")
    assert page.text("#check dt").startswith("export notes… All that start so")
    [warning] = get(f"{site}/v1{WISH}?item=export+notes+to+html").json()["warnings"]
    assert warning in page.text("#check")
    trend = page.follow("#check dt a").text("#trend")
    assert "counts every string that starts so" in trend
    assert "to html" not in trend


def test_a_guess_with_a_stray_space_is_no_denial(site):
    guesses = look(f"{site}{WISH}?check=publish+").pairs("#check .pairs div", "dt", "dd")
    assert list(guesses) == ["publish", "publish␣"]
    assert 20 < percent(guesses["publish"]) < 27


def test_a_percentile_in_the_open_bucket_is_over_its_edge(site):
    assert look(site + ODD).texts("[data-metric=wait] dd") == ["over 2,500"] * 3
    page = look(f"{site}{ODD}/metrics/wait")
    assert page.text(".headline") == "over 2,500"
    assert set(page.texts("[data-split] li .value")) == {"over 2,500"}


def test_buckets_have_separators_for_thousands(site):
    page = look(f"{site}{ODD}/metrics/wait")
    names = page.texts("#items tbody .name")
    assert "1,000" in names[0]
    assert not re.search(r"\d{4}", " ".join(names))
    assert [point["x"] for point in page.chart("#distribution")["points"]] == [
        name.replace("<", "&lt;").replace(">", "&gt;") for name in names
    ]


def test_what_cannot_be_told_from_zero_is_bold_nowhere(site):
    page = look(f"{site}{ODD}/metrics/tool?item=fax")
    assert page.text(".headline").startswith("At most")
    assert [row.split(" ", 1)[1][:7] for row in page.texts("[data-split] li")] == ["at most"] * 2
    assert page.texts("[data-split] .value, [data-split] svg, #trend tbody .value") == []


@pytest.mark.parametrize("metric", ["unused", "rating"])
def test_what_nobody_recorded_has_no_median_or_average(site, metric):
    card = look(site + ODD).text(f"[data-metric={metric}] .lead")
    assert card.startswith("Too few recorded a value")
    page = look(f"{site}{ODD}/metrics/{metric}")
    assert "Too few recorded a value" in page.text()
    assert page.texts(".big") == []
    query = "segment.os=linux&baseline.segment.os=macos"
    assert (
        "too few recorded a value" in look(f"{site}{ODD}/metrics/{metric}/compare?{query}").text()
    )


def test_days_before_an_item_existed_say_that_it_was_not_collected(site):
    page = look(f"{site}{SHIPPED}/metrics/features?item=zoom&by=day")
    assert page.texts("#trend tbody .both") == ["Not collected"] * 15
    assert "few reports" not in page.text("#trend").lower()


def test_an_empty_side_is_called_empty(site):
    query = f"plan=2.0&baseline.plan=1.9&baseline.to={days_ago(40)}"
    text = look(f"{site}{SHIPPED}/metrics/features/compare?{query}").text(".empty")
    assert "no uploads No upload matches." in text


def test_a_small_crowd_on_text_is_not_said_to_have_nothing_in_common(site):
    ours, theirs = days_ago(3), days_ago(4)
    query = f"from={ours}&to={ours}&baseline.from={theirs}&baseline.to={theirs}"
    text = look(f"{site}{WISH}/compare?{query}").text("#changes")
    assert "No string is common enough to be found" in text


def test_an_item_with_too_few_reports_is_not_only_in_the_other_side(site):
    query = f"plan=2.0&baseline.plan=&baseline.from={days_ago(20)}&baseline.to={days_ago(6)}"
    unlisted = look(f"{site}{SHIPPED}/metrics/features/compare?{query}").texts(".unmatched")
    assert [text[:7] for text in unlisted] == ["Only in"] * 2
    query = f"from={days_ago(1)}&baseline.from=&baseline.to={days_ago(6)}"
    page = look(f"{site}/apps/sparse/metrics/pick/compare?{query}")
    assert page.text(".unmatched").startswith("Too few reports in ")


def test_only_a_selection_that_still_grows_is_told_to_wait(site):
    path = f"{site}/apps/weekly/metrics/on"
    finished = look(f"{path}?from={days_ago(21, MONDAY)}&to={days_ago(15, MONDAY)}").text()
    assert "Four times the uploads would halve it: choose more" in finished
    assert "more days of uploads" not in finished
    assert "About 180 more days of uploads" in look(f"{site}/apps/small/metrics/crashed").text()


def test_the_wait_for_an_item_counts_only_the_uploads_that_list_it(site):
    """The 1,501 uploads that list zoom came in the last week, so 4,503 more take three weeks."""
    text = look(f"{site}{SHIPPED}/metrics/features?item=zoom").text()
    assert re.search(r"About (\d+) more days", text)[1] == "21"


def test_a_change_is_the_difference_of_the_figures_beside_it(site):
    page = look(f"{site}{SHIPPED}/metrics/features/compare?plan=2.0&baseline.plan=1.9")
    rows = page.texts("#changes tbody tr .value")
    assert len(rows) == 15
    for before, after, change in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        assert percent(after) - percent(before) == pytest.approx(float(change), abs=1.1)


def test_a_weekly_comparison_is_labelled_with_the_weeks_used(site):
    ours, theirs = days_ago(5, MONDAY), days_ago(12, MONDAY)
    query = f"from={ours}&to={ours}&baseline.from={theirs}&baseline.to={theirs}"
    titles = look(f"{site}/apps/weekly/metrics/on/compare?{query}").texts("thead .side")
    days = [[int(day) for day in re.findall(r"\b\d\d?\b", title)] for title in titles]
    assert days == [[int(days_ago(it, MONDAY)[-2:]) for it in week] for week in ((14, 8), (7, 1))]


def test_long_names_are_never_cut(site):
    card = look(site + ODD)
    assert card.texts("[data-metric=tool] li bdi") == [LONG + "on", LONG + "off"]
    assert card.texts("[data-metric=tool] li .clip") == []
    assert f"{LONG}off by os" in look(f"{site}{ODD}/metrics/tool?item={LONG}off").text(
        "main .menu-list"
    )


def test_a_rank_that_says_nothing_is_left_out(site):
    ranks = look(f"{site}/apps/big/metrics/pick").texts("tbody .rank")
    assert all(re.fullmatch(r"(\d(–\d)?)?", rank) for rank in ranks)


@pytest.mark.parametrize(
    "path",
    [
        "/apps/notes",
        "/apps/notes/changes",
        "/apps/shipped",
        *(f"/apps/notes/metrics/{name}" for name in ("features", "notes_written", "startup_ms")),
        "/apps/notes/metrics/missing_command",
        "/apps/notes/metrics/features/compare?plan=3.2&baseline.plan=3.1",
        "/apps/empty",
        "/health",
    ],
)
def test_sentences_have_a_space_between_them(site, path):
    paragraphs = re.findall(r"<p\b[^>]*>(.*?)</p>", get(site + path).text, re.DOTALL)
    texts = [unescape(re.sub(r"<[^>]+>", "", paragraph)) for paragraph in paragraphs]
    assert texts
    assert [text for text in texts if re.search(r"[a-z%)][.?:][A-Z“][a-z ]", text)] == []


def test_a_joint_shows_its_table_and_who_has_what(site):
    page = look(f"{site}/apps/paired/metrics/both")
    assert page.text(".outcomes h3") == "Share with exported, of those with…"
    shares = page.pairs(".outcomes > :first-child li", "bdi", ":scope > span")
    assert percent(shares["theme dark"]) == pytest.approx(60, abs=2)
    assert percent(shares["theme light"]) == pytest.approx(20, abs=2)
    assert shares["theme sepia"] == "Too few to tell"
    assert page.texts("#items thead th") == ["theme", "exported: yes", "exported: no"]
    cells = page.pairs("#items tbody tr", "th", "td")
    assert percent(cells["dark"]) == pytest.approx(30, abs=2)
    assert cells["sepia"].startswith("at most")
    assert page.follow("#items td a").text("#focus bdi") == "theme light and exported"
    assert percent(look(f"{site}/apps/paired/metrics/exported").text(".headline")) == pytest.approx(
        40, abs=2
    )
