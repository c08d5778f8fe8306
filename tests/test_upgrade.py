"""Devices that upgrade between two monthly reports, from their clients to the answer to a query.

All of them use every feature in November, and first run the new release on 1 December. December's
reports cover November. If the new plan may not carry those records, December must have no figure,
and never one that says that nothing was used. A followed metric carries nothing: its records count
in November, whatever the new plan is.
"""

from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from hubbub.testing import Clock, FakeClient
from hubbub_aggregator import answer, count_devices, tally_pending
from hubbub_aggregator.secure import reveal_now
from tests.support.intake import intake_on
from tests.support.partners import running_partner
from tests.support.plans import plan_of

DEVICES = 30
NOVEMBER = datetime(2026, 11, 1, 12, tzinfo=UTC).timestamp()
DECEMBER = datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp()
RECORDS = {"features": "export", "crashed": True, "notes": 8, "theme": "dark"}
# Each metric's one figure that the records make large, and its true value.
TRUTHS = {
    "features": ("export", 1),
    "crashed": ("true", 1),
    "notes": ("mean", 8),
    "theme": ("dark", 1),
}
# The set and the flag are followed if their period is a month, and carried if it is a day.
METRICS = """
[metrics.features]
type = "set"
items = ["export", "sync"]
period = "{period}"
[metrics.crashed]
type = "flag"
period = "{period}"
[metrics.notes]
type = "number"
min = 0
max = 10
default = 0
period = "month"
[metrics.theme]
type = "choice"
items = ["light", "dark"]
sticky = true
period = "month"
"""


def release(label, trust, epsilon, partner, period):
    top = f'app = "notes"\nepsilon = {epsilon}\nsend = "early"\ncount_devices = true\nmin_crowd = 1'
    make = partner.plan if trust == "secure" else plan_of
    return make(top + METRICS.format(period=period), label)


def uploads_of_one_device(old, new):
    """Return the uploads of 1 November and 1 December. The records come after the first."""
    clock = Clock(NOVEMBER)
    client = FakeClient(old, clock=clock)
    client.restart()
    for name, value in RECORDS.items():
        client.record(name, value)
    client.close()
    clock.now = DECEMBER
    client.restart(new)
    client.close()
    return client.uploads


@asynccontextmanager
async def upgraded(folder, before, after, period, devices, uploads_each):
    """Give the store of a fleet that has upgraded, with everything tallied and revealed."""
    async with running_partner(folder / "partner") as partner:
        partner.clock = lambda: DECEMBER
        old, new = release("1", *before, partner, period), release("2", *after, partner, period)
        async with intake_on(folder, old, new, clock=lambda: DECEMBER) as intake:
            uploads = [each for _ in range(devices) for each in uploads_of_one_device(old, new)]
            _, receipt = await intake.post(b"".join(uploads))
            assert receipt["accepted"] == uploads_each * devices
            store = intake.store.real
            await tally_pending(store)
            if old.secure or new.secure:
                await reveal_now(store, [partner.pairing], "notes", 0, lambda: DECEMBER)

            months = (await count_devices(store, "notes", [("by", "month")], DECEMBER)).groups
            assert [(each.active, each.new) for each in months] == [
                (devices, devices),
                (devices, 0),
            ]
            yield store


def figure_in(found, name):
    assert not found.suppressed, found
    [value] = [each.value for each in found.figures() if each.name == name]
    return value


@pytest.mark.parametrize(
    ("before", "after", "is_carried"),
    [
        (("local", 4), ("local", 4.1), False),
        (("local", 4), ("secure", 1), False),
        (("secure", 1), ("secure", 1.1), False),
        (("secure", 4), ("local", 1), False),
        (("local", 20), ("local", 19), True),
        (("secure", 20), ("secure", 19), True),
    ],
    ids=str,
)
async def test_december_is_right_or_left_out(tmp_path, before, after, is_carried):
    async with upgraded(tmp_path, before, after, "day", DEVICES, uploads_each=2) as store:
        for metric, (name, truth) in TRUTHS.items():
            found = await answer(store, "notes", metric, [("from", "2026-12-01")], DECEMBER)
            if is_carried:
                # The noise is not seeded, but at these epsilons it is far less than this.
                assert figure_in(found, name) == pytest.approx(truth, rel=0.5), metric
            else:
                assert (found.suppressed, found.reports) == (True, 0), metric


@pytest.mark.parametrize(
    ("before", "after", "devices", "uploads_each"),
    [
        # A device makes a second check-in in November, and the closing one unless epsilon fell.
        # It names only one of its ranks in local mode, so the same bound needs more devices.
        (("local", 19), ("local", 20), 150, 4),
        (("local", 20), ("local", 19), 150, 3),
        (("secure", 20), ("secure", 19), DEVICES, 3),
    ],
    ids=str,
)
async def test_followed_records_stay_in_november(tmp_path, before, after, devices, uploads_each):
    async with upgraded(tmp_path, before, after, "month", devices, uploads_each) as store:
        for metric, name in [("features", "export"), ("crashed", "true")]:
            november = await answer(store, "notes", metric, [("to", "2026-11-30")], DECEMBER)
            december = await answer(store, "notes", metric, [("from", "2026-12-01")], DECEMBER)
            assert figure_in(november, name) == pytest.approx(1, abs=0.5), metric
            if after[1] < before[1]:
                assert figure_in(december, name) == pytest.approx(0, abs=0.5), metric
            else:
                # Marks say which periods are due, so it is left out with the month's other metrics.
                assert (december.suppressed, december.reports) == (True, 0), metric
