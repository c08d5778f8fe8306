import numpy as np
import pytest

from hubbub_analysis.omitting import too_noisy

VARIANCE = 81.0  # of one batch at epsilon 1, roughly


@pytest.mark.parametrize(
    ("batches", "crowd", "omitted"),
    [
        ([1500] + [1] * 30, 100, 30),
        ([1500] + [1] * 120, 100, 120),
        ([1500] + [1] * 30 + [200], 100, 30),
        ([1500, 100], 100, 0),  # it may differ by more than its noise
        ([500] * 9 + [1], 100, 0),  # too little to gain
        ([5] * 100, 100, 0),  # there is no crowd to keep instead
        ([95] + [1] * 8, 97, 6),  # it stays a crowd
        ([100] + [1] * 18, 1, 11),  # a tenth at most
        ([1], 0, 0),
    ],
)
def test_batches_are_omitted_only_while_that_makes_an_answer_much_better(batches, crowd, omitted):
    uploads = np.array(batches)
    assert uploads[too_noisy(uploads, np.full(len(uploads), VARIANCE), crowd)].sum() == omitted


def test_local_uploads_are_never_omitted():
    found = too_noisy(np.array([1500, 1, 1]), np.array([0, 0, VARIANCE]), 100)
    assert found.tolist() == [False, False, True]
