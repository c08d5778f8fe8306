"""What keeps no history is never counted as a week's, a month's or a new device."""

import msgpack
import pytest

import hubbub
from hubbub.core.marks import Marks, possible_marks
from hubbub.testing import FakeClient
from tests.support.plans import plan_of


def marks_of(plan, body):
    """Return an upload's marks. This fails if a collector would refuse them."""
    return possible_marks(plan)[msgpack.unpackb(body, strict_map_key=False)[6]]


@pytest.mark.parametrize("budget", ["", "yearly_epsilon = 16"])
@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
def test_sealing_by_hand_and_ephemeral_runs_count_for_a_day_at_most(period, budget):
    plan = plan_of(
        f'app = "a"\nepsilon = 4\n{budget}\nperiod = "{period}"\nsend = "early"\n'
        f'count_devices = true\n[metrics.f]\ntype = "flag"\n'
        f'period = "{"week" if period == "week" else "month"}"'
    )
    first = ["day"] if period in ("hour", "day") else []
    assert marks_of(plan, hubbub.seal(plan, {})) == Marks(plan.metric_periods, first=first)
    telemetry = FakeClient(plan, ephemeral=True)
    for _ in range(10):
        telemetry.advance(days=4)
    telemetry.close()
    sent = [marks_of(plan, body) for body in telemetry.uploads]
    assert sent[0] == Marks(() if budget else plan.metric_periods, first=first)
    assert not any(marks.new or marks.age or marks.first - {"day"} for marks in sent)
