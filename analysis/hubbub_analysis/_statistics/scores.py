"""How noisy a report's contribution to a mean is, as a polynomial in the true mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hubbub_analysis.arrays import Floats

_POWERS = np.arange(5)
_NODES = np.linspace(0, 1, len(_POWERS))


class ScoreNoise(NamedTuple):
    """The noise that a mechanism adds to a report's score, value - m * count, under a true mean m.

    A device's input is one of `levels` evenly spaced values from 0 to 1, or perhaps "no value",
    which comes last. `ratios` explains the score.
    """

    levels: int
    spacing: float  # of the levels to which devices round at random; 0 if they don't
    noise: Floats  # [power of m, order, input, 1, figure]: a report's moments, from the second
    added: Floats  # [power of m, 1, figure]: the variance that a batch adds


def as_polynomial(at: Callable[[float], Floats]) -> Floats:
    """Return the coefficients of the polynomial `at`, whose degree is 4 at most.

    They lie along a new first axis, from the constant up. Five values fix such a polynomial, so
    this solves the Vandermonde system for five points.
    """
    inverse = np.linalg.inv(_NODES[:, None] ** _POWERS)
    return np.tensordot(inverse, np.array([at(node) for node in _NODES]), 1)
