"""Synthetic devices, drawn from one distribution that is fitted to an app's estimates.

`read_estimates` asks the store, `measure` turns the answers into variables and noisy figures about
them, and `Model` fits and samples. None of it sees a report, so it spends no epsilon.
"""

from hubbub_lab.synthesis._errors import SynthesisError
from hubbub_lab.synthesis._estimates import AppEstimates, read_estimates
from hubbub_lab.synthesis._measuring import MeasuredVariables, measure
from hubbub_lab.synthesis._model import Model
from hubbub_lab.synthesis._scoring import PredictionScorer, PredictionScores
from hubbub_lab.synthesis._variables import Devices, encode, write_devices

__all__ = [
    "AppEstimates",
    "Devices",
    "MeasuredVariables",
    "Model",
    "PredictionScorer",
    "PredictionScores",
    "SynthesisError",
    "encode",
    "measure",
    "read_estimates",
    "write_devices",
]
