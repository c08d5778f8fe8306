"""Simulation, and the choice of a set's cap."""

import json
import random

import msgspec
import numpy as np
import pytest

from hubbub.core.periods import DAY, HOUR
from hubbub.core.seal import hold_values
from hubbub_analysis.caps import HeldSets, best_cap, cap_errors
from hubbub_analysis.estimates import estimate
from hubbub_analysis.planner import chance_drawn
from hubbub_analysis.tallies import Options
from hubbub_lab import simulation
from hubbub_lab.devices import Record
from hubbub_lab.tallying import draw_selected
from tests.support.plans import NOTES, SECURE, plan_of

ITEMS = [f"i{at}" for at in range(30)]


def simulate_lives(plan, lives, runs, seed=0):
    """As `--json` gives it. A life is a list of records."""
    return msgspec.to_builtins(simulation.simulate(plan, lambda: lives, runs, seed))


def simulate(plan, devices, runs, seed):
    return simulate_lives(plan, [[Record(0, {}, held)] for held in devices], runs, seed)


def errors_of(plan, held):
    return cap_errors(HeldSets(plan.metrics["used"], held), chance_drawn(plan, "used"))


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
@pytest.mark.parametrize(
    "more", ["", '[metrics.crashed]\ntype = "flag"', SECURE], ids=["alone", "sampled", "secure"]
)
def test_the_expected_error_of_a_cap_is_the_one_that_real_reports_give(cap, more):
    held, plan, source = sets(500), set_plan(cap, more), random.Random(2)
    truth = np.array([sum(item in each for each in held) / len(held) for item in ITEMS])
    uploads = [{"used": each} for each in held]
    errors = []
    for _ in range(40):
        answer = estimate(draw_selected(plan, uploads, source)["used"], Options(), 0)
        errors.append([answer.figure(item).item.unbiased for item in ITEMS] - truth)
    measured = np.sqrt(np.mean(np.square(errors)))
    assert errors_of(plan, held)[cap] == pytest.approx(measured, rel=0.06)


@pytest.mark.parametrize("more", ["", SECURE], ids=["local", "secure"])
def test_other_caps_are_judged_as_the_planner_would_plan_them(more):
    from_8, from_3 = (errors_of(set_plan(cap, more), sets(500))[3] for cap in (8, 3))
    assert from_8 == pytest.approx(from_3, rel=1e-4)


def test_more_devices_call_for_a_higher_cap():
    held = sets(200)
    few, many, empty = (
        best_cap(errors_of(set_plan(30), each)) for each in (held, held * 200, [None, []])
    )
    assert few < many
    assert empty == 1


EARLY = """
app = "a"
epsilon = 8
send = "early"
count_devices = true
[segments]
os = ["linux", "macos"]
[metrics.used]
type = "choice"
items = ["at once", "later"]
period = "month"
[metrics.crashed]
type = "flag"
"""


def two_days(plan, device):
    """Every device uses "later" on its second day, and crashes in a second run of its first."""
    runs = {9 * HOUR: {"used": "at once"}, 12 * HOUR: {"crashed": True}, DAY: {"used": "later"}}
    segments = {"os": "linux" if device % 2 else "macos"}
    return [Record(at, segments, hold_values(plan, values)) for at, values in runs.items()]


def test_early_sending_is_measured_against_all_that_was_recorded():
    plan = plan_of(EARLY)
    result = simulate_lives(plan, [two_days(plan, at) for at in range(300)], runs=30)
    used, crashed = result["metrics"]
    assert (result["uploads"], used["uploads"], crashed["uploads"]) == (600, 300, 600)
    figures = {each["name"]: (each["truth"], each["sent"]) for each in used["figures"]}
    assert figures == {"at once": (0, 1), "later": (1, 0)}
    assert abs(used["gap"]["largest"]) == 1
    assert used["coverage"] == 0 < 0.88 < used["gap"]["coverage_of_sent"]
    assert used["rmse"] == pytest.approx(1, abs=0.02)
    assert crashed["gap"]["largest"] == 0  # it came a day late, but it came


@pytest.mark.parametrize(("split_by", "batches"), [([], 2), (["os"], 4), (["devices"], 2)])
def test_only_what_a_secure_schema_splits_by_makes_batches(split_by, batches):
    """The daily metric has two days, of which the first has only new devices."""
    plan = plan_of(f"{EARLY}{SECURE}split_by = {split_by}")
    used, crashed = simulate_lives(plan, [two_days(plan, at) for at in range(4)], runs=1)["metrics"]
    assert (used["batches"], crashed["batches"]) == (batches / 2, batches)


