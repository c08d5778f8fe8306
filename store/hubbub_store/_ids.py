"""How an upload's id is remembered: as a fingerprint that fits a signed 64-bit integer.

A new random id matches one of n remembered in its app and period with chance n / 8.1e18. Both
stores and backups hold fingerprints, so this function is part of their formats.
"""

from collections.abc import Iterable

from hubbub.core.periods import HOUR

_PRIME = 8_123_456_789_012_345_743
_LOWEST = 10**18
DIGITS = 19  # of every fingerprint, in decimal
CLOCK_MARGIN = HOUR  # ids outlive their time by this, since servers' clocks differ


def fingerprints(ids: Iterable[bytes]) -> list[int]:
    """Return each upload id's fingerprint, which is what a store remembers of it."""
    from_bytes = int.from_bytes
    return [from_bytes(each) % _PRIME + _LOWEST for each in ids]
