"""Text: the common strings that nobody listed, and their shares."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.text import CELLS, MAX_LENGTH, MIN_LENGTH, TextMetric, normalize
from hubbub_analysis._statistics.items import honesty_warnings, interval, item_rows, largest_first
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.subsets import best_subset, rates, tally_subsets
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._text.counting import HashedShares, count, selection_allowance
from hubbub_analysis._text.search import search, share_with_evidence
from hubbub_analysis._text.sketch import Sketch
from hubbub_analysis.kinds.base import (
    Asked,
    Counts,
    Design,
    Estimate,
    Figures,
    Floats,
    Forecast,
    Json,
    Kind,
    Part,
    Reports,
)

DEFAULT_LENGTH = 24
_COUNTING = 0.25  # of the reports
_TYPICAL_SHARE = 0.01
_SHOWN_SCORE = 4.0  # standard errors above nothing
# Fitted to `python -m benchmarks.text`: the evidence that finds four words in five, and the
# variance that a long tail of other strings adds to a cell.
_LIKELY_NATS = 85
_TAIL_VARIANCE = 0.0008**2


class _Listing(NamedTuple):
    names: list[str]  # as asked or as found
    texts: list[str]  # as a device would hold them
    shares: HashedShares
    allowance: Floats  # what being selected takes off each lower bound


class TextKind(Kind[TextMetric]):
    schema_keys = ("max_length",)
    shared_keys = None
    open_ended = True

    def read(self, fields: Fields) -> Json:
        return {"max_length": fields.integer("max_length", MIN_LENGTH, MAX_LENGTH, DEFAULT_LENGTH)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        mechanism, variance = best_subset(CELLS + 1, 1, odds, _TYPICAL_SHARE)
        spread = _TYPICAL_SHARE * (1 - _TYPICAL_SHARE)
        variance = (variance + spread * (1 - _COUNTING)) / _COUNTING
        return Design({"mechanism": mechanism}, variance, spread)

    def tally_length(self, metric: TextMetric) -> int:
        return metric.mechanism.rows * (CELLS + 1)

    def tally(self, metric: TextMetric, reports: Reports) -> Counts:
        counts = np.zeros((metric.mechanism.rows, CELLS + 1), dtype=np.int64)
        rows = np.ascontiguousarray(reports[:, 0])
        for row in np.unique(rows):
            counts[row] = tally_subsets(metric.mechanism.subset, reports[rows == row, 1:])
        return counts.ravel()

    def withheld(self, metric: TextMetric) -> Json:
        return {"items": [], "undiscovered": None, "unrecorded": None}

    def estimate(self, parts: Sequence[Part[TextMetric]], asked: Asked) -> Estimate:
        sketch = Sketch(parts)
        listing, unrecorded = _listing(sketch, asked), sketch.unrecorded()
        shown = np.clip(listing.shares.unbiased, 0, 1)
        ranked = asked.items is None
        rows = item_rows(listing.names, listing.shares, shown, asked.confidence, ranked)
        for row, allowance in zip(rows, listing.allowance.tolist(), strict=True):
            row["low"] = max(row["low"] - allowance, 0.0)
        low, high = unrecorded.bounds(critical_score(asked.confidence))
        keys = {
            "items": largest_first(rows),
            "undiscovered": _undiscovered(listing, unrecorded, asked.confidence),
            "unrecorded": interval(unrecorded.unbiased[0], low[0], high[0]),
        }
        warnings = honesty_warnings(unrecorded, listing.shares)
        longest = sketch.metric.max_length
        if any(len(normalize(name, 2 * MAX_LENGTH).encode()) > longest for name in listing.names):
            warnings.append(
                f"Devices cut a string to {longest} bytes, so the share of a longer one is that of "
                "all the strings that start as it does."
            )
        return Estimate(keys, warnings)

    def figures(self, parts: Sequence[Part[TextMetric]], asked: Asked) -> Figures:
        listing = _listing(Sketch(parts), asked)
        low, high = listing.shares.bounds(critical_score(asked.confidence))
        return Figures(listing.names, listing.shares.unbiased, low - listing.allowance, high)

    def forecast(self, metric: TextMetric, uploads: int, reports: float) -> Forecast:
        held, other = own = rates(metric.mechanism.subset)
        jump = metric.mechanism.rows / (reports * (held - other))
        noise = jump * (other * (1 - other) / (held - other) + 1 / CELLS) + _TAIL_VARIANCE
        smallest = min(share_with_evidence(_LIKELY_NATS / metric.spelling_rows, noise, jump), 1)
        counted = reports * _COUNTING
        sampling = smallest * (1 - smallest) * (1 - counted / uploads)
        blur = _TAIL_VARIANCE / (metric.mechanism.rows * _COUNTING)
        std_error = math.sqrt((own.variance(smallest) + sampling) / counted + blur)
        margin = critical_score(0.95) * std_error + 0.5 / (counted * (held - other))
        return Forecast(min(margin, 1), smallest_share=smallest)

    def truth(self, metric: TextMetric, held: Sequence[str | None]) -> dict[str, float]:
        return {text: holders / len(held) for text, holders in Counter(held).items() if text}


def _listing(sketch: Sketch, asked: Asked) -> _Listing:
    if asked.items is not None:
        names = [name for name in asked.items if name]
        texts = [sketch.metric.hold(name) for name in names]
        return _Listing(names, texts, count(sketch, texts), np.zeros(len(names)))
    found = search(sketch)
    shares = count(sketch, found)
    threshold = np.maximum(_SHOWN_SCORE * shares.null_error(), asked.min_crowd / shares.uploads)
    shown = np.flatnonzero(shares.unbiased >= threshold)
    texts = [found[at] for at in shown]
    allowance = selection_allowance(shares, threshold, asked.confidence)
    return _Listing(texts, texts, count(sketch, texts), allowance[shown])


def _undiscovered(listing: _Listing, unrecorded: Shares, confidence: float) -> Json:
    """The share that holds a string, but none of those listed.

    The errors add in squares, which overstates them a little, as a report that counts for one
    string is less likely to count for another. What selection adds does not average out.
    """
    distinct = list({text: at for at, text in enumerate(listing.texts)}.values())
    critical = critical_score(confidence)
    values = np.append(listing.shares.unbiased[distinct], unrecorded.unbiased)
    bounds = np.array(listing.shares.bounds(critical))[:, distinct]
    bounds = np.hstack([bounds, np.array(unrecorded.bounds(critical))])
    over, under = np.linalg.norm(bounds - values, axis=1)
    rest = 1 - values.sum()
    return interval(rest, min(rest, 1) - under, max(rest, 0) + over + listing.allowance.sum())
