"""Whole lives of devices that differ only in their values. When they upload, and with which marks,
must follow from when they ran and from their own random draws, and from nothing else.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from hubbub import Plan
from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks, plain_marks, possible_marks
from hubbub.core.periods import DAY, HOUR, period_number
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values
from hubbub.core.seal import segment_indexes
from hubbub.testing import Clock, FakeClient
from hubbub_lab.audit._inputs import Input
from hubbub_lab.audit._sample import Split, is_drawn_by, split_upload

_BIRTH = 1_798_450_200  # a Monday morning, 28 December 2026
# Between runs: again within an hour and a day, into new weeks and months, and through every age.
_PAUSES = (
    *(2 * HOUR / 3, 3 * HOUR, DAY, 3 * DAY, HOUR, 3 * DAY, DAY, 27 * DAY),
    *(DAY, 30 * DAY, 100 * DAY, 6 * DAY, 250 * DAY, 40 * DAY),
)
_RUNS = list(accumulate(_PAUSES, initial=_BIRTH))


def life_faults(plan: Plan, inputs: Sequence[Input]) -> list[str]:
    """Run one device for each input at the same times, and return a sentence for each way in which
    its uploads differ from those of a device that has the same luck and records nothing.
    """
    faults = []
    for recorded in inputs:
        uploads = uploads_of(plan, [(at, recorded.values) for at in _RUNS])
        life = [(each, marks_of(plan, each)) for each in uploads]
        seen = [(each.clear[2:3], marks) for each, marks in life]
        drawn = [
            [index for index, _ in each.reports]
            for each, marks in life
            if marks and not marks.follows and marks.due & plan.followed_periods
        ]
        if all(seen != list(_without_records(plan, turn, drawn)) for turn in _turns(plan)):
            faults.append(
                f"The uploads of a device with {recorded.name} differ in number, period or marks "
                "from those of one that ran at the same times and recorded nothing."
            )
        if any(marks and not is_drawn_by(plan.draw_for(marks), it.reports) for it, marks in life):
            faults.append("A device's upload carried more reports than were due.")
    return list(dict.fromkeys(faults))


def uploads_of(plan: Plan, runs: Sequence[tuple[float, dict[str, object]]]) -> list[Split]:
    """Return the uploads of a new device that runs at these times, and records these values."""
    clock = Clock(runs[0][0])
    client = FakeClient(plan, clock=clock)
    for number, (at, values) in enumerate(runs):
        if number:
            clock.now = at
            client.restart()
        for name, value in values.items():
            client.record(name, value)
        client.close()
    return list(map(split_upload, client.uploads))


def marks_of(plan: Plan, upload: Split) -> Marks | None:
    """Return an upload's marks, or None if no honest device could have sent them."""
    if not plan.has_marks:
        return plain_marks(plan)
    code = upload.clear[-1] if upload.clear else None
    return possible_marks(plan).get(code) if isinstance(code, int) else None


def _turns(plan: Plan) -> set[int]:
    """Return a turn for each pattern of answers that the runs can show under a year's budget."""
    if not plan.budget:
        return {0}
    hit = {
        period_number(kind, at) % plan.budget.every for at in _RUNS for kind in plan.metric_periods
    }
    return hit | {min(set(range(len(hit) + 1)) - hit)}


def _without_records(
    plan: Plan, turn: int, drawn: Sequence[list[int]]
) -> Iterator[tuple[tuple[object, ...], Marks | None]]:
    """Yield the period and marks of each upload that the rule makes when nothing is recorded.
    `drawn` has the metrics that the device drew for each period that it followed.
    """
    state, values, draws = State(History(), turn=turn), Values(), iter(drawn)
    for at in _RUNS:
        run = events.Run(plan, segment_indexes(plan, {}), at)
        events.tick(state, run, at)
        keys = events.due_at_exit(state, run, at)
        for upload in events.seal(
            state, values, keys, at, lambda *_: CheckIn(1, next(draws, []), {}, {})
        ):
            events.confirm(state)
            yield (upload.start,), upload.marks
