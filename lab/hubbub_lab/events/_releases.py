"""Finding the lock that a row ran under, from the label in its `release` column."""

from collections.abc import Sequence

from hubbub import Plan
from hubbub_analysis.words import listed
from hubbub_lab.events._problems import BadCell, EventsError


class Releases:
    """The plans that a file's rows may have run under. The first is for rows that name none."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.plans = plans
        self._labels = [plan.label or "" for plan in plans]
        for plan in plans[1:]:
            if plan.app != plans[0].app:
                raise EventsError(
                    f"the locks are of the apps {plans[0].app!r} and {plan.app!r}. Replay each "
                    "app from a file of its own."
                )
            if not plan.label or self._labels.count(plan.label) > 1:
                raise EventsError(
                    "each --lock needs a label of its own, by which rows name it. Plan each "
                    "release with `hubbub plan --label`."
                )

    def index_of(self, cell: str) -> int:
        """Return the index in `plans` of the release that a cell names. Raises `BadCell`."""
        label = cell.strip()
        if label in self._labels or not label:
            return self._labels.index(label) if label else 0
        alike = [at for at, each in enumerate(self._labels) if _plain(each) == _plain(label)]
        if len(alike) == 1:
            return alike[0]
        known = listed([each for each in self._labels if each])
        raise BadCell(
            f"is the label of none of the locks, which have {known}. "
            "Give its lock with --lock. If a spreadsheet took the label for a number or a date, "
            "save the file again with this column as text."
        )


def _plain(label: str) -> str:
    """Return a label in lower case and without the "v" that logs often put before a version."""
    return label.casefold().removeprefix("v")
