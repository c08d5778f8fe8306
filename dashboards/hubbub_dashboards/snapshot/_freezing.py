"""Finished periods become frozen cells. Nothing else in a snapshot reads a tally or a count."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from numpy.random import default_rng

import hubbub_aggregator as aggregator
from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY, MOST_IN_A_YEAR, period_end, period_start
from hubbub_aggregator.secure import unverified_uploads
from hubbub_analysis.estimates import estimate
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.listing import IMPOSSIBLE
from hubbub_analysis.query import Selection, day_start, groupings, iso_day, plans_of
from hubbub_analysis.tallies import Options, Selected
from hubbub_dashboards.snapshot._cells import DEVICES, METRIC, Cell, cells_of, day_key, values_of
from hubbub_dashboards.snapshot._choices import Choices
from hubbub_dashboards.snapshot._figures import figures_of, is_long
from hubbub_dashboards.snapshot._jitter import SCALE, jittered, resized
from hubbub_store import Store

_LEAST_CROWD = 6 * SCALE  # a smaller count would be mostly jitter
_ROOMY = 1.5  # crowds in a typical cell, so that a quiet one is seldom left out
_TYPICAL = 28 * DAY
_MANY_PENDING = 0.1


@dataclass
class Outcome:
    """For the maker's eyes only."""

    published: int = 0  # new cells
    left_out: int = 0
    pending: set[str] = field(default_factory=set)  # metrics with cells that wait for a reveal
    unverified: bool = False  # whether cells wait for the partner's verdicts
    next_day: str | None = None  # on which another cell can be frozen


def crowd_of(plans: tuple[Plan, ...]) -> int:
    return max(_LEAST_CROWD, *(plan.min_crowd for plan in plans))


