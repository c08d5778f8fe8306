import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_aggregator._cells import ALL, Span, key
from hubbub_aggregator._pages import PAGE, decode, encode
from hubbub_aggregator.tally import as_rows, tally_rows
from hubbub_analysis.selection import Selection
from tests.support.plans import NOTES, plan_of
from tests.support.stores import batches, expected_totals, uploads


@given(
    st.dictionaries(st.integers(0, PAGE - 1) | st.integers(0, 8), st.integers(-(2**63), 2**63 - 1))
)
@settings(derandomize=True, deadline=None)
def test_a_page_holds_any_64_bit_counts(held):
    counts = np.zeros(PAGE, np.int64)
    counts[list(held)] = list(held.values())
    assert (decode(encode(counts)) == counts).all()


@pytest.mark.parametrize(
    ("counts", "page"),
    [
        ([0, 0], ""),
        ([127, -128, 0], "01 7f 80"),
        ([128, 1], "02 8000 0100"),
        ([2**31], "08 0000008000000000"),
        ([0, 0, 0, 0, 0, 70_000], "84 0500 70110100"),
    ],
)
def test_the_format_of_a_page(counts, page):
    assert encode(np.array(counts)) == bytes.fromhex(page)


def test_the_format_of_a_key():
    assert key(3, ALL, Span(True, 86400), 2) == bytes.fromhex("03 ffff 01 0000000000015180 0002")


def test_reports_are_found_however_many_metrics_an_upload_has():
    per_upload = set()
    wide = NOTES.replace('"sync"', ", ".join(f'"f{n}"' for n in range(300)))
    for schema in (
        wide.replace("4.0", "1.0"),
        wide.replace("4.0", "12.0"),
        NOTES.replace("4.0", "20.0"),
    ):
        plan = plan_of(schema)
        per_upload.add(plan.metrics_per_upload)
        sent = uploads(200, plan, seed=1)
        tallies = list(tally_rows(plan, as_rows(plan, b"".join(batches(sent)[0].rows))))
        assert [tally.metric for tally in tallies] == list(range(5))
        for name, tally in zip(plan.metrics, tallies, strict=True):
            expected = expected_totals(sent, Selection((plan,)), name)[plan, None]
            assert (tally.reports, tally.counts.tolist()) == expected[3:]
    assert {1, 5} < per_upload
