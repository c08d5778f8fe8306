"""Forged uploads are nobody's: they count as no device, and hold up no other app."""

import asyncio
import secrets
import time
from collections import Counter

import pytest
from click.testing import CliRunner

import hubbub
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator import (
    activity,
    adoption,
    count_devices,
    delete_periods,
    publish,
    releases,
    tallies,
    tally_pending,
)
from hubbub_aggregator.secure import PartnerLink, unverified_uploads
from hubbub_analysis.query import Selection
from hubbub_cli._main import hubbub as command
from hubbub_dashboards.snapshot import Choices, _jitter, freeze, snapshot_of
from tests.aggregator.secure.test_revealing import NEW, aggregating, on_sqlite
from tests.support.crowds import DAILY, SCHEMA, Crowd, days_ago, eventually
from tests.support.makers import Held


def copies(body, count):
    """With fresh ids, so the partner can't open their envelopes."""
    uploads = [Held(body) for _ in range(count)]
    for upload in uploads:
        upload.id = secrets.token_bytes(len(upload.id))
    return uploads


async def send_copies(crowd, count, **options):
    [body] = Crowd(crowd.store, crowd.plan, crowd.pairing).seal(1, **options)
    await crowd.append(copies(body, count))


async def devices(store, by="day", *filters):
    return await count_devices(store, "notes", [("by", by), *filters], time.time())


async def every_count(store):
    return [
        *[await devices(store, by) for by in ("day", "week", "month")],
        await devices(store, "day", ("segment.os", "macos")),
        await activity(store, "notes", (), time.time()),
        await adoption(store, "notes", (), time.time()),
        await releases(store, "notes"),
        await releases(store, "notes", metric="monthly"),
    ]


async def test_forged_uploads_leave_every_count_as_it_was(crowd, partner):
    day = days_ago(3)
    async with partner.running():
        await crowd.send(4, at=day)
        await crowd.send(2, at=day, marks=NEW, os="macos")
        await crowd.reveal()
        honest = await every_count(crowd.store)
        await send_copies(crowd, 5, at=day, marks=NEW, os="macos")
        await send_copies(crowd, 3, at=day, marks=DAILY)
        await send_copies(crowd, 2, at=days_ago(101))  # older than the partner takes
        proof, shares = forged = [
            Held(body) for body in Crowd(None, crowd.plan, None).seal(2, at=day - DAY)
        ]
        report = proof.reports[1]
        proof.reports[1] = report[:64] + bytes([report[64] ^ 1]) + report[65:]
        shares.reports[0] = b"\xff" * len(shares.reports[0])
        await crowd.append(forged)
        outcome = await crowd.reveal()
    assert outcome.dropped == {"undecryptable": 10, "bad_proof": 1, "bad_shares": 1}
    assert await every_count(crowd.store) == honest
    assert [(each.active, each.new) for each in honest[0].groups] == [(6, 2)]
    await crowd.assert_exact()


@on_sqlite
async def test_devices_count_at_once_with_a_warning_and_stay_if_only_their_reports_are_lost(
    crowd, partner
):
    await crowd.send(4, at=days_ago(101))
    await tally_pending(crowd.store)
    before = await devices(crowd.store)
    assert [each.active for each in before.groups] == [4]
    assert "yet to verify 4 uploads" in before.warnings[0]
    async with partner.running():
        assert (await crowd.reveal()).dropped == {"partner_too_old": 4}
    after = await devices(crowd.store)
    assert (after.groups, after.warnings) == (before.groups, [])


@on_sqlite
async def test_a_forged_uploads_local_report_is_taken_out_too(store, partner):
    text = '[metrics.query]\ntype = "text"\n\n[secure]\npartner = "partner.json"\nlocal_epsilon = 4'
    plan = partner.plan(SCHEMA + text)
    await publish(store, plan)
    crowd = Crowd(store, plan, partner.pairing)
    body = hubbub.seal(plan, {"query": "spam"}, {"os": "linux"}, days_ago(1))

    async def counted():
        tally = (await tallies(store, Selection((plan,)), "query")).selected.tally
        return tally.uploads.tolist(), tally.sums.tolist()

    async with partner.running():
        await crowd.append([Held(body)])
        await crowd.reveal()
        honest = await counted()
        await crowd.append(copies(body, 6))
        await crowd.reveal()
    assert (await counted(), honest[0]) == (honest, [1])


