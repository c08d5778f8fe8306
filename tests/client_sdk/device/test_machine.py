"""Seeded random lives of a device, with kills, clock jumps, upgrades, opt-outs and several runs
at once. A twin lives the same life and records nothing.

Each record of a sum is a power of two of its own, so a sealed value tells which records it holds.
"""

import collections
import itertools
import random
from contextlib import contextmanager, suppress

import pytest

from hubbub._device import storage
from hubbub._device.environment import MemoryFolders
from hubbub._device.files import Files
from hubbub._device.folder import DamagedError, MemoryFolder
from hubbub.core.marks import Marks, possible_marks
from hubbub.core.periods import DAY, HOUR, period_end, period_start
from hubbub.testing import Clock, FakeClient
from tests.support.apps import NOON, people_plan
from tests.support.collectors import unpack
from tests.support.plans import SECURE

COUNTED = 'send = "early"\ncount_devices = true'
PLANS = [
    people_plan(top=""),
    people_plan(top='period = "week"'),
    people_plan(label="1"),
    people_plan(label="2"),
    people_plan(epsilon=2, top='send = "early"'),
    people_plan(top=COUNTED + '\nperiod = "hour"'),
    people_plan(end=SECURE),
]
PLAN_OF = {plan.digest: plan for plan in PLANS}
JUMPS = [60, HOUR, HOUR, DAY, DAY, DAY, 3 * DAY, 20 * DAY, -HOUR, -2 * DAY, -35 * DAY, 400 * DAY]
WEIGHTS = {"start": 5, "record": 8, "save": 3, "close": 4, "kill": 1, "jump": 5, "flush": 1}
WEIGHTS |= {"upgrade": 1, "opt out": 0.4, "opt in": 1, "damage": 0.15}
STEPS, LIVES = 120, 60


class Killed(BaseException):
    pass


class Disk(MemoryFolder):
    """It can be locked by a stopped process, and can kill its user just before or after a commit.
    `sealed` has each upload that was ever committed, and when.
    """

    def __init__(self, clock):
        super().__init__("notes")
        self.clock, self.sealed, self.busy, self.fuse = clock, {}, False, None

    @contextmanager
    def locked(self, wait):
        if self.busy:
            raise TimeoutError
        yield

    def read(self, name):
        if (content := super().read(name)) == b"?":
            raise DamagedError
        return content

    def write(self, name, content, *, durable):
        self.burn(durable)
        super().write(name, content, durable=durable)
        if name == "state":
            for upload in Files(self, PLANS[0]).state().outbox.uploads:
                self.sealed.setdefault(bytes.fromhex(upload["body"]), self.clock.now)
        self.burn(durable)

    def remove(self, name):
        self.burn(False)
        super().remove(name)

    def burn(self, durable):
        if self.fuse is not None:
            self.fuse -= durable
            if self.fuse <= 0:
                raise Killed


class Twin:
    def __init__(self, clock, records):
        self.clock, self.records = clock, records
        self.disk, self.runs, self.sent = Disk(clock), {}, []
        folders = MemoryFolders()
        folders._folders["notes"] = self.disk
        self.Run = type("Run", (FakeClient,), {"_folders": lambda run: self.adopt(run, folders)})

    def adopt(self, run, folders):
        run.uploads = self.sent
        return folders

    def step(self, action, at, plan, record, busy, fuse):
        self.disk.busy, self.disk.fuse = busy, fuse
        run = self.runs.pop(at, None)
        with suppress(Killed):
            if action == "damage":
                self.disk._files["state"] = b"?"
            if run is None or action == "start":
                run and run.close()
                run = self.Run(plan, clock=self.clock)
            run.advance()  # its timer ticks
            if action == "record" and self.records:
                run.record(*record)
                run.record("theme", "dark")
            elif action in ("save", "flush", "close", "opt in", "opt out"):
                getattr(run, "status" if action == "save" else action.replace(" ", "_"))()
            if action not in ("kill", "close"):
                self.runs[at] = run

    def seen(self):
        """All that a collector could tell of it without reading a report."""

        def outside(body):
            [upload] = unpack(body)
            return upload.plan, upload.period, upload.segments, upload.marks, len(body)

        sealed = [(outside(body), at) for body, at in self.disk.sealed.items()]
        return sealed, list(map(outside, self.sent))


