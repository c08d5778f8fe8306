"""Fitting one distribution to noisy figures that overlap and disagree.

The fit minimizes half the sum of the squared errors, each in units of its figure's noise, plus
`_PRIOR_DEVICES` times the divergence from independent variables. So an exact figure is met, a noisy
relation is shrunk towards none, and what was not measured follows only from what was.

With q for the independent distribution and f for the figures' features, the best one is
proportional to q exp(w . f). Its w minimizes the convex dual

    ln(sum of q exp(w . f)) - w . values + _PRIOR_DEVICES / 2 * sum of (errors * w)**2,

whose gradient takes only the marginals.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from hubbub_analysis.arrays import Counts, Floats
from hubbub_lab.synthesis._tree import CliqueTree, Scope

_PRIOR_DEVICES = 30
# No figure counts as more exact than a share of this many devices, which bounds the steps needed.
_MOST_DEVICES = 100_000
# Each round takes q from the one before, so that only relations are shrunk, and not shares.
_ROUNDS = 3
_MOST_STEPS = 500
_TOLERANCE = 5e-4  # of the dual's gradient, in a figure's standard deviations between devices
_LEAST_SHARE = 1e-9


class Measurement(NamedTuple):
    """A noisy `value` of the sum of some cells' shares, each times its weight."""

    scope: Scope
    cells: Sequence[int]  # positions in the flattened table over `scope`
    weights: Sequence[float]
    value: float
    error: float


class Model:
    """The distribution that best fits `measurements`, over variables with these `sizes`.

    Raises `SynthesisError`, before any fitting, if too many variables were measured together.
    """

    def __init__(self, sizes: Mapping[str, int], measurements: Sequence[Measurement]) -> None:
        alone = [(name,) for name in sizes]
        self._scopes = list(dict.fromkeys([*alone, *(each.scope for each in measurements)]))
        self._tree = CliqueTree(sizes, self._scopes)
        self._ends = np.cumsum([math.prod(self._tree.shape(scope)) for scope in self._scopes])
        self._features = self._feature_matrix(measurements)
        self._values = np.array([each.value for each in measurements])
        errors = np.array([each.error for each in measurements])
        spread = np.maximum(np.abs(self._values * (1 - self._values)), errors + 1 / _MOST_DEVICES)
        self._slack = _PRIOR_DEVICES * np.maximum(errors**2, spread / _MOST_DEVICES)
        self._scale = 1 / np.sqrt(spread + self._slack)  # gives each weight a curvature near 1
        independent = np.zeros(self._ends[-1])
        for _ in range(_ROUNDS):
            with threadpool_limits(1):  # on vectors so short, waking threads costs eight times more
                self._conditionals = self._fit(independent)
            shares = np.concatenate(self._tree.marginals(self._conditionals, alone))
            independent[: len(shares)] = np.log(shares + _LEAST_SHARE)

    def shares(self, *scope: str) -> Floats:
        """Return the fitted probabilities of one variable, or of some measured together."""
        return self._tree.marginals(self._conditionals, [scope])[0]

    def sample(self, count: int, source: np.random.Generator) -> dict[str, Counts]:
        """Draw `count` devices, and return the index of each one's value, by variable."""
        return self._tree.sample(self._conditionals, count, source)

    def _feature_matrix(self, measurements: Sequence[Measurement]) -> csr_array:
        """A row for each measurement, over the cells of all scopes laid end to end."""
        starts = dict(zip(self._scopes, [0, *self._ends.tolist()], strict=False))
        rows = np.cumsum([0, *(len(each.cells) for each in measurements)])
        cells = [starts[each.scope] + cell for each in measurements for cell in each.cells]
        weights = np.array([weight for each in measurements for weight in each.weights], float)
        return csr_array((weights, np.array(cells), rows), (len(measurements), self._ends[-1]))

    def _fit(self, independent: Floats) -> dict[str, Floats]:
        def distribution(weights: Floats) -> tuple[float, dict[str, Floats]]:
            logs = np.split(independent + self._features.T @ weights, self._ends[:-1])
            tables = zip(self._scopes, logs, strict=True)
            return self._tree.conditionals({s: t.reshape(self._tree.shape(s)) for s, t in tables})

        def dual(scaled: Floats) -> tuple[float, Floats]:
            weights = scaled * self._scale
            log_total, conditionals = distribution(weights)
            tables = self._tree.marginals(conditionals, self._scopes)
            fitted = self._features @ np.concatenate([table.ravel() for table in tables])
            loss = log_total + float(np.sum(weights * (self._slack * weights / 2 - self._values)))
            return loss, (fitted - self._values + self._slack * weights) * self._scale

        best = minimize(
            dual,
            np.zeros(len(self._values)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MOST_STEPS, "gtol": _TOLERANCE, "ftol": 0},
        )
        return distribution(best.x * self._scale)[1]
