"""Figures as text, with no more digits than their intervals support.

The last digit shown is the coarsest whose step is at most a third of the margin. Bounds are
rounded outwards, so the interval that is printed always holds the one that was computed.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

_STEPS_IN_MARGIN = 3
_EXACT = Context(prec=400)  # enough for any float at any place


class Shown(NamedTuple):
    """`str()` gives "33.1% (31.0% to 35.2%)". An empty bound means that there is none."""

    value: str
    low: str
    high: str

    @property
    def interval(self) -> str:
        if self.low and self.high:
            return f"{self.low} to {self.high}"
        if self.low:
            return f"over {self.low}"
        return f"up to {self.high}" if self.high else "any value"

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})"


def number(value: float, low: float, high: float, signed: bool = False) -> Shown:
    """A mean, or with `signed` a difference of means."""
    return _rounded(value, low, high, _place(low, high), signed)


def share(value: float, low: float, high: float) -> Shown:
    """A share of 1, in percent."""
    return Shown(*(text + "%" for text in _hundredths(value, low, high, signed=False)))


def points(value: float, low: float, high: float) -> Shown:
    """A difference of shares, in percentage points, signed and without a unit."""
    return _hundredths(value, low, high, signed=True)


def quantile(value: float | None, low: float | None, high: float | None) -> Shown:
    """The bounds are bucket edges, so they are exact. None is no bound, or no value."""
    bounds = ["" if edge is None else f"{edge:,.15g}" for edge in (low, high)]
    if value is None:
        return Shown("unknown", *bounds)
    if low is not None and high is not None:
        place = _place(low, high)
    else:
        place = math.floor(math.log10(abs(value) or 1)) - 1
    nearest = _at_place(value, place, ROUND_HALF_EVEN)
    if low is not None and nearest <= low:
        return Shown(bounds[0] if high is not None else f"over {bounds[0]}", *bounds)
    if high is not None and nearest >= high:
        return Shown(bounds[1], *bounds)
    return Shown(f"{nearest:,f}", *bounds)


def _hundredths(value: float, low: float, high: float, signed: bool) -> Shown:
    value, low, high = (round(100 * each, 12) for each in (value, low, high))
    return _rounded(value, low, high, min(_place(low, high), 0), signed)


def _place(low: float, high: float) -> int:
    """The power of ten of the last digit to show."""
    if high > low:
        return math.floor(math.log10((high - low) / 2 / _STEPS_IN_MARGIN))
    return int(Decimal(f"{low:.12g}").as_tuple().exponent)


def _at_place(value: float, place: int, rounding: str) -> Decimal:
    rounded = Decimal(str(value)).quantize(Decimal(1).scaleb(place), rounding, _EXACT)
    return rounded if rounded else abs(rounded)


def _rounded(value: float, low: float, high: float, place: int, signed: bool) -> Shown:
    figures = (
        _at_place(value, place, ROUND_HALF_EVEN),
        _at_place(low, place, ROUND_FLOOR),
        _at_place(high, place, ROUND_CEILING),
    )
    return Shown(*(format(each, "+,f" if signed and each else ",f") for each in figures))
