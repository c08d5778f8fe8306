"""The store keeps apart the tallies of uploads in which different periods were due."""

import pytest

from hubbub.core.marks import Marks
from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import Upload
from hubbub_aggregator import answer
from hubbub_store._open import open_store
from tests.support.filling import fill
from tests.support.plans import plan_of

PLAN = plan_of("""
app = "a"
epsilon = 3
send = "early"
[metrics.daily]
type = "flag"
[metrics.monthly]
type = "flag"
period = "month"
""")
START = period_start("month", 1_900_000_000) + 5 * DAY


async def test_uploads_that_seldom_draw_a_metric_still_count_in_full(tmp_path):
    """Half of the uploads have the flag, but they give far fewer than half of its reports."""
    firsts = [Upload(PLAN, START, [], Marks(["day", "month"]), {"daily": True})] * 2000
    regulars = [Upload(PLAN, START, [], Marks(["day"]), {})] * 2000
    store = await open_store(str(tmp_path / "hubbub.db"))
    try:
        await fill(store, firsts + regulars)
        found = await answer(store, "a", "daily", [], START + DAY)
    finally:
        await store.close()
    assert (found.reports - len(regulars)) / found.reports < 0.35  # what pooling would estimate
    assert found.items[0].unbiased == pytest.approx(0.5, abs=0.04)
