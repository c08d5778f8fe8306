"""One store for all the dashboard's tests: the demo's month, and apps that are hard to show."""

import asyncio
import random
import time

import pytest

from hubbub_aggregator import publish
from hubbub_lab.demo import daily_visits, release_plans
from hubbub_store._open import opened
from tests.support.dashboards import AWKWARD, awkward_plan
from tests.support.filling import fill
from tests.support.plans import plan_of
from tests.support.servers import serving


def visits():
    now, source = time.time(), random.Random(1)
    for day in daily_visits(release_plans(), 2500, now):
        yield from day
    plan = awkward_plan()
    for at in range(12_000):
        name = source.choice(AWKWARD)
        yield plan, {"pick": name, "typed": name}, {"kind": name}, now - at % 3 * 86_400
    items = [f"item {at}" for at in range(10_000)]
    plan = plan_of(f'app = "big"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = {items}')
    for at in range(2000):
        yield plan, {"pick": items[at % 4]}, {}, now


@pytest.fixture(scope="session")
def store_file(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("dashboard") / "hubbub.db")

    async def make():
        async with opened(path) as store:
            await fill(store, visits())
            await publish(store, plan_of('app = "empty"\nepsilon = 1\n[metrics.on]\ntype = "flag"'))

    asyncio.run(make())
    return path


@pytest.fixture(scope="session")
def site(store_file):
    """The address of a dashboard that needs no token."""
    with serving(store=store_file) as server:
        yield server.dashboard_url
        assert "Traceback" not in server.output()


@pytest.fixture(scope="session")
def guarded(store_file):
    """The address of one under the base path /stats, with the token "open sesame"."""
    with serving(store=store_file, args=["--token", "open sesame", "--base-path", "/stats"]) as it:
        yield it.dashboard_url.removesuffix("/").removesuffix("/stats")
        assert "sesame" not in it.output()
