"""The bulk simulation behind the coverage figures gives the tallies that the SDK would."""

import random

import numpy as np
import pytest

from benchmarks.population import draw_sums, items_line, lone_metric
from hubbub_analysis.counting import count_reports

RUNS = 4000


@pytest.mark.parametrize(
    ("epsilon", "table", "value"),
    [
        (0.5, f'type = "choice"\n{items_line(12)}', "3"),
        (4, f'type = "set"\n{items_line(6)}', {"1", "4"}),
        (1, f'type = "set"\n{items_line(300)}\nmax_items = 30', {"299"}),
        (4, 'type = "number"\nmin = 0\nmax = 10', 3.3),
        (8, 'type = "number"\nmin = 0\nmax = 10\ndefault = 0\nmechanism = "laplace"', 9),
    ],
    ids=range(5),
)
def test_means_and_covariances_match_real_reports(epsilon, table, value):
    metric, below = lone_metric(epsilon, table), random.Random(1).randrange
    reports = [
        np.frombuffer(metric.report(metric.hold(value), below), np.uint8) for _ in range(RUNS)
    ]
    real = np.array([count_reports(metric, report[None]) for report in reports])
    bulk = draw_sums(metric, [(metric.hold(value), 1)], RUNS, np.random.default_rng(1))[:, 1:]
    # Each entry is the rate at which two symbols, or one, are in a report.
    ours, theirs = real.T @ real / RUNS, bulk.T @ bulk / RUNS
    assert (np.abs(ours - theirs) <= 5 * np.sqrt((ours + theirs) / RUNS)).all()
