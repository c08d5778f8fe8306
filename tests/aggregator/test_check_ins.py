"""Silent uploads and check-ins in local mode, from a real collector to what a query reads."""

import json

import pytest

from hubbub import Plan
from hubbub.core.periods import DAY
from hubbub_aggregator import (
    activity,
    count_devices,
    count_uploads,
    delete_periods,
    publish,
    releases,
    tallies,
    tally_pending,
)
from hubbub_analysis.query import Selection
from tests.support.check_ins import APRIL, MARCH, changed, check_in, first_marks, silent
from tests.support.intake import intake_on, reply
from tests.support.plans import plan_of

HEAD = 'app = "a"\nepsilon = 4\nsend = "early"\ncount_devices = true\n'
SET = '[segments]\nos = ["linux", "macos"]\n[metrics.used]\ntype = "set"\nitems = ["a", "b", "c"]\n'
PLAN = plan_of(HEAD + "yearly_epsilon = 16\n" + SET + 'period = "month"\n')
NOW = APRIL + 6 * DAY


def used(number, item=None, start=MARCH, plan=PLAN, **options):
    return check_in(plan, number, {"used": [item] if item else []}, start, **options)


@pytest.fixture
async def intake(tmp_path):
    async with intake_on(tmp_path, PLAN, clock=lambda: NOW) as running:
        yield running


async def send(intake, *bodies):
    assert await intake.post(b"".join(bodies)) == (202, reply(len(bodies)))
    await tally_pending(intake.store.real)
    return intake.store.real


async def march(intake):
    """A new device on Linux, and two returning ones on macOS of which one is silent."""
    newcomer = {"new": True, "os": "linux"}
    return await send(
        intake,
        used(1, "a", **newcomer),
        used(2, **newcomer),
        used(8, "b", spanning=True, **newcomer),
        used(1, start=MARCH + 9 * DAY, os="macos"),
        used(2, "c", start=MARCH + 9 * DAY, os="macos"),
        silent(PLAN, MARCH + 3 * DAY, os="macos"),
    )


def rows(tally, *columns):
    return sorted(zip(*(getattr(tally, name).tolist() for name in columns), strict=True))


async def test_a_tally_has_first_check_ins_as_reports_and_the_tokens_of_all(intake):
    selected, _ = await tallies(await march(intake), Selection((PLAN,)), "used")
    assert rows(selected.tally, "new", "uploads", "check_ins", "spanning", "pending", "sums") == [
        (0, 2, 2, 0, 0, [1, 0, 0, 1, 1]),
        (1, 1, 3, 1, 0, [1, 1, 1, 0, 1]),
    ]
    assert selected.turnout.tolist() == [3]
    assert selected.by_check_in is None


async def test_check_ins_are_read_apart_on_request(intake):
    selected, _ = await tallies(await march(intake), Selection((PLAN,)), "used", by_check_in=True)
    assert rows(selected.by_check_in, "new", "number", "spanning", "reports", "counts") == [
        (0, 1, 0, 1, [0, 0, 0, 1]),
        (0, 2, 0, 1, [0, 0, 1, 0]),
        (1, 1, 0, 1, [1, 0, 0, 0]),
        (1, 2, 0, 1, [0, 0, 0, 1]),
        (1, 8, 1, 1, [0, 1, 0, 0]),
    ]


async def test_check_ins_follow_their_device_into_filters_and_groups(intake):
    await march(intake)
    store = await send(intake, used(1, start=APRIL, os="linux"), used(3, "b", APRIL, os="linux"))

    async def check_ins(by=None, **filters):
        selected, names = await tallies(store, Selection((PLAN,), **filters), "used", by)
        found = dict.fromkeys(names, 0)
        for group, count in rows(selected.tally, "group", "check_ins"):
            found[names[group]] += count
        return found

    assert await check_ins("segment.os") == {"linux": 5, "macos": 2}
    assert await check_ins("month") == {"2030-03-01": 5, "2030-04-01": 2}
    assert await check_ins(devices="new") == {None: 3}
    assert await check_ins(segments={"os": "macos"}) == {None: 2}
    assert await check_ins(start=APRIL) == {None: 2}


async def test_a_silent_upload_is_a_device_and_a_later_check_in_is_none(intake):
    store = await march(intake)
    [month] = (await count_devices(store, "a", [("by", "month")], NOW)).groups
    assert (month.active, month.new) == (3, 1)
    assert [day.uploads for day in await activity(store, "a", [], NOW)] == [1, 1, 1]
    assert [each.uploads for each in await releases(store, "a", metric="used")] == [3]
    await send(intake, *(used(number) for number in range(2, 9)))
    assert await count_uploads(store, [PLAN]) == 3


