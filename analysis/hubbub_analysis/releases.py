"""An app's releases, in the order of their versions."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from hubbub import Plan
from hubbub_analysis.arrays import Counts

# A number alone, or several with anything after them. A commit's hash is neither.
_VERSION = re.compile(r"(?:[a-z]+[ _-])?v?(\d+(?:[.-]\d+)+|\d+$)[ ._-]?(\+?[a-z]*)(.*)", re.ASCII)
_STAGES = {
    **dict.fromkeys(("dev", "nightly", "snapshot", "canary"), -4),
    **dict.fromkeys(("a", "alpha"), -3),
    **dict.fromkeys(("b", "beta"), -2),
    **dict.fromkeys(("c", "rc", "pre", "preview"), -1),
    "": 0,
}
_Version = tuple[tuple[int, ...], int, tuple[int, ...]]


class Release(Struct):
    """The plans that have one label."""

    name: str
    uploads: int = 0
    enough: bool = False  # it has as many uploads as its min_crowd
    first_day: str | None = None
    last_day: str | None = None


def in_version_order(plans: Iterable[Plan]) -> tuple[Plan, ...]:
    """From the order in which they were published. One whose label is no version stays put."""
    plans = list(plans)
    versions = [(_version(plan.label), at) for at, plan in enumerate(plans)]
    moved = (plans[at] for _, at in sorted(each for each in versions if each[0]))
    return tuple(next(moved) if version else plans[at] for version, at in versions)


def release_names(plans: Iterable[Plan]) -> list[str]:
    return list(dict.fromkeys(plan.release for plan in plans))


def numbered_releases(plans: Sequence[Plan]) -> tuple[list[str], Counts]:
    """Their names, and each plan's position among those."""
    positions: dict[str, int] = {}
    numbers = [positions.setdefault(plan.release, len(positions)) for plan in plans]
    return list(positions), np.array(numbers, np.int64)


def latest_two(releases: Sequence[Release], current: str | None = None) -> tuple[str, str] | None:
    """A release, by default the latest with data, and the one with data before it.

    The few uploads of a trial count as data only if two releases can't be found without them.
    """
    names = [each.name for each in releases]
    if current is not None and current not in names:
        return None
    earlier = releases[: names.index(current)] if current else releases
    for usable in ([r for r in earlier if r.enough], [r for r in earlier if r.uploads]):
        found = [each.name for each in usable] + ([current] if current else [])
        if len(found) > 1:
            return found[-1], found[-2]
    return None


def segments_of(plans: Sequence[Plan]) -> dict[str, list[str]]:
    """Each segment's values: the latest plan's, then those that were dropped."""
    segments: dict[str, dict[str, None]] = {}
    for name, values in dict.fromkeys(it for plan in plans[::-1] for it in plan.segments.items()):
        segments.setdefault(name, {}).update(dict.fromkeys(values))
    return {name: list(values) for name, values in segments.items()}


@lru_cache(maxsize=16_384)
def _version(label: str | None) -> _Version | None:
    """2.0rc1 comes before 2.0, which is 2.0.0, and any other suffix comes after."""
    if not (match := _VERSION.fullmatch((label or "").casefold())):
        return None
    numbers, later = ([int(each) for each in re.findall(r"\d+", match[at])] for at in (1, 3))
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers), _STAGES.get(match[2], 1), tuple(later)
