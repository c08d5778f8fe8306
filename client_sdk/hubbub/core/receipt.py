"""Reading the collector's reply to a request of uploads."""

from __future__ import annotations

import json
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple


class UploadReceipt(NamedTuple):
    accepted: int
    duplicates: int
    rejected: dict[str, int]  # by reason
    retry: list[int]  # the positions of the uploads to send again, rising


def read_receipt(body: bytes, sent: int) -> UploadReceipt | None:
    """Parse a collector's reply to `sent` uploads. Returns None if the body is anything else."""
    try:
        reply = json.loads(body)
        accepted, duplicates, rejected, retry = (reply[name] for name in UploadReceipt._fields)
        numbers = [accepted, duplicates, *rejected.values(), *retry]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if not isinstance(retry, list) or any(type(each) is not int or each < 0 for each in numbers):
        return None
    if any(position >= sent for position in retry):
        return None
    return UploadReceipt(accepted, duplicates, rejected, sorted(set(retry)))


def retry_after(header: str | None, now: float) -> float:
    """Return the wait that a Retry-After header asks for, as seconds or a date. 0 if it is
    unreadable.
    """
    text = (header or "").strip()
    if text.isascii() and text.isdecimal():
        return float(text)
    try:
        date = parsedate_tz(text)
        return max(mktime_tz(date) - now, 0) if date else 0
    except (ValueError, LookupError, OverflowError):
        return 0
