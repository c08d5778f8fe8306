"""Train on synthetic, test on real: how much of one variable the others still predict."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from hubbub_analysis.arrays import Counts
from hubbub_analysis.variables import Variable
from hubbub_analysis.words import listed
from hubbub_lab.synthesis._errors import SynthesisError
from hubbub_lab.synthesis._variables import Devices

_LEAST_REAL = 20


class PredictionScores(NamedTuple):
    """The AUC on `tested` real devices, by what the classifier was trained on."""

    synthetic: float
    real: float
    trained: int
    tested: int


class PredictionScorer:
    """A logistic regression that predicts `target` from all other variables."""

    def __init__(self, variables: Sequence[Variable], target: str) -> None:
        if not find_spec("sklearn"):
            raise SynthesisError("--test needs scikit-learn. Install hubbub[server,synthesize].")
        targets = [variable.name for variable in variables if not variable.is_number]
        if target not in targets:
            raise SynthesisError(
                f"{target!r:.80} can't be the target. Use a flag, choice, histogram or item of a "
                f"set that has an estimate: {listed(targets)}."
            )
        self.target = target
        self._inputs = [variable for variable in variables if variable.name != target]
        if not self._inputs:
            raise SynthesisError(f"There is nothing else from which to predict {target}.")

    def compare(
        self, synthetic: Devices, real: Devices, source: np.random.Generator
    ) -> PredictionScores:
        """Train one classifier on synthetic devices and another on half of the real ones, and score
        both on the other half.
        """
        order = source.permutation(len(real[self.target]))
        if len(order) < _LEAST_REAL:
            raise SynthesisError(f"The test needs at least {_LEAST_REAL} real devices.")
        halves = np.array_split(order, 2)
        train, test = ({name: column[half] for name, column in real.items()} for half in halves)
        return PredictionScores(self.auc(synthetic, test), self.auc(train, test), *map(len, halves))

    def auc(self, train: Devices, test: Devices) -> float:
        """Fit a classifier to `train`, and return its area under the ROC curve on `test`.

        The area is found for each value of the target against all others, and then averaged with
        the number of test devices that have each value as weights.
        """
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import roc_auc_score

        truth = test[self.target]
        values, counts = np.unique(truth, return_counts=True)
        if len(values) < 2:
            raise SynthesisError(f"All real devices tested have the same {self.target}.")
        chances = {}
        if len(np.unique(train[self.target])) > 1:
            model = LogisticRegression(max_iter=1000)
            model.fit(self._features(train), train[self.target])
            predicted = model.predict_proba(self._features(test))
            chances = dict(zip(model.classes_, predicted.T, strict=True))
        scores = [
            roc_auc_score(truth == at, chances[at]) if at in chances else 0.5 for at in values
        ]
        return float(np.average(scores, weights=counts))

    def _features(self, devices: Devices) -> csr_array:
        columns = [_columns(variable, devices[variable.name]) for variable in self._inputs]
        return csr_array(hstack(columns))


def _columns(variable: Variable, positions: Counts) -> csr_array:
    """A number as itself, from 0 to 1, and anything else as one column for each value."""
    rows = np.flatnonzero(positions >= 0)
    if variable.is_number:
        return csr_array(positions.clip(0)[:, None] / (len(variable.values) - 1))
    shape = (len(positions), len(variable.values))
    return csr_array((np.ones(len(rows)), (rows, positions[rows])), shape)
