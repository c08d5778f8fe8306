"""Finding and counting strings that nobody listed."""

import keyword
import random

import numpy as np
import pytest

from hubbub_analysis.kinds.base import Asked, Part
from hubbub_analysis.kinds.registry import KINDS
from tests.support.texts import cells_by_row, simulate, text_metric, zipf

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


def part_of(holders, epsilon, seed=1):
    metric = text_metric(epsilon)
    cells = cells_by_row(metric, list(holders))
    return simulate(metric, cells, list(holders.values()), np.random.default_rng(seed))


def estimate(*parts, **asked):
    keys = TEXT.estimate(parts, Asked(**asked)).keys
    return {item["name"]: item for item in keys["items"]}, keys


def test_strings_with_shared_prefixes_and_of_any_script_are_found():
    holders = dict.fromkeys(POPULAR, 2000) | dict.fromkeys(TAIL, 40) | {None: 33_000}
    found, keys = estimate(part_of(holders, 6), confidence=0.999)
    assert found.keys() == set(POPULAR)
    assert all(item["low"] <= 0.02 <= item["high"] < 0.03 for item in found.values())
    assert keys["undiscovered"]["low"] <= 0.49 <= keys["undiscovered"]["high"]
    assert keys["unrecorded"]["low"] <= 0.33 <= keys["unrecorded"]["high"]


def test_the_sdks_own_reports_tally_as_the_simulated_ones_do():
    metric, below = text_metric(4), random.Random(1).randrange
    held = ["sync"] * 12_000 + [None] * 8000
    reports = np.frombuffer(b"".join(metric.report(each, below) for each in held), np.uint8)
    real = TEXT.tally(metric, reports.reshape(len(held), -1))
    simulated = part_of({"sync": 12_000, None: 8000}, 4).counts
    assert (len(real), real.sum()) == (TEXT.tally_length(metric), simulated.sum())
    assert np.mean((real - simulated) ** 2 / (real + simulated + 1)) == pytest.approx(0.9, abs=0.1)
    assert estimate(Part(metric, len(held), len(held), real))[0].keys() == {"sync"}


@pytest.mark.parametrize("holders", [{None: 50_000}, dict.fromkeys(TAIL, 1), {"lonely": 1}])
@pytest.mark.parametrize("epsilon", [1, 8])
def test_nothing_is_shown_where_nothing_is_common(holders, epsilon):
    assert estimate(part_of(holders, epsilon), min_crowd=100)[0] == {}


def test_a_string_below_the_crowd_is_not_shown_however_plain_it_is():
    part = part_of({"common": 3000, "private": 500, None: 3000}, 16)
    assert estimate(part, min_crowd=100)[0].keys() == {"common", "private"}
    assert estimate(part, min_crowd=1000)[0].keys() == {"common"}


def test_candidates_get_intervals_that_cover():
    counts = np.round(zipf(len(TAIL)) * 50_000).astype(int)
    holders = dict(zip(TAIL, counts.tolist(), strict=True))
    asked = (*TAIL[:40], *(f"nobody's {at}" for at in range(10)))
    covered = [
        item["low"] <= holders.get(name, 0) / counts.sum() <= item["high"]
        for seed in range(20)
        for name, item in estimate(part_of(holders, 4, seed), items=asked)[0].items()
    ]
    assert len(covered) == 1000
    assert np.mean(covered) >= 0.94


def test_plans_of_different_epsilons_merge_by_their_uploads():
    old, new = part_of({"old": 20_000, None: 10_000}, 4), part_of({"new": 10_000}, 8)
    found, _ = estimate(old, new, confidence=0.999)
    assert found["old"]["low"] <= 0.5 <= found["old"]["high"]
    assert found["new"]["low"] <= 0.25 <= found["new"]["high"]


@pytest.mark.parametrize(("devices", "epsilon"), [(10_000, 4), (100_000, 6)])
def test_the_forecasts_smallest_share_is_mostly_found(devices, epsilon):
    share = TEXT.forecast(text_metric(epsilon), devices, devices).smallest_share
    words, each = ["search", "publish", "export", "history", "window"], round(share * devices)
    part = part_of(dict.fromkeys(words, each) | {None: devices - 5 * each}, epsilon)
    assert share < 0.1
    assert len(estimate(part)[0].keys() & set(words)) >= 3
