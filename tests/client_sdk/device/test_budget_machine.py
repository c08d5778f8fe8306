"""Seeded random lives under a year's budget, with followed metrics. They have kills at any write,
lost files, clock jumps, changes of plan, opt-outs and several runs at once.

A twin lives the same life with the same luck, and records nothing.
"""

import collections
import random

import pytest

from hubbub._device import files, storage
from hubbub.core import seal
from hubbub.core.marks import Marks, possible_marks
from hubbub.core.periods import DAY, HOUR, period_number, period_start
from hubbub.core.rule import events
from hubbub.core.yearly import is_within, total_epsilon
from hubbub.testing import Clock
from tests.client_sdk.device.test_machine import Twin
from tests.support.apps import NOON
from tests.support.collectors import unpack
from tests.support.plans import SECURE, plan_of

ITEMS = list("abcde")


def budgeted(epsilon, yearly, period="month", label=None, end=""):
    return plan_of(
        f"""
        app = "notes"
        epsilon = {epsilon}
        yearly_epsilon = {yearly}
        send = "early"
        count_devices = true
        [metrics.used]
        type = "set"
        items = {ITEMS}
        max_items = 3
        period = "{period}"
        [metrics.theme]
        type = "choice"
        items = ["light", "dark"]
        period = "{period}"
        weight = 0.2
        {end}
        """,
        label,
    )


PLANS = [
    *(budgeted(4, 16), budgeted(4, 16, label="2"), budgeted(4, 24), budgeted(4, 48)),
    *(budgeted(2, 16), budgeted(4, 80, "week"), budgeted(4, 16, end=SECURE)),
]
PLAN_OF = {plan.digest: plan for plan in PLANS}
JUMPS = [5, 90, 400, HOUR, DAY, DAY, 8 * DAY, 20 * DAY, 30 * DAY, -HOUR, -35 * DAY, 200 * DAY]
WEIGHTS = {"start": 4, "record": 9, "save": 2, "close": 6, "kill": 1, "jump": 7, "flush": 1}
WEIGHTS |= {"upgrade": 0.6, "opt out": 0.2, "opt in": 1, "damage": 0.03, "lose a file": 0.5}
STEPS, LIVES = 200, 24


class Luck:
    """Gives both twins the same turn, metrics and tickets, and notes what each upload shares."""

    def __init__(self, monkeypatch):
        self.source, self.symbols = None, {}
        honest = seal.Upload.seal

        def sealed(upload):
            body, below = honest(upload), random.randrange
            due = upload.marks.answered
            drawn = seal.draw_symbols(upload.plan, upload.held, below, due, upload.check_in)
            self.symbols[body] = (drawn.get(0, []), upload.held.get("used", ()))
            return body

        def draw(plan, marks):
            return seal.draw_first_check_in(plan, marks, self.source.randrange)

        monkeypatch.setattr(seal.Upload, "seal", sealed)
        monkeypatch.setattr(events, "_draw_at_random", draw)
        monkeypatch.setattr(files, "random_number", lambda: self.source.getrandbits(48))
        monkeypatch.setattr(storage, "random_fraction", lambda: 0.5)


def outside(twin):
    """All that a collector could tell without reading a report. An upload that follows nothing
    draws its metrics as it is sealed, but every plan here follows a metric.
    """
    sealed, sent = twin.seen()
    return sealed, sent, [list(unpack(body)[0].reports) for body in twin.disk.sealed]


def live(seed, luck):
    """Returns the bodies that the twin who records has sealed, in order."""
    chance, clock = random.Random(seed), Clock(NOON)
    talker, mute = Twin(clock, records=True), Twin(clock, records=False)
    plan, latest = chance.choice(PLANS), clock.now
    for action in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        clock.now += chance.choice(JUMPS) if action == "jump" else 1
        latest = max(latest, clock.now)
        if action == "damage":  # a lost ledger can't know of months that the clock has yet to reach
            clock.now = latest = latest + 7 * DAY
        plan = chance.choice(PLANS) if action == "upgrade" else plan
        record = ("used", chance.sample(ITEMS, chance.randint(1, 2)))
        fuse = chance.randint(1, 8) if chance.random() < 0.15 else None
        step = (action, chance.randrange(3), plan, record, chance.random() < 0.05, fuse)
        lost, draws = chance.choice(["values", "values", "plan-"]), chance.random()
        for twin in (talker, mute):
            for name in twin.disk.names(lost) if action == "lose a file" else ():
                del twin.disk._files[name]
            luck.source = random.Random(draws)
            twin.step(*step)
        assert outside(talker) == outside(mute)
    return list(talker.disk.sealed)


@pytest.fixture
def luck(monkeypatch):
    return Luck(monkeypatch)


@pytest.mark.parametrize("seed", range(LIVES))
def test_a_life(seed, luck):
    periods, spent = collections.defaultdict(list), []
    for body in live(seed, luck):
        [upload] = unpack(body)
        plan, marks = PLAN_OF[upload.plan], Marks.of(upload.marks)
        assert upload.marks in possible_marks(plan)
        [kind] = plan.metric_periods
        start = period_start(kind, upload.period)
        if marks.answered:
            periods[kind, start].append((plan, marks, upload, *luck.symbols[body]))
        if marks.answered and not marks.follows:
            month = period_number("month", start)
            spent.append((month, plan.cost(marks.due)))
            for end in range(month, month + 12):
                year = [cost for at, cost in spent if end - 12 < at <= end]
                assert is_within(total_epsilon(year, 1e-6), plan.budget.epsilon), "over budget"
    for check_ins in periods.values():
        plans, marks, uploads, symbols, covered = zip(*check_ins, strict=True)
        numbers = [each.check_in for each in marks]
        assert numbers[0] == 1 and numbers == sorted(set(numbers)) and len(set(plans)) == 1
        items = [item for each in covered for item in each]
        assert len(items) == len(set(items)), "an item was covered twice"
        assert sum(map(len, symbols)) <= 4, "more ranks than the cap allows"
        if not plans[0].secure:
            tokens = [each.reports[0] for each in uploads if each.reports.get(0, b"\6") != b"\6"]
            assert len(tokens) <= 1, "two tokens"


def test_the_lives_reach_every_check_in_and_silence_and_later_items(luck):
    bodies = [body for seed in range(8) for body in live(seed, luck)]
    marks = [Marks.of(unpack(body)[0].marks) for body in bodies]
    assert {each.check_in for each in marks} >= {1, 2, 3, 4, 5, 8}
    assert any(each.silent for each in marks) and any(each.follows == "week" for each in marks)
    later = [body for body, each in zip(bodies, marks, strict=True) if each.follows]
    assert sum(bool(luck.symbols[body][1]) for body in later) > 10
