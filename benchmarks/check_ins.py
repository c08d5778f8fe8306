"""A fleet's check-ins for one followed set as arrays, and its tallies drawn in bulk.

The SDK's rule decides when each device checks in and what is new by then. Only the turns, tickets
and noise are drawn here, with the distribution that the SDK gives them.
tests/analysis/test_drawn_check_ins.py checks that against the SDK's own draws.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.monthly_fleets import uploads_of
from hubbub.core.following import CHECK_INS
from hubbub.core.periods import period_start
from hubbub_analysis.counting import CountedStratum
from hubbub_lab.answering import RehearsedDevice

METRIC = "commands"
NEVER = CHECK_INS + 1  # as the number of the check-in that covers an item


class CheckIns(NamedTuple):
    """Each array has a row for each device in each month in which it ran."""

    new: np.ndarray
    made: np.ndarray  # [row, check-in]: whether the device makes it, if it answers
    covered_at: np.ndarray  # [row, item]: the number of the check-in that covers it, or NEVER
    used: np.ndarray  # [row, item]: whether any of the month's runs recorded it

    def where(self, rows):
        """Return only these rows."""
        return CheckIns(*(each[rows] for each in self))

    def kept(self, cap):
        """Return [row, item]: the probability that the item is among a device's first `cap`."""
        at = self.covered_at
        before = (at[:, None, :] < at[:, :, None]).sum(axis=2)
        alike = (at[:, None, :] == at[:, :, None]).sum(axis=2)
        return np.clip((cap - before) / alike, 0, 1) * (at != NEVER)


def check_ins_of(fleet, plan, starts):
    """Play the fleet's runs through the SDK's rule, and return the check-ins of these months.

    `used` is worked out from the runs alone.
    """
    symbol_of, rows = plan.metrics[METRIC].symbol_of, []
    for device in fleet:
        months = {start: _empty_row(len(symbol_of)) for start in starts[:-1]}
        for run in device.runs:
            if row := months.get(period_start("month", run.at)):
                row.used[[symbol_of[item] for item in run.commands]] = True
        for upload in uploads_of(device, RehearsedDevice(), {device.runs[0].release: plan}):
            if upload.check_in and (row := months.get(period_start("month", upload.start))):
                row.new[...] = upload.marks.new
                row.made[upload.check_in.number - 1] = True
                items = [symbol_of[item] for item in upload.held.get(METRIC, ())]
                row.covered_at[items] = upload.check_in.number
        rows += [row for row in months.values() if row.made[0]]
    return CheckIns(*map(np.array, zip(*rows, strict=True)))


def _empty_row(items):
    covered_at = np.full(items, NEVER, np.int8)
    return CheckIns(
        np.zeros((), bool), np.zeros(CHECK_INS, bool), covered_at, np.zeros(items, bool)
    )


def draw_local(plan, check_ins, rng):
    """Return the strata of new and of returning devices, for one draw of turns and tickets."""
    strata = []
    for is_new in (True, False):
        rows = np.flatnonzero(check_ins.new == is_new)
        every = 1 if is_new and plan.budget.new_answer else plan.budget.every
        answering = check_ins.where(rows[rng.random(len(rows)) < 1 / every])
        tokens = _tokens(plan.metrics[METRIC], answering, rng)
        made = answering.made.sum()
        counted = {METRIC: (len(answering.new), np.append(tokens, made - tokens.sum()))}
        strata.append(CountedStratum(len(rows), counted, 0, len(rows) * is_new, made))
    return strata


def draw_secure(plan, check_ins, batches, rng):
    """Return the one stratum of a secure plan, and each item's share of it before noise."""
    metric, devices = plan.metrics[METRIC], len(check_ins.new)
    covered = check_ins.covered_at != NEVER
    is_over = covered.sum(axis=1) > metric.max_items
    first = _in_rank_order(check_ins.covered_at[is_over], rng)[:, : metric.max_items]
    sent = covered[~is_over].sum(axis=0) + np.bincount(first.ravel(), minlength=len(metric.items))
    sums = np.append(sent, is_over.sum())[: metric.alphabet.size]
    noise = rng.normal(0, metric.mechanism.sigma * (2 * batches) ** 0.5, len(sums))
    counted = {METRIC: (devices, sums + np.rint(noise).astype(np.int64))}
    stratum = CountedStratum(devices, counted, batches, check_ins.new.sum(), check_ins.made.sum())
    return [stratum], sent / devices


def _tokens(metric, check_ins, rng):
    """Return how many tokens name each symbol. `Token` has the table of tickets and weights."""
    token, cap = metric.mechanism, metric.max_items
    point = rng.integers(token.total_weight, size=len(check_ins.new))
    rank = point // token.rank_weight
    pair = (point - token.ranks * token.rank_weight) // token.pair_weight
    filled = np.minimum((check_ins.covered_at != NEVER).sum(axis=1), token.ranks)
    tells = np.flatnonzero(rank < np.minimum(filled, cap))
    items = _in_rank_order(check_ins.covered_at[tells], rng)[np.arange(len(tells)), rank[tells]]
    more = np.full(np.sum((rank == cap) & (rank < filled)), token.symbols - 1)
    paired = np.flatnonzero((pair >= 0) & (pair < CHECK_INS * token.symbols))
    number, symbol = np.divmod(pair[paired], token.symbols)
    said = [items, more, symbol[check_ins.made[paired, number]]]
    return np.bincount(np.concatenate(said), minlength=token.symbols)


def _in_rank_order(covered_at, rng):
    """Return [row, rank]: the items by check-in, and in a random order within one."""
    return np.argsort(covered_at + rng.random(covered_at.shape), axis=1)
