"""Populations of devices that hold strings, and their tallies, drawn with numpy."""

from functools import cache

import numpy as np

from hubbub.core.metrics.text import CELLS, NOTHING
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._text.sketch import paths
from hubbub_analysis.counting import selected_of
from tests.support.plans import plan_of


@cache
def text_plan(epsilon, max_length=24, min_crowd=100):
    schema = (
        f'app = "a"\nepsilon = {epsilon}\nmin_crowd = {min_crowd}\n[metrics.m]\ntype = "text"\n'
    )
    return plan_of(f"{schema}max_length = {max_length}")


def text_metric(epsilon, max_length=24):
    return text_plan(epsilon, max_length).metrics["m"]


def zipf(count, exponent=1.0):
    weights = np.arange(1.0, count + 1) ** -exponent
    return weights / weights.sum()


def cells_by_row(metric, texts):
    """[text, row]: what each normalized string, or None, puts into the mechanism."""
    cells = paths(metric, [text or "-" for text in texts])
    cells[[not text for text in texts]] = NOTHING
    return cells


def simulate(plan, cells, holders, rng):
    """The tally of one report from each device, where holders[i] of them have cells[i]."""
    mechanism = plan.metrics["m"].mechanism
    subset, rows = mechanism.subset, mechanism.rows
    text = np.repeat(np.arange(len(holders)), holders)
    row = rng.integers(rows, size=len(text))
    own = cells[text, row].astype(np.int16)
    truthful = rng.random(len(text)) < rates(subset).held
    # Floyd's algorithm draws the other symbols. A truthful device skips its first step.
    picks = []
    for top in range(CELLS - subset.size, CELLS):
        pick = rng.integers(top + 1, size=len(text), dtype=np.int16)
        for earlier in picks:
            pick[pick == earlier] = top
        picks.append(pick if picks else np.where(truthful, -1, pick))
    counts = np.zeros(rows * (CELLS + 1), dtype=np.int64)
    for pick in picks:
        symbol = np.where(pick < 0, own, pick + (pick >= own))
        counts += np.bincount(row * (CELLS + 1) + symbol, minlength=len(counts))
    return selected_of(plan, "m", [(len(text), {"m": (len(text), counts)}, 0)])
