"""The overview's table of devices by release, or by the values of one segment."""

from typing import NamedTuple

import hubbub_aggregator as aggregator
from hubbub_analysis.devices import DevicePart
from hubbub_analysis.query import SEGMENT, device_splits
from hubbub_dashboards._pages.people import People, is_over
from hubbub_dashboards._pages.view import View

_PERIODS_SHOWN = 6
_PYTHON = SEGMENT + "python"


class SplitColumn(NamedTuple):
    """One day, week or month."""

    start: str
    is_open: bool
    counts: dict[str | None, int]  # None is for the releases that lack the segment


class DeviceSplit(NamedTuple):
    """The latest periods' devices, divided by the API parameter `split`."""

    split: str
    choices: dict[str, str]  # the title of each `split` that the app has
    by: str
    values: list[str | None]
    columns: list[SplitColumn]  # the latest first
    notice: str


async def device_split_of(view: View, people: People) -> DeviceSplit | None:
    """Divide the devices as the page's `split` option says. Return None if none was counted."""
    if not people.is_counted:
        return None
    choices = {it: it.removeprefix(SEGMENT) for it in device_splits(view.plans)}
    choices["plan"] = "release"
    split, notice = view.options.get("split", ""), ""
    if split not in choices:
        notice = f"Devices can’t be split by “{split:.80}”." if split else ""
        split = _PYTHON if _PYTHON in choices else next(iter(choices))
    # Rare values need many devices to show, so the longest period is the default.
    by = people.by if "by" in view.options else people.choices[-1]
    parameters = (view.counting | {"by": by, "split": split}).items()
    found = await aggregator.count_devices(view.site.store, view.app, parameters, view.now)
    columns = [
        SplitColumn(
            group.group,
            not is_over(group.group, by, view.now),
            {part.value: _chosen(view, part) for part in group.split or ()},
        )
        for group in reversed(found.groups[-_PERIODS_SHOWN:])
    ]
    if not columns:
        return None
    values = [it for it in columns[0].counts if any(each.counts[it] for each in columns)]
    return DeviceSplit(split, choices, by, values, columns, notice)


def _chosen(view: View, part: DevicePart) -> int:
    """Count the part's devices, or only the new or returning ones if a filter chooses them."""
    kinds = {"new": part.new, "returning": part.active - part.new}
    return kinds.get(view.filters.get("devices", ""), part.active)
