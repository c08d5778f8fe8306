"""Shares as the `items` of a query's answer."""

from collections.abc import Sequence

import numpy as np

from hubbub_analysis._statistics.shares import Shares, rank_ranges
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.kinds.base import Floats, Json

# Honest devices trip the warning in about one query of a million.
_HONEST = 1 - 1e-6
IMPOSSIBLE = (
    "These tallies are impossible for honest devices, so some uploads were forged or come from a "
    "faulty SDK. Don't rely on the figures."
)


def item_rows(
    names: Sequence[str], shares: Shares, shown: Floats, confidence: float, ranked: bool
) -> list[Json]:
    """A row for each item, in the order given. `shown` is the best figure for each."""
    low, high = np.clip(shares.bounds(critical_score(confidence)), 0, 1)
    columns = {
        "share": shown,
        "low": np.minimum(low, shown),
        "high": np.maximum(high, shown),
        "unbiased": shares.unbiased,
        "std_error": shares.std_error,
        "uploads": shares.uploads.astype(np.int64),
    }
    if ranked:
        joint_low, joint_high = np.clip(shares.bounds(critical_score(confidence, len(names))), 0, 1)
        columns["rank_low"], columns["rank_high"] = rank_ranges(joint_low, joint_high)
        columns["above_zero"] = joint_low > 0
    keys = ("name", *columns)
    rows = zip(names, *(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def largest_first(rows: list[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: (-row["share"], -row["unbiased"]))


def interval(value: float, low: float, high: float) -> Json:
    """A share and its bounds within [0, 1], widened if need be to hold the share."""
    value, low, high = np.clip([value, low, high], 0, 1).tolist()
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def honesty_warnings(*all_shares: Shares) -> list[str]:
    critical = critical_score(_HONEST, sum(len(shares.uploads) for shares in all_shares))
    forged = any(shares.impossible(critical).any() for shares in all_shares)
    return [IMPOSSIBLE] if forged else []
