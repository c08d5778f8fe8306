"""Finished periods become frozen summaries. Nothing else in a snapshot reads a tally or a count."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from numpy.random import default_rng

import hubbub_aggregator as aggregator
from hubbub import Plan
from hubbub.core.following import CLOSING_TIME
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY, MOST_IN_A_YEAR, period_end, period_start
from hubbub_aggregator.secure import unverified_uploads
from hubbub_analysis.estimates import estimate
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.listing import IMPOSSIBLE
from hubbub_analysis.query import Selection, day_start, groupings, iso_day, plans_of
from hubbub_analysis.tallies import Options, Selected
from hubbub_dashboards.snapshot._choices import Choices
from hubbub_dashboards.snapshot._figures import figures_of, is_long
from hubbub_dashboards.snapshot._jitter import SCALE, jittered, resized
from hubbub_dashboards.snapshot._summaries import (
    DEVICES,
    METRIC,
    PeriodSummary,
    day_key,
    summaries_of,
    values_of,
)
from hubbub_store import Store

_LEAST_CROWD = 6 * SCALE  # a smaller count would be mostly jitter
_HEADROOM = 1.5  # times the minimum count, so that a quiet period is seldom left out
_RECENT_SECONDS = 28 * DAY
_MANY_PENDING = 0.1
_FOLLOWED_WAIT = CLOSING_TIME + DAY  # a day more, for the last closing check-ins to arrive


@dataclass
class Outcome:
    """What `freeze` did. It is shown to the maker, and never published."""

    published: int = 0  # new summaries
    left_out: int = 0
    pending: set[str] = field(default_factory=set)  # metrics with summaries that wait for a reveal
    unverified: bool = False  # whether summaries wait for the partner's verdicts
    next_day: str | None = None  # on which another summary can be frozen


def crowd_of(plans: tuple[Plan, ...]) -> int:
    """Return the smallest count of uploads or devices that a snapshot of these plans publishes."""
    return max(_LEAST_CROWD, *(plan.min_crowd for plan in plans))


async def freeze(store: Store, app: str, choices: Choices, now: float) -> Outcome:
    """Store a summary, for good, of every finished period that has none yet.

    Raises `NotFound` for an unknown app, and `SnapshotError` for a wrong choice.
    """
    plans = plans_of(await store.plans(), app)
    choices.check(plans)
    await aggregator.tally_pending(store)
    unverified, uploads = await unverified_uploads(store, plans), Counter[int]()
    for each in await aggregator.activity(store, app, (), now):
        uploads[day_start(each.period[:10])] += each.uploads
    freezer = _Freezer(store, plans, choices, now, await store.frozen(app), uploads, unverified)
    if uploads:
        await freezer.freeze_all()
    return freezer.outcome


@dataclass
class _Freezer:
    store: Store
    plans: tuple[Plan, ...]
    choices: Choices
    now: float
    frozen: Mapping[bytes, bytes]
    uploads: Counter[int]  # by the day on which their period starts
    unverified: Counter[int]  # uploads seen to await verification, by the start of their period
    outcome: Outcome = field(default_factory=Outcome)
    jittered_counts: dict[Hashable, int] = field(default_factory=dict)

    async def freeze_all(self) -> None:
        for period in groupings(self.plans[0].period):
            await self._store_settled(
                DEVICES + period, period, await self._device_summaries(period)
            )
        earlier = summaries_of(self.frozen)
        for name, metric in self.choices.metrics(self.plans).items():
            plans = tuple(plan for plan in self.plans if name in plan.metrics)
            by = await self._choose_length(plans, metric, earlier[METRIC + name])
            if by is None:
                self.outcome.unverified = True
                self.outcome.pending.add(name)
                continue
            is_followed = any(plan.metrics[name].followed for plan in plans)
            unfrozen = self._unfrozen(METRIC + name, by, _FOLLOWED_WAIT * is_followed)
            summaries = [await self._estimated(plans, name, each) for each in unfrozen]
            await self._store_settled(METRIC + name, metric.period, list(filter(None, summaries)))

    async def _store_settled(
        self, series: str, period: str, summaries: list[PeriodSummary]
    ) -> None:
        """Freeze the summaries whose uploads have all been verified, and leave the rest for later.

        `period` is the kind of period by which the series counts uploads. Summaries that are too
        small to publish are frozen too. Otherwise each snapshot would draw new jitter, until one
        passed.

        A forged upload stays in the counts until verification takes it out. So a summary waits if
        any of its uploads was unverified, either before or after the summary was counted.
        """
        self.unverified |= await unverified_uploads(self.store, self.plans)
        days = {period_start("day", period_start(period, start)) for start in self.unverified}
        settled = [summary for summary in summaries if days.isdisjoint(summary.days)]
        self.outcome.unverified |= len(settled) < len(summaries)
        summaries = settled
        await self.store.freeze(self.plans[0].app, values_of(series, summaries))
        self.outcome.published += sum(summary.count is not None for summary in summaries)
        self.outcome.left_out += sum(summary.count is None for summary in summaries)

    def _unfrozen(self, series: str, by: str, least_wait: int = 0) -> Iterator[PeriodSummary]:
        """Yield an empty summary for each finished period, or for its days that have none yet.

        A period without uploads gets one too, so that a reader can't tell it from one with a few.
        A period must have ended at least `least_wait` seconds ago, whatever the maker chose.
        """
        wait = max(self.choices.wait * DAY, least_wait)
        first, end = period_start(by, min(self.uploads)), period_start(by, self.now - wait)
        next_day = iso_day(period_end(by, max(first, end)) + wait)
        self.outcome.next_day = min(next_day, self.outcome.next_day or next_day)
        for (_, is_taken), run in groupby(
            range(first, end, DAY),
            lambda day: (period_start(by, day), day_key(series, day) in self.frozen),
        ):
            if not is_taken:
                days = list(run)
                yield PeriodSummary(first_day=iso_day(days[0]), last_day=iso_day(days[-1]), by=by)

    def _if_enough(self, count: int) -> int | None:
        return count if count >= crowd_of(self.plans) else None

    async def _device_summaries(self, by: str) -> list[PeriodSummary]:
        """Count the active and new devices of each unfrozen period of length `by`, with jitter.

        A device uploads once in each of the app's own periods. For that length the uploads are the
        count of devices, even in releases without `count_devices`.
        """
        own, counting = by == self.plans[0].period, any(plan.count_devices for plan in self.plans)
        summaries = list(self._unfrozen(DEVICES + by, by)) if own or counting else []
        groups = {}
        if summaries and counting:
            app = self.plans[0].app
            found = await aggregator.count_devices(self.store, app, [("by", by)], self.now)
            groups = {group.group: group for group in found.groups}
        for summary in summaries:
            group = groups.get(summary.first_day)
            active, new = (group.active, group.new) if group else (0, 0)
            summary.count = self._if_enough(
                jittered(self.uploads[summary.days[0]] if own else active)
            )
            if summary.count and counting:
                summary.new = self._if_enough(min(jittered(new), summary.count))
        return summaries

    async def _choose_length(
        self, plans: tuple[Plan, ...], metric: Metric, earlier: list[PeriodSummary]
    ) -> str | None:
        """Choose whether a metric's new summaries cover a day, a week or a month.

        The maker's choice comes first, then the length of the `earlier` summaries. Failing both,
        take the shortest length that would hold enough reports at the rate of the last four weeks.
        Return None while so many uploads are unverified that this rate is not known.
        """
        lengths = groupings(metric.period)
        if is_long(metric):
            return lengths[-1]
        if self.choices.by:
            return self.choices.by if self.choices.by in lengths else lengths[0]
        if earlier:
            return earlier[-1].by
        end = period_end(self.plans[0].period, max(self.uploads))
        unverified, accepted = (
            sum(count for start, count in uploads.items() if start >= end - _RECENT_SECONDS)
            for uploads in (self.unverified, self.uploads)
        )
        if unverified > _MANY_PENDING * accepted:
            return None
        recent = Selection(plans, end - _RECENT_SECONDS, end)
        tally = (await aggregator.tallies(self.store, recent, metric.name)).selected.tally
        if not len(tally.plan):
            return lengths[-1]
        days = max(end - tally.first_period.min(), DAY) / DAY
        # Uploads that wait for a reveal will each have a report.
        yearly = 365 * jittered(int(tally.sums[:, 0].sum() + tally.pending.sum())) / days
        needed = _HEADROOM * crowd_of(self.plans)
        return next((it for it in lengths if yearly >= needed * MOST_IN_A_YEAR[it]), lengths[-1])

    async def _estimated(
        self, plans: tuple[Plan, ...], name: str, summary: PeriodSummary
    ) -> PeriodSummary | None:
        """Fill in a summary of the metric `name`. Return None if it must wait for a reveal."""
        selection = Selection(plans, summary.days.start, summary.days.stop)
        selected = (await aggregator.tallies(self.store, selection, name, omit_noisy=True)).selected
        metric, tally = selected.latest, selected.tally
        uploads, pending = int(tally.uploads.sum()), int(tally.pending.sum())
        if pending > _MANY_PENDING * (uploads + pending):
            self.outcome.pending.add(name)
            return None
        # Metrics of the same uploads share one jittered count. If each had its own, a reader could
        # average them to remove the jitter.
        alike = (plans, metric.period, kind_of(metric).open_ended, summary.days)
        summary.count = self._shared_count((alike, "uploads"), uploads)
        if summary.count and uploads:
            if any(plan.secure for plan in plans):
                summary.lost = self._shared_count((alike, "lost"), int(tally.lost.sum()))
                summary.omitted = self._shared_count((alike, "omitted"), int(tally.omitted.sum()))
            await asyncio.to_thread(self._fill, summary, selected, summary.count)
        return summary

    def _shared_count(self, key: Hashable, count: int) -> int | None:
        """Return `count` with the jitter that was first drawn for `key`, or None if it is small."""
        if key not in self.jittered_counts:
            self.jittered_counts[key] = jittered(count)
        return self._if_enough(self.jittered_counts[key])

    def _fill(self, summary: PeriodSummary, selected: Selected, count: int) -> None:
        selected = replace(selected, tally=resized(selected.tally, count, default_rng()))
        answer = estimate(selected, Options(), self.now)
        summary.figures = list(figures_of(answer, selected.latest))
        summary.suspect = IMPOSSIBLE in answer.warnings
