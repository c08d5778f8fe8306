"""Locks, uploads, stores, backups, a partner's folder and device state of format 3 open whole.

The servers' sample has a local and a secure release, each with a budget and followed metrics.

    February, local    30 new devices said "a" at check-in 1, and nothing at 2. Of 50 returning
                       ones, 30 were silent, and 20 said "é" at a closing check-in after an upgrade.
    February, secure   A new device said "a" and then "é", and a returning one "a". They are
                       revealed, with no noise, and the month is in a snapshot.
    March, local       20 devices said nothing at check-in 1. Their second, which says "c", is still
                       queued, with 5 silent uploads.
    March, secure      One device is silent. The check-ins 1 and 2 of another are verified, and its
                       third is queued. Those of a new device are received.

The partner serves the secure release as its maker "notes", beside the maker that `init` made.
"""

import gzip
import json
import shutil
from pathlib import Path

import aiohttp
import pytest

import hubbub
from hubbub import Plan
from hubbub.core.marks import Marks
from hubbub.core.periods import DAY
from hubbub.exchange import sums
from hubbub.exchange.pairing import Pairing
from hubbub.testing import Clock
from hubbub_aggregator import count_devices, publish, tallies, tally_pending
from hubbub_aggregator.secure import reveal_now
from hubbub_analysis.query import Selection
from hubbub_cli._ports import url_of
from hubbub_collector import Limits, bind, collecting, new_totals
from hubbub_dashboards.snapshot import Choices, snapshot_of
from hubbub_store import opened
from tests.support.apps import NOON
from tests.support.collectors import FakeCollector
from tests.support.partners import Partner
from tests.support.programs import free_port
from tests.support.stores import TODAY

FOLDER = Path(__file__).with_name("3") / "servers"
DEVICE = Path(__file__).with_name("3") / "device"
LOCAL, SECURE = (Plan.load(FOLDER / f"{mode}.lock") for mode in ("local", "secure"))
BODY = (FOLDER / "uploads.msgpack").read_bytes()
NOW = TODAY + DAY // 2


@pytest.fixture
def partner(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [0] * shared.length)
    folder = shutil.copytree(FOLDER / "partner", tmp_path / "partner")
    for saved in folder.rglob("partner.db.gz"):
        saved.with_suffix("").write_bytes(gzip.decompress(saved.read_bytes()))
    url = f"http://127.0.0.1:{free_port()}"
    for path in folder.rglob("pairing.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"url": url}))
    partner = Partner(folder)
    partner.pairing = Pairing.load(folder / "makers" / "notes" / "pairing.json")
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


def rows(table, *columns):
    return sorted(zip(*(getattr(table, name).tolist() for name in columns), strict=True))


async def assert_local_and_devices(store):
    selected, _ = await tallies(store, Selection((LOCAL,)), "used", "month", by_check_in=True)
    assert rows(selected.tally, "group", "new", "uploads", "check_ins", "spanning", "sums") == [
        (0, 0, 50, 40, 20, [20, 0, 20, 0, 0, 20]),
        (0, 30, 30, 60, 0, [30, 30, 0, 0, 0, 30]),
        (1, 0, 25, 40, 0, [20, 0, 0, 20, 0, 20]),
    ]
    assert rows(selected.by_check_in, "new", "number", "spanning", "reports") == [
        *((0, 1, 0, 40), (0, 2, 0, 20), (0, 8, 1, 20)),
        *((1, 1, 0, 30), (1, 2, 0, 30)),
    ]
    months = (await count_devices(store, "notes", [("by", "month")], NOW)).groups
    assert [(month.active, month.new) for month in months] == [(82, 31), (28, 1)]


async def test_a_collector_takes_the_uploads(tmp_path):
    async with opened(str(tmp_path / "fresh.db")) as store:
        for plan in (LOCAL, SECURE):
            await publish(store, plan)
        assert await post_all(store) == (184, 0)
        await assert_local_and_devices(store)


async def test_a_store_keeps_its_ids_check_ins_devices_and_frozen_cells(store_url):
    async with opened(store_url) as store:
        assert await store.plans() == [LOCAL, SECURE]
        assert await post_all(store) == (0, 184)
        await assert_local_and_devices(store)
        [cell] = (await snapshot_of(store, "notes", Choices("month"))).devices["month"]
        assert (cell.first_day, cell.count) == ("2100-02-01", 75)


async def test_both_servers_keep_the_check_ins_that_waited(store_url, partner):
    async with opened(store_url) as store, partner.running():
        await tally_pending(store)
        revealed = await reveal_now(store, [partner.pairing], "notes", workers=0)
        used, theme = [
            (await tallies(store, Selection((SECURE,)), metric, "month")).selected.tally
            for metric in ("used", "theme")
        ]
    assert (revealed.uploads, revealed.later_check_ins, revealed.dropped) == (2, 3, {})
    assert rows(used, "group", "uploads", "new", "check_ins", "pending", "batches", "sums") == [
        (0, 2, 1, 3, 0, 1, [2, 2, 1, 0, 0]),
        (1, 3, 1, 5, 0, 1, [2, 2, 2, 1, 0]),
    ]
    assert theme.sums[:, :3].tolist() == [[2, 0, 2]] * 2


def test_a_device_keeps_its_budget_its_ticket_and_the_items_it_has_covered(tmp_path, monkeypatch):
    """The device is new, and holds the ticket of the second rank. It recorded "a" before check-in
    1. Check-in 2 is in its queue, and it has recorded "é" since.
    """
    for name in ("CI", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    state, clock = shutil.copytree(DEVICE / "state", tmp_path / "state"), Clock(NOON + 3600)

    def run(item):
        options = {"consent": "opt-in", "state_dir": state, "clock": clock, "exit_timeout": 30}
        client = hubbub.Client(DEVICE / "hubbub.lock", collector.url, strict=True, **options)
        before = client.status()
        client.record("used", item)
        client.close()
        return before

    with FakeCollector() as collector:
        status = run("a")
        clock.advance(days=12)
        run("c")
        sent = [(Marks.of(each.marks), each.reports) for each in collector.uploads()]
    assert (status.consent, status.epsilon_this_year, status.ledger_damaged) == ("in", 20, False)
    assert collector.requests[0][2].startswith(bytes.fromhex(status.waiting[0]["body"]))
    token, nothing = {0: bytes([1])}, {0: bytes([4])}
    later = [(marks.check_in, marks.new, reports) for marks, reports in sent if marks.follows]
    assert later == [(2, True, nothing), (3, True, token), (8, True, nothing)]
    [january] = [marks for marks, _ in sent if "month" in marks.first]
    assert (january.new, january.age) == (False, "1")
