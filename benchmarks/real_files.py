"""Hubbub's estimates on the real files, from the SDK's own sampler."""

import random
from collections import defaultdict
from dataclasses import replace

from benchmarks.data import REAL_DATA
from hubbub_analysis.estimates import estimate
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.planner import make_plan
from hubbub_analysis.tallies import Options
from hubbub_lab.events import read_events
from hubbub_lab.schemas import load_schema
from hubbub_lab.tallying import draw_selected


def load(name, **changes):
    """The file's schema, with any changes, and each device's held values."""
    schema = replace(load_schema(REAL_DATA / f"{name}.toml"), **changes)
    events = read_events(REAL_DATA / f"{name}.csv", make_plan(schema))
    return schema, [each.held for each in events.periods()]


def judged(plan, uploads, runs, seed=1):
    """By metric, (truth, shown, low, high) for every figure of every run. No set is cut in the
    truth, so what a cap loses counts as error.
    """
    source, found = random.Random(seed), defaultdict(list)
    truths = {
        name: kind_of(metric).true_figures(metric, map(metric.value_in, uploads))
        for name, metric in plan.metrics.items()
    }
    for _ in range(runs):
        for name, selected in draw_selected(plan, uploads, source).items():
            figures = estimate(selected, Options(), 0).figures()
            found[name] += [
                (truths[name][each[:2]], each.value, each.low, each.high)
                for each in figures
                if each.figure in ("item", "mean")
            ]
    return found


def mean_squared_error(figures):
    return sum((shown - truth) ** 2 for truth, shown, _, _ in figures) / len(figures)


def coverage_on(name, runs):
    """By metric, how many intervals covered the truth, and how many there were."""
    schema, uploads = load(name)
    return {
        metric: (sum(low <= truth <= high for truth, _, low, high in figures), len(figures))
        for metric, figures in judged(make_plan(schema), uploads, runs).items()
    }
