"""No more digits than an interval supports, and never a narrower interval."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_dashboards.digits import number, points, quantile, share


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (share(0.33127, 0.31049, 0.35211), "33.1% (31.0% to 35.3%)"),
        (share(0.33127, 0.2149, 0.4511), "33% (21% to 46%)"),
        (share(0.00127, 0.00109, 0.00149), "0.127% (0.109% to 0.149%)"),
        (points(-0.0003, -0.0121, 0.0112), "0.0 (-1.3 to +1.2)"),
        (number(12345.6, 11000.1, 13999.9), "12,300 (11,000 to 14,000)"),
        (quantile(1000, 1000, None), "over 1,000 (over 1,000)"),
    ],
)
def test_examples(shown, text):
    assert str(shown) == text


@settings(derandomize=True)
@given(st.lists(st.floats(-1e15, 1e15).map(lambda x: round(x, 9)), min_size=3, max_size=3))
def test_the_interval_shown_holds_the_one_computed(figures):
    low, value, high = sorted(figures)
    shown = [float(text.replace(",", "")) for text in number(value, low, high)]
    assert shown[1] <= low <= high <= shown[2]
    assert shown[1] <= shown[0] <= shown[2]
