"""Tallies of devices' real reports, with no store."""

import random

import numpy as np

from hubbub_analysis.counting import count_reports, selected_of, sources
from hubbub_analysis.estimates import estimate
from hubbub_analysis.tallies import Options, Selected, Tally

LONG_AFTER = 1e10


def held_by(plan, recorded):
    return {name: plan.metrics[name].hold(value) for name, value in recorded.items()}


def selected(plan, metric, devices, seed=0):
    """One period in which every upload carries every metric. A device is what it recorded."""
    below, rng = random.Random(seed).randrange, np.random.default_rng(seed)
    counted, held = {}, [held_by(plan, recorded) for recorded in devices]
    for source in (plan.metrics[name] for name in sources(plan, metric)):
        mechanism, values = source.mechanism, [source.value_in(each) for each in held]
        if mechanism.trust == "secure":
            sums = np.sum([mechanism.summand(source.symbols(each, below)) for each in values], 0)
            noise = rng.normal(0, mechanism.sigma, (2, len(sums))).round().sum(axis=0)
            counts = sums + noise.astype(int)
        else:
            reports = b"".join(source.report(each, below) for each in values)
            counts = count_reports(source, np.frombuffer(reports, np.uint8).reshape(len(held), -1))
        counted[source.name] = len(held), counts
    return selected_of(plan, metric, [(len(held), counted, 1)])


def changed(selection, **columns):
    """With each of these columns of its tally set to one number."""
    rows = len(selection.tally.group)
    tally = selection.tally._replace(**{k: np.full(rows, v) for k, v in columns.items()})
    return Selected(selection.plans, selection.metric, tally, selection.turnout)


def together(*selections):
    """The rows of them all, as one period's."""
    plans = list(dict.fromkeys(plan for each in selections for plan in each.plans))
    width = max(each.tally.sums.shape[1] for each in selections)
    tallies = [
        each.tally._replace(
            plan=np.array([plans.index(plan) for plan in each.plans])[each.tally.plan],
            sums=np.pad(each.tally.sums, ((0, 0), (0, width - each.tally.sums.shape[1]))),
        )
        for each in selections
    ]
    tally = Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    return Selected(plans, selections[0].metric, tally, tally.uploads.sum(keepdims=True))


def answer_of(selection, **options):
    return estimate(selection, Options(**options), LONG_AFTER)
