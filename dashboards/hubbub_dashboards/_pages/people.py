"""The exact counts that lead the overview: devices, who came back, and each release's share."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import hubbub_aggregator as aggregator
from hubbub.core.marks import AGES
from hubbub.core.periods import period_end
from hubbub_analysis.devices import Activity, AdoptionGroup, DeviceGroup, Devices, Retention
from hubbub_analysis.query import day_start, groupings, parse_selection
from hubbub_analysis.words import counted
from hubbub_dashboards import wording
from hubbub_dashboards._pages.charts import Column, Spec, counts_chart
from hubbub_dashboards._pages.view import View

_Group = TypeVar("_Group", DeviceGroup, AdoptionGroup)
_ADJECTIVES = {"day": "Daily", "week": "Weekly", "month": "Monthly"}
_MOST_BARS = 120
_RELEASES_SHOWN = 4
_MONTHS_SHOWN = 6
_OTHERS = "All other releases"


class Stat(NamedTuple):
    label: str
    value: str
    note: str


class People(NamedTuple):
    """The overview's section on devices: its headline numbers and its chart."""

    stats: list[Stat]
    title: str
    by: str
    choices: list[str]
    layers: list[str]
    columns: list[Column]
    warnings: list[str]

    @property
    def dates(self) -> str:
        first, last = self.columns[0].start, self.columns[-1].start
        if self.by in ("hour", "day"):
            return wording.dates(first[:10], last[:10])
        return " to ".join(dict.fromkeys(wording.group(it, self.by) for it in (first, last)))


class ReleaseShares(NamedTuple):
    """The overview's chart of how devices are divided among releases over time."""

    by: str
    noun: str
    filters: dict[str, str]
    releases: list[str]  # those that get a layer of their own, the latest first
    has_others: bool
    columns: list[Column]
    current: Column

    @property
    def layers(self) -> list[str]:
        return self.releases + [_OTHERS] * self.has_others

    @property
    def chart(self) -> Spec:
        return counts_chart(self.columns, self.layers, self.by, shares=True)


class Month(NamedTuple):
    """One row of the retention table."""

    start: str
    is_open: bool
    by_age: dict[str, Retention]


async def people_of(view: View, activity: Sequence[Activity]) -> People:
    """Count the devices for the overview. `activity`, the uploads by period, must not be empty.

    If no selected release counts devices, the section shows uploads for each period instead.
    """
    chosen = parse_selection(view.plans, view.counting.items()).plans
    if any(plan.count_devices for plan in chosen):
        choices = groupings(view.period)
        counts = await asyncio.gather(*(_count(view, view.counting, by) for by in choices))
        if counts[0].groups:
            return _counted(view, dict(zip(choices, counts, strict=True)))
    return _uncounted(view, activity)


async def adoption_of(view: View, by: str) -> ReleaseShares | None:
    """Count each release's devices by `by`. Return None with one release, or no uploads."""
    filters = {name: value for name, value in view.counting.items() if name != "plan"}
    parameters = (filters | {"by": "day" if by == "hour" else by}).items()
    found = await aggregator.adoption(view.site.store, view.app, parameters, view.now)
    if len(view.releases) < 2 or not found.groups:
        return None
    current = found.groups.index(_latest(found.groups, found.by, view.now))
    totals: Counter[str] = Counter()
    for group in found.groups:
        totals.update(group.releases)
    used = [name for name in reversed(found.releases) if totals[name]]
    now = found.groups[current].releases
    largest = sorted(used[1:], key=lambda name: (now.get(name, 0), totals[name]), reverse=True)
    shown = [name for name in used if name in (used[0], *largest[: _RELEASES_SHOWN - 1])]
    if len(used) == len(shown) + 1:  # only one release is left over, so show it by name
        shown = used
    columns = []
    for group in found.groups:
        counts = {name: group.releases.get(name, 0) for name in shown}
        counts[_OTHERS] = group.total - sum(counts.values())
        columns.append(Column(group.group, counts, group.provisional))
    noun = found.of.removesuffix("s")
    has_others = len(used) > len(shown)
    return ReleaseShares(found.by, noun, filters, shown, has_others, columns, columns[current])


