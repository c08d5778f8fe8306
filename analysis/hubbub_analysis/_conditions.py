"""A joint's conditional shares: which there are, their estimates, and how they differ."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.joint import JointMetric
from hubbub_analysis._statistics.conditionals import estimate_conditionals
from hubbub_analysis._statistics.differences import difference_bounds
from hubbub_analysis._statistics.ratios import Ratios
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.figures import Conditional, Contrast
from hubbub_analysis.sample import Sample


def _views(parts: int) -> list[tuple[int, list[int]]]:
    """List each outcome's axis with the axes of its table: all of them, then each pair."""
    axes = range(parts)
    pairs = [(own, sorted((own, other))) for own in axes for other in axes if own != other]
    return [(own, list(axes)) for own in axes] + (pairs if parts > 2 else [])


def conditions(metric: Metric) -> list[Conditional]:
    """List the conditional shares, with no figures, in the order that `sums` gives them."""
    found = []
    for own, axes in _views(len(metric.parts)):
        part, names = metric.parts[own].name, [metric.parts[axis].name for axis in axes]
        for values in product(*(metric.parts[axis].values for axis in axes)):
            given = dict(zip(names, values, strict=True))
            value = given.pop(part)
            found.append(Conditional(given, part, value, None, 0, 1))
    return found


@lru_cache(maxsize=256)
def condition_names(metric: Metric) -> tuple[str, ...]:
    """Return the names of the `conditions`."""
    return tuple(each.name for each in conditions(metric))


def sums(metric: JointMetric, shares: Floats) -> tuple[Floats, Floats]:
    """Return two [row, condition] arrays: the share that meets a condition and has its outcome, and
    the share that meets it. `shares` is [row, combination].
    """
    table = shares.reshape(len(shares), *(len(part.values) for part in metric.parts))
    having, meeting = [], []
    for own, axes in _views(len(metric.parts)):
        others = tuple(axis + 1 for axis in range(len(metric.parts)) if axis not in axes)
        kept = table.sum(others, keepdims=True)
        given = np.broadcast_to(kept.sum(own + 1, keepdims=True), kept.shape)
        having.append(kept.reshape(len(shares), -1))
        meeting.append(given.reshape(len(shares), -1))
    return np.hstack(having), np.hstack(meeting)


def named_conditions(metric: JointMetric, names: Sequence[str] | None) -> Counts:
    """Return the indexes of the conditions with these `names`, or of all for None."""
    wanted = set(condition_names(metric) if names is None else names)
    return np.flatnonzero([name in wanted for name in condition_names(metric)])


def ratios_of(sample: Sample[JointMetric], indexes: Counts, critical: float) -> Ratios:
    """Estimate the conditions at these `indexes`, with bounds at the normal score `critical`."""

    def some_sums(shares: Floats) -> tuple[Floats, Floats]:
        having, meeting = sums(sample.metric, shares)
        return having[:, indexes], meeting[:, indexes]

    return estimate_conditionals(sample, some_sums, critical)


def estimate_conditions(
    sample: Sample[JointMetric], shown: Floats, indexes: Counts
) -> list[list[Conditional]]:
    """Return each group's conditional shares at these `indexes`.

    They are worked out from the table's displayed shares, `shown`, so that the two agree.
    """
    ratios = ratios_of(sample, indexes, critical_score(sample.confidence))
    having, meeting = (each[:, indexes] for each in sums(sample.metric, shown))
    shares = np.minimum(having / np.maximum(meeting, 1e-30), 1)
    low, high = np.clip([np.minimum(ratios.low, shares), np.maximum(ratios.high, shares)], 0, 1)
    every = conditions(sample.metric)
    found = [[copy(every[at]) for at in indexes.tolist()] for _ in shown]
    known = ratios.known & (meeting > 0)
    rows = np.array([shares, low, high])[:, known].T.tolist()
    for (group, at), row in zip(np.argwhere(known).tolist(), rows, strict=True):
        each = found[group][at]
        each.share, each.low, each.high = row
    return found


def add_contrasts(sample: Sample[JointMetric], every: list[Conditional]) -> None:
    """Set each share given one part against the same share given that part's first value.

    `every` has all the conditional shares of a sample of one group.
    """
    metric = sample.metric
    first_values = {part.name: part.values[0] for part in metric.parts}
    position = {each.name: at for at, each in enumerate(every) if each.share is not None}
    pairs = []
    for at in position.values():
        each = every[at]
        control = {name: first_values[name] for name in each.given}
        name = Conditional(control, each.part, each.value, None, 0, 1).name
        if len(control) == 1 and position.get(name, at) != at:
            pairs.append((at, position[name]))
    if not pairs:
        return
    indexes, positions = np.unique(pairs, return_inverse=True)
    own, other = positions.reshape(-1, 2).T
    correlation = _least_correlation(sample)[indexes][own]

    def bounds(with_chance: bool, figures: int) -> Floats:
        critical = critical_score(sample.confidence, figures)
        ratios = ratios_of(replace(sample, compared=with_chance), indexes, critical)
        value, ends = ratios.unbiased[0], np.vstack([ratios.low, ratios.high])
        found = difference_bounds(
            value[own], ends[:, own], value[other], ends[:, other], correlation
        )
        return np.clip(found, -1, 1)

    rows = np.vstack([bounds(True, 1), bounds(True, len(pairs)), bounds(False, len(pairs))])
    for (at, control_at), row in zip(pairs, rows.T.tolist(), strict=True):
        difference = (every[at].share or 0) - (every[control_at].share or 0)
        lows, highs = np.minimum(row[::2], difference), np.maximum(row[1::2], difference)
        _, real, beyond_noise = ((lows > 0) | (highs < 0)).tolist()
        given, low, high = every[control_at].given, float(lows[0]), float(highs[0])
        every[at].versus = Contrast(given, difference, low, high, real, real or beyond_noise)


def _least_correlation(sample: Sample[JointMetric]) -> Floats:
    """Return [condition]: how negatively its noise can be correlated with another condition's.

    A local report that falsely names one combination is less likely to name another. Two sums that
    each take a fraction p of the false reports have the correlation -p / (1 - p). A conditional
    share weighs the combinations with its outcome against those without, so the larger set decides.
    """
    combinations = len(sample.metric.items)
    (having,), (meeting,) = sums(sample.metric, np.ones((1, combinations)))
    false_rate = min(max(each.noise.other for each in sample.strata), 1 / combinations)
    taken = np.maximum(having, meeting - having) * false_rate
    return np.asarray(-taken / (1 - taken))
