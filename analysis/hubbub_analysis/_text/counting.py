"""The shares of given strings, from the counting rows alone.

In each row a string's cell holds its share, noise, and the other strings that hash there. Those
others are a random cell's worth, so the table itself shows their mean, which is taken off, and
their variance, which widens the interval. A row where the string has met a popular one stands out
from its other rows, and is left out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from hubbub.core.metrics.text import CELLS
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._text.sketch import Sketch, level_and_variance, mix_all, paths
from hubbub_analysis.arrays import Floats

_OUTLIER_DEVIATIONS = 4
_OUTLIER_JUMPS = 4  # at small counts, deviations understate the tail
_TAIL = 0.98  # the quantile of the errors that an interval's variance is stretched to reach


def count(sketch: Sketch, texts: Sequence[str]) -> Shares:
    """Estimate the shares of normalized, non-empty strings.

    As in the count-min sketch (Cormode and Muthukrishnan, 2005), each row hashes a string to one
    cell. The estimate is the debiased rate of hits in those cells, less what other strings add on
    average.
    """
    first = sketch.metric.spelling_rows
    table, rows = sketch.table[first:], np.arange(first, sketch.rows)
    cells = paths(sketch.metric, texts)[:, first:]
    own = sketch.table[rows, cells]  # [text, row]
    middle = np.median(own, axis=1)
    # A string's own variance is rounded to half octaves, so that many share the work of one.
    empty = max(float(level_and_variance(table.ravel())[1][0]), sketch.noise)
    octaves = np.log2(1 + sketch.jump * np.maximum(middle, 0) / empty)
    factors, which = np.unique(2 ** (np.round(2 * octaves) / 2), return_inverse=True)
    margins = _OUTLIER_DEVIATIONS * np.sqrt(empty * factors) + _OUTLIER_JUMPS * sketch.jump
    kept = own <= (middle + margins[which])[:, None]
    interference = _interference(sketch, margins, np.sqrt(empty * (factors - 1)))
    background, extra_variance = (each[which] for each in interference)

    held, other = sketch.held_rate[:, None], sketch.other_rate[:, None]
    reports = sketch.row_reports[:, rows] @ kept.T  # [stratum, text]
    hits = (sketch.counts[:, rows, cells] * kept).sum(axis=2)
    shares = (hits / np.maximum(reports, 1) - other) / (held - other) - background
    # Without one counting report, any share is possible.
    unreported = reports.sum(axis=0) < 1
    reports[:, unreported], shares[:, unreported], extra_variance[unreported] = 1, 0, 1
    other = other + (held - other) * np.clip(background, 0, 0.5)
    return replace(sketch.shares(reports, shares, other), extra_variance=extra_variance[None])


def _interference(sketch: Sketch, margins: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance that other strings add to an estimate, under each margin.

    Rows hash independently, so each column of the table is as good as a string that nobody holds.
    A held string has noise of its own, of these `deviations`, which can hide a collision.
    """
    table = sketch.table[sketch.metric.spelling_rows :]
    seen = table + deviations[:, None, None] * _normal_scores(len(table))  # [margin, row, column]
    kept = seen <= np.median(seen, axis=1, keepdims=True) + margins[:, None, None]
    estimates = (table * kept).sum(axis=1) / kept.sum(axis=1)
    mean, variance = estimates.mean(axis=1), estimates.var(axis=1)
    coins = (sketch.noise + sketch.jump * mean) * (1 / kept.sum(axis=1)).mean(axis=1)
    # Collisions are rare and large, so their tail can be longer than their variance tells.
    tail = np.quantile(np.abs(estimates - mean[:, None]), _TAIL, axis=1) / critical_score(_TAIL)
    stretch = np.maximum(tail**2 / np.maximum(variance, 1e-30), 1)
    return mean, np.maximum(variance - coins, 0) * stretch


@cache
def _normal_scores(rows: int) -> Floats:
    """A fixed stand-in for noise, so that the same tallies always give the same answer."""
    words = mix_all(np.arange(1, rows * CELLS + 1, dtype=np.uint64))
    scores: Floats = ndtri(words / 2.0**64).reshape(rows, CELLS)
    return scores