async def retention_of(view: View) -> tuple[list[str], list[Month]] | None:
    """Return the retention table's columns (device ages) and rows (the latest months).

    Only the date filters apply, since a device may change its release or segment between two
    months. Return None if the app does not count devices by month.
    """
    if not view.counts_devices or "month" not in groupings(view.period):
        return None
    dates = {name: value for name, value in view.filters.items() if name in ("from", "to")}
    months = [
        Month(each.group, not _is_over(each.group, "month", view.now), each.retention)
        for each in (await _count(view, dates, "month")).groups[-_MONTHS_SHOWN:]
        if each.retention
    ]
    return [age for age in AGES if any(age in month.by_age for month in months)], months


async def _count(view: View, filters: dict[str, str], by: str) -> Devices:
    parameters = (filters | {"by": by}).items()
    return await aggregator.count_devices(view.site.store, view.app, parameters, view.now)


def _counted(view: View, counts: dict[str, Devices]) -> People:
    stats = [_active(view, devices) for devices in reversed(counts.values()) if devices.groups]
    longest = [devices for devices in counts.values() if devices.groups][-1]
    latest = _latest(longest.groups, longest.by, view.now)
    when = _when(latest.group, longest.by, view.now)
    share = wording.percent_of(latest.new, latest.active)
    stats.append(Stat("New devices", f"{latest.new:,}", f"{when}, {share} of those active"))
    by = view.options.get("by", "")
    if by not in counts or not counts[by].groups:
        fitting = (each for each, it in counts.items() if len(it.groups) <= _MOST_BARS)
        by = next(fitting, longest.by)
    columns = [
        Column(each.group, {"Returning": each.active - each.new, "New": each.new}, each.provisional)
        for each in counts[by].groups
    ]
    layers, warnings = ["Returning", "New"], counts[by].warnings
    return People(stats, f"Active devices by {by}", by, list(counts), layers, columns, warnings)


def _active(view: View, devices: Devices) -> Stat:
    by, groups = devices.by, devices.groups
    latest = _latest(groups, by, view.now)
    note = _when(latest.group, by, view.now)
    if by == "month" and latest is not groups[-1]:
        note += f"; {groups[-1].active:,} {_when(groups[-1].group, by, view.now)}"
    return Stat(f"{_ADJECTIVES[by]} active devices", f"{latest.active:,}", note)


def _uncounted(view: View, activity: Sequence[Activity]) -> People:
    period = view.period
    settled = [each for each in activity if not each.provisional]
    typical = sum(each.uploads for each in settled or activity) / len(settled or activity)
    basis = f"average of {counted(len(settled), f'settled {period}')} with uploads"
    uploads = sum(each.uploads for each in activity)
    stats = [
        Stat(f"Devices per {period}", f"{typical:,.0f}", basis if settled else "provisional"),
        Stat("Uploads", f"{uploads:,}", f"one per device and {period}"),
        Stat(f"{period.title()}s with uploads", f"{len(activity):,}", ""),
    ]
    columns = [Column(it.period, {"Devices": it.uploads}, it.provisional) for it in activity]
    return People(stats, f"Devices per {period}", period, [period], ["Devices"], columns, [])


def _latest(groups: Sequence[_Group], by: str, now: float) -> _Group:
    """Return the last group whose period is over, or the last of all if none is.

    A period that has only begun would look like a fall.
    """
    return next((it for it in reversed(groups) if _is_over(it.group, by, now)), groups[-1])


def _is_over(start: str, by: str, now: float) -> bool:
    return period_end(by, day_start(start)) <= now


def _when(start: str, by: str, now: float) -> str:
    return "so far " * (not _is_over(start, by, now)) + wording.during(start, by)
