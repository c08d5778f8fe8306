"""The differences between two sides' figures, before any verdict on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hubbub_analysis._statistics.differences import difference_bounds
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._strata import merged, sample_of
from hubbub_analysis.arrays import Floats
from hubbub_analysis.changes import Difference
from hubbub_analysis.figures import Figure
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.kinds.base import ComparedFigures
from hubbub_analysis.shapes import Answer
from hubbub_analysis.tallies import Options, Selected

Shown = Mapping[str, Figure]  # one side's figures as its answer has them, by name
_COMPARED = ("item", "quantile", "mean", "vector", "conditional")
_TINY_PART = 0.001


class Measured(NamedTuple):
    """The difference in one figure."""

    figure: Figure  # on the current side
    shown: Difference  # with bounds for this figure alone
    at_least: float  # these two bounds hold for all the figures that are searched together
    at_most: float

    @property
    def is_sure(self) -> bool:
        """Whether zero is ruled out, allowing for the number of figures."""
        return self.at_least > 0 or self.at_most < 0

    @property
    def stands_out(self) -> bool:
        """Whether zero would be ruled out if this were the only figure."""
        low, high = self.shown.low, self.shown.high
        return (low is not None and low > 0) or (high is not None and high < 0)


def shown_figures(answer: Answer) -> Shown:
    """Return the figures of an answer that can be compared."""
    return {each.name: each for each in answer.figures() if each.figure in _COMPARED}


def compared_figures(side: Selected, options: Options, with_chance: bool) -> list[ComparedFigures]:
    """Return one side's unbiased figures. `with_chance` widens them for who ran the app."""
    sample = sample_of(replace(side, tally=merged(side.tally)), options)
    return kind_of(side.latest).compared(replace(sample, compared=with_chance))


def measure(
    sides: Sequence[list[ComparedFigures]], shown: Sequence[Shown], options: Options
) -> dict[str, Measured]:
    """Return the current side minus the baseline, for each figure that both have.

    Bonferroni's correction makes the wider bounds hold together for all these figures, in all of
    `options.comparisons` comparisons.
    """
    pairs = list(zip(*sides, strict=True))
    figures = sum(len(set(ours.names) & set(theirs.names)) for ours, theirs in pairs)
    alone = critical_score(options.confidence)
    together = critical_score(options.confidence, figures * options.comparisons)
    return {
        each.figure.name: each
        for ours, theirs in pairs
        for each in _differences(ours, theirs, shown, alone, together)
    }


def _differences(
    ours: ComparedFigures,
    theirs: ComparedFigures,
    shown: Sequence[Shown],
    alone: float,
    together: float,
) -> Iterator[Measured]:
    """Yield the difference in each figure that both sides have.

    The difference is that of the figures shown. Its bounds come from the unbiased estimates, and
    are widened if need be to contain it. `alone` and `together` are the critical scores for one
    figure and for all at once.
    """
    position = {name: at for at, name in enumerate(theirs.names)}
    mine = [at for at, name in enumerate(ours.names) if name in position]
    others = [position[ours.names[at]] for at in mine]
    value, base = ours.values[mine], theirs.values[others]

    def bounds(critical: float) -> Floats:
        own, other = ours.bounds(critical)[:, mine], theirs.bounds(critical)[:, others]
        return np.clip(difference_bounds(value, own, base, other), -ours.span, ours.span)

    rows = np.vstack([np.clip([value, base], 0, 1), bounds(alone), bounds(together)]).T.tolist()
    for at, (counted, counted_base, low, high, at_least, at_most) in zip(mine, rows, strict=True):
        name = ours.names[at]
        # A share that a side's answer does not show, such as a rare string, is taken as counted.
        one, other = (
            side.get(name) or Figure("item", name, share, None, None)
            for side, share in zip(shown, (counted, counted_base), strict=True)
        )
        if one.value is None or other.value is None or (one.beyond and one.beyond == other.beyond):
            continue
        difference = one.value - other.value
        at_least, at_most = min(at_least, difference), max(at_most, difference)
        may_be_tiny = False
        if one.figure == "quantile":  # it may lie anywhere in its bucket
            low, high = min(low, _least(one, other)), max(high, -_least(other, one))
            may_be_tiny = (at_least > 0 or at_most < 0) and low <= 0 <= high
        if may_be_tiny:  # the direction is sure, so the bounds stop just short of zero
            tiny = difference * _TINY_PART
            low, high = (tiny, high) if difference > 0 else (low, tiny)
        bounded = Difference(
            difference,
            min(low, difference) if low > -np.inf else None,
            max(high, difference) if high < np.inf else None,
            one.value,
            other.value,
            may_be_tiny,
        )
        yield Measured(one, bounded, at_least, at_most)


def _least(one: Figure, other: Figure) -> float:
    """Return the least that `one` minus `other` can be, by their own bounds."""
    return -np.inf if one.low is None or other.high is None else one.low - other.high
