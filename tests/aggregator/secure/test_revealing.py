import asyncio
import contextlib
import dataclasses
import itertools
import json
import time
from functools import partial

import pytest
from click.testing import CliRunner

from hubbub.core.marks import Marks
from hubbub.core.periods import DAY, HOUR, period_end, period_start
from hubbub.exchange import sums
from hubbub_aggregator import publish, tally_pending
from hubbub_aggregator.backup import COUNTING
from hubbub_aggregator.secure import (
    PartnerError,
    PartnerLink,
    _link,
    _verifying,
    drop_waiting,
    promote,
    run_reveals,
    waiting_of,
)
from hubbub_cli._main import hubbub
from hubbub_store import opened
from hubbub_store.backup import back_up, examine, restore
from tests.support.crowds import DAILY, SCHEMA, days_ago, eventually
from tests.support.makers import Held
from tests.support.partners import NAME, Partner
from tests.support.plans import plan_of

on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)
NEW = Marks({"day", "month"}, (), {"day", "week", "month"}, True, "0")


@contextlib.asynccontextmanager
async def aggregating(crowd, clock=time.time, pairing=None):
    await tally_pending(crowd.store)
    stop = asyncio.Event()
    task = asyncio.create_task(run_reveals(crowd.store, stop, [pairing or crowd.pairing], 0, clock))
    try:
        yield
    finally:
        stop.set()
        await task


async def waits(crowd, condition, clock=time.time):
    async def check():
        [waiting] = await waiting_of(crowd.store, clock())
        return condition(waiting) and waiting

    return await eventually(check)


async def verify(crowd):
    async with aggregating(crowd):
        await waits(crowd, lambda waiting: not waiting.unverified)


def ticking_from(start):
    """A clock that moves on by half a minute each time that it is read."""
    return partial(next, itertools.count(start, 30))


async def reasons(store):
    return {each.reason: each.uploads for each in await store.rejections()}


async def test_a_batch_is_a_metrics_own_period_a_segment_and_new_or_not(
    crowd, partner, monkeypatch
):
    monkeypatch.setattr(_verifying, "PART_SIZE", 4)
    month = period_start("month", days_ago(32))
    async with partner.running():
        for day in (month, month + DAY):
            await crowd.send(9, at=day)
            await verify(crowd)
            await crowd.send(3, at=day, marks=DAILY)
            await crowd.send(2, at=day, marks=NEW)
            await crowd.send(1, at=day, os="macos")
        assert (await crowd.counted()).uploads == 0
        outcome = await crowd.reveal()
    assert (outcome.uploads, outcome.batches) == (30, 6 + 3)
    assert outcome.by_period == {"day": 30, "month": 24}
    await crowd.assert_exact()
    assert (await crowd.counted("monthly", devices="new")).buckets == {12: 1, 13: 1, 27: 1, 28: 1}
    assert (await crowd.counted(segments={"os": "macos"})).buckets == {14: 1, 29: 1}


@on_sqlite
async def test_the_loop_reveals_each_period_once_it_has_ended(crowd, partner):
    now = today = days_ago(0)
    await crowd.send(5, at=today)

    async def has(metric):
        return (await crowd.counted(metric)).uploads == 5

    async with partner.running(), aggregating(crowd, lambda: now):
        waiting = await waits(crowd, lambda w: w.verified == 5 and not w.stuck, lambda: now)
        assert (waiting.partner, "00:15 UTC" in waiting.why) == (NAME, True)
        assert (await crowd.counted())[1:3] == (0, 5)
        now = today + DAY + HOUR
        await eventually(lambda: has("daily"))
        end = period_end("month", period_start("month", today))
        assert now > end or not await has("monthly")
        now = end + HOUR
        await waits(crowd, lambda waiting: not waiting.why)
        await eventually(lambda: has("monthly"))
    assert (await crowd.counted("monthly")).buckets == crowd.sent["monthly"]


