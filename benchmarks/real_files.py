"""Hubbub's estimates on the real files, from the SDK's own sampler."""

import random
from collections import defaultdict
from dataclasses import replace

from benchmarks.data import REAL_DATA
from hubbub_analysis.kinds.base import Asked
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.planner import make_plan
from hubbub_lab.events import read_events
from hubbub_lab.schemas import load_schema
from hubbub_lab.simulation import draw_parts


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
        name: KINDS[metric.type].truth(metric, [held.get(name) for held in uploads])
        for name, metric in plan.metrics.items()
    }
    for _ in range(runs):
        for part in draw_parts(plan, uploads, source):
            name = part.metric.name
            keys = KINDS[part.metric.type].estimate([part], Asked()).keys
            rows = keys.get("items") or [
                {"name": "mean", "share": keys["mean"]["value"]} | keys["mean"]
            ]
            found[name] += [
                (truths[name][r["name"]], r["share"], r["low"], r["high"]) for r in rows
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
