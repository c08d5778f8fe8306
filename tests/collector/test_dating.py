"""Which periods are taken: a month's together, and safely while the clock is in doubt."""

import json

import pytest

import hubbub
from hubbub.core.expiry import ages_from
from hubbub.core.periods import DAY, HOUR
from hubbub_collector import _collector
from hubbub_store import opened
from hubbub_store.clock import doubts_of
from tests.support.intake import NOW, eventually, intake_on, reply, upload
from tests.support.machines import Machine
from tests.support.plans import plan_of
from tests.support.stores import at, fill, uploads

SCHEMA = """
app = "a"
epsilon = 4
send = "early"
{top}
[metrics.used]
type = "flag"
[metrics.crashed]
type = "flag"
{metric}
"""
COUNTING = plan_of(SCHEMA.format(top="count_devices = true", metric=""))
JUNE = [at("2031-06-01"), at("2031-06-15"), at("2031-06-30")]


def sealed(*moments, plan=COUNTING):
    return b"".join(hubbub.seal(plan, {}, at=moment) for moment in moments)


@pytest.mark.parametrize(
    ("top", "metric", "end"),
    [
        ("count_devices = true", "", "2031-07-01"),
        ("count_devices = false", 'period = "month"\nsticky = true', "2031-07-01"),
        ("count_devices = false", 'period = "week"\nsticky = true', "2031-06-09"),
        ("count_devices = false", "", "2031-06-04"),
        ('count_devices = true\nperiod = "week"', "", "2031-06-16"),  # followed, so a week later
        ("count_devices = false", 'period = "month"', "2031-07-08"),
        ("count_devices = true", 'period = "week"', "2031-07-01"),
    ],
)
def test_age_is_counted_from_the_longest_period_that_a_plan_counts(top, metric, end):
    assert ages_from(plan_of(SCHEMA.format(top=top, metric=metric)), at("2031-06-03")) == at(end)


async def test_a_month_s_uploads_live_and_expire_together_and_count_once(tmp_path):
    machine, june = Machine(at("2031-07-09")), sealed(*JUNE)

    async def post():
        async with intake_on(tmp_path, COUNTING, machine=machine) as intake:
            await intake.store.forget(machine.now)
            return await intake.post(june)

    assert await post() == (202, reply(accepted=3))
    machine.run_for(at("2031-08-05") - machine.now)
    assert await post() == (202, reply(duplicates=3))
    machine.run_for(1)
    assert await post() == (400, reply(too_old=3))


async def test_periods_of_an_earlier_release_are_not_taken_past_their_ids(tmp_path):
    async with opened(str(tmp_path / "hubbub.db")) as store:
        await fill(store, uploads(1, periods=[JUNE[0]]))
    machine = Machine(JUNE[0] + HOUR)
    older = hubbub.Plan(json.dumps(json.loads(bytes(COUNTING)) | {"format": 2}))
    async with intake_on(tmp_path, older, machine=machine) as intake:
        assert await intake.post(sealed(JUNE[0], plan=older)) == (202, reply(accepted=1))
    machine.run_for(40 * DAY)
    async with intake_on(tmp_path, older, COUNTING, machine=machine) as intake:
        two_days = sealed(JUNE[0], JUNE[0] + DAY, plan=older)
        assert await intake.post(two_days) == (202, reply(1, too_old=1))
        # No earlier release can have taken an upload of format 3.
        assert await intake.post(sealed(JUNE[0])) == (202, reply(accepted=1))


@pytest.mark.parametrize("leap", [40 * DAY, 365 * DAY])
async def test_a_collector_that_is_ahead_takes_good_uploads(tmp_path, leap):
    machine, good = Machine(NOW), upload(at=NOW - 30 * DAY)
    async with intake_on(tmp_path, machine=machine) as intake:
        machine.now += leap
        assert await intake.post(good + upload()) == (202, reply(accepted=2))
        assert await intake.post(good) == (202, reply(duplicates=1))
        assert await intake.post(upload(at=NOW - 40 * DAY)) == (400, reply(too_old=1))


async def test_a_collector_that_is_behind_puts_off_what_may_be_a_repeat(tmp_path):
    machine = Machine(NOW)
    async with intake_on(tmp_path, machine=machine) as intake:
        machine.now -= 40 * DAY
        assert await intake.post(upload()) == (202, reply(accepted=1))
        assert await intake.post(upload(at=NOW - 40 * DAY)) == (503, reply(busy=1, retry=[0]))


@pytest.mark.parametrize("backlog", [False, True])
async def test_uploads_end_the_doubt_after_weeks_switched_off(tmp_path, monkeypatch, backlog):
    monkeypatch.setattr(_collector, "CHECK_EVERY", 0.001)
    machine = Machine(NOW)
    unchecked = []

    async def in_doubt():
        return bool(doubts_of(await intake.store.real.notes("")))

    async def believed():
        return not await in_doubt()

    async with intake_on(tmp_path, machine=machine):
        machine.boot(off_for=21 * DAY)
    real_uptime = machine.uptime
    machine.uptime = lambda: unchecked.clear() or real_uptime()
    async with intake_on(tmp_path, machine=machine) as intake:
        assert await in_doubt()
        for _ in range(12):
            status, _ = await intake.post(upload() * backlog + upload(at=machine.now))
            assert status == 202
            machine.run_for(600)
            unchecked.append("the collector has yet to read the uptime")
            await eventually(lambda: not unchecked)
        await eventually(believed)
