"""Finding and counting strings that nobody listed."""

import keyword
from dataclasses import replace

import numpy as np
import pytest

from hubbub_analysis._text import search
from hubbub_analysis.comparisons import compare
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.kinds import KINDS
from hubbub_analysis.tallies import Options
from tests.support.tallies import LONG_AFTER, answer_of, selected, together
from tests.support.texts import cells_by_row, simulate, text_metric, text_plan, zipf

TEXT = KINDS["text"]
POPULAR = [
    "pytest-cov",
    "pytest-xdist",
    "pytest",
    "翻訳",
    "résumé",
    "привет",
    "👩‍💻",
    "\x1b[2J",
    "a",
]
TAIL = [f"{one}-{other}" for one in keyword.kwlist for other in keyword.kwlist]


def part_of(holders, epsilon, seed=1, **keys):
    plan = text_plan(epsilon, **keys)
    metric = plan.metrics["m"]
    cells = cells_by_row(metric, [text and metric.hold(text) for text in holders])
    return simulate(plan, cells, list(holders.values()), np.random.default_rng(seed))


def estimate(*parts, turnout=None, **options):
    selection = together(*parts)
    if turnout:
        selection = replace(selection, turnout=np.array(turnout))
    answer = answer_of(selection, **options)
    return {item.name: item for item in answer.items}, answer


def test_strings_with_shared_prefixes_and_of_any_script_are_found():
    holders = dict.fromkeys(POPULAR, 2000) | dict.fromkeys(TAIL, 40) | {None: 33_000}
    found, answer = estimate(part_of(holders, 6), confidence=0.999)
    assert found.keys() == set(POPULAR)
    assert all(item.low <= 0.02 <= item.high < 0.03 for item in found.values())
    assert answer.undiscovered.low <= 0.49 <= answer.undiscovered.high
    assert answer.unrecorded.low <= 0.33 <= answer.unrecorded.high


def test_the_sdks_own_reports_tally_as_the_simulated_ones_do():
    reported = selected(text_plan(4), "m", [{"m": "sync"}] * 12_000 + [{}] * 8000)
    real = reported.tally.sums[0, 1:]
    simulated = part_of({"sync": 12_000, None: 8000}, 4).tally.sums[0, 1:]
    assert (len(real), real.sum()) == (len(simulated), simulated.sum())
    assert np.mean((real - simulated) ** 2 / (real + simulated + 1)) == pytest.approx(0.9, abs=0.1)
    assert estimate(reported)[0].keys() == {"sync"}


@pytest.mark.parametrize("holders", [{None: 50_000}, dict.fromkeys(TAIL, 1), {"lonely": 1}])
@pytest.mark.parametrize("epsilon", [1, 8])
def test_nothing_is_shown_where_nothing_is_common(holders, epsilon):
    assert estimate(part_of(holders, epsilon))[0] == {}


def test_a_string_below_the_crowd_is_not_shown_however_plain_it_is():
    holders = {"common": 3000, "private": 500, None: 3000}
    assert estimate(part_of(holders, 16))[0].keys() == {"common", "private"}
    assert estimate(part_of(holders, 16, min_crowd=1000))[0].keys() == {"common"}


@pytest.mark.parametrize("senders", [1, 9])
def test_a_few_devices_that_send_a_string_in_every_period_are_no_crowd(senders):
    periods = 2000
    holders = {"common": 12 * periods, "private": senders * periods, None: (18 - senders) * periods}
    part, turnout = part_of(holders, 16), [30] * periods
    assert estimate(part)[0].keys() == {"common", "private"}  # were they all different devices
    assert estimate(part, turnout=turnout)[0].keys() == {"common"}

    guesses = ("common", "private", "nobody's")
    found, answer = estimate(part, turnout=turnout, items=guesses, confidence=0.5)
    assert found.keys() == {"common"}
    private, unsent = answer.left_out
    assert (private.name, private.reason) == ("private", "too_few_devices")
    assert senders / 30 < private.below == pytest.approx(unsent.below, abs=0.005)

    few = replace(part, turnout=np.array(turnout))
    (group,) = estimate_groups(few, Options(items=guesses), LONG_AFTER, ["all"])
    assert [item.name for item in group.items] == ["common"]
    assert [each.name for each in group.left_out] == ["private", "nobody's"]
    comparison = compare(few, few, Options(items=guesses), LONG_AFTER)
    assert [change.name for change in comparison.changes] == ["common"]