def test_secure_noise_is_paid_for_each_batch():
    plan = plan_of(EARLY.replace("= 8", "= 1") + SECURE)
    result = simulate_lives(plan, [two_days(plan, at) for at in range(200)], runs=150)
    used, crashed = result["metrics"]
    assert (result["trust"], used["batches"], crashed["batches"]) == ("secure", 2, 4)
    assert crashed["rmse"] == pytest.approx(plan.shared[1].sigma * (2 * 4) ** 0.5 / 400, rel=0.15)
    assert crashed["coverage"] > 0.9


MORE_TYPES = """
[metrics.pair]
type = "joint"
of = ["theme", "features:sync"]
"""


@pytest.mark.parametrize("secure", ["", SECURE], ids=["local", "secure"])
def test_a_joint_and_a_part_that_is_sent_only_in_it(secure):
    plan = plan_of(NOTES.replace("sticky = true", "weight = 0") + MORE_TYPES + secure)
    devices = [{"theme": "dark", "features": {"sync"}}, {"theme": "dark"}, {"theme": "light"}, {}]
    by_name = {each["metric"]: each for each in simulate(plan, devices * 800, 4, 0)["metrics"]}
    truths = {each["name"]: each["truth"] for each in by_name["pair"]["figures"]}
    assert (truths["dark & true"], truths["light & true"]) == (0.25, 0)
    derived = {each["name"]: each for each in by_name["pair"]["derived"]}
    assert derived["features:sync=true given theme=dark"]["truth"] == 0.5
    assert by_name["pair"]["derived_coverage"] > 0.85
    assert by_name["theme"]["figures"][0]["estimate"] == pytest.approx(0.5, abs=0.08)


def test_a_vector_and_a_text_beside_it():
    tables = '[metrics.step]\ntype = "vector"\nlength = 2\nclip = 1\n[metrics.wish]\ntype = "text"'
    plan = plan_of(f'app = "a"\nepsilon = 4\n{tables}{SECURE}\nlocal_epsilon = 8')
    step, wish = simulate(plan, [{"step": [3.0, -4.0], "wish": "undo"}, {}] * 2000, 1, 0)["metrics"]
    assert [each["truth"] for each in step["figures"]] == pytest.approx([0.3, -0.4])
    assert 0 < step["rmse"] < 0.005
    assert (step["batches"], wish["batches"], wish["figures"][0]["name"]) == (1, 0, "undo")
    assert wish["figures"][0]["estimate"] == pytest.approx(0.5, abs=0.08)


BUDGETED = f"""
app = "a"
epsilon = 4
yearly_epsilon = 16
send = "early"
count_devices = true
[metrics.used]
type = "set"
items = {ITEMS[:4]}
max_items = 2
period = "month"
"""


def sitting(day, *items):
    """One run for each item, ten seconds apart. Only the first two end with a check-in."""
    return [
        Record(day * DAY + 10 * at, {}, {"used": frozenset([item])}, True)
        for at, item in enumerate(items)
    ]


@pytest.mark.parametrize("secure", [False, True], ids=["local", "secure"])
def test_a_followed_set_is_measured_against_all_that_the_months_devices_did(secure):
    """Half of the devices leave with i2 unsent. The others pass the cap with i3, and come back."""
    plan = plan_of(BUDGETED.replace("epsilon = 4\n", "") + SECURE if secure else BUDGETED)
    leaves = sitting(0, "i0", "i1", "i2")
    stays = sitting(0, "i0", "i1") + sitting(5, "i3") + sitting(45, "i3")
    result = simulate_lives(plan, [leaves, stays] * 200, runs=25)
    [used] = result["metrics"]
    figures = {each["name"]: (3 * each["truth"], 3 * each["sent"]) for each in used["figures"]}
    assert figures == {"i0": (2, 2), "i1": (2, 2), "i2": (1, 0), "i3": (2, 2)}
    assert (result["uploads"], used["uploads"], used["gap"]["figure"]) == (800, 600, "i2")
    # All 400 newcomers answer, and in local mode a quarter of the 200 who return.
    assert used["reports"] == (600 if secure else pytest.approx(450, abs=25))
    assert used["check_ins"] - used["reports"] == 600
    assert used["max_items"]["coverage_after_cut"] > 0.88 > 0.55 > used["coverage"]
