"""Each kind of upload gets its status and reason, and a bad one changes no count."""

import gzip
import time

import msgpack
import pytest

from hubbub.core.periods import DAY, HOUR, period_start
from hubbub_collector._framing import MAX_BODY
from tests.support.intake import (
    NOW,
    PLAN,
    TODAY,
    eventually,
    fields_of,
    intake_on,
    reply,
    upload,
    uploads,
)
from tests.support.machines import Machine
from tests.support.plans import plan_of

# At this epsilon every upload reports both flags.
FLAGS = plan_of(
    'app = "flags"\nepsilon = 20\n[metrics.a]\ntype = "flag"\n[metrics.b]\ntype = "flag"'
)
FIELDS = list(fields_of(upload()).values())
REPORTS = fields_of(upload())["reports"]
FIRST = next(iter(REPORTS))


def flags_with(*pairs):
    """An upload of FLAGS whose map has exactly these pairs, in this order."""
    empty = upload(FLAGS, reports={})  # it ends with a byte for the map and a byte for the marks
    return empty[:-2] + msgpack.Packer().pack_map_pairs(pairs) + empty[-1:]


def with_first_report(report):
    return upload(reports={**REPORTS, FIRST: report})


BAD = {
    "version true": (upload(version=True), 400, "malformed"),
    "version 2.0": (upload(version=2.0), 400, "malformed"),
    "short digest": (upload(plan=PLAN.digest[:15]), 400, "malformed"),
    "short id": (upload(id=bytes(15)), 400, "malformed"),
    "id as text": (upload(id="x" * 16), 400, "malformed"),
    "period as float": (upload(period=float(TODAY)), 400, "malformed"),
    "segments as map": (upload(segments={}), 400, "malformed"),
    "reports as array": (upload(reports=list(REPORTS.items())), 400, "malformed"),
    "ninth field": (msgpack.packb([*FIELDS, b"", 0]), 400, "malformed"),
    "not an array": (msgpack.packb({1: 2}), 400, "malformed"),
    "empty array": (msgpack.packb([]), 400, "malformed"),
    "text": (msgpack.packb("hello"), 400, "malformed"),
    "period unaligned": (upload(period=TODAY + 1), 400, "invalid"),
    "period negative": (upload(period=-(2**63)), 400, "invalid"),
    "segment true": (upload(segments=[True]), 400, "invalid"),
    "segment 1.0": (upload(segments=[1.0]), 400, "invalid"),
    "segment negative": (upload(segments=[-1]), 400, "invalid"),
    "segment past the end": (upload(segments=[4]), 400, "invalid"),
    "no segments": (upload(segments=[]), 400, "invalid"),
    "extra segment": (upload(segments=[0, 0]), 400, "invalid"),
    "no reports": (upload(reports={}), 400, "invalid"),
    "long report": (with_first_report(REPORTS[FIRST] + b"\0"), 400, "invalid"),
    "impossible report": (with_first_report(b"\xff" * len(REPORTS[FIRST])), 400, "invalid"),
    "report as array": (with_first_report(list(REPORTS[FIRST])), 400, "invalid"),
    "too few metrics": (flags_with((0, b"\0")), 400, "invalid"),
    "keys falling": (flags_with((1, b"\0"), (0, b"\0")), 400, "invalid"),
    "key repeated": (flags_with((0, b"\0"), (0, b"\0")), 400, "invalid"),
    "key repeated as extra": (flags_with((0, b"\0"), (1, b"\0"), (1, b"\0")), 400, "invalid"),
    "key true": (flags_with((0, b"\0"), (True, b"\0")), 400, "invalid"),
    "key negative": (flags_with((-1, b"\0"), (0, b"\0")), 400, "invalid"),
    "key past the end": (flags_with((0, b"\0"), (2, b"\0")), 400, "invalid"),
    "too old": (upload(at=NOW - 36 * DAY), 400, "too_old"),
    "tomorrow": (upload(at=NOW + DAY), 409, "future_period"),
    "end of time": (upload(period=2**64 - 1), 409, "future_period"),
    "unknown plan": (upload(plan=bytes(16)), 409, "unknown_plan"),
    "version 2 without marks": (msgpack.packb(FIELDS[:-1]), 400, "malformed"),
    "version 1 with marks": (upload(version=1), 400, "malformed"),
    "version 4": (upload(version=4), 409, "unknown_version"),
    "version 4, bare": (msgpack.packb([4]), 409, "unknown_version"),
    "version 4, any shape": (
        msgpack.packb([4, {"key": msgpack.ExtType(5, b"x")}, list(range(5000))]),
        409,
        "unknown_version",
    ),
    "version 4, long": (msgpack.packb([4, *range(5000)]), 409, "unknown_version"),
}


