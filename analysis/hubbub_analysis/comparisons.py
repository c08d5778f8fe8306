"""What differs between two selections, beyond noise and beyond chance in who ran the app."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from hubbub_analysis._headings import BOTH_SENDS
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._strata import merged, sample_of
from hubbub_analysis.arrays import Floats
from hubbub_analysis.changes import Change, Comparison, Unmatched
from hubbub_analysis.estimates import estimate
from hubbub_analysis.figures import Figure
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.kinds.base import ComparedFigures
from hubbub_analysis.shapes import AnyAnswer, Itemized
from hubbub_analysis.tallies import Options, Selected

_COMPARED = ("item", "quantile", "mean", "vector")


def compare(current: Selected, baseline: Selected, options: Options, now: float) -> Comparison:
    """Return `current` minus `baseline`, for each figure that both have.

    A change's bounds hold for that figure alone. `real` says that 0 is ruled out even by intervals
    that hold for all the figures together (Bonferroni's correction), so chance marks any of them in
    at most 1 - confidence of comparisons.
    """
    kind, sides = kind_of(current.latest), (current, baseline)
    ours, theirs = answers = [estimate(side, options, now) for side in sides]
    metrics = [s.plans[at].metrics[s.metric] for s in sides for at in np.unique(s.tally.plan)]
    comparison = Comparison(
        app=ours.app,
        metric=ours.metric,
        type=ours.type,
        confidence=options.confidence,
        suppressed=ours.suppressed or theirs.suppressed,
        provisional=ours.provisional or theirs.provisional,
        warnings=list(filter(None, [kind.incomparable(metrics), _different_sends(*sides)])),
        changes=[],
        quantile_changes=[],
        unmatched=[],
        current=ours,
        baseline=theirs,
    )
    if comparison.suppressed:
        return comparison
    shown = [{f.name: f for f in each.figures() if f.figure in _COMPARED} for each in answers]
    if kind.open_ended:  # a string that a crowd sent on one side is counted on both
        options = replace(options, items=tuple(shown[0] | shown[1]))
    else:
        comparison.unmatched += _unmatched("current", ours, theirs)
        comparison.unmatched += _unmatched("baseline", theirs, ours)
    samples = (sample_of(replace(side, tally=merged(side.tally)), options) for side in sides)
    pairs = list(
        zip(*(kind.compared(replace(each, compared=True)) for each in samples), strict=True)
    )
    figures = sum(len(set(one.names) & set(other.names)) for one, other in pairs)
    alone = critical_score(options.confidence)
    together = critical_score(options.confidence, figures * options.comparisons)
    for one, other in pairs:
        for change in _changes(one, other, shown, alone, together):
            figure = shown[0].get(change.name)
            is_quantile = figure and figure.figure == "quantile"
            (comparison.quantile_changes if is_quantile else comparison.changes).append(change)
    comparison.changes.sort(key=lambda change: (not change.real, -abs(change.difference)))
    return comparison


def _changes(
    ours: ComparedFigures,
    theirs: ComparedFigures,
    shown: list[dict[str, Figure]],
    alone: float,
    together: float,
) -> Iterator[Change]:
    """Yield the change in each figure that both sides have.

    The difference is that of the figures shown. Its bounds come from the unbiased estimates, and
    are widened if need be to contain it. `alone` and `together` are the critical scores for one
    figure and for all at once.
    """
    position = {name: at for at, name in enumerate(theirs.names)}
    mine = [at for at, name in enumerate(ours.names) if name in position]
    others = [position[ours.names[at]] for at in mine]
    value, base = ours.values[mine], theirs.values[others]

    def bounds(critical: float) -> Floats:
        """Return the bounds of the difference, from each side's own bounds (l, u).

        For a - b they lie hypot(a - l_a, u_b - b) below and hypot(u_a - a, b - l_b) above it. See
        Newcombe, "Interval estimation for the difference between independent proportions",
        Statistics in Medicine (1998).
        """
        reach = ours.bounds(critical)[:, mine] - value, theirs.bounds(critical)[::-1, others] - base
        return np.clip(value - base + [[-1], [1]] * np.hypot(*reach), -ours.span, ours.span)

    rows = np.vstack([np.clip([value, base], 0, 1), bounds(alone), bounds(together)]).T.tolist()
    for at, (counted, counted_base, low, high, surely_above, surely_below) in zip(
        mine, rows, strict=True
    ):
        name = ours.names[at]
        # Only a string can be missing from a side's answer.
        one, other = (
            side.get(name) or Figure("item", name, share, None, None)
            for side, share in zip(shown, (counted, counted_base), strict=True)
        )
        if one.value is None or other.value is None or (one.beyond and one.beyond == other.beyond):
            continue
        difference = one.value - other.value
        if one.figure == "quantile":  # it may lie anywhere in its bucket
            low, high = min(low, _least(one, other)), max(high, -_least(other, one))
        yield Change(
            name,
            difference,
            min(low, difference) if low > -np.inf else None,
            max(high, difference) if high < np.inf else None,
            min(surely_above, difference) > 0 or max(surely_below, difference) < 0,
            one.value,
            other.value,
            one.is_share,
        )


def _least(one: Figure, other: Figure) -> float:
    """Return the least that `one` minus `other` can be, by their own bounds."""
    return -np.inf if one.low is None or other.high is None else one.low - other.high


def _unmatched(
    side: Literal["current", "baseline"], answer: AnyAnswer, other: AnyAnswer
) -> Iterator[Unmatched]:
    if isinstance(answer, Itemized) and isinstance(other, Itemized):
        matched = {item.name for item in other.items}
        reasons = {each.name: each.reason for each in other.left_out}
        for item in answer.items:
            if item.name not in matched:
                reason = reasons.get(item.name, "not_listed")
                yield Unmatched(item.name, side, reason, item.share, item.low, item.high)


def _different_sends(*sides: Selected) -> str | None:
    ours, theirs = ({side.plans[at].send for at in np.unique(side.tally.plan)} for side in sides)
    return BOTH_SENDS if ours and theirs and ours != theirs else None
