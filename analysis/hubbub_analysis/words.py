"""Counts and lists, as they are worded in messages and pages."""

from collections.abc import Iterable

_MAX_LISTED = 30


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Names for an error message, cut short if they are many."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MAX_LISTED:,} more" if len(distinct) > _MAX_LISTED else ""
    return (", ".join(distinct[:_MAX_LISTED]) or "none") + more
