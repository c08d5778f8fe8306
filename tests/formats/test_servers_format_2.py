"""Locks, uploads, stores and backups of format 2 open whole, and so does a partner's folder.

Every upload has the same values. On the first day 80 local and 2 secure devices were new, and that
day is revealed, with no noise, and in a snapshot. Of the second day's secure uploads, two returning
ones are verified, a new one is received, and another is still queued, with 20 local ones.
"""

import gzip
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import numpy as np
import pytest

from hubbub import Plan
from hubbub.core.periods import DAY
from hubbub.exchange import messages, sums
from hubbub_aggregator import answer, count_devices, publish, tallies, tally_pending
from hubbub_aggregator.secure import PartnerError, reveal_now
from hubbub_analysis.query import Selection
from hubbub_cli._ports import url_of
from hubbub_collector import Limits, bind, collecting, new_totals
from hubbub_dashboards.snapshot import Choices, snapshot_of
from hubbub_store import opened
from tests.formats.test_marking import format_of
from tests.support.partners import Partner
from tests.support.programs import free_port
from tests.support.stores import TODAY

FOLDER = Path(__file__).with_name("2") / "servers"
LOCAL, SECURE = (Plan.load(FOLDER / f"{mode}.lock") for mode in ("local", "secure"))
BODY = (FOLDER / "uploads.msgpack").read_bytes()
NOW = TODAY + DAY // 2


@pytest.fixture
def partner(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [0] * shared.length)
    folder = shutil.copytree(FOLDER / "partner", tmp_path / "partner")
    (folder / "partner.db").write_bytes(gzip.decompress((folder / "partner.db.gz").read_bytes()))
    pairing = json.loads((folder / "pairing.json").read_text())
    moved = pairing | {"url": f"http://127.0.0.1:{free_port()}"}
    (folder / "pairing.json").write_text(json.dumps(moved))
    partner = Partner(folder)
    partner.clock = lambda: NOW
    return partner


async def post_all(store):
    with bind("127.0.0.1", 0) as listener:
        async with (
            collecting(store, listener, Limits(35 * DAY), new_totals(), lambda: NOW),
            aiohttp.request("POST", url_of(listener) + "/v1/reports", data=BODY) as reply,
        ):
            receipt = await reply.json()
    await tally_pending(store)
    return receipt["accepted"], receipt["duplicates"]


async def test_a_store_keeps_its_ids_tallies_devices_and_frozen_cells(store_url, tmp_path):
    async with opened(store_url) as store, opened(str(tmp_path / "fresh.db")) as fresh:
        assert await store.plans() == [LOCAL, SECURE]
        for plan in (LOCAL, SECURE):
            await publish(fresh, plan)
        assert (await post_all(store), await post_all(fresh)) == ((0, 106), (106, 0))
        for metric in LOCAL.metrics:
            kept, anew = [await tallies(it, Selection((LOCAL,)), metric) for it in (store, fresh)]
            np.testing.assert_equal(kept.selected.tally, anew.selected.tally)
            assert kept.selected.tally.uploads.sum() == (80 if metric == "used" else 100)
        days = (await count_devices(store, "notes", [("by", "day")], NOW)).groups
        assert [(day.active, day.new) for day in days] == [(82, 82), (24, 2)]
        [cell] = (await snapshot_of(store, "notes", Choices())).devices["day"]
        assert (cell.first_day, cell.count) == ("2100-03-09", 89)


async def test_both_servers_keep_what_waited(store_url, partner):
    async with opened(store_url) as store, partner.running():
        await tally_pending(store)
        assert not (await reveal_now(store, [partner.pairing], "notes", workers=0)).dropped
        used, both, update = [
            await answer(store, "notes", metric, [("plan", "3.0")], NOW)
            for metric in ("used", "both", "update")
        ]
    assert [(each.uploads, each.pending) for each in (used, both, update)] == [
        (4, 0),
        *[(6, 0)] * 2,
    ]
    assert {item.name: item.unbiased for item in used.items} == {"é": 1, "a": 0, "other": 0}
    held = [item.values for item in both.items if item.unbiased]
    assert held == [{"theme": "dark", "crashed": "true"}]
    assert [each.value for each in update.vector] == pytest.approx([1, 0])


@pytest.mark.parametrize("store_url", ["sqlite.gz"], indirect=True)
async def test_uploads_wait_for_an_older_partner_to_upgrade(store_url, partner, monkeypatch):
    reply = messages.LockTaken
    older = SimpleNamespace(**vars(messages) | {"LockTaken": lambda key, **_: reply(key)})
    async with opened(store_url) as store, partner.running():
        with monkeypatch.context() as patch:
            patch.setattr("hubbub_partner._routes.messages", older)
            with pytest.raises(PartnerError, match="Ask its operator to upgrade"):
                await reveal_now(store, [partner.pairing], "notes", workers=0)
        revealed = await reveal_now(store, [partner.pairing], "notes", workers=0)
    assert revealed.uploads and not revealed.dropped
    assert format_of(str(partner.folder / "partner.db")) == 2
