"""Counts and lists, as they are worded in messages and pages."""

from collections.abc import Iterable

_MAX_LISTED = 30


def counted(count: float, noun: str) -> str:
    """Return a count with its noun, such as "1 upload" or "2,000 uploads"."""
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Join distinct names with commas for an error message, and cut a long list short."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MAX_LISTED:,} more" if len(distinct) > _MAX_LISTED else ""
    return (", ".join(distinct[:_MAX_LISTED]) or "none") + more
