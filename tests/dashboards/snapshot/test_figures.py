"""The jitter, and that published figures hide the count and keep their promise."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.tallies import Options
from hubbub_dashboards.snapshot._figures import Rounding, figures_of, limits_of
from hubbub_dashboards.snapshot._jitter import SCALE, jittered, resized
from hubbub_dashboards.snapshot._summaries import Estimate, PeriodSummary
from hubbub_dashboards.snapshot._totals import stands_out, total_of
from tests.support.plans import plan_of
from tests.support.snapshots import SCHEMA, figures, seed_jitter, spans


def one_metric(table, epsilon):
    return plan_of(f'app = "a"\nepsilon = {epsilon}\n[metrics.m]\n{table}')


def published(sent, uploads, counts, count, source):
    selected = selected_of(sent, "m", [(uploads, {"m": (uploads, counts)}, 0)])
    answer = estimate(replace(selected, tally=resized(selected.tally, count, source)), Options(), 0)
    found = list(figures_of(answer, sent.metrics["m"]))
    return PeriodSummary(first_day="", last_day="", by="day", count=count, figures=found), answer


def test_the_jitter_is_laplace_of_the_stated_scale():
    draws = np.array([jittered(1000) - 1000 for _ in range(3000)])
    law, edges = stats.dlaplace(1 / SCALE), [-np.inf, -15.5, -5.5, -1.5, 1.5, 5.5, 15.5, np.inf]
    expected = 3000 * np.diff([0, *law.cdf(edges[1:-1]), 1])
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-9
    assert law.cdf(3 * SCALE) - law.cdf(-3 * SCALE - 1) > 0.95  # as the page says


def test_resizing_keeps_the_shares_of_every_stratum():
    sent, source = one_metric('type = "flag"', 2), np.random.default_rng(1)
    strata = [(70, {"m": (70, np.array([70, 0]))}, 0), (30, {"m": (9, np.array([2, 7]))}, 0)]
    tally = selected_of(sent, "m", strata).tally
    draws = [resized(tally, 113, source) for _ in range(3000)]
    assert all(each.uploads.sum() == 113 for each in draws)
    assert all(each.sums[0].tolist() == [each.uploads[0]] * 2 + [0] for each in draws)
    assert np.mean([each.sums for each in draws], axis=0) == pytest.approx(
        1.13 * tally.sums, abs=0.03
    )


@pytest.mark.parametrize("count", [140, 147, 161])
def test_the_grid_that_many_shares_lie_on_gives_the_jittered_count_and_not_the_true_one(count):
    sent = one_metric(f'type = "choice"\nitems = {[str(n) for n in range(300)]}', 1)
    noise, source = noise_of(sent.metrics["m"].mechanism), np.random.default_rng(count)
    counts = source.binomial(150, noise.other, noise.symbols)
    cell, _ = published(sent, 150, counts, count, source)
    rates = np.array([each.unbiased for each in cell.figures]) * noise.gap + noise.other
    misfit = {n: np.abs(n * rates - np.rint(n * rates)).mean() for n in range(120, 180)}
    assert min(misfit, key=misfit.get) == count
    assert misfit[150] > 0.1


@pytest.mark.parametrize(
    ("table", "epsilon", "share", "cells"),
    [
        ('type = "flag"', 1, 0.3, 1),
        ('type = "flag"', 1, 0.0, 8),
        ('type = "flag"', 12, 0.004, 8),
        ('type = "number"\nmin = 0\nmax = 1\ndefault = 0', 1, 0.02, 8),
        ('type = "number"\nmin = 0\nmax = 1\ndefault = 0', 1, 0.5, 8),
    ],
)
def test_ranges_hold_for_cells_at_the_edge_of_the_crowd(monkeypatch, table, epsilon, share, cells):
    sent, source, trials = (
        one_metric(table, epsilon),
        seed_jitter(monkeypatch),
        max(300 // cells, 150),
    )
    metric, held, widths = sent.metrics["m"], 0, []
    chances, is_flag = noise_of(metric.mechanism).chances(), "flag" in table
    yes, no = (0, 1) if is_flag else (-1, 0)
    for _ in range(trials):
        found, having = [], []
        while len(found) < cells:
            if (count := jittered(97)) >= 100:
                having.append(source.binomial(97, share))
                counts = source.multinomial(having[-1], chances[yes])
                counts += source.multinomial(97 - having[-1], chances[no])
                cell, answer = published(sent, 97, counts, count, source)
                found.append(cell)
        (total,) = total_of(found, Rounding.of(metric), limits_of(answer)).figures
        held += total.low <= np.mean(having) / 97 <= total.high
        widths.append(total.high - total.low)
    assert held >= 0.93 * trials
    assert np.mean(widths) < (0.45 if cells == 1 else 0.25)


def test_one_of_many_shares_needs_more_to_stand_out():
    assert stands_out(Estimate("x", 0.03, 0.005, 0.055), 1)
    assert not stands_out(Estimate("x", 0.03, 0.005, 0.055), 300)


async def test_shares_are_rounded_and_totals_are_of_the_last_four_weeks(site):
    await site.send([130] * 7, features=[])
    await site.send([130, 130, 130, 130, 130, 40, 0] * 4 + [130], first=7)
    results = (await site.take(by="day"))["metrics"]["features"]
    assert spans([results["latest"]]) == [("03-09", "04-05")]
    own = [cell for cell in results["cells"] if cell["from"] >= "2100-03-09"]
    assert (len(own), results["latest"]["count"]) == (20, sum(cell["count"] for cell in own))
    sync = figures(results["latest"])["sync"]
    assert 0.48 < sync["low"] <= 66 / 130 <= sync["high"] < 0.53
    assert results["by"] == "week"
    assert [round(figures(it)["sync"]["value"], 1) for it in results["trend"]] == [0, *[0.5] * 5]
    for cell in results["cells"] + results["trend"]:
        numbers = [it for each in cell["figures"] for it in each.values() if isinstance(it, float)]
        assert numbers == [round(it, 3) for it in numbers] != []


async def test_a_long_list_has_monthly_cells_of_its_largest_items(site):
    items = ("export", "sync", *(f"i{n}" for n in range(1100)))
    capped = SCHEMA.format(top="", items=f"{json.dumps(items)}\nmax_items = 2")
    await site.send([200] * 2, plan_of(capped))
    results = (await site.take(by="day", badges=(("features", "i7"),)))["metrics"]["features"]
    assert spans(results["cells"]) == [("03-01", "03-31")]
    assert results["above_zero"] == ["sync", "export"]
    assert 100 <= len(results["latest"]["figures"]) <= 101