@pytest.mark.parametrize(("body", "status", "reason"), BAD.values(), ids=BAD)
async def test_a_bad_upload_is_refused_alone_and_among_good_ones(tmp_path, body, status, reason):
    async with intake_on(tmp_path, PLAN, FLAGS) as intake:
        retried = status == 409
        assert await intake.post(body) == (status, reply(retry=[0] * retried, **{reason: 1}))
        assert await intake.stored() == 0
        batch = upload() + body + flags_with((0, b"\0"), (1, b"\0"))
        assert await intake.post(batch) == (202, reply(2, retry=[1] * retried, **{reason: 1}))
        assert await intake.stored() == 2


async def test_a_repeat_is_stored_once(intake):
    first, second = upload(), upload()
    assert await intake.post(first) == (202, reply(1))
    assert await intake.post(first) == (202, reply(duplicates=1))
    assert await intake.post(second + first + second) == (202, reply(1, duplicates=2))
    assert await intake.stored() == 2


async def test_a_sender_keeps_its_copy_if_any_upload_may_yet_be_stored(intake):
    body = upload(segments=[9]) + upload(plan=bytes(16)) + upload(at=0) + upload(version=7)
    rejected = {"invalid": 1, "unknown_plan": 1, "too_old": 1, "unknown_version": 1}
    assert await intake.post(body) == (409, reply(retry=[1, 3], **rejected))


async def test_positions_hold_across_a_large_batch(intake):
    batch = uploads(5000)
    for position in (0, 2500, 4999):
        batch[position] = msgpack.packb([4, "new"])
    expected = reply(4997, retry=[0, 2500, 4999], unknown_version=3)
    assert await intake.post(b"".join(batch)) == (202, expected)


async def test_broken_framing_stores_nothing(intake):
    good, last = b"".join(uploads(1000)), upload()
    tails = [b"\xc1", b"\xc1" + last, *(last[:length] for length in range(1, len(last)))]
    for body in [b"", *tails, *(good + tail for tail in tails)]:
        assert await intake.post(body) == (400, reply(malformed=1))
    assert await intake.stored() == 0


@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
async def test_the_edges_of_time(tmp_path, period):
    plan = plan_of(f'app = "a"\nepsilon = 1\nperiod = "{period}"\n[metrics.a]\ntype = "flag"')
    start = period_start(period, NOW)
    cases = [
        (start - HOUR - 1, start, 409),
        (start - HOUR, start, 202),
        (start + 35 * DAY, start - 1, 202),
        (start + 35 * DAY + 1, start - 1, 400),
    ]
    machine = Machine(start - DAY)
    for now, at, status in cases:
        machine.run_for(now - machine.now)
        async with intake_on(tmp_path, plan, machine=machine) as intake:
            assert (await intake.post(upload(plan, at)))[0] == status


@pytest.mark.parametrize("chunked", [None, True])
async def test_the_limit_is_one_mebibyte(intake, chunked):
    good = upload()

    def padded_to(length):
        return good + msgpack.packb(bytes(length - len(good) - 5))

    assert await intake.post(padded_to(MAX_BODY + 1), chunked=chunked) == (413, reply(too_large=1))
    assert await intake.stored() == 0
    assert await intake.post(padded_to(MAX_BODY), chunked=chunked) == (202, reply(1, malformed=1))


async def test_a_compressed_body_is_never_inflated(intake):
    body = gzip.compress(upload() * 50_000)
    assert len(body) < MAX_BODY
    answer = await intake.post(body, headers={"Content-Encoding": "gzip"})
    assert answer == (400, reply(malformed=1))
    assert await intake.stored() == 0


async def test_rejections_reach_the_store_by_app_and_reason_even_after_an_outage(tmp_path):
    async def counts():
        return {(row.app, row.reason): row.uploads for row in await intake.store.real.rejections()}

    async def arrived():
        return await counts() == {("notes", "too_old"): 2, ("", "unknown_plan"): 1}

    async with intake_on(tmp_path, clock=time.time) as intake:
        await intake.post(upload(plan=bytes(16)))
        intake.store.down = True
        await intake.post(upload(at=0) * 2)
        reads = intake.store.plan_reads
        await eventually(lambda: intake.store.plan_reads > reads + 1)
        intake.store.down = False
        await eventually(arrived)
