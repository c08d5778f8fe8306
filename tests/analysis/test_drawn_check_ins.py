"""The benchmarks' bulk draws of check-ins have the distribution of the SDK's own."""

import random

import numpy as np
import pytest

from benchmarks import monthly_fleets as fleets
from benchmarks.check_ins import METRIC, check_ins_of, draw_local, draw_secure
from hubbub.core.periods import period_start
from hubbub_analysis.counting import selected_of
from hubbub_lab.answering import RehearsedDevice, drawn_afresh
from hubbub_lab.tallying import SimulatedTallies, SimulatedUploadCounts
from tests.support.plans import SECURE, plan_of

STARTS, RUNS = fleets.month_starts(2026, 9, 1), 150


@pytest.mark.parametrize(
    ("privacy", "tables"),
    [(fleets.LOCAL, ""), ("yearly_epsilon = 60", f"{SECURE}split_by = []")],
    ids=["local", "secure"],
)
def test_bulk_draws_have_the_means_and_spread_of_the_sdks(privacy, tables):
    plan = plan_of(fleets.schema_for(fleets.COMMANDS, 3, privacy, tables))
    fleet, counts, lives = fleets.cli_fleet(60, STARTS), SimulatedUploadCounts(plan), []
    for device in fleet:
        uploads = fleets.uploads_of(device, RehearsedDevice(), {"1.0": plan})
        lives.append(
            [it for it in uploads if it.check_in and period_start("month", it.start) == STARTS[0]]
        )
        counts.add(lives[-1][0])
    source, rng = random.Random(1), np.random.default_rng(1)
    check_ins = check_ins_of(fleet, plan, STARTS)

    def of_sdk():
        sent = (upload for life in lives for upload in drawn_afresh(life, source))
        return SimulatedTallies(counts, sent, source).selected(METRIC).tally

    def in_bulk():
        if plan.secure:
            return selected_of(plan, METRIC, draw_secure(plan, check_ins, 1, rng)[0]).tally
        return selected_of(plan, METRIC, draw_local(plan, check_ins, rng)).tally

    def columns(tally):
        table = np.column_stack([tally.uploads, tally.new, tally.check_ins, tally.sums])
        return table[np.argsort(tally.new)].ravel()

    real, bulk = (np.array([columns(draw()) for _ in range(RUNS)]) for draw in (of_sdk, in_bulk))
    std_error = np.sqrt((real.var(axis=0) + bulk.var(axis=0)) / RUNS)
    assert np.all(np.abs(real.mean(axis=0) - bulk.mean(axis=0)) <= 4.5 * std_error)
    assert bulk.std(axis=0).sum() == pytest.approx(real.std(axis=0).sum(), rel=0.08)
