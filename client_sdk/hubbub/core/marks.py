"""Marks: what an upload says in the clear about when its device ran.

They follow from the device's history (see `history`), and never from a recorded value.
"""

from __future__ import annotations

from itertools import product

from hubbub.core.following import CHECK_INS, FOLLOWED_PERIODS
from hubbub.core.periods import PERIODS, first_sets, periods_over
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from hubbub.core.plan import Plan

AGES = ("0", "1", "2", "3-5", "6-11", "12+", "unknown")
UNKNOWN_AGE = AGES[-1]
COUNTED_PERIODS = frozenset(("day", "week", "month"))
_AGE_CODES = (None, *AGES)
_decoded: dict[int, Marks] = {}
_possible: dict[object, dict[int, Marks]] = {}


class Marks(Value):
    """`due` are the periods whose metrics the upload draws from, and `spanning` those of them that
    span a change of release. The rest is sent only with `count_devices`: the periods of which this
    is the device's `first` upload, whether it is `new`, and in a month's first, its `age`.

    A `silent` upload has no report, because a year's budget doesn't let the device answer in this
    period. It still says what is due, so that it counts among the devices that a figure is of.

    A period's own upload is `check_in` 1. A later check-in `follows` a week or a month, and counts
    as no device. It repeats `due` and `new` from the first, and is `spanning` if the release has
    changed since then.
    """

    def __init__(
        self,
        due: Iterable[str],
        spanning: Iterable[str] = (),
        first: Iterable[str] = (),
        new: bool = False,
        age: str | None = None,
        silent: bool = False,
        check_in: int = 1,
        follows: str | None = None,
    ) -> None:
        self.due = frozenset(due)
        self.spanning = frozenset(spanning)
        self.first = frozenset(first)
        self.new = new
        self.age = age
        self.silent = silent
        self.check_in = check_in
        self.follows = follows

    @property
    def answered(self) -> frozenset[str]:
        """The periods that are due and that the device answers for."""
        return frozenset() if self.silent else self.due

    @property
    def code(self) -> int:
        """The form on the wire. From the lowest bit: 4 bits due, 4 spanning, 3 first, 1 new, 3 for
        the age, 1 silent, 3 for the check-in less one, and 1 if that follows a month.
        """
        periods = _bits(self.due) | _bits(self.spanning) << 4 | _bits(self.first) >> 1 << 8
        counting = self.new << 11 | _AGE_CODES.index(self.age) << 12 | self.silent << 15
        return periods | counting | self.check_in - 1 << 16 | (self.follows == "month") << 19

    @staticmethod
    def of(code: int) -> Marks:
        """Return the marks with this code, which must be one of some plan's `possible_marks`."""
        if code not in _decoded:
            due, spanning, first = (_periods(bits) for bits in (code, code >> 4, code >> 8 << 1))
            new, age, silent = code >> 11 & 1 == 1, _AGE_CODES[code >> 12 & 7], code >> 15 & 1 == 1
            check_in = (code >> 16 & 7) + 1
            follows = FOLLOWED_PERIODS[code >> 19 & 1] if check_in > 1 else None
            _decoded[code] = Marks(due, spanning, first, new, age, silent, check_in, follows)
        return _decoded[code]

    def silenced(self) -> Marks:
        """Return these marks for a device that does not answer."""
        return Marks(self.due, self.spanning, self.first, self.new, self.age, silent=True)

    def of_check_in(self, period: str, number: int, spanning: bool) -> Marks:
        """Return the marks of a later check-in in the `period` that this upload is the first of."""
        return Marks(self.due, [period] * spanning, new=self.new, check_in=number, follows=period)


def marks_for(
    plan: Plan,
    first: frozenset[str],
    whole: frozenset[str],
    changed: frozenset[str],
    new: bool,
    age: str,
) -> Marks:
    """Return as much as the plan tells of an upload that is its device's `first` in these periods.
    Only those of them are due for which it can cover the `whole` of what was recorded.
    """
    if plan.send != "early":
        return Marks(whole & {plan.period} if plan.budget else {plan.period})
    due = first & whole & plan.metric_periods
    if not plan.count_devices:
        return Marks(due, due & changed)
    return Marks(
        due, due & changed, first & COUNTED_PERIODS, new, age if "month" in first else None
    )


def plain_marks(plan: Plan) -> Marks:
    """Return the marks of a device with no known past, for which everything is due."""
    everything = frozenset(periods_over(plan.period))
    return marks_for(plan, everything, everything, frozenset(), False, UNKNOWN_AGE)


def without_history(plan: Plan, marks: Marks) -> Marks:
    """Return `marks` as they are sent by what keeps no history: `hubbub.seal`, or an ephemeral run.

    It can't know whether it has sent before, so it is never new, nor the first of a week or month.
    Formats 1 and 2 have no such marks, and their collectors would refuse them.
    """
    if plan.upload_version < 3:
        return marks
    return Marks(marks.due, first=marks.first & {"day"}, silent=marks.silent)


def possible_marks(plan: Plan) -> Mapping[int, Marks]:
    """Return all that an honest device can send under this plan, by code. Any other code is
    invalid.
    """
    # These are alike in most releases.
    has_budget = plan.budget is not None
    key = (plan.upload_version, plan.send, plan.count_devices, has_budget)
    periods = (plan.period, plan.metric_periods, plan.followed_periods)
    if (key, periods) not in _possible:
        firsts = set(_honest_marks(plan))
        firsts |= {without_history(plan, marks) for marks in firsts}
        silent = [marks.silenced() for marks in firsts if marks.due and has_budget]
        later = [
            marks.of_check_in(period, number, spanning)
            for marks in firsts
            for period in marks.due & plan.followed_periods
            for number, spanning in product(range(2, CHECK_INS + 1), (False, True))
        ]
        by_code = {marks.code: marks for marks in (*firsts, *silent, *later)}
        _possible[key, periods] = dict(sorted(by_code.items()))
    return _possible[key, periods]


def _honest_marks(plan: Plan) -> Iterator[Marks]:
    everything = frozenset(periods_over(plan.period))
    # A change of release since a day's first upload is also one since its week's and month's.
    nested = [frozenset[str](), *first_sets(plan.period)]
    changes = {everything - calm for calm in nested}
    for changed in changes:
        yield marks_for(plan, everything, everything, changed, True, AGES[0])
    # And if a day's records are not whole, neither are those of its week and month.
    for first, whole, changed in product(first_sets(plan.period), nested, changes):
        for age in AGES[1:]:  # only a new device has a first upload of the month of its birth
            yield marks_for(plan, first, whole, changed, False, age)


def _bits(periods: frozenset[str]) -> int:
    return sum(1 << PERIODS.index(period) for period in periods)


def _periods(bits: int) -> list[str]:
    return [period for at, period in enumerate(PERIODS) if bits >> at & 1]
