"""`hubbub snapshot`, and its site in a browser."""

import asyncio
import functools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from click.testing import CliRunner
from playwright.sync_api import expect

from hubbub.core.periods import DAY
from hubbub_cli._main import hubbub
from hubbub_dashboards import digits
from hubbub_store import opened
from tests.support.clocks import NOW, on_fixed_date
from tests.support.dashboards import AWKWARD
from tests.support.filling import fill
from tests.support.plans import plan_of

LONG = "settings.editor.appearance.line_numbers.show_relative_numbers"
TYPED = "</text><script>"
SCHEMA = f"""
app = "notes"
epsilon = 20
send = "early"
count_devices = true
[metrics.pick]
type = "choice"
description = "<script>f()</script>"
items = {json.dumps(AWKWARD)}
[metrics.setting]
type = "choice"
items = ["{LONG}", "short"]
[metrics.crashed]
type = "flag"
[metrics.wait]
type = "histogram"
buckets = [1000, 2500]
[metrics.length]
type = "number"
min = -5
max = 5
[metrics.both]
type = "joint"
of = ["crashed", "wait"]
"""


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshot") / "hubbub.db"
    plan = plan_of(SCHEMA, "1.0")
    words = plan_of('app = "words"\nepsilon = 12\n[metrics.typed]\ntype = "text"\nmax_length = 16')

    def visits():
        for at in range(6000):
            values = {"pick": AWKWARD[at % 5], "crashed": at % 4 == 0, "wait": at % 3000}
            yield (
                plan,
                values | {"length": -2, "setting": LONG},
                {},
                NOW - (70, 45, 38, 31)[at // 1500] * DAY,
            )
        for at in range(4000):
            yield words, {"typed": [TYPED, None][at % 2]}, {}, NOW - 45 * DAY
        yield plan_of(SCHEMA.replace('"notes"', '"new"')), {}, {}, NOW

    async def make():
        async with opened(str(path)) as store:
            await fill(store, visits())

    with on_fixed_date():
        apart(asyncio.run, make())
    return path


def apart(function, *arguments):
    with ThreadPoolExecutor() as thread:  # Playwright may have taken this thread's event loop
        return thread.submit(function, *arguments).result()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "public" / "stats"


@pytest.fixture
def run(filled, folder, tmp_path):
    store = tmp_path / "hubbub.db"
    store.write_bytes(filled.read_bytes())

    def run(*flags, status=0):
        arguments = ["snapshot", "-o", str(folder), "--store", str(store), *flags]
        with on_fixed_date():
            result = apart(CliRunner(catch_exceptions=False).invoke, hubbub, arguments)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def address(tmp_path):
    """Of the site, under a path of a plain file server, as on GitHub Pages."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "public")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/stats/"
        server.shutdown()


def data_of(folder):
    return json.loads((folder / "data.json").read_bytes())


def everything_in(folder):
    return "".join(path.read_text(encoding="utf-8") for path in folder.iterdir())


def test_strings_appear_only_if_asked_for_and_stay_text(run, folder):
    run("words")
    assert data_of(folder)["metrics"] == []
    assert "Read them" in run("words", "--strings", "--badge", f"typed:{TYPED}")
    (typed,) = data_of(folder)["metrics"]
    assert [each["name"] for each in typed["latest"]["figures"]] == [TYPED]
    assert TYPED not in everything_in(folder)
    badges = list(folder.glob("metric-*.svg"))
    assert len(badges) == 2
    for badge in badges:
        assert f"typed: {TYPED}" in ElementTree.parse(badge).getroot().itertext()
    run("words")
    assert "script&gt;" not in everything_in(folder)
    assert "script\\u003e" not in everything_in(folder)
    assert not list(folder.glob("metric-*.svg"))


def test_any_item_has_a_badge_of_its_own(run, folder):
    run("notes", *(f"--badge=pick:{item}" for item in AWKWARD), "--without", "crashed")
    files = [each["file"] for each in data_of(folder)["badges"]]
    assert sorted(files) == sorted(path.name for path in folder.glob("*.svg"))
    assert sum(name.startswith("metric-pick~") for name in files) == len(AWKWARD)
    assert "monthly-devices.svg" in files
    assert "metric-crashed.svg" not in files
    for name in files:
        tags = {each.tag.partition("}")[2] for each in ElementTree.parse(folder / name).iter()}
        assert tags == {"svg", "title", "clipPath", "rect", "g", "text"}


def test_an_app_with_no_finished_period_is_told_when_it_will_have_one(run, folder):
    output = run("new")
    assert "no figures yet" in output
    assert "7 days after their period ends" in output
    assert {each["message"] for each in data_of(folder)["badges"]} == {"no data"}
    assert "Nothing is published yet" in everything_in(folder)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["mail"], 1, "Known: new, notes, words"),
        (["notes", "--badge", "pick"], 2, "METRIC:ITEM"),
        (["notes", "--badge", "crashed:maybe"], 1, "Known: true"),
        (["notes", "--without", "crash"], 1, "no metric 'crash'"),
        (["notes", "--describe", "2.0"], 1, "Known: 1.0"),
        (["words", "--badge", "typed:x"], 1, "Add --strings"),
        (["notes", "--from", "2026-01-01"], 2, "No such option"),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_is_written(run, folder, flags, status, message):
    assert message in run(*flags, status=status)
    assert not folder.exists()


def test_other_files_in_the_folder_are_safe(run, folder):
    folder.mkdir(parents=True)
    for name in ("index.html", "logo.svg"):
        (folder / name).write_text("mine")
    assert "not a snapshot's" in run("notes", status=1)
    assert (folder / "index.html").read_text() == "mine"
    (folder / "index.html").unlink()
    assert "Froze" in run("notes")
    assert "Froze" not in run("notes")
    assert (folder / "logo.svg").read_text() == "mine"
    assert "Can't write" in run("notes", "-o", str(folder / "logo.svg" / "x"), status=1)


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (360, "dark")])
def test_the_page_shows_its_data_and_loads_only_its_badges(
    run, folder, address, page, width, theme
):
    run("notes")
    data, asked = data_of(folder), []
    page.on("request", lambda request: asked.append(request.url.removeprefix(address)))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    page.goto(address)
    assert sorted(asked) == sorted(["", *(each["file"] for each in data["badges"])])
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("script").count() == 1
    assert Axe().run(page).response["violations"] == []

    monthly = data["devices"]["month"][-1]["count"]
    expect(page.locator(".stat .big").first).to_have_text(f"{monthly:,}")
    pick = data["metrics"][0]["latest"]["figures"][0]
    shown = digits.share(pick["value"], pick["low"], pick["high"])
    card = page.locator("[data-metric=pick]")
    expect(card.locator(".bars tbody tr").first).to_contain_text(f"{shown.value}{shown.interval}")
    expect(card).to_contain_text("<script>f()</script>")
    expect(card).to_contain_text(AWKWARD[0])
    expect(card.locator(".plot polyline").first).to_be_visible()
    expect(page.locator(".collected")).to_contain_text("crashed: yes or no")

    background = "getComputedStyle(document.body).backgroundColor"
    before = page.evaluate(background)
    assert before == {"light": "rgb(246, 247, 249)", "dark": "rgb(14, 16, 22)"}[theme]
    page.get_by_role("button", name="Switch between light and dark").click()
    assert page.evaluate(background) != before


def test_the_page_works_from_a_disk_in_each_browser(run, folder, tab):
    run("words", "--strings")
    tab.go((folder / "index.html").as_uri())
    assert TYPED in tab.text("[data-metric=typed]")
    assert (
        tab.run("getComputedStyle(document.querySelector('.card')).borderTopLeftRadius") == "12px"
    )
    assert tab.run("[...document.images].every((image) => image.naturalWidth)")
