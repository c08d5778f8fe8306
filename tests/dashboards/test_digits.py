"""No more digits than an interval supports, and never a narrower interval."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_analysis.changes import Change
from hubbub_dashboards.digits import change, number, quantile, share


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (share(0.33127, 0.31049, 0.35211), "33.1% (31.0% to 35.3%)"),
        (share(0.33127, 0.2149, 0.4511), "33% (21% to 46%)"),
        (share(0.00127, 0.00109, 0.00149), "0.127% (0.109% to 0.149%)"),
        (
            change(Change("a", -0.0003, -0.0121, 0.0112, False, 0, 0.0003, True)),
            "0.0 (-1.3 to +1.2)",
        ),
        (number(12345.6, 11000.1, 13999.9), "12,300 (11,000 to 14,000)"),
        (
            change(Change("p90", -1234.5, None, -500, True, 1265.5, 2500, False)),
            "-1,200 (-500 or less)",
        ),
        (quantile(2500, 2500, None, "above"), "over 2,500"),
        (quantile(2500, 1000, None, "above"), "over 2,500 (1,000 or more)"),
        (quantile(2480, 1000, None), "about 2,500 (1,000 or more)"),
        (quantile(100, None, 100, "below"), "up to 100"),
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
