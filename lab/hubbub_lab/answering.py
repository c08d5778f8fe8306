"""Drawing a device's answers many times over, without playing its runs again.

When a device would check in, and what it would have recorded by then, follow from its runs alone.
Only its turn, its metrics and its tickets are left to chance. So a simulation plays the runs once,
with a `RehearsedDevice`, and then calls `drawn_afresh` for each repetition.
"""

import random
from collections.abc import Iterable, Iterator

from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks
from hubbub.core.plan import Plan
from hubbub.core.rule.spending import Spending
from hubbub.core.seal import Upload, draw_first_check_in
from hubbub_lab.devices import TURN_BITS, SimulatedDevice


class RehearsedDevice(SimulatedDevice):
    """Makes every check-in that it would make if it answered every metric in every period.

    Its uploads have no tickets, so they can't be sealed until they are `drawn_afresh`.
    """

    def __init__(self) -> None:
        super().__init__(_NoChance())

    def _draw(self, plan: Plan, marks: Marks) -> CheckIn:
        return CheckIn(1, plan.draws[marks.due].indexes, {}, {})


class _NoChance(random.SystemRandom):
    """Gives every rehearsed device the same turn, which `drawn_afresh` replaces."""

    def getrandbits(self, k: int) -> int:
        return 0


def drawn_afresh(rehearsed: Iterable[Upload], source: random.Random) -> Iterator[Upload]:
    """Yield what one `RehearsedDevice` really sends, with a turn and tickets from `source`."""
    spending = Spending(source.getrandbits(TURN_BITS))
    drawn: dict[int, CheckIn] = {}  # by the start of a first upload, which later check-ins repeat
    for upload in rehearsed:
        plan, start, marks, check_in = upload.plan, upload.start, upload.marks, upload.check_in
        if check_in and check_in.number > 1:
            first = drawn[start]
            metrics = [at for at in check_in.metrics if at in first.metrics]
            if not metrics:
                continue
            check_in = CheckIn(check_in.number, metrics, first.tickets, check_in.seen)
        else:
            if plan.budget and marks.due:
                silent = not spending.may_answer(plan, marks, start)
                marks = Marks(marks.due, marks.spanning, marks.first, marks.new, marks.age, silent)
                spending.charge(plan, marks.answered, start)
            if check_in:
                check_in = drawn[start] = draw_first_check_in(plan, marks, source.randrange)
        yield Upload(plan, start, upload.segments, marks, upload.held, check_in)
