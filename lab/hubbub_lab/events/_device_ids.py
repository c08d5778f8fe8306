"""Signs that the device column does not tell devices apart."""

import re
from collections.abc import Sequence

from hubbub_analysis.words import counted

SAMPLED = 50
_FEW_DEVICES, _MANY_ROWS_EACH = 10, 50
_KIND = re.compile(
    r"(apple |samsung |google |smart ?)?(desktop|laptop|computer|pc|mac(intosh|book)?|mobile|phone"
    r"|tablet|tv|console|wearable|web|iphone|ipad|android|ios|windows|linux|galaxy|pixel)"
    r"( ?[a-z]?\d{1,2}(,\d)?)?( [a-z]+)*",
    re.IGNORECASE,
)
_ID_HEADING = re.compile(r"id$|visitor|user|client|install", re.IGNORECASE)

is_rounded = re.compile(r"\d[.,]\d+E\+\d+").fullmatch


def kinds_warning(ids: Sequence[str], devices: int, rows: int, unused: Sequence[str]) -> str | None:
    """Return a warning if the `device` column seems to hold kinds of device, and not ids.

    Exports from web analytics have "desktop" or "mobile" there, and the id in another column.
    """
    named_as_kinds = 2 * sum(bool(_KIND.fullmatch(each)) for each in ids) >= len(ids)
    if not (named_as_kinds or (devices <= _FEW_DEVICES and rows >= _MANY_ROWS_EACH * devices)):
        return None
    heading = next(filter(_ID_HEADING.search, unused), "NAME")
    examples = ", ".join(f"{each!r:.30}" for each in ids[:3])
    return (
        f"device: {counted(rows, 'row')} come from only {counted(devices, 'device')} ({examples}). "
        f"If those are kinds of device, name the column of ids with --column device={heading}."
    )
