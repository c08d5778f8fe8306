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
    """Sort plans, given in the order of publishing, by the versions in their labels.

    A plan whose label is not a version keeps its position.
    """
    plans = list(plans)
    versions = [(_version(plan.label), at) for at, plan in enumerate(plans)]
    moved = (plans[at] for _, at in sorted(each for each in versions if each[0]))
    return tuple(next(moved) if version else plans[at] for version, at in versions)


def release_names(plans: Iterable[Plan]) -> list[str]:
    """Return the distinct names of the plans' releases, in the plans' order."""
    return list(dict.fromkeys(plan.release for plan in plans))


def numbered_releases(plans: Sequence[Plan]) -> tuple[list[str], Counts]:
    """Return the distinct names of the releases, and for each plan the index of its name."""
    positions: dict[str, int] = {}
    numbers = [positions.setdefault(plan.release, len(positions)) for plan in plans]
    return list(positions), np.array(numbers, np.int64)


def latest_two(releases: Sequence[Release], current: str | None = None) -> tuple[str, str] | None:
    """Return the names of `current` and of the last release with data before it, or None.

    By default `current` is the latest release with data. A release with fewer uploads than its
    `min_crowd` is used only if no pair can be found without it.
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
    """Return each segment's values: the latest plan's first, then those that it dropped."""
    segments: dict[str, dict[str, None]] = {}
    for name, values in dict.fromkeys(it for plan in plans[::-1] for it in plan.segments.items()):
        segments.setdefault(name, {}).update(dict.fromkeys(values))
    return {name: list(values) for name, values in segments.items()}


@lru_cache(maxsize=16_384)
def _version(label: str | None) -> _Version | None:
    """Return a sort key in which 2.0rc1 < 2.0 = 2.0.0 < 2.0 with any other suffix, or None."""
    if not (match := _VERSION.fullmatch((label or "").casefold())):
        return None
    numbers, later = ([int(each) for each in re.findall(r"\d+", match[at])] for at in (1, 3))
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers), _STAGES.get(match[2], 1), tuple(later)
