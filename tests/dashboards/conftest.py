"""One store for all the dashboard's tests: the demo's, and apps that are hard to show."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from hubbub_aggregator import publish
from hubbub_lab.demo import daily_uploads
from hubbub_store._open import opened
from tests.dashboards import apps
from tests.dashboards.notes import release_plans
from tests.support import browsers
from tests.support.clocks import NOW, ON_FIXED_DATE, on_fixed_date
from tests.support.dashboards import AWKWARD, awkward_plan
from tests.support.filling import fill
from tests.support.plans import plan_of
from tests.support.programs import require
from tests.support.servers import serving

expect.set_options(timeout=30_000)


def visits():
    source = random.Random(1)
    for day in daily_uploads(release_plans(), 5000, NOW):
        yield from day
    for app in apps.ALL:
        yield from app()
    plan = awkward_plan()
    for at in range(12_000):
        name = source.choice(AWKWARD)
        yield plan, {"pick": name, "typed": name}, {"kind": name}, NOW - at % 3 * 86_400
    items = [f"item {at}" for at in range(10_000)]
    plan = plan_of(f'app = "big"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = {items}')
    for at in range(2000):
        yield plan, {"pick": items[at % 4]}, {}, NOW


@pytest.fixture(scope="session")
def store_file(tmp_path_factory):
    """Its data ends on the fixed date, so whatever reads it must run on that date too."""
    path = str(tmp_path_factory.mktemp("dashboard") / "hubbub.db")

    async def make():
        async with opened(path) as store:
            await fill(store, visits())
            await publish(store, plan_of('app = "empty"\nepsilon = 1\n[metrics.on]\ntype = "flag"'))

    # Playwright may have taken this thread's event loop.
    with on_fixed_date(), ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, make()).result()
    return path


@pytest.fixture(scope="session")
def site(store_file):
    """The address of a dashboard that needs no token."""
    with serving(store=store_file, env=ON_FIXED_DATE) as server:
        yield server.dashboard_url
        assert "Traceback" not in server.output()


@pytest.fixture(scope="session")
def guarded(store_file):
    """The address of one under the base path /stats, with the token "open sesame"."""
    flags = ["--token", "open sesame", "--base-path", "/stats"]
    with serving(store=store_file, args=flags, env=ON_FIXED_DATE) as it:
        yield it.dashboard_url.removesuffix("/").removesuffix("/stats")
        assert "sesame" not in it.output()


@pytest.fixture(scope="module")
def browser():
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """It fails its test on any console error, and on any request to another origin."""
    page, errors, origins = browser.new_page(), [], set()
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: origins.add(urlsplit(request.url).netloc))
    page.errors = errors
    yield page
    page.close()
    assert errors == []
    assert len(origins) == 1


@pytest.fixture(scope="module")
def firefox():
    with browsers.firefox() as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """The test runs in each browser."""
    if request.param == "firefox":
        yield request.getfixturevalue("firefox")
        return
    with request.getfixturevalue("browser").new_context(ignore_https_errors=True) as context:
        yield browsers.ChromiumTab(context.new_page())