async def test_deleting_a_period_deletes_its_check_ins_and_a_straggler_does_not_count(intake):
    await march(intake)
    store = await send(intake, used(1, "a", APRIL))
    await delete_periods(store, [PLAN], APRIL)
    await send(intake, used(8, "c"))
    selected, _ = await tallies(store, Selection((PLAN,)), "used", by_check_in=True)
    assert rows(selected.tally, "uploads", "check_ins", "sums") == [(1, 1, [1, 1, 0, 0, 0])]
    assert selected.by_check_in.reports.tolist() == [1]

    await send(intake, used(1))  # brings March back, with only what came after the deletion
    selected, _ = await tallies(store, Selection((PLAN,), end=APRIL), "used")
    assert rows(selected.tally, "check_ins", "sums") == [(2, [1, 0, 0, 1, 1])]


def two_of_three():
    """A plan that draws two of a followed set, a followed flag and a choice."""
    more = (
        '[metrics.crashed]\ntype = "flag"\n[metrics.theme]\ntype = "choice"\nitems = ["x", "y"]\n'
    )
    schema = (HEAD + SET + more).replace("type =", 'period = "month"\ntype =')
    lock = json.loads(bytes(plan_of(schema)))
    lock["epsilon"] = "12"
    for draw in lock["draws"]:
        draw["metrics_per_upload"], draw["tickets"] = 2, dict.fromkeys(draw["tickets"], 2)
    return Plan(json.dumps(lock))


async def test_a_later_check_in_carries_only_the_followed_metrics_that_were_drawn(intake):
    plan = two_of_three()
    await publish(intake.store.real, plan)
    both, only_flag = {"used": ["b"], "crashed": True}, {"crashed": True}
    store = await send(
        intake,
        check_in(plan, 1, {"used": [], "crashed": False}, MARCH),
        check_in(plan, 2, both, MARCH),
        check_in(plan, 1, {"crashed": False, "theme": "x"}, MARCH),
        check_in(plan, 2, only_flag, MARCH),
    )
    found = {}
    for name in plan.metrics:
        tally = (await tallies(store, Selection((plan,)), name)).selected.tally
        [found[name]] = rows(tally, "uploads", "check_ins", "sums")
    assert found["used"] == (2, 2, [1, 0, 1, 0, 1])
    assert found["crashed"] == (2, 4, [2, 2, 2])
    assert (*found["theme"][:2], found["theme"][2][0]) == (2, 0, 1)
    for reports in {}, {2: b"\0"}, {1: b"\0", 2: b"\0"}:
        sent = changed(check_in(plan, 2, both, MARCH), 5, reports)
        assert await intake.post(sent) == (400, reply(invalid=1))


@pytest.mark.parametrize(
    "body",
    [
        changed(silent(PLAN, MARCH), 5, {0: b"\0"}),
        changed(used(1), 5, {}),
        changed(used(2), 5, {}),
        changed(used(2), 5, {0: b"\4"}),
        changed(used(2), 6, first_marks(PLAN).code | 1 << 16 | 1 << 19),
        changed(used(2), 6, first_marks(PLAN).of_check_in("week", 2, False).code),
        changed(used(2), 0, 2),
    ],
    ids=[
        "silent with a report",
        "an answer without one",
        "a check-in without one",
        "a token out of range",
        "a check-in that claims to be a device",
        "a check-in of a period that is not followed",
        "another format than its lock's",
    ],
)
async def test_what_no_device_sends_is_refused(intake, body):
    assert await intake.post(body) == (400, reply(invalid=1))


async def test_a_closing_check_in_is_taken_once_for_the_whole_of_max_age(tmp_path):
    now, closing = APRIL + (7 + 35) * DAY - 60, used(8, "a")
    async with intake_on(tmp_path, PLAN, clock=lambda: now) as intake:
        store = await send(intake, closing)
        await store.forget(now)
        assert await intake.post(closing) == (202, reply(duplicates=1))
    # The store had this period before the collector started, as after an upgrade.
    async with intake_on(tmp_path, PLAN, clock=lambda: now) as intake:
        assert await intake.post(used(8)) == (202, reply(1))
        now += 120
        assert await intake.post(used(8)) == (400, reply(too_old=1))
