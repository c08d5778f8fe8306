"""The best that the peers do on some data, with every choice made in hindsight.

Oracles are screened on a few runs and the leaders on more. The winner is then measured on fresh
runs, so that the luck which made it win does not flatter it.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.peers import run_peer

ORACLES = [
    *(f"pure-ldp {name}" for name in ("DE", "UE", "LH", "HE", "HR")),
    *(f"multi-freq-ldpy {name}" for name in ("GRR", "UE", "LH", "HE", "SS")),
]
_FINALISTS = 3


class Entry(NamedTuple):
    rmse: float
    oracle: str
    step: str
    padding: int

    def __str__(self):
        padded = f", padding {self.padding}" if self.padding else ""
        return f"{self.oracle}, {self.step}{padded}"


def rmse(estimates, truth):
    return float(np.sqrt(np.mean((np.asarray(estimates) - truth) ** 2)))


def best_peer(devices, truth, epsilon, screening_runs, runs, paddings=(0,)):
    def measure(oracle, padding, runs, steps=None):
        request = {"devices": devices, "items": len(truth), "epsilon": float(epsilon)}
        request |= {"oracle": oracle, "padding": padding, "runs": runs, "steps": steps}
        by_step = run_peer("oracles.py", request)
        return [Entry(rmse(each, truth), oracle, step, padding) for step, each in by_step.items()]

    entries = []
    if len(paddings) > 1:
        # The best padding depends on the noise, which is much the same for the good oracles.
        for padding in paddings:
            entries += measure("pure-ldp UE", padding, 3 * screening_runs)
        paddings = [min(entries).padding]
    for oracle in ORACLES:
        entries += measure(oracle, paddings[0], screening_runs)
    leaders = list(dict.fromkeys(entry[1:] for entry in sorted(entries)))[:_FINALISTS]
    winner = min(
        measure(oracle, padding, 4 * screening_runs, [step])[0] for oracle, step, padding in leaders
    )
    return measure(winner.oracle, winner.padding, runs, [winner.step])[0]
