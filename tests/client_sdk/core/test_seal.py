"""Whole uploads."""

import itertools
import random
import secrets

import msgpack
import pytest

from hubbub import seal
from hubbub.core.marks import Marks, possible_marks
from hubbub.core.seal import hold_values
from tests.support.outcomes import distribution, largest_ratio
from tests.support.plans import NOTES, PEOPLE, flags_of, plan_of

JOINED = """
app = "a"
epsilon = 1
[metrics.used]
type = "set"
items = ["a", "b", "c"]
max_items = 1
weight = 0
[metrics.wait]
type = "histogram"
buckets = [10]
weight = 0
[metrics.both]
type = "joint"
of = ["used:c", "wait"]
"""


@pytest.mark.parametrize("schema", [NOTES, PEOPLE])
def test_all_of_an_upload_s_randomness_is_the_operating_system_s(monkeypatch, schema):
    """With that source replayed an upload is the same, whatever the state of `random`."""
    plan = plan_of(schema)

    def uploads(system_seed, other_seed):
        system = random.Random(system_seed)
        monkeypatch.setattr(random, "_urandom", system.randbytes)
        random.seed(other_seed)
        values = {"features": ["export", "search", "sync"]}
        return [msgpack.unpackb(seal(plan, values, at=0), strict_map_key=False) for _ in range(30)]

    assert isinstance(secrets._sysrand, random.SystemRandom)
    first, replayed, other = uploads(1, 1), uploads(1, 2), uploads(2, 1)
    random.seed()
    assert first == replayed
    assert [upload[2] for upload in first] != [upload[2] for upload in other]
    assert [upload[5] for upload in first] != [upload[5] for upload in other]


def test_an_upload_carries_its_marks_and_only_metrics_that_are_due():
    plan = flags_of("week", "month", top='send = "early"\ncount_devices = true', epsilon=20)
    for code, marks in possible_marks(plan).items():
        body = seal(plan, {"week": True, "month": True}, at=86_401, marks=marks)
        version, digest, _, start, segments, reports, sent = msgpack.unpackb(
            body, strict_map_key=False
        )
        assert (version, digest, start, segments, sent) == (3, plan.digest, 86_400, [], code)
        assert [list(plan.metrics)[at] for at in reports] == sorted(marks.due, reverse=True)
        assert plan.cost(marks.due).epsilon == (20 if marks.due else 0)
        assert {metric.name for metric in plan.due_metrics(marks.due)} == marks.due


def test_the_length_of_an_upload_does_not_follow_its_values():
    plan, marks = plan_of(PEOPLE), Marks(["day"], (), ["day"])
    values = [{}, {"crashed": True}, {"features": ["export", "sync"]}]
    assert len({len(seal(plan, each, at=0, marks=marks)) for each in values * 20}) == 1


@pytest.mark.parametrize(
    ("given", "index"), [("linux", 0), (" Windows", 2), ("beos", 3), (None, 3), (7, 3)]
)
def test_a_segment_is_sent_as_a_listed_value(given, index):
    upload = msgpack.unpackb(seal(plan_of(), {}, {"os": given}), strict_map_key=False)
    assert upload[4] == [index]


@pytest.mark.parametrize(
    ("values", "segments", "problem"),
    [
        ({"size": 1}, {}, "no metric 'size'; it has used, wait, both"),
        ({}, {"os": "linux"}, "no segment 'os'; it has none"),
        ({"both": "true & (none)"}, {}, "is read from used and wait"),
    ],
)
def test_sealing_by_hand_refuses_what_the_plan_lacks(values, segments, problem):
    with pytest.raises(ValueError, match=problem):
        seal(plan_of(JOINED), values, segments)


def test_a_joint_reads_its_parts_before_any_cap_and_loses_no_more_than_its_odds():
    plan = plan_of(JOINED)
    both = plan.metrics["both"]
    both.mechanism.odds = (2, 1)  # few enough outcomes to try them all
    sets = {"true": ["a", "b", "c"], "false": None}
    waits = {"up to 10": 10, "over 10": 11, None: None}
    distributions = []
    for symbol, (has, bucket) in enumerate(itertools.product(sets, waits)):
        value = both.value_in(hold_values(plan, {"used": sets[has], "wait": waits[bucket]}))
        assert both.symbols(value, None) == [symbol]
        assert both.values[symbol] == {"used:c": has, "wait": bucket}
        distributions.append(distribution(lambda below, value=value: both.report(value, below)))
    assert largest_ratio(distributions) == 2
    assert list(msgpack.unpackb(seal(plan, {}), strict_map_key=False)[5]) == [2]


def test_the_combinations_of_a_joint_have_distinct_names():
    items = ["a", "a & b", "b", "b & b", "(none)", '"(none)"']
    choices = "".join(f'[metrics.{name}]\ntype = "choice"\nitems = {items}\n' for name in "xy")
    plan = plan_of(f'app = "a"\nepsilon = 1\n{choices}[metrics.j]\ntype = "joint"\nof = ["x", "y"]')
    assert len(set(plan.metrics["j"].items)) == 49
