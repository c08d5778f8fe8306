"""Tallies of followed metrics, from the SDK's own token, with no store."""

import random

import numpy as np

from hubbub.core.following import next_ranks
from hubbub_analysis.counting import CountedStratum, count_reports
from tests.support.plans import SECURE, plan_of

ITEMS = [f"item{at}" for at in range(6)]


def followed_plan(epsilon=4, secure=False, table=None, label=None, top="yearly_epsilon = 16"):
    """A plan whose one metric, "m", is followed through the month."""
    table = table or f'type = "set"\nitems = {ITEMS}\nmax_items = 3'
    head = f'app = "a"\nepsilon = {epsilon}\n{top}\nsend = "early"\ncount_devices = true\n'
    return plan_of(f'{head}[metrics.m]\nperiod = "month"\n{table}\n{SECURE * secure}', label)


def real_stratum(plan, devices, answering=1.0, new=False, seed=0):
    """Count real reports. A device is a list of the new symbols at each of its check-ins."""
    source, metric = random.Random(seed), plan.metrics["m"]
    token, reports = metric.mechanism, []
    answered = [device for device in devices if source.random() < answering]
    for device in answered:
        ticket, seen = token.draw_ticket(source.randrange), 0
        for number, symbols in enumerate(device, 1):
            ranked = next_ranks(metric.alphabet, symbols, seen, source.randrange)
            reports.append(token.tell(ticket, number, seen, ranked))
            seen += len(symbols)
    table = np.frombuffer(b"".join(reports), np.uint8).reshape(-1, token.report_length)
    counted = {"m": (len(answered), count_reports(metric, table))}
    return CountedStratum(len(devices), counted, 0, len(devices) * new, len(reports))


def drawn_sums(plan, devices, answering, runs, rng):
    """Return [run, entry]: a stratum's sums, drawn in bulk with the distribution of real reports.

    `devices` has the number of devices of each kind, their check-ins, and the symbols they rank.
    """
    metric, sums = plan.metrics["m"], 0
    mechanism = metric.mechanism
    for count, check_ins, symbols in devices:
        answers, held = rng.binomial(count, answering, runs), np.zeros(metric.alphabet.size, int)
        held[list(symbols)] = 1
        if plan.secure:
            counts = np.outer(answers, held)
        else:
            weights = check_ins * mechanism.pair_weight + held * mechanism.rank_weight
            counts = rng.multinomial(answers, [*weights / mechanism.total_weight, 0])
            counts[:, -1] += answers * (check_ins - 1)
        sums = sums + np.column_stack([answers, counts])
    if plan.secure:
        noise = rng.normal(0, mechanism.sigma * 2**0.5, sums[:, 1:].shape)
        sums[:, 1:] += np.rint(noise).astype(int)
    return sums
