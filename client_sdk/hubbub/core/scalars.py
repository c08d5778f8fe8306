"""Numbers and booleans as apps have them, numpy's among them, without importing numpy."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Far beyond any range or bucket, and far enough from overflow that no sum reaches infinity.
LARGEST = 1e100


def plain(value: Any) -> Any:
    """Return an array library's scalar as Python's own, and anything else as it is."""
    return (
        value.item() if getattr(type(value), "ndim", None) is not None and not value.ndim else value
    )


def finite(value: Any) -> float | None:
    """Return a finite real number as a bounded float, and None for all else, even booleans."""
    if type(value) not in (int, float):
        import numbers  # already loaded, if any library has registered a number

        value = plain(value)
        # Decimal is a Number and no Complex.
        wanted = numbers.Real if isinstance(value, numbers.Complex) else numbers.Number
        if type(value) is bool or not isinstance(value, wanted):
            return None
    try:
        if value != value or value in (math.inf, -math.inf):
            return None
    except ArithmeticError:  # Decimal's signalling NaN
        return None
    return float(min(max(value, -int(LARGEST)), int(LARGEST)))
