import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_analysis._statistics import simplex

ITEMS = st.tuples(st.floats(-50, 50), st.floats(0, 30))


def shown_shares(*arrays):
    return simplex.shown_shares(*(each[None] for each in arrays))[0]


def project(*arrays):
    return simplex.project(*(each[None] for each in arrays))[0]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(ITEMS, min_size=1, max_size=200))
def test_any_estimates_become_shares(items):
    unbiased, std_error = np.array([(1, 0.1), *items]).T
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        shown = shown_shares(unbiased, std_error, np.ones(len(unbiased)))
    assert shown.min() >= 0
    assert shown.sum() == pytest.approx(1)


def test_projection_takes_one_amount_off_every_share():
    assert project(np.array([0.7, 0.5, -0.2]), np.ones(3)) == pytest.approx([0.6, 0.4, 0])


def test_an_item_that_half_the_uploads_list_counts_half():
    shares = np.array([0.6, 0.8])
    assert shown_shares(shares, np.full(2, 1e-4), np.array([1, 0.5])) == pytest.approx(shares, 1e-3)


def test_the_prior_beats_projection_on_a_long_tail():
    truth = 1 / np.arange(1, 1025)
    truth /= truth.sum()
    unbiased = truth + np.random.default_rng(1).normal(0, 0.003, len(truth))
    ones = np.ones(len(truth))
    errors = [
        np.mean((shown - truth) ** 2)
        for shown in (shown_shares(unbiased, 0.003 * ones, ones), project(unbiased, ones))
    ]
    assert errors[0] < 0.8 * errors[1]
