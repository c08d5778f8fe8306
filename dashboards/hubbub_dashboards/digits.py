"""Figures as text, with no more digits than their intervals support.

The last digit shown is the coarsest whose step is at most a third of the margin. Bounds are
rounded outwards, so the interval that is printed always holds the one that was computed.
"""

import math
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import NamedTuple

from hubbub_analysis.changes import Change
from hubbub_analysis.figures import Figure

_STEPS_IN_MARGIN = 3
_EXACT = Context(prec=400)  # enough for any float at any place


class FigureText(NamedTuple):
    """A figure and its bounds as text. `str()` gives "33.1% (31.0% to 35.2%)".

    A bound is empty where the interval is open at that end.
    """

    value: str
    low: str
    high: str

    @property
    def interval(self) -> str:
        """The interval in words, or "" if the value already says it, as "over 2,500" does."""
        if self.low and self.high:
            return f"{self.low} to {self.high}"
        if self.low:
            return "" if self.value == f"over {self.low}" else f"{self.low} or more"
        if self.high:
            return "" if self.value == f"up to {self.high}" else f"{self.high} or less"
        return "any value"

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def figure(each: Figure) -> FigureText:
    """Format any estimate of an answer, as a share, a number or a quantile."""
    _, _, value, low, high, *_ = each
    if each.figure == "quantile" or value is None or low is None or high is None:
        return quantile(value, low, high, each.beyond)
    return share(value, low, high) if each.is_share else number(value, low, high)


def change(each: Change) -> FigureText:
    """Format the difference between a change's two sides."""
    if not each.may_be_tiny:
        return difference(each.difference, each.low, each.high, each.is_share, each.real)
    # A quantile has surely moved this way, but nothing says that it moved by any least amount.
    text = difference(each.difference, each.low, each.high, each.is_share)
    if each.difference > 0:
        return text._replace(low="just over 0")
    return text._replace(high="just under 0")


def difference(
    value: float, low: float | None, high: float | None, is_share: bool, is_real: bool = False
) -> FigureText:
    """Format a difference with its sign. That of two shares is in percentage points.

    Where rounding outwards would make a real change's range end at zero, that bound keeps a digit.
    """
    text = _signed(value, low, high, is_share)
    near = low if value > 0 else high
    if not (is_real and near) or (text.low if near > 0 else text.high).strip("0."):
        return text
    near *= 100 if is_share else 1
    first_digit = f"{_at_place(near, _two_digits(near) + 1, ROUND_DOWN):+,f}"
    return text._replace(low=first_digit) if near > 0 else text._replace(high=first_digit)


def _signed(value: float, low: float | None, high: float | None, is_share: bool) -> FigureText:
    if low is None or high is None:
        least, most = (value if end is None else end for end in (low, high))
        text = _rounded(value, least, most, _two_digits(value), True)
        return FigureText(text.value, text.low * (low is not None), text.high * (high is not None))
    if is_share:
        return _hundredths(value, low, high, signed=True)
    return _rounded(value, low, high, _place(low, high), True)


def sides(each: Change) -> tuple[str, str]:
    """Format the baseline's figure and the current one, to the last digit of their difference."""
    factor, unit = (100, "%") if each.is_share else (1, "")
    place = _two_digits(each.difference * factor)
    if each.low is not None and each.high is not None:
        place = _place(each.low * factor, each.high * factor)
    place = min(place, 0) if each.is_share else place
    before, after = (
        f"{_at_place(value * factor, place, ROUND_HALF_EVEN):,f}{unit}"
        for value in (each.baseline, each.current)
    )
    return before, after


def number(value: float, low: float, high: float) -> FigureText:
    """Format a number and its bounds, to the digits that the interval supports."""
    return _rounded(value, low, high, _place(low, high), signed=False)


def share(value: float, low: float, high: float) -> FigureText:
    """Format a share between 0 and 1, and its bounds, in percent."""
    return FigureText(*(text + "%" for text in _hundredths(value, low, high, signed=False)))


def exact(value: float) -> str:
    """Format a number that has no error, such as a bucket's edge, with all its digits."""
    return f"{value:,.15g}"


def quantile(
    value: float | None, low: float | None, high: float | None, beyond: str | None = None
) -> FigureText:
    """Format a quantile. Its bounds are bucket edges, so they are not rounded.

    A bound of None is an open end. `beyond` is set when the quantile lies in the first or last
    bucket, and `value` is then that bucket's edge.
    """
    bounds = ["" if edge is None else exact(edge) for edge in (low, high)]
    if value is None:
        return FigureText("unknown", *bounds)
    if beyond:
        return FigureText(f"{'over' if beyond == 'above' else 'up to'} {exact(value)}", *bounds)
    place = _two_digits(value) if low is None or high is None else _place(low, high)
    nearest = _at_place(value, place, ROUND_HALF_EVEN)
    if low is not None and nearest <= low:
        return FigureText(bounds[0], *bounds)
    if high is not None and nearest >= high:
        return FigureText(bounds[1], *bounds)
    # It may round to the last edge, and would then pass for a figure in the open bucket.
    return FigureText(f"{'about ' * (high is None)}{nearest:,f}", *bounds)


def _two_digits(value: float) -> int:
    return math.floor(math.log10(abs(value) or 1)) - 1


def _hundredths(value: float, low: float, high: float, signed: bool) -> FigureText:
    value, low, high = (round(100 * each, 12) for each in (value, low, high))
    return _rounded(value, low, high, min(_place(low, high), 0), signed)


def _place(low: float, high: float) -> int:
    """Return the power of ten of the last digit to show."""
    if high > low:
        return math.floor(math.log10((high - low) / 2 / _STEPS_IN_MARGIN))
    return int(Decimal(f"{low:.12g}").as_tuple().exponent)


def _at_place(value: float, place: int, rounding: str) -> Decimal:
    rounded = Decimal(str(value)).quantize(Decimal(1).scaleb(place), rounding, _EXACT)
    return rounded if rounded else abs(rounded)


def _rounded(value: float, low: float, high: float, place: int, signed: bool) -> FigureText:
    figures = (
        _at_place(value, place, ROUND_HALF_EVEN),
        _at_place(low, place, ROUND_FLOOR),
        _at_place(high, place, ROUND_CEILING),
    )
    return FigureText(*(format(each, "+,f" if signed and each else ",f") for each in figures))
