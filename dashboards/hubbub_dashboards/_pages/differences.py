"""A comparison's changes as rows: a name, what each side has, and a verdict."""

from typing import NamedTuple

from hubbub_analysis.changes import Change, Comparison, Unmatched
from hubbub_analysis.changes import Difference as Newcomers
from hubbub_analysis.shapes import Answer
from hubbub_dashboards import digits, wording
from hubbub_dashboards.readings import Reading, named_readings, pace

VERDICTS = {"differs": "Differs", "noise": "Could be noise"}


class DifferenceRow(NamedTuple):
    """One row of a comparison: a figure on both sides, and how it changed."""

    metric: str
    label: str
    change: Change
    baseline: Reading | None  # None for a string that only the other side's search found
    current: Reading | None

    @property
    def evidence(self) -> Change:
        """The figures that the verdict rests on, which may be those of newcomers alone."""
        return self.change.evidence

    @property
    def is_among_new(self) -> bool:
        return self.change.real and self.change.among_new is not None

    @property
    def shown(self) -> digits.FigureText:
        return digits.change(self.evidence)

    @property
    def of_all(self) -> digits.FigureText:
        """The difference between the two sides' whole figures."""
        return self._side_note(self.change) if self.is_among_new else self.shown

    @property
    def of_newcomers(self) -> digits.FigureText | None:
        """The difference between the two sides' like newcomers, if they were compared."""
        new = self.change.among_new
        if new is None:
            return None
        return self.shown if self.is_among_new else self._side_note(new)

    def _side_note(self, each: Change | Newcomers) -> digits.FigureText:
        return digits.difference(each.difference, each.low, each.high, self.change.is_share)

    @property
    def ends(self) -> list[str]:
        """The baseline's figure and the current one of `evidence`, without their ranges."""
        rounded = digits.sides(self.evidence)
        if self.is_among_new:
            return list(rounded)
        return [
            text if each is None or (each.is_seen and self.change.is_share) else each.brief
            for each, text in zip((self.baseline, self.current), rounded, strict=True)
        ]

    @property
    def way(self) -> str:
        """The row's style: "up" or "down" for a real change, and else its verdict."""
        if not self.change.real:
            return self.change.verdict
        return "up" if self.evidence.difference > 0 else "down"

    @property
    def verdict(self) -> str:
        if not self.change.real:
            return VERDICTS[self.change.verdict]
        return self.pace.title() or ("Real rise" if self.way == "up" else "Real fall")

    @property
    def pace(self) -> str:
        return pace(self.metric, self.evidence)


def differences(comparison: Comparison, changes: list[Change]) -> list[DifferenceRow]:
    """Make a row for each of `changes`, with its label and its figure on each side."""
    before, after = named_readings(comparison.baseline), named_readings(comparison.current)
    rows = []
    for change in changes:
        sides = before.get(change.name), after.get(change.name)
        label = next((each.label for each in sides[::-1] if each), change.name)
        rows.append(DifferenceRow(comparison.metric, label, change, *sides))
    return rows


def unmatched(comparison: Comparison) -> list[tuple[Unmatched, Reading]]:
    """Pair each item that has a figure on one side only with that figure."""
    sides = {side: named_readings(getattr(comparison, side)) for side in ("current", "baseline")}
    return [
        (each, reading)
        for each in comparison.unmatched
        if (reading := sides[each.side].get(each.name))
    ]


def side_title(ours: dict[str, str], theirs: dict[str, str], answer: Answer) -> str:
    """Name one side of a comparison by the filters in which `ours` differs from `theirs`.

    Dates come from that side's `answer`, so they are those of the periods that were counted.
    """
    differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    phrases = [wording.filter_name(name, ours.get(name)) for name in differing]
    if "from" in differing or "to" in differing:
        typed = wording.dates(ours.get("from"), ours.get("to"))
        phrases.append(wording.when(answer) if answer.first_day else typed)
    return ", ".join(filter(None, phrases))
