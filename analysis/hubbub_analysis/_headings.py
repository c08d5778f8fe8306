"""What every answer says about the uploads behind it, whatever its shape."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import DAY, period_end
from hubbub_analysis._strata import reports_of
from hubbub_analysis.arrays import Counts
from hubbub_analysis.counting import sources
from hubbub_analysis.figures import Reason
from hubbub_analysis.query import iso_day
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import AnyAnswer, Covers
from hubbub_analysis.tallies import Selected
from hubbub_analysis.words import counted

# An upload that is late arrives when the app next runs, and most people come back within a week.
SETTLING_DAYS = 7
_MANY_SPANNING = 0.2
_MANY_PENDING = 0.1
_MANY_OMITTED = 0.005  # fewer can't move a share by half a point
_MANY_SPANNING_CHECK_INS = 0.1
_MANY_UNANSWERED = 0.01
_EARLY = "What a device records after its last upload is never sent."
_FROM_JOINTS = "This metric is not sent alone. Its figures come from the joints that it is part of."
BOTH_SENDS = (
    'Some releases here send early and some after each period. With send = "after", a device that '
    "never runs again is not heard, so their shares are of different kinds of user."
)
_PARTLY_FOLLOWED = (
    "Only some releases here follow this metric through the period. The others give a reading at "
    "its first run, which misses most of what new devices do, so the shares may understate use."
)


class _Totals(NamedTuple):
    """One group's counts. Those that have the name of a `Tally`'s column are its sums."""

    uploads: int
    new: int
    reports: int
    check_ins: int
    spanning: int
    pending: int
    lost: int
    omitted: int
    unanswered: int  # uploads in strata that have no report
    early: int  # uploads whose plan sends early
    followed: int  # uploads whose plan follows the metric
    followed_spanning: int  # the part of `spanning` that counts check-ins
    from_joints: int  # uploads whose plan sends the metric only inside joints
    secure_strata: int


def is_provisional(period: str, start: int, now: float) -> bool:
    """Return whether uploads may still arrive for the period that begins at `start`."""
    return now < period_end(period, start) + SETTLING_DAYS * DAY


def headings(
    selected: Selected, sample: Sample[Any], now: float, shape: Callable[..., AnyAnswer]
) -> list[AnyAnswer]:
    """Return an answer for each group, with its counts, dates and warnings but no estimate yet.

    `shape` makes an answer of the metric's shape from the fields that all shapes have.
    """
    tally, plans, name = selected.tally, selected.plans, selected.metric
    groups, metric = len(sample.min_crowd), selected.latest
    revealed = tally.uploads > 0

    def ends(column: Counts) -> list[tuple[int, int]]:
        """Return each group's least and greatest value, which mean nothing without uploads."""
        least, most = np.full(groups, np.iinfo(np.int64).max), np.full(groups, -1)
        np.minimum.at(least, tally.group[revealed], column[revealed])
        np.maximum.at(most, tally.group[revealed], column[revealed])
        return list(zip(least.tolist(), most.tolist(), strict=True))

    releases = np.unique([plan.release for plan in plans], return_inverse=True)[1]
    columns = zip(
        _totals(selected, groups),
        *map(ends, (tally.first_period, tally.last_period, releases[tally.plan])),
        sample.min_crowd[:, 0].tolist(),
        strict=True,
    )
    answers = []
    for totals, (first, _), (_, last), (release, last_release), crowd in columns:
        uploads, suppressed = totals.uploads, totals.reports < max(crowd, 1)
        # With no uploads, an answer describes the metric as the newest plan has it.
        is_secure = totals.secure_strata or (not uploads and _is_secure(plans[-1], name))
        answer = shape(
            app=plans[-1].app,
            metric=name,
            type=metric.type,
            first_day=_day(first // DAY) if uploads else None,
            last_day=_day((period_end(metric.period, last) - 1) // DAY) if uploads else None,
            period=metric.period,
            of="devices" if selected.first_uploads or first == last else "uploads",
            trust="secure" if is_secure else "local",
            followed=bool(totals.followed) if uploads else metric.followed,
            covers=_covers(totals, plans[-1].send == "early" and not metric.followed),
            uploads=uploads,
            new=totals.new,
            reports=totals.reports,
            check_ins=totals.check_ins,
            unanswered=totals.unanswered,
            spanning=totals.spanning,
            pending=totals.pending,
            lost=totals.lost,
            omitted=totals.omitted,
            confidence=sample.confidence,
            min_crowd=crowd,
            suppressed=suppressed,
            reason=_why_suppressed(totals, crowd) if suppressed else None,
            so_far=bool(uploads) and now < period_end(metric.period, last),
            provisional=bool(uploads) and is_provisional(metric.period, last, now),
            warnings=list(_warnings(totals, release == last_release, suppressed)),
            notes=[_EARLY] * bool(totals.early) + [_FROM_JOINTS] * bool(totals.from_joints),
        )
        if omitted := totals.omitted:
            is_many = omitted > _MANY_OMITTED * (uploads + omitted)
            (answer.warnings if is_many else answer.notes).append(_omission(uploads, omitted))
        answers.append(answer)
    return answers


def _totals(selected: Selected, groups: int) -> list[_Totals]:
    tally, name, reports = selected.tally, selected.metric, reports_of(selected)

    def by_plan(holds: Callable[[Plan], bool]) -> Counts:
        return np.array([holds(plan) for plan in selected.plans], np.int64)[tally.plan]

    is_followed = by_plan(lambda plan: plan.metrics[name].followed)
    columns = tally._asdict() | {
        "reports": reports,
        "unanswered": tally.uploads * (reports == 0),
        "early": tally.uploads * by_plan(lambda plan: plan.send == "early"),
        "followed": tally.uploads * is_followed,
        "followed_spanning": tally.spanning * is_followed,
        "from_joints": tally.uploads * by_plan(lambda plan: not plan.metrics[name].sent),
        "secure_strata": by_plan(lambda plan: _is_secure(plan, name)),
    }
    sums = [np.bincount(tally.group, columns[field], groups) for field in _Totals._fields]
    return [_Totals(*row) for row in np.array(sums, np.int64).T.tolist()]


def _covers(totals: _Totals, newest_reads_first_run: bool) -> Covers:
    if not totals.uploads:
        return "first_run" if newest_reads_first_run else "period"
    at_first_run = totals.early - totals.followed
    return "first_run" if at_first_run == totals.uploads else "mixed" if at_first_run else "period"


def _warnings(totals: _Totals, is_one_release: bool, suppressed: bool) -> Iterator[str]:
    uploads, pending, lost = totals.uploads, totals.pending, totals.lost
    accepted = uploads + pending + lost + totals.omitted
    if 0 < totals.early < uploads:
        yield BOTH_SENDS
    if 0 < totals.followed < totals.early:
        yield _PARTLY_FOLLOWED
    spanning = totals.spanning - totals.followed_spanning
    if is_one_release and spanning > _MANY_SPANNING * uploads:
        yield (
            f"{spanning / uploads:.0%} of these uploads span a change of release, so they also "
            "tell of what devices did under an earlier one."
        )
    if (
        is_one_release
        and totals.followed_spanning > _MANY_SPANNING_CHECK_INS * totals.check_ins > 0
    ):
        yield (
            f"{totals.followed_spanning / totals.check_ins:.0%} of these check-ins were made after "
            "a change of release, so they also tell of what devices did under a later one."
        )
    if totals.unanswered > _MANY_UNANSWERED * uploads and not suppressed:
        yield (
            f"No report speaks for {totals.unanswered:,} of the {uploads:,} uploads, such as one "
            "release's returning devices of which none answered. The estimates are of the others, "
            "and the ranges allow for anything that those did."
        )
    if pending > _MANY_PENDING * (uploads + pending) and not suppressed:
        yield (
            f"The figures leave out {counted(pending, 'upload')} not yet revealed, which is "
            f"{pending / accepted:.0%} of those accepted."
        )
    if lost:
        yield (
            f"{counted(lost, 'upload')} of the {accepted:,} accepted can never "
            "be revealed, so the figures leave them out. The usual causes are that this store "
            "or the partner's was restored, or that the partner was away for too long."
        )


def _omission(uploads: int, omitted: int) -> str:
    points = math.ceil(1000 * omitted / (uploads + omitted)) / 10
    return (
        f"The figures and their ranges are of {uploads:,} of the {uploads + omitted:,} uploads "
        "revealed. The rest are in batches so small, as of an old release or a rare segment, that "
        f"their noise would swamp the answer. A share of all could differ by up to {points:.1f} "
        "points."
    )


def _is_secure(plan: Plan, name: str) -> bool:
    return bool(plan.secure) and plan.metrics[sources(plan, name)[0]].mechanism.trust == "secure"


def _why_suppressed(totals: _Totals, crowd: int) -> Reason:
    uploads, reports, pending, lost = totals.uploads, totals.reports, totals.pending, totals.lost
    if reports + pending >= max(crowd, 1):
        return "pending"
    if reports + pending + lost >= max(crowd, 1):
        return "lost"
    return "too_few_reports" if uploads or pending or lost else "no_uploads"


@lru_cache(maxsize=4096)
def _day(number: int) -> str:
    return iso_day(number * DAY)
