"""Simulation, and the choice of a set's cap."""

import json
import random

import numpy as np
import pytest

from hubbub_analysis.caps import best_cap, cap_errors
from hubbub_analysis.kinds.base import Asked
from hubbub_analysis.kinds.registry import KINDS
from hubbub_lab.simulation import draw_parts, simulate
from tests.support.plans import plan_of

ITEMS = [f"i{at}" for at in range(30)]


def set_plan(cap, more=""):
    head = 'app = "a"\nepsilon = 3\n[metrics.used]\ntype = "set"\n'
    return plan_of(f"{head}items = {ITEMS}\nmax_items = {cap}\n{more}")


def sets(count):
    source = random.Random(1)
    return [
        [item for at, item in enumerate(ITEMS) if source.random() < 0.6 / (at + 1)]
        for _ in range(count)
    ]


def test_every_type_comes_back_beside_its_truth():
    uploads = [
        {"features": ["sync"], "theme": "dark", "crashed": True, "notes_written": [80.0, 1]},
        {"startup_ms": [300.0, 1]},
    ] * 1500
    result = simulate(plan_of(), uploads, runs=12, seed=3)
    truths = {
        (metric["metric"], figure["name"]): figure["truth"]
        for metric in result["metrics"]
        for figure in metric["figures"]
        if figure["truth"]
    }
    assert truths == {
        ("features", "sync"): 0.5,
        ("theme", "dark"): 0.5,
        ("crashed", "true"): 0.5,
        ("notes_written", "mean"): 25,
        ("startup_ms", "250 to 500"): 0.5,
    }
    for metric in result["metrics"]:
        assert 0 < metric["rmse"] < (2.5 if metric["type"] == "number" else 0.05)
        assert metric["coverage"] >= 0.8


def test_the_seed_decides_the_result():
    uploads = [{"used": held} for held in sets(300)]
    first, again, other = (simulate(set_plan(3), uploads, 2, seed)["metrics"] for seed in (1, 1, 2))
    assert first == again != other


def test_a_cap_that_cuts_shows_as_lost_coverage():
    [metric] = simulate(set_plan(1), [{"used": ITEMS[:3]}] * 2000, runs=5, seed=0)["metrics"]
    assert metric["coverage"] <= 27 / 30
    assert metric["max_items"]["coverage_after_cut"] > 0.92
    assert (metric["max_items"]["sets_cut"], metric["max_items"]["best"]) == (1, 3)


def test_a_small_crowd_gives_no_estimates():
    result = simulate(plan_of(), [{}], runs=2, seed=0)
    json.dumps(result, allow_nan=False)
    for metric in result["metrics"]:
        assert (metric["suppressed_runs"], metric["rmse"], metric["coverage"]) == (2, None, None)


def test_text_shows_what_was_found_and_what_was_missed():
    plan = plan_of('app = "a"\nepsilon = 8\n[metrics.wish]\ntype = "text"\nmax_length = 8')
    uploads = [{"wish": "undo"}] * 3000 + [{"wish": "rare"}] + [{}] * 2999
    [metric] = simulate(plan, uploads, runs=1, seed=0)["metrics"]
    found, missed = metric["figures"]
    assert (found["name"], found["truth"]) == ("undo", 0.5)
    assert found["estimate"] == pytest.approx(0.5, abs=0.08)
    assert (missed["name"], missed["estimate"]) == ("rare", None)


@pytest.mark.parametrize("cap", [1, 3, 8])
@pytest.mark.parametrize("more", ["", '[metrics.crashed]\ntype = "flag"'], ids=["alone", "sampled"])
def test_the_expected_error_of_a_cap_is_the_one_that_real_reports_give(cap, more):
    held, plan, source = sets(500), set_plan(cap, more), random.Random(2)
    truth = np.array([sum(item in each for each in held) / len(held) for item in ITEMS])
    uploads = [{"used": each} for each in held]
    errors = [
        KINDS["set"].figures(draw_parts(plan, uploads, source)[:1], Asked()).values - truth
        for _ in range(40)
    ]
    measured = np.sqrt(np.mean(np.square(errors)))
    assert cap_errors(plan, "used", held)[cap] == pytest.approx(measured, rel=0.06)


def test_other_caps_are_judged_as_the_planner_would_plan_them():
    held = sets(500)
    assert cap_errors(set_plan(8), "used", held)[3] == cap_errors(set_plan(3), "used", held)[3]


def test_more_devices_call_for_a_higher_cap():
    held = sets(200)
    few, many, empty = (
        best_cap(cap_errors(set_plan(30), "used", each)) for each in (held, held * 200, [None, []])
    )
    assert few < many
    assert empty == 1
