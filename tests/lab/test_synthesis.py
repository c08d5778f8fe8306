"""The model, on figures that are given to it."""

import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from hubbub_lab.synthesis import Model, SynthesisError
from hubbub_lab.synthesis._model import Measurement
from hubbub_lab.synthesis._tree import CliqueTree

SIZES = {"a": 2, "b": 3, "c": 4, "d": 2, "e": 3}
CYCLE = [("b", "a"), ("b", "c"), ("d", "c"), ("a", "d"), ("e",)]


def full_table(logs):
    operands = [part for scope, log in logs.items() for part in (np.exp(log), axes(scope))]
    return np.einsum(*operands, axes(SIZES))


def axes(scope):
    return [list(SIZES).index(name) for name in scope]


def cycle_logs():
    source = np.random.default_rng(1)
    return {scope: source.normal(size=[SIZES[name] for name in scope]) for scope in CYCLE}


def figures(scope, table, error=0.001):
    return [Measurement(scope, [at], [1], share, error) for at, share in enumerate(np.ravel(table))]


def test_sums_and_samples_over_a_cycle_are_those_of_the_full_table():
    logs, tree = cycle_logs(), CliqueTree(SIZES, CYCLE)
    table = full_table(logs)
    log_total, conditionals = tree.conditionals(logs)
    assert log_total == pytest.approx(np.log(table.sum()))
    table /= table.sum()
    for scope, marginal in zip(CYCLE, tree.marginals(conditionals, CYCLE), strict=True):
        assert marginal == pytest.approx(np.einsum(table, axes(SIZES), axes(scope)))
    drawn = tree.sample(conditionals, 200_000, np.random.default_rng(2))
    cells = np.ravel_multi_index([drawn[name] for name in SIZES], table.shape)
    assert (
        chisquare(np.bincount(cells, minlength=table.size), 200_000 * table.ravel()).pvalue > 0.01
    )


def test_exact_pairs_around_a_cycle_are_all_met():
    table = full_table(cycle_logs())
    truth = {scope: np.einsum(table, axes(SIZES), axes(scope)) / table.sum() for scope in CYCLE}
    model = Model(SIZES, [each for scope in CYCLE for each in figures(scope, truth[scope])])
    for scope in CYCLE:
        assert model.shares(*scope) == pytest.approx(truth[scope], abs=0.001)


def test_figures_that_disagree_count_by_their_noise():
    alone = [Measurement(("a",), [0], [1], 0.2, 0.01), Measurement(("a",), [0], [1], 0.7, 0.02)]
    assert Model({"a": 2}, alone).shares("a")[0] == pytest.approx(0.3, abs=0.001)


def test_shares_below_zero_still_give_a_distribution():
    shares = Model({"b": 3}, figures(("b",), [0.75, 0.35, -0.1], 0.01)).shares("b")
    assert shares == pytest.approx([0.7, 0.3, 0], abs=0.002)


@pytest.mark.parametrize(("error", "agreeing"), [(0.001, 0.9), (2, 0.5)])
def test_a_relation_is_kept_only_as_far_as_it_is_known(error, agreeing):
    model = Model(SIZES, figures(("a", "d"), [0.45, 0.05, 0.05, 0.45], error))
    assert np.trace(model.shares("a", "d")) == pytest.approx(agreeing, abs=0.005)


def test_a_mean_is_met():
    levels = np.linspace(0, 1, 33)
    model = Model({"n": 33}, [Measurement(("n",), range(33), levels, 0.15, 0.01)])
    assert model.shares("n") @ levels == pytest.approx(0.15, abs=0.001)


def test_a_long_ring_fits_and_all_pairs_of_it_are_refused():
    sizes = {f"m{at}": 10 for at in range(30)}
    ring = [*itertools.pairwise([*sizes, "m0"])]
    model = Model(sizes, [each for pair in ring for each in figures(pair, np.eye(10) / 20 + 0.005)])
    assert np.trace(model.shares("m29", "m0")) == pytest.approx(0.55, abs=0.01)
    with pytest.raises(SynthesisError, match=r"too dense.*m0, m1, .*--without"):
        CliqueTree(sizes, [*itertools.combinations(sizes, 2)])