@on_sqlite
async def test_while_the_partner_is_away_uploads_wait_and_health_says_why(crowd, partner, caplog):
    await crowd.send(3)
    await tally_pending(crowd.store)
    [waiting] = await waiting_of(crowd.store, time.time())
    assert (waiting.unverified, waiting.stuck, "--pairing" in waiting.why) == (3, True, True)
    async with aggregating(crowd):
        waiting = await waits(crowd, lambda waiting: "can't be reached" in waiting.why)
        assert (waiting.unverified, waiting.stuck, partner.url in waiting.why) == (3, True, True)
        async with partner.running():
            await waits(crowd, lambda waiting: waiting.verified == 3 and not waiting.stuck)
    assert caplog.text.count("none is lost") == 1


@on_sqlite
@pytest.mark.parametrize("field", ["secret", "verify_key"])
async def test_a_wrong_pairing_loses_nothing(crowd, partner, field):
    await crowd.send(3)
    wrong = dataclasses.replace(partner.pairing, **{field: bytes(32)})
    async with partner.running():
        async with aggregating(crowd, pairing=wrong):
            await waits(crowd, lambda waiting: "its pairing.json again" in waiting.why)
        await crowd.reveal()
    await crowd.assert_exact()


@on_sqlite
async def test_a_partner_can_not_change_the_verification_key(crowd, partner):
    async with partner.running():
        await crowd.send(1)
        await crowd.reveal()
    crowd.pairing = dataclasses.replace(partner.pairing, verify_key=bytes(32))
    partner.pairing_path.write_text(json.dumps(crowd.pairing.stored()))
    async with partner.running():
        await crowd.send(1)
        with pytest.raises(PartnerError, match="had another verification key"):
            await crowd.reveal()
    assert (await crowd.counted())[1:3] == (1, 1)


@on_sqlite
async def test_a_partner_whose_clock_is_behind_loses_nothing(crowd, partner):
    await crowd.send(3)
    await crowd.send(2, at=days_ago(5))
    partner.clock = lambda: time.time() - 3 * DAY
    async with partner.running():
        with pytest.raises(PartnerError, match="Check both clocks"):
            await crowd.reveal()
        assert (await crowd.counted())[1:3] == (2, 3)
        partner.clock = time.time
        await crowd.reveal()
    await crowd.assert_exact()


async def test_bad_uploads_are_dropped_by_both_and_counted_by_reason(crowd, partner):
    await crowd.send(5)
    honest = {metric: sent.copy() for metric, sent in crowd.sent.items()}
    proof, envelope, shares = uploads = [Held(body) for body in crowd.seal(3)]
    report = proof.reports[1]
    proof.reports[1] = report[:64] + bytes([report[64] ^ 1]) + report[65:]
    envelope.envelope = envelope.envelope[::-1]
    shares.reports[0] = b"\xff" * len(shares.reports[0])
    await crowd.append(uploads)
    await crowd.send(4, at=days_ago(101))
    async with partner.running():
        outcome = await crowd.reveal()
    expected = {"bad_proof": 1, "undecryptable": 1, "bad_shares": 1, "partner_too_old": 4}
    assert outcome.dropped == await reasons(crowd.store) == expected
    crowd.sent = honest
    await crowd.assert_exact()


@on_sqlite
async def test_a_restored_partner_costs_the_periods_begun_and_no_more(crowd, partner):
    async with partner.running():
        await crowd.send(2, marks=DAILY)
        await crowd.reveal()
        await crowd.send(3, marks=DAILY)
        await verify(crowd)
    (partner.folder / "partner.db").unlink()
    async with partner.running():
        await crowd.send(4, marks=DAILY)
        assert (await crowd.reveal()).dropped == {"partner_restored": 7}
        partner.clock = lambda: time.time() + 2 * DAY
        await crowd.send(1, at=partner.clock(), marks=DAILY)
        await crowd.reveal()
    assert await crowd.counted() == ({0: 1, 1: 1, 9: 1}, 3, 0, 2, 4)


@on_sqlite
async def test_a_restored_maker_keeps_the_month_of_uploads_whose_day_was_revealed(
    crowd, partner, empty_url, tmp_path
):
    path, month = tmp_path / "backup", period_start("month", days_ago(32))
    await crowd.send(5, at=month)
    await back_up(crowd.store, path, COUNTING)

    async def has_the_day():
        return (await crowd.counted()).uploads == 5

    async with partner.running():
        async with aggregating(crowd, ticking_from(month + 2 * DAY)):
            await eventually(has_the_day)
        async with opened(empty_url("sqlite")) as crowd.store:
            await restore(crowd.store, path, examine(path, COUNTING), COUNTING)
            await promote(crowd.store)
            assert (await crowd.reveal()).dropped == {"replayed": 5}
            assert (await crowd.counted())[:3] == ({}, 0, 0)
            assert (await crowd.counted("monthly"))[:3] == (crowd.sent["monthly"], 5, 0)


