"""Dates, durations and the project's terms in a reader's words."""

import math
from datetime import date

TYPES = {
    "set": "Any of a list",
    "choice": "One of a list",
    "flag": "Yes or no",
    "number": "Average",
    "histogram": "Distribution",
    "text": "Free text",
}
QUANTILES = {"median": "Median", "p90": "90th percentile", "p99": "99th percentile"}
# For each reason: its title, what becomes of the upload, and what to do.
REASONS = {
    "unknown_plan": (
        "Unknown plan",
        "Sent again later",
        "A release has shipped with a lock that this server lacks. Run `hubbub publish` on it.",
    ),
    "unknown_version": ("Newer format", "Sent again later", "Upgrade Hubbub on the server."),
    "future_period": (
        "Dated in the future",
        "Sent again later",
        "A device's clock is ahead. If there are many, check the server's clock.",
    ),
    "rate_limited": (
        "Rate limited",
        "Sent again later",
        "One address sent too many. Behind a proxy, set `--trusted-proxies`.",
    ),
    "busy": ("Server busy", "Sent again later", "The store was down or could not keep up."),
    "too_old": (
        "Too old",
        "Dropped",
        "The device came back after more than `--max-age` days. A few are normal.",
    ),
    "malformed": ("Not an upload", "Dropped", "A public port always gets some junk."),
    "invalid": (
        "Does not fit its plan",
        "Dropped",
        "Forged, or from a faulty SDK. If there are many, check the SDK that you ship.",
    ),
    "too_large": ("Too large", "Dropped", "The request was over 1 MiB. The SDK never sends one."),
}


def odds_in_words(epsilon: float) -> str:
    """Rounded up, so that the promise is never overstated."""
    places = 0 if epsilon > 2 else 2
    return f"{math.ceil(math.exp(epsilon) * 10**places) / 10**places:,.{places}f}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} s".replace(".0", "")


def day(text: str) -> str:
    """A date or a period's name, as "7 Dec 2026" or "7 Dec 2026, 14:00"."""
    iso, _, hour = text.partition("T")
    when = date.fromisoformat(iso)
    return f"{when.day} {when:%b} {when.year}" + (f", {hour.removesuffix('Z')}" if hour else "")


def dates(first: str | None, last: str | None) -> str:
    if not first:
        return f"up to {day(last)}" if last else "all time"
    if not last:
        return f"since {day(first)}"
    start, end = day(first), day(last)
    if start == end:
        return start
    words = start.split()
    while words[-1] == end.split()[len(words) - 1] and len(words) > 1:
        words.pop()  # the year, then the month, is said once
    return f"{' '.join(words)} to {end}"
