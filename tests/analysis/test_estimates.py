"""Every type's answer, from real reports, in both trust modes."""

import random
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest

from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.tallies import Options
from tests.support.plans import NOTES, SECURE, plan_of
from tests.support.tallies import LONG_AFTER, answer_of, changed, held_by, selected, together

MORE = """
[metrics.rating]
type = "number"
min = 1
max = 5
[metrics.only]
type = "choice"
items = ["one"]
[metrics.font]
type = "choice"
items = ["serif", "sans", "mono"]
weight = 0
[metrics.tools]
type = "set"
items = ["pen", "ruler", "glue"]
weight = 0
[metrics.font_and_pen]
type = "joint"
of = ["font", "tools:pen"]
[metrics.three]
type = "joint"
of = ["tools:ruler", "font", "tools:pen"]
"""
VECTOR = '[metrics.update]\ntype = "vector"\nlength = 3\nclip = 2\n'
PLANS = {
    "local": plan_of(NOTES + MORE + '[metrics.query]\ntype = "text"\nmax_length = 8\n'),
    "secure": plan_of(NOTES + MORE + VECTOR + SECURE),
}
EVERY = [(mode, name) for mode, plan in PLANS.items() for name in plan.metrics]


@cache
def fleet(plan, count, seed=0, lean=0.3):
    rng = random.Random(seed)
    devices = []
    for _ in range(count):
        keen = rng.random() < lean
        recorded = {
            "features": ["export", "sync"] if keen else ["search"],
            "theme": "dark" if keen else "light",
            "crashed": keen,
            "notes_written": 40 if keen else 3,
            "startup_ms": rng.uniform(0, 240) if keen else rng.uniform(260, 900),
            "rating": 5 if keen else 2,
            "only": "one" if keen else None,
            "font": "mono" if keen else "sans",
            "tools": ["pen"] if keen else ["ruler", "glue"],
            "query": "yes" if keen else "no",
            "update": [1, -1, 0.2] if keen else [9, 0, 0],
        }
        devices.append(
            {
                name: value
                for name, value in recorded.items()
                if name in plan.metrics and value is not None and rng.random() < 0.9
            }
        )
    return devices


@pytest.mark.parametrize(("mode", "name"), EVERY)
def test_every_figure_is_near_the_truth(mode, name):
    plan = PLANS[mode]
    metric, devices = plan.metrics[name], fleet(plan, 6000)
    answer = answer_of(selected(plan, name, devices), confidence=0.9999)
    held = (metric.value_in(held_by(plan, each)) for each in devices)
    truth = kind_of(metric).true_figures(metric, held)
    assert (answer.trust, answer.of, answer.uploads, answer.reason) == (mode, "devices", 6000, None)
    figures = [each for each in answer.figures() if each.value is not None]
    assert figures
    for each in figures:
        low, high = each.low or -np.inf, np.inf if each.high is None else each.high
        assert low <= truth.get(each[:2], 0) <= high, each
        assert low <= each.value <= high
        assert each.figure != "item" or high - max(low, 0) < 0.25
    assert msgspec.json.decode(msgspec.json.encode(answer))["metric"] == name


@pytest.mark.parametrize(("mode", "name"), EVERY)
def test_groups_are_answered_as_they_would_be_alone_and_the_whole_as_if_unsplit(mode, name):
    plan = PLANS[mode]
    sizes = {0: 3000, 2: 5, 3: 2000}
    alone = {at: selected(plan, name, fleet(plan, n, at), at) for at, n in sizes.items()}
    split = together(*(changed(each, group=at) for at, each in reversed(alone.items())))
    whole = answer_of(split)
    summed = split.tally._replace(
        **{key: column.sum(axis=0, keepdims=True) for key, column in split.tally._asdict().items()}
    )
    assert whole == answer_of(replace(split, tally=summed))
    groups = estimate_groups(split, Options(), LONG_AFTER, list("abcd"))
    assert [(each.group, each.reason) for each in groups] == [
        ("a", None),
        ("b", "no_uploads"),
        ("c", "too_few_reports"),
        ("d", None),
    ]
    assert not list(groups[2].figures())
    for at in (0, 3):
        own = answer_of(alone[at])
        assert list(groups[at].figures())
        for each in groups[at].figures():
            assert each[2:5] == pytest.approx(own.figure(each.name)[2:5], abs=0.002), each


@pytest.mark.parametrize(("mode", "name"), EVERY)
def test_a_change_is_found_and_equals_the_difference_shown(mode, name):
    plan = PLANS[mode]
    before, same, after = (
        selected(plan, name, fleet(plan, 4000, seed, lean), seed)
        for seed, lean in enumerate([0.3, 0.3, 0.7])
    )
    comparison = compare(after, before, Options(), LONG_AFTER)
    assert comparison.changes[0].real
    for change in comparison.changes + comparison.quantile_changes:
        assert change.difference == change.current - change.baseline
        assert change.current == comparison.current.figure(change.name).value
        assert change.low <= change.difference <= change.high
    unchanged = compare(same, before, Options(0.999), LONG_AFTER)
    assert not any(each.real for each in unchanged.changes + unchanged.quantile_changes)


@pytest.mark.parametrize("mode", PLANS)
@pytest.mark.parametrize(("before", "after"), [(505, 495), (995, 255)])
def test_a_quantiles_change_holds_wherever_values_lie_in_their_buckets(mode, before, after):
    sides = (
        selected(PLANS[mode], "startup_ms", [{"startup_ms": value}] * 8000, value)
        for value in (after, before)
    )
    median = compare(*sides, Options(), LONG_AFTER).quantile_changes[0]
    assert (median.name, median.real) == ("median", True)
    assert median.low <= after - before <= median.high < 0
    assert median.may_be_tiny  # the two buckets are neighbours


@pytest.mark.parametrize(("mode", "name"), EVERY)
def test_nothing_selected_has_an_answer_and_no_change(mode, name):
    nothing = selected_of(PLANS[mode], name, [])
    answer = answer_of(nothing)
    assert (answer.reason, answer.suppressed, answer.first_day) == ("no_uploads", True, None)
    assert answer.trust == mode
    some = selected(PLANS[mode], name, fleet(PLANS[mode], 200))
    comparison = compare(some, nothing, Options(), LONG_AFTER)
    assert (comparison.suppressed, comparison.changes, comparison.unmatched) == (True, [], [])
