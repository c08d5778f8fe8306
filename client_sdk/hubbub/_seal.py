"""Sealing by hand, for simulations."""

from __future__ import annotations

import time

from hubbub.core.marks import plain_marks, without_history
from hubbub.core.periods import period_start
from hubbub.core.seal import hold_values, seal_held, segment_indexes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan


def seal(
    plan: Plan,
    values: Mapping[str, object],
    segments: Mapping[str, str] | None = None,
    at: float | None = None,
    *,
    marks: Marks | None = None,
) -> bytes:
    """Randomize one device's values for the period that holds `at` (default: now).

    Returns the body for `POST /v1/reports`. There is no ledger here: every metric is due, and every
    call spends the plan's epsilon anew. With no history, the upload counts as a device of its day,
    but not of its week or month. A value of None is the same as none. Raises ValueError for a
    metric, segment or item that the plan lacks, and for a value of the wrong kind.
    """
    held = hold_values(plan, values)
    start = period_start(plan.period, time.time() if at is None else at)
    marks = marks or without_history(plan, plain_marks(plan))
    return seal_held(plan, held, segment_indexes(plan, segments or {}), start, marks)
