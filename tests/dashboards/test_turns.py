"""How many queries run and wait, and what becomes of those whose reader has gone."""

import asyncio
from types import SimpleNamespace
from urllib.parse import urlencode

import aiohttp
import pytest

from hubbub.core.fields import MAX_TEXT
from hubbub_aggregator import publish
from hubbub_analysis.query import MAX_ASKED_ITEMS
from hubbub_cli import _roles
from hubbub_cli._ports import url_of
from hubbub_cli._settings import Settings
from hubbub_collector import bind
from hubbub_dashboards._turns import RUNNING_QUERIES, WAITING_QUERIES
from hubbub_store import opened
from tests.support.intake import eventually
from tests.support.plans import plan_of


@pytest.fixture
async def served(tmp_path):
    async with opened(str(tmp_path / "hubbub.db")) as store:
        listener = bind("127.0.0.1", 0)
        async with (
            _roles.dashboard(Settings(""), store, listener, ""),
            aiohttp.ClientSession(url_of(listener)) as session,
        ):
            yield SimpleNamespace(store=store, session=session)


async def test_the_excess_is_refused_and_a_reader_who_hangs_up_frees_a_turn(served):
    running, flowing, plans = set(), asyncio.Event(), served.store.plans

    async def stalled():
        running.add(asyncio.current_task())
        try:
            await flowing.wait()
        finally:
            running.discard(asyncio.current_task())
        return await plans()

    async def get(path="/v1/apps"):
        async with served.session.get(path) as response:
            return response.status, response.headers.get("Retry-After"), await response.text()

    served.store.plans = stalled
    first = [asyncio.create_task(get()) for _ in range(RUNNING_QUERIES)]
    await eventually(lambda: len(running) == RUNNING_QUERIES)
    later = [asyncio.create_task(get()) for _ in range(WAITING_QUERIES + 1)]
    (refused,), waiting = await asyncio.wait(later, return_when=asyncio.FIRST_COMPLETED)
    assert refused.result()[:2] == (503, "5")
    assert "The dashboard is busy</h1>" in (await get("/"))[2]
    assert (await get("/healthz"))[0] == 200
    assert len(running) == RUNNING_QUERIES

    abandoned = set(running)
    for reader in first:
        reader.cancel()
    await eventually(lambda: len(running - abandoned) == len(running) == RUNNING_QUERIES)
    flowing.set()
    assert {status for status, _, _ in await asyncio.gather(*waiting)} == {200}


async def test_the_most_items_that_may_be_asked_for_fit_in_a_request(served):
    items = [chr(0x20000 + at) * MAX_TEXT for at in range(MAX_ASKED_ITEMS)]
    schema = f'app = "a"\nepsilon = 4\n[metrics.pick]\ntype = "choice"\nitems = {items}'
    await publish(served.store, plan_of(schema))
    path = "/v1/apps/a/metrics/pick?" + urlencode([("item", item) for item in items])
    async with served.session.get(path) as response:
        assert response.status == 200
    async with served.session.get(path + "&item=more") as response:
        assert (response.status, (await response.json())["parameter"]) == (400, "item")
