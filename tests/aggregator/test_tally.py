import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub_aggregator import tally_pending
from hubbub_aggregator._cells.keys import ALL_COMBINATIONS, cell_ids, keys_of
from hubbub_aggregator._cells.values import PAGE_LENGTH, decode, encode
from hubbub_store import opened
from tests.support.plans import NOTES, plan_of
from tests.support.stores import assert_holds, fill, uploads


@given(
    st.dictionaries(
        st.integers(0, PAGE_LENGTH - 1) | st.integers(0, 8), st.integers(-(2**63), 2**63 - 1)
    )
)
@settings(derandomize=True, deadline=None)
def test_a_page_holds_any_64_bit_counts(held):
    counts = np.zeros(PAGE_LENGTH, np.int64)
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
    assert keys_of(cell_ids(3, ALL_COMBINATIONS, 0, True, 86400, 2)) == [
        bytes.fromhex("03 ffff 01 0000000000015180 0002")
    ]


@pytest.mark.parametrize("count", [200, 12_000])
async def test_reports_are_found_however_many_metrics_an_upload_has(tmp_path, count):
    per_upload = set()
    wide = NOTES.replace('"sync"', ", ".join(f'"f{n}"' for n in range(300)))
    for schema in (
        wide.replace("4.0", "1.0"),
        wide.replace("4.0", "12.0"),
        NOTES.replace("4.0", "20.0"),
    ):
        plan = plan_of(schema)
        per_upload.add(plan.metrics_per_upload)
        sent = uploads(count, plan, seed=1)
        async with opened(str(tmp_path / f"{plan.digest.hex()}.db")) as store:
            await fill(store, sent)
            await tally_pending(store)
            await assert_holds(store, sent, plan)
    assert {1, 5} < per_upload
