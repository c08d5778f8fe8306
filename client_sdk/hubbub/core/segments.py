"""Segments: the few coarse facts that an upload gives in the clear."""

from __future__ import annotations

import math

from hubbub.core.metrics.base import OTHER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.fields import Fields

MAX_COMBINATIONS = 1000
# What the planner lists for a segment that the SDK fills in.
AUTOMATIC = {
    "os": ("linux", "macos", "windows"),
    "python": tuple(f"3.{minor}" for minor in range(9, 18)),
    "environment": ("machine", "container", "notebook"),
}


def read_segments(lock: Fields) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
    """Return each segment's values, and the names of those that the SDK fills in."""
    segments: dict[str, tuple[str, ...]] = {}
    automatic = []
    for segment in lock.children("segments"):
        segment.allow_only(("name", "values", "auto"))
        name, values = segment.name("name"), segment.items("values")
        if name in segments:
            raise segment.error("name", f"{name!r} is repeated. List it once.")
        if OTHER not in values:
            raise segment.error("values", f"must include {OTHER!r}, for unlisted values.")
        if segment.boolean("auto"):
            automatic.append(segment.one_of("name", AUTOMATIC))
        segments[name] = values
    combinations = math.prod(len(values) for values in segments.values())
    if combinations > MAX_COMBINATIONS:
        raise lock.error(
            "segments",
            f"the values, with {OTHER!r} in each segment, make {combinations:,} combinations. "
            f"Remove values or segments to keep it to {MAX_COMBINATIONS:,}.",
        )
    return segments, tuple(automatic)


def listed_value(values: Sequence[str], given: object) -> str | None:
    """Return the value that is `given`, or else the only one that matches it `loosely`."""
    if not isinstance(given, str):
        return None
    if given in values:
        return values[values.index(given)]
    alike = [value for value in values if loosely(value) == loosely(given)]
    return alike[0] if len(alike) == 1 else None


def loosely(text: str) -> str:
    """Return what is left when case, spacing and the way a whole number is written are ignored.

    Fractions keep their zeros, since version 3.10 is not version 3.1.
    """
    # Imported here because most apps give a value as it is listed.
    import re
    import unicodedata

    text = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    whole = re.fullmatch(r"(-?)(\d+)(?:[.,]00?)?", text)
    return whole[1] + (whole[2].lstrip("0") or "0") if whole else text
