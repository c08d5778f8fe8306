"""Federated averaging on msweb, with the round logic of examples/federated.

The sums skip the cryptography, but not the SDK's clipping and rounding, the servers' noise or the
estimator. tests/test_federated.py shows that the real path gives the same answer.
"""

import math
import random
from collections import Counter

import dp_accounting
import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from benchmarks import real_files
from benchmarks.table import Table
from examples.federated.rounds import Trainer, chances, local_update
from hubbub.core.terms import epsilon_over
from hubbub.exchange import noise
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate
from hubbub_analysis.tallies import Options
from tests.support.plans import SECURE, plan_of

AREAS, TARGET, DEVICES, ROUNDS = 64, 2, 10_000, 20
SCHEMA = f'app = "a"\nepsilon = 1\n[metrics.update]\ntype = "vector"\nlength = {AREAS}\nclip = 1'
# Chosen on a split of the visitors that is not among those reported.
STEPS, DEVICE_RATE, SERVER_RATE, MOMENTUM = 3, 0.2, 3.5, 0.85
SPLITS = (1, 2, 3)


def summed(metric, updates, below):
    """What the two servers' shares add up to, before noise."""
    return np.sum([metric.symbols(metric.hold(update), below) for update in updates], axis=0)


def answer_from(plan, sums, devices):
    """The query API's answer, once both servers have added their noise to one batch."""
    noisy = sums + noise.gaussian_noise(plan.shared[0]) + noise.gaussian_noise(plan.shared[0])
    selected = selected_of(plan, "update", [(devices, {"update": (devices, noisy)}, 1)])
    return msgspec.to_builtins(estimate(selected, Options(), 1e10))


def visitors():
    """Each one's other areas, with a constant in the target's place, and the target."""
    sets = [held["area"] for held in real_files.load("msweb")[1]]
    top = [area for area, _ in Counter(a for each in sets for a in each).most_common(AREAS)]
    inputs = np.array([[area in each for area in top] for each in sets], float)
    labels = inputs[:, [TARGET]]
    inputs[:, TARGET] = 1
    return inputs, labels


def auc(model, inputs, labels):
    scores, used = (inputs @ model).ravel(), labels.ravel() == 1
    return mannwhitneyu(scores[used], scores[~used]).statistic / (used.sum() * (~used).sum())


def pooled(inputs, labels, penalty):
    def loss(weights):
        model = weights[:, None]
        logits = inputs @ model
        value = np.sum(np.logaddexp(0, logits) - labels * logits) + penalty * weights @ weights / 2
        return value, (inputs.T @ (chances(model, inputs) - labels)).ravel() + penalty * weights

    return minimize(loss, np.zeros(AREAS), jac=True, method="L-BFGS-B").x[:, None]


def federated(plan, inputs, labels, below):
    """The model, and for each round and coordinate: truth, rounded mean, value, low and high."""
    metric, trainer = plan.metrics["update"], Trainer((AREAS, 1), SERVER_RATE, MOMENTUM)
    figures = []
    for _ in range(ROUNDS):
        updates = np.array(
            [
                local_update(trainer.model, own[None], label[None], STEPS, DEVICE_RATE)
                for own, label in zip(inputs, labels, strict=True)
            ]
        )
        norms = np.linalg.norm(updates, axis=1, keepdims=True)
        truth = (updates / np.maximum(1, norms / metric.clip)).mean(axis=0)
        sums = summed(metric, updates.tolist(), below)
        answer = answer_from(plan, sums, DEVICES)
        trainer.move(answer)
        rounded = (sums / DEVICES / metric.half_range - 1) * metric.clip
        shown = [[each[key] for each in answer["vector"]] for key in ("value", "low", "high")]
        figures.append([truth, rounded, *shown])
    return trainer.model, np.hstack(figures)


def accounted(plan):
    """By dp-accounting's Renyi accountant, from the lock's noise and sensitivity."""
    shared = plan.shared[0]
    multiplier = shared.sigma / math.sqrt(shared.squared_sensitivity)
    accountant = dp_accounting.rdp.RdpAccountant([1 + step / 50 for step in range(1, 2000)])
    accountant.compose(dp_accounting.GaussianDpEvent(multiplier), ROUNDS)
    return accountant.get_epsilon(plan.secure.delta)


def main():
    plan, (inputs, labels) = plan_of(SCHEMA + SECURE), visitors()
    metric = plan.metrics["update"]
    title = f"{DEVICES:,} devices in each of {ROUNDS} rounds, at epsilon 1 a round"
    table, figures = Table(title, ["", "Measured", "Against", "Target"]), []
    for split in SPLITS:
        ours, rest = np.split(np.random.default_rng(split).permutation(len(inputs)), [DEVICES])
        train, test = (inputs[ours], labels[ours]), (inputs[rest], labels[rest])
        best = max(auc(pooled(*train, penalty), *test) for penalty in (0.1, 0.3, 1, 3, 10, 30))
        model, found = federated(plan, *train, random.Random(split).randrange)
        figures.append(found)
        score = auc(model, *test)
        cells = f"AUC, split {split}", f"{score:.4f}", f"{best:.4f} pooled", "within 0.015"
        table.row(*cells, met=score >= best - 0.015)
    total, checked = epsilon_over(plan, {"day": ROUNDS}), accounted(plan)
    cells = "Total epsilon", f"{total:.3f}", f"{checked:.3f} by dp-accounting", "the same"
    table.row(*cells, met=abs(total - checked) < 0.001)
    truth, rounded, value, low, high = np.hstack(figures)
    level = metric.clip / metric.half_range
    implied = math.sqrt(2) * plan.shared[0].sigma * level / DEVICES
    error = np.sqrt(np.mean((value - truth) ** 2))
    cells = "RMSE of the mean", f"{error:.6f}", f"{implied:.6f} from the lock", "within 10%"
    table.row(*cells, met=abs(error / implied - 1) <= 0.1)
    # Rounding that shrank, stretched or shifted the mean would show in one of these two.
    misses = rounded - truth
    for name, signs in (("shift", 1), ("stretch", np.sign(truth))):
        bias, spread = np.mean(signs * misses), np.std(misses) / math.sqrt(len(misses))
        cells = f"Rounding's {name}", f"{bias:.1e}", f"{spread:.1e} by chance", "within 3 times"
        table.row(*cells, met=abs(bias) <= 3 * spread)
    covered = np.mean((low <= truth) & (truth <= high))
    table.row("Coverage", f"{covered:.1%}", f"{len(truth):,} intervals", "94%", met=covered >= 0.94)
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
