"""Uploads with marks: which marks are possible, and what must go with them."""

import msgpack
import pytest

from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks, plain_marks, possible_marks
from hubbub.core.periods import DAY
from hubbub.core.seal import seal_held
from hubbub_collector._checking import UploadChecker
from hubbub_collector._dating import AcceptedPeriods
from hubbub_collector._framing import only_value
from hubbub_collector._rules import PlanRules
from hubbub_store import layout_of
from hubbub_store.clock import ClockReading
from tests.support.intake import NOW, TODAY, intake_on, reply
from tests.support.plans import NOTES_FORMAT_1 as FIRST
from tests.support.plans import SECURE, plan_of

HEAD = 'app = "people"\nepsilon = 2\nsend = "early"\ncount_devices = true\n'
MONTHLY = '[metrics.features]\ntype = "set"\nitems = ["a", "b", "c"]\nperiod = "month"\n'
ONLY_MONTHLY = plan_of(HEAD + MONTHLY)
MIXED = plan_of(HEAD + MONTHLY + '[metrics.crashed]\ntype = "flag"\n')
BUDGETED = plan_of(HEAD + "yearly_epsilon = 8\n" + MONTHLY)
SHARED = plan_of(HEAD + MONTHLY + SECURE)
DAILY = Marks(["day"], first=["day"])


def fields(plan, marks):
    drawn = plan.draw_for(marks).indexes
    later = CheckIn(marks.check_in, drawn, dict.fromkeys(drawn, 0), {}) if marks.follows else None
    return msgpack.unpackb(seal_held(plan, {}, [], TODAY, marks, later), strict_map_key=False)


@pytest.mark.parametrize(
    "plan", [MIXED, ONLY_MONTHLY, BUDGETED, SHARED], ids=["mixed", "monthly", "budget", "secure"]
)
async def test_every_possible_mark_is_stored_in_the_row_of_what_was_due(tmp_path, plan):
    sent = [fields(plan, marks) for marks in possible_marks(plan).values()]
    async with intake_on(tmp_path, plan) as intake:
        assert await intake.post(b"".join(map(msgpack.packb, sent))) == (202, reply(len(sent)))
        entries = (await intake.store.real.take(0)).entries
    stored = {}
    for entry in entries:
        layout = layout_of(plan, entry.rows)
        assert len(entry.rows) == entry.uploads * layout.width
        assert layout.draw.count or layout.width == (22 if plan.secure else 6)
        for at in range(0, len(entry.rows), layout.width):
            row = entry.rows[at : at + layout.width]
            _, code, upload_id, envelope, reports = layout.unpack(row)
            assert Marks.of(code).due == layout.due
            assert row == layout.pack([], reports, Marks.of(code), upload_id, envelope)
            stored[code] = (reports, upload_id + envelope)
    assert stored == {
        each[6]: (each[5], each[2] + each[7] if plan.secure else b"") for each in sent
    }


def test_no_other_marks_are_accepted():
    known, accepted = {MIXED.digest: PlanRules(MIXED)}, set()
    # The bits above the first 16 are those of a later check-in, which has no age and is no first.
    above = [high << 16 | low for high in range(1, 32) for low in (*range(256), *range(2048, 2304))]
    codes = [*range(-1, 2**16), *above, 2**32 + DAILY.code]
    for marks in (Marks(()), DAILY, plain_marks(MIXED).of_check_in("month", 2, False)):
        start = only_value(msgpack.packb(fields(MIXED, marks)))[0][:6]
        checker = UploadChecker(
            known, AcceptedPeriods(ClockReading(NOW, NOW), DAY, 0), allowance=10**6
        )
        checker.add([(*start, code) for code in codes])
        accepted |= {codes[at] for some in checker.accepted.values() for at in some.positions}
        assert list(checker.receipt.reasons()) == ["invalid"]
    assert accepted == possible_marks(MIXED).keys()


def changed(at, value, plan=MIXED, marks=DAILY):
    sent = fields(plan, marks)
    return msgpack.packb([*sent[:at], value, *sent[at + 1 :]])


SEALED = fields(SHARED, plain_marks(SHARED))
BAD = {
    "no envelope": (msgpack.packb(SEALED[:7]), "invalid"),
    "a short envelope": (msgpack.packb([*SEALED[:7], SEALED[7][:-1]]), "invalid"),
    "an envelope as an array": (msgpack.packb([*SEALED[:7], list(SEALED[7])]), "invalid"),
    "new, but not the first of its month": (
        changed(6, Marks(["day"], first=["day"], new=True).code),
        "invalid",
    ),
    "a metric that is not due": (
        changed(5, {0: bytes(MIXED.metrics["features"].mechanism.report_length)}),
        "invalid",
    ),
    "no report, though one is due": (changed(5, {}), "invalid"),
    "an envelope in local mode": (changed(7, b""), "invalid"),
    "format 2 for a plan of format 3": (changed(0, 2), "invalid"),
    "format 1 for a plan of format 3": (msgpack.packb([1, *fields(MIXED, DAILY)[1:6]]), "invalid"),
    "format 2 for a plan of format 1": (
        msgpack.packb([2, *fields(FIRST, plain_marks(FIRST))[1:], 2]),
        "invalid",
    ),
    "marks as a float": (changed(6, float(DAILY.code)), "malformed"),
    "marks as an array": (changed(6, [DAILY.code]), "malformed"),
}


@pytest.mark.parametrize(("body", "reason"), BAD.values(), ids=BAD)
async def test_what_no_device_sends_is_refused(tmp_path, body, reason):
    async with intake_on(tmp_path, FIRST, MIXED, SHARED) as intake:
        good = msgpack.packb(fields(MIXED, DAILY))
        assert await intake.post(good + body) == (202, reply(1, **{reason: 1}))
