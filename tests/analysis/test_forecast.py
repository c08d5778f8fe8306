import pytest

from hubbub.core.subset import Subset
from hubbub_analysis._statistics.subsets import rates, summed_share_variance
from tests.support.outcomes import distribution


@pytest.mark.parametrize(("symbols", "size", "cells"), [(4, 1, 2), (6, 2, 2), (6, 3, 3)])
def test_the_noise_in_a_sum_of_cells_is_that_of_every_outcome(symbols, size, cells):
    mechanism = Subset(symbols, 1, size, 1, (3, 1))
    held_rate, other_rate = rates(mechanism)

    def variance(held):
        sums = distribution(lambda below: sum(at < cells for at in mechanism.draw([held], below)))
        mean = sum(total * chance for total, chance in sums.items())
        spread = sum((total - mean) ** 2 * chance for total, chance in sums.items())
        return spread / (held_rate - other_rate) ** 2

    expected = 0.25 * variance(0) + 0.75 * variance(symbols - 1)
    assert summed_share_variance(mechanism, cells, 0.25) == pytest.approx(expected)
