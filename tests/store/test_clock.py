"""The rule by which a clock is believed."""

import logging

import pytest

from hubbub.core.periods import DAY, HOUR, period_start
from hubbub_store import opened
from hubbub_store.clock import ClockLeapt, UploadPeriod, doubts_of, machine_uptime
from tests.support.machines import Machine
from tests.support.stores import TODAY, fill, uploads

NOON = TODAY + 12 * HOUR
YEAR = 365 * DAY


@pytest.fixture
async def file(tmp_path):
    async with opened(str(tmp_path / "hubbub.db")) as store:
        yield store


@pytest.fixture
async def machine(file):
    """One whose time the store has seen."""
    machine = Machine(NOON)
    await machine.watch(file).check()
    return machine


def day_of(moment):
    return UploadPeriod(period_start("day", moment), period_start("day", moment) + DAY)


async def doubts(store):
    return [note.text for note in doubts_of(await store.notes(""))]


@pytest.mark.parametrize("leap", [2 * DAY, YEAR, -40 * DAY, -NOON])
async def test_a_leap_is_doubted_and_told_until_the_clock_is_put_right(file, machine, leap, caplog):
    caplog.set_level(logging.INFO)
    watch = machine.watch(file)
    await watch.check()
    machine.now += leap
    assert watch.safe_time() == pytest.approx(min(NOON, NOON + leap), abs=60)
    for _ in range(3):  # neither time nor checks wear the doubt down
        machine.run_for(DAY)
        assert (await watch.check()).expected == pytest.approx(machine.now - leap, abs=60)
    assert (await machine.watch(file).compare()).in_doubt  # nor does a restart
    [told] = await doubts(file)
    assert "collector's clock" in told and "hubbub clock --confirm" in told
    assert caplog.text.count("If the clock is wrong") == 1
    machine.now -= leap
    assert not (await watch.check()).in_doubt
    assert await doubts(file) == [] and "believed again" in caplog.text


@pytest.mark.parametrize("leap", [YEAR, -YEAR, 20 * HOUR, -20 * HOUR])
async def test_one_wrong_machine_misleads_no_other(file, machine, leap):
    await Machine(NOON + leap).watch(file, "aggregator").check()
    machine.run_for(600)
    assert not (await machine.watch(file).check()).in_doubt
    assert await doubts(file) == []  # the wrong one has stopped


async def test_an_idle_store_is_believed_if_the_machine_stayed_on(file, machine):
    machine.run_for(90 * DAY)
    assert await machine.watch(file).require() == NOON + 90 * DAY


async def test_a_night_switched_off_is_believed_and_weeks_need_confirming(file, machine):
    machine.boot(off_for=16 * HOUR)
    await machine.watch(file).require()
    machine.boot(off_for=21 * DAY)
    running = machine.watch(file)
    assert (await running.check()).in_doubt
    with pytest.raises(ClockLeapt, match=r"2100-04-01 04:00 UTC.*2100-03-11 04:00"):
        await machine.watch(file).require()
    await machine.watch(file).confirm()
    assert not (await running.check()).in_doubt


async def minutes_until_believed(store, machine, newest_periods):
    watch = machine.watch(store)
    for minute in range(200):
        if not (await watch.check()).in_doubt:
            return minute
        for period in newest_periods(minute):
            watch.hear(period)
        machine.run_for(60)
    return None


async def test_devices_bear_out_a_server_that_was_off_for_weeks(file, machine):
    machine.boot(off_for=21 * DAY)

    def newest(minute):
        return [day_of(NOON if minute == 7 else machine.now)] * (minute % 3 == 1)

    assert await minutes_until_believed(file, machine, newest) in (61, 62)
    assert not (await Machine(machine.now).watch(file).check()).in_doubt


@pytest.mark.parametrize("flood", [False, True])
async def test_forged_dates_do_not_bear_out_a_wrong_clock(file, machine, flood):
    machine.now += YEAR

    def newest(minute):
        if flood:
            return [day_of(NOON)] * (minute % 5 == 0) + [day_of(machine.now)] * 100
        return [day_of(machine.now)] * 1000 * (minute < 5)

    assert await minutes_until_believed(file, machine, newest) is None


async def test_a_store_without_a_sighting_is_dated_by_its_uploads(store):
    await fill(store, uploads(40, periods=[TODAY - DAY, TODAY]))
    assert await Machine(0).watch(store).require() == 0
    with pytest.raises(ClockLeapt):
        await Machine(NOON + YEAR).watch(store).require()
    await fill(store, uploads(1, periods=[TODAY + YEAR]))  # too late to change its date
    await store.forget(NOON + 40 * DAY)
    with pytest.raises(ClockLeapt):
        await Machine(NOON + YEAR).watch(store).require()
    assert await Machine(NOON).watch(store).require() == NOON


def test_the_machine_s_uptime_runs_on_from_one_origin():
    first, second = machine_uptime(), machine_uptime()
    assert first.origin == second.origin and 0 <= second.seconds - first.seconds < 60
