"""What differs between two selections, and how sure that is.

A difference is `beyond_noise` if the privacy noise can't explain it, and `real` if who ran the app
can't explain it either.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from hubbub.core.following import CLOSING_TIME, FOLLOWED_PERIODS
from hubbub.core.periods import period_end
from hubbub_analysis._headings import BOTH_SENDS
from hubbub_analysis._measuring import Measured, compared_figures, measure, shown_figures
from hubbub_analysis._newcomers import AmongNew, among_new
from hubbub_analysis.changes import Change, Comparison, Doubt, Unmatched
from hubbub_analysis.estimates import estimate
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.shapes import AnyAnswer, Itemized
from hubbub_analysis.tallies import Options, Selected

_OTHER_RELEASES = (
    "Different kinds of device run each release: a young one has mostly newcomers and keen "
    "upgraders, which have had less of the period."
)
_NOT_OVER = (
    "A period that is not over has only what has been done so far, and its last check-ins come up "
    "to a week after it. So it is not like a whole one."
)
_PARTLY_FOLLOWED = "The two sides' releases do not all follow this metric through the period."
_ONE_SIDE_FOLLOWED = (
    "Only one side follows this metric through the period, so the whole shares can differ with no "
    "change in use."
)
_DOUBTS: dict[Doubt, str] = {
    "noise": (
        "The privacy noise alone could make a difference of this size. More reports would narrow "
        "it: compare a longer range, or use fewer filters."
    ),
    "many_figures": (
        "Alone it would stand out from the noise, but among this many figures a few do so by "
        "chance. Compare just this one, on uploads that you have not looked at yet."
    ),
    "who_ran": (
        "The uploads differ by more than the privacy noise, but that may be chance in who ran the "
        "app. More uploads from the same devices would not settle it. More devices would, and so "
        "may comparing only new devices, which never count twice."
    ),
    "unlike_devices": (
        "The uploads differ by more than the privacy noise, but the sides have different kinds of "
        "device, and their newcomers show no sure difference. More newcomers on both sides would "
        "settle whether it holds for them."
    ),
    "no_newcomers": (
        "The uploads differ by more than the privacy noise, but the sides have different kinds of "
        "device, and too few newcomers can be told apart to compare like with like. That takes new "
        'devices on both sides, count_devices, and in secure mode "devices" in split_by.'
    ),
    "check_in_mix": (
        "Newcomers differ too, but one side's made more check-ins, which could explain it. A "
        "secure batch can't be split by check-in. Compare again when each release has been the "
        "newest for a whole period."
    ),
}


def why_unlike(current: Selected, baseline: Selected, now: float) -> str | None:
    """Say why the two sides' devices would differ even if nothing had changed, or return None.

    Where there is a reason, `compare` needs the newcomers of both sides to call anything real.
    """
    sides = current, baseline
    if current.latest.period not in FOLLOWED_PERIODS or not all(
        s.tally.uploads.any() for s in sides
    ):
        return None
    if {plan.release for plan in current.plans} != {plan.release for plan in baseline.plans}:
        return _OTHER_RELEASES
    if _is_followed(current) != _is_followed(baseline):
        return _PARTLY_FOLLOWED
    is_unfinished = any(now < _finish(side) for side in sides)
    return _NOT_OVER if is_unfinished and _periods(current) != _periods(baseline) else None


def compare(
    current: Selected,
    baseline: Selected,
    options: Options,
    now: float,
    newcomers: Sequence[Selected] | None = None,
) -> Comparison:
    """Return `current` minus `baseline`, for each figure that both have.

    A change's bounds hold for that figure alone. Each verdict allows for the number of figures, so
    chance earns it for any of them in at most 1 - confidence of comparisons. `newcomers` are the
    same two selections, of new devices only. They are used if `why_unlike` gives a reason.
    """
    kind, sides = kind_of(current.latest), (current, baseline)
    ours, theirs = answers = [estimate(side, options, now) for side in sides]
    metrics = [s.plans[at].metrics[s.metric] for s in sides for at in np.unique(s.tally.plan)]
    unlike = why_unlike(current, baseline, now)
    comparison = Comparison(
        app=ours.app,
        metric=ours.metric,
        type=ours.type,
        confidence=options.confidence,
        suppressed=ours.suppressed or theirs.suppressed,
        provisional=ours.provisional or theirs.provisional,
        warnings=list(filter(None, [kind.incomparable(metrics), _different_asking(*answers)])),
        like_with_like=unlike is not None,
        current=ours,
        baseline=theirs,
    )
    if _different_sends(*sides):
        comparison.warnings.append(BOTH_SENDS)
    if comparison.suppressed:
        return comparison
    shown = [shown_figures(answer) for answer in answers]
    if kind.open_ended:  # a string that a crowd sent on one side is counted on both
        options = replace(options, items=tuple({**shown[0], **shown[1]}))
    else:
        comparison.unmatched += _unmatched("current", ours, theirs)
        comparison.unmatched += _unmatched("baseline", theirs, ours)
    with_chance, noise_only = (
        measure([compared_figures(side, options, chance) for side in sides], shown, options)
        for chance in (True, False)
    )
    new = among_new(newcomers, options, now) if unlike and newcomers else None
    if unlike:
        comparison.notes.append(unlike + (f" So a real change is of {new.note}." if new else ""))
    lists = {"quantile": comparison.quantile_changes, "conditional": comparison.conditional_changes}
    for name, whole in with_chance.items():
        change = _judged(whole, noise_only[name], unlike is not None, new)
        lists.get(whole.figure.figure, comparison.changes).append(change)
        if change.doubt:
            comparison.doubts[change.doubt] = _DOUBTS[change.doubt]
    for changes in (comparison.changes, comparison.conditional_changes):
        changes.sort(
            key=lambda it: (not it.real, not it.beyond_noise, -abs(it.evidence.difference))
        )
    return comparison


def _judged(whole: Measured, noise_only: Measured, is_unlike: bool, new: AmongNew | None) -> Change:
    """Give one figure its verdict, and say what the doubt is if it is not real."""
    name, shown = whole.figure.name, whole.shown
    like = new.measured.get(name) if new else None
    is_sure = bool(like and like.is_sure) if is_unlike else whole.is_sure
    # Newcomers are among the uploads. So if they differ, the uploads do, even where a different mix
    # of devices hides that in the whole shares.
    beyond_noise = is_sure or noise_only.is_sure
    doubt: Doubt | None
    if is_sure:
        doubt = "check_in_mix" if new and name in new.explained else None
    elif not beyond_noise:
        doubt = "many_figures" if noise_only.stands_out else "noise"
    elif is_unlike:
        doubt = "unlike_devices" if like else "no_newcomers"
    else:
        doubt = "who_ran"
    return Change(
        name=name,
        difference=shown.difference,
        low=shown.low,
        high=shown.high,
        real=doubt is None,
        current=shown.current,
        baseline=shown.baseline,
        is_share=whole.figure.is_share,
        beyond_noise=beyond_noise,
        among_new=like.shown if like else None,
        doubt=doubt,
        may_be_tiny=shown.may_be_tiny,
    )


def _periods(side: Selected) -> tuple[int, int]:
    """Return the starts of the first and the last period that have uploads."""
    tally = side.tally.where(side.tally.uploads > 0)
    return int(tally.first_period.min()), int(tally.last_period.max())


def _finish(side: Selected) -> int:
    """Return the moment after which devices add nothing more to the side's last period."""
    end = period_end(side.latest.period, _periods(side)[1])
    return end + CLOSING_TIME * (True in _is_followed(side))


def _is_followed(side: Selected) -> set[bool]:
    """Return whether the metric is followed, for the plans that have uploads."""
    used = np.unique(side.tally.plan[side.tally.uploads > 0])
    return {side.plans[at].metrics[side.metric].followed for at in used}


def _different_asking(ours: AnyAnswer, theirs: AnyAnswer) -> str | None:
    is_different = ours.uploads and theirs.uploads and ours.followed != theirs.followed
    return _ONE_SIDE_FOLLOWED if is_different else None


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


def _different_sends(*sides: Selected) -> bool:
    ours, theirs = ({side.plans[at].send for at in np.unique(side.tally.plan)} for side in sides)
    return bool(ours and theirs and ours != theirs)
