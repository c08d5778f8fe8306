"""The benchmark of comparisons works out check-ins as arrays. They must be the SDK's."""

import numpy as np

from benchmarks import release_fleet as fleet
from benchmarks.monthly_fleets import COMMANDS, Device, Run, uploads_of
from benchmarks.release_changes import BUDGETS, plans_of
from hubbub.core.periods import period_start
from hubbub_lab.answering import RehearsedDevice


def test_each_item_is_covered_by_the_check_in_that_the_sdk_would_put_it_in():
    plan = plans_of(next(iter(BUDGETS)))[0]
    runs = fleet.draw_runs(40, np.random.default_rng(1))
    periods = fleet.periods_of(runs)
    ranked = fleet.ranked_symbols(plan.metrics["commands"], runs, periods, (0, 0))
    made, covered = set(), set()
    for device in np.unique(runs.device).tolist():
        own = zip(runs.at[runs.device == device], runs.command[runs.device == device], strict=True)
        life = [Run(float(at), "1.0", frozenset([COMMANDS[command]])) for at, command in own]
        for upload in uploads_of(Device({}, life), RehearsedDevice(), {"1.0": plan}):
            if "month" in upload.marks.due:
                key = device, period_start("month", upload.start), upload.marks.check_in - 1
                made.add(key)
                covered |= {(*key, item) for item in upload.held.get("commands") or ()}
    keys = list(zip(runs.device[periods.first_run], fleet.STARTS[periods.month], strict=True))
    assert made == {(*keys[at], number) for at, number in np.argwhere(periods.check_in_run >= 0)}
    assert {number for *_, number in made} == set(range(8))
    rows = zip(ranked.period, ranked.check_in, ranked.symbol, strict=True)
    ours = {(*keys[at], number, (*COMMANDS, "more")[symbol]) for at, number, symbol in rows}
    capped = {each[:2] for each in ours if each[3] == "more"}
    assert {it for it in ours if it[:2] not in capped} == {
        it for it in covered if it[:2] not in capped
    }
