"""Printing results as Markdown tables, and judging each figure against its floor and its goal.

A floor is a limit that Hubbub meets today, with room for a noisy machine. Missing one is a
regression, and fails the run. A goal is what we would like, and missing it is only printed.
When a figure improves, move its floor towards its goal. Never move a floor back to pass a run.
"""

from typing import NamedTuple


class Verdict(NamedTuple):
    """How one figure compares with its floor and its goal."""

    meets_floor: bool
    text: str


def at_most(figure, *, floor, goal, unit=""):
    """Judge a figure for which less is better, such as a time or an error."""
    return _verdict(figure <= floor, figure <= goal, f"at most {floor:g}{unit}", goal)


def at_least(figure, *, floor, goal, unit=""):
    """Judge a figure for which more is better, such as a rate."""
    return _verdict(figure >= floor, figure >= goal, f"at least {floor:g}{unit}", goal)


def _verdict(meets_floor, meets_goal, floor, goal):
    outcome = "met" if meets_goal else "not met"
    return Verdict(bool(meets_floor), f"floor: {floor}; goal: {goal:g}, {outcome}")


class Table:
    """A table that prints each row as it is measured. `met` is false once a floor is missed."""

    def __init__(self, title, columns):
        self.met = True
        print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells, met=True, verdicts=()):
        """Print a row, followed by its `verdicts`, which come from `at_most` and `at_least`.

        Use `met` for a condition whose goal is also its floor, such as "the counts are exact".
        """
        met = bool(met) and all(verdict.meets_floor for verdict in verdicts)
        self.met &= met
        remarks = "".join(f" ({verdict.text})" for verdict in verdicts)
        print(f"| {' | '.join(map(str, cells))} |{remarks}{'' if met else ' FAILED'}", flush=True)
