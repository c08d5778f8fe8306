"""The answers that count devices and uploads exactly."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import UNSET, Struct, UnsetType

from hubbub_analysis.figures import Fraction, note

_Provisional = Annotated[bool, note("Its uploads are still arriving.")]
_MONTHS_OF_AGE = {"1": (1, 1), "2": (2, 2), "3-5": (3, 5), "6-11": (6, 11), "12+": (12, None)}


class Activity(Struct):
    """The uploads of one period."""

    period: str
    uploads: int
    provisional: _Provisional


class Retention(Struct):
    """How many of the devices that were new some months earlier were active in this one."""

    born: int
    active: int
    share: Fraction


class DevicePart(Struct):
    """The devices of a group that had one release, or one value of a segment."""

    value: Annotated[str | None, note("Null for the releases that lack the segment.")]
    active: int
    new: int
    share: Annotated[Fraction, note("Of the group's active devices.")]


class DeviceGroup(Struct):
    """The devices that ran the app in one day, week or month."""

    group: Annotated[str, note("Its first day.")]
    active: int
    new: Annotated[int, note("Those whose first upload ever is in it.")]
    ages: Annotated[dict[str, int], note("In a month: its devices, by age in calendar months.")]
    provisional: _Provisional
    retention: Annotated[
        dict[str, Retention], note("In a month, with no filter but dates: by age.")
    ] = {}
    split: (
        Annotated[list[DevicePart], note("With `split`. They add up to the group.")] | UnsetType
    ) = UNSET


class Devices(Struct):
    """Exact counts of devices. A filter refers to a device's first upload in the group."""

    app: str
    by: str
    groups: Annotated[list[DeviceGroup], note("Those that have a device, oldest first.")]
    filters: dict[str, str]
    warnings: list[str]
    split: str | UnsetType = UNSET


class AdoptionGroup(Struct):
    group: Annotated[str, note("Its first day.")]
    total: int
    releases: dict[str, int]
    provisional: _Provisional


class Adoption(Struct):
    """Which releases were in use. A device counts under that of its first upload in the group."""

    app: str
    by: str
    of: Literal["devices", "uploads"]
    releases: Annotated[list[str], note("Those that have uploads, in the order of versions.")]
    groups: list[AdoptionGroup]


def retention(
    ages: Mapping[str, int], born: Mapping[int, int | None], month: int
) -> dict[str, Retention]:
    """Return, for each range of ages, how many of the devices of that age were active in `month`.

    `ages` has the month's active devices by age. `born` has each month's new devices, by the
    month's number, or None where that is unknown. A range is left out if one of its months is
    unknown, or if it has more active devices than were ever new, since some first uploads must then
    have been lost.
    """
    found = {}
    for age, (youngest, oldest) in _MONTHS_OF_AGE.items():
        cohorts = [new for at, new in born.items() if youngest <= month - at <= (oldest or month)]
        total, active = sum(filter(None, cohorts)), ages.get(age, 0)
        if total and active <= total and None not in cohorts:
            found[age] = Retention(total, active, active / total)
    return found
