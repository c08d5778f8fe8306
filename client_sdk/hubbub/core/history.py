"""The rule for what is due in an upload and how it is marked.

Devices, `simulate` and `replay` all follow it. It sees when the app ran and which release it was,
and is given no recorded value.
"""

from __future__ import annotations

from hubbub.core.marks import AGES, UNKNOWN_AGE, marks_for
from hubbub.core.periods import (
    PERIODS,
    made_of,
    months_between,
    period_end,
    period_start,
    periods_over,
)
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence

    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan

_YOUNGEST = (0, 1, 2, 3, 6, 12)  # months, for each known age


class History(Value):
    """What the rule must know of a device, beside the spans of time that it has sealed.

    `new` is whether it is known to have made no upload, and `born` the period of its first, if
    that is known. So `History(new=False)` is a device whose past is lost. `release` ran last, and
    `changed` are the periods that have seen a change of release since they were last due.
    """

    def __init__(
        self,
        new: bool = True,
        born: int | None = None,
        release: str | None = None,
        changed: Iterable[str] = (),
    ) -> None:
        self.new = new
        self.born = born
        self.release = release
        self.changed = frozenset(changed)

    def ran(self, plan: Plan) -> History:
        """This history, after the app has run with `plan`."""
        if plan.release == self.release:
            return self
        return History(self.new, self.born, plan.release, () if self.release is None else PERIODS)


def next_upload(
    plan: Plan, start: int, history: History, spans: Collection[Sequence[int]]
) -> tuple[Marks, History]:
    """The marks of the upload for the period at `start`, and the history after it.

    `spans` are the (start, end) of what the device sealed before, under any plan. A longer period
    is due only if none of them overlaps it, so that it is due once however the clock moves.
    """
    history = history.ran(plan)
    longer = periods_over(plan.period)[1:]
    first = frozenset([plan.period, *(each for each in longer if _is_free(each, start, spans))])
    new = history.new and not spans
    age = AGES[0] if new else _age(history.born, start)
    marks = marks_for(plan, first, history.changed, new, age)
    changed = (each for each in history.changed if not any(made_of(due, each) for due in first))
    return marks, History(False, start if new else history.born, history.release, changed)


def _is_free(period: str, at: int, spans: Collection[Sequence[int]]) -> bool:
    start = period_start(period, at)
    end = period_end(period, start)
    return not any(start < high and low < end for low, high in spans)


def _age(born: int | None, start: int) -> str:
    """The age of a device that is not new. One whose clock has gone back has none."""
    months = 0 if born is None else months_between(born, start)
    return AGES[sum(months >= each for each in _YOUNGEST) - 1] if months > 0 else UNKNOWN_AGE