def test_no_string_is_shown_if_there_may_be_only_nine_devices():
    part = part_of({"ours": 9000}, 16)
    assert estimate(part, turnout=[9] * 1000, items=("ours",))[0] == {}
    assert estimate(part, turnout=[20] * 450, items=("ours",))[0].keys() == {"ours"}


def test_a_cut_string_says_so_and_a_longer_guess_says_what_it_counts():
    part = part_of({"export notes to pdf": 5000, "publish": 5000, None: 10_000}, 8, max_length=12)
    found, answer = estimate(part)
    assert {name: item.cut for name, item in found.items()} == {
        "export notes": True,
        "publish": False,
    }
    assert not answer.warnings
    found, answer = estimate(part, items=("export notes to html",))
    (guess,) = found.values()
    assert (guess.cut, guess.counted_as) == (True, "export notes")
    assert "cut a string to 12 bytes" in answer.warnings[0]


def test_a_string_that_is_new_on_one_side_is_a_change():
    before = part_of({"old": 5000, None: 15_000}, 6)
    after = part_of({"old": 5000, "new": 5000, None: 10_000}, 6, seed=2)
    comparison = compare(after, before, Options(), LONG_AFTER)
    assert {each.name: each.real for each in comparison.changes} == {"new": True, "old": False}
    assert comparison.unmatched == []


def test_a_search_is_taken_up_again_while_uploads_arrive_and_still_finds_what_is_new(monkeypatch):
    beams, spell = [], search.spell
    monkeypatch.setattr(search, "spell", lambda *args: beams.append(args[2]) or spell(*args))
    parts = [part_of({"first": 20_000, None: 30_000}, 8, seed=7)]
    assert estimate(*parts)[0].keys() == {"first"}
    thorough = len(beams)
    for arrived, rounds, found in [
        ({None: 100}, range(1), {"first"}),
        ({"second": 2000}, range(1, 2), {"first", "second"}),
        ({None: 5000}, range(thorough - 2, 99), {"first", "second"}),
    ]:
        beams.clear()
        parts.append(part_of(arrived, 8, seed=len(parts)))
        assert estimate(*parts)[0].keys() == found
        assert len(beams) in rounds


def test_candidates_get_intervals_that_cover():
    counts = np.round(zipf(len(TAIL)) * 50_000).astype(int)
    holders = dict(zip(TAIL, counts.tolist(), strict=True))
    asked = (*TAIL[:40], *(f"nobody's {at}" for at in range(10)))
    covered = []
    for seed in range(20):
        found, answer = estimate(part_of(holders, 4, seed), items=asked)
        bounds = {name: (item.low, item.high) for name, item in found.items()}
        bounds |= {each.name: (0, each.below) for each in answer.left_out}
        covered += [
            a <= holders.get(name, 0) / counts.sum() <= b for name, (a, b) in bounds.items()
        ]
    assert len(covered) == 1000
    assert np.mean(covered) >= 0.94


def test_plans_of_different_epsilons_merge_by_their_uploads():
    old, new = part_of({"old": 20_000, None: 10_000}, 4), part_of({"new": 10_000}, 8)
    found, _ = estimate(old, new, confidence=0.999)
    assert found["old"].low <= 0.5 <= found["old"].high
    assert found["new"].low <= 0.25 <= found["new"].high


@pytest.mark.parametrize(("devices", "epsilon"), [(10_000, 4), (100_000, 6)])
def test_the_forecasts_smallest_share_is_mostly_found(devices, epsilon):
    share = TEXT.forecast(text_metric(epsilon), devices, devices).smallest_share
    words, each = ["search", "publish", "export", "history", "window"], round(share * devices)
    part = part_of(dict.fromkeys(words, each) | {None: devices - 5 * each}, epsilon)
    assert share < 0.1
    assert len(estimate(part)[0].keys() & set(words)) >= 3
