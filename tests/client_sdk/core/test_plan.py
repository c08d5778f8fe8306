"""A lock that was edited, or is from another release, is refused with the reason."""

import json

import pytest

from hubbub import Plan, PlanError
from tests.support.plans import NOTES_FORMAT_1, PEOPLE, plan_of

FIRST = bytes(NOTES_FORMAT_1)
SECOND = bytes(plan_of(PEOPLE))
JOINT = bytes(
    plan_of(
        PEOPLE + '[metrics.x]\ntype = "flag"\n[metrics.j]\ntype = "joint"\nof = ["x", "crashed"]'
    )
)
BOTH = bytes(plan_of(PEOPLE.replace("4.0", "20")))
GONE = object()
UNSENT = {"name": "none"}


def edited(lock, path, value):
    top = table = json.loads(lock)
    *inner, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in inner:
        table = table[key]
    if value is GONE:
        del table[last]
    else:
        table[last] = value
    return json.dumps(top)


@pytest.mark.parametrize(
    ("lock", "path", "value", "problem"),
    [
        (FIRST, "format", 99, "format: this lock is from a newer Hubbub"),
        (FIRST, "send", "early", "send: unknown key"),
        (FIRST, "segments.0.auto", True, "auto: unknown key in a lock of format 1"),
        (FIRST, "metrics.0.period", "month", "period: unknown key in a lock of format 1"),
        (BOTH, "draws.1.tickets.crashed", 3, "the tickets can't draw 2 distinct"),
        (FIRST, "metrics.0.tickets", 0, "tickets: must be a whole number"),
        (FIRST, "metrics.1.name", "features", "'features' is repeated"),
        (FIRST, "metrics.1.other", False, "other: unknown key"),
        (FIRST, "metrics", [], "there are 0"),
        (FIRST, "metrics_per_upload", 5, "the mechanisms lose"),
        (FIRST, "segments.0.values", ["linux"], "must include 'other'"),
        (FIRST, "lifetime_epsilon", "3.9", "must be from 4"),
        (SECOND, "metrics.0.tickets", 1, "tickets: unknown key in a lock of format 3"),
        (SECOND, "metrics_per_upload", 1, "metrics_per_upload: unknown key"),
        (SECOND, "metrics.0.other", True, "must include 'other'"),
        (SECOND, "metrics.0.period", "hour", "not made of whole days"),
        (SECOND, "metrics.0.mechanism.odds", "55/1", "the mechanisms lose"),
        (SECOND, "metrics.1.mechanism.odds", "55/1", "the mechanisms lose"),
        (SECOND, "metrics.1.mechanism", UNSENT, "only a part of a joint"),
        (SECOND, "send", GONE, 'count_devices: needs send = "early"'),
        (SECOND, "draws.1", GONE, "there is none for day and month"),
        (SECOND, "draws.1.due", ["day"], "is repeated, or can't be due"),
        (SECOND, "draws.1.due", ["month"], "is repeated, or can't be due"),
        (SECOND, "draws.1.metrics_per_upload", 2, "the mechanisms lose"),
        (SECOND, "draws.1.extra", 1, "extra: unknown key"),
        (SECOND, "draws.0.tickets.features", 1, "tickets.features: unknown key"),
        (SECOND, "draws.1.tickets.crashed", GONE, "tickets.crashed: is missing"),
        (SECOND, "segments.0.name", "cpu", 'must be one of "os", "python"'),
        (SECOND, "formerly", ["notes"], "lists the app's present name"),
        (SECOND, "formerly", ["../notes"], "can't be a name"),
        (SECOND, "formerly", [f"n{at}" for at in range(21)], "Keep it to 20"),
        (JOINT, "metrics.3.combinations", 5, "from 4 to 4"),
        (JOINT, "metrics.3.of", ["x", "features:sync"], "Give the joint and its parts one period"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_edited_lock_is_refused(lock, path, value, problem):
    with pytest.raises(PlanError) as raised:
        Plan(edited(lock, path, value))
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    "spelling", ["2_0", " 20", "20\n", "２０", "٢٠", "0x14", "inf", "nan", "", "2e", 20, None]
)
def test_a_number_in_a_lock_is_a_plain_decimal(spelling):
    assert Plan(edited(FIRST, "epsilon", "2e1")).epsilon == 20
    with pytest.raises(PlanError, match="epsilon: must be"):
        Plan(edited(FIRST, "epsilon", spelling))


@pytest.mark.parametrize("spelling", ["1_0/1", "٣/١", " 3/1", "3/1/1", "3", "1/1", "3/0", "+3/1"])
def test_odds_in_a_lock_are_a_plain_fraction(spelling):
    with pytest.raises(PlanError, match="odds: must be a fraction above 1"):
        Plan(edited(FIRST, "metrics.2.mechanism.odds", spelling))


def test_a_key_that_is_given_twice_is_refused():
    """A reviewer would read the first, and the SDK obey the last."""
    twice = FIRST.replace(b'"epsilon":"4"', b'"epsilon":"1","epsilon":"4"')
    with pytest.raises(PlanError, match="'epsilon' is given twice"):
        Plan(twice)


def test_a_plan_is_named_by_its_label_or_else_its_digest():
    plan = plan_of()
    assert (plan.release, plan_of(label="3.2").release) == (plan.digest.hex()[:8], "3.2")
    assert {plan, Plan(bytes(plan))} == {plan} != {plan_of(label="3.2")}
