"""Of the devices that hold one of some symbols, the share that hold one of fewer."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from hubbub_analysis._statistics.ratios import Ratios, estimate_ratios
from hubbub_analysis._statistics.scores import ScoreNoise, as_polynomial
from hubbub_analysis.arrays import Floats
from hubbub_analysis.noise import Noise
from hubbub_analysis.sample import Sample


def estimate_conditionals(
    sample: Sample[Any],
    sums_of: Callable[[Floats], tuple[Floats, Floats]],
    critical: float,
) -> Ratios:
    """Estimate the share that has a property, among the devices that meet a condition.

    It is a ratio of two sums of shares, whose interval `ratios` explains. Given any [row, symbol]
    array, `sums_of` returns two [row, figure] arrays: the sums over the symbols that meet the
    condition and have the property, and over all that meet the condition. `critical` is the
    interval's normal score.
    """
    readings = []
    for each in sample.strata:
        (inside,), (given,) = sums_of(np.ones((1, each.counts.shape[1])))
        sizes = tuple(inside), tuple(np.broadcast_to(given, inside.shape) - inside)
        having, meeting = sums_of(each.shares)
        inputs = np.stack(np.broadcast_arrays(meeting - having, having, 1 - meeting))
        everyone = (given == each.counts.shape[1]).all()
        scores = _scores(each.noise, *sizes)
        kept = slice(2 if everyone else 3)
        readings.append((scores._replace(noise=scores.noise[:, :, kept]), inputs[kept]))
    return estimate_ratios(sample, readings, critical)


@lru_cache(maxsize=64)
def _scores(noise: Noise, inside: tuple[float, ...], outside: tuple[float, ...]) -> ScoreNoise:
    having, lacking = np.array(inside), np.array(outside)

    def moments(mean: float) -> Floats:
        second, third = noise.contrast_cumulants(having, lacking, mean)[..., [1, 0, 2]]
        return np.array([second.T, third.T, second.T / noise.gap**2])[:, :, None]

    def added(mean: float) -> Floats:
        squares: Floats = having * (1 - mean) ** 2 + lacking * mean**2
        return noise.batch_variance * noise.fold * squares[None]

    return ScoreNoise(2, 0, as_polynomial(moments), as_polynomial(added))
