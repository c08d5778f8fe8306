"""The exact counts that lead the overview: active and new devices, and where they ran."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from msgspec import structs

import hubbub_aggregator as aggregator
from hubbub.core.periods import period_end
from hubbub_analysis.devices import Activity, AdoptionGroup, DeviceGroup, Devices
from hubbub_analysis.estimates import is_provisional
from hubbub_analysis.query import SEGMENT, day_start, groupings, iso_day, parse_selection
from hubbub_analysis.words import counted
from hubbub_dashboards import wording
from hubbub_dashboards._pages.charts import Column
from hubbub_dashboards._pages.view import View

_Group = TypeVar("_Group", DeviceGroup, AdoptionGroup)
_ADJECTIVES = {"day": "Daily", "week": "Weekly", "month": "Monthly"}
_MOST_BARS = 120
_ENVIRONMENT = "environment"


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
    is_counted: bool  # if False, the columns are of uploads in each of the app's own periods

    @property
    def dates(self) -> str:
        first, last = self.columns[0].start, self.columns[-1].start
        if self.by in ("hour", "day"):
            return wording.dates(first[:10], last[:10])
        return " to ".join(dict.fromkeys(wording.group(it, self.by) for it in (first, last)))


class Environments(NamedTuple):
    """One period's devices by where they ran: on a machine, in a container or in a notebook."""

    parameter: str
    when: str
    counts: dict[str, int]
    total: int  # also of the releases that do not send the segment


async def people_of(view: View, activity: Sequence[Activity]) -> People:
    """Count the devices for the overview. `activity`, the uploads by period, must not be empty.

    If no selected release counts devices, the section shows uploads for each period instead.
    """
    chosen = parse_selection(view.plans, view.counting.items()).plans
    if any(plan.count_devices for plan in chosen):
        choices = groupings(view.period)
        counts = await asyncio.gather(*(count_devices(view, view.counting, by) for by in choices))
        if counts[0].groups:
            return _counted(view, dict(zip(choices, counts, strict=True)))
    return _uncounted(view, activity)


async def count_devices(view: View, filters: dict[str, str], by: str) -> Devices:
    """Count devices by day, week or month, from the first that has any up to the present.

    The API leaves out a period without devices. Here it has a count of zero, or an older period's
    count would stand as the latest.
    """
    parameters = (filters | {"by": by}).items()
    found = await aggregator.count_devices(view.site.store, view.app, parameters, view.now)
    if not found.groups:
        return found
    groups = {day_start(each.group): each for each in found.groups}
    start = min(groups)
    last = min(view.now, day_start(filters["to"])) if "to" in filters else view.now
    while start <= last:
        empty = DeviceGroup(iso_day(start), 0, 0, {}, is_provisional(by, start, view.now))
        groups.setdefault(start, empty)
        start = period_end(by, start)
    return structs.replace(found, groups=[groups[each] for each in sorted(groups)])


async def environments_of(view: View, by: str) -> Environments | None:
    """Count the latest whole period's devices in each environment, if releases send that segment.

    A throwaway container counts as a new device each time, so a reader needs this beside the total.
    """
    if _ENVIRONMENT not in view.segments or not view.counts_devices:
        return None
    parameter = SEGMENT + _ENVIRONMENT
    filters = {name: value for name, value in view.counting.items() if name != parameter}
    if not (groups := (await count_devices(view, filters, by)).groups):
        return None
    whole, counts = latest_whole(groups, by, view.now), {}
    for value in view.segments[_ENVIRONMENT]:
        chosen = filters | {parameter: value, "from": whole.group, "to": whole.group}
        groups = (await count_devices(view, chosen, by)).groups
        counts[value] = sum(_chosen(view, each) for each in groups)
    total = _chosen(view, whole)
    when = when_of(whole.group, by, view.now)
    return Environments(parameter, when, counts, total) if any(counts.values()) else None


def latest_whole(groups: Sequence[_Group], by: str, now: float) -> _Group:
    """Return the last group whose period is over, or the last of all if none is.

    A period that has only begun would look like a fall.
    """
    return next((it for it in reversed(groups) if is_over(it.group, by, now)), groups[-1])


def is_over(start: str, by: str, now: float) -> bool:
    """Return whether the day, week or month (`by`) that begins on the date `start` has ended."""
    return period_end(by, day_start(start)) <= now


def _layers(view: View, group: DeviceGroup) -> dict[str, int]:
    """Return the group's returning and new devices, or only those that the filter chooses."""
    both = {"Returning": group.active - group.new, "New": group.new}
    chosen = view.filters.get("devices", "").title()
    return {chosen: both[chosen]} if chosen else both


def _chosen(view: View, group: DeviceGroup) -> int:
    return sum(_layers(view, group).values())


def _counted(view: View, counts: dict[str, Devices]) -> People:
    kind = view.filters.get("devices", "active")
    stats = [_active(view, each, kind) for each in reversed(counts.values()) if each.groups]
    longest = [devices for devices in counts.values() if devices.groups][-1]
    latest = latest_whole(longest.groups, longest.by, view.now)
    if kind == "active":
        note = when_of(latest.group, longest.by, view.now)
        if latest.active:
            note += f", {wording.percent_of(latest.new, latest.active)} of those active"
        stats.append(Stat("New devices", f"{latest.new:,}", note))
    by = view.options.get("by", "")
    if by not in counts or not counts[by].groups:
        fitting = (each for each, it in counts.items() if len(it.groups) <= _MOST_BARS)
        by = next(fitting, longest.by)
    columns = [Column(it.group, _layers(view, it), it.provisional) for it in counts[by].groups]
    title, layers = f"{kind.title()} devices by {by}", list(columns[0].counts)
    return People(stats, title, by, list(counts), layers, columns, counts[by].warnings, True)


def _active(view: View, devices: Devices, kind: str) -> Stat:
    by, groups = devices.by, devices.groups
    latest = latest_whole(groups, by, view.now)
    note = when_of(latest.group, by, view.now)
    # Beside it goes the month so far, or after a period with no device, the last that had any.
    other = groups[-1] if latest.active else next(it for it in reversed(groups) if it.active)
    if other is not latest and (by == "month" or not latest.active):
        note += f"; {_chosen(view, other):,} {when_of(other.group, by, view.now)}"
    return Stat(f"{_ADJECTIVES[by]} {kind} devices", f"{_chosen(view, latest):,}", note)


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
    return People(stats, f"Devices per {period}", period, [period], ["Devices"], columns, [], False)


def when_of(start: str, by: str, now: float) -> str:
    """Say "in December 2026" or the like, with "so far" before it if that period is not over."""
    return "so far " * (not is_over(start, by, now)) + wording.during(start, by)
