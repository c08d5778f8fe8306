"""Whatever the body, the collector answers as a plain reading of the wire format says it should."""

import random
import tracemalloc

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.core.periods import DAY
from hubbub.core.seal import draw_reports
from hubbub_aggregator import tally_pending
from hubbub_collector._checking import UploadChecker
from hubbub_collector._dating import AcceptedPeriods
from hubbub_collector._framing import MAX_BODY, BrokenFraming, only_value, slices
from hubbub_collector._rules import PlanRules
from hubbub_store._rows import RowLayout
from hubbub_store.clock import ClockReading
from tests.support.intake import NOW, PLAN, TODAY, fields_of, reply, upload

KNOWN = {PLAN.digest: PlanRules(PLAN)}
MECHANISMS = [metric.mechanism for metric in PLAN.metrics.values()]
MARKS = fields_of(upload())["marks"]
PROPERTY = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def honest(seed):
    rng = random.Random(seed)
    reports = draw_reports(PLAN, {}, rng.randrange)
    return [3, PLAN.digest, rng.randbytes(16), TODAY, [rng.randrange(4)], reports, MARKS]


def is_good(value):
    """The wire format, restated without regard for speed."""
    if type(value) is not list or [type(part) for part in value] != [type(p) for p in honest(0)]:
        return False
    version, digest, upload_id, period, segments, reports, marks = value
    return (
        (version, digest, len(upload_id), marks) == (3, PLAN.digest, 16, MARKS)
        and period in range(TODAY - 35 * DAY, TODAY + 1, DAY)
        and all(type(index) is int for index in (*segments, *reports))
        and segments in ([0], [1], [2], [3])
        and len(reports) == PLAN.metrics_per_upload
        and list(reports) == sorted(set(reports) & set(range(len(MECHANISMS))))
        and all(type(r) is bytes and MECHANISMS[at].accepts(r) for at, r in reports.items())
    )


def good_ids(body):
    """The id and period of each good upload, or None where msgpack alone can't say."""
    unpacker = msgpack.Unpacker(strict_map_key=False, unicode_errors="replace")
    unpacker.feed(body)
    found, end = [], 0
    try:
        for value in unpacker:
            # Packing it again shows a repeated key, which a dict hides.
            if is_good(value):
                if len(msgpack.packb(value)) != unpacker.tell() - end:
                    return None
                found.append((value[2], value[3]))
            end = unpacker.tell()
    except msgpack.FormatError:
        return []
    except (ValueError, TypeError):
        return None
    return found if end == len(body) else []


def sort(body):
    checker = UploadChecker(
        KNOWN, AcceptedPeriods(ClockReading(NOW, NOW), 35 * DAY, 0), allowance=MAX_BODY
    )
    for values in slices(body):
        checker.add(values)
    return checker


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 6),
    st.integers(-(2**63), 2**64 - 1),
    st.sampled_from([1.0, TODAY - 35 * DAY, TODAY - 36 * DAY, TODAY + DAY, float(TODAY)]),
    st.binary(max_size=17),
    st.text(max_size=3),
)
values = st.recursive(
    scalars | st.builds(msgpack.ExtType, st.integers(0, 127), st.binary(max_size=4)),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(scalars, inner, max_size=3),
    max_leaves=8,
)
honest_uploads = st.integers(0, 1000).map(honest)
altered_uploads = st.builds(
    lambda fields, at, value: [*fields[:at], value, *fields[at + 1 :]],
    honest_uploads,
    st.integers(0, 7),
    values,
)
batches = st.lists(honest_uploads | altered_uploads | values, min_size=1, max_size=6)


@PROPERTY
@given(batches)
def test_exactly_the_good_uploads_are_kept_and_every_other_is_counted(batch):
    checker = sort(b"".join(map(msgpack.packb, batch)))
    kept = sorted(position for some in checker.accepted.values() for position in some.positions)
    assert kept == [position for position, value in enumerate(batch) if is_good(value)]
    assert len(kept) + len(checker.receipt.rejected) == len(batch)
    assert not set(kept) & set(checker.receipt.retry())
    for some in checker.accepted.values():
        assert some.ids == [batch[at][2] for at in some.positions]
        assert some.rows == [RowLayout(PLAN).pack(*batch[at][4:6]) for at in some.positions]


@PROPERTY
@given(batches, st.data())
def test_a_body_cut_inside_a_value_is_broken(batch, data):
    last = msgpack.packb([*batch[-1:], None])
    body = (
        b"".join(map(msgpack.packb, batch[:-1])) + last[: data.draw(st.integers(1, len(last) - 1))]
    )
    assert only_value(body) is None
    with pytest.raises(BrokenFraming):
        sort(body)


def mutated(rng):
    body = bytearray(
        b"".join(msgpack.packb(honest(rng.random())) for _ in range(rng.randint(1, 3)))
    )
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(body))
        marker = bytes([rng.choice([*range(0xC0, 0xE0), 0x00, 0x01, 0x80, 0x81, 0x90, 0x96, 0x97])])
        body[at : at + rng.choice([0, 1, 1, 1, 4])] = rng.choice([b"", marker, rng.randbytes(1)])
    return bytes(body)


async def test_mutated_bodies_get_no_5xx_and_change_no_count(intake):
    rng = random.Random(0)
    statuses, accepted, judged = set(), 0, 0
    for _ in range(3000):
        body = mutated(rng)
        status, answer = await intake.post(body)
        statuses.add(status)
        accepted += answer["accepted"]
        assert (status == 202) == (answer["accepted"] > 0), body
        if (expected := good_ids(body)) is not None:
            judged += 1
            assert answer["accepted"] == len(expected), body
    assert statuses == {202, 400, 409}
    assert judged > 2000
    assert await intake.stored() == accepted
    assert await tally_pending(intake.store.real) == accepted


BOMBS = {
    "nested arrays": b"\x91" * MAX_BODY,
    "nested maps": b"\x81\x00" * (MAX_BODY // 2),
    "huge array": b"\xdd\xff\xff\xff\xff",
    "huge map": b"\xdf\xff\xff\xff\xff",
    "huge bytes": b"\xc6\xff\xff\xff\xff",
    "huge text": b"\xdb\xff\xff\xff\xff",
    "huge extension": b"\xc9\xff\xff\xff\xfe\x01",
    "nested large arrays": b"\xdd\x00\x0f\x00\x00" * 200_000,
    "nested arrays at the limit": b"\xdc\x01\x00" * 300_000,
    "a million values": bytes(MAX_BODY),
    "a million members": b"\xdd\x00\x0f\x00\x00" + b"\x80" * 0x0F0000,
    "many values past the limits": b"\xa1x" * 30_000,
}


@pytest.mark.parametrize("body", BOMBS.values(), ids=BOMBS)
async def test_a_bomb_is_refused_in_little_memory(intake, body):
    tracemalloc.start()
    try:
        assert await intake.post(body) == (400, reply(malformed=1))
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
