"""The rule for what is due in an upload and how it is marked.

It sees when the app ran and which release it was, and is given no recorded value.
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
    from typing import Any

    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan

_YOUNGEST = (0, 1, 2, 3, 6, 12)  # months, for each known age


class History(Value):
    """What the rule must know of a device, beside the spans of time that it has sealed.

    new          The device is known to have made no upload. So `History(new=False)` is a device
                 whose past is lost.
    born         The start of the period of its first upload, if that is known.
    unconfirmed  It has marked an upload as new, and no collector has yet accepted any upload.
    uncounted    Sealed spans whose uploads were withdrawn, because the clock was wrong.
    release      The label of the lock that ran last, or its checksum if it has no label.
    changed      The kinds of period that have seen a change of release since the device's last
                 first upload in such a period.
    """

    def __init__(
        self,
        new: bool = True,
        born: int | None = None,
        release: str | None = None,
        changed: Iterable[str] = (),
        unconfirmed: bool = False,
        uncounted: Iterable[Sequence[int]] = (),
    ) -> None:
        self.new = new
        self.born = born
        self.release = release
        self.changed = frozenset(changed)
        self.unconfirmed = unconfirmed
        self.uncounted = frozenset(map(tuple, uncounted))

    def changed_to(self, **changes: Any) -> History:
        """Return a copy with these attributes replaced."""
        return History(**{**vars(self), **changes})

    def ran(self, plan: Plan) -> History:
        """Return this history after the app has run with `plan`."""
        release = plan.label or f"{plan.checksum:08x}"
        if release == self.release:
            return self
        return self.changed_to(release=release, changed=PERIODS if self.release else ())


def first_periods(
    plan: Plan, start: int, history: History, spans: Collection[Sequence[int]]
) -> frozenset[str]:
    """Return the kinds of period in which the upload at `start` is the device's first.

    `spans` are the (start, end) of what the device sealed before, under any plan. An upload is the
    first in a longer period only if no span overlaps that, so it happens once however the clock
    moves.
    """
    counted = [span for span in spans if tuple(span) not in history.uncounted]
    longer = periods_over(plan.period)[1:]
    return frozenset([plan.period, *(each for each in longer if _is_free(each, start, counted))])


def next_upload(
    plan: Plan,
    start: int,
    history: History,
    spans: Collection[Sequence[int]],
    partial: Collection[str] = (),
    others_wait: bool = True,
) -> tuple[Marks, History]:
    """Return the marks of the upload for the period at `start`, and the history after it.

    `partial` are the kinds of period for which the upload could cover only some of the records that
    it should. Their metrics are left out, since their reports would say that nothing was done.

    `others_wait` says whether earlier uploads may yet arrive. If none can and none was accepted,
    then no collector has counted this device, and it is new once more.
    """
    history = history.ran(plan)
    first = first_periods(plan, start, history, spans)
    never_counted = history.unconfirmed and not others_wait
    new = (history.new and not spans) or (never_counted and first == set(periods_over(plan.period)))
    age = AGES[0] if new else _age(history.born, start)
    shortest_left_out = () if new else plan.metric_periods.intersection(partial)
    whole = frozenset(
        kind for kind in first if not any(made_of(kind, each) for each in shortest_left_out)
    )
    marks = marks_for(plan, first, whole, history.changed, new, age)
    changed = (each for each in history.changed if not any(made_of(due, each) for due in first))
    if new and plan.send == "early":
        history = history.changed_to(born=start, unconfirmed=marks.new)
    return marks, history.changed_to(new=False, changed=changed)


def _is_free(period: str, at: int, spans: Collection[Sequence[int]]) -> bool:
    start = period_start(period, at)
    end = period_end(period, start)
    return not any(start < high and low < end for low, high in spans)


def _age(born: int | None, start: int) -> str:
    """Return the age of a device that is not new. It is unknown if the clock has gone back."""
    months = 0 if born is None else months_between(born, start)
    return AGES[sum(months >= each for each in _YOUNGEST) - 1] if months > 0 else UNKNOWN_AGE
