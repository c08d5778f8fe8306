"""The dashboard in the system's Chromium, as a new user meets it."""

import csv
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from hubbub_lab.demo import DAYS
from tests.dashboards.notes import release_plans
from tests.support.dashboards import get

PAGES = [
    "/",
    "/health",
    "/apps/notes",
    *(f"/apps/notes/metrics/{name}" for name in release_plans()[-1].metrics),
    "/apps/notes/metrics/features/compare",
    "/apps/notes/metrics/notes_written/compare",
    "/apps/notes/metrics/theme?segment.os=other",
    "/apps/notes/metrics/startup_ms/compare",
    "/apps/notes/metrics/missing_command?plan=3.0",
    "/apps/budgeted",
    "/apps/budgeted/setup",
    "/apps/budgeted/metrics/commands?item=fax",
    "/apps/budgeted/metrics/commands/compare",
    "/apps/regulars",
    "/apps/paired/metrics/both",
    "/apps/shipped",
    "/apps/odd",
    "/apps/odd/metrics/tool/compare",
    "/apps/empty",
    "/apps/big/metrics/pick",
    "/apps/awkward",
    "/apps/awkward/metrics/pick",
    "/apps/awkward/metrics/typed",
    "/apps/awkward/metrics/pick/compare",
]


def assert_shows(value, interval, figure):
    """The value is the API's to its last digit, and the bounds are rounded outwards."""
    shown, low, high = map(float, re.findall(r"[-+]?[\d.]+", f"{value} {interval}"))
    step = 10.0 ** -len(value.rstrip("%").partition(".")[2])
    exact = [100 * each for each in figure]
    assert abs(shown - exact[0]) <= step / 2 + 1e-9
    assert exact[1] - step < low <= exact[1] + 1e-9
    assert exact[2] - 1e-9 <= high < exact[2] + step


def assert_ranks(page, answer):
    items = [item for item in answer["items"] if item["above_zero"]]
    rows = page.locator("#items tbody tr")
    expect(rows.locator(".name bdi")).to_have_text([item["name"] for item in items])
    for row, item in zip(rows.all(), items, strict=True):
        texts = (row.locator(part).inner_text() for part in (".value", ".range"))
        assert_shows(*texts, (item["share"], item["low"], item["high"]))


def test_overview_metric_filter_export_and_compare(page, site):
    api = f"{site}/v1/apps/notes/metrics/features"
    page.goto(site)
    page.get_by_role("main").get_by_role("link", name="notes").click()
    expect(page.get_by_text(f"{get(api).json()['uploads']:,} uploads").first).to_be_visible()
    page.get_by_role("heading", name="What changed").scroll_into_view_if_needed()  # to load it
    expect(page.get_by_role("link", name=re.compile("Median.*faster")).first).to_be_visible()

    page.get_by_role("link", name="features", exact=True).click()
    assert_ranks(page, get(api).json())
    expect(page.locator("#rest li", has_text="fax")).to_contain_text("at most")
    page.locator("#items").get_by_role("link", name="search").click()
    expect(page.locator("#trend .chart svg").first).to_be_visible()
    page.locator("#trend").get_by_role("link", name="Day").click()
    page.wait_for_url("**by=day**")
    page.locator("#trend").get_by_text("Show as a table").click()
    expect(page.locator("#trend tbody tr")).to_have_count(DAYS)

    page.locator("select[name='segment.os']").select_option("macos")
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("**segment.os=macos**")
    filtered = get(f"{api}?segment.os=macos").json()
    assert_ranks(page, filtered)

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Estimates as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig") as file:
        exported = [float(row["value"]) for row in csv.DictReader(file) if row["figure"] == "item"]
    assert exported == [item["share"] for item in filtered["items"]]

    page.keyboard.press("Escape")
    page.get_by_role("link", name="Compare", exact=True).click()
    page.wait_for_url("**/compare?**")
    assert parse_qs(urlsplit(page.url).query)["segment.os"] == ["macos"]


def test_a_comparison_shows_the_real_changes_that_the_api_finds(page, site):
    path = "apps/shipped/metrics/features"
    page.goto(f"{site}/{path}?segment.os=macos")
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.get_by_role("heading", name="5 real changes")).to_be_visible()
    change = get(f"{site}/v1/{path}/compare?{urlsplit(page.url).query}").json()["changes"][0]
    row = page.get_by_role("row").filter(has_text="Real rise").first
    assert (change["name"], change["real"]) == (row.locator("th").inner_text(), True)
    texts = (row.locator(part).last.inner_text() for part in (".value", ".range"))
    assert_shows(*texts, (change["difference"], change["low"], change["high"]))


def test_ten_thousand_items_can_be_searched_by_keyboard(page, site):
    page.goto(f"{site}/apps/big/metrics/pick")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.get_by_role("searchbox").focus()
    page.keyboard.type("ITEM 9999\n")
    expect(page.locator("#rest li a")).to_have_text(["item 9999"])


def test_a_guess_at_a_string_gets_an_interval(page, site):
    page.goto(f"{site}/apps/notes/metrics/missing_command")
    page.locator("textarea").fill("no such wish\npublish")
    page.get_by_role("button", name="Estimate").click()
    expect(page.locator("#check")).to_contain_text(re.compile(r"publish\s*1\d.*% to ", re.S))


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
@pytest.mark.parametrize("path", PAGES)
def test_a_page_is_accessible_and_fits_and_keeps_names_as_text(page, site, path, theme, width):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 4000})
    page.goto(site + path)
    expect(page.locator("[data-load] .waiting", has_text="…")).to_have_count(0)
    expect(page.locator(".chart:not(:has(svg))")).to_have_count(0)
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("main img, main script, main b, main i").count() == 0
    if "awkward" in path:
        expect(page.get_by_role("main")).to_contain_text("<img src=x onerror=f()>")


def test_no_figure_of_retention_is_cut_off_on_a_phone(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}/apps/notes")
    table = page.locator("#retention .across")
    assert table.locator(".value").count() > 2
    assert table.evaluate("box => box.scrollWidth - box.clientWidth") == 0