@on_sqlite
async def test_a_day_that_was_deleted_before_the_verdicts_is_not_taken_out_twice(crowd, partner):
    month = period_start("month", days_ago(32))
    await crowd.send(2, at=month)
    await send_copies(crowd, 5, at=month)
    await delete_periods(crowd.store, [crowd.plan], month + DAY)
    async with partner.running():
        await crowd.reveal()
    assert (await devices(crowd.store)).groups == []
    assert [each.active for each in (await devices(crowd.store, "month")).groups] == [2]
    assert (await crowd.counted("monthly"))[:3] == (crowd.sent["monthly"], 2, 0)


@on_sqlite
@pytest.mark.parametrize("forged", [1, 200])
async def test_a_snapshot_freezes_nothing_that_a_verdict_may_change(
    store, partner, monkeypatch, forged
):
    monkeypatch.setattr(_jitter, "_laplace", lambda: lambda count: count)
    schema = SCHEMA[: SCHEMA.index("[metrics.daily]")] + '[metrics.crashed]\ntype = "flag"\n'
    plan = partner.plan("min_crowd = 30\n" + schema)
    await publish(store, plan)
    crowd, days = Crowd(store, plan, partner.pairing), [days_ago(10), days_ago(9)]

    async def frozen():
        outcome = await freeze(store, "notes", Choices("day"), days_ago(1))
        snapshot = await snapshot_of(store, "notes", Choices("day"))
        series = snapshot.devices["day"], snapshot.metrics[0].summaries
        return outcome.unverified, *([cell.count for cell in cells] for cells in series)

    async with partner.running():
        for day in days:
            bodies = [hubbub.seal(plan, {}, {"os": "linux"}, day) for _ in range(30)]
            await crowd.append(list(map(Held, bodies)))
        await crowd.reveal()
        await crowd.append(copies(bodies[0], forged))
        assert await frozen() == (True, [30], [30])
        await crowd.reveal()
    assert await frozen() == (False, [30, 30], [30, 30])


@on_sqlite
async def test_the_snapshot_command_says_why_it_waits(crowd, url, tmp_path):
    await send_copies(crowd, 3, at=days_ago(9))
    await crowd.send(1)  # of today, so that the store agrees with the clock
    arguments = ["snapshot", "notes", "-o", str(tmp_path / "site"), "--store", url]
    result = await asyncio.to_thread(CliRunner().invoke, command, arguments)
    assert "wait until the partner has verified" in result.output


@on_sqlite
async def test_one_apps_backlog_holds_up_no_other_app(crowd, partner, monkeypatch):
    """The first app's verdicts never come, as if its flood had no end."""
    mail = Crowd(crowd.store, partner.plan(SCHEMA.replace('"notes"', '"mail"')), crowd.pairing)
    await publish(crowd.store, mail.plan)
    verify, is_busy = PartnerLink.verify, asyncio.Event()

    async def endless_for_notes(link, plan, requests):
        if plan.app == "notes":
            is_busy.set()
            await asyncio.Event().wait()
        return await verify(link, plan, requests)

    async def mail_is_verified():
        return await unverified_uploads(crowd.store, [mail.plan]) == Counter()

    monkeypatch.setattr(PartnerLink, "verify", endless_for_notes)
    await send_copies(crowd, 3)
    async with partner.running(), aggregating(crowd):
        await is_busy.wait()
        await mail.send(2)
        await tally_pending(crowd.store)
        await eventually(mail_is_verified, 30)
    assert (await unverified_uploads(crowd.store, [crowd.plan])).total() == 3
