"""Uploads in which different periods were due are estimated apart, and weighted by number."""

import numpy as np
import pytest

from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.tallies import Options
from tests.support.plans import flags_of
from tests.support.tallies import LONG_AFTER, answer_of, together

PLAN = flags_of("day", "month", top='send = "early"')
NOISE = noise_of(PLAN.metrics["day"].mechanism)


def stratum(uploads, reports, share):
    """Return the tally that these reports give on average."""
    hits = round(reports * (NOISE.other + share * NOISE.gap))
    return uploads, {"day": (reports, np.array([hits, reports - hits]))}, 0


# A month's first upload seldom draws the daily flag, and its devices differ from the regulars.
# Of all the uploads 50% have the flag. Of the reports, pooled, only 17% do.
UNEVEN = selected_of(PLAN, "day", [stratum(50_000, 50_000, 0.1), stratum(50_000, 5_000, 0.9)])


@pytest.mark.parametrize("periods", [1, 3])
def test_a_stratum_counts_by_its_uploads_and_not_by_its_reports(periods):
    (item,) = answer_of(together(*[UNEVEN] * periods)).items
    assert item.unbiased == pytest.approx(0.5, abs=0.001)
    assert 0.48 < item.low < 0.5 < item.high < 0.52


def test_strata_stay_apart_within_a_group():
    (answer,) = estimate_groups(UNEVEN, Options(), LONG_AFTER, ["only"])
    assert answer.items[0].unbiased == pytest.approx(0.5, abs=0.001)


def test_a_different_mix_of_reports_is_not_a_change():
    even = selected_of(PLAN, "day", [stratum(100_000, 100_000, 0.5)])
    (change,) = compare(UNEVEN, even, Options(), LONG_AFTER).changes
    assert not change.real
    assert change.low < 0 < change.high