async def freeze(store: Store, app: str, choices: Choices, now: float) -> Outcome:
    """Give every finished day a cell, if it has none. Raises `NotFound` or `SnapshotError`."""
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
    unverified: Counter[int]  # those seen without a verdict, by the start of their period
    outcome: Outcome = field(default_factory=Outcome)
    drawn: dict[Hashable, int] = field(default_factory=dict)

    async def freeze_all(self) -> None:
        for period in groupings(self.plans[0].period):
            await self._keep(DEVICES + period, period, await self._device_cells(period))
        earlier = cells_of(self.frozen)
        for name, metric in self.choices.metrics(self.plans).items():
            plans = tuple(plan for plan in self.plans if name in plan.metrics)
            by = await self._length(plans, metric, earlier[METRIC + name])
            if by is None:
                self.outcome.unverified = True
                self.outcome.pending.add(name)
                continue
            cells = [await self._estimated(plans, name, it) for it in self._due(METRIC + name, by)]
            await self._keep(METRIC + name, metric.period, list(filter(None, cells)))

    async def _keep(self, series: str, period: str, cells: list[Cell]) -> None:
        """Freeze cells that count uploads by this kind of period. Those that are left out are
        frozen too, or each snapshot would give them another chance.

        A cell waits if an upload in it lacked a verdict before or after the cell was counted, since
        a forged upload is in the counts until its verdict takes it out.
        """
        self.unverified |= await unverified_uploads(self.store, self.plans)
        days = {period_start("day", period_start(period, start)) for start in self.unverified}
        settled = [cell for cell in cells if days.isdisjoint(cell.days)]
        self.outcome.unverified |= len(settled) < len(cells)
        cells = settled
        await self.store.freeze(self.plans[0].app, values_of(series, cells))
        self.outcome.published += sum(cell.count is not None for cell in cells)
        self.outcome.left_out += sum(cell.count is None for cell in cells)

    def _finished(self, by: str) -> int:
        """The end of the last such period that may be frozen."""
        return period_start(by, self.now - self.choices.wait * DAY)

    def _due(self, series: str, by: str) -> Iterator[Cell]:
        """An empty cell for each finished period, or for as much of it as has none yet.

        One without uploads is treated like any other, so nothing tells it from a small one.
        """
        first, end = period_start(by, min(self.uploads)), self._finished(by)
        next_day = iso_day(period_end(by, max(first, end)) + self.choices.wait * DAY)
        self.outcome.next_day = min(next_day, self.outcome.next_day or next_day)
        for (_, is_taken), run in groupby(
            range(first, end, DAY),
            lambda day: (period_start(by, day), day_key(series, day) in self.frozen),
        ):
            if not is_taken:
                days = list(run)
                yield Cell(first_day=iso_day(days[0]), last_day=iso_day(days[-1]), by=by)

    def _crowd(self, count: int) -> int | None:
        return count if count >= crowd_of(self.plans) else None

    async def _device_cells(self, by: str) -> list[Cell]:
        """In the app's own period an upload is a device, whether or not its release counts them."""
        own, counting = by == self.plans[0].period, any(plan.count_devices for plan in self.plans)
        cells = list(self._due(DEVICES + by, by)) if own or counting else []
        groups = {}
        if cells and counting:
            app = self.plans[0].app
            found = await aggregator.count_devices(self.store, app, [("by", by)], self.now)
            groups = {group.group: group for group in found.groups}
        for cell in cells:
            group = groups.get(cell.first_day)
            active, new = (group.active, group.new) if group else (0, 0)
            cell.count = self._crowd(jittered(self.uploads[cell.days[0]] if own else active))
            if cell.count and counting:
                cell.new = self._crowd(min(jittered(new), cell.count))
        return cells

    async def _length(
        self, plans: tuple[Plan, ...], metric: Metric, earlier: list[Cell]
    ) -> str | None:
        """As chosen, or as before. At first, the shortest that has room for a crowd of late; or
        None while so many uploads lack a verdict that the size of that crowd is not known.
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
            sum(count for start, count in uploads.items() if start >= end - _TYPICAL)
            for uploads in (self.unverified, self.uploads)
        )
        if unverified > _MANY_PENDING * accepted:
            return None
        recent = Selection(plans, end - _TYPICAL, end)
        tally = (await aggregator.tallies(self.store, recent, metric.name)).selected.tally
        if not len(tally.plan):
            return lengths[-1]
        days = max(end - tally.first_period.min(), DAY) / DAY
        # Uploads that wait for a reveal will each have a report.
        yearly = 365 * jittered(int(tally.sums[:, 0].sum() + tally.pending.sum())) / days
        needed = _ROOMY * crowd_of(self.plans)
        return next((it for it in lengths if yearly >= needed * MOST_IN_A_YEAR[it]), lengths[-1])

    async def _estimated(self, plans: tuple[Plan, ...], name: str, cell: Cell) -> Cell | None:
        """None if it has to wait for a reveal."""
        selection = Selection(plans, cell.days.start, cell.days.stop)
        selected = (await aggregator.tallies(self.store, selection, name, omit_noisy=True)).selected
        metric, tally = selected.latest, selected.tally
        uploads, pending = int(tally.uploads.sum()), int(tally.pending.sum())
        if pending > _MANY_PENDING * (uploads + pending):
            self.outcome.pending.add(name)
            return None
        # Metrics of the same uploads share a count, as several could be averaged.
        alike = (plans, metric.period, kind_of(metric).open_ended, cell.days)
        if alike not in self.drawn:
            self.drawn[alike] = jittered(uploads)
        cell.count = self._crowd(self.drawn[alike])
        if cell.count and uploads:
            await asyncio.to_thread(self._fill, cell, selected, cell.count)
        return cell

    def _fill(self, cell: Cell, selected: Selected, count: int) -> None:
        selected = replace(selected, tally=resized(selected.tally, count, default_rng()))
        answer = estimate(selected, Options(), self.now)
        cell.figures = list(figures_of(answer, selected.latest))
        cell.suspect = IMPOSSIBLE in answer.warnings
