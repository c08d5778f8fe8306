"""What a release stored opens whole. The numbered folders were written by the first release of each
format, and are never rewritten: a new format gets a new folder.
"""

import shutil
from pathlib import Path

import hubbub
from hubbub.core.periods import DAY
from hubbub.testing import Clock
from hubbub_aggregator import tally_pending
from hubbub_collector._checking import UploadChecker
from hubbub_collector._dating import AcceptedPeriods
from hubbub_collector._framing import slices
from hubbub_collector._rules import PlanRules
from hubbub_store._open import opened
from hubbub_store.clock import ClockReading
from tests.support.apps import MONDAY, NOON
from tests.support.collectors import FakeCollector, unpack
from tests.support.stores import TODAY, Upload, assert_holds, send

FOLDER = Path(__file__).with_name("1")
PLAN = hubbub.Plan.load(FOLDER / "hubbub.lock")
BODY = (FOLDER / "uploads.msgpack").read_bytes()


async def test_a_store_keeps_its_plans_tallies_queue_and_ids(store_url):
    """Each holds the 120 uploads: 80 tallied, and 40 waiting."""
    sent = [Upload(PLAN, u.period, u.id, tuple(u.segments), u.reports) for u in unpack(BODY)]
    async with opened(store_url) as store:
        assert await store.plans() == [PLAN]
        assert await send(store, sent) == 0
        await tally_pending(store)
        await assert_holds(store, sent, PLAN)


def test_uploads_are_accepted():
    checker = UploadChecker(
        {PLAN.digest: PlanRules(PLAN)},
        AcceptedPeriods(ClockReading(TODAY, TODAY), 60 * DAY, 0),
        1000,
    )
    for values in slices(BODY):
        checker.add(values)
    assert sum(len(some.rows) for some in checker.accepted.values()) == 120


def test_a_device_keeps_its_consent_ledger_values_and_queue(tmp_path, monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK", raising=False)
    state = shutil.copytree(FOLDER / "device", tmp_path / "state")
    options = {"consent": "opt-in", "state_dir": state, "count_ci": True}
    with FakeCollector() as collector:
        client = hubbub.Client(PLAN, collector.url, clock=Clock(NOON + DAY), **options)
        status = client.status()
        assert client.flush(30)
        client.close()
    assert (status.consent, status.epsilon_spent, status.ledger_damaged) == ("in", 2.2, False)
    assert status.recorded == {
        "theme": "dark",
        "used": ["a", "é"],
        "crashed": True,
        "count": 5,
        "delay": 120,
        "wish": "undo",
    }
    assert collector.periods() == [MONDAY, MONDAY + DAY]
    assert collector.requests[0][2].startswith(bytes.fromhex(status.waiting[0]["body"]))