async def test_stragglers_in_many_segments_cost_one_more_batch(crowd, partner):
    day = days_ago(75)  # its month ended over 40 days ago
    await crowd.send(58, at=day, marks=DAILY)
    for os in ("macos", "other"):
        await crowd.send(1, at=day, marks=DAILY, os=os)

    async def has_all():
        return (await crowd.counted()).uploads == 60

    async with partner.running(), aggregating(crowd, ticking_from(time.time())):
        await eventually(has_all)
    assert await crowd.counted() == (crowd.sent["daily"], 60, 0, 2, 4)
    assert (await crowd.counted(segments={"os": "macos"}))[1:3] == (0, 1)


@on_sqlite
async def test_a_partner_that_is_always_busy_is_reported(crowd, monkeypatch):
    async def busy(*request):
        return 503, "1", b'{"reason": "busy", "message": "Too many requests."}'

    monkeypatch.setattr(PartnerLink, "_exchange", busy)
    monkeypatch.setattr(_link, "_PATIENCE", 0)
    await crowd.send(2)
    with pytest.raises(PartnerError, match="has put off a request for minutes: Too many"):
        await crowd.reveal()
    assert (await crowd.counted()).pending == 2


@on_sqlite
async def test_an_impossible_sum_never_reaches_the_cells(crowd, partner, monkeypatch):
    await crowd.send(3, marks=DAILY)
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [10**6] * shared.length)
    async with partner.running():
        assert (await crowd.reveal()).dropped == {"sums_mismatch": 3}
    assert await crowd.counted() == ({}, 0, 0, 0, 0)


async def test_deleting_a_period_takes_what_waits_in_it_and_no_more(crowd, partner):
    doomed = days_ago(0)
    async with partner.running():
        for is_verified in (True, False):
            await crowd.send(2, at=doomed)
            await crowd.send(1, at=doomed - DAY, marks=DAILY)
            await (verify(crowd) if is_verified else tally_pending(crowd.store))
        await drop_waiting(crowd.store, crowd.plan, lambda *period: period == ("day", doomed))
        await crowd.reveal()
    assert (await crowd.counted()).buckets == {2: 1, 5: 1}
    assert (await crowd.counted("monthly")).buckets == crowd.sent["monthly"]


@on_sqlite
async def test_the_reveal_command(crowd, partner, url, tmp_path):
    other = await Partner.create(tmp_path / "other")
    await publish(crowd.store, plan_of(SCHEMA.replace('"notes"', '"mail"')))
    await crowd.send(3, marks=DAILY)

    async def run(app="notes", pairing=partner.pairing_path):
        arguments = ["reveal", app, "--pairing", str(pairing), "--store", url, "--verifiers", "1"]
        result = await asyncio.to_thread(CliRunner().invoke, hubbub, arguments)
        return f"{result.exit_code} {result.output}"

    assert "Published: mail, notes" in await run("note")
    assert "local mode" in await run("mail")
    assert "no --pairing has that key" in await run(pairing=other.pairing_path)
    assert "holds no pairing secret" in await run(pairing=partner.folder / "partner.json")
    assert (await run()).startswith(f"1 Error: The partner {NAME} at {partner.url} can't be")
    async with partner.running():
        assert await run() == "0 Revealed 3 uploads of notes, in 1 batch.\n"
        assert await run() == "0 Nothing of notes was left to reveal.\n"
        await crowd.send(5)  # with both the day and the month due
        assert await run() == "0 Revealed 5 uploads of notes, in 2 batches.\n"
        await crowd.send(2)
        await crowd.send(1, marks=DAILY)
        assert await run() == (
            "0 Revealed 3 uploads of notes, in 2 batches.\n"
            "By their metrics' period: 3 for the day, 2 for the month.\n"
        )
    await crowd.assert_exact()