def live(seed, seals):
    """Returns the uploads of the twin that records, each with the values that it was made from,
    and the ids of those that were sent.
    """
    chance, clock = random.Random(seed), Clock(NOON)
    talker, mute = Twin(clock, records=True), Twin(clock, records=False)
    plan, made, erased, latest = chance.choice(PLANS), collections.Counter(), {}, clock.now
    for action in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        clock.now += chance.choice(JUMPS) if action == "jump" else 1
        latest = max(latest, clock.now)
        if action == "damage":  # a lost ledger can't know of spans that the clock has yet to reach
            clock.now = latest = latest + 7 * DAY
        plan = chance.choice(PLANS) if action == "upgrade" else plan
        metric = chance.choice(["daily", "monthly"])
        made[metric] += action == "record"
        fuse = chance.randint(1, 8) if chance.random() < 0.2 else None
        step = (action, chance.randrange(3), plan, (metric, 2 ** made[metric]))
        busy, was_out = chance.random() < 0.1, talker.disk.has("opted-out")
        sealed, sent = len(talker.disk.sealed), len(talker.sent)
        for twin in (talker, mute):
            twin.step(*step, busy, fuse)
        assert talker.seen() == mute.seen()
        if was_out and action != "opt in":
            assert (len(talker.disk.sealed), len(talker.sent)) == (sealed, sent)
        for body in list(talker.disk.sealed)[sealed:]:
            for name, mask in erased.items():
                assert not int(seals[body].get(name, 0)) & mask, "sealed after an opt-out"
        if talker.disk.has("opted-out"):
            erased = {name: 2 ** (count + 1) - 1 for name, count in made.items()}
            for twin in (talker, mute):  # each timer drops what its run had yet to save
                twin.disk.fuse = None
                for run in twin.runs.values():
                    run.status()
    assert set(talker.sent) <= set(talker.disk.sealed)
    with suppress(DamagedError):
        ledger = Files(talker.disk, plan).state().ledger
        assert ledger.damaged or ledger.periods() == len(talker.disk.sealed)
    sent = {unpack(body)[0].id for body in talker.sent}
    return [(*unpack(body), seals[body]) for body in talker.disk.sealed], sent


@pytest.fixture(autouse=True)
def same_waits(monkeypatch):
    monkeypatch.setattr(storage, "random_fraction", lambda: 0.5)


@pytest.mark.parametrize("seed", range(LIVES))
def test_a_life(seed, seals, monkeypatch):
    # Each record is counted as well as added, so that one which is merged twice shows too.
    monkeypatch.setattr("hubbub.core.metrics.numeric.NumericMetric.shown", once_each)
    uploads, sent = live(seed, seals)
    for name in ("daily", "monthly"):
        sums = [int(values.get(name, 0)) for _, values in uploads]
        assert not any(a & b for a, b in itertools.combinations(sums, 2)), "randomized twice"
    spans, once = [], collections.Counter()
    for upload, values in uploads:
        plan = PLAN_OF[upload.plan]
        spans.append((upload.period, period_end(plan.period, upload.period)))
        if upload.marks is not None:
            marks = Marks.of(upload.marks)
            assert upload.marks in possible_marks(plan)
            assert set(values) <= {metric.name for metric in plan.due_metrics(marks.due)}
            once.update(
                (each, period_start(each, upload.period)) for each in marks.due | marks.first
            )
            once["new"] += marks.new and upload.id in sent  # one that waits may be withdrawn
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(sorted(spans)))
    assert max(once.values(), default=0) <= 1


def once_each(metric, held):
    assert int(held[0]).bit_count() == held[1], "a record is counted twice"
    return held[0]


def test_the_lives_reach_every_plan_and_carry_records(seals):
    uploads = [each for seed in range(20) for each in live(seed, seals)[0]]
    assert {upload.plan for upload, _ in uploads} == set(PLAN_OF)
    assert sum(int(values.get("monthly", 0)).bit_count() > 1 for _, values in uploads) > 5
