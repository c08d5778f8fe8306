"""A restored store stays away from the partner until it is told that it is the live one."""

import asyncio
import time

import pytest
from click.testing import CliRunner

from hubbub_aggregator import publish
from hubbub_aggregator.secure import PartnerLink
from hubbub_cli._main import hubbub
from hubbub_dashboards._health import health
from hubbub_store import opened
from tests.aggregator.secure.test_revealing import aggregating, on_sqlite, verify
from tests.support.crowds import DAILY, SCHEMA, Crowd, days_ago, eventually


async def run(*arguments, answer=""):
    invoke = CliRunner().invoke
    result = await asyncio.to_thread(invoke, hubbub, list(map(str, arguments)), input=answer)
    return f"{result.exit_code} {result.output}"


@on_sqlite
@pytest.mark.parametrize("kind", ["sqlite", "cluster"])
async def test_a_scratch_copy_costs_the_live_store_nothing(
    crowd, partner, url, empty_url, tmp_path, monkeypatch, caplog, kind
):
    path, scratch, requests = tmp_path / "backup", empty_url(kind), []

    async def is_logged():
        return "`hubbub promote`" in caplog.text

    async with partner.running():
        await crowd.send(4, marks=DAILY)
        await verify(crowd)
        await crowd.send(2, at=days_ago(3), marks=DAILY)
        await run("backup", path, "--store", url)
        said = await run("restore", path, "--store", scratch)
        assert "4 verified uploads" in said
        assert "2 unverified uploads" in said
        assert "`hubbub promote`" in said
        with monkeypatch.context() as patch:
            patch.setattr(PartnerLink, "_exchange", lambda *request: requests.append(request))
            said = await run(
                "reveal", "notes", "--pairing", partner.pairing_path, "--store", scratch
            )
            assert said.startswith("1 Error: This store was restored")
            async with opened(scratch) as store:
                newer = Crowd(store, partner.plan(SCHEMA, "newer"), partner.pairing)
                await publish(store, newer.plan)
                await newer.send(1)
                [pending] = (await health(store, time.time())).pending
                assert pending.stuck
                assert "`hubbub promote`" in pending.why
                async with aggregating(newer):
                    await eventually(is_logged)
        assert requests == []
        await crowd.send(1, marks=DAILY)
        await crowd.reveal()
    await crowd.assert_exact()


@on_sqlite
async def test_promoting_asks_first_and_a_running_aggregator_then_goes_on(
    crowd, partner, url, empty_url, tmp_path
):
    path, restored = tmp_path / "backup", empty_url("sqlite")
    await crowd.send(3, at=days_ago(3), marks=DAILY)
    await run("backup", path, "--store", url)
    assert await run("promote", "--store", url) == "0 This store is already live.\n"
    await run("restore", path, "--store", restored)

    async def is_verified():
        [pending] = (await health(crowd.store, time.time())).pending
        return not pending.unverified

    async with partner.running(), opened(restored) as crowd.store, aggregating(crowd):
        assert "Aborted" in await run("promote", "--store", restored, answer="n\n")
        assert not await is_verified()
        assert "This store is live" in await run("promote", "--store", restored, answer="y\n")
        await eventually(is_verified)

    # A backup of the promoted store is a copy like any other.
    await run("backup", path, "--store", restored, "--overwrite")
    assert "promote" in await run("restore", path, "--store", empty_url("sqlite"))
    live = empty_url("sqlite")
    assert "promote" not in await run("restore", path, "--store", live, "--live")
    assert "already live" in await run("promote", "--store", live)
