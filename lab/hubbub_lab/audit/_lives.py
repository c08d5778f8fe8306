"""Whole lives of devices that differ only in their values. When they upload, and with which marks,
must follow from when they ran and from nothing else.
"""

from collections.abc import Sequence
from itertools import accumulate

from hubbub import Plan
from hubbub.core.periods import DAY, HOUR
from hubbub.testing import Clock, FakeClient
from hubbub_lab.audit._inputs import Input
from hubbub_lab.audit._sample import Split, is_drawn_by, split_upload
from hubbub_lab.devices import Record, SimulatedDevice

_BIRTH = 1_798_450_200  # a Monday morning, 28 December 2026
# Between runs: again within an hour and a day, into new weeks and months, and through every age.
_PAUSES = (
    *(2 * HOUR / 3, 3 * HOUR, DAY, 3 * DAY, HOUR, 3 * DAY, DAY, 27 * DAY),
    *(DAY, 30 * DAY, 100 * DAY, 6 * DAY, 250 * DAY, 40 * DAY),
)
_RUNS = list(accumulate(_PAUSES, initial=_BIRTH))


def life_faults(plan: Plan, inputs: Sequence[Input]) -> list[str]:
    """Run one device for each input at the same times, and return a sentence for each way in which
    their uploads differ from one another or from the rule.
    """
    expected = list(SimulatedDevice().use(plan, (Record(at, {}, {}) for at in _RUNS)))
    lives = {each.name: _life(plan, each) for each in inputs}
    first, *_ = lives
    faults = []
    for name, life in lives.items():
        if [each.clear for each in life] != [each.clear for each in lives[first]]:
            faults.append(
                f"Devices that ran at the same times, with {first} and with {name}, made uploads "
                "that differ in number, period or marks."
            )
        # A device makes fewer if its lifetime_epsilon runs out, or it has a period still open.
        for sent, upload in zip(life, expected, strict=False):
            marks = (upload.marks.code,) if plan.has_marks else ()
            if (sent.clear[2:3], sent.clear[4:]) != ((upload.start,), marks):
                faults.append("A device's upload had another period or other marks than are due.")
            if not is_drawn_by(plan.draw_for(upload.marks), sent.reports):
                faults.append("A device's upload carried more reports than were due.")
        if len(life) > len(expected):
            faults.append("A device made more than one upload in a period.")
    return list(dict.fromkeys(faults))


def _life(plan: Plan, recorded: Input) -> list[Split]:
    clock = Clock(_BIRTH)
    client = FakeClient(plan, clock=clock)
    for at in _RUNS:
        if at > _BIRTH:
            clock.now = at
            client.restart()
        client.advance()
        for name, value in recorded.values.items():
            client.record(name, value)
        client.close()
    return list(map(split_upload, client.uploads))
