"""What static/charts.js draws. Plotly reads markup in labels, so all text is escaped here."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from html import escape
from typing import Any, NamedTuple

from hubbub.core.periods import period_end
from hubbub_dashboards import wording
from hubbub_dashboards._pages.trend import Trend
from hubbub_dashboards._visible import visible
from hubbub_dashboards.readings import Reading

Spec = dict[str, Any]


class Column(NamedTuple):
    """The exact counts of one hour, day, week or month, by the name of their layer."""

    start: str
    counts: Mapping[str, int]
    provisional: bool


def counts_chart(
    columns: Sequence[Column], layers: Sequence[str], by: str, shares: bool = False
) -> Spec:
    """Describe a chart of stacked bars, with the first of `layers` at the bottom.

    With `shares`, each bar is scaled to a height of 1.
    """
    points = []
    for start, counts, provisional in columns:
        total = sum(counts.values())
        lines = [
            f"{name}: {count:,}" + f" ({wording.percent_of(count, total)})" * shares
            for name in reversed(layers)
            if (count := counts.get(name))
        ]
        if len(layers) > 1 and not shares:
            lines.append(f"In all: {total:,}")
        heights = [counts.get(name, 0) / (total or 1 if shares else 1) for name in layers]
        points.append({**_when(start, wording.group(start, by), provisional, *lines), "y": heights})
    return {"kind": "counts", "by": by, "shares": shares, "points": points}


def trend_chart(trend: Trend) -> Spec:
    """Describe a line chart of a trend. The line runs only through figures that were measured.

    Any other figure is one of the `limits`: a mark that points to the side on which the truth lies.
    """
    figures = [point.reading.figure for point in trend.known if point.reading.figure]
    known = [it for each in figures for it in (each.value, each.low, each.high) if it is not None]
    runs: list[list[Spec]] = []
    limits, moments, expected = [], [], None
    for point, figure in zip(trend.known, figures, strict=True):
        name = str(point.group.group)
        start = int(datetime.fromisoformat(name if "T" in name else f"{name}T00:00Z").timestamp())
        when = _when(name, point.title, point.group.provisional, str(point.reading))
        moments.append(when["x"])
        if figure.certainty != "measured":
            limit = figure.high if figure.certainty == "at_most" else figure.value
            limits.append(
                when | {"y": limit, "points": "up" if figure.beyond == "above" else "down"}
            )
            continue
        if start != expected:
            runs.append([])
        expected = period_end(trend.by, start)
        runs[-1].append(when | _bounds(point.reading, min(0, *known), max(known)))
    about = {"kind": "trend", "by": trend.by, "shares": figures[0].is_share, "moments": moments}
    return about | {"runs": runs, "limits": limits}


def distribution_chart(buckets: Sequence[Reading]) -> Spec:
    """Describe a bar chart of a histogram's buckets, with their intervals."""
    points = [
        {"x": _text(each.label), "text": [_text(each.label), str(each)], **_bounds(each, 0, 1)}
        for each in buckets
    ]
    return {"kind": "distribution", "shares": True, "points": points}


def _when(start: str, title: str, provisional: bool, *lines: str) -> Spec:
    text = [_text(line) for line in (title + " · provisional" * provisional, *lines)]
    return {"x": start.removesuffix("Z"), "provisional": provisional, "text": text}


def _bounds(reading: Reading, bottom: float, top: float) -> Spec:
    """Return a point's value and interval. An open end runs to the edge of the chart."""
    assert reading.figure is not None
    _, _, value, low, high, *_ = reading.figure
    return {
        "y": value,
        "low": bottom if low is None else low,
        "high": top if high is None else high,
    }


def _text(line: str) -> str:
    return escape(visible(line), quote=False)
